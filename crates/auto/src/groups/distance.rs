//! The distance between two nodes, if a bidirectional search finds it within an edge budget.

use std::sync::OnceLock;

use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_heuristics::find_shortest_path;
use pairlink_numeric::SparseAccumulator;

use crate::features::node_cache::NodeCache;

/// If a search of this many edges finds no path, the distance counts as infinite.
const SEARCH_EDGE_BUDGET: usize = 1000;
/// The further edges that the search from a batch's anchor may visit for each pair.
const ANCHOR_EDGES_PER_PAIR: usize = 60;

/// Runs a breadth-first search from `start`, and returns the depth of each visited node. It calls `should_expand` with the
/// total degree of each level, and stops when that returns `false` or no node is left.
fn search_levels(graph: &Graph, start: NodeId, mut should_expand: impl FnMut(usize) -> bool) -> SparseAccumulator<u32> {
    let mut depths = SparseAccumulator::from_entries(graph.node_count(), [(start, 0)]);
    let mut level = 0..1;
    while !level.is_empty() && should_expand(depths.nodes()[level.clone()].iter().map(|&node| graph.degree(node)).sum())
    {
        let next_depth = depths.get(depths.nodes()[level.start]) + 1;
        for index in level.clone() {
            for &neighbour in graph.neighbours(depths.nodes()[index]) {
                if !depths.contains(neighbour) {
                    *depths.entry(neighbour) = next_depth;
                }
            }
        }
        level = level.end..depths.nodes().len();
    }
    depths
}

/// Returns the distance from `start` to the nearest node of `targets`, if it is from 1 to `max_step_count`.
fn count_steps_to_set(
    graph: &Graph,
    start: NodeId,
    targets: &SparseAccumulator<u32>,
    max_step_count: usize,
) -> Option<usize> {
    let is_adjacent = |&node: &NodeId| graph.neighbours(node).iter().any(|&neighbour| targets.contains(neighbour));
    let mut visited = None;
    let mut level = vec![start];
    for step_count in 1..=max_step_count {
        if level.iter().any(is_adjacent) {
            return Some(step_count);
        } else if step_count < max_step_count {
            let visited =
                visited.get_or_insert_with(|| SparseAccumulator::from_entries(graph.node_count(), [(start, ())]));
            let level_start = visited.nodes().len();
            level.drain(..).flat_map(|node| graph.neighbours(node)).for_each(|&node| _ = visited.entry(node));
            level.extend(&visited.nodes()[level_start..]);
        }
    }
    None
}

#[derive(Default)]
pub struct DistanceFinder {
    /// For each node, the total degree of each level of its search, up to the first that exceeds the budget.
    level_costs: OnceLock<NodeCache<Box<[u32]>>>,
}

impl DistanceFinder {
    /// Returns the distance from `anchor` to each of `other_nodes`, ignoring an edge between the two.
    pub fn find_distances(&self, graph: &Graph, anchor: NodeId, other_nodes: &[NodeId]) -> Vec<Option<usize>> {
        let search_pair = |other: NodeId| {
            let (low, high) = Pair::new(anchor, other).sorted_endpoints();
            Some(find_shortest_path(graph, Pair::new(low, high), SEARCH_EDGE_BUDGET)?.len() + 1)
        };
        const MAX_CACHED_NODE_COUNT: usize = 250_000;
        // The level costs of a larger graph's nodes are seldom reused, so they save time only in a large batch.
        let min_shared_count = if graph.node_count() > MAX_CACHED_NODE_COUNT { 1000 } else { 4 };
        if other_nodes.len() < min_shared_count {
            return other_nodes.iter().copied().map(search_pair).collect();
        }
        // One wide search from the anchor gives the same results, and leaves few levels to search from each other node.
        let mut remaining_budget = SEARCH_EDGE_BUDGET + ANCHOR_EDGES_PER_PAIR * other_nodes.len();
        let mut radius = 0;
        let depths = search_levels(graph, anchor, |cost| {
            remaining_budget
                .checked_sub(cost)
                .map(|remainder| (remaining_budget, radius) = (remainder, radius + 1))
                .is_some()
        });
        let find_distance = |&other: &NodeId| {
            if depths.contains(other) && depths.get(other) <= 1 || radius == 0 {
                return search_pair(other);
            }
            let max_distance = self.count_searched_levels(graph, Pair::new(anchor, other));
            if depths.contains(other) {
                return Some(depths.get(other) as usize).filter(|&depth| depth <= max_distance);
            }
            Some(radius + count_steps_to_set(graph, other, &depths, max_distance.checked_sub(radius)?)?)
        };
        other_nodes.iter().map(find_distance).collect()
    }

    /// Returns the number of levels that the bidirectional search between the nodes of `pair` can expand within its budget.
    fn count_searched_levels(&self, graph: &Graph, pair: Pair) -> usize {
        let (low, high) = pair.sorted_endpoints();
        let mut sides = [low, high].map(|node| self.get_level_costs(graph, node));
        let mut total_cost = 0;
        let expand_level = || {
            let side = usize::from(sides[1].first()? < sides[0].first()?);
            total_cost += *sides[side].split_off_first()? as usize;
            (total_cost <= SEARCH_EDGE_BUDGET).then_some(())
        };
        std::iter::from_fn(expand_level).count()
    }

    fn get_level_costs(&self, graph: &Graph, node: NodeId) -> &[u32] {
        self.level_costs.get_or_init(|| NodeCache::new(graph)).get_or_init(node, || {
            let (mut costs, mut total_cost) = (Vec::new(), 0);
            search_levels(graph, node, |cost| {
                costs.push(u32::try_from(cost).unwrap_or(u32::MAX));
                total_cost += cost;
                total_cost <= SEARCH_EDGE_BUDGET
            });
            costs.into()
        })
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use rand::RngExt;

    use super::*;

    #[test]
    fn shared_search_of_any_batch_equals_a_search_for_each_pair() {
        let mut rng = Run::new(0).rng("test", 0, 0);
        let random_edges = (0..4000).map(|_| [2500, 4000].map(|bound| rng.random_range(0..bound)));
        // The first node has more edges than the budget.
        let hub_edges = (0..1500).map(|index| [4000, if index < 10 { index } else { 4000 + index }]);
        let edges = hub_edges.chain(random_edges).map(|ids| ids.map(|id| id.to_string()).into());
        let graph = &Graph::from_edges(Vec::<(String, String)>::from_iter(edges)).unwrap();
        let finder = DistanceFinder::default();
        let nodes = Vec::from_iter(graph.nodes());
        let mut over_budget_count = 0;
        for anchor in graph.nodes().step_by(1000) {
            let expected = Vec::from_iter(nodes.iter().map(|&node| finder.find_distances(graph, anchor, &[node])[0]));
            for batch_size in [4, 40, nodes.len()] {
                let distances = nodes.chunks(batch_size).flat_map(|batch| finder.find_distances(graph, anchor, batch));
                assert_eq!(Vec::from_iter(distances), expected, "{batch_size}");
            }
            let depths = search_levels(graph, anchor, |_| true);
            over_budget_count +=
                nodes.iter().filter(|&&node| depths.get(node) > 1 && expected[node.index()].is_none()).count();
        }
        assert!(over_budget_count > 0);
    }
}
