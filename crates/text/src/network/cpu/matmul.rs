//! A matrix product whose right operand is packed in advance. A general library packs it in every call, which is slow
//! for batches that are small enough to stay in the cache.
//!
//! Each output is summed in an order that depends only on the inner dimension, so a row's result is independent of the
//! other rows.

use std::array;

use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pairlink_numeric::{CacheLine, LANES};
use pulp::Simd;

/// A tile's accumulators, two vectors of the right operand and one of the left fit 16 registers.
const TILE_ROWS: usize = 6;
const TILE_VECTORS: usize = 2;
/// A panel of this depth stays in the L1 cache.
const BLOCK_DEPTH: usize = 384;
/// This many rows of the left operand, of that depth, stay in the L2 cache.
const MAX_BLOCK_ROWS: usize = 192;

/// The rows of a matrix within a slice: row `i` starts at `i × stride`.
#[derive(Clone, Copy)]
pub(super) struct Strided<T> {
    pub values: T,
    pub stride: usize,
}

/// A `[depth, column_count]` matrix, stored as row-major panels of `panel_width` columns and padded with zeros.
#[derive(Default)]
pub(super) struct PackedMatrix {
    lines: Vec<CacheLine>,
    depth: usize,
    column_count: usize,
    panel_width: usize,
}

impl PackedMatrix {
    /// Sets the shape, and returns the zeroed panels.
    #[inline(always)]
    fn reset_panels<S: Simd>(&mut self, depth: usize, column_count: usize) -> std::slice::ChunksExactMut<'_, f32> {
        let panel_width = TILE_VECTORS * S::F32_LANES;
        (self.depth, self.column_count, self.panel_width) = (depth, column_count, panel_width);
        let length = depth * column_count.next_multiple_of(panel_width);
        self.lines.clear();
        self.lines.resize(length.div_ceil(LANES), CacheLine::zeroed());
        cast_slice_mut(&mut self.lines)[..length].chunks_exact_mut(depth * panel_width)
    }

    /// Replaces the matrix by `source`, `[depth, column_count]`.
    #[inline(always)]
    pub fn pack<S: Simd>(&mut self, source: Strided<&[f32]>, depth: usize, column_count: usize) {
        let panel_width = TILE_VECTORS * S::F32_LANES;
        for (panel_index, panel) in self.reset_panels::<S>(depth, column_count).enumerate() {
            let first_column = panel_index * panel_width;
            let width = panel_width.min(column_count - first_column);
            for (k, row) in panel.chunks_exact_mut(panel_width).enumerate() {
                row[..width].copy_from_slice(&source.values[k * source.stride + first_column..][..width]);
            }
        }
    }

    /// Replaces the matrix by the transpose of `source`, `[column_count, depth]`.
    #[inline(always)]
    pub fn pack_transposed<S: Simd>(&mut self, source: Strided<&[f32]>, depth: usize, column_count: usize) {
        let panel_width = TILE_VECTORS * S::F32_LANES;
        for (panel_index, panel) in self.reset_panels::<S>(depth, column_count).enumerate() {
            let first_column = panel_index * panel_width;
            for offset in 0..panel_width.min(column_count - first_column) {
                let column = &source.values[(first_column + offset) * source.stride..][..depth];
                for (row, &value) in panel.chunks_exact_mut(panel_width).zip(column) {
                    row[offset] = value;
                }
            }
        }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }
}

/// Adds `left × right` to `output`. Both `left` and `output` have `row_count` rows, which must be positive.
#[inline(always)]
pub(super) fn add_product<S: Simd>(
    simd: S,
    left: Strided<&[f32]>,
    row_count: usize,
    right: &PackedMatrix,
    output: Strided<&mut [f32]>,
) {
    let &PackedMatrix { depth, column_count, .. } = right;
    let panel_width = TILE_VECTORS * S::F32_LANES;
    assert_eq!(right.panel_width, panel_width, "right must be packed for the same instruction set");
    let panel_rows = S::as_simd_f32s(cast_slice(&right.lines)).0.as_chunks::<TILE_VECTORS>().0;
    let block_rows = row_count.div_ceil(row_count.div_ceil(MAX_BLOCK_ROWS)).next_multiple_of(TILE_ROWS);
    for block_start in (0..row_count).step_by(block_rows) {
        for first_k in (0..depth).step_by(BLOCK_DEPTH) {
            let block_depth = BLOCK_DEPTH.min(depth - first_k);
            for first_column in (0..column_count).step_by(panel_width) {
                let panel = &panel_rows[first_column / panel_width * depth + first_k..][..block_depth];
                let width = panel_width.min(column_count - first_column);
                for first_row in (block_start..row_count.min(block_start + block_rows)).step_by(TILE_ROWS) {
                    // The last tile repeats the last row, and discards the repeated results.
                    let rows = array::from_fn(|offset| {
                        &left.values[(first_row + offset).min(row_count - 1) * left.stride + first_k..][..block_depth]
                    });
                    for (offset, sums) in multiply_tile(simd, rows, panel).into_iter().enumerate() {
                        if first_row + offset < row_count {
                            let start = (first_row + offset) * output.stride + first_column;
                            add_vectors(simd, &mut output.values[start..][..width], sums);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn multiply_tile<S: Simd>(
    simd: S,
    rows: [&[f32]; TILE_ROWS],
    panel: &[[S::f32s; TILE_VECTORS]],
) -> [[S::f32s; TILE_VECTORS]; TILE_ROWS] {
    assert!(rows.iter().all(|row| row.len() == panel.len()));
    let mut sums = [[simd.splat_f32s(0.0); TILE_VECTORS]; TILE_ROWS];
    for (k, vectors) in panel.iter().enumerate() {
        for (row, sums) in rows.iter().zip(&mut sums) {
            // SAFETY: `k < panel.len()`, which is the length of each row.
            let factor = simd.splat_f32s(unsafe { *row.get_unchecked(k) });
            for (sum, &vector) in sums.iter_mut().zip(vectors) {
                *sum = simd.mul_add_e_f32s(factor, vector, *sum);
            }
        }
    }
    sums
}

/// Adds the leading lanes of `addends` to `target`.
#[inline(always)]
fn add_vectors<S: Simd>(simd: S, target: &mut [f32], addends: [S::f32s; TILE_VECTORS]) {
    if target.len() == TILE_VECTORS * S::F32_LANES {
        for (sum, addend) in S::as_mut_simd_f32s(target).0.iter_mut().zip(addends) {
            *sum = simd.add_f32s(*sum, addend);
        }
    } else {
        for (sum, addend) in target.iter_mut().zip(cast_slice::<_, f32>(&addends)) {
            *sum += addend;
        }
    }
}
