//! `pairlink datasets`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;
use pairlink_datasets::{Cache, find, manifest};
use serde_json::json;

use crate::output::{self, Cell, OutputFormat, Table, print_note};

#[derive(Subcommand)]
pub enum Datasets {
    /// List the public data sets, with their licences
    List,
    /// Download a data set, verify it, and print the path of its edge list
    Get {
        /// The name of the data set, from `datasets list`
        name: String,
        /// The cache directory [default: $PAIRLINK_CACHE, $XDG_CACHE_HOME/pairlink or ~/.cache/pairlink]
        #[arg(long, value_name = "DIR")]
        cache: Option<PathBuf>,
    },
}

impl Datasets {
    pub fn run(self, output_format: OutputFormat) -> Result<()> {
        match self {
            Self::List => list_datasets(output_format),
            Self::Get { name, cache } => download_dataset(&name, cache, output_format),
        }
    }
}

fn list_datasets(output_format: OutputFormat) -> Result<()> {
    if output_format == OutputFormat::Aligned {
        let lines = manifest()
            .iter()
            .flat_map(|dataset| [format!("{}: {}", dataset.name, dataset.about), format!("    {}", dataset.licence)]);
        return output::print_lines(lines);
    }
    let mut table = Table::new(output_format, ["name", "about", "licence", "credit"]);
    for dataset in manifest() {
        table.write_row(&[&dataset.name, &dataset.about, &dataset.licence, &dataset.credit].map(Cell::from))?;
    }
    table.finish()
}

fn download_dataset(name: &str, cache: Option<PathBuf>, output_format: OutputFormat) -> Result<()> {
    let dataset = find(name)?;
    let cache = cache.map_or_else(Cache::of_user, |directory| Ok(Cache::new(directory)))?;
    let download = cache.get(dataset, |url| print_note(format!("downloading {url}")))?;
    print_note(format!("credit: {}\nlicence: {}", dataset.credit, dataset.licence));
    download.notes.iter().for_each(|text| print_note(format!("note: {text}")));
    if let Some(command) = &download.conversion {
        print_note(format!("to create the edge list, run this in {}: {command}", download.folder.display()));
    }
    let nodes = download.nodes.iter().map(|nodes| format!("--nodes {}", nodes.display()));
    let flags = Vec::from_iter(nodes.chain((!dataset.flags.is_empty()).then(|| dataset.flags.clone())));
    if !flags.is_empty() {
        print_note(format!("read it with {}", flags.join(" ")));
    }
    if output_format == OutputFormat::Json {
        let directory = download.folder.to_string_lossy();
        let edges = download.edges.to_string_lossy();
        let nodes = download.nodes.as_ref().map(|path| path.to_string_lossy());
        output::print_json(
            &json!({"folder": directory, "edges": edges, "nodes": nodes, "flags": dataset.flags, "conversion": download.conversion}),
        )
    } else {
        output::print_lines([download.edges.to_string_lossy()])
    }
}
