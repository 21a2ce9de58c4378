//! A bounded cache of PageRank vectors.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use pairlink_graph::{Graph, NodeId};

/// The result of the pushes from one node.
#[derive(Debug)]
pub(super) struct PushResult {
    /// The stopping probability at each node, sorted by node, without the walks in `hub_residuals`.
    pub probabilities: Box<[(NodeId, f32)]>,
    /// The residual that reached each hub and was not pushed. It is distributed as the hub's result is.
    pub hub_residuals: Box<[(NodeId, f32)]>,
}

impl PushResult {
    pub fn get_probability(&self, node: NodeId) -> f32 {
        self.probabilities.binary_search_by_key(&node, |entry| entry.0).map_or(0.0, |index| self.probabilities[index].1)
    }
}

/// Holds results by start node, and evicts the oldest once they have more than `max_entry_count` entries in total.
#[derive(Debug)]
pub(super) struct PushCache {
    results: Vec<Mutex<Option<Arc<PushResult>>>>,

    queue: Mutex<EvictionQueue>,
    max_entry_count: usize,
}

#[derive(Debug, Default)]
struct EvictionQueue {
    /// The cached nodes with their entry counts, oldest first.
    nodes: VecDeque<(NodeId, usize)>,
    /// The sum of those counts.
    entry_count: usize,
}

fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PushCache {
    pub fn new(graph: &Graph, max_entry_count: usize) -> Self {
        Self { results: graph.nodes().map(|_| Mutex::default()).collect(), queue: Mutex::default(), max_entry_count }
    }

    /// Returns the cached result for `start`, or else caches that of `compute`, which must not use this cache.
    pub fn get_or_compute(&self, start: NodeId, compute: impl FnOnce() -> PushResult) -> Arc<PushResult> {
        let mut slot = lock_mutex(&self.results[start.index()]);
        if let Some(result) = &*slot {
            return result.clone();
        }
        let result = slot.insert(Arc::new(compute())).clone();
        drop(slot);

        let EvictionQueue { nodes, entry_count } = &mut *lock_mutex(&self.queue);
        nodes.push_back((start, result.probabilities.len()));
        *entry_count += result.probabilities.len();
        while *entry_count > self.max_entry_count
            && let Some((evicted_node, evicted_count)) = nodes.pop_front()
        {
            *lock_mutex(&self.results[evicted_node.index()]) = None;
            *entry_count -= evicted_count;
        }
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_cache_evicts_oldest_result() {
        let cache = PushCache::new(&Graph::from_edges([("a", "b"), ("b", "c")]).unwrap(), 4);
        let mut computed_nodes = Vec::new();
        for node in [0, 1, 0, 2, 1, 0] {
            cache.get_or_compute(NodeId(node), || {
                computed_nodes.push(node);
                PushResult { probabilities: [(NodeId(0), 0.5); 2].into(), hub_residuals: [].into() }
            });
        }
        assert_eq!(computed_nodes, [0, 1, 2, 0]);
    }
}
