//! The interface of an operation on one pair of contexts, whose data fits the cache.
//!
//! The first context has `m` members with values `A` and keys `K`; the second has `n`, with values `B`.

use std::fmt::Debug;

use pairlink_nn::{Context, fused::MatrixView};
use pulp::Simd;

use super::padded_matrix::{CACHE_LINE_LENGTH, PaddedMatrix, TILE_ROWS};
use crate::Pooling;

/// A function of a pair's two contexts. Its SIMD methods must be inlined, like the functions of [`simd`](super::simd).
pub(crate) trait PairOperation: Copy + Debug + Send + Sync + 'static {
    /// Returns the length of a pair's output, for vectors of size `dim`.
    fn get_output_width(self, dim: usize) -> usize {
        3 * dim
    }

    /// Writes the output to `out`, which is zeroed, and returns the `m × n` matrix that a backward pass needs.
    fn forward<'a, S: Simd>(self, simd: S, scratch: &'a mut Scratch, pair: PairInputs, out: &mut [f32]) -> &'a [f32];
}

/// An operation that has a gradient.
pub(crate) trait DifferentiablePairOperation: PairOperation {
    /// Returns CONPI-node's pooling, or `None` for CONPI-pair.
    fn get_pooling(self) -> Option<Pooling> {
        None
    }

    /// Writes the gradient of `K` to `out` from `first_row` on; or, if `pass.needs_value_gradient` is set, those of
    /// `A`, `K` and `B` in that order.
    fn backward<S: Simd>(
        self,
        simd: S,
        scratch: &mut Scratch,
        pair: PairInputs,
        pass: PairBackwardPass,
        out: &mut PaddedMatrix,
        first_row: usize,
    );
}

/// One pair's inputs.
#[derive(Clone, Copy)]
pub(crate) struct PairInputs<'a> {
    pub values: MatrixView<'a>,
    pub keys: MatrixView<'a>,
    pub first: Context<'a>,
    pub second: Context<'a>,
}

impl PairInputs<'_> {
    /// Returns `m`, `n`, and the padded length of a row of `K Bᵀ`.
    #[inline(always)]
    pub fn get_shape(&self) -> (usize, usize, usize) {
        (self.first.rows.len(), self.second.rows.len(), self.second.rows.len().next_multiple_of(TILE_ROWS))
    }

    /// Returns the length of the slice that [`PairOperation::forward`] returns.
    #[inline(always)]
    pub fn get_attention_length(&self) -> usize {
        let (m, _, stride) = self.get_shape();
        m * stride
    }
}

/// The results of one pair's forward pass, and the gradient of its output.
#[derive(Clone, Copy)]
pub(crate) struct PairBackwardPass<'a> {
    pub attention: &'a [f32],
    pub output: &'a [f32],
    pub gradient: &'a [f32],
    pub needs_value_gradient: bool,
}

/// Buffers that one thread reuses from pair to pair.
#[derive(Default)]
pub(crate) struct Scratch {
    pub a: PaddedMatrix,
    pub b: PaddedMatrix,
    /// `K`, and other matrices that have one row for each member of the first context.
    pub stacked_rows: PaddedMatrix,
    /// The three parts of the output, or of its gradient.
    pub parts: PaddedMatrix,
    /// One value for each row of `stacked_rows` and each member of the second context.
    pub weights: Vec<f32>,
    /// The pooled score of each member.
    pub pooled: Vec<f32>,
    /// The attention weight of each member.
    pub member_weights: Vec<f32>,
    /// One key for each pair of members.
    pub sort_keys: Vec<u64>,
}

impl Scratch {
    /// Gathers `A` and `B`, and gathers `K` into `stacked_rows` from `first_key_row` on.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, pair: PairInputs, first_key_row: usize) {
        let (m, n, stride) = pair.get_shape();
        let dim = pair.values.column_count;
        self.a.reshape(m, dim);
        self.b.reshape(n, dim);
        self.stacked_rows.reshape(first_key_row + m, dim);
        self.parts.reshape(3, dim);
        let min_length = (first_key_row + m + TILE_ROWS) * stride + CACHE_LINE_LENGTH;
        if self.weights.len() < min_length {
            self.weights.resize(min_length, 0.0);
        }
        self.a.gather(simd, 0, pair.values, pair.first.rows, pair.first.scale);
        self.stacked_rows.gather(simd, first_key_row, pair.keys, pair.first.rows, pair.first.scale);
        self.b.gather(simd, 0, pair.values, pair.second.rows, pair.second.scale);
    }
}
