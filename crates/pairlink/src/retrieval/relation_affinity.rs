//! Predicts the relations under which a node is likely to be a source, from the relations of its edges.

use pairlink_core::Query;
use pairlink_graph::{Graph, NodeId, RelationId};
use pairlink_numeric::select_top_k;
use rustc_hash::FxHashMap;

/// The number of relations, among those that a node is not yet a source of, that are always retained.
const MIN_NEW_RELATION_COUNT: usize = 8;
/// Every relation with at least this affinity is retained.
const MIN_AFFINITY: f32 = 0.5;

/// A relation, and whether the node is the target of a directed edge under it.
type DirectedRelation = (RelationId, bool);

/// Co-occurrence statistics of the relations at each node.
pub(super) struct RelationAffinity {
    graph: Graph,
    /// For each directed relation, the fraction of the nodes with it that are a source of each relation.
    conditional_fractions: FxHashMap<DirectedRelation, FxHashMap<RelationId, f32>>,
    /// For each relation, the fraction of all nodes that are a source of it.
    source_fractions: Vec<f32>,
}

fn collect_directed_relations(graph: &Graph, node: NodeId) -> Vec<DirectedRelation> {
    let mut relations = Vec::from_iter(graph.incident_edges(node).iter().map(|edge| (edge.relation, edge.is_incoming)));
    relations.sort_unstable();
    relations.dedup();
    relations
}

impl RelationAffinity {
    pub fn new(graph: &Graph) -> Self {
        let mut node_counts = FxHashMap::<DirectedRelation, f32>::default();
        let mut conditional_fractions = FxHashMap::<DirectedRelation, FxHashMap<RelationId, f32>>::default();
        for node in graph.nodes() {
            let relations = collect_directed_relations(graph, node);
            for &condition in &relations {
                *node_counts.entry(condition).or_default() += 1.0;
                let counts = conditional_fractions.entry(condition).or_default();
                for &(relation, _) in relations.iter().filter(|&&(_, is_target)| !is_target) {
                    *counts.entry(relation).or_default() += 1.0;
                }
            }
        }
        for (condition, counts) in &mut conditional_fractions {
            counts.values_mut().for_each(|count| *count /= node_counts[condition]);
        }
        let get_fraction = |relation| node_counts.get(&(relation, false)).unwrap_or(&0.0) / graph.node_count() as f32;
        let source_fractions = graph.schema().relation_ids().map(get_fraction).collect();
        Self { graph: graph.clone(), conditional_fractions, source_fractions }
    }

    /// Retains the `queries` of `node` under the relations that it is already a source of, or has a high affinity for.
    /// Its affinity for a relation is the largest conditional fraction over the directed relations of its edges.
    pub fn retain_plausible(&self, node: NodeId, queries: &mut Vec<Query>) {
        /// Scales the unconditional fractions down, so that they rank only the relations without other evidence.
        const PRIOR_WEIGHT: f32 = 0.01;
        let node_relations = collect_directed_relations(&self.graph, node);
        let mut affinities = Vec::from_iter(self.source_fractions.iter().map(|fraction| PRIOR_WEIGHT * fraction));
        for (relation, &fraction) in node_relations.iter().flat_map(|condition| &self.conditional_fractions[condition])
        {
            affinities[relation.index()] = affinities[relation.index()].max(fraction);
        }
        let new_relations = queries
            .iter()
            .map(|query| query.relation)
            .filter(|&relation| node_relations.binary_search(&(relation, false)).is_err());
        let top_new_relations = select_top_k(
            new_relations.map(|relation| (relation, affinities[relation.index()])),
            MIN_NEW_RELATION_COUNT,
        );
        // A node's affinity for each of its own relations is 1.
        queries.retain(|query| {
            affinities[query.relation.index()] >= MIN_AFFINITY
                || top_new_relations.iter().any(|&(relation, _)| relation == query.relation)
        });
    }
}
