//! Baselines for event logs: EdgeBank, and counts that decay with time.

use pairlink_core::{
    Cost, LabelSupport, Method, Model, ModelReader, ModelWriter, Query, Result, Run, Scorer, TrainSet,
};
use pairlink_graph::{Event, Graph, NodeId, Pair};
use pairlink_numeric::select_top_k;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::impl_untrained_method;

/// 1 if the pair has had an event, and otherwise 0 (Poursafaei et al., 2022, with unlimited memory).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EdgeBank {}

impl_untrained_method!(
    EdgeBank,
    "edgebank",
    "Whether the pair has had an event; it cannot rank new pairs.",
    EdgeBank,
    EdgeBank {}
);

impl Model for EdgeBank {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(pairs.iter().map(|&pair| f32::from(graph.contains(pair))).collect())
    }

    fn score_events(&self, graph: &Graph, events: &[Event], _: &Run) -> Result<Option<Vec<f32>>> {
        let has_prior_event = |event: &Event| {
            graph.find_edge_index(event.pair).is_some_and(|index| graph.edge(index).time < Some(event.time))
        };
        Ok(Some(events.iter().map(|event| f32::from(has_prior_event(event))).collect()))
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

/// The logarithm of the pair's number of events, each of which decays exponentially with its age.
///
/// Two smaller terms rank the pairs that have not met: the events in the other direction, and the product of the
/// endpoints' decayed counts. Without timestamps nothing decays, and new pairs are ranked by degree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DecayedCount {
    /// The age at which an event counts half, in the unit of the file's times, which for dates is a second. Zero means a
    /// thirtieth of the training graph's time span.
    pub half_life: u64,
}

const HALF_LIFE_ENTRY: &str = "half_life";
const HALF_LIVES_PER_SPAN: f64 = 30.0;
const REVERSE_WEIGHT: f64 = 0.3;
const ACTIVITY_WEIGHT: f64 = 0.1;

impl Method for DecayedCount {
    const NAME: &'static str = "decayed-count";
    const SUMMARY: &'static str = "The pair's events, decayed by age; for new pairs, replies and recent activity.";
    const SCORES_NEW_NODES: bool = true;
    const LABELS: LabelSupport = LabelSupport::Calibrates;
    type Model = DecayedCountModel;

    fn fit(&self, data: &TrainSet, _: &Run) -> Result<DecayedCountModel> {
        let [first, last] = data.graph.events().get_time_bounds().unwrap_or_default();
        let half_life = match self.half_life {
            0 => last.abs_diff(first).max(1) as f64 / HALF_LIVES_PER_SPAN,
            half_life => half_life as f64 * data.graph.schema().time_scale().unwrap_or(1) as f64,
        };
        Ok(DecayedCountModel { half_life })
    }

    fn load(&self, file: &ModelReader, _: &Run) -> Result<DecayedCountModel> {
        let half_life: f64 = file.get_json(HALF_LIFE_ENTRY)?;
        if half_life > 0.0 {
            Ok(DecayedCountModel { half_life })
        } else {
            Err(file.create_error("the half-life is not positive"))
        }
    }
}

/// The model of [`DecayedCount`].
#[derive(Clone, Copy, Debug)]
pub struct DecayedCountModel {
    /// In the unit of the graph's timestamps.
    half_life: f64,
}

/// A decayed count as of the time of its last event.
#[derive(Clone, Copy, Default)]
struct Counter {
    time: i64,
    count: f64,
}

impl Counter {
    fn get_count(self, time: i64, half_life: f64) -> f64 {
        self.count * (-(time.abs_diff(self.time) as f64) / half_life).exp2()
    }

    fn add_event(&mut self, time: i64, half_life: f64) {
        *self = Self { time, count: 1.0 + self.get_count(time, half_life) };
    }
}

/// The counts of the events up to `time`.
struct Counts<'a> {
    graph: &'a Graph,
    half_life: f64,
    time: i64,
    pairs: FxHashMap<Pair, Counter>,
    nodes: Vec<Counter>,
    total: Counter,
    /// The nodes with the highest counts at the end of the log.
    active_nodes: Vec<NodeId>,
}

impl<'a> Counts<'a> {
    fn new(graph: &'a Graph, half_life: f64) -> Self {
        let nodes = vec![Counter::default(); graph.node_count()];
        Self {
            graph,
            half_life,
            time: 0,
            pairs: FxHashMap::default(),
            nodes,
            total: Counter::default(),
            active_nodes: Vec::new(),
        }
    }

    fn add_event(&mut self, Event { time, pair }: Event) {
        self.time = time;
        self.pairs.entry(self.graph.schema().canonical(pair)).or_default().add_event(time, self.half_life);
        self.nodes[pair.source.index()].add_event(time, self.half_life);
        self.nodes[pair.target.index()].add_event(time, self.half_life);
        self.total.add_event(time, self.half_life);
    }

    fn score_event(&self, Event { time, pair }: Event) -> f32 {
        /// Keeps the logarithm finite, and ranks the candidates of a node without events.
        const MIN_COUNT: f64 = 1e-100;
        let get_count = |counter: &Counter| counter.get_count(time, self.half_life) + MIN_COUNT;
        let get_pair_count = |pair| self.pairs.get(&self.graph.schema().canonical(pair)).map_or(0.0, get_count);
        let activity = get_count(&self.nodes[pair.source.index()]) * get_count(&self.nodes[pair.target.index()])
            / get_count(&self.total);
        (get_pair_count(pair) + REVERSE_WEIGHT * get_pair_count(pair.reversed()) + ACTIVITY_WEIGHT * activity).ln()
            as f32
    }
}

impl Scorer for Counts<'_> {
    fn score(&self, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(pairs.iter().map(|&pair| self.score_event(Event { time: self.time, pair })).collect())
    }

    fn retrieve_candidates(
        &self,
        query: Query,
        count: usize,
        is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        let neighbours = self.graph.neighbours(query.node).iter().copied();
        let active_nodes = self.active_nodes.iter().copied().filter(|&node| !self.graph.linked(query.node, node));
        Some(neighbours.chain(active_nodes).filter(|&node| is_candidate(node)).take(count).collect())
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }
}

impl Model for DecayedCountModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.bind(graph, run)?.score(pairs, run)
    }

    fn score_events(&self, graph: &Graph, events: &[Event], run: &Run) -> Result<Option<Vec<f32>>> {
        let mut order = Vec::from_iter(0..events.len());
        order.sort_by_key(|&index| events[index].time);
        let mut counts = Counts::new(graph, self.half_life);
        let mut log = graph.events().iter().peekable();
        let mut scores = vec![0.0; events.len()];
        for index in order {
            run.check_cancelled()?;
            while let Some(event) = log.next_if(|event| event.time < events[index].time) {
                counts.add_event(event);
            }
            scores[index] = counts.score_event(events[index]);
        }
        Ok(Some(scores))
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        const ACTIVE_NODE_COUNT: usize = 4096;
        let mut counts = Counts::new(graph, self.half_life);
        graph.rows().for_each(|row| counts.add_event(Event { time: row.time.unwrap_or(0), pair: row.pair }));
        let activities =
            graph.nodes().map(|node| (node, counts.nodes[node.index()].get_count(counts.time, self.half_life) as f32));
        counts.active_nodes = select_top_k(activities, ACTIVE_NODE_COUNT).into_iter().map(|(node, _)| node).collect();
        Ok(Box::new(counts))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put_json(HALF_LIFE_ENTRY, &self.half_life)
    }
}
