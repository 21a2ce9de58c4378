//! Finds the highest-scoring targets of a query without scoring every node.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use pairlink_core::{Cost, Error, Query, Result, Run, Scorer};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair, RelationId, TypeId};
use pairlink_heuristics::{is_large_graph, nearby};
use pairlink_numeric::{SparseAccumulator, select_top_k};
use rayon::prelude::*;

use crate::retrieval::index::Index;

/// The parts of a predictor that retrieval uses.
#[derive(Clone, Copy)]
pub(crate) struct SearchContext<'a> {
    pub index: &'a Index,
    pub scorer: &'a dyn Scorer,
    /// The name of the scorer's method, for error messages.
    pub method_name: &'static str,
    /// The only relation that the model predicts, if it was fitted for one.
    pub relation: Option<RelationId>,
    /// Known links that are not in `index`, and are never candidates.
    pub validation_links: Option<&'a Graph>,
}

/// The required node type of each endpoint. `None` accepts any type.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct TypeFilter {
    pub source: Option<TypeId>,
    pub target: Option<TypeId>,
}

/// The filters, search mode and statistics of a series of queries.
pub(crate) struct Search<'a> {
    pub context: SearchContext<'a>,
    /// Additional pairs to exclude, as edges.
    pub excluded: Option<Graph>,
    pub type_filter: TypeFilter,
    /// The only nodes that may be at each endpoint, sorted and distinct.
    pub allowed_nodes: [Option<Vec<NodeId>>; 2],
    pub excludes_reverses: bool,
    pub is_exhaustive: bool,
    /// Whether every known link is a candidate too.
    pub includes_repeats: bool,
    /// The number of pairs scored so far.
    pub scored_pair_count: AtomicUsize,
    /// Whether candidates or relations have been skipped without a bound on their scores.
    pub is_approximate: AtomicBool,
}

/// Pairs with their scores, in descending order of score.
pub(crate) type RankedPairs = Vec<(Pair, f32)>;

/// The candidates that were retrieved for one query, and their scores.
pub(crate) struct CandidatePool {
    pub nodes: Vec<NodeId>,
    pub scores: Vec<f32>,
}

impl<'a> Search<'a> {
    /// Creates an approximate search without filters.
    pub fn new(context: SearchContext<'a>) -> Self {
        Self {
            context,
            excluded: None,
            type_filter: TypeFilter::default(),
            allowed_nodes: [None, None],
            excludes_reverses: false,
            is_exhaustive: false,
            includes_repeats: false,
            scored_pair_count: AtomicUsize::new(0),
            is_approximate: AtomicBool::new(false),
        }
    }

    /// Returns the number of candidates to score in order to find the top `target_count`. It covers all nodes if the
    /// graph is so small that scoring all pairs takes about a second.
    pub fn compute_pool_size(&self, target_count: usize) -> usize {
        if self.is_exhaustive {
            return usize::MAX;
        }
        let (pair_budget, min_pool_size) = match self.context.scorer.cost() {
            Cost::Low => (20_000_000, 200),
            Cost::Medium => (400_000, 40),
            Cost::High => (100_000, 30),
        };
        let graph = &self.context.index.graph;
        let relation_count = self.context.relation.map_or(graph.schema().predicted_relations().count(), |_| 1);
        let query_count = graph.node_count() * relation_count;
        (pair_budget / query_count.max(1)).max(target_count.saturating_mul(2).saturating_add(min_pool_size))
    }

    /// Returns whether `node` passes the type filter of `endpoint`, and is allowed there.
    pub fn matches_filter(&self, node: NodeId, endpoint: Endpoint) -> bool {
        let required_type = match endpoint {
            Endpoint::Source => self.type_filter.source,
            Endpoint::Target => self.type_filter.target,
        };
        required_type.is_none_or(|id| self.context.index.graph.schema().node_type(node) == Some(id))
            && self.allowed_nodes[endpoint as usize].as_ref().is_none_or(|nodes| nodes.binary_search(&node).is_ok())
    }

    /// Returns whether any node type is valid for `query` and passes the type filter.
    fn has_candidates(&self, query: Query) -> bool {
        let index = self.context.index;
        let node_type = index.graph.schema().node_type(query.node);
        let (source_type, target_type) = match query.endpoint {
            Endpoint::Source => (node_type, self.type_filter.target),
            Endpoint::Target => (self.type_filter.source, node_type),
        };
        !index.get_candidates(query).is_empty()
            && index.positives.has_type_signature(source_type, query.relation, target_type)
    }

    /// Returns a predicate for whether a node may be recommended for `query`.
    pub fn create_candidate_filter(&self, query: Query) -> impl Fn(NodeId) -> bool {
        let index = self.context.index;
        let positives = &index.positives;
        let excluded_graphs = self.excluded.iter().chain(index.negatives()).chain(self.context.validation_links);
        let excluded_targets = excluded_graphs.flat_map(|graph| query.known_targets(graph));
        let reverse_query = Query { endpoint: query.endpoint.other(), ..query };
        let excluded_targets = excluded_targets
            .chain(self.excludes_reverses.then(|| reverse_query.known_targets(positives)).into_iter().flatten());
        let excluded_nodes = SparseAccumulator::from_entries(
            positives.node_count(),
            query.known_targets(positives).chain(excluded_targets).map(|node| (node, ())),
        );
        move |node| {
            !excluded_nodes.contains(node)
                && positives.is_type_valid(query.pair(node))
                && index.is_present(node)
                && self.matches_filter(node, query.endpoint.other())
        }
    }

    /// Returns the top `count` pairs over all `queries`.
    ///
    /// On a large graph, one pool is first divided among the queries. Only a query that then contributes many of the top
    /// pairs, relative to its partial pool, is searched with a full pool.
    pub fn search_queries(&self, queries: &[Query], count: usize, run: &Run) -> Result<RankedPairs> {
        /// A partial pool is sufficient if it has this many candidates for each top pair that it contributes.
        const MIN_CANDIDATES_PER_RESULT: usize = 3;
        const MIN_PARTIAL_POOL_SIZE: usize = 16;
        let queries = Vec::from_iter(queries.iter().copied().filter(|&query| self.has_candidates(query)));
        let full_size = self.compute_pool_size(count);
        let partial_size = if !self.is_exhaustive && is_large_graph(&self.context.index.graph) {
            (full_size / queries.len().max(1)).max(MIN_PARTIAL_POOL_SIZE).min(full_size)
        } else {
            full_size
        };
        let search_query = |query: Query, pool_size: usize| {
            let pool = self.retrieve_pool(query, pool_size, count.min(pool_size), run)?;
            Ok(select_top_k(pool.nodes.iter().map(|&node| query.pair(node)).zip(pool.scores), count))
        };
        let initial_lists =
            queries.par_iter().map(|&query| search_query(query, partial_size)).collect::<Result<Vec<RankedPairs>>>()?;
        let initial_top = select_top_k(initial_lists.iter().flatten().copied(), count);
        let refine_list = |(&query, list): (&Query, RankedPairs)| {
            let result_count = initial_top.iter().filter(|(pair, _)| pair.relation == query.relation).count();
            if partial_size < full_size && MIN_CANDIDATES_PER_RESULT * result_count > partial_size {
                search_query(query, full_size)
            } else {
                Ok(list)
            }
        };
        let lists = queries.par_iter().zip(initial_lists).map(refine_list).collect::<Result<Vec<_>>>()?;
        Ok(select_top_k(lists.into_iter().flatten(), count))
    }

    /// Returns the top pair among a few retrieved candidates of each of `queries`.
    pub fn search_small_pools(&self, queries: &[Query], run: &Run) -> Result<RankedPairs> {
        const POOL_SIZE: usize = 7;
        let mut scored_pairs = RankedPairs::new();
        for &query in queries.iter().filter(|&&query| self.has_candidates(query)) {
            let CandidatePool { nodes, scores } = self.retrieve_pool(query, POOL_SIZE, 0, run)?;
            scored_pairs.extend(nodes.into_iter().map(|node| query.pair(node)).zip(scores));
        }
        Ok(select_top_k(scored_pairs, 1))
    }

    /// Returns the top `count` pairs that `queries` form with the nodes of `candidates` that may be recommended.
    pub fn rank_candidates(
        &self,
        queries: &[Query],
        candidates: &[NodeId],
        count: usize,
        run: &Run,
    ) -> Result<RankedPairs> {
        let mut scored_pairs = RankedPairs::new();
        for &query in queries {
            let is_candidate = self.create_candidate_filter(query);
            let nodes = Vec::from_iter(candidates.iter().copied().filter(|&node| is_candidate(node)));
            scored_pairs.extend(select_top_k(
                nodes.iter().map(|&node| query.pair(node)).zip(self.score_candidates(query, &nodes, run)?),
                count,
            ));
        }
        Ok(select_top_k(scored_pairs, count))
    }

    /// Retrieves and scores up to about `pool_size` candidates: those that the scorer or the local neighbourhood yields,
    /// and some popular nodes. The pool has at least `min_count` candidates, if that many exist.
    pub fn retrieve_pool(&self, query: Query, pool_size: usize, min_count: usize, run: &Run) -> Result<CandidatePool> {
        run.check_cancelled()?;
        let index = self.context.index;
        let is_candidate = self.create_candidate_filter(query);
        /// Retrieval finds few of the nodes of a short list, so up to this many are all scored.
        const MAX_EXHAUSTIVE_ALLOWED_COUNT: usize = 1000;
        let allowed_nodes = self.allowed_nodes[query.endpoint.other() as usize].as_deref();
        let all_candidates = allowed_nodes.unwrap_or(index.get_candidates(query));
        let mut nodes: Vec<NodeId> = if all_candidates.len()
            <= pool_size.max(allowed_nodes.map_or(0, |_| MAX_EXHAUSTIVE_ALLOWED_COUNT))
        {
            all_candidates.iter().copied().filter(|&node| is_candidate(node)).collect()
        } else {
            self.is_approximate.store(true, Relaxed);
            let popular_count = pool_size / 8;
            let retrieved_count = pool_size - popular_count;
            let retrieved_nodes = self.context.scorer.retrieve_candidates(query, retrieved_count, &is_candidate);
            let retrieved_nodes =
                retrieved_nodes.unwrap_or_else(|| nearby(&index.graph, query.node, retrieved_count, &is_candidate));
            let mut pool = SparseAccumulator::from_entries(
                index.graph.node_count(),
                retrieved_nodes.into_iter().filter(|&node| is_candidate(node)).map(|node| (node, ())),
            );
            let target_size = (pool.nodes().len() + popular_count).max(min_count);
            let popular_nodes = index.get_popular_targets(query);
            // The top targets of the degree baseline are always in the pool.
            for &node in popular_nodes.iter().filter(|&&node| is_candidate(node)).take(min_count.min(pool_size / 4)) {
                pool.entry(node);
            }
            for &node in popular_nodes.iter().chain(all_candidates).filter(|&&node| is_candidate(node)) {
                if pool.nodes().len() >= target_size {
                    break;
                }
                pool.entry(node);
            }
            pool.nodes().to_vec()
        };
        if self.includes_repeats {
            let is_excluded = |node| self.excluded.as_ref().is_some_and(|excluded| excluded.contains(query.pair(node)));
            let known_targets = query.known_targets(&index.positives);
            nodes.extend(
                known_targets.filter(|&node| !is_excluded(node) && self.matches_filter(node, query.endpoint.other())),
            );
        }
        Ok(CandidatePool { scores: self.score_candidates(query, &nodes, run)?, nodes })
    }

    /// Returns the score of `query` with each of `nodes`.
    pub fn score_candidates(&self, query: Query, nodes: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        /// Bounds the memory that a scorer needs for one call.
        const BATCH_SIZE: usize = 8192;
        let batches = nodes.par_chunks(BATCH_SIZE).map(|batch| self.context.scorer.score_candidates(query, batch, run));
        let scores = batches.collect::<Result<Vec<_>>>()?.concat();
        self.scored_pair_count.fetch_add(nodes.len(), Relaxed);
        validate_scores(self.context.method_name, scores, nodes.len())
    }
}

/// Returns `scores` if it has `pair_count` finite values, which a custom method might violate.
pub(crate) fn validate_scores(method_name: &str, scores: Vec<f32>, pair_count: usize) -> Result<Vec<f32>> {
    if scores.len() == pair_count && scores.iter().all(|score| score.is_finite()) {
        return Ok(scores);
    }
    let finite_count = scores.iter().filter(|score| score.is_finite()).count();
    Err(Error::Data(format!(
        "{method_name} must return one finite score for each pair, but returned {} scores for {pair_count} pairs, of \
         which {finite_count} are finite",
        scores.len()
    )))
}
