//! Comparison of a column of labels with the graph's components and communities.

use std::sync::OnceLock;

use super::{MIN_NODE_COUNT, REMOVED_PERCENTAGE, is_retained};
use crate::{Csr, Graph, NodeId};

/// The modularity below which labels are not communities.
const MIN_MODULARITY: f64 = 0.05;
/// Labels are communities if their modularity is at least this fraction of what the Louvain method attains.
const MIN_MODULARITY_RATIO: f64 = 0.88;
/// The factor on the ratio that missing edges would explain, where that is lower than [`MIN_MODULARITY_RATIO`].
const TOLERANCE: f64 = 0.95;
/// The maximum number of passes over the nodes in one level of the Louvain method, and the maximum number of levels.
const MAX_PASS_COUNT: usize = 6;

/// The neighbours of each node, with their weights. An edge is in two rows, and a self-loop has twice its weight.
type WeightedAdjacency = Csr<(u32, f32)>;

pub(super) struct CommunityDetector<'a> {
    graph: &'a Graph,
    /// The modularity that communities need, without and with the graph's weights.
    thresholds: [OnceLock<f64>; 2],
}

impl<'a> CommunityDetector<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, thresholds: Default::default() }
    }

    /// Returns what `labels`, indexed by node, are: the graph's components, its communities, or neither.
    pub fn match_partition(&self, labels: &[Option<u32>]) -> Option<&'static str> {
        let graph = self.graph;
        let connected_nodes = graph.nodes().filter(|&node| graph.degree(node) > 0);
        let mut connected_labels = connected_nodes.clone().filter_map(|node| labels[node.index()]);
        let labelled_count = connected_labels.clone().count();
        let first_label = connected_labels.next()?;
        if labelled_count < MIN_NODE_COUNT
            || 2 * labelled_count < connected_nodes.count()
            || connected_labels.all(|label| label == first_label)
        {
            return None;
        } else if graph.pairs().all(|pair| labels[pair.source.index()] == labels[pair.target.index()]) {
            return Some("components");
        }
        let is_match = |is_weighted: bool| {
            let modularity =
                compute_modularity(self.graph.nodes().map(|node| self.iter_neighbours(node, is_weighted)), |node| {
                    labels[node]
                });
            let threshold = &self.thresholds[usize::from(is_weighted)];
            modularity >= MIN_MODULARITY && modularity >= *threshold.get_or_init(|| self.compute_threshold(is_weighted))
        };
        (is_match(false) || graph.is_weighted() && is_match(true)).then_some("communities")
    }

    fn iter_neighbours(&self, node: NodeId, is_weighted: bool) -> impl Iterator<Item = (u32, f32)> + use<'a> {
        let weights = if is_weighted { self.graph.neighbour_weights(node) } else { None };
        self.graph
            .neighbours(node)
            .iter()
            .enumerate()
            .map(move |(index, other)| (other.0, weights.map_or(1.0, |weights| weights[index])))
    }

    /// Returns the modularity from which labels are communities. Removing edges raises the attainable modularity, but
    /// not that of labels from the fuller graph, so the threshold allows for the rise that further removals cause.
    fn compute_threshold(&self, is_weighted: bool) -> f64 {
        let [modularity, reduced_modularity] = [0, REMOVED_PERCENTAGE].map(|percentage| {
            let rows = self.graph.nodes().map(|node| {
                self.iter_neighbours(node, is_weighted)
                    .filter(move |&(other, _)| is_retained(node.0, other, percentage))
            });
            let communities = find_communities(rows.clone().collect());
            compute_modularity(rows, |node| Some(communities[node]))
        });
        modularity * MIN_MODULARITY_RATIO.min(TOLERANCE * modularity / reduced_modularity)
    }
}

/// `rows` has the weighted neighbours of each node.
fn compute_modularity(
    rows: impl Iterator<Item: Iterator<Item = (u32, f32)>>,
    get_label: impl Fn(usize) -> Option<u32>,
) -> f64 {
    let mut volumes = Vec::new();
    let mut internal_weight = 0.0;
    let mut total_weight = 0.0;
    for (node, row) in rows.enumerate() {
        let label = get_label(node);
        let mut strength = 0.0;
        for (other, weight) in row {
            strength += f64::from(weight);
            internal_weight += if label.is_some() && get_label(other as usize) == label { weight.into() } else { 0.0 };
        }
        total_weight += strength;
        if let Some(label) = label {
            volumes.resize(volumes.len().max(label as usize + 1), 0.0);
            volumes[label as usize] += strength;
        }
    }
    internal_weight / total_weight - volumes.iter().map(|volume| (volume / total_weight).powi(2)).sum::<f64>()
}

/// Returns the community of each node, by the Louvain method with a bounded number of passes.
fn find_communities(mut adjacency: WeightedAdjacency) -> Vec<u32> {
    let mut communities = Vec::from_iter(0..adjacency.len() as u32);
    for _ in 0..MAX_PASS_COUNT {
        let assignment = move_nodes(&adjacency);
        let members = Csr::from_entries(adjacency.len(), || {
            assignment.iter().zip(0u32..).map(|(&community, node)| (community as usize, node))
        });
        let groups = Vec::from_iter(members.iter().filter(|group| !group.is_empty()));
        if groups.len() == adjacency.len() {
            break;
        }
        let mut group_ids = vec![0; adjacency.len()];
        groups.iter().zip(0..).for_each(|(group, id)| group.iter().for_each(|&node| group_ids[node as usize] = id));
        communities.iter_mut().for_each(|community| *community = group_ids[*community as usize]);
        let mut sums = WeightSums::new(groups.len());
        let mut aggregated = Csr::default();
        for group in groups {
            let edges = group.iter().flat_map(|&node| adjacency.row(node as usize));
            edges.for_each(|&(other, weight)| sums.add(group_ids[other as usize], weight));
            aggregated.push(sums.drain());
        }
        adjacency = aggregated;
    }
    communities
}

/// Moves each node to the neighbouring community that raises the modularity most, and returns the communities.
fn move_nodes(adjacency: &WeightedAdjacency) -> Vec<u32> {
    let strengths =
        Vec::from_iter(adjacency.iter().map(|row| row.iter().map(|&(_, weight)| f64::from(weight)).sum::<f64>()));
    let total_weight: f64 = strengths.iter().sum();
    let mut volumes = strengths.clone();
    let mut assignment = Vec::from_iter(0..adjacency.len() as u32);
    let mut sums = WeightSums::new(adjacency.len());
    for _ in 0..MAX_PASS_COUNT {
        let mut moved_count = 0;
        for (node, row) in adjacency.iter().enumerate() {
            let current = assignment[node];
            volumes[current as usize] -= strengths[node];
            let edges = row.iter().filter(|&&(other, _)| other as usize != node);
            edges.for_each(|&(other, weight)| sums.add(assignment[other as usize], weight));
            let compute_gain = |community: u32, weight: f32| {
                f64::from(weight) - strengths[node] * volumes[community as usize] / total_weight
            };
            let mut best = (current, compute_gain(current, sums.weights[current as usize]));
            for (community, weight) in sums.drain() {
                let gain = compute_gain(community, weight);
                best = if gain > best.1 { (community, gain) } else { best };
            }
            assignment[node] = best.0;
            volumes[best.0 as usize] += strengths[node];
            moved_count += usize::from(best.0 != current);
        }
        if 100 * moved_count < adjacency.len() {
            break;
        }
    }
    assignment
}

/// A sparse accumulator of weights by community.
struct WeightSums {
    weights: Vec<f32>,
    nonzero_indices: Vec<u32>,
}

impl WeightSums {
    fn new(community_count: usize) -> Self {
        Self { weights: vec![0.0; community_count], nonzero_indices: Vec::new() }
    }

    fn add(&mut self, community: u32, weight: f32) {
        let sum = &mut self.weights[community as usize];
        self.nonzero_indices.extend((*sum == 0.0 && weight > 0.0).then_some(community));
        *sum += weight;
    }

    /// Iterates over the sums and resets them. The iterator must be consumed.
    fn drain(&mut self) -> impl Iterator<Item = (u32, f32)> {
        self.nonzero_indices
            .drain(..)
            .map(|community| (community, std::mem::take(&mut self.weights[community as usize])))
    }
}
