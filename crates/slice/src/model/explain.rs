//! Explains a score by its paths.

use pairlink_core::{Evidence, Explanation, Factor, Model, Result, Run, Witness};
use pairlink_graph::{Graph, Pair};
use pairlink_sample::iterate_visible_edges;

use crate::{SliceModel, Subgraph};

/// The number of contexts sampled for evidence. They include those that produced the score.
const CONTEXT_COUNT: usize = 24;

/// Returns the sampled contexts of `pair` in descending order of strength, and the logit of its two endpoints alone.
/// The strength of a context is its logit minus that one.
pub(super) fn rank_contexts(
    model: &SliceModel,
    graph: &Graph,
    pair: Pair,
    run: &Run,
) -> Result<(Vec<(Subgraph, f32)>, f32)> {
    let contexts = model.sample_contexts(graph, pair, CONTEXT_COUNT.max(model.input_config.contexts.context_count))?;
    let orient = |(subgraph, _): (Subgraph, f32)| {
        let mut others = subgraph.nodes()[2..].to_vec();
        if subgraph.pair() != Some(pair) {
            others.reverse();
        }
        Subgraph::for_pair(pair, others)
    };
    let subgraphs = Vec::from_iter([Subgraph::for_pair(pair, [])].into_iter().chain(contexts.into_iter().map(orient)));
    let logits = model.score_subgraphs(graph, &subgraphs, run)?;
    let mut ranked = Vec::from_iter(subgraphs.into_iter().zip(logits.iter().map(|logit| logit - logits[0])).skip(1));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok((ranked, logits[0]))
}

/// The evidence is the [ranked contexts](rank_contexts) that are paths.
pub(super) fn explain(model: &SliceModel, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
    let (ranked, endpoint_logit) = rank_contexts(model, graph, pair, run)?;
    let is_path = |subgraph: &Subgraph| {
        subgraph.nodes().len() > 2 && subgraph.get_path().windows(2).all(|edge| graph.linked(edge[0], edge[1]))
    };
    let paths = ranked.iter().filter(|(subgraph, _)| is_path(subgraph));
    let evidence =
        paths.map(|&(ref path, strength)| Evidence { witness: Witness::Path(path.nodes()[2..].to_vec()), strength });
    let score = model.score(graph, &[pair], run)?[0];
    let mut factors = Vec::new();
    if iterate_visible_edges(graph, [pair.source, pair.target], Some(pair)).next().is_some() {
        let direct = endpoint_logit - model.score_without_edges(graph, pair)?;
        let effects = [("other edges between the two", direct), ("paths between the two", score - endpoint_logit)];
        factors.extend(effects.map(|(name, effect)| Factor { name: name.to_owned(), effect }));
        factors.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
    }
    Ok(Explanation { factors, ..Explanation::new(score, evidence) })
}
