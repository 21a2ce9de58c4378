//! Recommendations: equality with brute force, calibration, and cost on large graphs.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use pairlink::{
    AnyMethod, Model, Request, Result, Run,
    core::ModelWriter,
    graph::{Graph, NodeId, Pair},
    heuristics::ResourceAllocation,
};
use serde::{Deserialize, Serialize};

use crate::graphs::*;
use crate::untrained_method::impl_untrained_method;

fn select_top_scores(scores: impl Iterator<Item = f32>, count: usize) -> Vec<f32> {
    let mut scores = Vec::from_iter(scores);
    scores.sort_by(|a, b| b.total_cmp(a));
    scores.truncate(count);
    scores
}

#[test]
fn every_scope_equals_brute_force_on_small_graph() {
    let graph = build_community_graph();
    let run = Run::new(0);
    let predictor = fit_with_defaults(&graph, &create_method("common-neighbours", "{}"));
    let exclude = Vec::from_iter(
        predictor.recommend(&Request::top(5), &run).unwrap().iter().map(|scored| scored.pair.reversed()),
    );
    let known_graph = graph.with_added_edges(exclude.iter().copied()).unwrap();
    let candidates = Vec::from_iter(enumerate_pairs(&graph).into_iter().filter(|&pair| !known_graph.contains(pair)));
    let scored_candidates = predictor.score(&candidates, &run).unwrap();
    let recommend = |request| predictor.recommend(&Request { exclude: exclude.clone(), ..request }, &run).unwrap();

    for count in [0, 7, 3000, 100_000] {
        let top_pairs = recommend(Request::top(count));
        assert_eq!(
            extract_scores(&top_pairs),
            select_top_scores(extract_scores(&scored_candidates).into_iter(), count)
        );
        assert_eq!(
            top_pairs.iter().map(|scored| scored.pair.sorted_endpoints()).collect::<HashSet<_>>().len(),
            top_pairs.len()
        );
    }
    for (node, recommendations) in graph.nodes().zip(recommend(Request::per_node(4)).chunks(4)) {
        let incident_pairs =
            scored_candidates.iter().filter(|scored| scored.pair.source == node || scored.pair.target == node);
        assert_eq!(extract_scores(recommendations), select_top_scores(incident_pairs.map(|scored| scored.score), 4));
        assert!(recommendations.iter().all(|scored| scored.pair.source == node && !known_graph.contains(scored.pair)));
        assert_eq!(recommendations, recommend(Request::for_node(node, 4)));
    }
    let sources = [9, 3, 120].map(NodeId);
    let per_node_lists = recommend(Request { sources: Some(sources.into()), ..Request::per_node(4) });
    assert_eq!(per_node_lists, sources.map(|node| recommend(Request::for_node(node, 4))).concat());
    let out_of_range_request = Request { sources: Some(vec![NodeId(160)]), ..Request::per_node(4) };
    assert!(predictor.recommend(&out_of_range_request, &run).is_err());
}

#[test]
fn retrieval_has_high_recall_against_exhaustive_search() {
    let graph = Graph::from_edges(sample_community_edges(1500, 30, [0.2, 0.001])).unwrap();
    let run = Run::new(0);
    let predictor = fit_with_defaults(&graph, &create_method("auto", r#"{"folds": 3}"#));
    let collect_pairs = |exhaustive| {
        let recommend_for_node =
            |node| predictor.recommend(&Request { exhaustive, ..Request::for_node(node, 10) }, &run).unwrap();
        HashSet::<Pair>::from_iter(graph.nodes().step_by(30).flat_map(recommend_for_node).map(|scored| scored.pair))
    };
    assert!(collect_pairs(false).intersection(&collect_pairs(true)).count() >= 475);
}

#[test]
fn mean_probability_matches_precision_of_recommendations() {
    let split = split_graph(&Graph::from_edges(sample_community_edges(1200, 20, [0.7, 0.002])).unwrap());
    let run = Run::new(0);
    let test_graph = split.train.filter(|_, _| false).with_added_edges(split.test.positives()).unwrap();
    for method in
        [create_method("auto", r#"{"folds": 3}"#), create_method("jaccard", "{}"), create_method("degree", "{}")]
    {
        let request = Request { exclude: split.valid.positives().collect(), ..Request::per_node(5) };
        let recommendations = fit_on_split(&split, &method).recommend(&request, &run).unwrap();
        let mean_probability =
            recommendations.iter().map(|scored| scored.probability).sum::<f64>() / recommendations.len() as f64;
        let precision = recommendations.iter().filter(|scored| test_graph.contains(scored.pair)).count() as f64
            / recommendations.len() as f64;
        assert!(
            (mean_probability - precision).abs() < 0.03,
            "{}: mean probability {mean_probability}, precision {precision}",
            method.name()
        );
    }
}

#[test]
fn prior_adjustment_follows_bayes_rule() {
    let predictor = fit_with_defaults(&build_community_graph(), &create_method("degree", "{}"));
    let base_rate = predictor.base_rate();
    assert!((predictor.adjust_for_prior(base_rate, 0.5).unwrap() - 0.5).abs() < 1e-12);
    // Odds of three times the base odds become 3:1 at a prior of 0.5.
    let odds = 3.0 * base_rate / (1.0 - base_rate);
    assert!((predictor.adjust_for_prior(odds / (1.0 + odds), 0.5).unwrap() - 0.75).abs() < 1e-12);
    assert!(predictor.adjust_for_prior(0.5, 1.0).is_err());
}

/// Resource allocation, with a count of the scored pairs.
#[derive(Clone, Default, Serialize, Deserialize)]
struct PairCounter {
    #[serde(skip)]
    pair_count: Arc<AtomicUsize>,
}

impl_untrained_method!(PairCounter, "pair-counter", scores_new_nodes: true);

impl Model for PairCounter {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.pair_count.fetch_add(pairs.len(), Ordering::Relaxed);
        ResourceAllocation {}.score(graph, pairs, run)
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

const LARGE_NODE_COUNT: usize = 100_000;

fn build_large_graph(get_target: impl Fn(usize) -> usize) -> Graph {
    Graph::from_edges((0..LARGE_NODE_COUNT).map(|node| (node.to_string(), get_target(node).to_string()))).unwrap()
}

#[test]
fn top_k_on_large_ring_scores_linear_number_of_pairs() {
    let ring = build_large_graph(|node| (node + 1) % LARGE_NODE_COUNT);
    let counter = PairCounter::default();
    let predictor = fit_with_defaults(&ring, &(Arc::new(counter.clone()) as Arc<dyn AnyMethod>));
    let top_pairs = predictor.recommend(&Request::top(10), &Run::new(0)).unwrap();
    assert_eq!(extract_scores(&top_pairs), [0.5; 10]);
    assert!(counter.pair_count.load(Ordering::Relaxed) < 20 * LARGE_NODE_COUNT);
}

#[test]
fn auto_on_ring_returns_top_k_and_no_evidence_for_distant_pair() {
    let ring = Graph::from_edges((0..5000).map(|node| (node.to_string(), ((node + 1) % 5000).to_string()))).unwrap();
    let predictor = fit_with_defaults(&ring, &create_method("auto", r#"{"folds": 2}"#));
    let run = Run::new(0);
    let top_pairs = predictor.recommend(&Request::top(10), &run).unwrap();
    assert_eq!(top_pairs.iter().filter(|scored| !ring.contains(scored.pair)).count(), 10);
    assert!(predictor.explain(Pair::new(NodeId(0), NodeId(2500)), &run).unwrap().evidence.is_empty());
}

#[test]
fn star_leaf_is_recommended_other_leaves_and_hub_gets_empty_list() {
    let star = build_large_graph(|_| LARGE_NODE_COUNT);
    let run = Run::new(0);
    let hub = star.schema().node(LARGE_NODE_COUNT.to_string()).unwrap();
    let node2vec = create_method("node2vec", r#"{"q": 0.5, "dim": 16, "walks": 1, "walk_length": 6}"#);
    for method in [create_method("auto", r#"{"examples": 500}"#), create_method("l3", "{}"), node2vec] {
        let predictor = fit_with_defaults(&star, &method);
        let leaf_recommendations = predictor.recommend(&Request::for_node(NodeId(5), 10), &run).unwrap();
        assert_eq!(
            leaf_recommendations
                .iter()
                .filter(|scored| scored.pair.target != hub && scored.pair.target != NodeId(5))
                .count(),
            10
        );
        assert_eq!(predictor.recommend(&Request::for_node(hub, 10), &run).unwrap(), []);
    }
}
