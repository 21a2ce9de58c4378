//! Similarities and dense vectors from node attributes.
//!
//! Each attribute becomes an [`EncodedColumn`], which compares two nodes and lists a node's terms.
//! [`select_columns`] weighs the columns by what they reveal about links, and [`compute_svd`] compresses their terms.

mod column;
mod description;
mod locations;
mod selection;
mod svd;
mod terms;
#[cfg(test)]
mod tests;
mod vectors;

pub use column::{ColumnQuery, EncodedColumn};
use pairlink_core::{Result, Run, TrainSet, Vectors};
use pairlink_graph::Graph;
use pairlink_numeric::LANES;
pub use selection::{WeightedColumn, select_columns};
pub use svd::compute_svd;
pub use terms::split_words;

/// Returns a unit vector of `dimension` components for each node, from a truncated SVD of the attributes that
/// [`select_columns`] retains. A node without values gets zeros. Returns `None` if no attribute is retained.
///
/// ```
/// use pairlink_embed::{attributes::embed_attributes, core::Run, graph::attributes::*, graph::*};
///
/// // Edges join nodes of the same parity.
/// let graph = Graph::from_edges((0..200).map(|id| (id.to_string(), ((id + 2) % 200).to_string())))?;
/// let get_parity = |node| [["even", "odd"][graph.schema().name(node).parse::<usize>().unwrap() % 2]];
/// let parity = Attribute::new("parity", AttributeValues::Category(graph.nodes().map(get_parity).collect()));
/// let vectors = embed_attributes(&graph.with_attributes([parity])?, 8, &Run::new(0))?.unwrap();
/// assert_eq!(vectors.row(NodeId(0)), vectors.row(NodeId(1)));
/// # Ok::<(), pairlink_embed::core::Error>(())
/// ```
///
/// # Errors
///
/// Returns an error if `dimension` is zero or `run` is cancelled.
pub fn embed_attributes(graph: &Graph, dimension: usize, run: &Run) -> Result<Option<Vectors>> {
    pairlink_core::Error::check_range("dimension", dimension, 1..)?;
    run.install(|| {
        let columns = select_columns(&TrainSet::new(graph));
        if columns.is_empty() {
            return Ok(None);
        }
        let matrix = compute_svd(graph, &columns, dimension.next_multiple_of(LANES), run)?;
        let values = graph.nodes().flat_map(|node| &matrix.row(node)[..dimension]).copied().collect();
        let mut vectors = Vectors::new(dimension, values)?;
        vectors.normalise();
        Ok(Some(vectors))
    })
}
