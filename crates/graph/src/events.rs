//! The event log of a graph with timestamps.

use std::{ops::Range, sync::Arc};

use rayon::prelude::*;

use crate::{Edge, EdgeColumns, Graph, NodeId, Pair, splice::Splice};

/// A pair at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Event {
    /// The time, in the unit of the graph's timestamps.
    pub time: i64,
    /// The pair.
    pub pair: Pair,
}

/// Every input row of a graph with timestamps, in order of time, including repeats and self-loops, and in its input orientation.
///
/// A log and its [slices](Self::slice) share their memory. A row without a time has `i64::MIN`, and precedes all others.
#[derive(Clone, Debug, Default)]
pub struct EventLog {
    rows: Arc<EdgeColumns>,
    range: Range<usize>,
}

fn get_sort_key(&Edge { pair, weight, time }: &Edge) -> (Option<i64>, Pair, Option<u32>) {
    (time, pair, weight.map(f32::to_bits))
}

impl EventLog {
    /// Sorts `rows`. Rows without times give an empty log.
    pub(crate) fn from_rows(rows: &EdgeColumns) -> Self {
        let mut order = Vec::from_iter(0..rows.times.len() as u32);
        order.par_sort_unstable_by_key(|&index| get_sort_key(&rows.edge(index as usize)));
        Self::from_sorted(order.into_iter().map(|index| rows.edge(index as usize)))
    }

    pub(crate) fn from_sorted(events: impl Iterator<Item = Edge>) -> Self {
        let rows = EdgeColumns::from_iter(events);
        Self { range: 0..rows.len(), rows: rows.into() }
    }

    /// Returns the events between the sorted `node_pairs` that satisfy `is_retained`, and the log without their other events
    /// and with `added`. Every node of the log must be below `node_count`.
    pub(crate) fn with_changes(
        &self,
        node_pairs: &[(NodeId, NodeId)],
        is_retained: impl Fn(&Edge) -> bool,
        added: &[Edge],
        node_count: usize,
    ) -> (Vec<Edge>, Self) {
        let mut is_changed = vec![false; node_count];
        for node in node_pairs.iter().flat_map(|&(low, high)| [low, high]).filter(|node| node.index() < node_count) {
            is_changed[node.index()] = true;
        }
        let create_splice = |range, items| Splice { row: 0, range, items };
        let mut splices = Vec::new();
        let mut retained_events = Vec::new();
        for index in self.range.clone() {
            let pair = self.rows.pair(index);
            if is_changed[pair.source.index()] && node_pairs.binary_search(&pair.sorted_endpoints()).is_ok() {
                match self.rows.edge(index) {
                    event if is_retained(&event) => retained_events.push(event),
                    _ => splices.push(create_splice(index..index + 1, Vec::new())),
                }
            }
        }
        let mut added = added.to_vec();
        added.sort_unstable_by_key(get_sort_key);
        for event in added {
            let later_indices = self.range.start + self.count_before(event.time.unwrap_or(i64::MIN))..self.range.end;
            let mut later_indices =
                later_indices.skip_while(|&index| get_sort_key(&self.rows.edge(index)) < get_sort_key(&event));
            let index = later_indices.next().unwrap_or(self.range.end);
            splices.push(create_splice(index..index, vec![event]));
        }
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let rows = self.rows.splice(&splices);
        let range = self.range.start..self.range.end + rows.len() - self.rows.len();
        (retained_events, Self { rows: rows.into(), range })
    }

    /// Returns the number of events.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Returns whether there are no events.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Returns the time of each event, in ascending order.
    #[inline]
    pub fn times(&self) -> &[i64] {
        &self.rows.times[self.range.clone()]
    }

    /// Returns the event at `index`.
    ///
    /// # Panics
    ///
    /// Panics if `index` is out of range.
    #[inline]
    pub fn get_event(&self, index: usize) -> Event {
        Event { time: self.times()[index], pair: self.rows.pair(self.range.start + index) }
    }

    /// Returns the weight of the event at `index`, or `None` if the graph is unweighted.
    #[inline]
    pub fn get_weight(&self, index: usize) -> Option<f32> {
        self.rows.weights.get(self.range.start + index).copied()
    }

    /// Iterates over the events.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Event> + DoubleEndedIterator + Clone + '_ {
        (0..self.len()).map(|index| self.get_event(index))
    }

    /// Iterates over the events as edges, with their weights.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> + Clone + '_ {
        self.range.clone().map(|index| self.rows.edge(index))
    }

    /// Returns the number of events strictly before `time`.
    pub fn count_before(&self, time: i64) -> usize {
        self.times().partition_point(|&other| other < time)
    }

    /// Returns the events whose times are in `period`, in logarithmic time and without copying them.
    pub fn slice(&self, period: Range<i64>) -> Self {
        let [start, end] = [period.start, period.end].map(|time| self.range.start + self.count_before(time));
        Self { rows: self.rows.clone(), range: start..end.max(start) }
    }

    /// Returns the times of the first and the last event that have one.
    pub fn get_time_bounds(&self) -> Option<[i64; 2]> {
        Some([*self.times().get(self.count_before(i64::MIN + 1))?, *self.times().last()?])
    }
}

impl Graph {
    /// Returns the graph as it was just before `time`: with all its nodes, and the events and dislikes before `time`. It
    /// shares the events, and builds their adjacency in linear time. A graph without timestamps is returned unchanged.
    ///
    /// ```
    /// use pairlink_graph::{Edge, GraphBuilder, Pair};
    ///
    /// let mut builder = GraphBuilder::new();
    /// let [ann, bob, cy] = ["ann", "bob", "cy"].map(|name| builder.add_node(name));
    /// for (target, time) in [(bob, 30), (cy, 20), (bob, 10)] {
    ///     builder.insert_edge(Edge { pair: Pair::new(ann, target), weight: None, time: Some(time) })?;
    /// }
    /// let graph = builder.build();
    /// assert_eq!((graph.edge_count(), graph.events().times()), (2, &[10, 20, 30][..]));
    /// assert_eq!(graph.truncate_at(20).edge_count(), 1);
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    pub fn truncate_at(&self, time: i64) -> Self {
        let events = self.events().slice(i64::MIN..time);
        let graph = if events.len() == self.events().len() {
            self.clone()
        } else if self.schema().ppmi().is_some() {
            self.build_training_graph(&|index| self.columns().times[index] < time, Some(time))
        } else {
            self.with_events(events)
        };
        graph.with_dislike_graph(self.select_dislikes(Some(time))).restore_ratings(self, &|_| true, time)
    }

    /// Returns a graph with the same nodes, and only the events whose times are in `period`.
    pub fn select_period(&self, period: Range<i64>) -> Self {
        self.with_events(self.events().slice(period))
    }
}
