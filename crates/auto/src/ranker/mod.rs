//! The learned map from a pair's features to the log-odds that it is a held-out link.

mod adaptation;
mod base_override;
mod guard;
mod network;
mod stacking;
mod training;

use faer::MatRef;
use pairlink_core::{EarlyStopping, ModelReader, ModelWriter, Result, Run, train};
use pairlink_graph::Pair;
use pairlink_numeric::{FeatureScaler, dispatch_simd};
use rayon::prelude::*;

pub use self::training::compute_loss_and_derivative;
use self::{
    adaptation::Adaptation,
    network::{Activations, Shape},
    training::Training,
};
use crate::{
    examples::{Examples, ValidationData},
    settings::Auto,
};

/// The mean of a few small networks over scaled features, combined with what was learned from validation pairs.
#[derive(Debug)]
pub struct Ranker {
    scales: Vec<FeatureScaler>,
    shape: Shape,
    networks: Vec<Vec<f32>>,
    adaptation: Option<Adaptation>,
}

fn get_network_shape(settings: &Auto, feature_count: usize) -> Shape {
    Shape([feature_count, settings.hidden, settings.hidden.div_ceil(2), 1])
}

impl Ranker {
    /// Must be called on the thread pool of `run`.
    pub fn fit(mut examples: Examples, settings: &Auto, run: &Run) -> Result<Self> {
        const MAX_SAMPLE_SIZE: usize = 20_000;
        let feature_count = examples.feature_count;
        let stride = examples.len().div_ceil(MAX_SAMPLE_SIZE);
        let sample_column =
            |column: usize| Vec::from_iter(examples.values[column..].iter().step_by(feature_count * stride).copied());
        let mut scales: Vec<FeatureScaler> =
            (0..feature_count).into_par_iter().map(|column| FeatureScaler::fit(&sample_column(column))).collect();
        let list_rows = examples.query_lists.iter().flat_map(|lists| lists.values.chunks(feature_count));
        for row in examples.values.chunks(feature_count).chain(list_rows) {
            row.iter().zip(&mut scales).for_each(|(&value, scale)| scale.extend_range(value));
        }
        FeatureScaler::apply_to_rows(&scales, &mut examples.values);
        examples.query_lists.iter_mut().for_each(|lists| FeatureScaler::apply_to_rows(&scales, &mut lists.values));

        let shape = get_network_shape(settings, feature_count);
        let epochs = settings.epochs;
        let mut training = Training::new(shape, &examples, settings.networks, epochs, run);
        train("ranker", &mut training, EarlyStopping { max_epochs: epochs, patience: epochs }, run)?;
        Ok(Self { scales, shape, networks: training.into_networks(), adaptation: None })
    }

    /// Returns the number of inputs of each network.
    pub fn feature_count(&self) -> usize {
        self.scales.len()
    }

    /// Learns from validation pairs. Must be called on the thread pool of `run`.
    pub fn adapt(&mut self, data: &ValidationData, run: &Run) -> Result<()> {
        self.adaptation = Adaptation::fit(self, data, run)?;
        Ok(())
    }

    /// Scores `pairs`, whose features are `columns` in column-major order.
    pub fn score_columns(&self, columns: Vec<f32>, pairs: &[Pair]) -> Vec<f32> {
        let Some(adaptation) = &self.adaptation else { return self.score_base_columns(columns) };
        let inputs = adaptation.compute_inputs(self, columns, pairs);
        inputs.iter().map(|input| adaptation.stack.score(input)).collect()
    }

    /// Like [`score_columns`](Self::score_columns), without what was learned from validation pairs.
    pub fn score_base_columns(&self, mut columns: Vec<f32>) -> Vec<f32> {
        self.scale_columns(&mut columns);
        self.average_networks(&self.networks, &columns)
    }

    /// Scores the pairs whose features are `rows`, in row-major order and in parallel, without any adaptation.
    pub fn score_rows(&self, rows: &mut [f32]) -> Vec<f32> {
        const BATCH_SIZE: usize = 256;
        let feature_count = self.feature_count();
        FeatureScaler::apply_to_rows(&self.scales, rows);
        let score_batch = |rows: &[f32]| {
            self.average_outputs(
                &self.networks,
                MatRef::from_column_major_slice(rows, feature_count, rows.len() / feature_count),
            )
        };
        rows.par_chunks(BATCH_SIZE * feature_count).flat_map_iter(score_batch).collect()
    }

    fn scale_columns(&self, columns: &mut [f32]) {
        let pair_count = columns.len() / self.feature_count();
        dispatch_simd(
            #[inline(always)]
            || {
                for (column, scale) in columns.chunks_exact_mut(pair_count.max(1)).zip(&self.scales) {
                    column.iter_mut().for_each(|value| *value = scale.apply(*value));
                }
            },
        );
    }

    /// Returns the mean output of `networks` for each pair of the scaled `columns`.
    fn average_networks(&self, networks: &[Vec<f32>], columns: &[f32]) -> Vec<f32> {
        let pair_count = columns.len() / self.feature_count();
        self.average_outputs(networks, MatRef::from_row_major_slice(columns, self.feature_count(), pair_count))
    }

    /// Returns the mean output of `networks` for each column of `input`.
    fn average_outputs(&self, networks: &[Vec<f32>], input: MatRef<f32>) -> Vec<f32> {
        let mut scores = vec![0.0; input.ncols()];
        let mut activations = Activations::default();
        dispatch_simd(
            #[inline(always)]
            || {
                for weights in networks {
                    for (score, output) in scores.iter_mut().zip(self.shape.forward(weights, input, &mut activations)) {
                        *score += *output / networks.len() as f32;
                    }
                }
            },
        );
        scores
    }

    pub fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put("networks", &[self.networks.len(), self.shape.weight_count()], &self.networks.concat());
        file.put_json("scales", &self.scales)?;
        self.adaptation.iter().try_for_each(|adaptation| file.section("adaptation", |file| adaptation.save(file)))
    }

    /// Returns the number of features of the ranker in `file`.
    pub fn read_feature_count(file: &ModelReader) -> Result<usize> {
        Ok(file.get_json::<Vec<FeatureScaler>>("scales")?.len())
    }

    /// Reads a ranker of the features `column_names`.
    pub fn load(file: &ModelReader, settings: &Auto, column_names: &[String]) -> Result<Self> {
        let scales: Vec<FeatureScaler> = file.get_json("scales")?;
        if scales.len() != column_names.len() {
            return Err(file.create_error(format!(
                "feature count mismatch: the ranker expects {} features but its groups have {}",
                scales.len(),
                column_names.len()
            )));
        }
        let shape = get_network_shape(settings, scales.len());
        let weights: Vec<f32> = file.get("networks", &[settings.networks, shape.weight_count()])?;
        let networks = weights.chunks(shape.weight_count()).map(<[f32]>::to_vec).collect();
        let adaptation = Adaptation::load(&file.section("adaptation"), shape.weight_count(), column_names)?;
        Ok(Self { scales, shape, networks, adaptation })
    }
}
