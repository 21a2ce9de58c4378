//! CONPI-pair: one softmax over all the pairs of members.

use pairlink_numeric::dot;
use pulp::Simd;

use super::{
    matmul::{StridedMatrix, multiply_strided, multiply_transposed},
    operation::{DifferentiablePairOperation, PairBackwardPass, PairInputs, PairOperation, Scratch},
    padded_matrix::{CACHE_LINE_LENGTH, PaddedMatrix, TILE_ROWS},
    simd,
};

#[derive(Clone, Copy, Debug)]
pub(crate) struct PairAttention;

impl PairOperation for PairAttention {
    /// Returns `β`.
    #[inline(always)]
    fn forward<'a, S: Simd>(self, simd: S, scratch: &'a mut Scratch, pair: PairInputs, out: &mut [f32]) -> &'a [f32] {
        let (m, n, stride) = pair.get_shape();
        scratch.gather(simd, pair, 0);
        let Scratch { a, b, stacked_rows, parts, weights: beta, .. } = scratch;

        multiply_transposed(simd, stacked_rows, 0..m, b, n, beta);
        let padded_length = (m * stride).next_multiple_of(CACHE_LINE_LENGTH);
        for column in n..stride {
            for row in 0..m {
                beta[row * stride + column] = f32::NEG_INFINITY;
            }
        }
        beta[m * stride..padded_length].fill(f32::NEG_INFINITY);
        simd::softmax(simd, &mut beta[..padded_length]);
        multiply_strided(simd, StridedMatrix::new(beta, m, n), b, stacked_rows, 0);

        let vector_count = a.width() / S::F32_LANES;
        let totals = &mut S::as_mut_simd_f32s(parts.rows_mut(0, 3)).0[..3 * vector_count];
        totals.fill(simd.splat_f32s(0.0));
        let (left, remaining) = totals.split_at_mut(vector_count);
        let (right, product) = remaining.split_at_mut(vector_count);
        for i in 0..m {
            let row_weight = simd.splat_f32s(simd::sum(simd, &beta[i * stride..][..stride]));
            let a = &a.row::<S>(i)[..vector_count];
            let attended = &stacked_rows.row::<S>(i)[..vector_count];
            for k in 0..vector_count {
                left[k] = simd.mul_add_e_f32s(row_weight, a[k], left[k]);
                right[k] = simd.add_f32s(attended[k], right[k]);
                product[k] = simd.mul_add_e_f32s(a[k], attended[k], product[k]);
            }
        }
        for (out, part) in out.chunks_exact_mut(pair.values.column_count).zip([left, right, product]) {
            simd::add_scaled(simd, out, 1.0, bytemuck::cast_slice(part));
        }
        &beta[..m * stride]
    }
}

impl DifferentiablePairOperation for PairAttention {
    /// With the output's gradient split as `[gₗ ; gᵣ ; gₕ]`, and `Qᵢ = Aᵢ ⊙ gₕ + gᵣ`:
    ///
    /// ```text
    /// dSᵢⱼ = βᵢⱼ (Qᵢ·Bⱼ + gₗ·Aᵢ − g·z)      dK = dS B
    /// dAᵢ = gₕ ⊙ (β B)ᵢ + gₗ Σⱼ βᵢⱼ          dB = βᵀ Q + dSᵀ K
    /// ```
    #[inline(always)]
    fn backward<S: Simd>(
        self,
        simd: S,
        scratch: &mut Scratch,
        pair: PairInputs,
        pass: PairBackwardPass,
        out: &mut PaddedMatrix,
        first_row: usize,
    ) {
        let (m, n, stride) = pair.get_shape();
        scratch.gather(simd, pair, m);
        let Scratch { a, b, stacked_rows, parts, weights, member_weights: offsets, .. } = scratch;
        for (row, part) in pass.gradient.chunks_exact(pair.values.column_count).enumerate() {
            simd::load_scaled(simd, parts.row_mut::<S>(row), 1.0, part);
        }
        let vector_count = a.width() / S::F32_LANES;
        let left = &parts.row::<S>(0)[..vector_count];
        let right = &parts.row::<S>(1)[..vector_count];
        let product = &parts.row::<S>(2)[..vector_count];

        let mean = dot(pass.gradient, pass.output);
        // For each member of the first context, the term of the gradient of `β` that is constant along its row.
        offsets.resize(m, 0.0);
        for (i, offset) in offsets.iter_mut().enumerate() {
            let a = &a.row::<S>(i)[..vector_count];
            let q = &mut stacked_rows.row_mut::<S>(i)[..vector_count];
            let mut total = simd.splat_f32s(0.0);
            for k in 0..vector_count {
                q[k] = simd.mul_add_e_f32s(a[k], product[k], right[k]);
                total = simd.mul_add_e_f32s(a[k], left[k], total);
            }
            *offset = simd.reduce_sum_f32s(total) - mean;
        }
        let (beta, scores) = weights.split_at_mut(m * stride);
        beta.copy_from_slice(pass.attention);
        multiply_transposed(simd, stacked_rows, 0..m, b, n, scores);
        for ((scores, beta), &offset) in scores.chunks_exact_mut(stride).zip(beta.chunks_exact(stride)).zip(&*offsets) {
            for (scores, beta) in scores.as_chunks_mut::<TILE_ROWS>().0.iter_mut().zip(beta.as_chunks::<TILE_ROWS>().0)
            {
                *scores = std::array::from_fn(|j| beta[j] * (scores[j] + offset));
            }
        }
        if !pass.needs_value_gradient {
            return multiply_strided(simd, StridedMatrix::new(scores, m, n), b, out, first_row);
        }

        let stacked = StridedMatrix::new(weights, 2 * m, n);
        multiply_strided(simd, stacked, b, out, first_row);
        multiply_strided(simd, stacked.transpose(), stacked_rows, out, first_row + 2 * m);
        for i in 0..m {
            let row_weight = simd.splat_f32s(simd::sum(simd, &weights[i * stride..][..stride]));
            let attended = &mut out.row_mut::<S>(first_row + i)[..vector_count];
            for k in 0..vector_count {
                attended[k] = simd.mul_add_e_f32s(attended[k], product[k], simd.mul_f32s(row_weight, left[k]));
            }
        }
    }
}
