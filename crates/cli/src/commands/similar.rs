//! `pairlink similar`.

use anyhow::Result;
use clap::Args;
use pairlink::{DEFAULT_LIST_LENGTH, Run, workflow::query};

use crate::{
    args::{ModelArgs, ReadArgs},
    output::{OutputFormat, RankedTable, StderrSink},
};

#[derive(Args)]
pub struct Similar {
    #[command(flatten)]
    model: ModelArgs,
    /// The id or the display name of a node
    #[arg(allow_negative_numbers = true)]
    node: String,
    /// The number of nodes
    #[arg(long, value_name = "K", default_value_t = DEFAULT_LIST_LENGTH)]
    top: usize,
    /// With separate ids, NODE is in the column of targets
    #[arg(long)]
    as_target: bool,
    #[command(flatten)]
    read: ReadArgs,
}

impl Similar {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.model.load_predictor(&self.read, self.read.to_graph_options(), run)?;
        RankedTable::print(
            output_format,
            query::find_similar_nodes(&predictor, &self.node, self.as_target, self.top, &StderrSink)?,
        )
    }
}
