//! Row selection and embedding bags.

use burn::tensor::Tensor;
use pairlink_graph::Csr;

use crate::{Pattern, create_index_tensor, is_gpu, matrix, sparse_product};

/// Gathers the given `rows` of `matrix`, which may repeat. Unlike Burn's `select`, it uses every thread in both passes.
///
/// # Panics
/// Panics if an index is out of range.
pub fn gather_rows(matrix: Tensor<2>, rows: impl IntoIterator<Item = u32>) -> Tensor<2> {
    sum_weighted_rows(matrix, rows.into_iter().map(|row| [(row, 1.0)]))
}

/// Computes an embedding bag: for each of `bags`, the weighted sum of its `(row, weight)` terms over `table`. For
/// indices that are reused across calls, or weights that need a gradient, use [`sparse_product`].
///
/// # Panics
/// Panics if a row index is out of range for `table`.
pub fn sum_weighted_rows(
    table: Tensor<2>,
    bags: impl IntoIterator<Item: IntoIterator<Item = (u32, f32)>>,
) -> Tensor<2> {
    let device = table.device();
    #[cfg(feature = "gpu")]
    if is_gpu(&device) && table.dtype() == burn::tensor::DType::F32 {
        let bags = crate::gpu::EmbeddingBag::upload(bags, &table);
        return crate::gpu::apply(bags, &[table]).expect("the table is of f32, on a GPU");
    }
    let bags = Csr::from_iter(bags);
    let pattern = Pattern::new([table.dims()[0]], bags.iter().map(|bag| bag.iter().map(|&(row, _)| [row])));
    let weights = matrix(bags.items().iter().map(|&(_, weight)| weight).collect(), 1, &device);
    sparse_product(&pattern, weights, table)
}

/// Gathers `rows` of `matrix` by [`gather_rows`] on a GPU, where Burn would accumulate the gradient one row at a time,
/// and by Burn's `select` on the CPU, which keeps a small batch on one thread.
///
/// # Panics
/// Panics if an index is out of range.
pub fn select_rows(matrix: Tensor<2>, rows: impl IntoIterator<Item = u32>) -> Tensor<2> {
    let device = matrix.device();
    if is_gpu(&device) { gather_rows(matrix, rows) } else { matrix.select(0, create_index_tensor(rows, &device)) }
}
