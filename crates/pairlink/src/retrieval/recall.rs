//! Measures how many of the top pairs candidate retrieval finds.

use std::{fmt, sync::atomic::Ordering::Relaxed};

use pairlink_core::{Cost, Result, Run};
use pairlink_graph::NodeId;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    format::{format_count, format_percent},
    retrieval::{
        finder::{Finder, INITIAL_DEPTH},
        request::{Request, Scope},
        screening::MAX_MISSED_FRACTION,
    },
};

const MAX_NODE_COUNT: usize = 64;
/// The exhaustive searches score about one pair for every this many that the recommendation scored.
const BUDGET_DIVISOR: usize = 25;

/// The recall of an approximate search, on a sample of the nodes whose pairs it recommended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RetrievalRecall {
    /// The number of sampled nodes. It is 0 if the request was for one node, or screened its sources, and a node has too
    /// many candidates to score.
    pub node_count: usize,
    /// The number of top pairs that an exhaustive search returns for those nodes.
    pub expected_count: usize,
    /// The number of those pairs that the approximate search returns. A pair with an equal score counts as the same.
    pub retrieved_count: usize,
    /// The number of nodes that the search for the top pairs of a very large graph screened out. The other counts do not
    /// cover them. Of the best sources, an expected 5% or less lose their top pair by it.
    pub screened_node_count: usize,
}

impl RetrievalRecall {
    /// Compares `finder` with an exhaustive search on a seeded sample of `nodes`. Must be called on the thread pool
    /// of `run`.
    pub(crate) fn measure(finder: &Finder, mut nodes: Vec<NodeId>, run: &Run) -> Result<Self> {
        let context = finder.search.context;
        let request = finder.request;
        let silent_run = &run.without_progress();
        let exhaustive_request = Request { exhaustive: true, ..request.clone() };
        let exhaustive_finder = Finder::new(context, &exhaustive_request)?;
        let min_budget = match context.scorer.cost() {
            Cost::Low => 1_000_000,
            Cost::Medium => 10_000,
            Cost::High => 3_000,
        };
        let mut pair_budget = min_budget.max(finder.search.scored_pair_count.load(Relaxed) / BUDGET_DIVISOR);

        nodes.sort_unstable();
        nodes.dedup();
        let (nodes, _) = nodes.partial_shuffle(&mut run.rng("retrieval recall", 0, 0), MAX_NODE_COUNT);
        let count_pairs = |node| -> usize {
            let queries = exhaustive_finder.select_queries(node).into_iter();
            queries.map(|query| context.index.get_candidates(query).len()).sum()
        };
        // One node is searched beyond the budget, unless that would take a large part of the time of the request.
        let is_screened = finder.screened_source_count.load(Relaxed) > 0;
        let min_node_count = usize::from(!matches!(request.scope, Scope::Node(_)) && !is_screened);
        let nodes_within_budget = nodes.iter().take_while(|&&node| {
            pair_budget.checked_sub(count_pairs(node)).map(|remainder| pair_budget = remainder).is_some()
        });
        let node_count = nodes_within_budget.count().max(min_node_count);
        let depth = if request.scope == Scope::Top { INITIAL_DEPTH.min(request.count) } else { request.count };
        let task = run.start_task("measuring recall", node_count);
        let compare_searches = |&node: &NodeId| {
            let expected = exhaustive_finder.search_node(node, depth, silent_run)?;
            let retrieved = finder.search_node(node, depth, silent_run)?;
            let Some(&(_, min_score)) = expected.last() else { return Ok((0, 0)) };
            // Scores computed in different batches can differ by rounding.
            let is_tied = |score: f32| (score - min_score).abs() <= 1e-4 * min_score.abs();
            let tied_count = expected.iter().filter(|&&(_, score)| is_tied(score)).count();
            let retrieved_ties = retrieved.iter().filter(|&&(_, score)| is_tied(score)).count().min(tied_count);
            let retrieved_above = retrieved.iter().filter(|&&(_, score)| score > min_score && !is_tied(score)).count();
            task.advance(1);
            Ok((expected.len(), expected.len().min(retrieved_above + retrieved_ties)))
        };
        let (expected_counts, retrieved_counts): (Vec<usize>, Vec<usize>) =
            nodes[..node_count].par_iter().map(compare_searches).collect::<Result<_>>()?;
        Ok(Self {
            node_count,
            expected_count: expected_counts.iter().sum(),
            retrieved_count: retrieved_counts.iter().sum(),
            screened_node_count: finder.screened_source_count.load(Relaxed),
        })
    }
}

impl fmt::Display for RetrievalRecall {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { node_count, expected_count, retrieved_count, screened_node_count } = *self;
        if expected_count == 0 {
            write!(formatter, "the search is approximate; measuring its recall would take an exhaustive search")?;
        } else {
            let recall = format_percent(retrieved_count as f64 / expected_count as f64);
            let nodes = format_count(node_count, "sampled node");
            write!(
                formatter,
                "the search is approximate, with a recall of {recall}: it found {retrieved_count} of the {expected_count} \
                 best pairs that an exhaustive search finds for {nodes}"
            )?;
        }
        if screened_node_count > 0 {
            let screened_nodes = format_count(screened_node_count, "node");
            let max_fraction = format_percent(MAX_MISSED_FRACTION);
            write!(
                formatter,
                "; {screened_nodes} were screened out, which by a random sample loses the top pair of up to about {max_fraction} of the best nodes"
            )?;
        }
        Ok(())
    }
}
