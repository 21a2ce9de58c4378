//! The two matrix products that attention needs, for matrices of at most about a hundred rows. At that size a library
//! spends much of its time packing its operands, which these functions never do.

use std::ops::Range;

use pulp::Simd;

use super::{
    padded_matrix::{PaddedMatrix, TILE_ROWS},
    simd,
};

/// Writes the dot product of row `rows.start + i` of `left` and row `j < column_count` of `right` to `out[i][j]`. Both
/// counts are rounded up to a multiple of the tile size, in `out` too.
#[inline(always)]
pub(crate) fn multiply_transposed<S: Simd>(
    simd: S,
    left: &PaddedMatrix,
    rows: Range<usize>,
    right: &PaddedMatrix,
    column_count: usize,
    out: &mut [f32],
) {
    if S::REGISTER_COUNT >= 32 {
        multiply_transposed_blocked::<S, 4>(simd, left, rows, right, column_count, out);
    } else {
        multiply_transposed_blocked::<S, 2>(simd, left, rows, right, column_count, out);
    }
}

#[inline(always)]
fn multiply_transposed_blocked<S: Simd, const R: usize>(
    simd: S,
    left: &PaddedMatrix,
    rows: Range<usize>,
    right: &PaddedMatrix,
    column_count: usize,
    out: &mut [f32],
) {
    /// The number of rows of `right` that stay in the L1 cache during one pass over `left`.
    const BLOCK_ROWS: usize = 36;
    let padded_row_count = rows.len().next_multiple_of(R);
    let column_count = column_count.next_multiple_of(TILE_ROWS);
    let width = left.width();
    let stride = left.stride();
    assert_eq!(width, right.width());
    let left = left.rows(rows.start, padded_row_count).as_ptr();
    let right = right.rows(0, column_count).as_ptr();
    let out = out[..padded_row_count * column_count].as_mut_ptr();
    for block_start in (0..column_count).step_by(BLOCK_ROWS) {
        for i in (0..padded_row_count).step_by(R) {
            for j in (block_start..column_count.min(block_start + BLOCK_ROWS)).step_by(TILE_ROWS) {
                let mut accumulators = [[simd.splat_f32s(0.0); TILE_ROWS]; R];
                for k in 0..width / S::F32_LANES {
                    for (r, accumulators) in accumulators.iter_mut().enumerate() {
                        // SAFETY: `i + r < padded_row_count`, and the vector lies within the row's `width`.
                        let a = unsafe { load_vector::<S>(left.add((i + r) * stride), k) };
                        for (c, accumulator) in accumulators.iter_mut().enumerate() {
                            // SAFETY: `j + c < column_count`, and the vector lies within the row's `width`.
                            let b = unsafe { load_vector::<S>(right.add((j + c) * stride), k) };
                            *accumulator = simd.mul_add_e_f32s(a, b, *accumulator);
                        }
                    }
                }
                for (r, sums) in simd::reduce_vectors(simd, accumulators).into_iter().enumerate() {
                    // SAFETY: `i + r < padded_row_count`, `j + TILE_ROWS <= column_count`, and `out` has that many rows
                    // and columns.
                    unsafe { out.add((i + r) * column_count + j).cast::<[f32; TILE_ROWS]>().write(sums) };
                }
            }
        }
    }
}

/// A matrix whose entry `(i, k)` is `values[i × row_stride + k × column_stride]`. `values` must be long enough for
/// `row_count` rounded up to a multiple of [`TILE_ROWS`].
#[derive(Clone, Copy)]
pub(crate) struct StridedMatrix<'a> {
    values: &'a [f32],
    row_count: usize,
    column_count: usize,
    row_stride: usize,
    column_stride: usize,
}

impl<'a> StridedMatrix<'a> {
    /// Views `values` in the layout that [`multiply_transposed`] writes.
    #[inline(always)]
    pub fn new(values: &'a [f32], row_count: usize, column_count: usize) -> Self {
        Self { values, row_count, column_count, row_stride: column_count.next_multiple_of(TILE_ROWS), column_stride: 1 }
    }

    #[inline(always)]
    pub fn transpose(self) -> Self {
        Self {
            row_count: self.column_count,
            column_count: self.row_count,
            row_stride: self.column_stride,
            column_stride: self.row_stride,
            ..self
        }
    }
}

/// Writes the product of `left` and the leading rows of `right` to `out` from `first_row` on, rounding the row count up
/// to a multiple of [`TILE_ROWS`]. `left` must not be empty.
#[inline(always)]
pub(crate) fn multiply_strided<S: Simd>(
    simd: S,
    left: StridedMatrix,
    right: &PaddedMatrix,
    out: &mut PaddedMatrix,
    first_row: usize,
) {
    if S::REGISTER_COUNT >= 32 {
        multiply_strided_blocked::<S, 4>(simd, left, right, out, first_row);
    } else {
        multiply_strided_blocked::<S, 2>(simd, left, right, out, first_row);
    }
}

#[inline(always)]
fn multiply_strided_blocked<S: Simd, const C: usize>(
    simd: S,
    left: StridedMatrix,
    right: &PaddedMatrix,
    out: &mut PaddedMatrix,
    first_row: usize,
) {
    let padded_row_count = left.row_count.next_multiple_of(TILE_ROWS);
    let width = right.width();
    let stride = right.stride();
    assert!(
        width == out.width() && width.is_multiple_of(C * S::F32_LANES) && padded_row_count > 0 && left.column_count > 0
    );
    assert!(
        (padded_row_count - 1) * left.row_stride + (left.column_count - 1) * left.column_stride < left.values.len()
    );
    let right = right.rows(0, left.column_count).as_ptr();
    let out = out.rows_mut(first_row, padded_row_count).as_mut_ptr();
    for strip_start in (0..width).step_by(C * S::F32_LANES) {
        for i in (0..padded_row_count).step_by(TILE_ROWS) {
            let mut accumulators = [[simd.splat_f32s(0.0); C]; TILE_ROWS];
            for k in 0..left.column_count {
                for (r, accumulators) in accumulators.iter_mut().enumerate() {
                    // SAFETY: the largest index was checked above.
                    let weight =
                        unsafe { *left.values.get_unchecked((i + r) * left.row_stride + k * left.column_stride) };
                    for (c, accumulator) in accumulators.iter_mut().enumerate() {
                        // SAFETY: `k < left.column_count`, and the strip lies within the row's `width`.
                        let term = unsafe { load_vector::<S>(right.add(k * stride + strip_start), c) };
                        *accumulator = simd.mul_add_e_f32s(simd.splat_f32s(weight), term, *accumulator);
                    }
                }
            }
            for (r, accumulators) in accumulators.into_iter().enumerate() {
                // SAFETY: `i + r < padded_row_count`, and the strip lies within the row's `width`.
                unsafe { out.add((i + r) * stride + strip_start).cast::<[S::f32s; C]>().write_unaligned(accumulators) };
            }
        }
    }
}

/// Reads the SIMD vector at `index`, counted in vectors.
///
/// # Safety
/// That vector must lie within the allocation that `pointer` points into.
#[inline(always)]
unsafe fn load_vector<S: Simd>(pointer: *const f32, index: usize) -> S::f32s {
    // SAFETY: the caller guarantees it.
    unsafe { pointer.cast::<S::f32s>().add(index).read_unaligned() }
}
