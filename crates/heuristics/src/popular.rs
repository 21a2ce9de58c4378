//! The most frequent targets of each relation and direction.

use pairlink_core::Query;
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair};
use pairlink_numeric::{SparseAccumulator, select_top_k_filtered};

/// For each relation and endpoint, the nodes that occur there most frequently.
#[derive(Debug)]
pub struct PopularTargets {
    graph: Graph,
    by_directed_relation: Csr<NodeId>,
}

impl PopularTargets {
    /// Keeps up to `max_count` nodes for each relation and endpoint. Takes linear time.
    pub fn new(graph: &Graph, max_count: usize) -> Self {
        let rank_nodes = |counts: &mut dyn Iterator<Item = (NodeId, f32)>| {
            select_top_k_filtered(counts, max_count, |_, count| count > 0.0).into_iter().map(|(node, _)| node)
        };
        let relation_count = graph.schema().relations().len();
        let by_directed_relation = if relation_count == 1 && !graph.schema().has_directed_relations() {
            Csr::from_iter([rank_nodes(&mut graph.nodes().map(|node| (node, graph.degree(node) as f32)))])
        } else {
            let list_endpoints = |pair: Pair| {
                [Endpoint::Source, Endpoint::Target].map(|endpoint| {
                    (graph.schema().directed_relation_index(pair.relation, endpoint), pair.node(endpoint))
                })
            };
            let select_most_frequent = |nodes: &[NodeId]| {
                let mut counts = SparseAccumulator::<f32>::new(graph.node_count());
                nodes.iter().for_each(|&node| *counts.entry(node) += 1.0);
                rank_nodes(&mut counts.iter())
            };
            Csr::from_entries(graph.schema().directed_relation_count(), || graph.pairs().flat_map(list_endpoints))
                .iter()
                .map(select_most_frequent)
                .collect()
        };
        Self { graph: graph.clone(), by_directed_relation }
    }

    /// Returns the most frequent nodes at the missing endpoint of `query`, in descending order of frequency.
    ///
    /// # Panics
    ///
    /// Panics if `query.relation` is not in the graph.
    pub fn get_targets(&self, query: Query) -> &[NodeId] {
        self.by_directed_relation
            .row(self.graph.schema().directed_relation_index(query.relation, query.endpoint.other()))
    }
}
