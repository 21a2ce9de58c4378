//! Initial vectors from the graph's attributes.

use pairlink_core::{Method, ModelReader, Run, TrainSet, Vectors};
use pairlink_graph::{
    Graph, GraphBuilder, LabelledPairs, NodeId, Pair,
    attributes::{Attribute, AttributeValues},
};
use pairlink_slice::{InputKind, Slice, Subgraph};
use rand::RngExt;

use crate::graphs::{compute_auc, create_small_settings, serialise};

const NODE_COUNT: u32 = 200;
const GROUP_COUNT: u32 = 5;
/// The nodes below this id have no edges.
const ISOLATED_COUNT: u32 = 20;

/// Generates sparse random edges within groups. The group of a node is its id modulo `GROUP_COUNT`.
fn generate_groups() -> Graph {
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(0).rng("test", 0, 0);
    (0..NODE_COUNT).for_each(|node| _ = builder.add_node(node));
    for (a, b) in (ISOLATED_COUNT..NODE_COUNT).flat_map(|a| (ISOLATED_COUNT..a).map(move |b| (a, b))) {
        if a % GROUP_COUNT == b % GROUP_COUNT && rng.random_bool(0.1) {
            builder.insert_edge(Pair::new(NodeId(a), NodeId(b))).unwrap();
        }
    }
    builder.build()
}

#[test]
fn isolated_nodes_are_scored_from_attributes_by_default() {
    let graph = generate_groups();
    let groups = graph.nodes().map(|node| [(node.0 % GROUP_COUNT).to_string()]);
    let attribute = Attribute::new("group", AttributeValues::Category(groups.collect()));
    let graph = graph.with_attributes([attribute]).unwrap();
    let pairs = (0..ISOLATED_COUNT).flat_map(|a| (100..110).map(move |b| (a, b)));
    let queries: LabelledPairs =
        pairs.map(|(a, b)| (Pair::new(NodeId(a), NodeId(b)), a % GROUP_COUNT == b % GROUP_COUNT)).collect();

    let (settings, run) = (create_small_settings(), Run::new(0));
    let model = settings.fit(&TrainSet::new(&graph), &run).unwrap();
    let auc = compute_auc(&model, &graph, &queries);
    assert!(auc > 0.9, "{auc}");
    let loaded = settings.load(&ModelReader::from_bytes(serialise(&model), "model").unwrap(), &run).unwrap();
    assert_eq!(compute_auc(&loaded, &graph, &queries), auc);
}

#[test]
fn only_embedding_columns_of_isolated_node_are_masked() {
    let (graph, run) = (generate_groups(), Run::new(0));
    let settings = Slice { pretrain_epochs: 0, ..create_small_settings() };
    let embed_node = |row: [f32; 2], node: u32| {
        let vectors = Vectors::new(2, row.repeat(graph.node_count())).unwrap();
        let input = (vectors, InputKind::Concatenated { embedding_dim: 1 });
        let model = settings.pretrain(&graph, input, settings.create_path_sampler(), &run).unwrap();
        model.embed(&graph, &[Subgraph::of([NodeId(node)])], &run).unwrap().remove(0)
    };
    let connected_node = graph.pairs().next().unwrap().source.0;
    assert_eq!(embed_node([1.0, 1.0], 0), embed_node([-1.0, 1.0], 0));
    assert_ne!(embed_node([1.0, 1.0], 0), embed_node([1.0, -1.0], 0));
    assert_ne!(embed_node([1.0, 1.0], connected_node), embed_node([-1.0, 1.0], connected_node));
}
