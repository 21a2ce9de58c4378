//! The features of the validation pairs, and of the negatives that they are ranked against, on the training graph.

use pairlink_core::{Result, Run, TrainSet};
use pairlink_graph::{Endpoint, Graph, LabelledPairs, Pair};
use pairlink_sample::{NegativeSampler, Negatives};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{
    Examples, Target, fold_sampler::FoldSampler, pools::PoolRetriever, verified_negatives::compute_verified_examples,
};
use crate::{
    extractor::FeatureExtractor,
    features::{HeuristicColumns, PairBatch, PredictionTask},
};

/// With fewer validation links than this, nothing is learned from them.
const MIN_LINK_COUNT: usize = 10;
/// The maximum numbers of labelled pairs and of queries on which the ranker is compared with the heuristics.
const MAX_BENCHMARK_PAIRS: usize = 3000;
const MAX_BENCHMARK_QUERIES: usize = 300;
/// Selects the random stream of the validation examples. No training fold has this index.
const FOLD_INDEX: u64 = u64::MAX;

pub struct ValidationData {
    /// The examples to learn from.
    pub examples: Examples,
    /// Whether the negatives of `examples` are the given ones, among which there are no missing links.
    pub has_verified_negatives: bool,
    pub heuristic_columns: HeuristicColumns,
    /// A sample of the validation pairs, with the given negatives.
    pub labelled_pairs: Examples,
    /// The retrieved candidates, in order of id, of a sample of the queries that retrieve a validation link.
    pub candidate_lists: Vec<Examples>,
}

/// Returns the validation pairs of the predicted relations, or `None` if too few of them are links to learn from.
pub(super) fn select_validation_pairs(data: &TrainSet) -> Option<LabelledPairs> {
    let is_predicted = |pair: Pair| data.relation.is_none_or(|relation| relation == pair.relation);
    let valid: LabelledPairs = data.valid?.iter().filter(|&(pair, _)| is_predicted(pair)).collect();
    (valid.positives().count() >= MIN_LINK_COUNT).then_some(valid)
}

impl ValidationData {
    /// Computes examples from about `max_link_count` validation links. Returns `None` if `data` has too few of them.
    /// `score_rows` is the ranker that is to be adapted. Must be called on the thread pool of `run`.
    pub fn new(
        data: &TrainSet,
        extractor: FeatureExtractor,
        score_rows: &dyn Fn(&mut [f32]) -> Vec<f32>,
        max_link_count: usize,
        run: &Run,
    ) -> Result<Option<Self>> {
        let Some(valid) = select_validation_pairs(data) else { return Ok(None) };
        let links = Vec::from_iter(valid.positives());

        let mut has_verified_negatives = false;
        let (examples, candidate_lists) = match PredictionTask::from_data(data) {
            PredictionTask::Labels(_) => {
                (compute_examples(extractor, &valid.subsample(2 * max_link_count), run)?, Vec::new())
            }
            PredictionTask::Edges => {
                let link_graph = &data.graph.with_replaced_edges(links.iter().copied())?;
                let sampler = FoldSampler {
                    fold_index: FOLD_INDEX,
                    extractor,
                    held_out_edges: &links,
                    training_edges: &data.positives(),
                    negative_sampler: &NegativeSampler::new(data.graph, Negatives::Uniform)?,
                    excluded_links: Some(link_graph),
                    includes_repeats: false,
                };
                let verified_examples = compute_verified_examples(extractor, &valid, score_rows, run)?;
                has_verified_negatives = verified_examples.is_some();
                let examples = match verified_examples {
                    Some(examples) => examples,
                    // As many links as there are validation links are assumed to be unknown.
                    None => Examples { missing_per_held_out: 1.0, ..sampler.sample_examples(max_link_count, run)? },
                };
                (examples, retrieve_candidate_lists(&sampler, link_graph, run)?)
            }
        };
        Ok(Some(Self {
            examples,
            has_verified_negatives,
            heuristic_columns: HeuristicColumns::new(&extractor.features.feature_set().columns.names)?,
            labelled_pairs: compute_examples(extractor, &valid.subsample(MAX_BENCHMARK_PAIRS), run)?,
            candidate_lists,
        }))
    }
}

/// Computes the features of `pairs`, which must not be empty.
pub(super) fn compute_examples(extractor: FeatureExtractor, pairs: &LabelledPairs, run: &Run) -> Result<Examples> {
    let rows = extractor.compute_rows(pairs.pairs(), run)?;
    let targets = pairs.labels().iter().map(|&is_link| Target::new(is_link)).collect();
    Ok(Examples {
        feature_count: extractor.feature_count(),
        values: rows.concat(),
        targets,
        pairs: pairs.pairs().to_vec(),
        ..Examples::default()
    })
}

fn retrieve_candidate_lists(sampler: &FoldSampler, link_graph: &Graph, run: &Run) -> Result<Vec<Examples>> {
    let get_queries =
        |&link: &Pair| [Endpoint::Source, Endpoint::Target].map(|endpoint| sampler.create_query(link, endpoint));
    let mut queries = Vec::from_iter(sampler.held_out_edges.iter().flat_map(get_queries));
    queries.sort_unstable();
    queries.dedup();
    let (queries, _) = queries.partial_shuffle(&mut run.rng("benchmark queries", 0, 0), MAX_BENCHMARK_QUERIES);
    let retriever = PoolRetriever::new(sampler.extractor.features);
    let lists = queries.par_iter().filter_map(|&query| {
        let mut nodes = retriever.retrieve_pool(query);
        nodes.sort_unstable();
        let pairs = Vec::from_iter(nodes.iter().map(|&node| query.pair(node)));
        let targets = Vec::from_iter(pairs.iter().map(|&pair| Target::new(link_graph.contains(pair))));
        targets.iter().any(|target| target.is_link).then(|| {
            run.check_cancelled()?;
            let matrix = sampler.extractor.compute_matrix(&PairBatch {
                anchor: query.node,
                other_nodes: &nodes,
                pairs: &pairs,
                run,
            })?;
            let values = (0..matrix.row_count()).flat_map(|row| matrix.iter_row(row)).collect();
            Ok(Examples {
                feature_count: sampler.extractor.feature_count(),
                values,
                targets,
                pairs,
                ..Examples::default()
            })
        })
    });
    lists.collect()
}
