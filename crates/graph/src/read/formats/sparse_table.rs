//! Buffered rows of keys and values, for formats whose columns are known only after the last row.

use crate::{
    interner::Interner,
    read::{
        ReadErrorKind,
        error::ParseResult,
        limits::{self, MAX_COLUMNS, MAX_EDGES, MAX_SHARED_BYTES},
        node_properties::append_item,
        records::Record,
        table::{RowSource, Table},
    },
};

/// A table that stores only its non-empty cells. A key that is repeated in a row is a list.
#[derive(Default)]
pub(super) struct SparseTable {
    keys: Interner,
    text: String,
    /// The column of each cell, and its start offset in `text`.
    cells: Vec<(u32, usize)>,
    /// The line number of each row, and its start index in `cells`.
    rows: Vec<(u64, usize)>,
}

impl SparseTable {
    pub fn start_row(&mut self, line: u64) -> ParseResult<()> {
        if self.rows.len() == MAX_EDGES {
            return Err(ReadErrorKind::TooLarge { unit: "rows", limit: MAX_EDGES }.at_line(line));
        }
        self.rows.push((line, self.cells.len()));
        Ok(())
    }

    /// Adds a cell to the last row.
    pub fn push(&mut self, key: &str, value: &str) -> ParseResult<()> {
        let line = self.rows.last().map_or(1, |row| row.0);
        validate_key(key, line)?;
        let column = self.keys.insert(key);
        if self.keys.len() > MAX_COLUMNS {
            return Err(ReadErrorKind::TooLarge { unit: "keys", limit: MAX_COLUMNS }.at_line(line));
        } else if !value.is_empty() {
            self.cells.push((column, self.text.len()));
            self.text.push_str(value);
        }
        Ok(())
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// Returns the key of each column, in order of first occurrence.
    pub fn list_keys(&self) -> Vec<String> {
        self.keys.iter().map(str::to_owned).collect()
    }

    pub fn find_column(&self, key: &str) -> Option<usize> {
        self.keys.find(key).map(|column| column as usize)
    }

    pub fn get_line(&self, row: usize) -> u64 {
        self.rows[row].0
    }

    /// Iterates over the columns and values of the non-empty cells of `row`.
    pub fn iter_cells(&self, row: usize) -> impl Iterator<Item = (usize, &str)> {
        let end_index = self.rows.get(row + 1).map_or(self.cells.len(), |next_row| next_row.1);
        (self.rows[row].1..end_index).map(|index| {
            let (column, start_offset) = self.cells[index];
            let end_offset = self.cells.get(index + 1).map_or(self.text.len(), |next_cell| next_cell.1);
            (column as usize, &self.text[start_offset..end_offset])
        })
    }

    /// Returns the first value of `column` in `row`, or an empty string.
    pub fn get(&self, row: usize, column: Option<usize>) -> &str {
        self.iter_cells(row).find(|cell| Some(cell.0) == column).map_or("", |cell| cell.1)
    }

    /// Replaces `values` with the value of each column in `row`.
    pub fn copy_row(&self, row: usize, values: &mut Vec<String>) {
        values.resize(self.keys.len(), String::new());
        values.iter_mut().for_each(String::clear);
        self.iter_cells(row).for_each(|(column, value)| append_item(&mut values[column], value));
    }

    /// Returns an error if the table is so sparse that its dense rows would far exceed the size of the input.
    pub fn validate_density(&self) -> ParseResult<()> {
        let limit = limits::compute_max_expanded_bytes(self.cells.len() as u64) as usize;
        if self.rows.len().saturating_mul(self.keys.len()) > limit {
            return Err(ReadErrorKind::TooLarge { unit: "empty cells for a file of its size", limit }.into());
        }
        Ok(())
    }

    /// Converts the rows to a table. If `has_header` is false, the keys are ignored.
    pub fn into_table(self, format: &str, has_header: bool) -> ParseResult<Table<'static>> {
        self.validate_density()?;
        let header = has_header.then(|| self.list_keys());
        Table::new(format.into(), header, self.keys.len(), DenseRows { table: self, next_row: 0, values: Vec::new() })
    }
}

/// Returns an error if `key`, which many cells may share, is too long.
pub(super) fn validate_key(key: &str, line: u64) -> ParseResult<()> {
    if key.len() > MAX_SHARED_BYTES {
        return Err(ReadErrorKind::TooLarge { unit: "bytes in a name or key", limit: MAX_SHARED_BYTES }.at_line(line));
    }
    Ok(())
}

struct DenseRows {
    table: SparseTable,
    next_row: usize,
    values: Vec<String>,
}

impl RowSource for DenseRows {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        if self.next_row == self.table.row_count() {
            return Ok(false);
        }
        self.table.copy_row(self.next_row, &mut self.values);
        record.fill(self.table.get_line(self.next_row), self.values.iter().map(String::as_str));
        self.next_row += 1;
        Ok(true)
    }
}
