//! Small graphs of every kind.

use pairlink_graph::{Edge, Graph, GraphBuilder, NodeId, Pair, RelationId};
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

/// The same cases on every run.
pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() }
}

/// Up to 12 nodes, some with types, and up to three relations, some directed; weighted, dated, sparse to complete.
pub fn any_graph() -> impl Strategy<Value = Graph> {
    let types = prop_oneof![vec(Just(None), 2..12), vec(option::weighted(0.8, 0..3u8), 2..12)];
    let edges = vec((0..12u32, 0..12u32, 0..3u32, 0..8i64), 0..70);
    (types, vec(any::<bool>(), 1..=3), edges).prop_map(|(types, directed, edges)| {
        let mut builder = GraphBuilder::new();
        for (name, node_type) in types.iter().enumerate() {
            let node = builder.add_node(&name.to_string());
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

/// A plain graph in which node `n` has id `n`.
pub fn numbered(nodes: u32, edges: impl IntoIterator<Item = (u32, u32)>) -> Graph {
    let mut builder = GraphBuilder::new();
    (0..nodes).for_each(|node| _ = builder.add_node(&node.to_string()));
    edges.into_iter().for_each(|(a, b)| builder.insert_edge(pair(a, b)).unwrap());
    builder.build()
}

pub fn pair(source: u32, target: u32) -> Pair {
    Pair::new(NodeId(source), NodeId(target))
}

pub fn ring(nodes: u32) -> Graph {
    numbered(nodes, (0..nodes).map(|node| (node, (node + 1) % nodes)))
}

pub fn complete(nodes: u32) -> Graph {
    numbered(nodes, (0..nodes).flat_map(|a| (0..a).map(move |b| (a, b))))
}
