//! Attributes through the node writer.

use pairlink_graph::{
    GraphBuilder,
    attributes::{AttributeValue, Location},
    write,
};
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

use super::*;

fn write_nodes(graph: &Graph) -> String {
    let mut bytes = Vec::new();
    write::write_nodes(&mut bytes, graph).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// Generates text that inference, quoting or a spreadsheet would change.
fn generate_text() -> impl Strategy<Value = String> {
    "(NA|True|1\\.0|007|=1|2024-01-31|[a-b|,;:'\"\\\\ \t\n#@é\\[\\](){}-]){1,3}"
}

fn generate_values() -> impl Strategy<Value = [AttributeValue; 7]> {
    let number = || prop::num::f64::NORMAL | prop::num::f64::ZERO;
    let location =
        (-90.0f32..=90.0, -180.0f32..=360.0).prop_map(|(latitude, longitude)| Location { latitude, longitude });
    (
        number().prop_map(AttributeValue::Number),
        (-62_135_596_800i64..=253_402_207_200).prop_map(AttributeValue::Date),
        generate_text().prop_map(AttributeValue::Category),
        vec(generate_text(), 1..4).prop_map(AttributeValue::Tags),
        generate_text().prop_map(AttributeValue::Text),
        location.prop_map(AttributeValue::Location),
        vec(prop::num::f32::NORMAL, 2).prop_map(AttributeValue::Vector),
    )
        .prop_map(Into::into)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn node_file_reads_back_unchanged(rows in vec(option::of(generate_values()), 2..5), offset in 0..7usize) {
        let names = ["name", "id", "degree", "type", "lat", "=a:b", "emb_0"];
        let mut builder = GraphBuilder::new();
        builder.add_edge("n0", "n1").unwrap();
        for (index, values) in rows.into_iter().enumerate() {
            let node = builder.add_node(format!("n{index}"));
            for (name, value) in names.iter().cycle().skip(offset).zip(values.into_iter().flatten()) {
                builder.set_attribute(node, name, value).unwrap();
            }
        }
        let graph = builder.build();
        prop_assert_eq!(read_with_nodes("n0 n1", write_nodes(&graph), ReadOptions::default()).unwrap().graph, graph);
    }
}

#[test]
fn header_declares_types_and_formulas_are_escaped() {
    let loaded = read_table("note\tborn\tv", &["=SUM(A1)\t2000-02-29\t[0.5,1]", "ok\t\t"]);
    let expected = "id\tnote:category\tborn:date\tv:vector(2)\nn0\t'=SUM(A1)\t2000-02-29\t[0.5,1]\nn1\tok\t\t\n";
    assert_eq!(write_nodes(&loaded.graph), expected);
}
