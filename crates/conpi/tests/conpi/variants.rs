//! CONPI-node, and CONPI-pair over a pair encoder.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use burn::tensor::{Device, Tensor};
use pairlink_conpi::{ConpiNode, ConpiPairEmb, NodeCentric, PairEmbedded, PairEncoder, Pooling, Pretraining};
use pairlink_core::{Method, Model, ModelReader, Run, TrainSet, Witness};
use pairlink_graph::{Graph, NodeId};
use pairlink_nn::{floats, matrix};

use crate::{
    GROUP_SIZE, assert_faithful, compute_auc, create_test_pairs, generate_communities, pair, score_pairs, serialise,
};

fn create_node_settings(variant: NodeCentric) -> ConpiNode {
    ConpiNode { dim: 32, contexts: 12, variant, ..ConpiNode::default() }
}

fn create_embedded_settings(variant: PairEmbedded) -> ConpiPairEmb {
    ConpiPairEmb { dim: 32, contexts: 12, variant, ..ConpiPairEmb::default() }
}

#[test]
fn conpi_node_learns_communities_and_explains_faithfully_under_each_pooling() {
    let graph = generate_communities();
    let [mean, max] = [Pooling::Mean, Pooling::Max].map(|pooling| {
        let settings = create_node_settings(NodeCentric { pooling, ..NodeCentric::default() });
        let model = settings.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap();
        assert!(compute_auc(&model, &graph) > 0.93, "{pooling:?}: {}", compute_auc(&model, &graph));
        assert_faithful(&model, &graph);
        score_pairs(&model, &graph, &[pair(0, 1)])
    });
    assert_ne!(mean, max);
}

#[test]
fn conpi_pair_emb_attends_to_all_pairs_of_paper_contexts() {
    let star_edges =
        (0..100).flat_map(|leaf| [("a".to_owned(), format!("a{leaf}")), ("b".to_owned(), format!("b{leaf}"))]);
    let graph = Graph::from_edges(star_edges).unwrap();
    let hubs = pairlink_graph::Pair::new(graph.schema().node("a").unwrap(), graph.schema().node("b").unwrap());
    let encoder = Arc::new(CountingEncoder::default());
    let preset = ConpiPairEmb::authors();
    let variant = PairEmbedded { encoder: Some(encoder.clone()), ..preset.variant.clone() };
    let model =
        ConpiPairEmb { dim: 4, epochs: 1, variant, ..preset }.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap();
    encoder.0.store(0, Ordering::Relaxed);
    score_pairs(&model, &graph, &[hubs]);
    assert_eq!(encoder.0.load(Ordering::Relaxed), 100 * 100);
}

/// Counts the pairs that it encodes.
#[derive(Debug, Default)]
struct CountingEncoder(AtomicUsize);

impl PairEncoder for CountingEncoder {
    fn encode(&self, pairs: &[[NodeId; 2]]) -> Tensor<2> {
        self.0.fetch_add(pairs.len(), Ordering::Relaxed);
        Tensor::ones([pairs.len(), 1], &Device::flex())
    }
}

#[test]
fn conpi_node_reports_only_top_neighbours_and_partners_above_threshold() {
    let graph = generate_communities();
    let run = Run::new(0);
    let threshold = 0.6;
    let settings = ConpiNode { contexts: 50, ..create_node_settings(NodeCentric { pooling: Pooling::Max, threshold }) };
    let model = settings.fit(&TrainSet::new(&graph), &run).unwrap();
    let interactions =
        model.network().compute_keys(model.vectors().clone()).matmul(model.vectors().clone().transpose()).tanh();
    let interactions = floats(interactions).unwrap();
    let interaction = |a: NodeId, b: NodeId| interactions[a.index() * graph.node_count() + b.index()];
    let mut reported_count = 0;
    // The endpoint of lower degree comes first.
    for link in
        create_test_pairs(&graph).positives().filter(|link| graph.degree(link.source) < graph.degree(link.target))
    {
        let first = graph.neighbours(link.source);
        let second = graph.neighbours(link.target);
        let pool_first = |a| second.iter().map(|&b| interaction(a, b)).fold(-1.0, f32::max);
        let pool_second = |b| first.iter().map(|&a| interaction(a, b)).fold(-1.0, f32::max);
        let is_in_top_half = |member, members: &[NodeId], pooled: &dyn Fn(NodeId) -> f32| {
            2 * members.iter().filter(|&&other| pooled(other) > pooled(member) + 1e-5).count() < members.len()
        };
        for evidence in model.explain(&graph, link, &run).unwrap().evidence {
            let (a, b) = match evidence.witness {
                Witness::Path(path) => (path[0], path[path.len() - 1]),
                Witness::Alike(a, b) => (a, b),
                other => panic!("CONPI gave {other:?}"),
            };
            if a != b {
                assert!(interaction(a, b) > threshold - 1e-5);
                assert!(is_in_top_half(a, first, &pool_first) || is_in_top_half(b, second, &pool_second));
                reported_count += 1;
            }
        }
    }
    assert!(reported_count > 20, "{reported_count}");
}

#[test]
fn pretrained_encoder_outperforms_untrained_encoder() {
    let graph = generate_communities();
    let [trained, untrained] = [Pretraining::default().epochs, 0].map(|epochs| {
        let pretraining = Pretraining { dim: 32, epochs, ..Pretraining::default() };
        let settings = create_embedded_settings(PairEmbedded { pretraining, ..PairEmbedded::default() });
        settings.fit(&TrainSet::new(&graph), &Run::new(0)).unwrap()
    });
    assert_faithful(&trained, &graph);
    let [trained, untrained] = [trained, untrained].map(|model| compute_auc(&model, &graph));
    assert!(trained > 0.93 && 1.0 - trained < 0.5 * (1.0 - untrained), "{trained} and {untrained}");
}

/// Encodes a pair as one number.
#[derive(Debug)]
struct ScalarEncoder(fn([NodeId; 2]) -> f32);

impl PairEncoder for ScalarEncoder {
    fn encode(&self, pairs: &[[NodeId; 2]]) -> Tensor<2> {
        matrix(pairs.iter().copied().map(self.0).collect(), 1, &Device::flex())
    }
}

fn create_custom_encoder_settings(encode: fn([NodeId; 2]) -> f32) -> ConpiPairEmb {
    create_embedded_settings(PairEmbedded { encoder: Some(Arc::new(ScalarEncoder(encode))), ..PairEmbedded::default() })
}

#[test]
fn custom_encoder_is_only_source_of_context_information() {
    let graph = generate_communities();
    let run = Run::new(0);
    let informative = create_custom_encoder_settings(|[a, b]| f32::from(a.0 / GROUP_SIZE == b.0 / GROUP_SIZE));
    let constant = create_custom_encoder_settings(|_| 1.0);
    let [good, bad] = [&informative, &constant].map(|settings| settings.fit(&TrainSet::new(&graph), &run).unwrap());
    assert!(
        compute_auc(&good, &graph) > 0.93 && compute_auc(&bad, &graph) < 0.6,
        "{} and {}",
        compute_auc(&good, &graph),
        compute_auc(&bad, &graph)
    );

    let file = ModelReader::from_bytes(serialise(&good), "model").unwrap();
    assert_eq!(compute_auc(&informative.load(&file, &run).unwrap(), &graph), compute_auc(&good, &graph));
    assert!(
        create_embedded_settings(PairEmbedded::default())
            .load(&file, &run)
            .err()
            .unwrap()
            .to_string()
            .contains("encoder")
    );
}

#[test]
fn out_of_range_variant_setting_is_named_in_error() {
    fn get_fit_error(settings: impl Method) -> String {
        let graph = Graph::from_edges([("a", "b"), ("b", "c")]).unwrap();
        settings.fit(&TrainSet::new(&graph), &Run::new(0)).err().unwrap().to_string()
    }
    let pretraining = Pretraining { pair_window: 0, ..Pretraining::default() };
    for (error, name) in [
        (get_fit_error(create_node_settings(NodeCentric { threshold: 1.5, ..NodeCentric::default() })), "threshold"),
        (get_fit_error(create_embedded_settings(PairEmbedded { attended: 0, ..PairEmbedded::default() })), "attended"),
        (
            get_fit_error(create_embedded_settings(PairEmbedded { pretraining, ..PairEmbedded::default() })),
            "pretraining.pair_window",
        ),
        (get_fit_error(create_custom_encoder_settings(|_| f32::NAN)), "encoder"),
    ] {
        assert!(error.starts_with(&format!("setting {name}:")), "{error}");
    }
}

#[test]
fn settings_are_flattened_and_omitted_keys_take_variant_defaults() {
    let settings: ConpiNode = serde_json::from_str(r#"{"epochs": 9, "pooling": "mean"}"#).unwrap();
    let variant = NodeCentric { pooling: Pooling::Mean, ..NodeCentric::default() };
    assert_eq!(settings, ConpiNode { epochs: 9, variant, ..ConpiNode::default() });
    assert!(serde_json::from_str::<ConpiNode>(r#"{"attended": 9}"#).unwrap_err().to_string().contains("attended"));
}
