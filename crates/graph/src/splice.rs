//! Copying a jagged array with a few of its ranges replaced.

use std::ops::Range;

/// Items that replace a range of one row. The functions below take splices in ascending order.
pub(crate) struct Splice<T> {
    pub row: usize,
    /// Indices into the concatenation of all rows.
    pub range: Range<usize>,
    pub items: Vec<T>,
}

/// Returns `items` with `splices`, whose items are mapped by `convert`.
pub(crate) fn splice_items<T: Clone, S>(items: &[T], splices: &[Splice<S>], convert: impl Fn(&S) -> T) -> Vec<T> {
    let mut result = Vec::with_capacity(items.len() + splices.iter().map(|splice| splice.items.len()).sum::<usize>());
    let mut start = 0;
    for splice in splices {
        result.extend_from_slice(&items[start..splice.range.start]);
        result.extend(splice.items.iter().map(&convert));
        start = splice.range.end;
    }
    result.extend_from_slice(&items[start..]);
    result
}

/// Returns the offsets of `row_count` rows and of their end, after `splices`. Rows beyond `offsets` were empty.
pub(crate) fn splice_offsets<S>(
    mut offsets: impl Iterator<Item = usize>,
    row_count: usize,
    mut splices: &[Splice<S>],
) -> impl Iterator<Item = usize> {
    let [mut offset, mut added_count, mut removed_count] = [0; 3];
    (0..row_count + 1).map(move |row| {
        while let [splice, later_splices @ ..] = splices
            && splice.row < row
        {
            added_count += splice.items.len();
            removed_count += splice.range.len();
            splices = later_splices;
        }
        offset = offsets.next().unwrap_or(offset);
        offset + added_count - removed_count
    })
}
