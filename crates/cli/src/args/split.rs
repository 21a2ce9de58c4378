//! The flags that control how edges are held out.

use anyhow::Result;
use clap::Args;
use pairlink::{
    eval::{SplitOptions, Strategy},
    graph::Graph,
    sample::Negatives,
    workflow::{input, time},
};

use crate::{args::ReadArgs, output::StderrSink};

#[derive(Args)]
#[command(next_help_heading = "Holding out")]
pub struct HoldOutArgs {
    /// Hold out and predict only this relation; the others stay as context
    #[arg(long, value_name = "NAME")]
    pub relation: Option<String>,
    /// Never hold out an edge of a spanning forest, as the CONPI paper does; this inflates every method's metrics
    #[arg(long, conflicts_with_all = ["random", "by_time"])]
    keep_connected: bool,
    /// Hold out at random even if the edges have timestamps
    #[arg(long, conflicts_with = "by_time")]
    random: bool,
    /// The end of the training period: events at or after this time are for testing, and `train` leaves them out
    #[arg(long, value_name = "TIME", allow_negative_numbers = true)]
    pub cutoff: Option<String>,
}

impl HoldOutArgs {
    pub fn to_strategy(&self) -> Option<Strategy> {
        self.keep_connected.then_some(Strategy::KeepConnected).or(self.random.then_some(Strategy::Random))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Holding out")]
pub struct SplitArgs {
    #[command(flatten)]
    pub hold_out: HoldOutArgs,
    /// The fraction of the links held out for validation
    #[arg(long = "valid-share", value_name = "FRACTION", default_value_t = SplitOptions::default().valid)]
    #[arg(value_parser = parse_fraction, allow_negative_numbers = true)]
    valid_fraction: f64,
    /// The fraction of the links held out for testing
    #[arg(long = "test-share", value_name = "FRACTION", default_value_t = SplitOptions::default().test)]
    #[arg(value_parser = parse_fraction, allow_negative_numbers = true)]
    test_fraction: f64,
    /// How negatives are sampled: uniform, degree-matched, hard, corrupt-one-end, same-role or mixed
    #[arg(long, value_name = "STRATEGY", default_value_t = SplitOptions::default().negatives)]
    negatives: Negatives,
}

impl SplitArgs {
    /// Returns the options without the relation and the cutoff, which can be resolved only in a graph.
    pub fn to_options(&self) -> SplitOptions {
        SplitOptions {
            valid: self.valid_fraction,
            test: self.test_fraction,
            strategy: self.hold_out.to_strategy(),
            relation: None,
            negatives: self.negatives,
            cutoff: None,
        }
    }

    /// Returns the options for `graph`, and prints a note for each redundant relation.
    pub fn resolve_options(&self, graph: &Graph, read: &ReadArgs) -> Result<SplitOptions> {
        let cutoff = time::parse_cutoff(self.hold_out.cutoff.as_deref(), graph, read.to_graph_options().date_order)?;
        Ok(input::resolve_split_options(
            graph,
            self.hold_out.relation.as_deref(),
            SplitOptions { cutoff, ..self.to_options() },
            &StderrSink,
        )?)
    }
}

fn parse_fraction(text: &str) -> Result<f64> {
    let fraction = text.parse()?;
    anyhow::ensure!((0.0..=1.0).contains(&fraction), "must be from 0 to 1");
    Ok(fraction)
}
