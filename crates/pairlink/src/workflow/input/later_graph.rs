//! Applying a predictor to further input: a later graph, further nodes, or both.

use std::path::Path;

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{
    Hint, message,
    read::{AttributeReport, Frame, ReadOptions, Source},
};

use super::{GraphSource, NODE_VECTORS_ATTRIBUTE, names::read_relation_names, node_vectors::add_reported_vectors};
use crate::{Predictor, hints, workflow::NoteSink};

/// The changes to a predictor's graph. The fields are those of [`GraphSource`], but the edges are optional.
#[derive(Clone, Debug, Default)]
pub struct LaterGraphSource<'a> {
    /// All edges of the later graph. The default is the predictor's own.
    pub edges: Option<Source<'a>>,
    /// A table of nodes, which replaces [`ReadOptions::nodes`].
    pub nodes: Option<&'a Frame>,
    /// A file of vectors for new or known nodes.
    pub node_vectors: Option<&'a Path>,
    /// The location of the predictor's sentence encoder. See [`Predictor::on_graph_with`].
    pub text_model: Option<&'a str>,
    /// The options for the edges and the nodes.
    pub options: ReadOptions,
}

impl LaterGraphSource<'_> {
    /// Returns `predictor` [on the later graph](Predictor::on_graph), whose node columns are read with the types of the
    /// predictor's attributes. Without edges, the nodes are added to or updated in the predictor's own graph, and the
    /// result is `None` if that changes nothing, so that the caller retains the predictor's precomputed state.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`GraphSource::read`] and [`Predictor::on_graph`], and an error for node vectors or a node
    /// type that the model was trained without.
    pub fn apply(&self, predictor: &Predictor, run: &Run, notes: &dyn NoteSink) -> Result<Option<Predictor>> {
        let names = read_relation_names(predictor.graph().schema(), &self.options, notes)?;
        let renamed = (!names.is_empty()).then(|| predictor.with_relation_names(names)).transpose()?;
        Ok(self.apply_graph(renamed.as_ref().unwrap_or(predictor), run, notes)?.or(renamed))
    }

    fn apply_graph(&self, predictor: &Predictor, run: &Run, notes: &dyn NoteSink) -> Result<Option<Predictor>> {
        let graph = predictor.graph();
        if self.node_vectors.is_some() && graph.find_attribute(NODE_VECTORS_ATTRIBUTE).is_none() {
            return Err(Error::InvalidOptions(message!["the model was trained without ", hints::NODE_VECTORS]));
        }
        if let Some(edges) = self.edges {
            let options = ReadOptions {
                expected_attributes: Some(graph.attributes().to_vec()),
                relation_names: None,
                expected_ratings: graph.schema().rating_scale().cloned(),
                ..self.options.clone()
            };
            let source = GraphSource { edges, nodes: self.nodes, node_vectors: self.node_vectors, options };
            return predictor.on_graph_with(&source.read(run, notes)?.graph, self.text_model, run).map(Some);
        }
        let (later_graph, mut report) =
            match self.nodes.map(Source::Frame).or(self.options.nodes.as_deref().map(Source::File)) {
                Some(nodes) => {
                    let loaded = nodes.nodes(graph, &self.options)?;
                    notes.log_read_summary([&loaded.summary], &loaded.notes);
                    (loaded.graph, loaded.attribute_report)
                }
                None if self.node_vectors.is_some() => (graph.clone().with_attributes([])?, AttributeReport::default()),
                None => return Ok(None),
            };
        let later_graph = add_reported_vectors(later_graph, self.node_vectors, &mut report, notes)?;
        notes.log_read_summary(&report.format_line(), &[]);
        let (schema, later_schema) = (graph.schema(), later_graph.schema());
        let has_new_type = |&node: &_| later_schema.node_type(node).is_some_and(|id| id.index() >= schema.type_count());
        if let Some(node) =
            later_graph.nodes().skip(graph.node_count()).find(has_new_type).filter(|_| schema.type_count() > 0)
        {
            return Err(Error::InvalidOptions(message![
                format!("the new node {:?} has a type that the model does not know; ", later_schema.name(node)),
                Hint::NODE_TYPE,
                " sets the column of types"
            ]));
        }
        Ok(Some(predictor.on_graph_with(&later_graph, self.text_model, run)?.with_absent_nodes_of(predictor)?)
            .filter(|updated| updated.graph() != graph))
    }
}
