//! Ids, pairs and edges.

use serde::{Deserialize, Serialize};

macro_rules! define_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// Returns the id as a slice index.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

define_id! {
    /// A node, numbered from zero in order of first appearance.
    NodeId
}
define_id! {
    /// A relation, numbered from zero. A plain graph has only relation zero.
    RelationId
}
define_id! {
    /// A node type, numbered from zero.
    TypeId
}

/// One of the two endpoints of a pair.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Endpoint {
    /// The tail of a directed edge; the first column of an edge list.
    Source,
    /// The head of a directed edge; the second column of an edge list.
    Target,
}

impl Endpoint {
    /// Returns the opposite endpoint.
    #[inline]
    pub const fn other(self) -> Self {
        match self {
            Self::Source => Self::Target,
            Self::Target => Self::Source,
        }
    }
}

/// A candidate edge: two nodes and a relation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pair {
    /// The first node.
    pub source: NodeId,
    /// The second node.
    pub target: NodeId,
    /// The relation from `source` to `target`.
    pub relation: RelationId,
}

impl Pair {
    /// Creates a pair under relation zero, the only relation of a plain graph.
    #[inline]
    pub const fn new(source: NodeId, target: NodeId) -> Self {
        Self { source, target, relation: RelationId(0) }
    }

    /// Returns the pair under `relation`.
    #[inline]
    pub const fn with_relation(self, relation: RelationId) -> Self {
        Self { relation, ..self }
    }

    /// Returns the pair with its endpoints swapped.
    #[inline]
    pub const fn reversed(self) -> Self {
        Self { source: self.target, target: self.source, relation: self.relation }
    }

    /// Returns the node at `endpoint`.
    #[inline]
    pub const fn node(self, endpoint: Endpoint) -> NodeId {
        match endpoint {
            Endpoint::Source => self.source,
            Endpoint::Target => self.target,
        }
    }

    /// Returns the pair with `node` at `endpoint`.
    #[inline]
    pub const fn with_node(self, endpoint: Endpoint, node: NodeId) -> Self {
        match endpoint {
            Endpoint::Source => Self { source: node, ..self },
            Endpoint::Target => Self { target: node, ..self },
        }
    }

    /// Returns the two nodes with the lower id first, regardless of relation and direction.
    #[inline]
    pub fn sorted_endpoints(self) -> (NodeId, NodeId) {
        (self.source.min(self.target), self.source.max(self.target))
    }
}

/// An edge with its attributes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    /// The nodes and the relation.
    pub pair: Pair,
    /// The weight, finite and non-negative, if the graph is weighted.
    pub weight: Option<f32>,
    /// The time of the first occurrence, in any increasing unit, if the graph has timestamps.
    pub time: Option<i64>,
}

impl From<Pair> for Edge {
    fn from(pair: Pair) -> Self {
        Self { pair, weight: None, time: None }
    }
}

#[inline]
pub(crate) fn compute_directed_relation_index(relation: RelationId, is_incoming: bool) -> usize {
    2 * relation.index() + usize::from(is_incoming)
}
