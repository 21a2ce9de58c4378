//! The one step in which the three CONPI models differ: pooling two contexts.

use std::sync::Arc;

use burn::tensor::Tensor;
use pairlink_graph::NodeId;
use pairlink_pair_embed::PairEncoder;

use crate::{Batch, Pooling, interact, interact_by_node, interact_encoded};

/// The maximum number of pairs of members that one batch encodes, which bounds its memory.
pub(crate) const MAX_ENCODED_PAIR_COUNT: usize = 1 << 18;

/// How two contexts, with vectors `A` and `B`, are pooled into one vector `z`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Interaction {
    /// CONPI-pair.
    ///
    /// ```text
    /// β = softmax over all entries of A W Bᵀ                       (8)
    /// z = Σᵢⱼ βᵢⱼ [Aᵢ ; Bⱼ ; Aᵢ ⊙ Bⱼ]                              (6, 7)
    /// ```
    Pair,
    /// CONPI-node.
    ///
    /// ```text
    /// η = tanh(A W Bᵀ)                                             (5)
    /// α = softmax of the pooled rows of η, and α′ of its columns   (3, 4)
    /// z = [α A ; α′ B ; α A ⊙ α′ B]                                (2)
    /// ```
    Node {
        /// How a row or a column is pooled.
        pooling: Pooling,
        /// An explanation reports only pairs whose `η` exceeds this: the paper's `ε`.
        threshold: f32,
    },
    /// CONPI-pair over a pair encoder `P`.
    ///
    /// ```text
    /// β = softmax over the largest entries of A W Bᵀ               (8)
    /// z = Σᵢⱼ βᵢⱼ P(i, j)                                          (7, 9)
    /// ```
    Encoded {
        /// `P`.
        encoder: Arc<dyn PairEncoder>,
        /// The maximum number of entries that `β` covers, at least one.
        max_pair_count: usize,
    },
}

impl Interaction {
    /// Returns the size of `z`, for node vectors of size `dim`.
    pub(crate) fn get_output_width(&self, dim: usize) -> usize {
        match self {
            Self::Pair | Self::Node { .. } => 3 * dim,
            Self::Encoded { encoder, .. } => encoder.encode(&[[NodeId(0); 2]]).dims()[1],
        }
    }

    /// Returns the maximum number of pairs in a batch, if each has at most `member_pair_count` pairs of members.
    pub(crate) fn get_max_batch_size(&self, member_pair_count: usize) -> usize {
        match self {
            Self::Pair | Self::Node { .. } => usize::MAX,
            Self::Encoded { max_pair_count, .. } => {
                (MAX_ENCODED_PAIR_COUNT / member_pair_count.min(*max_pair_count).max(1)).max(1)
            }
        }
    }

    /// Returns the pooling of CONPI-node, or `None` for CONPI-pair.
    #[cfg(feature = "gpu")]
    pub(crate) fn get_pooling(&self) -> Option<Pooling> {
        if let Self::Node { pooling, .. } = self { Some(*pooling) } else { None }
    }

    /// Computes `z` for each pair of `batch`.
    pub(crate) fn pool(&self, vectors: Tensor<2>, keys: Tensor<2>, batch: &Batch) -> Tensor<2> {
        match self {
            Self::Pair => interact(vectors, keys, &batch.contexts),
            Self::Node { pooling, .. } => interact_by_node(vectors, keys, &batch.contexts, *pooling),
            Self::Encoded { encoder, max_pair_count } => {
                interact_encoded(vectors, keys, &batch.contexts, *max_pair_count, |rows| {
                    encoder.encode_tensor(batch.map_rows_to_nodes(rows))
                })
            }
        }
    }
}
