//! Benchmarks of training node embeddings and scoring with them.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use pairlink_benches::generate_power_law_graph;
use pairlink_core::{Method, Model, Query, Run, TrainSet, VectorSource};
use pairlink_embed::{Line, Node2Vec, Order, RefE, TransE};
use pairlink_graph::Endpoint;

fn bench_line(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(20_000, 400_000);
    let run = Run::new(0);
    let mut group = criterion.benchmark_group("line");
    group.sample_size(10).throughput(Throughput::Elements(2 * graph.edge_count() as u64));
    for (name, order) in [("first order", Order::First), ("second order", Order::Second)] {
        let line = Line { order, epochs: Some(1), ..Line::default() };
        group.bench_function(name, |bencher| {
            bencher.iter(|| line.vectors(&graph, &run).expect("the settings are in range"))
        });
    }
    let model =
        Line { epochs: Some(1), ..Line::default() }.fit(&TrainSet::new(&graph), &run).expect("the graph is sparse");
    let pairs: Vec<_> = graph.pairs().collect();
    group.throughput(Throughput::Elements(pairs.len() as u64));
    group.bench_function("score", |bencher| {
        bencher.iter(|| model.score(&graph, &pairs, &run).expect("the nodes are known"))
    });
}

fn bench_node2vec(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(20_000, 400_000);
    let run = Run::new(0);
    let mut group = criterion.benchmark_group("node2vec");
    group.sample_size(10).throughput(Throughput::Elements(graph.node_count() as u64));
    for (name, q) in [("first-order walks", 1.0), ("second-order walks", 0.5)] {
        let node2vec = Node2Vec { walks: 1, q, ..Node2Vec::default() };
        group.bench_function(name, |bencher| {
            bencher.iter(|| node2vec.vectors(&graph, &run).expect("the settings are in range"))
        });
    }
}

fn bench_knowledge_graph_embeddings(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(20_000, 400_000);
    let run = Run::new(0);
    let train_set = TrainSet::new(&graph);
    let refe = RefE { epochs: Some(1), ..RefE::default() };
    let mut group = criterion.benchmark_group("knowledge");
    group.sample_size(10).throughput(Throughput::Elements(graph.edge_count() as u64));
    let transe = TransE { epochs: Some(1), ..TransE::default() };
    group.bench_function("transe", |bencher| bencher.iter(|| transe.fit(&train_set, &run).expect("there are edges")));
    group.bench_function("refe", |bencher| bencher.iter(|| refe.fit(&train_set, &run).expect("there are edges")));

    let model = refe.fit(&train_set, &run).expect("there are edges");
    let nodes = Vec::from_iter(graph.nodes());
    let query = Query::from_pair(graph.edge(0).pair, Endpoint::Source);
    group.throughput(Throughput::Elements(nodes.len() as u64));
    group.bench_function("score against all", |bencher| {
        let scorer = model.bind(&graph, &run).expect("binding cannot fail");
        bencher.iter(|| scorer.score_candidates(query, &nodes, &run).expect("the nodes are known"))
    });
}

criterion_group!(benches, bench_line, bench_node2vec, bench_knowledge_graph_embeddings);
criterion_main!(benches);
