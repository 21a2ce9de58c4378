//! Evaluation of a fitted predictor and the degree baseline on test pairs.

use std::collections::BTreeMap;

use pairlink_core::{Result, Run};
use pairlink_eval::{Interval, Overlap, Quality};
use pairlink_graph::LabelledPairs;
use pairlink_sample::Negatives;
use serde::Serialize;

use super::{
    EvaluateOptions, Metrics, RelationMetrics,
    measurement::Measurement,
    test_pairs::{TestPairs, describe_overlap},
};
use crate::{Predictor, format::format_count};

/// The result of [`Predictor::evaluate`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Evaluation {
    /// The method's name.
    pub method: &'static str,
    /// The method's metrics.
    #[serde(flatten)]
    pub figures: Metrics,
    /// 95% bootstrap confidence intervals by metric name. They cover the sampling variance of the test pairs, but not
    /// the variance of training.
    pub intervals: BTreeMap<String, Interval>,
    /// The metrics of the degree baseline (preferential attachment) on the same pairs, or with `uses_times` those of
    /// the recency baseline, `decayed-count`.
    pub baseline: Metrics,
    /// The number of test pairs excluded because they are edges of the predictor's graph or among its labels.
    pub training_edges: usize,
    /// That number by label, and the number of positives whose reverse is a training edge.
    pub overlap: Overlap,
    /// The number of test pairs given the lowest score because they are self-loops or their node types are invalid.
    pub impossible_pairs: usize,
    /// The sampling strategy, if the negatives were sampled and not given.
    pub sampled_negatives: Option<Negatives>,
    /// Whether each pair was scored from the events before its time.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uses_times: bool,
}

/// One metric of an [`Evaluation`], for the method and for the degree baseline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MetricRow<'a> {
    /// The metric's name, such as `auc`.
    pub name: String,
    /// The relation that it was measured on, or `None` for all relations.
    pub relation: Option<&'a str>,
    /// The method's value.
    pub value: f64,
    /// The confidence interval of `value`, if one was computed.
    pub interval: Option<Interval>,
    /// The degree baseline's value.
    pub baseline: f64,
}

impl Predictor {
    /// Evaluates the predictor and the degree baseline on the held-out `pairs`. Pairs that are edges of its graph or
    /// among its labels are counted and excluded.
    ///
    /// # Errors
    ///
    /// Returns an error if a pair has an id that is not in the graph, no positive pair is held out, no negative can be
    /// sampled, a value in `options` is out of range, scoring fails, or `run` is cancelled.
    pub fn evaluate(&self, pairs: &LabelledPairs, options: &EvaluateOptions, run: &Run) -> Result<Evaluation> {
        let known_links = Vec::from_iter(options.known.iter().copied().chain(self.validation_links()));
        let options = &EvaluateOptions { known: &known_links, ..*options };
        self.evaluate_test_pairs(&TestPairs::new(&self.index, pairs, options, run)?, options, run)
    }

    pub(super) fn evaluate_test_pairs(
        &self,
        test: &TestPairs,
        options: &EvaluateOptions,
        run: &Run,
    ) -> Result<Evaluation> {
        let measurement = Measurement::new(self, test, options, run)?;
        let baseline = Measurement::new(&self.create_baseline(run)?, test, options, run)?;
        Evaluation::new(self, test, measurement, baseline, run)
    }
}

impl Evaluation {
    /// Combines the `measurement` of `predictor` with that of the `baseline`, both on `test`.
    pub(super) fn new(
        predictor: &Predictor,
        test: &TestPairs,
        measurement: Measurement,
        baseline: Measurement,
        run: &Run,
    ) -> Result<Self> {
        Ok(Self {
            method: predictor.method().name(),
            intervals: measurement.compute_intervals(run)?,
            figures: measurement.metrics,
            baseline: baseline.metrics,
            training_edges: test.overlap.training_edge_count(),
            overlap: test.overlap,
            impossible_pairs: measurement.impossible_count,
            sampled_negatives: test.sampled_negatives,
            uses_times: false,
        })
    }

    /// Returns a row for each metric over all pairs, then for each metric of each relation if there are several.
    pub fn list_metrics(&self) -> Vec<MetricRow<'_>> {
        let values = flatten_metrics(&self.figures).into_iter().zip(flatten_metrics(&self.baseline));
        let rows = values.map(|(MetricValue { name, relation, value }, baseline)| {
            let interval = self.intervals.get(&name).copied().filter(|_| relation.is_none());
            MetricRow { name, relation, value, interval, baseline: baseline.value }
        });
        rows.collect()
    }

    /// Returns notes on the number of test pairs, and on those that were excluded, sampled or given the lowest score.
    pub fn list_notes(&self) -> Vec<String> {
        let positives =
            format_count(self.figures.quality.positives, if self.uses_times { "event" } else { "held-out edge" });
        let negatives = format_count(self.figures.quality.negatives, "negative");
        let sampling =
            self.sampled_negatives.map(|strategy| format!(", sampled here ({strategy})")).unwrap_or_default();
        let mut notes = vec![format!("measured on {positives} and {negatives}{sampling}")];
        notes.extend(
            self.uses_times.then(|| {
                "each pair is scored from the events before its time, including earlier test events".to_owned()
            }),
        );
        notes.extend(describe_overlap(&self.overlap));
        if self.impossible_pairs > 0 {
            let pairs = format_count(self.impossible_pairs, "pair");
            notes.push(format!("{pairs} scored lowest, since no known link joins such nodes"));
        }
        notes
    }
}

struct MetricValue<'a> {
    name: String,
    relation: Option<&'a str>,
    value: f64,
}

/// Lists the scalar values of `metrics` in display order.
fn flatten_metrics(metrics: &Metrics) -> Vec<MetricValue<'_>> {
    let list_main_metrics = |quality: &Quality| [("auc", quality.auc), ("ap", quality.ap), ("f1", quality.f1)];
    let mut values = Vec::new();
    let mut push_value = |relation, name: &str, value| values.push(MetricValue { name: name.into(), relation, value });
    for (name, value) in list_main_metrics(&metrics.quality) {
        push_value(None, name, value);
    }
    push_value(None, "micro_f1", metrics.quality.micro_f1);
    if let Some(accuracy) = metrics.class_accuracy {
        push_value(None, "class_accuracy", accuracy);
    }
    for (k, &fraction) in &metrics.ogb_hits_at {
        push_value(None, &format!("ogb_hits_at_{k}"), fraction);
    }
    if let Some(ranking) = &metrics.ranking {
        push_value(None, "mrr", ranking.mrr);
        for (k, &fraction) in &ranking.hits_at {
            push_value(None, &format!("hits_at_{k}"), fraction);
        }
    }
    if let Some(per_node) = &metrics.per_node {
        push_value(None, &format!("precision_at_{}", per_node.k), per_node.precision);
        push_value(None, &format!("recall_at_{}", per_node.k), per_node.recall);
    }
    if metrics.relations.len() > 1 {
        for (relation, RelationMetrics { quality, ranking }) in &metrics.relations {
            let mrr = ranking.iter().map(|ranking| ("mrr", ranking.mrr));
            for (name, value) in quality.iter().flat_map(list_main_metrics).chain(mrr) {
                push_value(Some(relation.as_str()), name, value);
            }
        }
    }
    values
}
