//! The product of two matrices.

use burn::{
    nn::Linear,
    tensor::{Tensor, TensorData},
};
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;

use crate::{
    fused::{self, BackwardPass, Kernel, MatrixView},
    parallel::{fill_chunks, get_chunk_rows, sum_partials},
};

/// The minimum length of a split of the inner dimension.
const MIN_SPLIT_LENGTH: usize = 2048;

/// Computes `left × right` at the current [`Precision`](crate::Precision). Burn's own product always rounds its inputs
/// to TF32, about three decimal digits, on a GPU that has tensor cores.
///
/// # Panics
/// Panics unless `left` has as many columns as `right` has rows.
pub fn matmul(left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    assert_eq!(left.dims()[1], right.dims()[0], "left must have as many columns as right has rows");
    fused::apply(MatmulKernel, [left, right])
}

/// Applies Burn's linear `layer` to `input` through [`matmul`].
///
/// # Panics
/// Panics unless `input` has as many columns as the layer's weight has rows.
pub fn linear(layer: &Linear, input: Tensor<2>) -> Tensor<2> {
    let output = matmul(input, layer.weight.val());
    layer.bias.iter().fold(output, |output, bias| output + bias.val().unsqueeze())
}

pub(crate) fn view_matrix(values: &[f32], column_count: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / column_count, column_count)
}

/// Adds `left × right` to the row-major matrix `out`.
pub(crate) fn add_product(out: &mut [f32], left: MatRef<f32>, right: MatRef<f32>) {
    let out = MatMut::from_row_major_slice_mut(out, left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(out, Accum::Add, left, right, 1.0, Par::Seq);
}

/// Computes `left × right`, row-major, on all threads.
pub(crate) fn multiply_parallel(left: MatRef<f32>, right: MatRef<f32>) -> Vec<f32> {
    let row_count = left.nrows();
    let inner_length = left.ncols();
    let column_count = right.ncols();
    // A weight's gradient has few rows and a long inner dimension, so the threads split the inner dimension (split-k).
    if inner_length >= (2 * MIN_SPLIT_LENGTH).max(4 * row_count) {
        let split_length = get_chunk_rows(inner_length).max(MIN_SPLIT_LENGTH);
        let partials = (0..inner_length).into_par_iter().step_by(split_length).map(|start| {
            let mut partial = vec![0.0; row_count * column_count];
            let length = split_length.min(inner_length - start);
            add_product(&mut partial, left.subcols(start, length), right.subrows(start, length));
            partial
        });
        return sum_partials(partials.collect(), row_count * column_count);
    }
    let chunk_rows = if inner_length >= MIN_SPLIT_LENGTH / 4 {
        get_chunk_rows(row_count).min(row_count.div_ceil(2))
    } else {
        get_chunk_rows(row_count)
    };
    let fill = |chunk_index: usize, out: &mut [f32]| {
        add_product(out, left.subrows(chunk_index * chunk_rows, out.len() / column_count), right)
    };
    fill_chunks(row_count * column_count, chunk_rows * column_count, fill).0
}

#[derive(Debug)]
struct MatmulKernel;

impl Kernel<2> for MatmulKernel {
    type Saved = ();

    fn forward_reference(&self, [left, right]: [Tensor<2>; 2]) -> Tensor<2> {
        left.matmul(right)
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 2]) -> Option<Tensor<2>> {
        crate::gpu::apply(crate::gpu::Matmul, inputs)
    }

    fn forward(&self, inputs: [MatrixView; 2], _: bool) -> (TensorData, ()) {
        let [left, right] = inputs.map(|input| view_matrix(input.values, input.column_count));
        (TensorData::new(multiply_parallel(left, right), [left.nrows(), right.ncols()]), ())
    }

    fn backward(
        &self,
        pass: BackwardPass<(), 2>,
        [needs_left_gradient, needs_right_gradient]: [bool; 2],
    ) -> [Option<Vec<f32>>; 2] {
        let [left, right] = pass.inputs.map(|input| view_matrix(input.values, input.column_count));
        let gradient = view_matrix(pass.gradient.values, pass.gradient.column_count);
        let gradients = rayon::join(
            || needs_left_gradient.then(|| multiply_parallel(gradient, right.transpose())),
            || needs_right_gradient.then(|| multiply_parallel(left.transpose(), gradient)),
        );
        gradients.into()
    }
}
