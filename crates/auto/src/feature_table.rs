//! The named features of pairs, for use in another model.

use pairlink_core::{Result, Run};
use pairlink_graph::{Event, Graph, Pair};

use crate::{AutoModel, extractor::FeatureExtractor};

/// The unscaled features of some pairs.
#[derive(Clone, Debug, PartialEq)]
pub struct FeatureTable {
    /// The name of each column.
    pub names: Vec<String>,
    /// The finite values of each pair, in the order of `names`.
    pub rows: Vec<Vec<f32>>,
}

impl AutoModel {
    /// Computes the features of `pairs` on `graph`, without the scores of [`Auto::inputs`](crate::Auto::inputs). A pair that
    /// is an edge of `graph` has that edge among its evidence.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled, or if `graph` lacks an attribute or the times that the model uses.
    pub fn compute_features(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<FeatureTable> {
        let names = Vec::from_iter(
            self.feature_names().take(self.feature_names().len() - self.settings.inputs.len()).map(str::to_owned),
        );
        if pairs.is_empty() {
            return Ok(FeatureTable { names, rows: Vec::new() });
        }
        let features = &Self::compute_graph_features(&self.feature_set, &self.task, graph, None, run)?;
        Ok(FeatureTable {
            names,
            rows: run.install(|| FeatureExtractor { features, input_scorers: &[] }.compute_rows(pairs, run))?,
        })
    }

    /// Computes the features of `events` from those of `graph` strictly before each one's time. Returns `None` if the
    /// model was not trained on a log.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`compute_features`](Self::compute_features).
    pub fn compute_event_features(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<Option<FeatureTable>> {
        self.event_ranker.as_ref().map(|ranker| ranker.compute_features(graph, events, run)).transpose()
    }
}
