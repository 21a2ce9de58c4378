//! Small test graphs.

use pairlink_graph::{Edge, Graph, GraphBuilder, NodeId, Pair, RelationId};
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

/// Returns a configuration that generates the same cases on every run.
pub fn create_seeded_config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() }
}

/// Generates graphs of up to 12 nodes, some typed, and up to three relations, some directed. They have weights and
/// timestamps, and range from sparse to complete.
pub fn arbitrary_graph() -> impl Strategy<Value = Graph> {
    let types = prop_oneof![vec(Just(None), 2..12), vec(option::weighted(0.8, 0..3u8), 2..12)];
    let edges = vec((0..12u32, 0..12u32, 0..3u32, 0..8i64), 0..70);
    (types, vec(any::<bool>(), 1..=3), edges).prop_map(|(types, directed, edges)| {
        let mut builder = GraphBuilder::new();
        for (name, node_type) in types.iter().enumerate() {
            let node = builder.add_node(name);
            node_type.iter().for_each(|name| builder.set_type(node, &name.to_string()));
        }
        for (name, &directed) in directed.iter().enumerate() {
            let relation = builder.add_relation(&name.to_string());
            builder.set_directed(relation, directed);
        }
        for (source, target, relation, time) in edges {
            let [source, target] = [source, target].map(|node| NodeId(node % types.len() as u32));
            let pair = Pair { source, target, relation: RelationId(relation % directed.len() as u32) };
            builder.insert_edge(Edge { pair, weight: Some(time as f32 + 0.5), time: Some(time) }).unwrap();
        }
        builder.build()
    })
}

/// Builds an undirected, unweighted graph in which node `n` has id `n`.
pub fn build_numbered_graph(node_count: u32, edges: impl IntoIterator<Item = (u32, u32)>) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..node_count).for_each(|node| _ = builder.add_node(node));
    edges.into_iter().for_each(|(source, target)| builder.insert_edge(create_pair(source, target)).unwrap());
    builder.build()
}

pub fn create_pair(source: u32, target: u32) -> Pair {
    Pair::new(NodeId(source), NodeId(target))
}

pub fn build_cycle_graph(node_count: u32) -> Graph {
    build_numbered_graph(node_count, (0..node_count).map(|node| (node, (node + 1) % node_count)))
}

pub fn build_complete_graph(node_count: u32) -> Graph {
    build_numbered_graph(node_count, (0..node_count).flat_map(|source| (0..source).map(move |target| (source, target))))
}
