//! A file of the user's own vectors, as a node attribute.

use std::path::Path;

use pairlink_core::Result;
use pairlink_embed::file::{self, Provenance};
use pairlink_graph::{
    Graph,
    attributes::{Attribute, AttributeValues},
    read::{AttributeReport, AttributeSummary},
};

use crate::workflow::NoteSink;

/// The name of the attribute that [`add_node_vectors`] adds.
pub const NODE_VECTORS_ATTRIBUTE: &str = "node_vectors";

/// Returns `graph` with the vectors in `path` as the attribute [`NODE_VECTORS_ATTRIBUTE`], which they replace if it
/// exists. A node may have no vector, and the vector of an unknown node is ignored. Warns if Pairlink computed the
/// vectors from a graph's edges.
///
/// # Errors
///
/// Returns an error if the file cannot be read or is malformed, if its vectors differ in length, or if it has no
/// vector for any node of `graph`.
pub fn add_node_vectors(graph: Graph, path: &Path, notes: &dyn NoteSink) -> Result<Graph> {
    let vectors = AttributeValues::Vector(file::read_column(path, graph.schema())?);
    if Provenance::read(path)?.is_some() {
        notes.log_warning(format!(
            "the vectors in {} were computed from edges, so they leak each of those edges that is held out for \
             validation or testing, and the metrics and probabilities will be overestimated",
            path.display()
        ));
    }
    let other_attributes = graph.attributes().iter().filter(|attribute| attribute.name() != NODE_VECTORS_ATTRIBUTE);
    let attributes = Vec::from_iter(other_attributes.cloned().chain([Attribute::new(NODE_VECTORS_ATTRIBUTE, vectors)]));
    Ok(graph.with_attributes(attributes)?)
}

/// Like [`add_node_vectors`] if there is a `path`, and adds the attribute to `report`.
pub(super) fn add_reported_vectors(
    graph: Graph,
    path: Option<&Path>,
    report: &mut AttributeReport,
    notes: &dyn NoteSink,
) -> Result<Graph> {
    let Some(path) = path else { return Ok(graph) };
    let graph = add_node_vectors(graph, path, notes)?;
    report.attributes.retain(|summary| summary.name != NODE_VECTORS_ATTRIBUTE);
    let attribute = graph.find_attribute(NODE_VECTORS_ATTRIBUTE);
    report
        .attributes
        .extend(attribute.map(|attribute| AttributeSummary::new(attribute, vec![path.display().to_string()])));
    Ok(graph)
}
