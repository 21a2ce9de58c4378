//! Recurrence under each relation, and rules from a pair's earlier relations to its next one.

use pairlink_graph::{NodeId, Pair, RelationId};
use rustc_hash::FxHashMap;

use super::activity::{Activity, DecayRates, SCALE_COUNT, compute_decay};

/// The number of distinct relations that are remembered for each pair of nodes.
const RECENT_RELATION_COUNT: usize = 8;

/// A relation, and whether it points from the second node of a pair to the first.
type DirectedRelation = (RelationId, bool);

#[derive(Default)]
pub struct RelationHistory {
    triples: FxHashMap<Pair, Activity>,
    /// The events of a node under a relation, as its source or as its target.
    roles: FxHashMap<(NodeId, DirectedRelation), Activity>,
    totals: FxHashMap<RelationId, Activity>,
    /// For each ordered pair, its latest relations with their times, starting with the last.
    recent_relations: FxHashMap<[NodeId; 2], Vec<(DirectedRelation, i64)>>,
    /// How often a pair with the first recent relation had a later event, and how often that was under the second.
    body_counts: FxHashMap<DirectedRelation, f32>,
    rule_counts: FxHashMap<(DirectedRelation, RelationId), f32>,
}

impl RelationHistory {
    pub fn list_feature_names() -> impl Iterator<Item = String> {
        let prefixes = ["triple", "reverse_triple", "source_relation", "target_relation"];
        let rule_names = (2..=SCALE_COUNT).map(|scale| format!("rule_confidence_{scale}"));
        let names = [
            "max_rule_confidence",
            "relation_fraction",
            "source_inverse_relation_count",
            "target_inverse_relation_count",
        ];
        prefixes.into_iter().flat_map(Activity::list_feature_names).chain(rule_names).chain(names.map(String::from))
    }

    pub fn add_event(&mut self, pair: Pair, time: i64, rates: &DecayRates) {
        let Pair { source, target, relation } = pair;
        self.triples.entry(pair).or_default().add_event(time, rates);
        self.totals.entry(relation).or_default().add_event(time, rates);
        for (nodes, is_reversed) in [([source, target], false), ([target, source], true)] {
            self.roles.entry((nodes[0], (relation, is_reversed))).or_default().add_event(time, rates);
            let recent_relations = self.recent_relations.entry(nodes).or_default();
            for &(body, _) in recent_relations.iter().filter(|entry| !is_reversed && entry.1 < time) {
                *self.body_counts.entry(body).or_default() += 1.0;
                *self.rule_counts.entry((body, relation)).or_default() += 1.0;
            }
            recent_relations.retain(|entry| entry.0 != (relation, is_reversed));
            recent_relations.truncate(RECENT_RELATION_COUNT - 1);
            recent_relations.insert(0, ((relation, is_reversed), time));
        }
    }

    /// `total` is the activity of all events.
    #[inline]
    pub fn append_features(
        &self,
        pair: Pair,
        time: i64,
        rates: &DecayRates,
        max_age: f32,
        total: &Activity,
        row: &mut Vec<f32>,
    ) {
        const PSEUDO_COUNT: f32 = 5.0;
        let Pair { source, target, relation } = pair;
        let get_role = |node, is_reversed| self.roles.get(&(node, (relation, is_reversed)));
        for activity in [
            self.triples.get(&pair),
            self.triples.get(&pair.reversed()),
            get_role(source, false),
            get_role(target, true),
        ] {
            row.extend(activity.copied().unwrap_or_default().compute_features(time, rates, max_age));
        }
        let mut confidence_sums = [0.0; SCALE_COUNT - 1];
        let mut max_confidence = 0.0f32;
        for &(body, body_time) in self.recent_relations.get(&[source, target]).into_iter().flatten() {
            let get_body_count = || self.body_counts.get(&body).unwrap_or(&0.0) + PSEUDO_COUNT;
            let confidence = self.rule_counts.get(&(body, relation)).map_or(0.0, |count| count / get_body_count());
            max_confidence = max_confidence.max(confidence);
            for (sum, rate) in confidence_sums.iter_mut().zip(&rates[1..]) {
                *sum += confidence * compute_decay(time.saturating_sub(body_time) as f32 * rate);
            }
        }
        row.extend(confidence_sums);
        let get_total = |activity: Option<&Activity>| activity.map_or(0.0, Activity::total);
        let relation_fraction = get_total(self.totals.get(&relation)) / total.total().max(1.0);
        row.extend([
            max_confidence,
            relation_fraction,
            get_total(get_role(source, true)),
            get_total(get_role(target, false)),
        ]);
    }
}
