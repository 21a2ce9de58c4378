//! DeepWalk and node2vec.

use pairlink_core::{Run, VectorSource};
use pairlink_embed::{DeepWalk, Node2Vec};
use pairlink_graph::{Graph, NodeId};

use crate::{NODE_COUNT, build_community_graph, build_planted_graph, compute_separation_auc};

fn create_small_node2vec() -> Node2Vec {
    Node2Vec { dim: 16, walks: 8, walk_length: 30, ..Node2Vec::default() }
}

#[test]
fn node2vec_follows_weights_and_deepwalk_does_not() {
    let deepwalk = DeepWalk { dim: 16, walks: 8, walk_length: 30, ..DeepWalk::default() };
    let weighted_graph =
        build_planted_graph(|left, right| (left / 2 == right / 2).then_some(if left == right { 1.0 } else { 0.0 }));
    assert!(compute_separation_auc(&build_community_graph(), &deepwalk) > 0.98);
    assert!(compute_separation_auc(&weighted_graph, &deepwalk) < 0.6);
    assert!(compute_separation_auc(&weighted_graph, &create_small_node2vec()) > 0.98);
}

#[test]
fn vectors_depend_on_seed_and_bias_and_not_thread_count() {
    let graph = build_community_graph();
    let vectors = |seed, q, thread_count| {
        Node2Vec { q, ..create_small_node2vec() }
            .vectors(&graph, &Run::new(seed).with_threads(thread_count).unwrap())
            .unwrap()
    };
    let baseline = vectors(0, 0.5, 1);
    assert!(baseline == vectors(0, 0.5, 8) && baseline != vectors(1, 0.5, 1) && baseline != vectors(0, 1.0, 1));
    assert!(baseline.row(NodeId(NODE_COUNT)).iter().all(|&value| value == 0.0));
}

#[test]
fn biased_walks_embed_star_of_100_000_leaves() {
    let star = Graph::from_edges((0..100_000).map(|leaf| ("hub".to_owned(), leaf.to_string()))).unwrap();
    let node2vec = Node2Vec { q: 0.5, walks: 1, walk_length: 6, ..create_small_node2vec() };
    let vectors = node2vec.vectors(&star, &Run::new(0)).unwrap();
    assert!(star.nodes().all(|node| vectors.row(node).iter().any(|value| value.is_normal())));
}

#[test]
fn out_of_range_setting_errors_name_the_setting() {
    for (node2vec, name) in [
        (Node2Vec { walks: 0, ..create_small_node2vec() }, "walks"),
        (Node2Vec { walk_length: 1, ..create_small_node2vec() }, "walk_length"),
        (Node2Vec { window: 0, ..create_small_node2vec() }, "window"),
        (Node2Vec { contexts: 0, ..create_small_node2vec() }, "contexts"),
        (Node2Vec { p: 0.0, ..create_small_node2vec() }, "setting p"),
    ] {
        assert!(node2vec.vectors(&build_community_graph(), &Run::new(0)).unwrap_err().to_string().contains(name));
    }
}
