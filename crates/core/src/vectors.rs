//! Node vectors and their sources.

use pairlink_graph::{Graph, NodeId};

use crate::{Error, Result, Run};

/// One vector for each node, in row-major order.
#[derive(Clone, Debug, PartialEq)]
pub struct Vectors {
    dim: usize,
    values: Vec<f32>,
}

impl Vectors {
    /// Creates vectors of dimension `dim` from `values`, in order of node id.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if `dim` is zero or does not divide the length of `values`.
    pub fn new(dim: usize, values: Vec<f32>) -> Result<Self> {
        if dim == 0 || !values.len().is_multiple_of(dim) {
            return Err(Error::Data(format!(
                "{} values cannot be split into vectors of dimension {dim}",
                values.len()
            )));
        }
        Ok(Self { dim, values })
    }

    /// Returns the dimension of each vector.
    #[inline]
    pub fn dim(&self) -> usize {
        self.dim
    }

    /// Returns the number of vectors.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.values.len() / self.dim
    }

    /// Returns the vector of `node`.
    ///
    /// # Panics
    ///
    /// Panics if `node` is out of range.
    #[inline]
    pub fn row(&self, node: NodeId) -> &[f32] {
        &self.values[node.index() * self.dim..][..self.dim]
    }

    /// Returns the concatenation of all vectors.
    #[inline]
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Returns the concatenation of all vectors, mutably.
    #[inline]
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    /// Scales each vector to unit L2 norm. Zero vectors are unchanged.
    pub fn normalise(&mut self) {
        for row in self.values.chunks_exact_mut(self.dim) {
            let squared_norm = row.iter().map(|value| value * value).sum::<f32>();
            if squared_norm.is_normal() {
                let norm = squared_norm.sqrt();
                row.iter_mut().for_each(|value| *value /= norm);
            } else if row.iter().any(|&value| value != 0.0) {
                // The squares overflow or underflow in single precision.
                let norm = row.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
                row.iter_mut().for_each(|value| *value = (f64::from(*value) / norm) as f32);
            }
        }
    }
}

/// A source of one vector for each node of a graph: an embedding method, or precomputed vectors.
pub trait VectorSource: Send + Sync {
    /// Returns a vector for each node of `graph`, computed from its edges only.
    ///
    /// # Errors
    ///
    /// Returns an error if a setting is invalid, a node has no vector, or `run` is cancelled.
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors>;
}

impl VectorSource for Vectors {
    fn vectors(&self, graph: &Graph, _: &Run) -> Result<Vectors> {
        if self.node_count() != graph.node_count() {
            return Err(Error::Data(format!(
                "there are {} vectors for {} nodes",
                self.node_count(),
                graph.node_count()
            )));
        }
        Ok(self.clone())
    }
}
