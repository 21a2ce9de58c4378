//! Maps a score to the probability that a pair which is not a known link is a missing link.
//!
//! A graph has no true negatives: a non-edge may be a missing link. So this is positive-unlabelled calibration, in
//! which held-out validation links represent the missing links. The curve is a smoothing spline over the ranks, with
//! change points where the link rate drops abruptly, followed by isotonic regression. It applies to the scores of any
//! model:
//!
//! 1. Hold out validation links, and score the pairs that are not training edges, or an importance-weighted sample of
//!    them. Each score is an [`Observation`] of a [`CalibrationSample`].
//! 2. State in [`LinkCounts`] the fraction of true links that the graph is assumed to lack.
//! 3. Call [`RankCalibration::fit`]. After refitting the model with the validation links, call
//!    [`RankCalibration::transfer`].
//!
//! ```
//! use pairlink_eval::calibration::{CalibrationSample, LinkCounts, Observation, RankCalibration};
//! use pairlink_eval::core::Run;
//! use pairlink_eval::graph::Graph;
//! use pairlink_eval::{HoldOut, Strategy};
//!
//! // A cycle in which each node is linked to the next five.
//! let edges = (0..200).flat_map(|node| (1..=5).map(move |step| (node, (node + step) % 200)));
//! let graph = Graph::from_edges(edges.map(|(source, target)| (source.to_string(), target.to_string())))?;
//! let held_out = HoldOut::new(Strategy::Random).select_edges(&graph, &[0.1], &Run::new(0))?;
//! let train = held_out.build_training_graph();
//!
//! // Score every pair that is not a training edge by its number of common neighbours.
//! let mut observations = Vec::new();
//! for source in train.nodes() {
//!     for target in train.nodes().filter(|&target| target != source && !train.linked(source, target)) {
//!         let score = train.neighbours(source).iter().filter(|&&node| train.linked(node, target)).count() as f32;
//!         observations.push(Observation { score, is_link: graph.linked(source, target), weight: 1.0 });
//!     }
//! }
//!
//! let link_counts = LinkCounts {
//!     known: graph.edge_count(),
//!     validation: held_out.pairs(0).count(),
//!     implied: 0,
//!     missing_fraction: 0.1,
//! };
//! let sample = CalibrationSample::from_observations(observations);
//! let calibration = RankCalibration::fit(&[sample], link_counts)?.calibration;
//! assert!(calibration.probability(7.0) > 0.8 && calibration.probability(0.0) < calibration.base_rate());
//! # Ok::<(), pairlink_eval::core::Error>(())
//! ```

mod bins;
mod levels;
mod sample;
mod spline;
#[cfg(test)]
mod tests;

use pairlink_core::{Error, Result};
use serde::{Deserialize, Serialize};

pub use self::sample::{CalibrationSample, LinkCounts, Observation};
use self::{
    levels::{Level, MAX_PROBABILITY, fit_levels, transfer_levels},
    sample::sort_observations,
    spline::compute_sigmoid,
};

/// A non-decreasing map from scores to probabilities. [`RankCalibration::fit`] creates it, and serde stores it.
///
/// The default value is an unfitted placeholder, which is not [valid](Self::is_valid).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// Ascending scores, each with the log-odds of a missing link. The log-odds are interpolated between them.
    knots: Vec<(f32, f64)>,
    base_odds: f64,
    /// Set only in files of 0.1.0 that were trained with validation pairs, whose knots hold the logarithm of the
    /// probability instead of its log-odds.
    test_withheld: bool,
    /// The fraction of true links that the graph is assumed to lack. Files of 0.1.0 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missing_fraction: Option<f64>,
}

/// A calibration together with the ranks that it was fitted at, which a refitted model needs.
#[derive(Clone, Debug)]
pub struct RankCalibration {
    /// The calibration of the model whose scores were sampled.
    pub calibration: Calibration,
    levels: Vec<Level>,
}

/// Returns the observations of `samples` in descending order of score, or an error if there are none or one is invalid.
fn collect_valid_observations(samples: &[CalibrationSample]) -> Result<Vec<Observation>> {
    let observations = sort_observations(samples);
    match observations.iter().find(|observation| observation.score.is_nan() || observation.weight.is_infinite()) {
        Some(invalid) => {
            Err(Error::Data(format!("cannot calibrate on a NaN score or an infinite weight: {invalid:?}")))
        }
        None if observations.is_empty() => {
            Err(Error::Data("the graph is too small to calibrate: it has no pair left to predict".into()))
        }
        None => Ok(observations),
    }
}

impl RankCalibration {
    /// Fits a calibration to the pooled `samples`, each of which is from one hold-out with `link_counts`. The base rate
    /// is computed from the total weights of the first sample.
    ///
    /// # Errors
    ///
    /// Returns an error if `link_counts` is out of range, a score is NaN, a weight is infinite, or `samples` has no
    /// observation with a positive weight.
    pub fn fit(samples: &[CalibrationSample], link_counts: LinkCounts) -> Result<Self> {
        link_counts.validate()?;
        let observations = collect_valid_observations(samples)?;
        let missing_per_link = link_counts.get_missing_per_link();
        let mut levels = fit_levels(&observations, missing_per_link);
        // With the validation links restored, more of the missing links have evidence, so each level spans more ranks.
        let training_fraction = 1.0 - link_counts.validation as f64 / link_counts.known as f64;
        levels.iter_mut().for_each(|level| level.pair_count /= samples.len() as f64 * training_fraction);
        let link_count = samples[0].link_weight * link_counts.get_representative_fraction();
        let base_rate = missing_per_link * link_count.max(0.5) / (samples[0].unlabelled_weight + 1.0);
        let calibration = Calibration::from_levels(&levels, base_rate, link_counts.missing_fraction);
        Ok(Self { calibration, levels })
    }

    /// Returns the calibration of a model that was refitted with the validation links, given a `sample` of its scores,
    /// in which every pair is unlabelled.
    ///
    /// A pair gets the lower of the probabilities that its rank and its score had before. The rank corrects scores that
    /// grow with the number of edges. The score corrects ranks that were occupied only because links were held out,
    /// such as those of the pairs of a hub and a leaf that had lost its only edge.
    pub fn transfer(&self, sample: &CalibrationSample) -> Calibration {
        let mut levels = transfer_levels(&self.levels, &sort_observations(std::slice::from_ref(sample)));
        if levels.is_empty() {
            return self.calibration.clone();
        }
        for level in &mut levels {
            level.probability = level.probability.min(self.calibration.probability(level.median_score));
        }
        Calibration { knots: build_knots(&levels), ..self.calibration }
    }
}

/// Builds a knot at the median of each level, and two adjacent knots at each change point, in ascending order of score.
fn build_knots(levels: &[Level]) -> Vec<(f32, f64)> {
    let get_log_odds = |level: &Level| (level.probability / (1.0 - level.probability)).ln();
    let mut knots = Vec::new();
    for (index, level) in levels.iter().enumerate() {
        knots.push((level.median_score, get_log_odds(level)));
        if let Some(next_level) = levels.get(index + 1).filter(|_| level.is_change_point) {
            knots.push((level.min_score, get_log_odds(level)));
            knots.push((level.min_score.next_down(), get_log_odds(next_level)));
        }
    }
    knots.dedup_by_key(|knot| knot.0);
    knots.reverse();
    knots
}

impl Calibration {
    fn from_levels(levels: &[Level], base_rate: f64, missing_fraction: f64) -> Self {
        let base_rate = base_rate.min(MAX_PROBABILITY);
        Self {
            knots: build_knots(levels),
            base_odds: base_rate / (1.0 - base_rate),
            test_withheld: false,
            missing_fraction: Some(missing_fraction),
        }
    }

    /// Fits the calibration for nodes of which no link is known. `sample` has the pairs of [hidden
    /// nodes](crate::HiddenNodes), and its links are the fraction `known_fraction` of their true links.
    ///
    /// # Errors
    ///
    /// Returns an error unless `known_fraction` is above 0 and at most 1, and the errors of [`RankCalibration::fit`] for
    /// `sample`.
    pub fn fit_cold_start(mut sample: CalibrationSample, known_fraction: f64) -> Result<Self> {
        if !(known_fraction > 0.0 && known_fraction <= 1.0) {
            return Err(Error::setting(
                "known_fraction",
                format!("must be above 0 and at most 1, but is {known_fraction}"),
            ));
        }
        // For a new node the sample's links are missing too, so each is also an unlabelled pair.
        let links = Vec::from_iter(sample.observations.iter().copied().filter(|observation| observation.is_link));
        sample.observations.extend(links.into_iter().map(|link| Observation { is_link: false, ..link }));
        let base_rate =
            sample.link_weight.max(0.5) / known_fraction / (sample.link_weight + sample.unlabelled_weight + 1.0);
        let levels = fit_levels(&collect_valid_observations(&[sample])?, known_fraction.recip());
        Ok(Self::from_levels(&levels, base_rate, 1.0))
    }

    /// Fits the probability of being a link of `sample`, whose other pairs are known not to be links, as in a later period.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`RankCalibration::fit`] for `sample`.
    pub fn fit_complete(sample: CalibrationSample) -> Result<Self> {
        // The spline then fits this multiple of the odds of a link.
        const ODDS_SCALE: f64 = 1.0 - MAX_PROBABILITY;
        let base_rate = sample.link_weight.max(0.5) / (sample.link_weight + sample.unlabelled_weight + 1.0);
        let mut levels = fit_levels(&collect_valid_observations(&[sample])?, ODDS_SCALE);
        levels.iter_mut().for_each(|level| level.probability /= level.probability + ODDS_SCALE);
        Ok(Self::from_levels(&levels, base_rate, 1.0))
    }

    /// Returns whether the calibration has knots, in ascending order, and positive base odds. Call it after
    /// deserialising.
    pub fn is_valid(&self) -> bool {
        !self.knots.is_empty() && self.knots.is_sorted_by(|left, right| left.0 < right.0) && self.base_odds > 0.0
    }

    /// Returns the probability that a pair with this `score`, which is not a known link, is a missing link.
    ///
    /// # Panics
    ///
    /// May panic if the calibration is not [valid](Self::is_valid).
    pub fn probability(&self, score: f32) -> f64 {
        let upper_index = self.knots.partition_point(|knot| knot.0 < score);
        let (low_score, low_log_odds) = self.knots[upper_index.saturating_sub(1)];
        let (high_score, high_log_odds) = self.knots[upper_index.min(self.knots.len() - 1)];
        let offset = f64::from(score) - f64::from(low_score);
        let span = f64::from(high_score) - f64::from(low_score);
        let fraction = if span > 0.0 { offset / span } else { 0.0 };
        self.convert_log_odds(low_log_odds + fraction * (high_log_odds - low_log_odds))
    }

    /// Returns the probability that a uniformly sampled pair, which is not a known link, is a missing link.
    pub fn base_rate(&self) -> f64 {
        // The count of missing links alone can imply more than any pair gets, as in a graph of disjoint cliques.
        let max_log_odds = self.missing_fraction.and(self.knots.last()).map_or(f64::INFINITY, |knot| knot.1);
        self.convert_log_odds(self.base_odds.ln().min(max_log_odds))
    }

    fn convert_log_odds(&self, log_odds: f64) -> f64 {
        const MAX_WITHHELD_PROBABILITY: f64 = 0.97;
        let probability = compute_sigmoid(log_odds);
        if self.test_withheld { log_odds.exp().min(MAX_WITHHELD_PROBABILITY).max(probability) } else { probability }
    }
}
