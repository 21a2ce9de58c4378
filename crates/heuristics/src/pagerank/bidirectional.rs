//! The estimator with which unversioned model files score graphs of more than 65,536 nodes.

use pairlink_graph::{Graph, NodeId};

use super::PageRank;
use crate::{Reach, reach::prefetch_neighbours};

impl PageRank {
    /// Estimates the scores from coarse pushes at both endpoints (compare Lofgren, Banerjee and Goel, 2016).
    ///
    /// Walks are reversible, so the probability from `u` to `v`, divided by the degree of `v`, is a symmetric `g(u,
    /// v)`. The estimate at `v` is one term of it, and the residual at `w` adds its multiple of `g(w, v)`, which the
    /// push from `v` estimates. Only the walks between the two pushes' residuals are omitted, and that error is
    /// symmetric too.
    pub(super) fn score_bidirectionally(&self, graph: &Graph, anchor: NodeId, others: &[NodeId]) -> Vec<f32> {
        const TOLERANCE_FACTOR: f32 = 50.0;
        let coarse = Self { tolerance: TOLERANCE_FACTOR * self.tolerance, ..*self };
        let get_degree = |node| graph.degree(node).max(1) as f32;
        let get_unit_weight = |_| 1.0;
        prefetch_neighbours(graph, others.iter().copied());
        let anchor_masses = coarse.push(graph, anchor, usize::MAX);
        let anchor_sums =
            anchor_masses.iter().map(|(node, mass)| (node, self.compute_probability(mass) / get_degree(node)));
        let anchor_sums = Reach::from_frontier(graph, &get_unit_weight, anchor_sums);
        let score_candidate = |&other: &NodeId| {
            let neighbour_residual = (1.0 - self.restart) / get_degree(other);
            // A hub's push stops at its neighbours, so it is skipped.
            let symmetric_estimate = if neighbour_residual < coarse.tolerance {
                neighbour_residual * anchor_sums.sum_to(other)
            } else {
                let other_masses = coarse.push(graph, other, usize::MAX);
                let estimate = other_masses.get(anchor).estimate / get_degree(anchor);
                other_masses
                    .iter()
                    .fold(estimate, |total, (node, mass)| total + mass.residual * anchor_sums.frontier().get(node))
            };
            symmetric_estimate * (get_degree(anchor) + get_degree(other))
        };
        others.iter().map(score_candidate).collect()
    }
}
