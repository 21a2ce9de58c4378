//! Batch normalisation fused with the following hyperbolic tangent, in two passes over the matrix in each direction.

use burn::tensor::{Tensor, TensorData};
use rayon::prelude::*;

use crate::{
    fused::{self, BackwardPass, Kernel, MatrixView},
    parallel::{fill_chunks, get_cache_chunk_rows, sum_partials},
    tanh,
};

const EPSILON: f32 = 1e-8;

/// Computes `tanh(x̂ ⊙ gain + shift)`, where `x̂` is `input`, `[rows, d]`, with each column standardised to mean zero
/// and variance one.
///
/// # Panics
/// Panics unless `gain` and `shift` are `[1, d]`.
pub fn batch_norm_tanh(input: Tensor<2>, gain: Tensor<2>, shift: Tensor<2>) -> Tensor<2> {
    assert_eq!([gain.dims(), shift.dims()], [[1, input.dims()[1]]; 2], "gain and shift must be [1, d]");
    fused::apply(BatchNormTanh, [input, gain, shift])
}

#[derive(Debug)]
struct BatchNormTanh;

impl Kernel<3> for BatchNormTanh {
    /// Each column's mean, and the reciprocal of its standard deviation.
    type Saved = [Vec<f32>; 2];

    fn forward_reference(&self, [input, gain, shift]: [Tensor<2>; 3]) -> Tensor<2> {
        let centred = input.clone() - input.mean_dim(0);
        let deviation = (centred.clone().square().mean_dim(0) + EPSILON).sqrt();
        (centred * (gain / deviation) + shift).tanh()
    }

    fn forward(&self, [input, gain, shift]: [MatrixView; 3], _: bool) -> (TensorData, Self::Saved) {
        let row_count = input.row_count();
        let dim = input.column_count;
        let means = compute_column_means(input, dim, |row, sums| {
            sums.iter_mut().zip(input.row(row)).for_each(|(sum, x)| *sum += x);
        });
        let variances = compute_column_means(input, dim, |row, sums| {
            sums.iter_mut().zip(input.row(row)).zip(&means).for_each(|((sum, x), mean)| *sum += (x - mean).powi(2));
        });
        let inverse_deviations = Vec::from_iter(variances.iter().map(|variance| (variance + EPSILON).sqrt().recip()));
        let output = fill_rows(input, |row, out| {
            let [x, means, inverse_deviations, gain, shift] =
                [input.row(row), &means, &inverse_deviations, gain.values, shift.values].map(|row| &row[..out.len()]);
            for k in 0..out.len() {
                out[k] = (x[k] - means[k]) * inverse_deviations[k] * gain[k] + shift[k];
            }
            tanh::apply_tanh_in_place(out);
        });
        (TensorData::new(output, [row_count, dim]), [means, inverse_deviations])
    }

    /// With `g` the gradient before the tangent, the input's is `(g − mean(g) − x̂ mean(g ⊙ x̂)) ⊙ gain / deviation`.
    fn backward(&self, pass: BackwardPass<Self::Saved, 3>, _: [bool; 3]) -> [Option<Vec<f32>>; 3] {
        let [input, gain, _] = pass.inputs;
        let [means, inverse_deviations] = pass.saved;
        let dim = pass.inputs[0].column_count;
        let terms = |row| {
            let normalised = input
                .row(row)
                .iter()
                .zip(means)
                .zip(inverse_deviations)
                .map(|((x, mean), inverse_deviation)| (x - mean) * inverse_deviation);
            normalised.zip(
                pass.output
                    .row(row)
                    .iter()
                    .zip(pass.gradient.row(row))
                    .map(|(y, output_gradient)| output_gradient * (1.0 - y * y)),
            )
        };
        let gradient_means = compute_column_means(input, 2 * dim, |row, sums| {
            let (projection, mean_gradient) = sums.split_at_mut(dim);
            for ((projection, mean_gradient), (normalised, gradient)) in
                projection.iter_mut().zip(mean_gradient).zip(terms(row))
            {
                (*projection, *mean_gradient) = (*projection + gradient * normalised, *mean_gradient + gradient);
            }
        });
        let (projection, mean_gradient) = gradient_means.split_at(dim);
        let scales = Vec::from_iter(
            gain.values.iter().zip(inverse_deviations).map(|(gain, inverse_deviation)| gain * inverse_deviation),
        );
        let input_gradient = fill_rows(input, |row, out| {
            let statistics = projection.iter().zip(mean_gradient).zip(&scales);
            for ((out, (normalised, gradient)), ((projection, mean_gradient), scale)) in
                out.iter_mut().zip(terms(row)).zip(statistics)
            {
                *out = (gradient - mean_gradient - normalised * projection) * scale;
            }
        });
        let to_sums = |means: &[f32]| means.iter().map(|mean| mean * input.row_count() as f32).collect();
        [input_gradient, to_sums(projection), to_sums(mean_gradient)].map(Some)
    }
}

/// Returns the means, over the rows of `matrix`, of the `width` values that `add_row` accumulates for each row.
fn compute_column_means(matrix: MatrixView, width: usize, add_row: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
    let row_count = matrix.row_count();
    let chunk_rows = get_cache_chunk_rows(matrix.column_count);
    let partials = (0..row_count).into_par_iter().step_by(chunk_rows).map(|first_row| {
        let mut sums = vec![0.0; width];
        (first_row..row_count.min(first_row + chunk_rows)).for_each(|row| add_row(row, &mut sums));
        sums
    });
    sum_partials(partials.collect(), width).into_iter().map(|sum| sum / row_count as f32).collect()
}

/// Returns a matrix in the shape of `matrix`, each row of which `fill_row` writes.
fn fill_rows(matrix: MatrixView, fill_row: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
    let dim = matrix.column_count;
    let chunk_rows = get_cache_chunk_rows(matrix.column_count);
    let fill_chunk = |chunk_index: usize, out: &mut [f32]| {
        (chunk_index * chunk_rows..).zip(out.chunks_exact_mut(dim)).for_each(|(row, out)| fill_row(row, out))
    };
    fill_chunks(matrix.values.len(), chunk_rows * dim, fill_chunk).0
}
