//! Scores and features of pairs, each with its own edge hidden.

use std::hash::BuildHasher;

use pairlink_auto::{AutoModel, FeatureTable};
use pairlink_core::{Error, LabelSupport, Result, Run, TrainSet};
use pairlink_graph::{Event, Graph, Pair};
use rand::seq::SliceRandom;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Predictor, Scored, predictor::bound_model::BoundModel};

/// A fold hides at most a tenth of the edges, as in the training of `auto`.
const FOLD_COUNT: usize = 10;

/// Returns one value of `compute` for each of `pairs`, on a graph that lacks the pair's edge.
///
/// The edges among `pairs` are divided into folds. The other pairs are spread over the same folds, so that the graph that
/// a pair is computed on does not leak whether it is an edge.
fn compute_with_edges_hidden<T: Clone + Default>(
    graph: &Graph,
    pairs: &[Pair],
    run: &Run,
    compute: impl Fn(&Graph, &[Pair]) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let mut edges =
        Vec::from_iter(pairs.iter().map(|&pair| graph.schema().canonical(pair)).filter(|&pair| graph.contains(pair)));
    edges.sort_unstable();
    edges.dedup();
    edges.shuffle(&mut run.rng("hidden edges", 0, 0));
    let fold_count = edges.len().clamp(1, FOLD_COUNT);
    let edge_folds = FxHashMap::from_iter(edges.iter().zip((0..fold_count).cycle()));
    let mut fold_indices = vec![Vec::new(); fold_count];
    for (index, pair) in pairs.iter().map(|&pair| graph.schema().canonical(pair)).enumerate() {
        fold_indices
            [edge_folds.get(&pair).copied().unwrap_or_else(|| FxBuildHasher.hash_one(pair) as usize % fold_count)]
        .push(index);
    }
    let task = run.start_task("hiding edges", fold_count);
    let mut values = vec![T::default(); pairs.len()];
    for indices in fold_indices {
        let fold_pairs = Vec::from_iter(indices.iter().map(|&index| pairs[index]));
        let fold_graph =
            if edges.is_empty() { graph.clone() } else { graph.with_removed_edges(fold_pairs.iter().copied()) };
        indices.into_iter().zip(compute(&fold_graph, &fold_pairs)?).for_each(|(index, value)| values[index] = value);
        task.advance(1);
    }
    Ok(values)
}

impl Predictor {
    /// Returns whether the model has no parameters of particular nodes, so that binding it to a graph without some edges
    /// hides them.
    pub(super) fn is_inductive(&self) -> bool {
        self.method.label_support() == LabelSupport::Calibrates
            || self.downcast_model::<AutoModel>().is_some_and(|model| !model.has_inputs())
    }

    /// Scores every edge under a predicted relation with itself hidden, and returns them in ascending order of score. The
    /// first are the least plausible.
    ///
    /// A tenth of the edges is hidden at a time. A method with trained node vectors is fitted again for each tenth.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Unsupported`] for a predictor of labels, and the errors of fitting and scoring.
    pub fn audit(&self, run: &Run) -> Result<Vec<Scored>> {
        if self.index.task.is_labels() {
            return Err(Error::Unsupported(
                "the model predicts labels, so it cannot audit the edges; train it without labels".into(),
            ));
        }
        let edges =
            Vec::from_iter(self.graph().pairs().filter(|pair| self.relation.is_none_or(|id| id == pair.relation)));
        let silent_run = &run.without_progress();
        let score_fold = |graph: &Graph, pairs: &[Pair]| {
            let data = TrainSet { relation: self.relation, is_temporal: false, ..TrainSet::new(graph) };
            let model = match self.is_inductive() {
                true => self.model.with_graph(graph),
                false => BoundModel::new(self.method.fit_any(&data, silent_run)?.into(), graph),
            };
            self.validate_scores(model.get_scorer(silent_run)?.score(pairs, silent_run)?, pairs.len())
        };
        let scores = run.install(|| compute_with_edges_hidden(self.graph(), &edges, run, score_fold))?;
        let calibrate = |(pair, score)| Scored { pair, score, probability: self.calibration.probability(score) };
        let mut scored_edges = Vec::from_iter(edges.into_iter().zip(scores).map(calibrate));
        scored_edges.sort_by(|left, right| left.score.total_cmp(&right.score));
        Ok(scored_edges)
    }

    fn get_feature_model(&self, mut pairs: impl Iterator<Item = Pair>) -> Result<&AutoModel> {
        pairs.try_for_each(|pair| self.validate_pair(pair))?;
        if self.index.task.is_labels() {
            return Err(Error::Unsupported(
                "the features of a model of labels would leak the labels; train it without labels".into(),
            ));
        }
        let create_error = || {
            Error::Unsupported(format!(
                "only auto has named features, and the model's method is {}",
                self.method.name()
            ))
        };
        self.downcast_model().ok_or_else(create_error)
    }

    /// Computes the named features of `auto` for `pairs`. Those that are edges are hidden, a tenth at a time, so that
    /// training edges resemble missing links.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Unsupported`] unless the method is `auto` and predicts edges, and the errors of [`score`](Self::score).
    pub fn compute_features(&self, pairs: &[Pair], run: &Run) -> Result<FeatureTable> {
        let model = self.get_feature_model(pairs.iter().copied())?;
        let compute_fold =
            |graph: &Graph, pairs: &[Pair]| Ok(model.compute_features(graph, pairs, &run.without_progress())?.rows);
        let rows = run.install(|| compute_with_edges_hidden(self.graph(), pairs, run, compute_fold))?;
        Ok(FeatureTable { rows, ..model.compute_features(self.graph(), &[], run)? })
    }

    /// Computes the named features of `events`, from the graph's events strictly before each one's time.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`compute_features`](Self::compute_features), and [`Error::Unsupported`] without an
    /// [event model](Self::has_event_model).
    pub fn compute_event_features(&self, events: &[Event], run: &Run) -> Result<FeatureTable> {
        let table = self.get_feature_model(events.iter().map(|event| event.pair))?.compute_event_features(
            self.graph(),
            events,
            run,
        )?;
        table.ok_or_else(|| {
            Error::Unsupported("the pairs have times, and the model was trained on too few events to use them".into())
        })
    }
}
