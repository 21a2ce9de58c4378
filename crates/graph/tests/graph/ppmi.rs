//! PPMI against manually computed cases.

use pairlink_graph::{
    Graph, Pair, Ppmi,
    read::{Direction, ReadOptions},
};

use crate::{assert_error_contains, has_note, read_default, read_named, read_with};

/// The nodes' counts are 5, 5, 4 and 2, of 16 in all.
const COUNTS: &str = "source,target,count\na,b,4\na,c,1\nb,c,1\nc,d,2\na,d,0\n";

fn without_subsampling(min: f64) -> Ppmi {
    Ppmi { min, subsample: 0.0 }
}

#[track_caller]
fn assert_weight(graph: &Graph, [source, target]: [&str; 2], ratio: f32) {
    let [source, target] = [source, target].map(|name| graph.schema().node(name).unwrap());
    let weight = graph.edge(graph.find_edge_index(Pair::new(source, target)).unwrap()).weight.unwrap();
    assert!((weight - ratio.ln()).abs() < 1e-6, "{weight} is not ln {ratio}");
}

#[test]
fn weight_is_log_ratio_of_observed_to_expected_count() {
    let graph = read_default(COUNTS).graph.ppmi(without_subsampling(0.0)).unwrap();
    assert_eq!(graph.edge_count(), 2);
    assert_weight(&graph, ["a", "b"], 4.0 * 16.0 / 25.0);
    assert_weight(&graph, ["c", "d"], 2.0 * 16.0 / 8.0);
}

#[test]
fn directed_counts_use_row_and_column_marginals() {
    let options =
        ReadOptions { direction: Direction::Directed, ppmi: Some(without_subsampling(0.0)), ..ReadOptions::default() };
    let graph = read_with(COUNTS, &options).graph;
    assert_weight(&graph, ["a", "b"], 4.0 * 8.0 / (5.0 * 4.0));
    assert_weight(&graph, ["b", "c"], 8.0 / 2.0);
}

#[test]
fn nodes_without_remaining_edges_are_retained() {
    let loaded = read_with(COUNTS, &ReadOptions { ppmi: Some(without_subsampling(1.0)), ..ReadOptions::default() });
    assert_eq!((loaded.graph.node_count(), loaded.graph.edge_count()), (4, 1));
    assert_eq!(loaded.graph.degree(loaded.graph.schema().node("a").unwrap()), 0);
    assert!(has_note(&loaded, "kept 1 of 5 edges, and left 2 nodes"));
}

#[test]
fn frequent_node_is_subsampled() {
    // "the" has 16 of 48 counts and the others 4 each, so only its counts shrink, by half: to 8 of 32, and 3 each.
    let hub_rows = (0..8).map(|word| format!("the,w{word},2\n"));
    let pair_rows = (0..4).map(|index| format!("w{},w{},2\n", 2 * index, 2 * index + 1));
    let counts = read_default(String::from_iter(
        ["source,target,count\n".to_owned()].into_iter().chain(hub_rows).chain(pair_rows),
    ));
    let graph = counts.graph.ppmi(Ppmi { min: 0.0, subsample: 4.0 / 48.0 }).unwrap();
    assert_weight(&graph, ["the", "w0"], 32.0 / (8.0 * 3.0));
    assert_weight(&graph, ["w0", "w1"], 2.0 * 32.0 / (3.0 * 3.0));
}

#[test]
fn invalid_or_unreachable_threshold_is_reported() {
    let load_with = |ppmi| read_named("edges.txt", COUNTS, &ReadOptions { ppmi: Some(ppmi), ..ReadOptions::default() });
    assert_error_contains(load_with(without_subsampling(-1.0)), &["Ppmi::min", "-1"]);
    assert_error_contains(load_with(without_subsampling(f64::NAN)), &["Ppmi::min"]);
    assert_error_contains(load_with(Ppmi { min: 0.0, subsample: 2.0 }), &["Ppmi::subsample"]);
    assert_error_contains(load_with(without_subsampling(2.0)), &["leaves no edge", "1.386"]);
}
