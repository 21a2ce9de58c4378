//! The messages of a CompGCN layer: their senders, receivers and weights.

use burn::tensor::{Device, Tensor};
use pairlink_graph::{Csr, Graph, NodeId, Pair, Schema};
use pairlink_nn::{Pattern, matrix};
use rayon::prelude::*;

/// The directions of messages. An undirected edge sends a forward message both ways.
const SELF_LOOP: usize = 0;
const FORWARD: usize = 1;
const INVERSE: usize = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Message {
    /// The row in which the sender receives this edge's other message.
    reverse_row: u32,
    /// The row of its relation among the relations, their inverses and the self-loop relation.
    relation: u32,
}

impl Message {
    /// Returns an edge's two messages, each with its row.
    fn from_edge(
        Pair { source, target, relation }: Pair,
        schema: &Schema,
        direction_count: usize,
    ) -> [(usize, Self); 2] {
        let row = |node: NodeId, direction| node.index() * direction_count + direction;
        let inverse = schema.relations().len() as u32 + relation.0;
        let (reverse_direction, inverse) =
            if schema.is_directed(relation) { (INVERSE, inverse) } else { (FORWARD, relation.0) };
        let head = row(target, FORWARD);
        let tail = row(source, reverse_direction);
        [(head, tail, relation.0), (tail, head, inverse)]
            .map(|(row_index, reverse_row, relation)| (row_index, Self { reverse_row: reverse_row as u32, relation }))
    }
}

/// The messages of a graph, in one sorted row for each node and direction.
pub(super) struct Messages {
    graph: Graph,
    direction_count: usize,
    rows: Csr<Message>,
    pattern: Pattern<2>,
}

/// The messages of one forward pass: each indexes a node and a relation, and has a weight.
pub(super) struct MessageBatch {
    pub pattern: Pattern<2>,
    pub weights: Tensor<2>,
}

impl Messages {
    pub fn new(graph: &Graph) -> Self {
        let schema = graph.schema();
        let relation_count = graph.schema().relations().len() as u32;
        let direction_count = 1 + if schema.has_directed_relations() { INVERSE } else { FORWARD };
        let mut rows = Csr::from_entries(graph.node_count() * direction_count, || {
            let loops = graph.nodes().map(|node| node.index() * direction_count + SELF_LOOP);
            let loops = loops.map(|row| (row, Message { reverse_row: row as u32, relation: 2 * relation_count }));
            graph.pairs().flat_map(|pair| Message::from_edge(pair, schema, direction_count)).chain(loops)
        });
        rows.for_each_row(<[Message]>::sort_unstable);
        let entries = rows
            .iter()
            .map(|row| row.iter().map(|message| [message.reverse_row / direction_count as u32, message.relation]));
        let pattern = Pattern::new([graph.node_count(), 2 * relation_count as usize + 1], entries).with_transposes();
        Self { graph: graph.clone(), direction_count, rows, pattern }
    }

    /// Returns the number of rows for each node.
    pub fn direction_count(&self) -> usize {
        self.direction_count
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn relation_count(&self) -> usize {
        self.graph.schema().relations().len()
    }

    /// Returns the messages of the graph without `hidden_edges` and their reverses, which send no message and count in
    /// no degree.
    pub fn create_batch_without(&self, hidden_edges: &[Pair], device: &Device) -> MessageBatch {
        let both_orientations = hidden_edges.par_iter().flat_map_iter(|&pair| [pair, pair.reversed()]);
        let messages =
            both_orientations.flat_map_iter(|pair| Message::from_edge(pair, self.graph.schema(), self.direction_count));
        let locate =
            |(row, message)| Some((self.rows.range(row).start + self.rows.row(row).binary_search(&message).ok()?, row));
        let mut masked_messages: Vec<_> = messages.filter_map(locate).collect();
        masked_messages.par_sort_unstable();
        masked_messages.dedup();
        let mut degrees = Vec::from_iter(self.rows.iter().map(|row| row.len() as u32));
        masked_messages.iter().for_each(|&(_, row)| degrees[row] -= 1);
        let scales = Vec::from_iter(degrees.into_iter().map(|degree| (degree.max(1) as f32).sqrt().recip()));
        let mut weights: Vec<f32> =
            self.rows.items().par_iter().map(|message| scales[message.reverse_row as usize]).collect();
        for (row, scale) in scales.iter().enumerate() {
            weights[self.rows.range(row)].iter_mut().for_each(|weight| *weight *= scale);
        }
        masked_messages.iter().for_each(|&(message_index, _)| weights[message_index] = 0.0);
        MessageBatch { pattern: self.pattern.clone(), weights: matrix(weights, 1, device) }
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use pairlink_graph::GraphBuilder;
    use pairlink_nn::{device, floats, sparse_hadamard};

    use super::*;

    #[test]
    fn messages_are_bidirectional_and_exclude_hidden_edges() {
        let mut builder = GraphBuilder::new();
        let device = device(&Run::new(0)).unwrap();
        for (source, target) in [("a", "b"), ("a", "c"), ("b", "c"), ("c", "b")] {
            builder.add_named_edge(source, "r", target, None).unwrap();
        }
        let message_batch =
            Messages::new(&builder.build()).create_batch_without(&[Pair::new(NodeId(1), NodeId(2))], &device);
        // The nodes a, b and c; and the relation, its inverse and the self-loop relation.
        let [x, z] = [[2.0, 3.0, 5.0], [1.0, 10.0, 100.0]].map(|values| matrix(values.to_vec(), 1, &device));
        let actual = floats(sparse_hadamard(&message_batch.pattern, message_batch.weights, x, z)).unwrap();
        let half = 0.5f32.sqrt();
        let expected = [[200.0, 0.0, 80.0 * half], [300.0, 2.0 * half, 0.0], [500.0, 2.0 * half, 0.0]];
        assert!(actual.iter().zip(expected.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-4), "{actual:?}");
    }
}
