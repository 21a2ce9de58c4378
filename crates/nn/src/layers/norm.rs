//! A residual connection and the layer normalisation that follows it.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData},
};
use pairlink_numeric::dot;
use pulp::{Simd, WithSimd};

use crate::{
    fused::{self, BackwardPass, Kernel, MatrixView, simd},
    parallel::{fill_chunks, get_chunk_rows, sum_partials},
};

const EPSILON: f32 = 1e-5;

/// Layer normalisation of the sum of two inputs (a transformer's "add and norm").
#[derive(Module, Debug)]
pub struct ResidualNorm {
    /// The gain in row 0 and the bias in row 1, `[2, d]`.
    pub scale: Param<Tensor<2>>,
}

impl ResidualNorm {
    /// Creates an untrained layer for rows of size `dim`.
    pub fn new(dim: usize, device: &Device) -> Self {
        let scale = Tensor::cat(vec![Tensor::ones([1, dim], device), Tensor::zeros([1, dim], device)], 0);
        Self { scale: Param::from_tensor(scale) }
    }

    /// Standardises each row of `first + second` to mean zero and variance one, and then applies the gain and the bias.
    ///
    /// # Panics
    /// Panics unless `first` and `second` are both `[rows, d]`.
    pub fn forward(&self, first: Tensor<2>, second: Tensor<2>) -> Tensor<2> {
        apply_residual_norm(first, second, self.scale.val(), EPSILON)
    }
}

/// Computes [`ResidualNorm::forward`] with the gain and bias in `scale`, and with `epsilon` added to each variance.
///
/// # Panics
/// Panics unless `first` and `second` are both `[rows, d]`, and `scale` is `[2, d]`.
pub fn apply_residual_norm(first: Tensor<2>, second: Tensor<2>, scale: Tensor<2>, epsilon: f32) -> Tensor<2> {
    assert!(
        first.dims() == second.dims() && scale.dims() == [2, first.dims()[1]],
        "first and second must be [rows, d], and scale [2, d]"
    );
    fused::apply(ResidualNormKernel { epsilon }, [first, second, scale])
}

#[derive(Debug)]
struct ResidualNormKernel {
    epsilon: f32,
}

impl Kernel<3> for ResidualNormKernel {
    type Saved = ();

    fn forward_reference(&self, [first, second, scale]: [Tensor<2>; 3]) -> Tensor<2> {
        let sum = first + second;
        let centred = sum.clone() - sum.mean_dim(1);
        let deviation = (centred.clone().square().mean_dim(1) + self.epsilon).sqrt();
        centred / deviation * scale.clone().narrow(0, 0, 1) + scale.narrow(0, 1, 1)
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 3]) -> Option<Tensor<2>> {
        crate::gpu::apply(crate::gpu::layers::ResidualNormKernel(self.epsilon), inputs)
    }

    fn forward(&self, inputs: [MatrixView; 3], _: bool) -> (TensorData, ()) {
        let (output, _) = run_chunks(inputs, None, self.epsilon);
        (TensorData::new(output, [inputs[0].row_count(), inputs[0].column_count]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 3>, _: [bool; 3]) -> [Option<Vec<f32>>; 3] {
        let (sum_gradient, scale_partials) = run_chunks(pass.inputs, Some(pass.gradient), self.epsilon);
        [sum_gradient.clone(), sum_gradient, sum_partials(scale_partials, pass.inputs[2].values.len())].map(Some)
    }
}

/// Returns the output if `gradient` is `None`. Otherwise returns the gradient of the sum, and each chunk's partial
/// gradient of the scale.
fn run_chunks(inputs: [MatrixView; 3], gradient: Option<MatrixView>, epsilon: f32) -> (Vec<f32>, Vec<Vec<f32>>) {
    let MatrixView { values, column_count } = inputs[0];
    let chunk_rows = get_chunk_rows(values.len() / column_count);
    fill_chunks(values.len(), chunk_rows * column_count, |chunk_index, out| {
        pulp::Arch::new().dispatch(NormChunk { inputs, gradient, epsilon, first_row: chunk_index * chunk_rows, out })
    })
}

struct NormChunk<'a> {
    inputs: [MatrixView<'a>; 3],
    gradient: Option<MatrixView<'a>>,
    epsilon: f32,
    first_row: usize,
    out: &'a mut [f32],
}

impl WithSimd for NormChunk<'_> {
    type Output = Vec<f32>;

    /// The backward pass recomputes the normalised rows, which is faster than saving them.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let Self { inputs: [first, second, scale], gradient, epsilon, first_row, out } = self;
        let dim = scale.column_count;
        let inverse_dim = (scale.column_count as f32).recip();
        let gain = &scale.row(0)[..dim];
        let bias = &scale.row(1)[..dim];
        let mut scale_gradient = vec![0.0; 2 * dim];
        let mut centred = vec![0.0; dim];
        let (gain_gradient, bias_gradient) = scale_gradient.split_at_mut(dim);
        for (row, out) in (first_row..).zip(out.chunks_exact_mut(dim)) {
            for (sum, (a, b)) in centred.iter_mut().zip(first.row(row).iter().zip(second.row(row))) {
                *sum = a + b;
            }
            let mean = simd::sum(simd, &centred) * inverse_dim;
            for x in &mut centred {
                *x -= mean;
            }
            let inverse_deviation = (dot(&centred, &centred) * inverse_dim + epsilon).sqrt().recip();
            let Some(gradient) = gradient.map(|gradient_matrix| &gradient_matrix.row(row)[..dim]) else {
                for k in 0..dim {
                    out[k] = centred[k] * inverse_deviation * gain[k] + bias[k];
                }
                continue;
            };
            for k in 0..dim {
                out[k] = gradient[k] * gain[k];
                gain_gradient[k] += gradient[k] * centred[k] * inverse_deviation;
                bias_gradient[k] += gradient[k];
            }
            let mean_gradient = simd::sum(simd, out) * inverse_dim;
            let projection = dot(out, &centred) * inverse_dim * inverse_deviation * inverse_deviation;
            for k in 0..dim {
                out[k] = (out[k] - mean_gradient - centred[k] * projection) * inverse_deviation;
            }
        }
        scale_gradient
    }
}
