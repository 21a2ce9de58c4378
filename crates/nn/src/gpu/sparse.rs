//! The GPU kernels of the sparse products, SpMM and SDDMM. An entry's *term* is the element-wise product of the rows
//! that it indexes.

use std::sync::{Mutex, PoisonError};

use cubecl::prelude::*;
use pairlink_graph::Csr;

use super::{GpuBuffer, buffer::get_cube_dim, segment_sum::Segments};

/// The number of words before an entry's indices: its weight index and its row.
const HEADER_LENGTH: usize = 2;

/// The entries of a sparse matrix on a GPU. Each indexes a row of each of `N` dense factors, where `N` is one or two.
#[derive(Clone, Debug)]
pub(crate) struct DevicePattern<const N: usize> {
    segments: Segments,
    entries: GpuBuffer,
    entry_count: usize,
}

/// The copies of a sparse matrix on each GPU that has used it, so that a graph is uploaded only once.
#[derive(Debug, Default)]
pub(crate) struct DeviceCopies<const N: usize>(Mutex<Vec<DevicePattern<N>>>);

impl<const N: usize> DeviceCopies<N> {
    /// Returns the copy on the device of `device_buffer`, uploading it if needed. `get_indices` returns an entry's weight
    /// index and its indices.
    pub fn get_or_upload<T>(
        &self,
        rows: &Csr<T>,
        get_indices: fn(&T) -> (u32, [u32; N]),
        device_buffer: &GpuBuffer,
    ) -> DevicePattern<N> {
        let mut copies = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(copy) = copies.iter().find(|copy| copy.entries.is_on_same_device(device_buffer)) {
            return copy.clone();
        }
        let entry_count = rows.items().len();
        let mut words = Vec::with_capacity((HEADER_LENGTH + N) * rows.items().len());
        for (row, entries) in (0..).zip(rows.iter()) {
            words.extend(
                entries
                    .iter()
                    .map(get_indices)
                    .flat_map(|(weight_index, indices)| [weight_index, row].into_iter().chain(indices)),
            );
        }
        copies
            .push_mut(DevicePattern {
                segments: Segments::new(rows, device_buffer),
                entries: device_buffer.upload(words),
                entry_count,
            })
            .clone()
    }
}

impl<const N: usize> DevicePattern<N> {
    /// Returns, for each row, the weighted sum of its entries' terms.
    pub fn spmm(&self, weights: &GpuBuffer, factors: [&GpuBuffer; N]) -> GpuBuffer {
        let out = self.segments.allocate_sums(factors[0]);
        let vector_size = factors[0].get_vector_size();
        let vector_count = factors[0].count_row_vectors();
        spmm::launch(
            out.client(),
            out.count_cubes(out.len() / vector_size),
            get_cube_dim(),
            vector_size,
            self.segments.starts.as_arg(),
            self.entries.as_arg(),
            weights.as_arg(),
            factors[0].as_arg(),
            factors[N - 1].as_arg(),
            out.as_arg(),
            vector_count,
            N,
        );
        self.segments.merge(out)
    }

    /// Returns, for each entry, the dot product of its term and its row of `left`, as a matrix of `shape`.
    pub fn sddmm(&self, left: &GpuBuffer, factors: [&GpuBuffer; N], shape: [usize; 2]) -> GpuBuffer {
        let out = left.allocate(shape);
        let vector_size = left.get_vector_size();
        let vector_count = left.count_row_vectors();
        sddmm::launch(
            out.client(),
            out.count_cubes(self.entry_count),
            get_cube_dim(),
            vector_size,
            self.entries.as_arg(),
            left.as_arg(),
            factors[0].as_arg(),
            factors[N - 1].as_arg(),
            out.as_arg(),
            vector_count,
            N,
        );
        out
    }
}

#[cube(launch)]
fn spmm<L: Size>(
    starts: &[u32],
    entries: &[u32],
    weights: &[f32],
    first: &[Vector<f32, L>],
    second: &[Vector<f32, L>],
    out: &mut [Vector<f32, L>],
    vector_count: usize,
    #[comptime] factor_count: usize,
) {
    let segment = ABSOLUTE_POS / vector_count;
    let column = ABSOLUTE_POS % vector_count;
    if segment + 1 < starts.len() {
        let mut total = Vector::<f32, L>::new(0.0f32);
        for entry in starts[segment] as usize..starts[segment + 1] as usize {
            let offset = entry * comptime!(HEADER_LENGTH + factor_count);
            let weight = Vector::new(weights[entries[offset] as usize]);
            total += weight * compute_term::<L>(entries, offset, first, second, vector_count, column, factor_count);
        }
        out[ABSOLUTE_POS] = total;
    }
}

#[cube(launch)]
fn sddmm<L: Size>(
    entries: &[u32],
    left: &[Vector<f32, L>],
    first: &[Vector<f32, L>],
    second: &[Vector<f32, L>],
    out: &mut [f32],
    vector_count: usize,
    #[comptime] factor_count: usize,
) {
    if ABSOLUTE_POS < out.len() {
        let offset = ABSOLUTE_POS * comptime!(HEADER_LENGTH + factor_count);
        let mut total = Vector::<f32, L>::new(0.0f32);
        for column in 0..vector_count {
            let left_vector = left[entries[offset + 1] as usize * vector_count + column];
            total +=
                left_vector * compute_term::<L>(entries, offset, first, second, vector_count, column, factor_count);
        }
        out[ABSOLUTE_POS] = Vector::vector_sum(total);
    }
}

/// Returns one column of the term of the entry whose words start at `offset`.
#[cube]
fn compute_term<L: Size>(
    entries: &[u32],
    offset: usize,
    first: &[Vector<f32, L>],
    second: &[Vector<f32, L>],
    vector_count: usize,
    column: usize,
    #[comptime] factor_count: usize,
) -> Vector<f32, L> {
    let mut term = first[entries[offset + HEADER_LENGTH] as usize * vector_count + column];
    if comptime!(factor_count == 2) {
        term *= second[entries[offset + HEADER_LENGTH + 1] as usize * vector_count + column];
    }
    term
}
