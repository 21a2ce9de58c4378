//! Local candidate retrieval within an edge budget.

use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::{SparseAccumulator, select_top_k, select_top_k_filtered};

use crate::{L3, ResourceAllocation, propagate_scores, propagation::EDGES_PER_CANDIDATE};

/// Interleaves the ranked `lists` round-robin, and returns the first `count` distinct nodes.
///
/// # Panics
///
/// May panic if a node of `lists` is not in `graph`.
pub fn interleave_rankings(graph: &Graph, lists: &[Vec<(NodeId, f32)>], count: usize) -> Vec<NodeId> {
    let mut selected = SparseAccumulator::<()>::new(graph.node_count());
    let max_length = lists.iter().map(Vec::len).max().unwrap_or(0);
    for &(node, _) in (0..max_length).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank))) {
        if selected.nodes().len() == count {
            break;
        }
        selected.entry(node);
    }
    selected.nodes().to_vec()
}

/// Retrieves up to `count` nodes within three steps of `node` for which `is_candidate` is true, by interleaving the
/// rankings of resource allocation and of L3. Both are estimated from a number of edges that is linear in `count` and
/// independent of the graph's size.
///
/// # Panics
///
/// Panics if `node` is not in `graph`.
pub fn nearby(graph: &Graph, node: NodeId, count: usize, is_candidate: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
    let edge_budget = count.saturating_mul(EDGES_PER_CANDIDATE);
    let one_step_scores = graph
        .neighbours(node)
        .iter()
        .map(|&neighbour| (neighbour, ResourceAllocation::compute_weight(graph.degree(neighbour))));
    let two_step_scores = propagate_scores(graph, one_step_scores.clone(), edge_budget);
    let similar_nodes = two_step_scores.iter().filter(|&(other, _)| other != node);
    let similar_nodes = select_top_k(
        similar_nodes.map(|(other, score)| (other, score * L3::compute_weight(graph.degree(other)))),
        count,
    );
    let three_step_scores = propagate_scores(graph, similar_nodes, edge_budget);
    // Neighbours are candidates too, since they may gain an edge under another relation or in the other direction.
    let rank_candidates = |entries: &mut dyn Iterator<Item = (NodeId, f32)>| {
        select_top_k_filtered(entries, count, |other, _| is_candidate(other))
    };
    let lists = [
        rank_candidates(&mut two_step_scores.iter()),
        rank_candidates(&mut three_step_scores.iter()),
        rank_candidates(&mut one_step_scores.clone()),
    ];
    interleave_rankings(graph, &lists, count)
}
