//! Bootstrap confidence intervals.

use pairlink_core::{Error, Result, Rng, Run};
use rand::distr::{Distribution, Uniform};
use rayon::prelude::*;
use serde::Serialize;

use crate::{Curve, curve::Level};

/// A confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

/// A confidence interval for each main metric of a [`Quality`](crate::Quality).
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Intervals {
    /// For the AUC.
    pub auc: Interval,
    /// For the average precision.
    pub ap: Interval,
    /// For F1.
    pub f1: Interval,
    /// For micro-F1.
    pub micro_f1: Interval,
}

/// Percentile bootstrap intervals. They cover the sampling variance of the held-out pairs, not the variance of
/// training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Bootstrap {
    /// The number of resamples.
    pub resamples: usize,
    /// The confidence level: the fraction of resamples that an interval contains.
    pub confidence: f64,
}

impl Default for Bootstrap {
    fn default() -> Self {
        Self { resamples: 400, confidence: 0.95 }
    }
}

impl Bootstrap {
    /// Computes intervals for [`Curve::quality`] at `threshold`. Resampling is stratified by label, so the class counts
    /// are constant. A resample only changes each pair's multiplicity, so it takes linear time and no sort.
    ///
    /// # Errors
    ///
    /// Returns an error if `resamples` or `confidence` is out of range, or if `run` is cancelled.
    pub fn compute_intervals(&self, curve: &Curve, threshold: f32, run: &Run) -> Result<Intervals> {
        let levels = select_informative_levels(curve, threshold);
        let metrics = self.resample(run, |rng| {
            let [positives, negatives] =
                [curve.positive_count(), curve.negative_count()].map(|size| sample_cumulative_counts(size, rng));
            let resampled_levels = levels.iter().map(|level| Level {
                positives: positives[level.positives] as usize,
                negatives: negatives[level.negatives] as usize,
                ..*level
            });
            Curve { levels: resampled_levels.collect() }.quality(threshold)
        })?;
        Ok(Intervals {
            auc: self.compute_percentile_interval(metrics.iter().map(|metrics| metrics.auc)),
            ap: self.compute_percentile_interval(metrics.iter().map(|metrics| metrics.ap)),
            f1: self.compute_percentile_interval(metrics.iter().map(|metrics| metrics.f1)),
            micro_f1: self.compute_percentile_interval(metrics.iter().map(|metrics| metrics.micro_f1)),
        })
    }

    /// Computes an interval for the mean of `values`, such as reciprocal ranks or per-node recalls.
    ///
    /// # Errors
    ///
    /// Returns an error if `values` is empty, `resamples` or `confidence` is out of range, or `run` is cancelled.
    pub fn compute_mean_interval(&self, values: &[f64], run: &Run) -> Result<Interval> {
        let index_distribution = Uniform::new(0, values.len());
        let index_distribution =
            index_distribution.map_err(|_| Error::Data("cannot bootstrap a mean: values is empty".to_owned()))?;
        let sums = self.resample(run, |rng| {
            index_distribution.sample_iter(rng).take(values.len()).map(|index| values[index]).sum::<f64>()
        })?;
        Ok(self.compute_percentile_interval(sums.into_iter().map(|sum| sum / values.len() as f64)))
    }

    fn resample<T: Send>(&self, run: &Run, compute_metric: impl Fn(&mut Rng) -> T + Sync) -> Result<Vec<T>> {
        Error::check_range("resamples", self.resamples, 2..=1_000_000)?;
        Error::check_range("confidence", self.confidence, 0.0..=1.0)?;
        let run_resample =
            |index| run.check_cancelled().map(|()| compute_metric(&mut run.rng("bootstrap", 0, index as u64)));
        run.install(|| (0..self.resamples).into_par_iter().map(run_resample).collect())
    }

    fn compute_percentile_interval(&self, metrics: impl Iterator<Item = f64>) -> Interval {
        let mut sorted: Vec<_> = metrics.collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let tail_count = ((1.0 - self.confidence) / 2.0 * (sorted.len() - 1) as f64) as usize;
        Interval { low: sorted[tail_count], high: sorted[sorted.len() - 1 - tail_count] }
    }
}

/// Returns the levels of `curve` without those inside a run of negatives, where only the last level and the levels at
/// `threshold` affect a metric.
fn select_informative_levels(curve: &Curve, threshold: f32) -> Vec<Level> {
    let neighbouring_levels = curve.iter_level_pairs().zip(curve.levels.iter().skip(1).map(Some).chain([None]));
    let is_redundant = |above: Level, level: Level, below: &Level| {
        above.positives == below.positives && (level.score >= threshold) == (below.score >= threshold)
    };
    let retained = neighbouring_levels
        .filter(|&((above, level), below)| !below.is_some_and(|below| is_redundant(above, level, below)));
    retained.map(|((_, level), _)| level).collect()
}

/// Samples `size` of `size` items with replacement. Returns, for each `n` up to `size`, the number of samples among the
/// first `n` items.
fn sample_cumulative_counts(size: usize, rng: &mut Rng) -> Vec<u32> {
    let mut counts = vec![0u32; size + 1];
    if let Ok(index_distribution) = Uniform::new_inclusive(1, size as u32) {
        index_distribution.sample_iter(rng).take(size).for_each(|index| counts[index as usize] += 1);
    }
    let mut total = 0;
    for count in &mut counts {
        total += *count;
        *count = total;
    }
    counts
}
