//! `pairlink features`.

use anyhow::Result;
use clap::Args;
use pairlink::{
    Run,
    workflow::{query, tables},
};

use crate::{
    args::{PairArgs, ReadArgs},
    output::{Cell, OutputFormat, StderrSink, Table},
};

#[derive(Args)]
pub struct Features {
    #[command(flatten)]
    input: PairArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl Features {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.input.load_predictor(&self.read, run)?;
        let (input, features) =
            query::compute_pair_features(&predictor, &self.input.to_pair_source(&self.read), run, &StderrSink)?;
        let input_names =
            tables::rename_input_columns(&input.header, |name| features.names.iter().any(|other| other == name));
        let mut table = Table::new(output_format, input_names.into_iter().chain(features.names));
        for (row_index, values) in features.rows.into_iter().enumerate() {
            table.write_row(&Vec::from_iter(
                input.cells(row_index).map(Cell::from).chain(values.into_iter().map(Cell::Score)),
            ))?;
        }
        table.finish()
    }
}
