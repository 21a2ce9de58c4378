//! Scoring, evaluating, recommending and explaining with a fitted predictor.

use pairlink_auto::FeatureTable;
use pairlink_core::{Error, Result, Run};
use pairlink_graph::{
    Endpoint, message,
    read::{LoadedPairs, ReadOptions, Source},
};

use crate::{
    PairExplanation, Predictor, Request, RetrievalRecall, Scope, Scored, format, hints,
    predictor::resolve_node,
    report::{EvaluateOptions, Evaluation},
    workflow::{
        NoteSink,
        input::{self, PairSource, RecommendArgs},
        tables::{self, ResultTable, ScoreColumns},
    },
};

/// Reads and scores `pairs`, and returns them with the columns that scoring adds. `prior` is the fraction of links
/// among the pairs, for which the probabilities are adjusted.
///
/// Logs what the probabilities mean, and warns if some pairs are training data.
///
/// # Errors
///
/// Returns an error if the pairs cannot be read, `prior` is out of range, or scoring fails.
pub fn score_pairs<'a>(
    predictor: &'a Predictor,
    pairs: &PairSource,
    prior: Option<f64>,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<(LoadedPairs, ScoreColumns<'a>)> {
    let placeholder_class = input::select_placeholder_class(predictor, pairs.relation);
    let pairs = PairSource { relation: pairs.relation.or(placeholder_class), ..pairs.without_ratings() }
        .read_with_times(predictor, notes)?;
    let needs_class = placeholder_class.is_some() && !pairs.has_relations;
    let columns = ScoreColumns::new(predictor, &pairs, needs_class, prior, run)?;

    let base_rate = columns.get_base_rate()?;
    let prior_suffix = prior.map(|_| message![", by ", hints::PRIOR]).unwrap_or_default();
    let has_event_scores = pairs.times.is_some() && predictor.has_event_model();
    let description = if has_event_scores {
        format::describe_event_probability(base_rate)
    } else {
        format::describe_probability(predictor, base_rate)
    };
    notes.log_info(message![description, prior_suffix]);
    let known_count =
        if pairs.times.is_some() || predictor.horizon().is_some() { 0 } else { columns.count_known_pairs() };
    if known_count > 0 {
        let has_classes = predictor.graph().schema().has_classes();
        let (container, items) = if has_classes {
            ("model", "labels")
        } else {
            ("model's graph", if predictor.graph().dislikes().is_some() { "edges or dislikes" } else { "edges" })
        };
        notes.log_warning(format!(
            "the {container} already has {known_count} of the pairs as {items}, so they are not held out"
        ));
    }
    Ok((pairs, columns))
}

/// Reads `pairs`, evaluates `predictor` on them, and logs the notes of the evaluation. The positives of
/// `known_sources` replace `options.known`.
///
/// # Errors
///
/// Returns an error if an input cannot be read, or the errors of [`Predictor::evaluate`].
pub fn evaluate_pairs<'a>(
    predictor: &Predictor,
    pairs: &PairSource,
    known_sources: impl IntoIterator<Item = Source<'a>>,
    options: &EvaluateOptions,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<Evaluation> {
    let test_pairs = pairs.read_with_times(predictor, notes)?;
    let known = &input::read_excluded_links(known_sources, predictor, pairs.relation, &pairs.options, notes)?;
    let options = &EvaluateOptions { known, ..*options };
    let labelled_pairs = test_pairs.to_labelled_or_positive();
    let evaluation = match test_pairs.to_events() {
        Some(events) => {
            let select_events = |label| {
                Vec::from_iter(
                    events.iter().zip(labelled_pairs.labels()).filter(|entry| *entry.1 == label).map(|entry| *entry.0),
                )
            };
            predictor.evaluate_events(&select_events(true), &select_events(false), options, run)?
        }
        None => predictor.evaluate(&labelled_pairs, options, run)?,
    };
    if evaluation.uses_times && !known.is_empty() {
        notes.log_warning(message![
            "known links may have further events, so they stay among the negatives; to add them as history, use ",
            hints::GRAPH
        ]);
    }
    notes.log_report_notes(evaluation.list_notes());
    Ok(evaluation)
}

/// Resolves `arguments` to a request that excludes the positives of `excluded_sources`, and logs what the
/// probabilities mean. Of `read_options`, only the encoding applies.
///
/// # Errors
///
/// Returns an error if `arguments` conflict or contain an unknown name, or if an input cannot be read.
pub fn prepare_request<'a>(
    predictor: &Predictor,
    arguments: &RecommendArgs,
    excluded_sources: impl IntoIterator<Item = Source<'a>>,
    read_options: &ReadOptions,
    notes: &dyn NoteSink,
) -> Result<Request> {
    let request = arguments.to_request(predictor.graph().schema())?;
    let relation = arguments.relation.as_deref();
    let exclude = input::read_excluded_links(excluded_sources, predictor, relation, read_options, notes)?;
    notes.log_info(format::describe_probability(predictor, predictor.base_rate()));
    Ok(Request { exclude, ..request })
}

/// Passes each recommendation to `consume`, and returns the estimated recall if retrieval was approximate. If there
/// is no recommendation, warns with the reason.
///
/// # Errors
///
/// Returns the first error of `consume`, or the errors of [`Predictor::recommend`].
pub fn stream_recommendations<E: From<Error> + Send>(
    predictor: &Predictor,
    request: &Request,
    run: &Run,
    notes: &dyn NoteSink,
    mut consume: impl FnMut(Scored) -> Result<(), E> + Send,
) -> Result<Option<RetrievalRecall>, E> {
    let mut is_empty = true;
    let recall = predictor.recommend_with_recall(request, run, |scored| {
        is_empty = false;
        consume(scored)
    })?;
    // The result for a subset of the sources, such as one worker's, may be empty when the complete result is not.
    if is_empty && (request.sources.is_none() || request.scope == Scope::Nodes) {
        notes.log_warning(predictor.explain_empty_result(request));
    }
    Ok(recall)
}

/// Explains the pair of the nodes named `source` and `target`. If the predictor has several classes and `relation` is
/// `None`, explains the most probable class and logs that.
///
/// # Errors
///
/// Returns an error if a name is unknown, a required `relation` is missing, or scoring fails.
pub fn explain_pair(
    predictor: &Predictor,
    source: &str,
    target: &str,
    relation: Option<&str>,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<PairExplanation> {
    let placeholder_class = input::select_placeholder_class(predictor, relation);
    let mut pair = predictor.pair(source, target, placeholder_class.or(relation))?;
    if placeholder_class.is_some() {
        pair = predictor.classify(&[pair], run)?[0][0].pair;
        notes.log_info(message![
            format!(
                "this is the pair's most probable {}; ",
                if predictor.graph().schema().has_classes() { "class" } else { "relation" }
            ),
            hints::RELATION,
            " selects another"
        ]);
    }
    predictor.explain(pair, run)
}

/// Reads `pairs`, and returns them with their features, which are as of their times if they have any.
///
/// # Errors
///
/// Returns an error if the pairs cannot be read, or the errors of [`Predictor::compute_features`].
pub fn compute_pair_features(
    predictor: &Predictor,
    pairs: &PairSource,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<(LoadedPairs, FeatureTable)> {
    let pairs = pairs.without_ratings().read_with_times(predictor, notes)?;
    let features = pairs.to_events().map_or_else(
        || predictor.compute_features(&pairs.pairs, run),
        |events| predictor.compute_event_features(&events, run),
    )?;
    Ok((pairs, features))
}

/// Returns the `count` least plausible edges, or all of them.
///
/// # Errors
///
/// Returns the errors of [`Predictor::audit`].
pub fn audit_edges<'a>(
    predictor: &'a Predictor,
    count: usize,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<ResultTable<'a>> {
    let scored_edges = predictor.audit(run)?;
    notes.log_info("each edge is scored with itself hidden; probability is what it would get if it were missing");
    Ok(tables::build_pair_table(predictor.graph().schema(), &scored_edges[..count.min(scored_edges.len())]))
}

/// Returns the `count` nodes that are most similar to the node `name`. With separate ids, `as_target` selects its column.
///
/// # Errors
///
/// Returns an error if `name` is unknown or ambiguous.
pub fn find_similar_nodes<'a>(
    predictor: &'a Predictor,
    name: &str,
    as_target: bool,
    count: usize,
    notes: &dyn NoteSink,
) -> Result<ResultTable<'a>> {
    let schema = predictor.graph().schema();
    let node = resolve_node(schema, name, as_target.then_some(Endpoint::Target))?;
    if !as_target && schema.column(node) == Some(Endpoint::Source) && schema.find_node(name, Endpoint::Target).is_some()
    {
        notes.log_warning(message![
            format!("both columns have the id {name:?}, and this is the source; "),
            hints::AS_TARGET,
            " selects the other"
        ]);
    }
    let similar_nodes = predictor.find_similar_nodes(node, count)?;
    if similar_nodes.is_empty() && count > 0 {
        notes.log_warning(format!("no node of the same type shares a neighbour with {name:?}"));
    }
    Ok(tables::build_similarity_table(schema, schema.column(node).unwrap_or(Endpoint::Source), &similar_nodes))
}
