//! `pairlink predict`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use console::{Term, measure_text_width};
use pairlink::{
    PairExplanation, Run, html,
    report::{self, PredictOptions, Prediction},
    workflow::{method::create_method, tables, time},
};

use crate::{
    args::{CalibrationArgs, MethodArgs, ReadArgs, SplitArgs, TextModelArgs},
    output::{self, Cell, OutputFormat, RankedLayout, StderrSink, Table, print_note, validate_output_paths},
};

#[derive(Args)]
pub struct Predict {
    /// An edge list, or - for standard input
    edges: PathBuf,
    /// The number of recommendations
    #[arg(long, value_name = "K", default_value_t = PredictOptions::default().top)]
    top: usize,
    /// Also save the model, which is fitted on every edge
    #[arg(long, short, value_name = "MODEL")]
    out: Option<PathBuf>,
    /// Also write the report as a self-contained HTML page, with curves and drawings
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    method: MethodArgs,
    #[command(flatten)]
    split: SplitArgs,
    #[command(flatten)]
    calibration: CalibrationArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    text: TextModelArgs,
}

impl Predict {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let mut inputs = self.read.list_input_files(Some(&self.edges));
        inputs.extend(self.method.settings.list_input_files()?);
        validate_output_paths(self.out.iter().chain(&self.html), &inputs)?;
        let method = create_method(&self.method.method, self.method.settings.load_settings()?, run, &StderrSink)?;
        let graph = self.text.add_vectors(self.read.read_graph(&self.edges, run)?.graph, run)?;
        let options = PredictOptions {
            split: self.split.resolve_options(&graph, &self.read)?,
            top: self.top,
            missing_fraction: self.calibration.missing_fraction,
            horizon: time::parse_horizon(self.calibration.horizon.as_deref(), &graph)?,
        };
        let prediction = report::predict(&graph, method, &options, run)?;

        if prediction.suggestions.is_empty() {
            print_note(format!(
                "note: {}",
                prediction.predictor.explain_empty_result(&pairlink::Request::top(self.top))
            ));
        }

        // Files are written first, because the consumer of standard output may close the pipe early.
        if let Some(path) = &self.out {
            prediction.predictor.save(path, run)?;
            print_note(format!("wrote {}", path.display()));
        }
        if let Some(path) = &self.html {
            output::write_html_page(
                path,
                &html::prediction_with_hints(&prediction, &self.edges.to_string_lossy(), output::render_hint),
            )?;
        }
        match output_format {
            OutputFormat::Json => output::print_json(&prediction),
            OutputFormat::Aligned => output::print_lines(format_report(
                &prediction,
                format_recommendations(&prediction, &prediction.suggestions),
            )),
            OutputFormat::Tsv => {
                format_report(&prediction, Vec::new()).iter().for_each(print_note);
                print_tsv(&prediction)
            }
        }
    }
}

/// Formats the report, with `recommendation_lines` as its list of recommendations.
fn format_report(prediction: &Prediction, recommendation_lines: Vec<String>) -> Vec<String> {
    let evaluation = &prediction.trial;
    let mut reverse_lines = Vec::new();
    if !prediction.reverse_suggestions.is_empty() {
        reverse_lines.push(Prediction::REVERSE_HEADING.to_owned());
        reverse_lines.extend(format_recommendations(prediction, &prediction.reverse_suggestions));
    }
    let paragraphs = [
        vec![evaluation.format_verdict()],
        vec![evaluation.format_headline()],
        Table::format_text_table(&evaluation.create_top_k_table()),
        Table::format_text_table(&evaluation.create_metrics_table()),
        evaluation.forecast.iter().flat_map(|forecast| Table::format_text_table(&forecast.create_table())).collect(),
        evaluation.list_warnings().iter().map(output::render_message).collect(),
        vec![
            "The most probable missing links, after refitting on the whole graph.".to_owned(),
            prediction.assumption(),
        ],
        recommendation_lines,
        reverse_lines,
        prediction.retrieval_recall.iter().map(ToString::to_string).collect(),
    ];
    paragraphs
        .into_iter()
        .filter(|paragraph| !paragraph.is_empty())
        .flat_map(|paragraph| [String::new()].into_iter().chain(paragraph))
        .collect()
}

/// Formats the recommendations without their scores. If the explanations exceed the terminal width as a column, each
/// gets its own line.
fn format_recommendations(prediction: &Prediction, explanations: &[PairExplanation]) -> Vec<String> {
    let schema = prediction.predictor.graph().schema();
    let format_table = |has_reason_column: bool| {
        let names = tables::build_recommendation_header(schema).into_iter().map(|(name, _)| name);
        let header = names.filter(|&name| name != "score").chain(has_reason_column.then_some("reason"));
        let mut layout = RankedLayout::new(&Vec::from_iter(header));
        let header = layout.header.clone();
        let rows = explanations.iter().map(|explanation| {
            let cells = tables::build_recommendation_row(schema, explanation.to_scored()).map(Cell::from_field);
            let cells = cells.filter(|cell| !matches!(cell, Cell::Score(_)));
            layout.arrange_row(
                None,
                &Vec::from_iter(cells.chain(has_reason_column.then(|| explanation.summary().into()))),
            )
        });
        Table::format_lines(header, rows)
    };
    let wide_lines = format_table(true);
    let (_, terminal_width) = Term::stdout().size();
    if wide_lines.iter().all(|line| measure_text_width(line) <= usize::from(terminal_width)) {
        return wide_lines;
    }
    let reason_lines = explanations.iter().map(|explanation| Some(format!("      {}", explanation.summary())));
    // The header has no explanation.
    let rows = format_table(false).into_iter().zip([None].into_iter().chain(reason_lines));
    rows.flat_map(|(line, reason_line)| [line].into_iter().chain(reason_line)).collect()
}

fn print_tsv(prediction: &Prediction) -> Result<()> {
    let schema = prediction.predictor.graph().schema();
    let names = tables::build_recommendation_header(schema).into_iter().map(|(name, _)| name);
    let mut table = Table::new(OutputFormat::Tsv, names.chain(["reason"]));
    for explanation in &prediction.suggestions {
        let cells = tables::build_recommendation_row(schema, explanation.to_scored()).map(Cell::from_field);
        table.write_row(&Vec::from_iter(cells.chain([explanation.summary().into()])))?;
    }
    table.finish()
}
