//! The training examples for cold start. Each fold hides whole nodes, and recomputes the features.

use std::sync::Arc;

use pairlink_core::{Query, Result, Rng, Run, TrainSet};
use pairlink_eval::HiddenNodes;
use pairlink_graph::{Endpoint, Graph, NodeId, TypeId};
use pairlink_sample::Candidates;
use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    BASELINE_ROWS_PER_FOLD, Examples, Target,
    pools::{PoolRetriever, create_query},
};
use crate::{
    extractor::FeatureExtractor,
    features::{FeatureSet, GraphFeatures, PairBatch},
    settings::Auto,
};

/// One query is sampled for every this many of [`Auto::examples`].
const QUERY_DIVISOR: usize = 8;
const MAX_LINKS_PER_QUERY: usize = 12;
const RANDOM_NEGATIVES_PER_QUERY: usize = 6;
const HARD_NEGATIVE_RATE: f64 = 0.25;
/// The number of times that a relation and an endpoint are sampled for each hidden node.
const TEMPLATE_SAMPLES_PER_NODE: usize = 4;

/// For each node type, a sample of the queries that its nodes' links answer.
type QueryTemplates = FxHashMap<Option<TypeId>, Vec<Query>>;

fn sample_templates(data: &TrainSet, rng: &mut Rng) -> QueryTemplates {
    const SAMPLE_SIZE: usize = 4000;
    let schema = data.graph.schema();
    let mut templates = QueryTemplates::default();
    for &pair in data.positives().sample(rng, SAMPLE_SIZE) {
        for query in [Endpoint::Source, Endpoint::Target].map(|endpoint| create_query(schema, pair, endpoint)) {
            templates.entry(schema.node_type(query.node)).or_default().push(query);
        }
    }
    templates
}

/// Samples up to about `max_count` queries of `nodes`. The sample does not depend on their own links.
fn sample_queries(
    graph: &Graph,
    mut nodes: Vec<NodeId>,
    templates: &QueryTemplates,
    max_count: usize,
    rng: &mut Rng,
) -> Vec<Query> {
    nodes.shuffle(rng);
    let sample_node_queries = |node| {
        let templates = templates.get(&graph.schema().node_type(node)).map_or(&[][..], Vec::as_slice);
        let mut queries =
            Vec::from_iter(templates.sample(rng, TEMPLATE_SAMPLES_PER_NODE).map(|&query| Query { node, ..query }));
        queries.sort_unstable();
        queries.dedup();
        queries
    };
    nodes.into_iter().flat_map(sample_node_queries).take(max_count).collect()
}

/// Samples the examples of the queries of hidden nodes.
struct QuerySampler<'a> {
    /// Indexes the graph with all its edges.
    candidates: &'a Candidates,
    retriever: PoolRetriever<'a>,
    extractor: FeatureExtractor<'a>,
}

impl QuerySampler<'_> {
    fn sample_examples(&self, query: Query, rng: &mut Rng, run: &Run) -> Result<Examples> {
        run.check_cancelled()?;
        let full_graph = self.candidates.graph();
        // A node that has no edge in the full graph either would only ever be a negative.
        let is_negative = |node: &NodeId| {
            *node != query.node && full_graph.degree(*node) > 0 && !full_graph.contains(query.pair(*node))
        };
        let pool = self.retriever.retrieve_pool(query);
        let links = Vec::from_iter(query.known_targets(full_graph));
        let all_candidates = self.candidates.get_candidates(query);

        let mut nodes = Vec::from_iter(links.sample(rng, MAX_LINKS_PER_QUERY).copied());
        let link_count = nodes.len();
        nodes.extend(
            (0..RANDOM_NEGATIVES_PER_QUERY).filter_map(|_| all_candidates.choose(rng).copied()).filter(is_negative),
        );
        let has_random_negative = nodes.len() > link_count;
        nodes.extend(pool.iter().copied().filter(is_negative).filter(|_| rng.random_bool(HARD_NEGATIVE_RATE)));
        let link_rate = (MAX_LINKS_PER_QUERY as f64 / links.len() as f64).min(1.0);
        let random_rate = RANDOM_NEGATIVES_PER_QUERY as f64 / all_candidates.len() as f64;
        let create_target = |(index, node)| {
            let negative_rate = random_rate + if pool.contains(node) { HARD_NEGATIVE_RATE } else { 0.0 };
            Target { is_link: index < link_count, offset: (link_rate / negative_rate).ln() as f32 }
        };

        let pairs = Vec::from_iter(nodes.iter().map(|&node| query.pair(node)));
        let batch = PairBatch { anchor: query.node, other_nodes: &nodes, pairs: &pairs, run };
        let matrix = self.extractor.compute_matrix(&batch)?;
        Ok(Examples {
            list_length: None,
            feature_count: self.extractor.feature_count(),
            values: (0..matrix.row_count()).flat_map(|row| matrix.iter_row(row)).collect(),
            targets: nodes.iter().enumerate().map(create_target).collect(),
            baseline_rows: Vec::from_iter(has_random_negative.then(|| matrix.iter_row(link_count).collect())),
            ..Examples::default()
        })
    }
}

/// Samples examples of the links of hidden nodes, with the features of `feature_set`. Must be called on the thread
/// pool of `run`.
pub fn sample_cold_start_examples(
    settings: &Auto,
    data: &TrainSet,
    feature_set: &Arc<FeatureSet>,
    run: &Run,
) -> Result<Examples> {
    let graph = data.graph;
    let candidates = &Candidates::new(graph);
    let mut rng = run.rng("cold-start queries", 0, 0);
    let templates = sample_templates(data, &mut rng);
    let mut remaining_count = settings.examples.div_ceil(QUERY_DIVISOR);
    let task = run.start_task("sampling cold-start examples", remaining_count);
    let silent_run = &run.without_progress();
    // The graph is missing the validation links, and presumably as many unknown links.
    let missing_count = 2 * data.valid.map_or(0, |valid| valid.positives().count());
    let mut examples =
        Examples { missing_per_held_out: missing_count as f32 / graph.edge_count() as f32, ..Examples::default() };
    for fold_index in HiddenNodes::TRAINING_FOLDS.take(settings.folds) {
        let HiddenNodes { nodes, training_graph, .. } = HiddenNodes::select(graph, fold_index, run)?;
        let queries = sample_queries(graph, nodes, &templates, remaining_count, &mut rng);
        let features = &GraphFeatures::new(feature_set, &training_graph, &[], None, silent_run)?;
        let extractor = FeatureExtractor { features, input_scorers: &[] };
        let sampler = QuerySampler { candidates, retriever: PoolRetriever::new(features), extractor };
        let sample_query = |(index, &query): (usize, &Query)| {
            sampler.sample_examples(
                query,
                &mut run.rng("cold-start examples", fold_index as u64, index as u64),
                silent_run,
            )
        };
        for query_examples in queries.par_iter().enumerate().map(sample_query).collect::<Result<Vec<_>>>()? {
            examples.append(query_examples);
        }
        task.advance(queries.len());
        remaining_count -= queries.len();
        if remaining_count == 0 {
            break;
        }
    }
    examples.baseline_rows.truncate(BASELINE_ROWS_PER_FOLD);
    Ok(examples)
}
