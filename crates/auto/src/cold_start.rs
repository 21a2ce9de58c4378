//! The ranker of the pairs in which a node has no edges.

use std::sync::Arc;

use pairlink_core::{ModelReader, ModelWriter, Result, Run, TrainSet};

use crate::{
    examples::{Examples, Target, sample_cold_start_examples},
    explain::compute_baseline_features,
    features::{FeatureSet, GraphFeatures},
    ranker::{Ranker, compute_loss_and_derivative},
    scorer::BoundRanker,
    settings::Auto,
};

const BASELINE_ENTRY: &str = "baseline";
/// With fewer links of hidden nodes than this, the main ranker scores every pair.
const MIN_LINK_COUNT: usize = 20;
/// Without evidence, a node without edges is assumed to lack as many links as a hold-out of a tenth takes from others.
const PRIOR_OFFSET: f32 = -2.3;
/// Even if no such node ever gained a link, its best matches can still be recommended.
const MIN_OFFSET: f32 = -4.6;

/// A ranker that is trained on hidden nodes, on the features that such nodes have.
#[derive(Debug)]
pub struct ColdStartRanker {
    pub feature_set: Arc<FeatureSet>,
    /// Its bias makes its scores comparable with those of the main ranker.
    pub ranker: Ranker,
    /// The Shapley baseline: the median features of a random negative.
    pub baseline_features: Vec<f32>,
}

impl ColdStartRanker {
    /// Returns `None` if no group of `feature_set` has evidence on nodes without edges, or if the graph is too small.
    /// Must be called on the thread pool of `run`.
    pub fn fit(settings: &Auto, data: &TrainSet, feature_set: &FeatureSet, run: &Run) -> Result<Option<Self>> {
        let Some(feature_set) = feature_set.select_cold_start_groups()?.map(Arc::new) else { return Ok(None) };
        let mut examples = sample_cold_start_examples(settings, data, &feature_set, run)?;
        if examples.targets.iter().filter(|target| target.is_link).count() < MIN_LINK_COUNT {
            return Ok(None);
        }
        let baseline_features =
            compute_baseline_features(&std::mem::take(&mut examples.baseline_rows), examples.feature_count);
        let ranker = Ranker::fit(examples, settings, run)?;
        Ok(Some(Self { feature_set, ranker, baseline_features }))
    }

    pub fn bind(&self, features: GraphFeatures) -> BoundRanker<'_> {
        BoundRanker {
            features,
            input_scorers: Vec::new(),
            ranker: &self.ranker,
            baseline_features: &self.baseline_features,
        }
    }

    /// Scores the cold pairs among `examples`, which have the columns of `main_set`.
    pub fn score_examples(&self, examples: &Examples, main_set: &FeatureSet) -> Result<Vec<ScoredExample>> {
        let degree_columns = [main_set.find_column("first_degree")?, main_set.find_column("second_degree")?];
        let is_cold = |&index: &usize| degree_columns.iter().any(|&column| examples.get_row(index)[column] == 0.0);
        let indices = Vec::from_iter((0..examples.len()).filter(is_cold));
        let mut columns = Vec::new();
        for name in &self.feature_set.columns.names {
            let column = main_set.find_column(name)?;
            columns.extend(indices.iter().map(|&index| examples.get_row(index)[column]));
        }
        let missing_per_held_out = examples.missing_per_held_out;
        let create_example = |(score, index): (f32, usize)| ScoredExample {
            score,
            target: examples.targets[index],
            missing_per_held_out,
        };
        Ok(self.ranker.score_base_columns(columns).into_iter().zip(indices).map(create_example).collect())
    }

    /// Shifts the scores so that they are the log-odds of being a held-out link, as those of the main ranker are.
    /// `examples` show how many links the nodes without edges gain in this graph, which may be none at all.
    pub fn fit_offset(&mut self, examples: &[ScoredExample]) {
        let compute_derivative = |offset: f32| {
            let derivatives = examples.iter().map(|&ScoredExample { score, target, missing_per_held_out }| {
                compute_loss_and_derivative(score + offset, target.is_link, target.offset, missing_per_held_out).1
            });
            derivatives.map(f64::from).sum::<f64>() + f64::from(offset - PRIOR_OFFSET)
        };
        let mut bounds = [MIN_OFFSET, 0.0];
        for _ in 0..12 {
            let middle = bounds[0].midpoint(bounds[1]);
            bounds[usize::from(compute_derivative(middle) > 0.0)] = middle;
        }
        self.ranker.add_bias(bounds[0]);
    }

    pub fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put_list(BASELINE_ENTRY, &self.baseline_features);
        self.ranker.save(file)
    }

    /// Returns `None` if `file` is empty.
    pub fn load(file: &ModelReader, settings: &Auto, main_set: &FeatureSet) -> Result<Option<Self>> {
        if file.is_empty() {
            return Ok(None);
        }
        let create_error = || file.create_error("it has a cold-start ranker, but no feature group for it");
        let feature_set = main_set.select_cold_start_groups()?.ok_or_else(create_error)?;
        let ranker = Ranker::load(file, settings, &feature_set.columns.names)?;
        let baseline_features = file.get(BASELINE_ENTRY, &[ranker.feature_count()])?;
        Ok(Some(Self { feature_set: feature_set.into(), ranker, baseline_features }))
    }
}

/// An example of the main ranker with its cold-start score.
#[derive(Clone, Copy)]
pub struct ScoredExample {
    score: f32,
    target: Target,
    missing_per_held_out: f32,
}
