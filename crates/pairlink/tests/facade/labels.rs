//! The guarantees of every registered method when it is trained on labels instead of edges.

use std::sync::{Arc, LazyLock};

use pairlink::{
    AnyMethod, Error, FitOptions, LabelSupport, Method, Predictor, Request, Result, Run,
    core::{ModelReader, TrainSet},
    eval::SplitOptions,
    graph::{Graph, GraphBuilder, LabelledPairs, NodeId, Pair, RelationId},
    heuristics::DegreeModel,
    registry,
    report::{CompareOptions, EvaluateOptions, compare_on_labels},
};
use rand::seq::SliceRandom;

use crate::{conformance::create_minimal_methods, graphs::*};

const CLASSES: [RelationId; 2] = [RelationId(1), RelationId(2)];

/// Labels of the first class go from community 0 to community 1, and those of the rarer second class from community 2
/// to community 3. Nearly all edges are within communities, so the edges contradict the labels.
struct Task {
    graph: Graph,
    train: LabelledPairs,
    test: Vec<Pair>,
}

static TASK: LazyLock<Task> = LazyLock::new(|| {
    let graph = build_community_graph().with_classes(["common", "rare"]);
    let mut train = Vec::new();
    let mut test = Vec::new();
    for (class, first_index, train_count) in [(CLASSES[0], 0, 140), (CLASSES[1], 32, 70)] {
        let get_node = |index: usize| graph.schema().node(format!("n{}", first_index + index)).unwrap();
        let mut pairs = Vec::from_iter(
            (0..256).map(|index| Pair::new(get_node(index / 16), get_node(16 + index % 16)).with_relation(class)),
        );
        pairs.shuffle(&mut Run::new(0).rng("labels", 0, 0));
        train.extend(&pairs[..train_count]);
        test.extend(&pairs[226..]);
    }
    let negative = Pair::new(NodeId(0), NodeId(100)).with_relation(CLASSES[0]);
    Task { graph, train: LabelledPairs::new(train, [negative]), test }
});

fn fit_labels(graph: &Graph, labels: &LabelledPairs, method: Arc<dyn AnyMethod>, run: &Run) -> Result<Predictor> {
    Predictor::fit(graph, method, &FitOptions { labels: Some(labels), ..FitOptions::default() }, run)
}

fn supports_labels(method: &Arc<dyn AnyMethod>) -> bool {
    method.label_support() != LabelSupport::Unsupported
}

static PREDICTORS: LazyLock<Vec<Predictor>> = LazyLock::new(|| {
    let fit_method = |method| fit_labels(&TASK.graph, &TASK.train, method, &Run::new(0)).unwrap();
    registry::methods().filter(supports_labels).map(fit_method).collect()
});

#[test]
fn supervised_methods_learn_label_direction_and_class_instead_of_edges() {
    let test = &TASK.test;
    let run = Run::new(0);
    let edges = TASK.graph.pairs().step_by(5).map(|pair| pair.with_relation(CLASSES[0]));
    let negative_sets = [Vec::from_iter(test.iter().map(|pair| pair.reversed())), edges.collect()];
    let predictors = Vec::from_iter(
        PREDICTORS.iter().filter(|predictor| predictor.method().label_support() == LabelSupport::Learns),
    );
    assert!(
        ["auto", "node2vec"].iter().all(|&name| predictors.iter().any(|predictor| predictor.method().name() == name))
    );
    let metrics = predictors.iter().map(|predictor| {
        let [reversed_auc, edge_auc] =
            negative_sets.clone().map(|negatives| compute_auc(predictor, &LabelledPairs::new(test.clone(), negatives)));
        let evaluation = predictor.evaluate(&LabelledPairs::new(test.clone(), []), &EvaluateOptions::default(), &run);
        (predictor.method().name(), [reversed_auc, edge_auc, evaluation.unwrap().figures.class_accuracy.unwrap()])
    });
    let failures = Vec::from_iter(metrics.filter(|(_, metrics)| metrics.iter().any(|&metric| metric < 0.9)));
    assert_eq!(failures, []);
}

#[test]
fn methods_without_label_support_reject_labels() {
    #[derive(Default, serde::Serialize, serde::Deserialize)]
    struct DefaultLabelSupport {}
    impl Method for DefaultLabelSupport {
        const NAME: &'static str = "default-label-support";
        const SUMMARY: &'static str = "";
        const SCORES_NEW_NODES: bool = false;
        type Model = DegreeModel;
        fn fit(&self, _: &TrainSet, _: &Run) -> Result<DegreeModel> {
            Ok(DegreeModel::default())
        }
        fn load(&self, _: &ModelReader, _: &Run) -> Result<DegreeModel> {
            Ok(DegreeModel::default())
        }
    }
    for method in
        registry::methods().chain([Arc::new(DefaultLabelSupport {}) as _]).filter(|method| !supports_labels(method))
    {
        let result = fit_labels(&TASK.graph, &TASK.train, method.clone(), &Run::new(0));
        assert!(matches!(result, Err(Error::Unsupported(message)) if message.contains(method.name())));
    }
}

#[test]
fn loaded_labels_are_excluded_from_recommendations_and_evaluation() {
    let run = Run::new(0);
    for predictor in PREDICTORS.iter() {
        let reader = ModelReader::from_bytes(predictor.to_bytes(&Run::new(0)).unwrap(), "model").unwrap();
        let loaded = Predictor::read(&reader, &registry::method, &run).unwrap();
        let name = predictor.method().name();
        assert_eq!(loaded.score(&TASK.test, &run).unwrap(), predictor.score(&TASK.test, &run).unwrap(), "{name}");
        assert!(
            *loaded.graph() == TASK.graph
                && TASK.train.iter().all(|(pair, label)| loaded.known_label(pair) == Some(label))
        );

        let recommendations = loaded.recommend(&Request::for_node(NodeId(0), 1000), &run).unwrap();
        let label_count = TASK.train.pairs().iter().filter(|pair| pair.source == NodeId(0)).count();
        assert_eq!(recommendations.len(), 2 * (TASK.graph.node_count() - 1) - label_count, "{name}");
        assert!(
            recommendations
                .iter()
                .all(|scored| CLASSES.contains(&scored.pair.relation) && !TASK.train.pairs().contains(&scored.pair))
        );
        assert!(
            is_close(loaded.explain(recommendations[0].pair, &run).unwrap().score, recommendations[0].score),
            "{name}"
        );

        let train_and_test = TASK.train.iter().chain(TASK.test.iter().map(|&pair| (pair, true))).collect();
        let evaluation = loaded.evaluate(&train_and_test, &EvaluateOptions::default(), &run).unwrap();
        assert_eq!((evaluation.training_edges, evaluation.figures.quality.positives), (TASK.train.len(), 60));
        assert!(
            loaded.score(&[Pair::new(NodeId(0), NodeId(1))], &run).is_err(),
            "{name} scored a pair whose relation is not a class"
        );
    }
}

#[test]
fn model_bytes_are_independent_of_label_order_and_thread_count() {
    let reversed_labels: LabelledPairs = Vec::from_iter(TASK.train.iter()).into_iter().rev().collect();
    for method in create_minimal_methods().filter(supports_labels) {
        let [single_threaded, multi_threaded] =
            [(1, &TASK.train), (8, &reversed_labels)].map(|(thread_count, labels)| {
                let run = Run::new(5).with_threads(thread_count).unwrap();
                fit_labels(&TASK.graph, labels, method.clone(), &run).unwrap().to_bytes(&Run::new(0)).unwrap()
            });
        assert!(single_threaded == multi_threaded, "{}", method.name());
    }
}

#[test]
fn random_labels_give_near_random_auc() {
    let graph = build_community_graph().with_classes([""]);
    let mut pairs = Vec::from_iter(enumerate_pairs(&graph).into_iter().flat_map(|pair| [pair, pair.reversed()]));
    pairs.shuffle(&mut Run::new(0).rng("labels", 0, 0));
    let labels =
        pairs.iter().zip(0..800).map(|(pair, index)| (pair.with_relation(CLASSES[0]), index % 2 == 0)).collect();
    let split = SplitOptions { test: 0.4, ..SplitOptions::default() };
    let options = CompareOptions { runs: 1, split, per_node: None, ..CompareOptions::default() };
    let methods = [create_method("auto", "{}"), create_method("line", "{}")];
    for summary in compare_on_labels(&graph, &labels, &methods, &options, &Run::new(0)).unwrap().methods {
        assert_eq!(summary.first_run.quality.positives, 160);
        assert!(summary.first_run.quality.auc < 0.6, "{} has an AUC of at least 0.6 on random labels", summary.method);
    }
}

#[test]
fn class_endpoint_types_are_inferred_from_labels_instead_of_edges() {
    let mut builder = GraphBuilder::bipartite("user", "item");
    sample_community_edges(60, 10, [0.5, 0.01])
        .iter()
        .for_each(|(user, item)| builder.add_named_edge(user, "", item, None).unwrap());
    let graph = builder.build().with_classes(["follows"]);
    let users = Vec::from_iter(
        graph.nodes().filter(|&node| graph.schema().node_type(node) == graph.schema().node_type(NodeId(0))),
    );
    let labels = LabelledPairs::new(
        users.windows(2).map(|window| Pair::new(window[0], window[1]).with_relation(CLASSES[0])),
        [],
    );
    let predictor = fit_labels(&graph, &labels, create_method("auto", "{}"), &Run::new(0)).unwrap();
    let rebound_predictor = predictor.on_graph(&graph.filter(|index, _| index % 9 > 0)).unwrap();
    for predictor in [predictor, rebound_predictor] {
        let recommendations = predictor.recommend(&Request::per_node(2), &Run::new(0)).unwrap();
        assert_eq!(recommendations.len(), 2 * users.len());
        assert!(
            recommendations
                .iter()
                .all(|scored| users.contains(&scored.pair.target) && !labels.pairs().contains(&scored.pair))
        );
    }
}

#[test]
fn invalid_labels_return_descriptive_errors() {
    let [first, second] = [TASK.test[0], TASK.test[1]];
    for (labels, message) in [
        (LabelledPairs::new([first], []), "too few"),
        (LabelledPairs::new([first, second], [second]), "both 1 and 0 for \"common\""),
        (LabelledPairs::new([first, second.with_relation(RelationId(0))], []), "with_classes"),
    ] {
        let error = fit_labels(&TASK.graph, &labels, registry::default_method(), &Run::new(0)).err().unwrap();
        assert!(error.to_string().contains(message), "{error}");
    }
    for method in create_minimal_methods().filter(supports_labels) {
        let predictor =
            fit_labels(&TASK.graph, &LabelledPairs::new([first, second], []), method, &Run::new(0)).unwrap();
        assert!(score_pairs(&predictor, &TASK.test).iter().all(|score| score.is_finite()));
    }
}
