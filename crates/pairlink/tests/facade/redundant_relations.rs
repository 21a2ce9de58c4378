//! An inverse of the predicted relation neither leaks held-out edges nor biases the ranker.

use pairlink::{
    FitOptions, Predictor, Request, Run,
    eval::{Split, SplitOptions},
    graph::{Graph, RelationId},
    registry,
};

use crate::graphs::{compute_auc, create_method, fit_with_defaults, sample_community_edges};

/// Returns the test AUC of the default method on `cites` in a graph with communities.
fn compute_test_auc(has_inverse: bool) -> f64 {
    let edges = sample_community_edges(240, 16, [0.4, 0.004]);
    let inverses = edges.iter().filter(|_| has_inverse).map(|(source, target)| (&**target, "cited_by", &**source));
    let graph =
        Graph::from_triples(edges.iter().map(|(source, target)| (&**source, "cites", &**target)).chain(inverses))
            .unwrap();
    let relation = Some(RelationId(0));
    let run = Run::new(0);
    let split = Split::new(&graph, &SplitOptions { relation, test: 0.2, ..SplitOptions::default() }, &run).unwrap();
    let options = FitOptions { valid: Some(&split.valid), relation, ..FitOptions::default() };
    compute_auc(&Predictor::fit(&split.train, registry::default_method(), &options, &run).unwrap(), &split.test)
}

#[test]
fn inverse_relation_does_not_change_the_test_auc() {
    let [expected, actual] = [false, true].map(compute_test_auc);
    assert!((actual - expected).abs() < 0.02, "{actual} with the inverse, {expected} without");
}

#[test]
fn perfect_inverse_does_not_change_the_probabilities() {
    let edges = sample_community_edges(600, 20, [0.8, 0.001]);
    let [expected, actual] = [false, true].map(|has_inverse| {
        let triples = edges.iter().map(|(source, target)| (&**source, "cites", &**target));
        let inverses = triples.clone().filter(|_| has_inverse).map(|(source, _, target)| (target, "cited_by", source));
        let predictor =
            fit_with_defaults(&Graph::from_triples(triples.chain(inverses)).unwrap(), &registry::default_method());
        let request = Request { relation: Some(RelationId(0)), ..Request::top(300) };
        predictor.recommend(&request, &Run::new(0)).unwrap().iter().map(|scored| scored.probability).sum::<f64>()
            / 300.0
    });
    assert!((actual / expected - 1.0).abs() < 0.25, "{actual} with the inverse, {expected} without");
}

#[test]
fn missing_inverse_edges_get_high_probabilities() {
    let edges = sample_community_edges(400, 1, [0.0, 0.02]);
    let triples = edges.iter().flat_map(|(source, target)| [(source, "cites", target), (target, "cited_by", source)]);
    // Every eleventh row is missing, and its inverse is not.
    let triples = triples
        .enumerate()
        .filter(|(index, _)| index % 11 != 0)
        .map(|(_, (source, relation, target))| (&**source, relation, &**target));
    let predictor =
        fit_with_defaults(&Graph::from_triples(triples).unwrap(), &create_method("auto", r#"{"folds": 3}"#));
    let top_pairs = predictor.recommend(&Request::top(100), &Run::new(0)).unwrap();
    let mean_probability = top_pairs.iter().map(|scored| scored.probability).sum::<f64>() / 100.0;
    assert!(mean_probability > 0.85, "{mean_probability}");
}
