//! The flags for calibration.

use clap::Args;
use pairlink::FitOptions;

#[derive(Args)]
#[command(next_help_heading = "Probabilities")]
pub struct CalibrationArgs {
    /// The fraction of true links that the graph is assumed to be missing; it changes probabilities, not scores
    #[arg(long, value_name = "FRACTION", default_value_t = FitOptions::DEFAULT_MISSING_FRACTION, value_parser = parse_fraction, allow_negative_numbers = true)]
    pub missing_fraction: f64,
    /// Forecast the events within this time after the last one, such as 30d or 12h, or a number in the file's unit
    #[arg(long, value_name = "DURATION", conflicts_with = "missing_fraction")]
    pub horizon: Option<String>,
}

fn parse_fraction(text: &str) -> anyhow::Result<f64> {
    let fraction = text.parse()?;
    FitOptions::validate_missing_fraction(fraction)?;
    Ok(fraction)
}
