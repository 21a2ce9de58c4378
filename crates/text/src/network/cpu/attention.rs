//! Multi-head self-attention within one text, as two matrix products for each head.

use pairlink_nn::fused::simd;
use pulp::Simd;

use super::matmul::{PackedMatrix, Strided, add_product};
use crate::config::BertConfig;

/// The scores of this many queries stay in the cache between the two products.
const QUERY_BLOCK_ROWS: usize = 24;

/// The buffers of one head.
#[derive(Default)]
pub(super) struct Attention {
    keys: PackedMatrix,
    values: PackedMatrix,
    scores: Vec<f32>,
}

impl Attention {
    /// Adds the attention of the text `projected`, `[tokens, 3 × hidden_size]`, to `output`, `[tokens, hidden_size]`.
    #[inline(always)]
    pub fn apply<S: Simd>(&mut self, simd: S, projected: &[f32], config: &BertConfig, output: &mut [f32]) {
        let hidden_size = config.hidden_size;
        let head_size = hidden_size / config.head_count;
        let token_count = output.len() / hidden_size;
        let padded_count = token_count.next_multiple_of(S::F32_LANES);
        let stride = 3 * hidden_size;
        let view_from = |offset: usize| Strided { values: &projected[offset..], stride };
        for head_start in (0..hidden_size).step_by(head_size) {
            self.keys.pack_transposed::<S>(view_from(hidden_size + head_start), head_size, token_count);
            self.values.pack::<S>(view_from(2 * hidden_size + head_start), token_count, head_size);
            for first_row in (0..token_count).step_by(QUERY_BLOCK_ROWS) {
                let row_count = QUERY_BLOCK_ROWS.min(token_count - first_row);
                self.scores.clear();
                self.scores.resize(row_count * padded_count, 0.0);
                let scores = Strided { values: &mut self.scores[..], stride: padded_count };
                add_product(simd, view_from(first_row * stride + head_start), row_count, &self.keys, scores);
                for row in self.scores.chunks_exact_mut(padded_count) {
                    row[token_count..].fill(f32::MIN);
                    apply_softmax(simd, S::as_mut_simd_f32s(row).0, (head_size as f32).sqrt().recip());
                }
                let weights = Strided { values: &self.scores[..], stride: padded_count };
                let head = Strided { values: &mut output[first_row * hidden_size + head_start..], stride: hidden_size };
                add_product(simd, weights, row_count, &self.values, head);
            }
        }
    }
}

/// Replaces `scores` by `softmax(scale × scores)`.
#[inline(always)]
fn apply_softmax<S: Simd>(simd: S, scores: &mut [S::f32s], scale: f32) {
    let mut max = simd.splat_f32s(f32::MIN);
    for &score in &*scores {
        max = simd.max_f32s(max, score);
    }
    let max = simd.splat_f32s(simd.reduce_max_f32s(max));
    let mut total = simd.splat_f32s(0.0);
    for score in &mut *scores {
        *score = simd::exp(simd, simd.mul_f32s(simd.sub_f32s(*score, max), simd.splat_f32s(scale)));
        total = simd.add_f32s(total, *score);
    }
    let reciprocal = simd.splat_f32s(simd.reduce_sum_f32s(total).recip());
    for score in scores {
        *score = simd.mul_f32s(*score, reciprocal);
    }
}
