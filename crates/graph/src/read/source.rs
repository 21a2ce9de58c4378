//! One interface for reading files and in-memory frames.

use std::path::Path;

use super::{
    Frame, LoadedGraph, LoadedLabels, LoadedPairs, ReadOptions, edges, error::ParseResult, input, labels,
    opened_source::OpenedSource, pairs, table::Content,
};
use crate::{Graph, Result, Schema};

/// The input of a reader.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Source<'a> {
    /// A file, or standard input if the path is `-`.
    File(&'a Path),
    /// An in-memory table.
    Frame(&'a Frame),
}

impl Source<'_> {
    /// Like [`graph`](super::graph). If `nodes` is given, it replaces [`ReadOptions::nodes`].
    ///
    /// # Errors
    ///
    /// Returns the errors of that function.
    pub fn graph(self, nodes: Option<&Frame>, options: &ReadOptions) -> Result<LoadedGraph> {
        let result = self.read_with(|input, name| edges::read_graph(input, name, nodes, options));
        result.map_err(|error| nodes.into_iter().fold(error, |error, nodes| nodes.add_location(error)))
    }

    /// Reads a table of new and known nodes for `graph`. Only the columns that are attributes of `graph` are read, each
    /// with the same type.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Read`](crate::Error::Read) if the table cannot be read, or a cell is invalid for its type.
    pub fn nodes(self, graph: &Graph, options: &ReadOptions) -> Result<super::LoadedNodes> {
        self.read_with(|input, name| super::later_nodes::read_later_nodes(input, name, graph, options))
    }

    /// Like [`pairs`](super::pairs()).
    ///
    /// # Errors
    ///
    /// Returns the errors of that function.
    pub fn pairs(self, schema: &Schema, options: &ReadOptions) -> Result<LoadedPairs> {
        Ok(self.read_with(|input, name| pairs::read_pairs(input, name, Content::Pairs(schema), schema, options))?.0)
    }

    /// Like [`labels`](super::labels()).
    ///
    /// # Errors
    ///
    /// Returns the errors of that function.
    pub fn labels(self, graph: Graph, options: &ReadOptions) -> Result<LoadedLabels> {
        self.read_with(|input, name| labels::read_labels(input, name, graph, options))
    }

    fn read_with<T>(self, read: impl FnOnce(OpenedSource, &str) -> ParseResult<T>) -> Result<T> {
        match self {
            Self::File(path) => {
                let (mut input, name) = input::open(path)?;
                read(OpenedSource::Bytes(&mut input), &name).map_err(|error| error.into_read_error(&name).into())
            }
            Self::Frame(frame) => read(OpenedSource::Frame(frame), &frame.name)
                .map_err(|error| frame.add_location(error.into_read_error(&frame.name).into())),
        }
    }
}
