//! The row-normalised adjacency matrices of all edge types, as one sparse pattern.

use burn::tensor::{Device, Tensor};
use pairlink_graph::{Graph, NodeId, Pair, RelationId};
use pairlink_nn::{Pattern, matrix};

/// The edge type that joins each node to itself.
pub(super) const IDENTITY_TYPE: usize = 0;

/// Returns the index of an edge type. An undirected edge is never incoming.
pub(super) fn get_edge_type(relation: RelationId, is_incoming: bool) -> usize {
    1 + 2 * relation.index() + usize::from(is_incoming)
}

pub(super) fn count_edge_types(relation_count: usize) -> usize {
    1 + 2 * relation_count
}

/// A node's row has its incident edges in the graph's order, and then the identity. An entry indexes a neighbour and an
/// edge type.
pub(super) struct TypedAdjacency<'a> {
    graph: &'a Graph,
    pattern: Pattern<2>,
    row_offsets: Vec<usize>,
    /// For each entry, the index of its group: the entries of one row and edge type.
    group_indices: Vec<u32>,
    group_sizes: Vec<u32>,
}

/// The adjacency matrices of one forward pass.
pub(super) struct AdjacencyBatch {
    pub pattern: Pattern<2>,
    pub weights: Tensor<2>,
}

fn iterate_entries(graph: &Graph, node: NodeId) -> impl Iterator<Item = [u32; 2]> {
    let edges = graph.incident_edges(node).iter();
    let entries = edges.map(|edge| [edge.neighbour.0, get_edge_type(edge.relation, edge.is_incoming) as u32]);
    entries.chain([[node.0, IDENTITY_TYPE as u32]])
}

impl<'a> TypedAdjacency<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let type_count = count_edge_types(graph.schema().relations().len());
        let rows = graph.nodes().map(|node| iterate_entries(graph, node));
        let pattern = Pattern::new([graph.node_count(), type_count], rows).with_transposes();
        let mut row_offsets = Vec::new();
        let mut group_indices = Vec::new();
        let mut group_sizes = Vec::new();
        // For each edge type, the last node that had it and the index of that group.
        let mut last_groups = vec![(None, 0); type_count];
        for node in graph.nodes() {
            row_offsets.push(group_indices.len());
            for [_, edge_type] in iterate_entries(graph, node) {
                let (last_node, group_index) = &mut last_groups[edge_type as usize];
                if last_node.replace(node) != Some(node) {
                    *group_index = group_sizes.len();
                    group_sizes.push(0);
                }
                group_sizes[*group_index] += 1;
                group_indices.push(*group_index as u32);
            }
        }
        Self { graph, pattern, row_offsets, group_indices, group_sizes }
    }

    /// Returns the matrices of the graph without `hidden_edges` and their reverses.
    pub fn create_batch_without(&self, hidden_edges: &[Pair], device: &Device) -> AdjacencyBatch {
        let mut hidden_entries = Vec::new();
        for Pair { source, target, relation } in hidden_edges.iter().flat_map(|&pair| [pair, pair.reversed()]) {
            let edges = self.graph.incident_edges(source);
            let start = edges.partition_point(|edge| edge.neighbour < target);
            let indices = (start..edges.len()).take_while(|&index| edges[index].neighbour == target);
            let indices = indices.filter(|&index| edges[index].relation == relation);
            hidden_entries.extend(indices.map(|index| self.row_offsets[source.index()] + index));
        }
        hidden_entries.sort_unstable();
        hidden_entries.dedup();
        let mut group_sizes = self.group_sizes.clone();
        hidden_entries.iter().for_each(|&entry| group_sizes[self.group_indices[entry] as usize] -= 1);
        let mut weights =
            Vec::from_iter(self.group_indices.iter().map(|&group| (group_sizes[group as usize] as f32).recip()));
        hidden_entries.iter().for_each(|&entry| weights[entry] = 0.0);
        AdjacencyBatch { pattern: self.pattern.clone(), weights: matrix(weights, 1, device) }
    }
}

#[cfg(test)]
mod tests {
    use pairlink_nn::{floats, sparse_hadamard};

    use super::*;

    #[test]
    fn product_averages_visible_neighbours_of_each_edge_type() {
        let triples = [("a", "r", "b"), ("a", "r", "c"), ("a", "r", "d"), ("b", "r", "a"), ("a", "s", "b")];
        let graph = Graph::from_triples(triples).unwrap();
        let device = Device::flex();
        let adjacency = TypedAdjacency::new(&graph);
        // One column for each edge type: the identity, `r`, its inverse, `s`, and its inverse.
        let type_weights = matrix((0..25).map(|index| f32::from(index % 6 == 0)).collect(), 5, &device);
        let values = matrix([1.0, 2.0, 4.0, 12.0].into_iter().flat_map(|value| [value; 5]).collect(), 5, &device);
        let compute_first_rows = |hidden_edges: &[Pair]| {
            let AdjacencyBatch { pattern, weights } = adjacency.create_batch_without(hidden_edges, &device);
            floats(sparse_hadamard(&pattern, weights, values.clone(), type_weights.clone())).unwrap()[..10].to_vec()
        };
        assert_eq!(compute_first_rows(&[]), [1.0, 6.0, 2.0, 2.0, 0.0, 2.0, 1.0, 1.0, 0.0, 1.0]);
        assert_eq!(
            compute_first_rows(&[Pair::new(NodeId(0), NodeId(1))]),
            [1.0, 8.0, 0.0, 2.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0]
        );
    }
}
