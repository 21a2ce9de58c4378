//! Neighbour contexts.

use std::collections::BTreeSet;

use pairlink_core::Run;
use pairlink_graph::{Edge, Endpoint, Graph, GraphBuilder, NodeId, Pair, RelationId};
use pairlink_sample::{ByWeight, ContextSampler, Neighbours, SamplingMode};
use proptest::prelude::*;

fn sample_context(
    graph: &Graph,
    pair: Pair,
    endpoint: Endpoint,
    max_size: usize,
    mode: &mut SamplingMode,
) -> (Vec<NodeId>, usize) {
    let mut context = Vec::new();
    let count = Neighbours { max_size }.sample(graph, pair, endpoint, mode, &mut context);
    (context, count)
}

/// Builds a graph of ten nodes, with relation 0 directed and relation 1 undirected.
fn build_graph(edges: &[(u32, u32, u32)]) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..10).for_each(|node| _ = builder.add_node(node));
    for (name, directed) in [("follows", true), ("knows", false)] {
        let relation = builder.add_relation(name);
        builder.set_directed(relation, directed);
    }
    for &(source, target, relation) in edges {
        builder.insert_edge(Pair::new(NodeId(source), NodeId(target)).with_relation(RelationId(relation))).unwrap();
    }
    builder.build()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..Default::default()
    })]

    #[test]
    fn context_is_distinct_neighbours_without_pair_edge(
        edges in prop::collection::vec((0..10u32, 0..10u32, 0..2u32), 1..60),
        max_size in 1..8usize,
    ) {
        let graph = build_graph(&edges);
        for pair in graph.pairs() {
            let reduced_graph = graph.with_removed_edges([pair, pair.reversed()]);
            for endpoint in [Endpoint::Source, Endpoint::Target] {
                let (members, count) =
                    sample_context(&graph, pair, endpoint, max_size, &mut SamplingMode::Deterministic);
                let neighbours = reduced_graph.neighbours(pair.node(endpoint));
                prop_assert_eq!(count, neighbours.len());
                prop_assert_eq!(members.len(), max_size.min(count));
                prop_assert_eq!(BTreeSet::from_iter(&members).len(), members.len());
                prop_assert!(members.iter().all(|member| neighbours.contains(member)));
                prop_assert_eq!(
                    (members, count),
                    sample_context(
                        &reduced_graph,
                        pair.reversed(),
                        endpoint.other(),
                        max_size,
                        &mut SamplingMode::Deterministic
                    )
                );
            }
        }
    }
}

#[test]
fn bind_returns_none_when_no_state_is_needed() {
    assert!(ByWeight::new(3).bind(&build_graph(&[(0, 1, 0)])).is_none());
    assert!(Neighbours { max_size: 3 }.bind(&build_weighted_star(&[(1, 0, 1.0)])).is_none());
}

#[test]
fn random_mode_samples_neighbours_uniformly() {
    let graph = build_graph(&Vec::from_iter((1..10).map(|leaf| (0, leaf, 1))));
    let pair = Pair::new(NodeId(0), NodeId(4)).with_relation(RelationId(1));
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut counts = [0i32; 10];
    for _ in 0..8000 {
        for member in sample_context(&graph, pair, Endpoint::Source, 5, &mut SamplingMode::Random(&mut rng)).0 {
            counts[member.index()] += 1;
        }
    }
    for (node, count) in counts.into_iter().enumerate() {
        let expected = if node == 0 || node == 4 { 0 } else { 5000 };
        assert!((count - expected).abs() <= expected / 25, "{counts:?}");
    }
}

fn sample_weighted_context(
    sampler: &dyn ContextSampler,
    graph: &Graph,
    pair: Pair,
    mode: &mut SamplingMode,
) -> (Vec<NodeId>, usize) {
    let mut context = Vec::new();
    let count = sampler.sample(graph, pair, Endpoint::Source, mode, &mut context);
    (context, count)
}

/// Builds a star whose edges have the target 0. Each of `leaves` is a source, a relation and a weight.
fn build_weighted_star(leaves: &[(u32, u32, f32)]) -> Graph {
    let mut builder = GraphBuilder::from_schema(build_graph(&[]).schema());
    for &(leaf, relation, weight) in leaves {
        let pair = Pair::new(NodeId(leaf), NodeId(0)).with_relation(RelationId(relation));
        builder.insert_edge(Edge { pair, weight: Some(weight), time: None }).unwrap();
    }
    builder.build()
}

#[test]
fn weighted_sampling_matches_inclusion_probabilities() {
    // The pair's edge, to node 4, outweighs all others. Another relation joins the two nodes with a weight of 2.
    let leaves =
        [(1, 1, 1.0), (2, 1, 0.0), (3, 1, 10.0), (4, 1, 1e30), (4, 0, 2.0), (5, 1, 3.0), (6, 1, 4.0), (7, 1, 0.0)];
    let graph = build_weighted_star(&leaves);
    let pair = Pair::new(NodeId(0), NodeId(4)).with_relation(RelationId(1));
    let sampler = ByWeight::new(3);
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut counts = [0; 8];
    for _ in 0..20_000 {
        let (members, count) = sample_weighted_context(&sampler, &graph, pair, &mut SamplingMode::Random(&mut rng));
        assert_eq!(count, 7);
        members.into_iter().for_each(|member| counts[member.index()] += 1);
    }
    for (count, probability) in counts.into_iter().zip([0.0f64, 0.15, 0.0, 1.0, 0.3, 0.45, 0.6, 0.0]) {
        let standard_deviation = (20_000.0 * probability * (1.0 - probability)).sqrt();
        assert!((f64::from(count) - 20_000.0 * probability).abs() <= 4.0 * standard_deviation, "{counts:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0),
        ..Default::default()
    })]

    #[test]
    fn bound_and_unbound_weighted_samplers_give_equal_contexts(
        leaves in prop::collection::vec((1..10u32, 0..2u32, 0.0..9.0f32), 2..14),
        max_size in 1..6usize,
    ) {
        let graph = build_weighted_star(&leaves);
        let unbound = ByWeight::new(max_size);
        // Binding a bound sampler again must replace its state.
        let bound = unbound.bind(&build_weighted_star(&[(1, 0, 1.0)])).unwrap().bind(&graph).unwrap();
        for pair in graph.nodes().map(|node| Pair::new(NodeId(0), node)) {
            let [expected, actual] = [&unbound as &dyn ContextSampler, &*bound].map(|sampler| {
                let mut rng = Run::new(0).rng("test", 0, pair.target.0.into());
                sample_weighted_context(sampler, &graph, pair, &mut SamplingMode::Random(&mut rng))
            });
            prop_assert_eq!(actual, expected);
        }
    }

    #[test]
    fn weighted_context_equals_context_without_pair_edge(
        leaves in prop::collection::vec((1..10u32, 0..2u32, prop::sample::select(vec![0.0f32, 0.5, 3.0, 1e30])), 2..14),
        max_size in 1..6usize,
    ) {
        let graph = build_weighted_star(&leaves);
        let sampler = ByWeight::new(max_size);
        for &(leaf, relation, _) in &leaves {
            let pair = Pair::new(NodeId(0), NodeId(leaf)).with_relation(RelationId(relation));
            let reduced_graph = graph.with_removed_edges([pair, pair.reversed()]);
            let (members, count) = sample_weighted_context(&sampler, &graph, pair, &mut SamplingMode::Deterministic);
            prop_assert_eq!(count, reduced_graph.degree(NodeId(0)));
            prop_assert!(members.len() <= max_size && members.is_empty() == (count == 0));
            prop_assert_eq!(BTreeSet::from_iter(&members).len(), members.len());
            prop_assert_eq!(
                (members, count),
                sample_weighted_context(&sampler, &reduced_graph, pair, &mut SamplingMode::Deterministic)
            );
        }
    }
}
