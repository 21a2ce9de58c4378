//! Times and durations as the user typed them.

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{
    Graph, message,
    read::{self, DateOrder},
};

use crate::{Predictor, hints, workflow::NoteSink};

/// Parses a [horizon](crate::FitOptions::horizon), such as `30d`, in the unit of the timestamps of `graph`.
///
/// # Errors
///
/// Returns [`Error::InvalidOptions`] for the errors of [`read::parse_duration`].
pub fn parse_horizon(text: Option<&str>, graph: &Graph) -> Result<Option<i64>> {
    text.map(|text| read::parse_duration(text, graph, &hints::HORIZON).map_err(Error::InvalidOptions)).transpose()
}

/// Parses the end of the training period, which is not part of it.
///
/// # Errors
///
/// Returns [`Error::InvalidOptions`] for the errors of [`read::parse_time`], or if no event of `graph` is before it.
pub fn parse_cutoff(text: Option<&str>, graph: &Graph, date_order: Option<DateOrder>) -> Result<Option<i64>> {
    let Some(text) = text else { return Ok(None) };
    let cutoff = read::parse_time(text, graph, date_order, &hints::CUTOFF).map_err(Error::InvalidOptions)?;
    if graph.events().count_before(cutoff) == 0 {
        return Err(Error::InvalidOptions(message![
            hints::CUTOFF,
            format!(" is {text:?}, and no event is before that")
        ]));
    }
    Ok(Some(cutoff))
}

/// Returns `predictor` fitted for `horizon`, or `None` if it needs no fitting. If `includes_repeats` is set and there is
/// no horizon, that is a tenth of the graph's time span.
///
/// # Errors
///
/// Returns the errors of [`parse_horizon`] and [`Predictor::with_horizon`].
pub fn apply_horizon(
    predictor: &Predictor,
    horizon: Option<&str>,
    includes_repeats: bool,
    run: &Run,
    notes: &dyn NoteSink,
) -> Result<Option<Predictor>> {
    const DEFAULT_SPAN_DIVISOR: i64 = 10;
    let graph = predictor.graph();
    let default_horizon = graph
        .events()
        .get_time_bounds()
        .map(|[first, last]| (last.saturating_sub(first) / DEFAULT_SPAN_DIVISOR).max(1));
    let horizon =
        parse_horizon(horizon, graph)?.or(predictor.horizon()).or(default_horizon.filter(|_| includes_repeats));
    let Some(horizon) = horizon.filter(|_| horizon != predictor.horizon()) else { return Ok(None) };
    let refitted = predictor.with_horizon(horizon, run)?;
    let description = format!(
        "fitted the model again for the next {}; to do that only once, train with ",
        graph.format_duration(horizon)
    );
    notes.log_info(message![description, hints::HORIZON]);
    Ok(Some(refitted))
}
