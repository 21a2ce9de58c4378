//! The rows of a table that a batch uses.

use pairlink_graph::NodeId;

/// Assigns consecutive local indices to the distinct rows of a batch, so that a step can work on a table of only those.
/// It takes time linear in the batch size, and one bit for each row of the full table.
///
/// ```
/// let used = pairlink_nn::UsedRows::new(&[70, 3, 70, 9]);
/// assert_eq!([3, 9, 70].map(|row| used.get_local_index(row)), [0, 1, 2]);
/// ```
#[derive(Clone, Debug)]
pub struct UsedRows {
    nodes: Vec<NodeId>,
    bitset: Vec<u64>,
    /// For each word of `bitset`, the number of set bits in the preceding words.
    prefix_counts: Vec<u32>,
}

impl UsedRows {
    /// Indexes `rows`, which may be in any order and may repeat.
    pub fn new(rows: &[u32]) -> Self {
        let mut bitset = vec![0u64; rows.iter().max().map_or(0, |&last| last as usize / 64 + 1)];
        rows.iter().for_each(|&row| bitset[row as usize / 64] |= 1 << (row % 64));
        let mut nodes = Vec::new();
        let mut prefix_counts = Vec::with_capacity(bitset.len());
        for (first_row, mut bits) in (0..).step_by(64).zip(bitset.iter().copied()) {
            prefix_counts.push(nodes.len() as u32);
            while bits != 0 {
                nodes.push(NodeId(first_row + bits.trailing_zeros()));
                bits &= bits - 1;
            }
        }
        Self { nodes, bitset, prefix_counts }
    }

    /// Returns the index of `row` in the compact table. `row` must be one of the indexed rows.
    ///
    /// # Panics
    /// May panic if it is not.
    #[inline]
    pub fn get_local_index(&self, row: u32) -> u32 {
        let word = row as usize / 64;
        self.prefix_counts[word] + (self.bitset[word] & ((1 << (row % 64)) - 1)).count_ones()
    }

    /// Returns the rows, sorted and distinct, as [`Objective::create_batch`](crate::Objective::create_batch) requires.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }
}
