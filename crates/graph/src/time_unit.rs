//! The unit of a graph's timestamps, and durations in it.

use crate::{Graph, Message};

/// The names and lengths in seconds of the units in which durations are written, in descending order.
const DURATION_UNITS: [(&str, f64); 5] =
    [("year", 31_557_600.0), ("day", 86_400.0), ("hour", 3600.0), ("minute", 60.0), ("second", 1.0)];

/// Formats a duration in its largest unit, rounded, such as "1.5 days" or "14 hours".
pub fn format_seconds(seconds: f64) -> String {
    let (unit, length) = DURATION_UNITS.into_iter().find(|&(_, length)| seconds >= length).unwrap_or(DURATION_UNITS[4]);
    let precision = if seconds < 10.0 * length { 10.0 } else { 1.0 };
    let count = (seconds / length * precision).round() / precision;
    format!("{count} {unit}{}", if count == 1.0 { "" } else { "s" })
}

/// Returns the length of a second in `time`, if it is a Unix time in seconds, milliseconds, microseconds or nanoseconds.
fn find_unix_second_length(time: f64) -> Option<f64> {
    const UNIX_SECONDS: std::ops::Range<f64> = 1e8..1e10;
    [1.0, 1e3, 1e6, 1e9].into_iter().find(|length| UNIX_SECONDS.contains(&(time / length)))
}

impl Graph {
    /// Returns a function that converts the times of another input to those of this graph, rounding down. That input has
    /// the [`time_scale`](crate::Schema::time_scale) `input_scale`, and its latest time is `latest_time`. Unix times and
    /// dates are converted between seconds and their fractions.
    ///
    /// # Errors
    ///
    /// Returns a message if only one of the two has Unix times or dates, and the input is far from the graph's events.
    pub fn create_time_converter(
        &self,
        latest_time: i64,
        input_scale: i64,
    ) -> Result<impl Fn(i64) -> i64 + use<>, Message> {
        const MAX_DISTANCE_IN_SPANS: f64 = 10.0;
        let scale = self.schema().time_scale().unwrap_or(input_scale);
        let latest = latest_time as f64 / input_scale as f64;
        let [first, last] =
            self.events().get_time_bounds().map_or([latest; 2], |bounds| bounds.map(|time| time as f64 / scale as f64));
        let is_near = (latest - latest.clamp(first, last)).abs() <= MAX_DISTANCE_IN_SPANS * (last - first);
        let [length, input_length] = match [last, latest].map(find_unix_second_length) {
            [Some(length), Some(input_length)] => [length as i128, input_length as i128],
            [None, None] => [1; 2],
            _ if is_near => [1; 2],
            _ => {
                let problem = "only one of them has dates or Unix times; write both in the same unit";
                return Err(format!("the time {latest} cannot be compared with the graph's times from {first} to {last}, since {problem}").into());
            }
        };
        let [multiplier, divisor] = [length * i128::from(scale), input_length * i128::from(input_scale)];
        Ok(move |time: i64| match time {
            i64::MIN => time,
            _ => {
                (i128::from(time) * multiplier).div_euclid(divisor).clamp((i64::MIN + 1).into(), i64::MAX.into()) as i64
            }
        })
    }

    /// Returns the length of a second in the graph's timestamps, or `None` if their unit is unknown.
    ///
    /// Dates and Unix times in seconds to nanoseconds have a known unit. Other numbers count as seconds if they span at
    /// least 100,000 and are not dates such as 20240131.
    pub fn get_second_length(&self) -> Option<f64> {
        const COMPACT_DATES: std::ops::Range<f64> = 1.8e7..2.2e7;
        const MIN_SECOND_SPAN: f64 = 1e5;
        let scale = self.schema().time_scale()? as f64;
        let [first, last] = self.events().get_time_bounds()?.map(|time| time as f64 / scale);
        let unix_length = find_unix_second_length(last);
        let are_compact_dates = COMPACT_DATES.contains(&first) && COMPACT_DATES.contains(&last);
        unix_length
            .or((last - first >= MIN_SECOND_SPAN && !are_compact_dates).then_some(1.0))
            .map(|length| length * scale)
    }

    /// Formats a difference of timestamps, such as "2 hours", or "3 time units" if their unit is unknown.
    pub fn format_duration(&self, duration: i64) -> String {
        self.get_second_length().map_or_else(
            || {
                let count = duration as f64 / self.schema().time_scale().unwrap_or(1) as f64;
                format!("{count} time unit{}", if count == 1.0 { "" } else { "s" })
            },
            |length| format_seconds(duration as f64 / length),
        )
    }
}
