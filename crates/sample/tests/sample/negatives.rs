use std::collections::{BTreeMap, BTreeSet};

use pairlink_core::{Error, Query, Run};
use pairlink_graph::{Endpoint, Graph, GraphBuilder, Pair, RelationId};
use pairlink_sample::{Candidates, NegativeSampler, Negatives};
use proptest::prelude::*;
use rand::RngExt;

use crate::graphs::{
    arbitrary_graph, build_complete_graph, build_cycle_graph, build_numbered_graph, create_pair, create_seeded_config,
};

fn list_non_edges(graph: &Graph, relation: RelationId) -> BTreeSet<Pair> {
    let pairs = graph.nodes().flat_map(|source| graph.nodes().map(move |target| Pair { source, target, relation }));
    pairs
        .filter(|&pair| graph.is_type_valid(pair) && !graph.contains(pair))
        .map(|pair| graph.schema().canonical(pair))
        .collect()
}

fn sample_negatives(graph: &Graph, strategy: Negatives, positives: impl Iterator<Item = Pair>) -> Vec<Pair> {
    let sampler = NegativeSampler::new(graph, strategy).unwrap();
    let mut rng = Run::new(0).rng("test", 0, 0);
    positives.map(|positive| sampler.sample(positive, &mut rng).unwrap()).collect()
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn candidates_and_counts_equal_brute_force(graph in arbitrary_graph()) {
        let candidates = Candidates::new(&graph);
        let schema = graph.schema();
        for relation in schema.relation_ids() {
            let expected = list_non_edges(&graph, relation);
            prop_assert_eq!(candidates.non_edge_count(relation), expected.len() as u64);
            prop_assert_eq!(candidates.non_edges(relation).count(), expected.len());
            prop_assert_eq!(candidates.non_edges(relation).collect::<BTreeSet<_>>(), expected);
            for (node, endpoint) in graph.nodes().flat_map(|node| [(node, Endpoint::Source), (node, Endpoint::Target)])
            {
                let query = Query { node, relation, endpoint };
                let actual_nodes: Vec<_> =
                    candidates.get_candidates(query).iter().copied().filter(|&other| other != node).collect();
                let expected_nodes: Vec<_> =
                    graph.nodes().filter(|&other| graph.is_type_valid(query.pair(other))).collect();
                prop_assert_eq!(actual_nodes, expected_nodes);
            }
        }
    }

    #[test]
    fn every_strategy_returns_type_valid_non_edge_if_one_exists(
        graph in arbitrary_graph(), strategy_index in 0..4usize,
    ) {
        let non_edges: Vec<_> = graph.schema().relation_ids().map(|id| list_non_edges(&graph, id)).collect();
        let sampler = NegativeSampler::new(&graph, Negatives::ALL[strategy_index]);
        prop_assert_eq!(sampler.is_err(), non_edges.iter().all(BTreeSet::is_empty));
        let Ok(sampler) = sampler else { return Ok(()) };
        let mut rng = Run::new(0).rng("test", 0, 0);
        for positive in graph.pairs() {
            let non_edges = &non_edges[positive.relation.index()];
            match sampler.sample(positive, &mut rng) {
                Some(negative) => prop_assert!(non_edges.contains(&graph.schema().canonical(negative))),
                None => prop_assert!(non_edges.is_empty()),
            }
        }
    }

    #[test]
    fn distinct_sample_is_short_only_when_non_edges_are_exhausted(
        graph in arbitrary_graph(), strategy_index in 0..4usize,
    ) {
        let Ok(sampler) = NegativeSampler::new(&graph, Negatives::ALL[strategy_index]) else { return Ok(()) };
        let positives: Vec<_> = graph.pairs().filter(|pair| pair.relation == RelationId(0)).collect();
        let non_edges = list_non_edges(&graph, RelationId(0));
        let excluded_pairs: Vec<_> = non_edges.iter().step_by(3).map(|pair| pair.reversed()).collect();
        let mut available_endpoints: BTreeSet<_> = non_edges.iter().map(|pair| pair.sorted_endpoints()).collect();
        excluded_pairs.iter().for_each(|pair| _ = available_endpoints.remove(&pair.sorted_endpoints()));

        let negatives = sampler.sample_distinct(&positives, excluded_pairs, "test", &Run::new(1)).unwrap();
        prop_assert_eq!(negatives.len(), positives.len().min(available_endpoints.len()));
        for negative in negatives {
            prop_assert!(
                non_edges.contains(&graph.schema().canonical(negative))
                    && available_endpoints.remove(&negative.sorted_endpoints())
            );
        }
    }
}

#[test]
fn complete_graph_is_rejected() {
    let error = NegativeSampler::new(&build_complete_graph(4), Negatives::Uniform).unwrap_err();
    assert!(matches!(&error, Error::Data(text) if text.contains("no non-edge")), "{error}");
}

#[test]
fn every_strategy_finds_single_non_edge_of_dense_graph() {
    let graph = build_complete_graph(300).with_removed_edges([create_pair(7, 200)]);
    for strategy in Negatives::ALL {
        assert!(
            sample_negatives(&graph, strategy, graph.pairs().take(500))
                .iter()
                .all(|negative| negative.sorted_endpoints() == create_pair(7, 200).sorted_endpoints())
        );
    }
}

#[test]
fn uniform_negatives_are_equally_likely_across_types_of_unequal_size() {
    let mut builder = GraphBuilder::new();
    for name in ["a1", "a2", "a3", "a4", "a5", "b1", "b2", "c1"] {
        let node = builder.add_node(name);
        builder.set_type(node, &name[..1]);
    }
    builder.add_node("untyped");
    [("a1", "a2"), ("a1", "b1"), ("b2", "c1")]
        .iter()
        .for_each(|(source, target)| builder.add_named_edge(source, "", target, None).unwrap());
    let graph = builder.build();
    let non_edges = list_non_edges(&graph, RelationId(0));

    let mut counts = BTreeMap::<_, usize>::new();
    for negative in sample_negatives(&graph, Negatives::Uniform, graph.pairs().cycle().take(1000 * non_edges.len())) {
        *counts.entry(graph.schema().canonical(negative)).or_default() += 1;
    }
    assert!(counts.keys().eq(&non_edges));
    assert!(counts.values().all(|count| (870..1130).contains(count)), "{counts:?}");
}

#[test]
fn hard_negatives_are_two_or_three_hops_from_endpoint() {
    let negatives =
        sample_negatives(&build_cycle_graph(100), Negatives::Hard, std::iter::repeat_n(create_pair(50, 51), 300));
    let from_50 = [47, 48, 52, 53].map(|node| create_pair(50, node));
    let from_51 = [48, 49, 53, 54].map(|node| create_pair(node, 51));
    assert_eq!(BTreeSet::from_iter(negatives), from_50.into_iter().chain(from_51).collect());
}

#[test]
fn hard_negatives_fall_back_on_corrupting_one_endpoint() {
    let graph = build_numbered_graph(20, (0..10).map(|index| (2 * index, 2 * index + 1)));
    for (positive, negative) in graph.pairs().zip(sample_negatives(&graph, Negatives::Hard, graph.pairs())) {
        assert!((positive.source == negative.source) != (positive.target == negative.target));
    }
}

#[test]
fn degree_matched_negatives_have_the_degrees_of_the_positives() {
    let mut rng = Run::new(0).rng("graph", 0, 0);
    let mut sample_skewed_node = || (rng.random::<f64>().powi(2) * 2000.0) as u32;
    let graph = build_numbered_graph(2000, (0..8000).map(|_| (sample_skewed_node(), sample_skewed_node())));
    let compute_mean_log_degree = |pairs: Vec<Pair>| {
        let multiply_degrees = |pair: &Pair| (1 + graph.degree(pair.source)) * (1 + graph.degree(pair.target));
        pairs.iter().map(|pair| (multiply_degrees(pair) as f64).ln()).sum::<f64>() / pairs.len() as f64
    };
    let positives = compute_mean_log_degree(graph.pairs().collect());
    assert!(
        (positives - compute_mean_log_degree(sample_negatives(&graph, Negatives::DegreeMatched, graph.pairs()))).abs()
            < 0.05
    );
    assert!(positives - compute_mean_log_degree(sample_negatives(&graph, Negatives::Uniform, graph.pairs())) > 0.5);
}

#[test]
fn distinct_sample_depends_on_seed_and_not_thread_count() {
    let graph = build_cycle_graph(10_000);
    let sampler = NegativeSampler::new(&graph, Negatives::Hard).unwrap();
    let positives = Vec::from_iter(graph.pairs());
    let sample_batch = |seed, thread_count| {
        sampler.sample_distinct(&positives, [], "test", &Run::new(seed).with_threads(thread_count).unwrap()).unwrap()
    };
    assert_eq!(sample_batch(1, 1), sample_batch(1, 4));
    assert_ne!(sample_batch(1, 1), sample_batch(2, 1));
}

#[test]
fn misspelled_strategy_suggests_nearest_name() {
    assert_eq!("degree-matched".parse::<Negatives>().unwrap(), Negatives::DegreeMatched);
    assert_eq!("unifrom".parse::<Negatives>().unwrap_err().nearest.as_deref(), Some("uniform"));
}

#[test]
fn same_role_negatives_replace_one_endpoint_by_node_in_that_role() {
    let triples = (0..40).flat_map(|index| {
        [
            (format!("p{index}"), "lives-in", format!("c{}", index % 5)),
            (format!("f{index}"), "stars", format!("p{index}")),
        ]
    });
    let graph = Graph::from_triples(triples).unwrap();
    let lives_in = graph.schema().relation("lives-in").unwrap();
    let compute_role_fraction = |strategy| {
        let positives = graph.pairs().filter(|pair| pair.relation == lives_in).collect::<Vec<_>>().repeat(25);
        let has_roles = |pair: &&Pair| {
            graph.schema().name(pair.source).starts_with('p') && graph.schema().name(pair.target).starts_with('c')
        };
        sample_negatives(&graph, strategy, positives.into_iter()).iter().filter(has_roles).count() as f64 / 1000.0
    };
    assert_eq!(compute_role_fraction(Negatives::SameRole), 1.0);
    assert!(compute_role_fraction(Negatives::Uniform) < 0.05);
    assert!((0.5..0.65).contains(&compute_role_fraction(Negatives::Mixed)));
    assert_eq!(compute_role_fraction(Negatives::Auto), compute_role_fraction(Negatives::Mixed));
}
