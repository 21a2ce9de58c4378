//! Sums over walks of three edges, with precomputed tables for the largest hubs.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::{SparseAccumulator, prefetch, select_top_k};
use rayon::prelude::*;

use crate::{
    Reach,
    reach::{prefetch_neighbours, sum_degrees},
};

const MAX_HUB_COUNT: usize = 64;
/// Below this degree, scanning a node's neighbours is cheap enough without a table.
const MIN_HUB_DEGREE: usize = 512;
/// The hubs' tables have at most this many entries for each linked pair of the graph.
const MAX_ENTRIES_PER_LINK: usize = 8;

/// Sums the walks of three edges between nodes, each weighted by the product of its inner nodes' weights.
///
/// Most such walks pass through one of a few hubs, and most queries include those hubs. So each hub has a table of its
/// walks of two edges, which replaces a scan of its neighbours.
#[derive(Debug)]
pub(crate) struct HubWalkTables {
    weights: Vec<f32>,
    /// Exactly the nodes of at least this degree have tables.
    min_hub_degree: usize,
    /// For each hub, in order of id: the total weight of its walks of two edges to each node.
    tables: Vec<(NodeId, Vec<f32>)>,
}

impl HubWalkTables {
    /// Builds the tables. `compute_weight` maps a node's degree to its weight.
    pub fn new(graph: &Graph, compute_weight: fn(usize) -> f32, run: &Run) -> Result<Self> {
        let weights = Vec::from_iter(graph.nodes().map(|node| compute_weight(graph.degree(node))));
        let max_hub_count =
            MAX_HUB_COUNT.min(MAX_ENTRIES_PER_LINK * graph.adjacent_pair_count() / graph.node_count().max(1));
        let top_nodes = select_top_k(graph.nodes().map(|node| (node, graph.degree(node) as f32)), max_hub_count + 1);
        let min_hub_degree =
            top_nodes.get(max_hub_count).map_or(0, |&(node, _)| graph.degree(node) + 1).max(MIN_HUB_DEGREE);
        let hubs = Vec::from_iter(graph.nodes().filter(|&node| graph.degree(node) >= min_hub_degree));
        let build_table = |hub: NodeId| {
            const PREFETCH_DISTANCE: usize = 8;
            run.check_cancelled()?;
            let mut table = vec![0.0; graph.node_count()];
            let neighbours = graph.neighbours(hub);
            for (index, &neighbour) in neighbours.iter().enumerate() {
                prefetch_neighbours(graph, neighbours.get(index + PREFETCH_DISTANCE).copied());
                let weight = weights[neighbour.index()];
                graph.neighbours(neighbour).iter().for_each(|target| table[target.index()] += weight);
            }
            Ok((hub, table))
        };
        let tables = run.install(|| hubs.into_par_iter().with_max_len(1).map(build_table).collect::<Result<_>>())?;
        Ok(Self { weights, min_hub_degree, tables })
    }

    fn get_table(&self, graph: &Graph, node: NodeId) -> Option<&[f32]> {
        let is_hub = graph.degree(node) >= self.min_hub_degree;
        is_hub.then(|| &self.tables[self.tables.partition_point(|&(hub, _)| hub < node)].1[..])
    }

    /// Returns the sum over the walks of four edges between `anchor` and each of `others`.
    pub fn sum_four_step_walks(&self, graph: &Graph, anchor: NodeId, others: &[NodeId]) -> Vec<f32> {
        let get_weight = |node: NodeId| self.weights[node.index()];
        let non_hubs = others.iter().filter(|&&other| self.get_table(graph, other).is_none());
        let mut sums = SparseAccumulator::<f32>::new(graph.node_count());
        non_hubs.flat_map(|&other| graph.neighbours(other)).for_each(|&node| _ = sums.entry(node));
        let three_step_sums = self.sum_three_step_walks(graph, anchor, sums.nodes());
        sums.iter_mut().zip(three_step_sums).for_each(|((node, sum), value)| *sum = get_weight(node) * value);

        let compute_sum = |&other: &NodeId| -> f64 {
            match (self.get_table(graph, anchor), self.get_table(graph, other)) {
                (_, None) => graph.neighbours(other).iter().map(|&node| f64::from(sums.get(node))).sum(),
                (Some(anchor_table), Some(other_table)) => {
                    let terms = anchor_table.iter().zip(other_table).zip(&self.weights);
                    terms.map(|((left, right), weight)| f64::from(left * right * weight)).sum()
                }
                (None, Some(_)) => {
                    let neighbours = graph.neighbours(anchor);
                    let terms = neighbours.iter().zip(self.sum_three_step_walks(graph, other, neighbours));
                    terms.map(|(&node, sum)| f64::from(get_weight(node) * sum)).sum()
                }
            }
        };
        others.iter().map(|other| compute_sum(other) as f32).collect()
    }

    /// Returns the sum over the walks of three edges between `anchor` and each of `others`.
    pub fn sum_three_step_walks(&self, graph: &Graph, anchor: NodeId, others: &[NodeId]) -> Vec<f32> {
        let get_weight = |node: NodeId| self.weights[node.index()];
        let sum_to_hub = |node, table: &[f32]| {
            graph
                .neighbours(node)
                .iter()
                .fold(0.0, |total, &neighbour| total + get_weight(neighbour) * table[neighbour.index()])
        };
        prefetch_neighbours(graph, others.iter().copied());
        if let Some(anchor_table) = self.get_table(graph, anchor) {
            let compute_sum = |&other: &NodeId| match self.get_table(graph, other) {
                Some(other_table) if graph.degree(other) > graph.degree(anchor) => sum_to_hub(anchor, other_table),
                _ => sum_to_hub(other, anchor_table),
            };
            return others.iter().map(compute_sum).collect();
        }

        let mut hubs = Vec::new();
        let mut frontier = Vec::new();
        for &neighbour in graph.neighbours(anchor) {
            match self.get_table(graph, neighbour) {
                Some(table) => hubs.push((get_weight(neighbour), table)),
                None => frontier.push((neighbour, get_weight(neighbour))),
            }
        }
        for (_, table) in &hubs {
            others.iter().for_each(|other| prefetch(&table[other.index()..][..1]));
        }
        prefetch_neighbours(graph, frontier.iter().map(|&(neighbour, _)| neighbour));
        let walk_sums = Reach::from_frontier(graph, &get_weight, frontier).advance_frontier(sum_degrees(graph, others));
        let compute_sum = |&other: &NodeId| match self.get_table(graph, other) {
            Some(table) => sum_to_hub(anchor, table),
            None => hubs
                .iter()
                .fold(walk_sums.sum_to(other), |total, (weight, table)| total + weight * table[other.index()]),
        };
        others.iter().map(compute_sum).collect()
    }
}
