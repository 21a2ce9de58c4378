//! Excel workbooks. A sheet becomes tab-separated text, so that it is read as its CSV export would be.

use std::{
    fmt::Write,
    io::{self, Cursor, Read, Seek},
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::archive::{self, Archive, Part};
use crate::read::{
    Delimiter, ReadErrorKind, column_names,
    error::{ParseError, ParseResult, format_count},
    input::{self, Input},
    limits::{MAX_COLUMNS, MAX_SHEETS, MAX_WORKBOOK_METADATA_BYTES},
    table::Content,
    xml::{Token, Xml},
};

pub(in crate::read) const DELIMITER: Delimiter = Delimiter::Byte(b'\t');

/// The number of rows, including titles, in which a header is searched to choose a sheet.
const MAX_HEADER_ROWS: usize = 13;

/// Returns the one sheet of `archive` that holds `content`.
pub(in crate::read) fn read_sheet(mut archive: Archive, content: Content) -> ParseResult<Part> {
    validate_members(&mut archive)?;
    let max_bytes = archive.decompressor.compute_max_bytes() as usize;
    let input = archive.into_bytes();
    // Each sheet has its own member, so all sheets together are no larger than the file.
    let max_read_bytes = 2 * input.get_ref().len();
    let read_bytes = std::cell::Cell::new(0);
    let mut workbook = Xlsx::new(CountingReader { input, read_bytes: &read_bytes }).map_err(convert_error)?;
    read_bytes.set(0);
    let mut metadata = workbook.sheets_metadata().to_vec();
    if metadata.len() > MAX_SHEETS {
        return Err(ReadErrorKind::TooLarge { unit: "sheets", limit: MAX_SHEETS }.into());
    }
    metadata.retain(|sheet| sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible);
    let mut budget = Budget { max_bytes, byte_count: 0 };
    let mut sheets = Vec::new();
    for calamine::Sheet { name, .. } in &metadata {
        let sheet = Sheet::read(&mut workbook, name, &mut budget)?;
        if read_bytes.get() > max_read_bytes {
            return Err(ReadErrorKind::malformed("the xlsx workbook is corrupt: its sheets share a zip member").into());
        }
        sheets.extend((!sheet.cells.is_empty()).then_some((&**name, sheet)));
    }

    let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.0));
    let has_edge_header = |index: usize| !matches!(content, Content::Nodes(_)) && sheets[index].1.has_edge_header();
    let index = match archive::choose_part(&names, content)
        .or_else(|| archive::find_unique(names.len(), has_edge_header))
    {
        Some(index) => index,
        None if names.is_empty() => {
            return Err(ReadErrorKind::Empty("the workbook has no visible sheet with a value").into());
        }
        None => {
            let expected_name = if matches!(content, Content::Nodes(_)) { "nodes" } else { "edges" };
            let message = format!(
                "the workbook has the sheets {}; name the one to read `{expected_name}`, or save it in its own file",
                archive::format_names(&names)
            );
            return Err(ReadErrorKind::ambiguous(message).into());
        }
    };
    let sheet = &sheets[index].1;
    let mut description = archive::describe_part("xlsx sheet", &names, index);
    if sheet.error_count > 0 {
        description += &format!(", {} such as #N/A read as empty", format_count(sheet.error_count, "error"));
    }
    Ok(Part { name: names[index].to_owned(), description, bytes: sheet.format_text(&mut budget)?.into_bytes() })
}

/// The bytes of a workbook, with a count of those that were read.
struct CountingReader<'a> {
    input: Cursor<Vec<u8>>,
    read_bytes: &'a std::cell::Cell<usize>,
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|count| self.read_bytes.update(|total| total + count))
    }
}

impl Seek for CountingReader<'_> {
    fn seek(&mut self, position: io::SeekFrom) -> io::Result<u64> {
        self.input.seek(position)
    }
}

fn convert_error(error: XlsxError) -> ParseError {
    ReadErrorKind::malformed(format!("the xlsx workbook is corrupt: {:.200}", error.to_string())).into()
}

/// Applies the limits on size and nesting to every member, because `calamine` has none.
fn validate_members(archive: &mut Archive) -> ParseResult<()> {
    /// An upper estimate of the memory of a style or a sheet's entry, apart from its text.
    const ELEMENT_BYTES: usize = 256;
    let mut byte_count = 0;
    let mut metadata = XmlSize::default();
    for index in 0..archive.names.len() {
        let name = archive.names[index].to_lowercase();
        let (mut member, size) = archive.open_member(index, byte_count)?;
        byte_count += size;
        if ["styles.xml", "workbook.xml", "workbook.xml.rels"].iter().any(|suffix| name.ends_with(suffix)) {
            metadata.add_document(member)?;
        } else if name.starts_with("xl") && name.ends_with(".xml") {
            XmlSize::default().add_document(member)?;
        } else {
            io::copy(&mut member, &mut io::sink())?;
        }
    }
    // Each element may copy the longest value, as a style copies the name of its font.
    if metadata.element_count.saturating_mul(ELEMENT_BYTES + metadata.max_value_length) > MAX_WORKBOOK_METADATA_BYTES {
        return Err(ReadErrorKind::TooLarge { unit: "bytes of styles", limit: MAX_WORKBOOK_METADATA_BYTES }.into());
    }
    Ok(())
}

#[derive(Default)]
struct XmlSize {
    element_count: usize,
    max_value_length: usize,
}

impl XmlSize {
    fn add_document(&mut self, document: Input) -> ParseResult<()> {
        let mut xml = Xml::new(input::decode(document, None)?);
        loop {
            match xml.next()? {
                Token::Open(tag) => {
                    self.element_count += 1;
                    self.max_value_length = self.max_value_length.max(tag.find_max_value_length());
                }
                Token::End => return Ok(()),
                _ => {}
            }
        }
    }
}

/// Limits the size of the sheets as text, in which shared strings and empty cells are expanded.
struct Budget {
    max_bytes: usize,
    byte_count: usize,
}

impl Budget {
    fn add_bytes(&mut self, byte_count: usize) -> ParseResult<()> {
        self.byte_count = self.byte_count.saturating_add(byte_count);
        if self.byte_count > self.max_bytes {
            return Err(ReadErrorKind::TooLarge {
                unit: "bytes of cells for a file of its size",
                limit: self.max_bytes,
            }
            .into());
        }
        Ok(())
    }
}

/// A non-empty cell.
struct Cell {
    row: usize,
    column: usize,
    /// The range in the text of its [`Sheet`].
    text: std::ops::Range<usize>,
}

#[derive(Default)]
struct Sheet {
    text: String,
    /// In row-major order.
    cells: Vec<Cell>,
    error_count: usize,
}

impl Sheet {
    /// Reads the cells one by one, because a range would allocate every cell that the sheet spans.
    fn read(workbook: &mut Xlsx<CountingReader>, name: &str, budget: &mut Budget) -> ParseResult<Self> {
        /// The size of `<c/>`, so that empty cells are limited too.
        const MIN_CELL_BYTES: usize = 4;
        let mut sheet = Self::default();
        let mut reader = workbook.worksheet_cells_reader(name).map_err(convert_error)?;
        while let Some(cell) = reader.next_cell().map_err(convert_error)? {
            let start_offset = sheet.text.len();
            sheet.error_count += usize::from(matches!(cell.get_value(), DataRef::Error(_)));
            write_value(&mut sheet.text, cell.get_value());
            let text = start_offset..sheet.text.len();
            budget.add_bytes(MIN_CELL_BYTES + text.len())?;
            if !sheet.text[text.clone()].trim_ascii().is_empty() {
                let (row, column) = cell.get_position();
                sheet.cells.push(Cell { row: row as usize, column: column as usize, text });
            }
        }
        sheet.cells.sort_by_key(|cell| (cell.row, cell.column));
        sheet.cells.dedup_by_key(|cell| (cell.row, cell.column));
        Ok(sheet)
    }

    fn iter_rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|left, right| left.row == right.row)
    }

    fn has_edge_header(&self) -> bool {
        self.iter_rows().take(MAX_HEADER_ROWS).any(|row| {
            let keys = Vec::from_iter(row.iter().map(|cell| column_names::normalise(&self.text[cell.text.clone()])));
            column_names::find_endpoint_columns(&keys).is_some()
        })
    }

    /// Returns the rows from the first and the columns from the first filled one, so that lines are row numbers.
    fn format_text(&self, budget: &mut Budget) -> ParseResult<String> {
        let columns = || self.cells.iter().map(|cell| cell.column);
        let (first_column, last_column) = (columns().min().unwrap_or(0), columns().max().unwrap_or(0));
        let width = last_column - first_column + 1;
        if width > MAX_COLUMNS {
            return Err(ReadErrorKind::TooLarge { unit: "columns", limit: MAX_COLUMNS }.into());
        }
        budget.add_bytes(self.cells.last().map_or(0, |cell| cell.row) + self.iter_rows().count() * width)?;
        let mut text = String::new();
        let mut next_row = 0;
        for cells in self.iter_rows() {
            text.extend(std::iter::repeat_n('\n', cells[0].row - next_row));
            next_row = cells[0].row + 1;
            let mut column = first_column;
            for cell in cells {
                text.extend(std::iter::repeat_n('\t', cell.column - column));
                column = cell.column;
                match &self.text[cell.text.clone()] {
                    value if value.contains(['\t', '\n', '\r', '"']) => {
                        text.extend(["\"", &value.replace('"', "\"\""), "\""])
                    }
                    value => text.push_str(value),
                }
            }
            text.extend(std::iter::repeat_n('\t', last_column - column).chain(['\n']));
        }
        Ok(text)
    }
}

/// Appends `value` to `text`. A whole number has no decimal point, and a date is in ISO 8601.
fn write_value(text: &mut String, value: &DataRef) {
    let result = match value {
        DataRef::Int(number) => write!(text, "{number}"),
        DataRef::Float(number) => write!(text, "{number}"),
        DataRef::Bool(value) => write!(text, "{value}"),
        DataRef::SharedString(value) => text.write_str(value),
        DataRef::String(value) | DataRef::DateTimeIso(value) | DataRef::DurationIso(value) => text.write_str(value),
        DataRef::DateTime(time) if time.is_duration() => write!(text, "{}", time.as_f64()),
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => write!(text, "{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, millisecond) => {
                let fraction = if millisecond == 0 { String::new() } else { format!(".{millisecond:03}") };
                write!(text, "{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}{fraction}")
            }
        },
        DataRef::Error(_) | DataRef::Empty => Ok(()),
    };
    result.expect("writing to a string cannot fail");
}
