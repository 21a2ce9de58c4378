//! `pairlink train`.

use std::{path::PathBuf, time::Instant};

use anyhow::Result;
use clap::Args;
use pairlink::{Error, Run, core::AtomicFile, graph::read::Source, workflow::train::TrainArgs};
use serde_json::json;

use crate::{
    args::{CalibrationArgs, HoldOutArgs, MethodArgs, ReadArgs, TextModelArgs},
    interrupt::{self, Interrupted},
    output::{self, OutputFormat, StderrSink, print_note, validate_output_paths},
};

#[derive(Args)]
pub struct Train {
    /// An edge list, or - for standard input
    edges: PathBuf,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    out: PathBuf,
    /// Learn these ordered pairs instead of the edges; they may have a column `class`, and a column `label` of 1 or 0
    #[arg(long, value_name = "PAIRS", conflicts_with_all = ["keep_connected", "random"])]
    labels: Option<PathBuf>,
    /// Pairs for early stopping and calibration, never edges [default: held out of the edges or labels until a final refit]
    #[arg(long, value_name = "PAIRS", conflicts_with_all = ["keep_connected", "random"])]
    valid: Option<PathBuf>,
    #[command(flatten)]
    method: MethodArgs,
    #[command(flatten)]
    hold_out: HoldOutArgs,
    #[command(flatten)]
    calibration: CalibrationArgs,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    text: TextModelArgs,
}

impl Train {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let mut inputs = self.read.list_input_files(Some(&self.edges));
        inputs.extend(self.valid.iter().chain(&self.labels).cloned().chain(self.method.settings.list_input_files()?));
        validate_output_paths([&self.out], &inputs)?;
        let arguments = TrainArgs {
            graph: self.read.to_graph_source(&self.edges),
            text_model: self.text.text_model.as_deref(),
            labels: self.labels.as_deref().map(Source::File),
            valid: self.valid.as_deref().map(Source::File),
            method: &self.method.method,
            settings: self.method.settings.load_settings()?,
            relation: self.hold_out.relation.as_deref(),
            strategy: self.hold_out.to_strategy(),
            missing_fraction: self.calibration.missing_fraction,
            horizon: self.calibration.horizon.as_deref(),
            cutoff: self.hold_out.cutoff.as_deref(),
        };
        let job = arguments.prepare_job(run, &StderrSink)?;

        let start = Instant::now();
        interrupt::enable_graceful_stop(run)?;
        let predictor = match job.fit(run) {
            Err(Error::Cancelled) => {
                print_note("interrupted before training began, so there is nothing to save");
                return Err(Interrupted.into());
            }
            result => result?,
        };
        let seconds = start.elapsed().as_secs_f64();
        let method = predictor.method();
        // A signal can also arrive during serialization, so the output path is chosen afterwards.
        let bytes = predictor.to_bytes(run)?;
        if run.is_stopping() || run.begin_graceful_stop() {
            let path = interrupt::find_unused_path(&self.out);
            AtomicFile::write(&path, &bytes)?;
            print_note(format!(
                "interrupted after {seconds:.1} s, and wrote the best model so far to {}",
                path.display()
            ));
            return Err(Interrupted.into());
        }
        AtomicFile::write(&self.out, &bytes)?;
        print_note(format!("trained {} in {seconds:.1} s and wrote {}", method.name(), self.out.display()));
        if output_format == OutputFormat::Json {
            output::print_json(&json!({
                "method": method.name(),
                "settings": method.settings(),
                "missing_fraction": predictor.missing_fraction(),
                "base_rate": predictor.base_rate(),
                "train_seconds": seconds,
            }))?;
        }
        Ok(())
    }
}
