//! The scores of a knowledge-graph embedding (RefE).

use std::sync::Arc;

use pairlink_core::{Method, Model, ModelWriter, Query, Result, Run, Scorer, TrainSet};
use pairlink_embed::{KnowledgeModel, RefE};
use pairlink_graph::NodeId;
use pairlink_heuristics::PopularTargets;
use pairlink_numeric::select_top_k_filtered;

use super::relation_paths::RelationPaths;
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, PairBatch, SharedState,
};

#[derive(Clone)]
pub struct EmbeddingFeatures {
    model: Arc<KnowledgeModel>,
    popular_targets: Arc<PopularTargets>,
}

/// The scores to which a query's candidates are compared, since the scores of each query have a different offset.
#[derive(Clone, Copy)]
struct ReferenceScores {
    popular_mean: Option<f32>,
    popular_max: Option<f32>,
    known_mean: Option<f32>,
}

impl ReferenceScores {
    fn compute_margins(self, score: f32) -> [f32; 3] {
        [self.popular_mean, self.popular_max, self.known_mean]
            .map(|reference| reference.map_or(0.0, |reference| score - reference))
    }
}

impl EmbeddingFeatures {
    fn compute_reference_scores(
        &self,
        scorer: &dyn Scorer,
        query: Query,
        known_targets: impl Iterator<Item = NodeId>,
        run: &Run,
    ) -> Result<ReferenceScores> {
        const MAX_POPULAR_TARGETS: usize = 8;
        let popular_targets = self.popular_targets.get_targets(query).iter().copied();
        let mut nodes = Vec::from_iter(popular_targets.filter(|&node| node != query.node).take(MAX_POPULAR_TARGETS));
        let popular_count = nodes.len();
        nodes.extend(known_targets);
        let scores = scorer.score_candidates(query, &nodes, run)?;
        let (popular_scores, known_scores) = scores.split_at(popular_count);
        let compute_mean =
            |scores: &[f32]| (!scores.is_empty()).then(|| scores.iter().sum::<f32>() / scores.len() as f32);
        Ok(ReferenceScores {
            popular_mean: compute_mean(popular_scores),
            popular_max: popular_scores.iter().copied().reduce(f32::max),
            known_mean: compute_mean(known_scores),
        })
    }
}

impl FeatureGroup for EmbeddingFeatures {
    const NAME: &'static str = "embedding";
    const VERSION: u32 = 1;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        (config.is_knowledge_graph && config.embedding_epochs > 0).then_some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        let margin_names = ["refe_popular_mean_margin", "refe_popular_max_margin", "refe_known_mean_margin"];
        ColumnList::new()
            .with_pair_columns(FactorLabel::Embedding, ["refe_score"])
            .with_directed_columns(FactorLabel::Embedding, margin_names)
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        const POPULAR_TARGET_COUNT: usize = 1024;
        let graph = context.shared.graph();
        let config = context.shared.config();
        // Smaller and shorter than the standalone method, since the ranker needs only what the paths do not capture.
        let method = RefE {
            dim: config.rank,
            epochs: Some(config.embedding_epochs),
            negatives: 64,
            learning_rate: 0.2,
            ..RefE::default()
        };
        let model = match context.cache {
            Some(cache) => method.load(cache, context.run)?,
            // A fixed seed makes the scores independent of the run that binds the model.
            None => method.fit(&TrainSet::new(graph), &context.run.without_graceful_stop().with_seed(0))?,
        };
        Ok(Self { model: model.into(), popular_targets: PopularTargets::new(graph, POPULAR_TARGET_COUNT).into() })
    }

    /// Retains the embedding, unless a node needs a first vector.
    fn update(&self, _: &SharedState, change: &GraphChange) -> Option<Self> {
        change.has_only_linked_nodes().then(|| self.clone())
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        const MAX_KNOWN_TARGETS: usize = 6;
        let graph = context.shared.graph();
        let relation_paths = context.get_group::<RelationPaths>()?;
        let scores = self.model.score(graph, batch.pairs, batch.run)?;
        let scorer = self.model.bind(graph, batch.run)?;
        let compute_references = |query| {
            let known_targets = relation_paths.sample_known_targets(query, MAX_KNOWN_TARGETS);
            self.compute_reference_scores(&*scorer, query, known_targets, batch.run)
        };
        let mut margins = Vec::with_capacity(batch.pairs.len());
        let mut cached_references = None;
        for (&pair, &score) in batch.pairs.iter().zip(&scores) {
            let anchor_query = batch.get_query(pair);
            let anchor_references = match cached_references {
                Some((query, references)) if query == anchor_query => references,
                _ => cached_references.insert((anchor_query, compute_references(anchor_query)?)).1,
            };
            let other_references = compute_references(Query::from_pair(pair, anchor_query.endpoint.other()))?;
            margins.push([anchor_references, other_references].map(|references| references.compute_margins(score)));
        }
        matrix.append_pair_columns(|row| [scores[row]]);
        matrix.append_directed_columns(graph.schema(), batch, |row| margins[row]);
        Ok(())
    }

    /// Retrieves the popular targets with the highest scores.
    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        let targets = self.popular_targets.get_targets(request.query);
        let run = &Run::default();
        // This fails only for a node that is not in the graph, which scoring then reports.
        let scores = self
            .model
            .bind(context.shared.graph(), run)
            .and_then(|scorer| scorer.score_candidates(request.query, targets, run))
            .unwrap_or_default();
        let scored_targets = targets.iter().copied().zip(scores);
        lists.push(select_top_k_filtered(scored_targets, request.count, |node, _| (request.is_candidate)(node)));
    }

    /// Always saves the embedding, since another CPU's rounding would train different vectors.
    fn save(&self, cache: &mut ModelWriter, _: bool) -> Result<()> {
        self.model.save(cache)
    }
}
