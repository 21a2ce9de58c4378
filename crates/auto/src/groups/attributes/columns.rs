//! Features of single attributes: the similarity of the endpoints, and of each endpoint with the other's neighbours.

use std::sync::Arc;

use pairlink_embed::attributes::{ColumnQuery, EncodedColumn, WeightedColumn};
use pairlink_graph::{Graph, NodeId};
use rayon::prelude::*;

use super::settings::{AttributeSettings, ColumnSettings};
use crate::features::{ColumnList, FactorLabel, FeatureMatrix, PairBatch};

/// This many attributes, those of the largest weights, have features of their own.
const MAX_COLUMNS: usize = 16;

pub fn list_columns(settings: &AttributeSettings) -> ColumnList {
    let mut list = ColumnList::new();
    for (index, column) in settings.columns.iter().take(MAX_COLUMNS).enumerate() {
        let format_name = |feature| format!("{feature}({})", column.name);
        list = list
            .with_pair_columns(FactorLabel::Attributes, [format_name("similarity")])
            .with_pair_columns(FactorLabel::Attributes, column.has_distance.then(|| format_name("distance")))
            .with_directed_columns(FactorLabel::Attributes, [format_name("value")]);
        if index < settings.neighbourhood_column_count {
            let names = ["mean_similarity_to_neighbours", "max_similarity_to_neighbours", "homophily"];
            list = list
                .with_pair_columns(FactorLabel::Attributes, column.has_terms.then(|| format_name("learned_similarity")))
                .with_endpoint_columns(FactorLabel::NeighbourAttributes, names.map(format_name));
        }
    }
    list
}

/// Compares nodes with the neighbours of other nodes in one attribute.
struct NeighbourhoodComparison {
    /// With learned term weights, if it has terms.
    column: Arc<EncodedColumn>,
    sample_size: usize,
    /// Each node's mean similarity with its own neighbours.
    homophilies: Vec<f32>,
}

/// Returns the mean and the maximum similarity of `node`, whose query is `query`, with evenly spaced `neighbours`.
#[inline]
fn compare_with_neighbours(query: &ColumnQuery, node: NodeId, neighbours: &[NodeId], sample_size: usize) -> [f32; 2] {
    let sample = neighbours.iter().step_by(neighbours.len().div_ceil(sample_size).max(1));
    let similarities = sample.filter(|&&other| other != node).map(|&other| query.compute_similarity(other));
    let (count, sum, max) =
        similarities.fold((0, 0.0, 0.0f32), |(count, sum, max), value| (count + 1, sum + value, max.max(value)));
    [sum / count.max(1) as f32, max]
}

impl NeighbourhoodComparison {
    fn new(graph: &Graph, column: &Arc<EncodedColumn>, sample_size: usize) -> Self {
        let column = column.weight_terms(graph).map_or_else(|| column.clone(), Arc::new);
        let compute_homophily =
            |node| compare_with_neighbours(&column.create_query(node), node, graph.neighbours(node), sample_size)[0];
        let nodes = (0..graph.node_count() as u32).into_par_iter().with_min_len(256).map(NodeId);
        Self { homophilies: nodes.map(compute_homophily).collect(), column, sample_size }
    }

    fn append_features(&self, graph: &Graph, has_terms: bool, batch: &PairBatch, matrix: &mut FeatureMatrix) {
        let PairBatch { anchor, other_nodes, .. } = *batch;
        let anchor_query = self.column.create_query(anchor);
        if has_terms {
            matrix.append_pair_columns(|row| [anchor_query.compute_similarity(other_nodes[row])]);
        }
        let compute_features = |query: &ColumnQuery, node: NodeId, other: NodeId| {
            let [mean, max] = compare_with_neighbours(query, node, graph.neighbours(other), self.sample_size);
            [mean, max, self.homophilies[node.index()]]
        };
        matrix.append_endpoint_columns(|row| {
            let other = other_nodes[row];
            [
                compute_features(&anchor_query, anchor, other),
                compute_features(&self.column.create_query(other), other, anchor),
            ]
        });
    }
}

/// The features of one attribute on one graph.
pub struct ColumnFeatures {
    settings: ColumnSettings,
    column: Arc<EncodedColumn>,
    neighbourhoods: Option<NeighbourhoodComparison>,
}

impl ColumnFeatures {
    pub fn build_all(graph: &Graph, columns: &[WeightedColumn], settings: &AttributeSettings) -> Vec<Self> {
        let build_column = |(index, WeightedColumn { column, .. }): (usize, &WeightedColumn)| Self {
            settings: settings.columns[index].clone(),
            column: column.clone(),
            neighbourhoods: (index < settings.neighbourhood_column_count)
                .then(|| NeighbourhoodComparison::new(graph, column, settings.neighbour_sample_size)),
        };
        columns.iter().take(MAX_COLUMNS).enumerate().map(build_column).collect()
    }

    pub fn append_features(&self, graph: &Graph, batch: &PairBatch, matrix: &mut FeatureMatrix) {
        /// Keeps the scaled feature finite.
        const MAX_DISTANCE: f64 = 1e15;
        let PairBatch { anchor, other_nodes, .. } = *batch;
        let anchor_query = self.column.create_query(anchor);
        matrix.append_pair_columns(|row| [anchor_query.compute_similarity(other_nodes[row])]);
        if self.settings.has_distance {
            let compute_distance = |row| self.column.compute_distance(anchor, other_nodes[row]).unwrap_or(0.0);
            matrix.append_pair_columns(|row| [compute_distance(row).min(MAX_DISTANCE) as f32]);
        }
        matrix.append_directed_columns(graph.schema(), batch, |row| {
            batch.get_endpoints(row).map(|node| [self.column.summarise_value(node)])
        });
        if let Some(neighbourhoods) = &self.neighbourhoods {
            neighbourhoods.append_features(graph, self.settings.has_terms, batch, matrix);
        }
    }
}
