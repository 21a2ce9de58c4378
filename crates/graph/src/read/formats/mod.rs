//! The readers of graph formats, workbooks and archives. Those that need a library are behind the feature `formats`.

pub(super) mod adjacency_list;
#[cfg(feature = "formats")]
pub(super) mod archive;
pub(super) mod dense_matrix;
pub(super) mod gexf;
pub(super) mod gml;
#[cfg(feature = "formats")]
pub(super) mod json;
#[cfg(feature = "formats")]
mod nesting;
mod node_link;
pub(super) mod pajek;
#[cfg(feature = "formats")]
pub(super) mod rdf;
mod sparse_table;
#[cfg(feature = "formats")]
pub(super) mod xlsx;
