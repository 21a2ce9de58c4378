//! A training graph, with labelled pairs for validation and test.

use pairlink_core::{Error, Result, Run, TrainSet};
use pairlink_graph::{Edge, Graph, LabelledPairs, Pair, RelationId};
use pairlink_sample::{NegativeSampler, Negatives};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::{HeldOutEdges, HoldOut, Strategy};

const VALID_PART: usize = 0;
const TEST_PART: usize = 1;

/// The options of a [`Split`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SplitOptions {
    /// The fraction of linked pairs held out for validation. It may be zero.
    pub valid: f64,
    /// The fraction of linked pairs held out for the test. It may be zero.
    pub test: f64,
    /// Which edges may be held out; if `None`, [the default for the graph](Strategy::default_for).
    pub strategy: Option<Strategy>,
    /// The only relation to hold out. The other relations are then context.
    pub relation: Option<RelationId>,
    /// The negative sampling strategy.
    pub negatives: Negatives,
    /// The time from which links are test links. It replaces `test`, and `valid` is then a fraction of the earlier links.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<i64>,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self { valid: 0.1, test: 0.1, strategy: None, relation: None, negatives: Negatives::default(), cutoff: None }
    }
}

impl SplitOptions {
    /// Returns the options with `test` set to zero.
    pub fn without_test(self) -> Self {
        Self { test: 0.0, cutoff: None, ..self }
    }
}

/// A graph divided into training edges, validation pairs and test pairs. All three keep the graph's node ids.
///
/// Each positive has one negative, unless the graph has too few non-edges. Under the held-out relations, no two nodes
/// are paired in more than one of the three sets, in either direction. The exception is a graph in which nearly all
/// nodes are adjacent, whose negatives are non-edges between nodes that are linked in another direction or relation.
#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    /// Every node, and the edges to train on.
    pub train: Graph,
    /// Pairs for early stopping, calibration and hyperparameter selection.
    pub valid: LabelledPairs,
    /// Pairs for the final metrics.
    pub test: LabelledPairs,
    hold_out: HoldOut,
    held_out: HeldOutEdges,
}

/// The sizes of a split's parts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SplitCounts {
    /// Edges in the training graph.
    pub train_edges: usize,
    /// Edges held out for validation.
    pub valid_edges: usize,
    /// Negatives among the validation pairs.
    pub valid_negatives: usize,
    /// Edges held out for the test.
    pub test_edges: usize,
    /// Negatives among the test pairs.
    pub test_negatives: usize,
    /// Edges in no part: those of a redundant relation, or too late for training in a temporal split.
    pub left_out: usize,
    /// Nodes that have a held-out edge and no training edge.
    pub new_nodes: usize,
    /// Held-out edges at such nodes.
    pub edges_at_new_nodes: usize,
}

impl Split {
    /// Splits `graph`.
    ///
    /// # Errors
    ///
    /// Returns an error if `options.valid` and `options.test` are out of range or both 0, if [`HoldOut::select_edges`]
    /// fails, if no two links of `graph` share a node, if `graph` has too few non-edges, or if `run` is cancelled.
    pub fn new(graph: &Graph, options: &SplitOptions, run: &Run) -> Result<Self> {
        Error::check_range("valid", options.valid, 0.0..=1.0)?;
        Error::check_range("test", options.test, 0.0..=1.0)?;
        if options.valid == 0.0 && options.test == 0.0 && options.cutoff.is_none() {
            return Err(Error::setting("test", "the validation and test fractions are both 0, so nothing is held out"));
        }
        let strategy = options.strategy.unwrap_or_else(|| Strategy::default_for(graph));
        let hold_out = HoldOut::new(strategy).with_relation(options.relation);
        let fractions = match options.cutoff {
            Some(cutoff) => {
                hold_out.compute_fraction_from(graph, cutoff).map(|test| [options.valid * (1.0 - test), test])?
            }
            None => [options.valid, options.test],
        };
        let held_out = hold_out.select_edges(graph, &fractions, run)?;
        if graph.nodes().all(|node| graph.degree(node) < 2) {
            return Err(Error::Data(format!(
                "the graph is too small to split: no two of its {} links share a node, so there is nothing to \
                 predict a held-out one from",
                graph.adjacent_pair_count()
            )));
        }
        let positives = [VALID_PART, TEST_PART].map(|part| held_out.pairs(part).collect::<Vec<_>>());
        let train = run.install(|| held_out.build_training_graph());
        let train = options.cutoff.map_or_else(|| train.clone(), |cutoff| train.truncate_at(cutoff));
        let negatives = sample_negatives(graph, &train, &positives, options, run)?;
        let [valid, test] = [VALID_PART, TEST_PART]
            .map(|part| LabelledPairs::new(positives[part].iter().copied(), negatives[part].iter().copied()));
        Ok(Self { train, valid, test, hold_out, held_out })
    }

    /// Returns the strategy that was used.
    pub fn strategy(&self) -> Strategy {
        self.hold_out.strategy
    }

    /// Returns the data that a method may use: the training graph, the relation to predict, and the validation pairs if
    /// there are any.
    pub fn train_set(&self) -> TrainSet<'_> {
        let data = TrainSet { relation: self.hold_out.relation, ..TrainSet::new(&self.train) };
        if self.valid.is_empty() { data } else { data.with_valid(&self.valid) }
    }

    /// Iterates over the validation positives with their weights and timestamps, as [`Graph::with_added_edges`] takes
    /// them.
    pub fn valid_edges(&self) -> impl Iterator<Item = Edge> + '_ {
        self.held_out.edges(VALID_PART)
    }

    /// Iterates over the test positives with their weights and timestamps.
    pub fn test_edges(&self) -> impl Iterator<Item = Edge> + '_ {
        self.held_out.edges(TEST_PART)
    }

    /// Iterates over the edges that are in no part. These are the edges of a
    /// [`RedundantRelation`](crate::RedundantRelation) between the nodes of a held-out edge. In a temporal split, they
    /// also include the edges that are too late for training but cannot be tested: those of a context relation, and
    /// those between nodes that were linked in an earlier part.
    pub fn excluded_edges(&self) -> impl Iterator<Item = Edge> + '_ {
        self.held_out.excluded_edges()
    }

    /// Computes the sizes of the parts, in linear time.
    pub fn compute_counts(&self) -> SplitCounts {
        let list_positives = || self.valid.positives().chain(self.test.positives());
        let list_new_endpoints =
            |pair: Pair| [pair.source, pair.target].into_iter().filter(|&node| self.train.degree(node) == 0);
        SplitCounts {
            train_edges: self.train.edge_count(),
            valid_edges: self.valid.positives().count(),
            valid_negatives: self.valid.negatives().count(),
            test_edges: self.test.positives().count(),
            test_negatives: self.test.negatives().count(),
            left_out: self.excluded_edges().count(),
            new_nodes: list_positives().flat_map(list_new_endpoints).collect::<FxHashSet<_>>().len(),
            edges_at_new_nodes: list_positives().filter(|&pair| list_new_endpoints(pair).next().is_some()).count(),
        }
    }
}

/// Samples the negatives of each part: at least one for each part that has positives.
fn sample_negatives(
    graph: &Graph,
    train: &Graph,
    positives: &[Vec<Pair>; 2],
    options: &SplitOptions,
    run: &Run,
) -> Result<[Vec<Pair>; 2]> {
    let sampler = NegativeSampler::new(graph, options.negatives)?;
    let (parts, interleaved_positives): (Vec<u8>, Vec<Pair>) = interleave_parts(positives).unzip();
    let try_sample = |is_accepted: &(dyn Fn(Pair) -> bool + Sync)| -> Result<_> {
        let mut negatives = [Vec::new(), Vec::new()];
        for (negative, &part) in
            sampler.sample_distinct_where(&interleaved_positives, is_accepted, "split", run)?.into_iter().zip(&parts)
        {
            // Negatives have the canonical orientation, as edges do, so that orientation does not leak the label.
            negatives[usize::from(part)].extend(negative.map(|pair| graph.schema().canonical(pair)));
        }
        let is_sufficient = negatives
            .iter()
            .zip(positives)
            .all(|(part_negatives, part_positives)| part_negatives.is_empty() == part_positives.is_empty());
        Ok(is_sufficient.then_some(negatives))
    };
    let is_unlinked_in = |graph: &Graph, pair: Pair| match options.relation {
        Some(_) => !graph.contains(pair) && !graph.contains(pair.reversed()),
        None => !graph.linked(pair.source, pair.target),
    };
    // Recomputed PPMI and restored ratings can give the training graph edges that `graph` does not have.
    let is_subgraph = graph.schema().ppmi().is_none() && graph.list_rerated_pairs().next().is_none();
    if let Some(negatives) = try_sample(&|pair| {
        !train.is_disliked(pair) && is_unlinked_in(graph, pair) && (is_subgraph || is_unlinked_in(train, pair))
    })? {
        return Ok(negatives);
    }
    try_sample(&|pair| !train.contains(pair))?.ok_or_else(|| {
        Error::Data("the graph is too dense to split: there is no non-edge to sample for a held-out part".to_owned())
    })
}

/// Interleaves the pairs of both `parts` evenly, each with its part index, so that scarce negatives are divided in
/// proportion.
fn interleave_parts(parts: &[Vec<Pair>; 2]) -> impl Iterator<Item = (u8, Pair)> {
    let sizes = parts.each_ref().map(|part| part.len() as u64);
    let mut yielded_counts = [0u64; 2];
    std::iter::from_fn(move || {
        let valid_is_behind = yielded_counts[VALID_PART] < sizes[VALID_PART]
            && yielded_counts[VALID_PART] * sizes[TEST_PART] <= yielded_counts[TEST_PART] * sizes[VALID_PART];
        let part = if valid_is_behind { VALID_PART } else { TEST_PART };
        let pair = *parts[part].get(yielded_counts[part] as usize)?;
        yielded_counts[part] += 1;
        Some((part as u8, pair))
    })
}
