//! Checks that the values of a column do not contradict the role that its name gave it.

use std::collections::HashSet;

use super::{ColumnRoles, endpoints::create_column_hint};
use crate::{
    Hint,
    read::{
        Column, ReadOptions,
        ambiguity::{self, Reading},
        column_names,
        error::{ParseResult, quote_cell},
        shape,
        table::Table,
        values,
    },
};

/// The range of numbers that are plausible as years.
const YEARS: std::ops::Range<f64> = 1500.0..2200.0;
/// The minimum number that is implausible as a duration: 19700101, and any recent Unix time, is larger.
const MIN_TIMESTAMP: f64 = 1e7;

pub(super) fn validate_edge_columns(roles: &ColumnRoles, table: &Table, options: &ReadOptions) -> ParseResult<()> {
    if roles.export.is_some_and(|export| export.name == "Pairlink") || is_written_by_pairlink(table) {
        return Ok(());
    }
    let rows = Vec::from_iter(&table.sample);
    let endpoint_options = [(&options.source, Hint::SOURCE), (&options.target, Hint::TARGET)];
    for (column, (option, hint)) in roles.endpoints.into_iter().zip(endpoint_options) {
        if *option == Column::Auto && !table.metadata.has_fixed_columns && roles.export.is_none() {
            shape::validate_single_names(&rows, roles.endpoints, column, create_column_hint(table, hint, column))?;
        }
    }
    roles.time.filter(|_| options.time == Column::Auto).map_or(Ok(()), |column| validate_time(table, column))
}

/// Returns whether `table` has the header and the row order of [`write_edges`](crate::write::write_edges).
fn is_written_by_pairlink(table: &Table) -> bool {
    let Some([source, target, other_names @ ..]) = table.header.as_deref() else { return false };
    let mut optional_names = ["relation", "weight", "time", "sign", "direction"].into_iter();
    let mut sources = Vec::from_iter(table.sample_cells(0));
    sources.dedup();
    (table.metadata.is_frame || table.format.starts_with("tab-separated"))
        && [source, target] == ["source", "target"]
        && other_names.iter().all(|name| optional_names.any(|optional_name| name == optional_name))
        && sources.iter().collect::<HashSet<_>>().len() == sources.len()
}

/// The name `time` also denotes durations, so it needs evidence: dates, years, large numbers or rows in order.
fn validate_time(table: &Table, column: usize) -> ParseResult<()> {
    let numbers = Vec::from_iter(table.sample_cells(column).filter_map(values::parse_number));
    if table.header.as_ref().is_none_or(|header| column_names::normalise(&header[column]) != "time")
        || !table
            .has_majority(column, |cell| values::parse_number(cell).is_some_and(|number| number.abs() < MIN_TIMESTAMP))
        || numbers.iter().all(|number| YEARS.contains(number))
        || numbers.is_sorted()
        || numbers.iter().rev().is_sorted() && numbers.len() > 3
    {
        return Ok(());
    }
    let cells =
        Vec::from_iter(table.sample_cells(column).take(ambiguity::PREVIEW_ROW_COUNT).map(quote_cell)).join(" and ");
    let readings = [
        Reading::new(
            create_column_hint(table, Hint::TIME, column),
            format!("{cells} say when the first edges appeared"),
        ),
        Reading::new(create_column_hint(table, Hint::WEIGHT, column), format!("{cells} are weights")),
        Reading::new(Hint::NO_TIME, "the column is not used"),
    ];
    let cause = format!("{} holds small numbers in no order, which may be durations", table.format_column(column));
    Err(ambiguity::create_error(cause, readings).into())
}
