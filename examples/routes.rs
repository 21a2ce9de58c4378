//! Recommends new routes for one airport, starting from a petgraph graph.
//!
//! `cargo run --release -p pairlink-examples --example routes -- [AIRPORT]`

use std::{collections::HashMap, error::Error};

use pairlink::{FitOptions, Predictor, Request, Run, graph::Graph, registry};
use petgraph::graph::UnGraph;

const ROUTES_CSV: &str = include_str!("../datasets/us-flights/routes.csv");

fn main() -> Result<(), Box<dyn Error>> {
    let airport = std::env::args().nth(1).unwrap_or_else(|| "SAT".into());

    // A placeholder for the petgraph graph of an existing program.
    let (mut flights, mut airports) = (UnGraph::<&str, f32>::new_undirected(), HashMap::new());
    for line in ROUTES_CSV.lines().skip(1) {
        if let [origin, destination, flight_count] = line.split(',').collect::<Vec<_>>()[..] {
            let [source, target] =
                [origin, destination].map(|code| *airports.entry(code).or_insert_with(|| flights.add_node(code)));
            flights.add_edge(source, target, flight_count.parse()?);
        }
    }

    let graph = Graph::from_petgraph(&flights, |&flight_count| Some(flight_count))?;
    let query_node = graph.schema().node(&airport)?;
    let run = Run::new(0);
    let predictor = Predictor::fit(&graph, registry::default_method(), &FitOptions::default(), &run)?;

    for recommendation in predictor.recommend(&Request::for_node(query_node, 5), &run)? {
        let explanation = predictor.explain(recommendation.pair, &run)?;
        println!(
            "{airport} to {}: {:.0}%, {}",
            explanation.target.id,
            100.0 * explanation.probability,
            explanation.summary()
        );
    }
    Ok(())
}
