//! Paths of two and three relations, as in the path ranking algorithm (Lao and Cohen, 2010).
//!
//! A *relation path* is the sequence of directed relations along a path. Each relation gets a few dozen rules, whose
//! bodies are the relation paths that best join the endpoints of its edges. A rule's *confidence* for a pair is the
//! probability of such an edge among the pairs that a random walk along the body joins with a similar probability.

mod adjacency;
mod mining;

use std::sync::{Arc, OnceLock};

use pairlink_core::{Query, Result, Run, TrainSet};
use pairlink_graph::{Csr, Endpoint, IncidentEdge, NodeId, Pair, RelationId};
use pairlink_heuristics::is_large_graph;
use pairlink_numeric::{SparseAccumulator, select_top_k_filtered};
use pairlink_sample::Metapath;
use rand::seq::SliceRandom;
use rustc_hash::FxHashMap;

use self::{
    adjacency::{EndNodes, FORWARD_LANE, PathStatistics, RelationAdjacency, TraversalCost},
    mining::{PathRule, mine_rules},
};
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, NeighbourEvidence, PairBatch, SharedState,
    directed_relation::{DirectedRelation, orient_relation},
    sample_evenly,
};

/// The aggregated confidences of the rules of one length, for walks from one endpoint.
#[derive(Clone, Copy, Default)]
struct ConfidenceSummary {
    max: f32,
    second_max: f32,
    sum: f32,
    /// Each confidence is weighted by the square root of its rule's path count.
    weighted_sum: f32,
}

impl ConfidenceSummary {
    #[inline]
    fn add_rule(&mut self, confidence: f32, path_count: f32) {
        self.second_max = self.second_max.max(self.max.min(confidence));
        self.max = self.max.max(confidence);
        self.sum += confidence;
        self.weighted_sum += confidence * path_count.sqrt();
    }

    fn to_features(self) -> [f32; 4] {
        [self.max, self.second_max, self.sum, self.weighted_sum]
    }
}

/// Indexed by endpoint, with the anchor first, and then by the length of the rule minus two.
type PairConfidences = [[ConfidenceSummary; 2]; 2];

pub struct RelationPaths {
    /// Of the degree-capped graph.
    adjacency: RelationAdjacency,
    rules: Arc<RuleSet>,
}

/// The rules of the graph that the group was built for.
struct RuleSet {
    adjacency: RelationAdjacency,
    /// The source and target of each edge, with a row for each relation.
    edges: Csr<[NodeId; 2]>,
    /// Indexed by relation and then by endpoint. They are mined on first use.
    rules: Vec<OnceLock<[Vec<PathRule>; 2]>>,
}

impl RuleSet {
    fn get_rules(&self, relation: RelationId, endpoint: Endpoint) -> &[PathRule] {
        const SAMPLE_SIZE: usize = 512;
        let rules = self.rules[relation.index()].get_or_init(|| {
            let heads = [Endpoint::Source, Endpoint::Target]
                .map(|endpoint| orient_relation(&self.adjacency.graph, relation, endpoint));
            let mut edges = self.edges.row(relation.index()).to_vec();
            if heads[0] == heads[1] {
                edges.iter_mut().step_by(2).for_each(|endpoints| endpoints.reverse());
            }
            let forward_edges = &*edges.partial_shuffle(&mut Run::new(0).rng("chains", 0, 0), SAMPLE_SIZE).0;
            let backward_edges = Vec::from_iter(forward_edges.iter().map(|&[source, target]| [target, source]));
            mine_rules(&self.adjacency, heads, [forward_edges, &backward_edges])
        });
        &rules[usize::from(endpoint == Endpoint::Target)]
    }
}

impl RelationPaths {
    /// Calls `visit` for each of `rules` with each of `other_nodes` that its paths reach from `anchor`, and possibly
    /// with further nodes. The paths are followed in the cheaper direction, which changes only the rounding.
    fn follow_rules<'a>(
        &self,
        anchor: NodeId,
        rules: &'a [PathRule],
        other_nodes: &[NodeId],
        mut visit: impl FnMut(&'a PathRule, NodeId, PathStatistics),
    ) {
        /// With more of `other_nodes` than this, even counting their edges is too expensive.
        const MAX_END_NODES: usize = 256;
        /// The fixed cost of one traversal, in edge visits.
        const SETUP_COST: f32 = 30.0;
        let adjacency = &self.adjacency;
        let mut end_nodes_by_relation = FxHashMap::<DirectedRelation, EndNodes>::default();
        let estimate_cost = |first_degree: usize, body: &[DirectedRelation], end_edge_count: usize| {
            let TraversalCost { frontier_size, last_step_cost } = adjacency.estimate_cost(first_degree, body);
            SETUP_COST + frontier_size + last_step_cost.min(end_edge_count as f32)
        };
        for rule in rules {
            let anchor_degree = adjacency.get_neighbours(anchor, rule.body[0]).len();
            if anchor_degree == 0 {
                continue;
            } else if other_nodes.len() > MAX_END_NODES {
                adjacency.follow_paths(anchor, &rule.body, None, |end, statistics| visit(rule, end, statistics));
                continue;
            }
            let end_nodes = &*end_nodes_by_relation
                .entry(rule.reversed_body[0])
                .or_insert_with_key(|&relation| adjacency.select_end_nodes(other_nodes, relation));
            let backward_cost = end_nodes
                .nodes
                .iter()
                .map(|(_, neighbours)| estimate_cost(neighbours.len(), &rule.reversed_body, anchor_degree))
                .sum();
            if estimate_cost(anchor_degree, &rule.body, end_nodes.edge_count) < backward_cost {
                adjacency
                    .follow_paths(anchor, &rule.body, Some(end_nodes), |end, statistics| visit(rule, end, statistics));
                continue;
            }
            let anchor_as_end = adjacency.select_end_nodes(&[anchor], rule.body[0]);
            for &(other, _) in &end_nodes.nodes {
                adjacency.follow_paths(other, &rule.reversed_body, Some(&anchor_as_end), |end, statistics| {
                    if end == anchor {
                        visit(rule, other, statistics.reversed());
                    }
                });
            }
        }
    }

    /// Returns up to `max_count` of the known targets of `query` in the degree-capped graph.
    pub fn sample_known_targets(&self, query: Query, max_count: usize) -> impl Iterator<Item = NodeId> {
        let relation = orient_relation(&self.adjacency.graph, query.relation, query.endpoint);
        sample_evenly(self.adjacency.get_neighbours(query.node, relation), max_count).map(|neighbour| neighbour.node)
    }

    /// Returns each rule that has a path from `endpoint` to the other endpoint of `pair`, with the mean of its
    /// confidences in the two directions.
    fn find_matching_rules(&self, pair: Pair, endpoint: Endpoint) -> Vec<(&PathRule, f32)> {
        let other = pair.node(endpoint.other());
        let rules = self.rules.get_rules(pair.relation, endpoint);
        let mut matching_rules = Vec::new();
        self.follow_rules(pair.node(endpoint), rules, &[other], |rule, end, statistics| {
            let [forward, backward] =
                [0, 1].map(|index| rule.curves[index].interpolate(statistics.probabilities[index]));
            matching_rules.extend((end == other).then_some((rule, (forward + backward) / 2.0)));
        });
        matching_rules
    }
}

impl FeatureGroup for RelationPaths {
    const NAME: &'static str = "relation_paths";
    const VERSION: u32 = 1;
    const BUILDS_FROM_CAPPED_GRAPH: bool = true;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        config.is_knowledge_graph.then_some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        let statistics = ["max_confidence", "second_max_confidence", "confidence_sum", "weighted_confidence_sum"];
        ["two_hop", "three_hop"].into_iter().fold(ColumnList::new(), |columns, length| {
            let names = statistics.map(|statistic| format!("{length}_relation_path_{statistic}"));
            columns.with_directed_columns(FactorLabel::RelationPaths, names)
        })
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        let graph = context.shared.degree_capped_graph();
        let relation_count = graph.schema().relations().len();
        let edges = Csr::from_entries(relation_count, || {
            graph.pairs().map(|pair| (pair.relation.index(), [pair.source, pair.target]))
        });
        let rules = (0..relation_count).map(|_| OnceLock::new()).collect();
        let adjacency = RelationAdjacency::new(graph);
        Ok(Self { adjacency: adjacency.clone(), rules: Arc::new(RuleSet { adjacency, edges, rules }) })
    }

    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        Some(Self {
            adjacency: self.adjacency.update_nodes(shared.degree_capped_graph(), &change.nodes),
            rules: self.rules.clone(),
        })
    }

    fn append_features(&self, _: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let graph = &self.adjacency.graph;
        let PairBatch { anchor, other_nodes, pairs, .. } = *batch;
        // Returns the relation and the anchor's endpoint, which is always the source under an undirected relation.
        let get_head = |&row: &usize| {
            let Pair { source, relation, .. } = pairs[row];
            let is_target = source != anchor && graph.schema().is_directed(relation);
            (relation, if is_target { Endpoint::Target } else { Endpoint::Source })
        };
        let mut confidences = vec![PairConfidences::default(); pairs.len()];
        let mut rows = Vec::from_iter(0..pairs.len());
        rows.sort_by_key(get_head);
        for rows in rows.chunk_by(|a, b| get_head(a) == get_head(b)) {
            // Of several rows with the same node, the last is computed, and then copied to the others.
            let rows_by_node =
                SparseAccumulator::from_entries(graph.node_count(), rows.iter().map(|&row| (other_nodes[row], row)));
            let (relation, endpoint) = get_head(&rows[0]);
            let rules = self.rules.get_rules(relation, endpoint);
            self.follow_rules(anchor, rules, rows_by_node.nodes(), |rule, other, statistics| {
                if rows_by_node.contains(other) {
                    for (index, summaries) in confidences[rows_by_node.get(other)].iter_mut().enumerate() {
                        let confidence = rule.curves[index].interpolate(statistics.probabilities[index]);
                        summaries[rule.body.len() - 2].add_rule(confidence, statistics.path_count);
                    }
                }
            });
            rows.iter().for_each(|&row| confidences[row] = confidences[rows_by_node.get(other_nodes[row])]);
        }
        for length_index in 0..2 {
            matrix.append_directed_columns(graph.schema(), batch, |row| {
                confidences[row].map(|summaries| summaries[length_index].to_features())
            });
        }
        Ok(())
    }

    /// Retrieves by the summed confidence of the highest-scoring rules that fit a budget of edge visits.
    fn retrieve_candidates(&self, _: &FeatureContext, request: &CandidateRequest, lists: &mut Vec<CandidateList>) {
        let adjacency = &self.adjacency;
        let query = request.query;
        // A step is several times more expensive if the per-node data does not fit in the CPU cache.
        let budget_per_candidate = if is_large_graph(&adjacency.graph) { 25.0 } else { 100.0 };
        let mut remaining_budget = budget_per_candidate * request.count as f32;
        let mut scores = SparseAccumulator::<f32>::new(adjacency.graph.node_count());
        for rule in self.rules.get_rules(query.relation, query.endpoint) {
            let first_degree = adjacency.get_neighbours(query.node, rule.body[0]).len();
            if first_degree > 0
                && adjacency.estimate_cost(first_degree, &rule.body).last_step_cost < 4.0 * remaining_budget
            {
                let cost = adjacency.follow_paths(query.node, &rule.body, None, |end, statistics| {
                    *scores.entry(end) += rule.curves[0].interpolate(statistics.probabilities[0]);
                });
                remaining_budget -= cost as f32;
            }
        }
        lists.push(select_top_k_filtered(scores.iter(), request.count, |node, score| {
            score > 0.0 && (request.is_candidate)(node)
        }));
    }

    /// Divides each rule's confidence among the neighbours, in proportion to the probability that a walk from the other
    /// endpoint arrives through them.
    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        let adjacency = &self.adjacency;
        let node = pair.node(endpoint);
        let mut weights = SparseAccumulator::<f32>::new(adjacency.graph.node_count());
        for (rule, confidence) in self.find_matching_rules(pair, endpoint) {
            let frontier =
                adjacency.compute_frontier(pair.node(endpoint.other()), &rule.reversed_body[..rule.body.len() - 1]);
            let probabilities = adjacency
                .get_neighbours(node, rule.body[0])
                .iter()
                .map(|neighbour| {
                    (neighbour.node, neighbour.return_probability * frontier.get(neighbour.node).0[FORWARD_LANE])
                })
                .filter(|&(_, probability)| probability > 0.0);
            let total: f32 = probabilities.clone().map(|(_, probability)| probability).sum();
            probabilities
                .for_each(|(neighbour, probability)| *weights.entry(neighbour) += confidence * probability / total);
        }
        let weights = context.shared.graph().neighbours(node).iter().map(|&neighbour| weights.get(neighbour));
        vec![NeighbourEvidence { label: FactorLabel::RelationPaths, weights: weights.collect() }]
    }

    /// Returns the relation path from the source to the target that has the highest confidence.
    fn find_main_reason(&self, context: &FeatureContext, pair: Pair, label: FactorLabel) -> Option<String> {
        if label != FactorLabel::RelationPaths {
            return None;
        }
        let schema = context.shared.graph().schema();
        let (rule, _) = self
            .find_matching_rules(pair, Endpoint::Source)
            .into_iter()
            .filter(|&(_, confidence)| confidence > 0.0)
            .max_by(|a, b| a.1.total_cmp(&b.1))?;
        let edges = rule.body.iter().map(|&relation| IncidentEdge {
            neighbour: pair.source,
            relation: RelationId(relation / 2),
            is_incoming: relation % 2 == 1,
        });
        let mut metapath = Metapath::from_path(pair.source, edges, schema);
        metapath.hops.iter_mut().for_each(|hop| hop.target_type = None);
        Some(Metapath { start: None, ..metapath }.to_text(schema))
    }
}
