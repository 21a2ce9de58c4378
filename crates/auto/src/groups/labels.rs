//! Features from the known positive labels, for the task of predicting labels.

use pairlink_core::{Query, Result, TrainSet};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair, RelationId};
use pairlink_heuristics::interleave_rankings;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{low_rank::LowRankFeatures, relations::RelationFeatures};
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, PairBatch, PredictionTask, SharedState, sample_evenly,
};

/// A node with more labels or neighbours than this is represented by an evenly spaced sample of them.
const MAX_SAMPLE_SIZE: usize = 64;
const MAX_ONE_HOT_CLASSES: usize = 64;

#[derive(Serialize, Deserialize)]
pub struct LabelSettings {
    /// The number of classes that have a one-hot column.
    one_hot_class_count: u8,
}

pub struct LabelFeatures {
    /// The positive labels, as a second graph over the same nodes.
    label_graph: Graph,
    /// The relation features of `label_graph`.
    relation_features: RelationFeatures,
    label_counts: FxHashMap<Query, f32>,
    one_hot_classes: Vec<RelationId>,
}

impl LabelFeatures {
    fn sample_known_targets(&self, query: Query) -> impl Iterator<Item = NodeId> + '_ {
        let is_incoming = query.endpoint == Endpoint::Target;
        sample_evenly(self.label_graph.incident_edges(query.node), MAX_SAMPLE_SIZE)
            .filter(move |edge| edge.relation == query.relation && edge.is_incoming == is_incoming)
            .map(|edge| edge.neighbour)
    }

    /// Computes the mean square root of the label count over the similar nodes and over the neighbours of `query.node`:
    /// first at `query.endpoint`, and then at the other endpoint.
    fn compute_neighbour_label_features(&self, shared: &SharedState, query: Query) -> [f32; 4] {
        let similar_nodes = shared.get_similar_nodes(query.node);
        let sample_neighbours = || sample_evenly(shared.graph().neighbours(query.node), MAX_SAMPLE_SIZE);
        let [same_role, opposite_role] = [query.endpoint, query.endpoint.other()].map(|endpoint| {
            let get_sqrt_count =
                |node| self.label_counts.get(&Query { node, endpoint, ..query }).map_or(0.0, |count| count.sqrt());
            let similar_sum: f32 = similar_nodes.iter().map(|&(node, _)| get_sqrt_count(node)).sum();
            let neighbour_sum: f32 = sample_neighbours().map(|&node| get_sqrt_count(node)).sum();
            [similar_sum / similar_nodes.len().max(1) as f32, neighbour_sum / sample_neighbours().count().max(1) as f32]
        });
        [same_role[0], same_role[1], opposite_role[0], opposite_role[1]]
    }

    /// Computes the maximum and the mean cosine similarity of `candidate` to the known targets of `query`, and the
    /// number of those that it is adjacent to.
    fn compute_similarity_features(
        &self,
        graph: &Graph,
        low_rank: &LowRankFeatures,
        query: Query,
        candidate: NodeId,
    ) -> [f32; 3] {
        let mut max_cosine = 0.0f32;
        let mut cosine_sum = 0.0;
        let mut adjacent_count = 0.0;
        let mut target_count = 0.0f32;
        for target in self.sample_known_targets(query).filter(|&target| target != candidate) {
            let cosine = low_rank.estimate_cosine_similarity(target, candidate);
            max_cosine = max_cosine.max(cosine);
            cosine_sum += cosine;
            target_count += 1.0;
            adjacent_count += f32::from(graph.linked(target, candidate));
        }
        [max_cosine, cosine_sum / target_count.max(1.0), adjacent_count]
    }

    /// Sums the product of the two cosines over the labels that join a node similar to the source of `pair` to one
    /// similar to its target.
    fn sum_similar_pair_labels(&self, shared: &SharedState, pair: Pair) -> f32 {
        let target_cosines = shared.index_similar_nodes(pair.target);
        let sum_labels = |&(node, cosine): &(NodeId, f32)| {
            let targets =
                self.sample_known_targets(Query { node, relation: pair.relation, endpoint: Endpoint::Source });
            cosine * targets.map(|target| target_cosines.get(target)).sum::<f32>()
        };
        shared.get_similar_nodes(pair.source).iter().map(sum_labels).sum()
    }
}

impl FeatureGroup for LabelFeatures {
    const NAME: &'static str = "labels";
    const VERSION: u32 = 1;
    const USES_LABELS: bool = true;
    type Settings = LabelSettings;

    fn configure(data: &TrainSet, config: &FeatureConfig) -> Option<LabelSettings> {
        let PredictionTask::Labels(()) = config.task else { return None };
        let class_count = data.graph.schema().predicted_relations().take(MAX_ONE_HOT_CLASSES).count() as u8;
        Some(LabelSettings { one_hot_class_count: if class_count > 1 { class_count } else { 0 } })
    }

    fn column_names(config: &FeatureConfig, settings: &LabelSettings) -> ColumnList {
        let query_names = [
            "similar_node_labels",
            "neighbour_labels",
            "similar_node_inverse_labels",
            "neighbour_inverse_labels",
            "known_label_max_cosine",
            "known_label_mean_cosine",
            "known_label_adjacent_count",
        ];
        let class_names = (0..settings.one_hot_class_count).map(|index| format!("is_class_{index}"));
        let mut columns = ColumnList::new().with_pair_columns(FactorLabel::DirectEdge, ["edge_weight"]);
        columns.append(RelationFeatures::list_columns(config, FactorLabel::Labels, "label_"));
        columns
            .with_directed_columns(FactorLabel::Labels, query_names)
            .with_pair_columns(FactorLabel::Labels, ["similar_pair_labels"])
            .with_pair_columns(FactorLabel::Labels, class_names)
    }

    fn build(context: &BuildContext, settings: &LabelSettings) -> Result<Self> {
        let label_graph = context.shared.graph().with_replaced_edges(context.positive_labels.iter().copied())?;
        let mut label_counts = FxHashMap::default();
        for pair in label_graph.pairs() {
            for endpoint in [Endpoint::Source, Endpoint::Target] {
                *label_counts.entry(Query::from_pair(pair, endpoint)).or_default() += 1.0;
            }
        }
        let one_hot_classes =
            label_graph.schema().predicted_relations().take(settings.one_hot_class_count.into()).collect();
        let relation_features = RelationFeatures::new(&label_graph, context.shared.config());
        Ok(Self { label_graph, relation_features, label_counts, one_hot_classes })
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let shared = context.shared;
        let graph = shared.graph();
        let pairs = batch.pairs;
        let low_rank = context.get_group::<LowRankFeatures>()?;
        // Unlike a missing edge, a label may join adjacent nodes.
        matrix.append_pair_columns(|row| {
            let Pair { source, target, .. } = pairs[row];
            let neighbour_index = graph.neighbours(source).binary_search(&target).ok();
            [neighbour_index.map_or(0.0, |index| graph.neighbour_weights(source).map_or(1.0, |weights| weights[index]))]
        });
        self.relation_features.append_features(context, batch, matrix)?;
        let mut cached_features = FxHashMap::default();
        for endpoint in [Endpoint::Source, Endpoint::Target] {
            let get_query = |row: usize| Query::from_pair(pairs[row], endpoint);
            matrix.append_pair_columns(|row| {
                let query = get_query(row);
                *cached_features.entry(query).or_insert_with(|| self.compute_neighbour_label_features(shared, query))
            });
            matrix.append_pair_columns(|row| {
                self.compute_similarity_features(graph, low_rank, get_query(row), pairs[row].node(endpoint.other()))
            });
        }
        matrix.append_pair_columns(|row| [self.sum_similar_pair_labels(shared, pairs[row])]);
        for &class in &self.one_hot_classes {
            matrix.append_pair_columns(|row| [f32::from(pairs[row].relation == class)]);
        }
        Ok(())
    }

    /// Interleaves the two lists of the label graph, the similar nodes and `edge_candidates`, so that the groups that
    /// retrieve by edges together count as one list.
    fn refine_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        edge_candidates: Vec<NodeId>,
    ) -> Vec<NodeId> {
        let mut lists: Vec<CandidateList> = Vec::new();
        self.relation_features.retrieve_candidates(context, request, &mut lists);
        let similar_nodes = context.shared.get_similar_nodes(request.query.node).iter().copied();
        lists.push(similar_nodes.filter(|&(node, _)| (request.is_candidate)(node)).take(request.count).collect());
        lists.push(edge_candidates.into_iter().map(|node| (node, 1.0)).collect());
        interleave_rankings(context.shared.graph(), &lists, request.count)
    }
}
