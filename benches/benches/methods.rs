//! Benchmarks of fitting, scoring and recommending with the heuristics and `auto`.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use pairlink::{FitOptions, Predictor, Request, Run, Settings, graph::NodeId, registry};
use pairlink_benches::generate_power_law_graph;

fn bench_methods(criterion: &mut Criterion) {
    let graph = generate_power_law_graph(5_000, 50_000);
    let run = Run::new(0);
    let pairs =
        Vec::from_iter(graph.pairs().map(|pair| pairlink::graph::Pair { target: NodeId(pair.target.0 / 2), ..pair }));
    for name in ["adamic-adar", "l3", "katz", "ppr", "auto"] {
        let method = registry::method(name, &Settings::new()).expect("the method is registered");
        let fit_predictor =
            || Predictor::fit(&graph, method.clone(), &FitOptions::default(), &run).expect("the graph is large enough");
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10).bench_function("fit", |bencher| bencher.iter(fit_predictor));

        let predictor = fit_predictor();
        let recommend = |request| predictor.recommend(&request, &run).expect("the node is in the graph");
        group.bench_function("recommend for one node", |bencher| {
            bencher.iter(|| recommend(Request::for_node(NodeId(1000), 10)))
        });
        group.bench_function("recommend for every node", |bencher| bencher.iter(|| recommend(Request::per_node(10))));
        group.throughput(Throughput::Elements(pairs.len() as u64));
        group.bench_function("score", |bencher| {
            bencher.iter(|| predictor.score(&pairs, &run).expect("the pairs are in the graph"))
        });
    }
}

criterion_group!(benches, bench_methods);
criterion_main!(benches);
