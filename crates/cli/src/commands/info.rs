//! `pairlink info`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pairlink::{GraphSummary, Run};

use crate::{args::ReadArgs, output::OutputFormat};

#[derive(Args)]
pub struct Info {
    /// An edge list, or - for standard input
    edges: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
}

impl Info {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        output_format.print_record(&GraphSummary::new(&self.read.read_graph(&self.edges, run)?))
    }
}
