//! The arguments that select a model and a file of pairs.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pairlink::{
    Predictor, Run,
    graph::read::{ReadOptions, Source},
    workflow::input::PairSource,
};

use super::{ModelArgs, ReadArgs};

#[derive(Args)]
pub struct PairArgs {
    #[command(flatten)]
    model: ModelArgs,
    /// A file of pairs, or - for standard input
    pairs: PathBuf,
    /// The relation of the pairs, if the file has no column for it
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    /// Skip and count the rows with an unknown node or relation
    #[arg(long)]
    skip_unknown: bool,
}

impl PairArgs {
    pub fn load_predictor(&self, read: &ReadArgs, run: &Run) -> Result<Predictor> {
        self.model.load_predictor(read, read.to_secondary_graph_options(), run)
    }

    pub fn to_pair_source(&self, read: &ReadArgs) -> PairSource<'_> {
        let options = ReadOptions { skip_unknown: self.skip_unknown, ..read.to_pair_options() };
        PairSource { pairs: Source::File(&self.pairs), relation: self.relation.as_deref(), options }
    }
}
