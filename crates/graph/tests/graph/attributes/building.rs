//! Attributes from values in memory.

use pairlink_graph::{
    GraphBuilder, NodeId,
    attributes::{Attribute, AttributeValue, AttributeValues, Location},
};

use super::*;

fn create_builder() -> GraphBuilder {
    let mut builder = GraphBuilder::new();
    builder.add_edge("a", "b").unwrap();
    builder.set_attribute("b", "age", 1).unwrap();
    builder.set_attribute("b", "vector", [1.0, 2.0]).unwrap();
    builder
}

#[test]
fn last_value_wins_and_earlier_attributes_remain() {
    let mut builder = create_builder();
    builder.set_attribute("b", "age", 2).unwrap();
    let mut builder = GraphBuilder::from_schema(builder.build().schema());
    builder.set_attribute("c", "age", 3).unwrap();
    let graph = builder.build();
    assert_eq!(
        ["age", "vector"].map(|name| format_attribute(&graph, name)),
        ["number: _ / 2 / 3", "vector: _ / [1,2] / _"]
    );
}

#[test]
fn invalid_value_names_attribute_and_node() {
    let mut builder = create_builder();
    for (name, value, expected_text) in [
        ("age", f64::NAN.into(), "not finite"),
        ("age", "old".into(), "the type category, and the attribute has the type number"),
        ("vector", [1.0].into(), "vector(1), and the attribute has the type vector(2)"),
        ("home", Location { latitude: 91.0, longitude: 0.0 }.into(), "latitude 91"),
        ("born", AttributeValue::Date(i64::MAX), "outside the years"),
    ] {
        assert_error_contains(builder.set_attribute("new", name, value), &[name, "\"new\"", expected_text]);
    }
    assert_error_contains(builder.set_attribute(NodeId(2), "age", 1), &["not in the builder"]);
    assert_eq!(builder.build(), create_builder().build());
}

#[test]
fn invalid_column_names_attribute_and_node() {
    for values in [
        AttributeValues::Number(vec![None, Some(f64::INFINITY)]),
        AttributeValues::Location(vec![None, Some(Location { latitude: 0.0, longitude: f32::NAN })]),
        AttributeValues::Category([&["x"][..], &["x", "y"]].into_iter().collect()),
    ] {
        assert_error_contains(
            create_builder().build().with_attributes([Attribute::new("z", values)]),
            &["\"z\" of the node \"b\""],
        );
    }
}

#[test]
fn update_replaces_only_present_values() {
    let graph = create_builder().build();
    let create_update = |name| [Attribute::new(name, AttributeValues::Number(vec![None, Some(5.0)]))];
    let nodes = [NodeId(1), NodeId(0)];
    assert_eq!(
        format_attribute(&graph.clone().with_updated_attributes(&create_update("age"), &nodes).unwrap(), "age"),
        "number: 5 / 1"
    );
    assert_error_contains(
        graph.with_updated_attributes(&create_update("vector"), &nodes),
        &["\"vector\"", "number", "vector(2)"],
    );
}

#[test]
fn isolated_node_gets_side_from_its_attributes() {
    let edges = String::from_iter((0..150).map(|index| format!("u{},i{}\n", index / 5, (index / 5 + index % 5) % 20)));
    let read_isolated_nodes = |header: &str, extra_row: &str| {
        let nodes = format!("id,age,price\nnew user,45,\nu0,31,\ni0,,9.5\nnew item,NA,2.5\n{extra_row}");
        let loaded = read_with_nodes(format!("{header}\n{edges}"), nodes, ReadOptions::default());
        loaded.map(|loaded| Vec::from_iter(format_nodes(&loaded.graph).into_iter().filter(|node| node.contains('n'))))
    };
    // The header `user,item` implies separate ids, so every node needs a side.
    assert_eq!(read_isolated_nodes("user,item", "").unwrap(), ["new item/item/", "new user/user/"]);
    for row in ["unknown,,\n", "unknown,50,3.5\n"] {
        assert_error_contains(read_isolated_nodes("user,item", row), &["line 6", "\"unknown\" could be either"]);
    }
    assert_eq!(
        read_isolated_nodes("source,target", "unknown,,\n").unwrap(),
        ["new item/side 2/", "new user/side 1/", "unknown//"]
    );
}
