//! The optimisations for large graphs and large hubs, against products with the adjacency matrix.

use pairlink_core::{Method, Model, ModelReader, ModelWriter, Query, Run, TrainSet};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use pairlink_heuristics::{Katz, L3, PageRank};

use crate::build_graph;

const CONNECTED_NODE_COUNT: u32 = 3000;
/// Three hubs, a node linked to none of them, and nodes linked to one, two and all three.
const QUERY_NODES: [u32; 8] = [0, 1, 2, 7, 10, 12, 30, 2999];

/// Builds a cycle with chords and three hubs, with enough isolated nodes to count as a large graph.
fn build_hub_graph() -> Graph {
    let cycle_edges = (0..CONNECTED_NODE_COUNT)
        .flat_map(|node| [(node, (node + 1) % CONNECTED_NODE_COUNT), (node, (node * 7 + 3) % CONNECTED_NODE_COUNT)]);
    let spokes = [2, 3, 5]
        .into_iter()
        .zip(0..)
        .flat_map(|(step, hub)| (0..CONNECTED_NODE_COUNT).step_by(step).map(move |leaf| (hub, leaf)));
    build_graph(70_000, &Vec::from_iter(cycle_edges.chain(spokes)))
}

/// Multiplies the adjacency matrix by `values`, each first weighted by a function of its node's degree.
fn multiply_adjacency(graph: &Graph, values: &[f64], compute_weight: impl Fn(f64) -> f64) -> Vec<f64> {
    let get_term = |&source: &NodeId| values[source.index()] * compute_weight(graph.degree(source) as f64);
    (0..CONNECTED_NODE_COUNT).map(|node| graph.neighbours(NodeId(node)).iter().map(get_term).sum()).collect()
}

fn create_one_hot(node: NodeId) -> Vec<f64> {
    (0..CONNECTED_NODE_COUNT).map(|other| f64::from(other == node.0)).collect()
}

/// Asserts that the scores of the pairs of `QUERY_NODES`, scored singly and in a batch, are within the relative
/// `tolerance` of `compute_expected`.
fn assert_scores<M: Method>(method: M, graph: &Graph, tolerance: f64, compute_expected: impl Fn(NodeId) -> Vec<f64>) {
    let run = Run::new(0);
    let model = method.fit(&TrainSet::new(graph), &run).unwrap();
    for node in QUERY_NODES.map(NodeId) {
        let expected_scores = compute_expected(node);
        let others = Vec::from_iter(QUERY_NODES.map(NodeId).into_iter().filter(|&other| other != node));
        let query = Query::from_pair(Pair::new(node, node), Endpoint::Source);
        for (&other, batched) in
            others.iter().zip(model.bind(graph, &run).unwrap().score_candidates(query, &others, &run).unwrap())
        {
            let single = model.score(graph, &[query.pair(other)], &run).unwrap()[0];
            let expected = expected_scores[other.index()];
            let is_close = |actual: f32, expected: f64, tolerance: f64| {
                (f64::from(actual) - expected).abs() <= tolerance * expected
            };
            assert!(is_close(batched, expected, tolerance), "{} {node:?} {other:?}: {batched} for {expected}", M::NAME);
            assert!(is_close(batched, single.into(), 1e-3), "{} {node:?} {other:?}: {batched} or {single}", M::NAME);
        }
    }
}

#[test]
fn hub_tables_preserve_walk_sums() {
    let graph = &build_hub_graph();
    let inverse_sqrt = |degree: f64| degree.sqrt().recip();
    assert_scores(L3 {}, graph, 1e-4, |node| {
        multiply_adjacency(
            graph,
            &multiply_adjacency(graph, &multiply_adjacency(graph, &create_one_hot(node), |_| 1.0), inverse_sqrt),
            inverse_sqrt,
        )
    });
    for length in 2..=5 {
        assert_scores(Katz { damping: 0.1, length: Some(length) }, graph, 1e-4, |node| {
            let walks = std::iter::successors(Some(create_one_hot(node)), |last| {
                Some(multiply_adjacency(graph, last, |_| 0.1))
            });
            let add =
                |sums: Vec<f64>, terms: Vec<f64>| sums.iter().zip(terms).map(|(sum, terms)| sum + terms).collect();
            walks.skip(1).take(length).reduce(add).unwrap()
        });
    }
}

/// Computes the exact `ppr` scores of `node` with a restart probability of 0.3, by power iteration.
fn compute_exact_page_rank(graph: &Graph, node: NodeId) -> Vec<f64> {
    let get_degree = |index: usize| graph.degree(NodeId(index as u32)) as f64;
    let iterate = |probabilities: Vec<f64>, _| {
        let moved = multiply_adjacency(graph, &probabilities, f64::recip).into_iter();
        moved.zip(create_one_hot(node)).map(|(moved, start)| 0.7 * moved + 0.3 * start).collect()
    };
    // A walk is reversible, so the reverse probability is the forward one times a ratio of degrees.
    let probabilities = (0..60).fold(create_one_hot(node), iterate).into_iter().enumerate();
    probabilities.map(|(other, forward)| forward * (1.0 + get_degree(node.index()) / get_degree(other))).collect()
}

#[test]
fn page_rank_through_hubs_converges_to_the_exact_value() {
    let graph = &build_hub_graph();
    assert_scores(PageRank { restart: 0.3, tolerance: 1e-9 }, graph, 1e-3, |node| compute_exact_page_rank(graph, node));
}

#[test]
fn unversioned_page_rank_uses_bidirectional_estimator_on_large_graph() {
    let graph = &build_hub_graph();
    let run = Run::new(0);
    let settings = PageRank { restart: 0.3, tolerance: 1e-8 };
    // This entry marks a model that was first saved in format 1.
    let mut writer = ModelWriter::new();
    writer.put_json("format 1", &true).unwrap();
    let file = ModelReader::from_bytes(writer.to_bytes().unwrap(), "model").unwrap();
    let [unversioned, current] = [settings.load(&file, &run), settings.fit(&TrainSet::new(graph), &run)]
        .map(|model| model.unwrap().score(graph, &[Pair::new(NodeId(10), NodeId(30))], &run).unwrap()[0]);
    let expected = compute_exact_page_rank(graph, NodeId(10))[30];
    assert!(unversioned != current && (f64::from(unversioned) / expected - 1.0).abs() < 0.01);
}

#[test]
fn page_rank_between_star_leaves_matches_closed_form() {
    const LEAF_COUNT: u32 = 100_000;
    let graph = build_graph(100_001, &Vec::from_iter((1..=LEAF_COUNT).map(|leaf| (0, leaf))));
    let run = Run::new(0);
    let model = PageRank { restart: 0.15, tolerance: 1e-8 }.fit(&TrainSet::new(&graph), &run).unwrap();
    // A walk from a leaf stops at some leaf, after two or more steps, with probability 0.85² / 1.85.
    let expected = 2.0 * 0.85 * 0.85 / 1.85 / LEAF_COUNT as f32;
    // Without sharing the hub's result, these pairs would take about 10¹¹ pushes.
    let pairs = Vec::from_iter((1..20_000).map(|leaf| Pair::new(NodeId(leaf), NodeId(leaf + 1))));
    assert!(model.score(&graph, &pairs, &run).unwrap().iter().all(|score| (score / expected - 1.0).abs() < 0.01));
}

#[test]
fn isolated_nodes_change_neither_katz_nor_page_rank() {
    fn score_pairs(method: impl Method, node_count: u32) -> Vec<f32> {
        // A path of four edges, which ends in a clique.
        let clique = (4..200).flat_map(|source| (4..source).map(move |target| (source, target)));
        let graph = build_graph(node_count, &Vec::from_iter(clique.chain((0..4).map(|node| (node, node + 1)))));
        let pairs = [4, 2].map(|target| Pair::new(NodeId(0), NodeId(target)));
        let run = Run::new(0);
        method.fit(&TrainSet::new(&graph), &run).unwrap().score(&graph, &pairs, &run).unwrap()
    }
    let [small, large] = [200, 70_000]
        .map(|node_count| [score_pairs(Katz::default(), node_count), score_pairs(PageRank::default(), node_count)]);
    assert!(small.iter().flatten().all(|&score| score > 0.0));
    assert_eq!(small, large);
}
