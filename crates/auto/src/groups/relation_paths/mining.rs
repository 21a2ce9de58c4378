//! Mining the relation paths that predict a relation, and estimating the confidence of each.

use std::collections::BTreeMap;

use pairlink_graph::NodeId;
use pairlink_numeric::{SparseAccumulator, select_top_k};
use rustc_hash::FxHashMap;

use super::adjacency::RelationAdjacency;
use crate::features::{
    directed_relation::{DirectedRelation, PADDING, invert_relation},
    sample_evenly,
};

/// The probability of an edge between two nodes, as a piecewise linear function of the log-probability that a random
/// walk along one relation path joins them.
#[derive(Clone, Copy, Debug, Default)]
pub struct ConfidenceCurve([f32; Self::KNOT_COUNT]);

impl ConfidenceCurve {
    /// The walk probability falls to a third from each knot to the next.
    const KNOT_COUNT: usize = 10;

    /// Returns the index of the knot that precedes `probability`, and the fraction of the distance to the next knot.
    #[inline]
    fn find_segment(probability: f32) -> (usize, f32) {
        let position = (-probability.log2() / 3f32.log2()).clamp(0.0, Self::KNOT_COUNT as f32 - 1.001);
        (position as usize, position - position as usize as f32)
    }

    #[inline]
    pub fn interpolate(&self, probability: f32) -> f32 {
        let (knot, fraction) = Self::find_segment(probability);
        self.0[knot] + fraction * (self.0[knot + 1] - self.0[knot])
    }

    /// Follows `body` from the start nodes of `edges`, and counts the reached nodes that are adjacent under `head`.
    fn fit(
        adjacency: &RelationAdjacency,
        head: DirectedRelation,
        body: &[DirectedRelation],
        edges: &[[NodeId; 2]],
    ) -> Self {
        const MAX_COST: usize = 10_000;
        /// Shrinks a confidence towards zero where there were few trials.
        const SMOOTHING_COUNT: f32 = 3.0;
        let mut trial_counts = [0.0; Self::KNOT_COUNT];
        let mut hit_counts = [0.0; Self::KNOT_COUNT];
        let mut cost = 0;
        for &[start, _] in edges.iter().filter(|[start, _]| !adjacency.get_neighbours(*start, body[0]).is_empty()) {
            let known_targets = adjacency.get_neighbours(start, head);
            cost += adjacency.follow_paths(start, body, None, |end, statistics| {
                let (knot, fraction) = Self::find_segment(statistics.probabilities[0]);
                let hit = f32::from(known_targets.binary_search_by_key(&end, |neighbour| neighbour.node).is_ok());
                for (knot, weight) in [(knot, 1.0 - fraction), (knot + 1, fraction)] {
                    trial_counts[knot] += weight;
                    hit_counts[knot] += weight * hit;
                }
            });
            if cost > MAX_COST {
                break;
            }
        }
        // A running maximum makes the curve monotonic, and fills the knots that have no trials.
        let mut confidences = [0.0; Self::KNOT_COUNT];
        let mut max_confidence = 0.0f32;
        for knot in (0..Self::KNOT_COUNT).rev() {
            max_confidence = max_confidence.max(hit_counts[knot] / (trial_counts[knot] + SMOOTHING_COUNT));
            confidences[knot] = max_confidence;
        }
        Self(confidences)
    }
}

/// A relation path of length two or three that predicts an edge between its endpoints.
#[derive(Clone, Debug)]
pub struct PathRule {
    pub body: Vec<DirectedRelation>,
    /// `body` as traversed from its end node.
    pub reversed_body: Vec<DirectedRelation>,
    /// For walks from the start node, and from the end node.
    pub curves: [ConfidenceCurve; 2],
}

/// Mines the rules for both orientations `heads` of one relation, given a shuffled sample of its `edges` in each
/// orientation. Each list is in descending order of the score of [`select_top_paths`].
pub fn mine_rules(
    adjacency: &RelationAdjacency,
    heads: [DirectedRelation; 2],
    edges: [&[[NodeId; 2]]; 2],
) -> [Vec<PathRule>; 2] {
    type RuleKey = (DirectedRelation, Vec<DirectedRelation>);
    let reverse_body = |body: &[DirectedRelation]| {
        Vec::from_iter(body.iter().rev().map(|&relation| invert_relation(&adjacency.graph, relation)))
    };
    let mut scores = BTreeMap::<RuleKey, f32>::new();
    let orientation_count = if heads[0] == heads[1] { 1 } else { 2 };
    for orientation in 0..orientation_count {
        for (body, score) in select_top_paths(adjacency, edges[orientation]) {
            // Each rule needs the curve of its reverse.
            scores.entry((heads[1 - orientation], reverse_body(&body))).or_default();
            *scores.entry((heads[orientation], body)).or_default() += score;
        }
    }
    let fit_curve =
        |(head, body): &RuleKey| ConfidenceCurve::fit(adjacency, *head, body, edges[usize::from(*head != heads[0])]);
    let curves = BTreeMap::from_iter(scores.keys().map(|key| (key.clone(), fit_curve(key))));
    let mut ranking = Vec::from_iter(&scores);
    ranking.sort_by(|a, b| b.1.total_cmp(a.1));
    [0, 1].map(|orientation| {
        let keys = ranking.iter().map(|&(key, _)| key).filter(|(head, _)| *head == heads[orientation]);
        let create_rule = |key @ (_, body): &RuleKey| {
            let reversed_body = reverse_body(body);
            let reverse_curve = curves[&(heads[1 - orientation], reversed_body.clone())];
            PathRule { body: body.clone(), reversed_body, curves: [curves[key], reverse_curve] }
        };
        keys.map(create_rule).collect()
    })
}

/// The evidence for one relation path over a sample of edges.
#[derive(Default)]
struct PathScore {
    score: f32,
    edge_count: u32,
}

/// Returns, with their scores, the relation paths along which a random walk from the start node of one of `edges` is
/// most likely to reach its end node without using that edge.
fn select_top_paths(adjacency: &RelationAdjacency, edges: &[[NodeId; 2]]) -> Vec<(Vec<DirectedRelation>, f32)> {
    const MAX_EDGES: usize = 128;
    const TWO_HOP_PATH_COUNT: usize = 8;
    const THREE_HOP_PATH_COUNT: usize = 16;
    const MAX_STEPS_PER_RELATION: usize = 3;
    const MAX_STEPS_PER_NODE: usize = 96;
    /// A middle step with a higher out-degree is expensive, and measures little but popularity.
    const MAX_MIDDLE_DEGREE: usize = 300;
    let graph = &adjacency.graph;
    // Yields the relation, the node and the probability of each sampled step.
    let sample_steps = |node, max_degree| {
        let lists = adjacency.iter_relations(node).filter(move |(_, neighbours)| neighbours.len() <= max_degree);
        let steps = lists.flat_map(|(relation, neighbours)| {
            let probability = (neighbours.len().min(MAX_STEPS_PER_RELATION) as f32).recip();
            sample_evenly(neighbours, MAX_STEPS_PER_RELATION)
                .map(move |neighbour| (relation, neighbour.node, probability))
        });
        steps.take(MAX_STEPS_PER_NODE)
    };
    let mut path_scores = FxHashMap::<[DirectedRelation; 3], PathScore>::default();
    for &[start, end] in edges.iter().take(MAX_EDGES) {
        let mut last_steps = Vec::from_iter(
            adjacency
                .iter_relations(end)
                .flat_map(|(relation, neighbours)| neighbours.iter().map(move |neighbour| (neighbour.node, relation))),
        );
        last_steps.sort_unstable();
        // The index of each node's first entry in `last_steps`.
        let last_step_offsets = SparseAccumulator::from_entries(
            graph.node_count(),
            last_steps.iter().enumerate().rev().map(|(index, &(node, _))| (node, index)),
        );
        let mut probabilities = FxHashMap::<[DirectedRelation; 3], f32>::default();
        let mut complete_paths = |prefix: [DirectedRelation; 2], node: NodeId, probability: f32| {
            let steps = last_steps[last_step_offsets.get(node)..].iter();
            for &(_, inverse_relation) in steps.take_while(|&&(step_node, _)| step_node == node) {
                let last_relation = invert_relation(graph, inverse_relation);
                *probabilities.entry([prefix[0], prefix[1], last_relation]).or_default() +=
                    probability / adjacency.get_neighbours(node, last_relation).len() as f32;
            }
        };
        let first_steps = sample_steps(start, usize::MAX).filter(|&(_, node, _)| node != end);
        for (first_relation, first_node, first_probability) in first_steps {
            complete_paths([PADDING, first_relation], first_node, first_probability);
            let second_steps = sample_steps(first_node, MAX_MIDDLE_DEGREE)
                .filter(|&(_, node, _)| node != start && last_step_offsets.contains(node));
            for (second_relation, second_node, second_probability) in second_steps {
                complete_paths([first_relation, second_relation], second_node, first_probability * second_probability);
            }
        }
        for (path, probability) in probabilities {
            let path_score = path_scores.entry(path).or_default();
            // The square root favours a path that supports many edges over one that is certain of a few.
            path_score.score += probability.sqrt();
            path_score.edge_count += 1;
        }
    }
    let select_by_length = |(length, count): (usize, usize)| {
        let repeated_paths = path_scores
            .iter()
            .filter(|(path, path_score)| (path[0] != PADDING) == (length == 3) && path_score.edge_count > 1)
            .map(|(&path, path_score)| (path, path_score.score));
        select_top_k(repeated_paths, count).into_iter().map(move |(path, score)| (path[3 - length..].to_vec(), score))
    };
    [(2, TWO_HOP_PATH_COUNT), (3, THREE_HOP_PATH_COUNT)].into_iter().flat_map(select_by_length).collect()
}
