//! The probability of a missing link as a step function of the rank, and its transfer to another model's scores.

use super::{
    Observation,
    bins::RankedSample,
    spline::{compute_sigmoid, fit_log_odds},
};

/// No finite sample justifies a higher probability.
pub(super) const MAX_PROBABILITY: f64 = 0.99;

/// A range of scores with one probability.
#[derive(Clone, Copy, Debug)]
pub(super) struct Level {
    pub median_score: f32,
    pub min_score: f32,
    /// The number of unlabelled pairs in the range.
    pub pair_count: f64,
    pub probability: f64,
    /// Whether the probability drops abruptly below `min_score`.
    pub is_change_point: bool,
}

impl Level {
    /// `observations` must be in descending order of score, and not empty.
    fn new(observations: &[Observation], pair_count: f64, probability: f64, is_change_point: bool) -> Self {
        let min_score = observations[observations.len() - 1].score;
        let mut remaining_weight = observations.iter().map(|observation| observation.weight).sum::<f64>() / 2.0;
        let median = observations.iter().find(|observation| {
            remaining_weight -= observation.weight;
            remaining_weight <= 0.0
        });
        let median_score = median.map_or(min_score, |observation| observation.score);
        Self { median_score, min_score, pair_count, probability, is_change_point }
    }
}

/// Fits levels to `observations`. Both are in descending order of score, and the probabilities never increase.
pub(super) fn fit_levels(observations: &[Observation], missing_per_link: f64) -> Vec<Level> {
    let mut levels = Vec::new();
    let mut weights = Vec::new();
    for bins in RankedSample::new(observations).split_segments() {
        for (index, (bin, log_odds)) in bins.iter().zip(fit_log_odds(&bins, missing_per_link)).enumerate() {
            let probability = compute_sigmoid(log_odds).min(MAX_PROBABILITY);
            let is_last = index + 1 == bins.len();
            levels.push(Level::new(&observations[bin.range.clone()], bin.counts.unlabelled, probability, is_last));
            weights.push(bin.counts.get_total());
        }
    }
    pool_adjacent_violators(&mut levels, &weights);
    levels
}

/// Replaces the probabilities by their weighted non-increasing isotonic regression.
fn pool_adjacent_violators(levels: &mut [Level], weights: &[f64]) {
    // The first index, the total weight and the mean probability of each block.
    let mut blocks: Vec<(usize, f64, f64)> = Vec::new();
    for (index, &level_weight) in weights.iter().enumerate() {
        let mut start = index;
        let mut weight = level_weight;
        let mut mean = levels[index].probability;
        while let Some((above_start, above_weight, above_mean)) = blocks.pop_if(|above| above.2 < mean) {
            mean = (above_mean * above_weight + mean * weight) / (above_weight + weight);
            (start, weight) = (above_start, above_weight + weight);
        }
        blocks.push((start, weight, mean));
        levels[start..=index].iter_mut().for_each(|level| level.probability = mean);
    }
}

/// Quantile mapping: gives each of `observations`, which are unlabelled pairs scored by another model and in descending
/// order of score, the probability that `levels` give the same rank. Tied scores get the mean over their ranks.
pub(super) fn transfer_levels(levels: &[Level], observations: &[Observation]) -> Vec<Level> {
    let mut sources = levels.iter().filter(|level| level.pair_count > 0.0);
    let Some(mut source) = sources.next() else { return Vec::new() };
    let mut transferred = Vec::new();
    let mut source_capacity = source.pair_count;
    let mut start = 0;
    let mut end = 0;
    let mut pair_count = 0.0;
    let mut expected_links = 0.0;
    for tied in observations.chunk_by(|left, right| left.score == right.score) {
        let mut weight: f64 = tied.iter().map(|observation| observation.weight).sum();
        // A large group of ties must not dilute the fewer pairs that score above it.
        if start < end && weight >= source_capacity && weight > pair_count {
            let probability = expected_links / pair_count;
            transferred.push(Level::new(&observations[start..end], pair_count, probability, source.is_change_point));
            (start, pair_count, expected_links) = (end, 0.0, 0.0);
        }
        (end, pair_count) = (end + tied.len(), pair_count + weight);
        let mut completed_source = None;
        while weight >= source_capacity
            && let Some(next_source) = sources.next()
        {
            expected_links += source_capacity * source.probability;
            weight -= source_capacity;
            (completed_source, source, source_capacity) = (Some(source), next_source, next_source.pair_count);
        }
        expected_links += weight * source.probability;
        source_capacity -= weight;
        if completed_source.is_some() || end == observations.len() {
            let is_change_point = completed_source.is_some_and(|level| level.is_change_point);
            let probability = expected_links / pair_count;
            transferred.push(Level::new(&observations[start..end], pair_count, probability, is_change_point));
            (start, pair_count, expected_links) = (end, 0.0, 0.0);
        }
    }
    transferred
}
