//! Ranks metapaths by how much their paths raise the model's logit.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, LabelledPairs, Pair};
use pairlink_sample::{MetapathWeight, ScoredPath, iterate_visible_edges};

use crate::{SliceModel, Subgraph, model::map_shards};

/// The number of contexts sampled for each pair.
const CONTEXTS_PER_PAIR: usize = 8;

/// A mean effect is shrunk as if this many more links had an effect of zero, so that a metapath of a few links does not
/// rank first through sampling error.
const PRIOR_LINK_COUNT: f64 = 20.0;

pub(crate) fn rank_metapaths(
    model: &SliceModel,
    graph: &Graph,
    pairs: &LabelledPairs,
    run: &Run,
) -> Result<Vec<MetapathWeight>> {
    let paths =
        map_shards(pairs.pairs(), run, |pairs| pairs.iter().map(|&pair| score_paths(model, graph, pair)).collect())?;
    // A model may prefer any path to none, so the negatives' paths are the baseline.
    let negative_paths =
        paths.iter().zip(pairs.labels()).filter(|&(_, &label)| !label).flat_map(|(paths, _)| &paths[1..]);
    let (effect_sum, path_count) =
        negative_paths.fold((0.0, 0u32), |(sum, count), path| (sum + f64::from(path.effect), count + 1));
    let baseline = effect_sum / f64::from(path_count.max(1));
    Ok(pairlink_sample::rank_metapaths(graph, pairs, &paths, |_, totals| {
        let link_count = totals.get_link_count() as f64;
        (totals.compute_mean_effect() - baseline) * link_count / (link_count + PRIOR_LINK_COUNT)
    }))
}

/// Samples paths of `pair`. The first is its two endpoints alone, and effects are relative to it, as in an explanation.
fn score_paths(model: &SliceModel, graph: &Graph, pair: Pair) -> Result<Vec<ScoredPath>> {
    let contexts = model.sample_contexts(graph, pair, CONTEXTS_PER_PAIR)?.into_iter().map(|(subgraph, _)| subgraph);
    let paths = contexts.filter(|subgraph| subgraph.nodes().len() > 2);
    let subgraphs = Vec::from_iter([Subgraph::for_pair(pair, [])].into_iter().chain(paths));
    let logits = model.compute_logits(&model.create_batch(graph, &subgraphs)?)?;
    let mut paths = Vec::from_iter(subgraphs.iter().zip(&logits).map(|(subgraph, &logit)| ScoredPath {
        nodes: subgraph.get_path(),
        logit,
        effect: logit - logits[0],
    }));
    // An edge of another relation between the two endpoints is also a path.
    if iterate_visible_edges(graph, [pair.source, pair.target], Some(pair)).next().is_some() {
        paths[0].effect = logits[0] - model.score_without_edges(graph, pair)?;
    }
    Ok(paths)
}
