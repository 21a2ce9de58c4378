//! The text report of a hold-out evaluation: its headline, tables and warnings. Each table fits 80 columns.

use pairlink_eval::{Interval, SplitCounts, Strategy};
use pairlink_graph::{Message, message};

use super::{ColdStartEvaluation, Evaluation, HoldoutEvaluation, TextTable, TopKMetrics};
use crate::{
    DEFAULT_LIST_LENGTH,
    format::{format_count, format_percent},
    hints,
};

impl HoldoutEvaluation {
    /// Returns one sentence that compares the precision of the longest list of recommendations with the baseline's.
    pub fn format_verdict(&self) -> String {
        let TopKMetrics { suggested, hits, baseline_hits, .. } = self.top.last().copied().unwrap_or(self.per_node);
        format!(
            "In a test, {hits} of the top {suggested} were held-out links, against {baseline_hits} for the degree baseline."
        )
    }

    /// Returns one or two sentences that name the method and the held-out edges.
    pub fn format_headline(&self) -> String {
        let selection = match self.strategy {
            Strategy::Random => "at random",
            Strategy::KeepConnected => "at random, keeping the graph connected",
            Strategy::ByTime if self.forecast.is_some() => "the first contacts of known nodes",
            Strategy::ByTime => "the latest",
            strategy => strategy.name(),
        };
        let method = self.test.method;
        let edges = format_count(self.test_edge_count, "held-out edge");
        let fraction = format_percent(self.test_fraction);
        let sampling_note = if self.sampled { " Its metrics use samples of the nodes and pairs." } else { "" };
        format!("Hold-out evaluation: {method} on {edges} ({selection}), {fraction} of all.{sampling_note}")
    }

    /// Returns a table with the hits, precision, mean probability and baseline precision of each list of
    /// recommendations.
    pub fn create_top_k_table(&self) -> TextTable {
        let format_row = |name: String, metrics: &TopKMetrics| {
            vec![
                name,
                format!("{}/{}", metrics.hits, metrics.suggested),
                format_percent(metrics.precision),
                format_percent(metrics.mean_probability),
                format_percent(metrics.baseline_precision),
            ]
        };
        let overall_rows = self.top.iter().map(|top| format_row(format!("top {} overall", top.suggested), top));
        let per_node_row = format_row(format!("top {DEFAULT_LIST_LENGTH} of each node"), &self.per_node);
        let cold_start_row = (self.cold_start.as_ref())
            .map(|cold_start| format_row(format!("top {DEFAULT_LIST_LENGTH} of new nodes"), &cold_start.per_node));
        let header = ["recommendations", "held out", "precision", "mean probability", "degree baseline"];
        TextTable {
            header: header.map(Into::into).into(),
            rows: overall_rows.chain([per_node_row]).chain(cold_start_row).collect(),
        }
    }

    /// Returns a table of recall and AUC, with their confidence intervals and the degree baseline's values.
    pub fn create_metrics_table(&self) -> TextTable {
        /// The width that the other columns leave for the method's name.
        const MAX_METHOD_WIDTH: usize = 15;
        let format_values = |name: String, value: f64, interval: Interval, baseline: f64| {
            let interval = format!("{:.3} to {:.3}", interval.low, interval.high);
            vec![name, format!("{value:.3}"), interval, format!("{baseline:.3}")]
        };
        let format_row = |name: String, evaluation: &Evaluation, key: &str| {
            let metric = evaluation.list_metrics().into_iter().find(|metric| metric.name == key)?;
            Some(format_values(name, metric.value, metric.interval?, metric.baseline))
        };
        let recall_key = format!("recall_at_{DEFAULT_LIST_LENGTH}");
        let rows = [
            format_row(format!("Recall@{DEFAULT_LIST_LENGTH}"), &self.test, &recall_key),
            self.cold_start.as_ref().map(
                |&ColdStartEvaluation { recall, recall_interval, baseline_recall, .. }| {
                    format_values(
                        format!("Recall@{DEFAULT_LIST_LENGTH}, new nodes"),
                        recall,
                        recall_interval,
                        baseline_recall,
                    )
                },
            ),
            format_row(format!("AUC, {} negatives", self.negatives), &self.test, "auc"),
            format_row("AUC, hard (nearby) negatives".to_owned(), &self.hard, "auc"),
        ];
        let method = if self.test.method.len() <= MAX_METHOD_WIDTH { self.test.method } else { "method" };
        let header = ["metric", method, "95% interval", "degree baseline"];
        TextTable { header: header.map(Into::into).into(), rows: rows.into_iter().flatten().collect() }
    }

    /// Returns a warning for each sign that the metrics or the recommendations are unreliable.
    pub fn list_warnings(&self) -> Vec<Message> {
        const MIN_TEST_EDGES: usize = 30;
        const MIN_CALIBRATION_ERROR: f64 = 0.1;
        const MAX_COLD_START_FRACTION: f64 = 0.1;
        let SplitCounts { test_edges, valid_edges, edges_at_new_nodes, .. } = self.split;
        let mut warnings = Vec::new();
        if self.test_edge_count < MIN_TEST_EDGES {
            warnings.push("So few edges were held out that the metrics and probabilities are imprecise.".into());
        } else if self.test.intervals.get("auc").is_some_and(|auc| auc.low <= 0.5) {
            let subject = if self.forecast.is_some() { " of new pairs" } else { "" };
            warnings.push(
                format!("The AUC is not clearly above 0.5 (random), so do not rely on the recommendations{subject}.")
                    .into(),
            );
        } else if self.per_node.hits < self.per_node.baseline_hits {
            let method = self.test.method;
            warnings.push(format!("The degree baseline found more held-out edges per node than {method} did.").into());
        }
        if self
            .forecast
            .as_ref()
            .and_then(|forecast| forecast.new_pairs)
            .is_some_and(|new| new.recall < new.baseline_recall)
        {
            warnings.push(
                format!("The recency baseline, decayed-count, found more new pairs than {} did.", self.test.method)
                    .into(),
            );
        }
        // The bound is three standard errors, so that sampling noise seldom causes a warning.
        let is_miscalibrated = |metrics: &&TopKMetrics| {
            let TopKMetrics { mean_probability, precision, suggested, .. } = **metrics;
            let standard_error = (mean_probability * (1.0 - mean_probability) / suggested as f64).sqrt();
            (precision - mean_probability).abs() > (3.0 * standard_error).max(MIN_CALIBRATION_ERROR)
        };
        if let Some(metrics) = self.top.iter().rev().find(is_miscalibrated) {
            let direction = if metrics.mean_probability > metrics.precision { "high" } else { "low" };
            let k = metrics.suggested;
            warnings.push(
                format!("The probabilities of the top {k} were too {direction}; treat them as approximate.").into(),
            );
        }
        let cold_start_fraction = edges_at_new_nodes as f64 / (test_edges + valid_edges) as f64;
        if cold_start_fraction > MAX_COLD_START_FRACTION && self.forecast.is_none() {
            let percentage = format_percent(cold_start_fraction);
            warnings.push(format!("{percentage} of the held-out edges are at nodes with no training edge.").into());
            if self.strategy == Strategy::ByTime {
                warnings.push(message![
                    "Probabilities are those of a link coming next in time, so they are low between old nodes. ",
                    "To look for links that are missing now, use ",
                    hints::RANDOM_HOLD_OUT,
                    "."
                ]);
            }
        }
        warnings
    }
}
