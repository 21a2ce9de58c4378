//! Approximate communities. Searching a large graph community by community improves cache locality.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, NodeId};

/// The current label of a node, and its weight in the votes of its neighbours.
#[derive(Clone, Copy)]
struct Vote {
    label: NodeId,
    weight: f32,
}

/// Returns a community label for each node, by label propagation (Raghavan, Albert and Kumara, 2007). Takes time linear
/// in the number of nodes.
pub(super) fn detect_communities(graph: &Graph, run: &Run) -> Result<Vec<NodeId>> {
    const ROUND_COUNT: usize = 4;
    const MAX_VOTERS: usize = 16;
    /// A node with more than this multiple of the mean degree has no vote, or its label would cover the graph.
    const HUB_DEGREE_RATIO: usize = 16;
    let hub_degree = HUB_DEGREE_RATIO * graph.adjacency().items().len() / graph.node_count();
    let compute_weight = |degree: usize| if degree > hub_degree { 0.0 } else { (degree as f32).sqrt() };
    let mut votes =
        Vec::from_iter(graph.nodes().map(|node| Vote { label: node, weight: compute_weight(graph.degree(node)) }));
    let mut neighbour_votes: Vec<Vote> = Vec::new();
    for _ in 0..ROUND_COUNT {
        run.check_cancelled()?;
        for node in graph.nodes() {
            let voters = graph.neighbours(node).iter().step_by(graph.degree(node).div_ceil(MAX_VOTERS).max(1));
            neighbour_votes.clear();
            neighbour_votes.extend(voters.map(|voter| votes[voter.index()]));
            let sum_weights = |label| {
                neighbour_votes.iter().map(|vote| if vote.label == label { vote.weight } else { 0.0 }).sum::<f32>()
            };
            let totals = neighbour_votes.iter().map(|vote| Vote { label: vote.label, weight: sum_weights(vote.label) });
            let current = Vote { label: votes[node.index()].label, weight: 0.0 };
            votes[node.index()].label =
                totals.fold(current, |best, total| if total.weight > best.weight { total } else { best }).label;
        }
    }
    Ok(votes.into_iter().map(|vote| vote.label).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cliques_with_common_hub_get_distinct_labels() {
        let clique_edges = (0..300).flat_map(|a| (a % 50..a).step_by(50).map(move |b| (a, b)));
        let edges = clique_edges.chain((0..300).map(|node| (300, node))).map(|(a, b)| (a.to_string(), b.to_string()));
        let graph = Graph::from_edges(edges).unwrap();
        let labels = detect_communities(&graph, &Run::new(0)).unwrap();
        let get_label = |id: usize| labels[graph.schema().node(id.to_string()).unwrap().index()];
        assert!((0..300).all(|a| (0..300).all(|b| (get_label(a) == get_label(b)) == (a % 50 == b % 50))));
    }
}
