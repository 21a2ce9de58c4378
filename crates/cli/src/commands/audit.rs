//! `pairlink audit`.

use anyhow::Result;
use clap::Args;
use pairlink::{DEFAULT_LIST_LENGTH, Run, workflow::query};

use crate::{
    args::{ModelArgs, ReadArgs},
    output::{OutputFormat, RankedTable, StderrSink},
};

#[derive(Args)]
pub struct Audit {
    #[command(flatten)]
    model: ModelArgs,
    /// The number of edges
    #[arg(long, value_name = "K", default_value_t = DEFAULT_LIST_LENGTH)]
    top: usize,
    #[command(flatten)]
    read: ReadArgs,
}

impl Audit {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.model.load_predictor(&self.read, self.read.to_graph_options(), run)?;
        RankedTable::print(output_format, query::audit_edges(&predictor, self.top, run, &StderrSink)?)
    }
}
