//! A model together with its scorer for one graph.

use std::sync::{Arc, OnceLock};

use pairlink_core::{Model, ModelReader, Result, Run, Scorer, TrainSet};
use pairlink_graph::{Graph, NodeId};

use crate::retrieval::index::get_or_try_init;

type BoxedScorer<'a> = Box<dyn Scorer + 'a>;

self_cell::self_cell!(
    struct OwnedScorer {
        owner: (Arc<dyn Model>, Graph),
        #[covariant]
        dependent: BoxedScorer,
    }
);

/// A model that is bound to a graph on first use. Clones share the model and the scorer.
#[derive(Clone)]
pub(crate) struct BoundModel {
    model: Arc<dyn Model>,
    graph: Graph,
    scorer: Arc<OnceLock<OwnedScorer>>,
    /// Whether the scorer reuses the state of an earlier graph.
    pub is_incremental: bool,
}

impl BoundModel {
    pub fn new(model: Arc<dyn Model>, graph: &Graph) -> Self {
        Self { model, graph: graph.clone(), scorer: Arc::default(), is_incremental: false }
    }

    /// Binds `model` eagerly, from the `cache` that its scorer saved.
    pub fn from_cache(model: Arc<dyn Model>, graph: &Graph, cache: &ModelReader, run: &Run) -> Result<Self> {
        let owner = (model.clone(), graph.clone());
        let scorer =
            run.install(|| OwnedScorer::try_new(owner, |(model, graph)| model.bind_cached(graph, cache, run)))?;
        Ok(Self { model, graph: graph.clone(), scorer: Arc::new(scorer.into()), is_incremental: false })
    }

    pub fn model(&self) -> &dyn Model {
        &*self.model
    }

    /// Returns the same model for another graph.
    pub fn with_graph(&self, graph: &Graph) -> Self {
        Self::new(self.model.clone(), graph)
    }

    /// Binds the model to `graph`, [reusing](Model::bind_changed) this scorer's state if it can. `graph` may differ by new
    /// nodes, and between the sorted `node_pairs`.
    pub fn bind_changed(&self, graph: &Graph, node_pairs: &[(NodeId, NodeId)], run: &Run) -> Result<Self> {
        let state = self.scorer.get().and_then(|scorer| scorer.borrow_dependent().get_reusable_state());
        let mut is_incremental = false;
        let scorer = OwnedScorer::try_new((self.model.clone(), graph.clone()), |(model, graph)| {
            let scorer = state.map_or(Ok(None), |state| model.bind_changed(graph, state, node_pairs, run))?;
            is_incremental = scorer.is_some();
            scorer.map_or_else(|| run.install(|| model.bind(graph, run)), Ok)
        })?;
        Ok(Self { scorer: Arc::new(scorer.into()), is_incremental, ..self.with_graph(graph) })
    }

    /// Returns the scorer, and binds the model if this is the first call.
    ///
    /// No lock is held while binding, which may use the thread pool that other callers are blocked on. So concurrent
    /// callers each bind the model, and the first result is stored.
    pub fn get_scorer(&self, run: &Run) -> Result<&dyn Scorer> {
        let bind_model = || {
            let owner = (self.model.clone(), self.graph.clone());
            run.install(|| OwnedScorer::try_new(owner, |(model, graph)| model.bind(graph, run)))
        };
        Ok(&**get_or_try_init(&self.scorer, bind_model)?.borrow_dependent())
    }

    /// Drops the scorer, and calls [`Model::update_training_data`]. Returns `false` if the model is shared.
    pub fn update_training_data(&mut self, data: &TrainSet, run: &Run) -> Result<bool> {
        self.scorer = Arc::default();
        Arc::get_mut(&mut self.model).map_or(Ok(false), |model| model.update_training_data(data, run))
    }
}
