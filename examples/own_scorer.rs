//! Plugs in a scorer of your own: alone, and as one more input to the default method.
//!
//! `cargo run --release -p pairlink-examples --example own_scorer`

use std::{error::Error, sync::Arc};

use pairlink::{
    AnyMethod, FitOptions, Method, Model, Predictor, Run,
    auto::Auto,
    core::{Cost, ModelReader, ModelWriter, Part, TrainSet},
    eval::{Split, SplitOptions, auc},
    graph::{Graph, Pair, read},
    heuristics::shared_neighbours,
};
use serde::{Deserialize, Serialize};

/// Shared neighbours over a power of the smaller degree. Its fields are its settings, which the model file keeps.
#[derive(Clone, Serialize, Deserialize)]
struct HubPromoted {
    power: f32,
}

impl Default for HubPromoted {
    fn default() -> Self {
        Self { power: 0.5 }
    }
}

impl Method for HubPromoted {
    const NAME: &'static str = "hub-promoted";
    const SUMMARY: &'static str = "Shared neighbours over a power of the smaller degree.";
    const SCORES_NEW_NODES: bool = true;

    // There is nothing to learn, so the settings are the model too.
    type Model = Self;

    fn fit(&self, _: &TrainSet, _: &Run) -> pairlink::Result<Self> {
        Ok(self.clone())
    }

    fn load(&self, _: &ModelReader, _: &Run) -> pairlink::Result<Self> {
        Ok(self.clone())
    }
}

impl Model for HubPromoted {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> pairlink::Result<Vec<f32>> {
        let score = |&Pair { source, target, .. }: &Pair| {
            let smaller = graph.degree(source).min(graph.degree(target)).max(1) as f32;
            shared_neighbours(graph, source, target).count() as f32 / smaller.powf(self.power)
        };
        Ok(pairs.iter().map(score).collect())
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }

    fn save(&self, _: &mut ModelWriter) -> pairlink::Result<()> {
        Ok(())
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let routes = include_bytes!("../datasets/us-flights/routes.csv");
    let graph = read::graph_from(&routes[..], "routes.csv", &Default::default())?.graph;
    let run = Run::new(0);
    let split = Split::new(&graph, &SplitOptions::default(), &run)?;

    let stacked = Auto { inputs: vec![Part::new(HubPromoted::default())], ..Auto::default() };
    let methods: [(&str, Arc<dyn AnyMethod>); 2] =
        [("alone", Arc::new(HubPromoted::default())), ("as an input to auto", Arc::new(stacked))];
    for (how, method) in methods {
        let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
        let scored = Predictor::fit(&split.train, method, &options, &run)?.score(split.test.pairs(), &run)?;
        let scores: Vec<f32> = scored.iter().map(|scored| scored.score).collect();
        println!("{} {how}: test AUC {:.3}", HubPromoted::NAME, auc(&scores, split.test.labels())?);
    }

    // A model file stores only the name and settings of each method, so loading needs a registry with the custom type.
    let stacked = Auto { inputs: vec![Part::new(HubPromoted { power: 1.0 })], ..Auto::default() };
    let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    let predictor = Predictor::fit(&split.train, Arc::new(stacked), &options, &run)?;
    let path = std::env::temp_dir().join(format!("own_scorer-{}.pairlink", std::process::id()));
    predictor.save(&path, &run)?;
    let registry = pairlink::Registry::default().with::<HubPromoted>();
    let loaded = Predictor::load_with(&path, &registry, &run)?;
    std::fs::remove_file(&path)?;
    let pairs = split.test.pairs();
    assert_eq!(loaded.score(pairs, &run)?, predictor.score(pairs, &run)?);
    println!("saved and loaded: the scores of all {} test pairs are equal", pairs.len());
    Ok(())
}
