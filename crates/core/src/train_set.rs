//! The training data of a method.

use pairlink_graph::{Graph, LabelledPairs, Pair, RelationId};

/// The training data of a method. It has no field for test pairs.
#[derive(Clone, Copy, Debug)]
pub struct TrainSet<'a> {
    /// The training graph. Contexts and features are computed from its edges only.
    pub graph: &'a Graph,
    /// The only relation to predict, if the others are only context.
    pub relation: Option<RelationId>,
    /// The validation pairs, for early stopping and model selection. None is an edge of `graph`.
    pub valid: Option<&'a LabelledPairs>,
    /// The supervision that replaces the edges: pairs under the graph's [classes](Graph::with_classes).
    pub labels: Option<&'a LabelledPairs>,
    /// Whether the links to predict come after the graph's events, rather than being missing at random.
    pub is_temporal: bool,
    /// If set, the links to predict are the pairs that have an event within this time after the last one, whether or not
    /// they are edges already.
    pub horizon: Option<i64>,
}

impl<'a> TrainSet<'a> {
    /// Creates the training data for all edges of `graph`, without validation pairs.
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, relation: None, valid: None, labels: None, is_temporal: graph.has_timestamps(), horizon: None }
    }

    /// Sets the validation pairs.
    pub fn with_valid(self, valid: &'a LabelledPairs) -> Self {
        Self { valid: Some(valid), ..self }
    }

    /// Sets the labels. The edges are then only context.
    pub fn with_labels(self, labels: &'a LabelledPairs) -> Self {
        Self { labels: Some(labels), ..self }
    }

    /// Returns the positive training pairs: the positive labels if there are labels, and otherwise the edges.
    pub fn positives(&self) -> Vec<Pair> {
        let is_predicted = |pair: &Pair| self.relation.is_none_or(|relation| pair.relation == relation);
        match self.labels {
            Some(labels) => labels.positives().filter(is_predicted).collect(),
            None => self.graph.pairs().filter(is_predicted).collect(),
        }
    }
}
