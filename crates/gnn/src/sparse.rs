//! Sparse matrices with constant entries.

use burn::tensor::{Device, Tensor};
use pairlink_nn::{Pattern, matrix, sparse_product};

/// A sparse matrix. Cloning it is cheap.
#[derive(Clone)]
pub(crate) struct SparseMatrix {
    pattern: Pattern,
    weights: Tensor<2>,
}

impl SparseMatrix {
    pub fn new(pattern: Pattern, weights: Vec<f32>, device: &Device) -> Self {
        Self { pattern, weights: matrix(weights, 1, device) }
    }

    pub fn matmul(&self, dense: Tensor<2>) -> Tensor<2> {
        sparse_product(&self.pattern, self.weights.clone(), dense)
    }
}
