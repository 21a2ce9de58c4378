//! Consecutive groups of a matrix's rows.

use std::{ops::Range, sync::Arc};

const GROUPS_PER_CHUNK: usize = 32;

/// A partition of a matrix's rows into consecutive groups. Cloning it is cheap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    offsets: Arc<[usize]>,
}

impl Groups {
    /// Creates groups with the given `sizes`, in rows.
    pub fn new(sizes: impl IntoIterator<Item = usize>) -> Self {
        let ends = sizes.into_iter().scan(0, |end, size| {
            *end += size;
            Some(*end)
        });
        Self { offsets: [0].into_iter().chain(ends).collect() }
    }

    /// Iterates over the row range of each group.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        self.offsets.windows(2).map(|range| range[0]..range[1])
    }

    /// Returns the total number of rows.
    pub fn row_count(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }

    pub(crate) fn max_size(&self) -> usize {
        self.iter().map(|rows| rows.len()).max().unwrap_or(0)
    }

    /// Returns the group offsets of each parallel chunk, with its rows of `out`.
    pub(crate) fn split_into_chunks<'a>(
        &'a self,
        mut out: &'a mut [f32],
        column_count: usize,
    ) -> Vec<(&'a [usize], &'a mut [f32])> {
        let group_count = self.offsets.len() - 1;
        let offsets = (0..group_count)
            .step_by(GROUPS_PER_CHUNK)
            .map(|first_group| &self.offsets[first_group..=group_count.min(first_group + GROUPS_PER_CHUNK)]);
        offsets
            .filter_map(|chunk_offsets| {
                Some((
                    chunk_offsets,
                    out.split_off_mut(..(chunk_offsets[chunk_offsets.len() - 1] - chunk_offsets[0]) * column_count)?,
                ))
            })
            .collect()
    }
}
