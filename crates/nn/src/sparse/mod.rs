//! Products of sparse and dense matrices.
//!
//! SpMM and SDDMM are each other's gradients, so two kernels serve all three operations. One thread sums each element
//! of a result in a fixed order, so results do not depend on the thread count.

mod cpu;
#[cfg(feature = "gpu")]
mod gpu;

use std::sync::{Arc, OnceLock};

use burn::tensor::{Device, IndexingUpdateOp, Int, Tensor, TensorData};
use pairlink_graph::Csr;

#[cfg(feature = "gpu")]
use crate::gpu::DeviceCopies;
use crate::{
    create_index_tensor,
    fused::{self, BackwardPass, Kernel, MatrixView},
};

/// The sparsity pattern of a matrix. Each entry indexes one row of each of `N` dense factors; with `N = 1` that index
/// is its column. Entries may repeat, and are numbered in row-major order.
///
/// Clones share their memory, including the transposes that the first backward pass computes and any copy on a GPU.
#[derive(Clone, Debug)]
pub struct Pattern<const N: usize = 1>(Arc<PatternData<N>>);

#[derive(Debug)]
struct PatternData<const N: usize> {
    entries: Csr<Entry<N>>,
    factor_row_counts: [usize; N],
    transposes: [OnceLock<Csr<Entry<N>>>; N],
    #[cfg(feature = "gpu")]
    device_copies: DeviceCopies<N>,
    #[cfg(feature = "gpu")]
    transposed_device_copies: [DeviceCopies<N>; N],
}

#[derive(Clone, Copy, Debug)]
struct Entry<const N: usize> {
    weight_index: u32,
    indices: [u32; N],
}

impl<const N: usize> Default for Entry<N> {
    fn default() -> Self {
        Self { weight_index: 0, indices: [0; N] }
    }
}

impl<const N: usize> Pattern<N> {
    /// Creates a pattern from the entries of each of `rows`, for dense factors that have `factor_row_counts` rows.
    ///
    /// # Panics
    /// Panics if an index is out of range, or if there are 2³² entries or more.
    pub fn new(factor_row_counts: [usize; N], rows: impl IntoIterator<Item: IntoIterator<Item = [u32; N]>>) -> Self {
        let mut entries = Csr::default();
        for row in rows {
            let first_index = entries.items().len();
            entries.push(
                row.into_iter()
                    .enumerate()
                    .map(|(offset, indices)| Entry { weight_index: (first_index + offset) as u32, indices }),
            );
        }
        let is_in_range = |entry: &Entry<N>| {
            entry.indices.iter().zip(factor_row_counts).all(|(&index, row_count)| (index as usize) < row_count)
        };
        assert!(entries.items().iter().all(is_in_range), "an index is out of range for {factor_row_counts:?} rows");
        assert!(u32::try_from(entries.items().len()).is_ok(), "a pattern must have fewer than 2^32 entries");
        Self(Arc::new(PatternData {
            entries,
            factor_row_counts,
            transposes: std::array::from_fn(|_| OnceLock::new()),
            #[cfg(feature = "gpu")]
            device_copies: Default::default(),
            #[cfg(feature = "gpu")]
            transposed_device_copies: std::array::from_fn(|_| Default::default()),
        }))
    }

    /// Returns the number of rows.
    pub fn row_count(&self) -> usize {
        self.0.entries.len()
    }

    /// Returns the number of entries.
    pub fn entry_count(&self) -> usize {
        self.0.entries.items().len()
    }

    /// Computes the transposes that a backward pass needs now, so that an otherwise idle thread can do that work.
    pub fn with_transposes(self) -> Self {
        (0..N).for_each(|factor| _ = self.get_transpose(factor));
        self
    }

    /// Returns the entries grouped by their index into `factor`, with that index replaced by the entry's own row.
    fn get_transpose(&self, factor: usize) -> &Csr<Entry<N>> {
        // Not in parallel: a pool thread that waited here could steal a job that needs this same transpose.
        self.0.transposes[factor].get_or_init(|| {
            Csr::from_entries(self.0.factor_row_counts[factor], || {
                (0..).zip(self.0.entries.iter()).flat_map(move |(row, entries)| {
                    entries
                        .iter()
                        .map(move |&(mut entry)| (std::mem::replace(&mut entry.indices[factor], row) as usize, entry))
                })
            })
        })
    }

    fn assert_shapes(&self, factors: [&Tensor<2>; N]) {
        let width = factors[0].dims()[1];
        assert_eq!(
            factors.map(Tensor::dims),
            self.0.factor_row_counts.map(|row_count| [row_count, width]),
            "the factors' shapes do not match the pattern"
        );
    }

    /// Returns the row of each entry.
    fn create_row_indices(&self, device: &Device) -> Tensor<1, Int> {
        create_index_tensor(
            (0..).zip(self.0.entries.iter()).flat_map(|(row, entries)| entries.iter().map(move |_| row)),
            device,
        )
    }

    /// Returns the product of the rows that each entry indexes, `[entries, d]`.
    fn compute_terms(&self, factors: [Tensor<2>; N]) -> Tensor<2> {
        let gathered = factors.into_iter().enumerate().map(|(factor, matrix)| {
            let indices =
                create_index_tensor(self.0.entries.items().iter().map(|entry| entry.indices[factor]), &matrix.device());
            matrix.select(0, indices)
        });
        gathered.reduce(Tensor::mul).expect("there is at least one factor")
    }

    fn spmm_reference(&self, weights: Tensor<2>, factors: [Tensor<2>; N]) -> Tensor<2> {
        let terms = self.compute_terms(factors) * weights.reshape([self.entry_count(), 1]);
        let zeros = Tensor::zeros([self.row_count(), terms.dims()[1]], (&terms.device(), terms.dtype()));
        zeros.select_assign(0, self.create_row_indices(&terms.device()), terms, IndexingUpdateOp::Add)
    }

    fn spmm(&self, weights: MatrixView, factors: [MatrixView; N]) -> TensorData {
        TensorData::new(
            cpu::spmm(&self.0.entries, weights.values, factors),
            [self.row_count(), factors[0].column_count],
        )
    }

    /// Returns the gradient of [`spmm`](Self::spmm) with respect to `factors[factor]`.
    fn compute_factor_gradient<'a>(
        &self,
        factor: usize,
        weights: MatrixView,
        mut factors: [MatrixView<'a>; N],
        output_gradient: MatrixView<'a>,
    ) -> Vec<f32> {
        factors[factor] = output_gradient;
        cpu::spmm(self.get_transpose(factor), weights.values, factors)
    }
}

/// Multiplies a sparse matrix by `dense` (SpMM), giving `[rows, d]`: row `i` is `Σ w denseⱼ` over the entries `[j]` of
/// row `i`. `weights` holds each entry's `w`, in any shape.
///
/// # Panics
/// Panics unless the shapes of the inputs match `pattern`.
pub fn sparse_product(pattern: &Pattern, weights: Tensor<2>, dense: Tensor<2>) -> Tensor<2> {
    assert_eq!(weights.shape().num_elements(), pattern.entry_count(), "weights must have one element for each entry");
    pattern.assert_shapes([&dense]);
    fused::apply(Spmm(pattern.clone()), [weights, dense])
}

/// Like [`sparse_product`], for products of two rows: row `i` is `Σ w leftⱼ ⊙ rightₖ` over its entries `[j, k]`.
///
/// # Panics
/// Panics unless the shapes of the inputs match `pattern`.
pub fn sparse_hadamard(pattern: &Pattern<2>, weights: Tensor<2>, left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    assert_eq!(weights.shape().num_elements(), pattern.entry_count(), "weights must have one element for each entry");
    pattern.assert_shapes([&left, &right]);
    fused::apply(Spmm(pattern.clone()), [weights, left, right])
}

/// Computes the entries of `left rightᵀ` that `pattern` selects (SDDMM), as `[entries, 1]`: `leftᵢ · rightⱼ` for each
/// entry `[j]` of row `i`.
///
/// # Panics
/// Panics unless the shapes of the inputs match `pattern`.
pub fn row_dots(pattern: &Pattern, left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
    assert_eq!(left.dims(), [pattern.row_count(), right.dims()[1]], "left must be [pattern rows, d]");
    pattern.assert_shapes([&right]);
    fused::apply(Sddmm(pattern.clone()), [left, right])
}

#[derive(Debug)]
struct Spmm<const N: usize>(Pattern<N>);

impl Kernel<2> for Spmm<1> {
    type Saved = ();

    fn forward_reference(&self, [weights, dense]: [Tensor<2>; 2]) -> Tensor<2> {
        self.0.spmm_reference(weights, [dense])
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 2]) -> Option<Tensor<2>> {
        crate::gpu::apply(Self(self.0.clone()), inputs)
    }

    fn forward(&self, [weights, dense]: [MatrixView; 2], _: bool) -> (TensorData, ()) {
        (self.0.spmm(weights, [dense]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 2>, needs_gradient: [bool; 2]) -> [Option<Vec<f32>>; 2] {
        let pattern = &self.0;
        let [weights, dense] = pass.inputs;
        [
            needs_gradient[0].then(|| cpu::sddmm(&pattern.0.entries, pass.gradient, [dense])),
            needs_gradient[1].then(|| pattern.compute_factor_gradient(0, weights, [dense], pass.gradient)),
        ]
    }
}

impl Kernel<3> for Spmm<2> {
    type Saved = ();

    fn forward_reference(&self, [weights, left, right]: [Tensor<2>; 3]) -> Tensor<2> {
        self.0.spmm_reference(weights, [left, right])
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 3]) -> Option<Tensor<2>> {
        crate::gpu::apply(Self(self.0.clone()), inputs)
    }

    fn forward(&self, [weights, left, right]: [MatrixView; 3], _: bool) -> (TensorData, ()) {
        (self.0.spmm(weights, [left, right]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 3>, needs_gradient: [bool; 3]) -> [Option<Vec<f32>>; 3] {
        let pattern = &self.0;
        let [weights, left, right] = pass.inputs;
        [
            needs_gradient[0].then(|| cpu::sddmm(&pattern.0.entries, pass.gradient, [left, right])),
            needs_gradient[1].then(|| pattern.compute_factor_gradient(0, weights, [left, right], pass.gradient)),
            needs_gradient[2].then(|| pattern.compute_factor_gradient(1, weights, [left, right], pass.gradient)),
        ]
    }
}

#[derive(Debug)]
struct Sddmm(Pattern);

impl Kernel<2> for Sddmm {
    type Saved = ();

    fn forward_reference(&self, [left, right]: [Tensor<2>; 2]) -> Tensor<2> {
        let row_indices = self.0.create_row_indices(&left.device());
        (left.select(0, row_indices) * self.0.compute_terms([right])).sum_dim(1)
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 2]) -> Option<Tensor<2>> {
        crate::gpu::apply(Self(self.0.clone()), inputs)
    }

    fn forward(&self, [left, right]: [MatrixView; 2], _: bool) -> (TensorData, ()) {
        (TensorData::new(cpu::sddmm(&self.0.0.entries, left, [right]), [self.0.entry_count(), 1]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 2>, needs_gradient: [bool; 2]) -> [Option<Vec<f32>>; 2] {
        let pattern = &self.0;
        let [left, right] = pass.inputs;
        [
            needs_gradient[0].then(|| cpu::spmm(&pattern.0.entries, pass.gradient.values, [right])),
            needs_gradient[1].then(|| pattern.compute_factor_gradient(0, pass.gradient, [right], left)),
        ]
    }
}
