//! `pairlink metapaths`.

use anyhow::Result;
use clap::Args;
use pairlink::Run;

use crate::{
    args::{ModelArgs, ReadArgs},
    output::{Cell, OutputFormat, Table},
};

#[derive(Args)]
pub struct Metapaths {
    #[command(flatten)]
    model: ModelArgs,
    /// The maximum number of metapaths for each relation
    #[arg(long, value_name = "K", default_value_t = 5)]
    top: usize,
    /// Only for this relation
    #[arg(long, value_name = "NAME")]
    relation: Option<String>,
    #[command(flatten)]
    read: ReadArgs,
}

impl Metapaths {
    pub fn run(self, run: &Run, output_format: OutputFormat) -> Result<()> {
        let predictor = self.model.load_predictor(&self.read, self.read.to_graph_options(), run)?;
        let schema = predictor.graph().schema();
        let ranked =
            predictor.metapaths(self.relation.map(|name| schema.relation(&name)).transpose()?, self.top, run)?;

        if ranked.is_empty() {
            crate::output::print_note("note: no metapath between the sampled edges has a positive weight");
        }
        let header = schema.has_named_relations().then_some("relation").into_iter();
        let mut table = Table::new(output_format, header.chain(["metapath", "weight", "links", "non_links", "belief"]));
        for path in ranked {
            let names = path.relation.into_iter().chain([path.metapath]).map(Cell::from);
            let values = [path.weight, path.link_fraction, path.negative_fraction, path.mean_probability]
                .map(|value| Cell::Number(Some(value)));
            table.write_row(&Vec::from_iter(names.chain(values)))?;
        }
        table.finish()
    }
}
