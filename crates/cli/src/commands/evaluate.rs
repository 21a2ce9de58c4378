//! `pairlink evaluate`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{ArgGroup, Args};
use pairlink::{
    Run,
    graph::read::Source,
    report::EvaluateOptions,
    sample::Negatives,
    workflow::{query, tables},
};

use crate::{
    args::{PairArgs, ReadArgs},
    output::{self, OutputFormat, StderrSink, Table},
};

#[derive(Args)]
#[command(group(ArgGroup::new("lists").args(["ranking", "per_node"]).multiple(true)))]
pub struct Evaluate {
    #[command(flatten)]
    input: PairArgs,
    /// Also rank each link among all candidates, for mrr and hits_at_K
    #[arg(long)]
    ranking: bool,
    /// The values of K for hits_at_K
    #[arg(long, value_name = "K", value_delimiter = ',', requires = "ranking")]
    #[arg(default_values_t = EvaluateOptions::default().hits_at.to_vec())]
    #[arg(value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    hits_at: Vec<usize>,
    /// Rank only a sample of this many queries, and compute recommendations for a sample of at least this many nodes
    #[arg(long, value_name = "N", requires = "lists")]
    max_queries: Option<usize>,
    /// Also evaluate each node's top K recommendations, for precision_at_K and recall_at_K
    #[arg(long, value_name = "K")]
    per_node: Option<usize>,
    /// True links to filter out besides the model's edges and validation links; may be repeated
    #[arg(long, value_name = "PAIRS")]
    known: Vec<PathBuf>,
    /// Replace the file's negatives with sampled ones: uniform, degree-matched, hard, corrupt-one-end, same-role, mixed or, for events, historical
    #[arg(long, value_name = "STRATEGY")]
    negatives: Option<Negatives>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Evaluate {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.input.load_predictor(&self.read, run)?;
        let options = EvaluateOptions {
            known: &[],
            negatives: self.negatives,
            ranking: self.ranking,
            max_queries: self.max_queries,
            hits_at: &self.hits_at,
            per_node: self.per_node,
            max_nodes: self.max_queries,
        };
        let pairs = self.input.to_pair_source(&self.read);
        let known_sources = self.known.iter().map(|path| Source::File(path));
        let evaluation = query::evaluate_pairs(&predictor, &pairs, known_sources, &options, run, &StderrSink)?;
        if output_format == OutputFormat::Json {
            return output::print_json(&evaluation);
        }
        Table::print(output_format, tables::build_metric_table(&evaluation))
    }
}
