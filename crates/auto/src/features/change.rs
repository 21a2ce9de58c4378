//! The difference between two graphs, from which feature groups update their state.

use pairlink_graph::{Edge, Graph, NodeId, Pair};

/// What distinguishes a graph from an earlier version. It is the input of [`FeatureGroup::update`](super::FeatureGroup::update).
#[derive(Debug)]
#[non_exhaustive]
pub struct GraphChange<'a> {
    /// The earlier graph.
    pub earlier_graph: &'a Graph,
    /// The sorted pairs of nodes, each with the lower id first, whose edges or dislikes may differ.
    pub node_pairs: &'a [(NodeId, NodeId)],
    /// The nodes of those pairs and the new nodes, sorted and distinct.
    pub nodes: Vec<NodeId>,
}

/// A neighbour that a node gained or lost.
#[derive(Clone, Copy)]
pub(crate) struct NeighbourChange {
    pub node: NodeId,
    pub neighbour: NodeId,
    /// 1 for a gain, and -1 for a loss.
    pub sign: f32,
}

impl<'a> GraphChange<'a> {
    pub(crate) fn new(earlier_graph: &'a Graph, graph: &Graph, node_pairs: &'a [(NodeId, NodeId)]) -> Self {
        let new_nodes = graph.nodes().skip(earlier_graph.node_count());
        let mut nodes = Vec::from_iter(node_pairs.iter().flat_map(|&(low, high)| [low, high]).chain(new_nodes));
        nodes.sort_unstable();
        nodes.dedup();
        Self { earlier_graph, node_pairs, nodes }
    }

    /// Returns the degree of `node` in the earlier graph, which is zero if it is new.
    pub fn get_earlier_degree(&self, node: NodeId) -> usize {
        if node.index() < self.earlier_graph.node_count() { self.earlier_graph.degree(node) } else { 0 }
    }

    /// Returns whether every changed node had an edge in the earlier graph.
    pub fn has_only_linked_nodes(&self) -> bool {
        self.nodes.iter().all(|&node| self.get_earlier_degree(node) > 0)
    }

    /// Iterates over the edges of `graph` between the changed pairs of nodes.
    pub fn list_edges(&self, graph: &Graph) -> impl Iterator<Item = Edge> {
        self.node_pairs.iter().flat_map(|&(low, high)| graph.list_parallel_edges(low, high))
    }

    pub(crate) fn list_pairs(&self, graph: &Graph) -> impl Iterator<Item = Pair> {
        self.list_edges(graph).map(|edge| edge.pair)
    }

    /// Lists the differences in adjacency between the earlier graph and `graph`, each from both of its nodes.
    pub(crate) fn list_neighbour_changes(&self, graph: &Graph) -> Vec<NeighbourChange> {
        let mut changes = Vec::new();
        for &(low, high) in self.node_pairs {
            let was_linked = self.earlier_graph.list_parallel_edges(low, high).next().is_some();
            let sign = f32::from(graph.linked(low, high)) - f32::from(was_linked);
            if sign != 0.0 {
                changes.extend([[low, high], [high, low]].map(|[node, neighbour]| NeighbourChange {
                    node,
                    neighbour,
                    sign,
                }));
            }
        }
        changes
    }
}
