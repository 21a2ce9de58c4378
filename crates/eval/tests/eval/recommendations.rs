use pairlink_eval::{Answers, TopHits};
use pairlink_graph::{GraphBuilder, NodeId};

use crate::{
    graphs::{build_cycle_graph, build_numbered_graph, create_pair},
    metrics::assert_close,
};

#[test]
fn recall_is_normalised_by_maximum_possible_hits() {
    let graph = build_numbered_graph(6, []);
    let ground_truth = Answers::new(graph.schema(), [create_pair(0, 1), create_pair(0, 2), create_pair(3, 0)]);
    // Node 0 has one of two possible hits, node 1 one of one, node 2 a hit below rank 2, and node 3 no list.
    let lists = [(0, 1), (2, 4), (0, 5), (1, 0), (0, 2), (1, 0), (2, 5), (2, 0), (4, 5)];
    let metrics =
        ground_truth.compute_per_node_metrics(2, lists.map(|(source, target)| create_pair(source, target))).unwrap();
    assert_eq!(metrics.recalls, [0.5, 1.0, 0.0, 0.0]);
    assert_close(metrics.recall, 1.5 / 4.0);
    assert_close(metrics.precision, 2.0 / 8.0);
    assert_close(metrics.hit_rate, 2.0 / 4.0);
    assert!(
        ground_truth.compute_per_node_metrics(0, []).is_err()
            && Answers::new(graph.schema(), []).compute_per_node_metrics(1, []).is_err()
    );
}

#[test]
fn link_recommended_in_both_orientations_counts_once() {
    let graph = build_numbered_graph(4, []);
    let hits = Answers::new(graph.schema(), [create_pair(0, 1)]).count_hits([
        create_pair(1, 0),
        create_pair(0, 1),
        create_pair(2, 3),
    ]);
    assert_eq!(hits, TopHits { suggested: 2, hits: 1 });
}

#[test]
fn directed_link_is_ground_truth_only_for_source() {
    let mut builder = GraphBuilder::new();
    builder.add_named_edge("a", "cites", "b", None).unwrap();
    let graph = builder.build();
    let ground_truth = Answers::new(graph.schema(), graph.pairs());
    assert_eq!(ground_truth.nodes(), [NodeId(0)]);
    assert_eq!(ground_truth.count_hits([create_pair(1, 0)]).hits, 0);
}

#[test]
fn restrict_to_nodes_keeps_all_links_of_those_nodes() {
    let graph = build_cycle_graph(50);
    let ground_truth = Answers::new(graph.schema(), graph.pairs());
    let sample = ground_truth.restrict_to_nodes(&[3, 4, 9, 20, 21, 22, 49].map(NodeId));
    let metrics = sample.compute_per_node_metrics(5, graph.pairs()).unwrap();
    assert_eq!(metrics.nodes, 7);
    assert_close(
        sample.compute_per_node_metrics(5, graph.pairs().flat_map(|link| [link, link.reversed()])).unwrap().precision,
        2.0 / 5.0,
    );
}
