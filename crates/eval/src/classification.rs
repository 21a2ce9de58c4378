//! Metrics at a threshold, and the points of the ROC and precision-recall curves.

use std::collections::BTreeMap;

use pairlink_core::Result;
use pairlink_graph::{LabelledPairs, RelationId};
use serde::Serialize;

use crate::{
    Curve,
    curve::{Level, validate_scores},
};

/// Binary classification metrics of scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Quality {
    /// The number of positives.
    pub positives: usize,
    /// The number of negatives.
    pub negatives: usize,
    /// See [`auc`](crate::auc).
    pub auc: f64,
    /// See [`average_precision`](crate::average_precision).
    pub ap: f64,
    /// The lowest score that predicts a link, for the four metrics below.
    pub threshold: f32,
    /// The fraction of predicted links that are positives, or zero if none is predicted.
    pub precision: f64,
    /// The fraction of positives that are predicted.
    pub recall: f64,
    /// The harmonic mean of precision and recall.
    pub f1: f64,
    /// F1 over both classes pooled, which equals accuracy.
    pub micro_f1: f64,
}

impl Quality {
    /// Computes the metrics of each relation that has both positives and negatives among `pairs`.
    ///
    /// # Errors
    ///
    /// Returns an error if a score is NaN, or if `scores` and `pairs` differ in length.
    pub fn compute_by_relation(
        scores: &[f32],
        pairs: &LabelledPairs,
        threshold: f32,
    ) -> Result<BTreeMap<RelationId, Self>> {
        validate_scores(scores, pairs.len())?;
        let mut groups = BTreeMap::<_, (Vec<f32>, Vec<bool>)>::new();
        for ((pair, label), &score) in pairs.iter().zip(scores) {
            groups.entry(pair.relation).or_default().extend([(score, label)]);
        }
        groups.retain(|_, (_, labels)| labels.contains(&true) && labels.contains(&false));
        groups
            .iter()
            .map(|(&relation, (scores, labels))| Ok((relation, Curve::new(scores, labels)?.quality(threshold))))
            .collect()
    }
}

/// One point of the ROC curve (`recall` against `false_positive_rate`) and of the precision-recall curve.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CurvePoint {
    /// The lowest score that predicts a link.
    pub threshold: f32,
    /// The true positive rate: the fraction of positives that score at least `threshold`.
    pub recall: f64,
    /// The fraction of negatives that score at least `threshold`.
    pub false_positive_rate: f64,
    /// The fraction of positives among the pairs that score at least `threshold`.
    pub precision: f64,
}

impl Curve {
    /// Computes every metric, with a score of at least `threshold` predicting a link. Take `threshold` from the
    /// [`best_threshold`](Self::best_threshold) of validation pairs, not of these pairs.
    pub fn quality(&self, threshold: f32) -> Quality {
        let predicted_level_count = self.levels.partition_point(|level| level.score >= threshold);
        let level = self.levels[..predicted_level_count].last().copied().unwrap_or_default();
        let positives = self.positive_count();
        let negatives = self.negative_count();
        Quality {
            positives,
            negatives,
            auc: self.auc(),
            ap: self.average_precision(),
            threshold,
            precision: if level.positives == 0 { 0.0 } else { level.precision() },
            recall: level.positives as f64 / positives as f64,
            f1: self.compute_f1(level),
            micro_f1: (level.positives + negatives - level.negatives) as f64 / (positives + negatives) as f64,
        }
    }

    /// Returns the threshold that maximises F1; of several, the highest.
    pub fn best_threshold(&self) -> f32 {
        let best_level =
            self.levels.iter().rev().max_by(|left, right| self.compute_f1(**left).total_cmp(&self.compute_f1(**right)));
        best_level.map_or(f32::INFINITY, |level| level.score)
    }

    /// Computes Hits@K as the Open Graph Benchmark defines it: the fraction of positives that score strictly above the
    /// `k`th highest negative. It is 1 if there are fewer than `k` negatives.
    pub fn compute_hits_at(&self, k: usize) -> f64 {
        let level_count = self.levels.partition_point(|level| level.negatives < k);
        self.levels[..level_count].last().map_or(0, |level| level.positives) as f64 / self.positive_count() as f64
    }

    /// Computes a point for each distinct score, in descending order. If there are more than `max_count`, returns that
    /// many, evenly spaced from the first to the last. The origin of the ROC curve is not included.
    pub fn compute_points(&self, max_count: usize) -> Vec<CurvePoint> {
        let count = max_count.min(self.levels.len());
        let last_index = self.levels.len() - 1;
        let create_point = |level: Level| CurvePoint {
            threshold: level.score,
            recall: level.positives as f64 / self.positive_count() as f64,
            false_positive_rate: level.negatives as f64 / self.negative_count() as f64,
            precision: level.precision(),
        };
        (0..count).map(|index| create_point(self.levels[index * last_index / (count - 1).max(1)])).collect()
    }

    fn compute_f1(&self, level: Level) -> f64 {
        2.0 * level.positives as f64 / (self.positive_count() + level.positives + level.negatives) as f64
    }
}
