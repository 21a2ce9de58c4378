//! Calibration of probabilities against links that were removed from the input graph.

use std::{collections::HashSet, sync::Arc};

use pairlink::{
    AnyMethod, FitOptions, Predictor, Request, Run,
    eval::SplitOptions,
    graph::{Edge, Graph, GraphBuilder, LabelledPairs, Pair, RelationId},
    report::HoldoutEvaluation,
};
use rand::{RngExt, seq::SliceRandom};

use crate::graphs::*;

/// Returns a graph with dense communities. If 10% of the links are removed, an unlinked pair within a community is a
/// missing link with probability 0.47.
fn build_dense_communities() -> Graph {
    Graph::from_edges(sample_community_edges(1200, 20, [0.9, 0.001])).unwrap()
}

/// Shuffles the edges, and returns the first `fraction` of them and the remainder.
fn split_edges(graph: &Graph, fraction: f64) -> (Vec<Pair>, Vec<Pair>) {
    let mut pairs = Vec::from_iter(graph.pairs());
    pairs.shuffle(&mut Run::new(3).rng("removed", 0, 0));
    let remaining_pairs = pairs.split_off((fraction * pairs.len() as f64) as usize);
    (pairs, remaining_pairs)
}

fn fit_with_options(graph: &Graph, method: Arc<dyn AnyMethod>, options: &FitOptions) -> Predictor {
    Predictor::fit(graph, method, options, &Run::new(0)).unwrap()
}

/// Asserts that the mean probability of the top 1000 pairs is near the fraction of them that are in `missing`.
#[track_caller]
fn assert_calibrated(predictor: &Predictor, missing: &[Pair]) {
    let missing = HashSet::<_>::from_iter(missing.iter().map(|pair| pair.sorted_endpoints()));
    let top_pairs = predictor.recommend(&Request::top(1000), &Run::new(0)).unwrap();
    let mean_probability = top_pairs.iter().map(|scored| scored.probability).sum::<f64>() / 1000.0;
    let precision =
        top_pairs.iter().filter(|scored| missing.contains(&scored.pair.sorted_endpoints())).count() as f64 / 1000.0;
    assert!((mean_probability - precision).abs() < 0.08, "mean probability {mean_probability}, precision {precision}");
}

#[test]
fn internal_hold_out_is_calibrated_for_each_missing_fraction() {
    let graph = build_dense_communities();
    for (name, settings, missing_fraction) in [
        ("auto", r#"{"folds": 3}"#, 0.1),
        ("adamic-adar", "{}", 0.03),
        ("adamic-adar", "{}", 0.3),
        ("sppmi-svd", r#"{"dim": 64}"#, 0.1),
    ] {
        let (missing, edges) = split_edges(&graph, missing_fraction);
        let options = FitOptions { missing_fraction, ..FitOptions::default() };
        assert_calibrated(
            &fit_with_options(&graph.with_replaced_edges(edges).unwrap(), create_method(name, settings), &options),
            &missing,
        );
    }
}

#[test]
fn calibration_is_independent_of_validation_set_size() {
    let graph = build_dense_communities();
    for (valid_count, missing_fraction) in [(500, 0.3), (3000, 0.1)] {
        let (missing, known) = split_edges(&graph, missing_fraction);
        let valid = LabelledPairs::new(known[..valid_count].iter().copied(), []);
        let options = FitOptions { valid: Some(&valid), missing_fraction, ..FitOptions::default() };
        let train = graph.with_replaced_edges(known[valid_count..].iter().copied()).unwrap();
        assert_calibrated(&fit_with_options(&train, create_method("jaccard", "{}"), &options), &missing);
    }
}

#[test]
fn calibration_is_independent_of_tie_count_at_last_timestamp() {
    let graph = build_dense_communities();
    let (missing, known) = split_edges(&graph, 0.1);
    for last_count in [5, known.len() / 10, known.len() * 9 / 10] {
        let mut builder = GraphBuilder::from_schema(graph.schema());
        for (index, &pair) in known.iter().enumerate() {
            let year = if index < last_count { 2024 } else { 2022 + index as i64 % 2 };
            builder.insert_edge(Edge { pair, weight: None, time: Some(year) }).unwrap();
        }
        assert_calibrated(&fit_with_defaults(&builder.build(), &create_method("common-neighbours", "{}")), &missing);
    }
}

#[test]
fn label_probabilities_are_calibrated() {
    // The labels are an independent sample of the intra-community pairs.
    let graph = build_dense_communities();
    let mut rng = Run::new(1).rng("labels", 0, 0);
    let get_community = |node| graph.schema().name(node)[1..].parse::<usize>().unwrap() / 20;
    let intra_community_pairs =
        enumerate_pairs(&graph).into_iter().filter(|pair| get_community(pair.source) == get_community(pair.target));
    let labels = intra_community_pairs.flat_map(|pair| [pair, pair.reversed()]).filter(|_| rng.random_bool(0.8));
    let labels = Vec::from_iter(labels.map(|pair| pair.with_relation(RelationId(1))));
    let (missing, known): (Vec<_>, Vec<_>) = labels.into_iter().partition(|_| rng.random_bool(0.2));
    let labels = LabelledPairs::new(known, []);
    let options = FitOptions { labels: Some(&labels), missing_fraction: 0.2, ..FitOptions::default() };
    let predictor = fit_with_options(&graph.with_classes(["related"]), create_method("jaccard", "{}"), &options);

    let missing = HashSet::<_>::from_iter(missing);
    let top_pairs = predictor.recommend(&Request::top(1000), &Run::new(0)).unwrap();
    let errors = top_pairs.iter().map(|scored| scored.probability - f64::from(missing.contains(&scored.pair)));
    let mean_error = errors.sum::<f64>() / 1000.0;
    assert!(mean_error.abs() < 0.08, "{mean_error}");
}

#[test]
fn hold_out_evaluation_is_calibrated_for_unequal_split_fractions() {
    let options = SplitOptions { valid: 0.05, test: 0.3, ..SplitOptions::default() };
    let holdout =
        HoldoutEvaluation::new(&build_dense_communities(), create_method("jaccard", "{}"), &options, &Run::new(0))
            .unwrap();
    assert!((holdout.test_fraction - 0.3).abs() < 0.001);
    for metrics in [holdout.top[2], holdout.per_node] {
        assert!((metrics.mean_probability - metrics.precision).abs() < 0.08, "{metrics:?}");
    }
}

#[test]
fn random_links_between_leaves_get_low_probabilities() {
    let mut rng = Run::new(2).rng("noise", 0, 0);
    let hub_edges = (0..2000).map(|leaf| ("hub".to_owned(), leaf.to_string()));
    let random_edges = (0..200).map(|_| [(); 2].map(|()| rng.random_range(0..2000).to_string()).into());
    let graph = Graph::from_edges(hub_edges.chain(random_edges)).unwrap();
    for method in [create_method("auto", r#"{"folds": 3}"#), create_method("adamic-adar", "{}")] {
        let top_pair = fit_with_defaults(&graph, &method).recommend(&Request::top(1), &Run::new(0)).unwrap()[0];
        assert!(top_pair.probability < 0.05, "{}: {top_pair:?}", method.name());
    }
}

#[test]
fn base_rate_does_not_exceed_top_probability() {
    // Every held-out edge is inside a clique, where the full graph has no unlinked pair.
    let graph = Graph::from_edges(sample_community_edges(120, 12, [1.0, 0.0])).unwrap();
    let predictor = fit_with_defaults(&graph, &create_method("jaccard", "{}"));
    let top_pair = predictor.recommend(&Request::top(1), &Run::new(0)).unwrap()[0];
    assert!(predictor.base_rate() <= top_pair.probability, "{} > {}", predictor.base_rate(), top_pair.probability);
}
