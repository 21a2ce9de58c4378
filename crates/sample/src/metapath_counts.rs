//! Counts the metapaths of the paths between labelled pairs.

use std::collections::{BTreeMap, BTreeSet};

use pairlink_core::Metapath;
use pairlink_graph::{Graph, IncidentEdge, LabelledPairs, NodeId, Pair};

/// Parallel edges multiply the metapaths of one path. Any beyond this number are skipped.
const MAX_METAPATHS_PER_PATH: usize = 64;

/// A metapath, its weight in a model, and its frequency between pairs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MetapathWeight {
    /// The node types and relations along the path, from the source to the target.
    pub metapath: Metapath,
    /// The weight that the model has learned for it.
    pub weight: f64,
    /// The fraction of the positives for which such a path was sampled.
    pub link_fraction: f64,
    /// The fraction of the negatives for which one was.
    pub negative_fraction: f64,
    /// The mean of the sigmoid of the model's logit over those paths.
    pub mean_probability: f64,
}

/// A sampled path between a pair, and the model's logit for it.
#[derive(Clone, Debug)]
pub struct ScoredPath {
    /// The nodes from the source to the target. If consecutive ones are not adjacent, the path has no metapath.
    pub nodes: Vec<NodeId>,
    /// The logit of the pair, given the path.
    pub logit: f32,
    /// The part of `logit` that is due to the path.
    pub effect: f32,
}

/// The totals over the paths that have one metapath.
#[derive(Clone, Copy, Debug, Default)]
pub struct MetapathTotals {
    /// The number of negatives and of positives that have such a path, indexed by label.
    pair_counts: [usize; 2],
    path_count: usize,
    probability_sum: f64,
    effect_sum: f64,
}

impl MetapathTotals {
    /// Returns the number of positives that have such a path.
    pub fn get_link_count(&self) -> usize {
        self.pair_counts[1]
    }

    /// Returns whether more positives than negatives have such a path, by two standard deviations of that difference if
    /// there are as many of each.
    pub fn is_associated_with_links(&self) -> bool {
        let [negative_count, link_count] = self.pair_counts.map(|count| count as f64);
        link_count - negative_count >= 2.0 * (link_count + negative_count).sqrt()
    }

    /// Returns the mean [effect](ScoredPath::effect) of such a path.
    pub fn compute_mean_effect(&self) -> f64 {
        self.effect_sum / self.path_count as f64
    }
}

/// Returns each metapath that joins a positive of `pairs`, in descending order of the weight from `compute_weight`.
/// `paths` has the sampled paths of each pair.
pub fn rank_metapaths(
    graph: &Graph,
    pairs: &LabelledPairs,
    paths: &[Vec<ScoredPath>],
    compute_weight: impl Fn(&Metapath, &MetapathTotals) -> f64,
) -> Vec<MetapathWeight> {
    let mut totals_by_metapath = BTreeMap::<Metapath, MetapathTotals>::new();
    for (paths, (pair, label)) in paths.iter().zip(pairs.iter()) {
        let mut counted = BTreeSet::new();
        for path in paths {
            for metapath in enumerate_metapaths(graph, &path.nodes, pair) {
                let totals = totals_by_metapath.entry(metapath.clone()).or_default();
                totals.pair_counts[usize::from(label)] += usize::from(counted.insert(metapath));
                totals.path_count += 1;
                totals.probability_sum += 1.0 / (1.0 + f64::from(-path.logit).exp());
                totals.effect_sum += f64::from(path.effect);
            }
        }
    }
    totals_by_metapath.retain(|_, totals| totals.get_link_count() > 0);
    let pair_counts = [pairs.negatives().count(), pairs.positives().count()].map(|count| count.max(1) as f64);
    let mut ranked = Vec::from_iter(totals_by_metapath.into_iter().map(|(metapath, totals)| MetapathWeight {
        weight: compute_weight(&metapath, &totals),
        metapath,
        link_fraction: totals.pair_counts[1] as f64 / pair_counts[1],
        negative_fraction: totals.pair_counts[0] as f64 / pair_counts[0],
        mean_probability: totals.probability_sum / totals.path_count as f64,
    }));
    ranked.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    ranked
}

/// Iterates over the edges from one node to another, excluding those of `hidden` in either direction.
pub fn iterate_visible_edges(
    graph: &Graph,
    [from, to]: [NodeId; 2],
    hidden: Option<Pair>,
) -> impl Iterator<Item = IncidentEdge> {
    let hidden = hidden
        .filter(|pair| pair.sorted_endpoints() == Pair::new(from, to).sorted_endpoints())
        .map(|pair| pair.relation);
    graph.edges_between(from, to).copied().filter(move |step| Some(step.relation) != hidden)
}

/// Returns the metapath of each way to follow edges along `path_nodes`. Under an undirected relation a path and its
/// reverse have the same metapath.
fn enumerate_metapaths(graph: &Graph, path_nodes: &[NodeId], pair: Pair) -> Vec<Metapath> {
    let schema = graph.schema();
    let mut paths = vec![Vec::new()];
    for endpoints in path_nodes.windows(2) {
        let steps = || iterate_visible_edges(graph, [endpoints[0], endpoints[1]], Some(pair));
        let extended_paths = paths.iter().flat_map(|path| steps().map(move |step| [path, &[step][..]].concat()));
        paths = extended_paths.take(MAX_METAPATHS_PER_PATH).collect();
    }
    let to_metapath = |steps| {
        let metapath = Metapath::from_path(path_nodes[0], steps, schema);
        if schema.is_directed(pair.relation) { metapath } else { metapath.reversed().min(metapath) }
    };
    paths.into_iter().map(to_metapath).collect()
}
