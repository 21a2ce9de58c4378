//! The transformer layers as SIMD kernels. One thread computes a whole batch, which stays in its cache.

mod attention;
mod elementwise;
mod matmul;

use attention::Attention;
use elementwise::apply_gelu;
pub(super) use elementwise::normalise_rows;
use matmul::{PackedMatrix, Strided, add_product};
use pairlink_nn::Groups;
use pulp::{Arch, Simd, WithSimd};

use super::weights::{DenseWeights, Layer, NormWeights, WeightFile};
use crate::{Result, config::BertConfig};

pub(super) const BATCH_TOKEN_COUNT: usize = 192;

struct PackedDense {
    /// `[input_size, output_size]`.
    weight: PackedMatrix,
    bias: Vec<f32>,
}

/// Packs a layer for the instruction set on which it is dispatched.
struct Packing(DenseWeights);

impl WithSimd for Packing {
    type Output = PackedDense;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> PackedDense {
        let Self(DenseWeights { weight, bias }) = self;
        let input_size = weight.len() / bias.len();
        let mut packed = PackedMatrix::default();
        packed.pack_transposed::<S>(Strided { values: &weight, stride: input_size }, input_size, bias.len());
        PackedDense { weight: packed, bias }
    }
}

impl PackedDense {
    /// Replaces `output` by the layer's output for `input`.
    #[inline(always)]
    fn write_output<S: Simd>(&self, simd: S, input: &[f32], output: &mut Vec<f32>) {
        output.clear();
        for _ in input.chunks_exact(self.weight.depth()) {
            output.extend_from_slice(&self.bias);
        }
        self.add_product(simd, input, output);
    }

    /// Adds the layer's output for `input` to `residual`.
    #[inline(always)]
    fn add_output<S: Simd>(&self, simd: S, input: &[f32], residual: &mut [f32]) {
        for row in residual.chunks_exact_mut(self.bias.len()) {
            pairlink_nn::fused::simd::add_scaled(simd, row, 1.0, &self.bias);
        }
        self.add_product(simd, input, residual);
    }

    #[inline(always)]
    fn add_product<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32]) {
        let left = Strided { values: input, stride: self.weight.depth() };
        let output = Strided { values: output, stride: self.bias.len() };
        add_product(simd, left, input.len() / left.stride, &self.weight, output);
    }
}

pub(super) struct CpuLayers(Vec<Layer<PackedDense, NormWeights>>);

impl CpuLayers {
    pub fn read(weights: &WeightFile) -> Result<Self> {
        weights.read_layers(|dense| Arch::new().dispatch(Packing(dense)), |norm| norm).map(Self)
    }

    /// Transforms `states`, `[tokens, hidden_size]`. Each of `groups` is the tokens of one text.
    pub fn forward(&self, mut states: Vec<f32>, groups: &Groups, config: &BertConfig) -> Vec<f32> {
        Arch::new().dispatch(ForwardPass { layers: self, states: &mut states, groups, config });
        states
    }
}

struct ForwardPass<'a> {
    layers: &'a CpuLayers,
    states: &'a mut [f32],
    groups: &'a Groups,
    config: &'a BertConfig,
}

impl WithSimd for ForwardPass<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { layers, states, groups, config } = self;
        let &BertConfig { hidden_size, intermediate_size, norm_epsilon, .. } = config;
        let mut attention = Attention::default();
        let mut attended = vec![0.0; states.len()];
        // Holds the projections, and then the intermediate activations.
        let mut expanded = Vec::with_capacity(groups.row_count() * intermediate_size.max(3 * hidden_size));
        for layer in &layers.0 {
            layer.projection.write_output(simd, states, &mut expanded);
            attended.fill(0.0);
            for rows in groups.iter() {
                let (start, end) = (rows.start * hidden_size, rows.end * hidden_size);
                attention.apply(simd, &expanded[3 * start..3 * end], config, &mut attended[start..end]);
            }
            layer.attention_output.add_output(simd, &attended, states);
            normalise_rows(states, &layer.attention_norm, norm_epsilon);
            layer.intermediate.write_output(simd, states, &mut expanded);
            apply_gelu(simd, &mut expanded);
            layer.output.add_output(simd, &expanded, states);
            normalise_rows(states, &layer.output_norm, norm_epsilon);
        }
    }
}
