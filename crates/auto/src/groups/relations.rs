//! Features from relations and edge directions.
//!
//! A *rule* has a path of one or two directed relations as its body, and a directed relation as its head. Its confidence
//! is how often an edge of the head joins the endpoints of such a path.

use std::{hash::Hash, sync::Arc};

use pairlink_core::{Query, Result, Run, TrainSet};
use pairlink_graph::{Csr, Endpoint, Graph, IncidentEdge, NodeId, Pair, RelationId};
use pairlink_heuristics::L3;
use pairlink_numeric::{SparseAccumulator, select_top_k_filtered};
use rand::seq::IndexedRandom;
use rustc_hash::FxHashMap;

use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColdStartRole, ColumnList, FactorLabel, FeatureConfig,
    FeatureContext, FeatureGroup, FeatureMatrix, GraphChange, NeighbourEvidence, PairBatch, SharedState,
    directed_relation::{DirectedRelation, PADDING, get_edge_relation, invert_relation, orient_relation},
    sample_evenly,
};

/// Only this many of a node's directed relations are used as conditions of affinities.
const MAX_RELATIONS_PER_NODE: usize = 32;
/// Only this many of an endpoint's similar nodes vote.
const MAX_VOTING_NODES: usize = 32;

/// Counts how often each directed relation occurs given each condition `C`.
#[derive(Default)]
struct ConditionalCounts<C> {
    trial_counts: FxHashMap<C, f32>,
    hit_counts: FxHashMap<(C, DirectedRelation), f32>,
}

impl<C: Copy + Eq + Hash> ConditionalCounts<C> {
    fn add_trial(&mut self, condition: C, outcomes: impl Iterator<Item = DirectedRelation>) {
        *self.trial_counts.entry(condition).or_default() += 1.0;
        outcomes.for_each(|outcome| *self.hit_counts.entry((condition, outcome)).or_default() += 1.0);
    }

    /// Returns the conditional probabilities, shrunk towards zero where there were few trials.
    fn into_probabilities(mut self) -> FxHashMap<(C, DirectedRelation), f32> {
        const SMOOTHING_COUNT: f32 = 5.0;
        for ((condition, _), count) in &mut self.hit_counts {
            *count /= self.trial_counts[condition] + SMOOTHING_COUNT;
        }
        self.hit_counts
    }
}

/// The number of a node's edges under one directed relation.
#[derive(Clone, Copy)]
struct RelationDegree {
    relation: DirectedRelation,
    degree: u32,
}

/// The number of nodes that have a directed relation, and of their edges under it.
#[derive(Clone, Copy, Default)]
struct RelationTotals {
    node_count: f32,
    edge_count: f32,
}

/// The similar nodes of one endpoint that have the same edge to the other endpoint.
#[derive(Clone, Copy, Default)]
struct Votes {
    squared_cosine_sum: f32,
    max_cosine: f32,
}

impl Votes {
    fn add_vote(&mut self, cosine: f32) {
        self.squared_cosine_sum += cosine * cosine;
        self.max_cosine = self.max_cosine.max(cosine);
    }
}

/// Returns whether scanning the edges of `node` is faster than `search_count` binary searches among them.
fn is_scan_cheaper(graph: &Graph, node: NodeId, search_count: usize) -> bool {
    const SEARCH_COST: usize = 16;
    graph.degree(node) <= SEARCH_COST * search_count
}

type RuleConfidences = FxHashMap<([DirectedRelation; 2], DirectedRelation), f32>;

pub struct RelationFeatures {
    /// The graph of the statistics. The similar nodes always come from the shared graph.
    graph: Graph,
    /// For each node, sorted by relation.
    relation_degrees: Csr<RelationDegree>,
    /// Indexed by directed relation.
    totals: Vec<RelationTotals>,
    /// The probability that a node with the first directed relation also has the second.
    affinities: Arc<FxHashMap<(DirectedRelation, DirectedRelation), f32>>,
    rule_confidences: Arc<RuleConfidences>,
    degree_cap: usize,
}

/// Estimates the confidence of every rule from a sample of paths.
fn estimate_rule_confidences(graph: &Graph) -> RuleConfidences {
    const MAX_PATH_COUNT: usize = 600_000;
    let mut counts = ConditionalCounts::default();
    let mut rng = Run::new(0).rng("rules", 0, 0);
    let stride = (2 * graph.edge_count()).div_ceil(MAX_PATH_COUNT).max(1);
    let first_edges = graph.nodes().flat_map(|start| graph.incident_edges(start).iter().map(move |edge| (start, edge)));
    for (start, first_edge) in first_edges.step_by(stride) {
        let first_relation = get_edge_relation(first_edge);
        let list_heads = |end| graph.edges_between(start, end).map(get_edge_relation);
        counts.add_trial(
            [PADDING, first_relation],
            list_heads(first_edge.neighbour).filter(|&head| head != first_relation),
        );
        let second_edge = graph.incident_edges(first_edge.neighbour).choose(&mut rng);
        if let Some(second_edge) = second_edge.filter(|edge| edge.neighbour != start) {
            counts.add_trial([first_relation, get_edge_relation(second_edge)], list_heads(second_edge.neighbour));
        }
    }
    counts.into_probabilities()
}

fn list_relation_degrees(graph: &Graph, node: NodeId) -> Vec<RelationDegree> {
    let mut relations = Vec::from_iter(graph.incident_edges(node).iter().map(get_edge_relation));
    relations.sort_unstable();
    let chunks = relations.chunk_by(DirectedRelation::eq);
    chunks.map(|chunk| RelationDegree { relation: chunk[0], degree: chunk.len() as u32 }).collect()
}

impl RelationFeatures {
    pub fn new(graph: &Graph, config: &FeatureConfig) -> Self {
        let relation_degrees = Csr::from_iter(graph.nodes().map(|node| list_relation_degrees(graph, node)));
        let mut totals = vec![RelationTotals::default(); graph.schema().directed_relation_count()];
        let mut affinity_counts = ConditionalCounts::default();
        for row in relation_degrees.iter() {
            for (index, &RelationDegree { relation, degree }) in row.iter().enumerate() {
                totals[relation as usize].node_count += 1.0;
                totals[relation as usize].edge_count += degree as f32;
                if index < MAX_RELATIONS_PER_NODE {
                    let other_relations = row.iter().map(|entry| entry.relation).filter(|&other| other != relation);
                    affinity_counts.add_trial(relation, other_relations);
                }
            }
        }
        Self {
            graph: graph.clone(),
            relation_degrees,
            totals,
            affinities: affinity_counts.into_probabilities().into(),
            rule_confidences: estimate_rule_confidences(graph).into(),
            degree_cap: config.degree_cap,
        }
    }

    /// Returns the columns under `label`, with `prefix` in each name.
    pub fn list_columns(config: &FeatureConfig, label: FactorLabel, prefix: &str) -> ColumnList {
        let role_names = [
            "relation_degree",
            "inverse_relation_degree",
            "max_relation_affinity",
            "mean_relation_affinity",
            "relation_node_count",
            "relation_mean_degree",
            "relation_similar_votes",
            "relation_max_similar_cosine",
        ];
        let rule_names = [
            "parallel_edge_count",
            "max_one_hop_rule_confidence",
            "max_two_hop_rule_confidence",
            "two_hop_rule_confidence_sum",
            "two_hop_rule_resource_allocation",
            "same_relation_two_hop_paths",
        ];
        let add_prefix = |name| format!("{prefix}{name}");
        ColumnList::new()
            .with_directed_columns(label, role_names.map(add_prefix))
            .with_pair_columns(label, rule_names.map(add_prefix))
            .with_pair_columns(label, (0..config.one_hot_relation_count).map(|id| format!("{prefix}is_relation_{id}")))
    }

    fn get_confidence(&self, body: [DirectedRelation; 2], head: DirectedRelation) -> f32 {
        self.rule_confidences.get(&(body, head)).copied().unwrap_or(0.0)
    }

    /// Computes the features of the node of `query` in its role, in the order of their column names.
    fn compute_role_features(&self, query: Query, votes: Votes) -> [f32; 8] {
        let graph = &self.graph;
        let node = query.node;
        let relation = orient_relation(graph, query.relation, query.endpoint);
        let row = self.relation_degrees.row(node.index());
        let get_degree = |relation| {
            row.binary_search_by_key(&relation, |entry| entry.relation).map_or(0.0, |index| row[index].degree as f32)
        };
        let (max_affinity, affinity_sum) = row
            .iter()
            .take(MAX_RELATIONS_PER_NODE)
            .filter_map(|entry| self.affinities.get(&(entry.relation, relation)))
            .fold((0.0f32, 0.0), |(max, sum), &affinity| (max.max(affinity), sum + affinity));
        let RelationTotals { node_count, edge_count } = self.totals[relation as usize];
        [
            get_degree(relation),
            get_degree(invert_relation(graph, relation)),
            max_affinity,
            affinity_sum / row.len().clamp(1, MAX_RELATIONS_PER_NODE) as f32,
            node_count,
            edge_count / node_count.max(1.0),
            votes.squared_cosine_sum,
            votes.max_cosine,
        ]
    }

    /// Computes the role features of the anchor and of the other endpoint, for `other_nodes` as the targets of `query`.
    fn compute_query_roles(&self, shared: &SharedState, query: Query, other_nodes: &[NodeId]) -> Vec<[[f32; 8]; 2]> {
        let graph = &self.graph;
        let list_voters = |node| shared.get_similar_nodes(node).iter().copied().take(MAX_VOTING_NODES);
        let mut anchor_votes = SparseAccumulator::from_entries(
            graph.node_count(),
            other_nodes.iter().map(|&node| (node, Votes::default())),
        );
        for (voter, cosine) in list_voters(query.node) {
            let voter_query = Query { node: voter, ..query };
            if is_scan_cheaper(graph, voter, other_nodes.len()) {
                voter_query.known_targets(graph).for_each(|node| anchor_votes.entry(node).add_vote(cosine));
            } else {
                let supported = anchor_votes.iter_mut().filter(|&(node, _)| graph.contains(voter_query.pair(node)));
                supported.for_each(|(_, votes)| votes.add_vote(cosine));
            }
        }
        let known_targets = is_scan_cheaper(graph, query.node, MAX_VOTING_NODES * other_nodes.len()).then(|| {
            SparseAccumulator::from_entries(graph.node_count(), query.known_targets(graph).map(|node| (node, ())))
        });
        let is_known_target = |node| {
            known_targets.as_ref().map_or_else(|| graph.contains(query.pair(node)), |targets| targets.contains(node))
        };
        let anchor_features = self.compute_role_features(query, Votes::default());
        let compute_roles = |&node: &NodeId| {
            let mut other_votes = Votes::default();
            list_voters(node)
                .filter(|&(voter, _)| is_known_target(voter))
                .for_each(|(_, cosine)| other_votes.add_vote(cosine));
            let mut anchor_features = anchor_features;
            let [.., squared_cosine_sum, max_cosine] = &mut anchor_features;
            Votes { squared_cosine_sum: *squared_cosine_sum, max_cosine: *max_cosine } = anchor_votes.get(node);
            [
                anchor_features,
                self.compute_role_features(Query { node, endpoint: query.endpoint.other(), ..query }, other_votes),
            ]
        };
        other_nodes.iter().map(compute_roles).collect()
    }

    /// Computes the features of the rules whose bodies join the endpoints of `pair`, in the order of their column names.
    fn compute_rule_features(&self, anchor: NodeId, pair: Pair) -> [f32; 6] {
        let graph = &self.graph;
        // Starting at the endpoint with fewer edges gives the reversed pair the same cost and result.
        let get_sort_key = |node| (graph.incident_edges(node).len(), node);
        let endpoint =
            if get_sort_key(pair.source) <= get_sort_key(pair.target) { Endpoint::Source } else { Endpoint::Target };
        let start = pair.node(endpoint);
        let end = pair.node(endpoint.other());
        let head = orient_relation(graph, pair.relation, endpoint);

        let mut parallel_edge_count = 0.0;
        let mut max_one_hop_confidence = 0.0f32;
        for relation in graph.edges_between(start, end).map(get_edge_relation).filter(|&relation| relation != head) {
            parallel_edge_count += 1.0;
            max_one_hop_confidence = max_one_hop_confidence.max(self.get_confidence([PADDING, relation], head));
        }

        let mut max_confidence = 0.0f32;
        let mut confidence_sum = 0.0;
        let mut resource_allocation = 0.0;
        let mut same_relation_paths = 0.0;
        let mut last_edges = graph.incident_edges(end);
        for first_edge in graph.incident_edges(start).iter().take(self.degree_cap) {
            let inner_node = first_edge.neighbour;
            let mut add_path = |second_relation: DirectedRelation| {
                let confidence = self.get_confidence([get_edge_relation(first_edge), second_relation], head);
                let weight = L3::compute_weight(graph.degree(inner_node));
                max_confidence = max_confidence.max(confidence);
                confidence_sum += confidence;
                resource_allocation += confidence * weight * weight;
                same_relation_paths +=
                    weight * f32::from(first_edge.relation == pair.relation && second_relation / 2 == pair.relation.0);
            };
            // The adjacency lists around the anchor serve many pairs, so they are in the CPU cache. A hub's is not.
            if start == anchor && graph.degree(inner_node) < last_edges.len() {
                graph.edges_between(inner_node, end).for_each(|edge| add_path(get_edge_relation(edge)));
            } else {
                last_edges = &last_edges[last_edges.partition_point(|edge| edge.neighbour < inner_node)..];
                last_edges
                    .iter()
                    .take_while(|edge| edge.neighbour == inner_node)
                    .for_each(|edge| add_path(invert_relation(graph, get_edge_relation(edge))));
            }
        }
        [
            parallel_edge_count,
            max_one_hop_confidence,
            max_confidence,
            confidence_sum,
            resource_allocation,
            same_relation_paths,
        ]
    }
}

impl FeatureGroup for RelationFeatures {
    const NAME: &'static str = "relations";
    const VERSION: u32 = 1;
    const COLD_START: ColdStartRole = ColdStartRole::Context;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        (config.is_relational && !config.is_repeating_log).then_some(())
    }

    fn column_names(config: &FeatureConfig, _: &()) -> ColumnList {
        Self::list_columns(config, FactorLabel::Relations, "")
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        Ok(Self::new(context.shared.graph(), context.shared.config()))
    }

    /// Retains the statistics of the relations and rules.
    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        let graph = shared.graph();
        let rows = change.nodes.iter().map(|&node| (node.index(), list_relation_degrees(graph, node)));
        Some(Self {
            graph: graph.clone(),
            relation_degrees: self.relation_degrees.with_replaced_rows(graph.node_count(), rows),
            totals: self.totals.clone(),
            affinities: self.affinities.clone(),
            rule_confidences: self.rule_confidences.clone(),
            degree_cap: self.degree_cap,
        })
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let graph = &self.graph;
        let mut roles = Vec::with_capacity(batch.pairs.len());
        for pairs in batch.pairs.chunk_by(|&left, &right| batch.get_query(left) == batch.get_query(right)) {
            let other_nodes = &batch.other_nodes[roles.len()..][..pairs.len()];
            roles.extend(self.compute_query_roles(context.shared, batch.get_query(pairs[0]), other_nodes));
        }
        matrix.append_directed_columns(graph.schema(), batch, |row| roles[row]);
        // Most pairs of a large batch have no path of one or two edges, and need no search for one.
        let neighbours = graph.neighbours(batch.anchor);
        let nearby_nodes = (batch.pairs.len() >= graph.node_count() / 4).then(|| {
            let mut nodes = SparseAccumulator::<()>::new(graph.node_count());
            neighbours
                .iter()
                .flat_map(|node| graph.neighbours(*node).iter().chain([node]))
                .for_each(|&node| _ = nodes.entry(node));
            nodes
        });
        matrix.append_pair_columns(|row| match &nearby_nodes {
            Some(nodes) if !nodes.contains(batch.other_nodes[row]) => Default::default(),
            _ => self.compute_rule_features(batch.anchor, batch.pairs[row]),
        });
        for relation in (0..context.shared.config().one_hot_relation_count as u32).map(RelationId) {
            matrix.append_pair_columns(|row| [f32::from(batch.pairs[row].relation == relation)]);
        }
        Ok(())
    }

    /// Retrieves one list by rule confidence, and one from the targets of the similar nodes.
    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        const MAX_EDGES_PER_NODE: usize = 64;
        let graph = &self.graph;
        let query = request.query;
        let head = orient_relation(graph, query.relation, query.endpoint);
        let sample_edges = |node| sample_evenly(graph.incident_edges(node), MAX_EDGES_PER_NODE);
        let mut rule_scores = SparseAccumulator::<f32>::new(graph.node_count());
        for edge in graph.incident_edges(query.node).iter().take(self.degree_cap) {
            *rule_scores.entry(edge.neighbour) += self.get_confidence([PADDING, get_edge_relation(edge)], head);
        }
        for first_edge in sample_edges(query.node) {
            for second_edge in sample_edges(first_edge.neighbour) {
                let body = [get_edge_relation(first_edge), get_edge_relation(second_edge)];
                *rule_scores.entry(second_edge.neighbour) += self.get_confidence(body, head);
            }
        }
        let mut votes = SparseAccumulator::<f32>::new(graph.node_count());
        for &(node, cosine) in context.shared.get_similar_nodes(query.node) {
            let edges = graph.incident_edges(node).iter().take(self.degree_cap);
            edges
                .filter(|edge| get_edge_relation(edge) == head)
                .for_each(|edge| *votes.entry(edge.neighbour) += cosine * cosine);
        }
        lists.extend([rule_scores, votes].map(|scores| {
            select_top_k_filtered(scores.iter(), request.count, |node, score| {
                score > 0.0 && (request.is_candidate)(node)
            })
        }));
    }

    /// Returns the confidence of the rules through each neighbour, plus its vote if it is similar to the other endpoint.
    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        let graph = &self.graph;
        let other = pair.node(endpoint.other());
        let head = orient_relation(graph, pair.relation, endpoint);
        let cosines = context.shared.index_similar_nodes(other);
        let compute_weight = |first_edge: &IncidentEdge| {
            let first_relation = get_edge_relation(first_edge);
            let confidences = graph
                .edges_between(first_edge.neighbour, other)
                .map(|second_edge| self.get_confidence([first_relation, get_edge_relation(second_edge)], head));
            confidences.sum::<f32>() + f32::from(first_relation == head) * cosines.get(first_edge.neighbour).powi(2)
        };
        let weights = graph
            .incident_edges(pair.node(endpoint))
            .chunk_by(|a, b| a.neighbour == b.neighbour)
            .map(|parallel_edges| parallel_edges.iter().map(compute_weight).sum());
        vec![NeighbourEvidence { label: FactorLabel::Relations, weights: weights.collect() }]
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::{
        Effort,
        groups::test_support::{build_features, compute_row},
    };

    #[test]
    fn features_of_all_targets_equal_those_of_single_pairs() {
        let mut rng = Run::new(0).rng("test", 0, 0);
        let mut sample_id = |count: f64| ((count * rng.random::<f64>().powi(3)) as u32).to_string();
        let graph =
            &Graph::from_triples((0..1200).map(|_| (sample_id(400.0), sample_id(3.0), sample_id(400.0)))).unwrap();
        let config =
            FeatureConfig { embedding_epochs: 1, ..FeatureConfig::from_data(&TrainSet::new(graph), Effort::Normal) };
        let features = build_features(graph, config, None);
        let names = &features.feature_set().columns.names;
        let vote_column = features.feature_set().find_column("source_relation_similar_votes").unwrap();
        let mut vote_sum = 0.0;
        for (anchor, endpoint) in
            graph.nodes().step_by(60).zip([Endpoint::Source, Endpoint::Target].into_iter().cycle())
        {
            let query = Query { node: anchor, relation: RelationId(0), endpoint };
            let other_nodes = &Vec::from_iter(graph.nodes().filter(|&node| node != anchor));
            let pairs = &Vec::from_iter(other_nodes.iter().map(|&node| query.pair(node)));
            let matrix = features.compute_matrix(&PairBatch { anchor, other_nodes, pairs, run: &Run::new(0) }).unwrap();
            vote_sum += matrix.get_column(vote_column).iter().sum::<f32>();
            for (row, &pair) in pairs.iter().enumerate() {
                for ((value, expected), name) in matrix.iter_row(row).zip(compute_row(&features, pair)).zip(names) {
                    assert!(
                        (value - expected).abs() <= 1e-3 * expected.abs().max(1.0),
                        "{name} of {pair:?}: {value} {expected}"
                    );
                }
            }
        }
        assert!(vote_sum > 0.0);
    }
}
