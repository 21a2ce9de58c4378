//! The option `text_model` of training and comparing.

use pairlink_core::{Result, Run};
use pairlink_graph::Graph;

use crate::{text_vectors::add_text_vectors, workflow::NoteSink};

/// [Adds the vectors](add_text_vectors) of `text_model` to `graph` and logs them, or returns `graph` if it is `None`.
///
/// # Errors
///
/// Returns the errors of [`add_text_vectors`].
pub fn apply_text_model(graph: Graph, text_model: Option<&str>, run: &Run, notes: &dyn NoteSink) -> Result<Graph> {
    let Some(text_model) = text_model else { return Ok(graph) };
    let graph = add_text_vectors(graph, text_model, run)?;
    for attribute in graph.attributes() {
        if let Some(encoding) = attribute.text_encoding() {
            let text_name = &encoding.text_attribute;
            notes.log_info(format!(
                "encoded {text_name:?} as the attribute {:?} with {}",
                attribute.name(),
                encoding.model
            ));
        }
    }
    Ok(graph)
}
