//! The sizes and options that several feature groups share.

use pairlink_core::TrainSet;
use pairlink_graph::Graph;
use pairlink_heuristics::is_large_graph;
use serde::{Deserialize, Serialize};

use super::task::{self, PredictionTask};
use crate::{Effort, events::EventSettings, groups::is_bipartite};

const MAX_EMBEDDING_EPOCHS: usize = 10;
const MAX_LANDMARKS: usize = 4608;

/// The sizes and options of the features. The training graph fixes them, so that a feature has the same meaning on a
/// later graph.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FeatureConfig {
    /// The median of the positive edge weights, if the graph is weighted.
    #[serde(rename = "typical_weight")]
    pub median_weight: Option<f32>,
    /// The number of node types that have one-hot columns.
    #[serde(rename = "types")]
    pub one_hot_type_count: usize,
    /// The number of relations that have a one-hot column.
    #[serde(rename = "relations")]
    pub one_hot_relation_count: usize,
    /// Whether the edges have several relations, or a directed one.
    #[serde(rename = "relational")]
    pub is_relational: bool,
    /// The approximate number of neighbours that a hub keeps in the
    /// [degree-capped graph](super::SharedState::degree_capped_graph).
    #[serde(rename = "hub_degree")]
    pub degree_cap: usize,
    /// The length of each node's list of similar nodes, and half that of its list of PageRank values.
    #[serde(rename = "list_length")]
    pub similar_node_count: usize,
    /// The dimension of the node vectors.
    pub rank: usize,
    /// The number of epochs of the knowledge-graph embedding. Zero disables it.
    #[serde(rename = "epochs")]
    pub embedding_epochs: usize,
    /// The maximum number of nodes in the autoencoder.
    #[serde(rename = "landmarks")]
    pub landmark_count: usize,
    /// What the model predicts.
    #[serde(rename = "labelled", with = "task::as_bool")]
    pub task: PredictionTask,
    /// Whether edges are predicted in a graph of several relations, which justifies the cost of relation paths and of
    /// an embedding.
    #[serde(rename = "knowledge")]
    pub is_knowledge_graph: bool,
    /// Whether later events are predicted in a log with many repeats. The time features then replace the costlier
    /// features of structure.
    #[serde(default)]
    pub is_repeating_log: bool,
    /// See [`Auto::effort`](crate::Auto::effort).
    #[serde(default)]
    pub effort: Effort,
}

impl FeatureConfig {
    pub(crate) fn from_data(data: &TrainSet, effort: Effort) -> Self {
        const MAX_ONE_HOT_COLUMNS: usize = 24;
        /// With more relations, their statistics describe them as well, and also apply to another graph.
        const MAX_ONE_HOT_RELATIONS: usize = 8;
        /// Lists and vectors shrink on large graphs, so that each has about this many values over all nodes.
        const VALUE_BUDGET: usize = 8_000_000;
        const MIN_LOG_EVENTS: usize = 2000;
        const MAX_LOG_LANDMARKS: usize = 1024;
        /// An autoencoder over a small part of a bipartite graph adds little to its factorisation.
        const MAX_FACTORISED_LANDMARKS: usize = 2048;
        let graph = data.graph;
        let schema = graph.schema();
        let task = PredictionTask::from_data(data).map_labels(drop);
        let values_per_node = (VALUE_BUDGET / graph.node_count().max(1)).clamp(16, 64);
        let count_one_hot_columns = |count: usize| if count > 1 { count.min(MAX_ONE_HOT_COLUMNS) } else { 0 };
        let edge_relations = Vec::from_iter(schema.relations().iter().filter(|relation| !relation.is_class));
        let event_count = graph.events().len();
        let is_repeating_log = data.is_temporal
            && task == PredictionTask::Edges
            && edge_relations.len() == 1
            && event_count >= MIN_LOG_EVENTS.max(graph.edge_count() * 4 / 3)
            && EventSettings::from_graph(graph).is_some();
        let max_landmark_count = match effort {
            _ if is_repeating_log => MAX_LOG_LANDMARKS,
            Effort::Normal if is_bipartite(graph) && graph.node_count() > 4 * MAX_LANDMARKS => MAX_FACTORISED_LANDMARKS,
            _ => MAX_LANDMARKS,
        };
        Self {
            is_repeating_log,
            effort,
            median_weight: compute_median_weight(graph),
            one_hot_type_count: count_one_hot_columns(schema.type_count()),
            one_hot_relation_count: if schema.has_classes() || edge_relations.len() > MAX_ONE_HOT_RELATIONS {
                0
            } else {
                count_one_hot_columns(edge_relations.len())
            },
            is_relational: edge_relations.len() > 1 || edge_relations.iter().any(|relation| relation.directed),
            degree_cap: choose_degree_cap(graph),
            similar_node_count: values_per_node,
            rank: values_per_node / 16 * 16,
            embedding_epochs: choose_embedding_epochs(graph),
            landmark_count: choose_landmark_count(graph).min(max_landmark_count),
            task,
            is_knowledge_graph: edge_relations.len() > 1 && task == PredictionTask::Edges,
        }
    }

    /// Returns whether the sizes are within the bounds of those that [`from_data`](Self::from_data) chooses.
    pub(crate) fn is_valid(&self) -> bool {
        let sizes = [self.one_hot_type_count, self.one_hot_relation_count, self.similar_node_count, self.rank];
        sizes.iter().all(|&size| size <= 256)
            && self.embedding_epochs <= MAX_EMBEDDING_EPOCHS
            && self.rank > 0
            && self.rank.is_multiple_of(16)
            && self.landmark_count <= MAX_LANDMARKS
    }
}

fn compute_median_weight(graph: &Graph) -> Option<f32> {
    let mut weights: Vec<f32> = graph.edges().filter_map(|edge| edge.weight).filter(|&weight| weight > 0.0).collect();
    let median_index = weights.len() / 2;
    (!weights.is_empty()).then(|| *weights.select_nth_unstable_by(median_index, f32::total_cmp).1)
}

/// Returns the largest degree at which the two-hop walks from all nodes fit a budget that grows with the edge count.
fn choose_degree_cap(graph: &Graph) -> usize {
    const STEPS_PER_EDGE: usize = 75;
    // A step is several times cheaper if the per-node data fits in the CPU cache.
    let min_budget = if is_large_graph(graph) { 100_000_000 } else { 2_000_000_000 };
    let budget = (STEPS_PER_EDGE * graph.adjacent_pair_count()).max(min_budget);
    let count_steps = |cap: usize| graph.nodes().map(|node| graph.degree(node).min(cap).pow(2)).sum::<usize>();
    [4096, 2048, 1024, 512, 256, 128].into_iter().find(|&cap| count_steps(cap) <= budget).unwrap_or(64)
}

/// Returns as many epochs as fit a fixed budget of edge visits, from zero to [`MAX_EMBEDDING_EPOCHS`].
fn choose_embedding_epochs(graph: &Graph) -> usize {
    const MAX_EDGE_VISITS: usize = 5_000_000;
    // Every relation has its own negatives in each epoch, which dominate the cost if it has very few edges.
    let max_epochs =
        (graph.edge_count() / (2 * graph.schema().relations().len()).max(1)).clamp(1, MAX_EMBEDDING_EPOCHS);
    (MAX_EDGE_VISITS / graph.edge_count().max(1)).min(max_epochs)
}

/// Returns a landmark count for which the cubic cost of the matrix inverse is proportional to the edge count.
fn choose_landmark_count(graph: &Graph) -> usize {
    ((64.0 * (graph.adjacent_pair_count() as f64).cbrt()) as usize).min(MAX_LANDMARKS)
}
