//! Dense adjacency matrices in delimited text, with or without the names of the rows and columns.

use std::collections::HashSet;

use super::{
    adjacency_list::{detect_delimiter, list_sample_lines},
    sparse_table::validate_key,
};
use crate::{
    Hint, Message,
    interner::Interner,
    message,
    read::{
        Column, Delimiter, Direction, ReadErrorKind, ReadOptions, column_names,
        error::{ParseResult, format_count, quote_cell},
        input::Input,
        limits::MAX_EDGES,
        records::{Lines, Record},
        table::{FileMetadata, RowSource, Table},
        values,
    },
};

/// The cells, other than zero and false, that mean "no edge".
const MISSING_VALUES: [&str; 5] = ["", "-", "NA", "N/A", "NaN"];

/// Returns whether `sample` has a header whose names are, in any order, those of the rows below it, and only numbers
/// otherwise. `is_complete` is whether it is the whole input.
pub(in crate::read) fn has_matching_names(sample: &str, is_complete: bool, options: &ReadOptions) -> bool {
    if options.header == Some(false) || options.source != Column::Auto || options.target != Column::Auto {
        return false;
    }
    let sample = if is_complete { sample } else { sample.rsplit_once(['\n', '\r']).unwrap_or_default().0 };
    let Ok(mut rows) = MatrixLines::new(Box::new(sample.as_bytes()), sample, options) else { return false };
    let (mut header, mut row) = (Record::default(), Record::default());
    if !rows.read_first_row(&mut header).unwrap_or(false) {
        return false;
    }
    let mut row_count = 0;
    let mut unmatched_names = None;
    while rows.read_row(&mut row).unwrap_or(false) {
        // R writes no cell above the row names.
        let corner_count = usize::from(row.len() <= header.len());
        let names = unmatched_names
            .get_or_insert_with(|| HashSet::<&str>::from_iter(header.iter().take(header.width()).skip(corner_count)));
        if !names.remove(row.get(0)) || !row.iter().skip(1).all(|cell| parse_value(cell).is_some()) {
            return false;
        }
        row_count += 1;
    }
    // pandas writes a few edges in unnamed columns as `,0,1,2` above the rows 0, 1 and 2.
    let min_row_count = if values::is_number(header.get(1)) { 5 } else { 3 };
    row_count >= min_row_count && (!is_complete || unmatched_names.is_some_and(|names| names.is_empty()))
}

pub(in crate::read) fn open<'a>(text: Input<'a>, sample: &str, options: &ReadOptions) -> ParseResult<Table<'a>> {
    let matrix = Matrix::read(MatrixLines::new(text, sample, options)?, options)?;
    let [row_count, column_count] = matrix.names.each_ref().map(Interner::len);
    let mut format = format!("{row_count} by {column_count} matrix");
    if matrix.is_numbered {
        format += ", unnamed nodes numbered from 0";
    }
    let bipartite = options.bipartite || matrix.has_separate_ids(options)?;
    let mut rows = MatrixRows { matrix, bipartite, is_weighted: false, next_index: 0, notes: Vec::new() };
    rows.is_weighted = rows.matrix.values.iter().any(|value| value != "1");
    let directed = !bipartite && !rows.matrix.is_symmetric();
    if !bipartite && !directed && options.direction == Direction::Auto {
        let [row_names, column_names] = &rows.matrix.names;
        rows.matrix.entries.retain(|entry| Some(entry.row) <= row_names.find(column_names.name(entry.column)));
    }
    let entries = &rows.matrix.entries;
    if directed
        && options.direction == Direction::Auto
        && (entries.iter().all(|entry| entry.row <= entry.column)
            || entries.iter().all(|entry| entry.row >= entry.column))
    {
        rows.notes.push(message!["the matrix is triangular; if its edges have no direction, use ", Hint::UNDIRECTED]);
    }
    let columns = &["source", "target", "weight"][..2 + usize::from(rows.is_weighted)];
    let table = Table::with_columns(&format, columns, rows)?;
    let metadata = FileMetadata {
        directed: Some(directed),
        bipartite,
        has_node_rows: true,
        supports_skip_rows: true,
        ..table.metadata
    };
    Ok(Table { metadata, ..table })
}

/// Returns the weight in `cell`, which is empty if there is no edge, or `None` if the cell is invalid.
fn parse_value(cell: &str) -> Option<&str> {
    if cell == "0" || MISSING_VALUES.iter().any(|missing| missing.eq_ignore_ascii_case(cell)) {
        return Some("");
    } else if !values::is_number(cell) {
        return values::parse_label(cell).map(|is_edge| if is_edge { "1" } else { "" });
    }
    match cell.replacen(',', ".", 1).parse::<f64>().ok()? {
        0.0 => Some(""),
        1.0 if !cell.ends_with(",000") => Some("1"),
        _ => Some(cell),
    }
}

struct MatrixLines<'a> {
    lines: Lines<Input<'a>>,
    delimiter: Delimiter,
    skips_comments: bool,
}

impl<'a> MatrixLines<'a> {
    fn new(text: Input<'a>, sample: &str, options: &ReadOptions) -> ParseResult<Self> {
        let delimiter =
            options.delimiter.unwrap_or_else(|| detect_delimiter(&list_sample_lines(sample, options.skip_rows), false));
        let mut lines = Lines::new(text);
        lines.skip_lines(options.skip_rows)?;
        Ok(Self { lines, delimiter, skips_comments: options.comments != Some(false) })
    }

    /// Reads the next row that is neither empty nor a comment, and returns whether there was one.
    fn read_row(&mut self, row: &mut Record) -> ParseResult<bool> {
        while self.lines.next_line(row)? {
            if !(self.skips_comments && row.is_comment()) {
                self.lines.split(row, self.delimiter)?;
                if row.width() > 0 {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Like `read_row`, but also skips titles, which are single cells of text.
    fn read_first_row(&mut self, row: &mut Record) -> ParseResult<bool> {
        while self.read_row(row)? {
            if row.width() > 1 || parse_value(row.get(0)).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// A non-zero cell, as indices into the names and values of its [`Matrix`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    row: u32,
    column: u32,
    value: u32,
}

#[derive(Default)]
struct Matrix {
    /// The names of the rows and of the columns.
    names: [Interner; 2],
    values: Interner,
    /// In row-major order.
    entries: Vec<Entry>,
    /// The line number of each row.
    lines: Vec<u64>,
    has_row_names: bool,
    /// Whether the rows or the columns are named by their indices.
    is_numbered: bool,
}

impl Matrix {
    fn read(mut lines: MatrixLines, options: &ReadOptions) -> ParseResult<Self> {
        let mut matrix = Self::default();
        let mut row = Record::default();
        if !lines.read_first_row(&mut row)? {
            return Err(ReadErrorKind::Empty("the matrix has no rows").into());
        }
        let first_row = row.clone();
        let corner = first_row.get(0);
        let has_text_names = first_row.iter().skip(1).any(|cell| parse_value(cell).is_none());
        let may_have_numeric_names = has_numeric_names(&first_row);
        let has_header = options.header.unwrap_or(has_text_names || may_have_numeric_names);
        let mut has_row = !has_header || lines.read_row(&mut row)?;

        let has_corner = has_header && row.width() <= first_row.len();
        let is_corner_label = corner.is_empty()
            || column_names::is_node_column(&column_names::normalise(corner))
            || corner.to_lowercase().ends_with("_id")
            || !has_text_names && parse_value(corner).is_none();
        matrix.has_row_names = parse_value(row.get(0)).is_none() || has_header && (!has_corner || is_corner_label);
        let name_count = usize::from(matrix.has_row_names);
        let column_count = if has_header {
            let names = first_row.iter().take(first_row.width()).skip(usize::from(has_corner) * name_count);
            names.into_iter().try_for_each(|name| matrix.add_name(1, name, first_row.line))?;
            matrix.names[1].len()
        } else {
            row.len() - name_count
        };
        while has_row {
            matrix.add_row(&row, column_count)?;
            has_row = lines.read_row(&mut row)?;
        }
        matrix.complete_names(column_count);

        if options.header.is_none() && has_header && !has_text_names && !corner.is_empty() && !matrix.is_square() {
            let message = message![
                "the first row may have the numbers of the columns or values; choose ",
                Hint::HEADER,
                " or ",
                Hint::NO_HEADER
            ];
            return Err(ReadErrorKind::ambiguous(message).at_line(first_row.line));
        }
        Ok(matrix)
    }

    /// Adds the name of a row (`axis` 0) or a column (`axis` 1).
    fn add_name(&mut self, axis: usize, name: &str, line: u64) -> ParseResult<()> {
        validate_key(name, line)?;
        let index = self.names[axis].len();
        if name.is_empty() || self.names[axis].insert(name) as usize != index {
            let message = format!("the {} name {} is empty or repeated", ["row", "column"][axis], quote_cell(name));
            return Err(ReadErrorKind::malformed(message).at_line(line));
        }
        Ok(())
    }

    fn add_row(&mut self, record: &Record, column_count: usize) -> ParseResult<()> {
        let name_count = usize::from(self.has_row_names);
        if !(record.width()..=record.len()).contains(&(name_count + column_count)) {
            let values = format_count(record.len() - name_count, "value");
            let message = format!("this row has {values} and the matrix has {}", format_count(column_count, "column"));
            return Err(ReadErrorKind::malformed(message).at_line(record.line));
        } else if self.has_row_names {
            self.add_name(0, record.get(0), record.line)?;
        }
        let row = self.lines.len() as u32;
        self.lines.push(record.line);
        for (column, cell) in (0..).zip(record.iter().skip(name_count)) {
            match parse_value(cell) {
                Some("") => {}
                Some(value) => self.entries.push(Entry { row, column, value: self.values.insert(value) }),
                None => {
                    let message = format!("the matrix value {} is not a number", quote_cell(cell));
                    return Err(ReadErrorKind::malformed(message).at_line(record.line));
                }
            }
        }
        if self.entries.len().max(self.lines.len()) > MAX_EDGES {
            return Err(ReadErrorKind::TooLarge { unit: "edges", limit: MAX_EDGES }.at_line(record.line));
        }
        Ok(())
    }

    /// Names an unnamed axis: as the other axis if the matrix is square, and otherwise by numbers.
    fn complete_names(&mut self, column_count: usize) {
        for (axis, count) in [self.lines.len(), column_count].into_iter().enumerate() {
            if self.names[axis].len() == count {
                continue;
            } else if self.lines.len() == column_count && self.names[1 - axis].len() == count {
                self.names[axis] = self.names[1 - axis].clone();
            } else {
                self.is_numbered = true;
                (0..count).for_each(|index| _ = self.names[axis].insert(&index.to_string()));
            }
        }
    }

    fn count_shared_names(&self) -> usize {
        self.names[0].iter().filter(|name| self.names[1].find(name).is_some()).count()
    }

    /// Returns whether the rows and the columns have the same names, in any order.
    fn is_square(&self) -> bool {
        self.names.each_ref().map(Interner::len) == [self.count_shared_names(); 2]
    }

    fn has_separate_ids(&self, options: &ReadOptions) -> ParseResult<bool> {
        let shared_count = self.count_shared_names();
        if self.is_square() || self.is_numbered || shared_count == 0 || options.direction != Direction::Auto {
            return Ok(!self.is_square() && (self.is_numbered || shared_count == 0));
        }
        let message = message![
            format!("the rows and the columns have different names, but share {shared_count}; "),
            "if they are nodes of two types, use ",
            Hint::BIPARTITE,
            ", and otherwise ",
            Hint::DIRECTED,
            " or ",
            Hint::UNDIRECTED
        ];
        Err(ReadErrorKind::ambiguous(message).into())
    }

    fn is_symmetric(&self) -> bool {
        let map_names =
            |axis: usize| Vec::from_iter(self.names[axis].iter().map(|name| self.names[1 - axis].find(name)));
        let [columns_by_row, rows_by_column] = [0, 1].map(map_names);
        self.entries.iter().all(|entry| {
            let transposed = rows_by_column[entry.column as usize].zip(columns_by_row[entry.row as usize]);
            transposed.is_some_and(|(row, column)| self.entries.binary_search(&Entry { row, column, ..*entry }).is_ok())
        })
    }
}

/// Returns whether a first row of numbers may be a header: they are consecutive, or distinct after a corner cell.
fn has_numeric_names(row: &Record) -> bool {
    let cells = || row.iter().take(row.width());
    if values::is_number(row.get(0)) {
        let are_consecutive = |start: usize| cells().zip(start..).all(|(cell, number)| cell.parse() == Ok(number));
        row.width() >= 3 && (are_consecutive(0) || are_consecutive(1))
    } else {
        let names = HashSet::<&str>::from_iter(cells().skip(1).filter(|cell| !cell.is_empty()));
        names.len() + 1 == row.width() && (row.get(0).is_empty() || names.len() >= 3)
    }
}

/// A row for each entry, and then a row for each node.
struct MatrixRows {
    matrix: Matrix,
    bipartite: bool,
    is_weighted: bool,
    next_index: usize,
    notes: Vec<Message>,
}

impl RowSource for MatrixRows {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        let Matrix { names: [rows, columns], values, entries, lines, .. } = &self.matrix;
        let node_index = self.next_index.saturating_sub(entries.len());
        if let Some(entry) = entries.get(self.next_index) {
            let weight = self.is_weighted.then(|| values.name(entry.value));
            let cells = [rows.name(entry.row), columns.name(entry.column)];
            record.fill(lines[entry.row as usize], cells.into_iter().chain(weight));
        } else if node_index < rows.len() {
            record.fill(lines[node_index], [rows.name(node_index as u32)]);
        } else if node_index < rows.len() + columns.len() {
            let name = columns.name((node_index - rows.len()) as u32);
            record.fill(1, if self.bipartite { ["", name] } else { [name, ""] });
        } else {
            return Ok(false);
        }
        self.next_index += 1;
        Ok(true)
    }

    fn notes(&self) -> Vec<Message> {
        self.notes.clone()
    }
}
