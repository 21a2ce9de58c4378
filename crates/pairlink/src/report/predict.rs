//! The end-to-end workflow: from a graph to explained recommendations, with a hold-out evaluation of the method.

use std::{fmt, sync::Arc};

use pairlink_core::{AnyMethod, Error, Result, Run};
use pairlink_eval::{SplitCounts, SplitOptions, Strategy};
use pairlink_graph::{Graph, Pair};
use pairlink_sample::Negatives;
use serde::Serialize;

use super::{HoldoutEvaluation, holdout::HoldoutFit};
use crate::{
    DEFAULT_LIST_LENGTH, FitOptions, PairExplanation, Predictor, Request, RetrievalRecall, Scored,
    format::format_percent,
};

/// The options of [`predict`].
#[derive(Clone, Copy, Debug)]
pub struct PredictOptions {
    /// The split of the hold-out evaluation, and the one relation to predict, if any.
    pub split: SplitOptions,
    /// The number of recommendations.
    pub top: usize,
    /// See [`FitOptions::missing_fraction`].
    pub missing_fraction: f64,
    /// See [`FitOptions::horizon`]. It is also the length of the test period.
    pub horizon: Option<i64>,
}

impl Default for PredictOptions {
    fn default() -> Self {
        Self {
            split: SplitOptions::default(),
            top: DEFAULT_LIST_LENGTH,
            missing_fraction: FitOptions::DEFAULT_MISSING_FRACTION,
            horizon: None,
        }
    }
}

/// The result of [`predict`].
#[derive(Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The method's name.
    pub method: &'static str,
    /// The method's hold-out evaluation.
    pub trial: HoldoutEvaluation,
    /// See [`FitOptions::missing_fraction`].
    pub missing_fraction: f64,
    /// See [`Predictor::base_rate`].
    pub base_rate: f64,
    /// The recommendations with their explanations, in descending order of score.
    pub suggestions: Vec<PairExplanation>,
    /// The top pairs whose reverse is an edge. The hold-out evaluation has no such pairs, so they are not `suggestions`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reverse_suggestions: Vec<PairExplanation>,
    /// The measured recall of candidate retrieval, or `None` if the search was exact.
    pub retrieval_recall: Option<RetrievalRecall>,
    /// The predictor that made the recommendations, fitted on the full graph.
    #[serde(skip)]
    pub predictor: Predictor,
}

impl fmt::Debug for Prediction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Prediction")
            .field("method", &self.method)
            .field("trial", &self.trial)
            .field("missing_fraction", &self.missing_fraction)
            .field("base_rate", &self.base_rate)
            .field("suggestions", &self.suggestions)
            .field("reverse_suggestions", &self.reverse_suggestions)
            .field("retrieval_recall", &self.retrieval_recall)
            .finish_non_exhaustive()
    }
}

impl Prediction {
    /// The sentence above the [`reverse_suggestions`](Self::reverse_suggestions).
    pub const REVERSE_HEADING: &str =
        "These score as high, but are reverses of existing edges, which the evaluation does not measure.";

    /// Returns a sentence that states the `missing_fraction` assumed by the probabilities, and the `base_rate`. If the
    /// graph has no missing links, every probability is too high.
    pub fn assumption(&self) -> String {
        if let Some(horizon) = self.predictor.horizon() {
            let period = self.predictor.graph().format_duration(horizon);
            return format!(
                "Probabilities are those of an event in the next {period}; a random new pair has {}.",
                format_percent(self.base_rate)
            );
        }
        let relations = self.predictor.graph().schema().relations();
        format!(
            "Probabilities assume that about {} of all {}links are missing; a random pair then has {}.",
            format_percent(self.missing_fraction),
            self.predictor.relation().map_or(String::new(), |id| format!("{} ", relations[id.index()].name)),
            format_percent(self.base_rate)
        )
    }
}

/// Returns whether the predictor of `holdout` is as good a start for a refit on `graph` as a new first fit would be.
fn is_fit_reusable(graph: &Graph, holdout: &HoldoutEvaluation) -> bool {
    /// With this many validation links, a tenth fewer training edges hardly change what a method learns.
    const MIN_VALIDATION_LINKS: usize = 60_000;
    const MAX_HELD_OUT_FRACTION: f64 = 0.25;
    let SplitCounts { valid_edges, test_edges, .. } = holdout.split;
    let held_out_fraction = holdout.test_fraction * (valid_edges + test_edges) as f64 / test_edges as f64;
    holdout.strategy == Strategy::Random
        && valid_edges >= MIN_VALIDATION_LINKS
        && held_out_fraction <= MAX_HELD_OUT_FRACTION
        // The negatives determine the thresholds and the numbers of epochs.
        && holdout.negatives == Negatives::Uniform
        // A split holds out parallel edges together, so its model has not learned to predict one from another.
        && !graph.has_parallel_edges()
}

/// Evaluates `method` on held-out edges, refits it on all of `graph`, and explains its top recommendations.
///
/// # Errors
///
/// Returns an error if a value in `options` is out of range, `graph` cannot be split, fitting or scoring fails, or
/// `run` is cancelled.
pub fn predict(graph: &Graph, method: Arc<dyn AnyMethod>, options: &PredictOptions, run: &Run) -> Result<Prediction> {
    let PredictOptions { split, missing_fraction, horizon, .. } = *options;
    FitOptions::validate_missing_fraction(missing_fraction)?;
    let (holdout, holdout_fit) = HoldoutEvaluation::with_horizon(graph, method.clone(), &split, horizon, run)?;
    let fit_options = FitOptions {
        valid: None,
        labels: None,
        relation: split.relation,
        strategy: split.strategy,
        missing_fraction,
        horizon,
    };
    let predictor = match is_fit_reusable(graph, &holdout).then_some(holdout_fit) {
        Some(HoldoutFit { predictor, held_out_links }) => {
            predictor.extend_to_graph(graph, held_out_links, &fit_options, run)?
        }
        None => Predictor::fit(graph, method, &fit_options, run)?,
    };
    let mut recommendations = Vec::new();
    let retrieval_recall = predictor.recommend_with_recall(
        &Request { excludes_reverses: true, ..Request::top(options.top) },
        run,
        |scored| {
            recommendations.push(scored);
            Ok::<_, Error>(())
        },
    )?;
    let is_candidate = |pair: &Pair| !graph.contains(*pair) && split.relation.is_none_or(|id| id == pair.relation);
    let directed_edges = graph.pairs().filter(|pair| graph.schema().is_directed(pair.relation));
    let mut reverses =
        predictor.score(&Vec::from_iter(directed_edges.map(Pair::reversed).filter(is_candidate)), run)?;
    // Only those that would have been among the recommendations are listed.
    let min_score = recommendations
        .last()
        .filter(|_| recommendations.len() == options.top)
        .map_or(Scored::IMPOSSIBLE, |last| last.score);
    reverses.retain(|scored| scored.score > min_score);
    reverses.sort_by(|left, right| right.score.total_cmp(&left.score));
    reverses.truncate(options.top);
    let task = run.start_task("explaining", recommendations.len() + reverses.len());
    let explain_pair = |scored: &Scored| {
        task.advance(1);
        let explanation = predictor.explain(graph.schema().orient_by_columns(scored.pair), run)?;
        // Keeps the recommendation's score, because `explain` may round differently and break the sort order.
        Ok(PairExplanation { score: scored.score, probability: scored.probability, ..explanation })
    };
    let suggestions = recommendations.iter().map(explain_pair).collect::<Result<_>>()?;
    let reverse_suggestions = reverses.iter().map(explain_pair).collect::<Result<_>>()?;
    Ok(Prediction {
        method: predictor.method().name(),
        trial: holdout,
        missing_fraction,
        base_rate: predictor.base_rate(),
        suggestions,
        reverse_suggestions,
        retrieval_recall,
        predictor,
    })
}
