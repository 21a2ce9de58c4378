//! A small service: it loads a model, answers from several threads, and applies updates without stopping.
//!
//! `cargo run --release -p pairlink-examples --example service`

use std::{
    error::Error,
    sync::{Arc, RwLock},
    thread,
};

use pairlink::{
    FitOptions, Predictor, Request, Run, Update,
    core::ModelReader,
    graph::{Graph, read},
    registry,
};

const ROUTES_CSV: &str = include_str!("../datasets/us-flights/routes.csv");

/// A request holds the lock only to clone the pointer, so that it never waits for an update.
struct Service {
    predictor: RwLock<Arc<Predictor>>,
    run: Run,
}

impl Service {
    fn get_predictor(&self) -> Arc<Predictor> {
        self.predictor.read().expect("no thread panics while it holds the lock").clone()
    }

    fn recommend_destination(&self, airport: &str) -> pairlink::Result<String> {
        let predictor = self.get_predictor();
        let schema = predictor.graph().schema();
        let recommendations = predictor.recommend(&Request::for_node(schema.node(airport)?, 1), &self.run)?;
        Ok(recommendations.first().map_or("nowhere", |scored| schema.name(scored.pair.target)).to_owned())
    }

    /// Must be called from one thread at a time, or an update would be lost.
    fn add_route(&self, origin: &str, destination: &str) -> pairlink::Result<()> {
        let added = Graph::from_edges([(origin, destination)])?;
        let updated = self.get_predictor().update(&Update { added: Some(&added), ..Update::default() }, &self.run)?;
        // The first query precomputes the features, which requests should not wait for.
        updated.score(&[updated.pair(origin, destination, None)?], &self.run)?;
        *self.predictor.write().expect("no thread panics while it holds the lock") = Arc::new(updated);
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let run = Run::new(0);
    // A real service calls `Predictor::load` on the file that `pairlink train` wrote.
    let options = read::ReadOptions { weight: read::Column::Absent, ..Default::default() };
    let graph = read::graph_from(ROUTES_CSV.as_bytes(), "routes.csv", &options)?.graph;
    let bytes = Predictor::fit(&graph, registry::default_method(), &FitOptions::default(), &run)?.to_bytes(&run)?;
    let predictor = Predictor::read(&ModelReader::from_bytes(bytes, "routes.model")?, &registry::method, &run)?;
    let service = &Service { predictor: RwLock::new(Arc::new(predictor)), run };

    thread::scope(|scope| -> pairlink::Result<()> {
        let workers = ["SAT", "PDX", "BNA"]
            .map(|airport| scope.spawn(move || service.recommend_destination(airport).map(|answer| (airport, answer))));
        let destination = service.recommend_destination("BOI")?;
        service.add_route("BOI", &destination)?;
        println!("BOI now flies to {destination}, and should next fly to {}", service.recommend_destination("BOI")?);
        for worker in workers {
            let (airport, answer) = worker.join().expect("a worker does not panic")?;
            println!("{airport} should fly to {answer}");
        }
        Ok(())
    })?;
    Ok(())
}
