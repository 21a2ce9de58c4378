//! A pair with one unknown endpoint.

use pairlink_graph::{Endpoint, Graph, NodeId, Pair, RelationId};

/// A pair with one given endpoint and one unknown endpoint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    /// The given node.
    pub node: NodeId,
    /// The queried relation.
    pub relation: RelationId,
    /// The endpoint at which `node` is.
    pub endpoint: Endpoint,
}

impl Query {
    /// Creates the query in which `endpoint` of `pair` is given.
    #[inline]
    pub fn from_pair(pair: Pair, endpoint: Endpoint) -> Self {
        Self { node: pair.node(endpoint), relation: pair.relation, endpoint }
    }

    /// Returns the pair with `candidate` as the unknown endpoint.
    #[inline]
    pub fn pair(self, candidate: NodeId) -> Pair {
        Pair::new(candidate, candidate).with_relation(self.relation).with_node(self.endpoint, self.node)
    }

    /// Iterates over the nodes that complete this query to an edge of `graph`, in ascending order of id.
    pub fn known_targets(self, graph: &Graph) -> impl Iterator<Item = NodeId> + '_ {
        let is_incoming = self.endpoint == Endpoint::Target && graph.schema().is_directed(self.relation);
        // In a plain graph the targets are the neighbours, which avoids building the index of incident edges.
        let is_plain = graph.schema().relations().len() == 1 && !graph.schema().has_directed_relations();
        let (neighbours, edges) =
            if is_plain { (graph.neighbours(self.node), &[][..]) } else { (&[][..], graph.incident_edges(self.node)) };
        let edges = edges.iter().filter(move |edge| edge.relation == self.relation && edge.is_incoming == is_incoming);
        neighbours.iter().copied().chain(edges.map(|edge| edge.neighbour))
    }
}
