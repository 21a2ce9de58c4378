//! The options of a fit that do not depend on the method.

use pairlink_core::{Error, Result};
use pairlink_eval::Strategy;
use pairlink_graph::{Graph, LabelledPairs, RelationId};

/// The options of [`Predictor::fit`](crate::Predictor::fit).
#[derive(Clone, Copy, Debug)]
pub struct FitOptions<'a> {
    /// The validation pairs of a split, for early stopping and calibration. They never become edges, but the predictor
    /// stores their positives as [known links](crate::Predictor::validation_links).
    ///
    /// If `None`, [a tenth](Self::VALIDATION_FRACTION) of the edges is held out for that purpose, and the model is then
    /// refitted on all edges.
    pub valid: Option<&'a LabelledPairs>,
    /// The labels to predict instead of the edges: ordered pairs under the graph's
    /// [classes](pairlink_graph::Graph::with_classes), as [`read::labels`](pairlink_graph::read::labels) returns them.
    /// Missing negatives are sampled. Without `valid`, labels are held out instead of edges.
    pub labels: Option<&'a LabelledPairs>,
    /// The only relation to predict. The other relations are then only context.
    pub relation: Option<RelationId>,
    /// The hold-out strategy if `valid` is `None`; by default [`Strategy::default_for`] the graph.
    pub strategy: Option<Strategy>,
    /// The fraction of all true links that are neither edges nor positives of `valid`, strictly between 0 and 1. It
    /// scales the [probabilities](crate::Scored::probability), and has no effect on the scores. With `labels` it is a
    /// fraction of the true labels, and with `relation` of that relation's links.
    pub missing_fraction: f64,
    /// The length of a window after the last event, in the unit of the graph's timestamps. A probability is then that of
    /// an event in the window, and `missing_fraction` has no effect. The last such window of the graph is held out.
    pub horizon: Option<i64>,
}

impl FitOptions<'_> {
    /// The fraction of the edges or labels that is held out if [`valid`](Self::valid) is `None`.
    pub const VALIDATION_FRACTION: f64 = 0.1;

    /// The default of [`missing_fraction`](Self::missing_fraction).
    pub const DEFAULT_MISSING_FRACTION: f64 = 0.1;

    /// Returns whether the links to predict are those that follow the events of `graph`.
    pub(super) fn is_temporal(&self, graph: &Graph) -> bool {
        self.labels.is_none()
            && graph.has_timestamps()
            && self.strategy.is_none_or(|strategy| strategy == Strategy::ByTime)
    }

    /// Validates a value for [`missing_fraction`](Self::missing_fraction).
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] unless `missing_fraction` is strictly between 0 and 1.
    pub fn validate_missing_fraction(missing_fraction: f64) -> Result<()> {
        if missing_fraction > 0.0 && missing_fraction < 1.0 {
            return Ok(());
        }
        Err(Error::setting("missing_fraction", format!("must be above 0 and below 1, but is {missing_fraction}")))
    }
}

impl Default for FitOptions<'_> {
    fn default() -> Self {
        Self {
            valid: None,
            labels: None,
            relation: None,
            strategy: None,
            missing_fraction: Self::DEFAULT_MISSING_FRACTION,
            horizon: None,
        }
    }
}
