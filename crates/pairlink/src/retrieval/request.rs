//! The parameters of a recommendation.

use pairlink_graph::{NodeId, Pair, RelationId, TypeId};

/// The set of pairs within which recommendations are ranked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// All pairs of the graph. Each pair is listed once.
    Top,
    /// The pairs of each source node in turn. An undirected pair may therefore be listed twice.
    PerNode,
    /// The pairs of one node. It is the source, except under relations of which it can only be the target.
    Node(NodeId),
    /// The pairs of each of [`Request::sources`] in turn, as in [`Scope::Node`].
    Nodes,
}

/// A request for recommendations. The graph's edges are excluded or, if labels are predicted, the labelled pairs.
#[derive(Clone, Debug)]
pub struct Request {
    /// The set of pairs to rank.
    pub scope: Scope,
    /// The number of recommendations: in total, or for each node with [`Scope::PerNode`].
    pub count: usize,
    /// Restricts the sources to these nodes, in this order. [`Scope::Node`] ignores it.
    pub sources: Option<Vec<NodeId>>,
    /// Restricts the pairs to this relation.
    pub relation: Option<RelationId>,
    /// Restricts the sources to this node type.
    pub source_type: Option<TypeId>,
    /// Restricts the targets to this node type.
    pub target_type: Option<TypeId>,
    /// Additional pairs to exclude.
    pub exclude: Vec<Pair>,
    /// Whether to score every pair even on a large graph, which takes time quadratic in the number of nodes.
    pub exhaustive: bool,
    /// Whether to rank the pairs that have met too. It needs a predictor with a [horizon](crate::Predictor::horizon).
    pub repeats: bool,
    /// The only nodes that may be the source of a pair.
    pub allowed_sources: Option<Vec<NodeId>>,
    /// The only nodes that may be the target of a pair.
    pub allowed_targets: Option<Vec<NodeId>>,
    /// Whether the nodes of the scope are the targets, and the sources are ranked. [`Scope::Top`] ignores it.
    pub as_target: bool,
    /// Whether to exclude the pairs whose reverse is an edge.
    pub excludes_reverses: bool,
}

impl Request {
    /// Requests the `count` highest-scoring pairs of the graph.
    pub fn top(count: usize) -> Self {
        Self {
            scope: Scope::Top,
            count,
            sources: None,
            relation: None,
            source_type: None,
            target_type: None,
            exclude: Vec::new(),
            exhaustive: false,
            repeats: false,
            allowed_sources: None,
            allowed_targets: None,
            as_target: false,
            excludes_reverses: false,
        }
    }

    /// Returns the node to whose list the recommendation `pair` belongs, or `None` with [`Scope::Top`].
    pub fn find_list_node(&self, pair: Pair) -> Option<NodeId> {
        let is_query_node = |node| self.sources.as_ref().is_some_and(|nodes| nodes.contains(&node));
        match self.scope {
            Scope::Top => None,
            Scope::Node(node) => Some(node),
            Scope::PerNode | Scope::Nodes if self.as_target => Some(pair.target),
            Scope::Nodes if !is_query_node(pair.source) => Some(pair.target),
            Scope::PerNode | Scope::Nodes => Some(pair.source),
        }
    }

    /// Requests the `count` highest-scoring pairs of each node.
    pub fn per_node(count: usize) -> Self {
        Self { scope: Scope::PerNode, ..Self::top(count) }
    }

    /// Requests the `count` highest-scoring pairs of `node`.
    pub fn for_node(node: NodeId, count: usize) -> Self {
        Self { scope: Scope::Node(node), ..Self::top(count) }
    }

    /// Requests the `count` highest-scoring pairs of each of `nodes`.
    pub fn for_nodes(nodes: impl Into<Vec<NodeId>>, count: usize) -> Self {
        Self { scope: Scope::Nodes, sources: Some(nodes.into()), ..Self::top(count) }
    }
}
