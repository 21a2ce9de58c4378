//! Vectors from the leading eigenvectors of a sparse matrix: Laplacian eigenmaps, and the SVD of shifted PPMI.

use std::f32::consts::PI;

use pairlink_core::{Error, Result, Run, VectorSource, Vectors};
use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::{DenseMatrix, LANES};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::hadamard::impl_embedding_method;

/// Laplacian eigenmaps (Belkin and Niyogi, 2003): the solutions of `(D - W) y = λ D y` with the smallest `λ`, for the
/// weights `W` and the diagonal matrix `D` of their sums by node.
///
/// The first solution is kept: it is constant only in a connected graph without regularisation. The seed has no effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Laplacian {
    /// The dimension of each vector.
    pub dim: usize,
    /// This multiple of the mean of `D` is added to `D`. With zero, each small component or weakly attached cluster
    /// occupies a dimension.
    pub regularisation: f64,
    /// The number of iterations of the eigensolver.
    pub iterations: usize,
}

impl Default for Laplacian {
    fn default() -> Self {
        Self { dim: 16, regularisation: 1.0, iterations: 20 }
    }
}

impl Laplacian {
    /// Validates the settings.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        Error::check_range("regularisation", self.regularisation, 0.0..=10.0)?;
        validate_solver_settings(self.dim, self.iterations)
    }
}

impl VectorSource for Laplacian {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.validate_settings()?;
        let (weights, strengths) = SparseMatrix::from_weights(graph);
        let degree_offset = self.regularisation * strengths.iter().sum::<f64>() / graph.node_count() as f64;
        let compute_scale =
            |strength: &f64| if *strength > 0.0 { (strength + degree_offset).sqrt().recip() } else { 0.0 };
        let scales = Vec::from_iter(strengths.iter().map(compute_scale));
        // With the identity added, the eigenvalues are `2 - λ`, which lie in [0, 2].
        let matrix = weights.map_entries(|row, column, weight| scales[row] * weight * scales[column], run)?;
        let task = run.start_task("eigenmaps", self.iterations);
        let (mut vectors, mut cutoff) = (None, 0.0);
        run.install(|| {
            for _ in 0..self.iterations {
                let roots = compute_chebyshev_roots(cutoff);
                let filter = |basis: &mut DenseMatrix, image: &mut DenseMatrix| {
                    for root in roots.iter().take_while(|_| run.check_cancelled().is_ok()) {
                        matrix.multiply(basis, 1.0 - root, image);
                        std::mem::swap(basis, image);
                    }
                    std::mem::swap(basis, image);
                };
                let basis = vectors
                    .take()
                    .unwrap_or_else(|| create_initial_basis(graph, self.dim))
                    .iterate_subspace(1, filter, run)?;
                run.check_cancelled()?;
                let (values, eigenvectors) =
                    basis.compute_eigenpairs(|basis, image| matrix.multiply(basis, 1.0, image))?;
                (cutoff, vectors) = (values[values.len() - 1].max(0.0), Some(eigenvectors));
                task.advance(1);
            }
            Ok::<(), Error>(())
        })?;
        select_leading_columns(graph, &vectors.expect("iterations is at least 1"), self.dim, |node, _| {
            scales[node.index()] as f32
        })
    }
}

/// Computes the roots of the Chebyshev filter that damps the eigenvalues in [0, `cutoff`]. Its degree is the highest
/// that single precision allows for eigenvalues of up to 2.
fn compute_chebyshev_roots(cutoff: f32) -> Vec<f32> {
    const MAX_AMPLIFICATION: f32 = 100.0;
    const MAX_DEGREE: usize = 8;
    let degree = ((MAX_AMPLIFICATION.acosh() / (4.0 / cutoff - 1.0).acosh()) as usize).clamp(1, MAX_DEGREE);
    (0..degree).map(|index| cutoff / 2.0 * (1.0 + (PI * (index as f32 + 0.5) / degree as f32).cos())).collect()
}

impl_embedding_method!(Laplacian, "laplacian", "Laplacian eigenmaps, scored as the vectors of line are",
    paper_preset: Self { dim: 128, regularisation: 0.0, ..Self::default() });

/// The truncated SVD of shifted positive pointwise mutual information (Levy and Goldberg, 2014), with edge weights as
/// counts of co-occurrence. The vectors are `U √Σ`. The seed has no effect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct SppmiSvd {
    /// The dimension of each vector.
    pub dim: usize,
    /// Its logarithm is subtracted from each PMI, and negative results become zero. It corresponds to word2vec's number
    /// of negatives.
    pub shift: f64,
    /// The number of iterations of the eigensolver.
    pub iterations: usize,
}

impl Default for SppmiSvd {
    fn default() -> Self {
        Self { dim: 16, shift: 1.0, iterations: 20 }
    }
}

impl SppmiSvd {
    /// Validates the settings.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        Error::check_range("shift", self.shift, 0.001..=1000.0)?;
        validate_solver_settings(self.dim, self.iterations)
    }
}

impl VectorSource for SppmiSvd {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.validate_settings()?;
        let (weights, strengths) = SparseMatrix::from_weights(graph);
        let total: f64 = strengths.iter().sum();
        let compute_expected_count = |row: usize, column: usize| strengths[row] * strengths[column] / total;
        let matrix = weights.map_entries(
            |row, column, weight| (weight / (compute_expected_count(row, column) * self.shift)).max(1.0).ln(),
            run,
        )?;
        if graph.edge_count() > 0 && matrix.entries.iter().all(|&entry| entry == 0.0) {
            return Err(Error::setting(
                "shift",
                format!("{} leaves no edge with a positive PMI; lower it", self.shift),
            ));
        }
        let task = run.start_task("SVD", self.iterations + 1);
        let (values, vectors) = run.install(|| {
            let multiply = |basis: &DenseMatrix, image: &mut DenseMatrix| {
                matrix.multiply(basis, 0.0, image);
                task.advance(1);
            };
            create_initial_basis(graph, self.dim)
                .iterate_subspace(self.iterations, |basis, image| multiply(basis, image), run)?
                .compute_eigenpairs(multiply)
        })?;
        // The matrix is symmetric, so its singular values are the magnitudes of its eigenvalues.
        select_leading_columns(graph, &vectors, self.dim, |_, column| values[column].abs().sqrt())
    }
}

impl_embedding_method!(
    SppmiSvd,
    "sppmi-svd",
    "Node vectors from the SVD of shifted positive PMI, scored as those of line are",
    paper_preset: Self { dim: 128, shift: 5.0, ..Self::default() }
);

fn validate_solver_settings(dim: usize, iterations: usize) -> Result<()> {
    Error::check_range("dim", dim, 1..=1024)?;
    Error::check_range("iterations", iterations, 1..=10_000)
}

/// Creates the random initial basis. It has more than `dim` columns, since the last ones converge slowly.
fn create_initial_basis(graph: &Graph, dim: usize) -> DenseMatrix {
    DenseMatrix::new_random(graph.node_count(), (dim + dim / 4 + LANES / 2).next_multiple_of(LANES), "spectral start")
}

fn select_leading_columns(
    graph: &Graph,
    dense: &DenseMatrix,
    dim: usize,
    get_scale: impl Fn(NodeId, usize) -> f32,
) -> Result<Vectors> {
    let mut values = Vec::with_capacity(graph.node_count() * dim);
    for node in graph.nodes() {
        values.extend(dense.row(node)[..dim].iter().enumerate().map(|(column, value)| get_scale(node, column) * value));
    }
    Vectors::new(dim, values)
}

/// A sparse matrix with an entry for each index of a graph's adjacency.
struct SparseMatrix<'a> {
    graph: &'a Graph,
    entries: Vec<f32>,
}

impl<'a> SparseMatrix<'a> {
    /// Returns the weighted adjacency matrix and its row sums. If `graph` has no positive weight, every weight is 1.
    fn from_weights(graph: &'a Graph) -> (Self, Vec<f64>) {
        let mut entries =
            Vec::from_iter(graph.nodes().filter_map(|node| graph.neighbour_weights(node)).flatten().copied());
        if entries.iter().all(|&weight| weight == 0.0) {
            entries = vec![1.0; graph.adjacency().items().len()];
        }
        let sum_row = |node| entries[graph.adjacency().range(node)].iter().copied().map(f64::from).sum::<f64>();
        let strengths = Vec::from_iter((0..graph.node_count()).map(sum_row));
        (Self { graph, entries }, strengths)
    }

    /// Replaces each positive weight by `compute_entry(row, column, weight)`.
    fn map_entries(mut self, compute_entry: impl Fn(usize, usize, f64) -> f64 + Sync, run: &Run) -> Result<Self> {
        let graph = self.graph;
        let mut remaining_entries = &mut self.entries[..];
        let rows =
            Vec::from_iter(graph.nodes().filter_map(|node| remaining_entries.split_off_mut(..graph.degree(node))));
        let map_row = |(row_index, row): (usize, &mut [f32])| {
            for (weight, neighbour) in
                row.iter_mut().zip(graph.adjacency().row(row_index)).filter(|(weight, _)| **weight > 0.0)
            {
                *weight = compute_entry(row_index, neighbour.index(), f64::from(*weight)) as f32;
            }
            run.check_cancelled()
        };
        run.install(|| rows.into_par_iter().enumerate().try_for_each(map_row))?;
        Ok(self)
    }

    /// Sets `output` to `(self + diagonal · I) · dense`.
    fn multiply(&self, dense: &DenseMatrix, diagonal: f32, output: &mut DenseMatrix) {
        dense.multiply_sparse(
            self.graph,
            #[inline(always)]
            |edge_index, _| &self.entries[edge_index],
            |_| [1.0, diagonal],
            output,
        );
    }
}
