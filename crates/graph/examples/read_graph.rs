//! Reads the graph in the file that is the first argument, and prints how it was read.

use pairlink_graph::read::{self, ReadOptions};

fn main() -> Result<(), String> {
    let path = std::env::args_os().nth(1).ok_or("usage: read_graph FILE")?;
    let loaded = read::graph(path, &ReadOptions::default()).map_err(|error| error.to_message().to_string())?;
    println!("{}", loaded.summary);
    loaded.notes.iter().for_each(|note| println!("note: {note}"));
    Ok(())
}
