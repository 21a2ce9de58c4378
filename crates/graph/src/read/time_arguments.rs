//! A time or a duration that the user typed, in the unit of a graph's timestamps.

use jiff::{Span, Unit, civil::date};

use super::{DateOrder, error::quote_cell, time::TimeParser};
use crate::{Graph, Hint, Message, message};

fn get_time_scale(graph: &Graph, hint: &Hint) -> Result<i64, Message> {
    graph
        .schema()
        .time_scale()
        .ok_or_else(|| message![hint.clone(), " needs edges with times; name their column with ", Hint::TIME])
}

/// Parses a time as the cells of a time column are parsed: a date, or a number in the file's unit.
///
/// # Errors
///
/// Returns a message that names `text` and the option `hint` if `text` is no time, or if `graph` has no timestamps.
pub fn parse_time(text: &str, graph: &Graph, date_order: Option<DateOrder>, hint: &Hint) -> Result<i64, Message> {
    let mut parser = TimeParser::new(date_order);
    let scale = get_time_scale(graph, hint)?;
    let times = parser.push(text, 0).and_then(|()| parser.finish_in_scale(scale));
    let time =
        times.ok().and_then(|times| times.first().copied()).filter(|&time| time != i64::MIN).ok_or_else(|| {
            message![
                hint.clone(),
                format!(" must be a date such as 2024-01-31, or a number, but is {}", quote_cell(text))
            ]
        })?;
    Ok(graph
        .create_time_converter(time, scale)
        .map_err(|problem| message![hint.clone(), format!(" is {}: ", quote_cell(text)), problem])?(time))
}

/// Parses a positive duration: a number in the file's unit of time, or with a unit, such as `30d`, `12h` or `2 weeks`.
///
/// # Errors
///
/// Returns a message that names `text` and the option `hint` if `text` is no such duration, or if it has a unit and that
/// of `graph` is [unknown](Graph::get_second_length).
pub fn parse_duration(text: &str, graph: &Graph, hint: &Hint) -> Result<i64, Message> {
    let scale = get_time_scale(graph, hint)?;
    let parse_seconds = || text.parse::<Span>().ok()?.total((Unit::Second, date(2001, 1, 1))).ok();
    let duration = match (text.parse::<f64>(), parse_seconds()) {
        (Ok(number), _) => Some(number * scale as f64),
        (_, Some(seconds)) => Some(
            seconds
                * graph.get_second_length().ok_or_else(|| {
                    let problem = format!(
                        " is {}, but the unit of the graph's times is unknown; give a number in that unit",
                        quote_cell(text)
                    );
                    message![hint.clone(), problem]
                })?,
        ),
        _ => None,
    };
    duration.filter(|&duration| duration >= 1.0).map(|duration| duration.round() as i64).ok_or_else(|| {
        let problem = format!(
            " must be a duration in whole units such as 30d or 12h, of at least one unit of time, but is {}",
            quote_cell(text)
        );
        message![hint.clone(), problem]
    })
}
