//! Round trips through the writers and the readers.

use pairlink_graph::{
    Graph, LabelledPairs,
    read::{self, ReadOptions},
    write::{self, TsvWriter},
};
use proptest::prelude::*;

use crate::{graphs::*, *};

fn write_to_string(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

proptest! {
    #![proptest_config(create_config(1000))]

    #[test]
    fn any_graph_round_trips(graph in arbitrary_graph()) {
        let edges = write_to_string(|out| write::write_edges(out, &graph));
        let nodes = write_to_string(|out| write::write_nodes(out, &graph));
        let reloaded = read_with_nodes(&edges, &nodes, ReadOptions { infer_sides: false, ..Default::default() }).unwrap().graph;
        prop_assert_eq!(format_edges(&reloaded), format_edges(&graph), "{:?}", edges);
        prop_assert_eq!(format_nodes(&reloaded), format_nodes(&graph), "{:?}", nodes);
        prop_assert_eq!(reloaded.schema().has_separate_ids(), graph.schema().has_separate_ids());
    }

    #[test]
    fn labelled_pairs_round_trip(graph in arbitrary_graph()) {
        let schema = graph.schema();
        let pairs: LabelledPairs = graph.pairs().enumerate().map(|(index, pair)| (schema.orient_by_columns(pair), index % 3 == 0)).collect();
        let text = write_to_string(|out| write::write_labelled_pairs(out, schema, &pairs));
        let reloaded = read::pairs_from(text.as_bytes(), "pairs", schema, &ReadOptions::default()).unwrap();
        prop_assert_eq!(reloaded.to_labelled_pairs(), Some(pairs));
    }

    #[test]
    fn csv_crate_reads_written_rows(rows in prop::collection::vec([arbitrary_name(), arbitrary_name()], 1..5)) {
        let text = write_to_string(|out| {
            let mut writer = TsvWriter::new(out);
            rows.iter().try_for_each(|row| writer.write_row(row))?;
            writer.finish()
        });
        let mut reader = csv::ReaderBuilder::new().delimiter(b'\t').has_headers(false).from_reader(text.as_bytes());
        prop_assert_eq!(reader.deserialize().collect::<Result<Vec<[String; 2]>, _>>().unwrap(), rows);
    }

    #[test]
    fn reader_accepts_csv_crate_output(rows in prop::collection::vec((arbitrary_name(), arbitrary_name()), 1..5), delimiter in prop::sample::select(&b",;\t"[..])) {
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
        writer.write_record(["node_a", "node_b"]).unwrap();
        rows.iter().for_each(|row| writer.serialize(row).unwrap());
        prop_assert_eq!(read_default(writer.into_inner().unwrap()).graph, Graph::from_edges(rows).unwrap());
    }
}

#[test]
fn mirrored_graph_and_unordered_times_round_trip() {
    for (text, options) in [
        ("a r b\nb r a\n", ReadOptions { direction: read::Direction::Directed, ..Default::default() }),
        ("from to ts\na b 5\nb c 1\nc d 3\n", ReadOptions::default()),
    ] {
        let graph = read_with(text, &options).graph;
        assert_eq!(read_edges(write_to_string(|out| write::write_edges(out, &graph))), format_edges(&graph));
    }
}

#[test]
fn triples_are_written_without_optional_columns() {
    let graph = Graph::from_triples([("a", "r", "b")]).unwrap();
    assert_eq!(write_to_string(|out| write::write_edges(out, &graph)), "source\ttarget\trelation\na\tb\tr\n");
    let pairs = LabelledPairs::new(graph.pairs(), graph.pairs().map(|pair| pair.reversed()));
    let text = write_to_string(|out| write::write_labelled_pairs(out, graph.schema(), &pairs));
    assert_eq!(text, "source\ttarget\trelation\tlabel\na\tb\tr\t1\nb\ta\tr\t0\n");
}
