//! The node properties of graph files, as a table.

use std::{cmp::Reverse, collections::HashMap};

use super::cell_table::{CellColumn, CellTable, RowOrigins};
use crate::{Endpoint, GraphBuilder, NodeId, read::node_properties::NodeProperty};

/// Columns are dense, so the rarest properties are dropped once the cells exceed this multiple of the values.
const MAX_CELLS_PER_VALUE: usize = 16;
/// The number of cells up to which [`MAX_CELLS_PER_VALUE`] does not apply.
const CELL_ALLOWANCE: usize = 1 << 24;

/// Returns a table with a column for each key. A node has as many rows as it has values for any one key.
pub(super) fn build_table(file: &str, properties: &[NodeProperty], builder: &mut GraphBuilder) -> CellTable {
    let mut index_by_key = HashMap::<&str, usize>::new();
    let mut keyed_values = Vec::<(&str, Vec<(NodeId, &str)>)>::new();
    for NodeProperty { node, key, value } in properties {
        let index = *index_by_key.entry(key).or_insert(keyed_values.len());
        if index == keyed_values.len() {
            keyed_values.push((key, Vec::new()));
        }
        let known_node = [Endpoint::Source, Endpoint::Target]
            .into_iter()
            .find_map(|endpoint| builder.schema().find_node(node, endpoint));
        keyed_values[index].1.push((known_node.unwrap_or_else(|| builder.add_node(node)), value));
    }

    let mut row_counts = vec![0; builder.schema().node_count()];
    for (_, values) in &mut keyed_values {
        values.sort_unstable();
        for node_values in values.chunk_by(|left, right| left.0 == right.0) {
            let row_count = &mut row_counts[node_values[0].0.index()];
            *row_count = node_values.len().max(*row_count);
        }
    }
    let nodes =
        Vec::from_iter(row_counts.iter().zip(0..).flat_map(|(&count, node)| std::iter::repeat_n(NodeId(node), count)));

    let max_cell_count = CELL_ALLOWANCE.max(MAX_CELLS_PER_VALUE * properties.len());
    let mut indices = Vec::from_iter(0..keyed_values.len());
    indices.sort_by_key(|&index| (Reverse(keyed_values[index].1.len()), keyed_values[index].0));
    let sparse_indices =
        indices.split_off(indices.len().min((max_cell_count / nodes.len().max(row_counts.len())).max(1)));
    indices.sort_unstable();
    let create_column = |index: usize| {
        let (key, values) = &keyed_values[index];
        let mut values = values.iter().peekable();
        let cells =
            nodes.iter().map(|&node| values.next_if(|entry| entry.0 == node).map_or("", |entry| entry.1)).collect();
        CellColumn { cells, ..CellColumn::new((*key).to_owned(), index) }
    };
    CellTable {
        columns: indices.into_iter().map(create_column).collect(),
        sparse_names: sparse_indices.into_iter().map(|index| keyed_values[index].0.to_owned()).collect(),
        origins: RowOrigins { file: file.to_owned(), nodes, lines: Vec::new() },
        has_header: true,
        is_graph_file: true,
    }
}
