//! The flag that selects a sentence encoder for training.

use anyhow::Result;
use clap::Args;
use pairlink::{Run, graph::Graph, workflow::text_model::apply_text_model};

use crate::output::StderrSink;

#[derive(Args)]
#[command(next_help_heading = "Graph")]
pub struct TextModelArgs {
    /// Add vectors for each text attribute from this sentence encoder; a name is downloaded from huggingface.co
    #[arg(long, value_name = "NAME_OR_DIRECTORY")]
    pub text_model: Option<String>,
}

impl TextModelArgs {
    /// Returns `graph` with the encoder's vectors, if the flag is given.
    pub fn add_vectors(&self, graph: Graph, run: &Run) -> Result<Graph> {
        Ok(apply_text_model(graph, self.text_model.as_deref(), run, &StderrSink)?)
    }
}
