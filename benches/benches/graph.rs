//! Benchmarks of reading, filtering and writing a graph with string node names.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use pairlink_benches::generate_power_law_graph;
use pairlink_graph::{
    Graph,
    read::{self, ReadOptions},
    write::{self, TsvWriter},
};

/// Returns the edges in a permuted order, since sorted input avoids the reader's cache misses and its sort.
fn permute_edges(graph: &Graph) -> impl Iterator<Item = [&str; 2]> {
    const LARGE_PRIME: usize = 15_485_863;
    let pairs = (0..graph.edge_count()).map(|index| graph.edge(index * LARGE_PRIME % graph.edge_count()).pair);
    pairs.map(|pair| [pair.source, pair.target].map(|node| graph.schema().name(node)))
}

fn bench_graph(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(100_000, 1_000_000);
    let mut text = Vec::new();
    let mut writer = TsvWriter::new(&mut text);
    [["source", "target"]].into_iter().chain(permute_edges(&graph)).for_each(|row| writer.write_row(row).unwrap());
    writer.finish().unwrap();
    let options = ReadOptions::default();

    let mut group = criterion.benchmark_group("graph");
    group.sample_size(10).throughput(Throughput::Elements(graph.edge_count() as u64));
    group.bench_function("read edges", |bencher| bencher.iter(|| read::graph_from(&text[..], "", &options).unwrap()));
    group.bench_function("read pairs", |bencher| {
        bencher.iter(|| read::pairs_from(&text[..], "", graph.schema(), &options).unwrap());
    });
    group.bench_function("hold out a tenth", |bencher| bencher.iter(|| graph.filter(|index, _| index % 10 != 0)));
    group
        .bench_function("write edges", |bencher| bencher.iter(|| write::write_edges(std::io::sink(), &graph).unwrap()));
}

criterion_group!(benches, bench_graph);
criterion_main!(benches);
