//! State that depends on the nodes alone, shared by the graphs that are derived from one another.

use std::{
    any::Any,
    sync::{Arc, OnceLock},
};

use pairlink_core::Result;
use pairlink_graph::Graph;

/// Holds the state of the first graph that a model is built for: its training graph, or the graph of its file.
#[derive(Debug, Default)]
pub(super) struct NodeStateSlot(OnceLock<NodeState>);

#[derive(Debug)]
struct NodeState {
    /// A graph without edges, whose schema identifies the nodes.
    nodes: Graph,
    value: Arc<dyn Any + Send + Sync>,
}

impl NodeStateSlot {
    pub fn get_or_compute<T: Any + Send + Sync>(
        &self,
        graph: &Graph,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let state = self.0.get().filter(|state| std::ptr::eq(state.nodes.schema(), graph.schema()));
        if let Some(value) = state.and_then(|state| state.value.clone().downcast().ok()) {
            return Ok(value);
        }
        // Computing uses the thread pool, so holding the lock meanwhile could deadlock.
        let value = Arc::new(compute()?);
        _ = self.0.set(NodeState { nodes: graph.with_replaced_edges([])?, value: value.clone() });
        Ok(value)
    }
}
