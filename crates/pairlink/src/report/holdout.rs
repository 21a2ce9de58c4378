//! Hold-out evaluation: fits a method on a split, and measures its recommendations against the test edges.

use std::sync::Arc;

use pairlink_core::{AnyMethod, Error, Result, Run};
use pairlink_eval::{Answers, Split, SplitCounts, SplitOptions, Strategy};
use pairlink_graph::{Graph, Pair};
use pairlink_sample::Negatives;
use serde::Serialize;

use super::{
    ColdStartEvaluation, EvaluateOptions, Evaluation, ForecastEvaluation, TopKMetrics, measurement::Measurement,
    test_pairs::TestPairs, top_k, trial::Trial,
};
use crate::{DEFAULT_LIST_LENGTH, Predictor, Request, Scored, predictor::forecast::find_window_start};

/// The metrics of a method on edges held out from its training graph. Validation links are never recommended.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HoldoutEvaluation {
    /// The strategy that selected the held-out edges.
    pub strategy: Strategy,
    /// The sizes of the split's parts.
    pub split: SplitCounts,
    /// The test edges as a fraction of all edges. The evaluated probabilities use it as their `missing_fraction`.
    pub test_fraction: f64,
    /// The metrics of the top 10 recommendations overall, and of the top 100 and 1000 if there are as many test edges.
    pub top: Vec<TopKMetrics>,
    /// The pooled metrics of the top recommendations of every node, or of a sample of nodes in a large graph.
    pub per_node: TopKMetrics,
    /// Whether the graph is large enough for `per_node` or the metrics on the test pairs to be computed on samples.
    pub sampled: bool,
    /// The sampling strategy of the negatives in `test`.
    pub negatives: Negatives,
    /// The evaluation on the test pairs, with per-node precision and recall.
    pub test: Evaluation,
    /// The evaluation of the same test edges against hard negatives.
    pub hard: Evaluation,
    /// The evaluation on nodes without edges, if the method learned from node attributes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cold_start: Option<ColdStartEvaluation>,
    /// The evaluation by kind of pair, in a hold-out by time. The other metrics are then those of new pairs of the nodes
    /// that had events before the test period.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub forecast: Option<ForecastEvaluation>,
    /// The number of evaluated test edges.
    #[serde(skip)]
    pub(super) test_edge_count: usize,
}

/// The predictor of a [`HoldoutEvaluation`].
pub(super) struct HoldoutFit {
    pub predictor: Predictor,
    /// The validation and test links.
    pub held_out_links: Vec<Pair>,
}

impl HoldoutEvaluation {
    /// Splits `graph` by `split_options`, fits `method` on the training edges and validation pairs, and evaluates it on
    /// the test pairs.
    ///
    /// # Errors
    ///
    /// Returns an error if `split_options.test` is 0, `graph` cannot be split by `split_options`, fitting or scoring
    /// fails, or `run` is cancelled.
    pub fn new(graph: &Graph, method: Arc<dyn AnyMethod>, split_options: &SplitOptions, run: &Run) -> Result<Self> {
        Ok(Self::with_horizon(graph, method, split_options, None, run)?.0)
    }

    /// Like [`new`](Self::new). With a [`horizon`](crate::FitOptions::horizon), the test period has that length, and is by default
    /// the last. Also returns the evaluated predictor.
    pub(super) fn with_horizon(
        graph: &Graph,
        method: Arc<dyn AnyMethod>,
        split_options: &SplitOptions,
        horizon: Option<i64>,
        run: &Run,
    ) -> Result<(Self, HoldoutFit)> {
        const CUTOFFS: [usize; 3] = [10, 100, 1000];
        const MAX_TEST_PAIRS: usize = 100_000;
        let window_start = horizon.map(|horizon| find_window_start(graph, horizon)).transpose()?;
        let split_options = &SplitOptions { cutoff: split_options.cutoff.or(window_start), ..*split_options };
        let split = create_split_with_test(graph, split_options, run)?;
        let trial = match Trial::from_period(graph, &split, split_options, horizon, method.clone(), run)? {
            Some(trial) => trial,
            None => Trial::from_split(&split, method, run)?,
        };
        let strategy = split.strategy();
        let split_counts = split.compute_counts();
        drop(split);
        let Trial { predictor, test: test_set, other_links, test_fraction, forecast } = trial;
        let cold_start = if forecast.is_none() { ColdStartEvaluation::new(&predictor, graph, run)? } else { None };

        let test_links = Vec::from_iter(test_set.positives());
        let ground_truth = Answers::new(graph.schema(), test_links.iter().copied());
        let is_hit = |pair| ground_truth.contains(pair);
        let options = EvaluateOptions {
            known: &other_links,
            per_node: Some(DEFAULT_LIST_LENGTH),
            max_nodes: Some(top_k::MAX_NODES),
            ..EvaluateOptions::default()
        };
        let mut test_pairs = TestPairs::new(&predictor.index, &test_set, &options, run)?;
        test_pairs.pairs = test_pairs.pairs.subsample(MAX_TEST_PAIRS);
        let measurement = Measurement::new(&predictor, &test_pairs, &options, run)?;
        let baseline = Measurement::new(&predictor.create_baseline(run)?, &test_pairs, &options, run)?;
        let per_node = TopKMetrics::new(is_hit, &measurement.recommendations, &baseline.recommendations);
        let test = Evaluation::new(&predictor, &test_pairs, measurement, baseline, run)?;

        let cutoffs = &CUTOFFS[..CUTOFFS.partition_point(|&k| k <= test_links.len()).max(1)];
        let recommend_top = |predictor: &Predictor| {
            // No test link is the reverse of an edge, and `predict` lists those apart.
            let request = Request { excludes_reverses: true, ..Request::top(cutoffs[cutoffs.len() - 1]) };
            top_k::recommend_filtered(predictor, request, &test_links, &other_links, run)
        };
        let method_top = recommend_top(&predictor)?;
        let baseline_top = recommend_top(&predictor.create_baseline(run)?)?;
        let top = cutoffs
            .iter()
            .map(|&k| TopKMetrics::new(is_hit, take_prefix(&method_top, k), take_prefix(&baseline_top, k)));

        let hard_options = EvaluateOptions { per_node: None, ..options };
        let mut hard_pairs = TestPairs::new(&predictor.index, &test_set.subsample(MAX_TEST_PAIRS), &hard_options, run)?;
        hard_pairs.sample_negatives(graph, Negatives::Hard, run)?;
        let evaluation = Self {
            strategy,
            split: split_counts,
            test_fraction,
            top: top.collect(),
            per_node,
            sampled: graph.node_count() > top_k::MAX_NODES || test_set.len() > MAX_TEST_PAIRS,
            negatives: split_options.negatives,
            test,
            hard: predictor.evaluate_test_pairs(&hard_pairs, &hard_options, run)?,
            cold_start,
            forecast,
            test_edge_count: test_links.len(),
        };
        Ok((evaluation, HoldoutFit { predictor, held_out_links: [other_links, test_links].concat() }))
    }
}

fn take_prefix(recommendations: &[Scored], max_length: usize) -> &[Scored] {
    &recommendations[..max_length.min(recommendations.len())]
}

/// Splits `graph`, and returns an error if the split would have no test pairs.
pub(super) fn create_split_with_test(graph: &Graph, options: &SplitOptions, run: &Run) -> Result<Split> {
    if options.test == 0.0 && options.cutoff.is_none() {
        return Err(Error::setting(
            "test",
            "the fraction must be above 0, since metrics are computed on the test pairs",
        ));
    }
    Split::new(graph, options, run)
}
