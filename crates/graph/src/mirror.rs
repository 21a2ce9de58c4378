//! Detection of edge lists that hold every edge in both directions.

use std::hash::BuildHasher;

use crate::EdgeColumns;

impl EdgeColumns {
    /// Returns whether there are edges other than self-loops, and each has a reverse with the same relation, weight and
    /// time. Takes linear time and constant memory: it compares the sums of 64-bit hashes of the two directions.
    pub(crate) fn is_mirrored(&self) -> bool {
        let hasher = foldhash::quality::FixedState::default();
        let mut sums = [0u64; 2];
        let mut counts = [0usize; 2];
        for edge in (0..self.len()).map(|index| self.edge(index)).filter(|edge| edge.pair.source != edge.pair.target) {
            let key = (edge.pair.sorted_endpoints(), edge.pair.relation, edge.weight.map(f32::to_bits), edge.time);
            let direction = usize::from(edge.pair.source < edge.pair.target);
            sums[direction] = sums[direction].wrapping_add(hasher.hash_one(key));
            counts[direction] += 1;
        }
        counts[0] > 0 && counts[0] == counts[1] && sums[0] == sums[1]
    }
}
