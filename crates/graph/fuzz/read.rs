//! Reads arbitrary bytes as a graph and as pairs. The first byte selects the format, and the remainder is the file.

#![no_main]

use pairlink_graph::{
    Graph,
    read::{self, ReadOptions},
};

/// Indexed by the low four bits of the first byte, so that a seed starts with a digit. Any other index means detection.
const FORMATS: [&str; 10] =
    ["gml", "gexf", "pajek", "adjlist", "matrix", "json", "jsonl", "turtle", "ntriples", "xlsx"];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&selector, bytes)) = data.split_first() else { return };
    let options = ReadOptions {
        format: FORMATS.get(usize::from(selector & 0x0f)).map(|name| name.parse().unwrap()),
        bipartite: selector & 0x40 != 0,
        header: (selector & 0x80 != 0).then_some(selector & 0x20 != 0),
        ..ReadOptions::default()
    };
    if let Ok(read::LoadedGraph { graph, .. }) = read::graph_from(bytes, "input", &options) {
        assert_eq!(Graph::from_parts(graph.schema().clone(), graph.to_rows().into_owned()).unwrap(), graph);
        let _ = read::pairs_from(bytes, "input", graph.schema(), &options);
    }
});
