//! The precomputed state of one graph that every feature group can read.

use std::{fmt, sync::OnceLock};

use pairlink_core::Result;
use pairlink_graph::{Graph, GraphChanges, NodeId};
use pairlink_numeric::SparseAccumulator;

use super::{
    change::GraphChange,
    config::FeatureConfig,
    degrees::{DegreeWeights, cap_degrees, is_within_cap},
    node_cache::NodeCache,
    similarity::SimilarityProfile,
};

/// A graph, the feature configuration, and the structures that several feature groups derive from them.
pub struct SharedState {
    graph: Graph,
    config: FeatureConfig,
    degree_capped_graph: OnceLock<Graph>,
    degree_weights: DegreeWeights,
    similarity_profiles: NodeCache<SimilarityProfile>,
}

impl SharedState {
    pub(super) fn new(graph: &Graph, config: &FeatureConfig) -> Self {
        let (degree_weights, similarity_profiles) = rayon::join(|| DegreeWeights::new(graph), || NodeCache::new(graph));
        Self {
            graph: graph.clone(),
            config: *config,
            degree_capped_graph: OnceLock::new(),
            degree_weights,
            similarity_profiles,
        }
    }

    /// Returns the state of `graph`, in which only the changed pairs are capped anew.
    pub(super) fn apply_change(&self, graph: &Graph, change: &GraphChange) -> Result<Self> {
        let capped_graph = self.degree_capped_graph();
        let update_capped_graph = || {
            if capped_graph.edge_count() == self.graph.edge_count() {
                return Ok(graph.clone());
            }
            let mut added = Vec::from_iter(change.list_edges(graph));
            added.retain(|edge| {
                let (low, high) = edge.pair.sorted_endpoints();
                is_within_cap(low, high, graph.degree(low).max(graph.degree(high)) as u32, self.config.degree_cap)
            });
            let removed = &Vec::from_iter(change.list_pairs(capped_graph));
            capped_graph.with_changes(&GraphChanges {
                nodes: Some(graph),
                removed,
                added: &added,
                ..Default::default()
            })
        };
        let (capped_graph, state) = rayon::join(update_capped_graph, || Self::new(graph, &self.config));
        Ok(Self { degree_capped_graph: capped_graph?.into(), ..state })
    }

    /// Returns the graph. During training, it excludes the edges that the current fold holds out.
    #[inline]
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Returns the configuration that the training graph fixed.
    #[inline]
    pub fn config(&self) -> &FeatureConfig {
        &self.config
    }

    /// Returns the graph with about [`degree_cap`](FeatureConfig::degree_cap) of each hub's edges, for long walks.
    #[inline]
    pub fn degree_capped_graph(&self) -> &Graph {
        self.degree_capped_graph.get().unwrap_or_else(|| {
            // Capping uses the thread pool, so holding the lock meanwhile could deadlock.
            let graph = cap_degrees(&self.graph, self.config.degree_cap);
            self.degree_capped_graph.get_or_init(|| graph)
        })
    }

    /// Returns the nodes whose neighbourhoods are most similar to that of `node`, with their cosine similarities, in
    /// descending order. The list is computed on first use.
    ///
    /// # Panics
    ///
    /// Panics if `node` is not in the graph.
    pub fn get_similar_nodes(&self, node: NodeId) -> &[(NodeId, f32)] {
        &self.get_similarity_profile(node).similar_nodes
    }

    /// Returns the [similar nodes](Self::get_similar_nodes) of `node` as a map to their cosines.
    pub(crate) fn index_similar_nodes(&self, node: NodeId) -> SparseAccumulator<f32> {
        SparseAccumulator::from_entries(self.graph.node_count(), self.get_similar_nodes(node).iter().copied())
    }

    #[inline]
    pub(crate) fn get_similarity_profile(&self, node: NodeId) -> &SimilarityProfile {
        self.similarity_profiles.get_or_init(node, || self.compute_similarity_profile(node))
    }

    pub(crate) fn get_similarity_profiles(&self, nodes: &[NodeId]) -> Vec<&SimilarityProfile> {
        self.similarity_profiles.get_or_init_each(nodes, |node| self.compute_similarity_profile(node))
    }

    fn compute_similarity_profile(&self, node: NodeId) -> SimilarityProfile {
        SimilarityProfile::new(self.degree_capped_graph(), &self.degree_weights, node, self.config.similar_node_count)
    }

    #[inline]
    pub(crate) fn degree_weights(&self) -> &DegreeWeights {
        &self.degree_weights
    }
}

impl fmt::Debug for SharedState {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("SharedState").field("config", &self.config).finish_non_exhaustive()
    }
}
