//! Node statistics, approximated in time linear in the size of the graph.

use std::sync::OnceLock;

use super::{compute_hash, is_retained, paths::PathStatistics};
use crate::{Csr, EdgeColumns, Endpoint, Graph, NodeId};

/// The number of edge visits that an iterative statistic may spend beyond its minimum number of passes.
pub(super) const EDGE_VISIT_BUDGET: usize = 10_000_000;
/// The maximum number of neighbour pairs from which a clustering coefficient is estimated.
const MAX_WEDGE_COUNT: usize = 128;

/// Which edges a statistic follows.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Orientation {
    Undirected,
    /// From the first column to the second, even if the graph is read as undirected.
    AsListed,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Statistic {
    Degree,
    /// The number of rows in which a node is at one endpoint, or at either.
    RowCount(Option<Endpoint>),
    WeightedDegree(Option<Endpoint>),
    NeighbourDegree,
    Triangles,
    Clustering,
    /// The number of walks of length 2, which is the leading term of Katz centrality after the degree.
    Walks,
    PageRank(Orientation),
    Eigenvector,
    Hits(Endpoint),
    CoreNumber,
    Closeness,
    Betweenness,
    Eccentricity,
}

impl Statistic {
    pub fn name(self) -> &'static str {
        match self {
            Self::Degree | Self::RowCount(None) => "degree",
            Self::RowCount(Some(Endpoint::Source)) => "out-degree",
            Self::RowCount(Some(Endpoint::Target)) => "in-degree",
            Self::WeightedDegree(_) => "weighted degree",
            Self::NeighbourDegree => "mean neighbour degree",
            Self::Triangles => "triangle count",
            Self::Clustering => "clustering coefficient",
            Self::Walks => "Katz centrality",
            Self::PageRank(_) => "PageRank",
            Self::Eigenvector => "eigenvector centrality",
            Self::Hits(_) => "HITS scores",
            Self::CoreNumber => "core number",
            Self::Closeness => "closeness",
            Self::Betweenness => "betweenness",
            Self::Eccentricity => "eccentricity",
        }
    }
}

/// Computes the statistics of a graph's sampled nodes. It uses no other threads, so it may run while a lock is held.
pub(super) struct StatisticSource<'a> {
    graph: &'a Graph,
    edge_rows: &'a EdgeColumns,
    /// The percentage of the adjacent pairs that is ignored.
    removed_percentage: u64,
    adjacency: OnceLock<Csr<NodeId>>,
    paths: OnceLock<PathStatistics>,
}

impl<'a> StatisticSource<'a> {
    pub fn new(graph: &'a Graph, edge_rows: &'a EdgeColumns, removed_percentage: u64) -> Self {
        Self { graph, edge_rows, removed_percentage, adjacency: OnceLock::new(), paths: OnceLock::new() }
    }

    fn get_adjacency(&self) -> &Csr<NodeId> {
        let filter_row = |node: NodeId| {
            self.graph
                .neighbours(node)
                .iter()
                .copied()
                .filter(move |other| is_retained(node.0, other.0, self.removed_percentage))
        };
        match self.removed_percentage {
            0 => self.graph.adjacency(),
            _ => self.adjacency.get_or_init(|| self.graph.nodes().map(filter_row).collect()),
        }
    }

    /// Iterates over the source, target and weight of each edge row.
    fn iter_rows(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let EdgeColumns { sources, targets, weights, .. } = self.edge_rows;
        let rows = sources
            .iter()
            .zip(targets)
            .enumerate()
            .filter(|(_, (source, target))| is_retained(**source, **target, self.removed_percentage));
        rows.map(|(row, (&source, &target))| {
            (source as usize, target as usize, weights.get(row).map_or(1.0, |&weight| weight.into()))
        })
    }

    /// Returns `statistic` for each of `nodes`. It is NaN for an isolated node, and where it is undefined.
    pub fn compute(&self, statistic: Statistic, nodes: &[NodeId]) -> Vec<f64> {
        let adjacency = self.get_adjacency();
        let get_degree = |node: usize| adjacency.range(node).len() as f64;
        let count_walks = |node: usize| adjacency.row(node).iter().map(|other| get_degree(other.index())).sum::<f64>();
        let select = |get_value: &dyn Fn(usize) -> f64| {
            nodes
                .iter()
                .map(|node| if get_degree(node.index()) > 0.0 { get_value(node.index()) } else { f64::NAN })
                .collect()
        };
        let get_paths = || self.paths.get_or_init(|| PathStatistics::estimate(adjacency, self.removed_percentage));
        let values = match statistic {
            Statistic::Degree => return select(&get_degree),
            Statistic::NeighbourDegree => return select(&|node| count_walks(node) / get_degree(node)),
            Statistic::Walks => return select(&count_walks),
            Statistic::Clustering => return select(&|node| self.estimate_clustering(node)),
            Statistic::Triangles => {
                return select(&|node| {
                    (self.estimate_clustering(node) * get_degree(node) * (get_degree(node) - 1.0) / 2.0).round()
                });
            }
            Statistic::Closeness => return select(&|node| get_paths().closeness[node]),
            Statistic::Betweenness => return select(&|node| get_paths().betweenness[node]),
            Statistic::Eccentricity => return select(&|node| get_paths().eccentricity[node]),
            Statistic::RowCount(endpoint) => self.sum_rows(endpoint, |_| 1.0),
            Statistic::WeightedDegree(endpoint) => self.sum_rows(endpoint, |weight| weight),
            Statistic::PageRank(orientation) => self.compute_pagerank(orientation),
            Statistic::Eigenvector => self.iterate_power(|vector, product| {
                // The shift by the identity prevents oscillation on a bipartite graph.
                for (node, row) in adjacency.iter().enumerate() {
                    product[node] = vector[node] + row.iter().map(|other| vector[other.index()]).sum::<f64>();
                }
            }),
            Statistic::Hits(endpoint) => self.compute_hits(endpoint),
            Statistic::CoreNumber => self.compute_core_numbers(),
        };
        select(&|node| values[node])
    }

    fn sum_rows(&self, endpoint: Option<Endpoint>, get_term: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut sums = vec![0.0; self.graph.node_count()];
        for (source, target, weight) in self.iter_rows() {
            if endpoint != Some(Endpoint::Target) {
                sums[source] += get_term(weight);
            }
            if endpoint != Some(Endpoint::Source) {
                sums[target] += get_term(weight);
            }
        }
        sums
    }

    fn estimate_clustering(&self, node: usize) -> f64 {
        let adjacency = self.get_adjacency();
        let neighbours = adjacency.row(node);
        let degree = neighbours.len();
        let wedge_count = degree * (degree - 1) / 2;
        let is_closed = |first: usize, second: usize| {
            adjacency.row(neighbours[first].index()).binary_search(&neighbours[second]).is_ok()
        };
        let closed_count = if wedge_count <= MAX_WEDGE_COUNT {
            (0..degree).map(|first| (0..first).filter(|&second| is_closed(first, second)).count()).sum()
        } else {
            let hashes = (0..MAX_WEDGE_COUNT).map(|index| compute_hash((node * MAX_WEDGE_COUNT + index) as u64));
            let wedges = hashes.map(|hash| ((hash >> 32) as usize % degree, 1 + hash as u32 as usize % (degree - 1)));
            wedges.filter(|&(first, offset)| is_closed(first, (first + offset) % degree)).count()
        };
        closed_count as f64 / wedge_count.clamp(1, MAX_WEDGE_COUNT) as f64
    }

    /// Repeats `multiply(vector, product)`, which starts with a zero `product`, and normalises the sum to 1.
    fn iterate_power(&self, mut multiply: impl FnMut(&[f64], &mut [f64])) -> Vec<f64> {
        let node_count = self.graph.node_count();
        let mut vector = vec![1.0 / node_count as f64; node_count];
        let mut product = vec![0.0; node_count];
        for _ in 0..(EDGE_VISIT_BUDGET / (self.edge_rows.len() + node_count)).clamp(3, 30) {
            multiply(&vector, &mut product);
            let total = product.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            vector.iter_mut().zip(&mut product).for_each(|(value, sum)| *value = std::mem::take(sum) / total);
        }
        vector
    }

    fn compute_pagerank(&self, orientation: Orientation) -> Vec<f64> {
        const DAMPING: f64 = 0.85;
        let is_directed = orientation == Orientation::AsListed;
        let out_weights = self.sum_rows(is_directed.then_some(Endpoint::Source), |weight| weight);
        self.iterate_power(|ranks, product| {
            let flows = Vec::from_iter(
                ranks
                    .iter()
                    .zip(&out_weights)
                    .map(|(rank, &weight)| if weight > 0.0 { DAMPING * rank / weight } else { 0.0 }),
            );
            for (source, target, weight) in self.iter_rows() {
                product[target] += weight * flows[source];
                if !is_directed {
                    product[source] += weight * flows[target];
                }
            }
            let restart = (1.0 - product.iter().sum::<f64>()) / product.len() as f64;
            product.iter_mut().for_each(|rank| *rank += restart);
        })
    }

    /// Returns the hub scores for `Endpoint::Source`, and otherwise the authority scores.
    fn compute_hits(&self, endpoint: Endpoint) -> Vec<f64> {
        let iter_rows = || {
            self.iter_rows().map(|(source, target, weight)| {
                if endpoint == Endpoint::Source { (source, target, weight) } else { (target, source, weight) }
            })
        };
        self.iterate_power(|scores, product| {
            let mut dual_scores = vec![0.0; scores.len()];
            iter_rows().for_each(|(node, other, weight)| dual_scores[other] += weight * scores[node]);
            iter_rows().for_each(|(node, other, weight)| product[node] += weight * dual_scores[other]);
        })
    }

    /// Removes a node of minimum degree until none remains, with a bucket queue.
    fn compute_core_numbers(&self) -> Vec<f64> {
        let adjacency = self.get_adjacency();
        let mut degrees = Vec::from_iter(adjacency.iter().map(<[NodeId]>::len));
        let mut buckets = vec![Vec::new(); degrees.iter().max().map_or(0, |degree| degree + 1)];
        degrees.iter().zip(0u32..).for_each(|(&degree, node)| buckets[degree].push(NodeId(node)));
        for core_number in 0..buckets.len() {
            while let Some(node) = buckets[core_number].pop() {
                if degrees[node.index()] != core_number {
                    continue;
                }
                for &other in adjacency.row(node.index()) {
                    if degrees[other.index()] > core_number {
                        degrees[other.index()] -= 1;
                        buckets[degrees[other.index()]].push(other);
                    }
                }
            }
        }
        degrees.into_iter().map(|core_number| core_number as f64).collect()
    }
}
