//! The state of an event log up to some time, which is updated in one pass.

use std::f64::consts::TAU;

use pairlink_core::{Result, Run};
use pairlink_graph::{Event, Graph, NodeId, Pair};
use rustc_hash::FxHashMap;

use super::{
    activity::{Activity, DecayRates},
    relations::RelationHistory,
    settings::{EventSettings, MAX_TRANSITION_DEPTH},
};

/// A node that another has had an event with, in either direction.
#[derive(Clone, Copy)]
pub struct Partner {
    pub node: NodeId,
    /// The number of their events since it entered the list.
    pub count: f32,
    pub last_time: i64,
}

#[derive(Clone, Default)]
pub struct NodeHistory {
    pub outgoing: Activity,
    pub incoming: Activity,
    /// The numbers of distinct targets and of distinct sources.
    pub distinct_counts: [f32; 2],
    /// A moving average of whether its outgoing events repeated a pair, and of whether its incoming events did.
    pub repeat_rates: [f32; 2],
    /// A moving average of the [phases](compute_phases) of its events.
    pub phases: [f32; 4],
    /// Its latest targets, with repeats, starting with the last.
    pub recent_targets: [Option<NodeId>; MAX_TRANSITION_DEPTH],
    /// Distinct, starting with the latest.
    pub partners: Vec<Partner>,
}

#[derive(Clone, Copy, Default)]
pub struct PairHistory {
    pub activity: Activity,
    pub last_weight: f32,
    pub weight_sum: f32,
}

/// How often a source transitioned from one target to another.
#[derive(Clone, Copy, Default)]
pub struct Transition {
    /// As its next event.
    pub immediate: f32,
    /// Within its next few events, each counting half as much as the previous one.
    pub discounted: f32,
}

pub struct History {
    pub graph: Graph,
    pub settings: EventSettings,
    pub rates: DecayRates,
    /// The number of events of `graph` that have been added.
    event_count: usize,
    pub total: Activity,
    pub nodes: Vec<NodeHistory>,
    pub pairs: FxHashMap<[NodeId; 2], PairHistory>,
    pub transitions: FxHashMap<[NodeId; 2], Transition>,
    /// The number of times that a source had these three targets in a row.
    pub trigrams: FxHashMap<[NodeId; 3], f32>,
    pub relations: Option<RelationHistory>,
}

/// Returns the cosine and sine of the time of day, and of the time of week.
pub fn compute_phases(time: i64, day_length: Option<f64>) -> [f32; 4] {
    let days = day_length.map_or(0.0, |length| time as f64 / length);
    let [(day_sine, day_cosine), (week_sine, week_cosine)] =
        [days, days / 7.0].map(|cycles| ((TAU * cycles.fract()) as f32).sin_cos());
    [day_cosine, day_sine, week_cosine, week_sine]
}

/// Moves `average` towards `value`, as the mean of up to `max_count` values, of which this is number `count`.
#[inline]
fn update_average(average: &mut f32, value: f32, count: f32, max_count: f32) {
    *average += (value - *average) / (count + 1.0).min(max_count);
}

impl NodeHistory {
    fn add_partner(&mut self, node: NodeId, time: i64, phases: [f32; 4], max_count: usize) {
        const PHASE_MEMORY: f32 = 60.0;
        let event_count = self.outgoing.total() + self.incoming.total();
        self.phases
            .iter_mut()
            .zip(phases)
            .for_each(|(average, phase)| update_average(average, phase, event_count, PHASE_MEMORY));
        let position = self.partners.iter().position(|partner| partner.node == node);
        let count = position.map_or(0.0, |index| self.partners.remove(index).count) + 1.0;
        self.partners.truncate(max_count - 1);
        self.partners.insert(0, Partner { node, count, last_time: time });
    }
}

impl History {
    /// Creates the state before the first event of `graph`.
    pub fn new(graph: &Graph, settings: &EventSettings) -> Self {
        Self {
            graph: graph.clone(),
            settings: settings.clone(),
            rates: settings.compute_decay_rates(),
            event_count: 0,
            total: Activity::default(),
            nodes: vec![NodeHistory::default(); graph.node_count()],
            pairs: FxHashMap::default(),
            transitions: FxHashMap::default(),
            trigrams: FxHashMap::default(),
            relations: settings.has_relations.then(RelationHistory::default),
        }
    }

    /// Adds the events that are strictly before `time`, and have not been added yet.
    pub fn advance_to(&mut self, time: i64, run: &Run) -> Result<()> {
        const CANCELLATION_INTERVAL: usize = 1 << 14;
        while self.graph.events().times().get(self.event_count).is_some_and(|&next_time| next_time < time) {
            if self.event_count.is_multiple_of(CANCELLATION_INTERVAL) {
                run.check_cancelled()?;
            }
            let Event { time, pair } = self.graph.events().get_event(self.event_count);
            let time = if time == i64::MIN { self.settings.start_time } else { time };
            let weight = self.graph.events().get_weight(self.event_count).unwrap_or(1.0);
            match self.settings.orient_pair(self.graph.schema(), pair) {
                Some(pair) => self.add_event(pair, time, weight, true),
                None => {
                    self.add_event(pair, time, weight, true);
                    self.add_event(pair.reversed(), time, weight, false);
                }
            }
            self.event_count += 1;
        }
        Ok(())
    }

    /// `is_original` is false for the second direction of an undirected event.
    fn add_event(&mut self, pair: Pair, time: i64, weight: f32, is_original: bool) {
        const REPEAT_MEMORY: f32 = 16.0;
        let Pair { source, target, .. } = pair;
        let rates = &self.rates;
        let history = self.pairs.entry([source, target]).or_default();
        let is_repeat = history.activity.total() > 0.0;
        history.activity.add_event(time, rates);
        history.last_weight = weight;
        history.weight_sum = (history.weight_sum + weight).min(f32::MAX);

        let phases = compute_phases(time, self.settings.day_length);
        for (role, [node, other]) in [[source, target], [target, source]].into_iter().enumerate() {
            let history = &mut self.nodes[node.index()];
            let activity = if role == 0 { &mut history.outgoing } else { &mut history.incoming };
            activity.add_event(time, rates);
            history.distinct_counts[role] += f32::from(!is_repeat);
            update_average(&mut history.repeat_rates[role], f32::from(is_repeat), activity.total(), REPEAT_MEMORY);
            if is_original {
                history.add_partner(other, time, phases, self.settings.partner_count);
            }
        }

        let recent_targets = &mut self.nodes[source.index()].recent_targets;
        for (age, &previous) in recent_targets.iter().flatten().take(self.settings.transition_depth).enumerate() {
            let transition = self.transitions.entry([previous, target]).or_default();
            transition.immediate += f32::from(age == 0);
            transition.discounted += 1.0 / (1 << age) as f32;
        }
        if let ([Some(last), Some(second_last), ..], 2..) = (*recent_targets, self.settings.transition_depth) {
            *self.trigrams.entry([second_last, last, target]).or_default() += 1.0;
        }
        recent_targets.rotate_right(1);
        recent_targets[0] = Some(target);

        self.total.add_event(time, rates);
        self.relations.iter_mut().for_each(|relations| relations.add_event(pair, time, rates));
    }
}
