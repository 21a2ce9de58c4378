//! The encoder and the decoder of GTN.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, activation::softmax},
};
use pairlink_core::Rng;
use pairlink_graph::{Endpoint, Pair, Schema};
use pairlink_nn::{batch_norm_tanh, gather_rows, matrix, sparse_hadamard};
use rand::RngExt;

use super::{
    Gtn,
    adjacency::{AdjacencyBatch, count_edge_types, get_edge_type},
};

/// The attention logits are multiplied by this, so that the metapaths are selected before the node vectors have
/// memorised the training edges.
const ATTENTION_SCALE: f32 = 4.0;

/// The initial attention logit of an edge type that has no edges.
const UNUSED_TYPE_LOGIT: f32 = -10.0;

#[derive(Module, Debug)]
pub(super) struct Network {
    /// `W` for each hop, `[channels, edge types]`.
    attention_logits: Vec<Param<Tensor<2>>>,
    /// The shift of batch normalisation, `[1, d]`. Its gain is fixed, since the decoder has one.
    shift: Param<Tensor<2>>,
    pub decoder: Decoder,
}

impl Network {
    pub fn new(settings: &Gtn, schema: &Schema, rng: &mut Rng, device: &Device) -> Self {
        let type_count = count_edge_types(schema.relations().len());
        let mut init_logits = |_| {
            let mut logits = Vec::from_iter((0..settings.channels * type_count).map(|_| rng.random_range(-0.05..0.05)));
            for row in logits.chunks_exact_mut(type_count) {
                let undirected_relations = schema.relation_ids().filter(|&relation| !schema.is_directed(relation));
                undirected_relations.for_each(|relation| row[get_edge_type(relation, true)] = UNUSED_TYPE_LOGIT);
            }
            Param::from_tensor(matrix(logits, type_count, device))
        };
        Self {
            attention_logits: (0..settings.hops).map(&mut init_logits).collect(),
            shift: Param::from_tensor(Tensor::zeros([1, settings.dim], device)),
            decoder: Decoder::new(schema.relations().len(), settings.dim, device),
        }
    }

    /// Returns each hop's attention over the edge types, `[channels, edge types]`.
    pub fn compute_attention(&self) -> impl DoubleEndedIterator<Item = Tensor<2>> {
        self.attention_logits.iter().map(|logits| softmax(logits.val() * ATTENTION_SCALE, 1))
    }

    /// Computes `Z`, given `X`. Both are `[nodes, d]`.
    pub fn encode(&self, vectors: Tensor<2>, adjacency: &AdjacencyBatch) -> Tensor<2> {
        let dim = vectors.dims()[1];
        let convolved = self.compute_attention().rev().fold(vectors, |state, attention| {
            // Each column has its channel's attention, so that one product serves all channels.
            let channel_dim = dim / attention.dims()[0];
            let type_weights = gather_rows(attention, (0..dim).map(|column| (column / channel_dim) as u32)).transpose();
            sparse_hadamard(&adjacency.pattern, adjacency.weights.clone(), state, type_weights)
        });
        let gain = Tensor::ones([1, dim], &convolved.device());
        batch_norm_tanh(convolved, gain, self.shift.val())
    }
}

/// A relation has two rows in `path_weights` and `offsets`: for the paths from its source, and from its target.
#[derive(Module, Debug)]
pub(super) struct Decoder {
    /// `w` and `w′`, `[2 × relations, d]`.
    pub path_weights: Param<Tensor<2>>,
    /// `b` and `b′`, `[2 × relations, d]`.
    offsets: Param<Tensor<2>>,
    /// `s`, `[relations, d]`.
    product_weights: Param<Tensor<2>>,
    /// `[relations, 1]`.
    bias: Param<Tensor<2>>,
}

/// Returns the decoder's rows for the source and the target of `pair`. They are equal under an undirected relation.
pub(super) fn get_decoder_rows(pair: Pair, schema: &Schema) -> [u32; 2] {
    [Endpoint::Source, Endpoint::Target].map(|endpoint| schema.directed_relation_index(pair.relation, endpoint) as u32)
}

impl Decoder {
    pub fn new(relation_count: usize, dim: usize, device: &Device) -> Self {
        let fill = |row_count, column_count, value| {
            Param::from_tensor(matrix(vec![value; row_count * column_count], column_count, device))
        };
        Self {
            path_weights: fill(2 * relation_count, dim, 1.0),
            offsets: fill(2 * relation_count, dim, 0.0),
            product_weights: fill(relation_count, dim, 0.0),
            bias: fill(relation_count, 1, 0.0),
        }
    }

    pub fn relation_count(&self) -> usize {
        self.bias.dims()[0]
    }

    /// Computes the logit of each of `pairs`, `[pairs, 1]`, from `X` and `Z`.
    pub fn compute_logits(&self, vectors: Tensor<2>, encoded: Tensor<2>, pairs: &[Pair], schema: &Schema) -> Tensor<2> {
        let [pair_count, dim] = [pairs.len(), vectors.dims()[1]];
        // Each pair has two consecutive rows: from its source to its target, and back.
        let queries = || pairs.iter().flat_map(|pair| [pair.source.0, pair.target.0]);
        let candidates = gather_rows(vectors.clone(), pairs.iter().flat_map(|pair| [pair.target.0, pair.source.0]));
        let gather_roles = |table: &Param<Tensor<2>>| {
            gather_rows(table.val(), pairs.iter().flat_map(|&pair| get_decoder_rows(pair, schema)))
        };
        let product_weights =
            gather_rows(self.product_weights.val(), pairs.iter().flat_map(|pair| [pair.relation.0; 2]));
        let query_vectors = gather_rows(encoded, queries()) * gather_roles(&self.path_weights)
            + gather_rows(vectors, queries()) * product_weights
            + gather_roles(&self.offsets);
        let sums = (query_vectors * candidates).reshape([pair_count, 2 * dim]).sum_dim(1);
        sums / (2.0 * dim as f32).sqrt() + gather_rows(self.bias.val(), pairs.iter().map(|pair| pair.relation.0))
    }
}
