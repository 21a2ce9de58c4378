//! Prints the tables of the SLICE paper, or the data of its figures, as Markdown, from graphs that it downloads.
//!
//! `cargo run --release -p pairlink-examples --features neural --example slice_table -- [TABLE] [--graphs A,B]`

mod papers;

use std::{path::PathBuf, process::ExitCode, sync::Arc, time::Instant};

use clap::{Parser, ValueEnum};
use pairlink::{AnyMethod, Run, Settings, core::TrainSet, registry};
use rand::{RngExt, seq::SliceRandom};
use serde_json::Value;

use crate::papers::{Benchmark, Result};

const DEFAULT_METHODS: &str = "transe,refe,node2vec,metapath2vec,watch-your-step,gatne-t,compgcn,gtn,slice,auto";

const SWEEP: [(&str, &[u32]); 4] =
    [("heads", &[1, 2, 4, 8]), ("layers", &[1, 2, 4, 8, 16]), ("size", &[3, 4, 6, 12]), ("node_contexts", &[1, 5, 10])];

#[derive(Clone, Copy, ValueEnum)]
enum Table {
    /// Tables 2 and 5: the accuracy of each method
    Accuracy,
    /// Table 3: the top metapaths of gtn, and of slice with each context strategy
    Metapaths,
    /// Figures 7 and 8: the mean and range of slice's validation F1 for each value of four settings
    Sweep,
    /// Appendix A: slice's training time on a growing fraction of the edges
    Scaling,
}

#[derive(Parser)]
struct Arguments {
    /// The table to print
    #[arg(value_enum, default_value = "accuracy")]
    table: Table,
    /// The methods of the accuracy table
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = DEFAULT_METHODS)]
    methods: Vec<String>,
    /// The graphs
    #[arg(long, value_name = "A,B", value_delimiter = ',', default_value = "amazon,dblp,fb15k-237,youtube,twitter")]
    graphs: Vec<String>,
    /// Read each graph from the split directory DIR/NAME instead of downloading it
    #[arg(long, value_name = "DIR")]
    splits: Option<PathBuf>,
    /// The same as the table `sweep`
    #[arg(long, conflicts_with_all = ["table", "methods"])]
    sweep: bool,
    /// The number of combinations of settings in the sweep
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u16).range(5..))]
    runs: u16,
    /// Setting overrides, as JSON, such as {"preset": "paper"}. Outside the accuracy table they apply to slice
    #[arg(long, value_name = "JSON", default_value = "{}")]
    settings: String,
}

/// Creates `slice` with `settings`, and then `overrides`.
fn create_slice<'a>(
    settings: &Settings,
    overrides: impl IntoIterator<Item = (&'a str, Value)>,
) -> Result<Arc<dyn AnyMethod>> {
    let mut settings = settings.clone();
    settings.extend(overrides.into_iter().map(|(key, value)| (key.to_owned(), value)));
    Ok(registry::method("slice", &settings)?)
}

fn print_metapaths(benchmark: &Benchmark, settings: &Settings, run: &Run) -> Result<()> {
    const TOP_COUNT: usize = 3;
    papers::print_header(&benchmark.name, ["Relation", "Metapath", "Weight", "Links", "Non-links"]);
    let mut methods = vec![("gtn".to_owned(), registry::method("gtn", &Settings::new())?)];
    for strategy in ["shortest", "random"] {
        methods.push((format!("slice, {strategy}"), create_slice(settings, [("strategy", strategy.into())])?));
    }
    for (name, method) in methods {
        for path in benchmark.fit(method, run)?.metapaths(None, TOP_COUNT, run)? {
            let relation = path.relation.unwrap_or_default();
            let values = format!("{:.2} | {:.3} | {:.3}", path.weight, path.link_fraction, path.negative_fraction);
            println!("| {name} | {relation} | `{}` | {values} |", path.metapath);
        }
    }
    Ok(())
}

/// Samples a balanced design: each value of a setting occurs about equally often, in random combination with the others.
fn print_sweep(benchmark: &Benchmark, settings: &Settings, run_count: usize, run: &Run) -> Result<()> {
    let mut rng = run.rng("sweep", 0, 0);
    let columns = SWEEP.map(|(_, values)| {
        let mut column = Vec::from_iter(values.iter().copied().cycle().take(run_count));
        column.shuffle(&mut rng);
        column
    });
    let mut scores = Vec::new();
    for index in 0..run_count {
        let overrides = SWEEP.iter().zip(&columns).map(|(&(key, _), column)| (key, column[index].into()));
        let predictor = benchmark.fit(create_slice(settings, overrides)?, run)?;
        let [_, _, f1] = papers::evaluate_pairs(&predictor, &benchmark.valid, run)?;
        scores.push(f1);
    }
    papers::print_header(&benchmark.name, ["Value", "Mean F1", "Minimum", "Maximum"]);
    for ((key, values), column) in SWEEP.iter().zip(&columns) {
        for value in *values {
            let selected = column.iter().zip(&scores).filter(|&(other, _)| other == value);
            let mut selected = Vec::from_iter(selected.map(|(_, &score)| score));
            selected.sort_by(f64::total_cmp);
            let mean = selected.iter().sum::<f64>() / selected.len() as f64;
            println!("| `{key}` | {value} | {mean:.3} | {:.3} | {:.3} |", selected[0], selected[selected.len() - 1]);
        }
    }
    Ok(())
}

fn print_scaling(benchmark: &Benchmark, settings: &Settings, run: &Run) -> Result<()> {
    // The default epoch count grows on a small graph.
    let method = create_slice(settings, [("epochs", 1.into())])?;
    papers::print_header(&benchmark.name, ["Edges", "Seconds", "Microseconds per edge"]);
    for denominator in [8, 4, 2, 1] {
        let mut rng = run.rng("scaling", 0, 0);
        let graph = benchmark.train.filter(|_, _| rng.random_ratio(1, denominator));
        let start = Instant::now();
        method.fit_any(&TrainSet::new(&graph), run)?;
        let (seconds, edge_count) = (start.elapsed().as_secs_f64(), graph.edge_count());
        println!("| 1/{denominator} | {edge_count} | {seconds:.1} | {:.0} |", 1e6 * seconds / edge_count as f64);
    }
    Ok(())
}

fn print_table(arguments: Arguments) -> Result<()> {
    let run = &Run::new(0);
    let settings = &serde_json::from_str::<Settings>(&arguments.settings)?;
    let load_benchmarks = || Benchmark::load_all(&arguments.graphs, arguments.splits.as_deref(), run);
    let print_each = |print: &dyn Fn(&Benchmark) -> Result<()>| {
        create_slice(settings, [])?;
        load_benchmarks()?.iter().try_for_each(|benchmark| print(benchmark).map(|()| println!()))
    };
    match if arguments.sweep { Table::Sweep } else { arguments.table } {
        Table::Accuracy => {
            papers::print_results(&registry::several(&arguments.methods, settings)?, &load_benchmarks()?, run)
        }
        Table::Metapaths => print_each(&|benchmark| print_metapaths(benchmark, settings, run)),
        Table::Sweep => print_each(&|benchmark| print_sweep(benchmark, settings, arguments.runs.into(), run)),
        Table::Scaling => print_each(&|benchmark| print_scaling(benchmark, settings, run)),
    }
}

fn main() -> ExitCode {
    papers::report_result(print_table(Arguments::parse()))
}
