//! Estimates the score distributions of held-out links and of unlabelled pairs, over the entire graph.
//!
//! Random pairs almost never score as high as the top recommendations. So the sample is stratified: for each sampled
//! query it contains every retrieved candidate, and represents the remaining candidates by their held-out links and a
//! few random negatives, with importance weights.

use pairlink_core::{Cost, Query, Result, Rng, Run};
use pairlink_eval::calibration::{CalibrationSample, Observation};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair, Schema};
use pairlink_numeric::{SparseAccumulator, select_top_k};
use rand::{RngExt, seq::IndexedRandom};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::retrieval::{
    index::{Index, MAX_RELATIONS},
    search::{Search, SearchContext},
    source_selection::select_source_nodes,
};

/// The list length for which candidates are retrieved.
const RETRIEVAL_DEPTH: usize = 10;
const RANDOM_NEGATIVES_PER_QUERY: usize = 16;
const MIN_QUERY_COUNT: usize = 32;
/// The number of source nodes that are oversampled by rank.
const RANKED_SOURCE_COUNT: usize = 50_000;
/// After an interrupt, the sample is this many times smaller.
const INTERRUPT_SAMPLE_DIVISOR: usize = 20;
const ENDPOINTS: [Endpoint; 2] = [Endpoint::Source, Endpoint::Target];

/// Returns weighted observations that estimate the scores of all candidates of all queries, other than known links.
///
/// The edges of `validation_links` each represent `missing_per_link` missing links.
pub(super) fn sample_calibration_data(
    context: SearchContext,
    validation_links: &Graph,
    missing_per_link: f64,
    run: &Run,
) -> Result<CalibrationSample> {
    let link_weights = LinkWeights::new(context.index, validation_links, missing_per_link);
    Sampler { search: Search::new(context), validation_links, link_weights }.observe_graph(run)
}

/// Like [`sample_calibration_data`], where the edges of `new_links` are all links of a later period.
pub(super) fn sample_forecast_data(context: SearchContext, new_links: &Graph, run: &Run) -> Result<CalibrationSample> {
    Sampler::with_equal_weights(context, new_links).observe_graph(run)
}

/// Like [`sample_calibration_data`], for the `queries` of hidden nodes, whose links are edges of `full_graph`.
pub(super) fn sample_cold_start_data(
    context: SearchContext,
    queries: &[Query],
    full_graph: &Graph,
    run: &Run,
) -> Result<CalibrationSample> {
    Sampler::with_equal_weights(context, full_graph).observe_queries(queries, vec![1.0; queries.len()], run)
}

/// Removes the unretrieved `samples` that score above all but a few random negatives. In that range the sample would
/// contain links but almost no negatives, which would inflate the probabilities.
fn drop_undersampled_tail(mut samples: Vec<Observation>) -> Vec<Observation> {
    const MIN_NEGATIVE_COUNT: usize = 16;
    let negative_scores = samples.iter().filter(|sample| !sample.is_link).map(|sample| ((), sample.score));
    if let Some(&(_, max_score)) = select_top_k(negative_scores, MIN_NEGATIVE_COUNT).get(MIN_NEGATIVE_COUNT - 1) {
        samples.retain(|sample| sample.score <= max_score);
    }
    samples
}

/// Weights of the validation links. A node cannot have more missing links than unlinked candidates. So the validation
/// links of a node that is linked to nearly every candidate represent fewer missing links than others do, and none if it
/// is linked to all.
struct LinkWeights<'a> {
    schema: &'a Schema,
    by_query: FxHashMap<Query, f64>,
}

impl<'a> LinkWeights<'a> {
    fn new(index: &Index, validation_links: &'a Graph, missing_per_link: f64) -> Self {
        let mut weights = FxHashMap::default();
        let create_queries = |link| ENDPOINTS.map(|endpoint| Query::from_pair(link, endpoint));
        for query in validation_links.pairs().flat_map(create_queries) {
            let candidates = index.get_candidates(query);
            let max_link_count = validation_links.degree(query.node) as f64;
            let max_required = index.positives.degree(query.node) as f64 + max_link_count * (1.0 + missing_per_link);
            if max_required >= candidates.len() as f64 - 1.0 {
                weights.entry(query).or_insert_with(|| {
                    let link_count = query.known_targets(validation_links).count();
                    let self_count = usize::from(candidates.binary_search(&query.node).is_ok());
                    let excluded_count = query.known_targets(&index.positives).count() + link_count + self_count;
                    candidates.len().saturating_sub(excluded_count) as f64 / (link_count as f64 * missing_per_link)
                });
            }
        }
        Self { schema: validation_links.schema(), by_query: weights }
    }

    /// Returns the weight of the validation link `link`, from 0 to 1.
    fn get_weight(&self, link: Pair) -> f64 {
        let link = self.schema.canonical(link);
        let weights = ENDPOINTS.iter().filter_map(|&endpoint| self.by_query.get(&Query::from_pair(link, endpoint)));
        weights.copied().fold(1.0, f64::min)
    }
}

/// The two strata of the sample of one query.
struct QueryObservations {
    /// Every retrieved candidate.
    retrieved: Vec<Observation>,
    /// A sample of the other candidates.
    unretrieved: Vec<Observation>,
}

struct Sampler<'a> {
    search: Search<'a>,
    validation_links: &'a Graph,
    link_weights: LinkWeights<'a>,
}

impl<'a> Sampler<'a> {
    fn with_equal_weights(context: SearchContext<'a>, validation_links: &'a Graph) -> Self {
        let link_weights = LinkWeights { schema: validation_links.schema(), by_query: FxHashMap::default() };
        Self { search: Search::new(context), validation_links, link_weights }
    }

    /// Samples the queries of all nodes, and scores their samples.
    fn observe_graph(&self, run: &Run) -> Result<CalibrationSample> {
        let SearchContext { index, relation, .. } = self.search.context;
        let queries =
            Vec::from_iter(index.graph.nodes().flat_map(|node| index.create_queries(node, relation, MAX_RELATIONS)));
        self.observe_queries(&queries, self.compute_sampling_probabilities(&queries, run)?, run)
    }

    /// Includes each of `queries` with its element of `probabilities`, and scores the samples of those included.
    fn observe_queries(&self, queries: &[Query], probabilities: Vec<f64>, run: &Run) -> Result<CalibrationSample> {
        let mut rng = run.rng("survey", 0, 0);
        let probabilities = queries.iter().copied().zip(probabilities);
        let sampled_queries = Vec::from_iter(probabilities.filter(|&(_, probability)| rng.random_bool(probability)));

        let task = run.start_task("calibrating", sampled_queries.len());
        let silent_run = run.without_progress();
        let observations = sampled_queries.par_iter().zip(0..u32::MAX).map(|(&(query, probability), query_index)| {
            task.advance(1);
            let mut rng = run.rng("survey", 1, query_index.into());
            let QueryObservations { retrieved, unretrieved } =
                self.observe_query(query, probability, &mut rng, &silent_run)?;
            Ok((retrieved, unretrieved))
        });
        let (retrieved, unretrieved): (Vec<_>, Vec<_>) = observations.collect::<Result<_>>()?;
        let retrieved = retrieved.concat();
        let unretrieved = unretrieved.concat();
        let links =
            queries.iter().flat_map(|query| query.known_targets(self.validation_links).map(|node| query.pair(node)));
        let link_weight = links.map(|link| self.link_weights.get_weight(link)).sum();
        let unlabelled_weight =
            retrieved.iter().chain(&unretrieved).filter(|sample| !sample.is_link).map(|sample| sample.weight).sum();
        Ok(CalibrationSample {
            observations: [retrieved, drop_undersampled_tail(unretrieved)].concat(),
            link_weight,
            unlabelled_weight,
        })
    }

    /// Returns the inclusion probability of each of `queries`. Those that are likely to have high scores are oversampled.
    fn compute_sampling_probabilities(&self, queries: &[Query], run: &Run) -> Result<Vec<f64>> {
        let index = self.search.context.index;
        let is_stopping = run.is_stopping();
        let pair_budget = match self.search.context.scorer.cost() {
            Cost::Low => 2_000_000,
            Cost::Medium => 150_000,
            Cost::High => 40_000,
        };
        let pair_budget = if is_stopping { pair_budget / INTERRUPT_SAMPLE_DIVISOR } else { pair_budget };
        let node_count = index.graph.node_count();
        let pairs_per_query =
            self.search.compute_pool_size(RETRIEVAL_DEPTH).min(node_count) + RANDOM_NEGATIVES_PER_QUERY;
        let query_budget = (pair_budget / pairs_per_query).max(MIN_QUERY_COUNT);
        let is_subsampled = query_budget < queries.len();
        let degree_weights = Vec::from_iter(
            queries.iter().map(|query| (1.0 + query.known_targets(&index.positives).count() as f64).sqrt()),
        );
        let rate = if is_subsampled { query_budget as f64 / degree_weights.iter().sum::<f64>() } else { 1.0 };

        // The top pairs are too rare for a random sample, so their likely sources are oversampled by reciprocal rank.
        let ranked_sources = if is_subsampled && !is_stopping {
            select_source_nodes(index, queries, RANKED_SOURCE_COUNT, run)?
        } else {
            Vec::new()
        };
        let max_certain_rank = query_budget as f64 / 4.0 * (node_count as f64 / queries.len() as f64).min(1.0);
        let rank_boosts =
            FxHashMap::from_iter(ranked_sources.into_iter().zip((1..).map(|rank| max_certain_rank / f64::from(rank))));
        // Queries with validation links, which may be rare, are oversampled too.
        let has_links = |query: &Query| query.known_targets(self.validation_links).next().is_some();
        let link_boost = query_budget as f64 / 2.0 / queries.iter().filter(|query| has_links(query)).count() as f64;
        let compute_probability = |(query, degree_weight): (&Query, f64)| {
            let boost = rank_boosts.get(&query.node).unwrap_or(&0.0) + if has_links(query) { link_boost } else { 0.0 };
            (rate * degree_weight + boost).min(1.0)
        };
        Ok(queries.iter().zip(degree_weights).map(compute_probability).collect())
    }

    /// Scores the sample of `query`, which was included with `query_probability`.
    fn observe_query(
        &self,
        query: Query,
        query_probability: f64,
        rng: &mut Rng,
        run: &Run,
    ) -> Result<QueryObservations> {
        const MAX_LINKS_PER_QUERY: usize = 32;
        let search = &self.search;
        let index = search.context.index;
        let pool = search.retrieve_pool(query, search.compute_pool_size(RETRIEVAL_DEPTH), RETRIEVAL_DEPTH, run)?;
        let is_candidate = search.create_candidate_filter(query);
        let retrieved_nodes =
            SparseAccumulator::from_entries(index.graph.node_count(), pool.nodes.iter().map(|&node| (node, ())));
        let is_unretrieved = |node: &NodeId| is_candidate(*node) && !retrieved_nodes.contains(*node);
        let is_link = |node: NodeId| self.validation_links.contains(query.pair(node));

        let candidates = index.get_candidates(query);
        let unretrieved_links = Vec::from_iter(query.known_targets(self.validation_links).filter(is_unretrieved));
        let random_nodes = (0..RANDOM_NEGATIVES_PER_QUERY).filter_map(|_| candidates.choose(rng).copied());
        let mut sampled_nodes = Vec::from_iter(random_nodes.filter(|node| is_unretrieved(node) && !is_link(*node)));
        sampled_nodes.extend(unretrieved_links.sample(rng, MAX_LINKS_PER_QUERY));
        let get_importance_weight = |node| match is_link(node) {
            true => (unretrieved_links.len() as f64 / MAX_LINKS_PER_QUERY as f64).max(1.0),
            false => candidates.len() as f64 / RANDOM_NEGATIVES_PER_QUERY as f64,
        };
        let create_observations = |nodes: &[NodeId], scores: Vec<f32>, get_weight: &dyn Fn(NodeId) -> f64| {
            let create_observation = |(&node, score)| {
                let link_weight = if is_link(node) { self.link_weights.get_weight(query.pair(node)) } else { 1.0 };
                Observation {
                    score,
                    is_link: is_link(node),
                    weight: link_weight * get_weight(node) / query_probability,
                }
            };
            nodes.iter().zip(scores).map(create_observation).collect()
        };
        let sampled_scores = search.score_candidates(query, &sampled_nodes, run)?;
        Ok(QueryObservations {
            retrieved: create_observations(&pool.nodes, pool.scores, &|_| 1.0),
            unretrieved: create_observations(&sampled_nodes, sampled_scores, &get_importance_weight),
        })
    }
}
