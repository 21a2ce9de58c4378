//! Scratch matrices in the layout that the matrix products need.

use bytemuck::{Pod, Zeroable};
use pairlink_nn::fused::MatrixView;
use pulp::Simd;

use super::simd;

/// The number of rows that the matrix products process at a time.
pub(crate) const TILE_ROWS: usize = 4;

/// The number of floats in a cache line, and in the widest SIMD vector.
pub(crate) const CACHE_LINE_LENGTH: usize = 16;

/// Rows are padded to a multiple of this many floats, which is the widest strip that a matrix product processes.
const STRIP_WIDTH: usize = 64;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; CACHE_LINE_LENGTH]);

/// A reusable matrix whose rows are aligned and padded, with spare rows for a partial last tile. The spare rows hold
/// stale values, so results computed from them must never be used.
#[derive(Default)]
pub(crate) struct PaddedMatrix {
    lines: Vec<CacheLine>,
    width: usize,
}

impl PaddedMatrix {
    /// Resizes to `row_count` rows of `column_count` floats, without clearing any value.
    #[inline(always)]
    pub fn reshape(&mut self, row_count: usize, column_count: usize) {
        self.width = column_count.next_multiple_of(STRIP_WIDTH);
        let line_count = (row_count + TILE_ROWS) * self.stride() / CACHE_LINE_LENGTH;
        if self.lines.len() < line_count {
            self.lines.resize(line_count, CacheLine::zeroed());
        }
    }

    /// Returns the padded length of a row.
    #[inline(always)]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Returns the distance between rows: an odd number of cache lines, so that a column maps to all cache sets.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.width + CACHE_LINE_LENGTH
    }

    /// Returns `row_count` rows from `first_row` on, including the padding between them.
    #[inline(always)]
    pub fn rows(&self, first_row: usize, row_count: usize) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[first_row * self.stride()..][..row_count * self.stride()]
    }

    #[inline(always)]
    pub fn rows_mut(&mut self, first_row: usize, row_count: usize) -> &mut [f32] {
        let stride = self.stride();
        &mut bytemuck::cast_slice_mut(&mut self.lines)[first_row * stride..][..row_count * stride]
    }

    #[inline(always)]
    pub fn row<S: Simd>(&self, row: usize) -> &[S::f32s] {
        S::as_simd_f32s(&self.rows(row, 1)[..self.width]).0
    }

    #[inline(always)]
    pub fn row_mut<S: Simd>(&mut self, row: usize) -> &mut [S::f32s] {
        let width = self.width;
        S::as_mut_simd_f32s(&mut self.rows_mut(row, 1)[..width]).0
    }

    /// Copies the rows of `table` at `indices`, times `scale`, to the rows from `first_row` on.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, first_row: usize, table: MatrixView, indices: &[u32], scale: f32) {
        for (row, &table_row) in (first_row..).zip(indices) {
            simd::load_scaled(simd, self.row_mut::<S>(row), scale, table.row(table_row as usize));
        }
    }
}
