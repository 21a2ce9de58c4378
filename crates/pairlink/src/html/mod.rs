//! Reports as HTML pages. Each is one file with inline SVG, and has no scripts or external resources.
//!
//! ```
//! use pairlink::{FitOptions, Predictor, Run, graph::Graph, html, registry};
//!
//! let ring = (0..40).flat_map(|node| [1, 2].map(|step| (format!("n{node}"), format!("n{}", (node + step) % 40))));
//! let method = registry::method("jaccard", &Default::default())?;
//! let run = Run::new(0);
//! let predictor = Predictor::fit(&Graph::from_edges(ring)?, method, &FitOptions::default(), &run)?;
//! let explanation = predictor.explain(predictor.pair("n0", "n4", None)?, &run)?;
//! assert!(html::explanation(&predictor, &explanation).contains("n2"));
//! # Ok::<(), pairlink::Error>(())
//! ```

mod captions;
mod card;
mod chart;
mod drawing;
mod text_layout;

use askama::Template;
use pairlink_core::Method;
use pairlink_graph::Hint;
use pairlink_heuristics::Degree;

use self::{card::Card, chart::Chart};
use crate::{
    PairExplanation, Predictor,
    format::{describe_probability, format_count, format_percent},
    report::{Comparison, Prediction, TextTable},
};

/// Renders the page for the `explanation` of one pair, which must come from `predictor`.
///
/// # Panics
///
/// Panics if `explanation` has a node that is not in the graph of `predictor`.
pub fn explanation(predictor: &Predictor, explanation: &PairExplanation) -> String {
    let page = ExplanationPage {
        title: format!("{} and {}", explanation.source.label(), explanation.target.label()),
        method: predictor.method().name(),
        probability_definition: describe_probability(predictor, predictor.base_rate()),
        card: Card::new(predictor.graph(), explanation),
    };
    page.to_string()
}

/// Renders the page for `prediction`, with `graph_name` in its title.
pub fn prediction(prediction: &Prediction, graph_name: &str) -> String {
    prediction_with_hints(prediction, graph_name, Hint::to_string)
}

/// Renders the same page as [`prediction`], with each hint rendered by `render_hint`.
pub fn prediction_with_hints(prediction: &Prediction, graph_name: &str, render_hint: fn(&Hint) -> String) -> String {
    /// Later recommendations are listed without a drawing, to limit the page's size.
    const MAX_DRAWINGS: usize = 50;
    let graph = prediction.predictor.graph();
    let holdout = &prediction.trial;
    let test = &holdout.test;
    let (drawn_recommendations, undrawn_recommendations) =
        prediction.suggestions.split_at(MAX_DRAWINGS.min(prediction.suggestions.len()));
    let methods = [(test.method, &test.figures), ("degree baseline", &test.baseline)];
    let mut charts = Vec::from(Chart::plot_curves(&methods, 1));
    charts.extend(Chart::plot_scores("Scores", &test.figures));
    let page = PredictionPage {
        title: format!("Missing links in {graph_name}"),
        graph_size: format!(
            "{} and {}",
            format_count(graph.node_count(), "node"),
            format_count(graph.edge_count(), "edge")
        ),
        is_directed: graph.schema().has_directed_relations(),
        headline: holdout.format_headline(),
        warnings: holdout.list_warnings().iter().map(|warning| warning.render(render_hint)).collect(),
        tables: [holdout.create_top_k_table(), holdout.create_metrics_table()]
            .into_iter()
            .chain(holdout.forecast.iter().map(|forecast| forecast.create_table()))
            .collect(),
        cards: drawn_recommendations.iter().map(|explanation| Card::new(graph, explanation)).collect(),
        prediction,
        charts,
        undrawn_recommendations,
    };
    page.to_string()
}

/// Renders the page for `comparison`, with `graph_name` in its title.
pub fn comparison(comparison: &Comparison, graph_name: &str) -> String {
    let first_runs = Vec::from_iter(comparison.methods.iter().map(|results| (results.method, &results.first_run)));
    let baseline_index = first_runs.iter().position(|&(name, _)| name == Degree::NAME).unwrap_or(first_runs.len());
    let page = ComparisonPage {
        title: format!("Methods compared on {graph_name}"),
        table: comparison.create_table(),
        notes: comparison.list_notes(),
        curve_charts: Chart::plot_curves(&first_runs, baseline_index),
        histograms: first_runs.iter().flat_map(|&(name, metrics)| Chart::plot_scores(name, metrics)).collect(),
    };
    page.to_string()
}

/// Formats the probability of `explanation` as a percentage, for the templates.
fn format_probability(explanation: &PairExplanation) -> String {
    format_percent(explanation.probability)
}

#[derive(Template)]
#[template(path = "explanation.html")]
struct ExplanationPage<'a> {
    title: String,
    method: &'a str,
    probability_definition: String,
    card: Card<'a>,
}

#[derive(Template)]
#[template(path = "prediction.html")]
struct PredictionPage<'a> {
    title: String,
    graph_size: String,
    is_directed: bool,
    prediction: &'a Prediction,
    headline: String,
    warnings: Vec<String>,
    tables: Vec<TextTable>,
    charts: Vec<Chart>,
    cards: Vec<Card<'a>>,
    undrawn_recommendations: &'a [PairExplanation],
}

#[derive(Template)]
#[template(path = "comparison.html")]
struct ComparisonPage {
    title: String,
    table: TextTable,
    notes: Vec<String>,
    curve_charts: [Chart; 2],
    histograms: Vec<Chart>,
}
