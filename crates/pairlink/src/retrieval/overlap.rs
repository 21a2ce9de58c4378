//! Cheap neighbourhood-overlap scores that indicate whether a node has a missing link.

use std::ops::{Div, Mul};

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::{AdamicAdar, L3, propagate_scores};
use pairlink_numeric::select_top_k;
use rayon::prelude::*;

/// The inputs from which the best score of a node is estimated.
pub(super) type NodeFeatures = [f32; 9];

/// The largest overlap between the neighbourhood of a node and that of any non-adjacent node, and statistics of its
/// neighbours.
#[derive(Clone, Copy, Default)]
pub(crate) struct OverlapScores {
    /// The largest Adamic-Adar score.
    pub adamic_adar: f32,
    /// The largest Adamic-Adar score after normalisation by the degrees of both nodes.
    pub normalised: f32,
    /// The largest Adamic-Adar score after multiplication by the square root of the other node's degree.
    popularity_weighted: f32,
    /// The degree of the node with the largest score.
    best_degree: f32,
    /// The number of nodes that the search reached, for each neighbour.
    expansion: f32,
    /// The mean Adamic-Adar score of the neighbours, which is high in a dense cluster.
    neighbour_mean: f32,
    mean_inverse_neighbour_degree: f32,
    mean_neighbour_weight: f32,
}

impl OverlapScores {
    fn new(graph: &Graph, node: NodeId) -> Self {
        const MIN_EDGE_BUDGET: usize = 256;
        /// Only this many nodes with the largest overlap are normalised, because each degree lookup is a cache miss.
        const NORMALISED_COUNT: usize = 4;
        let neighbours = graph.neighbours(node);
        let compute_mean = |get_value: &dyn Fn(NodeId) -> f32| {
            neighbours.iter().copied().map(get_value).sum::<f32>() / neighbours.len().max(1) as f32
        };
        let get_weight = |neighbour| AdamicAdar::compute_weight(graph.degree(neighbour));
        let weights = Vec::from_iter(neighbours.iter().map(|&neighbour| (neighbour, get_weight(neighbour))));
        let weight_sum: f32 = weights.iter().map(|&(_, weight)| weight).sum();
        let edge_budget = MIN_EDGE_BUDGET.max(4 * graph.degree(node));
        // A sparse sample of a hub's neighbours hardly changes the largest scores, and each is a cache miss.
        let sources = weights.into_iter().filter(|&(neighbour, _)| graph.degree(neighbour) <= edge_budget);
        let mut scores = propagate_scores(graph, sources, edge_budget);
        let neighbour_mean = compute_mean(&|neighbour| scores.get(neighbour));
        neighbours.iter().chain([&node]).for_each(|&excluded| *scores.entry(excluded) = 0.0);
        let top_scores = select_top_k(scores.iter(), NORMALISED_COUNT);
        let find_max_score = |scale_score: fn(f32, f32) -> f32| {
            let scale_entry = |&(other, score): &_| scale_score(score, L3::compute_weight(graph.degree(other)));
            top_scores.iter().map(scale_entry).fold(0.0, f32::max)
        };
        Self {
            adamic_adar: top_scores[0].1,
            normalised: find_max_score(f32::mul) * L3::compute_weight(graph.degree(node)),
            popularity_weighted: find_max_score(f32::div),
            best_degree: graph.degree(top_scores[0].0) as f32,
            expansion: scores.nodes().len() as f32 / neighbours.len().max(1) as f32,
            neighbour_mean,
            mean_inverse_neighbour_degree: compute_mean(&|neighbour| (graph.degree(neighbour) as f32).recip()),
            mean_neighbour_weight: weight_sum / neighbours.len().max(1) as f32,
        }
    }

    /// Returns the logarithms of the scores and of the node's `degree`.
    pub(super) fn to_features(self, degree: usize) -> NodeFeatures {
        const OFFSET: f32 = 0.02;
        [
            degree as f32,
            self.adamic_adar,
            self.normalised,
            self.popularity_weighted,
            self.best_degree,
            self.expansion,
            self.neighbour_mean,
            self.mean_inverse_neighbour_degree,
            self.mean_neighbour_weight,
        ]
        .map(|value| (value + OFFSET).ln())
    }
}

/// Computes the overlap scores of each node. Must be called on the thread pool of `run`.
pub(super) fn compute_overlap_scores(graph: &Graph, run: &Run) -> Result<Vec<OverlapScores>> {
    const CHUNK_SIZE: usize = 4096;
    let task = run.start_task("selecting source nodes", graph.node_count());
    let mut scores = vec![OverlapScores::default(); graph.node_count()];
    scores.par_chunks_mut(CHUNK_SIZE).enumerate().try_for_each(|(chunk_index, chunk)| {
        for (node_scores, id) in chunk.iter_mut().zip((chunk_index * CHUNK_SIZE) as u32..) {
            *node_scores = OverlapScores::new(graph, NodeId(id));
        }
        task.advance(chunk.len());
        run.check_cancelled()
    })?;
    Ok(scores)
}
