//! Computation of a predictor's metrics and their confidence intervals.

use std::collections::BTreeMap;

use pairlink_core::{Error, Query, Result, Run, Scorer};
use pairlink_eval::{Bootstrap, Curve, Interval, PerNodeMetrics, Quality, Ranking, Ranks};
use pairlink_graph::{LabelledPairs, NodeId, Pair, Schema};
use rustc_hash::FxHashSet;

use super::{
    EvaluateOptions, Metrics, RelationMetrics, ScoreDistribution, TranslationEffect, test_pairs::TestPairs, top_k,
};
use crate::{Predictor, Scored};

/// [`Metrics`], with the samples that the bootstrap resamples.
pub(super) struct Measurement {
    pub metrics: Metrics,
    /// The number of pairs that have the lowest possible score.
    pub impossible_count: usize,
    curve: Curve,
    ranks: Option<Ranks>,
    /// Each node's recommendations. Empty unless `per_node` was set.
    pub recommendations: Vec<Scored>,
}

impl Measurement {
    /// Scores `test` with `predictor`, and computes the metrics that `options` selects.
    pub fn new(predictor: &Predictor, test: &TestPairs, options: &EvaluateOptions, run: &Run) -> Result<Self> {
        let graph = &predictor.index.positives;
        let schema = graph.schema();
        let TestPairs { pairs, positives, .. } = test;
        let scores = predictor.compute_raw_scores(pairs.pairs(), run)?;
        let ranking = Ranking { known: options.known, max_queries: options.max_queries };
        let scorer = TypeConstrainedScorer(predictor);
        let ranks = options.ranking.then(|| ranking.rank_with_scorer(&scorer, graph, positives, run)).transpose()?;
        let mut measurement = Self::from_scores(schema, pairs, &scores, predictor.threshold(), ranks, options)?;

        let metrics = &mut measurement.metrics;
        let is_multiclass = schema.has_classes() && predictor.classes().len() > 1;
        metrics.class_accuracy =
            is_multiclass.then(|| compute_class_accuracy(predictor, positives, run)).transpose()?;
        if let Some(static_scores) = predictor.score_static_embeddings(pairs.pairs(), run)? {
            metrics.translation = Some(TranslationEffect {
                auc_before: pairlink_eval::auc(&static_scores, pairs.labels())?,
                before: ScoreDistribution::new(&static_scores, pairs.labels()),
                after: metrics.distribution.clone(),
            });
        }
        let per_node = options.per_node.map(|k| top_k::evaluate_per_node(predictor, k, positives, options, run));
        Ok(measurement.with_recommendations(per_node.transpose()?))
    }

    /// Computes the metrics of the `scores` of `pairs`, and of `ranks`.
    pub fn from_scores(
        schema: &Schema,
        pairs: &LabelledPairs,
        scores: &[f32],
        threshold: f32,
        ranks: Option<Ranks>,
        options: &EvaluateOptions,
    ) -> Result<Self> {
        const OGB_HITS_AT: [usize; 3] = [20, 50, 100];
        const MAX_CURVE_POINTS: usize = 400;
        options.hits_at.iter().try_for_each(|&k| Error::check_range("hits_at", k, 1..))?;
        let curve = Curve::new(scores, pairs.labels())?;
        let mut relations = BTreeMap::<String, RelationMetrics>::new();
        if schema.has_named_relations() {
            for (id, quality) in Quality::compute_by_relation(scores, pairs, threshold)? {
                relations.entry(schema.relations()[id.index()].name.clone()).or_default().quality = Some(quality);
            }
            for (id, ranks) in ranks.iter().flat_map(Ranks::group_by_relation) {
                let relation_metrics = relations.entry(schema.relations()[id.index()].name.clone()).or_default();
                relation_metrics.ranking = Some(ranks.compute_metrics(options.hits_at));
            }
        }
        // With fewer than K negatives, Hits@K is 1 for any scores.
        let informative_cutoffs = OGB_HITS_AT.into_iter().filter(|&k| k <= curve.negative_count());
        let metrics = Metrics {
            quality: curve.quality(threshold),
            class_accuracy: None,
            ogb_hits_at: informative_cutoffs.map(|k| (k, curve.compute_hits_at(k))).collect(),
            ranking: ranks.as_ref().map(|ranks| ranks.compute_metrics(options.hits_at)),
            per_node: None,
            relations,
            curve: curve.compute_points(MAX_CURVE_POINTS),
            distribution: ScoreDistribution::new(scores, pairs.labels()),
            translation: None,
        };
        let impossible_count = scores.iter().filter(|&&score| score == Scored::IMPOSSIBLE).count();
        Ok(Self { metrics, impossible_count, curve, ranks, recommendations: Vec::new() })
    }

    /// Adds each node's recommendations and their metrics.
    pub fn with_recommendations(mut self, per_node: Option<(PerNodeMetrics, Vec<Scored>)>) -> Self {
        if let Some((metrics, recommendations)) = per_node {
            (self.metrics.per_node, self.recommendations) = (Some(metrics), recommendations);
        }
        self
    }

    /// Computes a bootstrap confidence interval for each main metric, keyed by the metric's name.
    pub fn compute_intervals(&self, run: &Run) -> Result<BTreeMap<String, Interval>> {
        let bootstrap = Bootstrap::default();
        let classification = bootstrap.compute_intervals(&self.curve, self.metrics.quality.threshold, run)?;
        let mut intervals = BTreeMap::from([
            ("auc".to_owned(), classification.auc),
            ("ap".to_owned(), classification.ap),
            ("f1".to_owned(), classification.f1),
            ("micro_f1".to_owned(), classification.micro_f1),
        ]);
        if let Some(ranks) = &self.ranks {
            let interval = bootstrap.compute_mean_interval(&ranks.compute_reciprocal_ranks(), run)?;
            intervals.insert("mrr".to_owned(), interval);
        }
        if let Some(per_node) = &self.metrics.per_node {
            let interval = bootstrap.compute_mean_interval(&per_node.recalls, run)?;
            intervals.insert(format!("recall_at_{}", per_node.k), interval);
        }
        Ok(intervals)
    }
}

/// Computes the top-1 class accuracy on `positives`. Classes that tie for the top score get equal fractional credit.
fn compute_class_accuracy(predictor: &Predictor, positives: &[Pair], run: &Run) -> Result<f64> {
    let held_out = FxHashSet::from_iter(positives.iter().copied());
    let is_correct =
        |class: &&Scored| held_out.contains(&class.pair) || predictor.known_label(class.pair) == Some(true);
    let compute_credit = |ranked_classes: Vec<Scored>| {
        let tie_count = ranked_classes.partition_point(|class| class.score == ranked_classes[0].score);
        ranked_classes[..tie_count].iter().filter(is_correct).count() as f64 / tie_count as f64
    };
    Ok(predictor.classify(positives, run)?.into_iter().map(compute_credit).sum::<f64>() / positives.len() as f64)
}

/// Scores with a predictor's model, but gives the lowest score to pairs that fail the graph's type constraints.
struct TypeConstrainedScorer<'a>(&'a Predictor);

impl Scorer for TypeConstrainedScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.0.compute_raw_scores(pairs, run)
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        let scores = self.0.model.get_scorer(run)?.score_candidates(query, candidates, run)?;
        let scores = self.0.validate_scores(scores, candidates.len())?;
        let graph = &self.0.index.positives;
        let mask_invalid =
            |(score, &node)| if graph.is_type_valid(query.pair(node)) { score } else { Scored::IMPOSSIBLE };
        Ok(scores.into_iter().zip(candidates).map(mask_invalid).collect())
    }
}
