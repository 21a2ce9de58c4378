//! The denominator of a softmax over many candidates.

use burn::tensor::{Tensor, TensorData};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::fused::{self, BackwardPass, Kernel, MatrixView, fill_chunks, simd};

/// The minimum number of rows in a parallel chunk.
const CHUNK_ROWS: usize = 64;

/// Computes `ln Σⱼ exp(xᵢⱼ)` for each row of `input`, as `[rows, 1]`, without overflow.
///
/// # Panics
/// Panics if `input` has no columns.
pub fn log_sum_exp(input: Tensor<2>) -> Tensor<2> {
    fused::apply(LogSumExp, [input])
}

#[derive(Debug)]
struct LogSumExp;

impl Kernel<1> for LogSumExp {
    type Saved = ();

    fn forward_reference(&self, [input]: [Tensor<2>; 1]) -> Tensor<2> {
        let maximum = input.clone().detach().max_dim(1);
        (input - maximum.clone()).exp().sum_dim(1).log() + maximum
    }

    fn forward(&self, [input]: [MatrixView; 1], _: bool) -> (TensorData, ()) {
        let rows = input.values.par_chunks(input.column_count).with_min_len(CHUNK_ROWS);
        let log_sums: Vec<f32> = rows.map(|row| pulp::Arch::new().dispatch(RowLogSumExp(row))).collect();
        (TensorData::new(log_sums, [input.row_count(), 1]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 1>, _: [bool; 1]) -> [Option<Vec<f32>>; 1] {
        let [input] = pass.inputs;
        let (input_gradient, _) =
            fill_chunks(input.values.len(), CHUNK_ROWS * input.column_count, |chunk_index, out| {
                for (row_index, out) in (chunk_index * CHUNK_ROWS..).zip(out.chunks_exact_mut(input.column_count)) {
                    let log_sum = pass.output.values[row_index];
                    let scale = pass.gradient.values[row_index];
                    pulp::Arch::new().dispatch(ScaledSoftmax { row: input.row(row_index), log_sum, scale, out });
                }
            });
        [Some(input_gradient)]
    }
}

struct RowLogSumExp<'a>(&'a [f32]);

impl WithSimd for RowLogSumExp<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let (vectors, tail) = S::as_simd_f32s(self.0);
        let mut maxima = simd.splat_f32s(tail.iter().copied().fold(f32::MIN, f32::max));
        for &x in vectors {
            maxima = simd.max_f32s(maxima, x);
        }
        let maximum = simd.reduce_max_f32s(maxima);
        let mut totals = simd.splat_f32s(0.0);
        for &x in vectors {
            totals = simd.add_f32s(totals, simd::exp(simd, simd.sub_f32s(x, simd.splat_f32s(maximum))));
        }
        maximum + (simd.reduce_sum_f32s(totals) + tail.iter().map(|x| (x - maximum).exp()).sum::<f32>()).ln()
    }
}

/// Writes the softmax of `row`, times `scale`, to `out`.
struct ScaledSoftmax<'a> {
    row: &'a [f32],
    log_sum: f32,
    scale: f32,
    out: &'a mut [f32],
}

impl WithSimd for ScaledSoftmax<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (vectors, tail) = S::as_simd_f32s(self.row);
        let (out, out_tail) = S::as_mut_simd_f32s(self.out);
        let log_sum = simd.splat_f32s(self.log_sum);
        let scale = simd.splat_f32s(self.scale);
        for (out, &x) in out.iter_mut().zip(vectors) {
            *out = simd.mul_f32s(scale, simd::exp(simd, simd.sub_f32s(x, log_sum)));
        }
        out_tail.iter_mut().zip(tail).for_each(|(out, x)| *out = self.scale * (x - self.log_sum).exp());
    }
}
