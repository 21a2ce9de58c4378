//! Enumeration of the paths between two nodes.

use pairlink_core::{Evidence, Witness};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::SparseAccumulator;
use pairlink_sample::PathSearch;

/// Iterates over the neighbours that `source` and `target` share, in order of id. Takes time about linear in the
/// smaller degree.
///
/// # Panics
///
/// Panics if either node is not in `graph`.
pub fn shared_neighbours(graph: &Graph, source: NodeId, target: NodeId) -> impl Iterator<Item = NodeId> + '_ {
    let (low_degree_node, high_degree_node) =
        if graph.degree(source) <= graph.degree(target) { (source, target) } else { (target, source) };
    graph
        .neighbours(low_degree_node)
        .iter()
        .copied()
        .filter(move |node| graph.neighbours(high_degree_node).binary_search(node).is_ok())
}

/// Lists the inner nodes of each path of three edges from `pair.source` to `pair.target`. Takes time linear in the
/// larger degree and in the edges of the other endpoint's neighbours.
fn list_three_step_paths(graph: &Graph, pair: Pair) -> impl Iterator<Item = [NodeId; 2]> + '_ {
    let is_reversed = graph.degree(pair.source) > graph.degree(pair.target);
    let Pair { source: start, target: end, .. } = if is_reversed { pair.reversed() } else { pair };
    let end_neighbours =
        SparseAccumulator::from_entries(graph.node_count(), graph.neighbours(end).iter().map(|&node| (node, ())));
    let start_neighbours = graph.neighbours(start).iter().filter(move |&&first| first != end);
    let walks = start_neighbours.flat_map(|&first| graph.neighbours(first).iter().map(move |&second| [first, second]));
    let paths = walks.filter(move |&[_, second]| end_neighbours.contains(second) && second != start);
    paths.map(move |[first, second]| if is_reversed { [second, first] } else { [first, second] })
}

/// Finds the inner nodes of a shortest path from `pair.source` to `pair.target`, ignoring an edge between them, by
/// bidirectional search. Returns `None` if it finds no path within `edge_budget` visited edges.
///
/// # Panics
///
/// Panics if a node of `pair` is not in `graph`.
pub fn find_shortest_path(graph: &Graph, pair: Pair, edge_budget: usize) -> Option<Vec<NodeId>> {
    PathSearch { max_inner_nodes: usize::MAX, max_neighbours: usize::MAX, edge_budget }.find_path(
        graph,
        [pair.source, pair.target],
        &[],
        |_| 0,
    )
}

/// Like [`find_shortest_path`], for explanations: returns a path of at most 9 inner nodes, if a search of a million
/// edges finds one.
pub fn find_short_path(graph: &Graph, pair: Pair) -> Option<Vec<NodeId>> {
    const MAX_INNER_NODES: usize = 9;
    const EDGE_BUDGET: usize = 1_000_000;
    find_shortest_path(graph, pair, EDGE_BUDGET).filter(|path| path.len() <= MAX_INNER_NODES)
}

/// Collects each path of two edges, with the weight of its inner node as its strength.
pub(crate) fn collect_two_step_evidence(
    graph: &Graph,
    pair: Pair,
    get_weight: impl Fn(NodeId) -> f32,
) -> Vec<Evidence> {
    let shared = shared_neighbours(graph, pair.source, pair.target);
    shared.map(|node| Evidence { witness: Witness::Path(vec![node]), strength: get_weight(node) }).collect()
}

/// Collects the strongest paths of three edges. The strength is the product of the inner nodes' weights.
pub(crate) fn collect_three_step_evidence(
    graph: &Graph,
    pair: Pair,
    get_weight: impl Fn(NodeId) -> f32,
) -> Vec<Evidence> {
    let paths = list_three_step_paths(graph, pair).map(|path| (path, get_weight(path[0]) * get_weight(path[1])));
    let strongest = pairlink_numeric::select_top_k(paths, pairlink_core::Explanation::MAX_EVIDENCE_COUNT);
    strongest.into_iter().map(|(path, strength)| Evidence { witness: Witness::Path(path.to_vec()), strength }).collect()
}

/// Collects the paths of two edges and the strongest of three or, if there are none, one shortest path of at most
/// `max_length` edges. The strength is the product of the inner nodes' weights.
pub(crate) fn collect_path_evidence(
    graph: &Graph,
    pair: Pair,
    max_length: usize,
    get_weight: impl Fn(NodeId) -> f32,
) -> Vec<Evidence> {
    let mut evidence = collect_two_step_evidence(graph, pair, &get_weight);
    if max_length >= 3 {
        evidence.extend(collect_three_step_evidence(graph, pair, &get_weight));
    }
    if evidence.is_empty() {
        let path = find_short_path(graph, pair).filter(|path| path.len() < max_length);
        let compute_strength = |path: &[NodeId]| path.iter().map(|&node| get_weight(node)).product();
        evidence.extend(path.map(|path| Evidence { strength: compute_strength(&path), witness: Witness::Path(path) }));
    }
    evidence
}
