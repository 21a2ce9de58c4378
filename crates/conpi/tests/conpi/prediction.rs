//! Contexts that are predicted from features.

use std::sync::Arc;

use pairlink_conpi::{ConpiPair, ContextPrediction, Predicted};
use pairlink_core::{Method, Model, ModelReader, Run, TrainSet, VectorSource, Vectors};
use pairlink_embed::{Line, file};
use pairlink_graph::{
    Endpoint, Graph, GraphBuilder, LabelledPairs, NodeId,
    attributes::{Attribute, AttributeValues},
};
use pairlink_sample::{ContextSampler, Neighbours, SamplingMode};
use rand::RngExt;

use crate::{GROUP_SIZE, NODE_COUNT, create_small_settings, generate_communities, pair, score_pairs, serialise};

/// Generates a noisy one-hot encoding of each node's group, in large units.
fn generate_features(node_count: u32, group_size: u32) -> Vectors {
    let group_count = node_count.div_ceil(group_size);
    let mut rng = Run::new(2).rng("test", 0, 0);
    let indicators =
        (0..node_count).flat_map(|node| (0..group_count).map(move |index| f32::from(index == node / group_size)));
    Vectors::new(
        group_count as usize,
        indicators.map(|indicator| 1e4 * (indicator + rng.random_range(-0.1..0.1))).collect(),
    )
    .unwrap()
}

#[test]
fn predicted_probabilities_match_edge_weight_fractions() {
    let mut builder = GraphBuilder::new();
    for (a, b, weight) in [("a", "b", 1.0), ("a", "c", 3.0), ("b", "c", 1.0), ("c", "d", 6.0)] {
        builder.add_named_edge(a, "", b, Some(weight)).unwrap();
    }
    let settings = ContextPrediction { dim: 8, epochs: 12, ..ContextPrediction::default() };
    let run = Run::new(0);
    let predictor = settings.fit(generate_features(4, 1), &builder.build(), &run).unwrap();
    let expected_rows = [[0.0, 0.25, 0.75, 0.0], [0.5, 0.0, 0.5, 0.0], [0.3, 0.1, 0.0, 0.6], [0.0, 0.0, 1.0, 0.0]];
    for (node, expected_rows) in (0..).map(NodeId).zip(expected_rows) {
        let actual = predictor.compute_probabilities(node, &run).unwrap();
        assert!(
            actual.iter().zip(expected_rows).all(|(actual, expected)| (actual - expected).abs() < 0.02),
            "{actual:?}"
        );
    }
    assert_eq!(predictor.predict_top_contexts(&[NodeId(2)], 9, &run).unwrap().row(0), [3, 0, 1].map(NodeId));
    assert!(predictor.predict_top_contexts(&[NodeId(4)], 1, &run).is_err());
}

#[test]
fn cluster_search_has_high_recall_on_large_graph() {
    let node_count = 8000;
    let group_size = 200;
    let run = Run::new(0);
    let mut builder = GraphBuilder::new();
    let mut rng = run.rng("test", 0, 0);
    (0..node_count).for_each(|node| _ = builder.add_node(node));
    for node in (0..node_count).chain(0..node_count) {
        builder.insert_edge(pair(node, node / group_size * group_size + rng.random_range(0..group_size))).unwrap();
    }
    let settings = ContextPrediction { dim: 16, epochs: 2, ..ContextPrediction::default() };
    let predictor = settings.fit(generate_features(node_count, group_size), &builder.build(), &run).unwrap();
    let queries = Vec::from_iter((0..node_count).step_by(80).map(NodeId));
    let mut hit_count = 0;
    for (&node, top) in queries.iter().zip(predictor.predict_top_contexts(&queries, 5, &run).unwrap().iter()) {
        let mut probabilities = predictor.compute_probabilities(node, &run).unwrap();
        probabilities[node.index()] = 0.0;
        let rank = |candidate: &NodeId| {
            probabilities.iter().filter(|&&probability| probability > probabilities[candidate.index()]).count()
        };
        hit_count += top.iter().filter(|candidate| rank(candidate) < 5).count();
    }
    assert!(hit_count >= 490, "{hit_count} of 500");
}

#[test]
fn predicted_contexts_do_not_leak_own_edge() {
    let graph = generate_communities();
    let run = Run::new(0);
    let link = graph.pairs().min_by_key(|link| graph.degree(link.source) + graph.degree(link.target)).unwrap();
    let contexts = |graph: &Graph| {
        let vectors = |graph: &Graph| Line { dim: 8, epochs: Some(5), ..Line::default() }.vectors(graph, &run);
        let settings = ContextPrediction { dim: 8, epochs: 1, ..ContextPrediction::default() };
        let sampler =
            Predicted::fit(Arc::new(Neighbours { max_size: 20 }), 20, &settings, vectors, graph, &run).unwrap();
        [Endpoint::Source, Endpoint::Target].map(|end| {
            let mut members = Vec::new();
            assert_eq!(sampler.sample(graph, link, end, &mut SamplingMode::Deterministic, &mut members), 20);
            assert!(members.len() == 20 && !members.contains(&link.source) && !members.contains(&link.target));
            members
        })
    };
    assert_eq!(contexts(&graph), contexts(&graph.with_removed_edges([link])));
}

/// Returns communities in which every tenth node has no edge, and pairs of those nodes, labelled by community.
fn isolate_nodes() -> (Graph, LabelledPairs) {
    let is_isolated = |node: NodeId| node.0.is_multiple_of(10);
    let graph =
        generate_communities().filter(|_, edge| !is_isolated(edge.pair.source) && !is_isolated(edge.pair.target));
    let queries =
        (0..NODE_COUNT).step_by(10).flat_map(|a| [1, 2, 3, 71, 112, 153].map(|step| pair(a, (a + step) % NODE_COUNT)));
    let queries: LabelledPairs =
        queries.map(|pair| (pair, pair.source.0 / GROUP_SIZE == pair.target.0 / GROUP_SIZE)).collect();
    (graph, queries)
}

#[test]
fn isolated_nodes_are_scored_from_features_after_loading_without_feature_file() {
    let (graph, queries) = isolate_nodes();
    let directory = tempfile::tempdir().unwrap();
    let run = Run::new(0);
    let path = directory.path().join("features.txt");
    file::write(&path, graph.schema(), &generate_features(NODE_COUNT + 2, GROUP_SIZE)).unwrap();
    let settings = ConpiPair { least_contexts: 4, features: Some(path), ..create_small_settings() };
    let [with_prediction, without_prediction] =
        [&settings, &create_small_settings()].map(|settings| settings.fit(&TrainSet::new(&graph), &run).unwrap());
    drop(directory);
    let loaded = settings.load(&ModelReader::from_bytes(serialise(&with_prediction), "model").unwrap(), &run).unwrap();

    let [with_prediction, loaded_auc, without_prediction] = [&with_prediction, &loaded, &without_prediction]
        .map(|model| pairlink_eval::auc(&score_pairs(model, &graph, queries.pairs()), queries.labels()).unwrap());
    assert!(
        with_prediction > 0.93 && loaded_auc == with_prediction && without_prediction < 0.65,
        "{with_prediction}, {loaded_auc} and {without_prediction}"
    );

    // No edge of the graph supports the link, so there is no evidence.
    let explanation = loaded.explain(&graph, pair(0, 1), &run).unwrap();
    assert!(explanation.evidence.is_empty() && explanation.factors[0].effect > 0.0, "{explanation:?}");
}

#[test]
fn isolated_nodes_are_scored_from_attributes_by_default() {
    let (graph, queries) = isolate_nodes();
    let groups = graph.nodes().map(|node| [(node.0 / GROUP_SIZE).to_string()]);
    let attribute = Attribute::new("group", AttributeValues::Category(groups.collect()));
    let graph = graph.with_attributes([attribute]).unwrap();
    let (settings, run) = (create_small_settings(), Run::new(0));
    let model = settings.fit(&TrainSet::new(&graph), &run).unwrap();
    let scores = score_pairs(&model, &graph, queries.pairs());
    let auc = pairlink_eval::auc(&scores, queries.labels()).unwrap();
    assert!(auc > 0.9, "{auc}");
    let loaded = settings.load(&ModelReader::from_bytes(serialise(&model), "model").unwrap(), &run).unwrap();
    assert_eq!(score_pairs(&loaded, &graph, queries.pairs()), scores);
}
