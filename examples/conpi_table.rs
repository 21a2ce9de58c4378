//! Prints Table 2 of the CONPI paper, as Markdown, from graphs that it downloads and splits as the paper does.
//!
//! `cargo run --release -p pairlink-examples --features neural --example conpi_table -- [--methods A,B] [--splits DIR]`

mod papers;

use std::{path::PathBuf, process::ExitCode};

use clap::Parser;
use pairlink::{Run, Settings, registry};

use crate::papers::{Benchmark, Result};

const DEFAULT_METHODS: &str =
    "common-neighbours,jaccard,adamic-adar,laplacian,deepwalk,line,node2vec,gae,conpi-node,conpi-pair-emb,conpi-pair";

/// Prints the AUC, AP and F1 of each method on each graph.
#[derive(Parser)]
struct Arguments {
    /// The methods, one for each row
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = DEFAULT_METHODS)]
    methods: Vec<String>,
    /// The graphs, one for each column
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "ppi,pubmed,blogcatalog,ddi")]
    graphs: Vec<String>,
    /// Read each graph from the split directory DIR/NAME instead of downloading it
    #[arg(long, value_name = "DIR")]
    splits: Option<PathBuf>,
    /// Setting overrides, as JSON, such as {"preset": "paper"}
    #[arg(long, value_name = "JSON", default_value = "{}")]
    settings: String,
}

fn print_table(arguments: Arguments) -> Result<()> {
    let methods = registry::several(&arguments.methods, &serde_json::from_str::<Settings>(&arguments.settings)?)?;
    let run = Run::new(0);
    papers::print_results(&methods, &Benchmark::load_all(&arguments.graphs, arguments.splits.as_deref(), &run)?, &run)
}

fn main() -> ExitCode {
    papers::report_result(print_table(Arguments::parse()))
}
