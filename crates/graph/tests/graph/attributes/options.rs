//! The options that select attributes and set their types.

use pairlink_graph::read::Source;

use super::*;

const HEADER: &str = "name\tage\tlat\tlon";
const ROWS: [&str; 2] = ["Ann\t31\t5\t6", "Bob\t45\t7\t8"];

#[test]
fn selection_limits_attributes() {
    let read_selected = |names: &[&str]| try_read_table(HEADER, &ROWS, select_attributes(names)).unwrap();
    assert_eq!(format_report(&read_selected(&["AGE"])), "attributes: age (number); excluded: location (not selected)");
    for names in [&["location"][..], &["lat", "lon"]] {
        assert!(format_report(&read_selected(names)).starts_with("attributes: location (location, from lat and lon);"));
    }
    assert!(format_report(&read_selected(&["lat"])).starts_with("attributes: lat (number);"));
    assert_eq!(read_selected(&[]).attribute_report.format_line(), None);
}

#[test]
fn display_name_is_attribute_only_if_selected() {
    assert!(read_table(HEADER, &ROWS).graph.find_attribute("name").is_none());
    let graph = try_read_table(HEADER, &ROWS, select_attributes(&["name"])).unwrap().graph;
    assert_eq!(format_attribute(&graph, "name"), "category: Ann / Bob");
    assert_eq!(format_nodes(&graph), ["n0//Ann", "n1//Bob"]);
}

#[test]
fn stated_type_replaces_inferred_type() {
    for (attribute_type, cells, expected) in [
        (AttributeType::Category, ["31", "45"], "category: 31 / 45"),
        (AttributeType::Number, ["007", "1"], "number: 7 / 1"),
        (AttributeType::Date, ["1995", "20240314"], "date: 1995-01-01 / 2024-03-14"),
        (AttributeType::Tags, ["War Drama", "War"], "tags: Drama|War / War"),
        (AttributeType::Text, ["a|b", "c"], "text: a|b / c"),
        (AttributeType::Vector, ["1.5,2", "3,4"], "vector: [1.5,2] / [3,4]"),
        (AttributeType::Location, ["[1, 2]", "3 4"], "location: POINT(2 1) / POINT(4 3)"),
    ] {
        let graph = try_read_table("x", &cells, set_type("x", attribute_type)).unwrap().graph;
        assert_eq!(format_attribute(&graph, "x"), expected);
    }
}

#[test]
fn invalid_cell_names_column_and_line() {
    for (attribute_type, valid_cell) in [
        (AttributeType::Number, "1,5"),
        (AttributeType::Date, "2024-01-31"),
        (AttributeType::Location, "1,2"),
        (AttributeType::Vector, "1 2"),
    ] {
        let result = try_read_table("x", &[valid_cell, "oops"], set_type("x", attribute_type));
        assert_error_contains(result, &["nodes.txt, line 3", r#"the value "oops" of "x" for the node "n1" is not"#]);
    }
}

#[test]
fn unknown_column_or_type_is_error() {
    assert_error_contains(try_read_table(HEADER, &ROWS, select_attributes(&["aeg"])), &["nodes.txt", "\"aeg\""]);
    assert_error_contains(
        try_read_table(HEADER, &ROWS, set_type("agee", AttributeType::Text)),
        &["\"agee\"", "\"age\""],
    );
    assert_error_contains(read_named("e", "a b", &select_attributes(&["age"])), &["\"age\"", "ReadOptions::nodes"]);
    assert!("numbr".parse::<AttributeType>().unwrap_err().to_string().contains("\"number\""));
}

#[test]
fn later_nodes_are_read_with_earlier_types() {
    let header = "zip\tcountry\tauthors\tlat\tlon\tbio";
    let rows = [
        "02134\tNA\tLee, A.|Ray, B.\t1\t2\tWrites about random graphs",
        "90210\tUS\tLee, A.\t3\t4\tReads about random trees",
    ];
    let graph = read_table(header, &rows).graph;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("new.tsv");
    let read_later = |row: &str| {
        std::fs::write(&path, format!("id\t{header}\textra\n{row}\n")).unwrap();
        Source::File(&path).nodes(&graph, &ReadOptions::default())
    };
    let loaded = read_later("new\t10001\tNA\tRay, B.\t5\t6\tHello\tn0").unwrap();
    let expected = [
        "category: _ / _ / 10001",
        "category: _ / _ / NA",
        "tags: _ / _ / Ray, B.",
        "location: _ / _ / POINT(6 5)",
        "text: _ / _ / Hello",
    ];
    assert_eq!(
        ["zip", "country", "authors", "location", "bio"].map(|name| format_attribute(&loaded.graph, name)),
        expected
    );
    assert_eq!(format_nodes(&loaded.graph), ["n0//", "n1//", "new//"]);
    assert_eq!(format_edges(&loaded.graph), ["n0-n1"]);
    assert!(loaded.attribute_report.to_string().ends_with("excluded: extra (not in the model)"));
    assert_error_contains(read_later("new\t1\tUS\tx\tnorth\t6\tHello"), &["line 2", "\"lat\"", "the type location"]);
}
