//! Sampling the examples of one fold: held-out edges, random negatives, and hard negatives from candidate retrieval.
//!
//! Hard negatives are sampled far more often than other pairs. Each example carries the logarithm of its inverse
//! sampling rate, which the loss adds to the ranker's output. The ranker therefore learns the true log-odds, which
//! order both random and hard negatives.

use pairlink_core::{Query, Result, Rng, Run};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use pairlink_sample::NegativeSampler;
use rand::{RngExt, seq::SliceRandom};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    BASELINE_ROWS_PER_FOLD, Examples, Target,
    pools::{POOL_SIZE, PoolRetriever, create_query},
};
use crate::extractor::FeatureExtractor;

const RANDOM_NEGATIVES_PER_LINK: usize = 2;
const HARD_NEGATIVES_PER_LINK: f64 = 10.0;
/// The minimum fraction of a pool that is sampled. Below it, fewer queries are sampled instead.
const MIN_POOL_SAMPLING_RATE: f64 = 0.15;
/// The fraction of the hard negatives that is allocated to queries in proportion to their degree, and not uniformly.
const DEGREE_WEIGHTED_FRACTION: f64 = 0.25;

/// The retrieved candidates of one query.
struct CandidatePool {
    /// The probability that each candidate becomes a hard negative.
    sampling_rate: f64,
    nodes: Vec<NodeId>,
}

/// Samples examples from a graph that has some edges held out.
pub struct FoldSampler<'a> {
    /// Selects the random stream.
    pub fold_index: u64,
    /// Bound to the graph without `held_out_edges`.
    pub extractor: FeatureExtractor<'a>,
    pub held_out_edges: &'a [Pair],
    /// The edges of the predicted relations that are not held out.
    pub training_edges: &'a [Pair],
    /// Samples pairs that are neither held-out nor training edges.
    pub negative_sampler: &'a NegativeSampler,
    /// Links that are not edges of the graph of `negative_sampler`, and must not become negatives either.
    pub excluded_links: Option<&'a Graph>,
    /// Whether the edges of the fold's graph are candidates too.
    pub includes_repeats: bool,
}

impl FoldSampler<'_> {
    /// Samples examples from up to `max_positive_count` held-out edges, and from the further ones that are in a sampled
    /// pool. Must be called on the thread pool of `run`.
    pub fn sample_examples(&self, max_positive_count: usize, run: &Run) -> Result<Examples> {
        let negative_candidates = self.negative_sampler.candidates();
        let full_graph = negative_candidates.graph();
        let mut rng = run.rng("examples", self.fold_index, 0);
        let mut positives = self.held_out_edges.to_vec();
        positives.shuffle(&mut rng);
        let unsampled_positives = positives.split_off(max_positive_count.min(positives.len()));

        let is_excluded = |pair: Pair| self.excluded_links.is_some_and(|links| links.contains(pair));
        let mut random_rates = vec![0.0; full_graph.schema().relations().len()];
        let mut random_negatives = Vec::new();
        for &positive in positives.iter().flat_map(|positive| std::iter::repeat_n(positive, RANDOM_NEGATIVES_PER_LINK))
        {
            let non_edge_count = negative_candidates.non_edge_count(positive.relation);
            random_rates[positive.relation.index()] += 1.0 / non_edge_count.max(1) as f64;
            random_negatives
                .extend(self.negative_sampler.sample(positive, &mut rng).filter(|&pair| !is_excluded(pair)));
        }

        let retriever = PoolRetriever::new(self.extractor.features);
        let retrieve_pool = |&(query, sampling_rate): &(Query, f64)| {
            run.check_cancelled()?;
            let mut nodes = retriever.retrieve_pool(query);
            if self.includes_repeats {
                nodes.extend(retriever.retrieve_known_targets(query));
            }
            Ok((query, CandidatePool { sampling_rate, nodes }))
        };
        let queries = self.sample_queries(HARD_NEGATIVES_PER_LINK * positives.len() as f64, &mut rng);
        let pools: Vec<(Query, CandidatePool)> = queries.par_iter().map(retrieve_pool).collect::<Result<_>>()?;
        let mut hard_negatives = Vec::new();
        for (query, pool) in &pools {
            let pairs = pool.nodes.iter().map(|&node| query.pair(node));
            hard_negatives.extend(pairs.filter(|&pair| {
                rng.random_bool(pool.sampling_rate) && !full_graph.contains(pair) && !is_excluded(pair)
            }));
        }

        let pools = FxHashMap::from_iter(pools);
        let positive_rate = positives.len() as f64 / self.held_out_edges.len() as f64;
        let get_hard_rates = |pair: Pair| {
            [Endpoint::Source, Endpoint::Target].map(|endpoint| {
                let pool = pools.get(&self.create_query(pair, endpoint));
                pool.filter(|pool| pool.nodes.contains(&pair.node(endpoint.other())))
                    .map_or(0.0, |pool| pool.sampling_rate)
            })
        };
        // Only the links in a pool compete with hard negatives, and on a large graph a sample would have too few.
        positives.par_extend(unsampled_positives.into_par_iter().filter(|&pair| get_hard_rates(pair) != [0.0; 2]));
        let compute_offset = |pair: Pair| {
            let [source_rate, target_rate] = get_hard_rates(pair);
            let positive_rate = if source_rate + target_rate > 0.0 { 1.0 } else { positive_rate };
            (positive_rate / (random_rates[pair.relation.index()] + source_rate + target_rate)).ln() as f32
        };
        let pairs = [&positives[..], &random_negatives, &hard_negatives].concat();
        let create_target = |(index, &pair)| Target { is_link: index < positives.len(), offset: compute_offset(pair) };
        let rows = self.extractor.compute_rows(&pairs, run)?;
        Ok(Examples {
            feature_count: self.extractor.feature_count(),
            missing_per_held_out: 0.0,
            values: rows.concat(),
            targets: pairs.par_iter().enumerate().map(create_target).collect(),
            baseline_rows: rows[positives.len()..][..random_negatives.len().min(BASELINE_ROWS_PER_FOLD)].to_vec(),
            pairs,
            list_length: None,
            query_lists: None,
        })
    }

    pub fn create_query(&self, pair: Pair, endpoint: Endpoint) -> Query {
        create_query(self.extractor.features.graph().schema(), pair, endpoint)
    }

    /// Samples queries for about `negative_count` hard negatives, each with the sampling rate of its pool. The sample
    /// must not depend on the held-out edges, or the ranker would learn that bias.
    fn sample_queries(&self, negative_count: f64, rng: &mut Rng) -> Vec<(Query, f64)> {
        let mut query_degrees = FxHashMap::<Query, f64>::default();
        for &pair in self.training_edges {
            for endpoint in [Endpoint::Source, Endpoint::Target] {
                *query_degrees.entry(self.create_query(pair, endpoint)).or_default() += 1.0;
            }
        }
        let mut queries = Vec::from_iter(query_degrees);
        queries.par_sort_unstable_by_key(|&(query, _)| query);
        let query_count = queries.len() as f64;
        let degree_sum = 2.0 * self.training_edges.len() as f64;
        // Hubs are few, but most of the top pairs of the graph are theirs.
        let compute_fraction = |degree: f64| {
            (1.0 - DEGREE_WEIGHTED_FRACTION) / query_count + DEGREE_WEIGHTED_FRACTION * degree / degree_sum
        };
        queries
            .into_iter()
            .map(|(query, degree)| (query, negative_count / POOL_SIZE as f64 * compute_fraction(degree)))
            .filter(|&(_, rate)| rng.random_bool((rate / MIN_POOL_SAMPLING_RATE).min(1.0)))
            .map(|(query, rate)| (query, rate.clamp(MIN_POOL_SAMPLING_RATE, 1.0)))
            .collect()
    }
}
