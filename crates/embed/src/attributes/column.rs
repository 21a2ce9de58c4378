//! One attribute, prepared for comparing nodes.

use pairlink_graph::{
    Graph, NodeId,
    attributes::{Attribute, AttributeValues},
};
use pairlink_numeric::SparseAccumulator;

use super::{
    locations::Locations,
    terms::TermMatrix,
    vectors::{VectorQuery, VectorScaler},
};

/// The numbers of intervals of the two piecewise linear bases in which a quantile is expressed.
const QUANTILE_RESOLUTIONS: [u32; 2] = [3, 12];
const MISSING_CATEGORY: u32 = u32::MAX;

#[derive(Debug)]
enum Encoding {
    /// The quantile of each number or date, or NaN.
    Quantiles(Vec<f32>),
    Categories {
        ids: Vec<u32>,
        frequencies: Vec<f32>,
    },
    Terms(TermMatrix),
    Locations(Locations),
    Vectors(VectorScaler),
}

/// An attribute as a similarity between nodes, and as a sparse unit vector of terms for each node, whose dot products
/// approximate that similarity. It depends on no edge.
///
/// | Type | Similarity | Terms |
/// |---|---|---|
/// | Number, date | Falls with the difference of the quantiles | Overlapping ranges of quantiles |
/// | Category | 1 if equal | The category |
/// | Tags, text | The cosine of the TF-IDF vectors | The tags or [words](super::split_words) |
/// | Location | Falls with the logarithm of the distance | Nested cells |
/// | Vector | The cosine, after standardising each component | The components |
///
/// # Panics
///
/// A method that takes a node panics unless its index is below the `node_count` of [`new`](Self::new).
#[derive(Debug)]
pub struct EncodedColumn {
    attribute: Attribute,
    encoding: Encoding,
}

/// Returns the number, or the date in seconds.
pub(super) fn get_number(values: &AttributeValues, node: NodeId) -> Option<f64> {
    match values {
        AttributeValues::Number(numbers) => *numbers.get(node.index())?,
        AttributeValues::Date(dates) => dates.get(node.index())?.map(|seconds| seconds as f64),
        _ => None,
    }
}

/// Equal numbers get the mean of their quantiles.
fn compute_quantiles(values: &AttributeValues, node_count: usize) -> Vec<f32> {
    let nodes = (0..node_count as u32).map(NodeId);
    let mut entries = Vec::from_iter(nodes.filter_map(|node| Some((get_number(values, node)?, node))));
    entries.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut quantiles = vec![f32::NAN; node_count];
    let mut start = 0;
    for ties in entries.chunk_by(|a, b| a.0 == b.0) {
        let quantile = (start as f64 + ties.len() as f64 / 2.0) / entries.len() as f64;
        ties.iter().for_each(|&(_, node)| quantiles[node.index()] = quantile as f32);
        start += ties.len();
    }
    quantiles
}

impl EncodedColumn {
    /// Encodes the values of the first `node_count` nodes.
    pub fn new(attribute: &Attribute, node_count: usize) -> Self {
        let encoding = match attribute.values() {
            AttributeValues::Category(column) => {
                let get_id = |node| column.get_ids(NodeId(node)).first().copied().unwrap_or(MISSING_CATEGORY);
                let ids = Vec::from_iter((0..node_count as u32).map(get_id));
                let mut counts = vec![0u32; column.token_count()];
                ids.iter().filter(|&&id| id != MISSING_CATEGORY).for_each(|&id| counts[id as usize] += 1);
                let frequencies = counts.iter().map(|&count| count as f32 / node_count as f32).collect();
                Encoding::Categories { ids, frequencies }
            }
            AttributeValues::Tags(column) => Encoding::Terms(TermMatrix::from_tags(column, node_count)),
            AttributeValues::Text(column) => Encoding::Terms(TermMatrix::from_text(column, node_count)),
            AttributeValues::Location(locations) => Encoding::Locations(Locations::new(locations, node_count)),
            AttributeValues::Vector(column) => Encoding::Vectors(VectorScaler::new(column, node_count)),
            values => Encoding::Quantiles(compute_quantiles(values, node_count)),
        };
        Self { attribute: attribute.clone(), encoding }
    }

    /// Returns a column of tags or text in which the terms that neighbours in `graph` share weigh more, or `None` for
    /// another type. It must not score the edges of `graph`, which it has learned.
    pub fn weight_terms(&self, graph: &Graph) -> Option<Self> {
        let Encoding::Terms(matrix) = &self.encoding else { return None };
        Some(Self {
            attribute: self.attribute.clone(),
            encoding: Encoding::Terms(matrix.weight_by_assortativity(graph)),
        })
    }

    /// Returns the encoded attribute.
    pub fn attribute(&self) -> &Attribute {
        &self.attribute
    }

    /// Returns a bound on the term ids.
    pub fn term_count(&self) -> usize {
        match &self.encoding {
            Encoding::Quantiles(_) => QUANTILE_RESOLUTIONS.iter().map(|&resolution| resolution as usize + 1).sum(),
            Encoding::Categories { frequencies, .. } => frequencies.len(),
            Encoding::Terms(matrix) => matrix.term_count,
            Encoding::Locations(locations) => locations.term_count(),
            Encoding::Vectors(scaler) => scaler.dimension(),
        }
    }

    /// Calls `visit` with each term of `node` and its value. A missing value has no terms.
    #[inline]
    pub fn for_each_term(&self, node: NodeId, mut visit: impl FnMut(u32, f32)) {
        match (&self.encoding, self.attribute.values()) {
            (Encoding::Quantiles(quantiles), _) if !quantiles[node.index()].is_nan() => {
                let mut first_term = 0;
                for resolution in QUANTILE_RESOLUTIONS {
                    let position = quantiles[node.index()] * resolution as f32;
                    let interval = (position as u32).min(resolution - 1);
                    let fraction = position - interval as f32;
                    visit(first_term + interval, ((1.0 - fraction) / 2.0).sqrt());
                    visit(first_term + interval + 1, (fraction / 2.0).sqrt());
                    first_term += resolution + 1;
                }
            }
            (Encoding::Categories { ids, .. }, _) if ids[node.index()] != MISSING_CATEGORY => {
                visit(ids[node.index()], 1.0);
            }
            (Encoding::Terms(matrix), _) => {
                let entries = matrix.rows.row(node.index()).iter().filter(|entry| entry.1 > 0.0);
                entries.for_each(|&(term, value)| visit(term, value));
            }
            (Encoding::Locations(locations), _) => locations.for_each_term(node, visit),
            (Encoding::Vectors(scaler), AttributeValues::Vector(column)) => {
                (0..).zip(scaler.iter_components(column, node)).for_each(|(term, value)| visit(term, value));
            }
            _ => {}
        }
    }

    /// Returns the first node whose text has `term`, and the index of the word.
    pub(super) fn find_first_occurrence(&self, term: u32) -> Option<(NodeId, usize)> {
        let Encoding::Terms(matrix) = &self.encoding else { return None };
        matrix.first_occurrences.get(term as usize).map(|&(node, word_index)| (node, word_index as usize))
    }

    /// Returns one number that describes the value of `node`: the quantile of a number or date, the frequency of a
    /// category, the number of distinct terms of tags or text, and otherwise 1. A missing value gives 0.
    #[inline]
    pub fn summarise_value(&self, node: NodeId) -> f32 {
        match &self.encoding {
            Encoding::Quantiles(quantiles) => quantiles[node.index()].max(0.0),
            Encoding::Categories { ids, frequencies } => {
                frequencies.get(ids[node.index()] as usize).copied().unwrap_or(0.0)
            }
            Encoding::Terms(matrix) => matrix.rows.range(node.index()).len() as f32,
            Encoding::Locations(_) | Encoding::Vectors(_) => f32::from(self.attribute.values().has_value(node)),
        }
    }

    /// Returns the absolute difference of two numbers, the seconds between two dates, or the kilometres between two
    /// locations. Returns `None` for another type, or if a value is missing.
    #[inline]
    pub fn compute_distance(&self, first: NodeId, second: NodeId) -> Option<f64> {
        let values = self.attribute.values();
        match &self.encoding {
            Encoding::Locations(locations) => locations.compute_kilometres(first, second).map(f64::from),
            _ => Some((get_number(values, first)? - get_number(values, second)?).abs()),
        }
    }

    /// Prepares the comparison of `node` with other nodes.
    #[inline]
    pub fn create_query(&self, node: NodeId) -> ColumnQuery<'_> {
        let state = match (&self.encoding, self.attribute.values()) {
            (Encoding::Terms(matrix), _) => QueryState::Terms(matrix.index_row(node)),
            (Encoding::Vectors(scaler), AttributeValues::Vector(column)) => {
                QueryState::Vector(scaler.create_query(column, node))
            }
            _ => QueryState::None,
        };
        ColumnQuery { column: self, node, state }
    }
}

#[derive(Debug)]
enum QueryState {
    None,
    /// Keyed by term id.
    Terms(SparseAccumulator<f32>),
    Vector(VectorQuery),
}

/// One node's value in an [`EncodedColumn`].
#[derive(Debug)]
pub struct ColumnQuery<'a> {
    column: &'a EncodedColumn,
    node: NodeId,
    state: QueryState,
}

impl ColumnQuery<'_> {
    /// Returns the similarity with `other`, which is at most 1, and 0 if either value is missing.
    #[inline]
    pub fn compute_similarity(&self, other: NodeId) -> f32 {
        let node = self.node;
        match (&self.column.encoding, &self.state, self.column.attribute.values()) {
            (Encoding::Quantiles(quantiles), ..) => {
                (1.0 - (quantiles[node.index()] - quantiles[other.index()]).abs()).max(0.0).powi(4)
            }
            (Encoding::Categories { ids, .. }, ..) => {
                f32::from(ids[node.index()] == ids[other.index()] && ids[node.index()] != MISSING_CATEGORY)
            }
            (Encoding::Terms(matrix), QueryState::Terms(values), _) => {
                let entries = matrix.rows.row(other.index()).iter();
                entries.fold(0.0, |sum, &(term, value)| sum + value * values.get(NodeId(term)))
            }
            (Encoding::Locations(locations), ..) => locations.compute_similarity(node, other),
            (Encoding::Vectors(scaler), QueryState::Vector(query), AttributeValues::Vector(column)) => {
                scaler.compute_similarity(column, query, other)
            }
            _ => unreachable!("create_query matches the state to the encoding"),
        }
    }
}
