//! Scores from the two nodes' neighbourhoods.

use std::marker::PhantomData;

use pairlink_core::{Cost, Explanation, Model, ModelWriter, Query, Result, Run, Scorer};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::{SparseAccumulator, select_top_k_filtered};
use serde::{Deserialize, Serialize};

use crate::{
    Reach, impl_untrained_method, paths::collect_two_step_evidence, propagate_scores, propagation::EDGES_PER_CANDIDATE,
    reach::sum_degrees, score_by_anchor,
};

/// A score that is a function of a weighted sum over the shared neighbours.
trait SharedNeighbours {
    fn compute_neighbour_weight(degree: usize) -> f32;

    fn convert_sum(sum: f32, _: &Graph, _endpoints: [NodeId; 2]) -> f32 {
        sum
    }

    /// Returns the highest score that a node of `degree` can have with a node whose shared weights add up to `sum`.
    fn bound_score(sum: f32, _degree: usize) -> f32 {
        sum
    }

    fn score_anchor(graph: &Graph, anchor: NodeId, others: &[NodeId]) -> Vec<f32> {
        let sums = Reach::new(graph, &|node| Self::compute_neighbour_weight(graph.degree(node)), anchor, 1.0)
            .sum_to_each(others);
        sums.into_iter().zip(others).map(|(sum, &other)| Self::convert_sum(sum, graph, [anchor, other])).collect()
    }

    /// Retrieves the top `count` nodes at distance 2 from `node`, by sums that are exact except through hubs.
    fn retrieve_top_k(graph: &Graph, node: NodeId, count: usize, is_candidate: &dyn Fn(NodeId) -> bool) -> Vec<NodeId> {
        let neighbour_weights = graph
            .neighbours(node)
            .iter()
            .map(|&neighbour| (neighbour, Self::compute_neighbour_weight(graph.degree(neighbour))));
        let sums = propagate_scores(graph, neighbour_weights, count.saturating_mul(EDGES_PER_CANDIDATE));
        let scores = sums.iter().map(|(other, sum)| (other, Self::convert_sum(sum, graph, [node, other])));
        select_top_k_filtered(scores, count, |other, _| is_candidate(other))
            .into_iter()
            .map(|(other, _)| other)
            .collect()
    }

    /// Implements [`Scorer::retrieve_above`] by prefix filtering (Bayardo, Ma and Srikant, 2007). The neighbours of
    /// highest degree are not expanded, as long as sharing all of them cannot score above `min_score`.
    fn filter_by_prefix(graph: &Graph, node: NodeId, min_score: f32) -> Option<Vec<NodeId>> {
        /// The prefix may have `MIN_EDGE_BUDGET` edges, and `EDGES_PER_NEIGHBOUR` more for each neighbour of `node`.
        const MIN_EDGE_BUDGET: usize = 1 << 16;
        const EDGES_PER_NEIGHBOUR: usize = 1 << 10;
        if min_score < 0.0 {
            return None;
        }
        let get_weight = |neighbour| Self::compute_neighbour_weight(graph.degree(neighbour));
        // A neighbour of degree 1 is shared with no other node.
        let mut prefix = Vec::from_iter(graph.neighbours(node).iter().copied().filter(|&next| graph.degree(next) > 1));
        prefix.sort_unstable_by_key(|&neighbour| (graph.degree(neighbour), neighbour));
        let mut suffix_sum = 0.0;
        while let Some(neighbour) =
            prefix.pop_if(|last| Self::bound_score(suffix_sum + get_weight(*last), graph.degree(node)) <= min_score)
        {
            suffix_sum += get_weight(neighbour);
        }
        if sum_degrees(graph, &prefix) > MIN_EDGE_BUDGET + EDGES_PER_NEIGHBOUR * graph.degree(node) {
            return None;
        }
        let mut sums = SparseAccumulator::<f32>::new(graph.node_count());
        for &neighbour in &prefix {
            let weight = get_weight(neighbour);
            sums.add_each(graph.neighbours(neighbour).iter().map(|&other| (other, weight)));
        }
        let may_exceed =
            |&(other, sum): &(NodeId, f32)| Self::convert_sum(sum + suffix_sum, graph, [node, other]) > min_score;
        Some(sums.iter().filter(may_exceed).map(|(other, _)| other).collect())
    }
}

struct LocalScorer<'a, H> {
    graph: &'a Graph,
    heuristic: PhantomData<fn() -> H>,
}

impl<H: SharedNeighbours> Scorer for LocalScorer<'_, H> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        score_by_anchor(self.graph, pairs, run, |anchor, others, _| Ok(H::score_anchor(self.graph, anchor, others)))
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], _: &Run) -> Result<Vec<f32>> {
        Ok(H::score_anchor(self.graph, query.node, candidates))
    }

    fn retrieve_candidates(
        &self,
        query: Query,
        count: usize,
        is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        Some(H::retrieve_top_k(self.graph, query.node, count, is_candidate))
    }

    fn retrieve_above(&self, node: NodeId, min_score: f32) -> Option<Vec<NodeId>> {
        H::filter_by_prefix(self.graph, node, min_score)
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        let evidence =
            collect_two_step_evidence(self.graph, pair, |node| H::compute_neighbour_weight(self.graph.degree(node)));
        Ok(Explanation::new(self.score(&[pair], run)?[0], evidence))
    }
}

/// Defines a [`SharedNeighbours`] score as a method that is also its model.
macro_rules! heuristic {
    ($(#[$doc:meta])* $method:ident, $name:literal, $summary:literal) => {
        #[doc = $summary]
        ///
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $method {}

        impl_untrained_method!($method, $name, $summary, Self, Self {});

        impl Model for $method {
            fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
                self.bind(graph, run)?.score(pairs, run)
            }

            fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
                self.bind(graph, run)?.explain(pair, run)
            }

            fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
                Ok(Box::new(LocalScorer::<Self> { graph, heuristic: PhantomData }))
            }

            fn save(&self, _: &mut ModelWriter) -> Result<()> {
                Ok(())
            }
        }
    };
}

/// Defines a score that is the sum of the shared neighbours' weights.
macro_rules! shared_neighbour_sum {
    ($method:ident, |$degree:pat_param| $weight:expr) => {
        impl $method {
            /// Returns the term that a shared neighbour of this `degree` adds to the score.
            #[inline]
            pub fn compute_weight($degree: usize) -> f32 {
                $weight
            }
        }

        impl SharedNeighbours for $method {
            fn compute_neighbour_weight(degree: usize) -> f32 {
                Self::compute_weight(degree)
            }
        }
    };
}

heuristic! {
    /// A pair takes time linear in its smaller degree.
    CommonNeighbours, "common-neighbours", "The number of shared neighbours."
}
shared_neighbour_sum!(CommonNeighbours, |_| 1.0);

heuristic! {
    /// Adamic and Adar, 2003.
    AdamicAdar, "adamic-adar", "Shared neighbours, each weighted by one over the logarithm of its degree."
}
shared_neighbour_sum!(AdamicAdar, |degree| (degree.max(2) as f32).ln().recip());

heuristic! {
    /// Zhou, Lü and Zhang, 2009.
    ResourceAllocation, "resource-allocation", "Shared neighbours, each weighted by one over its degree."
}
shared_neighbour_sum!(ResourceAllocation, |degree| (degree.max(1) as f32).recip());

heuristic! {
    /// Two isolated nodes score zero.
    Jaccard, "jaccard", "Shared neighbours as a fraction of all the neighbours of either node."
}

impl Jaccard {
    /// Computes the score of two nodes that have these `degrees` and `shared_count` shared neighbours.
    #[inline]
    pub fn compute_score(shared_count: f32, degrees: [usize; 2]) -> f32 {
        shared_count / ((degrees[0] + degrees[1]) as f32 - shared_count).max(1.0)
    }
}

impl SharedNeighbours for Jaccard {
    fn compute_neighbour_weight(_: usize) -> f32 {
        1.0
    }

    fn bound_score(shared_count: f32, degree: usize) -> f32 {
        shared_count / degree as f32
    }

    #[inline]
    fn convert_sum(shared_count: f32, graph: &Graph, endpoints: [NodeId; 2]) -> f32 {
        Self::compute_score(shared_count, endpoints.map(|node| graph.degree(node)))
    }
}
