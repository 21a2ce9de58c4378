//! The arguments that select a saved model and, optionally, another graph to apply it to.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pairlink::{
    Predictor, Run,
    graph::read::{ReadOptions, Source},
    workflow::{
        input::LaterGraphSource,
        method::{ModelSource, load_predictor},
    },
};

use crate::{args::ReadArgs, output::StderrSink};

#[derive(Args)]
pub struct ModelArgs {
    /// A model file, from `train` or `predict --out`
    pub model: PathBuf,
    /// Apply the model to these edges, such as a later snapshot, instead of those in the model file
    #[arg(long, value_name = "EDGES")]
    pub graph: Option<PathBuf>,
    /// The model's sentence encoder, for new texts, if it has moved or is not downloaded yet
    #[arg(long, value_name = "NAME_OR_DIRECTORY")]
    text_model: Option<String>,
}

impl ModelArgs {
    /// Loads the model, with the nodes that `read` gives it. `options` describe the files of `--graph` and `--nodes`.
    pub fn load_predictor(&self, read: &ReadArgs, options: ReadOptions, run: &Run) -> Result<Predictor> {
        let predictor = load_predictor(ModelSource::File(&self.model), run, &StderrSink)?;
        let edges = self.graph.as_deref().map(Source::File);
        let text_model = self.text_model.as_deref();
        let source =
            LaterGraphSource { edges, nodes: None, node_vectors: read.get_node_vectors(), text_model, options };
        Ok(source.apply(&predictor, run, &StderrSink)?.unwrap_or(predictor))
    }
}
