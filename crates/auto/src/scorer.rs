//! The rankers of a model with the precomputed features of one graph.

use std::any::Any;

use pairlink_core::{Cost, Explanation, ModelWriter, Query, Result, Run, Scorer};
use pairlink_graph::{NodeId, Pair};
use pairlink_heuristics::score_by_anchor;

use crate::{
    Effort,
    cold_start::HoldOutCorrection,
    explain::{Explainer, ablate_evidence},
    extractor::FeatureExtractor,
    features::{CandidateRequest, GraphFeatures, PairBatch},
    ranker::Ranker,
};

/// A ranker with its inputs on one graph.
pub struct BoundRanker<'a> {
    pub features: GraphFeatures,
    pub input_scorers: Vec<Box<dyn Scorer + 'a>>,
    pub ranker: &'a Ranker,
    pub baseline_features: &'a [f32],
}

impl BoundRanker<'_> {
    /// Computes the features of `batch` in column-major order.
    fn compute_columns(&self, batch: &PairBatch) -> Result<Vec<f32>> {
        let extractor = FeatureExtractor { features: &self.features, input_scorers: &self.input_scorers };
        Ok(extractor.compute_matrix(batch)?.into_values())
    }

    /// Scores `pair` with other `features`, and the same input models.
    pub fn score_with_features(&self, features: &GraphFeatures, pair: Pair, run: &Run) -> Result<f32> {
        let batch = PairBatch { anchor: pair.source, other_nodes: &[pair.target], pairs: &[pair], run };
        let matrix = FeatureExtractor { features, input_scorers: &self.input_scorers }.compute_matrix(&batch)?;
        Ok(self.ranker.score_columns(matrix.into_values(), &[pair])[0])
    }

    fn score_batch(&self, batch: &PairBatch) -> Result<Vec<f32>> {
        Ok(self.ranker.score_columns(self.compute_columns(batch)?, batch.pairs))
    }
}

impl Scorer for BoundRanker<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        score_by_anchor(self.features.graph(), pairs, run, |anchor, other_nodes, pairs| {
            self.score_batch(&PairBatch { anchor, other_nodes, pairs, run })
        })
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        let pairs = &Vec::from_iter(candidates.iter().map(|&candidate| query.pair(candidate)));
        self.score_batch(&PairBatch { anchor: query.node, other_nodes: candidates, pairs, run })
    }

    fn retrieve_candidates(
        &self,
        query: Query,
        count: usize,
        is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        const HIGH_EFFORT_FACTOR: usize = 4;
        let is_high_effort = self.features.feature_set().config.effort == Effort::High;
        let count = count.saturating_mul(if is_high_effort { HIGH_EFFORT_FACTOR } else { 1 });
        Some(self.features.retrieve_candidates(&CandidateRequest { query, count, is_candidate }))
    }

    fn cost(&self) -> Cost {
        self.input_scorers.iter().map(|scorer| scorer.cost()).fold(Cost::Medium, Cost::max)
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        let batch = PairBatch { anchor: pair.source, other_nodes: &[pair.target], pairs: &[pair], run };
        let Self { features, ranker, baseline_features, .. } = self;
        let explanation =
            Explainer { features, ranker, baseline_features }.explain_pair(pair, &self.compute_columns(&batch)?);
        Ok(match ablate_evidence(self, pair, explanation.score, &explanation.evidence, run)? {
            Some(evidence) => {
                Explanation { evidence: Explanation::new(explanation.score, evidence).evidence, ..explanation }
            }
            None => explanation,
        })
    }
}

/// Sends each pair to the ranker for it.
pub struct AutoScorer<'a> {
    pub main: BoundRanker<'a>,
    /// Scores the pairs in which a node has no edges.
    pub cold_start: Option<BoundRanker<'a>>,
    pub hold_out: HoldOutCorrection,
    pub saves_full_cache: bool,
}

impl<'a> AutoScorer<'a> {
    fn select_ranker(&self, pair: Pair) -> &BoundRanker<'a> {
        self.cold_start
            .as_ref()
            .filter(|_| self.main.features.graph().has_isolated_endpoint(pair))
            .unwrap_or(&self.main)
    }

    /// Calls `score` once for each ranker, with those of `items` whose pair it is for, and merges the results.
    fn score_with_rankers<T: Copy>(
        &self,
        items: &[T],
        get_pair: impl Fn(T) -> Pair,
        score: impl Fn(&BoundRanker, &[T]) -> Result<Vec<f32>>,
    ) -> Result<Vec<f32>> {
        let is_cold = |&item: &T| self.main.features.graph().has_isolated_endpoint(get_pair(item));
        let Some(cold_start) = self.cold_start.as_ref().filter(|_| items.iter().any(is_cold)) else {
            return score(&self.main, items);
        };
        let (cold_items, other_items): (Vec<T>, Vec<T>) = items.iter().copied().partition(is_cold);
        let other_scores = if other_items.is_empty() { Vec::new() } else { score(&self.main, &other_items)? };
        let mut cold_scores = score(cold_start, &cold_items)?;
        for (score, &item) in cold_scores.iter_mut().zip(&cold_items) {
            *score += self.hold_out.get_offset(self.main.features.graph(), get_pair(item));
        }
        let mut scores = [other_scores, cold_scores].map(Vec::into_iter);
        Ok(items.iter().filter_map(|item| scores[usize::from(is_cold(item))].next()).collect())
    }
}

impl Scorer for AutoScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.score_with_rankers(pairs, |pair| pair, |ranker, pairs| ranker.score(pairs, run))
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        self.score_with_rankers(
            candidates,
            |node| query.pair(node),
            |ranker, nodes| ranker.score_candidates(query, nodes, run),
        )
    }

    fn retrieve_candidates(
        &self,
        query: Query,
        count: usize,
        is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        self.select_ranker(query.pair(query.node)).retrieve_candidates(query, count, is_candidate)
    }

    fn cost(&self) -> Cost {
        self.main.cost()
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        let graph = self.main.features.graph();
        let offset = if graph.has_isolated_endpoint(pair) { self.hold_out.get_offset(graph, pair) } else { 0.0 };
        let explanation = self.select_ranker(pair).explain(pair, run)?;
        Ok(Explanation { score: explanation.score + offset, ..explanation })
    }

    fn get_reusable_state(&self) -> Option<&dyn Any> {
        Some(&self.main.features)
    }

    fn save_cache(&self, file: &mut ModelWriter) -> Result<()> {
        self.main.features.save(file, self.saves_full_cache)
    }
}
