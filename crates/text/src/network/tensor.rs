//! The transformer layers as Burn operations, for any device.

use burn::tensor::{Device, Tensor, activation::gelu};
use pairlink_nn::{Activation, Groups, apply_dense, apply_residual_norm, compute_self_attention, floats, matrix};

use super::weights::{DenseWeights, Layer, NormWeights, WeightFile};
use crate::{Result, config::BertConfig};

/// The attention weights of this many tokens, with 12 heads and 512 positions, fit WebGPU's default buffer limit.
pub(super) const BATCH_TOKEN_COUNT: usize = 4096;

pub(super) struct TensorLayers {
    /// A dense layer is its weight and bias. A norm has its gain in row 0 and its bias in row 1.
    layers: Vec<Layer<[Tensor<2>; 2], Tensor<2>>>,
    device: Device,
}

impl TensorLayers {
    pub fn read(weights: &WeightFile, device: &Device) -> Result<Self> {
        let upload_dense = |DenseWeights { weight, bias }| {
            let (output_size, input_size) = (bias.len(), weight.len() / bias.len());
            [matrix(weight, input_size, device), matrix(bias, output_size, device)]
        };
        let upload_norm = |NormWeights { gain, bias }| matrix([&gain[..], &bias].concat(), gain.len(), device);
        Ok(Self { layers: weights.read_layers(upload_dense, upload_norm)?, device: device.clone() })
    }

    /// Transforms `states`, `[tokens, hidden_size]`. Each of `groups` is the tokens of one text.
    pub fn forward(&self, states: Vec<f32>, groups: &Groups, config: &BertConfig) -> Result<Vec<f32>> {
        let apply_linear =
            |input, [weight, bias]: &[Tensor<2>; 2]| apply_dense(input, weight.clone(), bias.clone(), Activation::None);
        let add_and_normalise =
            |first, second, scale: &Tensor<2>| apply_residual_norm(first, second, scale.clone(), config.norm_epsilon);
        let mut states = matrix(states, config.hidden_size, &self.device);
        for layer in &self.layers {
            let projected = apply_linear(states.clone(), &layer.projection); // [tokens, 3 × hidden_size]
            let attended = compute_self_attention(projected, groups, config.head_count);
            states = add_and_normalise(apply_linear(attended, &layer.attention_output), states, &layer.attention_norm);
            // BERT's GELU is exact, and `Activation::Gelu` is the tanh approximation.
            let intermediate = gelu(apply_linear(states.clone(), &layer.intermediate)); // [tokens, intermediate_size]
            states = add_and_normalise(apply_linear(intermediate, &layer.output), states, &layer.output_norm);
        }
        Ok(floats(states)?)
    }
}
