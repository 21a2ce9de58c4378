//! Comparison of several methods on the same splits, over several seeds.

use std::{sync::Arc, time::Instant};

use pairlink_core::{AnyMethod, Error, Method, Result, Run, Settings};
use pairlink_eval::{Overlap, SplitOptions, average_precision};
use pairlink_graph::{Graph, LabelledPairs};
use pairlink_heuristics::Degree;
use pairlink_sample::Negatives;
use serde::{Serialize, Serializer};

use super::{
    EvaluateOptions, Metrics, SummaryStatistics, TextTable,
    holdout::create_split_with_test,
    measurement::Measurement,
    test_pairs::{TestPairs, describe_overlap},
    top_k,
};
use crate::{DEFAULT_LIST_LENGTH, FitOptions, Predictor, SplitFolder, predictor::labels, retrieval::index::Index};

/// The options of [`compare`].
#[derive(Clone, Copy, Debug)]
pub struct CompareOptions {
    /// The number of runs. Their seeds are consecutive, starting at the seed of the [`Run`].
    pub runs: usize,
    /// The options for splitting a graph. [`compare_on_split`] uses only `relation` and `strategy`.
    pub split: SplitOptions,
    /// The number of recommendations per node, for Recall@K. `None` skips that metric.
    pub per_node: Option<usize>,
    /// Whether to rank each held-out edge among all candidates, for the MRR.
    pub ranking: bool,
    /// Whether consecutive methods of one name are alternative settings. Each run then tests only the one with the highest
    /// AP on the validation pairs.
    pub selects_settings: bool,
}

impl CompareOptions {
    /// The maximum value of `runs`.
    pub const MAX_RUNS: usize = 10_000;
}

impl Default for CompareOptions {
    fn default() -> Self {
        Self {
            runs: 3,
            split: SplitOptions::default(),
            per_node: Some(DEFAULT_LIST_LENGTH),
            ranking: false,
            selects_settings: false,
        }
    }
}

/// The results of one method in a [`Comparison`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct MethodResults {
    /// The method's name.
    pub method: &'static str,
    /// The method's settings, in the first run.
    pub settings: Settings,
    /// For each run, the settings that were [selected](CompareOptions::selects_settings) among several values.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub selected_settings: Vec<Settings>,
    /// The statistics of each metric, by name. Every method has the same names: `auc`, `ap`, `f1`, `hard_auc`,
    /// optionally `class_accuracy`, `recall_at_K` and `mrr`, then the durations in seconds `train_s` and `test_s`.
    /// The names are serialised as keys.
    #[serde(flatten, serialize_with = "serialize_as_map")]
    pub metrics: Vec<(String, SummaryStatistics)>,
    /// All metrics of the first run, including its curves.
    #[serde(skip)]
    pub first_run: Metrics,
}

fn serialize_as_map<S: Serializer>(metrics: &[(String, SummaryStatistics)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(metrics.iter().map(|(name, statistics)| (name, statistics)))
}

/// The result of [`compare`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The number of runs.
    pub runs: usize,
    /// The number of test pairs that were excluded because they are training edges.
    pub overlap: Overlap,
    /// The methods in the order given, followed by the degree baseline if it was not among them.
    pub methods: Vec<MethodResults>,
}

/// Compares `methods` on a new split of `graph` for each seed. Every method gets the same splits.
///
/// # Errors
///
/// Returns an error if a value in `options` is out of range, `graph` cannot be split, a method fails to fit or score,
/// or `run` is cancelled.
pub fn compare(
    graph: &Graph,
    methods: &[Arc<dyn AnyMethod>],
    options: &CompareOptions,
    run: &Run,
) -> Result<Comparison> {
    compare_over_seeds(methods, options, run, |run| {
        let split = create_split_with_test(graph, &options.split, run)?;
        Ok(RunData { train: split.train, labels: None, valid: split.valid, test: split.test })
    })
}

/// Compares `methods` on one fixed `split`, so that only training differs between seeds.
///
/// # Errors
///
/// Returns an error if a value in `options` is out of range, no positive test pair is held out, a method fails to fit
/// or score, or `run` is cancelled.
pub fn compare_on_split(
    split: &SplitFolder,
    methods: &[Arc<dyn AnyMethod>],
    options: &CompareOptions,
    run: &Run,
) -> Result<Comparison> {
    let relation = options.split.relation;
    let test = split.test.iter().filter(|(pair, _)| relation.is_none_or(|relation| relation == pair.relation));
    let data = RunData { train: split.train.clone(), labels: None, valid: split.valid.clone(), test: test.collect() };
    compare_over_seeds(methods, options, run, |_| Ok(data.clone()))
}

/// Compares `methods` at learning [`labels`](FitOptions::labels), which are split anew for each seed. Every method is
/// given all of `graph`. The labels are split by the `valid`, `test` and `relation` of `options.split`.
///
/// # Errors
///
/// Returns an error if the fractions leave no labels for training or for testing, another value in `options` is out of
/// range, `labels` is invalid for `graph`, a method fails to fit or score, or `run` is cancelled.
pub fn compare_on_labels(
    graph: &Graph,
    labels: &LabelledPairs,
    methods: &[Arc<dyn AnyMethod>],
    options: &CompareOptions,
    run: &Run,
) -> Result<Comparison> {
    let SplitOptions { valid, test, relation, .. } = options.split;
    if !(valid >= 0.0 && test > 0.0 && valid + test < 1.0) {
        let message = format!("the fractions {valid} and {test} must leave labels to train on, and some to test on");
        return Err(Error::setting("valid and test", message));
    }
    let labels = labels::validate_labels(graph, Some(labels))?.unwrap_or_default();
    let full_index = Index::new(graph, Some(&labels))?;
    compare_over_seeds(methods, options, run, |run| {
        let (train_labels, [valid, test]) =
            labels::hold_out_labels(&full_index, &labels, relation, [valid, test], run)?;
        Ok(RunData { train: graph.clone(), labels: Some(train_labels), valid, test })
    })
}

/// The training, validation and test data of one run.
#[derive(Clone)]
struct RunData {
    train: Graph,
    /// The training labels, if labels are predicted.
    labels: Option<LabelledPairs>,
    valid: LabelledPairs,
    test: LabelledPairs,
}

fn compare_over_seeds(
    methods: &[Arc<dyn AnyMethod>],
    options: &CompareOptions,
    run: &Run,
    create_run_data: impl Fn(&Run) -> Result<RunData>,
) -> Result<Comparison> {
    Error::check_range("runs", options.runs, 1..=CompareOptions::MAX_RUNS)?;
    let mut methods = methods.to_vec();
    if methods.iter().all(|method| method.name() != Degree::NAME) {
        methods.push(Arc::new(Degree::default()));
    }
    let task = run.start_task("comparing", options.runs * methods.len());
    let methods =
        Vec::from_iter(methods.chunk_by(|left, right| options.selects_settings && left.name() == right.name()));
    let mut results_by_method = vec![Vec::new(); methods.len()];
    let mut overlap = Overlap::default();
    for seed_offset in 0..options.runs as u64 {
        let run = &run.clone().with_seed(run.seed().wrapping_add(seed_offset));
        let RunData { train, labels, valid, test } = create_run_data(run)?;
        let index = Index::new(&train, labels.as_ref())?;
        let validation_links = Vec::from_iter(valid.positives());
        let base_options = EvaluateOptions { known: &validation_links, ..EvaluateOptions::default() };
        let hard_options = EvaluateOptions { negatives: Some(Negatives::Hard), ..base_options };
        let full_options = EvaluateOptions {
            per_node: options.per_node,
            max_nodes: Some(top_k::MAX_NODES),
            ranking: options.ranking,
            ..base_options
        };
        let hard_pairs = TestPairs::new(&index, &test, &hard_options, run)?;
        let test_pairs = TestPairs::new(&index, &test, &base_options, run)?;
        overlap = test_pairs.overlap;
        let fit_options = FitOptions {
            valid: Some(&valid).filter(|valid| !valid.is_empty()),
            labels: labels.as_ref(),
            relation: options.split.relation,
            strategy: options.split.strategy,
            ..FitOptions::default()
        };
        for (alternatives, results) in methods.iter().zip(&mut results_by_method) {
            task.set_status(alternatives[0].name());
            let start = Instant::now();
            let predictor = match alternatives {
                [method] => Predictor::fit(&train, method.clone(), &fit_options, run)?,
                _ => fit_best_alternative(&train, alternatives, &fit_options, run)?,
            };
            let train_seconds = start.elapsed().as_secs_f64();
            let metrics = Measurement::new(&predictor, &test_pairs, &full_options, run)?.metrics;
            let hard_auc = Measurement::new(&predictor, &hard_pairs, &base_options, run)?.metrics.quality.auc;
            let test_seconds = start.elapsed().as_secs_f64() - train_seconds;
            results.push(RunResult {
                settings: predictor.method().settings(),
                metrics,
                hard_auc,
                train_seconds,
                test_seconds,
            });
            task.advance(alternatives.len());
        }
    }
    let methods =
        methods.iter().zip(results_by_method).map(|(alternatives, results)| summarise_runs(alternatives, results));
    Ok(Comparison { runs: options.runs, overlap, methods: methods.collect() })
}

/// Fits each of `alternatives`, and returns the first with the highest AP on the validation pairs.
fn fit_best_alternative(
    graph: &Graph,
    alternatives: &[Arc<dyn AnyMethod>],
    options: &FitOptions,
    run: &Run,
) -> Result<Predictor> {
    let valid = options
        .valid
        .ok_or_else(|| Error::setting("grid", "settings are chosen on validation pairs, and there are none"))?;
    let mut best = None;
    for method in alternatives {
        let predictor = Predictor::fit(graph, method.clone(), options, run)?;
        let pairs = TestPairs::new(&predictor.index, valid, &EvaluateOptions::default(), run)?.pairs;
        let precision = average_precision(&predictor.compute_raw_scores(pairs.pairs(), run)?, pairs.labels())?;
        best = best.filter(|&(best_precision, _)| best_precision >= precision).or(Some((precision, predictor)));
    }
    best.map(|(_, predictor)| predictor).ok_or_else(|| Error::setting("grid", "it has no values"))
}

/// The result of one method in one run.
#[derive(Clone)]
struct RunResult {
    settings: Settings,
    metrics: Metrics,
    hard_auc: f64,
    train_seconds: f64,
    test_seconds: f64,
}

impl RunResult {
    /// Returns the name and value of each compared metric, in column order.
    fn list_values(&self) -> Vec<(String, f64)> {
        let Metrics { quality, class_accuracy, per_node, ranking, .. } = &self.metrics;
        let mut values = vec![
            ("auc".to_owned(), quality.auc),
            ("ap".to_owned(), quality.ap),
            ("f1".to_owned(), quality.f1),
            ("hard_auc".to_owned(), self.hard_auc),
        ];
        values.extend(class_accuracy.map(|accuracy| ("class_accuracy".to_owned(), accuracy)));
        values.extend(per_node.iter().map(|per_node| (format!("recall_at_{}", per_node.k), per_node.recall)));
        values.extend(ranking.iter().map(|ranking| ("mrr".to_owned(), ranking.mrr)));
        values.extend([("train_s".to_owned(), self.train_seconds), ("test_s".to_owned(), self.test_seconds)]);
        values
    }
}

fn summarise_runs(alternatives: &[Arc<dyn AnyMethod>], mut results: Vec<RunResult>) -> MethodResults {
    let values_by_run = Vec::from_iter(results.iter().map(RunResult::list_values));
    let statistics = values_by_run[0].iter().enumerate().map(|(metric_index, (name, _))| {
        (name.clone(), SummaryStatistics::new(values_by_run.iter().map(|values| values[metric_index].1).collect()))
    });
    let is_varied =
        |(key, value): &(String, _)| alternatives.iter().any(|method| method.settings().get(key) != Some(value));
    let selections =
        results.iter().map(|result| Settings::from_iter(result.settings.clone().into_iter().filter(is_varied)));
    let selected_settings = selections.filter(|settings| !settings.is_empty()).collect();
    let RunResult { settings, metrics: first_run, .. } = results.swap_remove(0);
    MethodResults {
        method: alternatives[0].name(),
        settings,
        selected_settings,
        metrics: statistics.collect(),
        first_run,
    }
}

impl Comparison {
    /// Returns the names of the compared metrics, in column order.
    pub fn list_metric_names(&self) -> impl Iterator<Item = &str> {
        self.methods.iter().take(1).flat_map(|results| &results.metrics).map(|(name, _)| name.as_str())
    }

    /// Returns a table with a row for each method, and the mean and standard deviation of each metric.
    pub fn create_table(&self) -> TextTable {
        let format_cell = |(name, statistics): &(String, SummaryStatistics)| match statistics.sd {
            _ if name.ends_with("_s") => format!("{:.2}", statistics.mean),
            Some(sd) => format!("{:.3} ± {sd:.3}", statistics.mean),
            None => format!("{:.3}", statistics.mean),
        };
        let format_row = |results: &MethodResults| {
            [results.method.to_owned()].into_iter().chain(results.metrics.iter().map(format_cell)).collect()
        };
        let header = ["method"].into_iter().chain(self.list_metric_names()).map(str::to_owned).collect();
        TextTable { header, rows: self.methods.iter().map(format_row).collect() }
    }

    /// Returns notes that explain the table's columns and count the excluded test pairs.
    pub fn list_notes(&self) -> Vec<String> {
        let aggregation = match self.runs {
            1 => "metrics of one run".to_owned(),
            run_count => format!("mean and standard deviation over {run_count} runs"),
        };
        let legend =
            format!("{aggregation}; hard_auc is against hard (nearby) negatives; train_s and test_s are seconds");
        let selections = self.methods.iter().filter(|results| !results.selected_settings.is_empty()).map(|results| {
            let runs = Vec::from_iter(
                results
                    .selected_settings
                    .iter()
                    .map(|settings| serde_json::Value::Object(settings.clone()).to_string()),
            );
            format!("chosen for {} by AP on the validation pairs of each run: {}", results.method, runs.join(", "))
        });
        [legend].into_iter().chain(selections).chain(describe_overlap(&self.overlap)).collect()
    }
}
