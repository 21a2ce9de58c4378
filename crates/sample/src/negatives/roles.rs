//! The nodes that occur as the source or the target of each relation.

use pairlink_graph::{Csr, Graph, NodeId};

/// Returns the distinct nodes that have an edge of each
/// [directed relation](pairlink_graph::Schema::directed_relation_index).
pub(super) fn index_nodes_by_role(graph: &Graph) -> Csr<NodeId> {
    let mut rows = vec![Vec::new(); graph.schema().directed_relation_count()];
    for node in graph.nodes() {
        for edge in graph.incident_edges(node) {
            let row = &mut rows[edge.directed_relation_index()];
            if row.last() != Some(&node) {
                row.push(node);
            }
        }
    }
    rows.into_iter().collect()
}
