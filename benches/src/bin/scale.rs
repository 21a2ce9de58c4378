//! Times the library's calls on one graph, and prints the results as one line of JSON. `benches/scale/jobs.py` runs it.
//!
//! Usage: `scale calls METHOD EDGES [NODES]` fits a method and times each call, and `scale serve MODEL` times
//! single-node queries on a saved model. `RAYON_NUM_THREADS` sets the thread count.

use std::{error::Error, hint::black_box, thread, time::Instant};

use pairlink::{
    DEFAULT_LIST_LENGTH, FitOptions, Predictor, Request, Run,
    core::ModelReader,
    eval::{Split, SplitOptions},
    graph::{
        NodeId,
        read::{self, ReadOptions},
    },
    registry,
    report::EvaluateOptions,
};

type BenchmarkResult<T = ()> = Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Measurements(Vec<String>);

impl Measurements {
    fn record(&mut self, name: &str, value: f64) {
        self.0.push(format!("\"{name}\": {value:.5}"));
    }

    fn time_call<T>(&mut self, name: &str, operation: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = black_box(operation());
        self.record(name, start.elapsed().as_secs_f64());
        result
    }
}

fn time_library_calls(
    method: &str,
    edges_path: &str,
    nodes_path: Option<&str>,
    measurements: &mut Measurements,
) -> BenchmarkResult {
    let method = registry::method(method, &Default::default())?;
    let run = &Run::new(0);
    let options = ReadOptions { nodes: nodes_path.map(Into::into), ..ReadOptions::default() };
    let graph = measurements.time_call("read", || read::graph(edges_path, &options))?.graph;
    let split = measurements.time_call("split", || Split::new(&graph, &SplitOptions::default(), run))?;
    let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    let bytes = {
        let predictor = measurements.time_call("fit", || Predictor::fit(&split.train, method, &options, run))?;
        measurements.time_call("save", || predictor.to_bytes(run))?
    };
    let load_predictor = || Predictor::read(&ModelReader::from_bytes(bytes, "the model")?, &registry::method, run);
    let predictor = measurements.time_call("load", load_predictor)?;
    measurements.time_call("score", || predictor.score(split.test.pairs(), run))?;
    let evaluation =
        measurements.time_call("evaluate", || predictor.evaluate(&split.test, &EvaluateOptions::default(), run))?;
    let top_pairs = measurements.time_call("top", || predictor.recommend(&Request::top(DEFAULT_LIST_LENGTH), run))?;
    measurements.time_call("per-node", || predictor.recommend(&Request::per_node(DEFAULT_LIST_LENGTH), run))?;
    measurements.time_call("explain", || predictor.explain(top_pairs[0].pair, run))?;
    measurements
        .record("auc", evaluation.list_metrics().iter().find(|metric| metric.name == "auc").ok_or("no AUC")?.value);
    Ok(())
}

fn time_queries(model_path: &str, measurements: &mut Measurements) -> BenchmarkResult {
    const QUERY_COUNT: usize = 2000;
    const CLIENT_COUNT: usize = 8;
    let run = &Run::new(0);
    let predictor = &measurements.time_call("open", || Predictor::load(model_path, run))?;
    let node_count = predictor.graph().node_count();
    // Each round queries different nodes, at a constant stride over the ids.
    let select_node =
        |round: usize, index: usize| NodeId(((index * node_count / QUERY_COUNT + round) % node_count) as u32);
    let time_query = |node| {
        let start = Instant::now();
        black_box(predictor.recommend(&Request::for_node(node, DEFAULT_LIST_LENGTH), run))?;
        Ok::<_, pairlink::Error>(start.elapsed().as_secs_f64() * 1e3)
    };
    measurements.record("first_ms", time_query(select_node(0, QUERY_COUNT / 2))?);
    let mut latencies_ms =
        (0..QUERY_COUNT).map(|index| time_query(select_node(1, index))).collect::<Result<Vec<_>, _>>()?;
    latencies_ms.sort_by(f64::total_cmp);
    for (name, rank) in
        [("median_ms", QUERY_COUNT / 2), ("p99_ms", QUERY_COUNT * 99 / 100), ("worst_ms", QUERY_COUNT - 1)]
    {
        measurements.record(name, latencies_ms[rank]);
    }

    let start = Instant::now();
    thread::scope(|scope| {
        let run_client = |client_index| {
            (client_index..QUERY_COUNT)
                .step_by(CLIENT_COUNT)
                .try_for_each(|index| time_query(select_node(2, index)).map(drop))
        };
        let clients =
            Vec::from_iter((0..CLIENT_COUNT).map(|client_index| scope.spawn(move || run_client(client_index))));
        clients.into_iter().try_for_each(|client| client.join().expect("no client panics"))
    })?;
    measurements.record("shared_per_s", QUERY_COUNT as f64 / start.elapsed().as_secs_f64());
    Ok(())
}

fn main() -> BenchmarkResult {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let mut measurements = Measurements::default();
    match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["calls", method, edges_path] => time_library_calls(method, edges_path, None, &mut measurements)?,
        ["calls", method, edges_path, nodes_path] => {
            time_library_calls(method, edges_path, Some(nodes_path), &mut measurements)?
        }
        ["serve", model_path] => time_queries(model_path, &mut measurements)?,
        _ => return Err("usage: scale calls METHOD EDGES [NODES], or scale serve MODEL".into()),
    }
    println!("{{{}}}", measurements.0.join(", "));
    Ok(())
}
