//! `pairlink split`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pairlink::{
    Run, SplitFolder,
    eval::{self, SplitCounts, Strategy},
};
use serde::Serialize;

use crate::{
    args::{ReadArgs, SplitArgs},
    output::{OutputFormat, print_note, validate_distinct_paths},
};

#[derive(Args)]
pub struct Split {
    /// An edge list, or - for standard input
    edges: PathBuf,
    /// The output directory for train.tsv, valid.tsv, test.tsv and, if the parts need it, nodes.tsv
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    split: SplitArgs,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct SplitSummary {
    strategy: Strategy,
    #[serde(flatten)]
    counts: SplitCounts,
}

impl Split {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        validate_distinct_paths(
            &SplitFolder::list_output_paths(&self.out).each_ref(),
            &self.read.list_input_files(Some(&self.edges)),
        )?;
        SplitFolder::validate_output_directory(&self.out)?;
        let graph = self.read.read_graph(&self.edges, run)?.graph;
        let split = eval::Split::new(&graph, &self.split.resolve_options(&graph, &self.read)?, run)?;
        let files = SplitFolder::write(&split, &self.out)?;
        print_note(format!("wrote {}", Vec::from_iter(files.iter().map(|file| file.to_string_lossy())).join(", ")));
        output_format.print_record(&SplitSummary { strategy: split.strategy(), counts: split.compute_counts() })
    }
}
