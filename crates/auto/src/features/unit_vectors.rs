//! Unit vectors that are quantised to `i16`, which halves their memory and makes their cosines exact on any CPU.

use pairlink_graph::NodeId;
use pairlink_numeric::{DenseMatrix, dot};
use rayon::prelude::*;

const NORM: f32 = i16::MAX as f32;

/// Writes `row`, scaled to unit length, to the start of `output`. Zeros stay zeros.
#[inline(always)]
pub fn quantise_row(row: &[f32], output: &mut [i16]) {
    let scale = NORM / dot(row, row).max(f32::MIN_POSITIVE).sqrt();
    for (quantised, value) in output.iter_mut().zip(row) {
        *quantised = (value * scale).round() as i16;
    }
}

#[inline(always)]
pub fn compute_cosine(left: &[i16], right: &[i16]) -> f32 {
    let products = left.iter().zip(right).map(|(&left, &right)| i32::from(left) * i32::from(right));
    products.fold(0, i32::wrapping_add) as f32 / (NORM * NORM)
}

/// One quantised vector for each node.
pub struct UnitVectors {
    pub width: usize,
    pub values: Vec<i16>,
}

impl UnitVectors {
    pub fn from_matrix(matrix: &DenseMatrix) -> Self {
        const BLOCK_ROWS: usize = 512;
        let width = matrix.width();
        let mut values = vec![0; matrix.row_count() * width];
        values.par_chunks_mut(BLOCK_ROWS * width).enumerate().for_each(|(index, block)| {
            pairlink_numeric::dispatch_simd(
                #[inline(always)]
                || {
                    for (node, row) in ((index * BLOCK_ROWS) as u32..).zip(block.chunks_exact_mut(width)) {
                        quantise_row(matrix.row(NodeId(node)), row);
                    }
                },
            );
        });
        Self { width, values }
    }

    pub fn to_matrix(&self) -> DenseMatrix {
        let mut matrix = DenseMatrix::new_zeroed(self.values.len() / self.width, self.width);
        matrix.update_rows(
            #[inline(always)]
            |node, row| row.iter_mut().zip(self.row(node)).for_each(|(value, &entry)| *value = f32::from(entry) / NORM),
        );
        matrix
    }

    #[inline(always)]
    pub fn row(&self, node: NodeId) -> &[i16] {
        &self.values[node.index() * self.width..][..self.width]
    }

    /// Returns the cosine of the vector of `node` and the vector of `other_node` in `other`.
    #[inline(always)]
    pub fn compute_cosine(&self, node: NodeId, other: &Self, other_node: NodeId) -> f32 {
        compute_cosine(self.row(node), other.row(other_node))
    }
}
