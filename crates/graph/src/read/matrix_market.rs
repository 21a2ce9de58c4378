//! Matrix Market files. Nodes are named by their row or column numbers, and each entry other than zero is an edge.

use super::{
    Delimiter, ReadErrorKind,
    error::{ParseResult, format_count, quote_cell},
    input::Input,
    limits,
    records::{Lines, Record},
    table::{FileMetadata, RowSource, Table},
};
use crate::Message;

pub(super) fn open(text: Input<'_>) -> ParseResult<Table<'_>> {
    let mut lines = Lines::new(text);
    let mut line = Record::default();
    while lines.next_line(&mut line)? && line.text.trim().is_empty() {}
    let banner = line.text.to_lowercase();
    let (is_dense, width, directed) = match banner.trim_start_matches('%').split_whitespace().collect::<Vec<_>>()[..] {
        [
            "matrixmarket",
            "matrix",
            format @ ("coordinate" | "array"),
            field @ ("pattern" | "real" | "double" | "integer" | "unsigned-integer"),
            symmetry @ ("general" | "symmetric"),
        ] if (format, field) != ("array", "pattern") => {
            (format == "array", if field == "pattern" { 2 } else { 3 }, symmetry == "general")
        }
        _ => {
            let message = "expected `%%MatrixMarket matrix`, then coordinate or array, then pattern, real or integer, \
                           then general or symmetric";
            return Err(ReadErrorKind::malformed(message).at_line(line.line));
        }
    };
    let mut matrix = MatrixRows {
        lines,
        line,
        width,
        size: [0; 2],
        dense_position: is_dense.then_some([1, 1]),
        is_symmetric: !directed,
        expected_count: 0,
        entry_count: 0,
        zero_count: 0,
        emitted_node_count: 0,
    };
    matrix.read_data_line()?;
    let numbers: Result<Vec<usize>, _> = matrix.line.iter().map(str::parse).collect();
    let (rows, columns, entries) = match (numbers.as_deref(), is_dense) {
        (Ok(&[rows, columns, entries]), false) => (rows, columns, entries),
        (Ok(&[rows, columns]), true) if directed => (rows, columns, rows.saturating_mul(columns)),
        (Ok(&[rows, columns]), true) if rows == columns => {
            (rows, rows, rows.saturating_mul(rows.saturating_add(1)) / 2)
        }
        _ => {
            let counts = if is_dense { "rows and columns" } else { "rows, columns and entries" };
            return Err(ReadErrorKind::malformed(format!("expected the numbers of {counts}")).at_line(matrix.line.line));
        }
    };
    // Every row becomes a node, so without this limit a few bytes could allocate any amount of memory.
    let max_nodes = limits::MAX_NODES.min(entries.saturating_mul(2).saturating_add(limits::MAX_EMPTY_MATRIX_ROWS));
    if entries > limits::MAX_EDGES {
        return Err(ReadErrorKind::TooLarge { unit: "edges", limit: limits::MAX_EDGES }.at_line(matrix.line.line));
    } else if rows.max(columns) > max_nodes {
        return Err(ReadErrorKind::TooLarge { unit: "nodes for this number of entries", limit: max_nodes }
            .at_line(matrix.line.line));
    }
    matrix.size = [rows, columns];
    matrix.expected_count = entries;
    let bipartite = rows != columns;
    let table = Table::with_columns("Matrix Market", &["source", "target", "weight"][..width], matrix)?;
    let metadata =
        FileMetadata { directed: Some(directed && !bipartite), bipartite, has_node_rows: true, ..table.metadata };
    Ok(Table { metadata, ..table })
}

struct MatrixRows<'a> {
    lines: Lines<Input<'a>>,
    line: Record,
    width: usize,
    size: [usize; 2],
    /// In the array format, the row and the column of the next entry.
    dense_position: Option<[usize; 2]>,
    is_symmetric: bool,
    expected_count: usize,
    entry_count: usize,
    /// The number of zeros that the coordinate format stores explicitly.
    zero_count: usize,
    /// The number of rows and columns that have been emitted as nodes, after the entries.
    emitted_node_count: usize,
}

impl MatrixRows<'_> {
    fn read_data_line(&mut self) -> ParseResult<bool> {
        while self.lines.next_line(&mut self.line)? {
            if !self.line.is_comment() && !self.line.text.trim().is_empty() {
                self.lines.split(&mut self.line, Delimiter::Spaces)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads the current line into `record`, and returns whether it is an edge.
    fn read_entry(&mut self, record: &mut Record) -> ParseResult<bool> {
        let cell_count = if self.dense_position.is_some() { 1 } else { self.width };
        if self.line.len() != cell_count {
            let message = format!("an entry must have {}", format_count(cell_count, "number"));
            return Err(ReadErrorKind::malformed(message).at_line(self.line.line));
        }
        self.entry_count += 1;
        if let Some([row, column]) = self.dense_position {
            record.fill(self.line.line, [&row.to_string(), &column.to_string(), self.line.get(0)]);
            // The order is column-major, and a symmetric matrix stores only its lower triangle.
            let first_row = if self.is_symmetric { column + 1 } else { 1 };
            self.dense_position = Some(if row < self.size[0] { [row + 1, column] } else { [first_row, column + 1] });
        } else {
            record.fill(self.line.line, [self.parse_index(0)?, self.parse_index(1)?, self.line.get(2)]);
        }
        let value = record.get(2);
        let is_zero = value.starts_with(['0', '-', '+', '.']) && value.parse() == Ok(0.0);
        self.zero_count += usize::from(is_zero && self.dense_position.is_none());
        Ok(!is_zero)
    }

    fn parse_index(&self, axis: usize) -> ParseResult<&str> {
        let cell = self.line.get(axis);
        let size = self.size[axis];
        if cell.parse().is_ok_and(|number| (1..=size).contains(&number)) {
            Ok(cell.trim_start_matches(['+', '0']))
        } else {
            Err(ReadErrorKind::malformed(format!("the index {} is not from 1 to {size}", quote_cell(cell)))
                .at_line(self.line.line))
        }
    }
}

impl RowSource for MatrixRows<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        while self.emitted_node_count == 0 && self.read_data_line()? {
            if self.read_entry(record)? {
                return Ok(true);
            }
        }
        if self.entry_count != self.expected_count {
            let expected_count = format_count(self.expected_count, "edge");
            let actual_count = self.entry_count;
            return Err(ReadErrorKind::malformed(format!(
                "the size line declares {expected_count}, but the file has {actual_count}"
            ))
            .into());
        }
        self.emitted_node_count += 1;
        match (self.emitted_node_count, self.size) {
            (row, [rows, _]) if row <= rows => record.fill(self.line.line, [&*row.to_string()]),
            (next, [rows, columns]) if rows != columns && next - rows <= columns => {
                record.fill(self.line.line, ["", &(next - rows).to_string()]);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn notes(&self) -> Vec<Message> {
        let note = format!("{} excluded from the edges", format_count(self.zero_count, "stored zero"));
        Vec::from_iter((self.zero_count > 0).then(|| note.into()))
    }
}
