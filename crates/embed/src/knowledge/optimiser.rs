//! Sparse AdaGrad, which updates only the rows of a table that have gradients.

use pairlink_numeric::{compute_adagrad_rate, dispatch_simd, dot, prefetch};
use rayon::prelude::*;

use super::weights::PREFETCH_DISTANCE;

/// A shard with fewer gradient values than this costs more to schedule than to compute.
const MIN_SHARD_VALUES: usize = 1 << 14;

/// The gradient of some rows of a table. A row may occur more than once.
#[derive(Debug, Default)]
pub(super) struct SparseGradient {
    pub rows: Vec<u32>,
    /// The same number of values for each of `rows`.
    pub values: Vec<f32>,
}

/// Row-wise AdaGrad: one learning rate for each row, which halves the memory traffic of a step.
pub(super) struct AdaGrad {
    /// For each row, the sum over the steps of its mean squared gradient. It starts above zero, so that a tiny first
    /// gradient does not cause a full-size update.
    square_sums: Vec<f32>,
    /// The number of values in the gradient of a row.
    width: usize,
}

impl AdaGrad {
    pub fn new(row_count: usize, width: usize) -> Self {
        Self { square_sums: vec![1e-3; row_count], width }
    }

    /// Sums each row's `gradients` in order, and calls `update_row` with the row, that sum, and the factor by which to
    /// add it. The rows are sharded between threads, so the result does not depend on the thread count.
    #[inline(always)]
    pub fn apply_gradients(
        &mut self,
        table: &mut [f32],
        gradients: &[&SparseGradient],
        learning_rate: f32,
        update_row: impl Fn(&mut [f32], &[f32], f32) + Sync,
    ) {
        if table.is_empty() {
            return;
        }
        let width = self.width;
        let stride = table.len() / self.square_sums.len();
        // Hubs make the shards uneven, so there are several for each thread, unless there is too little work.
        let value_count: usize = gradients.iter().map(|gradients| gradients.values.len()).sum();
        let shard_size = self
            .square_sums
            .len()
            .div_ceil((value_count / MIN_SHARD_VALUES).clamp(1, 8 * rayon::current_num_threads()));
        let shards = table.par_chunks_mut(shard_size * stride).zip(self.square_sums.par_chunks_mut(shard_size));
        shards.with_max_len(1).enumerate().for_each(|(shard_index, (table, square_sums))| {
            // The row, the index in `gradients` and the index within that gradient, packed into one sort key.
            let mut keys: Vec<u64> = Vec::new();
            for (gradient_index, gradients) in gradients.iter().enumerate() {
                let rows =
                    gradients.rows.iter().map(|&row| (row as usize).wrapping_sub(shard_index * shard_size)).enumerate();
                let shard_rows = rows.filter(|&(_, row)| row < shard_size);
                keys.extend(
                    shard_rows.map(|(index, row)| (row as u64) << 32 | (gradient_index as u64) << 24 | index as u64),
                );
            }
            keys.sort_unstable();
            let mut sum = vec![0.0; width];
            dispatch_simd(
                #[inline(always)]
                || {
                    let get_gradient = |key: u64| {
                        let gradient_index = (key >> 24 & 0xFF) as usize;
                        let index = (key & 0xFF_FFFF) as usize;
                        &gradients[gradient_index].values[index * width..][..width]
                    };
                    let mut upcoming_keys = keys.iter().skip(PREFETCH_DISTANCE / 2);
                    for row_keys in keys.chunk_by(|left, right| left >> 32 == right >> 32) {
                        sum.fill(0.0);
                        for &key in row_keys {
                            if let Some(&upcoming_key) = upcoming_keys.next() {
                                let row = (upcoming_key >> 32) as usize;
                                prefetch(get_gradient(upcoming_key));
                                prefetch(&square_sums[row..=row]);
                                prefetch(&table[row * stride..][..stride]);
                            }
                            let gradient = get_gradient(key);
                            sum.iter_mut().zip(gradient).for_each(|(sum, gradient)| *sum += gradient);
                        }
                        let row = (row_keys[0] >> 32) as usize;
                        let factor =
                            compute_adagrad_rate(&mut square_sums[row], dot(&sum, &sum) / width as f32, -learning_rate);
                        update_row(&mut table[row * stride..][..stride], &sum, factor);
                    }
                },
            );
        });
    }
}

/// Adds `factor × gradient` to `row`.
#[inline(always)]
pub(super) fn add_scaled(row: &mut [f32], gradient: &[f32], factor: f32) {
    row.iter_mut().zip(gradient).for_each(|(value, gradient)| *value += factor * gradient);
}

/// Rotates each angle of a `row` of cosines and sines by `atan(factor × gradient)`, which needs no trigonometric
/// function.
#[inline(always)]
pub(super) fn rotate_angles(row: &mut [f32], gradient: &[f32], factor: f32) {
    let (cosines, sines) = row.split_at_mut(gradient.len());
    for ((cosine, sine), gradient) in cosines.iter_mut().zip(sines).zip(gradient) {
        let x = *cosine - factor * gradient * *sine;
        let y = *sine + factor * gradient * *cosine;
        let norm = (x * x + y * y).sqrt();
        (*cosine, *sine) = (x / norm, y / norm);
    }
}
