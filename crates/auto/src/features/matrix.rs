//! A batch of pairs, and the column-major matrix of its features.

use std::fmt;

use pairlink_core::{Query, Run};
use pairlink_graph::{Endpoint, NodeId, Pair, Schema};

/// Pairs that share one endpoint, the anchor, so that the work for that endpoint is done once.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct PairBatch<'a> {
    /// The endpoint that is in every pair, as its source or its target.
    pub anchor: NodeId,
    /// The other endpoint of each pair.
    pub other_nodes: &'a [NodeId],
    /// The pairs, one for each row of the matrix.
    pub pairs: &'a [Pair],
    /// The run that requested the features. They must not depend on its seed.
    pub run: &'a Run,
}

impl PairBatch<'_> {
    /// Returns the anchor and the other endpoint of the pair at `row`.
    ///
    /// # Panics
    ///
    /// Panics if `row` is out of range.
    #[inline(always)]
    pub fn get_endpoints(&self, row: usize) -> [NodeId; 2] {
        [self.anchor, self.other_nodes[row]]
    }

    /// Returns the query of the anchor that `pair` completes.
    #[inline(always)]
    pub(crate) fn get_query(&self, pair: Pair) -> Query {
        Query::from_pair(pair, if pair.source == self.anchor { Endpoint::Source } else { Endpoint::Target })
    }
}

impl fmt::Debug for PairBatch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("PairBatch")
            .field("anchor", &self.anchor)
            .field("pairs", &self.pairs)
            .finish_non_exhaustive()
    }
}

/// The features of a [`PairBatch`], with a row for each pair.
///
/// A feature of one endpoint has two columns. Their order depends on the pair alone, never on which endpoint is the
/// anchor, which makes scores symmetric. [`AutoModel::feature_names`](crate::AutoModel::feature_names) defines it.
#[derive(Clone, Debug)]
pub struct FeatureMatrix {
    is_anchor_second: Vec<bool>,
    column_count: usize,
    values: Vec<f32>,
}

impl FeatureMatrix {
    /// Creates a matrix without columns, and with a row for each element of `is_anchor_second`.
    pub(crate) fn new(is_anchor_second: Vec<bool>, column_capacity: usize) -> Self {
        Self { values: Vec::with_capacity(column_capacity * is_anchor_second.len()), is_anchor_second, column_count: 0 }
    }

    /// Returns the number of pairs.
    #[inline]
    pub fn row_count(&self) -> usize {
        self.is_anchor_second.len()
    }

    pub(crate) fn column_count(&self) -> usize {
        self.column_count
    }

    /// Returns a column that a preceding group appended, by its [index](super::BuildContext::find_column).
    ///
    /// # Panics
    ///
    /// Panics if the column has not been appended yet.
    #[inline]
    pub fn get_column(&self, column_index: usize) -> &[f32] {
        &self.values[column_index * self.row_count()..][..self.row_count()]
    }

    /// Returns all values in column-major order.
    pub(crate) fn into_values(self) -> Vec<f32> {
        self.values
    }

    pub(crate) fn iter_row(&self, row: usize) -> impl Iterator<Item = f32> + '_ {
        self.values[row..].iter().step_by(self.row_count()).copied()
    }

    /// Appends `count` columns of zeros, and returns the offset of the first.
    #[inline(always)]
    fn allocate_columns(&mut self, count: usize) -> usize {
        let offset = self.values.len();
        self.column_count += count;
        self.values.resize(offset + count * self.row_count(), 0.0);
        offset
    }

    /// Appends `N` features of each pair. `compute_features` takes a row index.
    #[inline(always)]
    pub fn append_pair_columns<const N: usize>(&mut self, mut compute_features: impl FnMut(usize) -> [f32; N]) {
        let offset = self.allocate_columns(N);
        let row_count = self.row_count();
        for row in 0..row_count {
            for (column, value) in compute_features(row).into_iter().enumerate() {
                self.values[offset + column * row_count + row] = value;
            }
        }
    }

    /// Appends `column_count` features of each pair, which `rows` has in row-major order.
    pub(crate) fn append_rows(&mut self, column_count: usize, rows: &[f32]) {
        self.column_count += column_count;
        for column in 0..column_count {
            self.values.extend(rows.chunks_exact(column_count).map(|row| row[column]));
        }
    }

    /// Appends `N` features of the first endpoint, and then of the second. `compute_features` takes a row index, and
    /// returns the features of the anchor followed by those of the other endpoint.
    #[inline(always)]
    pub fn append_endpoint_columns<const N: usize>(&mut self, compute_features: impl FnMut(usize) -> [[f32; N]; 2]) {
        self.append_ordered_columns(|_| None, compute_features);
    }

    /// Like [`append_endpoint_columns`](Self::append_endpoint_columns), but puts the source first in each pair of
    /// `batch` whose relation is directed in `schema`.
    #[inline(always)]
    pub fn append_directed_columns<const N: usize>(
        &mut self,
        schema: &Schema,
        batch: &PairBatch,
        compute_features: impl FnMut(usize) -> [[f32; N]; 2],
    ) {
        let is_anchor_target = |row: usize| {
            let pair = batch.pairs[row];
            schema.is_directed(pair.relation).then_some(pair.source != batch.anchor)
        };
        self.append_ordered_columns(is_anchor_target, compute_features);
    }

    /// Where `override_order` returns a value for a row, it replaces `is_anchor_second`.
    #[inline(always)]
    fn append_ordered_columns<const N: usize>(
        &mut self,
        override_order: impl Fn(usize) -> Option<bool>,
        mut compute_features: impl FnMut(usize) -> [[f32; N]; 2],
    ) {
        let offset = self.allocate_columns(2 * N);
        let row_count = self.row_count();
        for row in 0..row_count {
            let mut features = compute_features(row);
            if override_order(row).unwrap_or(self.is_anchor_second[row]) {
                features.swap(0, 1);
            }
            for (column, &value) in features.as_flattened().iter().enumerate() {
                self.values[offset + column * row_count + row] = value;
            }
        }
    }
}
