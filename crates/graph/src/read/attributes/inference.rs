//! Inference of a column's type from all of its cells. No rule depends on the order of the rows.

use super::{
    lists,
    names::split_words,
    numbers::parse_amount,
    parser::{CellProblem, CellResult, ColumnParser, ParsedColumn, find_modal_length},
    report::ExclusionReason,
    strings,
};
use crate::{
    attributes::{AttributeType, AttributeValues},
    read::time,
};

/// The minimum number of values from which it is evident that a column is unique or constant.
pub(super) const MIN_VALUE_COUNT: usize = 10;

/// The last words of the names of columns whose integers are codes.
const CODE_WORDS: &[&str] = &[
    "id",
    "code",
    "zip",
    "zipcode",
    "postcode",
    "fips",
    "class",
    "category",
    "cluster",
    "group",
    "label",
    "type",
    "community",
    "department",
    "region",
    "subject",
    "topic",
];
const LOCATION_WORDS: &[&str] = &["location", "coordinates", "coords", "geo", "latlon", "latlng", "latlong", "gps"];

pub(super) enum Inference {
    Parsed(ParsedColumn),
    Excluded(ExclusionReason, Option<Box<CellProblem>>),
}

/// Parses the column as the first type that fits every cell. With `is_requested`, only an empty column is excluded.
///
/// The only error is a column of vectors in which a few have another length, or a component that is not finite.
pub(super) fn infer_column(parser: &ColumnParser, is_requested: bool) -> CellResult<Inference> {
    let exclude = |reason, warning| Ok(Inference::Excluded(reason, warning));
    let name_words = split_words(&parser.column.name);
    let has_values = parser.iter_values().any(|cell| cell.is_some());
    if !has_values && parser.iter_strings(false).all(|cell| cell.is_none()) {
        return exclude(ExclusionReason::Empty, None);
    }
    if let Some(list_type @ (AttributeType::Tags | AttributeType::Vector)) = parser.column.default_type {
        return parser.parse(list_type).map(Inference::Parsed);
    }
    let mut warning = None;
    if has_values && parser.column.default_type != Some(AttributeType::Category) {
        match parser.parse_numbers() {
            Ok((numbers, number_warning)) => {
                let is_integer = numbers.iter().flatten().all(|&number| number == number as i64 as f64);
                let is_code = is_integer && name_words.last().is_some_and(|word| CODE_WORDS.contains(&&**word));
                let is_binary = numbers.iter().flatten().all(|&number| number == 0.0 || number == 1.0);
                if is_integer && !is_requested && is_row_index(&numbers, &name_words) {
                    return exclude(ExclusionReason::Unique, None);
                } else if !(is_code || is_binary || is_integer && parser.has_leading_zeros()) {
                    return Ok(Inference::Parsed(ParsedColumn {
                        values: AttributeValues::Number(numbers),
                        warning: number_warning,
                    }));
                }
            }
            Err(_) => match parser.parse_dates(false) {
                Ok(Some(dates)) => return Ok(Inference::Parsed(dates.into())),
                Ok(None) if is_requested => return Err(parser.create_date_order_problem()),
                Ok(None) => return exclude(ExclusionReason::AmbiguousDates, Some(parser.create_date_order_problem())),
                Err(_) => match infer_coordinates(parser, &name_words)? {
                    Some(values) => return Ok(Inference::Parsed(values.into())),
                    None => warning = find_outlier(parser),
                },
            },
        }
    }
    match strings::infer_strings(parser, is_requested) {
        Some(values) => Ok(Inference::Parsed(ParsedColumn { values, warning })),
        None => exclude(ExclusionReason::Unique, warning),
    }
}

/// Returns whether the integers `numbers` are a permutation of a range, as row numbers are.
fn is_row_index(numbers: &[Option<f64>], name_words: &[String]) -> bool {
    let numbers = numbers.iter().flatten();
    let (count, min, max) = numbers
        .clone()
        .fold((0, f64::MAX, f64::MIN), |(count, min, max), &number| (count + 1, min.min(number), max.max(number)));
    let is_ordinal = name_words.iter().any(|word| ["rank", "ranking", "year", "age"].contains(&&**word));
    if count < MIN_VALUE_COUNT || is_ordinal || min > 1.0 || max - min + 1.0 != count as f64 {
        return false;
    }
    let mut is_seen = vec![false; count];
    numbers.into_iter().all(|number| !std::mem::replace(&mut is_seen[(number - min) as usize], true))
}

/// Returns the column as locations or vectors, if it is either.
fn infer_coordinates(parser: &ColumnParser, name_words: &[String]) -> CellResult<Option<AttributeValues>> {
    if let Ok(locations) = parser.parse_locations(lists::parse_wkt_point) {
        return Ok(Some(locations));
    }
    let Ok(rows) = parser.parse_number_lists() else { return Ok(None) };
    let (length, modal_fraction) = find_modal_length(&rows);
    let has_fractions =
        parser.column.cells.contains('.') || rows.items().iter().any(|component| component.fract() != 0.0);
    let mut cells = parser.iter_values().flatten();
    let is_bracketed = cells.clone().all(|cell| lists::strip_brackets(cell).is_some());
    // A pair in square brackets may be GeoJSON, which has the longitude first.
    let has_location_name =
        name_words.iter().any(|word| LOCATION_WORDS.contains(&&**word)) && !parser.column.cells.contains('[');
    if (has_location_name || has_fractions && !is_bracketed && cells.all(|cell| cell.contains(',')))
        && let Ok(locations) = parser.parse_locations(lists::parse_location)
    {
        return Ok(Some(locations));
    }
    // Lists of distinct integers are sets of ids.
    let has_repeats = || rows.iter().any(|row| row.len() > 2 && row[1..].contains(&row[0]));
    let is_vector = if has_fractions { modal_fraction >= 0.5 } else { modal_fraction >= 0.9 && has_repeats() };
    (is_vector && length > 1).then(|| parser.build_vectors(&rows)).transpose()
}

/// Returns the first cell that prevents the column from being numbers or dates, if there are only a few such cells.
fn find_outlier(parser: &ColumnParser) -> Option<Box<CellProblem>> {
    const MAX_OUTLIER_COUNT: usize = 100;
    let is_number = |cell: &str| parse_amount(cell, '.').or_else(|| parse_amount(cell, ',')).is_some();
    let value_types = [(is_number as fn(&str) -> bool, "number"), (time::is_date, "date")];
    value_types.into_iter().find_map(|(is_valid, type_name)| {
        let invalid_rows =
            parser.iter_values().enumerate().filter(|(_, cell)| cell.is_some_and(|cell| !is_valid(cell)));
        let rows = Vec::from_iter(invalid_rows.take(MAX_OUTLIER_COUNT + 1).map(|(row, _)| row));
        let is_rare =
            (1..=MAX_OUTLIER_COUNT).contains(&rows.len()) && 10 * rows.len() <= parser.iter_values().flatten().count();
        (is_rare && !parser.has_leading_zeros()).then(|| {
            parser.create_problem(
                rows[0],
                format!("is not a {type_name}, so its column was not read as {type_name}s; correct or clear the cell"),
            )
        })
    })
}
