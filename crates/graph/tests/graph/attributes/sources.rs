//! Attributes from sources other than delimited text.

use pairlink_graph::{
    IdType,
    read::{Frame, FrameColumn, Source},
};

use super::*;

fn create_graphml(keys: &[&str], nodes: &[&[&str]]) -> String {
    let declarations = keys.iter().map(|key| format!(r#"<key id="{key}" for="node" attr.name="{key}"/>"#));
    let format_node = |(index, values): (usize, &&[&str])| {
        let data = keys.iter().zip(*values).map(|(key, value)| format!(r#"<data key="{key}">{value}</data>"#));
        format!(r#"<node id="n{index}">{}</node>"#, String::from_iter(data))
    };
    let nodes = String::from_iter(nodes.iter().enumerate().map(format_node));
    format!(
        r#"<graphml>{}<graph>{nodes}<edge source="n0" target="n1"/></graph></graphml>"#,
        String::from_iter(declarations)
    )
}

#[test]
fn graphml_node_data_are_attributes() {
    let text = create_graphml(&["label", "age", "size"], &[&["Ann", "31", "5"], &["Bob"], &["Cy", "45", "6"]]);
    let loaded = read_default(&text);
    assert_eq!(format_report(&loaded), "attributes: age (number), size (number)");
    assert_eq!(format_attribute(&loaded.graph, "age"), "number: 31 / _ / 45");
    assert_eq!(
        format_attribute(&read_with(&text, &select_attributes(&["label"])).graph, "label"),
        "category: Ann / Bob / Cy"
    );

    let with_node_file = read_with_nodes(&text, "id,age\nn1,7\n", ReadOptions::default()).unwrap();
    assert_eq!(format_attribute(&with_node_file.graph, "age"), "number: _ / 7 / _");
    assert!(format_report(&with_node_file).ends_with("excluded: age (replaced by the node file)"));
}

#[test]
fn drawing_properties_are_excluded() {
    let keys = ["x", "y", "size", "r", "g", "b", "age"];
    let text =
        create_graphml(&keys, &[&["1.5", "2", "10", "3", "4", "5", "31"], &["2.5", "3", "20", "6", "7", "8", "45"]]);
    assert_eq!(
        Vec::from_iter(read_default(&text).graph.attributes().iter().map(|attribute| attribute.name())),
        ["age"]
    );
    assert_eq!(read_with(&text, &select_attributes(&["x", "y"])).graph.attributes().len(), 2);
    assert_eq!(format_report(&read_table("x\ty", &["2\t3", "4\t5"])), "attributes: x (number), y (number)");
}

#[test]
fn frame_column_types_replace_inferred_types() {
    let create_column =
        |name, cells: [&'static str; 2]| FrameColumn::new(name, IdType::Text, move |row, text| *text += cells[row]);
    let edges = Frame::new("the edges", 1, vec![create_column("source", ["a"; 2]), create_column("target", ["b"; 2])]);
    let read_column = |cells, attribute_type| {
        let columns =
            vec![create_column("id", ["a", "b"]), create_column("x", cells).with_attribute_type(Some(attribute_type))];
        Source::Frame(&edges).graph(Some(&Frame::new("the nodes", 2, columns)), &ReadOptions::default())
    };
    assert_eq!(
        format_attribute(&read_column(["3", "4"], AttributeType::Category).unwrap().graph, "x"),
        "category: 3 / 4"
    );
    assert_error_contains(read_column(["[1]", "[2,3]"], AttributeType::Vector), &["the nodes, column \"x\", row 0"]);
}

/// pyarrow wrote the sample from `{"id": ["a", "b"], "tags": [["x, y", 'q"'], None], "vector": [[1.0, 2.0], [3.0, 4.0]],
/// "joined": [2024-03-14, None] in nanoseconds, "active": [True, False]}`.
#[test]
#[cfg(feature = "parquet")]
fn parquet_lists_and_timestamps_are_attributes() {
    let graph = read_with_nodes("a b", include_bytes!("nodes.parquet"), ReadOptions::default()).unwrap().graph;
    let expected = ["tags: q\"|x, y / _", "vector: [1,2] / [3,4]", "date: 2024-03-14 / _", "category: true / false"];
    assert_eq!(["tags", "vector", "joined", "active"].map(|name| format_attribute(&graph, name)), expected);
}

#[test]
fn id_column_named_after_an_edge_column_selects_that_side() {
    let edges = "userId,movieId\n1,1\n1,2\n2,1\n";
    let nodes = "movieId,title,year\n1,Heat,1995\n2,Ran,1985\n3,Up,2009\n";
    let graph = read_with_nodes(edges, nodes.to_owned(), ReadOptions::default()).unwrap().graph;
    assert_eq!(format_attribute(&graph, "year"), "number: _ / 1995 / 1985 / _ / 2009");
}

#[test]
fn filled_columns_select_the_side_of_a_later_node() {
    let edges = "user,item\n1,1\n2,1\n3,2\n";
    let nodes = "id,type,age,price\n1,user,31,\n2,user,45,\n1,item,,9.5\n2,item,,20\n";
    let graph = read_with_nodes(edges, nodes.to_owned(), ReadOptions::default()).unwrap().graph;
    let read_later_nodes = |ids: [&'static str; 3], ages: [&'static str; 3], prices: [&'static str; 3]| {
        let columns = [("id", ids), ("age", ages), ("Price", prices)]
            .map(|(name, cells)| FrameColumn::new(name, IdType::Text, move |row, text| *text += cells[row]));
        Source::Frame(&Frame::new("the nodes", 3, columns.into())).nodes(&graph, &ReadOptions::default())
    };
    // The new item 3 has the id of a known user, and the user 1 that of a known item.
    let later_graph = read_later_nodes(["3", "9", "1"], ["NA", "50", "32"], ["7", "", ""]).unwrap().graph;
    let format_value = |id, endpoint, name| {
        let node = later_graph.schema().find_node(id, endpoint)?;
        Some(later_graph.find_attribute(name)?.values().get(node)?.to_string())
    };
    assert_eq!(format_value("3", pairlink_graph::Endpoint::Target, "price").as_deref(), Some("7"));
    assert_eq!(format_value("9", pairlink_graph::Endpoint::Source, "age").as_deref(), Some("50"));
    assert_eq!(format_value("1", pairlink_graph::Endpoint::Source, "age").as_deref(), Some("32"));
    assert_error_contains(read_later_nodes(["7", "8", "9"], ["50"; 3], ["7"; 3]), &["\"7\" could be either"]);
}
