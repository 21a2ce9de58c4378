//! `pairlink score`.

use anyhow::Result;
use clap::Args;
use pairlink::{Run, workflow::query};

use crate::{
    args::{PairArgs, ReadArgs},
    output::{Cell, OutputFormat, StderrSink, Table},
};

#[derive(Args)]
pub struct Score {
    #[command(flatten)]
    input: PairArgs,
    /// Adjust the probabilities for a set of pairs of which this fraction are links, such as 0.5
    #[arg(long, value_name = "P")]
    prior: Option<f64>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Score {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.input.load_predictor(&self.read, run)?;
        let source = self.input.to_pair_source(&self.read);
        let (input, scores) = query::score_pairs(&predictor, &source, self.prior, run, &StderrSink)?;

        let input_names = scores.rename_input_columns(&input.header).into_iter();
        let mut table =
            Table::new(output_format, input_names.chain(scores.header.iter().map(|(name, _)| name.clone())));
        let mut row = Vec::new();
        for row_index in 0..input.pairs.len() {
            row.clear();
            row.extend(input.cells(row_index).map(Cell::from));
            scores.for_each_field(row_index, |field| row.push(Cell::from_field(field)))?;
            table.write_row(&row)?;
        }
        table.finish()
    }
}
