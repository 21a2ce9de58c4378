//! Parallel work on a matrix, in chunks whose boundaries do not depend on the thread count.

use std::mem::MaybeUninit;

use rayon::prelude::*;

/// The length of a chunk for element-wise operations.
pub const CHUNK_LENGTH: usize = 1 << 14;

/// Returns the number of rows in each chunk of a matrix of `row_count` rows.
pub(crate) fn get_chunk_rows(row_count: usize) -> usize {
    const MIN_ROW_COUNT: usize = 96;
    const MAX_CHUNK_COUNT: usize = 32;
    row_count.div_ceil(1 << (row_count / MIN_ROW_COUNT).clamp(1, MAX_CHUNK_COUNT).ilog2()).max(1)
}

/// Returns the number of rows of `column_count` columns in a chunk that fits the cache, for operations that read each
/// row only once or twice.
pub(crate) fn get_cache_chunk_rows(column_count: usize) -> usize {
    CHUNK_LENGTH.div_ceil(column_count.max(1))
}

/// Allocates `length` floats and calls `fill(chunk_index, chunk)` in parallel on each zeroed chunk of `chunk_length`.
/// Returns the floats and each call's result.
///
/// Each thread zeroes its own chunk, which leaves the chunk in its cache. The chunks do not depend on the thread count.
pub fn fill_chunks<T: Send>(
    length: usize,
    chunk_length: usize,
    fill: impl Fn(usize, &mut [f32]) -> T + Sync,
) -> (Vec<f32>, Vec<T>) {
    let mut values = Vec::with_capacity(length);
    let results = values.spare_capacity_mut()[..length].par_chunks_mut(chunk_length.max(1)).enumerate().map(
        |(chunk_index, chunk)| {
            chunk.fill(MaybeUninit::new(0.0));
            // SAFETY: every element of the chunk has just been initialised.
            fill(chunk_index, unsafe { chunk.assume_init_mut() })
        },
    );
    let results = results.collect();
    // SAFETY: the chunks cover the first `length` elements, and all are initialised.
    unsafe { values.set_len(length) };
    (values, results)
}

/// Copies `values` on all threads.
pub(crate) fn copy_parallel(values: &[f32]) -> Vec<f32> {
    fill_chunks(values.len(), CHUNK_LENGTH, |chunk_index, chunk| {
        chunk.copy_from_slice(&values[chunk_index * CHUNK_LENGTH..][..chunk.len()])
    })
    .0
}

/// Sums `partials`, each of `length` elements, element-wise and in order.
pub(crate) fn sum_partials(partials: Vec<Vec<f32>>, length: usize) -> Vec<f32> {
    let mut totals = vec![0.0; length];
    for partial in partials {
        totals.iter_mut().zip(partial).for_each(|(total, term)| *total += f64::from(term));
    }
    totals.into_iter().map(|total| total as f32).collect()
}
