//! The feature groups of a model, built for one graph.

use std::sync::Arc;

use pairlink_core::{Error, ModelReader, ModelWriter, Result, Run};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use pairlink_heuristics::interleave_rankings;
use rayon::prelude::*;

use super::{
    change::GraphChange,
    columns::FactorLabel,
    feature_set::{FeatureSet, SelectedGroup},
    group::{AnyGroup, BuildContext, CandidateRequest, FeatureContext, NeighbourEvidence},
    matrix::{FeatureMatrix, PairBatch},
    shared::SharedState,
};

/// The precomputed state of one graph, from which the features of any pair are fast to compute. Clones share it.
#[derive(Clone)]
pub struct GraphFeatures {
    feature_set: Arc<FeatureSet>,
    shared: Arc<SharedState>,
    /// One for each group of `feature_set`.
    groups: Vec<Arc<dyn AnyGroup>>,
    /// The number of pairs of nodes that have been [updated](Self::update) since the groups were built.
    pub updated_pair_count: usize,
}

impl GraphFeatures {
    /// Builds every group for `graph`, reading from `cache` what [`save`](Self::save) wrote. Must be called on the
    /// thread pool of `run`, whose seed has no effect.
    pub fn new(
        feature_set: &Arc<FeatureSet>,
        graph: &Graph,
        positive_labels: &[Pair],
        cache: Option<&ModelReader>,
        run: &Run,
    ) -> Result<Self> {
        let shared = Arc::new(SharedState::new(graph, &feature_set.config));
        let features = Self { feature_set: feature_set.clone(), shared, groups: Vec::new(), updated_pair_count: 0 };
        // Builds the groups of one phase, and returns `None` for the others.
        let build_phase = |has_capped_graph: bool| -> Vec<_> {
            let build_group = |group: &SelectedGroup| {
                (group.registration.builds_from_capped_graph == has_capped_graph)
                    .then(|| features.build_group(group, positive_labels, cache, run))
            };
            feature_set.groups.par_iter().with_max_len(1).map(build_group).collect()
        };
        let (dependent_groups, independent_groups) = rayon::join(
            || {
                features.shared.degree_capped_graph();
                build_phase(true)
            },
            || build_phase(false),
        );
        let groups =
            dependent_groups.into_iter().zip(independent_groups).filter_map(|(a, b)| a.or(b)).collect::<Result<_>>()?;
        Ok(Self { groups, ..features })
    }

    /// Builds the same groups for `graph`, without labels.
    pub fn rebuild(&self, graph: &Graph, run: &Run) -> Result<Self> {
        Self::new(&self.feature_set, graph, &[], None, run)
    }

    /// Returns the approximate features of `graph`, which differs by new nodes and between the sorted `node_pairs`.
    ///
    /// A group that has no [update](super::FeatureGroup::update) is built with the positive labels and the run of
    /// `build_inputs`. Without those, the result is then `None`.
    pub fn update(
        &self,
        graph: &Graph,
        node_pairs: &[(NodeId, NodeId)],
        build_inputs: Option<(&[Pair], &Run)>,
    ) -> Result<Option<Self>> {
        let change = &GraphChange::new(self.graph(), graph, node_pairs);
        let features = Self {
            feature_set: self.feature_set.clone(),
            shared: Arc::new(self.shared.apply_change(graph, change)?),
            groups: Vec::new(),
            updated_pair_count: self.updated_pair_count + node_pairs.len(),
        };
        let update_group = |(state, group): (&Arc<dyn AnyGroup>, &SelectedGroup)| {
            let build_group = || build_inputs.map(|(labels, run)| features.build_group(group, labels, None, run));
            state.update(&features.shared, change).map(Ok).or_else(build_group).transpose()
        };
        let groups = self.groups.par_iter().zip(&self.feature_set.groups).with_max_len(1).map(update_group);
        Ok(groups.collect::<Result<Option<_>>>()?.map(|groups| Self { groups, ..features }))
    }

    /// Returns the features of the same graph with other `positive_labels`. Only the groups that use them are rebuilt.
    pub fn with_labels(&self, positive_labels: &[Pair], run: &Run) -> Result<Self> {
        let mut features = self.clone();
        for (state, group) in features.groups.iter_mut().zip(&self.feature_set.groups) {
            if group.registration.uses_labels {
                *state = self.build_group(group, positive_labels, None, run)?;
            }
        }
        Ok(features)
    }

    /// Returns the features of `subset`, whose groups must all be among these.
    pub fn select_groups(&self, subset: &Arc<FeatureSet>) -> Self {
        let is_selected = |group: &SelectedGroup| {
            subset.groups.iter().any(|other| other.registration.name == group.registration.name)
        };
        let groups = self.groups.iter().zip(&self.feature_set.groups).filter(|(_, group)| is_selected(group));
        Self {
            feature_set: subset.clone(),
            shared: self.shared.clone(),
            groups: groups.map(|(state, _)| state.clone()).collect(),
            updated_pair_count: self.updated_pair_count,
        }
    }

    fn build_group(
        &self,
        group: &SelectedGroup,
        positive_labels: &[Pair],
        cache: Option<&ModelReader>,
        run: &Run,
    ) -> Result<Arc<dyn AnyGroup>> {
        let SelectedGroup { registration, settings, column_range, node_state } = group;
        let section = cache.zip(registration.cache_section).map(|(cache, name)| cache.section(name));
        let context = BuildContext {
            shared: &self.shared,
            positive_labels: if registration.uses_labels { positive_labels } else { &[] },
            cache: section.as_ref().or(cache).filter(|cache| !cache.is_empty()),
            run,
            preceding_columns: &self.feature_set.columns.names[..column_range.start],
            node_state,
        };
        (registration.build)(&context, settings)
    }

    pub fn graph(&self) -> &Graph {
        self.shared.graph()
    }

    pub fn feature_set(&self) -> &FeatureSet {
        &self.feature_set
    }

    fn context(&self) -> FeatureContext<'_> {
        FeatureContext { shared: &self.shared, groups: &self.groups }
    }

    /// See [`FeatureGroup::save`](super::FeatureGroup::save).
    pub fn save(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()> {
        self.groups.iter().try_for_each(|group| group.save_section(cache, is_full_cache))
    }

    /// Computes the columns of every group for `batch`.
    pub fn compute_matrix(&self, batch: &PairBatch) -> Result<FeatureMatrix> {
        let context = self.context();
        let mut matrix = FeatureMatrix::new(self.order_endpoints(batch), self.feature_set.columns.len());
        for (index, (state, group)) in self.groups.iter().zip(&self.feature_set.groups).enumerate() {
            if let Some(next_state) = self.groups.get(index + 1) {
                next_state.prefetch_rows(batch);
            }
            state.append_features(&context, batch, &mut matrix)?;
            if matrix.column_count() != group.column_range.end {
                return Err(Error::Data(format!(
                    "feature count mismatch: the feature group {:?} declares {} columns but appended {}",
                    group.registration.name,
                    group.column_range.len(),
                    matrix.column_count() - group.column_range.start
                )));
            }
        }
        Ok(matrix)
    }

    /// Returns, for each pair of `batch`, whether the anchor is its second endpoint.
    fn order_endpoints(&self, batch: &PairBatch) -> Vec<bool> {
        let graph = self.graph();
        let schema = graph.schema();
        let has_two_types = schema.type_count() == 2;
        let get_sort_key = |node| (schema.node_type(node).filter(|_| has_two_types), graph.degree(node), node);
        let is_anchor_second = |(&other, pair): (&NodeId, &Pair)| {
            // The source of a label comes first, so that every per-endpoint feature distinguishes it from the target.
            if schema.relations()[pair.relation.index()].is_class {
                pair.source != batch.anchor
            } else {
                get_sort_key(other) < get_sort_key(batch.anchor)
            }
        };
        batch.other_nodes.iter().zip(batch.pairs).map(is_anchor_second).collect()
    }

    /// Returns up to `request.count` nodes that some group ranks highly, in ascending order of their best rank.
    pub fn retrieve_candidates(&self, request: &CandidateRequest) -> Vec<NodeId> {
        let context = self.context();
        let mut lists = Vec::with_capacity(self.groups.len());
        for &index in &self.feature_set.retrieval_order {
            self.groups[index].retrieve_candidates(&context, request, &mut lists);
        }
        let candidates = interleave_rankings(self.graph(), &lists, request.count);
        self.groups.iter().fold(candidates, |candidates, group| group.refine_candidates(&context, request, candidates))
    }

    /// See [`FeatureGroup::collect_evidence`](super::FeatureGroup::collect_evidence).
    pub fn collect_evidence(&self, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        self.groups.iter().flat_map(|group| group.collect_evidence(&self.context(), pair, endpoint)).collect()
    }

    /// See [`FeatureGroup::find_main_reason`](super::FeatureGroup::find_main_reason).
    pub fn find_main_reason(&self, pair: Pair, label: FactorLabel) -> Option<String> {
        self.groups.iter().find_map(|group| group.find_main_reason(&self.context(), pair, label))
    }
}
