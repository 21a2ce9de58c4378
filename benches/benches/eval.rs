//! Benchmarks of splits, metrics and ranking.

use std::sync::LazyLock;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use pairlink_benches::generate_power_law_graph;
use pairlink_core::{Model, ModelWriter, Result, Run};
use pairlink_eval::{Bootstrap, Curve, Ranking, Split, SplitOptions, Strategy};
use pairlink_graph::{Edge, Graph, Pair};
use rand::RngExt;

fn add_random_timestamps(graph: Graph) -> Graph {
    let mut rng = Run::new(0).rng("times", 0, 0);
    let edges = graph.edges().map(|edge| Edge { time: Some(rng.random_range(0..1 << 30)), ..edge });
    graph.filter(|_, _| false).with_added_edges(edges).expect("the nodes are the same")
}

fn bench_splits(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("split");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for edge_count in [1_000_000, 10_000_000] {
        let graph = LazyLock::new(|| add_random_timestamps(generate_power_law_graph(edge_count / 10, edge_count)));
        for strategy in [Strategy::Random, Strategy::KeepConnected, Strategy::ByTime] {
            let options = SplitOptions { strategy: Some(strategy), ..SplitOptions::default() };
            group.bench_function(format!("{}/{edge_count}", strategy.name()), |bencher| {
                let graph = LazyLock::force(&graph);
                bencher.iter(|| Split::new(graph, &options, &Run::new(0)).expect("the graph is large and sparse"));
            });
        }
    }
}

fn bench_metrics(criterion: &mut Criterion) {
    let run = Run::new(0);
    let mut rng = run.rng("scores", 0, 0);
    let scored = (0..1_000_000).map(|index| (rng.random::<f32>() + (index % 2) as f32 / 2.0, index % 2 == 1));
    let (scores, labels): (Vec<f32>, Vec<bool>) = scored.unzip();
    let build_curve =
        |pair_count: usize| Curve::new(&scores[..pair_count], &labels[..pair_count]).expect("both classes are present");

    let mut group = criterion.benchmark_group("metrics");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.bench_function("quality/1000000", |bencher| bencher.iter(|| build_curve(1_000_000).quality(0.75)));
    let bootstrap_curve = build_curve(100_000);
    group.bench_function("bootstrap/100000", |bencher| {
        bencher.iter(|| {
            Bootstrap::default().compute_intervals(&bootstrap_curve, 0.75, &run).expect("the defaults are in range")
        });
    });
}

/// A model with negligible scoring cost, so that only the overhead of ranking is timed.
struct XorModel;

impl Model for XorModel {
    fn score(&self, _: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(pairs.iter().map(|pair| (pair.source.0 ^ pair.target.0) as f32).collect())
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

fn bench_ranking(criterion: &mut Criterion) {
    let run = Run::new(0);
    let split = Split::new(&generate_power_law_graph(10_000, 100_000), &SplitOptions::default(), &run)
        .expect("the graph is sparse");
    let [known, positives] = [&split.valid, &split.test].map(|set| set.positives().collect::<Vec<_>>());
    let ranking = Ranking { known: &known, max_queries: None };
    criterion.benchmark_group("ranking").sample_size(10).bench_function("10000", |bencher| {
        bencher.iter(|| ranking.rank(&XorModel, &split.train, &positives, &run).expect("there are positives"));
    });
}

criterion_group!(benches, bench_splits, bench_metrics, bench_ranking);
criterion_main!(benches);
