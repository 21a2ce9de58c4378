//! Node attributes, from the flags to splits and saved models.

use pairlink::{
    Predictor, Run,
    graph::{Graph, read::ReadOptions},
    workflow::{Note, input::LaterGraphSource},
};
use serde_json::json;

use crate::{graphs::create_clique_graph, test_directory::TestDirectory};

/// Creates the files `edges`, `nodes` and `vectors`. The last has vectors for only two nodes.
fn create_directory() -> TestDirectory {
    let directory = TestDirectory::with_edges(create_clique_graph());
    let rows = (0..72).map(|node| format!("p{node},{},0{},{node}.5\n", 20 + node * 7 % 11, node % 5));
    directory.write_file("nodes", format!("id,age,zip,pagerank\n{}", String::from_iter(rows)));
    directory.write_file("vectors", "p0 0.5 1\np3 2 3\nabsent 4 5\n");
    directory
}

fn create_trained_directory() -> TestDirectory {
    let directory = create_directory();
    directory.run_command("train edges --nodes nodes --node-vectors vectors --method adamic-adar --out model");
    directory
}

fn format_values(graph: &Graph, node: &str) -> Vec<String> {
    let node = graph.schema().node(node).unwrap();
    graph
        .attributes()
        .iter()
        .map(|attribute| attribute.values().get(node).map_or("_".into(), |value| value.to_string()))
        .collect()
}

#[test]
fn info_reports_each_column() {
    let directory = create_directory();
    let stderr = directory.run_command("info edges --nodes nodes --node-vectors vectors").stderr;
    let expected = "read attributes: age (number), zip (category), node_vectors (vector of 2); excluded: pagerank (named as a graph statistic)\n";
    assert!(stderr.contains(expected) && stderr.contains("name it in --attributes"), "{stderr}");

    let info = directory.run_json("info edges --nodes nodes --attributes pagerank,age --attribute-type age=category");
    assert_eq!(
        info["attributes"][0],
        json!({"name": "age", "type": "category", "dimension": null, "columns": ["age"], "value_count": 72})
    );
    assert_eq!(info["attributes"][1]["name"], "pagerank");
    assert_eq!(info["excluded_columns"], json!([{"name": "zip", "reason": "not selected"}]));
}

#[test]
fn no_attributes_gives_model_of_edges_alone() {
    let directory = create_directory();
    directory.run_command("train edges --method adamic-adar --out plain");
    directory.run_command("train edges --method adamic-adar --out model --nodes nodes --no-attributes");
    assert_eq!(directory.read_bytes("model"), directory.read_bytes("plain"));
}

#[test]
fn split_retains_attributes_and_their_types() {
    let directory = create_directory();
    let flags = "--nodes nodes --node-vectors vectors --attributes age,pagerank --attribute-type age=text";
    directory.run_command(&format!("split edges --out split {flags}"));
    let stderr = directory.run_command("info split/train.tsv").stderr;
    assert!(
        stderr.contains("read attributes: age (text), pagerank (number), node_vectors (vector of 2)\n"),
        "{stderr}"
    );
}

#[test]
fn invalid_input_names_column_and_line() {
    let directory = create_trained_directory();
    directory.write_file("ragged", "p0 1 2\np1 1 2 3\n");
    directory.write_file("longer", "p0 4 2 3\n");
    directory.write_file("new", "id,age\nx,old\n");
    directory.assert_fails_with("info edges --node-vectors ragged", &["ragged, line 2", "2 numbers"]);
    directory.assert_fails_with(
        "info edges --nodes nodes --attribute-type age=date",
        &["nodes, line 2", "\"age\"", "--attribute-type"],
    );
    directory
        .assert_fails_with("recommend model --node-vectors longer", &["\"node_vectors\"", "vector(3)", "vector(2)"]);
    directory.assert_fails_with("recommend model --nodes new", &["new, line 2", "\"age\"", "the type number"]);
    directory.assert_fails_with("recommend model --graph edges --nodes new", &["new, line 2", "\"age\""]);
}

#[test]
fn saved_model_accepts_new_nodes_without_edges() {
    let directory = create_trained_directory();
    directory.write_file("new", "id,zip\nx,7\n");
    assert_eq!(directory.score_pairs("p0 p1\nx p0", "--nodes new")[0], directory.score_pairs("p0 p1", "")[0]);
    directory.run_command("recommend model --nodes new --node x");
    directory.run_command("explain model x p0 --nodes new");
}

#[test]
fn later_input_updates_saved_attributes() {
    let directory = create_trained_directory();
    directory.write_file("new", "id,zip,age\nx,7,\np1,,99\n");
    let run = Run::default();
    let predictor = Predictor::load(directory.resolve_path("model"), &run).unwrap();
    let edge_path = directory.resolve_path("edges");
    for edges in [None, Some(pairlink::graph::read::Source::File(&edge_path))] {
        let options = ReadOptions { nodes: Some(directory.resolve_path("new")), ..ReadOptions::default() };
        let source = LaterGraphSource { edges, options, ..LaterGraphSource::default() };
        let updated = source.apply(&predictor, &run, &|_: Note| {}).unwrap().unwrap();
        let expected = [["20", "00", "[0.5,1]"], ["99", "01", "_"], ["_", "7", "_"]];
        assert_eq!(["p0", "p1", "x"].map(|node| format_values(updated.graph(), node)), expected);
        assert_eq!(updated.graph().edge_count(), predictor.graph().edge_count());
    }
    let without_nodes = predictor.on_graph(&Graph::from_edges([("p3", "p9")]).unwrap()).unwrap();
    assert_eq!(format_values(without_nodes.graph(), "p3"), ["30", "03", "[2,3]"]);
}
