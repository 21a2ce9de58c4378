//! Input parsing and its flags, as reported by `info`.

use serde_json::json;

use crate::{graphs::*, test_directory::*};

#[test]
fn info_counts_loaded_and_dropped_edges() {
    let directory = TestDirectory::with_edges("a a\na b\nb c\nb a\n");
    let info = directory.run_json("info edges");
    let expected = json!({"nodes": 3, "edges": 2, "linked_pairs": 2, "relations": 1, "directed": false,
        "weighted": false, "self_loops": 1, "duplicates": 1});
    expected.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&info[key], value, "{key}"));

    let directed = directory.run_json("info --directed edges");
    assert_eq!([&directed["edges"], &directed["linked_pairs"], &directed["duplicates"]], [3, 2, 0]);
    let output = directory.run_command("info edges");
    assert!(output.stdout.starts_with("property\tvalue\nnodes\t3\nedges\t2\n"), "{}", output.stdout);
    assert!(output.stderr.starts_with("read edges: 3 nodes, 2 undirected edges") && output.stderr.lines().count() == 1);
}

#[test]
fn edges_are_read_from_standard_input() {
    let output =
        TestDirectory::with_edges("").build_command().args(["info", "-"]).write_stdin(create_clique_graph()).unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains(&format!("edges\t{CLIQUE_EDGE_COUNT}\n")));
}

#[test]
fn flags_assign_column_roles() {
    let directory = TestDirectory::with_edges(b"n|kind|y|x\n2|p|b|a\n3|q|c|b\n4|q|d|caf\xe9\n");
    let flags = "--delimiter | --header --source x --target 3 --relation-column kind --weight n";
    directory.assert_fails_with(&format!("info edges {flags}"), &["--encoding"]);
    let run_info =
        |extra_flags: &str| directory.run_json(&format!("info edges {flags} --encoding windows-1252 {extra_flags}"));
    let default_info = run_info("");
    assert_eq!([&default_info["nodes"], &default_info["edges"], &default_info["relations"]], [5, 3, 2]);
    assert_eq!([&default_info["directed"], &default_info["weighted"]], [true, true]);
    assert_eq!([&run_info("--undirected")["directed"], &run_info("--undirected=p")["directed"]], [false, true]);
    assert_eq!(run_info("--undirected=p,q")["directed"], false);
}

#[test]
fn invalid_weight_is_rejected_with_line_number() {
    for weight in ["-1", "inf", "heavy"] {
        let directory = TestDirectory::with_edges(format!("source,target,weight\na,b,1\nb,c,{weight}\nc,d,2\n"));
        directory.assert_fails_with("train edges --out model", &["edges, line 3"]);
    }
}

#[test]
fn duplicate_edges_sum_weights_but_reversed_copies_do_not() {
    let text = format_clique_graph("source,target,weight\n", |source, target| match source % 2 {
        0 => format!("p{source},p{target},2\np{source},p{target},3"),
        _ => format!("p{source},p{target},2\np{target},p{source},2"),
    });
    let directory = TestDirectory::with_edges(text);
    assert_eq!(directory.run_json("split edges --out parts")["train_edges"], CLIQUE_EDGE_COUNT - 36);
    for row in directory.read_table("parts/train.tsv") {
        let min_node = get_endpoints(&row).iter().map(|name| name[1..].parse::<usize>().unwrap()).min().unwrap();
        assert_eq!(parse_number(&row, "weight"), [5.0, 2.0][min_node % 2], "{row:?}");
    }
}

#[test]
fn overlapping_user_and_item_ids_are_not_merged_silently() {
    let directory = TestDirectory::with_edges("user_id,item_id\n1,1\n1,2\n2,1\n");
    assert!(directory.run_command("info edges").stderr.contains("--bipartite"));
    for (flags, expected) in [("", [4, 3, 0]), (" --bipartite", [4, 3, 0]), (" --shared-ids", [2, 1, 1])] {
        let info = directory.run_json(&format!("info edges{flags}"));
        assert_eq!([&info["nodes"], &info["edges"], &info["self_loops"]], expected);
    }
}

#[test]
fn count_line_error_gives_flag_that_skips_it() {
    let directory = TestDirectory::with_edges("3 3\n1 2\n2 3\n3 1\n");
    directory.assert_fails_with("info edges", &["\n  --skip-rows 1: "]);
    assert_eq!(directory.run_json("info edges --skip-rows 1")["self_loops"], 0);
}

#[test]
fn datasets_are_listed_with_licence_and_credit() {
    let datasets = TestDirectory::with_edges("").run_table("datasets list");
    assert!(datasets.iter().any(|dataset| dataset["name"] == "ppi"));
    assert!(datasets.iter().all(|dataset| !dataset["licence"].is_empty() && !dataset["credit"].is_empty()));
}
