//! Encodes a JSON array of texts from standard input, and prints their vectors and the encoding time as JSON.
//!
//! Usage: `encode NAME_OR_DIRECTORY [THREAD_COUNT] < texts.json`

use std::{env, error::Error, io, time::Instant};

use pairlink_text::{Encoder, core::Run};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let model = arguments.next().ok_or("usage: encode NAME_OR_DIRECTORY [THREAD_COUNT] < texts.json")?;
    let run = match arguments.next() {
        Some(thread_count) => Run::new(0).with_threads(thread_count.parse()?)?,
        None => Run::new(0),
    };
    let texts: Vec<String> = serde_json::from_reader(io::stdin().lock())?;
    let encoder = Encoder::load(&model, &run).map_err(|error| error.to_string())?;

    let start_time = Instant::now();
    let vectors = encoder.encode(&texts, &run)?;
    let seconds = start_time.elapsed().as_secs_f64();
    let rows = Vec::from_iter(vectors.values().chunks(vectors.dim()));
    println!("{}", json!({"seconds": seconds, "vectors": rows}));
    Ok(())
}
