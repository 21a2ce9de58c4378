//! The vectors of a graph's nodes, collected by name.

use std::collections::HashMap;

/// The vectors that have been read for the graph's nodes. Those of other names are discarded, since a file may have
/// millions.
pub(super) struct NodeRows {
    pub node_indices: HashMap<String, usize>,
    pub rows: Vec<Option<Vec<f32>>>,
}

impl NodeRows {
    pub fn insert_row(&mut self, name: &str, row: Vec<f32>) -> Result<(), String> {
        // R quotes names even in space-separated text.
        let find_unquoted = || self.node_indices.get(name.strip_prefix('"')?.strip_suffix('"')?);
        let Some(&node_index) = self.node_indices.get(name).or_else(find_unquoted) else { return Ok(()) };
        if !row.iter().all(|value| value.is_finite()) {
            return Err(format!("the vector of {name:?} has a value that is not finite"));
        }
        self.rows[node_index].replace(row).map_or(Ok(()), |_| Err(format!("{name:?} has two vectors")))
    }
}
