//! The SIMD kernels of the sparse products: sparse-dense multiplication (SpMM) and sampled dense-dense multiplication
//! (SDDMM). An entry's *term* is the element-wise product of the rows that it indexes.

use std::ops::Range;

use pairlink_graph::Csr;
use pairlink_numeric::prefetch;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::Entry;
use crate::fused::{MatrixView, fill_chunks};

/// The approximate number of entries in a parallel chunk.
const ENTRIES_PER_CHUNK: usize = 4096;

/// A matrix with more elements than this is assumed not to fit the cache.
const MAX_CACHED_LENGTH: usize = 1 << 20;
/// How many entries ahead of the current one have their rows prefetched.
const PREFETCH_DISTANCE: usize = 8;

/// Prefetches the rows of the entry that is [`PREFETCH_DISTANCE`] after `index`.
#[inline(always)]
fn prefetch_rows<const N: usize>(entries: &[Entry<N>], index: usize, factors: [MatrixView; N]) {
    if let Some(entry) = entries.get(index + PREFETCH_DISTANCE) {
        for (factor, &row_index) in factors.iter().zip(&entry.indices) {
            if factor.values.len() > MAX_CACHED_LENGTH {
                prefetch(factor.row(row_index as usize));
            }
        }
    }
}

fn compute_chunk_rows<const N: usize>(entries: &Csr<Entry<N>>) -> usize {
    (ENTRIES_PER_CHUNK * entries.len() / (entries.items().len() + entries.len()).max(1)).max(1)
}

/// Returns, for each row, the weighted sum of its entries' terms.
pub(super) fn spmm<const N: usize>(entries: &Csr<Entry<N>>, weights: &[f32], factors: [MatrixView; N]) -> Vec<f32> {
    let width = factors[0].column_count;
    let chunk_rows = compute_chunk_rows(entries);
    let fill = |chunk_index: usize, out: &mut [f32]| {
        pulp::Arch::new().dispatch(SpmmChunk { entries, first_row: chunk_index * chunk_rows, weights, factors, out });
    };
    fill_chunks(entries.len() * width, chunk_rows * width, fill).0
}

/// Returns, for each entry, the dot product of its term and its row of `left`.
pub(super) fn sddmm<const N: usize>(entries: &Csr<Entry<N>>, left: MatrixView, factors: [MatrixView; N]) -> Vec<f32> {
    let mut out = vec![0.0; entries.items().len()];
    let chunk_rows = compute_chunk_rows(entries);
    let mut remaining = out.as_mut_slice();
    let chunks = (0..entries.len()).step_by(chunk_rows).filter_map(|first_row| {
        let rows = first_row..entries.len().min(first_row + chunk_rows);
        let out = remaining.split_off_mut(..entries.range(rows.end - 1).end - entries.range(first_row).start)?;
        Some(SddmmChunk { entries, rows, left, factors, out })
    });
    Vec::from_iter(chunks).into_par_iter().for_each(|chunk| pulp::Arch::new().dispatch(chunk));
    out
}

struct SpmmChunk<'a, const N: usize> {
    entries: &'a Csr<Entry<N>>,
    first_row: usize,
    weights: &'a [f32],
    factors: [MatrixView<'a>; N],
    out: &'a mut [f32],
}

impl<const N: usize> WithSimd for SpmmChunk<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { entries, first_row, weights, factors, out } = self;
        for (row, out) in (first_row..).zip(out.chunks_exact_mut(factors[0].column_count)) {
            let entry_range = entries.range(row);
            let (vectors, tail) = S::as_mut_simd_f32s(out);
            let entry_count = entry_range.len();
            let entries = &entries.items()[entry_range.start..];
            let mut first_vector = 0;
            while first_vector < vectors.len() {
                first_vector += match vectors.len() - first_vector {
                    8.. => accumulate_strip::<S, N, 8>(
                        simd,
                        (entries, entry_count),
                        weights,
                        factors,
                        first_vector,
                        vectors,
                    ),
                    4.. => accumulate_strip::<S, N, 4>(
                        simd,
                        (entries, entry_count),
                        weights,
                        factors,
                        first_vector,
                        vectors,
                    ),
                    2.. => accumulate_strip::<S, N, 2>(
                        simd,
                        (entries, entry_count),
                        weights,
                        factors,
                        first_vector,
                        vectors,
                    ),
                    _ => accumulate_strip::<S, N, 1>(
                        simd,
                        (entries, entry_count),
                        weights,
                        factors,
                        first_vector,
                        vectors,
                    ),
                };
            }
            if !tail.is_empty() {
                let mut total = simd.splat_f32s(0.0);
                for (index, entry) in entries[..entry_count].iter().enumerate() {
                    if vectors.is_empty() {
                        prefetch_rows(entries, index, factors);
                    }
                    let weight = simd.splat_f32s(weights[entry.weight_index as usize]);
                    total = simd.mul_add_e_f32s(weight, compute_term_tail(simd, entry, factors), total);
                }
                simd.partial_store_f32s(tail, total);
            }
        }
    }
}

/// Accumulates `W` SIMD vectors of a row in registers, from `first_vector` on, and returns `W`. The row consists of the
/// first `entry_count` of `entries`.
#[inline(always)]
fn accumulate_strip<S: Simd, const N: usize, const W: usize>(
    simd: S,
    (entries, entry_count): (&[Entry<N>], usize),
    weights: &[f32],
    factors: [MatrixView; N],
    first_vector: usize,
    out: &mut [S::f32s],
) -> usize {
    let mut totals = [simd.splat_f32s(0.0); W];
    for (entry_index, entry) in entries[..entry_count].iter().enumerate() {
        if first_vector == 0 {
            prefetch_rows(entries, entry_index, factors);
        }
        let mut scales = [simd.splat_f32s(weights[entry.weight_index as usize]); W];
        for (factor_index, (factor, &row_index)) in factors.iter().zip(&entry.indices).enumerate() {
            let row = &S::as_simd_f32s(factor.row(row_index as usize)).0[first_vector..][..W];
            for k in 0..W {
                if factor_index + 1 < N {
                    scales[k] = simd.mul_f32s(scales[k], row[k]);
                } else {
                    totals[k] = simd.mul_add_e_f32s(scales[k], row[k], totals[k]);
                }
            }
        }
    }
    out[first_vector..][..W].copy_from_slice(&totals);
    W
}

/// Returns the trailing elements of an entry's term, which do not fill a SIMD vector.
#[inline(always)]
fn compute_term_tail<S: Simd, const N: usize>(simd: S, entry: &Entry<N>, factors: [MatrixView; N]) -> S::f32s {
    let mut term = simd.splat_f32s(1.0);
    for (factor, &row_index) in factors.iter().zip(&entry.indices) {
        term = simd.mul_f32s(term, simd.partial_load_f32s(S::as_simd_f32s(factor.row(row_index as usize)).1));
    }
    term
}

struct SddmmChunk<'a, const N: usize> {
    entries: &'a Csr<Entry<N>>,
    rows: Range<usize>,
    left: MatrixView<'a>,
    factors: [MatrixView<'a>; N],
    out: &'a mut [f32],
}

impl<const N: usize> WithSimd for SddmmChunk<'_, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { entries, rows, left, factors, out } = self;
        let mut out = out.iter_mut();
        for row in rows {
            let (vectors, tail) = S::as_simd_f32s(left.row(row));
            for ((index, entry), out) in entries.range(row).zip(entries.row(row)).zip(&mut out) {
                prefetch_rows(entries.items(), index, factors);
                let mut total = simd.splat_f32s(0.0);
                if !tail.is_empty() {
                    total = simd.mul_f32s(simd.partial_load_f32s(tail), compute_term_tail(simd, entry, factors));
                }
                let mut factor_rows = [vectors; N];
                for ((factor_rows, factor), &row_index) in factor_rows.iter_mut().zip(&factors).zip(&entry.indices) {
                    *factor_rows = &S::as_simd_f32s(factor.row(row_index as usize)).0[..vectors.len()];
                }
                for (k, &(mut scale)) in vectors.iter().enumerate() {
                    for other in &factor_rows[1..] {
                        scale = simd.mul_f32s(scale, other[k]);
                    }
                    total = simd.mul_add_e_f32s(scale, factor_rows[0][k], total);
                }
                *out = simd.reduce_sum_f32s(total);
            }
        }
    }
}
