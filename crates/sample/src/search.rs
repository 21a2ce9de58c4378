//! Bidirectional breadth-first search.

use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::SparseAccumulator;

/// The limits of a shortest-path search, which ignores directions, relations and weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathSearch {
    /// The maximum number of nodes between the two endpoints.
    pub max_inner_nodes: usize,
    /// The maximum number of neighbours of one node that are visited.
    pub max_neighbours: usize,
    /// The maximum total number of edges that are visited.
    pub edge_budget: usize,
}

impl PathSearch {
    /// Finds a shortest path from `endpoints[0]` to `endpoints[1]` by bidirectional breadth-first search, and returns
    /// its inner nodes. Ignores a direct edge between the endpoints and every node in `excluded_nodes`.
    ///
    /// `choose_start_index(length)` returns the index at which a frontier or adjacency list of that length is scanned,
    /// which breaks ties between paths of equal length.
    ///
    /// Returns `None` if no path is found within `max_inner_nodes` inner nodes and `edge_budget` visited edges.
    ///
    /// # Panics
    ///
    /// May panic if an endpoint is not in `graph`, or if `choose_start_index(length)` exceeds `length`.
    pub fn find_path(
        self,
        graph: &Graph,
        endpoints: [NodeId; 2],
        excluded_nodes: &[NodeId],
        mut choose_start_index: impl FnMut(usize) -> usize,
    ) -> Option<Vec<NodeId>> {
        let count_edges = |node| graph.degree(node).min(self.max_neighbours);
        let mut parents =
            endpoints.map(|endpoint| SparseAccumulator::from_entries(graph.node_count(), [(endpoint, endpoint)]));
        // Each side's frontier is a suffix of its visited nodes.
        let mut frontier_starts = [0, 0];
        let mut frontier_edge_counts = endpoints.map(count_edges);
        let mut visited_edge_count = 0;
        for _ in 0..=self.max_inner_nodes {
            let side = usize::from(frontier_edge_counts[1] < frontier_edge_counts[0]);
            visited_edge_count += frontier_edge_counts[side];
            if frontier_edge_counts[side] == 0 || visited_edge_count > self.edge_budget {
                break;
            }
            let level = frontier_starts[side]..parents[side].nodes().len();
            (frontier_starts[side], frontier_edge_counts[side]) = (level.end, 0);
            let start_index = level.start + choose_start_index(level.len());
            for index in (start_index..level.end).chain(level.start..start_index) {
                let node = parents[side].nodes()[index];
                let (before, after) = graph.neighbours(node).split_at(choose_start_index(graph.degree(node)));
                for &next in after.iter().chain(before).take(self.max_neighbours) {
                    let is_direct_edge = index == 0 && next == endpoints[1 - side];
                    if parents[side].contains(next) || is_direct_edge || excluded_nodes.contains(&next) {
                        continue;
                    }
                    *parents[side].entry(next) = node;
                    // Each degree is a cache miss, and does not matter once the level exceeds the budget.
                    if visited_edge_count + frontier_edge_counts[side] <= self.edge_budget {
                        frontier_edge_counts[side] += count_edges(next);
                    }
                    if parents[1 - side].contains(next) {
                        let trace_back = |side: usize| {
                            let parents = &parents[side];
                            let endpoint = endpoints[side];
                            std::iter::successors(Some(next), move |&node| {
                                (node != endpoint).then(|| parents.get(node))
                            })
                        };
                        let mut path: Vec<NodeId> = trace_back(0).collect();
                        path.reverse();
                        path.extend(trace_back(1).skip(1));
                        path.retain(|node| !endpoints.contains(node));
                        return Some(path);
                    }
                }
            }
        }
        None
    }
}
