//! Features and candidates from each endpoint's nearest neighbours by attributes.

use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::propagate_scores;
use pairlink_numeric::{SparseAccumulator, dispatch_simd, select_top_k, select_top_k_filtered};

use super::content::NodeContent;
use crate::{
    features::{
        CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureMatrix, PairBatch, unit_vectors::UnitVectors,
    },
    groups::EDGES_PER_CANDIDATE,
};

pub fn list_columns() -> ColumnList {
    ColumnList::new()
        .with_endpoint_columns(FactorLabel::Attributes, ["attribute_reciprocal_rank", "attribute_density"])
        .with_pair_columns(FactorLabel::Attributes, ["shared_nearest_nodes"])
        .with_endpoint_columns(FactorLabel::NeighbourAttributes, ["nearest_node_links", "nearest_node_allocation"])
}

/// The weight of the nearest neighbour at the zero-based `rank`.
#[inline]
fn compute_rank_weight(rank: usize) -> f32 {
    (rank as f32 + 4.0).recip()
}

/// Sums the weights of the nearest neighbours that are adjacent to the other endpoint, which `links` lists with their
/// weights: plainly, and divided by their degrees.
#[inline]
fn sum_links(graph: &Graph, links: impl Iterator<Item = (NodeId, f32)>) -> [f32; 2] {
    links.fold([0.0; 2], |[sum, allocation], (node, weight)| {
        [sum + weight, allocation + weight / graph.degree(node) as f32]
    })
}

pub fn append_features(graph: &Graph, content: &NodeContent, batch: &PairBatch, matrix: &mut FeatureMatrix) {
    /// Above this degree, a binary search for each nearest neighbour is faster than a scan of the graph neighbours.
    const MAX_SCANNED_DEGREE: usize = 256;
    let PairBatch { anchor, other_nodes, .. } = *batch;
    let list_weights = |node| {
        content.get_nearest_nodes(node).iter().enumerate().map(|(rank, entry)| (entry.0, compute_rank_weight(rank)))
    };
    let anchor_weights = SparseAccumulator::from_entries(graph.node_count(), list_weights(anchor));
    let get_density = |node| content.get_nearest_nodes(node).last().map_or(0.0, |entry| entry.1);
    matrix.append_endpoint_columns(|row| {
        let other = other_nodes[row];
        let anchor_weight = list_weights(other).find(|entry| entry.0 == anchor).map_or(0.0, |entry| entry.1);
        [[anchor_weights.get(other), get_density(anchor)], [anchor_weight, get_density(other)]]
    });
    matrix.append_pair_columns(|row| {
        [list_weights(other_nodes[row]).filter(|entry| anchor_weights.contains(entry.0)).count() as f32]
    });
    let anchor_neighbours =
        SparseAccumulator::from_entries(graph.node_count(), graph.neighbours(anchor).iter().map(|&node| (node, ())));
    matrix.append_endpoint_columns(|row| {
        let other = other_nodes[row];
        let anchor_sums = if graph.degree(other) > MAX_SCANNED_DEGREE {
            sum_links(graph, list_weights(anchor).filter(|entry| graph.linked(entry.0, other)))
        } else {
            let nodes = graph.neighbours(other).iter().filter(|&&node| anchor_weights.contains(node));
            sum_links(graph, nodes.map(|&node| (node, anchor_weights.get(node))))
        };
        [anchor_sums, sum_links(graph, list_weights(other).filter(|entry| anchor_neighbours.contains(entry.0)))]
    });
}

/// Retrieves the nearest neighbours of the query's node, their graph neighbours, and the nearest neighbours of its
/// graph neighbours. `smoothed_vectors` ranks their union.
pub fn retrieve_candidates(
    graph: &Graph,
    content: &NodeContent,
    smoothed_vectors: &UnitVectors,
    request: &CandidateRequest,
    lists: &mut Vec<CandidateList>,
) {
    const MAX_EXPANDED_NEIGHBOURS: usize = 4;
    let CandidateRequest { query, count, is_candidate } = *request;
    let nearest_nodes = content.get_nearest_nodes(query.node);
    let neighbours = graph.neighbours(query.node);
    let weights = nearest_nodes.iter().enumerate().map(|(rank, entry)| (entry.0, compute_rank_weight(rank)));
    let edge_budget =
        if neighbours.is_empty() { count.saturating_mul(EDGES_PER_CANDIDATE) } else { count.saturating_mul(4) };
    let link_sums = propagate_scores(graph, weights, edge_budget);
    let linked_nodes = select_top_k_filtered(link_sums.iter(), count.saturating_mul(2), |node, _| is_candidate(node));

    let expanded_neighbours = neighbours.iter().step_by(neighbours.len().div_ceil(MAX_EXPANDED_NEIGHBOURS).max(1));
    let similar_nodes =
        nearest_nodes.iter().chain(expanded_neighbours.flat_map(|&node| content.get_nearest_nodes(node)));
    let mut cosines = SparseAccumulator::new(graph.node_count());
    similar_nodes
        .filter(|entry| is_candidate(entry.0))
        .chain(&linked_nodes)
        .for_each(|entry| _ = cosines.entry(entry.0));
    dispatch_simd(
        #[inline(always)]
        || {
            for (node, cosine) in cosines.iter_mut() {
                *cosine = smoothed_vectors.compute_cosine(query.node, smoothed_vectors, node);
            }
        },
    );
    lists.push(select_top_k(cosines.iter(), count));
    if neighbours.is_empty() {
        lists.push(nearest_nodes.iter().copied().filter(|entry| is_candidate(entry.0)).collect());
        lists.push(linked_nodes);
    }
}
