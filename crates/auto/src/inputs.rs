//! The models of other methods, whose scores are features.

use pairlink_core::{Model, ModelReader, ModelWriter, Part, Result, Run, Scorer, TrainSet};
use pairlink_graph::Graph;

/// A model for each of [`Auto::inputs`](crate::Auto::inputs).
pub struct InputModels(Vec<Box<dyn Model>>);

fn get_section_name(input_index: usize) -> String {
    format!("input{input_index}")
}

impl InputModels {
    pub fn fit(inputs: &[Part], data: &TrainSet, run: &Run) -> Result<Self> {
        inputs.iter().map(|input| input.method()?.fit_any(data, run)).collect::<Result<_>>().map(Self)
    }

    pub fn load(inputs: &[Part], file: &ModelReader, run: &Run) -> Result<Self> {
        let load_model =
            |(index, input): (usize, &Part)| input.method()?.load_any(&file.section(&get_section_name(index)), run);
        inputs.iter().enumerate().map(load_model).collect::<Result<_>>().map(Self)
    }

    pub fn save(&self, file: &mut ModelWriter) -> Result<()> {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(index, model)| file.section(&get_section_name(index), |file| model.save(file)))
    }

    pub fn bind<'a>(&'a self, graph: &'a Graph, run: &Run) -> Result<Vec<Box<dyn Scorer + 'a>>> {
        self.0.iter().map(|model| model.bind(graph, run)).collect()
    }
}
