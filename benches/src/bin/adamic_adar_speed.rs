//! Prints the throughput of Adamic-Adar on a split's test pairs, as one line of JSON. Like `heuristics_networkit.py`,
//! it times one call on a graph that is already loaded.
//!
//! Usage: `adamic_adar_speed SPLIT_DIR`

use std::{error::Error, hint::black_box, time::Instant};

use pairlink::{Model, Run, SplitFolder, heuristics::AdamicAdar};

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args().nth(1).ok_or("usage: adamic_adar_speed SPLIT_DIR")?;
    let split = SplitFolder::read(directory.as_ref(), &Default::default())?;
    let start = Instant::now();
    let scores = black_box(AdamicAdar {}.score(&split.train, split.test.pairs(), &Run::new(0))?);
    println!(r#"{{"pairs_per_s": {:.0}}}"#, scores.len() as f64 / start.elapsed().as_secs_f64());
    Ok(())
}
