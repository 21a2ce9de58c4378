//! In-memory frames and their id types.

use pairlink_graph::{
    GraphBuilder, IdType, Schema,
    read::{Frame, FrameColumn, Source},
};

use crate::*;

/// Creates a frame. Each column is its comma-separated name and cells.
fn create_frame(name: &str, columns: &[(IdType, &'static str)]) -> Frame {
    let column = |&(id_type, text): &(IdType, &'static str)| {
        let cells = Vec::from_iter(text.split(','));
        FrameColumn::new(cells[0], id_type, move |row, text| text.push_str(cells[row + 1]))
    };
    Frame::new(name, columns[0].1.matches(',').count(), columns.iter().map(column).collect())
}

fn read_frame(columns: &[(IdType, &'static str)], nodes: Option<&Frame>) -> Result<Graph, String> {
    let loaded = Source::Frame(&create_frame("the edges", columns)).graph(nodes, &ReadOptions::default());
    loaded.map(|loaded| loaded.graph).map_err(|error| error.to_string())
}

const INTEGER_COLUMNS: [(IdType, &str); 2] = [(IdType::Int8, "from,1,2"), (IdType::Int8, "to,2,3")];

#[test]
fn text_frame_matches_equivalent_file() {
    let columns = ["Weight,2,0.5", "To,7,a", "From,007,7"].map(|column| (IdType::Text, column));
    assert_eq!(read_frame(&columns, None).unwrap(), read_default("Weight,To,From\n2,7,007\n0.5,a,7\n").graph);
}

#[test]
fn frame_error_names_column_and_row() {
    for (third_column, expected_prefix) in [
        ("weight,1,-2", "the edges, column \"weight\", row 1 (counted from 0): the weight \"-2\""),
        ("relation,likes,", "the edges, column \"relation\", row 1 (counted from 0): the relation is missing"),
    ] {
        let error =
            read_frame(&[INTEGER_COLUMNS[0], INTEGER_COLUMNS[1], (IdType::Text, third_column)], None).unwrap_err();
        assert!(error.starts_with(expected_prefix), "{error}");
    }
    let error = read_frame(&[INTEGER_COLUMNS[0], (IdType::Text, "to,2,3")], None).unwrap_err();
    assert!(error.contains("column \"to\", row 0") && error.contains("ReadOptions::bipartite = true"), "{error}");
}

#[test]
fn id_type_round_trips_and_unknown_type_becomes_text() {
    let saved = serde_json::to_string(read_frame(&INTEGER_COLUMNS, None).unwrap().schema()).unwrap();
    let load_id_types = |json: &str| serde_json::from_str::<Schema>(json).unwrap().id_types();
    assert_eq!(load_id_types(&saved), [IdType::Int8; 2]);
    assert_eq!(load_id_types(&saved.replace("int8", "decimal")), [IdType::Text; 2]);
    assert!(!serde_json::to_string(read_default("1 2\n2 3\n").graph.schema()).unwrap().contains("id_types"));
}

#[test]
fn added_ids_widen_id_type() {
    let nodes = create_frame("the nodes", &[(IdType::Int64, "id,1,300")]);
    assert_eq!(read_frame(&INTEGER_COLUMNS, Some(&nodes)).unwrap().schema().id_types(), [IdType::Int64; 2]);
    let mut builder = GraphBuilder::from_schema(read_frame(&INTEGER_COLUMNS, None).unwrap().schema());
    builder.add_node("007");
    assert_eq!(builder.schema().id_types(), [IdType::Text; 2]);
}
