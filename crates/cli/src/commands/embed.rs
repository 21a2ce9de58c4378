//! `pairlink embed`.

use std::{path::PathBuf, time::Instant};

use anyhow::Result;
use clap::Args;
use pairlink::{
    Run,
    embed::file,
    workflow::method::{DEFAULT_EMBEDDING, create_vector_source},
};
use serde_json::json;

use crate::{
    args::{ReadArgs, SettingArgs},
    output::{self, OutputFormat, StderrSink, print_note, validate_output_paths},
};

#[derive(Args)]
pub struct Embed {
    /// An edge list, or - for standard input
    edges: PathBuf,
    /// The file to write: word2vec text, or STEM.npy with the names in STEM.names.txt
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// A method that computes node vectors
    #[arg(long, short, value_name = "NAME", default_value = DEFAULT_EMBEDDING, help_heading = "Method")]
    method: String,
    #[command(flatten)]
    settings: SettingArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Embed {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let files = file::list_output_paths(&self.out);
        let mut inputs = self.read.list_input_files(Some(&self.edges));
        inputs.extend(self.settings.list_input_files()?);
        validate_output_paths(&files, &inputs)?;
        let source = create_vector_source(&self.method, self.settings.load_settings()?, run, &StderrSink)?;
        let graph = self.read.read_graph(&self.edges, run)?.graph;
        file::validate_names(&self.out, graph.schema())?;

        let start = Instant::now();
        let vectors = source.vectors(&graph, run)?;
        let seconds = start.elapsed().as_secs_f64();
        let node_count = vectors.node_count();
        let dim = vectors.dim();
        file::write_with_provenance(&self.out, &graph, &vectors)?;
        let files = Vec::from_iter(files.iter().map(|file| file.to_string_lossy()));
        print_note(format!(
            "computed {node_count} vectors of dimension {dim} in {seconds:.1} s and wrote {}",
            files.join(", ")
        ));
        if output_format == OutputFormat::Json {
            output::print_json(
                &json!({"method": self.method, "nodes": node_count, "dim": dim, "files": files, "seconds": seconds}),
            )?;
        }
        Ok(())
    }
}
