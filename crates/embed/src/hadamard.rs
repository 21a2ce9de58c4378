//! A link predictor on any node vectors.

use pairlink_core::{
    Cost, EarlyStopping, Error, Learner, Model, ModelReader, ModelWriter, Result, Run, TrainSet, VectorSource, Vectors,
    train,
};
use pairlink_graph::{Graph, LabelledPairs, Pair};
use pairlink_numeric::{compute_adagrad_rate, prefetch};
use pairlink_sample::{NegativeSampler, Negatives};
use pulp::{Simd, WithSimd};
use rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::{are_all_finite, cache::MAX_CACHED_NODES};

/// A logistic regression on the Hadamard product of two nodes' vectors, with separate weights for each relation.
///
/// Each vector is normalised and then scaled to the fourth root of its node's degree. Scores are symmetric, unless the
/// model is trained on labels: then it also has linear terms for each endpoint's vector, which capture direction.
#[derive(Clone, Debug)]
pub struct HadamardRegression {
    vectors: Vectors,
    /// Whether the model has linear terms for each endpoint's vector.
    is_ordered: bool,
    /// For each relation: a weight for each dimension, the bias and, if `is_ordered`, the weights for each endpoint.
    weights: Vec<f32>,
}

/// Returns the number of weights of each relation.
#[inline(always)]
fn count_relation_weights(dim: usize, is_ordered: bool) -> usize {
    if is_ordered { 3 * dim + 1 } else { dim + 1 }
}

const EARLY_STOPPING: EarlyStopping = EarlyStopping { max_epochs: 5, patience: 2 };
/// The number of positives in a step. An epoch samples about as many as there are, and has at least one step.
const POSITIVES_PER_STEP: usize = 4096;
/// On a large graph, the few weights converge without a pass over every edge. An epoch then has at most this many
/// steps, or four for each relation.
const MAX_STEPS_PER_EPOCH: usize = 64;
/// The number of pairs by which prefetching runs ahead.
const PREFETCH_DISTANCE: usize = 4;
/// AdaGrad's learning rate, which suits features of about unit magnitude.
const LEARNING_RATE: f32 = 0.05;

impl HadamardRegression {
    /// Computes vectors with `source`, and fits the regression to the positives of `data` and sampled negatives.
    ///
    /// # Errors
    ///
    /// Returns an error if `data` has no positive or no negative to sample, if `source` fails, if training diverges, or
    /// if `run` is cancelled.
    pub fn fit(source: &dyn VectorSource, data: &TrainSet, run: &Run) -> Result<Self> {
        let positives = data.positives();
        let negative_sampler = NegativeSampler::for_training(data, Negatives::Uniform)?;
        if positives.is_empty() {
            return Err(Error::Data("there is no edge to learn from".into()));
        }
        let mut vectors = source.vectors(data.graph, run)?;
        run.check_cancelled()?;
        // Embeddings normalise degree away, although it predicts links, so the vector norms restore it.
        vectors.normalise();
        let dim = vectors.dim();
        for (row, node) in vectors.values_mut().chunks_exact_mut(dim).zip(data.graph.nodes()) {
            let norm = (data.graph.degree(node) as f32).sqrt().sqrt();
            row.iter_mut().for_each(|value| *value *= norm);
        }
        let sum_of_squares: f64 = vectors.values().iter().map(|&value| f64::from(value).powi(2)).sum();
        if sum_of_squares > 0.0 {
            let scale = (vectors.values().len() as f64 / sum_of_squares).sqrt();
            vectors.values_mut().iter_mut().for_each(|value| *value = (f64::from(*value) * scale) as f32);
        }
        let is_ordered = data.labels.is_some();
        let weights = vec![0.0; data.graph.schema().relations().len() * count_relation_weights(dim, is_ordered)];
        let square_sums = vec![1e-6; weights.len()];
        let model = Self { vectors, is_ordered, weights };
        let mut learner =
            AdaGradLearner { model, square_sums, positives, negative_sampler, graph: data.graph, valid: data.valid };
        train("logistic regression", &mut learner, EARLY_STOPPING, run)?;
        Ok(learner.model)
    }

    /// Loads the model that [`Model::save`] wrote for vectors of dimension `dim`.
    ///
    /// # Errors
    ///
    /// Returns an error if an entry of `file` is missing, does not match `dim`, or has a value that is not finite.
    pub fn load(file: &ModelReader, dim: usize) -> Result<Self> {
        let vectors = file.vectors("vectors")?;
        let weights = file.get_list::<f32>("weights")?;
        let is_ordered = file.get_json("ordered")?;
        if vectors.dim() != dim
            || weights.is_empty()
            || !weights.len().is_multiple_of(count_relation_weights(dim, is_ordered))
        {
            return Err(
                file.create_error(format!("its vectors and weights are not of size {dim}, the dim in its settings"))
            );
        }
        if !(are_all_finite(vectors.values()) && are_all_finite(&weights)) {
            return Err(file.create_error("it has a value that is not finite"));
        }
        Ok(Self { vectors, is_ordered, weights })
    }

    /// Returns the rescaled node vectors, whose values have a mean square of 1.
    pub fn vectors(&self) -> &Vectors {
        &self.vectors
    }

    #[inline(always)]
    fn get_relation_stride(&self) -> usize {
        count_relation_weights(self.vectors.dim(), self.is_ordered)
    }

    #[inline(always)]
    fn prefetch_rows(&self, pair: Option<&Pair>) {
        if let Some(pair) = pair {
            prefetch(self.vectors.row(pair.source));
            prefetch(self.vectors.row(pair.target));
        }
    }

    #[inline(always)]
    fn compute_logit<S: Simd>(&self, simd: S, pair: Pair) -> f32 {
        let dim = self.vectors.dim();
        let weights = &self.weights[pair.relation.index() * self.get_relation_stride()..][..self.get_relation_stride()];
        let (source, source_tail) = S::as_simd_f32s(self.vectors.row(pair.source));
        let (target, target_tail) = S::as_simd_f32s(self.vectors.row(pair.target));
        let (product_weights, weight_tail) = S::as_simd_f32s(&weights[..dim]);
        let mut total = simd.splat_f32s(0.0);
        for ((&source, &target), &weight) in source.iter().zip(target).zip(product_weights) {
            total = simd.mul_add_e_f32s(simd.mul_f32s(source, target), weight, total);
        }
        let mut tail_sum: f32 = source_tail
            .iter()
            .zip(target_tail)
            .zip(weight_tail)
            .map(|((source, target), weight)| source * target * weight)
            .sum();
        for (node, weights) in [pair.source, pair.target].into_iter().zip(weights[dim + 1..].chunks_exact(dim)) {
            let (values, value_tail) = S::as_simd_f32s(self.vectors.row(node));
            let (weights, weight_tail) = S::as_simd_f32s(weights);
            for (&value, &weight) in values.iter().zip(weights) {
                total = simd.mul_add_e_f32s(value, weight, total);
            }
            tail_sum += value_tail.iter().zip(weight_tail).map(|(value, weight)| value * weight).sum::<f32>();
        }
        simd.reduce_sum_f32s(total) + tail_sum + weights[dim]
    }
}

impl Model for HadamardRegression {
    fn score(&self, _: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        const CHUNK_SIZE: usize = 4096;
        let node_count = self.vectors.node_count();
        let relation_count = self.weights.len() / self.get_relation_stride();
        if pairs
            .iter()
            .any(|pair| pair.sorted_endpoints().1.index() >= node_count || pair.relation.index() >= relation_count)
        {
            return Err(Error::Unsupported(
                "an embedding has no vector for a node or relation that it was not trained on".into(),
            ));
        }
        let mut scores = vec![0.0; pairs.len()];
        run.install(|| {
            scores.par_chunks_mut(CHUNK_SIZE).zip(pairs.par_chunks(CHUNK_SIZE)).try_for_each(|(scores, pairs)| {
                run.check_cancelled().map(|()| pulp::Arch::new().dispatch(ScoreKernel { model: self, pairs, scores }))
            })
        })?;
        Ok(scores)
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put_vectors("vectors", &self.vectors);
        file.put_list("weights", &self.weights);
        file.put_json("ordered", &self.is_ordered)
    }
}

struct ScoreKernel<'a> {
    model: &'a HadamardRegression,
    pairs: &'a [Pair],
    scores: &'a mut [f32],
}

impl WithSimd for ScoreKernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        for (index, (scores, &pair)) in self.scores.iter_mut().zip(self.pairs).enumerate() {
            self.model.prefetch_rows(self.pairs.get(index + PREFETCH_DISTANCE));
            *scores = self.model.compute_logit(simd, pair);
        }
    }
}

struct AdaGradLearner<'a> {
    model: HadamardRegression,
    /// The sum of each weight's squared gradients.
    square_sums: Vec<f32>,
    positives: Vec<Pair>,
    negative_sampler: NegativeSampler,
    graph: &'a Graph,
    valid: Option<&'a LabelledPairs>,
}

impl Learner for AdaGradLearner<'_> {
    type Snapshot = Vec<f32>;

    fn steps_per_epoch(&self) -> usize {
        let step_count = self.positives.len().div_ceil(POSITIVES_PER_STEP);
        let relation_count = self.graph.schema().relations().len();
        if self.graph.node_count() > MAX_CACHED_NODES {
            step_count.min(MAX_STEPS_PER_EPOCH.max(4 * relation_count))
        } else {
            step_count
        }
    }

    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32> {
        let mut rng = run.rng("logistic regression", epoch as u64, step as u64);
        let mut samples = Vec::new();
        for _ in 0..POSITIVES_PER_STEP {
            let &positive = self.positives.choose(&mut rng).expect("fit rejects a training set without positives");
            samples.push((positive, 1.0));
            samples.extend(self.negative_sampler.sample(positive, &mut rng).map(|negative| (negative, -1.0)));
        }
        Ok(pulp::Arch::new().dispatch(TrainKernel {
            model: &mut self.model,
            square_sums: &mut self.square_sums,
            samples: &samples,
        }))
    }

    fn validate(&mut self, run: &Run) -> Result<Option<f64>> {
        let compute_auc = |valid: &LabelledPairs| {
            pairlink_eval::auc(&self.model.score(self.graph, valid.pairs(), run)?, valid.labels())
        };
        self.valid.map(compute_auc).transpose()
    }

    fn snapshot(&self) -> Vec<f32> {
        self.model.weights.clone()
    }

    fn restore(&mut self, weights: Vec<f32>) {
        self.model.weights = weights;
    }
}

/// A training step on pairs labelled ±1. Dispatching it updates the weights for each pair in order, and returns the
/// mean loss.
struct TrainKernel<'a> {
    model: &'a mut HadamardRegression,
    square_sums: &'a mut [f32],
    samples: &'a [(Pair, f32)],
}

impl WithSimd for TrainKernel<'_> {
    type Output = f32;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f32 {
        let dim = self.model.vectors.dim();
        let stride = self.model.get_relation_stride();
        let mut loss = 0.0;
        let update_weight = |weight: &mut f32, square_sums: &mut f32, gradient: f32| {
            *weight -= compute_adagrad_rate(square_sums, gradient * gradient, LEARNING_RATE * gradient);
        };
        for (index, &(pair, label)) in self.samples.iter().enumerate() {
            self.model.prefetch_rows(self.samples.get(index + PREFETCH_DISTANCE).map(|(pair, _)| pair));
            let margin = label * self.model.compute_logit(simd, pair);
            loss += (-margin.abs()).exp().ln_1p() - margin.min(0.0);
            let logit_gradient = -label / (1.0 + margin.exp());
            let offset = pair.relation.index() * stride;
            let weights = &mut self.model.weights[offset..][..stride];
            let square_sums = &mut self.square_sums[offset..][..stride];
            let value_pairs = self.model.vectors.row(pair.source).iter().zip(self.model.vectors.row(pair.target));
            for ((weight, square_sums), (source, target)) in weights.iter_mut().zip(&mut *square_sums).zip(value_pairs)
            {
                update_weight(weight, square_sums, logit_gradient * source * target);
            }
            update_weight(&mut weights[dim], &mut square_sums[dim], logit_gradient);
            let endpoint_weights =
                weights[dim + 1..].chunks_exact_mut(dim).zip(square_sums[dim + 1..].chunks_exact_mut(dim));
            for (node, (weights, square_sums)) in [pair.source, pair.target].into_iter().zip(endpoint_weights) {
                for ((weight, square_sums), value) in
                    weights.iter_mut().zip(square_sums).zip(self.model.vectors.row(node))
                {
                    update_weight(weight, square_sums, logit_gradient * value);
                }
            }
        }
        loss / self.samples.len() as f32
    }
}

/// Implements `Method`, scored by a [`HadamardRegression`], for a [`VectorSource`] that has a field `dim` and a method
/// `validate_settings`.
macro_rules! impl_embedding_method {
    ($source:ty, $name:literal, $summary:literal $(, paper_preset: $preset:expr)?) => {
        impl pairlink_core::Method for $source {
            const NAME: &'static str = $name;
            const SUMMARY: &'static str = $summary;
            const SCORES_NEW_NODES: bool = false;
            const LABELS: pairlink_core::LabelSupport = pairlink_core::LabelSupport::Learns;

            type Model = crate::HadamardRegression;

            fn fit(&self, data: &pairlink_core::TrainSet, run: &Run) -> Result<Self::Model> {
                crate::HadamardRegression::fit(self, data, run)
            }

            fn load(&self, file: &pairlink_core::ModelReader, _: &Run) -> Result<Self::Model> {
                self.validate_settings()?;
                crate::HadamardRegression::load(file, self.dim)
            }

            $(fn create_paper_preset() -> Option<Self> {
                Some($preset)
            })?

            fn vector_source(&self, dim: Option<usize>) -> Option<Box<dyn pairlink_core::VectorSource>> {
                Some(Box::new(Self { dim: dim.unwrap_or(self.dim), ..self.clone() }))
            }
        }
    };
}
pub(crate) use impl_embedding_method;
