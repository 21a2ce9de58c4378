//! A matrix product fused with its bias and activation, in cache-sized chunks of rows.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData, activation::gelu_approximate},
};
use pairlink_core::Rng;
use pulp::{Simd, WithSimd};

use crate::{
    Activation,
    fused::{self, BackwardPass, Kernel, MatrixView, simd},
    matmul::{add_product, multiply_parallel, view_matrix},
    parallel::{fill_chunks, get_chunk_rows},
    sample_uniform_tensor,
};

/// Computes `activation(input × weightᵀ + bias)`, where `input` is `[rows, input_dim]` and `bias` is `[1, output_dim]`.
///
/// # Panics
/// Panics unless `weight` is `[output_dim, input_dim]`.
pub fn apply_dense(input: Tensor<2>, weight: Tensor<2>, bias: Tensor<2>, activation: Activation) -> Tensor<2> {
    assert_eq!(weight.dims(), [bias.dims()[1], input.dims()[1]], "weight must be [output_dim, input_dim]");
    fused::apply(activation, [input, weight, bias])
}

/// A fully connected layer, which runs as [`apply_dense`].
#[derive(Module, Debug)]
pub struct Dense {
    /// `[output_dim, input_dim]`.
    pub weight: Param<Tensor<2>>,
    /// `[1, output_dim]`.
    pub bias: Param<Tensor<2>>,
}

impl Dense {
    /// Creates an untrained layer, whose weights are uniform in `±1 / √input_dim`.
    pub fn new(input_dim: usize, output_dim: usize, rng: &mut Rng, device: &Device) -> Self {
        Self {
            weight: Param::from_tensor(sample_uniform_tensor(
                [output_dim, input_dim],
                (input_dim as f32).sqrt().recip(),
                rng,
                device,
            )),
            bias: Param::from_tensor(Tensor::zeros([1, output_dim], device)),
        }
    }

    /// Maps `input`, `[rows, input_dim]`, to `[rows, output_dim]`.
    ///
    /// # Panics
    /// Panics if `input` does not have `input_dim` columns.
    pub fn forward(&self, input: Tensor<2>, activation: Activation) -> Tensor<2> {
        apply_dense(input, self.weight.val(), self.bias.val(), activation)
    }
}

impl Kernel<3> for Activation {
    /// The activation's derivative at each output, by chunk.
    type Saved = Vec<Vec<f32>>;

    fn forward_reference(&self, [input, weight, bias]: [Tensor<2>; 3]) -> Tensor<2> {
        let output = input.matmul(weight.transpose()) + bias;
        match self {
            Self::None => output,
            Self::Gelu => gelu_approximate(output),
        }
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 3]) -> Option<Tensor<2>> {
        let is_tracked = inputs.iter().any(|input| input.device().is_autodiff());
        crate::gpu::apply(crate::gpu::DenseLayer { activation: *self, is_tracked }, inputs)
    }

    fn forward(&self, [input, weight, bias]: [MatrixView; 3], needs_backward: bool) -> (TensorData, Self::Saved) {
        let input_dim = input.column_count;
        let output_dim = bias.column_count;
        let row_count = input.row_count();
        let chunk_rows = get_chunk_rows(row_count);
        let (output, derivatives) =
            fill_chunks(row_count * output_dim, chunk_rows * output_dim, |chunk_index, output| {
                let input =
                    &input.values[chunk_index * chunk_rows * input_dim..][..output.len() / output_dim * input_dim];
                output.chunks_exact_mut(output_dim).for_each(|row| row.copy_from_slice(bias.values));
                add_product(output, view_matrix(input, input_dim), view_matrix(weight.values, input_dim).transpose());
                match self {
                    Self::None => Vec::new(),
                    Self::Gelu => {
                        pulp::Arch::new().dispatch(Gelu { values: output, saves_derivatives: needs_backward })
                    }
                }
            });
        (TensorData::new(output, [row_count, output_dim]), derivatives)
    }

    fn backward(
        &self,
        pass: BackwardPass<Self::Saved, 3>,
        [needs_input, needs_weight, needs_bias]: [bool; 3],
    ) -> [Option<Vec<f32>>; 3] {
        let [input, weight, bias] = pass.inputs;
        let input_dim = input.column_count;
        let output_dim = bias.column_count;
        let chunk_rows = get_chunk_rows(input.values.len() / input_dim);
        let preactivation_gradient = (*self == Self::Gelu).then(|| {
            fill_chunks(pass.gradient.values.len(), chunk_rows * output_dim, |chunk_index, out| {
                let terms =
                    pass.gradient.values[chunk_index * chunk_rows * output_dim..].iter().zip(&pass.saved[chunk_index]);
                out.iter_mut()
                    .zip(terms)
                    .for_each(|(out, (output_gradient, derivative))| *out = output_gradient * derivative);
            })
        });
        let gradient = preactivation_gradient.as_ref().map_or(pass.gradient.values, |(values, _)| values);
        let compute_input_gradient =
            || multiply_parallel(view_matrix(gradient, output_dim), view_matrix(weight.values, input_dim));
        let compute_weight_gradient =
            || multiply_parallel(view_matrix(gradient, output_dim).transpose(), view_matrix(input.values, input_dim));
        let compute_bias_gradient = || {
            let mut sums = vec![0.0; output_dim];
            gradient.chunks_exact(output_dim).for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x));
            sums
        };
        let (weight, (bias, input)) = rayon::join(
            || needs_weight.then(compute_weight_gradient),
            || rayon::join(|| needs_bias.then(compute_bias_gradient), || needs_input.then(compute_input_gradient)),
        );
        [input, weight, bias]
    }
}

/// Applies GELU in place, and returns its derivatives if `saves_derivatives` is set.
struct Gelu<'a> {
    values: &'a mut [f32],
    saves_derivatives: bool,
}

impl WithSimd for Gelu<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let mut derivatives =
            vec![0.0; if self.saves_derivatives { self.values.len().next_multiple_of(S::F32_LANES) } else { 0 }];
        let (vectors, tail) = S::as_mut_simd_f32s(self.values);
        let mut saved = S::as_mut_simd_f32s(&mut derivatives).0.iter_mut();
        let mut last_vector = [simd.partial_load_f32s(tail)];
        for part in [vectors, &mut last_vector] {
            for x in part {
                let derivative;
                (*x, derivative) = compute_gelu(simd, *x);
                if let Some(saved) = saved.next() {
                    *saved = derivative;
                }
            }
        }
        simd.partial_store_f32s(tail, last_vector[0]);
        derivatives
    }
}

/// Returns `x σ(u)` with `u = a x + b x³`, and its derivative.
#[inline(always)]
fn compute_gelu<S: Simd>(simd: S, x: S::f32s) -> (S::f32s, S::f32s) {
    const A: f32 = std::f32::consts::FRAC_2_SQRT_PI * std::f32::consts::SQRT_2;
    const B: f32 = A * 0.044715;
    let zero = simd.splat_f32s(0.0);
    let one = simd.splat_f32s(1.0);
    let square = simd.mul_f32s(x, x);
    let u = simd.mul_f32s(x, simd.mul_add_e_f32s(square, simd.splat_f32s(B), simd.splat_f32s(A)));
    let exponential = simd::exp(simd, simd.sub_f32s(zero, simd.abs_f32s(u)));
    let gate = simd
        .div_f32s(simd.select_f32s(simd.less_than_f32s(u, zero), exponential, one), simd.add_f32s(one, exponential));
    let value = simd.mul_f32s(x, gate);
    let inner_derivative = simd.mul_add_e_f32s(square, simd.splat_f32s(3.0 * B), simd.splat_f32s(A));
    (value, simd.mul_add_e_f32s(simd.mul_f32s(value, simd.sub_f32s(one, gate)), inner_derivative, gate))
}
