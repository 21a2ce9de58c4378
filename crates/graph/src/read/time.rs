//! Parsing of timestamps: dates become Unix seconds, and numbers keep their unit.

use jiff::{
    Timestamp,
    civil::{Date, Time},
    fmt::{rfc2822, strtime},
    tz::Offset,
};

use super::{
    DateOrder, ReadErrorKind,
    error::{ParseResult, format_count, quote_cell},
};
use crate::{Hint, Message, message};

/// Numbers that are plausible as Unix seconds: 1973 to 5138.
const UNIX_SECONDS: std::ops::Range<i64> = 100_000_000..100_000_000_000;

/// The resolution of a fraction of a time unit.
const MICROS_PER_UNIT: i64 = 1_000_000;

const UNAMBIGUOUS_DATE_FORMATS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
    "%d.%m.%y",
    "%d-%b-%y",
];
const DAY_FIRST_FORMATS: &[&str] = &["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
const MONTH_FIRST_FORMATS: &[&str] = &["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
const TIME_FORMATS: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

fn to_unix_micros(date: Date, time: Time) -> Option<i64> {
    Some(Offset::UTC.to_timestamp(date.to_datetime(time)).ok()?.as_microsecond())
}

/// Parses a date in `format`, optionally followed by a time of day, which is interpreted as UTC.
fn parse_in_format(format: &str, cell: &str) -> Option<i64> {
    let (fields, prefix_length) = strtime::BrokenDownTime::parse_prefix(format, cell).ok()?;
    // %Y also matches the 24 of 1/2/24.
    let date = fields.to_date().ok().filter(|date| date.year() >= 100)?;
    let suffix = cell.get(prefix_length..)?.trim_start_matches([' ', 'T', ',']).trim_end_matches(" UTC");
    let time = if suffix.is_empty() {
        Time::MIN
    } else {
        TIME_FORMATS.iter().find_map(|format| Time::strptime(format, suffix).ok())?
    };
    to_unix_micros(date, time)
}

/// A date in Unix microseconds, under each order of day and month for which it is valid.
#[derive(Default, PartialEq)]
struct ParsedDate {
    day_first: Option<i64>,
    month_first: Option<i64>,
}

fn parse_date(cell: &str) -> ParsedDate {
    let parse_iso = || match cell.len() {
        7 => to_unix_micros(format!("{cell}-01").parse().ok()?, Time::MIN),
        10 => to_unix_micros(cell.parse().ok()?, Time::MIN),
        _ => Some(cell.parse::<Timestamp>().ok()?.as_microsecond()),
    };
    let unambiguous_time = parse_iso()
        .or_else(|| UNAMBIGUOUS_DATE_FORMATS.iter().find_map(|format| parse_in_format(format, cell)))
        .or_else(|| Some(rfc2822::DateTimeParser::new().parse_timestamp(cell).ok()?.as_microsecond()));
    let parse_with =
        |formats: &[&str]| unambiguous_time.or_else(|| formats.iter().find_map(|format| parse_in_format(format, cell)));
    ParsedDate { day_first: parse_with(DAY_FIRST_FORMATS), month_first: parse_with(MONTH_FIRST_FORMATS) }
}

pub(super) fn is_date(cell: &str) -> bool {
    cell.len() >= 6
        && cell.ends_with(|last: char| last.is_ascii_digit() || "ZMCT".contains(last))
        && parse_date(cell) != ParsedDate::default()
}

/// Returns whether `cell` is more likely Unix seconds or milliseconds, from 1985 to 2049, than a weight.
pub(super) fn is_unix_time(cell: &str) -> bool {
    let is_recent = |seconds: f64| (0.5e9..2.5e9).contains(&seconds);
    cell.parse::<f64>().is_ok_and(|number| is_recent(number) || is_recent(number / 1000.0))
}

/// Parses a column of timestamps. The order of day and month is inferred from the whole column.
#[derive(Default)]
pub(super) struct TimeParser {
    order: Option<DateOrder>,
    /// The times, rounded down.
    times: Vec<i64>,
    /// The fraction of each time in millionths. It ends at the last one that is not zero.
    fractions: Vec<u32>,
    /// While the order is unknown: the index of each date that depends on it, and its value with the month first.
    pending_month_first: Vec<(usize, i64)>,
    first_ambiguous_date: Option<(u64, String)>,
    has_dates: bool,
    /// The line and text of the first number that is not comparable with dates, such as a year.
    first_non_unix_number: Option<(u64, String)>,
    missing_count: usize,
    /// A cache of the previous date, because files that are sorted by time repeat dates, which are slow to parse.
    last_cell: String,
    last_date: ParsedDate,
}

impl TimeParser {
    pub fn new(order: Option<DateOrder>) -> Self {
        Self { order, ..Self::default() }
    }

    pub fn push(&mut self, cell: &str, line: u64) -> ParseResult<()> {
        let parse_fractional = || {
            let number = cell.parse::<f64>().ok().filter(|number| number.abs() < 9e18)?;
            let fraction = ((number - number.floor()) * MICROS_PER_UNIT as f64).round() as i64;
            Some((number.floor() as i64, fraction.min(MICROS_PER_UNIT - 1)))
        };
        let (time, fraction) = if cell.is_empty() {
            self.missing_count += 1;
            (i64::MIN, 0)
        } else if let Some((number, fraction)) = cell.parse().ok().map(|number| (number, 0)).or_else(parse_fractional) {
            if !UNIX_SECONDS.contains(&number) && self.first_non_unix_number.is_none() {
                self.first_non_unix_number = Some((line, cell.to_owned()));
            }
            (number, fraction)
        } else {
            let micros = self.resolve_date(cell, line)?;
            (micros.div_euclid(MICROS_PER_UNIT), micros.rem_euclid(MICROS_PER_UNIT))
        };
        if fraction > 0 {
            self.fractions.resize(self.times.len(), 0);
            self.fractions.push(fraction as u32);
        }
        self.times.push(time);
        Ok(())
    }

    /// Converts the times to millionths if rounding down would lose most of their order, and returns the scale.
    fn apply_fractions(&mut self) -> i64 {
        let fits = |&time: &i64| time == i64::MIN || time.abs() < i64::MAX / MICROS_PER_UNIT - 1;
        if self.fractions.is_empty() || !self.times.iter().all(fits) {
            return 1;
        }
        self.fractions.resize(self.times.len(), 0);
        let scale_time = |(&time, &fraction): (&i64, &u32)| {
            if time == i64::MIN { time } else { time * MICROS_PER_UNIT + i64::from(fraction) }
        };
        let scaled_times = Vec::from_iter(self.times.iter().zip(&self.fractions).map(scale_time));
        let mut distinct_times = scaled_times.clone();
        distinct_times.sort_unstable();
        distinct_times.dedup();
        let unit_count = distinct_times
            .chunk_by(|left, right| left.div_euclid(MICROS_PER_UNIT) == right.div_euclid(MICROS_PER_UNIT))
            .count();
        if 2 * unit_count > distinct_times.len() {
            return 1;
        }
        self.times = scaled_times;
        MICROS_PER_UNIT
    }

    fn resolve_date(&mut self, cell: &str, line: u64) -> ParseResult<i64> {
        self.has_dates = true;
        if self.last_cell != cell {
            self.last_cell = cell.to_owned();
            self.last_date = parse_date(cell);
        }
        let message = match ([self.last_date.day_first, self.last_date.month_first], self.order) {
            ([Some(time), _], Some(DateOrder::DayFirst)) | ([_, Some(time)], Some(DateOrder::MonthFirst)) => {
                return Ok(time);
            }
            ([Some(day_first), Some(month_first)], None) => {
                if day_first != month_first {
                    self.pending_month_first.push((self.times.len(), month_first));
                    self.first_ambiguous_date.get_or_insert_with(|| (line, cell.to_owned()));
                }
                return Ok(day_first);
            }
            ([Some(time), None], None) => {
                self.order = Some(DateOrder::DayFirst);
                return Ok(time);
            }
            ([None, Some(time)], None) => {
                self.order = Some(DateOrder::MonthFirst);
                self.pending_month_first
                    .drain(..)
                    .for_each(|(index, time)| self.times[index] = time.div_euclid(MICROS_PER_UNIT));
                return Ok(time);
            }
            ([None, None], _) => {
                message![
                    "is not a date or a number; write it as 2024-01-31, name another column with ",
                    Hint::TIME,
                    ", or use ",
                    Hint::NO_TIME
                ]
            }
            _ => {
                message!["has its day and month in the opposite order to ", Hint::DATE_ORDER, " or the preceding dates"]
            }
        };
        Err(ReadErrorKind::malformed(message!["the time ", quote_cell(cell), " ", message]).at_line(line))
    }

    /// Returns the times in a graph's unit, of which `scale` make one unit of the input, rounded down.
    pub fn finish_in_scale(mut self, scale: i64) -> ParseResult<Vec<i64>> {
        let fractions = std::mem::take(&mut self.fractions).into_iter().chain(std::iter::repeat(0));
        let convert = |(time, fraction): (i64, u32)| {
            time.saturating_mul(scale).saturating_add(i64::from(fraction).saturating_mul(scale) / MICROS_PER_UNIT)
        };
        Ok(self.finish(&mut Vec::new())?.0.into_iter().zip(fractions).map(convert).collect())
    }

    /// Returns the times, and the number of their units in one unit of the input.
    pub fn finish(mut self, notes: &mut Vec<Message>) -> ParseResult<(Vec<i64>, i64)> {
        if let (Some((line, cell)), None) = (&self.first_ambiguous_date, self.order) {
            let message = message![
                format!("the date {} may have its day or its month first; choose ", quote_cell(cell)),
                Hint::DAY_FIRST,
                " or ",
                Hint::MONTH_FIRST
            ];
            return Err(ReadErrorKind::ambiguous(message).at_line(*line));
        } else if let (Some((line, cell)), true) = (&self.first_non_unix_number, self.has_dates) {
            let message = format!("the time {} is a bare number among dates; write it as 2024-01-31", quote_cell(cell));
            return Err(ReadErrorKind::ambiguous(message).at_line(*line));
        }
        if self.missing_count == self.times.len() {
            return Ok((Vec::new(), 1));
        } else if self.missing_count > 0 {
            notes.push(
                format!("{} without a time treated as the oldest", format_count(self.missing_count, "row")).into(),
            );
        }
        let scale = self.apply_fractions();
        if scale > 1 {
            let unit = if self.has_dates { "Unix microseconds" } else { "millionths of their unit" };
            notes.push(format!("most times differ only in their fractions, so they are stored as {unit}").into());
        }
        Ok((self.times, scale))
    }
}
