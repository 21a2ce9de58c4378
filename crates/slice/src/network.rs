//! The SLICE network.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use pairlink_core::Rng;
use pairlink_nn::{Activation, Dense, ResidualNorm, gather_rows, sample_uniform_tensor, sum_weighted_rows};

use crate::{Batch, TokenVocabulary, Translation};

/// The sizes of a [`SliceNetwork`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SliceShape {
    /// The size of the node vectors.
    pub input_dim: usize,
    /// The size of each layer's vectors.
    pub dim: usize,
    /// The number of layers, at least one.
    pub layer_count: usize,
    /// The number of attention heads, which must divide `dim`.
    pub head_count: usize,
    /// The hidden size of each layer, and of the link head.
    pub feed_forward_dim: usize,
    /// The vocabulary of structural tokens.
    pub vocabulary: TokenVocabulary,
}

/// The outputs of at most this many final layers are concatenated.
const MAX_CONCATENATED_LAYERS: usize = 4;

/// SLICE's encoder, with one head for masked nodes and one for links.
///
/// ```text
/// H⁰ = norm(vectors W + tokens)       Hᵏ⁺¹ = translation(Hᵏ)        h = the last four Hᵏ, concatenated
/// masked node:  logit of node c = masked(h) · vectorᶜ                                            (1)
/// link:         logit = Σ weightᵣ ⊙ mlp(hᵤ) ⊙ mlp(hᵥ) / √d + biasᵣ                               (2)
/// ```
///
/// The node vectors are an input, not a parameter, so that a step updates only the rows that it uses.
#[derive(Module, Debug)]
pub struct SliceNetwork {
    input: Dense,
    /// The token embeddings, `[tokens, d]`. Field names are entry names in model files.
    marks: Param<Tensor<2>>,
    input_norm: ResidualNorm,
    layers: Vec<Translation>,
    masked: Dense,
    hidden: Dense,
    output: Dense,
    /// `[relations, d]`.
    weight: Param<Tensor<2>>,
    /// `[relations, 1]`.
    bias: Param<Tensor<2>>,
}

impl SliceNetwork {
    /// Creates an untrained network.
    pub fn new(shape: SliceShape, rng: &mut Rng, device: &Device) -> Self {
        let SliceShape { input_dim, dim, layer_count, head_count, feed_forward_dim, vocabulary } = shape;
        let concatenated_dim = dim * layer_count.min(MAX_CONCATENATED_LAYERS);
        let bound = (3.0 / dim as f32).sqrt();
        // A unit vector keeps about its length, and each token embedding has half that length.
        let weight = Param::from_tensor(sample_uniform_tensor([dim, input_dim], bound, rng, device));
        Self {
            input: Dense { weight, ..Dense::new(1, dim, rng, device) },
            marks: Param::from_tensor(sample_uniform_tensor(
                [vocabulary.count_tokens(), dim],
                0.5 * bound,
                rng,
                device,
            )),
            input_norm: ResidualNorm::new(dim, device),
            layers: (0..layer_count)
                .map(|_| Translation::new(dim, head_count, feed_forward_dim, rng, device))
                .collect(),
            masked: Dense::new(concatenated_dim, input_dim, rng, device),
            hidden: Dense::new(concatenated_dim, feed_forward_dim, rng, device),
            output: Dense::new(feed_forward_dim, dim, rng, device),
            weight: Param::from_tensor(Tensor::ones([vocabulary.relation_count, dim], device)),
            bias: Param::from_tensor(Tensor::zeros([vocabulary.relation_count, 1], device)),
        }
    }

    /// Adapts the network to the tokens and relations of `initial`. Each takes the trained row that `tokens` or
    /// `relations` gives for it, or else keeps that of `initial`.
    pub(crate) fn remap_rows(self, initial: Self, tokens: &[Option<u32>], relations: &[Option<u32>]) -> Self {
        let remap = |trained: &Param<Tensor<2>>, initial: Param<Tensor<2>>, old_indices: &[Option<u32>]| {
            let rows =
                (trained.dims()[0] as u32..).zip(old_indices).map(|(initial_row, old)| old.unwrap_or(initial_row));
            Param::from_tensor(gather_rows(Tensor::cat(vec![trained.val(), initial.val()], 0), rows))
        };
        Self {
            marks: remap(&self.marks, initial.marks, tokens),
            weight: remap(&self.weight, initial.weight, relations),
            bias: remap(&self.bias, initial.bias, relations),
            ..self
        }
    }

    /// Computes `H⁰`, `[rows, d]`.
    fn embed_inputs(&self, vectors: Tensor<2>, batch: &Batch) -> Tensor<2> {
        let vector_terms = batch.vectors.iter().map(|row| [(row.unwrap_or(0), f32::from(row.is_some()))]);
        let mut node_vectors = sum_weighted_rows(vectors, vector_terms);
        if batch.masked_column_counts.iter().any(|&count| count > 0) {
            let column_count = node_vectors.dims()[1];
            let mut mask = vec![1.0; batch.vectors.len() * column_count];
            for (row, &count) in mask.chunks_exact_mut(column_count).zip(&batch.masked_column_counts) {
                row[..count.min(column_count)].fill(0.0);
            }
            node_vectors = pairlink_nn::matrix(mask, column_count, &node_vectors.device()) * node_vectors;
        }
        let tokens = sum_weighted_rows(self.marks.val(), batch.tokens.iter().map(|tokens| tokens.iter().copied()));
        self.input_norm.forward(self.input.forward(node_vectors, Activation::None), tokens)
    }

    /// Computes the contextual embeddings `h` of the first `leading_count` nodes of each subgraph, one row for each.
    ///
    /// # Panics
    /// Panics if `batch` was created for another table of `vectors` or another vocabulary.
    pub fn embed(&self, vectors: Tensor<2>, batch: &Batch, leading_count: usize) -> Tensor<2> {
        let groups = batch.create_groups();
        let last_layer = self.layers.len() - 1;
        let rows = Vec::from_iter(groups.iter().flat_map(|rows| rows.take(leading_count)).map(|row| row as u32));
        let mut state = self.embed_inputs(vectors, batch);
        let mut layer_outputs = Vec::new();
        for (index, layer) in self.layers[..last_layer].iter().enumerate() {
            state = layer.forward(state, &groups);
            layer_outputs.extend(
                (last_layer - index < MAX_CONCATENATED_LAYERS)
                    .then(|| gather_rows(state.clone(), rows.iter().copied())),
            );
        }
        layer_outputs.push(self.layers[last_layer].forward_rows(state, &groups, &rows));
        Tensor::cat(layer_outputs, 1)
    }

    /// Computes each layer's association matrices, `[subgraphs, heads, max_size, max_size]`.
    ///
    /// # Panics
    /// Panics in the same cases as [`embed`](Self::embed).
    pub fn compute_associations(&self, vectors: Tensor<2>, batch: &Batch) -> Vec<Tensor<4>> {
        let groups = batch.create_groups();
        let mut state = self.embed_inputs(vectors, batch);
        let apply_layer = |layer: &Translation| {
            let associations = layer.compute_associations(state.clone(), &groups);
            state = layer.forward(state.clone(), &groups);
            associations
        };
        self.layers.iter().map(apply_layer).collect()
    }

    /// Returns, for each subgraph, the vector that is multiplied by each candidate for its masked node,
    /// `[subgraphs, input_dim]`.
    pub(crate) fn predict_masked_embeddings(&self, vectors: Tensor<2>, batch: &Batch) -> Tensor<2> {
        self.masked.forward(self.embed(vectors, batch, 1), Activation::None)
    }

    /// Computes the logit of each subgraph of `batch`, which must hold contexts of pairs, as `[subgraphs, 1]`.
    ///
    /// # Panics
    /// Panics in the same cases as [`embed`](Self::embed).
    pub fn compute_logits(&self, vectors: Tensor<2>, batch: &Batch) -> Tensor<2> {
        let pair_count = batch.relations.len() as u32;
        let dim = self.weight.dims()[1];
        let hidden = self.hidden.forward(self.embed(vectors, batch, 2), Activation::Gelu);
        let endpoints = self.output.forward(hidden, Activation::None); // [2 × subgraphs, d]
        let [source, target] =
            [0, 1].map(|endpoint| gather_rows(endpoints.clone(), (0..pair_count).map(|pair| 2 * pair + endpoint)));
        let [weight, bias] =
            [&self.weight, &self.bias].map(|table| gather_rows(table.val(), batch.relations.iter().copied()));
        (source * target * weight).sum_dim(1) / (dim as f32).sqrt() + bias
    }
}
