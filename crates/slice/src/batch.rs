//! Converts subgraphs into the network's inputs.

use std::sync::Arc;

use pairlink_core::Rng;
use pairlink_graph::{Csr, Graph, IncidentEdge, NodeId, Pair};
use pairlink_nn::{Groups, UsedRows};
use pairlink_sample::iterate_visible_edges;
use rand::RngExt;

use crate::{
    InputKind, Subgraph, TokenVocabulary,
    profiles::{DegreeProfiles, EdgeCount, count_edges},
    vocabulary::{NodeRole, StructuralToken},
};

/// The number of subgraphs that one thread samples at a time.
pub(crate) const SUBGRAPHS_PER_CHUNK: usize = 32;

/// The inputs of [`SliceNetwork`](crate::SliceNetwork) for some subgraphs: a row for each of their nodes.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// Each row's index into the table of vectors, unless its vector is masked or missing.
    pub(crate) vectors: Vec<Option<u32>>,
    /// For each row, the number of leading columns of its vector that are masked.
    pub(crate) masked_column_counts: Vec<usize>,
    /// Each row's tokens, with their weights.
    pub(crate) tokens: Csr<(u32, f32)>,
    sizes: Vec<usize>,
    /// The relation of each subgraph that is the context of a pair.
    pub(crate) relations: Vec<u32>,
}

impl Batch {
    pub(crate) fn create_groups(&self) -> Groups {
        Groups::new(self.sizes.iter().copied())
    }

    /// Concatenates the subgraphs of several batches.
    pub(crate) fn concatenate(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(Self::default(), |mut batch, other| {
            other.tokens.iter().for_each(|row| batch.tokens.push(row.iter().copied()));
            batch.vectors.extend(other.vectors);
            batch.masked_column_counts.extend(other.masked_column_counts);
            batch.sizes.extend(other.sizes);
            batch.relations.extend(other.relations);
            batch
        })
    }

    /// Returns the distinct nodes of the batch and of `others`, and the same batch over a table of only their vectors.
    pub(crate) fn compact(mut self, others: &[u32]) -> (UsedRows, Self) {
        let used = UsedRows::new(&Vec::from_iter(self.vectors.iter().flatten().chain(others).copied()));
        self.vectors.iter_mut().flatten().for_each(|row| *row = used.get_local_index(*row));
        (used, self)
    }
}

/// Creates batches from a graph, for one [model](crate::SliceModel::create_batcher).
#[derive(Clone, Debug)]
pub struct Batcher<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) profiles: Option<Arc<DegreeProfiles>>,
    pub(crate) vocabulary: TokenVocabulary,
    pub(crate) input_kind: InputKind,
    /// The number of nodes that have a vector. Later nodes get the mask token.
    pub(crate) vector_count: usize,
}

/// What is masked in a subgraph, besides a pair's own edge.
pub(crate) enum Masking<'a> {
    None,
    /// The first node's vector and degree.
    FirstNode,
    /// The edges within the subgraph.
    Edges,
    /// Each vector, and each edge that counts towards a degree, with this probability.
    ///
    /// Hiding a positive's own edge leaves its endpoints one neighbour short, which never happens to a negative; and
    /// its endpoints' vectors were trained with that edge. Without dropout the network learns to detect both.
    Dropout(f32, &'a mut Rng),
}

impl Masking<'_> {
    fn sample_drop(&mut self) -> bool {
        if let Self::Dropout(probability, rng) = self { rng.random::<f32>() < *probability } else { false }
    }

    /// Samples whether only the embedding columns of a concatenated vector are dropped. They were trained on a positive's
    /// own edge, so the network would otherwise rely on them more than held-out pairs justify.
    fn sample_embedding_drop(&mut self) -> bool {
        const PROBABILITY: f64 = 0.5;
        if let Self::Dropout(probability, rng) = self {
            *probability > 0.0 && rng.random_bool(PROBABILITY)
        } else {
            false
        }
    }

    /// Returns `ln(1 + edge_count)` after dropout. Only the first few edges can be dropped, since one edge fewer barely
    /// changes the logarithm of a larger count.
    fn compute_log_count(&mut self, edge_count: usize) -> f32 {
        const MAX_DROPPED_COUNT: usize = 16;
        ((edge_count - (0..edge_count.min(MAX_DROPPED_COUNT)).filter(|_| self.sample_drop()).count()) as f32).ln_1p()
    }
}

impl Batcher<'_> {
    /// Adds a subgraph to a batch.
    pub(crate) fn push(&self, subgraph: &Subgraph, masking: &mut Masking, batch: &mut Batch) {
        let graph = self.graph;
        let nodes = subgraph.nodes();
        let pair = subgraph.pair();
        let masks_first_node = matches!(masking, Masking::FirstNode);
        let get_role = |index| match (index, pair) {
            (1, Some(pair)) if graph.schema().is_directed(pair.relation) => NodeRole::Target,
            (0 | 1, Some(_)) => NodeRole::Source,
            (0, None) if masks_first_node => NodeRole::Source,
            _ => NodeRole::Other,
        };
        let is_only_edge_hidden = pair.is_some_and(|Pair { source, target, .. }| {
            graph.linked(source, target) && iterate_visible_edges(graph, [source, target], pair).next().is_none()
        });
        for (index, &node) in nodes.iter().enumerate() {
            let degree = graph.degree(node) - usize::from(is_only_edge_hidden && index < 2);
            let is_masked = masks_first_node && index == 0;
            // A node whose only edge is hidden would have had no vector without that edge.
            let lacks_vector =
                node.index() >= self.vector_count || (self.input_kind == InputKind::Embeddings && degree == 0);
            let is_vector_hidden = is_masked || lacks_vector || masking.sample_drop();
            batch.vectors.push((!is_vector_hidden).then_some(node.0));
            let masked_column_count = match self.input_kind {
                InputKind::Concatenated { embedding_dim } if degree == 0 || masking.sample_embedding_drop() => {
                    embedding_dim
                }
                _ => 0,
            };
            batch.masked_column_counts.push(masked_column_count);

            let node_tokens = [
                (is_vector_hidden || masked_column_count > 0).then_some(TokenVocabulary::MASK_TOKEN),
                graph.schema().node_type(node).and_then(|id| self.vocabulary.get_type_token(id)),
                pair.and_then(|pair| {
                    self.vocabulary.get_structural_token(pair.relation, StructuralToken::PairRole(get_role(index)))
                }),
            ];
            let visible_nodes = if matches!(masking, Masking::Edges) { &[][..] } else { nodes };
            let edge_tokens = visible_nodes.iter().enumerate().flat_map(|(other, &to)| {
                let token = move |step: IncidentEdge| {
                    self.vocabulary.get_structural_token(
                        step.relation,
                        StructuralToken::SubgraphEdge(step.is_incoming, get_role(other)),
                    )
                };
                iterate_visible_edges(graph, [node, to], pair).filter_map(token)
            });
            let mut tokens =
                Vec::from_iter(node_tokens.into_iter().flatten().chain(edge_tokens).map(|token| (token, 1.0)));
            if !is_masked {
                tokens.push((TokenVocabulary::DEGREE_TOKEN, 0.7 * (masking.compute_log_count(degree) - 2.0)));
                self.push_degree_tokens(
                    node,
                    pair.filter(|_| index < 2).map(|pair| (pair, get_role(index))),
                    masking,
                    &mut tokens,
                );
            }
            batch.tokens.push(tokens);
        }
        batch.sizes.push(nodes.len());
        batch.relations.extend(pair.map(|pair| pair.relation.0));
    }

    /// Appends a token for each relation and direction in which `node` has edges. If it is an `endpoint` of a pair,
    /// that pair's own edge is not counted.
    fn push_degree_tokens(
        &self,
        node: NodeId,
        endpoint: Option<(Pair, NodeRole)>,
        masking: &mut Masking,
        tokens: &mut Vec<(u32, f32)>,
    ) {
        let pair_edges = endpoint.map_or(Vec::new(), |(pair, _)| {
            let other = if node == pair.source { pair.target } else { pair.source };
            Vec::from_iter(
                iterate_visible_edges(self.graph, [node, other], None).filter(|step| step.relation == pair.relation),
            )
        });
        let first_index = tokens.len();
        let mut sum_of_squares = 1.0;
        let mut query_token = None;
        let counts = match &self.profiles {
            Some(profiles) => profiles.get_counts(node),
            None => &count_edges(self.graph, node),
        };
        for &EdgeCount { relation, backward, edge_count } in counts {
            let hidden_count =
                pair_edges.iter().filter(|step| (step.relation, step.is_incoming) == (relation, backward)).count();
            let log_count = if endpoint.is_some() {
                masking.compute_log_count(edge_count as usize - hidden_count)
            } else {
                (edge_count as f32).ln_1p()
            };
            if log_count > 0.0 {
                sum_of_squares += log_count * log_count;
                tokens.extend(
                    self.vocabulary
                        .get_structural_token(relation, StructuralToken::EdgeCount(backward))
                        .map(|token| (token, log_count)),
                );
                if endpoint
                    .is_some_and(|(pair, role)| pair.relation == relation && backward == (role == NodeRole::Target))
                {
                    query_token = self
                        .vocabulary
                        .get_structural_token(relation, StructuralToken::QueryEdgeCount(backward))
                        .map(|token| (token, log_count));
                }
            }
        }
        // Normalised, so that their sum has about the norm of the node's vector, however many they are.
        tokens[first_index..].iter_mut().for_each(|(_, weight)| *weight *= 2.0 / sum_of_squares.sqrt());
        tokens.extend(query_token);
    }

    /// Creates a batch for scoring, over the full table of vectors.
    pub fn create_scoring_batch(&self, subgraphs: &[Subgraph]) -> Batch {
        let mut batch = Batch::default();
        subgraphs.iter().for_each(|subgraph| self.push(subgraph, &mut Masking::None, &mut batch));
        batch
    }
}
