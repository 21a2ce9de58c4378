//! Weighted sums over the walks from one node.

use std::{
    fmt,
    ops::{Add, Mul},
};

use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::{SparseAccumulator, prefetch};

use crate::is_large_graph;

/// The value that is summed over walks: a number, or a vector of numbers with element-wise operations.
pub trait WalkValue: Copy + Default + PartialEq + Add<Output = Self> + Mul<Output = Self> {}

impl<T: Copy + Default + PartialEq + Add<Output = T> + Mul<Output = T>> WalkValue for T {}

/// The weight of a walk: the product of the weights of its inner nodes and, optionally, of its edges.
///
/// Any function from a node to its weight implements it.
pub trait Weights {
    /// The type of a weight.
    type Value: WalkValue;

    /// Returns the weight of `node` as an inner node.
    fn get_node_weight(&self, node: NodeId) -> Self::Value;

    /// Returns `value` times the weight of the edge between `node` and its neighbour at `neighbour_index`, in either
    /// direction. The default ignores edge weights.
    #[inline(always)]
    fn apply_edge_weight(&self, value: Self::Value, _node: NodeId, _neighbour_index: usize) -> Self::Value {
        value
    }
}

impl<A: WalkValue, F: Fn(NodeId) -> A> Weights for F {
    type Value = A;

    #[inline(always)]
    fn get_node_weight(&self, node: NodeId) -> A {
        self(node)
    }
}

/// A binary search costs about this many steps of a scan.
const SEARCH_COST: usize = 16;

/// Weighted sums over the walks of one length from one node. It stores the frontier before the last step, and takes
/// that step only to the nodes that are queried.
///
/// Every method that takes a node may panic if that node is not in the graph.
///
/// ```
/// use pairlink_graph::Graph;
/// use pairlink_heuristics::Reach;
///
/// let graph = Graph::from_edges([("a", "b"), ("b", "c"), ("c", "d"), ("b", "e"), ("e", "d")])?;
/// let [a, d] = ["a", "d"].map(|name| graph.schema().node(name).unwrap());
/// let get_weight = |_| 1.0f32;
/// let two_steps = Reach::new(&graph, &get_weight, a, 1.0);
/// let three_steps = two_steps.advance_frontier(usize::MAX);
/// assert_eq!((two_steps.sum_to(d), three_steps.sum_to(d)), (0.0, 2.0));
/// # Ok::<(), pairlink_graph::Error>(())
/// ```
pub struct Reach<'a, W: Weights> {
    graph: &'a Graph,
    weights: &'a W,
    /// The total weight of the walks at each frontier node, including that node's weight.
    frontier: SparseAccumulator<W::Value>,
    /// Walks that are one step behind the frontier, at hubs that were too expensive to expand.
    deferred_hubs: Vec<(NodeId, W::Value)>,
}

impl<W: Weights> fmt::Debug for Reach<'_, W> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Reach")
            .field("frontier", &self.frontier.nodes())
            .field("deferred_hub_count", &self.deferred_hubs.len())
            .finish_non_exhaustive()
    }
}

impl<'a, W: Weights> Reach<'a, W> {
    /// Creates the sums over the walks of two steps from `start`, each `initial_value` times its weights. Takes time
    /// linear in the degree of `start`.
    #[inline(always)]
    pub fn new(graph: &'a Graph, weights: &'a W, start: NodeId, initial_value: W::Value) -> Self {
        Self::expand_nodes(graph, weights, [(start, initial_value)], usize::MAX)
    }

    /// Creates the sums from a frontier: `entries` of distinct nodes, with the total weight of the walks at each.
    pub fn from_frontier(
        graph: &'a Graph,
        weights: &'a W,
        entries: impl IntoIterator<Item = (NodeId, W::Value)>,
    ) -> Self {
        Self {
            graph,
            weights,
            frontier: SparseAccumulator::from_entries(graph.node_count(), entries),
            deferred_hubs: Vec::new(),
        }
    }

    #[inline(always)]
    fn expand_nodes(
        graph: &'a Graph,
        weights: &'a W,
        sources: impl IntoIterator<Item = (NodeId, W::Value)>,
        max_degree: usize,
    ) -> Self {
        let mut frontier = SparseAccumulator::<W::Value>::new(graph.node_count());
        let mut deferred_hubs = Vec::new();
        for (node, value) in sources {
            if graph.degree(node) > max_degree {
                deferred_hubs.push((node, value));
                continue;
            }
            let neighbours = graph.neighbours(node).iter().enumerate();
            frontier.add_each(neighbours.map(|(neighbour_index, &neighbour)| {
                (neighbour, weights.apply_edge_weight(value, node, neighbour_index))
            }));
        }
        for (node, total) in frontier.iter_mut() {
            *total = *total * weights.get_node_weight(node);
        }
        Self { graph, weights, frontier, deferred_hubs }
    }

    /// Returns the sums over the walks that are one step longer. Takes time linear in the edges of the frontier.
    ///
    /// `target_degree_sum` is the total degree of the nodes that will be passed to [`sum_to`](Self::sum_to). It changes
    /// no result, but lets a hub be searched for those nodes instead of being expanded. Pass `usize::MAX` to be able to
    /// advance again.
    ///
    /// # Panics
    ///
    /// May panic if `self` was advanced with a `target_degree_sum` other than `usize::MAX`.
    #[inline(always)]
    pub fn advance_frontier(&self, target_degree_sum: usize) -> Self {
        assert!(self.deferred_hubs.is_empty(), "cannot advance again unless target_degree_sum was usize::MAX");
        prefetch_neighbours(self.graph, self.frontier.nodes().iter().copied());
        let max_degree = target_degree_sum.saturating_mul(SEARCH_COST);
        // A dense step takes several passes over all nodes.
        let is_dense_cheaper = !is_large_graph(self.graph) && {
            let degrees = self.frontier.nodes().iter().map(|&node| self.graph.degree(node));
            degrees.clone().all(|degree| degree <= max_degree) && degrees.sum::<usize>() > 2 * self.graph.node_count()
        };
        if is_dense_cheaper {
            self.advance_densely()
        } else {
            Self::expand_nodes(self.graph, self.weights, self.frontier.iter(), max_degree)
        }
    }

    /// Expands the whole frontier into an array over all nodes, which needs no lookup of a node's entry.
    #[inline(always)]
    fn advance_densely(&self) -> Self {
        let Self { graph, weights, .. } = *self;
        let mut totals = vec![W::Value::default(); graph.node_count()];
        for (node, value) in self.frontier.iter() {
            for (neighbour_index, neighbour) in graph.neighbours(node).iter().enumerate() {
                let total = &mut totals[neighbour.index()];
                *total = *total + weights.apply_edge_weight(value, node, neighbour_index);
            }
        }
        let mut frontier = SparseAccumulator::from_dense(&totals);
        frontier.iter_mut().for_each(|(node, total)| *total = *total * weights.get_node_weight(node));
        Self { graph, weights, frontier, deferred_hubs: Vec::new() }
    }

    /// Returns the total weight of the walks at each frontier node.
    pub fn frontier(&self) -> &SparseAccumulator<W::Value> {
        &self.frontier
    }

    /// Returns the total weight of the walks that end at `target`. Takes time at most linear in its degree.
    #[inline(always)]
    pub fn sum_to(&self, target: NodeId) -> W::Value {
        let neighbours = self.graph.neighbours(target);
        let weights = self.weights;
        let mut total = W::Value::default();
        if neighbours.len() <= self.frontier.nodes().len() * SEARCH_COST {
            for (neighbour_index, &node) in neighbours.iter().enumerate() {
                total = total + weights.apply_edge_weight(self.frontier.get(node), target, neighbour_index);
            }
        } else {
            for (node, value) in self.frontier.iter() {
                if let Ok(neighbour_index) = neighbours.binary_search(&node) {
                    total = total + weights.apply_edge_weight(value, target, neighbour_index);
                }
            }
        }
        for &(hub, value) in &self.deferred_hubs {
            for (neighbour_index, &node) in neighbours.iter().enumerate() {
                if let Ok(hub_neighbour_index) = self.graph.neighbours(hub).binary_search(&node) {
                    total = total
                        + weights.apply_edge_weight(
                            weights.apply_edge_weight(value, hub, hub_neighbour_index) * weights.get_node_weight(node),
                            target,
                            neighbour_index,
                        );
                }
            }
        }
        total
    }

    /// Returns [`sum_to`](Self::sum_to) for each of `targets`. It scans the adjacency lists of `targets` or of the
    /// frontier, whichever are shorter.
    #[inline(always)]
    pub fn sum_to_each(&self, targets: &[NodeId]) -> Vec<W::Value> {
        let graph = self.graph;
        let frontier_nodes = self.frontier.nodes();
        let estimate_cost =
            |node: NodeId, searched_nodes: &[NodeId]| graph.degree(node).min(SEARCH_COST * searched_nodes.len());
        let target_scan_cost: usize = targets.iter().map(|&target| estimate_cost(target, frontier_nodes)).sum();
        let saving = frontier_nodes.iter().try_fold(target_scan_cost, |remaining_cost, &frontier_node| {
            remaining_cost.checked_sub(estimate_cost(frontier_node, targets))
        });
        if saving.is_none() || !self.deferred_hubs.is_empty() {
            prefetch_neighbours(graph, targets.iter().copied());
            return targets.iter().map(|&target| self.sum_to(target)).collect();
        }
        prefetch_neighbours(graph, frontier_nodes.iter().copied());
        let mut totals = SparseAccumulator::from_entries(
            graph.node_count(),
            targets.iter().map(|&target| (target, W::Value::default())),
        );
        for (frontier_node, value) in self.frontier.iter() {
            let neighbours = graph.neighbours(frontier_node);
            let add_walks = |total: &mut W::Value, neighbour_index| {
                *total = *total + self.weights.apply_edge_weight(value, frontier_node, neighbour_index)
            };
            if neighbours.len() <= SEARCH_COST * targets.len() {
                for (neighbour_index, &target) in neighbours.iter().enumerate() {
                    if totals.contains(target) {
                        add_walks(totals.entry(target), neighbour_index);
                    }
                }
            } else {
                totals.iter_mut().for_each(|(target, total)| {
                    _ = neighbours.binary_search(&target).map(|neighbour_index| add_walks(total, neighbour_index))
                });
            }
        }
        targets.iter().map(|&target| totals.get(target)).collect()
    }
}

/// Prefetches the first neighbours of each of `nodes`, so that their cache misses overlap.
#[inline(always)]
pub(crate) fn prefetch_neighbours(graph: &Graph, nodes: impl IntoIterator<Item = NodeId>) {
    const MAX_PREFETCH_COUNT: usize = 32;
    nodes.into_iter().for_each(|node| prefetch(&graph.neighbours(node)[..graph.degree(node).min(MAX_PREFETCH_COUNT)]));
}

/// Returns the total degree of `nodes`, as [`Reach::advance_frontier`] takes it.
pub(crate) fn sum_degrees(graph: &Graph, nodes: &[NodeId]) -> usize {
    nodes.iter().map(|&node| graph.degree(node)).sum()
}
