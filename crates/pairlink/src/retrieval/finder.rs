//! Executes a [`Request`]: finds the top pairs of the graph, of each node, or of one node.

use std::{
    collections::BTreeSet,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use pairlink_core::{Error, Query, Result, Run, Task};
use pairlink_graph::{Endpoint, NodeId, Pair, RelationId};
use pairlink_heuristics::is_large_graph;
use pairlink_numeric::select_top_k;
use rayon::prelude::*;

use crate::retrieval::{
    index::{Index, MAX_RELATIONS},
    request::{Request, Scope},
    screening::{MAX_UNSCREENED_COUNT, PoolSize, screen_sources},
    search::{RankedPairs, Search, SearchContext, TypeFilter},
};

/// The list length with which [`Scope::Top`] first searches each node.
pub(super) const INITIAL_DEPTH: usize = 10;

/// The search for one [`Request`].
pub(crate) struct Finder<'a> {
    pub(super) search: Search<'a>,
    pub(super) request: &'a Request,
    index: &'a Index,
    relation: Option<RelationId>,
    /// The number of sources that [`Scope::Top`] has screened out.
    pub(super) screened_source_count: AtomicUsize,
}

impl<'a> Finder<'a> {
    /// Creates the search. The caller must have validated the node ids and the relation of `request`.
    pub fn new(context: SearchContext<'a>, request: &'a Request) -> Result<Self> {
        let index = context.index;
        let build_excluded_graph = || index.graph.with_replaced_edges(request.exclude.iter().copied());
        let sort_nodes = |nodes: &Vec<NodeId>| Vec::from_iter(BTreeSet::from_iter(nodes.iter().copied()));
        let search = Search {
            allowed_nodes: [&request.allowed_sources, &request.allowed_targets]
                .map(|nodes| nodes.as_ref().map(sort_nodes)),
            excludes_reverses: request.excludes_reverses,
            excluded: (!request.exclude.is_empty()).then(build_excluded_graph).transpose()?,
            type_filter: TypeFilter { source: request.source_type, target: request.target_type },
            is_exhaustive: request.exhaustive,
            includes_repeats: request.repeats,
            ..Search::new(context)
        };
        Ok(Self {
            search,
            request,
            index,
            relation: request.relation.or(context.relation),
            screened_source_count: AtomicUsize::new(0),
        })
    }

    /// Returns whether the search so far has skipped pairs without a bound on their scores.
    pub fn is_approximate(&self) -> bool {
        self.search.is_approximate.load(Relaxed)
    }

    /// Calls `emit` with each recommended pair and its score, in order, and stops at its first error.
    pub fn emit_recommendations<E: From<Error>>(
        &self,
        run: &Run,
        mut emit: impl FnMut(Pair, f32) -> Result<(), E>,
    ) -> Result<(), E> {
        let count = self.request.count;
        let silent_run = &run.without_progress();
        let mut emit_list = |list: RankedPairs| list.into_iter().try_for_each(|(pair, score)| emit(pair, score));
        match self.request.scope {
            Scope::Top => emit_list(run.install(|| self.find_top_pairs(run))?),
            Scope::Node(node) => emit_list(run.install(|| self.search_node(node, count, silent_run))?),
            Scope::PerNode | Scope::Nodes => {
                let sources = self.collect_sources();
                let task = run.start_task("recommending", sources.len());
                for batch in split_into_batches(&sources, count) {
                    let search_node = |node| self.search_node(node, count, silent_run);
                    let lists = run.install(|| self.search_nodes(batch, search_node, &task, silent_run))?;
                    lists.into_iter().try_for_each(&mut emit_list)?;
                }
                Ok(())
            }
        }
    }

    fn collect_sources(&self) -> Vec<NodeId> {
        self.request.sources.clone().unwrap_or_else(|| self.index.graph.nodes().collect())
    }

    /// Returns the queries of `node` in the request's scope.
    pub(super) fn select_queries(&self, node: NodeId) -> Vec<Query> {
        if self.request.as_target && self.request.scope != Scope::Top {
            let is_target =
                self.index.is_present(node) && self.index.graph.schema().column(node) != Some(Endpoint::Source);
            let queries = (is_target && self.search.matches_filter(node, Endpoint::Target))
                .then(|| self.index.create_target_queries(node, self.relation, &[]));
            return queries.unwrap_or_default();
        } else if let Scope::Node(_) | Scope::Nodes = self.request.scope {
            return self.create_single_node_queries(node);
        }
        let queries = self.create_source_queries(node, usize::MAX);
        if self.request.exhaustive || queries.len() <= MAX_RELATIONS {
            return queries;
        }
        let retained_queries = self.create_source_queries(node, MAX_RELATIONS);
        self.search.is_approximate.fetch_or(retained_queries.len() < queries.len(), Relaxed);
        retained_queries
    }

    /// Returns the top `count` pairs of `node` among its retrieved candidates.
    pub(super) fn search_node(&self, node: NodeId, count: usize, run: &Run) -> Result<RankedPairs> {
        self.search.search_queries(&self.select_queries(node), count, run)
    }

    /// Like [`search_node`](Self::search_node), but may omit pairs that score at most `min_score`. If the model has a
    /// bound on its scores, no other pair is missed.
    fn search_node_above(&self, node: NodeId, count: usize, min_score: f32, run: &Run) -> Result<RankedPairs> {
        run.check_cancelled()?;
        let scorer = self.search.context.scorer;
        match (!self.request.exhaustive && !self.request.repeats)
            .then(|| scorer.retrieve_above(node, min_score))
            .flatten()
        {
            Some(candidates) if candidates.is_empty() => Ok(RankedPairs::new()),
            Some(candidates) => {
                self.search.rank_candidates(&self.create_source_queries(node, usize::MAX), &candidates, count, run)
            }
            None => self.search_node(node, count, run),
        }
    }

    fn create_source_queries(&self, node: NodeId, max_relation_count: usize) -> Vec<Query> {
        if self.search.matches_filter(node, Endpoint::Source) {
            self.index.create_queries(node, self.relation, max_relation_count)
        } else {
            Vec::new()
        }
    }

    /// Returns a query of `node` under every relation, as the target where it cannot be the source.
    fn create_single_node_queries(&self, node: NodeId) -> Vec<Query> {
        let mut queries = self.create_source_queries(node, usize::MAX);
        if self.index.is_present(node) && self.search.matches_filter(node, Endpoint::Target) {
            queries.extend(self.index.create_target_queries(node, self.relation, &queries));
        }
        queries
    }

    /// Returns the result of `search_node` for each of `nodes`, in order.
    fn search_nodes(
        &self,
        nodes: &[NodeId],
        search_node: impl Fn(NodeId) -> Result<RankedPairs> + Sync,
        task: &Task,
        run: &Run,
    ) -> Result<Vec<RankedPairs>> {
        /// With fewer than one in this many of the graph's nodes, community detection costs more than locality saves.
        const MIN_FRACTION_DIVISOR: usize = 32;
        let graph = &self.index.graph;
        let mut lists = vec![RankedPairs::new(); nodes.len()];
        let mut jobs = Vec::from_iter(nodes.iter().zip(&mut lists));
        if is_large_graph(graph) && MIN_FRACTION_DIVISOR * nodes.len() >= graph.node_count() {
            let communities = self.index.get_communities(run)?;
            jobs.par_sort_by_key(|(node, _)| communities[node.index()]);
        }
        jobs.into_par_iter().with_max_len(32).try_for_each(|(&node, list)| {
            *list = search_node(node)?;
            list.shrink_to_fit();
            task.advance(1);
            Ok::<_, Error>(())
        })?;
        Ok(lists)
    }

    /// Returns the top pairs of the graph. Every source is searched or screened, or excluded by a bound on its scores.
    fn find_top_pairs(&self, run: &Run) -> Result<RankedPairs> {
        const MIN_SEED_COUNT: usize = 256;
        let mut sources = self.collect_sources();
        let scorer = self.search.context.scorer;
        let has_bounds = !self.request.exhaustive
            && !self.request.repeats
            && sources.first().is_some_and(|&node| scorer.retrieve_above(node, f32::MAX).is_some());
        let mut top = RankedPairs::new();
        if has_bounds {
            // Pruning needs an initial minimum score, which the nodes of highest degree supply. They are searched again.
            let degrees = sources.iter().map(|&node| (node, self.index.graph.degree(node) as f32));
            let degrees = degrees.filter(|&(node, _)| self.search.matches_filter(node, Endpoint::Source));
            let seeds = select_top_k(degrees, self.request.count.max(MIN_SEED_COUNT)).into_iter().map(|(node, _)| node);
            top = self.merge_top_pairs(top, seeds.collect(), &run.without_progress())?;
            self.search.is_approximate.store(false, Relaxed);
        } else if !self.request.exhaustive && !self.request.repeats && sources.len() > MAX_UNSCREENED_COUNT {
            sources = self.select_likely_sources(sources, run)?;
        }
        self.merge_top_pairs(top, sources, run)
    }

    /// Returns the `sources` that are likely to have the top pairs.
    fn select_likely_sources(&self, sources: Vec<NodeId>, run: &Run) -> Result<Vec<NodeId>> {
        let silent_run = &run.without_progress();
        let sources: Vec<NodeId> =
            sources.into_par_iter().filter(|&node| !self.create_source_queries(node, usize::MAX).is_empty()).collect();
        let source_count = sources.len();
        let graph = &self.index.graph;
        let search_nodes = |nodes: &[NodeId], pool_size| {
            let search_node = |node| {
                let list = match pool_size {
                    PoolSize::Small => self.search.search_small_pools(&self.select_queries(node), silent_run)?,
                    PoolSize::Full => self.search_node(node, self.request.count.min(INITIAL_DEPTH), silent_run)?,
                };
                Ok(list.into_iter().map(|(pair, score)| (graph.schema().canonical(pair), score)).collect())
            };
            self.search_nodes(nodes, search_node, &run.start_task("screening source nodes", nodes.len()), silent_run)
        };
        let overlap_scores = self.index.get_overlap_scores(run)?;
        let get_features = |node: NodeId| overlap_scores[node.index()].to_features(graph.degree(node));
        let sources = screen_sources(sources, self.request.count, get_features, search_nodes, run)?;
        self.screened_source_count.store(source_count - sources.len(), Relaxed);
        self.search.is_approximate.fetch_or(sources.len() < source_count, Relaxed);
        Ok(sources)
    }

    /// Merges the top pairs of `sources` into `top`, by iterative deepening: a source is searched again for a longer list
    /// as long as the last pair of its list is in the result.
    fn merge_top_pairs(&self, mut top: RankedPairs, mut sources: Vec<NodeId>, run: &Run) -> Result<RankedPairs> {
        let count = self.request.count;
        let silent_run = &run.without_progress();
        let get_min_score =
            |top: &RankedPairs| top.last().filter(|_| top.len() == count).map_or(f32::NEG_INFINITY, |last| last.1);
        let mut depth = count.min(INITIAL_DEPTH);
        loop {
            let task = run.start_task("recommending", sources.len());
            let mut truncated_lists = Vec::new();
            for batch in split_into_batches(&sources, depth) {
                let min_score = get_min_score(&top);
                let search_node = |node| self.search_node_above(node, depth, min_score, silent_run);
                for (&node, list) in batch.iter().zip(self.search_nodes(batch, search_node, &task, silent_run)?) {
                    truncated_lists.extend(list.last().filter(|_| list.len() == depth).map(|last| (node, last.1)));
                    top.extend(list.into_iter().filter(|&(_, score)| score >= min_score));
                }
                top = self.select_distinct_top_pairs(top);
            }
            let min_score = get_min_score(&top);
            sources =
                truncated_lists.into_iter().filter(|&(_, score)| score > min_score).map(|(node, _)| node).collect();
            if sources.is_empty() || depth == count {
                return Ok(top);
            }
            depth = count.min(depth.saturating_mul(4));
        }
    }

    /// Returns the top of `pairs`, which may contain duplicates and both orientations of an undirected pair.
    fn select_distinct_top_pairs(&self, mut pairs: RankedPairs) -> RankedPairs {
        let schema = self.index.graph.schema();
        // All undirected pairs between the same two node types get the same orientation.
        for (pair, _) in pairs.iter_mut().filter(|(pair, _)| !schema.is_directed(pair.relation)) {
            let [source_type, target_type] = [pair.source, pair.target].map(|node| schema.node_type(node));
            let is_unfiltered =
                self.search.type_filter == TypeFilter::default() && self.search.allowed_nodes == [None, None];
            if source_type > target_type && target_type.is_some() && is_unfiltered {
                *pair = pair.reversed();
            }
        }
        pairs.sort_unstable_by_key(|&(pair, _)| (schema.canonical(pair), pair));
        pairs.dedup_by_key(|&mut (pair, _)| schema.canonical(pair));
        select_top_k(pairs, self.request.count)
    }
}

/// Splits `nodes` into batches, so that their lists of `list_length` pairs can be emitted in order with bounded memory.
/// The first batch is small for low latency, and later ones are large enough to have many nodes of each community.
fn split_into_batches(mut nodes: &[NodeId], list_length: usize) -> impl Iterator<Item = &[NodeId]> {
    const FIRST_BATCH_SIZE: usize = 2048;
    const MAX_BUFFERED_PAIRS: usize = 4_000_000;
    let max_batch_size = (MAX_BUFFERED_PAIRS / list_length.max(10)).max(FIRST_BATCH_SIZE);
    let sizes = std::iter::successors(Some(FIRST_BATCH_SIZE), move |size| Some(max_batch_size.min(8 * size)));
    sizes.map_while(move |size| nodes.split_off(..size.min(nodes.len())).filter(|batch| !batch.is_empty()))
}
