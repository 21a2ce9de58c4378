//! One step of score propagation, within an edge budget.

use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::SparseAccumulator;

use crate::reach::prefetch_neighbours;

/// Adds the score of each of `sources` to its neighbours, and returns the sums.
///
/// It visits at most about `edge_budget` edges. Sources are expanded in ascending order of degree, and a hub propagates
/// to an evenly spaced sample of its neighbours.
///
/// # Panics
///
/// Panics if a node of `sources` is not in `graph`.
pub fn propagate_scores(
    graph: &Graph,
    sources: impl IntoIterator<Item = (NodeId, f32)>,
    edge_budget: usize,
) -> SparseAccumulator<f32> {
    let mut sources = Vec::from_iter(sources.into_iter().map(|(node, score)| (graph.degree(node), node, score)));
    sources.sort_unstable_by_key(|&(degree, node, _)| (degree, node));
    prefetch_neighbours(graph, sources.iter().take(edge_budget).map(|&(_, node, _)| node));
    let mut sums = SparseAccumulator::new(graph.node_count());
    let mut remaining_budget = edge_budget;
    for (index, &(degree, node, score)) in sources.iter().enumerate() {
        let node_budget = remaining_budget.div_ceil(sources.len() - index).min(MAX_EDGES_PER_NODE);
        if node_budget == 0 {
            break;
        }
        let stride = degree.div_ceil(node_budget).max(1);
        sums.add_each(graph.neighbours(node).iter().step_by(stride).map(|&neighbour| (neighbour, score)));
        remaining_budget -= degree.div_ceil(stride);
    }
    sums
}

/// A hub gives all its neighbours the same score, so visiting more than this many adds little information.
const MAX_EDGES_PER_NODE: usize = 1024;

/// The edge budget of each propagation step, for each candidate to retrieve.
pub(crate) const EDGES_PER_CANDIDATE: usize = 200;
