//! The inputs of calibration.

use pairlink_core::{Error, Result};
use rayon::prelude::*;

/// One scored pair that represents `weight` pairs of the graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// The model's score for the pair.
    pub score: f32,
    /// Whether the pair is a validation link. Any other pair is *unlabelled*: a non-link or a missing link.
    pub is_link: bool,
    /// The importance weight: the reciprocal of the probability with which the pair was sampled. An observation whose
    /// weight is not positive is ignored.
    pub weight: f64,
}

/// An importance-weighted sample of the pairs that are not edges of the training graph.
#[derive(Clone, Debug, PartialEq)]
pub struct CalibrationSample {
    /// The scored pairs, in any order. The fit assumes that an undirected pair is sampled from both of its endpoints.
    pub observations: Vec<Observation>,
    /// The total weight of the validation links, including any that `observations` omits.
    pub link_weight: f64,
    /// The total weight of the unlabelled pairs, including any that `observations` omits.
    pub unlabelled_weight: f64,
}

impl CalibrationSample {
    /// Creates a sample whose total weights are those of `observations`.
    pub fn from_observations(observations: Vec<Observation>) -> Self {
        let sum_weights = |is_link| {
            let class = observations.iter().filter(|observation| observation.is_link == is_link);
            class.map(|observation| observation.weight.max(0.0)).sum()
        };
        Self { link_weight: sum_weights(true), unlabelled_weight: sum_weights(false), observations }
    }
}

/// Returns the observations of `samples` that have a positive weight, in descending order of score.
pub(super) fn sort_observations(samples: &[CalibrationSample]) -> Vec<Observation> {
    let observations = samples.iter().flat_map(|sample| &sample.observations);
    let mut observations = Vec::from_iter(observations.filter(|observation| observation.weight > 0.0).copied());
    observations.par_sort_by(|left, right| right.score.total_cmp(&left.score));
    observations
}

/// The numbers of links that relate the validation links to the missing links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LinkCounts {
    /// The number of training links and validation links together.
    pub known: usize,
    /// The number of validation links, from 1 to `known`.
    pub validation: usize,
    /// The number of validation links that represent no missing link, because a training edge implies them. It is at
    /// most `validation`.
    pub implied: usize,
    /// The missing links as a fraction of the known and the missing links together, strictly between 0 and 1.
    pub missing_fraction: f64,
}

impl LinkCounts {
    /// Returns the number of missing links that each validation link represents.
    pub fn get_missing_per_link(self) -> f64 {
        self.known as f64 * self.missing_fraction
            / (1.0 - self.missing_fraction)
            / (self.validation as f64 * self.get_representative_fraction())
    }

    /// Returns the fraction of the validation links that are not implied.
    pub(super) fn get_representative_fraction(self) -> f64 {
        self.validation.saturating_sub(self.implied).max(1) as f64 / self.validation as f64
    }

    pub(super) fn validate(self) -> Result<()> {
        let Self { known, validation, implied, missing_fraction } = self;
        Error::check_range("validation", validation, 1..=known)?;
        Error::check_range("implied", implied, 0..=validation)?;
        if missing_fraction > 0.0 && missing_fraction < 1.0 {
            Ok(())
        } else {
            Err(Error::setting("missing_fraction", format!("must be above 0 and below 1, but is {missing_fraction}")))
        }
    }
}
