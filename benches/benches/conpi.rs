//! CONPI's kernel beside faer's matrix product, the fitted models, and the pretraining of pair embeddings.

use std::sync::Arc;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use faer::{Accum, Mat, Par, linalg::matmul::matmul};
use pairlink_benches::generate_power_law_graph;
use pairlink_conpi::{
    Conpi, Contexts, NodeCentric, PairCentric, PairEmbedded, Pooling, Pretraining, Variant, interact, interact_by_node,
};
use pairlink_core::{Method, Model, Run, TrainSet};
use pairlink_graph::NodeId;
use pairlink_nn::{device, sample_uniform_tensor};
use rand::RngExt;

/// The command line's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const DIM: usize = 128;

/// On one thread. An element is a floating-point operation of the matrix products, so Gelem/s is GFLOP/s.
fn bench_kernels(criterion: &mut Criterion) {
    const NODE_COUNT: usize = 4000;
    const PAIR_COUNT: usize = 1024;
    let run = Run::new(0).with_threads(1).expect("one thread can be started");
    let device = device(&run).expect("the CPU is always available");
    let mut rng = run.rng("benchmark", 0, 0);
    let [values, keys] = [(); 2].map(|()| sample_uniform_tensor([NODE_COUNT, DIM], 0.2, &mut rng, &device));
    let mut group = criterion.benchmark_group("kernel");
    group.sample_size(10);
    let tracked = || [&values, &keys].map(|table| table.clone().autodiff().require_grad());
    for length in [12, 100] {
        let mut contexts = Contexts::default();
        for _ in 0..PAIR_COUNT {
            let [a, b] =
                [(); 2].map(|()| Vec::from_iter((0..length).map(|_| NodeId(rng.random_range(0..NODE_COUNT as u32)))));
            contexts.push([&a, &b], [1.0; 2]);
        }
        let contexts = Arc::new(contexts);
        let product = (2 * PAIR_COUNT * length * length * DIM) as u64;
        group.throughput(Throughput::Elements(2 * product)).bench_function(format!("forward/{length}"), |bench| {
            bench.iter(|| run.install(|| interact(values.clone(), keys.clone(), &contexts)));
        });
        // Six products are needed. A seventh is computed twice, and not counted.
        group.throughput(Throughput::Elements(6 * product)).bench_function(format!("and backward/{length}"), |bench| {
            bench.iter(|| {
                let [values, keys] = tracked();
                run.install(|| drop(interact(values, keys, &contexts).sum().backward()));
            });
        });
        for (name, pooling) in [("mean", Pooling::Mean), ("max", Pooling::Max)] {
            group.throughput(Throughput::Elements(3 * product));
            group.bench_function(format!("by node, {name}, and backward/{length}"), |bench| {
                bench.iter(|| {
                    let [values, keys] = tracked();
                    run.install(|| drop(interact_by_node(values, keys, &contexts, pooling).sum().backward()));
                });
            });
        }
    }
    for (size, depth) in [(12, DIM), (100, DIM), (1024, 1024)] {
        let left = Mat::from_fn(size, depth, |_, _| rng.random::<f32>());
        let mut out = Mat::zeros(size, size);
        let right = left.clone();
        let operations = (2 * size * size * depth) as u64;
        group.throughput(Throughput::Elements(operations)).bench_function(format!("faer/{size}"), |bench| {
            bench.iter(|| matmul(&mut out, Accum::Replace, &left, right.transpose(), 1.0, Par::Seq));
        });
    }
}

fn bench_model<V: Variant>(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(4000, 30_000);
    let run = Run::new(0);
    let settings = Conpi::<V> { epochs: 1, ..Conpi::default() };
    let fit = || settings.fit(&TrainSet::new(&graph), &run).expect("the graph is sparse");
    let model = fit();
    let pairs = Vec::from_iter(graph.pairs());
    let mut group = criterion.benchmark_group(V::NAME);
    group.sample_size(10);
    group.throughput(Throughput::Elements(2 * pairs.len() as u64)).bench_function("epoch", |bench| bench.iter(fit));
    for count in [100, pairs.len()] {
        group.throughput(Throughput::Elements(count as u64)).bench_function(format!("score/{count}"), |bench| {
            bench.iter(|| model.score(&graph, &pairs[..count], &run).expect("the relation is known"));
        });
    }
    group.throughput(Throughput::Elements(1)).bench_function("explain", |bench| {
        bench.iter(|| model.explain(&graph, pairs[0], &run).expect("the relation is known"));
    });
}

fn bench_pair_embedding(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(4000, 30_000);
    let run = Run::new(0);
    let fit = || Pretraining { epochs: 1, ..Pretraining::default() }.fit(&graph, &run).expect("the graph has edges");
    let embedding = fit();
    let pairs = Vec::from_iter(graph.pairs().map(|pair| [pair.source, pair.target]));
    let mut group = criterion.benchmark_group("pair-embed");
    group.sample_size(10).bench_function("epoch", |bench| bench.iter(fit));
    group.throughput(Throughput::Elements(pairs.len() as u64)).bench_function("embed", |bench| {
        bench.iter(|| embedding.embed(&pairs, &run).expect("the nodes are known"));
    });
}

criterion_group!(
    benches,
    bench_kernels,
    bench_model::<PairCentric>,
    bench_model::<NodeCentric>,
    bench_model::<PairEmbedded>,
    bench_pair_embedding
);
criterion_main!(benches);
