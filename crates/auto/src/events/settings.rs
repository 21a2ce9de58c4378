//! The time scales and sizes that the training log fixes.

use pairlink_graph::{Event, Graph, Pair, Schema, TypeId};
use serde::{Deserialize, Serialize};

use super::activity::{DecayRates, SCALE_COUNT};

/// The number of a source's latest targets that transitions are counted from.
pub const MAX_TRANSITION_DEPTH: usize = 8;
const MAX_PARTNER_COUNT: usize = 32;
const MAX_TYPE_COLUMNS: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EventSettings {
    /// In ascending order, and in the unit of the timestamps.
    half_lives: [f32; SCALE_COUNT],
    /// The time of the first event, which rows without a time also get.
    pub start_time: i64,
    /// The length of a day, if the unit of time is known.
    pub day_length: Option<f64>,
    /// The type that is the source of an undirected event between two types.
    source_type: Option<TypeId>,
    pub transition_depth: usize,
    /// The length of each node's list of recent partners.
    pub partner_count: usize,
    pub has_relations: bool,
    pub has_weights: bool,
    pub type_column_count: usize,
}

impl EventSettings {
    /// Returns `None` unless `graph` has events at several times.
    pub fn from_graph(graph: &Graph) -> Option<Self> {
        /// Above this many events, the tables that grow with them are smaller.
        const LARGE_EVENT_COUNT: usize = 1_000_000;
        const SAMPLE_SIZE: usize = 200_000;
        let events = graph.events();
        let schema = graph.schema();
        let [start_time, end_time] = events.get_time_bounds().filter(|[first, last]| first < last)?;
        let span = end_time.abs_diff(start_time) as f32;

        let mut last_times = vec![None; graph.node_count()];
        let mut gaps = Vec::new();
        let mut source_counts = vec![0; schema.type_count()];
        for Event { time, pair } in events.iter().rev().take(SAMPLE_SIZE).filter(|event| event.time >= start_time) {
            let gap = last_times[pair.source.index()].replace(time).map(|later_time: i64| later_time.abs_diff(time));
            gaps.extend(gap.filter(|&gap| gap > 0));
            schema.node_type(pair.source).into_iter().for_each(|id| source_counts[id.index()] += 1);
        }
        gaps.sort_unstable();
        // The scales run from a short gap between two events of one source to a fraction of the whole log.
        let longest = span / 6.0;
        let shortest = gaps.get(gaps.len() / 7).map_or(0.0, |&gap| gap as f32).clamp(longest / 1e5, longest / 30.0);
        let is_large = events.len() > LARGE_EVENT_COUNT;
        Some(Self {
            half_lives: std::array::from_fn(|index| {
                shortest * (longest / shortest).powf(index as f32 / (SCALE_COUNT - 1) as f32)
            }),
            start_time,
            day_length: graph.get_second_length().map(|length| 86_400.0 * length),
            source_type: (0..schema.type_count() as u32).map(TypeId).max_by_key(|id| source_counts[id.index()]),
            transition_depth: if is_large { 1 } else { MAX_TRANSITION_DEPTH },
            partner_count: if is_large { 12 } else { 24 },
            has_relations: schema.relations().len() > 1,
            has_weights: graph.is_weighted(),
            type_column_count: if schema.type_count() > 2 { schema.type_count().min(MAX_TYPE_COLUMNS) } else { 0 },
        })
    }

    /// Returns whether the values are within the bounds of those that [`from_graph`](Self::from_graph) chooses.
    pub fn is_valid(&self) -> bool {
        self.half_lives.iter().all(|half_life| half_life.is_normal() && *half_life > 0.0)
            && self.day_length.is_none_or(|length| length >= 1.0)
            && self.transition_depth <= MAX_TRANSITION_DEPTH
            && (1..=MAX_PARTNER_COUNT).contains(&self.partner_count)
            && self.type_column_count <= MAX_TYPE_COLUMNS
    }

    pub fn compute_decay_rates(&self) -> DecayRates {
        std::array::from_fn(|index| self.half_lives.get(index).map_or(0.0, |half_life| half_life.recip()))
    }

    /// Returns an age beyond that of any event.
    pub fn compute_max_age(&self) -> f32 {
        20.0 * self.half_lives[SCALE_COUNT - 1]
    }

    /// Returns `pair` from its source to its target, or `None` if it is undirected and its nodes have one type.
    #[inline]
    pub fn orient_pair(&self, schema: &Schema, pair: Pair) -> Option<Pair> {
        if schema.is_directed(pair.relation) {
            return Some(pair);
        }
        let [source_key, target_key] =
            [pair.source, pair.target].map(|node| schema.node_type(node)).map(|id| (id != self.source_type, id));
        (source_key != target_key).then(|| if source_key < target_key { pair } else { pair.reversed() })
    }
}
