//! Inputs from Python, each of which is a file or a frame.

use std::path::PathBuf;

use pairlink::{
    Result,
    graph::{
        Graph,
        read::{self, ReadOptions, Source},
    },
    workflow::input::GraphSource,
};
use pyo3::prelude::*;

use crate::{call::Job, frame::Frame};

#[derive(FromPyObject)]
pub enum Input {
    Frame(Py<Frame>),
    File(PathBuf),
}

impl Input {
    pub fn as_source(&self) -> Source<'_> {
        match self {
            Self::Frame(frame) => Source::Frame(&frame.get().0),
            Self::File(path) => Source::File(path),
        }
    }
}

/// Returns `nodes` if it is a frame, and `options` with `nodes` if it is a file.
pub fn resolve_nodes<'a>(nodes: Option<&'a Input>, options: &ReadOptions) -> (Option<&'a read::Frame>, ReadOptions) {
    let (frame, file) = match nodes {
        Some(Input::Frame(frame)) => (Some(&frame.get().0), None),
        Some(Input::File(path)) => (None, Some(path.clone())),
        None => (None, None),
    };
    (frame, ReadOptions { nodes: file, ..options.clone() })
}

/// `pairlink._graphs.Graph`: the inputs that make up a graph.
#[derive(FromPyObject)]
pub struct GraphInput {
    pub edges: Input,
    pub nodes: Option<Input>,
    pub node_vectors: Option<PathBuf>,
    pub labels: Option<Input>,
    pub valid: Option<Input>,
    pub test: Option<Input>,
}

impl GraphInput {
    pub fn to_graph_source(&self, options: &ReadOptions) -> GraphSource<'_> {
        let (nodes, options) = resolve_nodes(self.nodes.as_ref(), options);
        GraphSource { edges: self.edges.as_source(), nodes, node_vectors: self.node_vectors.as_deref(), options }
    }

    pub fn read_graph(&self, options: &ReadOptions, job: &Job) -> Result<Graph> {
        Ok(self.to_graph_source(options).read(&job.run, &*job.messages)?.graph)
    }
}
