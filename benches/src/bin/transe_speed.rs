//! Prints the training throughput of TransE, as one line of JSON. Like `transe_pykeen.py`, it uses 128 dimensions and
//! times one full epoch, including initialisation. It keeps its default of 256 negatives for each endpoint of a triple,
//! whereas `transe_pykeen.py` uses 50 for each triple.
//!
//! Usage: `transe_speed SPLIT_DIR`

use std::{error::Error, hint::black_box, time::Instant};

use pairlink::{Method, Run, SplitFolder};
use pairlink_core::TrainSet;
use pairlink_embed::TransE;

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).ok_or("usage: transe_speed SPLIT_DIR")?;
    let graph = SplitFolder::read(directory.as_ref(), &Default::default())?.train;
    let start = Instant::now();
    black_box(TransE { dim: 128, epochs: Some(1), ..TransE::default() }.fit(&TrainSet::new(&graph), &Run::new(0))?);
    println!(r#"{{"triples_per_s": {:.0}}}"#, graph.edge_count() as f64 / start.elapsed().as_secs_f64());
    Ok(())
}
