//! The truncated SVD of the matrix of nodes and attribute terms.

use pairlink_core::{Result, Run};
use pairlink_graph::{Csr, Graph, NodeId};
use pairlink_numeric::{DenseMatrix, add_scaled, select_top_k};

use super::WeightedColumn;

/// The singular vectors are fitted on a sample of the nodes with about this many entries.
const MAX_SAMPLE_ENTRIES: usize = 1_500_000;
/// The maximum size of the matrix of right singular vectors. It retains the terms of the largest energy.
const MAX_BASIS_VALUES: usize = 4_000_000;
const ITERATION_COUNT: usize = 2;
const UNUSED_TERM: u32 = u32::MAX;

/// Calls `visit` with each term of `node` in the concatenation of `columns`, and its weighted value.
#[inline(always)]
fn for_each_term(columns: &[WeightedColumn], node: NodeId, mut visit: impl FnMut(usize, f32)) {
    let mut offset = 0;
    for WeightedColumn { column, weight, .. } in columns {
        let scale = weight.sqrt();
        column.for_each_term(node, |term, value| visit(offset + term as usize, scale * value));
        offset += column.term_count();
    }
}

/// Returns the terms of evenly spaced nodes.
fn sample_rows(graph: &Graph, columns: &[WeightedColumn]) -> Csr<(u32, f32)> {
    const PROBE_COUNT: usize = 1000;
    let probe_stride = graph.node_count().div_ceil(PROBE_COUNT);
    let mut entry_count = 0;
    graph
        .nodes()
        .step_by(probe_stride)
        .for_each(|node| for_each_term(columns, node, |_, _| entry_count += probe_stride));
    let mut rows = Csr::default();
    let mut row = Vec::new();
    for node in graph.nodes().step_by(entry_count.div_ceil(MAX_SAMPLE_ENTRIES).max(1)) {
        for_each_term(columns, node, |term, value| row.push((term as u32, value)));
        rows.push(row.drain(..));
    }
    rows
}

/// Projects each node's terms of `columns` on their `width` leading singular directions, and subtracts the mean of the
/// nodes of its type. A node without values gets zeros. Call this inside [`Run::install`], whose seed has no effect.
///
/// # Errors
///
/// Returns an error if `run` is cancelled, or if an eigendecomposition does not converge.
///
/// # Panics
///
/// Panics if `width` is not a positive multiple of [`LANES`](pairlink_numeric::LANES), or if `graph` has no nodes.
pub fn compute_svd(graph: &Graph, columns: &[WeightedColumn], width: usize, run: &Run) -> Result<DenseMatrix> {
    let rows = sample_rows(graph, columns);
    let mut energies = vec![0.0; columns.iter().map(|entry| entry.column.term_count()).sum()];
    rows.items().iter().for_each(|&(term, value)| energies[term as usize] += value * value);
    let terms =
        select_top_k(energies.iter().copied().enumerate().filter(|entry| entry.1 > 0.0), MAX_BASIS_VALUES / width);
    let mut term_indices = vec![UNUSED_TERM; energies.len()];
    terms.iter().zip(0..).for_each(|(&(term, _), index)| term_indices[term] = index);
    let renumber =
        |&(term, value): &(u32, f32)| Some((term_indices[term as usize], value)).filter(|entry| entry.0 != UNUSED_TERM);
    let rows = Csr::from_iter(rows.iter().map(|row| row.iter().filter_map(renumber)));
    let transposed_rows = Csr::from_entries(terms.len(), || {
        rows.iter()
            .zip(0..)
            .flat_map(|(row, index)| row.iter().map(move |&(term, value)| (term as usize, (index, value))))
    });

    let multiply = |basis: &DenseMatrix, image: &mut DenseMatrix| {
        *image = basis.multiply_csr(&rows).multiply_csr(&transposed_rows);
    };
    let (_, basis) = DenseMatrix::new_random(terms.len(), width, "attribute basis")
        .iterate_subspace(ITERATION_COUNT, |basis, image| multiply(basis, image), run)?
        .compute_eigenpairs(multiply)?;
    let mut projections = DenseMatrix::new_zeroed(graph.node_count(), width);
    projections.update_rows(
        #[inline(always)]
        |node, row| {
            for_each_term(
                columns,
                node,
                #[inline(always)]
                |term, value| {
                    if term_indices[term] != UNUSED_TERM {
                        add_scaled(row, value, basis.row(NodeId(term_indices[term])));
                    }
                },
            );
        },
    );
    centre_by_type(graph, &mut projections);
    Ok(projections)
}

/// Subtracts from each non-zero row the mean of the non-zero rows of its node type.
fn centre_by_type(graph: &Graph, matrix: &mut DenseMatrix) {
    let schema = graph.schema();
    let get_group = |node| schema.node_type(node).map_or(0, |id| id.index() + 1);
    let is_nonzero = |row: &[f32]| row.iter().any(|&value| value != 0.0);
    let mut sums = vec![(0.0, Vec::new()); schema.type_count() + 1];
    for node in graph.nodes().filter(|&node| is_nonzero(matrix.row(node))) {
        let (count, sum) = &mut sums[get_group(node)];
        *count += 1.0f64;
        sum.resize(matrix.width(), 0.0);
        sum.iter_mut().zip(matrix.row(node)).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    // The pseudo-count keeps equal rows from cancelling to rounding error.
    let compute_mean =
        |(count, sum): (f64, Vec<f64>)| Vec::from_iter(sum.iter().map(|sum| (sum / (1.01 * count)) as f32));
    let means = Vec::from_iter(sums.into_iter().map(compute_mean));
    matrix.update_rows(|node, row| {
        if is_nonzero(row) {
            add_scaled(row, -1.0, &means[get_group(node)]);
        }
    });
}
