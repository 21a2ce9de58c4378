//! Node files.

use pairlink_graph::read::ReadOptions;

use crate::*;

#[track_caller]
fn read_nodes(edges: &str, nodes: &str) -> Vec<String> {
    format_nodes(&read_with_nodes(edges, nodes, ReadOptions::default()).unwrap().graph)
}

#[test]
fn id_list_adds_isolated_nodes() {
    for node_file in ["c\n", "id\nc\n", "a\nb\nc", "Node\r\n\r\na\r\nc\r\n"] {
        assert_eq!(read_nodes("a b", node_file), ["a//", "b//", "c//"], "{node_file:?}");
    }
    assert_eq!(read_nodes("New York,b", "New York\nSan José\n"), ["New York//", "San José//", "b//"]);
    assert_eq!(read_nodes("a b", "id\nLee, A.\nRay, B.\n"), ["Lee, A.//", "Ray, B.//", "a//", "b//"]);
}

#[test]
fn conventional_headers_give_types_and_names() {
    for node_file in [
        "id\tname\tkind\n1\tAnn\tperson\n2\tOslo\tplace\n",
        "Id,Label,Type\n1,Ann,person\n2,Oslo,place\n",
        "key:ID(All),name,:LABEL\n1,Ann,person\n2,Oslo,place\n",
        "~id,~label,type:string,desc:string\n1,person,x,Ann\n2,place,y,Oslo\n",
        "name,code,category\nAnn,1,person\nOslo,2,place\n",
    ] {
        assert_eq!(read_nodes("1 2", node_file), ["1/person/Ann", "2/place/Oslo"], "{node_file:?}");
    }
}

#[test]
fn id_column_is_matched_against_edges() {
    assert_eq!(read_nodes("Ann Bob", "id,name,type\n1,Ann,x\n2,Bob,y\n"), ["Ann/x/", "Bob/y/"]);
}

#[test]
fn without_header_repeated_values_are_types() {
    assert_eq!(read_nodes("1 2", "1 u\n2 i\n3 u\n4 i\n"), ["1/u/", "2/i/", "3/u/", "4/i/"]);
    assert_eq!(read_nodes("1 2", "1\tAnn Lee\n2\tBob Ray\n"), ["1//Ann Lee", "2//Bob Ray"]);
}

#[test]
fn node_columns_can_be_set_explicitly() {
    let options = ReadOptions { node_type: "state".into(), node_name: "3".into(), ..Default::default() };
    let loaded = read_with_nodes("a b", "id,state,city\na,TX,Waco\n", options).unwrap();
    assert_eq!(format_nodes(&loaded.graph), ["a/TX/Waco", "b//"]);
    assert!(has_note(&loaded, "1 of the 2 nodes in the edges cannot be found"));
}

#[test]
fn with_separate_ids_type_determines_column() {
    let load_with = |node_file| {
        read_with_nodes("user,item\n1,1\n", node_file, ReadOptions { bipartite: true, ..Default::default() })
    };
    let graph = load_with("id,type,name\n1,user,Ann\n1,item,Lamp\n2,item,Rug\n").unwrap().graph;
    assert_eq!(format_nodes(&graph), ["1/item/Lamp", "1/user/Ann", "2/item/Rug"]);
    assert_error_contains(load_with("id\n1\n"), &["nodes.txt, line 2", "could be either"]);
}

#[test]
fn errors_name_node_file() {
    let load_with = |node_file| read_with_nodes("a b", node_file, ReadOptions::default());
    assert_error_contains(load_with("id,type\na,x\na,y\n"), &["nodes.txt, line 3", "another type"]);
    assert_error_contains(load_with("id,type\na,x\n,y\n"), &["nodes.txt, line 3", "id is missing"]);
    assert_error_contains(load_with(""), &["nodes.txt", "no nodes"]);
}
