//! Applies a predictor to a later version of its graph.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, GraphChanges, NodeId, RelationId};

use crate::{Predictor, predictor::alignment::AlignedGraph, retrieval::index::Index};

impl Predictor {
    /// Returns a predictor with the same model that computes its scores from `later_graph`. Nodes and relations are
    /// matched by name, and relations keep the direction that they had in training.
    ///
    /// Known nodes keep their ids and new nodes follow them, so look pairs up in the result's [`graph`](Self::graph), not
    /// in `later_graph`. A known node that is missing from `later_graph` is never recommended.
    ///
    /// Attributes are matched by name. A value that `later_graph` lacks stays as it was in training, and an attribute
    /// that the model lacks is ignored. Read `later_graph` with the model's attributes as
    /// `ReadOptions::expected_attributes`, so that its columns get the same types.
    ///
    /// # Errors
    ///
    /// Returns an error if `later_graph` has a new relation, an edge with a type signature that did not occur in training,
    /// an attribute of another type or dimension, or a new node that the method cannot score. Returns [`Error::InvalidOptions`](crate::Error::InvalidOptions) if it was read differently from the
    /// training graph: without its weights, direction or PPMI transform, or with another bipartite setting.
    pub fn on_graph(&self, later_graph: &Graph) -> Result<Self> {
        self.on_graph_with(later_graph, None, &Run::default())
    }

    /// Returns the same predictor with [display names](Graph::with_relation_names) for its relations.
    ///
    /// # Errors
    ///
    /// Returns an error if its labels are inconsistent with its graph.
    pub fn with_relation_names(&self, names: impl IntoIterator<Item = (RelationId, String)>) -> Result<Self> {
        let renamed = Self { validation_links: self.validation_links.clone(), ..self.without_validation_links() };
        renamed.with_index(&self.graph().clone().with_relation_names(names), self)
    }

    /// Like [`on_graph`](Self::on_graph), with options for a model that has [text vectors](crate::text_vectors). Its
    /// encoder is loaded only if a text is new or changed, and runs on `run`. `text_model` is its name or directory;
    /// `None` uses the recorded one, and never downloads.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`on_graph`](Self::on_graph), and an error if the encoder is needed and cannot be loaded
    /// or is not that of training.
    pub fn on_graph_with(&self, later_graph: &Graph, text_model: Option<&str>, run: &Run) -> Result<Self> {
        let AlignedGraph { nodes, node_ids, rows, dislikes } = &self.align_graph(later_graph, text_model, run)?;
        let changes = GraphChanges { added: rows, added_dislikes: dislikes, ..GraphChanges::default() };
        let graph = nodes.as_ref().unwrap_or(self.graph()).with_replaced_edges([])?.with_changes(&changes)?;
        self.with_graph(&graph, node_ids)
    }

    /// Returns this predictor, in which the nodes that are absent from `earlier` are absent too.
    pub(crate) fn with_absent_nodes_of(self, earlier: &Self) -> Result<Self> {
        let graph = self.graph().clone();
        self.with_index(&graph, earlier)
    }

    /// Replaces the index by one of `graph`, without the nodes that are absent from `earlier`.
    fn with_index(self, graph: &Graph, earlier: &Self) -> Result<Self> {
        let present_nodes = Vec::from_iter(graph.nodes().filter(|&node| earlier.index.is_present(node)));
        Ok(Self { index: Index::new(graph, self.labels().as_ref())?.with_present_nodes(&present_nodes).into(), ..self })
    }

    /// Returns the same model on `graph`, which extends the nodes of this one's, and in which only `present_nodes` may be
    /// recommended.
    pub(super) fn with_graph(&self, graph: &Graph, present_nodes: &[NodeId]) -> Result<Self> {
        let changes = &GraphChanges { nodes: Some(graph), ..GraphChanges::default() };
        Ok(Self {
            model: self.model.with_graph(graph),
            index: Index::new(graph, self.labels().as_ref())?.with_present_nodes(present_nodes).into(),
            validation_links: self.validation_links.as_ref().map(|links| links.with_changes(changes)).transpose()?,
            ..self.without_validation_links()
        })
    }
}
