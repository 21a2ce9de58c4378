//! Forecasts over a window of time: fitting on a backtest, and calibrating new pairs and repeats apart.

use std::sync::Arc;

use pairlink_auto::Auto;
use pairlink_core::{AnyMethod, Error, Method, Result, Run, TrainSet};
use pairlink_eval::calibration::{Calibration, CalibrationSample, Observation};
use pairlink_graph::{Graph, Hint, LabelledPairs, Pair, message};
use serde::{Deserialize, Serialize};

use crate::{
    FitOptions, Predictor, hints,
    predictor::{calibration_sample::sample_forecast_data, validation::add_negatives},
    retrieval::{index::Index, search::SearchContext},
};

/// What a predictor with a horizon has in addition. Its main calibration is that of new pairs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Forecast {
    pub horizon: i64,
    pub repeat_calibration: Calibration,
}

/// Returns the start of the last window of length `horizon` in the events of `graph`.
pub(crate) fn find_window_start(graph: &Graph, horizon: i64) -> Result<i64> {
    let Some([first, last]) = graph.events().get_time_bounds() else {
        return Err(Error::InvalidOptions(message![
            hints::HORIZON,
            " needs edges with times; name their column with ",
            Hint::TIME
        ]));
    };
    Error::check_range("horizon", horizon, 1..)?;
    let span = last.saturating_sub(first);
    if horizon > span {
        let [horizon, span] = [horizon, span].map(|duration| graph.format_duration(duration));
        let problem =
            format!(" is {horizon}, which is longer than the history of {span} that it would be learned from");
        return Err(Error::InvalidOptions(message![hints::HORIZON, problem]));
    }
    Ok(last - horizon + 1)
}

impl Predictor {
    /// Returns the [horizon](FitOptions::horizon) that the probabilities are for, if there is one.
    pub fn horizon(&self) -> Option<i64> {
        self.forecast.as_ref().map(|forecast| forecast.horizon)
    }

    /// Fits the same method on the same graph for a [horizon](FitOptions::horizon).
    ///
    /// # Errors
    ///
    /// Returns the errors of [`fit`](Self::fit).
    pub fn with_horizon(&self, horizon: i64, run: &Run) -> Result<Self> {
        let labels = self.labels();
        let options = FitOptions {
            horizon: Some(horizon),
            relation: self.relation,
            labels: labels.as_ref(),
            ..FitOptions::default()
        };
        let mut predictor =
            Self::fit(self.graph(), self.method.clone(), &options, &run.clone().with_seed(self.fit_record.seed))?;
        predictor.index = self.index.clone();
        Ok(predictor)
    }

    /// Trains on the events before the last window, calibrates on that window, and then adds its events.
    pub(super) fn fit_forecast(
        graph: &Graph,
        method: Arc<dyn AnyMethod>,
        options: &FitOptions,
        horizon: i64,
        run: &Run,
    ) -> Result<Self> {
        if options.valid.is_some() || options.labels.is_some() || !options.is_temporal(graph) {
            let problem = " holds out the latest events, so it takes no validation pairs, labels or other hold-out";
            let error = Error::InvalidOptions(message![hints::HORIZON, problem]);
            return find_window_start(graph, horizon).and(Err(error));
        }
        let start = find_window_start(graph, horizon)?;
        let past = &graph.truncate_at(start);
        let is_predicted = |pair: &Pair| options.relation.is_none_or(|id| id == pair.relation);
        let window = graph.select_period(start..i64::MAX).filter(|_, edge| {
            is_predicted(&edge.pair) && !past.is_disliked(edge.pair) && !past.has_isolated_endpoint(edge.pair)
        });
        let new_links = Vec::from_iter(window.pairs().filter(|&pair| !past.contains(pair)));
        let valid = if new_links.is_empty() { LabelledPairs::default() } else { add_negatives(graph, new_links, run)? };
        let has_both_labels = valid.negatives().next().is_some();
        let data = TrainSet { relation: options.relation, horizon: Some(horizon), ..TrainSet::new(past) };
        let first_data = TrainSet { valid: has_both_labels.then_some(&valid), ..data };
        // `auto` can be applied to an earlier graph, so it also learns from the last window, which is the most like the next.
        let mut fitted = if method.name() == Auto::NAME {
            let mut fitted = Self::fit_uncalibrated(method, &TrainSet { graph, ..data }, options, run)?;
            fitted.model = fitted.update_or_fit_model(&first_data, run)?;
            Self { index: Index::new(past, None)?.into(), ..fitted }
        } else {
            Self::fit_uncalibrated(method, &first_data, options, run)?
        };

        let calibrate = || {
            let index = &Index::new(past, None)?.with_linked_nodes();
            let context = SearchContext { index, ..fitted.create_search_context(run)? };
            let new_pair_sample = sample_forecast_data(context, &graph.with_replaced_edges(valid.positives())?, run)?;
            let repeat_sample = fitted.sample_repeat_scores(graph, start, horizon, run)?;
            let thresholds = if has_both_labels { fitted.select_thresholds(&valid, run)? } else { fitted.thresholds };
            let repeat_calibration = Calibration::fit_complete(repeat_sample)?;
            // In a complete graph, no pair is new.
            let has_new_pairs = !new_pair_sample.observations.is_empty();
            let calibration =
                if has_new_pairs { Calibration::fit_complete(new_pair_sample)? } else { repeat_calibration.clone() };
            Ok((
                calibration,
                Some(Forecast { horizon, repeat_calibration }),
                thresholds,
                fitted.calibrate_events(graph, run)?,
            ))
        };
        (fitted.calibration, fitted.forecast, fitted.thresholds, fitted.event_calibration) = match calibrate() {
            Err(Error::Cancelled) if run.begin_graceful_stop() => calibrate()?,
            calibrated => calibrated?,
        };
        fitted.fit_record.end_time = graph.events().times().last().copied();
        fitted.model = fitted.model.with_graph(graph);
        fitted.index = Index::new(graph, None)?.into();
        if !run.is_stopping() {
            match fitted.update_or_fit_model(&TrainSet { graph, ..data }, &run.without_graceful_stop()) {
                Err(Error::Cancelled) if run.begin_graceful_stop() => {}
                model => fitted.model = model?,
            }
        }
        Ok(fitted)
    }

    /// Scores a sample of the pairs that had met before `start`, against the events of `graph` within `horizon`. If few of
    /// them are repeated, earlier windows are added.
    fn sample_repeat_scores(
        &self,
        graph: &Graph,
        mut start: i64,
        horizon: i64,
        run: &Run,
    ) -> Result<CalibrationSample> {
        const MAX_PAIR_COUNT: usize = 100_000;
        const MIN_LINK_COUNT: usize = 300;
        const MAX_WINDOW_COUNT: usize = 8;
        let mut observations = Vec::new();
        let mut model = self.model.clone();
        let mut past = self.graph().clone();
        for _ in 0..MAX_WINDOW_COUNT {
            let window = graph.select_period(start..start.saturating_add(horizon));
            let known_pairs =
                Vec::from_iter(past.pairs().filter(|pair| self.relation.is_none_or(|id| id == pair.relation)));
            let stride = known_pairs.len().div_ceil(MAX_PAIR_COUNT).max(1);
            let pairs = Vec::from_iter(known_pairs.into_iter().step_by(stride));
            let scores = self.validate_scores(model.get_scorer(run)?.score(&pairs, run)?, pairs.len())?;
            observations.extend(pairs.iter().zip(scores).map(|(&pair, score)| Observation {
                score,
                is_link: window.contains(pair),
                weight: 1.0,
            }));
            start = start.saturating_sub(horizon);
            let has_enough_links =
                observations.iter().filter(|observation| observation.is_link).count() >= MIN_LINK_COUNT;
            let is_early = 2 * graph.events().count_before(start) < graph.events().len();
            if has_enough_links || is_early || observations.len() >= MAX_PAIR_COUNT / 2 || !self.is_inductive() {
                break;
            }
            past = graph.truncate_at(start);
            model = model.with_graph(&past);
        }
        Ok(CalibrationSample::from_observations(observations))
    }
}
