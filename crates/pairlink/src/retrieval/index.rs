//! A graph with its known links and the lookup structures for searching it.

use std::sync::{Arc, OnceLock};

use pairlink_core::{Query, Result, Run};
use pairlink_graph::{Endpoint, Graph, LabelledPairs, NodeId, Pair, RelationId};
use pairlink_heuristics::PopularTargets;
use pairlink_sample::Candidates;

use crate::retrieval::{
    communities::detect_communities,
    overlap::{OverlapScores, compute_overlap_scores},
    relation_affinity::RelationAffinity,
};

/// When all nodes are queried, the relations of a node are pruned only if more than this many match its type.
pub(crate) const MAX_RELATIONS: usize = 32;
/// Relations are not pruned if querying all of them for every node takes at most this many queries.
const MAX_UNPRUNED_QUERIES: usize = 50_000;

/// The kind of link that is predicted.
pub(crate) enum PredictionTask {
    /// Missing edges of the graph.
    Edges,
    /// Labels of ordered pairs, for which the graph's edges are only context.
    Labels {
        /// The negative labels, as edges.
        negatives: Graph,
    },
}

impl PredictionTask {
    pub fn is_labels(&self) -> bool {
        matches!(self, Self::Labels { .. })
    }
}

/// A graph, its known links, and lookup structures that are each built on first use.
pub(crate) struct Index {
    pub graph: Graph,
    /// The known links: the edges of `graph`, or the positive labels. Their type signatures define the valid pairs.
    pub positives: Graph,
    pub task: PredictionTask,
    /// For each node, whether it is in the model's schema but not in this graph. Empty if no node is absent.
    is_absent: Vec<bool>,
    candidates: OnceLock<Candidates>,
    popular_targets: OnceLock<Arc<PopularTargets>>,
    relation_affinity: OnceLock<RelationAffinity>,
    overlap_scores: OnceLock<Vec<OverlapScores>>,
    communities: OnceLock<Vec<NodeId>>,
}

impl Index {
    /// Creates the index for predicting `labels` if they are given, and otherwise the edges of `graph`.
    pub fn new(graph: &Graph, labels: Option<&LabelledPairs>) -> Result<Self> {
        let (positives, task) = match labels {
            None => (graph.clone(), PredictionTask::Edges),
            Some(labels) => (
                graph.with_replaced_edges(labels.positives())?,
                PredictionTask::Labels { negatives: graph.with_replaced_edges(labels.negatives())? },
            ),
        };
        Ok(Self {
            graph: graph.clone(),
            positives,
            task,
            is_absent: Vec::new(),
            candidates: OnceLock::new(),
            popular_targets: OnceLock::new(),
            relation_affinity: OnceLock::new(),
            overlap_scores: OnceLock::new(),
            communities: OnceLock::new(),
        })
    }

    /// Marks every node other than `present_nodes` as absent, which excludes it from recommendations.
    pub fn with_present_nodes(self, present_nodes: &[NodeId]) -> Self {
        let mut is_absent = vec![true; self.graph.node_count()];
        present_nodes.iter().for_each(|node| is_absent[node.index()] = false);
        Self { is_absent, ..self }
    }

    /// Marks the nodes without edges as absent.
    pub fn with_linked_nodes(self) -> Self {
        Self { is_absent: self.graph.nodes().map(|node| self.graph.degree(node) == 0).collect(), ..self }
    }

    pub fn is_present(&self, node: NodeId) -> bool {
        self.is_absent.get(node.index()) != Some(&true)
    }

    /// Returns the pairs that are known not to be links: the negative labels, or else any dislikes.
    pub fn negatives(&self) -> Option<&Graph> {
        match &self.task {
            PredictionTask::Edges => self.graph.dislikes(),
            PredictionTask::Labels { negatives } => Some(negatives),
        }
    }

    /// Returns the positive and negative labels, or `None` if edges are predicted.
    pub fn collect_labels(&self) -> Option<LabelledPairs> {
        self.negatives()
            .filter(|_| self.task.is_labels())
            .map(|negatives| LabelledPairs::new(self.positives.pairs(), negatives.pairs()))
    }

    /// Returns `true` if `pair` is a known link, `false` if it is a negative label or a dislike, and otherwise `None`.
    pub fn known_label(&self, pair: Pair) -> Option<bool> {
        if self.positives.contains(pair) {
            return Some(true);
        }
        self.negatives()?.contains(pair).then_some(false)
    }

    /// Returns the nodes whose type is valid for the open endpoint of `query`, in ascending order.
    pub fn get_candidates(&self, query: Query) -> &[NodeId] {
        self.candidates.get_or_init(|| Candidates::new(&self.positives)).get_candidates(query)
    }

    /// Returns the most frequent nodes at the open endpoint of `query`, in descending order of frequency.
    pub fn get_popular_targets(&self, query: Query) -> &[NodeId] {
        self.index_popular_targets().get_targets(query)
    }

    fn index_popular_targets(&self) -> &Arc<PopularTargets> {
        const MAX_TARGET_COUNT: usize = 8192;
        self.popular_targets.get_or_init(|| PopularTargets::new(&self.positives, MAX_TARGET_COUNT).into())
    }

    /// Reuses the popular targets of `earlier`, whose graph differs by few edges.
    pub fn reuse_popular_targets(&mut self, earlier: &Self) {
        self.popular_targets = earlier.index_popular_targets().clone().into();
    }

    /// Returns the overlap scores of each node. Must be called on the thread pool of `run`.
    pub fn get_overlap_scores(&self, run: &Run) -> Result<&[OverlapScores]> {
        get_or_try_init(&self.overlap_scores, || compute_overlap_scores(&self.graph, run)).map(Vec::as_slice)
    }

    /// Returns the community label of each node.
    pub fn get_communities(&self, run: &Run) -> Result<&[NodeId]> {
        get_or_try_init(&self.communities, || detect_communities(&self.graph, run)).map(Vec::as_slice)
    }

    /// Returns the queries with the source `node`, under `relation` or else under every relation that matches its type.
    ///
    /// If more than `max_relation_count` relations match, as in a knowledge graph without types, and the graph is too
    /// large to query them all, only those that [`RelationAffinity::retain_plausible`] keeps are returned.
    pub fn create_queries(&self, node: NodeId, relation: Option<RelationId>, max_relation_count: usize) -> Vec<Query> {
        let schema = self.graph.schema();
        if !self.is_present(node) || schema.column(node) == Some(Endpoint::Target) {
            return Vec::new();
        }
        let relations = schema.predicted_relations().filter(|&id| relation.is_none_or(|relation| relation == id));
        let queries = relations.map(|relation| Query { node, relation, endpoint: Endpoint::Source });
        let mut queries = Vec::from_iter(queries.filter(|&query| !self.get_candidates(query).is_empty()));
        if queries.len() > max_relation_count && queries.len() * self.graph.node_count() > MAX_UNPRUNED_QUERIES {
            self.relation_affinity
                .get_or_init(|| RelationAffinity::new(&self.positives))
                .retain_plausible(node, &mut queries);
        }
        queries
    }

    /// Returns a query with the target `node` under each relation, or only `relation`, that `source_queries` lacks.
    pub fn create_target_queries(
        &self,
        node: NodeId,
        relation: Option<RelationId>,
        source_queries: &[Query],
    ) -> Vec<Query> {
        let relations = self.graph.schema().predicted_relations().filter(|&id| {
            relation.is_none_or(|relation| relation == id) && source_queries.iter().all(|query| query.relation != id)
        });
        relations.map(|relation| Query { node, relation, endpoint: Endpoint::Target }).collect()
    }
}

/// Returns the value of `cell`, from `compute` if it is empty. No lock is held meanwhile, so `compute` may use rayon.
pub(crate) fn get_or_try_init<T>(cell: &OnceLock<T>, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| compute().map(|value| cell.get_or_init(|| value)), Ok)
}
