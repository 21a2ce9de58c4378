//! A sparse vector over the nodes, with constant-time access.

use std::{cell::RefCell, hint::select_unpredictable, ops::Add};

use pairlink_graph::NodeId;

thread_local! {
    /// A pool of zeroed slot tables, so that an accumulator takes time linear in its entries and not in the node count.
    static SLOT_TABLE_POOL: RefCell<Vec<Vec<u32>>> = const { RefCell::new(Vec::new()) };
}

/// A value for each node, which is zero until it is set. Creating and dropping an accumulator takes time linear in its
/// entries.
///
/// Every method that takes a node may panic if its index is not below `node_count`.
#[derive(Debug)]
pub struct SparseAccumulator<T> {
    /// Each node's index in `values`. Index 0 holds the zero, so that a read needs no branch.
    slots: Vec<u32>,
    nodes: Vec<NodeId>,
    values: Vec<T>,
}

impl<T: Copy + Default> SparseAccumulator<T> {
    /// Creates an empty accumulator over `node_count` nodes.
    pub fn new(node_count: usize) -> Self {
        const INITIAL_CAPACITY: usize = 256;
        let mut slots = SLOT_TABLE_POOL.with_borrow_mut(Vec::pop).unwrap_or_default();
        slots.resize(node_count.max(slots.len()), 0);
        let mut values = Vec::with_capacity(INITIAL_CAPACITY);
        values.push(T::default());
        Self { slots, nodes: Vec::with_capacity(INITIAL_CAPACITY), values }
    }

    /// Creates an accumulator from `entries`, whose nodes must be distinct.
    pub fn from_entries(node_count: usize, entries: impl IntoIterator<Item = (NodeId, T)>) -> Self {
        let mut accumulator = Self::new(node_count);
        entries.into_iter().for_each(|(node, value)| *accumulator.entry(node) = value);
        accumulator
    }

    /// Creates an accumulator from the non-zero elements of `values`, which has one for each node.
    pub fn from_dense(values: &[T]) -> Self
    where
        T: PartialEq,
    {
        let mut accumulator = Self::new(values.len());
        accumulator.nodes.resize(values.len(), NodeId(0));
        accumulator.values.resize(values.len() + 1, T::default());
        let mut entry_count = 0;
        for ((id, &value), slot) in (0..).zip(values).zip(&mut accumulator.slots) {
            let is_entry = value != T::default();
            accumulator.nodes[entry_count] = NodeId(id);
            accumulator.values[entry_count + 1] = value;
            entry_count += usize::from(is_entry);
            *slot = select_unpredictable(is_entry, entry_count as u32, 0);
        }
        accumulator.nodes.truncate(entry_count);
        accumulator.values.truncate(entry_count + 1);
        accumulator
    }

    /// Returns the value of `node`, or zero if it has no entry.
    #[inline(always)]
    pub fn get(&self, node: NodeId) -> T {
        self.values[self.slots[node.index()] as usize]
    }

    /// Returns whether `node` has an entry.
    #[inline(always)]
    pub fn contains(&self, node: NodeId) -> bool {
        self.slots[node.index()] != 0
    }

    /// Returns a mutable reference to the value of `node`, inserting a zero if it has no entry.
    #[inline(always)]
    pub fn entry(&mut self, node: NodeId) -> &mut T {
        let slot = &mut self.slots[node.index()];
        if *slot == 0 {
            *slot = self.values.len() as u32;
            self.nodes.push(node);
            self.values.push(T::default());
        }
        &mut self.values[*slot as usize]
    }

    /// Adds the value of each of `entries` to its node. On a large graph this is faster than [`entry`](Self::entry).
    #[inline(always)]
    pub fn add_each(&mut self, entries: impl ExactSizeIterator<Item = (NodeId, T)>)
    where
        T: Add<Output = T>,
    {
        let mut entry_count = self.nodes.len();
        if 8 * entry_count > self.slots.len() {
            for (node, value) in entries {
                let total = self.entry(node);
                *total = *total + value;
            }
            return;
        }
        // While there are few entries, whether a node is new is unpredictable. Branchless code lets the reads overlap.
        self.nodes.resize(entry_count + entries.len(), NodeId(0));
        self.values.resize(entry_count + entries.len() + 1, T::default());
        let slots = &mut self.slots[..];
        let nodes = &mut self.nodes[..];
        let values = &mut self.values[..];
        for (node, value) in entries {
            let slot = &mut slots[node.index()];
            nodes[entry_count] = node;
            entry_count += usize::from(*slot == 0);
            *slot = select_unpredictable(*slot == 0, entry_count as u32, *slot);
            values[*slot as usize] = values[*slot as usize] + value;
        }
        self.nodes.truncate(entry_count);
        self.values.truncate(entry_count + 1);
    }

    /// Returns the nodes that have entries, in insertion order.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// Iterates over the entries in insertion order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (NodeId, T)> + '_ {
        self.nodes.iter().copied().zip(self.values[1..].iter().copied())
    }

    /// Iterates over the entries in insertion order, with mutable values.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (NodeId, &mut T)> {
        self.nodes.iter().copied().zip(&mut self.values[1..])
    }
}

impl<T> Drop for SparseAccumulator<T> {
    fn drop(&mut self) {
        self.nodes.iter().for_each(|node| self.slots[node.index()] = 0);
        // This fails only while the thread exits, when the table is no longer needed.
        let _ = SLOT_TABLE_POOL.try_with(|pool| pool.borrow_mut().push(std::mem::take(&mut self.slots)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_dense_keeps_non_zero_values_and_leaves_a_clean_slot_table() {
        let accumulator = SparseAccumulator::from_dense(&[0, 7, 0, 0, 9, 0]);
        assert!(accumulator.iter().eq([(NodeId(1), 7), (NodeId(4), 9)]));
        assert!((0..6).map(|id| accumulator.get(NodeId(id))).eq([0, 7, 0, 0, 9, 0]));
        drop(accumulator);
        let reused = SparseAccumulator::<u32>::new(6);
        assert!((0..6).all(|id| !reused.contains(NodeId(id))));
    }

    #[test]
    fn add_each_equals_entry_at_every_occupancy() {
        let [mut batched, mut expected] = [(); 2].map(|()| SparseAccumulator::<u32>::new(200));
        for batch_size in 0..40 {
            let entries = (0..batch_size).map(|index| (NodeId((index * index + 5 * batch_size) % 200), index + 1));
            batched.add_each(entries.clone());
            entries.for_each(|(node, value)| *expected.entry(node) += value);
            assert!(batched.iter().eq(expected.iter()));
        }
    }
}
