//! Path contexts against breadth-first search and known paths.

use std::collections::{BTreeSet, VecDeque};

use pairlink_core::Run;
use pairlink_graph::{Graph, NodeId};
use pairlink_sample::{ContextSampler, Neighbours, PathStrategy, Paths};
use proptest::prelude::*;

use crate::graphs::{build_numbered_graph, create_pair};

const STRATEGIES: [PathStrategy; 2] = [PathStrategy::Shortest, PathStrategy::Random];

fn compute_distance(graph: &Graph, source: NodeId, target: NodeId) -> Option<usize> {
    let mut queue = VecDeque::from([(source, 0)]);
    let mut visited = BTreeSet::from([source]);
    while let Some((node, distance)) = queue.pop_front() {
        if node == target {
            return Some(distance);
        }
        queue.extend(
            graph.neighbours(node).iter().filter(|&&next| visited.insert(next)).map(|&next| (next, distance + 1)),
        );
    }
    None
}

fn is_simple_path(graph: &Graph, nodes: &[NodeId]) -> bool {
    BTreeSet::from_iter(nodes).len() == nodes.len()
        && nodes.windows(2).all(|endpoints| graph.linked(endpoints[0], endpoints[1]))
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn pair_has_path_iff_indirect_path_is_within_size(
        edges in prop::collection::vec((0..12u32, 0..12u32), 1..30), size in 2..8usize, seed: u64,
    ) {
        let graph = build_numbered_graph(12, edges);
        let query_pair = create_pair(0, 1);
        let mut rng = Run::new(seed).rng("test", 0, 0);
        let reduced_graph = graph.with_removed_edges([query_pair]);
        let min_distance =
            compute_distance(&reduced_graph, query_pair.source, query_pair.target).filter(|&distance| distance < size);
        for strategy in STRATEGIES {
            let inner_nodes = Paths { strategy, size }.between(&graph, query_pair, &mut rng);
            prop_assert_eq!(inner_nodes.is_empty(), min_distance.is_none());
            let path = [&[query_pair.source], &inner_nodes[..], &[query_pair.target]].concat();
            prop_assert!(inner_nodes.is_empty() || (is_simple_path(&reduced_graph, &path) && path.len() <= size));
            prop_assert!(strategy == PathStrategy::Random || inner_nodes.len() + 1 == min_distance.unwrap_or(1));
        }
    }

    #[test]
    fn node_context_is_path_from_node(
        edges in prop::collection::vec((0..12u32, 0..12u32), 1..30), size in 2..8usize, seed: u64,
    ) {
        let graph = build_numbered_graph(12, edges);
        let mut rng = Run::new(seed).rng("test", 0, 0);
        for strategy in STRATEGIES {
            let path = [vec![NodeId(0)], Paths { strategy, size }.around(&graph, NodeId(0), &mut rng)].concat();
            prop_assert!(is_simple_path(&graph, &path) && path.len() <= size);
            prop_assert_eq!(path.len() > 1, graph.degree(NodeId(0)) > 0);
            let min_distance = compute_distance(&graph, NodeId(0), path[path.len() - 1]);
            prop_assert!(strategy == PathStrategy::Random || min_distance == Some(path.len() - 1));
        }
    }
}

#[test]
fn sampling_covers_all_shortest_paths_and_random_strategy_covers_longer_paths() {
    let graph = build_numbered_graph(6, [(0, 1), (0, 2), (2, 1), (0, 3), (3, 1), (0, 4), (4, 5), (5, 1)]);
    let mut rng = Run::new(0).rng("test", 0, 0);
    let [shortest, random] = STRATEGIES.map(|strategy| {
        let paths = (0..100).map(|_| Paths { strategy, size: 6 }.between(&graph, create_pair(0, 1), &mut rng));
        BTreeSet::from_iter(paths.map(|inner_nodes| Vec::from_iter(inner_nodes.iter().map(|node| node.0))))
    });
    assert_eq!(shortest, BTreeSet::from([vec![2], vec![3]]));
    assert_eq!(random, BTreeSet::from([vec![2], vec![3], vec![4, 5]]));
}

#[test]
fn path_between_leaves_passes_through_large_hub() {
    let star = build_numbered_graph(50_001, (1..=50_000).map(|leaf| (0, leaf)));
    let mut rng = Run::new(0).rng("test", 0, 0);
    for (strategy, leaf) in STRATEGIES.into_iter().flat_map(|strategy| (2..500).map(move |leaf| (strategy, leaf))) {
        let paths = Paths { strategy, size: 6 };
        assert_eq!(paths.between(&star, create_pair(1, leaf), &mut rng), [NodeId(0)]);
        assert_eq!(paths.between(&star, create_pair(0, leaf), &mut rng), []);
    }
}

#[test]
fn default_between_merges_both_endpoint_contexts() {
    let graph = build_numbered_graph(6, [(0, 1), (0, 2), (0, 3), (0, 4), (1, 5), (1, 4)]);
    let mut context =
        Neighbours { max_size: 10 }.between(&graph, create_pair(0, 1), &mut Run::new(0).rng("test", 0, 0));
    context.sort();
    assert_eq!(context, [2, 3, 4, 5].map(NodeId));
}
