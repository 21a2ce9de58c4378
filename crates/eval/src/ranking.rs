//! Filtered ranking of each held-out link among all candidates for either endpoint.

use pairlink_core::{Error, Model, Query, Result, Run, Scorer};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use pairlink_sample::Candidates;
use rayon::prelude::*;

use crate::{Rank, Ranks, curve::validate_scores};

/// A query and one of its true targets.
type QueryTarget = (Query, NodeId);

/// Filtered ranking. Each endpoint of each held-out link is ranked against its negatives: every node of a valid type
/// that does not form an edge of the graph, another held-out link or a `known` link.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ranking<'a> {
    /// Further true links to filter from the negatives, such as the validation positives.
    pub known: &'a [Pair],
    /// If there are more distinct queries than this, a seeded sample of this many endpoints is ranked. Its metrics are
    /// unbiased estimates.
    pub max_queries: Option<usize>,
}

impl Ranking<'_> {
    /// Ranks `positives`, counting duplicates once. `model` scores each distinct query once against all its candidates,
    /// so the time is that of scoring queries × nodes pairs.
    ///
    /// # Errors
    ///
    /// Returns an error if binding `model` fails, or if [`rank_with_scorer`](Self::rank_with_scorer) does.
    pub fn rank(&self, model: &dyn Model, graph: &Graph, positives: &[Pair], run: &Run) -> Result<Ranks> {
        self.rank_with_scorer(&*model.bind(graph, run)?, graph, positives, run)
    }

    /// Like [`rank`](Self::rank), for a model that is already bound. The edges of `graph` are the known links.
    ///
    /// # Errors
    ///
    /// Returns an error if `max_queries` is 0, `positives` is empty, a pair has an id that is not in `graph`, `scorer`
    /// fails or returns NaN, or `run` is cancelled.
    pub fn rank_with_scorer(&self, scorer: &dyn Scorer, graph: &Graph, positives: &[Pair], run: &Run) -> Result<Ranks> {
        let targets = list_query_targets(graph, positives)?;
        let known = list_query_targets(graph, self.known)?;
        // Sampling whole queries would give few of the ranks most of the weight, since some queries have very many targets.
        let query_count = targets.chunk_by(|left, right| left.0 == right.0).count();
        let max_queries = self.max_queries.filter(|&max_count| max_count < query_count);
        let ranked_targets = Self { max_queries, ..*self }.sample_queries(targets.clone(), run)?;
        let queries = Vec::from_iter(ranked_targets.chunk_by(|left, right| left.0 == right.0));
        let mut known = [known, targets].concat();
        known.sort_unstable();

        let candidates = Candidates::new(graph);
        let task = run.start_task("ranking", queries.len());
        let silent_run = run.without_progress();
        let rank_query = |targets: &&[QueryTarget]| {
            run.check_cancelled()?;
            let query = targets[0].0;
            let mut nodes = list_negatives(&candidates, targets, &known);
            let negative_count = nodes.len();
            nodes.extend(targets.iter().map(|&(_, target)| target));
            let scores = scorer.score_candidates(query, &nodes, &silent_run)?;
            validate_scores(&scores, nodes.len())?;
            task.advance(1);
            let (negative_scores, target_scores) = scores.split_at(negative_count);
            let ranks = targets.iter().zip(compute_mean_ranks(target_scores, negative_scores));
            Ok(ranks.map(|(&(_, target), rank)| Rank { query, target, rank, negative_count }).collect())
        };
        let ranks: Vec<Vec<Rank>> = run.install(|| queries.par_iter().map(rank_query).collect::<Result<_>>())?;
        Ok(Ranks(ranks.concat()))
    }
}

/// Lists the queries from both endpoints of each of `pairs`, sorted and distinct. Both orientations of an undirected
/// relation use the same query.
fn list_query_targets(graph: &Graph, pairs: &[Pair]) -> Result<Vec<QueryTarget>> {
    let schema = graph.schema();
    if !pairs.iter().all(|&pair| schema.contains_ids(pair)) {
        return Err(Error::Data("a pair to rank or filter has a node or relation that is not in the graph".to_owned()));
    }
    let query_targets = pairs.iter().filter(|pair| pair.source != pair.target).flat_map(|&pair| {
        let reverse_endpoint = if schema.is_directed(pair.relation) { Endpoint::Target } else { Endpoint::Source };
        let reverse_query = Query { endpoint: reverse_endpoint, ..Query::from_pair(pair, Endpoint::Target) };
        [(Query::from_pair(pair, Endpoint::Source), pair.target), (reverse_query, pair.source)]
    });
    let mut query_targets: Vec<_> = query_targets.collect();
    query_targets.sort_unstable();
    query_targets.dedup();
    Ok(query_targets)
}

/// Lists the negatives for `targets`, which must share one query, in order of id.
fn list_negatives(candidates: &Candidates, targets: &[QueryTarget], known: &[QueryTarget]) -> Vec<NodeId> {
    let graph = candidates.graph();
    let query = targets[0].0;
    let known = known[known.partition_point(|other| other.0 < query)..].iter().take_while(|other| other.0 == query);
    let linked_nodes = graph.neighbours(query.node).iter().copied().filter(|&node| graph.contains(query.pair(node)));
    let mut filtered_nodes: Vec<_> = linked_nodes.chain(targets.iter().chain(known).map(|&(_, node)| node)).collect();
    filtered_nodes.push(query.node);
    filtered_nodes.sort_unstable();

    let mut remaining_candidates = candidates.get_candidates(query);
    let mut negatives = Vec::with_capacity(remaining_candidates.len() + targets.len());
    for node in filtered_nodes {
        let (before, after) =
            remaining_candidates.split_at(remaining_candidates.partition_point(|&other| other < node));
        negatives.extend_from_slice(before);
        remaining_candidates = after.strip_prefix(&[node]).unwrap_or(after);
    }
    negatives.extend_from_slice(remaining_candidates);
    negatives
}

/// Computes the rank of each of `target_scores` among `negative_scores`. Ties get their mean rank.
pub(crate) fn compute_mean_ranks(target_scores: &[f32], negative_scores: &[f32]) -> Vec<f64> {
    /// Up to this many targets, a vectorised pass for each is faster than one sort.
    const MAX_LINEAR_PASSES: usize = 64;
    let compute_rank = |above: usize, above_or_tied: usize| 1.0 + (above + above_or_tied) as f64 / 2.0;
    if target_scores.len() <= MAX_LINEAR_PASSES {
        let count_above = |target_score| negative_scores.iter().filter(|&&score| score > target_score).count();
        let count_above_or_tied = |target_score| negative_scores.iter().filter(|&&score| score >= target_score).count();
        return target_scores
            .iter()
            .map(|&target_score| compute_rank(count_above(target_score), count_above_or_tied(target_score)))
            .collect();
    }
    let mut sorted = negative_scores.to_vec();
    sorted.sort_unstable_by(|left, right| right.total_cmp(left));
    let search_rank = |&target_score| {
        compute_rank(
            sorted.partition_point(|&score| score > target_score),
            sorted.partition_point(|&score| score >= target_score),
        )
    };
    target_scores.iter().map(search_rank).collect()
}
