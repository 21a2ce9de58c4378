//! Benchmarks of negative sampling and random walks.

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use pairlink_benches::generate_power_law_graph;
use pairlink_core::Run;
use pairlink_sample::{Bias, NegativeSampler, Negatives, Walker};

fn bench_negative_sampling(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(100_000, 1_000_000);
    let run = Run::new(0);
    let positives: Vec<_> = graph.pairs().step_by(10).collect();
    let mut group = criterion.benchmark_group("negatives");
    group.sample_size(10).throughput(Throughput::Elements(positives.len() as u64));
    for strategy in Negatives::ALL {
        let sampler = NegativeSampler::new(&graph, strategy).expect("the graph is sparse");
        let mut rng = run.rng("benchmark", 0, 0);
        group.bench_function(strategy.name(), |bencher| {
            bencher.iter(|| positives.iter().for_each(|&positive| _ = black_box(sampler.sample(positive, &mut rng))));
        });
    }
    let sampler = NegativeSampler::new(&graph, Negatives::Uniform).expect("the graph is sparse");
    group.bench_function("distinct", |bencher| {
        bencher.iter(|| sampler.sample_distinct(&positives, [], "benchmark", &run).expect("nothing cancels the run"));
    });
}

fn bench_random_walks(criterion: &mut Criterion) {
    const WALK_LENGTH: usize = 80;
    let graph = generate_power_law_graph(100_000, 1_000_000);
    let start_nodes: Vec<_> = graph.nodes().filter(|&node| graph.degree(node) > 0).step_by(10).collect();
    let mut group = criterion.benchmark_group("walks");
    group.sample_size(10).throughput(Throughput::Elements((start_nodes.len() * WALK_LENGTH) as u64));
    for (name, bias) in [("uniform", Bias::NONE), ("biased", Bias { p: 2.0, q: 0.5 })] {
        let walker = Walker::uniform(&graph).biased(bias).expect("the bias is in range");
        let mut rng = Run::new(0).rng("benchmark", 0, 0);
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                start_nodes.iter().for_each(|&start| _ = black_box(walker.walk(start, &mut rng).nth(WALK_LENGTH)))
            });
        });
    }
}

criterion_group!(benches, bench_negative_sampling, bench_random_walks);
criterion_main!(benches);
