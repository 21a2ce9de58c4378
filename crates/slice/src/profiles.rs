//! Each node's edge counts by relation and direction.

use pairlink_graph::{Csr, Graph, NodeId, RelationId};

/// A node's edges of one relation and direction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EdgeCount {
    pub relation: RelationId,
    /// Whether the edges are directed and incoming.
    pub backward: bool,
    pub edge_count: u32,
}

/// Each node's edges, counted by relation and direction, so that a node's tokens take time independent of its degree.
#[derive(Debug)]
pub(crate) struct DegreeProfiles(Csr<EdgeCount>);

/// Counts the edges of `node`, in time about linear in its degree.
pub(crate) fn count_edges(graph: &Graph, node: NodeId) -> Vec<EdgeCount> {
    let mut keys = Vec::from_iter(graph.incident_edges(node).iter().map(|edge| (edge.relation, edge.is_incoming)));
    keys.sort_unstable();
    let groups = keys.chunk_by(|left, right| left == right);
    groups
        .map(|group| EdgeCount { relation: group[0].0, backward: group[0].1, edge_count: group.len() as u32 })
        .collect()
}

impl DegreeProfiles {
    pub fn new(graph: &Graph) -> Self {
        Self(graph.nodes().map(|node| count_edges(graph, node)).collect())
    }

    pub fn get_counts(&self, node: NodeId) -> &[EdgeCount] {
        self.0.row(node.index())
    }
}
