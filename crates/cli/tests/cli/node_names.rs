//! Node names are strings, and round-trip unchanged.

use std::collections::BTreeSet;

use crate::{graphs::*, test_directory::*};

/// Names that need escaping or resemble other types, one for each node of the first two cliques.
pub const SPECIAL_NAMES: [&str; 12] = [
    "<script>window.ran=1</script>",
    "\"><img src=x onerror=window.ran=1>",
    "</title></svg>&amp;",
    "=1+1",
    "tab\there",
    "\u{1b}[2Jwipe",
    "007",
    "7",
    "NA",
    "null",
    "-1",
    "#名前",
];

pub fn create_graph_with_special_names() -> String {
    let format_name = |index: usize| {
        SPECIAL_NAMES.get(index).map_or(format!("p{index}"), |name| format!("\"{}\"", name.replace('"', "\"\"")))
    };
    format_clique_graph("source,target\n", |source, target| format!("{},{}", format_name(source), format_name(target)))
}

#[test]
fn names_resembling_numbers_or_missing_values_are_distinct_nodes() {
    assert_eq!(TestDirectory::with_edges("alice bob\n007 7\nNA null\n").run_json("info edges")["nodes"], 6);
}

#[test]
fn special_names_round_trip_through_every_table() {
    let directory = TestDirectory::with_trained_model(create_graph_with_special_names(), "");
    let contains_all_nodes = |rows: &[Row]| {
        let node_names = BTreeSet::from_iter(rows.iter().flat_map(get_endpoints));
        node_names.len() == 72 && SPECIAL_NAMES.iter().all(|&name| node_names.contains(name))
    };
    let recommendations = directory.run_command("recommend model --per-node 1").stdout;
    assert!(contains_all_nodes(&parse_tsv(&recommendations.replace("'=1+1", "=1+1"))));
    directory.write_file("recommendations", &recommendations);
    let scored_rows = parse_tsv(&directory.run_command("score model recommendations").stdout.replace("'=1+1", "=1+1"));
    assert!(contains_all_nodes(&scored_rows) && scored_rows.iter().all(|row| row["score"] == row["input_score"]));
    directory.run_command("split edges --out parts");
    assert!(contains_all_nodes(&directory.read_table("parts/train.tsv")));
    assert_eq!(directory.run_json("info parts/train.tsv")["nodes"], 72);
    assert_eq!(directory.run_json("explain model -1 007")["source"]["id"], "-1");
}

#[test]
fn control_characters_are_escaped_in_human_readable_output() {
    let directory = TestDirectory::with_trained_model(create_graph_with_special_names(), "");
    let text = directory.run_with_arguments(&["explain", "model", SPECIAL_NAMES[0], SPECIAL_NAMES[1]]).stdout;
    assert!(
        text.contains("\\u{1b}[2Jwipe") && text.contains("tab\\there") && !text.contains(['\u{1b}', '\t']),
        "{text}"
    );
}

#[test]
fn display_names_are_printed_with_ids() {
    let directory = TestDirectory::with_edges(create_clique_graph());
    directory.write_file("nodes", "id,name\np0,Ann Lee\np2,Cy Roe\n");
    let top_row = &directory.run_table("predict edges --nodes nodes --method jaccard --out model")[0];
    assert_eq!(
        ["source", "target", "source_name", "target_name"].map(|column| &top_row[column]),
        ["p0", "p1", "Ann Lee", "p1"]
    );
    assert!(directory.run_command("explain model p0 p1").stdout.contains("Cy Roe"));
}
