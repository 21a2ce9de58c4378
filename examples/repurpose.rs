//! Finds new uses for known drugs in a typed graph: predicts one relation, with all the others as context.
//!
//! `cargo run --release -p pairlink-examples --example repurpose -- EDGES NODES [RELATION]`
//!
//! With Hetionet (<https://het.io>), EDGES is its SIF file of edges and NODES its table of nodes, and the relation
//! `CtD`, "compound treats disease", is the default. The results are hypotheses for research, not medical advice.

use std::error::Error;

use pairlink::{
    Run,
    eval::SplitOptions,
    graph::read::{self, ReadOptions},
    registry,
    report::{self, PredictOptions},
};

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (edges_path, nodes_path) =
        arguments.next().zip(arguments.next()).ok_or("usage: repurpose EDGES NODES [RELATION]")?;
    let relation = arguments.next().unwrap_or_else(|| "CtD".into());

    let loaded = read::graph(edges_path, &ReadOptions { nodes: Some(nodes_path.into()), ..ReadOptions::default() })?;
    eprintln!("{}", loaded.summary);
    let split = SplitOptions { relation: Some(loaded.graph.schema().relation(&relation)?), ..SplitOptions::default() };

    let options = PredictOptions { split, ..PredictOptions::default() };
    let prediction = report::predict(&loaded.graph, registry::default_method(), &options, &Run::new(0))?;
    let metrics = &prediction.trial.per_node;
    println!(
        "Hold-out evaluation: {} of {} recommendations were held-out edges ({} for the degree baseline).",
        metrics.hits, metrics.suggested, metrics.baseline_hits
    );
    for recommendation in &prediction.suggestions {
        println!(
            "{:.0}%  {} for {}",
            100.0 * recommendation.probability,
            recommendation.source.label(),
            recommendation.target.label()
        );
        println!("     {}", recommendation.summary());
    }
    println!("{}", prediction.assumption());
    Ok(())
}
