//! Comparing methods on a graph, on labels or on an existing split.

use std::sync::Arc;

use pairlink_core::{AnyMethod, Error, Result, Run};
use pairlink_eval::SplitOptions;
use pairlink_graph::{Graph, LabelledPairs, message, read::DateOrder};

use crate::{
    hints,
    report::{self, CompareOptions, Comparison},
    workflow::{NoteSink, input, split_directory::SplitFolder, time},
};

/// The data on which methods are compared.
#[derive(Clone, Copy, Debug)]
pub enum CompareData<'a> {
    /// A graph whose edges are split for each run.
    Edges(&'a Graph),
    /// A graph, and labels that are split for each run.
    Labels(&'a Graph, &'a LabelledPairs),
    /// One split for all runs.
    Split(&'a SplitFolder),
}

impl<'a> CompareData<'a> {
    /// Selects `labels` if there are any, and otherwise the edges of `graph`.
    pub fn from_graph(graph: &'a Graph, labels: Option<&'a LabelledPairs>) -> Self {
        labels.map_or(Self::Edges(graph), |labels| Self::Labels(graph, labels))
    }
}

/// Compares `methods`, and logs the notes of the comparison. The name `relation` and the text of `cutoff` replace
/// those of `options.split`.
///
/// # Errors
///
/// Returns an error if `relation` is unknown, or the errors of [`report::compare`].
pub fn compare_methods(
    data: CompareData,
    methods: &[Arc<dyn AnyMethod>],
    relation: Option<&str>,
    cutoff: Option<(&str, Option<DateOrder>)>,
    options: &CompareOptions,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<Comparison> {
    let (graph, valid) = match data {
        CompareData::Edges(graph) | CompareData::Labels(graph, _) => (graph, None),
        CompareData::Split(split) => (&split.train, Some(&split.valid)),
    };
    let relation = input::resolve_relation(graph.schema(), relation)?;
    input::log_redundant_relations(graph, relation, valid, notes);
    if cutoff.is_some() && !matches!(data, CompareData::Edges(_)) {
        return Err(Error::InvalidOptions(message![hints::CUTOFF, " applies to neither labels nor an existing split"]));
    }
    let cutoff = cutoff.map_or(Ok(None), |(text, date_order)| time::parse_cutoff(Some(text), graph, date_order))?;
    let options = CompareOptions { split: SplitOptions { relation, cutoff, ..options.split }, ..*options };
    let comparison = match data {
        CompareData::Edges(graph) => report::compare(graph, methods, &options, run),
        CompareData::Labels(graph, labels) => report::compare_on_labels(graph, labels, methods, &options, run),
        CompareData::Split(split) => report::compare_on_split(split, methods, &options, run),
    }?;
    notes.log_report_notes(comparison.list_notes());
    Ok(comparison)
}
