//! Changing a few edges gives the graph that building it from all rows gives.

use pairlink_graph::{Edge, Graph, GraphBuilder, GraphChanges, NodeId, Pair, RelationId};
use proptest::prelude::*;

use crate::graphs::create_config;

const NODE_COUNT: u32 = 16;
const NEW_NODE_COUNT: u32 = 2;

/// A source, a target, a relation, and a value for the weight and the time.
type Row = (u32, u32, u32, u8);

fn arbitrary_row(node_count: u32, relation_count: u32) -> impl Strategy<Value = Row> {
    (0..node_count, 0..node_count, 0..relation_count, 1..9u8)
}

/// Returns a graph with a directed and an undirected relation, in which node 0 and the last node have rare types.
fn build_graph(node_count: u32, rows: impl IntoIterator<Item = Edge>) -> Graph {
    let mut builder = GraphBuilder::new();
    for index in 0..node_count {
        let node = builder.add_node(index);
        builder.set_type(node, if index % (NODE_COUNT + 1) == 0 { "rare" } else { "common" });
    }
    builder.add_relation("directed");
    builder.add_relation("");
    rows.into_iter().for_each(|row| builder.insert_edge(row).unwrap());
    builder.build()
}

/// Formats each index of `graph`, which builds those that are lazy.
fn format_indexes(graph: &Graph) -> String {
    let nodes =
        graph.nodes().map(|node| (graph.neighbours(node), graph.incident_edges(node), graph.neighbour_weights(node)));
    let edge_indices = Vec::from_iter(graph.pairs().map(|pair| graph.find_edge_index(pair)));
    format!("{:?}", (Vec::from_iter(nodes), edge_indices, [0, 1].map(|id| graph.signatures(RelationId(id)))))
}

proptest! {
    #![proptest_config(create_config(300))]

    #[test]
    fn changes_equal_building_from_all_rows(
        rows in (1..3u32).prop_flat_map(|relation_count| prop::collection::vec(arbitrary_row(NODE_COUNT, relation_count), 130..200)),
        added in prop::collection::vec(arbitrary_row(NODE_COUNT + NEW_NODE_COUNT, 2), 0..4),
        removed in prop::collection::vec(any::<prop::sample::Index>(), 0..3),
        (has_weights, has_times) in any::<(bool, bool)>(),
    ) {
        let create_edge = |&(source, target, relation, value): &Row| Edge {
            pair: Pair::new(NodeId(source), NodeId(target)).with_relation(RelationId(relation)),
            weight: has_weights.then_some(value.into()),
            time: has_times.then_some(value.into()),
        };
        let graph = build_graph(NODE_COUNT, rows.iter().map(create_edge));
        format_indexes(&graph);
        let added = &Vec::from_iter(added.iter().map(create_edge));
        let removed = &Vec::from_iter(removed.iter().map(|index| graph.edge(index.index(graph.edge_count())).pair));
        let retained_rows = graph.rows().filter(|row| !removed.contains(&graph.schema().canonical(row.pair)));
        let expected = build_graph(NODE_COUNT + NEW_NODE_COUNT, retained_rows.chain(added.iter().copied()));

        let actual = graph.with_changes(&GraphChanges { nodes: Some(&expected), removed, added, added_dislikes: &[] }).unwrap();
        prop_assert_eq!(format_indexes(&actual), format_indexes(&expected));
        prop_assert_eq!(actual, expected);
    }
}

#[test]
fn an_edge_and_a_dislike_replace_each_other() {
    let graph = Graph::from_edges([("a", "b"), ("b", "c")]).unwrap();
    let pair = graph.edge(0).pair;
    let disliked = graph.with_added_dislikes([pair.reversed()]).unwrap();
    assert!(disliked.is_disliked(pair) && disliked.degree(pair.source) == 0);
    assert_eq!(disliked.with_added_edges([pair]).unwrap(), graph);
    assert!(
        disliked.with_changes(&GraphChanges { removed: &[pair], ..Default::default() }).unwrap().dislikes().is_none()
    );
    assert!(graph.with_added_dislikes([Pair::new(NodeId(0), NodeId(3))]).is_err());
}
