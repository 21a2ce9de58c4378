use std::fs;

use pairlink_core::{Error, FORMAT_VERSION, ModelReader, ModelWriter, Result, Vectors};
use pairlink_graph::{Edge, EdgeColumns, Graph, GraphBuilder, Pair};
use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};
use safetensors::{Dtype, tensor::TensorView};
use serde_json::Value;

const WEIGHTS: [f32; 6] = [0.1, -2.5, 1e-40, f32::MAX, 0.0, 3.0];

fn create_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    let [a, b, c] = ["007", "7", "tab\t\"é\""].map(|name| builder.add_node(name));
    builder.add_node("isolated");
    builder.set_type(a, "spy");
    builder.set_display_name(b, "Seven");
    let plain = builder.add_relation("");
    let knows = builder.add_relation("knows");
    builder
        .insert_edge(Edge { pair: Pair::new(a, b).with_relation(plain), weight: Some(0.5), time: Some(-3) })
        .unwrap();
    builder
        .insert_edge(Edge { pair: Pair::new(c, a).with_relation(knows), weight: Some(0.0), time: Some(1 << 40) })
        .unwrap();
    builder.build()
}

fn create_vectors() -> Vectors {
    Vectors::new(2, WEIGHTS.to_vec()).unwrap()
}

fn create_model() -> ModelWriter {
    let mut file = ModelWriter::new();
    file.put("weights", &[2, 3], &WEIGHTS);
    file.section("part", |file| file.put_list::<u8>("weights", &[1, 2, 3]));
    file.put_vectors("vectors", &create_vectors());
    file.put_json("settings", &("rate", 0.1f64 + 0.2)).unwrap();
    file.put_graph("graph", &create_graph()).unwrap();
    file
}

fn open_bytes(bytes: Vec<u8>) -> Result<ModelReader> {
    ModelReader::from_bytes(bytes, "my.model")
}

fn assert_intact(file: &ModelReader) {
    assert_eq!(file.get::<f32>("weights", &[2, 3]).unwrap(), WEIGHTS);
    assert_eq!(file.section("part").get_list::<u8>("weights").unwrap(), [1, 2, 3]);
    assert_eq!(file.vectors("vectors").unwrap(), create_vectors());
    assert_eq!(file.get_json::<(String, f64)>("settings").unwrap(), ("rate".to_owned(), 0.1 + 0.2));
    assert_eq!(file.graph("graph").unwrap(), create_graph());
}

#[track_caller]
fn assert_rejected<T>(result: Result<T>, expected_text: &str) {
    let error = result.err().expect("an error");
    let text = error.to_string();
    assert!(
        matches!(error, Error::InvalidModelFile { .. }) && text.contains("my.model") && text.contains(expected_text),
        "{text}"
    );
}

#[test]
fn saved_entries_round_trip() {
    let directory = tempfile::tempdir().unwrap();
    create_model().save(directory.path().join("model")).unwrap();
    assert_intact(&ModelReader::open(directory.path().join("model")).unwrap());
}

#[test]
fn bytes_are_independent_of_insertion_order() {
    let bytes = |names: [&str; 4]| {
        let mut file = ModelWriter::new();
        names.iter().for_each(|name| file.put_list(name, name.as_bytes()));
        file.to_bytes().unwrap()
    };
    assert_eq!(bytes(["a", "b", "c", "d"]), bytes(["c", "a", "d", "b"]));
    assert_eq!(create_model().to_bytes().unwrap(), reload_and_rewrite().to_bytes().unwrap());
}

fn reload_and_rewrite() -> ModelWriter {
    let mut writer = create_model();
    writer
        .put_graph("graph", &open_bytes(create_model().to_bytes().unwrap()).unwrap().graph("graph").unwrap())
        .unwrap();
    writer
}

#[test]
fn truncated_or_extended_file_is_rejected() {
    let bytes = create_model().to_bytes().unwrap();
    (0..bytes.len()).for_each(|length| assert_rejected(open_bytes(bytes[..length].to_vec()), "truncated"));
    assert_rejected(open_bytes([&bytes[..], &[0]].concat()), "");
}

#[test]
fn any_flipped_bit_is_rejected() {
    let bytes = create_model().to_bytes().unwrap();
    for offset in 0..bytes.len() {
        let mut altered = bytes.clone();
        altered[offset] ^= 1 << (offset % 8);
        assert_rejected(open_bytes(altered), if offset + 1 == bytes.len() { "checksum" } else { "" });
    }
}

#[test]
fn other_file_formats_are_rejected() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("my.model");
    assert!(matches!(ModelReader::open(&path), Err(Error::Io { path: error_path, .. }) if error_path == path));
    fs::write(&path, "source,target\na,b\n").unwrap();
    assert_rejected(ModelReader::open(&path), "another format");

    let tensor = TensorView::new(Dtype::U8, vec![1], &[1]).unwrap();
    assert_rejected(open_bytes(safetensors::serialize([("weights", tensor)], None).unwrap()), "no Pairlink metadata");
}

#[test]
fn later_format_version_requests_upgrade() {
    let mut bytes = create_model().to_bytes().unwrap();
    let version_field = format!(r#"format\":{FORMAT_VERSION}"#);
    let offset = bytes.windows(version_field.len()).position(|window| window == version_field.as_bytes()).unwrap();
    bytes[offset + version_field.len() - 1] += 1;
    assert_rejected(open_bytes(bytes), "upgrade");
}

#[test]
fn missing_or_misshapen_entry_is_named() {
    let file = open_bytes(create_model().to_bytes().unwrap()).unwrap();
    assert_rejected(file.section("part").get_list::<f32>("bias"), "part/bias");
    assert_rejected(file.get_list::<u32>("weights"), "weights");
    assert_rejected(file.get::<f32>("weights", &[3, 2]), "shape [2, 3], not [3, 2]");
    assert_rejected(file.get_json::<bool>("settings"), "settings");
}

#[test]
fn length_shape_mismatch_fails_serialization() {
    let mut file = ModelWriter::new();
    file.put("weights", &[4, 4], &WEIGHTS);
    assert!(file.to_bytes().is_err());
}

/// Returns the JSON pointer of every value in `value`.
fn list_pointers(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => items.iter().enumerate().map(|(offset, child)| (offset.to_string(), child)).collect(),
        _ => Vec::new(),
    };
    children
        .iter()
        .flat_map(|(key, child)| list_pointers(child, &format!("{path}/{key}")))
        .chain([path.to_owned()])
        .collect()
}

/// Loads a graph from entries that have a valid checksum, and uses every part of it.
fn load_and_use(schema: &Value, edges: &EdgeColumns) -> Result<()> {
    let mut file = ModelWriter::new();
    file.put_list("graph/sources", &edges.sources);
    file.put_list("graph/targets", &edges.targets);
    file.put_list("graph/relations", &edges.relations);
    file.put_list("graph/weights", &edges.weights);
    file.put_list("graph/times", &edges.times);
    file.put_json("graph/schema", schema)?;
    let graph = open_bytes(file.to_bytes()?)?.graph("graph")?;
    let schema = graph.schema();
    assert!(graph.pairs().all(|pair| graph.contains(pair) && graph.is_type_valid(pair)));
    for node in graph.nodes() {
        assert!(schema.node(schema.name(node)).is_ok());
        assert!(schema.node_type(node).is_none_or(|id| schema.type_id(schema.type_name(id)).is_ok()));
    }
    Ok(())
}

#[test]
fn corrupt_schema_is_rejected_or_usable() {
    let graph = create_graph();
    let mut rejected_count = 0;
    let schema = serde_json::to_value(graph.schema()).unwrap();
    load_and_use(&schema, graph.columns()).unwrap();
    for pointer in list_pointers(&schema, "") {
        for replacement in ["null", "true", "0", "9", "4294967295", "-1", r#""""#, r#""7""#, r#""é""#, "[]", "{}"] {
            let mut altered = schema.clone();
            *altered.pointer_mut(&pointer).unwrap() = serde_json::from_str(replacement).unwrap();
            if let result @ Err(_) = load_and_use(&altered, graph.columns()) {
                assert_rejected(result, "");
                rejected_count += 1;
            }
        }
    }
    assert!(rejected_count > 0);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn mutated_bytes_are_rejected_or_load_unchanged(
        edits in vec((any::<Index>(), 0..3usize, vec(prop_oneof![any::<u8>(), b'0'..=b'9'], 0..3)), 1..4),
    ) {
        let mut bytes = create_model().to_bytes().unwrap();
        for (offset, removed, inserted) in edits {
            let offset = offset.index(bytes.len() - removed);
            bytes.splice(offset..offset + removed, inserted);
        }
        match open_bytes(bytes) {
            Ok(file) => assert_intact(&file),
            result => assert_rejected(result, ""),
        }
    }

    #[test]
    fn corrupt_edges_are_rejected_or_usable(
        endpoints in vec((0..5u32, 0..5u32), 0..3),
        relations in vec(0..3u32, 0..3),
        weights in vec(proptest::num::f32::ANY, 0..3),
        times in vec(any::<i64>(), 0..3),
    ) {
        let (sources, targets) = endpoints.into_iter().unzip();
        let edges = EdgeColumns { sources, targets, relations, weights, times };
        if let result @ Err(_) = load_and_use(&serde_json::to_value(create_graph().schema()).unwrap(), &edges) {
            assert_rejected(result, "");
        }
    }
}
