//! The features of a pair at a time, from a [`History`].

use pairlink_graph::{NodeId, Pair, TypeId};
use pairlink_numeric::SparseAccumulator;

use super::{
    activity::{Activity, compute_decay},
    history::{History, NodeHistory, Partner, compute_phases},
    relations::RelationHistory,
    settings::{EventSettings, MAX_TRANSITION_DEPTH},
};
use crate::features::float4::Float4;

/// The weightings of a step to a partner: by its rank, by its age at two scales, and by its count.
const WALK_WEIGHTINGS: [&str; 4] = ["ranked", "fast", "slow", "counted"];
/// The number of a source's partners whose own partners are visited.
const EXPANDED_PARTNER_COUNT: usize = 12;

/// Returns the names of the values that [`SourceContext::append_features`] appends.
pub fn list_feature_names(settings: &EventSettings) -> Vec<String> {
    let prefixes = ["pair", "reverse", "source_out", "source_in", "target_out", "target_in"];
    let mut names = Vec::from_iter(prefixes.into_iter().flat_map(Activity::list_feature_names));
    for prefix in ["pair", "source", "target"] {
        names.extend(["last_gap", "first_age"].map(|name| format!("{prefix}_{name}")));
    }
    for prefix in ["source", "target"] {
        let endpoint_names = ["distinct_count", "repeat_rate", "day_phase_match", "week_phase_match", "partner_rank"];
        names.extend(endpoint_names.map(|name| format!("{prefix}_{name}")));
    }
    let transition_names =
        ["count", "immediate", "discounted", "second", "recent", "sum", "reverse", "trigram", "repeats"];
    names.extend(transition_names.map(|name| format!("transition_{name}")));
    names.extend(["total_rate", "target_head_start", "is_self_loop"].map(String::from));
    for walk in ["shared_partners", "two_hop_walks", "three_hop_walks"] {
        names.extend(WALK_WEIGHTINGS.map(|weighting| format!("{walk}_{weighting}")));
    }
    names
        .extend(["pair_last_weight", "pair_weight_sum"].map(String::from).into_iter().filter(|_| settings.has_weights));
    names.extend(
        (0..settings.type_column_count).flat_map(|id| ["source", "target"].map(|end| format!("{end}_is_type_{id}"))),
    );
    names.extend(RelationHistory::list_feature_names().filter(|_| settings.has_relations));
    names
}

/// What all pairs of one source at one time share.
pub struct SourceContext<'a> {
    history: &'a History,
    pub source: NodeId,
    time: i64,
    phases: [f32; 4],
    /// The weight of the step to each of its partners.
    one_hop: SparseAccumulator<Float4>,
    /// The sum over the walks through one of its latest partners.
    two_hops: SparseAccumulator<Float4>,
}

/// Iterates over the partners of `node` with the weights of the steps to them.
#[inline(always)]
fn list_steps(history: &History, node: NodeId, time: i64) -> impl ExactSizeIterator<Item = (NodeId, Float4)> + '_ {
    let partners = &history.nodes[node.index()].partners;
    let scale = (partners.len() as f32).sqrt().recip();
    let [fast_rate, slow_rate] = [history.rates[2], history.rates[3]];
    partners.iter().enumerate().map(move |(rank, &Partner { node, count, last_time })| {
        let age = time.saturating_sub(last_time) as f32;
        let weights = [
            2.0 / (rank as f32 + 2.0),
            compute_decay(age * fast_rate),
            compute_decay(age * slow_rate),
            scale * count / (count + 2.0),
        ];
        (node, Float4(weights))
    })
}

impl<'a> SourceContext<'a> {
    pub fn new(history: &'a History, source: NodeId, time: i64) -> Self {
        let node_count = history.nodes.len();
        let one_hop = SparseAccumulator::from_entries(node_count, list_steps(history, source, time));
        let mut two_hops = SparseAccumulator::new(node_count);
        for (partner, weights) in one_hop.iter().take(EXPANDED_PARTNER_COUNT) {
            two_hops.add_each(
                list_steps(history, partner, time).map(|(node, next_weights)| (node, weights * next_weights)),
            );
        }
        *two_hops.entry(source) = Float4::default();
        Self { history, source, time, phases: compute_phases(time, history.settings.day_length), one_hop, two_hops }
    }

    /// Iterates over the nodes within two recent events of the source, with their time-decayed walk sums.
    pub fn list_nearby_nodes(&self) -> impl Iterator<Item = (NodeId, f32)> + '_ {
        self.two_hops.iter().map(|(node, weights)| (node, weights.0[2] + 0.01 * weights.0[0]))
    }

    /// `role` is 0 for the source and 1 for the target.
    #[inline(always)]
    fn compute_endpoint_features(&self, node: &NodeHistory, role: usize, other: NodeId) -> [f32; 5] {
        let [day_match, week_match] = [0, 2]
            .map(|index| node.phases[index] * self.phases[index] + node.phases[index + 1] * self.phases[index + 1]);
        let rank = node.partners.iter().position(|partner| partner.node == other);
        [
            node.distinct_counts[role],
            node.repeat_rates[role],
            day_match,
            week_match,
            rank.map_or(0.0, |rank| (rank as f32 + 1.0).recip()),
        ]
    }

    /// Returns how often other sources transitioned from this source's latest targets to `target`.
    #[inline(always)]
    fn compute_transition_features(&self, target: NodeId) -> [f32; 9] {
        let History { nodes, transitions, trigrams, .. } = self.history;
        let recent_targets = &nodes[self.source.index()].recent_targets;
        let get_transition = |from: NodeId, to: NodeId| transitions.get(&[from, to]).copied().unwrap_or_default();
        let get_scale = |node: NodeId| (nodes[node.index()].incoming.total() + 2.0).recip();
        let mut fractions = [0.0; MAX_TRANSITION_DEPTH];
        let [mut count, mut immediate, mut recent_sum, mut reverse_sum, mut repeats] = [0.0; 5];
        for (age, &previous) in recent_targets.iter().flatten().enumerate() {
            let discount = 1.0 / (1 << age) as f32;
            let transition = get_transition(previous, target);
            fractions[age] = transition.discounted * get_scale(previous);
            recent_sum += discount * fractions[age];
            repeats += if previous == target { discount } else { 0.0 };
            if age == 0 {
                (count, immediate) = (transition.discounted, transition.immediate * get_scale(previous));
            }
            if age < 2 {
                reverse_sum += discount * get_transition(target, previous).discounted * get_scale(previous);
            }
        }
        let trigram = match *recent_targets {
            [Some(last), Some(second_last), ..] => trigrams
                .get(&[second_last, last, target])
                .map_or(0.0, |count| count / (get_transition(second_last, last).immediate + 1.0)),
            _ => 0.0,
        };
        [
            count,
            immediate,
            fractions[0],
            fractions[1],
            recent_sum,
            fractions.iter().sum(),
            reverse_sum,
            trigram,
            repeats,
        ]
    }

    /// Appends the features of `pair`, whose source must be this one, in the order of [`list_feature_names`].
    #[inline(always)]
    pub fn append_features(&self, pair: Pair, row: &mut Vec<f32>) {
        /// Smaller sums are rounding error of the decay.
        const MIN_WALK_SUM: f32 = 1e-6;
        let Self { history, time, .. } = *self;
        let History { settings, rates, .. } = history;
        let max_age = settings.compute_max_age();
        let [source, target] = [pair.source, pair.target].map(|node| &history.nodes[node.index()]);
        let [forward, reverse] = [[pair.source, pair.target], [pair.target, pair.source]]
            .map(|nodes| history.pairs.get(&nodes).copied().unwrap_or_default());
        for activity in [
            &forward.activity,
            &reverse.activity,
            &source.outgoing,
            &source.incoming,
            &target.outgoing,
            &target.incoming,
        ] {
            row.extend(activity.compute_features(time, rates, max_age));
        }
        for activity in [&forward.activity, &source.outgoing, &target.incoming] {
            row.extend(activity.compute_intervals(time));
        }
        row.extend(self.compute_endpoint_features(source, 0, pair.target));
        row.extend(self.compute_endpoint_features(target, 1, pair.source));
        row.extend(self.compute_transition_features(pair.target));
        // How long the target had existed when the source was last active.
        let head_start = target.incoming.compute_intervals(time)[1] - source.outgoing.get_age(time);
        row.extend([history.total.get_counts(time, rates)[2], head_start, f32::from(pair.source == pair.target)]);

        let mut walk_sums = [Float4::default(), self.two_hops.get(pair.target), Float4::default()];
        for (node, weights) in list_steps(history, pair.target, time) {
            walk_sums[0] = walk_sums[0] + weights * self.one_hop.get(node);
            walk_sums[2] = walk_sums[2] + weights * self.two_hops.get(node);
        }
        row.extend(walk_sums.iter().flat_map(|sums| sums.0).map(|sum| (sum - MIN_WALK_SUM).max(0.0)));

        if settings.has_weights {
            row.extend([forward.last_weight, forward.weight_sum]);
        }
        for id in (0..settings.type_column_count as u32).map(TypeId) {
            row.extend(
                [pair.source, pair.target].map(|node| f32::from(history.graph.schema().node_type(node) == Some(id))),
            );
        }
        if let Some(relations) = &history.relations {
            relations.append_features(pair, time, rates, max_age, &history.total, row);
        }
    }
}
