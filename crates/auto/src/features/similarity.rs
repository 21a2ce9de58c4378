//! Each node's nearest neighbours by the cosine similarity of their adjacency rows.

use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::{L3, Reach};
use pairlink_numeric::select_top_k;

use super::{degrees::DegreeWeights, float4::Float4};

/// The number of most similar nodes that [`SimilarityProfile::top_cosine_sum`] covers.
const TOP_COUNT: usize = 8;

pub struct SimilarityProfile {
    /// The most similar nodes with their cosines, in descending order of cosine.
    pub similar_nodes: Box<[(NodeId, f32)]>,
    pub clustering_coefficient: f32,
    pub two_hop_node_count: f32,
    pub top_cosine_sum: f32,
    pub cosine_sum: f32,
}

impl SimilarityProfile {
    /// Finds the `max_count` nodes that are most similar to `node` in `capped_graph`.
    pub fn new(capped_graph: &Graph, degree_weights: &DegreeWeights, node: NodeId, max_count: usize) -> Self {
        let unit_weights = |_| 1.0f32;
        let walk_sums = Reach::new(capped_graph, &unit_weights, node, 1.0).advance_frontier(usize::MAX);
        let common_neighbour_counts = walk_sums.frontier();
        let degree = capped_graph.degree(node);
        let cosines = common_neighbour_counts.iter().filter(|&(other, _)| other != node).map(|(other, count)| {
            (other, count * L3::compute_weight(degree) * degree_weights.get_inverse_sqrt_degree(other))
        });
        let similar_nodes: Box<[(NodeId, f32)]> = select_top_k(cosines, max_count).into();
        let sum_cosines = |count: usize| similar_nodes.iter().take(count).map(|&(_, cosine)| cosine).sum();
        Self {
            clustering_coefficient: walk_sums.sum_to(node) / (degree as f32 * (degree as f32 - 1.0)).max(1.0),
            two_hop_node_count: common_neighbour_counts.nodes().len() as f32,
            top_cosine_sum: sum_cosines(TOP_COUNT),
            cosine_sum: sum_cosines(usize::MAX),
            similar_nodes,
        }
    }

    /// Returns four vote weights for each similar node: its cosine squared, its cosine to the sixth power, its fraction
    /// of `cosine_sum`, and its fraction of `top_cosine_sum`.
    #[inline]
    pub fn iter_votes(&self) -> impl Iterator<Item = (NodeId, Float4)> + '_ {
        let inverse_top_sum = self.top_cosine_sum.recip();
        let inverse_sum = self.cosine_sum.recip();
        self.similar_nodes.iter().enumerate().map(move |(rank, &(node, cosine))| {
            let square = cosine * cosine;
            let top_scale = if rank < TOP_COUNT { inverse_top_sum } else { 0.0 };
            (node, Float4([square, square * square * square, cosine * inverse_sum, cosine * top_scale]))
        })
    }
}
