//! Explaining a score by the Shapley value of each factor, and by the paths that support it.

mod ablation;

use std::mem::take;

use pairlink_core::{Evidence, Explanation, Factor, Witness};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use pairlink_heuristics::{find_short_path, shared_neighbours};
use pairlink_numeric::{SparseAccumulator, select_top_k};

pub use self::ablation::ablate_evidence;
use crate::{
    features::{FactorLabel, GraphFeatures, NeighbourEvidence},
    ranker::Ranker,
};

/// A smaller effect, a tenth more odds, is not worth naming.
const MIN_NAMED_EFFECT: f32 = 0.1;

/// The columns whose names contain one of these reveal an edge between the endpoints.
const DIRECT_EDGE_COLUMNS: [&str; 7] =
    ["parallel_edge_count", "one_hop_rule", "inverse_distance", "_ppr", "time_reverse_", "partner_rank", "ease_weight"];

/// Returns the median of each feature over `rows`, which are those of random negatives.
pub fn compute_baseline_features(rows: &[Vec<f32>], feature_count: usize) -> Vec<f32> {
    let compute_median = |column: usize| {
        let mut values = Vec::from_iter(rows.iter().map(|row| row[column]));
        values.sort_unstable_by(f32::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    };
    (0..feature_count).map(compute_median).collect()
}

/// The Shapley value of one factor.
#[derive(Clone, Copy)]
struct Attribution {
    label: FactorLabel,
    effect: f32,
}

/// Returns the effect of `label`, or zero if the model does not have that factor.
fn find_effect(attributions: &[Attribution], label: FactorLabel) -> f32 {
    attributions.iter().find(|attribution| attribution.label == label).map_or(0.0, |attribution| attribution.effect)
}

pub struct Explainer<'a> {
    pub features: &'a GraphFeatures,
    pub ranker: &'a Ranker,
    pub baseline_features: &'a [f32],
}

impl Explainer<'_> {
    /// Explains the score of `pair`, whose features are `row`.
    pub fn explain_pair(&self, pair: Pair, row: &[f32]) -> Explanation {
        let graph = self.features.graph();
        let (score, mut attributions) = self.compute_shapley_values(pair, row);
        // The paths are credited only with what remains without an edge between the endpoints.
        let indirect_values = self.remove_direct_edges(pair, row).map(|row| self.compute_shapley_values(pair, &row));
        let path_attributions = indirect_values.as_ref().map_or(&attributions, |(_, attributions)| attributions);
        let credits = [Endpoint::Source, Endpoint::Target]
            .map(|endpoint| self.compute_edge_credits(path_attributions, pair, endpoint));
        let mut evidence = collect_short_paths(graph, pair, credits);
        if evidence.is_empty() {
            let strength = find_effect(path_attributions, FactorLabel::RandomWalks).max(0.0);
            let path = find_short_path(graph, pair);
            evidence.extend(path.map(|path| Evidence { witness: Witness::Path(path), strength }));
        }
        let direct_effect = indirect_values
            .map(|(indirect_score, _)| score - indirect_score)
            .filter(|&effect| effect > MIN_NAMED_EFFECT);
        evidence.extend(direct_effect.map(|strength| Evidence { witness: Witness::Path(Vec::new()), strength }));
        attributions.sort_by(|a, b| b.effect.abs().total_cmp(&a.effect.abs()));
        let attribute_reason = self.find_attribute_reason(pair, &attributions);
        let time_effect = find_effect(&attributions, FactorLabel::Time);
        let time_reason =
            (time_effect > MIN_NAMED_EFFECT).then(|| self.features.find_main_reason(pair, FactorLabel::Time));
        let create_factor = |Attribution { label, effect }| {
            let reason = if effect > 0.0 && label != FactorLabel::Time {
                self.features.find_main_reason(pair, label)
            } else {
                None
            };
            Factor {
                name: reason.map_or_else(|| label.to_string(), |reason| format!("{label}, chiefly {reason}")),
                effect,
            }
        };
        Explanation {
            factors: attributions.into_iter().map(create_factor).collect(),
            attribute_reason,
            time_reason: time_reason.flatten().map(|name| Factor { name, effect: time_effect }),
            ..Explanation::new(score, evidence)
        }
    }

    /// Returns `row` with the baseline's values for the features of the other edges between the endpoints, such as the
    /// reverse of `pair`, if there are any.
    fn remove_direct_edges(&self, pair: Pair, row: &[f32]) -> Option<Vec<f32>> {
        let graph = self.features.graph();
        if !graph.linked(pair.source, pair.target) || graph.contains(pair) {
            return None;
        }
        let names = &self.features.feature_set().columns.names;
        let select_value = |(index, name): (usize, &String)| {
            if DIRECT_EDGE_COLUMNS.iter().any(|part| name.contains(part)) {
                self.baseline_features[index]
            } else {
                row[index]
            }
        };
        Some(names.iter().enumerate().map(select_value).collect())
    }

    /// Describes the endpoints' own attributes if they raised the score, and otherwise those of their neighbours.
    fn find_attribute_reason(&self, pair: Pair, attributions: &[Attribution]) -> Option<Factor> {
        let labels = [FactorLabel::Attributes, FactorLabel::NeighbourAttributes];
        let effect = labels.iter().map(|&label| find_effect(attributions, label)).sum();
        let mut positive_labels =
            labels.into_iter().filter(|&label| find_effect(attributions, label) > MIN_NAMED_EFFECT);
        positive_labels
            .find_map(|label| self.features.find_main_reason(pair, label))
            .map(|name| Factor { name, effect })
    }

    /// Returns the score of `pair`, and the exact Shapley value of each factor relative to `baseline_features`.
    fn compute_shapley_values(&self, pair: Pair, row: &[f32]) -> (f32, Vec<Attribution>) {
        let feature_set = self.features.feature_set();
        let labels = feature_set.columns.list_distinct_labels();
        // Each subset of the factors gets a row, with their features from `row` and the others from the baseline.
        let subset_count = 1usize << labels.len();
        let values = row.iter().zip(self.baseline_features);
        let columns = feature_set.columns.labels.iter().zip(values).flat_map(|(label, (&value, &baseline))| {
            let bit = labels.partition_point(|other| other < label);
            (0..subset_count).map(move |subset| if subset >> bit & 1 == 1 { value } else { baseline })
        });
        let mut scores = self.ranker.score_columns(columns.collect(), &vec![pair; subset_count]);
        // The empty subset is scored as one fixed pair, so that the pairs of all partitions have the same baseline.
        let baseline_pair = Pair::new(NodeId(0), NodeId(0));
        scores[0] = self.ranker.score_columns(self.baseline_features.to_vec(), &[baseline_pair])[0];

        let factorial = |count: usize| (1..=count).product::<usize>() as f32;
        let compute_weight =
            |size: usize| factorial(size) * factorial(labels.len() - 1 - size) / factorial(labels.len());
        let compute_attribution = |(bit, &label): (usize, &FactorLabel)| {
            let subsets = (0..subset_count).filter(|subset| subset >> bit & 1 == 0);
            let contributions = subsets.map(|subset| {
                compute_weight(subset.count_ones() as usize) * (scores[subset | 1 << bit] - scores[subset])
            });
            Attribution { label, effect: contributions.sum() }
        };
        (scores[subset_count - 1], labels.iter().enumerate().map(compute_attribution).collect())
    }

    /// Computes the contribution to the score of the edge from `endpoint` to each of its neighbours. Half of each
    /// factor's effect is divided among them in proportion to their evidence weights. The other half belongs to the
    /// edges of the other endpoint.
    fn compute_edge_credits(
        &self,
        attributions: &[Attribution],
        pair: Pair,
        endpoint: Endpoint,
    ) -> SparseAccumulator<f32> {
        use FactorLabel::{Embedding, LowRank, RandomWalks, RelationPaths, SharedNeighbours, ThreeHopPaths};
        /// Even a factor with a negative effect shows which edges matter most.
        const MIN_EFFECT: f32 = 0.02;
        let get_effect = |label| find_effect(attributions, label).max(MIN_EFFECT);
        let graph = self.features.graph();
        let mut credits = SparseAccumulator::new(graph.node_count());
        for NeighbourEvidence { label, weights } in self.features.collect_evidence(pair, endpoint) {
            // The factors that do not decompose over edges are credited to the short paths.
            let effect = match label {
                SharedNeighbours => get_effect(label) + get_effect(RandomWalks) / 2.0,
                ThreeHopPaths => get_effect(label) + get_effect(RandomWalks) / 2.0 + get_effect(LowRank),
                RelationPaths => get_effect(label) + get_effect(Embedding),
                _ => get_effect(label),
            };
            let total_weight: f32 = weights.iter().sum();
            for (&neighbour, weight) in graph.neighbours(pair.node(endpoint)).iter().zip(weights) {
                if weight > 0.0 && neighbour != pair.node(endpoint.other()) {
                    *credits.entry(neighbour) += effect / 2.0 * weight / total_weight;
                }
            }
        }
        credits
    }
}

/// Collects the shared neighbours and three-hop paths of `pair`, each with the credit of its first and last edges.
/// `credits` has those of the source's edges, and then the target's. An edge's credit goes to one path only, so that the
/// strongest paths do not repeat one edge.
fn collect_short_paths(graph: &Graph, pair: Pair, mut credits: [SparseAccumulator<f32>; 2]) -> Vec<Evidence> {
    let mut evidence = Vec::new();
    let mut add_path = |inner_nodes: Vec<NodeId>,
                        [source_credits, target_credits]: &mut [SparseAccumulator<f32>; 2]| {
        let strength =
            take(source_credits.entry(inner_nodes[0])) + take(target_credits.entry(inner_nodes[inner_nodes.len() - 1]));
        evidence.push(Evidence { witness: Witness::Path(inner_nodes), strength });
    };
    for node in shared_neighbours(graph, pair.source, pair.target) {
        add_path(vec![node], &mut credits);
    }
    let edges = credits
        .iter()
        .zip([Endpoint::Source, Endpoint::Target])
        .flat_map(|(credits, endpoint)| credits.iter().map(move |(node, credit)| ((node, endpoint), credit)));
    for ((node, endpoint), _) in select_top_k(edges, 2 * Explanation::MAX_EVIDENCE_COUNT) {
        let index = usize::from(endpoint == Endpoint::Target);
        let next_nodes =
            shared_neighbours(graph, node, pair.node(endpoint.other())).filter(|&next| next != pair.node(endpoint));
        if credits[index].get(node) > 0.0
            && let [(next, _)] = select_top_k(next_nodes.map(|next| (next, credits[1 - index].get(next))), 1)[..]
        {
            add_path(if endpoint == Endpoint::Source { vec![node, next] } else { vec![next, node] }, &mut credits);
        }
    }
    evidence
}
