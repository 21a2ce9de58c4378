//! The earlier ratings of pairs that were rated again, so that the graph at a cutoff does not depend on later rows.

use std::sync::Arc;

use super::Graph;
use crate::{Edge, GraphChanges, Pair};

/// A dated row of a pair whose rows disagree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RatedRow {
    /// Its pair is canonical.
    pub row: Edge,
    pub is_link: bool,
}

impl Graph {
    /// Sets all rows of the pairs whose rows disagree. Those of one pair and time must be in the order of the file.
    #[cfg(feature = "read")]
    pub(crate) fn with_rating_history(mut self, mut rows: Vec<RatedRow>) -> Self {
        if !rows.is_empty() {
            rows.sort_by_key(|rated| (rated.row.pair, rated.row.time));
            Arc::make_mut(&mut self.0).rating_history = rows;
        }
        self
    }

    /// Iterates over the pairs that have both a link and a dislike among their rows, each with the time of its first row.
    /// Model files do not store them.
    pub fn list_rerated_pairs(&self) -> impl Iterator<Item = (Pair, i64)> + '_ {
        self.iterate_histories().filter_map(|rows| Some((rows[0].row.pair, rows[0].row.time?)))
    }

    fn iterate_histories(&self) -> impl Iterator<Item = &[RatedRow]> {
        self.0.rating_history.chunk_by(|left, right| left.row.pair == right.row.pair)
    }

    /// Gives each pair that `original` rates again at `cutoff` or later the rating that it had before. This graph must be
    /// derived from the rows of `original` before `cutoff`. An edge whose index `is_retained` rejects stays removed.
    pub(crate) fn restore_ratings(self, original: &Self, is_retained: &dyn Fn(usize) -> bool, cutoff: i64) -> Self {
        let is_early = |rated: &RatedRow| rated.row.time < Some(cutoff);
        let mut removed = Vec::new();
        let [mut added_dislikes, mut added] = [Vec::new(), Vec::new()];
        for rows in original.iterate_histories() {
            let early_rows = &rows[..rows.partition_point(is_early)];
            let Some(latest) = early_rows.last().filter(|_| early_rows.len() < rows.len()) else { continue };
            if latest.is_link && !original.find_edge_index(latest.row.pair).is_none_or(is_retained) {
                continue;
            }
            removed.push(latest.row.pair);
            let agreeing_rows = early_rows.iter().filter(|rated| rated.is_link == latest.is_link);
            if latest.is_link { &mut added } else { &mut added_dislikes }.extend(agreeing_rows.map(|rated| rated.row));
        }
        let changes = GraphChanges { nodes: None, removed: &removed, added: &added, added_dislikes: &added_dislikes };
        let mut graph = match removed.is_empty() {
            true => self,
            false => self.with_changes(&changes).expect("the rows were validated when they were read"),
        };
        if !original.0.rating_history.is_empty() {
            Arc::make_mut(&mut graph.0).rating_history =
                original.0.rating_history.iter().copied().filter(is_early).collect();
        }
        graph
    }
}
