//! JSON, JSON Lines, N-Triples and Turtle.

use std::io::{self, Read};

use pairlink_graph::read::limits;

use crate::*;

#[test]
fn node_link_document_keeps_ids_as_typed() {
    let text = r#"{"directed": true, "graph": {},
        "nodes": [{"id": 123456789012345678901, "type": "cat", "name": "NaN"}, {"id": "b", "age": NaN}, {"id": [0, 1]}],
        "edges": [{"source": "b", "target": 123456789012345678901, "label": 0},
                  {"source": [0,1], "target": "b", "weight": 2}]}"#;
    let graph = read_default(text).graph;
    assert_eq!(format_edges(&graph), ["[0,1]>b=2", "b>123456789012345678901=1"]);
    assert_eq!(format_nodes(&graph), ["123456789012345678901/cat/NaN", "[0,1]//", "b//"]);
}

#[test]
fn every_json_dialect_gives_same_edge() {
    for text in [
        r#"{"nodes": [{"id": "b"}, {"id": "a"}], "links": [{"source": 1, "target": 0}]}"#,
        r#"{"nodes": [{"name": "a"}, {"name": "b"}], "links": [{"source": "a", "target": "b"}]}"#,
        r#"{"nodes": [{"id": "a"}, {"id": "b"}], "links": [{"source": {"id": "a"}, "target": {"id": "b"}}]}"#,
        r#"{"nodes": ["a", "b"], "edges": [["a", "b"]]}"#,
        r#"{"graph": {"nodes": {"a": {}, "b": {}}, "edges": [{"from": "a", "to": "b"}]}}"#,
        r#"{"elements": {"nodes": [{"data": {"id": "a"}}], "edges": [{"data": {"source": "a", "target": "b"}}]}}"#,
        r#"[{"data": {"id": "a"}}, {"data": {"id": "e", "source": "a", "target": "b"}}]"#,
        r#"[{"target": "b", "source": "a", "data": {"colour": "red"}}]"#,
        r#"[["a", "b"]]"#,
    ] {
        assert_eq!(read_edges(text), ["a-b"], "{text}");
    }
    for text in [r#"["a", "b"]"#, r#"[{"from": "a", "to": "b"}]"#, r#"{"nodes": [], "links": [["a", "b"]]}"#] {
        assert_eq!(format_edges(&read_named("g.jsonl", text, &ReadOptions::default()).unwrap().graph), ["a-b"]);
    }
}

#[test]
fn list_in_row_never_becomes_node() {
    assert_rejected(r#"[{"user": "a", "friends": ["b", "c"]}]"#, &["\"friends\" is a list"]);
    assert_rejected(r#"[{"source": "a", "target": ["b", "c"]}]"#, &["\"target\" is a list"]);
    assert_eq!(read_edges(r#"[{"source": "a", "target": "b", "tags": [1, 2]}]"#), ["a-b"]);
}

#[test]
fn json_lines_are_rows_of_edges_pairs_or_nodes() {
    let text = "{\"from\": \"a\", \"to\": \"b\"}\n\n{\"date\": \"1970-01-02\", \"to\": \"c\", \"from\": \"b\"}\n";
    let graph = read_default(text).graph;
    assert_eq!(format_edges(&graph)[1], "b-c@86400");
    let pairs = r#"{"source": "a", "target": "c", "label": false}"#.as_bytes();
    let pairs = read::pairs_from(pairs, "pairs.jsonl", graph.schema(), &ReadOptions::default()).unwrap();
    assert_eq!(pairs.labels, Some(vec![false]));
    let graph = read_with_nodes("a b", r#"[{"id": "a", "name": "Ann"}]"#, ReadOptions::default()).unwrap().graph;
    assert_eq!(format_nodes(&graph), ["a//Ann", "b//"]);
}

#[test]
fn invalid_json_is_rejected_with_its_line() {
    assert_rejected("[{\"source\": 1,\n\"target\" 2}]", &["line 2", "invalid JSON"]);
    assert_rejected(
        "{\"nodes\": [{\"name\": \"a\"}],\n\"links\": [{\"source\": 0, \"target\": 1}]}",
        &["line 2", "listed"],
    );
    assert_rejected("[{\"source\": 1, \"target\": 2},\n[1, 2]]", &["line 2", "all objects"]);
    assert_rejected(r#"{"nodes": [], "adjacency": []}"#, &["`links`", "\"adjacency\""]);
    assert_rejected(r#"{"@context": {}}"#, &["JSON-LD"]);
    assert_rejected(r#"[{"@id": "a", "r": [{"@id": "b"}]}]"#, &["JSON-LD"]);
}

#[test]
fn rdf_literals_are_not_nodes() {
    let turtle = "# comment\nPREFIX : <x:>\n:a :r :b ; :label 'Anne'@fr, 'Ann'@en .\n:lone :age 3 .";
    let triples = "<x:a> <x:r> <x:b> .\n<x:a> <x:label> \"Ann\" .\n<x:lone> <x:age> \"3\" .\n";
    for text in [turtle, triples] {
        let graph = read_default(text).graph;
        assert_eq!(format_edges(&graph), ["x:a>x:b x:r"]);
        assert_eq!(format_nodes(&graph), ["x:a//Ann", "x:b//", "x:lone//"]);
    }
    assert_rejected("<x:a> <x:r> <x:b> .\n<x:a> <x:r> .\n", &["line 2", "invalid N-Triples"]);
}

#[test]
fn anonymous_nodes_have_reproducible_names() {
    assert_eq!(read_edges("@prefix : <x:> . _:b1 :r [], [] ."), ["_:b1>_:[1] x:r", "_:b1>_:[2] x:r"]);
}

#[test]
fn brackets_count_only_outside_strings_iris_and_comments() {
    let brackets = "(".repeat(limits::MAX_NESTING_DEPTH + 1);
    let text = format!(
        "@prefix : <x:> . # {brackets}\n:a :r <{brackets}>, \"\", \"\\\"{brackets}\", '''x'\n{brackets}''' .\n"
    );
    assert_eq!(read_edges(&text).len(), 1);
    assert_rejected(format!("{text}:a :r {brackets}"), &["line 4", "nested"]);
}

#[test]
fn input_beyond_limit_is_rejected() {
    let endless_array = "{\"a\":".as_bytes().chain(io::repeat(b'['));
    assert_error_contains(read::graph_from(endless_array, "pipe", &ReadOptions::default()), &["nested"]);
    let prefix = format!("@prefix : <x:{}> .\n", "x".repeat(100_000));
    assert_rejected(prefix + &":a :a :a .\n".repeat(100), &["expanded IRIs"]);
    let rows = String::from_iter((0..5000).map(|index| format!("{{\"key{index}\": 1}}\n")));
    assert_rejected(rows, &["empty cells"]);
}
