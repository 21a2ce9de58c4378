//! The trait of a fitted link predictor.

use std::any::Any;

use pairlink_graph::{Event, Graph, NodeId, Pair};

use crate::{Cost, Explanation, ModelReader, ModelWriter, Result, Run, Scorer, TrainSet};

/// A fitted link predictor. Only [`score`](Self::score) and [`save`](Self::save) are required.
///
/// Each call is given the graph to score on. It may have other edges than the training graph, and more nodes if the
/// method [scores new nodes](crate::Method::SCORES_NEW_NODES), but an id must denote the same node in both.
///
/// A model keeps no state between calls. For many calls on one graph, [`bind`](Self::bind) it once.
pub trait Model: Any + Send + Sync {
    /// Returns a finite score for each pair; higher is more likely. Beyond rounding, a score depends neither on the other
    /// pairs nor on the order of the endpoints under an undirected relation.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled, or if the model cannot score a node or relation of `pairs`.
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>>;

    /// Writes the learned parameters. The caller saves the graph and the settings.
    ///
    /// # Errors
    ///
    /// Returns an error if a value cannot be serialized or read from its device.
    fn save(&self, file: &mut ModelWriter) -> Result<()>;

    /// Returns a finite score for each of `events`, from the events of `graph` strictly before its time, in one pass in
    /// order of time. The default returns `None`: the model has no notion of time.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`score`](Self::score).
    fn score_events(&self, _graph: &Graph, _events: &[Event], _run: &Run) -> Result<Option<Vec<f32>>> {
        Ok(None)
    }

    /// Returns the cost of scoring one pair. The default is [`Cost::High`].
    fn cost(&self) -> Cost {
        Cost::High
    }

    /// Returns whether the model was trained to rank the links of nodes without edges, on the training folds of
    /// `pairlink_eval::HiddenNodes`. Such links are then calibrated and evaluated apart from the
    /// others. The default is `false`.
    fn supports_cold_start(&self) -> bool {
        false
    }

    /// Returns whether the model scores `node`, which has no edges in `graph`, as a new node whose links are all missing.
    /// The default is `false`.
    fn is_new_node(&self, _graph: &Graph, _node: NodeId) -> bool {
        false
    }

    /// Returns the score of `pair` with the evidence for it. The default has no evidence.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`score`](Self::score).
    fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
        Ok(Explanation::new(self.score(graph, &[pair], run)?[0], []))
    }

    /// Precomputes what the model needs of `graph`, and returns a scorer that holds it.
    ///
    /// The default scorer calls [`score`](Self::score), [`cost`](Self::cost) and [`explain`](Self::explain). A model that
    /// overrides this method usually implements `score` and `explain` by binding.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled, or if the precomputation fails.
    fn bind<'a>(&'a self, graph: &'a Graph, _run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(StatelessScorer { model: self, graph }))
    }

    /// Like [`bind`](Self::bind), but the scorer is only asked for queries whose node has no edges. It scores that as a
    /// [new node](Self::is_new_node), and may precompute less. The default binds the whole model.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`bind`](Self::bind).
    fn bind_cold_start<'a>(&'a self, graph: &'a Graph, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        self.bind(graph, run)
    }

    /// Like [`bind`](Self::bind), but reads from `cache` what [`Scorer::save_cache`] wrote for the same graph.
    ///
    /// # Errors
    ///
    /// Returns the errors of `bind`, and [`Error::InvalidModelFile`](crate::Error::InvalidModelFile) if `cache` does not
    /// match `graph`.
    fn bind_cached<'a>(&'a self, graph: &'a Graph, _cache: &ModelReader, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        self.bind(graph, run)
    }

    /// Like [`bind`](Self::bind), but reuses the [`state`](Scorer::get_reusable_state) of a scorer for an earlier graph, and
    /// may only approximate the scores. `graph` differs from that one by new nodes, and by the edges and dislikes between the
    /// sorted `node_pairs`. Returns `None`, the default, if the caller must bind the model instead.
    ///
    /// # Errors
    ///
    /// Returns the errors of `bind`.
    fn bind_changed<'a>(
        &'a self,
        _graph: &'a Graph,
        _state: &dyn Any,
        _node_pairs: &[(NodeId, NodeId)],
        _run: &Run,
    ) -> Result<Option<Box<dyn Scorer + 'a>>> {
        Ok(None)
    }

    /// Updates the model for `data`, which is another part or the whole of its training data, if that is possible without
    /// [fitting](crate::Method::fit) again and keeps the scale of the scores. Returns `false`, the default, otherwise.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled. The model must then be unchanged.
    fn update_training_data(&mut self, _data: &TrainSet, _run: &Run) -> Result<bool> {
        Ok(false)
    }
}

/// The scorer of a model that precomputes nothing.
struct StatelessScorer<'a, M: ?Sized> {
    model: &'a M,
    graph: &'a Graph,
}

impl<M: Model + ?Sized> Scorer for StatelessScorer<'_, M> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.model.score(self.graph, pairs, run)
    }

    fn cost(&self) -> Cost {
        self.model.cost()
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        self.model.explain(self.graph, pair, run)
    }
}
