//! Replacements for a few rows of a table that the versions of a graph share.

use std::sync::Arc;

use pairlink_graph::NodeId;
use rustc_hash::FxHashMap;

/// The rows of the nodes that have changed since the table was computed. Clones share the rows.
#[derive(Clone)]
pub struct RowOverlay<T>(FxHashMap<NodeId, Arc<[T]>>);

impl<T> Default for RowOverlay<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> RowOverlay<T> {
    #[inline(always)]
    pub fn get_row(&self, node: NodeId) -> Option<&[T]> {
        if self.0.is_empty() { None } else { self.0.get(&node).map(|row| &**row) }
    }

    pub fn set_row(&mut self, node: NodeId, row: Vec<T>) {
        self.0.insert(node, row.into());
    }
}
