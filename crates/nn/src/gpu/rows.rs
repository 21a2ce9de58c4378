//! The table rows that a training step uses, selected on the device without a transfer to the host.

use cubecl::prelude::*;
use pairlink_core::Result;
use pairlink_graph::NodeId;

use super::{GpuBuffer, buffer::get_cube_dim, zeros::fill};

/// Marks an entry of a list of rows as unused.
pub const UNUSED_ROW: u32 = u32::MAX;

/// The node of each row of a step's table of vectors, on a GPU. No node has two rows, and some rows are unused.
#[derive(Clone, Debug)]
pub struct DeviceRows {
    pub(super) nodes: GpuBuffer,
    /// The number of rows in the full table.
    pub(super) node_count: usize,
    /// Whether the step's table is the whole table, so that row `i` is node `i` or unused.
    pub(super) is_whole_table: bool,
}

impl DeviceRows {
    /// Selects the rows for `members`, a list of nodes below `node_count` or of [`UNUSED_ROW`], and replaces each node
    /// in that list by its row.
    ///
    /// The step's table has as many rows as there are nodes or members, whichever is fewer, so the cost of a step does
    /// not grow with the graph.
    pub fn compact(members: &GpuBuffer, node_count: usize) -> Self {
        let by_node = members.allocate([node_count]);
        let is_whole_table = node_count <= members.len();
        let client = members.client();
        let cube_count = members.count_cubes(members.len());
        if is_whole_table {
            fill(&by_node, UNUSED_ROW);
        }
        mark_nodes::launch(
            client,
            cube_count.clone(),
            get_cube_dim(),
            members.as_arg(),
            by_node.as_arg(),
            is_whole_table,
        );
        if is_whole_table {
            return Self { nodes: by_node, node_count, is_whole_table };
        }
        let nodes = members.allocate([members.len()]);
        assign_rows::launch(client, cube_count, get_cube_dim(), by_node.as_arg(), members.as_arg(), nodes.as_arg());
        Self { nodes, node_count, is_whole_table }
    }

    /// Waits for the device, and returns the node of each row, or `None` for an unused one. It is for tests and
    /// debugging.
    ///
    /// # Errors
    /// Returns an error if a kernel that selects the rows failed.
    pub fn download(&self) -> Result<Vec<Option<NodeId>>> {
        Ok(self.nodes.read_words()?.into_iter().map(|node| (node != UNUSED_ROW).then_some(NodeId(node))).collect())
    }
}

/// Stores at each member's node either that node, or the index of any one member that refers to it.
#[cube(launch)]
fn mark_nodes(members: &[u32], by_node: &mut [Atomic<u32>], #[comptime] stores_node: bool) {
    if ABSOLUTE_POS < members.len() {
        let node = members[ABSOLUTE_POS];
        if node != UNUSED_ROW {
            by_node[node as usize].store(if stores_node { node } else { ABSOLUTE_POS as u32 });
        }
    }
}

/// Gives each node the row with the index of the member that `owners` holds for it.
#[cube(launch)]
fn assign_rows(owners: &[u32], members: &mut [u32], nodes: &mut [u32]) {
    if ABSOLUTE_POS < members.len() {
        let node = members[ABSOLUTE_POS];
        nodes[ABSOLUTE_POS] = UNUSED_ROW;
        if node != UNUSED_ROW {
            let row = owners[node as usize];
            members[ABSOLUTE_POS] = row;
            if row as usize == ABSOLUTE_POS {
                nodes[ABSOLUTE_POS] = node;
            }
        }
    }
}
