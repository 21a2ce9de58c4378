//! The guarantees of every method. A method is tested here as soon as it is in the registry.

use std::sync::{Arc, LazyLock};

use pairlink::{
    AnyMethod, Error, FitOptions, Predictor, Request, Run, Settings,
    core::ModelReader,
    eval::Split,
    graph::{Edge, Graph, GraphBuilder, LabelledPairs, NodeId, Pair},
    registry,
};
use rand::seq::{IndexedRandom, SliceRandom};

use crate::graphs::*;

/// A split, and one predictor for each method, fitted on it with default settings.
pub struct Fixture {
    pub split: Split,
    pub predictors: Vec<Predictor>,
}

pub static FIXTURE: LazyLock<Fixture> = LazyLock::new(|| {
    let split = split_graph(&build_community_graph());
    let predictors = registry::methods().map(|method| fit_on_split(&split, &method)).collect();
    Fixture { split, predictors }
});

/// Creates each registered method, with every setting that `limits` names capped at the given value.
pub fn create_capped_methods(limits: &[(&str, u64)]) -> impl Iterator<Item = Arc<dyn AnyMethod>> {
    registry::methods().map(move |method| {
        let defaults = method.settings();
        let capped_settings = limits.iter().filter_map(|&(key, max_value)| {
            Some((key.to_owned(), defaults.get(key)?.as_u64().map_or(max_value, |value| value.min(max_value)).into()))
        });
        registry::method(method.name(), &Settings::from_iter(capped_settings)).unwrap()
    })
}

/// Creates each registered method with the smallest size and epoch count that still execute all of its code.
pub fn create_minimal_methods() -> impl Iterator<Item = Arc<dyn AnyMethod>> {
    create_capped_methods(&[("epochs", 2), ("dim", 16), ("feed_forward", 32), ("layers", 2)])
}

/// Returns edges of [`groups`] with timestamps in random order, followed by a test period that is sampled with `seed`.
/// The test period has 10% of the distinct edges, each followed by a duplicate of an earlier edge.
fn build_graph_with_random_future(seed: u64) -> Graph {
    let graph = build_community_graph();
    let mut builder = GraphBuilder::from_schema(build_community_graph().schema());
    let mut past_edges = Vec::from_iter(graph.pairs());
    past_edges.shuffle(&mut Run::new(0).rng("past", 0, 0));
    past_edges.truncate(630);
    let mut rng = Run::new(seed).rng("future", 0, 0);
    let unlinked = Vec::from_iter(enumerate_pairs(&graph).into_iter().filter(|&pair| !graph.contains(pair)));
    let future_edges = unlinked
        .sample(&mut rng, 70)
        .zip(past_edges.sample(&mut rng, 70))
        .flat_map(|(new_pair, duplicate)| [new_pair, duplicate]);
    for (&pair, time) in past_edges.iter().chain(future_edges).zip(0..) {
        builder.insert_edge(Edge { pair, weight: Some(1.0), time: Some(time) }).unwrap();
    }
    builder.build()
}

#[test]
fn model_file_is_independent_of_test_period() {
    let splits = [1, 2].map(|seed| split_graph(&build_graph_with_random_future(seed)));
    assert!(splits[0].test.positives().ne(splits[1].test.positives()));
    for method in create_minimal_methods() {
        let [first, second] = splits.each_ref().map(|split| {
            // A split's negatives avoid its test links, so only the positives are the same in both.
            let valid = LabelledPairs::new(split.valid.positives(), []);
            let options = FitOptions { valid: Some(&valid), ..FitOptions::default() };
            Predictor::fit(&split.train, method.clone(), &options, &Run::new(0))
                .unwrap()
                .to_bytes(&Run::new(0))
                .unwrap()
        });
        assert!(first == second, "{}", method.name());
    }
}

/// Calibrating on links that the model was trained on would give high probabilities here.
#[test]
fn random_graph_gets_low_probabilities() {
    let graph = Graph::from_edges(sample_community_edges(300, 1, [0.0, 0.04])).unwrap();
    for method in create_minimal_methods() {
        let top_pairs = fit_with_defaults(&graph, &method).recommend(&Request::top(100), &Run::new(0)).unwrap();
        let mean_probability = top_pairs.iter().map(|scored| scored.probability).sum::<f64>() / 100.0;
        assert!(mean_probability < 0.05, "{}: {mean_probability}", method.name());
    }
}

#[test]
fn random_graph_gives_near_random_held_out_auc() {
    let split = split_graph(&Graph::from_edges(sample_community_edges(300, 1, [0.0, 0.04])).unwrap());
    for method in create_minimal_methods() {
        let predictor = fit_on_split(&split, &method);
        for pairs in [&split.valid, &split.test] {
            assert!(
                compute_auc(&predictor, pairs) < 0.6,
                "{} has a held-out AUC of at least 0.6 on a random graph",
                method.name()
            );
        }
    }
}

#[test]
fn community_graph_gives_high_test_auc() {
    let Fixture { split, predictors } = &*FIXTURE;
    for predictor in predictors.iter().filter(|predictor| !UNSTRUCTURED_METHODS.contains(&predictor.method().name())) {
        let auc = compute_auc(predictor, &split.test);
        assert!(auc > 0.85, "{}: {auc}", predictor.method().name());
    }
}

#[test]
fn model_bytes_and_recommendations_are_independent_of_thread_count() {
    let graph = Graph::from_edges(sample_community_edges(700, 20, [0.3, 0.001])).unwrap();
    // `dim` keeps its default, at which matrix products are multi-threaded.
    for method in create_capped_methods(&[("epochs", 2), ("feed_forward", 128), ("layers", 1)]) {
        let [single_threaded, multi_threaded] = [1, 8].map(|thread_count| {
            let run = Run::new(5).with_threads(thread_count).unwrap();
            let predictor = Predictor::fit(&graph, method.clone(), &FitOptions::default(), &run).unwrap();
            let request = Request::for_node(NodeId(3), 20);
            (predictor.to_bytes(&run).unwrap(), predictor.recommend(&request, &run).unwrap())
        });
        assert!(single_threaded == multi_threaded, "{}", method.name());
    }
}

#[test]
fn score_is_independent_of_batch_seed_and_entry_point() {
    let Fixture { split, predictors } = &*FIXTURE;
    let other_run = Run::new(99);
    for predictor in predictors {
        let name = predictor.method().name();
        for (&pair, batch_score) in split.test.pairs().iter().zip(score_pairs(predictor, split.test.pairs())).step_by(9)
        {
            assert!(is_close(batch_score, predictor.score(&[pair], &other_run).unwrap()[0].score), "{name}");
            assert!(is_close(batch_score, predictor.explain(pair, &other_run).unwrap().score), "{name}");
        }
        let recommendations = predictor.recommend(&Request::for_node(NodeId(0), 30), &other_run).unwrap();
        assert_eq!(recommendations.len(), 30, "{name}");
        for scored in recommendations {
            assert!(is_close(scored.score, score_pairs(predictor, &[scored.pair])[0]), "{name}");
        }
    }
}

#[test]
fn undirected_scores_are_symmetric() {
    let Fixture { split, predictors } = &*FIXTURE;
    let reversed = Vec::from_iter(split.test.pairs().iter().map(|pair| pair.reversed()));
    for predictor in predictors {
        assert_eq!(
            score_pairs(predictor, split.test.pairs()),
            score_pairs(predictor, &reversed),
            "{}",
            predictor.method().name()
        );
    }
}

#[test]
fn save_and_load_preserve_scores_and_probabilities() {
    let Fixture { split, predictors } = &*FIXTURE;
    let run = Run::new(0);
    let directory = tempfile::tempdir().unwrap();
    for predictor in predictors {
        let path = directory.path().join(predictor.method().name());
        predictor.save(&path, &Run::new(0)).unwrap();
        let loaded = Predictor::load(&path, &run).unwrap();
        assert_eq!(loaded.score(split.test.pairs(), &run).unwrap(), predictor.score(split.test.pairs(), &run).unwrap());
        assert!(loaded.to_bytes(&Run::new(0)).unwrap() == std::fs::read(&path).unwrap(), "{path:?}");
    }
}

#[test]
fn truncated_or_corrupted_file_is_rejected_with_its_name() {
    for predictor in &FIXTURE.predictors {
        let mut bytes = predictor.to_bytes(&Run::new(0)).unwrap();
        let truncated = bytes[..bytes.len() - 1].to_vec();
        *bytes.last_mut().unwrap() ^= 1;
        for invalid_bytes in [truncated, bytes] {
            assert!(ModelReader::from_bytes(invalid_bytes, "my.model").unwrap_err().to_string().contains("my.model"));
        }
    }
}

#[test]
fn unusual_names_isolated_nodes_self_loops_and_zero_weights_get_finite_scores() {
    let names = ["007", "7", "NA", "<script>", "a\tb", " "];
    let mut builder = create_community_builder();
    for (name, weight) in names.into_iter().zip([0.0, 1.0, 1e30, 1e-30, 0.0, 2.0]) {
        builder.add_named_edge(name, "", "n1", Some(weight)).unwrap();
    }
    builder.add_named_edge("loop", "", "loop", None).unwrap();
    builder.add_node("alone");
    let graph = builder.build();
    let run = Run::new(0);
    for method in create_minimal_methods() {
        let reader =
            ModelReader::from_bytes(fit_with_defaults(&graph, &method).to_bytes(&Run::new(0)).unwrap(), "model")
                .unwrap();
        let predictor = Predictor::read(&reader, &registry::method, &run).unwrap();
        for name in names.into_iter().chain(["loop"]) {
            let explanation = predictor.explain(predictor.pair(name, "alone", None).unwrap(), &run).unwrap();
            assert_eq!(explanation.source.id, name);
            assert!(
                explanation.score.is_finite() && (0.0..1.0).contains(&explanation.probability),
                "{}",
                method.name()
            );
        }
    }
}

#[test]
fn typed_directed_graphs_get_type_valid_recommendations() {
    let mut builder = GraphBuilder::new();
    for (source, target) in sample_community_edges(120, 12, [0.5, 0.01]) {
        builder.add_named_edge(&source, "likes", &format!("item {target}"), None).unwrap();
        builder.add_named_edge(&source, "knows", &target, None).unwrap();
    }
    for node in (0..builder.schema().node_count() as u32).map(NodeId) {
        builder.set_type(node, if builder.schema().name(node).starts_with("item") { "item" } else { "user" });
    }
    let graph = builder.build();
    let likes = graph.schema().relation("likes").unwrap();
    let is_item = |node| graph.schema().name(node).starts_with("item");
    for method in create_minimal_methods() {
        let recommendations =
            fit_with_defaults(&graph, &method).recommend(&Request::per_node(3), &Run::new(0)).unwrap();
        assert_eq!(
            recommendations.len(),
            3 * graph.nodes().filter(|&node| !is_item(node)).count(),
            "{}",
            method.name()
        );
        assert!(recommendations.iter().all(
            |scored| !is_item(scored.pair.source) && is_item(scored.pair.target) == (scored.pair.relation == likes)
        ));
    }
}

#[test]
fn tiny_graphs_return_model_or_descriptive_error() {
    let build_path = |edge_count: usize| {
        Graph::from_edges((0..edge_count).map(|index| (index.to_string(), (index + 1).to_string()))).unwrap()
    };
    let complete_graph = Graph::from_edges(sample_community_edges(4, 4, [1.0, 0.0])).unwrap();
    for method in create_minimal_methods() {
        let try_fit = |graph: &Graph| Predictor::fit(graph, method.clone(), &FitOptions::default(), &Run::new(0));
        for graph in [build_path(0), build_path(1), complete_graph.clone()] {
            assert!(matches!(try_fit(&graph), Err(Error::Data(_))), "{}", method.name());
        }
        for graph in (2..6).map(build_path) {
            match try_fit(&graph) {
                Ok(predictor) => {
                    assert!(score_pairs(&predictor, &enumerate_pairs(&graph)).iter().all(|score| score.is_finite()))
                }
                Err(error) => assert!(error.to_string().contains("too small"), "{}: {error}", method.name()),
            }
        }
    }
}

#[test]
fn invalid_setting_invalid_node_id_and_cancellation_return_errors() {
    let Fixture { split, predictors } = &*FIXTURE;
    for predictor in predictors {
        let name = predictor.method().name();
        let run = Run::new(0);
        for (key, _) in predictor.method().settings().into_iter().filter(|(_, value)| value.is_number()) {
            let invalid_method = registry::method(name, &Settings::from_iter([(key.clone(), (-1).into())]));
            let result =
                invalid_method.and_then(|method| Predictor::fit(&split.train, method, &FitOptions::default(), &run));
            assert!(result.is_err_and(|error| error.to_string().contains(&key)), "{name} accepted {key} = -1");
        }
        assert!(predictor.score(&[Pair::new(NodeId(0), NodeId(100_000))], &run).is_err());

        run.canceller().cancel();
        let cancelled = Predictor::fit(&split.train, create_method(name, "{}"), &FitOptions::default(), &run);
        assert!(matches!(cancelled, Err(Error::Cancelled)), "{name}");
    }
}
