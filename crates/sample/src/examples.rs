//! The labelled pairs of each training step.

use pairlink_core::{Error, Result, Run, TrainSet};
use pairlink_graph::{LabelledPairs, Pair};
use rand::seq::SliceRandom;

use crate::{NegativeSampler, Negatives};

/// Batches shrink to give an epoch this many steps, but not below [`MIN_POSITIVES_PER_STEP`] positives.
const MIN_STEPS_PER_EPOCH: usize = 64;
const MIN_POSITIVES_PER_STEP: usize = 8;
/// Labels are repeated to give an epoch this many positives, at most [`MAX_REPEAT_COUNT`] times. With an epoch count
/// that suits a graph's edges, a small set of labels would otherwise be underfitted.
const MIN_LABELS_PER_EPOCH: usize = 12_000;
const MAX_REPEAT_COUNT: usize = 4;

/// A batch sampler over the positives of a [`TrainSet`]. An epoch has each positive once, with one new negative from
/// [`NegativeSampler::for_training`]. If there are few labels, it has each of them up to four times.
#[derive(Debug)]
pub struct Examples {
    /// In the order of the current epoch.
    positives: Vec<Pair>,
    negative_sampler: NegativeSampler,
    negatives_per_positive: usize,
    step_count: usize,
}

impl Examples {
    /// Creates a sampler of batches of at most `batch_size` pairs. A small graph gets smaller batches, so that an epoch
    /// still has many steps.
    ///
    /// # Errors
    ///
    /// Returns an error if `data` has no positive, or if [`NegativeSampler::for_training`] does.
    pub fn new(data: &TrainSet, negatives: Negatives, batch_size: usize) -> Result<Self> {
        Self::with_negative_count(data, negatives, 1, batch_size)
    }

    /// Like [`new`](Self::new), with `negatives_per_positive` negatives for each positive.
    ///
    /// # Errors
    ///
    /// Returns the errors of `new`.
    pub fn with_negative_count(
        data: &TrainSet,
        negatives: Negatives,
        negatives_per_positive: usize,
        batch_size: usize,
    ) -> Result<Self> {
        let positives = data.positives();
        if positives.is_empty() {
            let positive_name = if data.labels.is_some() { "positive label" } else { "edge" };
            return Err(Error::Data(format!("there is no {positive_name} to learn from")));
        }
        let repeat_count =
            data.labels.map_or(1, |_| MIN_LABELS_PER_EPOCH.div_ceil(positives.len()).min(MAX_REPEAT_COUNT));
        let positives = positives.repeat(repeat_count);
        let min_step_count = MIN_STEPS_PER_EPOCH.min(positives.len() / MIN_POSITIVES_PER_STEP);
        let step_count =
            positives.len().div_ceil((batch_size / (1 + negatives_per_positive)).max(1)).max(min_step_count);
        Ok(Self {
            positives,
            negative_sampler: NegativeSampler::for_training(data, negatives)?,
            negatives_per_positive,
            step_count,
        })
    }

    /// Returns the number of steps in an epoch.
    pub fn steps_per_epoch(&self) -> usize {
        self.step_count
    }

    /// Returns the sampler of the negatives.
    pub fn get_negative_sampler(&self) -> &NegativeSampler {
        &self.negative_sampler
    }

    /// Samples the labelled pairs of one step. Call it with consecutive values of `step`, from 0 in each epoch.
    ///
    /// # Panics
    ///
    /// May panic if `step` is not below [`steps_per_epoch`](Self::steps_per_epoch).
    pub fn sample_batch(&mut self, epoch: usize, step: usize, run: &Run) -> LabelledPairs {
        let positives = self.select_positives(epoch, step, run).to_vec();
        let mut rng = run.rng("negatives", epoch as u64, step as u64);
        let repeated_positives =
            positives.iter().flat_map(|&positive| std::iter::repeat_n(positive, self.negatives_per_positive));
        let negatives = repeated_positives.filter_map(|positive| self.negative_sampler.sample(positive, &mut rng));
        LabelledPairs::new(positives.iter().copied(), negatives)
    }

    /// Returns only the positives of [`sample_batch`](Self::sample_batch), for a caller that samples the negatives
    /// itself.
    ///
    /// # Panics
    ///
    /// May panic if `step` is not below [`steps_per_epoch`](Self::steps_per_epoch).
    pub fn select_positives(&mut self, epoch: usize, step: usize, run: &Run) -> &[Pair] {
        if step == 0 {
            self.positives.shuffle(&mut run.rng("order of edges", epoch as u64, 0));
        }
        let [start, end] = [step, step + 1].map(|step| step * self.positives.len() / self.step_count);
        &self.positives[start..end]
    }
}
