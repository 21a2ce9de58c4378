//! Forecasts who writes to whom in the next week, from a log of messages.
//!
//! `cargo run --release -p pairlink-examples --example forecast -- [LOG]`
//!
//! `LOG` has the columns `source`, `target` and `time`. Without it, the example simulates an office.

use std::error::Error;

use pairlink::{
    FitOptions, Predictor, Request, Run,
    graph::{
        Edge, Graph, GraphBuilder, Pair,
        read::{self, Direction, ReadOptions},
    },
    hints, registry,
};
use rand::RngExt;

/// Simulates twelve weeks of messages among 80 people, who change their main contact now and then.
fn simulate_office(run: &Run) -> Result<Graph, Box<dyn Error>> {
    const START_TIME: i64 = 1_704_067_200;
    const SECONDS_PER_MESSAGE: i64 = 1200;
    let mut rng = run.rng("office", 0, 0);
    let mut builder = GraphBuilder::new();
    let relation = builder.add_relation("");
    builder.set_directed(relation, true);
    let people = Vec::from_iter((0..80).map(|index| builder.add_node(format!("person {index}"))));
    let mut contacts = people.clone();
    contacts.rotate_left(1);
    for index in 0..6048 {
        let sender = rng.random_range(0..people.len());
        let colleague = people[(sender + rng.random_range(1..20)) % people.len()];
        if rng.random_bool(0.03) {
            contacts[sender] = colleague;
        }
        let pair = Pair::new(people[sender], if rng.random_bool(0.8) { contacts[sender] } else { colleague });
        builder.insert_edge(Edge { pair, weight: None, time: Some(START_TIME + index * SECONDS_PER_MESSAGE) })?;
    }
    Ok(builder.build())
}

fn main() -> Result<(), Box<dyn Error>> {
    let run = Run::new(0);
    let log = match std::env::args().nth(1) {
        Some(path) => {
            read::graph(path, &ReadOptions { direction: Direction::Directed, ..ReadOptions::default() })?.graph
        }
        None => simulate_office(&run)?,
    };
    let week = read::parse_duration("7d", &log, &hints::HORIZON).map_err(pairlink::Error::InvalidOptions)?;

    // The last week is kept back, to check the forecast.
    let cutoff = log.events().times().last().ok_or("the log has no events")? - week;
    let options = FitOptions { horizon: Some(week), ..FitOptions::default() };
    let predictor = Predictor::fit(&log.truncate_at(cutoff), registry::default_method(), &options, &run)?;
    let last_week = log.select_period(cutoff..i64::MAX);

    let forecast = predictor.recommend(&Request { repeats: true, ..Request::per_node(3) }, &run)?;
    let expected_count: f64 = forecast.iter().map(|scored| scored.probability).sum();
    let actual_count = forecast.iter().filter(|scored| last_week.contains(scored.pair)).count();
    println!("Of {} listed pairs, {expected_count:.0} were expected to meet, and {actual_count} did.", forecast.len());
    for scored in forecast.iter().take(3) {
        let explanation = predictor.explain(scored.pair, &run)?;
        let [source, target] = [explanation.source.label(), explanation.target.label()];
        println!("{source} to {target}: {:.0}%, {}", 100.0 * scored.probability, explanation.summary());
    }
    Ok(())
}
