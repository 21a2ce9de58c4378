//! The selection of a pair's highest-scoring pairs of members.

use pulp::Simd;

use super::{
    matmul::multiply_transposed,
    operation::{PairInputs, PairOperation, Scratch},
};

/// Selects the `slot_count` largest entries of `K Bᵀ`. Entry `(i, j)` is encoded as `i × max_context_size + j + 1`, and
/// zero marks an empty slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TopKSelection {
    pub slot_count: usize,
    pub max_context_size: usize,
}

impl PairOperation for TopKSelection {
    fn get_output_width(self, _: usize) -> usize {
        self.slot_count
    }

    #[inline(always)]
    fn forward<'a, S: Simd>(self, simd: S, scratch: &'a mut Scratch, pair: PairInputs, out: &mut [f32]) -> &'a [f32] {
        let (m, n, stride) = pair.get_shape();
        scratch.gather(simd, pair, 0);
        let Scratch { b, stacked_rows, weights: scores, sort_keys, .. } = scratch;
        multiply_transposed(simd, stacked_rows, 0..m, b, n, scores);
        sort_keys.resize(m * n, 0);
        for (i, (row_keys, scores)) in sort_keys.chunks_exact_mut(n).zip(scores.chunks_exact(stride)).enumerate() {
            for (j, (key, &score)) in row_keys.iter_mut().zip(scores).enumerate() {
                *key = u64::from(to_descending_key(score)) << 32 | (i * self.max_context_size + j + 1) as u64;
            }
        }
        if sort_keys.len() > self.slot_count {
            sort_keys.select_nth_unstable(self.slot_count);
        }
        for (out, &key) in out.iter_mut().zip(&*sort_keys) {
            *out = key as u32 as f32;
        }
        &scores[..m * stride]
    }
}

/// Maps `score` to an integer whose ascending order is the scores' descending order.
#[inline(always)]
fn to_descending_key(score: f32) -> u32 {
    if score.is_sign_negative() { score.to_bits() } else { score.to_bits() ^ (u32::MAX >> 1) }
}
