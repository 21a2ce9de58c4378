//! Building graphs from names, integers and ids.

use std::{borrow::Cow, sync::Arc};

use pairlink_graph::{Error, Graph, GraphBuilder, NodeId};

use crate::{format_edges, format_nodes};

#[test]
#[expect(clippy::needless_borrows_for_generic_args, reason = "the argument types are under test")]
fn strings_and_integers_with_equal_text_are_one_node() {
    fn add_generic(builder: &mut GraphBuilder, name: impl AsRef<str>) -> NodeId {
        builder.add_node(name)
    }
    let mut builder = GraphBuilder::new();
    let name = "7".to_owned();
    let ids = [
        builder.add_node("7"),
        builder.add_node(&"7"),
        builder.add_node(&name),
        builder.add_node(name.clone()),
        builder.add_node(Cow::from("7")),
        builder.add_node(Arc::<str>::from("7")),
        add_generic(&mut builder, "7"),
        builder.add_node(7),
        builder.add_node(7usize),
        builder.add_node(&7u64),
        builder.schema().node(7).unwrap(),
    ];
    assert_eq!(ids, [NodeId(0); 11]);
    assert_eq!(builder.add_node("007"), NodeId(1));
    assert_eq!(builder.add_node(-7), builder.schema().node("-7").unwrap());
}

#[test]
fn add_edge_distinguishes_ids_from_integer_names() {
    let mut builder = GraphBuilder::new();
    let ann = builder.add_node("ann");
    let bob = builder.add_node("bob");
    builder.add_edge(ann, bob).unwrap();
    builder.add_edge(0, 1).unwrap();
    builder.add_weighted_edge(bob, 0, 0.5).unwrap();
    assert_eq!(format_edges(&builder.build()), ["0-1=1", "0-bob=0.5", "ann-bob=1"]);
}

#[test]
fn add_edge_uses_separate_id_spaces_if_bipartite() {
    let mut builder = GraphBuilder::bipartite("user", "item");
    builder.add_edge(1, 1).unwrap();
    let graph = builder.build();
    assert_eq!(format_nodes(&graph), ["1/item/", "1/user/"]);
    assert_eq!(graph.edge_count(), 1);
}

#[test]
fn invalid_id_or_weight_is_rejected_without_adding_nodes() {
    let mut builder = GraphBuilder::new();
    assert!(matches!(builder.add_edge("ann", NodeId(0)), Err(Error::Inconsistent(_))));
    assert!(matches!(builder.add_edge(NodeId(0), "ann"), Err(Error::Inconsistent(_))));
    assert!(matches!(builder.add_weighted_edge("ann", "bob", -1.0), Err(Error::Weight(_))));
    assert_eq!(builder.schema().node_count(), 0);
}

#[test]
fn constructors_accept_integers() {
    assert_eq!(format_edges(&Graph::from_edges([(1, 2), (2, 30)]).unwrap()), ["1-2", "2-30"]);
    assert_eq!(format_edges(&Graph::from_weighted_edges([(1u64, 2, 0.5)]).unwrap()), ["1-2=0.5"]);
    assert_eq!(format_edges(&Graph::from_triples([(2, "likes", 1)]).unwrap()), ["2>1 likes"]);
    assert_eq!(format_edges(&Graph::from_triples([(2, 0, 1)]).unwrap()), ["2>1 0"]);
}
