//! `pairlink update`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use pairlink::{
    Run,
    graph::read::Source,
    workflow::{
        input::{LaterGraphSource, read_node_ids},
        method::{ModelSource, load_predictor},
        update::UpdateArgs,
    },
};

use crate::{
    args::{ReadArgs, TextModelArgs},
    output::{StderrSink, print_note, validate_output_paths},
};

const CHANGE_ARGUMENTS: [&str; 6] = ["add", "remove", "remove_nodes", "nodes", "node_vectors", "relation_names"];

#[derive(Args)]
#[command(group(ArgGroup::new("changes").required(true).multiple(true).args(CHANGE_ARGUMENTS)))]
pub struct Update {
    /// A model file
    model: PathBuf,
    /// Edges or events to add; the layout flags apply to this file
    #[arg(long, value_name = "EDGES")]
    add: Option<PathBuf>,
    /// Edges to remove; without --add, the layout flags apply to this file
    #[arg(long, value_name = "EDGES")]
    remove: Option<PathBuf>,
    /// Nodes to remove, in a column `id`
    #[arg(long, value_name = "FILE")]
    remove_nodes: Option<PathBuf>,
    /// The model file to write, which may be MODEL
    #[arg(long, short, value_name = "MODEL")]
    out: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    text: TextModelArgs,
}

impl Update {
    pub fn run(self, run: &Run) -> Result<()> {
        let mut inputs = self.read.list_input_files(self.add.as_deref());
        inputs.extend(self.remove.iter().chain(&self.remove_nodes).cloned());
        validate_output_paths([&self.out], &inputs)?;
        let predictor = load_predictor(ModelSource::File(&self.model), run, &StderrSink)?;
        let options = self.read.to_graph_options();
        let removed_nodes =
            self.remove_nodes.iter().map(|path| read_node_ids(path, &options, &StderrSink)).next().transpose()?;
        let added = LaterGraphSource {
            edges: self.add.as_deref().map(Source::File),
            nodes: None,
            node_vectors: self.read.get_node_vectors(),
            text_model: self.text.text_model.as_deref(),
            options,
        };
        let arguments = UpdateArgs {
            added,
            removed_edges: self.remove.as_deref().map(Source::File),
            removed_nodes: removed_nodes.unwrap_or_default(),
        };
        arguments.apply(&predictor, run, &StderrSink)?.save(&self.out, run)?;
        print_note(format!("wrote {}", self.out.display()));
        Ok(())
    }
}
