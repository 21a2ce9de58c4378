//! Dense matrices with a row for each node. Work is divided into fixed blocks, so no sum depends on the thread count.
//!
//! Operations run on the current rayon pool, so call them inside [`Run::install`]. Mismatched shapes panic, as with
//! slices.

use bytemuck::Zeroable;
use faer::{Accum, Mat, MatMut, MatRef, Par, Side, linalg::matmul::matmul};
use pairlink_core::{Error, Result, Run};
use pairlink_graph::{Csr, Graph, NodeId};
use rand::RngExt;
use rayon::prelude::*;

use crate::{CacheLine, LANES, add_scaled, dispatch_simd, dot, prefetch};

const BLOCK_ROWS: usize = 512;

/// A matrix with a row for each node, and a multiple of [`LANES`] columns.
#[derive(Clone, Debug)]
pub struct DenseMatrix {
    width: usize,
    lines: Vec<CacheLine>,
}

impl DenseMatrix {
    /// Creates a `node_count` × `width` matrix of zeros.
    ///
    /// # Panics
    ///
    /// Panics if `width` is not a multiple of [`LANES`].
    pub fn new_zeroed(node_count: usize, width: usize) -> Self {
        assert!(width.is_multiple_of(LANES), "width {width} is not a multiple of {LANES}");
        Self { width, lines: vec![CacheLine::zeroed(); node_count * width / LANES] }
    }

    /// Creates a `node_count` × `width` matrix of uniform values in [-0.5, 0.5) that depend only on `purpose` and their
    /// indices.
    ///
    /// # Panics
    ///
    /// Panics if `width` is not a positive multiple of [`LANES`].
    pub fn new_random(node_count: usize, width: usize, purpose: &str) -> Self {
        let mut matrix = Self::new_zeroed(node_count, width);
        matrix.values_mut().par_chunks_mut(BLOCK_ROWS * width).zip(0..u32::MAX).for_each(|(block, block_index)| {
            let mut rng = Run::new(0).rng(purpose, 0, block_index.into());
            block.fill_with(|| rng.random::<f32>() - 0.5);
        });
        matrix
    }

    #[inline(always)]
    fn values(&self) -> &[f32] {
        bytemuck::cast_slice(&self.lines)
    }

    fn values_mut(&mut self) -> &mut [f32] {
        bytemuck::cast_slice_mut(&mut self.lines)
    }

    /// Returns the row of `node`.
    #[inline(always)]
    pub fn row(&self, node: NodeId) -> &[f32] {
        &self.values()[node.index() * self.width..][..self.width]
    }

    /// Returns the number of rows.
    pub fn row_count(&self) -> usize {
        self.values().len() / self.width
    }

    /// Returns the number of columns.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Calls `update` with each node and its row, in parallel and inside [`dispatch_simd`].
    pub fn update_rows(&mut self, update: impl Fn(NodeId, &mut [f32]) + Sync) {
        let width = self.width;
        // Blocks with hubs are far more expensive than others, so each block is a separate rayon job.
        self.values_mut().par_chunks_mut(BLOCK_ROWS * width).with_max_len(1).enumerate().for_each(|(index, block)| {
            dispatch_simd(
                #[inline(always)]
                || {
                    for (node, row) in ((index * BLOCK_ROWS) as u32..).zip(block.chunks_exact_mut(width)) {
                        update(NodeId(node), row);
                    }
                },
            );
        });
    }

    /// Returns `rows · self`, where each entry of `rows` is a column index and a value.
    pub fn multiply_csr(&self, rows: &Csr<(u32, f32)>) -> Self {
        let mut product = Self::new_zeroed(rows.len(), self.width);
        product.update_rows(
            #[inline(always)]
            |index, sums| {
                for &(column, value) in rows.row(index.index()) {
                    add_scaled(sums, value, self.row(NodeId(column)));
                }
            },
        );
        product
    }

    fn view_block<'a>(&self, values: &'a [f32]) -> MatRef<'a, f32> {
        MatRef::from_row_major_slice(values, values.len() / self.width, self.width)
    }

    /// Sets `output` to `S A S · self`, for the adjacency matrix `A` of `graph` and the diagonal
    /// matrix `S` of `scales`.
    pub fn multiply_scaled_adjacency(&self, graph: &Graph, scales: &[f32], output: &mut Self) {
        self.multiply_sparse(
            graph,
            #[inline(always)]
            |_, other| &scales[other.index()],
            #[inline(always)]
            |node| [scales[node.index()], 0.0],
            output,
        );
    }

    /// Multiplies by a sparse matrix (SpMM): sets each node's row of `output` to `scale · Σ weight · neighbour's row +
    /// self_weight · node's row`.
    ///
    /// `get_weight` receives an index into [`Graph::adjacency`] and the neighbour at that index. `get_coefficients`
    /// receives the node and returns `[scale, self_weight]`.
    pub fn multiply_sparse<'a>(
        &self,
        graph: &Graph,
        get_weight: impl Fn(usize, NodeId) -> &'a f32 + Sync,
        get_coefficients: impl Fn(NodeId) -> [f32; 2] + Sync,
        output: &mut Self,
    ) {
        output.update_rows(
            #[inline(always)]
            |node, row| {
                let coefficients = get_coefficients(node);
                let remainder = self.aggregate_columns::<{ 4 * LANES }>(graph, &get_weight, coefficients, node, row);
                let remainder =
                    self.aggregate_columns::<{ 2 * LANES }>(graph, &get_weight, coefficients, node, remainder);
                self.aggregate_columns::<LANES>(graph, &get_weight, coefficients, node, remainder);
            },
        );
    }

    /// Fills `output`, a suffix of one row of the sparse product, in chunks of `N` columns, which are summed in
    /// registers. Returns the remaining columns.
    #[inline(always)]
    fn aggregate_columns<'a, 'out, const N: usize>(
        &self,
        graph: &Graph,
        get_weight: &impl Fn(usize, NodeId) -> &'a f32,
        [scale, self_weight]: [f32; 2],
        node: NodeId,
        output: &'out mut [f32],
    ) -> &'out mut [f32] {
        /// The number of cache lines that are being prefetched at any time.
        const PREFETCH_LINE_COUNT: usize = 48;
        let neighbours = graph.adjacency().items();
        let values = self.values();
        let width = self.width;
        let prefetch_distance = PREFETCH_LINE_COUNT * LANES / N;
        let start = width - output.len();
        let (chunks, remainder) = output.as_chunks_mut::<N>();
        for (chunk_index, output) in chunks.iter_mut().enumerate() {
            let mut sums = [0.0; N];
            let first_column = start + chunk_index * N;
            for (edge_index, &neighbour) in graph.adjacency().range(node.index()).zip(graph.neighbours(node)) {
                if let Some(&upcoming) = neighbours.get(edge_index + prefetch_distance) {
                    prefetch(&values[upcoming.index() * width + first_column..][..N]);
                    prefetch(std::slice::from_ref(get_weight(edge_index + prefetch_distance, upcoming)));
                }
                let weight = *get_weight(edge_index, neighbour);
                let values = &values[neighbour.index() * width + first_column..][..N];
                for column in 0..N {
                    sums[column] += weight * values[column];
                }
            }
            let node_row = &self.row(node)[first_column..first_column + N];
            for column in 0..N {
                sums[column] = scale * sums[column] + self_weight * node_row[column];
            }
            *output = sums;
        }
        remainder
    }

    /// Runs `iteration_count` steps of subspace iteration: multiplication by a matrix, then orthonormalisation.
    ///
    /// `multiply` sets its second argument to the matrix times its first, which it may overwrite.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled or an eigendecomposition does not converge.
    pub fn iterate_subspace(
        mut self,
        iteration_count: usize,
        multiply: impl Fn(&mut Self, &mut Self),
        run: &Run,
    ) -> Result<Self> {
        let mut image = self.clone();
        for _ in 0..iteration_count {
            run.check_cancelled()?;
            multiply(&mut self, &mut image);
            image.orthonormalise(&mut self)?;
        }
        Ok(self)
    }

    /// Computes the Rayleigh-Ritz approximations of a symmetric matrix's eigenvalues and eigenvectors in the span of
    /// these orthonormal columns, in descending order of magnitude.
    ///
    /// `multiply` sets its second argument to the matrix times its first.
    ///
    /// # Errors
    ///
    /// Returns an error if the eigendecomposition does not converge.
    pub fn compute_eigenpairs(&self, multiply: impl Fn(&Self, &mut Self)) -> Result<(Vec<f32>, Self)> {
        let mut image = self.clone();
        multiply(self, &mut image);
        let (values, rotation) = decompose_symmetric(&self.compute_inner_products(&image))?;
        self.matmul(&rotation, &mut image);
        Ok((values, image))
    }

    /// Returns `selfᵀ · other`.
    pub fn compute_inner_products(&self, other: &Self) -> Mat<f32> {
        let [left_blocks, right_blocks] =
            [self, other].map(|matrix| matrix.values().par_chunks(8 * BLOCK_ROWS * matrix.width));
        let multiply_blocks = |(left, right)| {
            let mut product = Mat::zeros(self.width, other.width);
            matmul(
                &mut product,
                Accum::Replace,
                self.view_block(left).transpose(),
                other.view_block(right),
                1.0,
                Par::Seq,
            );
            product
        };
        let products: Vec<Mat<f32>> = left_blocks.zip(right_blocks).map(multiply_blocks).collect();
        Mat::from_fn(self.width, other.width, |row, column| {
            products.iter().map(|product| product[(row, column)]).sum::<f32>()
        })
    }

    /// Sets `output` to `self · factor`.
    pub fn matmul(&self, factor: &Mat<f32>, output: &mut Self) {
        let width = output.width;
        let blocks = self.values().par_chunks(BLOCK_ROWS * self.width);
        output.values_mut().par_chunks_mut(BLOCK_ROWS * width).zip(blocks).for_each(|(output, block)| {
            let output = MatMut::from_row_major_slice_mut(output, block.len() / self.width, width);
            matmul(output, Accum::Replace, self.view_block(block), factor, 1.0, Par::Seq);
        });
    }

    /// Sets `output` to an orthonormal basis of the columns. Numerically dependent directions become zero columns.
    fn orthonormalise(&self, output: &mut Self) -> Result<()> {
        const MIN_EIGENVALUE_RATIO: f32 = 1e-6;
        let (squared_norms, mut rotation) = decompose_symmetric(&self.compute_inner_products(self))?;
        for (column, &squared_norm) in rotation.col_iter_mut().zip(&squared_norms) {
            let scale =
                if squared_norm > MIN_EIGENVALUE_RATIO * squared_norms[0] { squared_norm.sqrt().recip() } else { 0.0 };
            column.iter_mut().for_each(|value| *value *= scale);
        }
        self.matmul(&rotation, output);
        Ok(())
    }

    /// Returns a copy whose non-zero rows have an L2 norm of 1.
    pub fn normalise_rows(&self) -> Self {
        let mut normalised = self.clone();
        normalised.values_mut().par_chunks_mut(self.width).with_min_len(BLOCK_ROWS).for_each(|row| {
            let scale = dot(row, row).max(f32::MIN_POSITIVE).sqrt().recip();
            row.iter_mut().for_each(|value| *value *= scale);
        });
        normalised
    }
}

/// Computes the eigenvalues and eigenvectors of the symmetric `matrix`, in descending order of magnitude.
///
/// # Errors
///
/// Returns an error if the eigendecomposition does not converge.
pub fn decompose_symmetric(matrix: &Mat<f32>) -> Result<(Vec<f32>, Mat<f32>)> {
    let size = matrix.nrows();
    let eigen = matrix.self_adjoint_eigen(Side::Lower);
    let eigen = eigen.map_err(|_| Error::Data("an eigendecomposition for the node vectors did not converge".into()))?;
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&left, &right| eigen.S()[right].abs().total_cmp(&eigen.S()[left].abs()));
    let vectors = Mat::from_fn(size, size, |row, column| eigen.U()[(row, order[column])]);
    Ok((order.iter().map(|&index| eigen.S()[index]).collect(), vectors))
}
