//! Tests of the graph against brute force, and of the readers against manually derived results.

mod ambiguity;
mod attributes;
mod bipartition;
mod builder;
mod changes;
mod columns;
#[cfg(feature = "formats")]
mod containers;
mod exports;
mod formats;
mod frames;
mod graph_formats;
mod graphs;
mod ids;
#[cfg(feature = "formats")]
mod json_and_rdf;
mod labels;
mod limits;
mod messages;
mod mutations;
mod nodes;
mod pairs;
#[cfg(feature = "parquet")]
mod parquet;
mod ppmi;
mod ratings;
mod round_trip;

mod signatures;
mod structure;
mod text;
mod times;

use pairlink_graph::{
    Graph, Hint,
    read::{self, LoadedGraph, ReadOptions},
};

fn read_named(name: &str, bytes: impl AsRef<[u8]>, options: &ReadOptions) -> pairlink_graph::Result<LoadedGraph> {
    read::graph_from(bytes.as_ref(), name, options)
}

#[track_caller]
fn read_with(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> LoadedGraph {
    read_named("edges.txt", bytes, options).unwrap()
}

#[track_caller]
fn read_default(bytes: impl AsRef<[u8]>) -> LoadedGraph {
    read_with(bytes, &ReadOptions::default())
}

/// Formats each edge as `a-b` or `a>b`, followed by any ` relation`, `=weight` and `@time`. The result is sorted, so it
/// is independent of the ids.
fn format_edges(graph: &Graph) -> Vec<String> {
    let schema = graph.schema();
    let format_edge = |edge: pairlink_graph::Edge| {
        let pair = schema.orient_by_columns(edge.pair);
        let relation = &schema.relations()[pair.relation.index()];
        let mut endpoints = [schema.name(pair.source), schema.name(pair.target)];
        if !relation.directed && !schema.has_separate_ids() {
            endpoints.sort_unstable();
        }
        let mut text = endpoints.join(if relation.directed { ">" } else { "-" });
        text.extend((!relation.name.is_empty()).then(|| format!(" {}", relation.name)));
        text.extend(edge.weight.map(|weight| format!("={weight}")));
        text.extend(edge.time.map(|time| format!("@{time}")));
        text
    };
    let mut edges: Vec<String> = graph.edges().map(format_edge).collect();
    edges.sort();
    edges
}

#[track_caller]
fn read_edges(bytes: impl AsRef<[u8]>) -> Vec<String> {
    format_edges(&read_default(bytes).graph)
}

#[track_caller]
fn assert_error_contains<T>(result: pairlink_graph::Result<T>, expected_texts: &[&str]) {
    let message = result.err().expect("an error").to_message().to_string();
    assert!(
        expected_texts.iter().all(|expected_text| message.contains(expected_text)),
        "{message:?} does not contain all of {expected_texts:?}"
    );
}

#[track_caller]
fn assert_rejected(bytes: impl AsRef<[u8]>, expected_texts: &[&str]) {
    assert_error_contains(read_named("edges.txt", bytes, &ReadOptions::default()), expected_texts);
}

fn has_note(loaded: &LoadedGraph, expected_text: &str) -> bool {
    loaded.notes.iter().any(|note| note.to_string().contains(expected_text))
}

fn has_hint(loaded: &LoadedGraph, hint: Hint) -> bool {
    loaded.notes.iter().any(|note| note.hints().any(|note_hint| *note_hint == hint))
}

fn compress_gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut encoder, bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// Reads edges with a node file.
fn read_with_nodes(
    edges: impl AsRef<[u8]>,
    nodes: impl AsRef<[u8]>,
    options: ReadOptions,
) -> pairlink_graph::Result<LoadedGraph> {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("nodes.txt");
    std::fs::write(&path, nodes).unwrap();
    read_named("edges.txt", edges, &ReadOptions { nodes: Some(path), ..options })
}

/// Formats each node as `name/type/display name`, sorted.
fn format_nodes(graph: &Graph) -> Vec<String> {
    let schema = graph.schema();
    let format_node = |node| {
        let type_name = schema.node_type(node).map_or("", |id| schema.type_name(id));
        format!("{}/{type_name}/{}", schema.name(node), schema.display_name(node).unwrap_or_default())
    };
    let mut nodes: Vec<String> = graph.nodes().map(format_node).collect();
    nodes.sort();
    nodes
}
