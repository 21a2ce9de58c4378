//! Delimited text: delimiter detection, and the separation of rows from comments.

use super::{
    Delimiter, DelimiterText, ReadErrorKind, ReadOptions,
    ambiguity::{self, Reading},
    comment_metadata,
    error::{ParseResult, format_count, quote_cell},
    first_row, header,
    input::{self, Input},
    known_exports,
    limits::MAX_COLUMNS,
    records::{Lines, Record, split_line},
    shape,
    table::{Content, FileMetadata, RowSource, Table},
    text_sample::{PEEK_BYTES, TextSample},
    values,
};
use crate::{Endpoint, Hint, Message, message};

pub(super) fn choose_delimiter(text: &[u8], content: Content, options: &ReadOptions) -> TextSample {
    let split_by = |delimiter| TextSample::new(text, delimiter, options);
    let [tabs, semicolons, commas, pipes] = b"\t;,|".map(|byte| split_by(Delimiter::Byte(byte)));
    let spaces = split_by(Delimiter::Spaces);
    let get_header_width =
        |sample: &TextSample| header::find_named_header(sample, content, options).map_or(0, |row| row.len());

    let mut candidates = vec![tabs, semicolons, commas, pipes];
    if let Some(index) = candidates.iter().position(|sample| get_header_width(sample) > 1) {
        return candidates.swap_remove(index);
    }
    let tabs = candidates.remove(0);
    if tabs.splits_most_rows() {
        // Spaces are part of the names, unless the file evidently mixes tabs and spaces as delimiters.
        let is_numeric = spaces.rows.iter().all(|row| row.iter().all(values::is_number));
        let has_different_widths =
            spaces.rows.iter().zip(&tabs.rows).any(|(spaced, tabbed)| spaced.len() != tabbed.width());
        let is_space_delimited =
            spaces.find_modal_width().row_count == spaces.rows.len() && tabs.rows.iter().any(|row| row.len() == 1);
        return if is_numeric && has_different_widths || is_space_delimited { spaces } else { tabs };
    } else if get_header_width(&spaces) > 1 {
        return spaces;
    } else if get_header_width(&tabs) == 1 {
        return tabs;
    }
    let get_consistency = |sample: &TextSample| (sample.find_modal_width().row_count, sample.find_modal_width().width);
    match (candidates.into_iter().rev().filter(TextSample::splits_most_rows).max_by_key(get_consistency), content) {
        (Some(sample), _) => sample,
        // A list of names such as "New York" has one column.
        (None, Content::Nodes(schema)) => {
            let count_known_nodes = |sample: &TextSample| {
                sample.rows.iter().filter(|row| schema.find_node(row.get(0), Endpoint::Source).is_some()).count()
            };
            if count_known_nodes(&spaces) > count_known_nodes(&tabs) && spaces.splits_most_rows() {
                spaces
            } else {
                tabs
            }
        }
        (None, _) => {
            // A name such as `Gene::1` also contains `::`, but then spaces separate the cells.
            let colons = DelimiterText::new("::").map(|text| split_by(Delimiter::Text(text)));
            let has_prefixed_names = spaces.rows.iter().all(|row| row.len() > 1 && row.get(0).contains("::"));
            colons.filter(|colons| colons.splits_most_rows() && !has_prefixed_names).unwrap_or(spaces)
        }
    }
}

/// Returns an error if the rows of `sample` show that its inferred delimiter does not separate the names.
fn validate_delimiter(sample: &TextSample) -> ParseResult<()> {
    const OPENING_BRACKETS: [char; 3] = ['(', '[', '{'];
    const CLOSING_BRACKETS: [char; 3] = [')', ']', '}'];
    let Some(row) = sample.rows.last() else { return Ok(()) };
    let is_common = |predicate: &dyn Fn(&Record) -> bool| {
        10 * sample.rows.iter().filter(|row| predicate(row)).count() >= 9 * sample.rows.len()
    };
    let opens_bracket = |row: &Record| {
        let (first_cell, last_cell) = (row.get(0), row.get(row.width() - 1));
        // The bracket may follow a predicate, as in `edge(1,2).`, if the row's last cell closes it.
        let is_opened = first_cell.starts_with(OPENING_BRACKETS)
            || first_cell.contains(OPENING_BRACKETS)
                && last_cell.contains(CLOSING_BRACKETS)
                && !last_cell.contains(OPENING_BRACKETS);
        is_opened && !first_cell.contains(CLOSING_BRACKETS)
    };
    if row.len() > 1 && is_common(&opens_bracket) {
        let message = message![
            format!("the rows are in brackets, so {} would be a name; remove them, or set ", quote_cell(row.get(0))),
            Hint::DELIMITER,
            " if they are part of the names"
        ];
        return Err(ReadErrorKind::ambiguous(message).at_line(row.line));
    }
    if sample.delimiter == Delimiter::Spaces && is_common(&|row| row.get(0).ends_with(':')) {
        let name = quote_cell(row.get(0).trim_end_matches(':'));
        let readings = [
            Reading::new(Hint::ADJLIST_FORMAT, format!("{name} is a node, followed by its neighbours")),
            Reading::new(Hint::DELIMITER.with_text("space"), format!("{} is a node", quote_cell(row.get(0)))),
        ];
        return Err(ambiguity::create_error("a colon follows each row's first cell", readings).at_line(row.line));
    }
    let is_inner_cell =
        |row: &Record, text: &str| (1..row.len().saturating_sub(1)).any(|column| row.get(column) == text);
    let is_separator = |cell: &&str| {
        cell.len() <= 3
            && cell.bytes().all(|byte| byte.is_ascii_punctuation())
            && is_common(&|row| is_inner_cell(row, cell))
    };
    if sample.delimiter == Delimiter::Spaces
        && let Some(separator) = row.iter().take(12).find(is_separator)
        && let Some(text) = DelimiterText::new(&format!(" {separator} "))
    {
        let row = sample.rows.iter().find(|row| is_inner_cell(row, separator)).unwrap_or(row);
        let create_reading = |name: &str, delimiter| {
            let cells = Vec::from_iter(split_line(&row.text, row.line, delimiter).iter().take(8).map(quote_cell));
            Reading::new(Hint::DELIMITER.with_text(name), format!("the cells {}", cells.join(", ")))
        };
        let readings =
            [create_reading(text.as_str(), Delimiter::Text(text)), create_reading("space", Delimiter::Spaces)];
        let cause = format!("the rows contain {}, which may be the delimiter", quote_cell(separator));
        return Err(ambiguity::create_error(cause, readings).at_line(row.line));
    }
    Ok(())
}

fn describe_delimiter(delimiter: Delimiter) -> String {
    match delimiter {
        Delimiter::Byte(b'\t') => "tab-separated".into(),
        Delimiter::Byte(b',') => "comma-separated".into(),
        Delimiter::Byte(b';') => "semicolon-separated".into(),
        Delimiter::Byte(other) => format!("separated by {:?}", char::from(other)),
        Delimiter::Text(text) => format!("separated by {:?}", text.as_str()),
        Delimiter::Spaces => "space-separated".into(),
    }
}

pub(super) fn open<'a>(text: Input<'a>, content: Content, options: &ReadOptions) -> ParseResult<Table<'a>> {
    let (mut start, text) = input::peek(text, PEEK_BYTES)?;
    if start.iter().take(4).any(|&byte| byte == 0) {
        return Err(ReadErrorKind::Encoding.at_line(1));
    } else if let (PEEK_BYTES, Some(last)) = (start.len(), memchr::memrchr2(b'\n', b'\r', &start)) {
        start.truncate(last + 1);
    }
    let sample = match options.delimiter {
        Some(Delimiter::Byte(byte)) if !byte.is_ascii() || b"\"\r\n".contains(&byte) => {
            return Err(ReadErrorKind::malformed(message![
                Hint::DELIMITER,
                " must be an ASCII character other than a quote or a line break"
            ])
            .into());
        }
        Some(Delimiter::Byte(b' ')) => TextSample::new(&start, Delimiter::Spaces, options),
        Some(delimiter) => TextSample::new(&start, delimiter, options),
        None => choose_delimiter(&start, content, options),
    };
    let is_edge_list = matches!(content, Content::Edges);
    if options.delimiter.is_none() && is_edge_list && header::find_named_header(&sample, content, options).is_none() {
        validate_delimiter(&sample)?;
    }
    let declared = comment_metadata::parse_comments(&sample.comments, options)?;
    let preamble = header::find_preamble(&sample, content, options);
    let fixed_columns = declared.columns.filter(|_| preamble.header.is_none() && !matches!(content, Content::Nodes(_)));
    let width = match (&preamble.header, fixed_columns) {
        (Some(header), _) => header.len(),
        (None, Some(_)) => sample.rows.iter().map(Record::width).max().unwrap_or(0),
        (None, None) => sample.find_modal_width().width,
    };
    let mut format = if width == 1 { "one column".into() } else { describe_delimiter(sample.delimiter) };
    match &preamble.header {
        Some(header) => format += &format!(", header on line {}", header.line),
        None if fixed_columns.is_some() => format += ", KONECT",
        None => format += ", no header",
    }
    if preamble.title_row_count > 0 {
        format += &format!(", {} skipped", format_count(preamble.title_row_count, "title line"));
    }
    let mut names: Option<Vec<String>> =
        preamble.header.as_ref().map(|header| header.iter().map(str::to_owned).collect());
    // R writes row names without a name for their column.
    let may_have_row_names =
        sample.delimiter == Delimiter::Spaces || sample.rows.last().is_some_and(|row| row.text.starts_with('"'));
    let is_numbered = |(index, row): (usize, &Record)| row.width() == width + 1 && row.get(0).parse() == Ok(index + 1);
    let mut data = sample.rows.iter().filter(|row| row.line > preamble.last_line).enumerate().peekable();
    if let Some(names) = names.as_mut().filter(|_| may_have_row_names && data.peek().is_some() && data.all(is_numbered))
    {
        names.insert(0, String::new());
    }
    if let Some(columns) = fixed_columns {
        names = Some((0..width).map(|column| columns.get(column).copied().unwrap_or_default().to_owned()).collect());
    }
    let width = names.as_ref().map_or(width, Vec::len);
    let data_rows = Vec::from_iter(sample.rows.iter().filter(|row| row.line > preamble.last_line));
    // These checks precede `Table::new`, which rejects rows of excess width with a less specific error.
    if is_edge_list && (width > MAX_COLUMNS || data_rows.iter().any(|row| row.width() > width)) {
        shape::validate_shape(names.as_deref(), &data_rows, options)?;
        if names.is_none() && options.header.is_none() && data_rows.iter().skip(1).all(|row| row.width() <= width) {
            data_rows.first().map_or(Ok(()), |row| first_row::validate_width(row, width))?;
        }
    }
    let export = names.as_deref().and_then(known_exports::find_by_header);
    let mut lines = Lines::new(text);
    lines.skip_lines(options.skip_rows)?;
    let rows = DelimitedRows {
        lines,
        has_trailing_cells: export.is_some_and(|export| export.has_trailing_cells),
        delimiter: sample.delimiter,
        width,
        preamble_end_line: preamble.last_line,
        header: preamble
            .header
            .filter(|_| matches!(content, Content::Edges))
            .map(|header| header.text.trim_end().to_owned()),
        comments: options.comments,
        has_started: preamble.last_line > 0,
        skipped_ambiguous_count: 0,
        retained_ambiguous_count: 0,
        repeated_header_count: 0,
    };
    let metadata = FileMetadata {
        has_fixed_columns: fixed_columns.is_some(),
        has_optional_weights: fixed_columns.is_some(),
        supports_skip_rows: true,
        ..declared.metadata
    };
    Ok(Table { metadata, ..Table::new(format, names, width, rows)?.unescape_result_table() })
}

struct DelimitedRows<'a> {
    lines: Lines<Input<'a>>,
    delimiter: Delimiter,
    width: usize,
    /// Whether a row may have more than `width` cells.
    has_trailing_cells: bool,
    /// The last line of the title and header.
    preamble_end_line: u64,
    header: Option<String>,
    comments: Option<bool>,
    has_started: bool,
    /// The number of lines that could be comments or rows, and were skipped.
    skipped_ambiguous_count: usize,
    /// The number of lines that could be comments or rows, and were read as rows.
    retained_ambiguous_count: usize,
    repeated_header_count: usize,
}

impl DelimitedRows<'_> {
    /// Returns whether to skip `record`, which starts like a comment. Names such as hashtags also do, so a line with
    /// the table's width is ambiguous.
    fn should_skip_comment(&mut self, record: &Record) -> bool {
        if let Some(skips_all) = self.comments {
            return skips_all;
        }
        let cells = split_line(&record.text, record.line, self.delimiter);
        let name = cells.get(0).trim_start_matches(['#', '%']);
        if cells.width() != self.width
            || name.is_empty()
            || name.starts_with(' ')
            || record.line <= self.preamble_end_line
        {
            return true;
        }
        let is_retained = self.has_started && self.delimiter != Delimiter::Spaces;
        if is_retained {
            self.retained_ambiguous_count += 1;
        } else {
            self.skipped_ambiguous_count += 1;
        }
        !is_retained
    }
}

impl RowSource for DelimitedRows<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        while self.lines.next_line(record)? {
            if record.is_comment() && self.should_skip_comment(record) {
                continue;
            }
            self.lines.split(record, self.delimiter)?;
            let width = record.width();
            if width == 0 || record.line <= self.preamble_end_line {
                continue;
            } else if self.header.as_deref() == Some(record.text.trim_start_matches('\u{feff}').trim_ascii_end()) {
                self.repeated_header_count += 1;
                continue;
            } else if width > self.width && !self.has_trailing_cells {
                let cells = format_count(width, "cell");
                let columns = format_count(self.width, "column");
                let message = message![
                    format!("this row has {cells} and the table has {columns}; "),
                    "quote a name that contains the delimiter, set the delimiter with ",
                    Hint::DELIMITER,
                    ", or use ",
                    Hint::ADJLIST_FORMAT,
                    " if each row lists the neighbours of a node"
                ];
                return Err(ReadErrorKind::malformed(message).at_line(record.line));
            }
            self.has_started = true;
            return Ok(true);
        }
        Ok(false)
    }

    fn notes(&self) -> Vec<Message> {
        let notes = [
            (
                self.skipped_ambiguous_count,
                message!["starting with # or % skipped as comments; ", Hint::NO_COMMENTS, " reads such lines as rows"],
            ),
            (
                self.retained_ambiguous_count,
                message!["starting with # or % read as rows; ", Hint::COMMENTS, " skips such lines"],
            ),
            (self.repeated_header_count, message!["repeating the header skipped"]),
        ];
        notes
            .into_iter()
            .filter(|&(count, _)| count > 0)
            .map(|(count, note)| message![format_count(count, "line"), " ", note])
            .collect()
    }
}
