//! Training a predictor from files or frames.
//!
//! [`TrainArgs::prepare_job`] reads the input and [`TrainingJob::fit`] trains. Between the two, an interface can
//! install an interrupt handler or start a timer.

use std::{fmt, sync::Arc};

use pairlink_core::{AnyMethod, LabelSupport, Result, Run, Settings};
use pairlink_eval::Strategy;
use pairlink_graph::{Graph, LabelledPairs, RelationId, read::Source};

use crate::{
    FitOptions, Predictor,
    workflow::{
        NoteSink,
        input::{self, GraphSource},
        method::create_method,
        text_model::apply_text_model,
        time,
    },
};

/// The inputs and options of training, by name.
#[derive(Clone, Debug)]
pub struct TrainArgs<'a> {
    /// The graph.
    pub graph: GraphSource<'a>,
    /// The name or directory of a [sentence encoder](crate::text_vectors) for the graph's text attributes.
    pub text_model: Option<&'a str>,
    /// The source of [`FitOptions::labels`].
    pub labels: Option<Source<'a>>,
    /// The source of [`FitOptions::valid`].
    pub valid: Option<Source<'a>>,
    /// The name of a method in the [`registry`](crate::registry).
    pub method: &'a str,
    /// The settings that override the method's defaults.
    pub settings: &'a Settings,
    /// The name of [`FitOptions::relation`], which is also the default for rows of `labels` and `valid`.
    pub relation: Option<&'a str>,
    /// See [`FitOptions::strategy`].
    pub strategy: Option<Strategy>,
    /// See [`FitOptions::missing_fraction`].
    pub missing_fraction: f64,
    /// The text of [`FitOptions::horizon`], such as `30d`.
    pub horizon: Option<&'a str>,
    /// The time from which events are left out.
    pub cutoff: Option<&'a str>,
}

impl TrainArgs<'_> {
    /// Creates the method, reads the graph, the labels and the validation pairs, and resolves the relation.
    ///
    /// # Errors
    ///
    /// Returns an error if the method cannot be [created](create_method), an input cannot be read, `relation` is
    /// unknown, the text model fails, or `run` is cancelled.
    pub fn prepare_job(&self, run: &Run, notes: &dyn NoteSink) -> Result<TrainingJob> {
        // The method comes first, so that an invalid setting is reported before a large file is read.
        let method = create_method(self.method, self.settings, run, notes)?;
        let (graph, labels) = self.graph.read_with_labels(self.labels, self.relation, run, notes)?;
        if labels.is_some() && method.label_support() == LabelSupport::Calibrates {
            notes.log_warning(format!(
                "{} learns nothing, so it ignores the order and class of a pair; the labels only calibrate it",
                method.name()
            ));
        }
        let horizon = time::parse_horizon(self.horizon, &graph)?;
        let cutoff = time::parse_cutoff(self.cutoff, &graph, self.graph.options.date_order)?;
        if let Some(cutoff) = cutoff {
            let events = graph.events();
            notes.log_info(format!(
                "training on the {} events before the cutoff, of {}",
                events.count_before(cutoff),
                events.len()
            ));
        }
        if let Some(horizon) = horizon {
            notes.log_info(format!("the horizon is {}", graph.format_duration(horizon)));
        }
        let graph = cutoff.map_or_else(|| graph.clone(), |cutoff| graph.truncate_at(cutoff));
        let relation = input::resolve_relation(graph.schema(), self.relation)?;
        let read_pairs = |source| self.graph.read_held_out_pairs(source, &graph, self.relation, notes);
        let valid = self.valid.map(read_pairs).transpose()?;
        input::log_redundant_relations(&graph, relation, valid.as_ref(), notes);
        let graph = apply_text_model(graph, self.text_model, run, notes)?;
        let Self { strategy, missing_fraction, .. } = *self;
        Ok(TrainingJob { method, graph, labels, valid, relation, strategy, missing_fraction, horizon })
    }
}

/// A method and its training data, in memory.
pub struct TrainingJob {
    method: Arc<dyn AnyMethod>,
    graph: Graph,
    labels: Option<LabelledPairs>,
    valid: Option<LabelledPairs>,
    relation: Option<RelationId>,
    strategy: Option<Strategy>,
    missing_fraction: f64,
    horizon: Option<i64>,
}

impl TrainingJob {
    /// Fits and calibrates the predictor.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`Predictor::fit`].
    pub fn fit(&self, run: &Run) -> Result<Predictor> {
        let options = FitOptions {
            valid: self.valid.as_ref(),
            labels: self.labels.as_ref(),
            relation: self.relation,
            strategy: self.strategy,
            missing_fraction: self.missing_fraction,
            horizon: self.horizon,
        };
        Predictor::fit(&self.graph, self.method.clone(), &options, run)
    }
}

impl fmt::Debug for TrainingJob {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TrainingJob")
            .field("method", &self.method.name())
            .field("relation", &self.relation)
            .finish_non_exhaustive()
    }
}
