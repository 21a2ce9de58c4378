//! Evaluation of top-k recommendations against held-out edges.

use pairlink_core::{Error, Result, Run};
use pairlink_eval::{Answers, PerNodeMetrics};
use pairlink_graph::{NodeId, Pair};
use rand::seq::{IndexedRandom, index};
use rustc_hash::FxHashSet;
use serde::Serialize;

use super::EvaluateOptions;
use crate::{Predictor, Request, Scored};

/// The node count above which hold-out evaluations and comparisons measure the recommendations of a sample of nodes.
pub(super) const MAX_NODES: usize = 25_000;

/// The metrics of one list of recommendations.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TopKMetrics {
    /// The number of recommendations.
    pub suggested: usize,
    /// The number of recommendations that are held-out edges.
    pub hits: usize,
    /// The fraction of the recommendations that are hits. Serialised as `observed`.
    #[serde(rename = "observed")]
    pub precision: f64,
    /// The mean predicted probability, which is near `precision` if it is well calibrated. Serialised as `stated`.
    #[serde(rename = "stated")]
    pub mean_probability: f64,
    /// The number of hits in the degree baseline's list for the same request.
    pub baseline_hits: usize,
    /// The precision of the degree baseline's list. Serialised as `baseline_observed`.
    #[serde(rename = "baseline_observed")]
    pub baseline_precision: f64,
}

impl TopKMetrics {
    pub(super) fn new(is_hit: impl Fn(Pair) -> bool, recommendations: &[Scored], baseline: &[Scored]) -> Self {
        let count_hits = |list: &[Scored]| list.iter().filter(|scored| is_hit(scored.pair)).count();
        let compute_mean = |sum: f64, list: &[Scored]| sum / list.len().max(1) as f64;
        let hits = count_hits(recommendations);
        let baseline_hits = count_hits(baseline);
        let probability_sum = recommendations.iter().map(|scored| scored.probability).sum();
        Self {
            suggested: recommendations.len(),
            hits,
            precision: compute_mean(hits as f64, recommendations),
            mean_probability: compute_mean(probability_sum, recommendations),
            baseline_hits,
            baseline_precision: compute_mean(baseline_hits as f64, baseline),
        }
    }
}

/// Recommends `k` pairs for every node, or for a seeded sample of nodes. Returns the metrics against `held_out_edges`,
/// and the recommendations.
pub(super) fn evaluate_per_node(
    predictor: &Predictor,
    k: usize,
    held_out_edges: &[Pair],
    options: &EvaluateOptions,
    run: &Run,
) -> Result<(PerNodeMetrics, Vec<Scored>)> {
    const MIN_QUERY_NODES: usize = 1000;
    Error::check_range("per_node", k, 1..)?;
    options.max_nodes.map_or(Ok(()), |max_nodes| Error::check_range("max_nodes", max_nodes, 1..))?;
    let graph = predictor.graph();
    let mut rng = run.rng("nodes to suggest for", 0, 0);
    let mut ground_truth = Answers::new(graph.schema(), held_out_edges.iter().copied());
    let mut request = Request::per_node(k);
    let query_nodes = ground_truth.nodes();
    // If few nodes have held-out edges, as under one rare relation, the sample grows to include enough of them.
    let compute_sample_size = |max_nodes: usize| {
        max_nodes.max(max_nodes.min(MIN_QUERY_NODES) * graph.node_count() / query_nodes.len().max(1))
    };
    if let Some(sample_size) = options.max_nodes.map(compute_sample_size).filter(|&size| size < graph.node_count()) {
        let sampled_ids = index::sample(&mut rng, graph.node_count(), sample_size).into_iter();
        let mut nodes = Vec::from_iter(sampled_ids.map(|id| NodeId(id as u32)));
        nodes.sort_unstable();
        // A very small sample can contain no node with a held-out edge.
        if query_nodes.iter().all(|node| nodes.binary_search(node).is_err()) {
            nodes = query_nodes.choose(&mut rng).into_iter().copied().collect();
        }
        ground_truth = ground_truth.restrict_to_nodes(&nodes);
        request.sources = Some(nodes);
    }
    let recommendations = recommend_filtered(predictor, request, held_out_edges, options.known, run)?;
    let metrics = ground_truth.compute_per_node_metrics(k, recommendations.iter().map(|scored| scored.pair))?;
    Ok((metrics, recommendations))
}

/// Recommends pairs for `request`, excluding the `known_links` that are not in `held_out_edges`. If all of
/// `held_out_edges` have the same relation, recommends only that relation.
pub(super) fn recommend_filtered(
    predictor: &Predictor,
    request: Request,
    held_out_edges: &[Pair],
    known_links: &[Pair],
    run: &Run,
) -> Result<Vec<Scored>> {
    let schema = predictor.graph().schema();
    let first_relation = held_out_edges.first().map(|pair| pair.relation);
    let relation = first_relation.filter(|&relation| held_out_edges.iter().all(|pair| pair.relation == relation));
    let held_out: FxHashSet<Pair> = held_out_edges.iter().map(|&pair| schema.canonical(pair)).collect();
    let exclude = known_links.iter().copied().filter(|&pair| !held_out.contains(&schema.canonical(pair))).collect();
    // `known_links` includes the validation links, which must stay candidates if they are the edges being evaluated.
    predictor.without_validation_links().recommend(&Request { relation, exclude, ..request }, run)
}
