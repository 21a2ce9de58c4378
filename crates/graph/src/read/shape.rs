//! Rejection of tables whose rows are not edges: matrices, adjacency lists and transposed edge indices.

use std::collections::{BTreeSet, HashSet};

use super::{
    Column, Format, ReadErrorKind, ReadOptions,
    ambiguity::{self, Reading},
    column_names,
    error::{ParseResult, format_count, quote_cell},
    records::Record,
    time, values,
};
use crate::{Hint, message};

/// The minimum width at which a row of numbers is implausible as an edge with its attributes.
const MIN_WIDE_ROW_CELLS: usize = 6;
/// The maximum number of cells of a row that a message shows.
const MAX_PREVIEW_CELLS: usize = 6;

/// Returns an error if `rows`, the first rows of a table, evidently do not hold one edge each. An option or a header
/// that identifies the node columns disables the check.
pub(super) fn validate_shape(header: Option<&[String]>, rows: &[&Record], options: &ReadOptions) -> ParseResult<()> {
    let keys = Vec::from_iter(header.into_iter().flatten().map(|name| column_names::normalise(name)));
    let has_declared_layout =
        matches!(options.format, Some(Format::Delimited | Format::Triples | Format::RelationFirst))
            || [&options.source, &options.target] != [&Column::Auto; 2]
            || column_names::find_endpoint_columns(&keys).is_some();
    let Some(first_row) = rows.first().filter(|_| !has_declared_layout) else { return Ok(()) };
    // The names above the columns of a matrix recur below, so they may not have been detected as a header.
    let first_cells = Vec::from_iter(first_row.iter().map(str::to_owned));
    let is_numbering =
        (0..2).any(|start| first_row.iter().zip(start..).all(|(cell, number)| cell.parse() == Ok(number)));
    let has_undetected_header = header.is_none()
        && rows.len() > 2
        && (is_numbering || !first_row.iter().any(values::is_number))
        && is_matrix(Some(&first_cells), &rows[1..]);
    let first_row = rows[usize::from(has_undetected_header)];
    let cells = format_cells(first_row.iter());
    let edge_reading = Reading {
        options: vec![Hint::SOURCE.with_number(1.0), Hint::TARGET.with_number(2.0)],
        preview: format!("an edge from {} to {}", quote_cell(first_row.get(0)), quote_cell(first_row.get(1))),
    };
    let error = if has_undetected_header || is_matrix(header, rows) {
        let matrix_reading = Reading::new(Hint::MATRIX_FORMAT, format!("{cells} is the row of one node"));
        ambiguity::create_error("the table looks like an adjacency matrix", [matrix_reading, edge_reading])
    } else if is_edge_index(rows) {
        ReadErrorKind::ambiguous(message![
            format!("the table has {} rows of {} cells, like a transposed edge index; ", rows.len(), first_row.len()),
            "transpose it, so that each row is an edge, or use ",
            Hint::MATRIX_FORMAT,
            " or ",
            Hint::ADJLIST_FORMAT,
            " if each row belongs to one node"
        ])
    } else if header.is_none() && is_ragged(rows) {
        let cause = message![
            "the rows differ in length, as in an adjacency list (if names contain the delimiter instead, quote them \
             or set ",
            Hint::DELIMITER,
            ")"
        ];
        ambiguity::create_error(cause, [create_adjacency_list_reading(first_row)])
    } else if header.is_none() && lists_own_nodes(rows) {
        let readings = [create_adjacency_list_reading(first_row), edge_reading];
        ambiguity::create_error("the table looks like an adjacency list", readings)
    } else {
        return Ok(());
    };
    Err(error.into())
}

pub(super) fn create_adjacency_list_reading(row: &Record) -> Reading {
    let neighbours = row.iter().take(row.width()).skip(1);
    let count = format_count(neighbours.len(), "neighbour");
    Reading::new(Hint::ADJLIST_FORMAT, format!("{} has {count}: {}", quote_cell(row.get(0)), format_cells(neighbours)))
}

fn format_cells<'a>(cells: impl ExactSizeIterator<Item = &'a str>) -> String {
    let suffix = if cells.len() > MAX_PREVIEW_CELLS { ", ..." } else { "" };
    Vec::from_iter(cells.take(MAX_PREVIEW_CELLS).map(quote_cell)).join(", ") + suffix
}

fn is_matrix(header: Option<&[String]>, rows: &[&Record]) -> bool {
    let width = rows[0].len();
    let parse_entry = |cell: &str| if cell.is_empty() { Some(0.0) } else { values::parse_number(cell) };
    let has_names = rows.iter().any(|row| parse_entry(row.get(0)).is_none());
    // Row names that are numbers are tried both as names and as entries.
    (usize::from(has_names)..2).any(|first_column| {
        let parse_row = |row: &&Record| row.iter().skip(first_column).map(parse_entry).collect::<Option<Vec<f64>>>();
        let column_count = width.saturating_sub(first_column);
        if column_count < 3 || rows.len() < 2 || rows.iter().any(|row| row.len() != width) {
            return false;
        }
        let Some(matrix) = rows.iter().map(parse_row).collect::<Option<Vec<_>>>() else { return false };
        let row_names: HashSet<&str> = rows.iter().map(|row| row.get(0)).collect();
        if first_column == 1 && row_names.len() < rows.len() {
            return false;
        }
        let entries = || matrix.iter().flatten();
        let is_binary = entries().all(|&entry| entry == 0.0 || entry == 1.0);
        let zero_fraction = entries().filter(|&&entry| entry == 0.0).count() as f64 / entries().count() as f64;
        // The sample may be only the first rows of a square matrix.
        let size = rows.len().min(column_count);
        let is_square = rows.len() == column_count || (MIN_WIDE_ROW_CELLS..column_count).contains(&rows.len());
        let has_zero_diagonal = (0..size).all(|index| matrix[index][index] == 0.0);
        let is_symmetric = (0..size).all(|row| (0..row).all(|column| matrix[row][column] == matrix[column][row]));
        let repeats_names = header.is_some_and(|names| {
            first_column == 1 && 2 * names.iter().filter(|name| row_names.contains(name.as_str())).count() > size
        });
        let is_wide = column_count >= MIN_WIDE_ROW_CELLS;
        repeats_names
            || is_binary && (is_square || rows.len() > 2 && column_count > 3)
            || is_square && (column_count > 3 && (has_zero_diagonal || is_symmetric || zero_fraction > 0.35) || is_wide)
            || is_square && has_zero_diagonal && is_symmetric
            || is_wide && zero_fraction > 0.5 && rows.len() > 2
    })
}

fn is_edge_index(rows: &[&Record]) -> bool {
    let [sources, targets, attribute_rows @ ..] = rows else { return false };
    // Further rows are weights or times, which a few edges with many attributes also resemble.
    if !attribute_rows.is_empty()
        && (attribute_rows.len() > 2
            || sources.len() < 2 * MIN_WIDE_ROW_CELLS
            || !rows.iter().all(|row| row.len() == sources.len() && row.iter().skip(1).all(values::is_number)))
    {
        return false;
    }
    let is_id =
        |cell: &str| values::parse_number(cell).is_some_and(|id| id.fract() == 0.0) && !time::is_unix_time(cell);
    let source_names: HashSet<&str> = sources.iter().collect();
    let has_shared_names =
        targets.iter().zip(sources.iter()).any(|(name, above)| name != above && source_names.contains(name));
    sources.len() > 4 && rows[..2].iter().all(|row| row.iter().skip(1).all(is_id))
        || sources.len() >= MIN_WIDE_ROW_CELLS && has_shared_names
}

fn is_ragged(rows: &[&Record]) -> bool {
    rows.iter().map(|row| row.width()).collect::<BTreeSet<_>>().len() > 2
        // An edge with optional weight and time has the widths 2, 3 and 4, and isolated nodes add the width 1.
        && (rows.iter().any(|row| row.len() != rows[0].len()) || rows.iter().any(|row| row.width() > 4))
}

/// Returns whether each row starts with another name, and its several further cells are such names too.
fn lists_own_nodes(rows: &[&Record]) -> bool {
    let names: HashSet<&str> = rows.iter().map(|row| row.get(0)).collect();
    let cells = || rows.iter().flat_map(|row| row.iter().take(row.width()).skip(1));
    rows.len() > 4
        && names.len() == rows.len()
        && rows.iter().any(|row| row.width() > 3)
        && 10 * cells().filter(|cell| names.contains(cell)).count() > 9 * cells().count()
}

/// Returns an error if the cells of `column` are lists of the nodes that the columns `endpoints` name elsewhere.
pub(super) fn validate_single_names(
    rows: &[&Record],
    endpoints: [usize; 2],
    column: usize,
    hint: Hint,
) -> ParseResult<()> {
    // Spaces separate items only if the other endpoint's names have none, and each of those has one row.
    let other_column = if column == endpoints[0] { endpoints[1] } else { endpoints[0] };
    let mut other_names = HashSet::new();
    let may_split_at_spaces =
        rows.iter().map(|row| row.get(other_column)).all(|name| !name.contains(' ') && other_names.insert(name));
    let separators = &[',', ';', '|', ' '][..3 + usize::from(may_split_at_spaces)];
    let lists = Vec::from_iter(rows.iter().filter(|row| row.get(column).contains(separators)));
    if lists.len() < 2 || 10 * lists.len() < rows.len() {
        return Ok(());
    }
    let names: HashSet<&str> = rows.iter().flat_map(|row| endpoints.map(|column| row.get(column))).collect();
    let is_list = |cell: &str| {
        let is_known = |item: &&str| !item.trim().is_empty() && names.contains(item.trim());
        cell.starts_with('[') && cell.ends_with(']') || cell.split(separators).filter(is_known).count() > 1
    };
    let evident_lists = Vec::from_iter(lists.iter().filter(|row| is_list(row.get(column))));
    if evident_lists.iter().all(|row| row.get(column) == evident_lists[0].get(column))
        || 3 * evident_lists.len() < lists.len()
    {
        return Ok(());
    }
    let message = message![
        format!(
            "{} looks like a list of nodes; write one edge a row, or use ",
            quote_cell(evident_lists[0].get(column))
        ),
        hint,
        " if each cell is one name"
    ];
    Err(ReadErrorKind::ambiguous(message).at_line(evident_lists[0].line))
}
