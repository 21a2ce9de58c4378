//! Node attributes in the model file.

use pairlink_core::{Error, ModelReader, ModelWriter, Result};
use pairlink_graph::{
    Graph, GraphBuilder,
    attributes::{AttributeValue, Location},
};

/// Returns a graph with an attribute of each type and of both float widths, which the middle node lacks.
fn create_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    builder.add_edge("a", "b").unwrap();
    let values = [
        3.into(),
        0.1.into(),
        AttributeValue::Date(-5),
        "é".into(),
        ["x", "y"].into(),
        AttributeValue::Text("naïve text".into()),
        Location { latitude: -1.5, longitude: 200.0 }.into(),
        [0.5f32, -1.0].into(),
    ];
    for (index, value) in values.into_iter().enumerate() {
        ["a", "c"]
            .into_iter()
            .for_each(|node| builder.set_attribute(node, &format!("x{index}"), value.clone()).unwrap());
    }
    builder.build()
}

fn save_and_load(graph: &Graph, modify: impl FnOnce(&mut ModelWriter)) -> Result<Graph> {
    let mut file = ModelWriter::new();
    file.put_graph("graph", graph)?;
    file.section("graph/attributes", modify);
    ModelReader::from_bytes(file.to_bytes()?, "my.model")?.graph("graph")
}

#[test]
fn every_type_round_trips() {
    assert_eq!(save_and_load(&create_graph(), |_| {}).unwrap(), create_graph());
}

#[test]
fn graph_without_attributes_has_no_entry_for_them() {
    let mut file = ModelWriter::new();
    file.put_graph("graph", &create_graph().with_attributes([]).unwrap()).unwrap();
    assert!(!String::from_utf8_lossy(&file.to_bytes().unwrap()).contains("attributes"));
}

#[test]
fn inconsistent_arrays_are_rejected() {
    let modifications: [fn(&mut ModelWriter); 14] = [
        |file| file.put_list("0/float32", &[1.0f32; 4]),
        |file| file.put_list("1/float64", &[f64::INFINITY]),
        |file| file.put_list("2/seconds", &[i64::MAX]),
        |file| file.put_list("3/ids", &[1u32]),
        |file| file.put_list("3/lengths", &[1u32, 1]),
        |file| file.put_list("4/counts", &[2u32, 0, u32::MAX]),
        |file| file.put_list("4/ids", &[1u32, 0, 0, 1]),
        |file| file.put_list("4/text", b"xx"),
        |file| file.put_list("5/lengths", &[11u32]),
        |file| file.put_list("5/text", &[0xffu8; 22]),
        |file| file.put_list("6/degrees", &[95.0f32, 0.0]),
        |file| file.put_list("6/degrees", &[5.0f32]),
        |file| file.put_list("7/components", &[f32::NAN; 6]),
        |file| file.put_list("7/presence", &[1u8]),
    ];
    for (index, modify) in modifications.into_iter().enumerate() {
        assert!(matches!(save_and_load(&create_graph(), modify), Err(Error::InvalidModelFile { .. })), "{index}");
    }
}
