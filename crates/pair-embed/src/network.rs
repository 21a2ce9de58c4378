//! The compositional pair function.

use burn::{
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor},
};
use pairlink_core::Rng;
use pairlink_nn::{linear, sample_uniform_tensor, select_rows, tanh};

/// `P(u, v) = tanh([u ; v ; u ⊙ v] U + b) V + c` (equation 9).
#[derive(Module, Debug)]
pub(crate) struct PairNetwork {
    /// `U`, `[3d, d]`, and `b`.
    hidden: Linear,
    /// `V`, `[d, d]`, and `c`.
    output: Linear,
}

impl PairNetwork {
    pub fn new(dim: usize, rng: &mut Rng, device: &Device) -> Self {
        // Glorot initialisation, under which a layer preserves the variance of its input.
        let mut create_layer = |input_dim: usize| Linear {
            weight: Param::from_tensor(sample_uniform_tensor(
                [input_dim, dim],
                (6.0 / (input_dim + dim) as f32).sqrt(),
                rng,
                device,
            )),
            bias: Some(Param::from_tensor(Tensor::zeros([dim], device))),
        };
        Self { hidden: create_layer(3 * dim), output: create_layer(dim) }
    }

    /// Computes `P`, `[pairs, d]`, for at least one pair of rows of `vectors`.
    pub fn forward(&self, vectors: Tensor<2>, pairs: &[[u32; 2]]) -> Tensor<2> {
        self.compose([0, 1].map(|side| select_rows(vectors.clone(), pairs.iter().map(|pair| pair[side]))))
    }

    /// Computes `P`, given the vectors of each pair's two nodes.
    pub fn compose(&self, [u, v]: [Tensor<2>; 2]) -> Tensor<2> {
        let concatenated = Tensor::cat(vec![u.clone(), v.clone(), u * v], 1); // [pairs, 3d]
        linear(&self.output, tanh(linear(&self.hidden, concatenated)))
    }
}
