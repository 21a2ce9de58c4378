//! The candidates from which hard negatives are sampled.

use pairlink_core::Query;
use pairlink_graph::{Endpoint, NodeId, Pair, Schema};
use pairlink_numeric::SparseAccumulator;

use crate::features::{CandidateRequest, GraphFeatures, degrees::select_hubs};

/// The number of candidates that are retrieved for each query.
pub const POOL_SIZE: usize = 48;
const HUBS_PER_POOL: usize = POOL_SIZE / 8;
const MAX_HUB_COUNT: usize = 256;

/// Creates the query that keeps `endpoint` of `pair`. Under an undirected relation, it always keeps a source.
pub fn create_query(schema: &Schema, pair: Pair, endpoint: Endpoint) -> Query {
    let is_directed = schema.is_directed(pair.relation);
    Query { endpoint: if is_directed { endpoint } else { Endpoint::Source }, ..Query::from_pair(pair, endpoint) }
}

/// Retrieves the candidates that a search would score: the model's, and the first valid hubs.
pub struct PoolRetriever<'a> {
    features: &'a GraphFeatures,
    hubs: Vec<NodeId>,
}

impl<'a> PoolRetriever<'a> {
    pub fn new(features: &'a GraphFeatures) -> Self {
        let hub_count = features.feature_set().config.landmark_count.min(MAX_HUB_COUNT);
        Self { features, hubs: select_hubs(features.graph(), hub_count) }
    }

    /// Returns an evenly spaced sample of the nodes that `query` is already linked to.
    pub fn retrieve_known_targets(&self, query: Query) -> Vec<NodeId> {
        let targets = Vec::from_iter(query.known_targets(self.features.graph()));
        targets.iter().copied().step_by(targets.len().div_ceil(POOL_SIZE).max(1)).collect()
    }

    pub fn retrieve_pool(&self, query: Query) -> Vec<NodeId> {
        let graph = self.features.graph();
        let known_targets = [graph].into_iter().chain(graph.dislikes()).flat_map(|graph| query.known_targets(graph));
        let known_targets = SparseAccumulator::from_entries(graph.node_count(), known_targets.map(|node| (node, ())));
        let is_candidate = &|node| !known_targets.contains(node) && graph.is_type_valid(query.pair(node));
        let request = CandidateRequest { query, count: POOL_SIZE - HUBS_PER_POOL, is_candidate };
        let mut pool = self.features.retrieve_candidates(&request);
        let new_hubs = self.hubs.iter().copied().filter(|&hub| is_candidate(hub) && !pool.contains(&hub));
        pool.extend(Vec::from_iter(new_hubs.take(HUBS_PER_POOL)));
        pool
    }
}
