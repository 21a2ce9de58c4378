//! Segment sums in a fixed order, for the sparse products.

use cubecl::prelude::*;
use pairlink_graph::Csr;

use super::{GpuBuffer, buffer::get_cube_dim};

/// The maximum number of terms that one unit sums.
const MAX_SEGMENT_LENGTH: usize = 128;

/// Lists of terms, split into segments so that no single unit has to sum a hub's whole list.
#[derive(Clone, Debug)]
pub(super) struct Segments {
    /// The offset at which each segment starts, followed by the end of the last.
    pub starts: GpuBuffer,
    /// The segments of each list, if any list was split.
    merges: Option<Box<SegmentSum>>,
}

impl Segments {
    pub fn new<T>(lists: &Csr<T>, device_buffer: &GpuBuffer) -> Self {
        let mut starts = vec![0];
        let mut merges = Csr::default();
        for list in (0..lists.len()).map(|list| lists.range(list)) {
            let first_segment = starts.len() as u32 - 1;
            let segment_count = list.len().div_ceil(MAX_SEGMENT_LENGTH).max(1);
            starts.extend(
                (1..=segment_count).map(|segment| list.end.min(list.start + segment * MAX_SEGMENT_LENGTH) as u32),
            );
            merges.push((first_segment..).take(segment_count));
        }
        let merges = (merges.items().len() > lists.len()).then(|| SegmentSum::new(&merges, device_buffer).into());
        Self { starts: device_buffer.upload(starts), merges }
    }

    /// Allocates the sum of each segment, with rows as wide as those of `matrix`.
    pub fn allocate_sums(&self, matrix: &GpuBuffer) -> GpuBuffer {
        matrix.allocate([self.starts.len() - 1, matrix.dims::<2>()[1]])
    }

    /// Reduces the `sums` of the segments to the sum of each list.
    pub fn merge(&self, sums: GpuBuffer) -> GpuBuffer {
        match &self.merges {
            Some(merges) => merges.compute(&sums),
            None => sums,
        }
    }
}

/// Lists of row indices on a GPU, over which rows are summed.
#[derive(Clone, Debug)]
struct SegmentSum {
    segments: Segments,
    rows: GpuBuffer,
}

impl SegmentSum {
    /// Copies `lists` to the device of `device_buffer`.
    fn new(lists: &Csr<u32>, device_buffer: &GpuBuffer) -> Self {
        Self { segments: Segments::new(lists, device_buffer), rows: device_buffer.upload(lists.items().to_vec()) }
    }

    /// Returns, for each list, the sum of the rows of `matrix` that it indexes.
    fn compute(&self, matrix: &GpuBuffer) -> GpuBuffer {
        let out = self.segments.allocate_sums(matrix);
        let vector_size = matrix.get_vector_size();
        let vector_count = matrix.count_row_vectors();
        let cube_count = out.count_cubes(out.len() / vector_size);
        let starts = self.segments.starts.as_arg();
        sum_segments::launch(
            out.client(),
            cube_count,
            get_cube_dim(),
            vector_size,
            starts,
            self.rows.as_arg(),
            matrix.as_arg(),
            out.as_arg(),
            vector_count,
        );
        self.segments.merge(out)
    }
}

#[cube(launch)]
fn sum_segments<N: Size>(
    starts: &[u32],
    rows: &[u32],
    matrix: &[Vector<f32, N>],
    out: &mut [Vector<f32, N>],
    vector_count: usize,
) {
    let segment = ABSOLUTE_POS / vector_count;
    let column = ABSOLUTE_POS % vector_count;
    if segment + 1 < starts.len() {
        let mut total = Vector::<f32, N>::new(0.0f32);
        for term in starts[segment] as usize..starts[segment + 1] as usize {
            total += matrix[rows[term] as usize * vector_count + column];
        }
        out[ABSOLUTE_POS] = total;
    }
}
