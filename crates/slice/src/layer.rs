//! The contextual translation layer.

use burn::{
    module::Module,
    tensor::{Device, Tensor},
};
use pairlink_core::Rng;
use pairlink_nn::{
    Activation, Dense, Groups, ResidualNorm, compute_attention_weights, compute_self_attention, gather_rows,
};

/// One layer of contextual translation. With `H` the vectors of one subgraph's nodes, in each head:
///
/// ```text
/// Ā = softmax of each row of (H W₁)(H W₂)ᵀ / √(d / heads)     (4)
/// H′ = f(Ā H Wₛ + H)                                          (3)
/// ```
///
/// `f` is a layer normalisation, a feed-forward network with a residual connection, and another normalisation. Many
/// subgraphs are processed at once, as the rows of one matrix with no padding.
///
/// ```
/// use pairlink_core::Run;
/// use pairlink_nn::{Groups, burn::tensor::Device, sample_uniform_tensor};
/// use pairlink_slice::Translation;
///
/// let mut rng = Run::new(0).rng("example", 0, 0);
/// let device = Device::flex();
/// let layer = Translation::new(16, 4, 64, &mut rng, &device);
/// let vectors = sample_uniform_tensor([5, 16], 1.0, &mut rng, &device);
/// let subgraphs = Groups::new([2, 3]);
/// assert_eq!(layer.forward(vectors.clone(), &subgraphs).dims(), [5, 16]);
/// assert_eq!(layer.compute_associations(vectors, &subgraphs).dims(), [2, 4, 3, 3]);
/// ```
#[derive(Module, Debug)]
pub struct Translation {
    /// The query, key and value projection: `W₁`, `W₂` and the first factor of `Wₛ`, side by side.
    pub project: Dense,
    /// The output projection: the second factor of `Wₛ`, which mixes the heads.
    pub mix: Dense,
    /// The normalisation after attention.
    pub first_norm: ResidualNorm,
    /// The feed-forward network's up-projection.
    pub widen: Dense,
    /// The feed-forward network's down-projection.
    pub narrow: Dense,
    /// The normalisation after the feed-forward network.
    pub second_norm: ResidualNorm,
    head_count: usize,
}

impl Translation {
    /// Creates an untrained layer for vectors of size `dim`, which `head_count` must divide.
    pub fn new(dim: usize, head_count: usize, feed_forward_dim: usize, rng: &mut Rng, device: &Device) -> Self {
        Self {
            project: Dense::new(dim, 3 * dim, rng, device),
            mix: Dense::new(dim, dim, rng, device),
            first_norm: ResidualNorm::new(dim, device),
            widen: Dense::new(dim, feed_forward_dim, rng, device),
            narrow: Dense::new(feed_forward_dim, dim, rng, device),
            second_norm: ResidualNorm::new(dim, device),
            head_count,
        }
    }

    /// Translates each row of `vectors`, `[rows, d]`, within its subgraph.
    ///
    /// # Panics
    /// Panics unless `subgraphs` covers exactly the rows of `vectors`, and the head count divides `d`.
    pub fn forward(&self, vectors: Tensor<2>, subgraphs: &Groups) -> Tensor<2> {
        self.apply_feed_forward(self.compute_messages(vectors.clone(), subgraphs), vectors)
    }

    /// Computes only the given `rows` of [`forward`](Self::forward), which saves most of the work on the others.
    ///
    /// # Panics
    /// Panics in the same cases as `forward`, or if a row is out of range.
    pub fn forward_rows(&self, vectors: Tensor<2>, subgraphs: &Groups, rows: &[u32]) -> Tensor<2> {
        let [messages, vectors] = [self.compute_messages(vectors.clone(), subgraphs), vectors];
        self.apply_feed_forward(gather_rows(messages, rows.iter().copied()), gather_rows(vectors, rows.iter().copied()))
    }

    /// Computes the semantic association matrices `Ā`, `[subgraphs, heads, max_size, max_size]`.
    ///
    /// # Panics
    /// Panics in the same cases as [`forward`](Self::forward).
    pub fn compute_associations(&self, vectors: Tensor<2>, subgraphs: &Groups) -> Tensor<4> {
        compute_attention_weights(self.project.forward(vectors, Activation::None), subgraphs, self.head_count)
    }

    fn compute_messages(&self, vectors: Tensor<2>, subgraphs: &Groups) -> Tensor<2> {
        compute_self_attention(self.project.forward(vectors, Activation::None), subgraphs, self.head_count)
    }

    fn apply_feed_forward(&self, messages: Tensor<2>, vectors: Tensor<2>) -> Tensor<2> {
        let hidden_state = self.first_norm.forward(self.mix.forward(messages, Activation::None), vectors);
        let expanded = self.widen.forward(hidden_state.clone(), Activation::Gelu); // [rows, feed_forward]
        self.second_norm.forward(self.narrow.forward(expanded, Activation::None), hidden_state)
    }
}
