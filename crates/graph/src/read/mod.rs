//! Readers of edge lists, node files, pairs and labels. They infer the format and the column roles.
//!
//! ```
//! use pairlink_graph::read::{self, ReadOptions};
//!
//! let text = "From;To;Weight\nann;bob;2\nbob;cy;0,5\n";
//! let loaded = read::graph_from(text.as_bytes(), "friends.csv", &ReadOptions::default())?;
//! assert_eq!(loaded.graph.columns().weights, [2.0, 0.5]);
//! println!("{}", loaded.summary);
//! # Ok::<(), pairlink_graph::Error>(())
//! ```

mod ambiguity;
mod attributes;
mod column_names;
mod comment_metadata;
mod delimited;
mod detection;
mod edge_table;
mod edges;
mod error;
mod first_row;
mod format;
mod formats;
mod frame;
mod graphml;
mod header;
mod id_spaces;
mod input;
mod known_exports;
mod labels;
mod later_nodes;
mod layout;
pub mod limits;
mod load;
mod matrix_market;
mod networkx;
mod node_properties;
mod node_types;
mod nodes;
mod numbers;
mod opened_source;
mod options;
mod pairs;
#[cfg(feature = "parquet")]
mod parquet;
mod ratings;
mod records;
mod roles;
mod shape;
mod sif;
mod source;
mod spelling;
mod table;
mod text;
mod text_sample;
mod time;
mod time_arguments;
mod values;

mod xml;

use std::{io::Read, path::Path};

pub use attributes::{AttributeReport, AttributeSummary, ExcludedColumn, ExclusionReason};
pub use edges::LoadedGraph;
pub use error::{ReadError, ReadErrorKind};
pub use frame::{Frame, FrameColumn};
pub use labels::LoadedLabels;
pub use later_nodes::LoadedNodes;
pub use options::{Column, DateOrder, Delimiter, DelimiterText, Direction, Format, ReadOptions};
pub use pairs::LoadedPairs;
pub use source::Source;
pub use text::{SplitMode, for_each_text_row};
pub use time_arguments::{parse_duration, parse_time};

use self::{opened_source::OpenedSource, table::Content};
use crate::{Graph, Result, Schema};

/// Reads a graph from `path`, or from standard input if it is `-`.
///
/// # Errors
///
/// Returns [`Error::Read`](crate::Error::Read) if the input cannot be read, is empty, malformed or ambiguous, or
/// exceeds one of the [`limits`].
pub fn graph(path: impl AsRef<Path>, options: &ReadOptions) -> Result<LoadedGraph> {
    let (input, name) = input::open(path.as_ref())?;
    graph_from(input, &name, options)
}

/// Reads a graph from `input`. `name` identifies it in messages, and its extension may determine the format.
///
/// # Errors
///
/// Returns the errors of [`graph`].
pub fn graph_from(mut input: impl Read, name: &str, options: &ReadOptions) -> Result<LoadedGraph> {
    edges::read_graph(OpenedSource::Bytes(&mut input), name, None, options)
        .map_err(|error| error.into_read_error(name).into())
}

/// Reads pairs of the nodes of `schema` from `path`, or from standard input if it is `-`.
///
/// # Errors
///
/// Returns the errors of [`graph`], and an error for an unknown node or relation unless [`ReadOptions::skip_unknown`]
/// is set.
pub fn pairs(path: impl AsRef<Path>, schema: &Schema, options: &ReadOptions) -> Result<LoadedPairs> {
    let (input, name) = input::open(path.as_ref())?;
    pairs_from(input, &name, schema, options)
}

/// Reads pairs of the nodes of `schema` from `input`. `name` identifies it in messages.
///
/// # Errors
///
/// Returns the errors of [`pairs()`].
pub fn pairs_from(mut input: impl Read, name: &str, schema: &Schema, options: &ReadOptions) -> Result<LoadedPairs> {
    let result = pairs::read_pairs(OpenedSource::Bytes(&mut input), name, Content::Pairs(schema), schema, options);
    result.map(|(pairs, _)| pairs).map_err(|error| error.into_read_error(name).into())
}

/// Reads labels for `graph` from `path`, or from standard input if it is `-`.
///
/// # Errors
///
/// Returns the errors of [`pairs()`], and an error if no label is positive.
pub fn labels(path: impl AsRef<Path>, graph: Graph, options: &ReadOptions) -> Result<LoadedLabels> {
    let (input, name) = input::open(path.as_ref())?;
    labels_from(input, &name, graph, options)
}

/// Reads labels for `graph` from `input`: ordered pairs of its nodes, with an optional class column and an optional
/// binary label column. Without a class column, [`ReadOptions::default_relation`] names the single class.
///
/// # Errors
///
/// Returns the errors of [`labels()`].
pub fn labels_from(mut input: impl Read, name: &str, graph: Graph, options: &ReadOptions) -> Result<LoadedLabels> {
    labels::read_labels(OpenedSource::Bytes(&mut input), name, graph, options)
        .map_err(|error| error.into_read_error(name).into())
}
