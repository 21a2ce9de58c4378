//! The three composition operators, which combine a node's vector and a relation's into a message.

use std::f64::consts::TAU;

use burn::tensor::Tensor;
use pairlink_nn::{matmul, matrix, sparse_hadamard};
use serde::{Deserialize, Serialize};

use super::messages::MessageBatch;

/// How CompGCN combines a neighbour's vector `x` and a relation's vector `z` into a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Composition {
    /// `x - z`, after TransE.
    Subtraction,
    /// `x ⊙ z`, after DistMult.
    Multiplication,
    /// Circular correlation, after HolE: element `k` is `Σᵢ xᵢ zᵢ₊ₖ`, with indices modulo the size.
    Correlation,
}

impl Composition {
    /// Computes the weighted sum of the messages of each row of `message_batch`, `[rows, d]`, without materialising
    /// them.
    pub(super) fn aggregate(self, message_batch: &MessageBatch, nodes: Tensor<2>, relations: Tensor<2>) -> Tensor<2> {
        let sum_products =
            |nodes, relations| sparse_hadamard(&message_batch.pattern, message_batch.weights.clone(), nodes, relations);
        match self {
            Self::Subtraction => {
                sum_products(nodes.clone(), relations.ones_like()) - sum_products(nodes.ones_like(), relations)
            }
            Self::Multiplication => sum_products(nodes, relations),
            Self::Correlation => {
                let dim = nodes.dims()[1];
                let device = nodes.device();
                let [node_transform, relation_transform, inverse_transform] =
                    build_fourier_matrices(dim).map(|rows| matrix(rows, dim, &device));
                matmul(
                    sum_products(
                        matmul(nodes, node_transform.transpose()),
                        matmul(relations, relation_transform.transpose()),
                    ),
                    inverse_transform,
                )
            }
        }
    }
}

/// Returns matrices `P`, `Q` and `R` of `dim` columns, such that the correlation of `x` and `z` is `(x Pᵀ ⊙ z Qᵀ) R`.
///
/// In the Fourier basis correlation is a product of complex numbers, which is four products of real ones.
fn build_fourier_matrices(dim: usize) -> [Vec<f32>; 3] {
    let mut matrices = [const { Vec::new() }; 3];
    for frequency in 0..=dim / 2 {
        let sample_wave = |function: fn(f64) -> f64| {
            Vec::from_iter((0..dim).map(|index| function(TAU * (frequency * index) as f64 / dim as f64)))
        };
        let cos = &sample_wave(f64::cos);
        let sin = &sample_wave(f64::sin);
        // The upper frequencies mirror the lower ones, which therefore count twice.
        let normaliser = if (2 * frequency).is_multiple_of(dim) { 1.0 } else { 2.0 } / dim as f64;
        for (x, z, inverse_transform, sign) in
            [(cos, cos, cos, 1.0), (sin, sin, cos, 1.0), (cos, sin, sin, 1.0), (sin, cos, sin, -1.0)]
        {
            for (matrix, (row, scale)) in
                matrices.iter_mut().zip([(x, 1.0), (z, 1.0), (inverse_transform, sign * normaliser)])
            {
                matrix.extend(row.iter().map(|value| (scale * value) as f32));
            }
        }
    }
    matrices
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use pairlink_nn::{Pattern, device, floats};

    use super::*;

    #[test]
    fn compositions_match_definitions() {
        let device = device(&Run::new(0)).unwrap();
        let message_batch =
            MessageBatch { pattern: Pattern::new([1, 1], [[[0, 0]]]), weights: matrix(vec![2.0], 1, &device) };
        // An even size has a Nyquist frequency, which is its own mirror image; an odd size has none.
        for dim in [4, 5] {
            let x = &[1.0, -2.0, 3.0, 5.0, 0.5][..dim];
            let z = &[7.0, 1.0, -4.0, 2.0, 3.0][..dim];
            for composition in [Composition::Subtraction, Composition::Multiplication, Composition::Correlation] {
                let [nodes, relations] = [x, z].map(|row| matrix(row.to_vec(), dim, &device));
                let actual = floats(composition.aggregate(&message_batch, nodes, relations)).unwrap();
                for k in 0..dim {
                    let expected = match composition {
                        Composition::Subtraction => x[k] - z[k],
                        Composition::Multiplication => x[k] * z[k],
                        Composition::Correlation => (0..dim).map(|i| x[i] * z[(i + k) % dim]).sum(),
                    };
                    assert!((actual[k] - 2.0 * expected).abs() < 1e-4, "{composition:?}: {actual:?}");
                }
            }
        }
    }
}
