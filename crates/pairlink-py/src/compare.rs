//! Comparing methods, in one call or in one call for each method and seed.

use std::{collections::BTreeMap, sync::Arc};

use pairlink::{
    AnyMethod, Error, Result, SplitFolder,
    graph::read::ReadOptions,
    report::{CompareOptions, Comparison, SummaryStatistics},
    workflow::{
        compare::{CompareData, compare_methods},
        input::read_split_directory,
        method::create_methods,
        tables,
        text_model::apply_text_model,
    },
};
use pyo3::prelude::*;

use crate::{
    call::{Call, Job},
    input::{GraphInput, Input},
    options::SplitArgs,
    table::Table,
};

/// For each method and each of its metrics, the value in each run.
type MetricValues = Vec<(String, Vec<(String, Vec<f64>)>)>;

struct CompareArgs {
    methods: Vec<Arc<dyn AnyMethod>>,
    options: CompareOptions,
    read_options: ReadOptions,
    text_model: Option<String>,
    split: SplitArgs,
}

impl CompareArgs {
    fn new(methods: &[String], job: &mut Job) -> Result<Self> {
        let keywords = &mut job.keywords;
        let default = CompareOptions::default();
        let runs = keywords.take_or("runs", default.runs)?;
        let per_node = keywords.take("per_node")?.or(default.per_node).filter(|&length| length > 0);
        let ranking = keywords.take_or("ranking", default.ranking)?;
        let read_options = keywords.take_graph_options()?;
        let text_model = keywords.take("text_model")?;
        let split = keywords.take_split_args()?;
        let grid = Vec::from_iter(keywords.take_or("grid", BTreeMap::new())?);
        let methods = create_methods(methods, &keywords.take_settings()?, &grid, &job.run, &*job.messages)?;
        let options =
            CompareOptions { runs, per_node, ranking, split: split.options, selects_settings: !grid.is_empty() };
        Ok(Self { methods, options, read_options, text_model, split })
    }

    /// Reads `input` if it is an existing split: a directory, or edges with validation and test pairs.
    fn read_existing_split(&self, input: &GraphInput, job: &Job) -> Result<Option<SplitFolder>> {
        let source = input.to_graph_source(&self.read_options);
        let notes = &*job.messages;
        match (&input.edges, &input.valid, &input.test) {
            (Input::File(directory), ..) if directory.is_dir() => {
                if source.nodes.is_some() {
                    return Err(Error::setting("nodes", "must be a file if the edges are a split directory"));
                }
                read_split_directory(directory, source.node_vectors, &source.options, notes).map(Some)
            }
            (_, Some(valid), Some(test)) => {
                let train = source.read(&job.run, notes)?.graph;
                let valid = source.read_held_out_pairs(valid.as_source(), &train, None, notes)?;
                let test = source.read_held_out_pairs(test.as_source(), &train, None, notes)?;
                Ok(Some(SplitFolder::new(train, valid, test)))
            }
            _ => Ok(None),
        }
    }

    fn run_comparison(&self, input: &GraphInput, job: &Job) -> Result<Comparison> {
        let relation = self.split.relation.as_deref();
        let notes = &*job.messages;
        let cutoff = self.split.cutoff.as_deref().map(|text| (text, self.read_options.date_order));
        let compare_on =
            |data: CompareData| compare_methods(data, &self.methods, relation, cutoff, &self.options, &job.run, notes);
        let add_vectors = |graph| apply_text_model(graph, self.text_model.as_deref(), &job.run, notes);
        if let Some(mut split) = self.read_existing_split(input, job)? {
            if input.labels.is_some() {
                return Err(Error::setting("labels", "they need edges, and not a split"));
            }
            split.train = add_vectors(split.train)?;
            return compare_on(CompareData::Split(&split));
        }
        if input.labels.is_some() && self.split.has_edge_only_options {
            return Err(Error::setting("labels", "cannot be combined with hold_out or negatives"));
        }
        let labels = input.labels.as_ref().map(Input::as_source);
        let (graph, labels) =
            input.to_graph_source(&self.read_options).read_with_labels(labels, relation, &job.run, notes)?;
        compare_on(CompareData::from_graph(&add_vectors(graph)?, labels.as_ref()))
    }
}

/// Validates the keywords of a comparison, and lists its parts as pairs of a method index and a run index.
#[pyfunction]
pub fn comparison_parts(call: Call, methods: Vec<String>) -> PyResult<Vec<(usize, u64)>> {
    call.run(move |job| {
        let runs = CompareArgs::new(&methods, job)?.options.runs;
        Error::check_range("runs", runs, 1..=CompareOptions::MAX_RUNS)?;
        Ok((0..methods.len().max(1)).flat_map(|method| (0..runs as u64).map(move |run| (method, run))).collect())
    })
}

/// Returns the metrics of the complete comparison, or of one `part` and the baseline.
#[pyfunction]
pub fn compare(
    call: Call,
    input: GraphInput,
    methods: Vec<String>,
    part: Option<(usize, u64)>,
) -> PyResult<MetricValues> {
    call.run(move |job| {
        let mut arguments = CompareArgs::new(&methods, job)?;
        if let Some((method_index, run_index)) = part {
            let selects_settings = arguments.options.selects_settings;
            let mut alternatives =
                arguments.methods.chunk_by(|left, right| selects_settings && left.name() == right.name());
            arguments.methods = alternatives.nth(method_index).unwrap_or_default().to_vec();
            arguments.options.runs = 1;
            job.run = job.run.clone().with_seed(job.run.seed().wrapping_add(run_index));
        }
        let comparison = arguments.run_comparison(&input, job)?;
        let extract_values = |metrics: Vec<(_, SummaryStatistics)>| {
            metrics.into_iter().map(|(name, statistics)| (name, statistics.values)).collect()
        };
        Ok(comparison
            .methods
            .into_iter()
            .map(|result| (result.method.to_owned(), extract_values(result.metrics)))
            .collect())
    })
}

/// Summarises the values that [`compare`] returns as a table.
#[pyfunction]
pub fn comparison_table(figures: MetricValues) -> Table {
    let summarise_metrics = |metrics: Vec<_>| {
        Vec::from_iter(metrics.into_iter().map(|(name, values)| (name, SummaryStatistics::new(values))))
    };
    let methods = Vec::from_iter(figures.into_iter().map(|(method, metrics)| (method, summarise_metrics(metrics))));
    tables::build_comparison_table(methods.iter().map(|(method, metrics)| (method.as_str(), &metrics[..]))).into()
}
