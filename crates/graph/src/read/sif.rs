//! Cytoscape's simple interaction format: a source, then optionally a relation and any number of targets.

use super::{
    Delimiter, ReadErrorKind, ReadOptions, column_names,
    error::ParseResult,
    input::{self, Input},
    limits::MAX_SHARED_BYTES,
    records::{Lines, Record},
    table::{FileMetadata, RowSource, Table},
};
use crate::{Hint, message};

pub(super) fn open<'a>(text: Input<'a>, options: &ReadOptions) -> ParseResult<Table<'a>> {
    // By the SIF specification, spaces are part of names if the file has tabs.
    let (sample, text) = input::peek(text, 1 << 16)?;
    let delimiter = if sample.contains(&b'\t') { Delimiter::Byte(b'\t') } else { Delimiter::Spaces };
    let mut lines = Lines::new(text);
    lines.skip_lines(options.skip_rows)?;
    let rows = SifRows {
        lines,
        delimiter: options.delimiter.unwrap_or(delimiter),
        line: Record::default(),
        next_target: 0,
        header: options.header,
    };
    let table = Table::with_columns("SIF", &["source", "relation", "target"], rows)?;
    Ok(Table { metadata: FileMetadata { has_node_rows: true, supports_skip_rows: true, ..table.metadata }, ..table })
}

struct SifRows<'a> {
    lines: Lines<Input<'a>>,
    delimiter: Delimiter,
    line: Record,
    next_target: usize,
    /// Whether the next line is a header. The format has none, but Hetionet's file does.
    header: Option<bool>,
}

impl RowSource for SifRows<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        loop {
            let line = &mut self.line;
            if let Some(target) = (self.next_target..line.len()).find(|&column| !line.get(column).is_empty()) {
                self.next_target = target + 1;
                record.fill(line.line, [line.get(0), line.get(1), line.get(target)]);
                return Ok(true);
            } else if !self.lines.next_line(line)? {
                return Ok(false);
            } else if line.text.starts_with("# ") {
                continue;
            }
            self.lines.split(line, self.delimiter)?;
            self.next_target = line.len();
            let is_header = || {
                column_names::find_endpoint_columns(
                    &line.iter().take(3).map(column_names::normalise).collect::<Vec<_>>(),
                ) == Some((0, 2))
            };
            if line.width() == 0 || self.header.replace(false).unwrap_or_else(is_header) {
                continue;
            } else if line.get(0).is_empty() || line.width() == 2 {
                let message = message![
                    "a SIF line is a single node, or a source, a relation and targets; for plain pairs use ",
                    Hint::DELIMITED_FORMAT
                ];
                return Err(ReadErrorKind::malformed(message).at_line(line.line));
            } else if line.width() == 1 {
                record.fill(line.line, [line.get(0)]);
                return Ok(true);
            } else if line.get(0).len() + line.get(1).len() > MAX_SHARED_BYTES {
                return Err(ReadErrorKind::TooLarge {
                    unit: "bytes in a source and relation",
                    limit: MAX_SHARED_BYTES,
                }
                .at_line(line.line));
            }
            self.next_target = 2;
        }
    }
}
