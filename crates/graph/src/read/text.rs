//! Row-by-row reading of any text file, for data other than graphs.

use std::path::Path;

use super::{
    Delimiter, ReadErrorKind, ReadOptions, delimited,
    error::ParseResult,
    input::{self, Input},
    records::{Lines, Record},
    table::Content,
    text_sample::PEEK_BYTES,
};
use crate::Result;

/// How [`for_each_text_row`] splits a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitMode {
    /// Every line, even an empty one, is one cell.
    Lines,
    /// Lines are split at the delimiter, which is detected as for an edge list. Empty rows and trailing empty cells are
    /// dropped. If the delimiter is spaces, quotes have no special meaning.
    Cells,
}

/// Calls `visit_row` with the cells of each row of the text file `path`. The file may be gzipped, have a byte order
/// mark, and end its lines in LF, CRLF or CR. No line is a comment.
///
/// # Errors
///
/// Returns [`Error::Read`](crate::Error::Read) if the file cannot be read or decoded, or if `visit_row` returns a
/// message. The error has the file name and the line number.
pub fn for_each_text_row(
    path: &Path,
    split_mode: SplitMode,
    mut visit_row: impl FnMut(&[&str]) -> Result<(), String>,
) -> Result<()> {
    let (input, name) = input::open(path)?;
    read_rows(input, split_mode, &mut visit_row).map_err(|error| error.into_read_error(&name).into())
}

fn read_rows(
    input: Input,
    split_mode: SplitMode,
    visit_row: &mut dyn FnMut(&[&str]) -> Result<(), String>,
) -> ParseResult<()> {
    let (sample, text) = input::peek(input::decode(input::decompress(input)?, None)?, PEEK_BYTES)?;
    let options = ReadOptions { comments: Some(false), ..ReadOptions::default() };
    let delimiter = (split_mode == SplitMode::Cells)
        .then(|| delimited::choose_delimiter(&sample, Content::Edges, &options).delimiter);
    let mut lines = Lines::new(text);
    let mut record = Record::default();
    while lines.next_line(&mut record)? {
        let cells = match delimiter {
            None => vec![record.text.trim_end_matches(['\r', '\n'])],
            Some(Delimiter::Spaces) => record.text.split_ascii_whitespace().collect(),
            Some(delimiter) => {
                lines.split(&mut record, delimiter)?;
                record.iter().take(record.width()).collect()
            }
        };
        if !cells.is_empty() {
            visit_row(&cells).map_err(|message| ReadErrorKind::malformed(message).at_line(record.line))?;
        }
    }
    Ok(())
}
