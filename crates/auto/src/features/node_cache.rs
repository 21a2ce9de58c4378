//! A lazily computed value for each node.

use std::sync::OnceLock;

use pairlink_graph::{Graph, NodeId};
use rayon::prelude::*;

pub struct NodeCache<T>(Vec<OnceLock<T>>);

impl<T> NodeCache<T> {
    pub fn new(graph: &Graph) -> Self {
        Self(graph.nodes().map(|_| OnceLock::new()).collect())
    }

    /// Returns the value of each of `nodes`, and computes the missing ones in parallel if they are many.
    pub fn get_or_init_each(&self, nodes: &[NodeId], compute_value: impl Fn(NodeId) -> T + Sync) -> Vec<&T>
    where
        T: Send + Sync,
    {
        const MIN_PARALLEL_COUNT: usize = 16;
        let get_value = |&node: &NodeId| self.get_or_init(node, || compute_value(node));
        let missing_nodes = nodes.iter().filter(|node| self.0[node.index()].get().is_none());
        if missing_nodes.take(MIN_PARALLEL_COUNT).count() == MIN_PARALLEL_COUNT {
            nodes.par_iter().map(get_value).collect()
        } else {
            nodes.iter().map(get_value).collect()
        }
    }

    #[inline]
    pub fn get_or_init(&self, node: NodeId, compute_value: impl FnOnce() -> T) -> &T {
        self.0[node.index()].get_or_init(compute_value)
    }
}
