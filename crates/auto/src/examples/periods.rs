//! Training folds in which the past predicts the future.

use std::ops::Range;

use pairlink_core::{Run, TrainSet};
use pairlink_graph::{Edge, Graph, Pair};
use rand::RngExt;

use crate::{events::EventSettings, settings::Auto};

/// The links of one period, and what preceded them.
pub struct PeriodFold {
    /// The graph before the period.
    pub graph: Graph,
    /// The pairs to predict.
    pub links: Vec<Pair>,
    /// The pairs that are not negatives.
    pub non_negatives: Graph,
}

/// The events that one fold predicts.
enum Period {
    /// Those in this range of times.
    Times(Range<i64>),
    /// Those in this range of [`Periods::positions`].
    Positions(Range<f32>),
}

/// The folds of a log.
pub struct Periods {
    /// Each with its links, starting with the latest.
    folds: Vec<(Period, Vec<Pair>)>,
    /// Each edge's position in the history of its source, from 0 to 1. It replaces the time if sources are active only
    /// briefly, such as users who rate films in one session, so that few are active on both sides of one time.
    positions: Vec<f32>,
}

/// The fraction of the links, or of each source's links, that one fold predicts.
const PERIOD_FRACTION: f32 = 0.1;
const SOURCE_FRACTION: f32 = 0.2;
/// No fold has less than this fraction of the history before it.
const MIN_HISTORY_FRACTION: f32 = 0.3;

fn is_predicted(data: &TrainSet, pair: Pair) -> bool {
    data.relation.is_none_or(|id| id == pair.relation)
}

/// Returns up to `count` overlapping windows, starting with the last. They are shorter than a `horizon` that is long
/// compared with the log, so that the latest events are also seen as history. Calibration corrects for that.
fn list_windows(graph: &Graph, horizon: i64, count: usize) -> Option<Vec<Range<i64>>> {
    const MIN_WINDOWS_PER_SPAN: i64 = 7;
    let [first, last] = graph.events().get_time_bounds()?;
    let span = last.saturating_sub(first);
    let length = horizon.min(span / MIN_WINDOWS_PER_SPAN).max(1);
    let available = (span - length) as f64 * f64::from(1.0 - MIN_HISTORY_FRACTION);
    let step = ((available / count as f64).min(length as f64 / 2.0) as i64).max(1);
    let ends = (0..count as i64).map(|index| last.saturating_add(1) - index * step);
    Some(ends.map(|end| end - length..end).filter(|window| window.start > first).collect())
}

/// Returns up to `count` periods that each have a tenth of the first times of the predicted edges.
fn list_link_periods(data: &TrainSet, count: usize) -> Vec<Range<i64>> {
    let mut times =
        Vec::from_iter(data.graph.edges().filter(|edge| is_predicted(data, edge.pair)).filter_map(|edge| edge.time));
    times.sort_unstable();
    let get_quantile = |fraction: f32| times.get((fraction * times.len() as f32) as usize).copied().unwrap_or(i64::MAX);
    let step = PERIOD_FRACTION.min((1.0 - PERIOD_FRACTION - MIN_HISTORY_FRACTION) / count as f32);
    let create_period = |index: usize| {
        let end_fraction = 1.0 - index as f32 * step;
        let start = get_quantile(end_fraction - PERIOD_FRACTION);
        start..get_quantile(end_fraction).max(start.saturating_add(1))
    };
    let mut periods = Vec::from_iter(
        (0..count).map(create_period).filter(|period| times.first().is_some_and(|&first| period.start > first)),
    );
    periods.dedup();
    periods
}

/// Returns the positions of the edges, and then of any dislikes. Ties are broken at random.
fn compute_positions(graph: &Graph, settings: &EventSettings, run: &Run) -> Vec<f32> {
    let mut rng = run.rng("source positions", 0, 0);
    let create_entry = |(index, Edge { pair, time, .. }): (usize, Edge)| {
        let source = settings.orient_pair(graph.schema(), pair).map_or(pair.sorted_endpoints().1, |pair| pair.source);
        (source, time, rng.random::<u32>(), index)
    };
    let edges = graph.edges().chain(graph.dislikes().into_iter().flat_map(Graph::edges));
    let mut entries = Vec::from_iter(edges.enumerate().map(create_entry));
    entries.sort_unstable();
    let mut positions = vec![0.0; entries.len()];
    for edges in entries.chunk_by(|left, right| left.0 == right.0) {
        let offset: f32 = rng.random();
        edges
            .iter()
            .enumerate()
            .for_each(|(rank, entry)| positions[entry.3] = (rank as f32 + offset) / edges.len() as f32);
    }
    positions
}

/// Returns the time of each node's first event.
fn compute_first_times(graph: &Graph) -> Vec<i64> {
    let mut first_times = vec![i64::MAX; graph.node_count()];
    for (pair, &time) in graph.pairs().zip(&graph.columns().times) {
        [pair.source, pair.target]
            .into_iter()
            .for_each(|node| first_times[node.index()] = first_times[node.index()].min(time));
    }
    first_times
}

fn get_position_range(index: usize) -> Range<f32> {
    const STEP: f32 = 0.05;
    let end = 1.0 - (index as f32 * STEP) % (1.0 - SOURCE_FRACTION - MIN_HISTORY_FRACTION);
    end - SOURCE_FRACTION..end
}

/// Returns the distinct pairs that have an event in `period` if repeats are predicted, and otherwise their first.
fn list_period_links(data: &TrainSet, period: &Range<i64>) -> Vec<Pair> {
    let graph = data.graph;
    let mut links: Vec<Pair> = match data.horizon {
        Some(_) => {
            graph.events().slice(period.clone()).iter().map(|event| graph.schema().canonical(event.pair)).collect()
        }
        None => graph
            .edges()
            .filter(|edge| edge.time.is_some_and(|time| period.contains(&time)))
            .map(|edge| edge.pair)
            .collect(),
    };
    links.retain(|&pair| is_predicted(data, pair) && pair.source != pair.target);
    links.sort_unstable();
    links.dedup();
    links
}

impl Periods {
    /// Selects up to `settings.folds` folds, until they have `settings.examples` links. Returns `None` unless the links
    /// to predict follow the events, and the folds have enough links to learn from.
    pub fn select(data: &TrainSet, settings: &Auto, run: &Run) -> Option<Self> {
        const MIN_LINK_COUNT: usize = 20;
        let graph = data.graph;
        let event_settings = EventSettings::from_graph(graph).filter(|_| data.is_temporal && data.labels.is_none())?;
        let time_ranges = match data.horizon {
            Some(horizon) => list_windows(graph, horizon, settings.folds)?,
            None => list_link_periods(data, settings.folds),
        };
        // A node without events is in the graph only because it has later ones, so its links would be a leak.
        let first_times = compute_first_times(graph);
        let has_known_nodes =
            |pair: &Pair, time| first_times[pair.source.index()].max(first_times[pair.target.index()]) < time;
        let latest_range = time_ranges.first()?;
        let latest_links = list_period_links(data, latest_range);
        let known_count = latest_links.iter().filter(|pair| has_known_nodes(pair, latest_range.start)).count();
        let has_short_lived_sources = data.horizon.is_none() && 2 * known_count < latest_links.len();
        let positions =
            if has_short_lived_sources { compute_positions(graph, &event_settings, run) } else { Vec::new() };

        let create_fold = |index: usize| {
            if has_short_lived_sources {
                let range = get_position_range(index);
                let links = graph
                    .pairs()
                    .zip(&positions)
                    .filter(|&(pair, position)| range.contains(position) && is_predicted(data, pair));
                let links = links.map(|(pair, _)| pair).collect();
                return Some((Period::Positions(range), links));
            }
            let range = time_ranges.get(index)?.clone();
            let mut links = list_period_links(data, &range);
            links.retain(|pair| has_known_nodes(pair, range.start));
            Some((Period::Times(range), links))
        };
        let mut folds = Vec::new();
        let mut link_count = 0;
        for fold in (0..settings.folds).filter_map(create_fold).filter(|fold| !fold.1.is_empty()) {
            link_count += fold.1.len();
            folds.push(fold);
            if link_count >= settings.examples {
                break;
            }
        }
        (link_count >= MIN_LINK_COUNT).then_some(Self { folds, positions })
    }

    pub fn fold_count(&self) -> usize {
        self.folds.len()
    }

    /// Returns whether the folds divide the history of each source, and not the whole log.
    pub fn is_per_source(&self) -> bool {
        !self.positions.is_empty()
    }

    pub fn build_fold(&self, data: &TrainSet, index: usize) -> PeriodFold {
        let full_graph = data.graph;
        let (period, links) = &self.folds[index];
        let [graph, non_negatives] = match period {
            Period::Times(range) if data.horizon.is_some() => {
                [full_graph.truncate_at(range.start), full_graph.select_period(range.clone())]
            }
            Period::Times(range) => [range.start, range.end].map(|time| full_graph.truncate_at(time)),
            Period::Positions(range) => {
                let (edge_positions, dislike_positions) = self.positions.split_at(full_graph.edge_count());
                [range.start, range.end].map(|limit| {
                    full_graph
                        .filter(|index, _| edge_positions[index] < limit)
                        .filter_dislikes(|index| dislike_positions[index] < limit)
                })
            }
        };
        PeriodFold { graph, links: links.clone(), non_negatives }
    }
}
