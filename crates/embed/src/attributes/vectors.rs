//! Cosine similarity of dense vectors whose components are standardised.

use pairlink_graph::{NodeId, attributes::VectorColumn};
use pairlink_numeric::{dispatch_simd, dot};
use rayon::prelude::*;

/// The statistics that turn the vectors of a column into centred unit vectors, without copying them.
#[derive(Debug)]
pub(super) struct VectorScaler {
    means: Vec<f32>,
    /// The reciprocal of each component's standard deviation, or zero for a constant component.
    scales: Vec<f32>,
    /// The reciprocal norm of each node's standardised vector.
    inverse_norms: Vec<f32>,
}

impl VectorScaler {
    pub fn new(column: &VectorColumn, node_count: usize) -> Self {
        let vectors = (0..node_count as u32).filter_map(|node| column.get(NodeId(node)));
        let count = vectors.clone().count().max(1) as f64;
        let mut means = vec![0.0; column.dimension()];
        vectors.clone().for_each(|vector| means.iter_mut().zip(vector).for_each(|(sum, &x)| *sum += f64::from(x)));
        means.iter_mut().for_each(|sum| *sum /= count);
        let mut variances = vec![0.0; column.dimension()];
        for vector in vectors {
            for ((variance, mean), &value) in variances.iter_mut().zip(&means).zip(vector) {
                *variance += (f64::from(value) - mean).powi(2) / count;
            }
        }
        // The floor keeps a nearly constant component, such as a rare word's, from dominating.
        let mut sorted_variances = variances.clone();
        sorted_variances.sort_unstable_by(f64::total_cmp);
        let min_variance = sorted_variances.get(variances.len() / 2).copied().unwrap_or(0.0);
        let compute_scale =
            |&variance: &f64| if variance > 0.0 { (variance + min_variance).sqrt().recip() } else { 0.0 };
        let mut scaler = Self {
            means: means.iter().map(|&mean| mean as f32).collect(),
            scales: variances.iter().map(|variance| (compute_scale(variance) as f32).min(f32::MAX)).collect(),
            inverse_norms: vec![1.0; node_count],
        };
        let compute_inverse_norm = |node| {
            let squared_norm: f32 = scaler.iter_components(column, NodeId(node)).map(|value| value * value).sum();
            if squared_norm.is_normal() { squared_norm.sqrt().recip() } else { 0.0 }
        };
        scaler.inverse_norms = (0..node_count as u32).into_par_iter().map(compute_inverse_norm).collect();
        scaler
    }

    pub fn dimension(&self) -> usize {
        self.means.len()
    }

    /// Iterates over the components of the unit vector of `node`, of which there are none if it has no vector.
    #[inline]
    pub fn iter_components<'a>(&'a self, column: &'a VectorColumn, node: NodeId) -> impl Iterator<Item = f32> + 'a {
        let inverse_norm = self.inverse_norms[node.index()];
        let values = column.get(node).filter(|_| inverse_norm > 0.0).unwrap_or_default().iter();
        values
            .zip(&self.means)
            .zip(&self.scales)
            .map(move |((value, mean), scale)| (value - mean) * scale * inverse_norm)
    }

    /// Prepares the comparison of `node` with many others.
    pub fn create_query(&self, column: &VectorColumn, node: NodeId) -> VectorQuery {
        let weights = Vec::from_iter(self.iter_components(column, node).zip(&self.scales).map(|(x, scale)| x * scale));
        VectorQuery { offset: dot(&weights, &self.means[..weights.len()]), weights }
    }

    #[inline]
    pub fn compute_similarity(&self, column: &VectorColumn, query: &VectorQuery, other: NodeId) -> f32 {
        column.get(other).filter(|_| !query.weights.is_empty()).map_or(0.0, |vector| {
            let product = dispatch_simd(
                #[inline(always)]
                || dot(&query.weights, vector),
            );
            let cosine = (product - query.offset) * self.inverse_norms[other.index()];
            if cosine.is_nan() { 0.0 } else { cosine.clamp(-1.0, 1.0) }
        })
    }
}

/// The affine function of a raw vector that is proportional to its cosine with one node's.
#[derive(Debug)]
pub(super) struct VectorQuery {
    weights: Vec<f32>,
    offset: f32,
}
