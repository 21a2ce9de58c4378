//! The validation pairs of a fit: those that were given, or else held-out edges or labels.

use std::{cmp::Reverse, ops::RangeInclusive};

use pairlink_core::{Error, Result, Run};
use pairlink_eval::{HoldOut, Strategy, Unit};
use pairlink_graph::{Graph, LabelledPairs, Pair, RelationId};
use pairlink_sample::{NegativeSampler, Negatives};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::{
    FitOptions,
    predictor::{implied_edges::count_implied_edges, labels},
    retrieval::index::{Index, PredictionTask},
};

/// The data of one fit, divided into training and validation parts.
pub(super) struct TrainingSplit {
    /// The training graph.
    pub graph: Graph,
    /// The training labels, if labels are predicted.
    pub labels: Option<LabelledPairs>,
    /// The validation pairs.
    pub valid: LabelledPairs,
}

/// Uses `options.valid` as the validation pairs if it is given, and otherwise holds out `labels` or edges of `index`.
pub(super) fn split_data(
    index: &Index,
    labels: Option<&LabelledPairs>,
    options: &FitOptions,
    run: &Run,
) -> Result<TrainingSplit> {
    let graph = &index.graph;
    match (options.valid, labels) {
        (Some(valid), _) => {
            let valid = prepare_validation_pairs(index, valid, options.relation, run)?;
            Ok(TrainingSplit { graph: graph.clone(), labels: labels.cloned(), valid })
        }
        (None, Some(labels)) => {
            let (training_labels, [valid]) =
                labels::hold_out_labels(index, labels, options.relation, [FitOptions::VALIDATION_FRACTION], run)?;
            Ok(TrainingSplit { graph: graph.clone(), labels: Some(training_labels), valid })
        }
        (None, None) => {
            let (training_graph, links) = hold_out_edges(graph, options, run)?;
            Ok(TrainingSplit { graph: training_graph, labels: None, valid: add_negatives(graph, links, run)? })
        }
    }
}

/// Returns `graph` without a fraction of its edges, and those edges.
fn hold_out_edges(graph: &Graph, options: &FitOptions, run: &Run) -> Result<(Graph, Vec<Pair>)> {
    let rule = HoldOut::new(options.strategy.unwrap_or(Strategy::default_for(graph))).with_relation(options.relation);
    if rule.strategy == Strategy::ByTime {
        const MIN_LINK_COUNT: usize = 10;
        // A node without training edges is in the graph only because it has later ones, so its links would be a leak.
        let (training_graph, links) = hold_out_latest(graph, rule, run)?;
        let known_links =
            Vec::from_iter(links.iter().copied().filter(|&pair| !training_graph.has_isolated_endpoint(pair)));
        return Ok((training_graph, if known_links.len() >= MIN_LINK_COUNT { known_links } else { links }));
    }
    // In a multigraph, a missing link may be parallel to a known edge or its reverse, so edges are held out one by one.
    // If the graph has too few such gaps for that, as beside a perfect inverse, only half of them are.
    let has_parallel_edges = graph.has_parallel_edges();
    let edge_rule = HoldOut { unit: Unit::Edge, ..rule };
    if has_parallel_edges && let Some(hold_out) = hold_out_single_edges(graph, edge_rule, run)? {
        return Ok(hold_out);
    }
    let fraction = FitOptions::VALIDATION_FRACTION / if has_parallel_edges { 2.0 } else { 1.0 };
    let held_out_pairs = rule.select_edges(graph, &[fraction], run)?;
    let mut training_graph = held_out_pairs.build_training_graph();
    let mut links = Vec::from_iter(held_out_pairs.pairs(0));
    if has_parallel_edges {
        match edge_rule.select_edges(&training_graph, &[fraction / (1.0 - fraction)], run) {
            Ok(held_out_edges) => {
                links.extend(held_out_edges.pairs(0));
                training_graph = held_out_edges.build_training_graph();
            }
            // Too few edges remain to hold out more.
            Err(Error::Data(_)) => {}
            Err(error) => return Err(error),
        }
    }
    Ok((training_graph, links))
}

/// Holds out edges by `edge_rule`. Returns `None` if that leaves too many validation links that represent no missing link.
fn hold_out_single_edges(graph: &Graph, edge_rule: HoldOut, run: &Run) -> Result<Option<(Graph, Vec<Pair>)>> {
    const MAX_IMPLIED_FRACTION: f64 = 1.0 / 3.0;
    let selection = match edge_rule.select_edges(graph, &[FitOptions::VALIDATION_FRACTION], run) {
        Err(Error::Data(_)) => return Ok(None),
        selection => selection?,
    };
    let training_graph = selection.build_training_graph();
    let links = Vec::from_iter(selection.pairs(0));
    let implied_count = count_implied_edges(graph, &training_graph, links.iter().copied());
    Ok((implied_count as f64 <= MAX_IMPLIED_FRACTION * links.len() as f64).then_some((training_graph, links)))
}

/// Returns the graph without its latest links, and those links.
///
/// `rule` keeps equal timestamps together. If they are so coarse that it holds out far more or fewer links than
/// [`FitOptions::VALIDATION_FRACTION`], then the timestamp at the cutoff is divided at random instead.
fn hold_out_latest(graph: &Graph, rule: HoldOut, run: &Run) -> Result<(Graph, Vec<Pair>)> {
    const TOLERATED_SIZE_RATIOS: RangeInclusive<f64> = 0.5..=1.5;
    let selection = rule.select_edges(graph, &[FitOptions::VALIDATION_FRACTION], run)?;
    let is_predicted = |pair: &Pair| rule.relation.is_none_or(|id| id == pair.relation);
    let timestamped_pairs = graph.pairs().zip(graph.columns().times.iter().copied());
    // Each linked pair of nodes, with its first timestamp.
    let mut units = Vec::from_iter(
        timestamped_pairs.filter(|(pair, _)| is_predicted(pair)).map(|(pair, time)| (pair.sorted_endpoints(), time)),
    );
    units.par_sort_unstable();
    units.dedup_by_key(|&mut (endpoints, _)| endpoints);
    let target_count = (FitOptions::VALIDATION_FRACTION * units.len() as f64).ceil();
    let held_out_count = FxHashSet::from_iter(selection.pairs(0).map(Pair::sorted_endpoints)).len();
    if TOLERATED_SIZE_RATIOS.contains(&(held_out_count as f64 / target_count)) {
        return Ok((selection.build_training_graph(), selection.pairs(0).collect()));
    }

    units.shuffle(&mut run.rng("tied timestamps", 0, 0));
    units.par_sort_by_key(|&(_, time)| Reverse(time));
    units.truncate(target_count as usize);
    let (_, cutoff) = units[units.len() - 1];
    let held_out = FxHashSet::from_iter(units.iter().map(|&(endpoints, _)| endpoints));
    let is_retained = |index: usize| match held_out.contains(&graph.edge(index).pair.sorted_endpoints()) {
        true => graph.columns().times[index] < cutoff,
        false => graph.columns().times[index] <= cutoff,
    };
    let links = graph.pairs().filter(|pair| is_predicted(pair) && held_out.contains(&pair.sorted_endpoints()));
    Ok((graph.build_training_graph(&is_retained, cutoff.checked_add(1)), links.collect()))
}

/// Labels `links` as positives, and samples as many non-edges of `graph` as negatives.
pub(super) fn add_negatives(graph: &Graph, links: Vec<Pair>, run: &Run) -> Result<LabelledPairs> {
    let negatives = NegativeSampler::new(graph, Negatives::Uniform)?.sample_distinct(
        &links,
        links.iter().copied(),
        "validation",
        run,
    )?;
    Ok(LabelledPairs::new(links, negatives))
}

/// Returns the pairs of `valid` that are type-valid, under `relation` and without a known label. Samples negatives if
/// none remain.
fn prepare_validation_pairs(
    index: &Index,
    valid: &LabelledPairs,
    relation: Option<RelationId>,
    run: &Run,
) -> Result<LabelledPairs> {
    let positives = &index.positives;
    if let Some(pair) = valid.pairs().iter().find(|&&pair| !positives.schema().contains_ids(pair)) {
        return Err(Error::Data(format!("the validation pair {pair:?} has an id that is not in the graph")));
    }
    let is_informative = |pair: Pair| {
        relation.is_none_or(|id| id == pair.relation)
            && positives.is_type_valid(pair)
            && index.known_label(pair).is_none()
    };
    let valid: LabelledPairs = valid.iter().filter(|&(pair, _)| is_informative(pair)).collect();
    if valid.positives().next().is_none() {
        let training_data = if index.task.is_labels() { "labels" } else { "edges" };
        return Err(Error::Data(format!(
            "none of the validation pairs is a link that is missing from the training {training_data}"
        )));
    } else if valid.negatives().next().is_some() {
        return Ok(valid);
    }
    match index.task {
        PredictionTask::Edges => add_negatives(positives, valid.positives().collect(), run),
        PredictionTask::Labels { .. } => labels::balance_labels(index, valid, relation, 0, run),
    }
}
