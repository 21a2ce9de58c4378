//! GML, GEXF, Pajek, adjacency lists and dense matrices, and properties of every graph format.

use std::{
    collections::BTreeMap,
    io::{self, Read},
};

use pairlink_graph::read::{Column, Direction, Format, limits};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::*;

fn select_format(format: Format) -> ReadOptions {
    ReadOptions { format: Some(format), ..ReadOptions::default() }
}

fn read_as(format: Format, text: &str) -> pairlink_graph::Result<LoadedGraph> {
    read_named("edges.txt", text, &select_format(format))
}

#[track_caller]
fn read_edges_as(format: Format, text: &str) -> Vec<String> {
    format_edges(&read_as(format, text).unwrap().graph)
}

const GML: &str = r#"Creator "A. Writer"
graph
[
  node [ id 0 label "Zo&#235; &amp; A&B" type "cat" graphics [ type "oval" ] ]
  edge [ source 0 target 7 value 2.5 label 0 ] # comment
  node [ id 7 label "b" ]
  node [ id 8 label "lone" ]
  directed 1
]"#;

#[test]
fn gml_labels_name_nodes_and_value_is_weight() {
    let graph = read_default(GML).graph;
    assert_eq!(format_edges(&graph), ["Zoë & A&B>b=2.5"]);
    assert_eq!(format_nodes(&graph), ["Zoë & A&B/cat/", "b//", "lone//"]);
    let options = ReadOptions { relation: "label".into(), weight: Column::Absent, ..Default::default() };
    assert_eq!(format_edges(&read_with(GML, &options).graph), ["Zoë & A&B>b 0"]);
}

#[test]
fn repeated_labels_do_not_merge_nodes() {
    for text in [
        r#"graph [ node [ id 1 label "a" ] node [ id 2 label "a" ] edge [ source 1 target 2 ] ]"#,
        "*Vertices 2\n1 a\n2 a\n*Edges\n1 2",
    ] {
        let loaded = read_default(text);
        assert_eq!(format_nodes(&loaded.graph), ["1//a", "2//a"]);
        assert_eq!(format_edges(&loaded.graph), ["1-2"]);
        assert!(has_note(&loaded, "repeated"));
    }
}

#[test]
fn invalid_gml_is_rejected_with_its_line() {
    assert_rejected("graph [ node [ id 1 ]\nedge [ source 1 target 2 ] ]", &["line 2", "target \"2\""]);
    assert_rejected("graph [ node [ id 1 ]\nnode [ id 1 ] ]", &["line 2", "two nodes"]);
    assert_rejected("graph [\nnode [ label \"a ]\n]", &["line 2", "quote"]);
    assert_rejected("graph [ node [ id 1 ]", &["truncated"]);
    assert_rejected("graph [ ]\ngraph [ ]", &["line 2", "second graph"]);
}

#[test]
fn gexf_gives_kinds_weights_times_and_nested_nodes() {
    let text = r#"<?xml version="1.0"?><gexf><graph>
        <attributes class="node"><attribute id="0" title="type"><default>cat</default></attribute></attributes>
        <nodes><node id="a" label="Ann"><nodes><node id="b" label="b">
          <attvalues><attvalue for="0" value="dog"/></attvalues></node></nodes></node><node id="lone"/></nodes>
        <edges><edge source="b" target="a" kind="r" weight="2" start="2001"/>
          <edge source="b" target="c" kind="s" type="directed" label="0"><spells><spell start="2003"/></spells></edge>
        </edges></graph></gexf>"#;
    let loaded = read_default(text);
    assert_eq!(format_edges(&loaded.graph), ["a-b r=2@2001", "b>c s=1@2003"]);
    assert_eq!(format_nodes(&loaded.graph), ["a/cat/Ann", "b/dog/", "c//", "lone/cat/"]);
    assert!(has_note(&loaded, "not in the list of nodes"));
    assert_rejected("<gexf><graph>\n<edge source='a' target='b' type='up'/></graph></gexf>", &["line 2", "\"up\""]);
}

#[test]
fn pajek_sections_give_directions_relations_and_times() {
    let vertices = "% comment\n*Network n\n*vertices 4\n1 \"a a\" 0.1 0.2 box\n2 b\n3 c\n";
    let read_sections = |sections: &str| read_edges(format!("{vertices}{sections}"));
    assert_eq!(read_sections("*Arcs\n*Edges\n2 1 2.5 c Red\n2 3\n"), ["a a-b=2.5", "b-c=1"]);
    assert_eq!(read_sections("*Arcslist\n2 3 -4\n*Partition p\n*Vertices 4\n1\n"), ["b>4", "b>c"]);
    assert_eq!(read_sections("*Arcs\n2 3\n*Edges\n3 4\n"), ["4>c", "b>c", "c>4"]);
    assert_eq!(read_sections("*Arcs :1 \"likes\"\n3 2 [5-9]\n*Edges :2\n3 4 [7]\n"), ["4-c 2@7", "c>b likes@5"]);
    assert_eq!(read_sections("*Matrix\n0 0 0 0\n0 0\n3 0\n0 0 0 1\n0 0 0 0\n"), ["b>c=3", "c>4=1"]);
    let graph = read_default("*Vertices 3 1\n*Matrix\n0 1\n").graph;
    assert_eq!(format_edges(&graph), ["1-3"]);
    assert_eq!(format_nodes(&graph), ["1/mode 1/", "2/mode 2/", "3/mode 2/"]);
    assert_rejected("*Vertices 2\n*Edges\n0 1\n", &["line 3", "from 1 to 2"]);
    assert_rejected("*Vertices 2\n*Matrix\n0 1 1\n", &["3 values"]);
}

#[test]
fn adjacency_list_has_any_one_delimiter() {
    for text in [
        "# comment\na b c\nlone\nb a\n",
        "node,neighbours,\na,b,c\nlone,,\n,,\n",
        "a\tb\tc\nlone\n",
        "a: b, c\nlone:\n",
        "a: b c\nlone:\n",
    ] {
        let graph = read_named("g.adjlist", text, &ReadOptions::default()).unwrap().graph;
        assert_eq!((format_edges(&graph).join(" "), graph.node_count()), ("a-b a-c".into(), 4), "{text}");
    }
    assert_eq!(read_edges("#script.py\n# GMT Mon Jan  1 2024\n# \n1 2 3\n"), ["1-2", "1-3"]);
    assert_eq!(read_edges_as(Format::AdjacencyList, "a a\tb\nc c\nd d\n"), ["a a-b"]);
    for text in ["a\tb,c\nb\tc\n", "1 2,3\n2 3,4\n", "a,\"b,c\"\n"] {
        assert_error_contains(read_as(Format::AdjacencyList, text), &["two delimiters"]);
    }
    assert_error_contains(read_as(Format::AdjacencyList, "a 1\nb {'x': 1, 'y': 2}\n"), &["line 2", "braces"]);
}

#[test]
fn matrix_names_and_symmetry_determine_graph() {
    let read_matrix = |text| read_edges_as(Format::Matrix, text);
    assert_eq!(read_matrix("0 1 0\n1 0 0\n0 0 0\n"), ["0-1"]);
    assert_eq!(read_matrix("a;b\n0;2,5\nNA;0\n"), ["a>b=2.5"]);
    assert_eq!(read_matrix("a,0,1\nb,1,0\n"), ["a-b"]);
    assert_eq!(read_edges("x,a,b,c\nc,1,0,0\nb,0,0,0\na,0,0,1\n"), ["a-c"]);
    assert_eq!(read_matrix("1,2,3\n0,0,1\n0,0,0\n1,0,0\n"), ["1-3"]);
    // R's write.table has no cell above the row names.
    assert_eq!(read_edges("\"a\" \"b\" \"c\"\n\"a\" 0 1 0\n\"b\" 0 0 1\n\"c\" 1 0 0\n"), ["a>b", "b>c", "c>a"]);
    let graph = read_as(Format::Matrix, "1 0 0\n0 1 0\n").unwrap().graph;
    assert_eq!((graph.node_count(), graph.edge_count(), graph.schema().has_separate_ids()), (5, 2, true));
    assert!(has_hint(&read_as(Format::Matrix, "0 1\n0 0\n").unwrap(), Hint::UNDIRECTED));
}

#[test]
fn ambiguous_or_invalid_matrix_is_rejected() {
    for (text, expected_text) in [
        ("0 1 2\n1 0 1\n2 1 0\n", "header"),
        (",a,b\nb,1,0\nc,0,1\n", "bipartite"),
        ("0 1\n1 0 1\n", "line 2"),
        ("0 1\n1 x\n", "\"x\""),
        (",a,a\nb,1,0\n", "repeated"),
    ] {
        assert_error_contains(read_as(Format::Matrix, text), &[expected_text]);
    }
    let options = ReadOptions { direction: Direction::Directed, ..select_format(Format::Matrix) };
    assert_eq!(format_edges(&read_with(",a,b\nb,1,0\nc,0,1\n", &options).graph), ["b>a", "c>b"]);
}

#[test]
fn graph_format_serves_as_pairs_and_as_node_file() {
    let graph = read_default(GML).graph;
    assert_eq!(read::pairs_from(GML.as_bytes(), "", graph.schema(), &Default::default()).unwrap().pairs.len(), 1);
    let graph = read_with_nodes("b c\n", GML, ReadOptions::default()).unwrap().graph;
    assert_eq!(format_nodes(&graph), ["Zoë & A&B/cat/", "b//", "c//", "lone//"]);
}

#[test]
fn unsupported_format_is_named_but_similar_edge_list_is_read() {
    assert_rejected("// comment\nstrict digraph \"a b\"\n{\na -> b\n}", &["DOT"]);
    assert_rejected("DL N = 2\ndata:\n1 2\n", &["UCINET"]);
    assert_rejected("<?xml version='1.0'?><rdf:RDF/>", &["RDF/XML"]);
    assert_rejected(compress_gzip([&[b'a'; 257][..], b"ustar\0"].concat()), &["tar archive"]);
    for text in ["dl n\n", "graph b {}\n", "[1] [2]\n", "base x\n", "[[a]]\tb\n", "<a>\t<r>\t<b>\n"] {
        assert_eq!(read_edges(text).len(), 1, "{text}");
    }
}

#[test]
fn input_beyond_limit_is_rejected() {
    assert_rejected("*Vertices 4000000000\n*Edges\n1 2\n", &["line 1", "limit"]);
    assert_rejected("*Vertices 400000000\n*Edges\n1 2\n", &["line 1", "limit"]);
    assert_rejected(format!("graph [ {}", "a [ ".repeat(limits::MAX_NESTING_DEPTH)), &["nested"]);
    assert_rejected(format!("<gexf>{}", "<node>".repeat(limits::MAX_XML_DEPTH)), &["nested"]);
    let long_name = "x".repeat(limits::MAX_SHARED_BYTES + 1);
    assert_rejected(format!("graph [ node [ id 1 label \"{long_name}\" ] ]"), &["bytes in a name"]);
    assert_error_contains(read_as(Format::AdjacencyList, &format!("{long_name} a b")), &["bytes in a name"]);
    let attribute = format!("<attribute id='0'><default>{long_name}</default></attribute>");
    assert_rejected(format!("<gexf>{attribute}{}", "<node id='a'/>".repeat(3000)), &["default values"]);
    let endless_string = "graph [ a \"".as_bytes().chain(io::repeat(b'x'));
    assert_error_contains(read::graph_from(endless_string, "pipe", &ReadOptions::default()), &["limit"]);
}

/// The edges of a graph whose nodes are `n0`, `n1` and so on, with their weights.
type Edges = BTreeMap<(usize, usize), u32>;

/// Returns the graph in each format that has weights, directions and isolated nodes.
fn write_all_formats(node_count: usize, edges: &Edges, directed: bool) -> Vec<String> {
    let join_nodes = |format: &dyn Fn(usize) -> String| String::from_iter((0..node_count).map(format));
    let join_edges = |format: &dyn Fn(usize, usize, u32) -> String| {
        String::from_iter(edges.iter().map(|(&(source, target), &weight)| format(source, target, weight)))
    };
    let get_weight = |source, target| {
        edges.get(&(source, target)).or(edges.get(&(target, source)).filter(|_| !directed)).copied().unwrap_or(0)
    };
    let texts = [
        format!(
            "graph [ directed {}\n{}{}]",
            u8::from(directed),
            join_nodes(&|node| format!("node [ id {node} label \"n{node}\" ]\n")),
            join_edges(&|source, target, weight| format!("edge [ source {source} target {target} weight {weight} ]\n"))
        ),
        format!(
            "<gexf><graph defaultedgetype='{}directed'>{}{}</graph></gexf>",
            if directed { "" } else { "un" },
            join_nodes(&|node| format!("<node id='n{node}'/>")),
            join_edges(&|source, target, weight| format!(
                "<edge source='n{source}' target='n{target}' weight='{weight}'/>"
            ))
        ),
        format!(
            "*Vertices {node_count}\n{}*{}\n{}",
            join_nodes(&|node| format!("{} n{node}\n", node + 1)),
            if directed { "Arcs" } else { "Edges" },
            join_edges(&|source, target, weight| format!("{} {} {weight}\n", source + 1, target + 1))
        ),
        join_nodes(&|node| format!(",n{node}"))
            + &join_nodes(&|row| format!("\nn{row}{}", join_nodes(&|column| format!(",{}", get_weight(row, column))))),
        format!(
            r#"{{"directed": {directed}, "nodes": [{}], "links": [{}]}}"#,
            &join_nodes(&|node| format!(r#",{{"name": "n{node}"}}"#))[1..],
            &join_edges(&|source, target, weight| format!(
                r#",{{"source": {source}, "target": {target}, "value": {weight}}}"#
            ))[1..]
        ),
    ];
    texts.into_iter().filter(|text| cfg!(feature = "formats") || !text.starts_with('{')).collect()
}

#[test]
fn random_graph_is_read_back_from_every_format() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for _ in 0..50 {
        let (node_count, directed) = (rng.random_range(3..10), rng.random());
        // This edge has no mirror image, so a directed graph is never symmetric.
        let mut edges = Edges::from([((0, 1), 9)]);
        for _ in 0..rng.random_range(0..20) {
            let (source, target) = (rng.random_range(0..node_count), rng.random_range(0..node_count));
            if source + target > 1 && (source < target || directed && source != target) {
                edges.insert((source, target), rng.random_range(1..5));
            }
        }
        let arrow = if directed { '>' } else { '-' };
        let expected = edges.iter().map(|((source, target), weight)| format!("n{source}{arrow}n{target}={weight}"));
        let expected = (Vec::from_iter(expected), node_count);
        for text in write_all_formats(node_count, &edges, directed) {
            let graph = read_default(&text).graph;
            assert_eq!((format_edges(&graph), graph.node_count()), expected, "{text}");
        }
    }
}

#[test]
fn mutated_graph_format_never_panics() {
    let mut samples = write_all_formats(3, &Edges::from([((0, 1), 2), ((1, 2), 3)]), true);
    samples.extend([GML, "a: b, c\nb:\n", "@prefix : <x:> . :a :r [ :s ( :b \"\"\"c\"\"\" ) ] ."].map(String::from));
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let mut accepted_count = 0;
    for sample in samples.iter().cycle().take(2000) {
        let bytes = mutations::mutate(sample.as_bytes(), &mut rng);
        if let Ok(LoadedGraph { graph, .. }) = read_named("g.adjlist", &bytes, &ReadOptions::default()) {
            assert_eq!(Graph::from_parts(graph.schema().clone(), graph.columns().clone()).unwrap(), graph);
            accepted_count += 1;
        }
    }
    assert!(accepted_count > 100, "too few mutated inputs reach the later stages of the readers");
}
