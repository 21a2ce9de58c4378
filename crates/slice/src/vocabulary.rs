//! The vocabulary of structural tokens, which describe a node in a subgraph in addition to its vector.

use pairlink_graph::{RelationId, Schema, TypeId};
use serde::{Deserialize, Serialize};

/// A node's role in a subgraph. Under an undirected relation both endpoints are sources, which makes the score
/// symmetric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeRole {
    Source,
    Target,
    Other,
}

const ROLE_COUNT: usize = 3;

/// A per-relation token that describes a node. Each `bool` is whether the edges are incoming.
#[derive(Clone, Copy, Debug)]
pub(crate) enum StructuralToken {
    /// The node has this role in a pair of the relation.
    PairRole(NodeRole),
    /// Within the subgraph, the node has an edge of the relation with a node of this role.
    SubgraphEdge(bool, NodeRole),
    /// In the whole graph, the node has edges of the relation.
    EdgeCount(bool),
    /// The node has edges of the queried pair's relation and direction.
    QueryEdgeCount(bool),
}

const TOKENS_PER_RELATION: usize = 3 * ROLE_COUNT + 4;

/// The indices of the learned token embeddings that are added to a node's vector: for its degree and type, for its role
/// under the queried relation, for each of its edges within the subgraph, and for its edge counts by relation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TokenVocabulary {
    #[serde(rename = "types")]
    pub(crate) type_count: usize,
    #[serde(rename = "relations")]
    pub(crate) relation_count: usize,
}

impl TokenVocabulary {
    /// Replaces a vector that is masked or missing.
    pub(crate) const MASK_TOKEN: u32 = 0;
    /// Multiplied by the logarithm of the degree.
    pub(crate) const DEGREE_TOKEN: u32 = 1;
    const FIXED_TOKEN_COUNT: usize = 2;

    /// Creates the vocabulary of the types and relations of `schema`.
    pub fn new(schema: &Schema) -> Self {
        Self { type_count: schema.type_count(), relation_count: schema.relations().len() }
    }

    pub(crate) fn count_tokens(self) -> usize {
        self.relation_count
            .saturating_mul(TOKENS_PER_RELATION)
            .saturating_add(self.type_count)
            .saturating_add(Self::FIXED_TOKEN_COUNT)
    }

    /// Maps each token of another graph to its index in this vocabulary, given that mapping for its `types` and
    /// `relations`.
    pub(crate) fn map_tokens(self, types: &[Option<u32>], relations: &[Option<u32>]) -> Vec<Option<u32>> {
        let fixed_count = Self::FIXED_TOKEN_COUNT as u32;
        let tokens_per_relation = TOKENS_PER_RELATION as u32;
        let get_first_token = |old: u32| fixed_count + self.type_count as u32 + old * tokens_per_relation;
        let relations = relations
            .iter()
            .flat_map(|old| (0..tokens_per_relation).map(|token| old.map(|old| get_first_token(old) + token)));
        (0..fixed_count)
            .map(Some)
            .chain(types.iter().map(|old| old.map(|old| fixed_count + old)))
            .chain(relations)
            .collect()
    }

    /// Returns `None` for a type that was absent in training.
    pub(crate) fn get_type_token(self, id: TypeId) -> Option<u32> {
        (id.index() < self.type_count).then(|| (Self::FIXED_TOKEN_COUNT + id.index()) as u32)
    }

    /// Returns `None` for a relation that was absent in training.
    pub(crate) fn get_structural_token(self, relation: RelationId, token: StructuralToken) -> Option<u32> {
        let offset = match token {
            StructuralToken::PairRole(role) => role as usize,
            StructuralToken::SubgraphEdge(backward, role) => (1 + usize::from(backward)) * ROLE_COUNT + role as usize,
            StructuralToken::EdgeCount(backward) => 3 * ROLE_COUNT + usize::from(backward),
            StructuralToken::QueryEdgeCount(backward) => 3 * ROLE_COUNT + 2 + usize::from(backward),
        };
        (relation.index() < self.relation_count).then(|| {
            (Self::FIXED_TOKEN_COUNT + self.type_count + relation.index() * TOKENS_PER_RELATION + offset) as u32
        })
    }
}
