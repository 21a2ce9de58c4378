//! The fitted predictor and the test pairs of a hold-out evaluation.

use std::sync::Arc;

use pairlink_core::{AnyMethod, Error, Result, Run};
use pairlink_eval::{Split, SplitCounts, SplitOptions, Strategy};
use pairlink_graph::{Graph, LabelledPairs, Pair};
use pairlink_sample::NegativeSampler;

use super::ForecastEvaluation;
use crate::{FitOptions, Predictor};

pub(super) struct Trial {
    pub predictor: Predictor,
    pub test: LabelledPairs,
    /// The links that are neither in the predictor's graph nor test links.
    pub other_links: Vec<Pair>,
    /// The test links as a fraction of all links. They are exactly those that are unknown to the predictor.
    pub test_fraction: f64,
    pub forecast: Option<ForecastEvaluation>,
}

impl Trial {
    /// Fits on the training edges and validation pairs of `split`.
    pub fn from_split(split: &Split, method: Arc<dyn AnyMethod>, run: &Run) -> Result<Self> {
        let data = split.train_set();
        let SplitCounts { valid_edges, test_edges, .. } = split.compute_counts();
        let test_fraction = test_edges as f64 / (data.positives().len() + valid_edges + test_edges) as f64;
        let options = FitOptions {
            valid: data.valid,
            relation: data.relation,
            strategy: Some(split.strategy()),
            missing_fraction: test_fraction,
            ..FitOptions::default()
        };
        let predictor = Predictor::fit(&split.train, method, &options, run)?;
        Ok(Self {
            predictor,
            test: split.test.clone(),
            other_links: split.valid.positives().collect(),
            test_fraction,
            forecast: None,
        })
    }

    /// Fits on all events of `graph` before the test period of `split`, which ends after `horizon` if there is one. The
    /// test pairs are those of nodes that had events. Returns `None` if there are too few.
    pub fn from_period(
        graph: &Graph,
        split: &Split,
        options: &SplitOptions,
        horizon: Option<i64>,
        method: Arc<dyn AnyMethod>,
        run: &Run,
    ) -> Result<Option<Self>> {
        const MIN_LINK_COUNT: usize = 10;
        let first_test_time = split.test_edges().filter_map(|edge| edge.time).min();
        let Some(start) = options.cutoff.or(first_test_time).filter(|_| split.strategy() == Strategy::ByTime) else {
            return Ok(None);
        };
        let remaining_length =
            graph.events().times().last().map_or(1, |&last| last.saturating_sub(start).saturating_add(1));
        if let Some(horizon) = horizon.filter(|&horizon| horizon > remaining_length) {
            let [horizon, remaining] = [horizon, remaining_length].map(|duration| graph.format_duration(duration));
            return Err(Error::setting(
                "horizon",
                format!("it is {horizon}, but the events end {remaining} after the cutoff"),
            ));
        }
        let length = horizon.unwrap_or(remaining_length);
        let history = &graph.truncate_at(start);
        let period = &graph.select_period(start..start.saturating_add(length));
        let has_known_nodes = |pair| !history.has_isolated_endpoint(pair);
        let (links, other_links): (Vec<Pair>, Vec<Pair>) =
            split.test.positives().partition(|&pair| period.contains(pair) && has_known_nodes(pair));
        let negatives = NegativeSampler::new(graph, options.negatives)?.sample_distinct_where(
            &links,
            has_known_nodes,
            "test",
            run,
        )?;
        let test = LabelledPairs::new(links.iter().copied(), negatives.into_iter().flatten());
        if test.negatives().count() < if horizon.is_some() { 1 } else { MIN_LINK_COUNT } {
            return Ok(None);
        }
        let known_count = history.pairs().filter(|pair| options.relation.is_none_or(|id| id == pair.relation)).count();
        let test_fraction = links.len() as f64 / (known_count + links.len()) as f64;
        let fit_options = FitOptions {
            relation: options.relation,
            missing_fraction: test_fraction,
            horizon,
            ..FitOptions::default()
        };
        let predictor = Predictor::fit(history, method, &fit_options, run)?;
        let forecast = Some(ForecastEvaluation::new(&predictor, period, length, run)?);
        Ok(Some(Self { predictor: predictor.with_linked_nodes()?, test, other_links, test_fraction, forecast }))
    }
}
