//! An inverted file (IVF) index for maximum inner product search, which probes only the highest-scoring clusters.

use burn::tensor::Tensor;
use pairlink_core::{Result, Run, Vectors};
use pairlink_graph::{Csr, NodeId};
use pairlink_nn::{Pattern, Shards, device, floats, matmul, matrix, row_dots, select_rows, table};
use pairlink_numeric::select_top_k;

/// A search probes this many vectors, or `PROBED_CLUSTER_COUNT` times the average cluster size if that is more.
const MIN_PROBE_COUNT: usize = 2000;
const PROBED_CLUSTER_COUNT: usize = 8;
const ITERATION_COUNT: usize = 4;
/// The number of vectors or queries that one thread processes at a time.
const SHARD_SIZE: usize = 64;

/// `n` vectors in `√n` clusters, by spherical k-means.
pub(super) struct IvfIndex {
    vectors: Tensor<2>,
    /// Each cluster's unit centroid, `[d, clusters]`.
    centroids: Tensor<2>,
    members: Csr<u32>,
}

impl IvfIndex {
    pub fn new(vectors: &Vectors, run: &Run) -> Result<Self> {
        let vector_count = vectors.node_count();
        let dim = vectors.dim();
        let device = device(run)?;
        let cluster_count = vector_count.isqrt();
        let vector_table = table(vectors, &device)?;
        let rows = Vec::from_iter(0..vector_count as u32);
        let compute_centroids = |members: &Csr<u32>| -> Result<Tensor<2>> {
            let mut sums = Vectors::new(dim, vec![0.0; cluster_count * dim])?;
            for (sum, members) in sums.values_mut().chunks_exact_mut(dim).zip(members.iter()) {
                for &member in members {
                    sum.iter_mut().zip(vectors.row(NodeId(member))).for_each(|(sum, value)| *sum += value);
                }
            }
            sums.normalise();
            let columns = (0..dim).flat_map(|column| sums.values().iter().skip(column).step_by(dim).copied());
            Ok(matrix(columns.collect(), cluster_count, &device))
        };
        let mut members =
            Csr::from_iter((0..cluster_count).map(|cluster| [(cluster * vector_count / cluster_count) as u32]));
        for _ in 0..ITERATION_COUNT {
            let centroids = compute_centroids(&members)?;
            let nearest = Shards { cpu_item_count: SHARD_SIZE, floats_per_item: cluster_count }.map(
                &rows,
                &device,
                run,
                |rows| {
                    let products =
                        floats(matmul(select_rows(vector_table.clone(), rows.iter().copied()), centroids.clone()))?;
                    Ok(Vec::from_iter(
                        products.chunks_exact(cluster_count).map(|products| select_top_indices(products, 1)[0]),
                    ))
                },
            )?;
            members = Csr::from_entries(cluster_count, || nearest.iter().copied().zip(0..));
        }
        Ok(Self { centroids: compute_centroids(&members)?, vectors: vector_table, members })
    }

    /// Returns the top `count` vectors for each of `items`, by descending product. `queries` returns one row for each
    /// item of a slice.
    pub fn search<T: Sync>(
        &self,
        items: &[T],
        queries: impl Fn(&[T]) -> Result<Tensor<2>> + Sync,
        count: usize,
        run: &Run,
    ) -> Result<Vec<Vec<NodeId>>> {
        let cluster_count = self.members.len();
        let probe_count = MIN_PROBE_COUNT.max(PROBED_CLUSTER_COUNT * cluster_count).max(count);
        Shards { cpu_item_count: SHARD_SIZE, floats_per_item: 4 * probe_count }.map(
            items,
            &self.vectors.device(),
            run,
            |items| {
                let queries = queries(items)?;
                let cluster_scores = floats(matmul(queries.clone(), self.centroids.clone()))?;
                let candidates = Csr::from_iter(cluster_scores.chunks_exact(cluster_count).map(|cluster_scores| {
                    select_top_indices(cluster_scores, cluster_count)
                        .into_iter()
                        .flat_map(|cluster| self.members.row(cluster))
                        .copied()
                        .take(probe_count)
                }));
                let rows = candidates.iter().map(|rows| rows.iter().map(|&row| [row]));
                let products =
                    floats(row_dots(&Pattern::new([self.vectors.dims()[0]], rows), queries, self.vectors.clone()))?;
                let select_top_nodes = |item: usize| {
                    let indices = select_top_indices(&products[candidates.range(item)], count);
                    Vec::from_iter(
                        indices.into_iter().map(|candidate_index| NodeId(candidates.row(item)[candidate_index])),
                    )
                };
                Ok(Vec::from_iter((0..items.len()).map(select_top_nodes)))
            },
        )
    }
}

/// Returns the indices of the `count` largest of `values`, in descending order of value.
fn select_top_indices(values: &[f32], count: usize) -> Vec<usize> {
    select_top_k(values.iter().copied().enumerate(), count).into_iter().map(|(index, _)| index).collect()
}
