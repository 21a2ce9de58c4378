//! Relations as traversed from one endpoint.

use pairlink_graph::{Endpoint, Graph, IncidentEdge, RelationId};

/// A relation with a direction of traversal: twice the relation's id, plus one for an incoming directed edge. A directed
/// relation has two of these, and an undirected relation has one.
pub type DirectedRelation = u32;

/// The first element of a fixed-size array that holds a relation path of one element fewer.
pub const PADDING: DirectedRelation = DirectedRelation::MAX;

pub fn get_edge_relation(edge: &IncidentEdge) -> DirectedRelation {
    edge.directed_relation_index() as DirectedRelation
}

/// Returns `relation` as traversed from `endpoint`.
pub fn orient_relation(graph: &Graph, relation: RelationId, endpoint: Endpoint) -> DirectedRelation {
    graph.schema().directed_relation_index(relation, endpoint) as DirectedRelation
}

/// Returns `relation` as traversed from the other endpoint.
pub fn invert_relation(graph: &Graph, relation: DirectedRelation) -> DirectedRelation {
    relation ^ DirectedRelation::from(graph.schema().is_directed(RelationId(relation / 2)))
}
