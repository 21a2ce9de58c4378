//! Pairs of a known graph.

use pairlink_graph::{
    Graph, Result,
    read::{self, LoadedPairs, ReadOptions},
};

use crate::*;

fn read_pairs(graph: &Graph, text: &str, options: ReadOptions) -> Result<LoadedPairs> {
    read::pairs_from(text.as_bytes(), "pairs.tsv", graph.schema(), &options)
}

fn get_ids(table: &LoadedPairs) -> Vec<[u32; 3]> {
    table.pairs.iter().map(|pair| [pair.source.0, pair.relation.0, pair.target.0]).collect()
}

fn create_plain_graph() -> Graph {
    Graph::from_edges([("alice", "bob"), ("bob", "007")]).unwrap()
}

fn create_numeric_graph() -> Graph {
    Graph::from_triples([("1", "1", "2"), ("2", "2", "3")]).unwrap()
}

#[test]
fn rows_keep_order_cells_and_labels() {
    let text = "note,target,source,label\n\"x, y\",alice,007,true\n,bob,alice,0\n,bob,alice,0\n";
    let table = read_pairs(&create_plain_graph(), text, ReadOptions::default()).unwrap();
    assert_eq!(get_ids(&table), [[2, 0, 0], [0, 0, 1], [0, 0, 1]]);
    assert_eq!(table.header, ["note", "target", "source", "label"]);
    assert!(table.cells(0).eq(["x, y", "alice", "007", "true"]) && table.cells(2).eq(["", "bob", "alice", "0"]));
    assert_eq!(table.to_labelled_pairs().unwrap().labels(), [true, false, false]);
    assert!(table.positives().eq([table.pairs[0]]));
}

#[test]
fn schema_determines_layout_without_header() {
    let table = read_pairs(&create_numeric_graph(), "2 1 3 1\n1 3 2 0\n", ReadOptions::default()).unwrap();
    assert_eq!(table.header, ["relation", "source", "target", "label"]);
    assert_eq!((get_ids(&table), table.labels), (vec![[0, 1, 2], [2, 0, 1]], Some(vec![true, false])));
    let table = read_pairs(&create_plain_graph(), "alice bob 1\n", ReadOptions::default()).unwrap();
    assert_eq!((get_ids(&table), table.labels), (vec![[0, 0, 1]], Some(vec![true])));
}

#[test]
fn entity_names_are_recognised_as_header() {
    assert_eq!(
        get_ids(&read_pairs(&create_plain_graph(), "user,friend\nalice,bob\n", ReadOptions::default()).unwrap()),
        [[0, 0, 1]]
    );
}

#[test]
fn unknown_name_reports_line_and_suggestion_or_is_skipped() {
    let text = "source\ttarget\nalice\tbob\nbob\talcie\n";
    assert_error_contains(
        read_pairs(&create_plain_graph(), text, ReadOptions::default()),
        &["pairs.tsv, line 3", "did you mean \"alice\""],
    );
    let table =
        read_pairs(&create_plain_graph(), text, ReadOptions { skip_unknown: true, ..Default::default() }).unwrap();
    assert_eq!((table.pairs.len(), table.skipped_count), (1, 1));
    assert_error_contains(
        read_pairs(&create_numeric_graph(), "from,to,relation\n1,2,9", ReadOptions::default()),
        &["line 2", "relation \"9\""],
    );
    assert_error_contains(
        read_pairs(&create_plain_graph(), "alcie bbo\nalice bob\n", ReadOptions::default()),
        &["line 1", "alice"],
    );
}

#[test]
fn relation_is_required_only_with_several_relations() {
    let single_relation_graph = Graph::from_triples([("1", "r", "3")]).unwrap();
    assert_eq!(get_ids(&read_pairs(&single_relation_graph, "3 1\n", ReadOptions::default()).unwrap()), [[1, 0, 0]]);
    assert_error_contains(
        read_pairs(&create_numeric_graph(), "1 3\n", ReadOptions::default()),
        &["ReadOptions::default_relation"],
    );
    let options = ReadOptions { default_relation: Some("2".into()), ..Default::default() };
    assert_eq!(get_ids(&read_pairs(&create_numeric_graph(), "1 3\n", options).unwrap()), [[0, 1, 2]]);
}

#[test]
fn invalid_label_error_has_line_number() {
    assert_error_contains(
        read_pairs(&create_plain_graph(), "from,to,label\nalice,bob,1\nbob,007,2\n", ReadOptions::default()),
        &["line 3", "label"],
    );
}
