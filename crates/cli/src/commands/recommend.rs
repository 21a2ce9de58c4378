//! `pairlink recommend`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pairlink::{
    DEFAULT_LIST_LENGTH, Run,
    graph::read::Source,
    workflow::{
        input::{self, RecommendArgs},
        query, tables, time, update,
    },
};

use crate::{
    args::{ModelArgs, ReadArgs},
    output::{Cell, OutputFormat, RankedTable, StderrSink, print_note},
};

#[derive(Args)]
pub struct Recommend {
    #[command(flatten)]
    model: ModelArgs,
    /// The top K pairs of the whole graph, or of --node
    #[arg(long, value_name = "K", default_value_t = DEFAULT_LIST_LENGTH)]
    top: usize,
    /// The top K pairs of every node; an undirected pair may then appear twice
    #[arg(long, value_name = "K", conflicts_with = "top")]
    per_node: Option<usize>,
    /// Only the pairs of this node, by id or display name; may be repeated
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    node: Vec<String>,
    /// Recommend for a new node that is linked to this one; may be repeated
    #[arg(long, value_name = "NAME", allow_negative_numbers = true, conflicts_with_all = ["node", "as_target", "sources"])]
    neighbour: Vec<String>,
    /// The nodes of --node or --per-node are the targets, and the sources are ranked
    #[arg(long)]
    as_target: bool,
    /// Only from the nodes in this file's column `id`
    #[arg(long, value_name = "FILE")]
    sources: Option<PathBuf>,
    /// Only to the nodes in this file's column `id`
    #[arg(long, value_name = "FILE")]
    targets: Option<PathBuf>,
    /// Exclude the pairs whose reverse is an edge
    #[arg(long)]
    no_reverses: bool,
    /// Exclude these pairs, or the positives among them if they are labelled; may be repeated
    #[arg(long, value_name = "PAIRS")]
    exclude: Vec<PathBuf>,
    /// Only under this relation
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    /// Only from nodes of this type
    #[arg(long, value_name = "TYPE")]
    source_type: Option<String>,
    /// Only to nodes of this type
    #[arg(long, value_name = "TYPE")]
    target_type: Option<String>,
    /// Score every pair even on a large graph, which takes time quadratic in the node count
    #[arg(long)]
    exhaustive: bool,
    /// Forecast the events within this time after the last one, such as 30d; a model for another horizon is fitted again
    #[arg(long, value_name = "DURATION")]
    horizon: Option<String>,
    /// Also rank the pairs that have met [default horizon: the model's, or a tenth of the log]
    #[arg(long)]
    repeats: bool,
    #[command(flatten)]
    read: ReadArgs,
}

impl Recommend {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.model.load_predictor(&self.read, self.read.to_graph_options(), run)?;
        let Self {
            top,
            per_node,
            node: mut nodes,
            relation,
            source_type,
            target_type,
            exhaustive,
            repeats,
            as_target,
            ..
        } = self;
        let mut predictor =
            time::apply_horizon(&predictor, self.horizon.as_deref(), repeats, run, &StderrSink)?.unwrap_or(predictor);
        let top = per_node.is_none().then_some(top);
        if !self.neighbour.is_empty() {
            let name;
            (predictor, name) = update::add_query_node(&predictor, &self.neighbour, relation.as_deref(), run)?;
            nodes.push(name);
        }
        let read_ids = |path: &PathBuf| input::read_node_ids(path, &self.read.to_pair_options(), &StderrSink);
        let [sources, targets] = [&self.sources, &self.targets].map(|path| path.as_ref().map(read_ids).transpose());
        let arguments = RecommendArgs {
            top,
            per_node,
            nodes,
            sources: sources?,
            targets: targets?,
            as_target,
            excludes_reverses: self.no_reverses,
            relation,
            source_type,
            target_type,
            exhaustive,
            repeats,
        };
        let excluded_sources = self.exclude.iter().map(|path| Source::File(path));
        let request = query::prepare_request(
            &predictor,
            &arguments,
            excluded_sources,
            &self.read.to_pair_options(),
            &StderrSink,
        )?;

        let schema = predictor.graph().schema();
        let mut table = RankedTable::new(
            output_format,
            &Vec::from_iter(tables::build_recommendation_header(schema).into_iter().map(|(name, _)| name)),
        );
        let recall = query::stream_recommendations(&predictor, &request, run, &StderrSink, |scored| {
            table.write_row(
                request.find_list_node(scored.pair),
                &Vec::from_iter(tables::build_oriented_row(schema, scored).map(Cell::from_field)),
            )
        })?;
        table.finish()?;
        if let Some(recall) = recall {
            print_note(recall.to_string());
        }
        Ok(())
    }
}
