//! The computation of the truncated Katz series.

use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::SparseAccumulator;

use crate::{
    Reach,
    hubs::HubWalkTables,
    reach::{prefetch_neighbours, sum_degrees},
};

/// The settings of [`Katz`](crate::Katz), with the default `length` resolved.
#[derive(Clone, Copy, Debug)]
pub(crate) struct KatzSeries {
    pub damping: f32,
    pub length: usize,
}

impl KatzSeries {
    /// Scores `anchor` against each of `others` by advancing the frontier of its walks.
    pub fn score_by_frontier(self, graph: &Graph, anchor: NodeId, others: &[NodeId]) -> Vec<f32> {
        let damping = f64::from(self.damping);
        let get_weight = |_| damping;
        prefetch_neighbours(graph, others.iter().copied());
        let mut totals = Vec::from_iter(others.iter().map(|&other| damping * f64::from(graph.linked(anchor, other))));
        let mut add_terms = |get_term: &mut dyn FnMut(usize) -> f64| {
            (0..others.len()).for_each(|index| totals[index] += get_term(index))
        };
        let mut walk_sums = Reach::new(graph, &get_weight, anchor, damping);
        for length in 2..self.length {
            let sums = walk_sums.sum_to_each(others);
            add_terms(&mut |index| sums[index]);
            if length + 1 < self.length {
                walk_sums = walk_sums.advance_frontier(usize::MAX);
            }
        }
        if self.length > 2 {
            // The last two edges are expanded from the side that has fewer edges to visit.
            walk_sums = match collect_neighbours(graph, others, sum_degrees(graph, walk_sums.frontier().nodes())) {
                Some(last_nodes) => {
                    let frontier = last_nodes.nodes().iter().map(|&node| (node, damping * walk_sums.sum_to(node)));
                    Reach::from_frontier(graph, &get_weight, frontier)
                }
                None => walk_sums.advance_frontier(sum_degrees(graph, others)),
            };
        }
        add_terms(&mut |index| walk_sums.sum_to(others[index]));
        totals.into_iter().map(|total| (total as f32).min(f32::MAX)).collect()
    }

    /// Computes the same scores for a `length` of 3 or 4, from `walk_counts`, whose node weights must all be 1.
    pub fn score_with_hub_tables(
        self,
        graph: &Graph,
        walk_counts: &HubWalkTables,
        anchor: NodeId,
        others: &[NodeId],
    ) -> Vec<f32> {
        let mut scores = Self { length: 2, ..self }.score_by_frontier(graph, anchor, others);
        let mut add_walks = |length: i32, counts: Vec<f32>| {
            scores.iter_mut().zip(counts).for_each(|(score, count)| *score += self.damping.powi(length) * count);
        };
        add_walks(3, walk_counts.sum_three_step_walks(graph, anchor, others));
        if self.length == 4 {
            add_walks(4, walk_counts.sum_four_step_walks(graph, anchor, others));
        }
        scores
    }
}

/// Collects the neighbours of `nodes`. Returns `None` if their total degree exceeds `edge_budget`.
fn collect_neighbours(graph: &Graph, nodes: &[NodeId], edge_budget: usize) -> Option<SparseAccumulator<()>> {
    let mut neighbours = SparseAccumulator::new(graph.node_count());
    let mut remaining_budget = edge_budget;
    for &neighbour in nodes.iter().flat_map(|&node| graph.neighbours(node)) {
        remaining_budget =
            remaining_budget.checked_sub(if neighbours.contains(neighbour) { 1 } else { graph.degree(neighbour) })?;
        neighbours.entry(neighbour);
    }
    Some(neighbours)
}
