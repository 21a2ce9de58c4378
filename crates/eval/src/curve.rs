//! Scores and labels sorted once, and the metrics that follow from their order.

use pairlink_core::{Error, Result};

/// Computes the area under the ROC curve: the probability that a positive scores higher than a negative, with a tie
/// counting as half.
///
/// # Errors
///
/// Returns an error if [`Curve::new`] does.
pub fn auc(scores: &[f32], labels: &[bool]) -> Result<f64> {
    Ok(Curve::new(scores, labels)?.auc())
}

/// Computes the precision at each positive's score, averaged over the positives.
///
/// # Errors
///
/// Returns an error if [`Curve::new`] does.
pub fn average_precision(scores: &[f32], labels: &[bool]) -> Result<f64> {
    Ok(Curve::new(scores, labels)?.average_precision())
}

/// One distinct score, and the numbers of pairs that score at least as high.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Level {
    pub(crate) score: f32,
    pub(crate) positives: usize,
    pub(crate) negatives: usize,
}

/// Labelled scores, sorted once for any number of metrics. Ties are exact: no metric depends on the order of the input.
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    /// In descending order of score. The last level holds the totals, both of which are positive.
    pub(crate) levels: Vec<Level>,
}

impl Curve {
    /// Sorts `scores`, each of which has the label at the same index of `labels`.
    ///
    /// # Errors
    ///
    /// Returns an error if a score is NaN, the lengths differ, or there is no positive or no negative.
    pub fn new(scores: &[f32], labels: &[bool]) -> Result<Self> {
        validate_scores(scores, labels.len())?;
        if let Some((_, missing)) =
            [(true, "positive"), (false, "negative")].iter().find(|(label, _)| !labels.contains(label))
        {
            return Err(Error::Data(format!(
                "none of the {} pairs is a {missing}; metrics need pairs labelled 1 and pairs labelled 0",
                labels.len()
            )));
        }
        let mut sort_keys: Vec<u64> = scores
            .iter()
            .zip(labels)
            .map(|(&score, &label)| u64::from(compute_sort_key(score)) << 1 | u64::from(label))
            .collect();
        sort_keys.sort_unstable();
        let mut positives = 0;
        let mut negatives = 0;
        let levels = sort_keys.chunk_by(|left, right| left >> 1 == right >> 1).map(|tied| {
            let positive_count = tied.iter().filter(|&key| key & 1 == 1).count();
            positives += positive_count;
            negatives += tied.len() - positive_count;
            Level { score: f32::from_bits(flip_order_bits((tied[0] >> 1) as u32)), positives, negatives }
        });
        Ok(Self { levels: levels.collect() })
    }

    /// Returns the number of positives.
    pub fn positive_count(&self) -> usize {
        self.levels.last().map_or(0, |totals| totals.positives)
    }

    /// Returns the number of negatives.
    pub fn negative_count(&self) -> usize {
        self.levels.last().map_or(0, |totals| totals.negatives)
    }

    /// Computes the [`auc`].
    pub fn auc(&self) -> f64 {
        let compute_trapezium_area = |(above, level): (Level, Level)| {
            (level.negatives - above.negatives) as u128 * (level.positives + above.positives) as u128
        };
        self.iter_level_pairs().map(compute_trapezium_area).sum::<u128>() as f64
            / (2.0 * self.positive_count() as f64 * self.negative_count() as f64)
    }

    /// Computes the [`average_precision`].
    pub fn average_precision(&self) -> f64 {
        let gains = self.iter_level_pairs().filter(|(above, level)| level.positives > above.positives);
        let total: f64 =
            gains.map(|(above, level)| (level.positives - above.positives) as f64 * level.precision()).sum();
        total / self.positive_count() as f64
    }

    /// Iterates over each level, preceded by the level above it.
    pub(crate) fn iter_level_pairs(&self) -> impl Iterator<Item = (Level, Level)> + '_ {
        self.levels.iter().scan(Level::default(), |above, &level| Some((std::mem::replace(above, level), level)))
    }
}

impl Level {
    pub(crate) fn precision(self) -> f64 {
        self.positives as f64 / (self.positives + self.negatives) as f64
    }
}

/// Returns an error unless `scores` has `pair_count` values and none is NaN.
pub(crate) fn validate_scores(scores: &[f32], pair_count: usize) -> Result<()> {
    if scores.len() != pair_count {
        return Err(Error::Data(format!("there are {} scores for {pair_count} pairs", scores.len())));
    }
    match scores.iter().position(|score| score.is_nan()) {
        Some(index) => Err(Error::Data(format!("score {} of {} is not a number", index + 1, scores.len()))),
        None => Ok(()),
    }
}

/// Returns an integer key that is lower for a higher score, since integers sort faster. Adding zero maps -0 to 0.
fn compute_sort_key(score: f32) -> u32 {
    flip_order_bits((score + 0.0).to_bits())
}

/// Converts between the bits of a score and its sort key. It is an involution.
fn flip_order_bits(bits: u32) -> u32 {
    if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits }
}
