//! Splitting a graph, and computing node vectors.

use std::{path::PathBuf, sync::Arc};

use pairlink::{
    SplitFolder, eval,
    graph::{Graph, IdType, write},
    workflow::{input::resolve_split_options, method::create_vector_source, time::parse_cutoff},
};
use pyo3::{prelude::*, types::PyByteArray};

use crate::{
    call::{Call, convert_error},
    input::GraphInput,
    table::Table,
};

/// Returns a table of every node. It has one id column, which is text if the source and target types differ.
fn build_node_table(graph: &Graph, [source, target]: [IdType; 2]) -> Table {
    Table::from_writer(&[if source == target { source } else { IdType::Text }], |table| {
        write::write_node_rows(table, graph)
    })
}

#[derive(Debug)]
#[pyclass(frozen, module = "pairlink._native")]
pub struct Split {
    parts: Arc<eval::Split>,
    id_types: [IdType; 2],
}

#[pyfunction]
pub fn split(call: Call, input: GraphInput) -> PyResult<Split> {
    call.run(move |job| {
        let read_options = job.keywords.take_graph_options()?;
        let arguments = job.keywords.take_split_args()?;
        job.keywords.reject_remaining()?;
        let graph = input.read_graph(&read_options, job)?;
        let options = resolve_split_options(&graph, arguments.relation.as_deref(), arguments.options, &*job.messages)?;
        let cutoff = parse_cutoff(arguments.cutoff.as_deref(), &graph, read_options.date_order)?;
        let parts = eval::Split::new(&graph, &eval::SplitOptions { cutoff, ..options }, &job.run)?.into();
        Ok(Split { parts, id_types: graph.schema().id_types() })
    })
}

#[pymethods]
impl Split {
    /// Returns the training edges, validation pairs, test pairs and nodes.
    fn tables(&self, call: Call) -> PyResult<(Table, Table, Table, Table)> {
        let parts = self.parts.clone();
        let id_types = self.id_types;
        call.run(move |_| {
            let graph = &parts.train;
            let build_pair_table = |pairs| {
                Table::from_writer(&id_types, |table| write::write_labelled_pair_rows(table, graph.schema(), pairs))
            };
            let (train, (valid, test, nodes)) = rayon::join(
                || Table::from_writer(&id_types, |table| write::write_edge_rows(table, graph)),
                || (build_pair_table(&parts.valid), build_pair_table(&parts.test), build_node_table(graph, id_types)),
            );
            Ok((train, valid, test, nodes))
        })
    }

    fn save(&self, py: Python, folder: PathBuf) -> PyResult<()> {
        py.detach(|| SplitFolder::write(&self.parts, &folder)).map(drop).map_err(convert_error)
    }
}

/// Returns the node file that reading `edges` also opens, if `edges` is the training part of a split directory.
#[pyfunction]
pub fn find_node_file(edges: PathBuf) -> Option<PathBuf> {
    SplitFolder::find_node_file(&edges)
}

/// Returns the nodes, the bytes of their vectors, and the dimension.
#[pyfunction]
pub fn embed<'py>(
    py: Python<'py>,
    call: Call,
    input: GraphInput,
    method: String,
) -> PyResult<(Table, Bound<'py, PyByteArray>, usize)> {
    let (nodes, vectors) = call.run(move |job| {
        let read_options = job.keywords.take_graph_options()?;
        let source = create_vector_source(&method, &job.keywords.take_settings()?, &job.run, &*job.messages)?;
        let graph = input.read_graph(&read_options, job)?;
        let vectors = source.vectors(&graph, &job.run)?;
        let graph = graph.with_attributes([])?;
        Ok((build_node_table(&graph, graph.schema().id_types()), vectors))
    })?;
    let bytes = PyByteArray::new_with(py, size_of_val(vectors.values()), |bytes| {
        bytes
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(vectors.values())
            .for_each(|(chunk, value)| *chunk = value.to_ne_bytes());
        Ok(())
    })?;
    Ok((nodes, bytes, vectors.dim()))
}
