//! One module for each command: its arguments, and the rendering of its result.

mod audit;
mod compare;
mod completions;
mod datasets;
mod devices;
mod embed;
mod evaluate;
mod explain;
mod features;
mod info;
mod metapaths;
mod methods;
mod predict;
mod recommend;
mod score;
mod similar;
mod split;
mod train;
mod update;

use anyhow::Result;
use clap::Subcommand;
use pairlink::Run;

use crate::output::OutputFormat;

#[derive(Subcommand)]
pub enum Command {
    /// Evaluate on held-out edges, then list the most probable missing links with explanations
    Predict(predict::Predict),
    /// Print summary statistics of a graph
    Info(info::Info),
    /// Split a graph into training edges, validation pairs and test pairs
    Split(split::Split),
    /// Fit a method and save the model
    Train(train::Train),
    /// Compute a score and a probability for each pair of a file
    Score(score::Score),
    /// Evaluate a model and the degree baseline on held-out pairs
    Evaluate(evaluate::Evaluate),
    /// List the most probable missing links: overall, for each node, or for one
    Recommend(recommend::Recommend),
    /// Show the evidence for one pair
    Explain(explain::Explain),
    /// List the nodes that are most similar to one
    Similar(similar::Similar),
    /// List the existing edges that are probably wrong
    Audit(audit::Audit),
    /// Compute the named features of auto for each pair of a file
    Features(features::Features),
    /// Add and remove edges and nodes, without retraining
    Update(update::Update),
    /// List the metapaths that a slice or gtn model has learned, for each relation
    Metapaths(metapaths::Metapaths),
    /// Evaluate several methods on the same splits, over several seeds
    Compare(compare::Compare),
    /// Write node vectors that gensim and NumPy load
    Embed(embed::Embed),
    /// List the methods with their settings and defaults
    Methods,
    /// List the devices that neural methods can compute on
    Devices,
    /// List and download public data sets
    #[command(subcommand)]
    Datasets(datasets::Datasets),
    /// Print a shell completion script
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        match self {
            Self::Predict(command) => command.run(run, output_format),
            Self::Info(command) => command.run(run, output_format),
            Self::Split(command) => command.run(run, output_format),
            Self::Train(command) => command.run(run, output_format),
            Self::Score(command) => command.run(run, output_format),
            Self::Evaluate(command) => command.run(run, output_format),
            Self::Recommend(command) => command.run(run, output_format),
            Self::Explain(command) => command.run(run, output_format),
            Self::Similar(command) => command.run(run, output_format),
            Self::Audit(command) => command.run(run, output_format),
            Self::Features(command) => command.run(run, output_format),
            Self::Update(command) => command.run(run),
            Self::Metapaths(command) => command.run(run, output_format),
            Self::Compare(command) => command.run(run, output_format),
            Self::Embed(command) => command.run(run, output_format),
            Self::Methods => methods::run(output_format),
            Self::Devices => devices::run(output_format),
            Self::Datasets(command) => command.run(output_format),
            Self::Completions(command) => command.run(),
        }
    }
}
