//! Hold-outs of whole nodes, for cold start.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, NodeId};
use rand::RngExt;

/// A tenth of the nodes of a graph, whose edges are all held out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HiddenNodes {
    /// The hidden nodes that had edges, in ascending order.
    pub nodes: Vec<NodeId>,
    /// The graph with all its nodes, and without the edges of the hidden nodes.
    pub training_graph: Graph,
}

impl HiddenNodes {
    /// The number of disjoint folds into which one seed divides the nodes.
    pub const FOLD_COUNT: usize = 10;
    /// The fold on which probabilities are calibrated.
    pub const VALIDATION_FOLD: usize = 0;
    /// The fold on which a hold-out evaluation measures cold start.
    pub const TEST_FOLD: usize = 1;
    /// The folds that methods may train on.
    pub const TRAINING_FOLDS: std::ops::Range<usize> = 2..Self::FOLD_COUNT;

    /// Hides the nodes of the fold `fold_index`. A node's fold depends only on its id and the seed of `run`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`](pairlink_core::Error::Setting) unless `fold_index` is below
    /// [`FOLD_COUNT`](Self::FOLD_COUNT).
    pub fn select(graph: &Graph, fold_index: usize, run: &Run) -> Result<Self> {
        pairlink_core::Error::check_range("fold_index", fold_index, 0..Self::FOLD_COUNT)?;
        let mut rng = run.rng("hidden nodes", 0, 0);
        let is_hidden = Vec::from_iter(graph.nodes().map(|_| rng.random_range(0..Self::FOLD_COUNT) == fold_index));
        let is_retained = |first: NodeId, second: NodeId| !is_hidden[first.index()] && !is_hidden[second.index()];
        Ok(Self {
            nodes: graph.nodes().filter(|&node| is_hidden[node.index()] && graph.degree(node) > 0).collect(),
            training_graph: run.install(|| graph.filter_by_endpoints(is_retained)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folds_partition_the_nodes_and_remove_exactly_their_edges() {
        let graph = Graph::from_edges((0..600).map(|id| ((id % 97).to_string(), (id % 89).to_string()))).unwrap();
        let mut all_nodes = Vec::new();
        for fold_index in 0..HiddenNodes::FOLD_COUNT {
            let HiddenNodes { nodes, training_graph } = HiddenNodes::select(&graph, fold_index, &Run::new(3)).unwrap();
            let expected = graph.pairs().filter(|pair| !nodes.contains(&pair.source) && !nodes.contains(&pair.target));
            assert!(training_graph.pairs().eq(expected));
            all_nodes.extend(nodes);
        }
        all_nodes.sort_unstable();
        assert!(graph.nodes().eq(all_nodes));
    }
}
