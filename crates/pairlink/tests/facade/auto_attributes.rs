//! `auto` on graphs whose nodes have attributes.

use std::sync::LazyLock;

use pairlink::{
    FitOptions, Predictor, Request, Run,
    auto::AutoModel,
    core::{Model, ModelReader},
    eval::{Split, SplitOptions},
    graph::{
        Graph, GraphBuilder, NodeId, Pair,
        attributes::{Attribute, AttributeValues, Location},
    },
    registry,
    report::HoldoutEvaluation,
};
use rand::RngExt;

use crate::graphs::{compute_auc, create_method, fit_on_split, is_close, score_pairs, split_graph};

const NODE_COUNT: usize = 800;
const TOPIC_COUNT: usize = 40;
/// The last nodes have attributes and no edges.
const NEW_NODE_COUNT: usize = 80;
const SETTINGS: &str = r#"{"examples": 6000, "epochs": 5, "hidden": 32}"#;

fn get_topic(node: NodeId) -> usize {
    node.index() % TOPIC_COUNT
}

fn list_new_nodes() -> impl Iterator<Item = NodeId> {
    (NODE_COUNT - NEW_NODE_COUNT..NODE_COUNT).map(|index| NodeId(index as u32))
}

/// Two nodes of a topic are linked with a probability of 0.15, and no others. That is too sparse for the edges alone
/// to reveal every topic.
fn build_topic_graph() -> Graph {
    let mut rng = Run::new(1).rng("topics", 0, 0);
    let mut builder = GraphBuilder::new();
    let nodes = Vec::from_iter((0..NODE_COUNT).map(|index| builder.add_node(index)));
    for (index, &source) in nodes[..NODE_COUNT - NEW_NODE_COUNT].iter().enumerate() {
        for &target in
            nodes[..index].iter().filter(|&&node| get_topic(node) == get_topic(source) && rng.random_bool(0.15))
        {
            builder.add_edge(source, target).unwrap();
        }
    }
    let graph = builder.build();
    let describe = |node: NodeId| format!("A study of w{} and n{}", get_topic(node), rng.random_range(0..300));
    let text = Attribute::new("title", AttributeValues::Text(graph.nodes().map(describe).collect()));
    let locate =
        |node| Some(Location { latitude: 2.0 * get_topic(node) as f32, longitude: rng.random_range(0.0..0.5) });
    let location = Attribute::new("site", AttributeValues::Location(graph.nodes().map(locate).collect()));
    graph.with_attributes([text, location]).unwrap()
}

static FITTED: LazyLock<(Split, Predictor)> = LazyLock::new(|| {
    let split = split_graph(&build_topic_graph());
    let predictor = fit_on_split(&split, &create_method("auto", SETTINGS));
    (split, predictor)
});

#[test]
fn attributes_raise_auc_to_that_of_the_true_topics() {
    let (split, predictor) = &*FITTED;
    let plain_split = split_graph(&build_topic_graph().with_attributes([]).unwrap());
    let plain_auc = compute_auc(&fit_on_split(&plain_split, &create_method("auto", SETTINGS)), &split.test);
    let auc = compute_auc(predictor, &split.test);
    // One random pair in 40 is within a topic, so the topics give an AUC of about 1 - 1/80.
    assert!(auc > 0.975 && plain_auc < 0.95, "AUC {auc} with attributes, {plain_auc} without");
}

#[test]
fn new_node_gets_its_topic_with_the_true_link_probability() {
    let predictor = &FITTED.1;
    let recommend = |node| predictor.recommend(&Request::for_node(node, 10), &Run::new(0)).unwrap();
    let recommendations = Vec::from_iter(list_new_nodes().flat_map(recommend));
    let is_within_topic = |pair: Pair| get_topic(pair.source) == get_topic(pair.target);
    let hit_count = recommendations.iter().filter(|scored| is_within_topic(scored.pair)).count();
    assert!(hit_count >= 9 * NEW_NODE_COUNT, "{hit_count} of {}", recommendations.len());
    // The graph is assumed to lack a tenth of the links, and the test edges are about as many.
    let mean_probability =
        recommendations.iter().map(|scored| scored.probability).sum::<f64>() / recommendations.len() as f64;
    assert!((0.11..0.2).contains(&mean_probability), "{mean_probability}");
}

#[test]
fn new_node_is_recommended_to_the_nodes_of_its_topic() {
    let (split, predictor) = &*FITTED;
    let known_nodes = Vec::from_iter(split.train.nodes().filter(|&node| split.train.degree(node) > 0).take(40));
    let has_new_node = |&&node: &&NodeId| {
        let recommendations = predictor.recommend(&Request::for_node(node, 20), &Run::new(0)).unwrap();
        list_new_nodes().any(|new| {
            get_topic(new) == get_topic(node) && recommendations.iter().any(|scored| scored.pair.target == new)
        })
    };
    assert!(known_nodes.iter().filter(has_new_node).count() >= 36);
}

#[test]
fn reasons_name_the_shared_word_and_the_distance() {
    let predictor = &FITTED.1;
    let new_node = list_new_nodes().next().unwrap();
    let explanation = predictor.explain(Pair::new(new_node, NodeId(get_topic(new_node) as u32)), &Run::new(0)).unwrap();
    let summary = explanation.summary();
    assert!(
        summary.contains(&format!("both mention w{}", get_topic(new_node))) && summary.contains("m apart"),
        "{summary}"
    );
    assert!(explanation.is_cold_start);
}

#[test]
fn scores_are_symmetric_and_survive_saving_and_another_thread_count() {
    let (split, predictor) = &*FITTED;
    let pairs = Vec::from_iter(
        split.test.pairs().iter().copied().chain(list_new_nodes().map(|node| Pair::new(node, NodeId(3)))),
    );
    let expected = predictor.score(&pairs, &Run::new(0)).unwrap();
    let bytes = predictor.to_bytes(&Run::new(0)).unwrap();
    let loaded =
        Predictor::read(&ModelReader::from_bytes(bytes.clone(), "model").unwrap(), &registry::method, &Run::new(0));
    assert_eq!(loaded.unwrap().score(&pairs, &Run::new(0)).unwrap(), expected);
    // An explanation takes the source as the anchor of its features, whichever has the higher degree.
    for scored in expected.iter().step_by(9) {
        for pair in [scored.pair, scored.pair.reversed()] {
            assert!(is_close(scored.score, predictor.explain(pair, &Run::new(0)).unwrap().score), "{pair:?}");
        }
    }
    let run = &Run::new(0).with_threads(1).unwrap();
    let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    let refitted = Predictor::fit(&split.train, create_method("auto", SETTINGS), &options, run).unwrap();
    assert!(refitted.to_bytes(run).unwrap() == bytes);
}

#[test]
fn noise_and_unique_ids_leave_the_scores_unchanged() {
    let graph = build_topic_graph().with_attributes([]).unwrap();
    let mut rng = Run::new(2).rng("noise", 0, 0);
    let attributes = [
        Attribute::new("number", AttributeValues::Number(graph.nodes().map(|_| Some(rng.random())).collect())),
        Attribute::new(
            "group",
            AttributeValues::Category(graph.nodes().map(|_| [rng.random_range(0..9).to_string()]).collect()),
        ),
        Attribute::new("code", AttributeValues::Category(graph.nodes().map(|node| [node.0.to_string()]).collect())),
    ];
    let [plain, noisy] = [graph.clone(), graph.with_attributes(attributes).unwrap()].map(|graph| {
        let split = split_graph(&graph);
        score_pairs(&fit_on_split(&split, &create_method("auto", r#"{"folds": 2, "epochs": 1}"#)), split.test.pairs())
    });
    assert_eq!(plain, noisy);
}

#[test]
fn users_match_items_whose_columns_differ() {
    // A user of language `l` buys only items of region `l`. No column is common to both types.
    const GROUP_COUNT: usize = 12;
    let mut rng = Run::new(3).rng("purchases", 0, 0);
    let mut builder = GraphBuilder::bipartite("user", "item");
    for user in (0..600).flat_map(|user| [user; 2]) {
        builder.add_edge(user, GROUP_COUNT * rng.random_range(0..40) + user % GROUP_COUNT).unwrap();
    }
    let graph = builder.build();
    let schema = graph.schema().clone();
    let create_column = |name, type_name| {
        let get_value = |node| {
            let group = schema.name(node).parse::<usize>().unwrap() % GROUP_COUNT;
            (schema.type_name(schema.node_type(node).unwrap()) == type_name).then(|| format!("{name} {group}"))
        };
        Attribute::new(name, AttributeValues::Category(graph.nodes().map(get_value).collect()))
    };
    let attributes = [create_column("language", "user"), create_column("region", "item")];
    let graph = graph.with_attributes(attributes).unwrap();
    let evaluation =
        HoldoutEvaluation::new(&graph, create_method("auto", SETTINGS), &SplitOptions::default(), &Run::new(0))
            .unwrap();
    // The groups give an AUC of 1 - 1/24, and a recall of about 10 in 45.
    assert!(evaluation.test.figures.quality.auc > 0.92, "{:?}", evaluation.test.figures.quality);
    let cold_start = evaluation.cold_start.unwrap();
    assert!(cold_start.recall > 0.14 && cold_start.baseline_recall < 0.07, "{cold_start:?}");
}

#[test]
fn model_rejects_a_graph_without_its_attribute() {
    let (split, predictor) = &*FITTED;
    let model = predictor.downcast_model::<AutoModel>().unwrap();
    assert!(model.feature_names().any(|name| name == "distance(site)"));
    let graph = split.train.clone().with_attributes([]).unwrap();
    let message = model.score(&graph, &split.test.pairs()[..1], &Run::new(0)).unwrap_err().to_string();
    assert!(message.contains("\"title\"") || message.contains("\"site\""), "{message}");
}
