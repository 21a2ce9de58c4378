//! Weighting, selecting and subsampling by node degree.

use std::hash::BuildHasher;

use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::{AdamicAdar, L3, ResourceAllocation, Weights};
use pairlink_numeric::select_top_k_filtered;

use super::float4::Float4;

/// The node weights of common neighbours, Adamic-Adar, L3 and resource allocation, in this order of lanes.
///
/// They are looked up through a compact copy of the degrees, which stays in the CPU cache and saturates at 65,535.
pub struct DegreeWeights {
    degrees: Vec<u16>,
    weights: Vec<Float4>,
}

impl DegreeWeights {
    pub const COUNT_LANE: usize = 0;
    pub const L3_LANE: usize = 2;
    pub const RESOURCE_ALLOCATION_LANE: usize = 3;

    pub fn new(graph: &Graph) -> Self {
        let degrees = Vec::from_iter(graph.nodes().map(|node| graph.degree(node).try_into().unwrap_or(u16::MAX)));
        let max_degree = degrees.iter().max().map_or(0, |&degree| degree.into());
        let compute_weights = |degree| {
            Float4([
                1.0,
                AdamicAdar::compute_weight(degree),
                L3::compute_weight(degree),
                ResourceAllocation::compute_weight(degree),
            ])
        };
        Self { weights: (0..=max_degree).map(compute_weights).collect(), degrees }
    }

    #[inline(always)]
    pub fn get_inverse_sqrt_degree(&self, node: NodeId) -> f32 {
        self.get_node_weight(node).0[Self::L3_LANE]
    }
}

impl Weights for DegreeWeights {
    type Value = Float4;

    #[inline(always)]
    fn get_node_weight(&self, node: NodeId) -> Float4 {
        self.weights[usize::from(self.degrees[node.index()])]
    }
}

/// Returns `graph` with about `degree_cap` of each hub's edges. Whether an edge is kept depends only on the ids and
/// degrees of its endpoints.
pub fn cap_degrees(graph: &Graph, degree_cap: usize) -> Graph {
    if graph.nodes().all(|node| graph.degree(node) <= degree_cap) {
        return graph.clone();
    }
    // A compact copy of the degrees makes most lookups hit the CPU cache.
    let degrees = Vec::from_iter(graph.nodes().map(|node| graph.degree(node) as u32));
    graph.filter_by_endpoints(|low, high| {
        is_within_cap(low, high, degrees[low.index()].max(degrees[high.index()]), degree_cap)
    })
}

/// Returns whether the degree-capped graph has the edges between `low` and `high`, whose larger degree is `max_degree`.
#[inline]
pub fn is_within_cap(low: NodeId, high: NodeId, max_degree: u32, degree_cap: usize) -> bool {
    let hash = rustc_hash::FxBuildHasher.hash_one((low, high));
    hash as u32 % max_degree.max(1) < degree_cap as u32
}

/// Returns the `max_count` nodes of highest degree, in descending order of degree. Isolated nodes are excluded.
pub fn select_hubs(graph: &Graph, max_count: usize) -> Vec<NodeId> {
    let degrees = graph.nodes().map(|node| (node, graph.degree(node) as f32));
    select_top_k_filtered(degrees, max_count, |_, degree| degree > 0.0).into_iter().map(|(node, _)| node).collect()
}
