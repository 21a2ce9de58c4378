//! Measuring evidence by ablation: the drop in a pair's score when the edges of one path are removed.

use pairlink_core::{Evidence, Result, Run, Witness};
use pairlink_graph::{GraphChanges, NodeId, Pair};
use pairlink_numeric::select_top_k;
use rayon::prelude::*;

use crate::{features::GraphFeatures, scorer::BoundRanker};

/// Each ablation copies the graph, so a larger one is explained by Shapley values alone.
const MAX_EDGE_COUNT: usize = 500_000;
/// The number of paths that are ablated.
const PATH_COUNT: usize = 12;

/// The leading paths of a graph of at most this many edges are ablated again, with every feature computed anew.
const MAX_REBUILT_EDGE_COUNT: usize = 20_000;
const MAX_REBUILT_PATH_COUNT: usize = 3;
/// A path is among the leading ones if it has this fraction of the largest drop.
const MIN_LEADING_FRACTION: f32 = 0.8;

/// Returns `features` without the edges along `inner_nodes` between the endpoints of `pair`. Unless `is_exact`, they are
/// [updated](GraphFeatures::update), and are `None` if a group would have to be built again.
fn remove_path(
    features: &GraphFeatures,
    pair: Pair,
    inner_nodes: &[NodeId],
    is_exact: bool,
    run: &Run,
) -> Result<Option<GraphFeatures>> {
    let graph = features.graph();
    let nodes = [&[pair.source], inner_nodes, &[pair.target]].concat();
    let edges = nodes.array_windows().flat_map(|&[node, next]| graph.list_parallel_edges(node, next));
    let removed = &Vec::from_iter(edges.map(|edge| edge.pair).filter(|&other| other != graph.schema().canonical(pair)));
    let changes = GraphChanges { removed, ..GraphChanges::default() };
    let graph = &graph.with_changes(&changes)?;
    if is_exact {
        features.rebuild(graph, run).map(Some)
    } else {
        features.update(graph, &changes.list_node_pairs(), None)
    }
}

/// Ablates the first paths of `evidence`, and any other edge between the endpoints. Returns them with the drop from `score`
/// as their strength, or `None` if the graph or its features are too expensive to change.
pub fn ablate_evidence(
    ranker: &BoundRanker,
    pair: Pair,
    score: f32,
    evidence: &[Evidence],
    run: &Run,
) -> Result<Option<Vec<Evidence>>> {
    let graph = ranker.features.graph();
    if graph.edge_count() > MAX_EDGE_COUNT {
        return Ok(None);
    }
    let mut paths = Vec::from_iter(evidence.iter().filter_map(|evidence| match &evidence.witness {
        Witness::Path(nodes) if !nodes.is_empty() => Some(&nodes[..]),
        _ => None,
    }));
    paths.truncate(PATH_COUNT);
    if graph.list_parallel_edges(pair.source, pair.target).any(|edge| edge.pair != graph.schema().canonical(pair)) {
        paths.push(&[]);
    }
    let measure_drop = |inner_nodes: &[NodeId], is_exact| -> Result<Option<f32>> {
        let features = remove_path(&ranker.features, pair, inner_nodes, is_exact, run)?;
        features.map(|features| Ok(score - ranker.score_with_features(&features, pair, run)?)).transpose()
    };
    let drops = paths.par_iter().map(|path| measure_drop(path, false)).collect::<Result<Option<Vec<f32>>>>()?;
    let Some(mut drops) = drops else { return Ok(None) };

    // An update is not accurate enough to order nearly equal drops.
    let mut leaders = select_top_k(drops.iter().copied().enumerate(), MAX_REBUILT_PATH_COUNT);
    leaders.truncate(leaders.partition_point(|&(_, drop)| drop >= MIN_LEADING_FRACTION * leaders[0].1));
    // The features of dislikes have a second graph, with the edges too.
    let rebuilt_edge_count =
        graph.dislikes().map_or(graph.edge_count(), |dislikes| 2 * graph.edge_count() + dislikes.edge_count());
    if leaders.len() > 1
        && rebuilt_edge_count <= MAX_REBUILT_EDGE_COUNT
        && !ranker.features.feature_set().config.is_knowledge_graph
    {
        let exact_drops =
            leaders.par_iter().map(|&(index, _)| measure_drop(paths[index], true)).collect::<Result<Vec<_>>>()?;
        leaders
            .iter()
            .zip(exact_drops)
            .for_each(|(&(index, drop), exact_drop)| drops[index] = exact_drop.unwrap_or(drop));
    }
    let create_evidence =
        |(path, strength): (&[NodeId], f32)| Evidence { witness: Witness::Path(path.to_vec()), strength };
    Ok(Some(paths.into_iter().zip(drops).map(create_evidence).collect()))
}
