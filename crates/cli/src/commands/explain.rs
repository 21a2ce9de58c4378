//! `pairlink explain`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pairlink::{
    NamedNode, PairExplanation, Run,
    format::{self, format_count, format_percent},
    html,
    workflow::query,
};

use crate::{
    args::{ModelArgs, ReadArgs},
    output::{self, Cell, OutputFormat, StderrSink, Table, print_note, validate_output_paths},
};

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    model: ModelArgs,
    /// The id or display name of the source node
    #[arg(value_name = "SOURCE", allow_negative_numbers = true)]
    source_id: String,
    /// The id or display name of the target node
    #[arg(value_name = "TARGET", allow_negative_numbers = true)]
    target_id: String,
    /// The relation, if the model predicts several [default: the most probable]
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    /// Also write the evidence as a self-contained HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Explain {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let mut inputs = self.read.list_input_files(self.model.graph.as_deref());
        inputs.push(self.model.model.clone());
        validate_output_paths(&self.html, &inputs)?;
        let predictor = self.model.load_predictor(&self.read, self.read.to_graph_options(), run)?;
        let relation = self.relation.as_deref();
        let explanation =
            query::explain_pair(&predictor, &self.source_id, &self.target_id, relation, run, &StderrSink)?;
        if let Some(path) = &self.html {
            output::write_html_page(path, &html::explanation(&predictor, &explanation))?;
        }
        print_note(format::describe_probability(&predictor, predictor.base_rate()));
        if output_format == OutputFormat::Json {
            output::print_json(&explanation)
        } else {
            output::print_lines(format_explanation(&explanation))
        }
    }
}

fn format_explanation(explanation: &PairExplanation) -> Vec<String> {
    /// The JSON output has all of the evidence.
    const MAX_EVIDENCE_ROWS: usize = 10;
    let format_node = |node: &NamedNode| {
        let id = node.name.as_ref().map(|_| format!("{}, ", node.id)).unwrap_or_default();
        format!("{} ({id}{})", node.label(), format_count(node.degree, "neighbour"))
    };
    let relation_suffix = explanation.relation.as_ref().map(|name| format!(", under {name}")).unwrap_or_default();
    let score_suffix = if explanation.impossible_reason.is_some() {
        String::new()
    } else {
        format!(", score {:?}", explanation.score)
    };
    let mut lines = vec![
        format!("{} and {}{relation_suffix}", format_node(&explanation.source), format_node(&explanation.target)),
        format!("Probability {}{score_suffix}: {}", format_percent(explanation.probability), explanation.summary()),
    ];
    lines.extend(explanation.describe_known_status());

    if !explanation.evidence.is_empty() {
        let rows = explanation.evidence.iter().take(MAX_EVIDENCE_ROWS);
        let rows = rows
            .map(|evidence| [Cell::Score(evidence.strength), evidence.kind.name().into(), evidence.describe().into()]);
        lines.push(String::new());
        lines.extend(Table::format_lines(["strength", "evidence", "path"], rows));
    }
    if !explanation.factors.is_empty() {
        let rows = explanation.factors.iter();
        let rows =
            rows.map(|factor| [Cell::FormattedNumber(format!("{:+.2}", factor.effect)), factor.name.as_str().into()]);
        lines.push(String::new());
        lines.extend(Table::format_lines(["effect", "on the score, relative to the baseline pair"], rows));
    }
    lines
}
