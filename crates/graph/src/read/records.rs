//! Splitting of text into lines and cells.
//!
//! The `csv` crate is unsuitable: it cannot split at runs of spaces, does not count lines that end in a bare CR, has no
//! limit on the row length, and reads the remainder of the file into a cell whose quote is never closed.

use std::{
    io::{BufRead, BufReader, Read},
    ops::Range,
};

use super::{
    Delimiter, ReadErrorKind,
    error::ParseResult,
    limits::{MAX_CELLS, MAX_LINE_BYTES},
};
use crate::spreadsheet::unescape_formula;

/// One row of cells.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// The line number at which the row starts.
    pub line: u64,
    /// The raw text of the row, followed by any unescaped cells.
    pub text: String,
    cells: Vec<Range<usize>>,
}

impl Record {
    /// Replaces the contents with `cells`.
    pub fn fill<'c>(&mut self, line: u64, cells: impl IntoIterator<Item = &'c str>) {
        self.line = line;
        self.text.clear();
        self.cells.clear();
        for cell in cells {
            self.cells.push(self.text.len()..self.text.len() + cell.len());
            self.text.push_str(cell);
        }
    }

    /// Appends a cell whose text `write` appends to the buffer.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut String)) {
        let start = self.text.len();
        write(&mut self.text);
        self.cells.push(start..self.text.len());
    }

    /// Removes the apostrophe from each [escaped formula](crate::spreadsheet).
    pub fn unescape_formulas(&mut self) {
        for cell in &mut self.cells {
            cell.start = cell.end - unescape_formula(&self.text[cell.clone()]).len();
        }
    }

    /// Returns the allocated size in bytes.
    pub fn allocated_bytes(&self) -> usize {
        size_of::<Self>() + self.text.capacity() + self.cells.capacity() * size_of::<Range<usize>>()
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Returns the cell in `column`, or an empty string beyond the end of the row.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &self.text[cell.clone()])
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator + Clone {
        (0..self.len()).map(|column| self.get(column))
    }

    /// Returns the number of cells, excluding trailing empty cells.
    #[inline]
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn is_comment(&self) -> bool {
        matches!(self.text.bytes().find(|&byte| byte != b' '), Some(b'#' | b'%'))
    }
}

/// Lines that end in LF, CRLF or CR.
pub(super) struct Lines<R> {
    input: BufReader<R>,
    bytes: Vec<u8>,
    /// The number of the last line read.
    pub line: u64,
}

impl<R: Read> Lines<R> {
    pub fn new(input: R) -> Self {
        Self { input: BufReader::with_capacity(1 << 16, input), bytes: Vec::new(), line: 0 }
    }

    /// Skips `line_count` lines, or all if there are fewer.
    pub fn skip_lines(&mut self, line_count: usize) -> ParseResult<()> {
        let mut record = Record::default();
        while self.line < line_count as u64 && self.next_line(&mut record)? {}
        Ok(())
    }

    /// Appends the next line with its terminator to `text`, and returns whether there was one.
    #[inline]
    fn append_line(&mut self, text: &mut String) -> ParseResult<bool> {
        self.bytes.clear();
        self.line += 1;
        loop {
            let buffer = self.input.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let consumed_count = end.map_or(buffer.len(), |end| end + 1);
            self.bytes.extend_from_slice(&buffer[..consumed_count]);
            self.input.consume(consumed_count);
            if self.bytes.len() > MAX_LINE_BYTES {
                return Err(
                    ReadErrorKind::TooLarge { unit: "bytes in a line", limit: MAX_LINE_BYTES }.at_line(self.line)
                );
            } else if end.is_some() || consumed_count == 0 {
                break;
            }
        }
        if self.bytes.last() == Some(&b'\r') && self.input.fill_buf()?.first() == Some(&b'\n') {
            self.input.consume(1);
            self.bytes.push(b'\n');
        }
        text.push_str(str::from_utf8(&self.bytes).map_err(|_| ReadErrorKind::Encoding.at_line(self.line))?);
        Ok(!self.bytes.is_empty())
    }

    /// Reads the next line into `record`, without splitting it.
    #[inline]
    pub fn next_line(&mut self, record: &mut Record) -> ParseResult<bool> {
        record.text.clear();
        record.cells.clear();
        let has_line = self.append_line(&mut record.text)?;
        record.line = self.line;
        Ok(has_line)
    }

    /// Splits the line of `record` into cells, and reads further lines if a quoted cell contains a line break. Spaces
    /// around a cell are trimmed unless they are inside quotes.
    #[inline]
    pub fn split(&mut self, record: &mut Record, delimiter: Delimiter) -> ParseResult<()> {
        let (separators, padding) = match delimiter {
            Delimiter::Byte(b'\t') => ([b'\t'; 2], [b' '; 2]),
            Delimiter::Byte(byte) => ([byte; 2], *b" \t"),
            Delimiter::Spaces => (*b" \t", *b" \t"),
            Delimiter::Text(text) => {
                let separator = text.as_str().as_bytes();
                // Padding must not consume the start of a separator such as " - ".
                let padding = if separator[0].is_ascii_whitespace() { [0xff; 2] } else { *b" \t" };
                let measure_cell = |bytes: &[u8]| {
                    let is_end = |&offset: &usize| {
                        matches!(bytes[offset], b'\n' | b'\r') || bytes[offset..].starts_with(separator)
                    };
                    (0..bytes.len()).find(is_end).unwrap_or(bytes.len())
                };
                return self.split_at(record, measure_cell, separator.len(), padding, false);
            }
        };
        let is_terminator = |byte: u8| byte == separators[0] || byte == separators[1] || byte == b'\n' || byte == b'\r';
        let measure_cell = |bytes: &[u8]| bytes.iter().take_while(|&&byte| !is_terminator(byte)).count();
        self.split_at(record, measure_cell, 1, padding, delimiter == Delimiter::Spaces)
    }

    /// `measure_cell` returns the number of bytes before the first separator or line break. If `merges_separators`, the
    /// padding bytes are separators.
    #[inline]
    fn split_at(
        &mut self,
        record: &mut Record,
        measure_cell: impl Fn(&[u8]) -> usize,
        separator_length: usize,
        padding: [u8; 2],
        merges_separators: bool,
    ) -> ParseResult<()> {
        let is_padding = |byte: u8| byte == padding[0] || byte == padding[1];
        let skip_padding = |text: &str, start_offset: usize| {
            start_offset + text.as_bytes()[start_offset..].iter().take_while(|&&byte| is_padding(byte)).count()
        };
        let mut escaped_columns = Vec::new();
        let mut offset = 0;
        loop {
            offset = skip_padding(&record.text, offset);
            let mut quoted = None;
            match record.text.as_bytes().get(offset) {
                None | Some(b'\n' | b'\r') if merges_separators => break,
                Some(b'"') => {
                    let opening_line = self.line;
                    let closing_offset = self.find_closing_quote(record, offset + 1)?;
                    let end_offset = if merges_separators {
                        closing_offset + 1
                    } else {
                        skip_padding(&record.text, closing_offset + 1)
                    };
                    // Otherwise the quotes are part of the name, as in `"Weird Al" Yankovic`.
                    if measure_cell(&record.text.as_bytes()[end_offset..]) == 0 {
                        quoted = Some((offset + 1..closing_offset, end_offset));
                    } else if self.line != opening_line {
                        return Err(create_unclosed_quote_error().at_line(opening_line));
                    }
                }
                _ => {}
            }
            let bytes = record.text.as_bytes();
            let (cell, end) = if let Some((cell, end)) = quoted {
                if bytes[cell.clone()].contains(&b'"') {
                    escaped_columns.push(record.cells.len());
                }
                (cell, end)
            } else {
                let end = offset + measure_cell(&bytes[offset..]);
                (offset..end - bytes[offset..end].iter().rev().take_while(|&&byte| is_padding(byte)).count(), end)
            };
            if record.cells.len() == MAX_CELLS {
                return Err(ReadErrorKind::TooLarge { unit: "cells in a row", limit: MAX_CELLS }.at_line(record.line));
            }
            record.cells.push(cell);
            if matches!(bytes.get(end), None | Some(b'\n' | b'\r')) {
                break;
            }
            offset = end + separator_length;
        }
        for column in escaped_columns {
            let start = record.text.len();
            let unescaped = record.get(column).replace("\"\"", "\"");
            record.text.push_str(&unescaped);
            record.cells[column] = start..record.text.len();
        }
        Ok(())
    }

    fn find_closing_quote(&mut self, record: &mut Record, mut start_offset: usize) -> ParseResult<usize> {
        let opening_line = self.line;
        loop {
            let bytes = record.text.as_bytes();
            match memchr::memchr(b'"', &bytes[start_offset..]).map(|distance| start_offset + distance) {
                Some(quote) if bytes.get(quote + 1) == Some(&b'"') => start_offset = quote + 2,
                Some(quote) => return Ok(quote),
                None => {
                    start_offset = bytes.len();
                    if start_offset > MAX_LINE_BYTES || !self.append_line(&mut record.text)? {
                        return Err(create_unclosed_quote_error().at_line(opening_line));
                    }
                }
            }
        }
    }
}

fn create_unclosed_quote_error() -> ReadErrorKind {
    ReadErrorKind::malformed("unclosed quote; to include a quote in a name, quote the cell and double the inner quote")
}

/// Splits one line into cells. The record has no cells if a quote is not closed.
pub(super) fn split_line(text: &str, line: u64, delimiter: Delimiter) -> Record {
    let mut record = Record { line, text: text.to_owned(), cells: Vec::new() };
    let mut empty_input = Lines { input: BufReader::with_capacity(0, std::io::empty()), bytes: Vec::new(), line };
    if empty_input.split(&mut record, delimiter).is_err() {
        record.cells.clear();
    }
    record
}
