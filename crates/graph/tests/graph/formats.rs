//! Matrix Market, SIF, GraphML and NetworkX's edge lists.

use pairlink_graph::read::ReadOptions;

use crate::*;

pub const GRAPHML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="label"/>
  <key id="d1" for="node" attr.name="type"><default>town</default></key>
  <key id="d2" for="edge" attr.name="weight" attr.type="long"/>
  <key id="d3" for="edge" attr.name="weight" attr.type="double"/>
  <graph edgedefault="undirected">
    <node id="a&amp;b"><data key="d0">A &lt; &#66;</data></node>
    <edge source="a&amp;b" target="c"><data key="d3">0.5</data></edge>
    <node id="c"><data key="d1"><![CDATA[port]]></data>
      <graph><node id="inner"/><edge source="inner" target="c"/></graph>
    </node>
    <node id="lone"/>
  </graph>
</graphml>"#;

pub const MATRIX: &str = "%%MatrixMarket matrix coordinate real general\n% note\n4 4 2\n2 1 0.5\n2 03 1e1\n";

#[test]
fn graphml_yields_edges_attributes_and_isolated_nodes() {
    let graph = read_default(GRAPHML).graph;
    assert_eq!(format_edges(&graph), ["a&b-c=0.5", "c-inner=1"]);
    assert_eq!(format_nodes(&graph), ["a&b/town/A < B", "c/port/", "inner/town/", "lone/town/"]);
    assert_eq!(read_edges(GRAPHML.replace("undirected", "directed")), ["a&b>c=0.5", "inner>c=1"]);
}

#[test]
fn invalid_graphml_error_has_line_number() {
    assert_rejected(GRAPHML.replace("0.5", "-2"), &["line 9", "weight"]);
    assert_rejected(GRAPHML.replace("source=\"inner\"", ""), &["line 11", "no source"]);
    assert_rejected(GRAPHML.replace("</graphml>", ""), &["truncated"]);
    assert_rejected(GRAPHML.replace("&lt;", "&mine;"), &["line 8", "entity"]);
    assert_rejected("<?xml version=\"1.0\"?><gxl/>", &["gxl", "GraphML"]);
}

#[test]
fn matrix_market_keeps_direction_and_empty_rows() {
    assert_eq!(read_edges(MATRIX), ["2>1=0.5", "2>3=10"]);
    assert_eq!(read_default(MATRIX).graph.node_count(), 4);
    assert_eq!(read_edges("%%MatrixMarket matrix coordinate pattern symmetric\n2 2 1\n2 1\n"), ["1-2"]);
}

#[test]
fn non_square_matrix_has_separate_ids() {
    let graph = read_default("%%MatrixMarket matrix coordinate pattern general\n2 3 1\n1 1\n").graph;
    assert_eq!((graph.node_count(), graph.edge_count()), (5, 1));
}

#[test]
fn matrix_must_match_size_line() {
    assert_rejected(MATRIX.replace("4 4 2", "4 4 3"), &["declares 3 edges", "has 2"]);
    assert_rejected(MATRIX.replace("4 4 2", "2 2 2"), &["line 5", "from 1 to 2"]);
    assert_rejected(MATRIX.replace("real", "complex"), &["line 1", "coordinate"]);
}

#[test]
fn sif_lines_have_any_number_of_targets() {
    let read_sif = |text: &str| read_named("net.SIF.gz", compress_gzip(text), &ReadOptions::default());
    let graph = read_sif("a pp b c\nlone\n\nc pd a\n").unwrap().graph;
    assert_eq!((format_edges(&graph).join(", "), graph.node_count()), ("a>b pp, a>c pp, c>a pd".into(), 4));
    assert_eq!(
        format_edges(&read_sif("source\tmetaedge\ttarget\nGene 1\tGpP\tPath 2\n").unwrap().graph),
        ["Gene 1>Path 2 GpP"]
    );
    assert_error_contains(read_sif("a pp b\nc d\n"), &["line 2"]);
}

#[test]
fn networkx_attributes_give_weights() {
    assert_eq!(read_edges("a b {'kind': 'x', 'weight': 2.5}\nb c {}\n"), ["a-b=2.5", "b-c=1"]);
}

#[test]
fn unsupported_formats_are_identified() {
    #[cfg(not(feature = "formats"))]
    assert_rejected("{\"nodes\": [1, 2], \"links\": []}", &["JSON", "feature `formats`"]);
    assert_rejected(b"PK\x03\x04", &["spreadsheet"]);
    assert_eq!(read_edges("PAR1\tPAR2\n"), ["PAR1-PAR2"]);
    #[cfg(not(feature = "parquet"))]
    assert_rejected(b"PAR1\x15\x04", &["feature `parquet`"]);
}
