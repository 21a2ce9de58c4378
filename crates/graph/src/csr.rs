//! A jagged array in compressed sparse row (CSR) form.

use std::ops::Range;

use rayon::prelude::*;

use crate::splice::{Splice, splice_items, splice_offsets};

/// Rows of variable length, stored as one array of items and one of offsets.
///
/// ```
/// let rows = pairlink_graph::Csr::from_entries(3, || [(2, 'x'), (0, 'y'), (2, 'z')].into_iter());
/// assert_eq!(rows.row(2), ['x', 'z']);
/// assert!(rows.row(1).is_empty());
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Csr<T> {
    offsets: Vec<usize>,
    items: Vec<T>,
}

impl<T> Default for Csr<T> {
    fn default() -> Self {
        Self { offsets: vec![0], items: Vec::new() }
    }
}

impl<T> Csr<T> {
    /// Groups `(row, item)` entries into `row_count` rows by a stable counting sort, in linear time. It calls `entries`
    /// twice, which must return the same entries both times.
    ///
    /// # Panics
    ///
    /// Panics if a row index is not below `row_count`.
    pub fn from_entries<I: Iterator<Item = (usize, T)>>(row_count: usize, entries: impl Fn() -> I) -> Self
    where
        T: Clone + Default,
    {
        // Counts are shifted by two, so that using `offsets[row + 1]` as a cursor leaves it at the row's end.
        let mut offsets = vec![0; row_count + 2];
        entries().for_each(|(row, _)| offsets[row + 2] += 1);
        for row in 2..offsets.len() {
            offsets[row] += offsets[row - 1];
        }
        let mut items = vec![T::default(); offsets[row_count + 1]];
        entries().for_each(|(row, item)| {
            items[offsets[row + 1]] = item;
            offsets[row + 1] += 1;
        });
        offsets.pop();
        Self { offsets, items }
    }

    /// Returns a copy with `row_count` rows, in which each of `rows`, an index with its items, replaces a row. Further rows
    /// are empty.
    ///
    /// # Panics
    ///
    /// May panic unless the indices ascend and are below `row_count`, which must be at least [`len`](Self::len).
    pub fn with_replaced_rows(&self, row_count: usize, rows: impl IntoIterator<Item = (usize, Vec<T>)>) -> Self
    where
        T: Clone,
    {
        let get_offset = |row: usize| self.offsets[row.min(self.len())];
        let create_splice = |(row, items)| Splice { row, range: get_offset(row)..get_offset(row + 1), items };
        self.splice(row_count, &Vec::from_iter(rows.into_iter().map(create_splice)), T::clone)
    }

    pub(crate) fn splice<S>(&self, row_count: usize, splices: &[Splice<S>], convert: impl Fn(&S) -> T) -> Self
    where
        T: Clone,
    {
        let offsets = splice_offsets(self.offsets.iter().copied(), row_count, splices).collect();
        Self { offsets, items: splice_items(&self.items, splices, convert) }
    }

    /// Appends a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.items.extend(row);
        self.offsets.push(self.items.len());
    }

    /// Appends the distinct items of `row`, in ascending order.
    #[inline]
    pub(crate) fn push_set(&mut self, row: impl IntoIterator<Item = T>)
    where
        T: Copy + Ord,
    {
        let start = self.items.len();
        self.items.extend(row);
        if !self.items[start..].is_sorted_by(|left, right| left < right) {
            self.items[start..].sort_unstable();
            let mut previous = None;
            self.items.extract_if(start.., |item| previous.replace(*item) == Some(*item)).for_each(drop);
        }
        self.offsets.push(self.items.len());
    }

    /// Returns the number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Returns whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the items of `row`.
    ///
    /// # Panics
    ///
    /// Panics if `row` is out of range.
    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.items[self.range(row)]
    }

    /// Returns the index range of `row` in [`items`](Self::items).
    ///
    /// # Panics
    ///
    /// Panics if `row` is out of range.
    #[inline]
    pub fn range(&self, row: usize) -> Range<usize> {
        self.offsets[row]..self.offsets[row + 1]
    }

    /// Returns the concatenation of all rows.
    #[inline]
    pub fn items(&self) -> &[T] {
        &self.items
    }

    /// Iterates over the rows.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[T]> {
        self.offsets.windows(2).map(|bounds| &self.items[bounds[0]..bounds[1]])
    }

    /// Applies `update` to each row, in parallel.
    pub fn for_each_row(&mut self, update: impl Fn(&mut [T]) + Sync)
    where
        T: Send,
    {
        Vec::from_iter(self.iter_mut()).into_par_iter().for_each(&update);
    }

    /// Iterates mutably over the rows.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let mut remaining_items = self.items.as_mut_slice();
        self.offsets.windows(2).filter_map(move |bounds| remaining_items.split_off_mut(..bounds[1] - bounds[0]))
    }

    /// Removes consecutive duplicates within each row.
    pub fn dedup(&mut self)
    where
        T: Copy + PartialEq,
    {
        let mut start = 0;
        let mut retained_count = 0;
        for end in &mut self.offsets[1..] {
            let row_start = retained_count;
            for index in start..*end {
                if retained_count == row_start || self.items[retained_count - 1] != self.items[index] {
                    self.items[retained_count] = self.items[index];
                    retained_count += 1;
                }
            }
            start = std::mem::replace(end, retained_count);
        }
        self.items.truncate(retained_count);
    }
}

impl<T, R: IntoIterator<Item = T>> FromIterator<R> for Csr<T> {
    fn from_iter<I: IntoIterator<Item = R>>(rows: I) -> Self {
        let mut csr = Self::default();
        rows.into_iter().for_each(|row| csr.push(row));
        csr
    }
}
