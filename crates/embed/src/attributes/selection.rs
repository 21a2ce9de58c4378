//! Tests which attributes carry information about links, and weighs them.

use std::sync::Arc;

use pairlink_core::{Run, TrainSet};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::Moments;
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::EncodedColumn;

const MAX_SAMPLE_SIZE: usize = 8000;
/// A column of noise passes one of the three tests with a probability of about 0.1%.
const MIN_Z_SCORE: f64 = 3.5;
/// The weight of a column that only predicts degrees, and the lower bound of any, relative to the largest weight.
const MIN_WEIGHT_RATIO: f32 = 0.02;

/// A column with its weight in the combined similarity of two nodes.
#[derive(Clone, Debug)]
pub struct WeightedColumn {
    /// The column.
    pub column: Arc<EncodedColumn>,
    /// The weight. Those of one selection sum to 1.
    pub weight: f32,
    /// Whether similar values are evidence for a link, or for a common neighbour.
    pub favours_similar: bool,
}

/// Returns the attributes that carry information about the links of `data`, in descending order of weight.
///
/// An attribute is retained if its similarity differs between links and shuffled links, or between nodes with a common
/// neighbour and shuffled ones, or if it predicts the degree. The weight is its coefficient in a linear discriminant of
/// those pairs. Call this inside [`Run::install`].
pub fn select_columns(data: &TrainSet) -> Vec<WeightedColumn> {
    let graph = data.graph;
    if graph.attributes().is_empty() {
        return Vec::new();
    }
    let pair_samples = sample_pairs(data);
    let degree_residuals = compute_degree_residuals(graph);
    let weigh_column = |attribute| {
        let column = EncodedColumn::new(attribute, graph.node_count());
        let coefficients = pair_samples.iter().filter_map(|pairs| fit_discriminant(&column, pairs));
        let weight =
            coefficients.reduce(f32::max).or_else(|| predicts_degree(&column, &degree_residuals).then_some(0.0));
        weight.map(|weight| WeightedColumn { column: column.into(), weight, favours_similar: weight > 0.0 })
    };
    let mut columns: Vec<_> = graph.attributes().par_iter().with_max_len(1).filter_map(weigh_column).collect();
    let min_weight = MIN_WEIGHT_RATIO * columns.iter().map(|column| column.weight).fold(f32::EPSILON, f32::max);
    let total_weight: f32 = columns.iter().map(|column| column.weight.max(min_weight)).sum();
    columns.iter_mut().for_each(|column| column.weight = column.weight.max(min_weight) / total_weight);
    columns.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    columns
}

/// Returns a sample of the links, and a sample of the pairs with a common neighbour. Each is without duplicates, and
/// in random order within each relation.
fn sample_pairs(data: &TrainSet) -> [Vec<Pair>; 2] {
    let mut rng = Run::new(0).rng("attribute selection", 0, 0);
    let links = Vec::from_iter(data.positives().sample(&mut rng, MAX_SAMPLE_SIZE).copied());
    let extend_link = |(link, index): (&Pair, usize)| {
        let link = if index % 2 == 0 { *link } else { link.reversed() };
        let target = *data.graph.neighbours(link.target).choose(&mut rng).filter(|&&node| node != link.source)?;
        Some(Pair { target, ..link })
    };
    let two_hop_pairs = Vec::from_iter(links.iter().zip(0..).filter_map(extend_link));
    [links, two_hop_pairs].map(|mut pairs| {
        pairs.sort_unstable_by_key(|pair| (pair.sorted_endpoints(), *pair));
        pairs.dedup_by_key(|pair| pair.sorted_endpoints());
        pairs.shuffle(&mut rng);
        let get_type = |node| data.graph.schema().node_type(node);
        pairs.sort_by_key(|pair| (pair.relation, get_type(pair.source), get_type(pair.target)));
        pairs
    })
}

/// Compares the similarity of `pairs` with that of each source and the next pair's target. Returns the difference of
/// the means divided by the pooled variance, or `None` if it is not significant.
fn fit_discriminant(column: &EncodedColumn, pairs: &[Pair]) -> Option<f32> {
    let compare = |[pair, next]: &[Pair; 2]| {
        let query = column.create_query(pair.source);
        [pair.target, next.target].map(|node| f64::from(query.compute_similarity(node)))
    };
    let is_distinct = |[pair, next]: &&[Pair; 2]| pair.source != next.target;
    let similarities = Vec::from_iter(pairs.array_windows().filter(is_distinct).map(compare));
    let [actual, shuffled] = [0, 1].map(|index| Moments::new(similarities.iter().map(|values| values[index])));
    let difference = actual.mean - shuffled.mean;
    let variance_sum = actual.variance + shuffled.variance;
    // The floor bounds the coefficient of a column that separates the pairs perfectly.
    (difference.abs() > MIN_Z_SCORE * (variance_sum / similarities.len() as f64).sqrt())
        .then(|| (2.0 * difference / variance_sum.max(0.1 * difference * difference)) as f32)
}

/// Returns a sample of the nodes that have edges, each with its log-degree less the mean of its type.
fn compute_degree_residuals(graph: &Graph) -> Vec<(NodeId, f64)> {
    let nodes = Vec::from_iter(graph.nodes().filter(|&node| graph.degree(node) > 0));
    let mut rng = Run::new(0).rng("attribute selection", 1, 0);
    let sample = nodes.sample(&mut rng, 4 * MAX_SAMPLE_SIZE);
    let mut residuals = Vec::from_iter(sample.map(|&node| (node, (graph.degree(node) as f64).ln())));
    residuals.shuffle(&mut rng);
    let get_type = |entry: &(NodeId, f64)| graph.schema().node_type(entry.0);
    residuals.sort_by_key(get_type);
    for entries in residuals.chunk_by_mut(|a, b| get_type(a) == get_type(b)) {
        let mean = Moments::new(entries.iter().map(|entry| entry.1)).mean;
        entries.iter_mut().for_each(|entry| entry.1 -= mean);
    }
    residuals
}

/// Fits the mean residual of each term on half of the nodes, and tests whether it predicts those of the other half.
fn predicts_degree(column: &EncodedColumn, residuals: &[(NodeId, f64)]) -> bool {
    let mut sums = vec![[0.0f64; 2]; column.term_count()];
    for &(node, residual) in residuals.iter().step_by(2) {
        column.for_each_term(node, |term, value| {
            let [product_sum, square_sum] = &mut sums[term as usize];
            *product_sum += f64::from(value) * residual;
            *square_sum += f64::from(value * value);
        });
    }
    let predict = |&(node, residual): &(NodeId, f64)| {
        let mut prediction = 0.0;
        column.for_each_term(node, |term, value| {
            let [product_sum, square_sum] = sums[term as usize];
            prediction += f64::from(value) * product_sum / (square_sum + 1.0);
        });
        (prediction, residual)
    };
    let predictions = Vec::from_iter(residuals.iter().skip(1).step_by(2).map(predict));
    let mean = Moments::new(predictions.iter().map(|entry| entry.0)).mean;
    let products = Moments::new(predictions.iter().map(|(prediction, residual)| (prediction - mean) * residual));
    products.mean > 1e-9 + MIN_Z_SCORE * (products.variance / predictions.len() as f64).sqrt()
}
