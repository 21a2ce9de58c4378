//! Selecting the edges that each training fold holds out.

use pairlink_core::{Error, Result, Run, TrainSet};
use pairlink_eval::{HoldOut, RedundantRelation, Strategy, Unit};
use pairlink_graph::{Graph, Pair};
use pairlink_numeric::Moments;
use rand::RngExt;

use crate::{features::sample_evenly, groups::label_components};

/// The folds of one round are disjoint.
const FOLDS_PER_ROUND: usize = 10;
const HELD_OUT_FRACTION: f64 = 1.0 / FOLDS_PER_ROUND as f64;
/// The folds of a tiny graph are cheap, so more are selected until this many edges are held out in total.
const MIN_HELD_OUT_COUNT: usize = 1000;
/// The factor by which the folds of a tiny graph may exceed their maximum count.
const TINY_GRAPH_FOLD_FACTOR: usize = 5;

pub struct Folds {
    /// The held-out edges of each fold.
    pub held_out_edges: Vec<Vec<Pair>>,
    /// The probability that the reverse of a held-out edge stays in the graph.
    reverse_retention: f64,
    /// The relations whose edges are removed together with each held-out edge.
    redundant_relations: Vec<RedundantRelation>,
}

impl Folds {
    /// Selects folds that each hold out a tenth of the edges, until they total `target_edge_count` edges. Unless the
    /// graph is tiny, there are at most `max_fold_count`.
    pub fn select(data: &TrainSet, target_edge_count: usize, max_fold_count: usize, run: &Run) -> Result<Self> {
        let validation_links = Vec::from_iter(data.valid.iter().flat_map(|valid| valid.positives()));
        let hold_out = infer_hold_out(data, &validation_links, run)?;
        let reverse_retention = estimate_reverse_retention(data.graph, &validation_links);
        let redundant_relations = find_held_out_redundant_relations(data, &validation_links);
        let mut held_out_edges = Vec::new();
        let mut edge_count = 0;
        for round in 0.. {
            let round_run = run.clone().with_seed(run.rng("folds", round, 0).random());
            let round_folds = hold_out
                .select_folds(data.graph, FOLDS_PER_ROUND.min(max_fold_count), HELD_OUT_FRACTION, &round_run)
                .map_err(map_too_small_error)?;
            for fold_index in 0..round_folds.part_count() {
                let edges: Vec<Pair> = round_folds.pairs(fold_index).collect();
                edge_count += edges.len();
                held_out_edges.push(edges);
                let fold_factor = if edge_count < MIN_HELD_OUT_COUNT { TINY_GRAPH_FOLD_FACTOR } else { 1 };
                if edge_count >= target_edge_count || held_out_edges.len() >= fold_factor * max_fold_count {
                    return Ok(Self { held_out_edges, reverse_retention, redundant_relations });
                }
            }
        }
        unreachable!("every round has a fold")
    }

    /// Returns `graph` without `held_out_edges`, and without those of their reverses that are not retained.
    pub fn build_fold_graph(&self, graph: &Graph, held_out_edges: &[Pair]) -> Graph {
        let count_retained = |edge_count: usize| (edge_count as f64 * self.reverse_retention) as usize;
        let reverse_edges = held_out_edges
            .iter()
            .enumerate()
            .filter(|&(index, _)| count_retained(index + 1) == count_retained(index))
            .map(|(_, pair)| pair.reversed());
        let redundant_pairs = self
            .redundant_relations
            .iter()
            .flat_map(|relation| held_out_edges.iter().flat_map(|&pair| relation.get_parallel_pairs(pair)));
        graph.with_removed_edges(held_out_edges.iter().copied().chain(reverse_edges).chain(redundant_pairs))
    }
}

/// Estimates how often a missing link's reverse is an edge, if both are links: 0 if `validation_links` were held out with
/// their reverses, and 1 if they were held out one by one. Without them it is a half, so that the ranker learns both cases.
fn estimate_reverse_retention(graph: &Graph, validation_links: &[Pair]) -> f64 {
    const MAX_SAMPLE_SIZE: usize = 100_000;
    if validation_links.is_empty() || !graph.schema().has_directed_relations() {
        return 0.5;
    }
    let compute_reciprocity = |pairs: &[Pair]| {
        let directed_pairs =
            sample_evenly(pairs, MAX_SAMPLE_SIZE).filter(|pair| graph.schema().is_directed(pair.relation));
        Moments::new(Vec::from_iter(directed_pairs.map(|pair| f64::from(graph.contains(pair.reversed())))).into_iter())
            .mean
    };
    let validation_reciprocity = compute_reciprocity(validation_links);
    if validation_reciprocity > 0.0 {
        (validation_reciprocity / compute_reciprocity(&Vec::from_iter(graph.pairs()))).min(1.0)
    } else {
        0.0
    }
}

/// Finds the inverses and duplicates of the predicted relation that were held out together with `validation_links`.
/// One that remains beside a validation link comes from an external split, and is evidence for the ranker to learn from.
fn find_held_out_redundant_relations(data: &TrainSet, validation_links: &[Pair]) -> Vec<RedundantRelation> {
    let mut relations =
        data.relation.map(|predicted| RedundantRelation::find_all(data.graph, predicted)).unwrap_or_default();
    relations.retain(|relation| {
        validation_links
            .iter()
            .flat_map(|&pair| relation.get_parallel_pairs(pair))
            .all(|pair| !data.graph.contains(pair))
    });
    relations
}

/// Replaces the message of a failed split, which would count the links of an internal graph.
fn map_too_small_error(error: Error) -> Error {
    match error {
        Error::Data(_) => Error::Data(
            "the graph is too small for auto, which needs at least 2 training links besides the held-out ones; \
             a heuristic such as adamic-adar needs none"
                .into(),
        ),
        other => other,
    }
}

/// Infers the hold-out strategy that produced `validation_links`, so that the training links have the same distribution
/// as the queried ones.
fn infer_hold_out(data: &TrainSet, validation_links: &[Pair], run: &Run) -> Result<HoldOut> {
    /// A random hold-out is rejected if it would give this many links between components, and validation has none.
    const MIN_EXPECTED_COUNT: f64 = 5.0;
    let graph = data.graph;
    let allows_parallel_edges =
        validation_links.is_empty() || validation_links.iter().any(|pair| graph.linked(pair.source, pair.target));
    let unit = if allows_parallel_edges { Unit::Edge } else { Unit::LinkedPair };
    let random = HoldOut { strategy: Strategy::Random, relation: data.relation, unit };

    let compute_disconnected_fraction = |graph: &Graph, pairs: &[Pair]| {
        let component_ids = label_components(graph);
        let is_disconnected = |pair: &&Pair| component_ids[pair.source.index()] != component_ids[pair.target.index()];
        pairs.iter().filter(is_disconnected).count() as f64 / pairs.len() as f64
    };
    if validation_links.is_empty() || compute_disconnected_fraction(graph, validation_links) > 0.0 {
        return Ok(random);
    }
    let random_edges =
        Vec::from_iter(random.select_folds(graph, 1, HELD_OUT_FRACTION, run).map_err(map_too_small_error)?.pairs(0));
    let remaining_graph = graph.with_removed_edges(random_edges.iter().copied());
    let expected_count = compute_disconnected_fraction(&remaining_graph, &random_edges) * validation_links.len() as f64;
    let connected = HoldOut { strategy: Strategy::KeepConnected, ..random };
    let keeps_connected =
        expected_count >= MIN_EXPECTED_COUNT && connected.select_folds(graph, 1, HELD_OUT_FRACTION, run).is_ok();
    Ok(if keeps_connected { connected } else { random })
}

#[cfg(test)]
mod tests {
    use pairlink_graph::{LabelledPairs, NodeId};

    use super::*;

    #[test]
    fn inverse_edge_is_held_out_with_its_link_if_validation_links_have_none() {
        let links = (0..100).map(|index| (format!("drug {index}"), format!("disease {}", index % 31)));
        let triples = links.flat_map(|(drug, disease)| {
            [(drug.clone(), "treats".to_owned(), disease.clone()), (disease, "treated by".to_owned(), drug)]
        });
        let graph = Graph::from_triples(triples).unwrap();
        let treats = graph.schema().relation("treats").unwrap();
        let valid = LabelledPairs::new([Pair::new(NodeId(0), NodeId(3)).with_relation(treats)], []);
        let data = TrainSet { relation: Some(treats), ..TrainSet::new(&graph).with_valid(&valid) };
        let folds = Folds::select(&data, 10, 1, &Run::new(0)).unwrap();
        let links = &folds.held_out_edges[0];
        let remaining_graph = folds.build_fold_graph(&graph, links);
        assert_eq!(links.len(), 10);
        assert!(links.iter().all(|link| !remaining_graph.linked(link.source, link.target)));
    }

    #[test]
    fn folds_retain_reverses_as_often_as_validation_links_have_them() {
        let edges = (0..2000).flat_map(|node| [(node, (node + 1) % 2000), ((node + 1) % 2000, node)]);
        let full_graph =
            Graph::from_triples(edges.map(|(source, target)| (source.to_string(), "with", target.to_string())))
                .unwrap();
        let links = Vec::from_iter(
            full_graph.pairs().filter(|pair| pair.source.0 % 10 == 0 && pair.target.0 == pair.source.0 + 1),
        );
        for (held_out_reverse_count, expected) in [(0, 0.9), (100, 0.25), (200, 0.0)] {
            let reverses = links[..held_out_reverse_count].iter().map(|pair| pair.reversed());
            let valid = pairlink_graph::LabelledPairs::new(links.iter().copied().chain(reverses), []);
            let graph = &full_graph.with_removed_edges(valid.positives());
            let folds = Folds::select(&TrainSet::new(graph).with_valid(&valid), 1, 1, &Run::new(0)).unwrap();
            let held_out_edges = &folds.held_out_edges[0];
            let fold_graph = folds.build_fold_graph(graph, held_out_edges);
            let retained_count = held_out_edges.iter().filter(|pair| fold_graph.contains(pair.reversed())).count();
            let fraction = retained_count as f64 / held_out_edges.len() as f64;
            assert!((fraction - expected).abs() < 0.1, "{held_out_reverse_count} {fraction}");
        }
    }
}
