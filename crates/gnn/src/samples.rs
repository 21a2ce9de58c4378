//! A sample of the entries of an n × n matrix of logits, and their logistic loss.

use std::iter::{once, repeat_n};

use burn::tensor::{Device, Tensor};
use pairlink_core::{Rng, Run};
use pairlink_graph::NodeId;
use pairlink_nn::{Pattern, logistic_losses, matrix, row_dots};
use rayon::prelude::*;

/// The number of rows that share a random stream.
const CHUNK_ROWS: usize = 256;

/// One sampled entry of a row. The default has weight zero.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sample {
    /// The row of the right-hand matrix.
    pub target: NodeId,
    /// The weight of its loss.
    pub weight: f32,
}

/// The number of positives and of negatives in each row.
#[derive(Clone, Copy)]
pub(crate) struct SampleLayout {
    pub positive_count: usize,
    pub negative_count: usize,
    /// Only rows of the left-hand matrix whose index is a multiple of this have samples.
    pub row_stride: usize,
}

impl SampleLayout {
    pub fn get_row_length(self) -> usize {
        self.positive_count + self.negative_count
    }
}

/// For each row of a left-hand matrix, some positive and some negative rows of a right-hand one.
pub(crate) struct SampledLogits {
    layout: SampleLayout,
    pattern: Pattern,
    /// Negative for the negatives.
    weights: Vec<f32>,
}

impl SampledLogits {
    /// Calls `sample_row` to write each row's positives and negatives. `shape` holds the row counts of the two
    /// matrices, and `step_index` selects the random streams.
    pub fn sample(
        shape: [usize; 2],
        layout: SampleLayout,
        step_index: usize,
        run: &Run,
        sample_row: impl Fn(usize, &mut [Sample], &mut [Sample], &mut Rng) + Sync,
    ) -> Self {
        let row_length = layout.get_row_length();
        let mut samples = vec![Sample::default(); shape[0] / layout.row_stride * row_length];
        samples.par_chunks_mut(CHUNK_ROWS * row_length).enumerate().for_each(|(chunk, samples)| {
            let mut rng = run.rng("sampled logits", step_index as u64, chunk as u64);
            for (row, samples) in (chunk * CHUNK_ROWS..).zip(samples.chunks_exact_mut(row_length)) {
                let (positives, negatives) = samples.split_at_mut(layout.positive_count);
                sample_row(row, positives, negatives, &mut rng);
                negatives.iter_mut().for_each(|sample| sample.weight = -sample.weight);
            }
        });
        let rows =
            samples.chunks_exact(row_length).flat_map(|row| once(row).chain(repeat_n(&[][..], layout.row_stride - 1)));
        let rows = rows.map(|row| row.iter().map(|sample| [sample.target.0]));
        let weights = samples.iter().map(|sample| sample.weight).collect();
        Self { layout, pattern: Pattern::new([shape[1]], rows).with_transposes(), weights }
    }

    /// Returns the mean weight of the positives at each index of a row, `[1, positive_count]`.
    pub fn compute_mean_weights(&self, device: &Device) -> Tensor<2> {
        let mut sums = vec![0.0; self.layout.positive_count];
        let rows = self.weights.chunks_exact(self.layout.get_row_length());
        let row_count = rows.len() as f64;
        rows.for_each(|row| sums.iter_mut().zip(row).for_each(|(sum, &weight)| *sum += f64::from(weight)));
        matrix(sums.iter().map(|sum| (sum / row_count) as f32).collect(), sums.len(), device)
    }

    /// Computes the dot product of each sample's rows of `left` and `right`, `[rows, row_length]`.
    pub fn compute_dots(&self, left: Tensor<2>, right: Tensor<2>) -> Tensor<2> {
        row_dots(&self.pattern, left, right)
            .reshape([self.weights.len() / self.layout.get_row_length(), self.layout.get_row_length()])
    }

    /// Computes the weighted loss at each index of a row, averaged over the rows, `[1, row_length]`.
    pub fn compute_losses(&self, logits: Tensor<2>) -> Tensor<2> {
        let weights = matrix(self.weights.clone(), self.layout.get_row_length(), &logits.device());
        logistic_losses(logits, weights)
    }
}
