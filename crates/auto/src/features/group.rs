//! The trait of a feature group, and the arguments of its methods.

use std::{any::Any, fmt, sync::Arc};

use pairlink_core::{Error, ModelReader, ModelWriter, Query, Result, Run, TrainSet};
use pairlink_graph::{Endpoint, NodeId, Pair};
use serde::{Serialize, de::DeserializeOwned};

use super::{
    change::GraphChange,
    columns::{ColumnList, FactorLabel, find_column},
    config::FeatureConfig,
    matrix::{FeatureMatrix, PairBatch},
    node_state::NodeStateSlot,
    shared::SharedState,
};

/// One family of the ranker's features. A value holds what the family precomputes for one graph.
///
/// Fitting calls [`configure`](Self::configure) once. A value is [built](Self::build) for the graph of each training
/// fold, and for each graph that the model is bound to. The [module](crate::features) has an example.
pub trait FeatureGroup: Sized + Send + Sync + 'static {
    /// The unique name under which model files record the group.
    const NAME: &'static str;
    /// The version of the columns, their values and `Settings`. Increment it whenever one of them changes: a model file
    /// with another version is then [outdated](Error::OutdatedModel), and is fitted again.
    const VERSION: u32;
    /// Whether the group reads [`BuildContext::positive_labels`], and must be rebuilt for each fold of the labels.
    const USES_LABELS: bool = false;
    /// Whether [`build`](Self::build) reads the [degree-capped graph](SharedState::degree_capped_graph), and should wait
    /// for it. The other groups are built while it is computed.
    const BUILDS_FROM_CAPPED_GRAPH: bool = false;
    /// The candidate lists of the groups are interleaved in descending order of this value, and then in column order.
    const RETRIEVAL_PRIORITY: u32 = 0;
    /// What the group contributes to the ranker of the pairs in which a node has no edges.
    const COLD_START: ColdStartRole = ColdStartRole::Unused;
    /// The section of the cache that [`save`](Self::save) writes to. `None` is the root, which such groups share.
    const CACHE_SECTION: Option<&'static str> = Some(Self::NAME);

    /// What the training data fixes for this group, such as a vocabulary, or `()`. The model file stores it as JSON.
    type Settings: Serialize + DeserializeOwned;

    /// Returns the settings for `data`, or `None` to omit the group from the model.
    ///
    /// `data` includes the edges and labels that the folds hold out, so the settings must not identify any of them.
    fn configure(data: &TrainSet, config: &FeatureConfig) -> Option<Self::Settings>;

    /// Returns the columns in the order in which [`append_features`](Self::append_features) appends them. Their names
    /// must be unique among all groups.
    fn column_names(config: &FeatureConfig, settings: &Self::Settings) -> ColumnList;

    /// Precomputes the state for the graph of `context`, or reads it from the cache. Groups are built in parallel.
    ///
    /// # Errors
    ///
    /// Returns an error if the run is cancelled, if the cache does not match the graph, or if the computation fails.
    fn build(context: &BuildContext, settings: &Self::Settings) -> Result<Self>;

    /// Returns the state for the graph of `shared`, which differs from this one's by the few edges of `change`. It may
    /// approximate the result of `build`, and should take at most the time to copy the graph. With `None`, the default, the
    /// group is built again in an update, and explanations do not ablate their evidence.
    fn update(&self, _shared: &SharedState, _change: &GraphChange) -> Option<Self> {
        None
    }

    /// Appends the group's columns for `batch` to `matrix`. Each value must be finite, and independent of the other
    /// pairs of `batch` and of which endpoint is the anchor.
    ///
    /// # Errors
    ///
    /// Returns an error if the run is cancelled, or if a feature cannot be computed.
    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()>;

    /// Prefetches the memory that `append_features` will read for `batch`, while the preceding group computes.
    fn prefetch_rows(&self, _batch: &PairBatch) {}

    /// Pushes onto `lists` the candidates that the group ranks highest for `request`. The default pushes none.
    fn retrieve_candidates(
        &self,
        _context: &FeatureContext,
        _request: &CandidateRequest,
        _lists: &mut Vec<CandidateList>,
    ) {
    }

    /// Returns the final candidates for `request`, given the interleaved `candidates` of all groups. The default
    /// returns them unchanged.
    fn refine_candidates(
        &self,
        _context: &FeatureContext,
        _request: &CandidateRequest,
        candidates: Vec<NodeId>,
    ) -> Vec<NodeId> {
        candidates
    }

    /// Returns how much each neighbour of `endpoint` contributes to the group's factors for `pair`. Explanations rank
    /// paths by it. The default returns nothing.
    fn collect_evidence(&self, _context: &FeatureContext, _pair: Pair, _endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        Vec::new()
    }

    /// Returns the main reason why the factor `label` raised the score of `pair`, which is appended to the factor's
    /// name. The default returns `None`.
    fn find_main_reason(&self, _context: &FeatureContext, _pair: Pair, _label: FactorLabel) -> Option<String> {
        None
    }

    /// Writes to `cache` the state that could differ on another CPU, for [`BuildContext::cache`]. With `is_full_cache`,
    /// also writes the state that is only slow to recompute. The default writes nothing.
    ///
    /// # Errors
    ///
    /// Returns an error if a value cannot be serialized.
    fn save(&self, _cache: &mut ModelWriter, _is_full_cache: bool) -> Result<()> {
        Ok(())
    }
}

/// The part of a [`FeatureGroup`] in cold start. A group that has one must not depend on a group that has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColdStartRole {
    /// The group is left out, since its columns are constant if a node has no edges.
    Unused,
    /// The group describes the endpoint that has edges.
    Context,
    /// The group distinguishes nodes without edges. A model has a cold-start ranker only if it has such a group.
    Evidence,
}

/// The input of [`FeatureGroup::build`].
pub struct BuildContext<'a> {
    /// The graph, the configuration and the shared precomputed state.
    pub shared: &'a SharedState,
    /// The positive labels that are not held out. It is empty unless the group [uses labels](FeatureGroup::USES_LABELS).
    pub positive_labels: &'a [Pair],
    /// What [`FeatureGroup::save`] wrote for the same graph, or `None` if the group's section is empty.
    pub cache: Option<&'a ModelReader>,
    /// The run that binds the model. The state must not depend on its seed.
    pub run: &'a Run,
    pub(super) preceding_columns: &'a [String],
    pub(super) node_state: &'a NodeStateSlot,
}

impl BuildContext<'_> {
    /// Returns the result of `compute_state`, which must depend on the nodes and their attributes alone, and on no
    /// edge. The training graph, its folds and its hold-outs then share one value. A group can share one type.
    ///
    /// # Errors
    ///
    /// Returns the error of `compute_state`.
    pub fn share_node_state<T: Any + Send + Sync>(&self, compute_state: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        self.node_state.get_or_compute(self.shared.graph(), compute_state)
    }

    /// Returns the index of the column `name` of a preceding group, for [`FeatureMatrix::get_column`].
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if no preceding group has that column.
    pub fn find_column(&self, name: &str) -> Result<usize> {
        find_column(self.preceding_columns, name)
    }
}

impl fmt::Debug for BuildContext<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("BuildContext")
            .field("shared", self.shared)
            .field("cache", &self.cache)
            .finish_non_exhaustive()
    }
}

/// The state of one graph that a built [`FeatureGroup`] can read.
#[derive(Clone, Copy)]
pub struct FeatureContext<'a> {
    /// The graph, the configuration and the shared precomputed state.
    pub shared: &'a SharedState,
    pub(super) groups: &'a [Arc<dyn AnyGroup>],
}

impl<'a> FeatureContext<'a> {
    /// Returns the state of the group `G` for the same graph.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if the model does not have that group.
    pub fn get_group<G: FeatureGroup>(&self) -> Result<&'a G> {
        let create_error =
            || Error::setting("feature_groups", format!("the group {:?} is missing, and another requires it", G::NAME));
        self.groups.iter().find_map(|group| (&**group as &dyn Any).downcast_ref()).ok_or_else(create_error)
    }
}

impl fmt::Debug for FeatureContext<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("FeatureContext").field("shared", self.shared).finish_non_exhaustive()
    }
}

/// A request for the nodes that are likely to score highest for a query.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct CandidateRequest<'a> {
    /// The query that the candidates complete.
    pub query: Query,
    /// The maximum number of candidates that the caller uses.
    pub count: usize,
    /// The predicate that every returned node must satisfy.
    pub is_candidate: &'a dyn Fn(NodeId) -> bool,
}

impl fmt::Debug for CandidateRequest<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { query, count, .. } = self;
        formatter.debug_struct("CandidateRequest").field("query", query).field("count", count).finish_non_exhaustive()
    }
}

/// Candidates with their retrieval scores, in descending order of score.
pub type CandidateList = Vec<(NodeId, f32)>;

/// The contributions of one endpoint's neighbours to one factor of an explanation.
#[derive(Clone, Debug)]
pub struct NeighbourEvidence {
    /// The factor whose effect is divided among the neighbours.
    pub label: FactorLabel,
    /// A non-negative weight for each node of [`Graph::neighbours`](pairlink_graph::Graph::neighbours).
    pub weights: Vec<f32>,
}

/// The methods of a built [`FeatureGroup`], without its type.
pub(super) trait AnyGroup: Any + Send + Sync {
    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Arc<dyn AnyGroup>>;
    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()>;
    fn prefetch_rows(&self, batch: &PairBatch);
    fn retrieve_candidates(&self, context: &FeatureContext, request: &CandidateRequest, lists: &mut Vec<CandidateList>);
    fn refine_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        nodes: Vec<NodeId>,
    ) -> Vec<NodeId>;
    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence>;
    fn find_main_reason(&self, context: &FeatureContext, pair: Pair, label: FactorLabel) -> Option<String>;
    /// Saves the group in its [section](FeatureGroup::CACHE_SECTION) of `cache`.
    fn save_section(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()>;
}

impl<G: FeatureGroup> AnyGroup for G {
    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Arc<dyn AnyGroup>> {
        Some(Arc::new(FeatureGroup::update(self, shared, change)?))
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        FeatureGroup::append_features(self, context, batch, matrix)
    }

    fn prefetch_rows(&self, batch: &PairBatch) {
        FeatureGroup::prefetch_rows(self, batch);
    }

    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        FeatureGroup::retrieve_candidates(self, context, request, lists);
    }

    fn refine_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        nodes: Vec<NodeId>,
    ) -> Vec<NodeId> {
        FeatureGroup::refine_candidates(self, context, request, nodes)
    }

    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        FeatureGroup::collect_evidence(self, context, pair, endpoint)
    }

    fn find_main_reason(&self, context: &FeatureContext, pair: Pair, label: FactorLabel) -> Option<String> {
        FeatureGroup::find_main_reason(self, context, pair, label)
    }

    fn save_section(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()> {
        match G::CACHE_SECTION {
            Some(section) => cache.section(section, |cache| self.save(cache, is_full_cache)),
            None => self.save(cache, is_full_cache),
        }
    }
}
