//! Every heuristic against dense matrix arithmetic.

mod large;

use pairlink_core::{Method, Model, Query, Run, TrainSet, Witness};
use pairlink_graph::{Endpoint, Graph, GraphBuilder, NodeId, Pair};
use pairlink_heuristics::*;
use pairlink_numeric::select_top_k;
use proptest::prelude::*;

type Matrix = Vec<Vec<f64>>;

fn build_graph(node_count: u32, edges: &[(u32, u32)]) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..node_count).for_each(|node| _ = builder.add_node(node));
    edges.iter().for_each(|&(source, target)| builder.insert_edge(Pair::new(NodeId(source), NodeId(target))).unwrap());
    builder.build()
}

fn build_matrix(size: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    (0..size).map(|row| (0..size).map(|column| entry(row, column)).collect()).collect()
}

fn build_adjacency(node_count: u32, edges: &[(u32, u32)]) -> Matrix {
    let has_edge = |row: usize, column: usize| edges.contains(&(row as u32, column as u32));
    build_matrix(node_count as usize, |row, column| {
        f64::from(row != column && (has_edge(row, column) || has_edge(column, row)))
    })
}

/// Computes `left · diag(diagonal) · right`.
fn multiply_matrices(left: &Matrix, diagonal: impl Fn(usize) -> f64, right: &Matrix) -> Matrix {
    build_matrix(left.len(), |row, column| (0..left.len()).map(|k| left[row][k] * diagonal(k) * right[k][column]).sum())
}

/// Asserts the score of every pair of distinct nodes, both in one batch and as a single candidate.
fn assert_scores<M: Method>(method: M, graph: &Graph, expected: &Matrix, tolerance: f64) {
    let run = Run::new(0);
    let model = method.fit(&TrainSet::new(graph), &run).unwrap();
    let all_pairs = graph.nodes().flat_map(|source| graph.nodes().map(move |target| Pair::new(source, target)));
    let pairs: Vec<Pair> = all_pairs.filter(|pair| pair.source != pair.target).collect();
    for (&pair, batched) in pairs.iter().zip(model.score(graph, &pairs, &run).unwrap()) {
        let single = model
            .bind(graph, &run)
            .unwrap()
            .score_candidates(Query::from_pair(pair, Endpoint::Source), &[pair.target], &run)
            .unwrap()[0];
        let expected = expected[pair.source.index()][pair.target.index()];
        for actual in [batched, single] {
            assert!(
                (f64::from(actual) - expected).abs() <= tolerance * (1.0 + expected),
                "{} {pair:?}: {actual} for {expected}",
                M::NAME
            );
        }
    }
}

fn assert_all_equal_brute_force(node_count: u32, edges: &[(u32, u32)]) {
    let graph = build_graph(node_count, edges);
    let adjacency = build_adjacency(node_count, edges);
    let size = node_count as usize;
    let degree: Vec<f64> = adjacency.iter().map(|row| row.iter().sum()).collect();
    let shared = multiply_matrices(&adjacency, |_| 1.0, &adjacency);
    let count_union =
        |u: usize, v: usize| (0..size).filter(|&k| adjacency[u][k] + adjacency[v][k] > 0.0).count().max(1) as f64;
    let inverse = |k: usize| 1.0 / degree[k].max(1.0);
    let inverse_sqrt = |k: usize| inverse(k).sqrt();

    assert_scores(Degree {}, &graph, &build_matrix(size, |u, v| degree[u] * degree[v]), 0.0);
    assert_scores(CommonNeighbours {}, &graph, &shared, 0.0);
    assert_scores(Jaccard {}, &graph, &build_matrix(size, |u, v| shared[u][v] / count_union(u, v)), 1e-6);
    assert_scores(
        AdamicAdar {},
        &graph,
        &multiply_matrices(&adjacency, |k| if degree[k] > 1.0 { 1.0 / degree[k].ln() } else { 0.0 }, &adjacency),
        1e-5,
    );
    assert_scores(ResourceAllocation {}, &graph, &multiply_matrices(&adjacency, inverse, &adjacency), 1e-5);
    assert_scores(
        L3 {},
        &graph,
        &multiply_matrices(&multiply_matrices(&adjacency, inverse_sqrt, &adjacency), inverse_sqrt, &adjacency),
        1e-5,
    );

    let mut power = build_matrix(size, |u, v| f64::from(u == v));
    let mut katz = build_matrix(size, |_, _| 0.0);
    for _ in 0..5 {
        power = multiply_matrices(&power, |_| 0.25, &adjacency);
        katz = build_matrix(size, |u, v| katz[u][v] + power[u][v]);
    }
    assert_scores(Katz { damping: 0.25, length: Some(5) }, &graph, &katz, 1e-5);

    let mut stopping_probabilities = build_matrix(size, |_, _| 0.0);
    for _ in 0..30 {
        let propagated = multiply_matrices(&stopping_probabilities, inverse, &adjacency);
        stopping_probabilities = build_matrix(size, |u, v| 0.5 * f64::from(u == v) + 0.5 * propagated[u][v]);
    }
    assert_scores(
        PageRank { restart: 0.5, tolerance: 1e-8 },
        &graph,
        &build_matrix(size, |u, v| stopping_probabilities[u][v] + stopping_probabilities[v][u]),
        1e-5,
    );
}

fn arbitrary_edges() -> impl Strategy<Value = Vec<(u32, u32)>> {
    prop::collection::vec((0..12u32, 0..12u32), 0..40)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_heuristic_equals_matrix_arithmetic(edges in arbitrary_edges()) {
        assert_all_equal_brute_force(12, &edges);
    }

    #[test]
    fn shortest_path_is_valid_and_minimal(edges in arbitrary_edges()) {
        let pair = Pair::new(NodeId(0), NodeId(1));
        let others: Vec<_> = edges.iter().copied().filter(|edge| ![(0, 1), (1, 0)].contains(edge)).collect();
        let graph = build_graph(12, &edges);
        let adjacency = build_adjacency(12, &others);
        let powers =
            std::iter::successors(Some(adjacency.clone()), |power| Some(multiply_matrices(power, |_| 1.0, &adjacency)));
        let inner_nodes = powers.take(12).position(|power| power[0][1] > 0.0);

        let path = find_shortest_path(&graph, pair, usize::MAX);
        prop_assert_eq!(path.as_ref().map(Vec::len), inner_nodes);
        if let Some(inner) = path {
            let full_path = [&[pair.source], &inner[..], &[pair.target]].concat();
            prop_assert!(full_path.windows(2).all(|step| graph.linked(step[0], step[1])));
        }
    }

}

#[test]
fn hub_optimisations_preserve_scores() {
    let spokes = (2..60).flat_map(|leaf| [(0, leaf), (1, leaf + 1)]);
    let edges: Vec<_> = spokes.chain([(0, 61), (61, 62), (62, 5), (63, 7), (64, 0), (5, 9)]).collect();
    assert_all_equal_brute_force(66, &edges);
}

#[test]
fn explanations_list_source_to_target_paths_by_descending_weight() {
    let graph = build_graph(8, &[(0, 2), (2, 1), (2, 6), (2, 7), (0, 3), (3, 1), (0, 4), (4, 5), (5, 1)]);
    let list_witnesses = |model: &dyn Model| -> Vec<Witness> {
        let explanation = model.explain(&graph, Pair::new(NodeId(0), NodeId(1)), &Run::new(0)).unwrap();
        explanation.evidence.into_iter().map(|evidence| evidence.witness).collect()
    };
    assert_eq!(list_witnesses(&AdamicAdar {}), [3, 2].map(|node| Witness::Path(vec![NodeId(node)])));
    assert_eq!(
        list_witnesses(&L3 {}.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap()),
        [Witness::Path(vec![NodeId(4), NodeId(5)])]
    );
}

#[test]
fn nearby_retrieves_nodes_at_distance_two_and_three() {
    let cycle = build_graph(20, &Vec::from_iter((0..20).map(|node| (node, (node + 1) % 20))));
    let mut candidates = nearby(&cycle, NodeId(10), 10, &|node| node != NodeId(10) && !cycle.linked(node, NodeId(10)));
    candidates.sort();
    assert_eq!(candidates, [7, 8, 12, 13].map(NodeId));
}

/// Asserts that the candidates that a model retrieves among the even nodes score as high as the top 3 of all even
/// nodes.
fn assert_candidates<M: Method>(method: M, graph: &Graph) {
    let run = Run::new(0);
    let model = method.fit(&TrainSet::new(graph), &run).unwrap();
    for node in graph.nodes() {
        let query = Query::from_pair(Pair::new(node, node), Endpoint::Source);
        let is_candidate = |other: NodeId| other != node && other.0.is_multiple_of(2);
        let compute_top_scores = |nodes: Vec<NodeId>| {
            let scores = model.bind(graph, &run).unwrap().score_candidates(query, &nodes, &run).unwrap();
            Vec::from_iter(
                select_top_k(nodes.into_iter().zip(scores), 3).into_iter().map(|(_, score)| (1e4 * score).round()),
            )
        };
        let candidates = model.bind(graph, &run).unwrap().retrieve_candidates(query, 3, &is_candidate).unwrap();
        assert_eq!(
            compute_top_scores(candidates),
            compute_top_scores(graph.nodes().filter(|&other| is_candidate(other)).collect()),
            "{}",
            M::NAME
        );
    }
}

#[test]
fn retrieved_candidates_have_top_scores() {
    let edges = (0..60).flat_map(|source| {
        [source / 2, source / 7, (source * 11 + 5) % 60, (source + 1) % 60].map(|target| (source, target))
    });
    let graph = &build_graph(60, &Vec::from_iter(edges));
    assert_candidates(Degree {}, graph);
    assert_candidates(CommonNeighbours {}, graph);
    assert_candidates(Jaccard {}, graph);
    assert_candidates(AdamicAdar {}, graph);
    assert_candidates(ResourceAllocation {}, graph);
}

#[test]
fn propagation_from_hub_respects_edge_budget() {
    let star = build_graph(5001, &Vec::from_iter((1..=5000).map(|leaf| (0, leaf))));
    assert_eq!(propagate_scores(&star, [(NodeId(0), 1.0)], 100).nodes().len(), 100);
}

#[test]
fn out_of_range_setting_errors_name_the_setting() {
    let graph = build_graph(2, &[(0, 1)]);
    let run = Run::new(0);
    let data = TrainSet::new(&graph);
    assert!(Katz { length: Some(1), ..Katz::default() }.fit(&data, &run).unwrap_err().to_string().contains("length"));
    assert!(
        PageRank { restart: f32::NAN, ..PageRank::default() }
            .fit(&data, &run)
            .unwrap_err()
            .to_string()
            .contains("restart")
    );
}
