//! Reading graphs, labels, pairs and splits, with a note on how each was read.

use std::path::Path;

use pairlink_core::{Error, LabelSupport, Result, Run};
use pairlink_graph::{
    self as graph, Graph, Hint, LabelledPairs, Message, Pair, message,
    read::{Column, Frame, LoadedGraph, LoadedPairs, ReadErrorKind, ReadOptions, Source},
};

use super::{names::read_relation_names, node_vectors::add_reported_vectors};
use crate::{
    Predictor, hints,
    workflow::{NoteSink, split_directory::SplitFolder},
};

/// The location and format of a graph.
#[derive(Clone, Debug)]
pub struct GraphSource<'a> {
    /// The edges.
    pub edges: Source<'a>,
    /// A table of nodes, which replaces [`ReadOptions::nodes`].
    pub nodes: Option<&'a Frame>,
    /// A file of vectors, which become [an attribute](super::add_node_vectors).
    pub node_vectors: Option<&'a Path>,
    /// The options for `edges`. Only the encoding also applies to labels and held-out pairs.
    pub options: ReadOptions,
}

impl<'a> GraphSource<'a> {
    /// Creates the source for the edge file at `path`.
    pub fn from_file(path: &'a Path, options: ReadOptions) -> Self {
        Self { edges: Source::File(path), nodes: None, node_vectors: None, options }
    }

    /// Reads the graph. If the edges are the training part of a split directory, its node file is the default.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`Source::graph`], or [`Error::Cancelled`] if `run` was cancelled during reading.
    pub fn read(&self, run: &Run, notes: &dyn NoteSink) -> Result<LoadedGraph> {
        let mut options = self.options.clone();
        if let Source::File(path) = self.edges {
            options.nodes = options.nodes.or_else(|| SplitFolder::find_node_file(path));
        }
        let mut loaded = self.edges.graph(self.nodes, &options)?;
        loaded.graph = add_reported_vectors(loaded.graph, self.node_vectors, &mut loaded.attribute_report, notes)?;
        notes.log_read_summary(
            [&loaded.summary].into_iter().chain(&loaded.attribute_report.format_line()),
            &loaded.notes,
        );
        if options.relation_names.is_some() {
            let names = read_relation_names(loaded.graph.schema(), &options, notes)?;
            loaded.graph = loaded.graph.with_relation_names(names);
        }
        run.check_cancelled()?;
        Ok(loaded)
    }

    /// Reads the graph and, if given, its `labels`. `default_class` applies to rows without a class.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`read`](Self::read) and [`Source::labels`].
    pub fn read_with_labels(
        &self,
        labels: Option<Source>,
        default_class: Option<&str>,
        run: &Run,
        notes: &dyn NoteSink,
    ) -> Result<(Graph, Option<LabelledPairs>)> {
        let graph = self.read(run, notes)?.graph;
        let Some(labels) = labels else { return Ok((graph, None)) };
        let options = derive_secondary_options(&self.options, default_class);
        let loaded =
            labels.labels(graph, &options).map_err(|error| add_unknown_node_hint(error, suggest_node_file()))?;
        notes.log_read_summary([&loaded.summary], &loaded.notes);
        Ok((loaded.graph, Some(loaded.labels)))
    }

    /// Reads pairs that were held out of `graph`. `default_relation` applies to rows without a relation. Without a
    /// label column, every pair is a positive.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`Source::pairs`].
    pub fn read_held_out_pairs(
        &self,
        source: Source,
        graph: &Graph,
        default_relation: Option<&str>,
        notes: &dyn NoteSink,
    ) -> Result<LabelledPairs> {
        let options = derive_secondary_options(&self.options, default_relation);
        Ok(read_pairs(source, graph, &options, suggest_node_file(), notes)?.to_labelled_or_positive())
    }
}

/// The location and format of pairs of a predictor's nodes.
#[derive(Clone, Debug)]
pub struct PairSource<'a> {
    /// The pairs.
    pub pairs: Source<'a>,
    /// The relation of rows without one; by default the [predicted relation](Predictor::relation).
    pub relation: Option<&'a str>,
    /// The options for `pairs`.
    pub options: ReadOptions,
}

impl PairSource<'_> {
    /// Returns the source for a use that needs no labels, in which ratings may be missing.
    pub(crate) fn without_ratings(&self) -> Self {
        Self { options: ReadOptions { rating: Column::Absent, ..self.options.clone() }, ..self.clone() }
    }

    /// Like [`read`](Self::read), with the pairs' times if `predictor` was fitted to predict later events.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`Source::pairs`].
    pub fn read_with_times(&self, predictor: &Predictor, notes: &dyn NoteSink) -> Result<LoadedPairs> {
        let end_time = predictor.training_end_time();
        let options = ReadOptions { reads_pair_times: end_time.is_some(), ..self.options.clone() };
        let mut pairs = Self { options, ..self.clone() }.read(predictor, notes)?;
        let graph = predictor.graph();
        if let Some(&latest_time) = pairs.times.iter().flatten().max() {
            let convert_time = graph
                .create_time_converter(latest_time, graph.schema().time_scale().unwrap_or(1))
                .map_err(Error::InvalidOptions)?;
            pairs.times.iter_mut().flatten().for_each(|time| *time = convert_time(*time));
        }
        let early_count = pairs.times.iter().flatten().filter(|&&time| Some(time) <= end_time).count();
        if early_count > 0
            && predictor.method().label_support() != LabelSupport::Calibrates
            && predictor.has_event_model()
        {
            notes.log_warning(message![
                format!("{early_count} of the pairs are within the training period: their features use only earlier events, but the model's weights were fitted on later ones; train with "),
                hints::CUTOFF,
                " to test on them"
            ]);
        }
        Ok(pairs)
    }

    /// Reads the pairs, and resolves their names in the graph of `predictor`.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`Source::pairs`].
    pub fn read(&self, predictor: &Predictor, notes: &dyn NoteSink) -> Result<LoadedPairs> {
        let graph = predictor.graph();
        let relation = self.relation.or(predictor.relation().map(|id| graph.schema().relation_name(id)));
        let options = ReadOptions { default_relation: relation.map(str::to_owned), ..self.options.clone() };
        let hint = message![
            Hint::SKIP_UNKNOWN,
            " skips such rows, and ",
            hints::GRAPH,
            " or ",
            Hint::NODES,
            " gives the model new nodes"
        ];
        read_pairs(self.pairs, graph, &options, hint, notes)
    }
}

/// Reads the split in `directory` and any `node_vectors`, and logs how each part was read.
///
/// # Errors
///
/// Returns an error if a part is missing or cannot be read.
pub fn read_split_directory(
    directory: &Path,
    node_vectors: Option<&Path>,
    options: &ReadOptions,
    notes: &dyn NoteSink,
) -> Result<SplitFolder> {
    let mut split = SplitFolder::read(directory, options)?;
    let mut report = Default::default();
    split.train = add_reported_vectors(split.train, node_vectors, &mut report, notes)?;
    split.summaries.extend(report.format_line());
    notes.log_read_summary(&split.summaries, &split.notes);
    Ok(split)
}

/// Reads the positives of `sources`. Skips rows with an unknown node, which cannot be a candidate anyway.
pub(crate) fn read_excluded_links<'a>(
    sources: impl IntoIterator<Item = Source<'a>>,
    predictor: &Predictor,
    relation: Option<&str>,
    main_options: &ReadOptions,
    notes: &dyn NoteSink,
) -> Result<Vec<Pair>> {
    let mut links = Vec::new();
    for pairs in sources {
        let options =
            ReadOptions { skip_unknown: true, rating: Column::Absent, ..derive_secondary_options(main_options, None) };
        links.extend(PairSource { pairs, relation, options }.read(predictor, notes)?.positives());
    }
    Ok(links)
}

fn read_pairs(
    source: Source,
    graph: &Graph,
    options: &ReadOptions,
    unknown_node_hint: Message,
    notes: &dyn NoteSink,
) -> Result<LoadedPairs> {
    let loaded =
        source.pairs(graph.schema(), options).map_err(|error| add_unknown_node_hint(error, unknown_node_hint))?;
    notes.log_read_summary([&loaded.summary], &loaded.notes);
    Ok(loaded)
}

/// Returns the options for an input other than the main one, with which it shares only the encoding.
fn derive_secondary_options(main_options: &ReadOptions, default_relation: Option<&str>) -> ReadOptions {
    ReadOptions {
        encoding: main_options.encoding.clone(),
        default_relation: default_relation.map(str::to_owned),
        ..ReadOptions::default()
    }
}

/// Returns the hint for a node that is in the labels or held-out pairs but not in the edges.
fn suggest_node_file() -> Message {
    message![
        "if the node exists but has no edge, list it in a file with a column `id`, and give that as ",
        Hint::NODES,
        "; `split` writes one, nodes.tsv"
    ]
}

/// Appends `hint` to `error` if that reports an unknown node.
fn add_unknown_node_hint(error: graph::Error, hint: Message) -> Error {
    match &error {
        graph::Error::Read(read) if matches!(&read.kind, ReadErrorKind::Unknown(unknown) if unknown.kind == "node") => {
            Error::InvalidOptions(message![error.to_message(), " (", hint, ")"])
        }
        _ => error.into(),
    }
}
