//! `pairlink compare`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use pairlink::{
    DEFAULT_LIST_LENGTH, Run, SplitFolder,
    graph::read::Source,
    html, registry,
    report::{CompareOptions, Comparison},
    workflow::{
        compare::{CompareData, compare_methods},
        input,
        method::create_methods,
        tables,
    },
};
use serde_json::Value;

use crate::{
    args::{ReadArgs, SettingArgs, SplitArgs, TextModelArgs, parse_value_list},
    output::{self, OutputFormat, StderrSink, Table, validate_output_paths},
};

#[derive(Args)]
pub struct Compare {
    /// An edge list, which is split for each run, or a directory like those that `split` writes
    #[arg(value_name = "EDGES_OR_SPLIT_DIR")]
    input: PathBuf,
    /// The methods; degree is always added. Give one a setting with --set METHOD.KEY=VALUE
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', default_value = registry::default_method().name())]
    methods: Vec<String>,
    /// Try each value of a setting, and test the one that is best on the validation pairs; may be repeated
    #[arg(long, value_name = "KEY=A,B,C", value_parser = parse_value_list)]
    grid: Vec<(String, Vec<Value>)>,
    /// Compare on these labels, which are split for each run, instead of the edges
    #[arg(long, value_name = "PAIRS", conflicts_with_all = ["keep_connected", "random", "negatives"])]
    labels: Option<PathBuf>,
    /// The number of seeds
    #[arg(long, value_name = "N", default_value_t = CompareOptions::default().runs)]
    runs: usize,
    /// The length of each node's list, for recall_at_K; 0 skips it
    #[arg(long, value_name = "K", default_value_t = DEFAULT_LIST_LENGTH)]
    per_node: usize,
    /// Also rank each link among all candidates, for mrr
    #[arg(long)]
    ranking: bool,
    /// Also write the comparison as a self-contained HTML page, with curves
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    settings: SettingArgs,
    #[command(flatten)]
    split: SplitArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    text: TextModelArgs,
}

impl Compare {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let mut inputs = self.read.list_input_files(Some(&self.input));
        inputs.extend(
            SplitFolder::present(&self.input)
                .into_iter()
                .chain(self.labels.clone())
                .chain(self.settings.list_input_files()?),
        );
        validate_output_paths(&self.html, &inputs)?;
        let comparison = self.run_comparison(run)?;
        if let Some(path) = &self.html {
            output::write_html_page(path, &html::comparison(&comparison, &self.input.to_string_lossy()))?;
        }
        match output_format {
            OutputFormat::Json => output::print_json(&comparison),
            OutputFormat::Aligned => output::print_lines(Table::format_text_table(&comparison.create_table())),
            OutputFormat::Tsv => Table::print(
                output_format,
                tables::build_comparison_table(
                    comparison.methods.iter().map(|result| (result.method, &result.metrics[..])),
                ),
            ),
        }
    }

    fn run_comparison(&self, run: &Run) -> Result<Comparison> {
        let methods = create_methods(&self.methods, self.settings.load_settings()?, &self.grid, run, &StderrSink)?;
        let options = CompareOptions {
            runs: self.runs,
            split: self.split.to_options(),
            per_node: Some(self.per_node).filter(|&length| length > 0),
            ranking: self.ranking,
            selects_settings: !self.grid.is_empty(),
        };
        let relation = self.split.hold_out.relation.as_deref();
        let cutoff = self.split.hold_out.cutoff.as_deref().map(|text| (text, self.read.to_graph_options().date_order));
        let compare_on =
            |data: CompareData| Ok(compare_methods(data, &methods, relation, cutoff, &options, run, &StderrSink)?);
        if self.input.is_dir() {
            ensure!(self.labels.is_none(), "--labels needs an edge list, but {} is a directory", self.input.display());
            let mut split = input::read_split_directory(
                &self.input,
                self.read.get_node_vectors(),
                &self.read.to_graph_options(),
                &StderrSink,
            )?;
            split.train = self.text.add_vectors(split.train, run)?;
            compare_on(CompareData::Split(&split))
        } else {
            let labels = self.labels.as_deref().map(Source::File);
            let (graph, labels) =
                self.read.to_graph_source(&self.input).read_with_labels(labels, relation, run, &StderrSink)?;
            compare_on(CompareData::from_graph(&self.text.add_vectors(graph, run)?, labels.as_ref()))
        }
    }
}
