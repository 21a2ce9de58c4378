//! The recent events behind a score, in words.

use pairlink_graph::{Event, Graph, Pair};

/// The periods over which events are counted, in days.
const PERIODS: [(&str, f64); 4] = [("day", 1.0), ("week", 7.0), ("30 days", 30.0), ("year", 365.25)];
/// A period is named if it has at least this many events, or all of them.
const MIN_EVENT_COUNT: usize = 3;

/// Describes the events for which `is_selected` is true, such as "14 events in the last week, the latest 2 hours ago".
/// Ages count from the last event of `graph`.
fn describe_events(graph: &Graph, is_selected: impl Fn(Pair) -> bool) -> Option<String> {
    let end_time = *graph.events().times().last()?;
    let events = graph.events().iter().rev().filter(|&Event { time, pair }| time > i64::MIN && is_selected(pair));
    let ages = Vec::from_iter(events.map(|event| end_time.saturating_sub(event.time)));
    let latest = match *ages.first()? {
        0 => "just now".to_owned(),
        age => format!("{} ago", graph.format_duration(age)),
    };
    let count_period = |(name, days): (&str, f64)| {
        let length = days * 86_400.0 * graph.get_second_length()?;
        let count = ages.partition_point(|&age| (age as f64) < length);
        (count >= MIN_EVENT_COUNT.min(ages.len())).then(|| (count, format!(" in the last {name}")))
    };
    Some(match PERIODS.into_iter().find_map(count_period).unwrap_or((ages.len(), String::new())) {
        (1, _) => format!("1 event, {latest}"),
        (count, period) => format!("{count} events{period}, the latest {latest}"),
    })
}

/// Describes the events of `pair`, or else those of its reverse, of its nodes under other relations, or of its target.
pub fn describe_recent_events(graph: &Graph, pair: Pair) -> Option<String> {
    let schema = graph.schema();
    let describe_pair = |pair: Pair| {
        graph
            .contains(pair)
            .then(|| describe_events(graph, |other| schema.canonical(other) == schema.canonical(pair)))?
    };
    let describe_endpoints = || {
        graph
            .linked(pair.source, pair.target)
            .then(|| describe_events(graph, |other| other.sorted_endpoints() == pair.sorted_endpoints()))?
    };
    let describe_target = || describe_events(graph, |other| other.source == pair.target || other.target == pair.target);
    describe_pair(pair)
        .or_else(|| Some(format!("in the other direction, {}", describe_pair(pair.reversed())?)))
        .or_else(|| Some(format!("under other relations, {}", describe_endpoints()?)))
        .or_else(|| Some(format!("{} had {}", schema.get_node_label(pair.target), describe_target()?)))
}
