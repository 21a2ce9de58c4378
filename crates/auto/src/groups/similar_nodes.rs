//! Whether the nodes that are most similar to one endpoint are adjacent to the other: neighbourhood-based collaborative
//! filtering.

use pairlink_core::{Result, TrainSet};
use pairlink_graph::{Endpoint, NodeId, Pair};
use pairlink_heuristics::{Reach, propagate_scores};
use pairlink_numeric::{SparseAccumulator, prefetch, select_top_k_filtered};

use super::{EDGES_PER_CANDIDATE, is_bipartite};
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, NeighbourEvidence, PairBatch, SharedState, float4::Float4, sample_evenly,
    similarity::SimilarityProfile,
};

/// Has no state, since the lists of similar nodes are shared with other groups.
pub struct SimilarNodeFeatures;

/// Returns, for each node, its total similarity to a sample of the neighbours of `node`: item-based collaborative filtering.
fn vote_for_similar_targets(shared: &SharedState, node: NodeId) -> SparseAccumulator<f32> {
    const MAX_NEIGHBOUR_COUNT: usize = 64;
    let neighbours = Vec::from_iter(sample_evenly(shared.graph().neighbours(node), MAX_NEIGHBOUR_COUNT).copied());
    let mut votes = SparseAccumulator::new(shared.graph().node_count());
    shared
        .get_similarity_profiles(&neighbours)
        .iter()
        .for_each(|profile| votes.add_each(profile.similar_nodes.iter().copied()));
    // A cosine discounts popular nodes more than their probability of a link warrants.
    votes.iter_mut().for_each(|(node, vote)| *vote /= shared.degree_weights().get_inverse_sqrt_degree(node).sqrt());
    votes
}

impl FeatureGroup for SimilarNodeFeatures {
    const NAME: &'static str = "similar_nodes";
    const VERSION: u32 = 1;
    const RETRIEVAL_PRIORITY: u32 = 1;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        (!config.is_repeating_log).then_some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        let vote_names =
            ["similar_votes_power_2", "similar_votes_power_6", "similar_vote_fraction", "top_similar_vote_fraction"];
        let profile_names =
            ["clustering_coefficient", "two_hop_node_count", "top_similar_cosine_sum", "similar_cosine_sum"];
        ColumnList::new()
            .with_endpoint_columns(FactorLabel::SimilarNodes, vote_names)
            .with_endpoint_columns(FactorLabel::Degrees, profile_names)
    }

    fn build(_: &BuildContext, _: &()) -> Result<Self> {
        Ok(Self)
    }

    fn update(&self, _: &SharedState, _: &GraphChange) -> Option<Self> {
        Some(Self)
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let shared = context.shared;
        let graph = shared.graph();
        let anchor_profile = shared.get_similarity_profile(batch.anchor);
        let other_profiles = shared.get_similarity_profiles(batch.other_nodes);
        other_profiles.iter().for_each(|profile| prefetch(&profile.similar_nodes));
        let anchor_votes = Reach::from_frontier(graph, shared.degree_weights(), anchor_profile.iter_votes())
            .sum_to_each(batch.other_nodes);
        let anchor_neighbours = SparseAccumulator::from_entries(
            graph.node_count(),
            graph.neighbours(batch.anchor).iter().map(|&node| (node, ())),
        );
        matrix.append_endpoint_columns(|row| {
            let other_votes = other_profiles[row].iter_votes().filter(|&(node, _)| anchor_neighbours.contains(node));
            [anchor_votes[row].0, other_votes.fold(Float4::default(), |sum, (_, vote)| sum + vote).0]
        });
        let get_statistics = |profile: &SimilarityProfile| {
            [profile.clustering_coefficient, profile.two_hop_node_count, profile.top_cosine_sum, profile.cosine_sum]
        };
        matrix.append_endpoint_columns(|row| [anchor_profile, other_profiles[row]].map(get_statistics));
        Ok(())
    }

    /// Retrieves the neighbours of the similar nodes, weighted by the squared cosines. In a bipartite graph, also
    /// retrieves the nodes that are similar to the neighbours.
    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        let similar_nodes = context.shared.get_similar_nodes(request.query.node);
        let votes = similar_nodes.iter().map(|&(node, cosine)| (node, cosine * cosine));
        let scores = propagate_scores(context.shared.graph(), votes, request.count * EDGES_PER_CANDIDATE);
        let target_votes =
            is_bipartite(context.shared.graph()).then(|| vote_for_similar_targets(context.shared, request.query.node));
        for scores in [scores].into_iter().chain(target_votes) {
            lists.push(select_top_k_filtered(scores.iter(), request.count, |node, _| (request.is_candidate)(node)));
        }
    }

    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        let cosines = context.shared.index_similar_nodes(pair.node(endpoint.other()));
        let neighbours = context.shared.graph().neighbours(pair.node(endpoint));
        let weights = neighbours.iter().map(|&node| cosines.get(node).powi(2)).collect();
        vec![NeighbourEvidence { label: FactorLabel::SimilarNodes, weights }]
    }
}
