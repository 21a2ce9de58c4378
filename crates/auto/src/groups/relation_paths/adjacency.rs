//! Adjacency lists by node and directed relation, and sums over the paths that match a relation path.

use std::{ops::Range, sync::Arc};

use pairlink_graph::{Csr, Edge, Endpoint, Graph, NodeId, Pair};
use pairlink_numeric::{SparseAccumulator, prefetch};
use rayon::prelude::*;

use crate::features::{
    directed_relation::{DirectedRelation, invert_relation, orient_relation},
    float4::Float4,
    row_overlay::RowOverlay,
};

/// The lane of the path sums that holds the number of paths.
const COUNT_LANE: usize = 0;
/// The lane of the path sums that holds the probability of the walk from the start node. The next lane holds that of
/// the reverse walk.
pub const FORWARD_LANE: usize = 1;

/// An entry of an adjacency list.
#[derive(Clone, Copy)]
pub struct Neighbour {
    pub node: NodeId,
    /// The probability that a step from `node` under the inverse relation takes the same edge back.
    pub return_probability: f32,
}

/// Statistics of the paths between two nodes that match one relation path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PathStatistics {
    pub path_count: f32,
    /// The probability that a random walk along the relation path takes one of them: from the start node, and from the
    /// end node.
    pub probabilities: [f32; 2],
}

impl PathStatistics {
    pub fn reversed(self) -> Self {
        Self { probabilities: [self.probabilities[1], self.probabilities[0]], ..self }
    }
}

/// Returns the factors of the path sums for a step to `neighbour`, which is one of `out_degree` neighbours.
#[inline(always)]
fn get_forward_factors(out_degree: usize, neighbour: Neighbour) -> Float4 {
    Float4([1.0, (out_degree as f32).recip(), neighbour.return_probability, 0.0])
}

/// Returns the factors of the path sums for a step from `neighbour`, which is one of `in_degree` neighbours.
#[inline(always)]
fn get_backward_factors(in_degree: usize, neighbour: Neighbour) -> Float4 {
    Float4([1.0, neighbour.return_probability, (in_degree as f32).recip(), 0.0])
}

/// The nodes at which paths should end.
pub struct EndNodes<'a> {
    /// Each node with its neighbours under the inverse of the path's last relation.
    pub nodes: Vec<(NodeId, &'a [Neighbour])>,
    pub edge_count: usize,
}

/// The estimated cost of following a relation path from one node.
pub struct TraversalCost {
    /// The number of nodes that are reached before the last step.
    pub frontier_size: f32,
    /// The cost of the last step from all of those nodes, in edge visits.
    pub last_step_cost: f32,
}

/// The range of [`RelationAdjacency::neighbours`] that belongs to one node and directed relation.
struct RelationSpan {
    relation: DirectedRelation,
    start: u32,
    end: u32,
}

impl RelationSpan {
    #[inline(always)]
    fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone)]
pub struct RelationAdjacency {
    pub graph: Graph,
    /// For each node, sorted by relation.
    spans: Arc<Csr<RelationSpan>>,
    neighbours: Arc<Vec<Neighbour>>,
    /// The sorted relations of each changed node, with the neighbours under them.
    changed_lists: RowOverlay<(DirectedRelation, Vec<Neighbour>)>,
    /// For each directed relation, the mean out-degree of the start node of its edges.
    mean_out_degrees: Vec<f32>,
}

impl RelationAdjacency {
    /// Must be called on the run's thread pool.
    pub fn new(graph: &Graph) -> Self {
        #[derive(Clone, Copy, Default)]
        struct DegreeSums {
            degrees: f64,
            squared_degrees: f64,
        }
        let create_entry = |pair: Pair, endpoint| {
            (
                pair.node(endpoint).index(),
                (orient_relation(graph, pair.relation, endpoint), pair.node(endpoint.other())),
            )
        };
        let mut edges = Csr::from_entries(graph.node_count(), || {
            graph.pairs().flat_map(|pair| [create_entry(pair, Endpoint::Source), create_entry(pair, Endpoint::Target)])
        });
        edges.for_each_row(<[_]>::sort_unstable);
        let mut spans = Csr::default();
        let mut offset = 0;
        let mut degree_sums = vec![DegreeSums::default(); graph.schema().directed_relation_count()];
        for row in edges.iter() {
            spans.push(row.chunk_by(|a, b| a.0 == b.0).map(|chunk| {
                let (relation, _) = chunk[0];
                let out_degree = chunk.len() as u32;
                let sums = &mut degree_sums[relation as usize];
                sums.degrees += f64::from(out_degree);
                sums.squared_degrees += f64::from(out_degree).powi(2);
                offset += out_degree;
                RelationSpan { relation, start: offset - out_degree, end: offset }
            }));
        }
        let mean_out_degrees =
            degree_sums.iter().map(|sums| (sums.squared_degrees / sums.degrees.max(1.0)) as f32).collect();
        let mut adjacency = Self {
            graph: graph.clone(),
            spans: spans.into(),
            neighbours: Arc::default(),
            changed_lists: RowOverlay::default(),
            mean_out_degrees,
        };
        let create_neighbour = |(index, &(relation, node)): (usize, &(DirectedRelation, NodeId))| {
            const PREFETCH_DISTANCE: usize = 16;
            if let Some((_, upcoming_node)) = edges.items().get(index + PREFETCH_DISTANCE) {
                prefetch(adjacency.spans.row(upcoming_node.index()));
            }
            let return_degree = adjacency.find_range(node, invert_relation(graph, relation)).len();
            Neighbour { node, return_probability: (return_degree as f32).recip() }
        };
        adjacency.neighbours = Arc::new(edges.items().par_iter().enumerate().map(create_neighbour).collect());
        adjacency
    }

    /// Returns the lists of `graph`, in which only `nodes` have other edges. The other nodes retain their probabilities of
    /// return.
    pub fn update_nodes(&self, graph: &Graph, nodes: &[NodeId]) -> Self {
        let mut adjacency = Self { graph: graph.clone(), ..self.clone() };
        let list_edges = |&node: &NodeId| {
            let edges = graph.neighbours(node).iter().flat_map(|&neighbour| graph.list_parallel_edges(node, neighbour));
            let mut edges = Vec::from_iter(edges.map(|Edge { pair, .. }| {
                let endpoint = if pair.source == node { Endpoint::Source } else { Endpoint::Target };
                (orient_relation(graph, pair.relation, endpoint), pair.node(endpoint.other()))
            }));
            edges.sort_unstable();
            edges
        };
        let edge_lists = Vec::from_iter(nodes.iter().map(list_edges));
        for (&node, edges) in nodes.iter().zip(&edge_lists) {
            let create_neighbour = |&(relation, node): &(DirectedRelation, NodeId)| {
                let inverse = invert_relation(graph, relation);
                let return_degree = match nodes.binary_search(&node) {
                    Ok(index) => edge_lists[index].iter().filter(|edge| edge.0 == inverse).count(),
                    Err(_) => self.get_neighbours(node, inverse).len(),
                };
                Neighbour { node, return_probability: (return_degree as f32).recip() }
            };
            let lists = edges
                .chunk_by(|a, b| a.0 == b.0)
                .map(|chunk| (chunk[0].0, chunk.iter().map(create_neighbour).collect()));
            adjacency.changed_lists.set_row(node, lists.collect());
        }
        adjacency
    }

    #[inline(always)]
    fn find_range(&self, node: NodeId, relation: DirectedRelation) -> Range<usize> {
        let spans = self.spans.row(node.index());
        spans.binary_search_by_key(&relation, |span| span.relation).map_or(0..0, |index| spans[index].range())
    }

    /// Returns the sorted neighbours of `node` under `relation`.
    #[inline(always)]
    pub fn get_neighbours(&self, node: NodeId, relation: DirectedRelation) -> &[Neighbour] {
        match self.changed_lists.get_row(node) {
            None => &self.neighbours[self.find_range(node, relation)],
            Some(lists) => lists.iter().find(|list| list.0 == relation).map_or(&[], |list| &list.1),
        }
    }

    /// Returns each directed relation of `node` with the neighbours under it, as they were before any update.
    pub fn iter_relations(&self, node: NodeId) -> impl Iterator<Item = (DirectedRelation, &[Neighbour])> {
        self.spans.row(node.index()).iter().map(|span| (span.relation, &self.neighbours[span.range()]))
    }

    /// Selects those of `nodes` that have edges under `inverse_last_relation`.
    pub fn select_end_nodes(&self, nodes: &[NodeId], inverse_last_relation: DirectedRelation) -> EndNodes<'_> {
        let nodes = nodes.iter().map(|&node| (node, self.get_neighbours(node, inverse_last_relation)));
        let nodes = Vec::from_iter(nodes.filter(|(_, neighbours)| !neighbours.is_empty()));
        EndNodes { edge_count: nodes.iter().map(|(_, neighbours)| neighbours.len()).sum(), nodes }
    }

    /// Estimates the cost of following `relations` from a node with `first_degree` edges under the first of them.
    pub fn estimate_cost(&self, first_degree: usize, relations: &[DirectedRelation]) -> TraversalCost {
        /// The cost of finding an adjacency list, in edge visits.
        const LOOKUP_COST: f32 = 5.0;
        let middle_degree = if let [_, middle, _] = relations { self.mean_out_degrees[*middle as usize] } else { 1.0 };
        let last_degree = self.mean_out_degrees[relations[relations.len() - 1] as usize];
        let frontier_size = first_degree as f32 * middle_degree;
        TraversalCost { frontier_size, last_step_cost: frontier_size * (LOOKUP_COST + last_degree) }
    }

    /// Computes the sums over the paths from `start` that match one or two `relations`.
    pub fn compute_frontier(&self, start: NodeId, relations: &[DirectedRelation]) -> SparseAccumulator<Float4> {
        let neighbours = self.get_neighbours(start, relations[0]);
        let frontier =
            neighbours.iter().map(|&neighbour| (neighbour.node, get_forward_factors(neighbours.len(), neighbour)));
        match relations.get(1) {
            Some(&second_relation) => self.advance_frontier(frontier, second_relation, start),
            None => SparseAccumulator::from_entries(self.graph.node_count(), frontier),
        }
    }

    /// Extends the paths of `frontier` by `relation`. The sums at `excluded_node` are zero, but it may have an entry.
    #[inline]
    fn advance_frontier(
        &self,
        frontier: impl Iterator<Item = (NodeId, Float4)>,
        relation: DirectedRelation,
        excluded_node: NodeId,
    ) -> SparseAccumulator<Float4> {
        // All adjacency lists are prefetched before any is read, so that the loads overlap.
        let lists = frontier
            .filter(|&(node, _)| node != excluded_node)
            .map(|(node, sums)| (self.get_neighbours(node, relation), sums));
        let lists = Vec::from_iter(lists.inspect(|(neighbours, _)| prefetch(&neighbours[..neighbours.len().min(16)])));
        let mut next_frontier = SparseAccumulator::<Float4>::new(self.graph.node_count());
        for (neighbours, sums) in lists {
            next_frontier.add_each(
                neighbours
                    .iter()
                    .map(|&neighbour| (neighbour.node, sums * get_forward_factors(neighbours.len(), neighbour))),
            );
        }
        if next_frontier.contains(excluded_node) {
            *next_frontier.entry(excluded_node) = Float4::default();
        }
        next_frontier
    }

    /// Calls `visit` for each node that a path from `start` along two or three `relations` reaches. Given `end_nodes`,
    /// it may skip all other nodes. Returns the approximate cost in edge visits.
    ///
    /// Only simple paths count, so none uses an edge between its own endpoints.
    pub fn follow_paths(
        &self,
        start: NodeId,
        relations: &[DirectedRelation],
        end_nodes: Option<&EndNodes>,
        mut visit: impl FnMut(NodeId, PathStatistics),
    ) -> usize {
        let (&last_relation, prefix) = relations.split_last().expect("a relation path is not empty");
        let frontier = self.compute_frontier(start, prefix);
        let first_neighbours = self.get_neighbours(start, relations[0]);
        let inverse_last_relation = invert_relation(&self.graph, last_relation);
        let mut visit_end = |end: NodeId, Float4(walk_sums): Float4| {
            // A walk of three edges is not simple if its first step already arrives at `end`.
            let end_index = (relations.len() == 3)
                .then(|| first_neighbours.binary_search_by_key(&end, |neighbour| neighbour.node).ok())
                .flatten();
            let Float4(cyclic_sums) = end_index.map_or(Float4::default(), |index| {
                get_forward_factors(first_neighbours.len(), first_neighbours[index])
                    * self.sum_round_trips(end, [relations[1], inverse_last_relation], start)
            });
            let [path_count, forward_probability, backward_probability, _] =
                std::array::from_fn(|lane| (walk_sums[lane] - cyclic_sums[lane]).max(0.0));
            if path_count > 0.5 {
                visit(end, PathStatistics { path_count, probabilities: [forward_probability, backward_probability] });
            }
        };
        let forward_cost = self.estimate_cost(frontier.nodes().len(), &[last_relation]).last_step_cost;
        match end_nodes.filter(|end_nodes| (end_nodes.edge_count as f32) < forward_cost) {
            Some(EndNodes { nodes, edge_count }) => {
                for &(end, neighbours) in nodes.iter().filter(|(end, _)| *end != start) {
                    let terms = neighbours.iter().map(|&neighbour| {
                        frontier.get(neighbour.node) * get_backward_factors(neighbours.len(), neighbour)
                    });
                    let sums = terms.fold(Float4::default(), |sums, term| sums + term);
                    if sums.0[COUNT_LANE] > 0.0 {
                        visit_end(end, sums);
                    }
                }
                frontier.nodes().len() + edge_count
            }
            None => {
                let last_frontier = self.advance_frontier(frontier.iter(), last_relation, start);
                last_frontier.iter().for_each(|(end, sums)| visit_end(end, sums));
                2 * frontier.nodes().len() + 2 * last_frontier.nodes().len()
            }
        }
    }

    /// Computes the sums over the two-hop walks from `node` back to itself, through its neighbours under both
    /// `relations` other than `excluded_node`.
    fn sum_round_trips(&self, node: NodeId, relations: [DirectedRelation; 2], excluded_node: NodeId) -> Float4 {
        let [outgoing, incoming] = relations.map(|relation| self.get_neighbours(node, relation));
        let mut sums = Float4::default();
        let mut remaining = incoming.iter().peekable();
        for &first in outgoing.iter().filter(|neighbour| neighbour.node != excluded_node) {
            while remaining.next_if(|neighbour| neighbour.node < first.node).is_some() {}
            if let Some(&second) = remaining.next_if(|neighbour| neighbour.node == first.node) {
                sums = sums + get_forward_factors(outgoing.len(), first) * get_backward_factors(incoming.len(), second);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use pairlink_core::Run;
    use pairlink_graph::GraphBuilder;
    use rand::RngExt;

    use super::*;
    use crate::features::directed_relation::get_edge_relation;

    /// Enumerates the simple paths that extend `path` along `relations`, and adds their statistics to `sums`.
    fn sum_paths_by_brute_force(
        graph: &Graph,
        path: &[NodeId],
        relations: &[DirectedRelation],
        statistics: [f32; 3],
        sums: &mut BTreeMap<NodeId, [f32; 3]>,
    ) {
        let last_node = path[path.len() - 1];
        let Some((&relation, remaining_relations)) = relations.split_first() else {
            return sums.entry(last_node).or_default().iter_mut().zip(statistics).for_each(|(sum, term)| *sum += term);
        };
        let list_edges =
            |node, relation| graph.incident_edges(node).iter().filter(move |edge| get_edge_relation(edge) == relation);
        for edge in list_edges(last_node, relation).filter(|edge| !path.contains(&edge.neighbour)) {
            let out_degree = list_edges(last_node, relation).count();
            let in_degree = list_edges(edge.neighbour, invert_relation(graph, relation)).count();
            let statistics = [1.0, statistics[1] / out_degree as f32, statistics[2] / in_degree as f32];
            sum_paths_by_brute_force(graph, &[path, &[edge.neighbour]].concat(), remaining_relations, statistics, sums);
        }
    }

    #[test]
    fn path_statistics_match_brute_force_with_and_without_end_nodes() {
        let mut builder = GraphBuilder::new();
        let mut rng = Run::new(0).rng("test", 0, 0);
        for index in 0..70 {
            let [source, target] = [(); 2].map(|()| rng.random_range(0..12).to_string());
            builder.add_named_edge(&source, ["directed", "undirected"][index % 2], &target, None).unwrap();
        }
        let undirected = builder.add_relation("undirected");
        builder.set_directed(undirected, false);
        let graph = builder.build();
        let adjacency = RelationAdjacency::new(&graph);
        let nodes = Vec::from_iter(graph.nodes());
        let relation_paths = (0..27)
            .map(|code| vec![code % 3, code / 3 % 3, code / 9])
            .chain((0..9).map(|code| vec![code % 3, code / 3]));
        for relations in relation_paths {
            let inverse_last_relation = invert_relation(&graph, relations[relations.len() - 1]);
            let all_nodes = EndNodes { edge_count: 0, ..adjacency.select_end_nodes(&nodes, inverse_last_relation) };
            for start in graph.nodes() {
                let mut expected = BTreeMap::new();
                sum_paths_by_brute_force(&graph, &[start], &relations, [1.0; 3], &mut expected);
                for end_nodes in [None, Some(&all_nodes)] {
                    let mut actual = BTreeMap::new();
                    adjacency.follow_paths(start, &relations, end_nodes, |end, statistics| {
                        let PathStatistics { path_count, probabilities: [forward, backward] } = statistics;
                        actual.insert(end, [path_count, forward, backward]);
                    });
                    assert!(actual.keys().eq(expected.keys()), "{relations:?}");
                    let mut values = actual.values().flatten().zip(expected.values().flatten());
                    assert!(
                        values.all(|(actual, expected)| (actual - expected).abs() < 1e-5),
                        "{actual:?} {expected:?}"
                    );
                }
            }
        }
    }
}
