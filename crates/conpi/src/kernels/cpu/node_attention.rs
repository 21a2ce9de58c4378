//! CONPI-node: each context is pooled by its own softmax.
//!
//! The interactions are stored as `U = 1 + tanh(K Bᵀ)`. A softmax is invariant to the shift, and with no negative
//! entry, padding with zeros changes neither a sum nor a maximum.

use pairlink_numeric::dot;
use pulp::Simd;

use super::{
    matmul::{StridedMatrix, multiply_strided, multiply_transposed},
    operation::{DifferentiablePairOperation, PairBackwardPass, PairInputs, PairOperation, Scratch},
    padded_matrix::{CACHE_LINE_LENGTH, PaddedMatrix},
    simd,
};
use crate::Pooling;

impl Pooling {
    #[inline(always)]
    fn combine<S: Simd>(self, simd: S, a: S::f32s, b: S::f32s) -> S::f32s {
        match self {
            Self::Mean => simd.add_f32s(a, b),
            Self::Max => simd.max_f32s(a, b),
        }
    }

    /// Returns the factor that turns `count` combined interactions into their pooled score.
    #[inline(always)]
    fn get_scale(self, count: usize) -> f32 {
        match self {
            Self::Mean => 1.0 / count as f32,
            Self::Max => 1.0,
        }
    }

    /// Reduces each row and each column of `U` into `pooled`, and writes the members' attention to `member_weights`.
    /// Returns the offset at which the second context starts in both.
    #[inline(always)]
    fn compute_weights<S: Simd>(
        self,
        simd: S,
        pair: PairInputs,
        u: &[f32],
        pooled: &mut Vec<f32>,
        member_weights: &mut Vec<f32>,
    ) -> usize {
        let (m, n, stride) = pair.get_shape();
        let second_offset = m.next_multiple_of(CACHE_LINE_LENGTH);
        pooled.clear();
        pooled.resize(second_offset + n.next_multiple_of(CACHE_LINE_LENGTH), 0.0);
        let (rows, columns) = pooled.split_at_mut(second_offset);
        let columns = S::as_mut_simd_f32s(columns).0;
        for (i, row) in rows[..m].iter_mut().enumerate() {
            let (vectors, tail) = S::as_simd_f32s(&u[i * stride..][..n]);
            let mut total = simd.partial_load_f32s(tail);
            if !tail.is_empty() {
                columns[vectors.len()] = self.combine(simd, columns[vectors.len()], total);
            }
            for (column, &entry) in columns.iter_mut().zip(vectors) {
                *column = self.combine(simd, *column, entry);
                total = self.combine(simd, total, entry);
            }
            *row = if self == Self::Mean { simd.reduce_sum_f32s(total) } else { simd.reduce_max_f32s(total) };
        }
        member_weights.clone_from(pooled);
        let (rows, columns) = member_weights.split_at_mut(second_offset);
        for (member_weights, member_count, other_count) in [(rows, m, n), (columns, n, m)] {
            let factor = self.get_scale(other_count);
            for weight in &mut *member_weights {
                *weight *= factor;
            }
            member_weights[member_count..].fill(f32::NEG_INFINITY);
            simd::softmax(simd, member_weights);
        }
        second_offset
    }
}

impl PairOperation for Pooling {
    /// Returns `U`.
    #[inline(always)]
    fn forward<'a, S: Simd>(self, simd: S, scratch: &'a mut Scratch, pair: PairInputs, out: &mut [f32]) -> &'a [f32] {
        let (m, n, stride) = pair.get_shape();
        let dim = pair.values.column_count;
        scratch.gather(simd, pair, 0);
        let Scratch { a, b, stacked_rows, weights: u, pooled, member_weights, .. } = scratch;

        multiply_transposed(simd, stacked_rows, 0..m, b, n, u);
        for entry in S::as_mut_simd_f32s(&mut u[..(m * stride).next_multiple_of(CACHE_LINE_LENGTH)]).0 {
            *entry = simd.add_f32s(simd::tanh(simd, *entry), simd.splat_f32s(1.0));
        }
        let second_offset = self.compute_weights(simd, pair, u, pooled, member_weights);

        let (left, remaining) = out.split_at_mut(dim);
        let (right, product) = remaining.split_at_mut(dim);
        for (h, members, member_weights) in
            [(&mut *left, &*a, &member_weights[..m]), (&mut *right, &*b, &member_weights[second_offset..][..n])]
        {
            for (row, &weight) in member_weights.iter().enumerate() {
                simd::add_scaled(simd, h, weight, members.rows(row, 1));
            }
        }
        for ((product, left), right) in product.iter_mut().zip(&*left).zip(&*right) {
            *product = left * right;
        }
        &u[..m * stride]
    }
}

impl DifferentiablePairOperation for Pooling {
    fn get_pooling(self) -> Option<Self> {
        Some(self)
    }

    /// With the output's gradient split as `[gₗ ; gᵣ ; gₕ]`, `α` the attention, and `r` and `c` the pooled rows and
    /// columns, the first context has these gradients, and the second has the symmetric ones:
    ///
    /// ```text
    /// dh = gₗ + gₕ ⊙ h′         drᵢ = αᵢ dh·(Aᵢ − h)      dAᵢ = αᵢ dh
    /// dSᵢⱼ = Uᵢⱼ (2 − Uᵢⱼ) (drᵢ ∂rᵢ/∂Uᵢⱼ + dcⱼ ∂cⱼ/∂Uᵢⱼ)      dK = dS B      dB += dSᵀ K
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
        let dim = pair.values.column_count;
        let u = pass.attention;
        scratch.gather(simd, pair, 0);
        let Scratch { a, b, stacked_rows, parts, weights, pooled, member_weights, .. } = scratch;
        let second_offset = self.compute_weights(simd, pair, u, pooled, member_weights);

        // The gradients of the pooled scores overwrite those scores, after the argmax indices are computed from them.
        let scores = &mut weights[..m * stride];
        let argmax_indices =
            if self == Self::Max { find_argmax_indices(pair, u, pooled, second_offset) } else { Vec::new() };
        for (side, members, offset, member_count, other_count) in [(0, &*a, 0, m, n), (1, &*b, second_offset, n, m)] {
            let dh = parts.rows_mut(side, 1);
            let h = &pass.output[side * dim..][..dim];
            let other_pooled = &pass.output[(1 - side) * dim..][..dim];
            let product_terms = pass.gradient[2 * dim..].iter().zip(other_pooled);
            for ((dh, direct), (product, other_pooled)) in
                dh.iter_mut().zip(&pass.gradient[side * dim..]).zip(product_terms)
            {
                *dh = direct + product * other_pooled;
            }
            dh[dim..].fill(0.0);
            let mean = dot(&dh[..dim], h);
            let factor = self.get_scale(other_count);
            for row in 0..member_count {
                let member_gradient = dot(&dh[..dim], &members.rows(row, 1)[..dim]);
                pooled[offset + row] = factor * member_weights[offset + row] * (member_gradient - mean);
            }
        }
        let (row_gradients, column_gradients) = pooled.split_at(second_offset);
        match self {
            Self::Mean => {
                for ((scores, u), row_gradient) in
                    scores.chunks_exact_mut(stride).zip(u.chunks_exact(stride)).zip(row_gradients)
                {
                    for ((score, u), column_gradient) in scores.iter_mut().zip(u).zip(column_gradients) {
                        *score = (row_gradient + column_gradient) * u * (2.0 - u);
                    }
                }
            }
            Self::Max => {
                scores.fill(0.0);
                for (&entry_index, pooled_gradient) in
                    argmax_indices.iter().zip(row_gradients[..m].iter().chain(column_gradients))
                {
                    scores[entry_index] += pooled_gradient * u[entry_index] * (2.0 - u[entry_index]);
                }
            }
        }

        let scores = StridedMatrix::new(weights, m, n);
        if !pass.needs_value_gradient {
            return multiply_strided(simd, scores, b, out, first_row);
        }
        multiply_strided(simd, scores, b, out, first_row + m);
        multiply_strided(simd, scores.transpose(), stacked_rows, out, first_row + 2 * m);
        let width = parts.width();
        for (i, &weight) in member_weights[..m].iter().enumerate() {
            simd::load_scaled(simd, out.row_mut::<S>(first_row + i), weight, &parts.rows(0, 1)[..width]);
        }
        for (j, &weight) in member_weights[second_offset..][..n].iter().enumerate() {
            simd::add_scaled(simd, &mut out.rows_mut(first_row + 2 * m + j, 1)[..width], weight, parts.rows(1, 1));
        }
    }
}

/// Returns the index in `u` of the maximum of each row and then of each column, given those maxima in `pooled`.
#[inline(always)]
fn find_argmax_indices(pair: PairInputs, u: &[f32], pooled: &[f32], second_offset: usize) -> Vec<usize> {
    let (m, n, stride) = pair.get_shape();
    let mut indices = Vec::with_capacity(m + n);
    let mut column_argmax = vec![0u32; n];
    for (i, &row_max) in pooled[..m].iter().enumerate() {
        // Branch-free, so that the compiler vectorises it.
        let mut row_argmax = 0;
        for (j, ((&entry, &column_max), row)) in
            u[i * stride..][..n].iter().zip(&pooled[second_offset..]).zip(&mut column_argmax).enumerate()
        {
            row_argmax = row_argmax.max(if entry == row_max { j as u32 } else { 0 });
            *row = if entry == column_max { i as u32 } else { *row };
        }
        indices.push(i * stride + row_argmax as usize);
    }
    indices.extend(column_argmax.into_iter().enumerate().map(|(j, i)| i as usize * stride + j));
    indices
}
