//! The attributes and sizes that the training data fixes.

use pairlink_core::TrainSet;
use pairlink_embed::attributes::{WeightedColumn, select_columns};
use pairlink_graph::attributes::AttributeValues;
use pairlink_heuristics::is_large_graph;
use pairlink_numeric::LANES;
use serde::{Deserialize, Serialize};

const MAX_WIDTH: usize = 256;
const MAX_LIST_LENGTH: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnSettings {
    pub name: String,
    pub weight: f32,
    pub favours_similar: bool,
    /// Whether the column has a distance: it holds numbers, dates or locations.
    pub has_distance: bool,
    /// Whether the column holds tags or text.
    pub has_terms: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttributeSettings {
    /// The attributes that carry information about links, in descending order of weight.
    pub columns: Vec<ColumnSettings>,
    /// The dimension of the truncated SVD.
    pub width: usize,
    /// The length of each node's list of nearest neighbours by attributes.
    pub nearest_count: usize,
    /// The number of attributes that are also compared with neighbourhoods.
    pub neighbourhood_column_count: usize,
    /// The number of a node's graph neighbours that another node is compared with.
    pub neighbour_sample_size: usize,
}

impl AttributeSettings {
    /// Returns `None` if no attribute carries information about links.
    pub fn from_data(data: &TrainSet) -> Option<Self> {
        /// Vectors shrink on large graphs, so that each matrix has about this many values.
        const VALUE_BUDGET: usize = 8_000_000;
        let columns = select_columns(data);
        let term_count: usize = columns.iter().map(|entry| entry.column.term_count()).sum();
        let max_width = (VALUE_BUDGET / data.graph.node_count().max(1)).clamp(32, MAX_WIDTH);
        let create_settings = |WeightedColumn { column, weight, favours_similar }: &WeightedColumn| ColumnSettings {
            name: column.attribute().name().to_owned(),
            weight: *weight,
            favours_similar: *favours_similar,
            has_terms: matches!(column.attribute().values(), AttributeValues::Tags(_) | AttributeValues::Text(_)),
            has_distance: matches!(
                column.attribute().values(),
                AttributeValues::Number(_) | AttributeValues::Date(_) | AttributeValues::Location(_)
            ),
        };
        let is_large = is_large_graph(data.graph);
        (!columns.is_empty()).then(|| Self {
            columns: columns.iter().map(create_settings).collect(),
            width: term_count.min(max_width).next_multiple_of(2 * LANES),
            nearest_count: if is_large { 12 } else { 32 },
            neighbourhood_column_count: if is_large { 1 } else { 3 },
            neighbour_sample_size: if is_large { 4 } else { 12 },
        })
    }

    /// Returns whether the sizes are within the bounds of those that [`from_data`](Self::from_data) chooses.
    pub fn is_valid(&self) -> bool {
        let lengths = [self.nearest_count, self.neighbour_sample_size];
        (1..=MAX_WIDTH).contains(&self.width)
            && self.width.is_multiple_of(2 * LANES)
            && lengths.iter().all(|length| (1..=MAX_LIST_LENGTH).contains(length))
            && self.columns.iter().all(|column| (0.0..=1.0).contains(&column.weight))
    }
}
