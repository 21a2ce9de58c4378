//! The metrics of one predictor on one set of test pairs.

use std::collections::BTreeMap;

use pairlink_eval::{CurvePoint, PerNodeMetrics, Quality, RankingMetrics};
use serde::{Serialize, Serializer};

use crate::Scored;

/// The classification, ranking and recommendation metrics of one predictor on held-out edges.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// AUC, AP, and F1 at the threshold that was chosen on validation pairs.
    #[serde(flatten)]
    pub quality: Quality,
    /// For labels with several classes, the fraction of positive pairs whose top-ranked class is a true class.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class_accuracy: Option<f64>,
    /// For each K, the fraction of positives that outscore the Kth best negative, as defined by the Open Graph
    /// Benchmark. Serialised as the keys `ogb_hits_at_K`.
    #[serde(flatten, serialize_with = "serialize_ogb_hits")]
    pub ogb_hits_at: BTreeMap<usize, f64>,
    /// Filtered ranking metrics over all candidates, if [`ranking`](super::EvaluateOptions::ranking) was set.
    #[serde(flatten)]
    pub ranking: Option<RankingMetrics>,
    /// The metrics of each node's recommendations, if [`per_node`](super::EvaluateOptions::per_node) was set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_node: Option<PerNodeMetrics>,
    /// The metrics of each relation, if relations have names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub relations: BTreeMap<String, RelationMetrics>,
    /// Points of the ROC and precision-recall curves.
    #[serde(skip)]
    pub curve: Vec<CurvePoint>,
    /// Histograms of the scores.
    #[serde(skip)]
    pub distribution: ScoreDistribution,
    /// The effect of contextual translation on the scores, if the method translates node embeddings by their context.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub translation: Option<TranslationEffect>,
}

fn serialize_ogb_hits<S: Serializer>(hits_at: &BTreeMap<usize, f64>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(hits_at.iter().map(|(k, fraction)| (format!("ogb_hits_at_{k}"), fraction)))
}

/// The scores of positives and negatives, before and after contextual translation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TranslationEffect {
    /// The AUC of the dot product of the two static node embeddings.
    pub auc_before: f64,
    /// The distribution of those dot products.
    pub before: ScoreDistribution,
    /// The distribution of the model's scores.
    pub after: ScoreDistribution,
}

/// The metrics of one relation.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RelationMetrics {
    /// Classification metrics, or `None` if the relation has no positives or no negatives.
    #[serde(flatten)]
    pub quality: Option<Quality>,
    /// Ranking metrics, if [`ranking`](super::EvaluateOptions::ranking) was set.
    #[serde(flatten)]
    pub ranking: Option<RankingMetrics>,
}

/// Histograms of the scores of positives and negatives. The bins span the 1st to the 99th percentile, and scores
/// outside that range count towards the first or last bin.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ScoreDistribution {
    /// The lower bound of the first bin.
    pub low: f64,
    /// The upper bound of the last bin.
    pub high: f64,
    /// The fraction of the positives in each bin. Serialised as `links`.
    #[serde(rename = "links")]
    pub positives: Vec<f64>,
    /// The fraction of the negatives in each bin. Serialised as `others`.
    #[serde(rename = "others")]
    pub negatives: Vec<f64>,
}

impl ScoreDistribution {
    pub(super) fn new(scores: &[f32], labels: &[bool]) -> Self {
        const BIN_COUNT: usize = 24;
        let mut sorted_scores = Vec::from_iter(scores.iter().copied().filter(|&score| score != Scored::IMPOSSIBLE));
        sorted_scores.sort_unstable_by(f32::total_cmp);
        let tail_length = sorted_scores.len() / 100;
        let low = sorted_scores.get(tail_length).map_or(0.0, |&score| f64::from(score));
        let high = sorted_scores.iter().nth_back(tail_length).map_or(0.0, |&score| f64::from(score));
        let high = if high > low { high } else { low + 1.0 };
        let compute_histogram = |class: bool| {
            let class_size = labels.iter().filter(|&&label| label == class).count();
            let mut bins = vec![0.0; BIN_COUNT];
            for (&score, _) in scores.iter().zip(labels).filter(|&(_, &label)| label == class) {
                let bin = (f64::from(score) - low) / (high - low) * BIN_COUNT as f64;
                bins[(bin as usize).min(BIN_COUNT - 1)] += 1.0 / class_size as f64;
            }
            bins
        };
        Self { low, high, positives: compute_histogram(true), negatives: compute_histogram(false) }
    }
}
