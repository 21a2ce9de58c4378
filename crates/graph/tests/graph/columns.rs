//! Column roles, weights and directions.

use pairlink_graph::{
    BuildCounts,
    read::{Column, Direction, Format, ReadOptions},
};

use crate::*;

#[test]
fn conventional_headers_are_recognised() {
    for text in [
        "subject,predicate,object\na,likes,b",
        "tail\trelation\thead\nb\tlikes\ta",
        ":START_ID,since:int,:END_ID,:TYPE\na,3,b,likes",
        "p:START_ID(Person),q:END_ID(Person),:TYPE\na,b,likes",
        "~id,~from,~to,~label\n9,a,b,likes",
        "From;To;Source;Target;Type\nx;y;a;b;likes",
    ] {
        assert_eq!(read_edges(text), ["a>b likes"], "{text:?}");
    }
}

#[test]
fn roles_are_inferred_from_values_with_note() {
    for (text, expected) in [
        ("a b 2\nb c 0.5", ["a-b=2", "b-c=0.5"]),
        ("1 2 3\n2 3 1", ["1-2=3", "2-3=1"]),
        ("a likes b\nb hates c", ["a>b likes", "b>c hates"]),
        ("01 _part 02\n02 _kind 03", ["01>02 _part", "02>03 _kind"]),
        ("a b likes\nb c hates", ["a>b likes", "b>c hates"]),
        ("likes a b\nlikes b c", ["a>b likes", "b>c likes"]),
        ("0.5 a b\n2 b c", ["a-b=0.5", "b-c=2"]),
        ("a b 1\na c 0\nb c 1", ["a-b", "b-c"]),
        ("1 2 1 1200000000\n2 3 4 1300000000", ["1-2=1@1200000000", "2-3=4@1300000000"]),
    ] {
        assert_eq!(read_edges(text), expected, "{text:?}");
        assert!(has_hint(&read_default(text), Hint::RELATION_COLUMN), "{text:?}");
    }
}

#[test]
fn numeric_relation_column_needs_many_rows_as_evidence() {
    assert_rejected("1 10 20\n1 20 30", &["relation \"1\"", "weight \"20\""]);
    let text: String =
        (0..400).map(|row| format!("{} {} {}\n", row / 200, row % 50, (row + row / 50 + 1) % 50)).collect();
    assert_eq!(read_default(text).graph.schema().relations().len(), 2);
}

#[test]
fn options_override_inferred_roles() {
    let load_with = |options| format_edges(&read_with("1 2 3\n", &options).graph);
    assert_eq!(load_with(ReadOptions { format: Some(Format::Triples), ..Default::default() }), ["1>3 2"]);
    assert_eq!(load_with(ReadOptions { format: Some(Format::RelationFirst), ..Default::default() }), ["2>3 1"]);
    assert_eq!(load_with(ReadOptions { relation: "3".into(), ..Default::default() }), ["1>2 3"]);
    assert_eq!(load_with(ReadOptions { weight: "1".into(), ..Default::default() }), ["2-3=1"]);
    assert_eq!(load_with(ReadOptions { weight: Column::Absent, ..Default::default() }), ["1-2"]);
}

#[test]
fn ambiguous_or_unknown_columns_have_hints() {
    let text = "buyer,seller,broker\n1,2,3\n";
    assert_rejected(text, &["\"broker\"", "ReadOptions::source", "ReadOptions::target"]);
    let with_source =
        |source: &str| ReadOptions { source: source.into(), target: "Broker".into(), ..Default::default() };
    assert_eq!(format_edges(&read_with(text, &with_source("seller")).graph), ["2-3"]);
    assert_error_contains(read_named("x", text, &with_source("seler")), &["did you mean \"seller\""]);
    assert_error_contains(read_named("x", text, &with_source("4")), &["ReadOptions::source = 4", "3 columns"]);
    assert_error_contains(read_named("x", text, &with_source("3")), &["ReadOptions::target", "another role"]);
}

#[test]
fn rows_labelled_zero_add_nodes_but_no_edges() {
    let loaded = read_default("source\ttarget\trelation\tlabel\na\tb\t1\t1\na\tc\t2\t0\n");
    assert_eq!((format_edges(&loaded.graph), loaded.graph.node_count()), (vec!["a>b 1".to_owned()], 3));
    assert!(has_note(&loaded, "1 row labelled 0"));
    let sorted_rows: String =
        (0..6001).map(|index| format!("n{index} n{} {}\n", index + 1, u8::from(index < 6000))).collect();
    assert_eq!(read_default(sorted_rows).graph.edge_count(), 6000);
    assert_eq!(read_edges("Source,Target,Label\na,b,old friends\n"), ["a-b"]);
}

#[test]
fn zero_weight_is_an_edge() {
    assert_eq!(read_edges("source,target,weight\na,b,0\nb,c,1\n"), ["a-b=0", "b-c=1"]);
}

#[test]
fn invalid_weight_error_has_line_number() {
    for weight in ["-1", "inf", "NaN", "1e99", "heavy", ""] {
        assert_rejected(format!("source,target,weight\na,b,1\nb,c,{weight}\n"), &["line 3", "weight"]);
    }
    assert_rejected("a b 2\nb c x\nc d 3\n", &["line 2", "weight"]);
}

#[test]
fn decimal_comma_is_parsed_unless_ambiguous() {
    assert_eq!(read_edges("a;b;1,234\nb;c;0,5\n"), ["a-b=1.234", "b-c=0.5"]);
    assert_rejected("a;b;1,234\nb;c;5\n", &["line 1", "thousands"]);
}

#[test]
fn thousands_separators_are_parsed_if_the_column_proves_them() {
    for (cells, expected) in [
        (["1,234", "2,500.5"], [1234.0, 2500.5]),
        (["1,234", "12.5"], [1234.0, 12.5]),
        (["1,234", "1,000,000"], [1234.0, 1e6]),
        (["1.234", "2.500,5"], [1234.0, 2500.5]),
        (["1\u{a0}234,5", "7"], [1234.5, 7.0]),
        (["1'234", "1.234"], [1234.0, 1.234]),
    ] {
        let graph = read_default(format!("from;to;weight\na;b;{}\nb;c;{}\n", cells[0], cells[1])).graph;
        assert_eq!(graph.columns().weights, expected, "{cells:?}");
    }
    assert_rejected("from;to;weight\na;b;1,23,4\n", &["line 2"]);
}

#[test]
fn self_loops_and_duplicates_are_counted_and_merged() {
    assert_eq!(read_default("a a\na b\nb c\nb a\nc b\n").counts, BuildCounts { self_loops: 1, duplicates: 2 });
    assert!(read_default("a a\na b\nb a\na b\n").summary.contains("2 repeats merged, 1 self-loop dropped"));
    assert_eq!(read_edges("from,to,weight\na,b,2\nb,a,2\nb,c,1\nb,c,3\n"), ["a-b=2", "b-c=4"]);
}

#[test]
fn options_override_declared_direction() {
    for text in ["Source,Target,Type\nb,a,Directed", "% asym unweighted\nb a", "# Directed graph: x\nb\ta"] {
        assert_eq!(read_edges(text), ["b>a"]);
        let options = ReadOptions { direction: Direction::Undirected, ..Default::default() };
        assert_eq!(format_edges(&read_with(text, &options).graph), ["a-b"]);
    }
    assert_rejected(
        "Source,Target,Type\na,b,Directed\nb,c,Undirected",
        &["line 3", "ReadOptions::direction = Direction::Undirected"],
    );
}

#[test]
fn direction_is_configurable_per_relation() {
    let text = "source,relation,target\nb,knows,a\nb,pays,a\n";
    let load_with = |direction| read_named("x", text, &ReadOptions { direction, ..Default::default() });
    for direction in [Direction::UndirectedOnly(vec!["knows".into()]), Direction::DirectedOnly(vec!["pays".into()])] {
        assert_eq!(format_edges(&load_with(direction).unwrap().graph), ["a-b knows", "b>a pays"]);
    }
    assert_error_contains(load_with(Direction::DirectedOnly(vec!["pay".into()])), &["did you mean \"pays\""]);
}

#[test]
fn shared_ids_across_node_types_produce_note() {
    let text = "user_id,item_id\n1,1\n1,2\n2,1\n";
    assert!(has_hint(&read_default(text), Hint::BIPARTITE));
    let separate = read_with(text, &ReadOptions { bipartite: true, ..Default::default() });
    assert_eq!(format_nodes(&separate.graph), ["1/item_id/", "1/user_id/", "2/item_id/", "2/user_id/"]);
    assert_eq!((separate.graph.edge_count(), has_hint(&separate, Hint::BIPARTITE)), (3, false));
    let by_file_name = read_named("dblp/paper_author.txt", "1\t2\n2\t3\n", &ReadOptions::default()).unwrap();
    assert!(has_hint(&by_file_name, Hint::BIPARTITE));
    assert!(!has_hint(&read_default("user_id,friend_id\n1,2\n2,3\n"), Hint::BIPARTITE));
    for text in ["% bip unweighted\n1 1\n", ":START_ID(User),:END_ID(Item)\n1,1\n"] {
        assert_eq!(read_default(text).graph.edge_count(), 1);
    }
}

#[test]
fn first_value_after_sample_is_an_error() {
    let rows: String = (0..6000).map(|row| format!("a{row},b{row},\n")).collect();
    for (name, value) in [("weight", "2"), ("relation", "knows"), ("label", "0"), ("date", "2020-01-01")] {
        let empty = format!("source,target,{name}\n{rows}");
        assert_eq!(read_default(&empty).graph.edge_count(), 6000);
        assert_rejected(format!("{empty}x,y,{value}\n"), &[name, "6002", "first value"]);
    }
    assert_eq!(read_default(format!("source,target,label\n{rows}x,y,a caption\n")).graph.edge_count(), 6001);
}
