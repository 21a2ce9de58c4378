//! Detection of the header of delimited text, and of any title above it.

use super::{
    Column, Delimiter, ReadOptions, column_names, known_exports,
    records::{Record, split_line},
    table::Content,
    text_sample::TextSample,
    time, values,
};
use crate::Endpoint;

/// The maximum number of title rows.
const MAX_TITLE_ROWS: usize = 12;
/// The maximum number of title rows with the table's width. Any more are data, whatever follows them.
const MAX_WIDE_TITLE_ROWS: usize = 2;

/// The title and the header, which precede the data.
#[derive(Default)]
pub(super) struct Preamble {
    pub header: Option<Record>,
    pub title_row_count: usize,
    /// The line on which the last row of the title or header starts.
    pub last_line: u64,
}

/// Returns a row that has known column names. It may be a comment above the rows.
pub(super) fn find_named_header(sample: &TextSample, content: Content, options: &ReadOptions) -> Option<Record> {
    let width = sample.find_modal_width().width;
    let has_column_names = |row: &Record| {
        let keys: Vec<String> = row.iter().map(column_names::normalise).collect();
        let has_column =
            |column: &Column| matches!(column, Column::Name(name) if keys.contains(&column_names::normalise(name)));
        match content {
            Content::Nodes(_) => {
                has_column(&options.node_id) || keys.iter().any(|key| column_names::is_node_column(key))
            }
            _ => {
                has_column(&options.source)
                    || has_column(&options.target)
                    || known_exports::find_by_header(&Vec::from_iter(row.iter())).is_some()
                    || (column_names::find_endpoint_columns(&keys).is_some() && !is_numbered_data(row, sample))
            }
        }
    };
    let mut wide_row_count = 0;
    for row in sample.rows.iter().take(MAX_TITLE_ROWS + 1) {
        // Split at spaces, a title such as "Flights from Oslo to Rome" contains column names.
        let has_valid_width = row.len() == width || (sample.delimiter != Delimiter::Spaces) || row.len() + 1 == width;
        if has_valid_width && has_column_names(row) {
            return Some(row.clone());
        }
        wide_row_count += usize::from(row.width() == width);
        if wide_row_count > MAX_WIDE_TITLE_ROWS || (wide_row_count > 0 && matches!(content, Content::Nodes(_))) {
            break;
        }
    }
    sample.comments.iter().rev().take(MAX_TITLE_ROWS).find_map(|comment| {
        let row = split_line(comment.text.trim_start_matches(['#', '%', ' ']), comment.line, sample.delimiter);
        let names_entities =
            row.len() > 1 && row.iter().take(2).all(column_names::is_entity) && !matches!(content, Content::Nodes(_));
        ((row.len() == width || sample.rows.is_empty()) && (has_column_names(&row) || names_entities)).then_some(row)
    })
}

/// Returns whether a row such as `node1 node2` is data, because its names have the pattern of the rows below.
fn is_numbered_data(row: &Record, sample: &TextSample) -> bool {
    let strip_digits = |cell: &'_ str| {
        let stem = cell.trim_end_matches(|letter: char| letter.is_ascii_digit());
        (stem.len() < cell.len()).then(|| stem.to_owned())
    };
    let following_rows = || sample.rows.iter().filter(|other| other.line > row.line);
    strip_digits(row.get(0))
        .is_some_and(|first| following_rows().any(|other| strip_digits(other.get(0)).as_ref() == Some(&first)))
        && !row.iter().any(|cell| column_names::is_attribute(&column_names::normalise(cell)))
}

/// Returns whether a row without known column names is nevertheless a header.
fn is_probable_header(row: &Record, following_rows: &[Record], sample: &TextSample, content: Content) -> bool {
    let is_known_node = |cell: &str| match content {
        Content::Edges => false,
        Content::Pairs(schema) | Content::Labels(schema) | Content::Nodes(schema) => {
            [Endpoint::Source, Endpoint::Target].iter().any(|&endpoint| schema.find_node(cell, endpoint).is_some())
        }
    };
    let keys: Vec<String> = row.iter().map(column_names::normalise).collect();
    let is_repeated = |cell: &str| {
        !cell.is_empty() && following_rows.iter().any(|other| other.iter().take(3).any(|other_cell| other_cell == cell))
    };
    if is_column_numbering(row, following_rows) {
        return true;
    } else if row.iter().take(2).any(|cell| is_known_node(cell) || is_repeated(cell) || values::is_number(cell))
        || known_exports::find_by_first_row(row).is_some()
    {
        return false;
    }
    let is_value = |cell: &str| values::is_number(cell) || time::is_date(cell);
    let is_above_values = |(column, cell): (usize, &str)| {
        !following_rows.is_empty() && !is_value(cell) && following_rows.iter().all(|other| is_value(other.get(column)))
    };
    // One word above numbers may equally be an invalid weight, unless the node names are numeric too.
    let is_above_numbers = row.iter().enumerate().take(2).any(is_above_values)
        || (row.iter().enumerate().any(is_above_values) && !row.iter().any(is_value) && following_rows.len() > 2);
    let names_attribute = |column: usize| {
        column_names::is_attribute(&keys[column])
            && following_rows.iter().all(|other| column_names::normalise(other.get(column)) != keys[column])
    };
    // Ids such as `drug:aspirin` also suggest nodes, but then so do those below them.
    let names_nodes = |&column: &usize| {
        column_names::suggests_nodes(row.get(column))
            && !row.get(column).contains("::")
            && 4 * following_rows.iter().filter(|other| column_names::suggests_nodes(other.get(column))).count()
                <= following_rows.len()
    };
    is_above_numbers
        || (1..keys.len()).any(names_attribute) && !row.iter().any(is_value)
        || (0..row.len()).filter(names_nodes).count() > 1 && !is_numbered_data(row, sample)
}

/// Returns whether `row` is the `0,1,2` that pandas writes for unnamed columns, with or without the frame's index.
fn is_column_numbering(row: &Record, following_rows: &[Record]) -> bool {
    let has_index = row.get(0).is_empty();
    let has_only_names = |column| following_rows.iter().all(|other| !values::is_number(other.get(column)));
    row.len() > 1
        && row.iter().skip(has_index.into()).enumerate().all(|(index, cell)| cell.parse() == Ok(index))
        && (has_index || following_rows.len() > 1 && (0..2).any(has_only_names))
}

pub(super) fn find_preamble(sample: &TextSample, content: Content, options: &ReadOptions) -> Preamble {
    let create_preamble = |header: Record| Preamble {
        title_row_count: sample.rows.iter().filter(|row| row.line < header.line).count(),
        last_line: header.line,
        header: Some(header),
    };
    if options.header == Some(false) {
        return Preamble::default();
    } else if let Some(header) = find_named_header(sample, content, options) {
        return create_preamble(header);
    }
    let width = sample.find_modal_width().width;
    if let (Some(true), Some(comment)) = (options.header, sample.comments.last()) {
        // `#lender,borrower` is the header that the option declares, but `# two words` is prose.
        let text = comment.text.trim_start_matches(['#', '%']);
        let row = split_line(text, comment.line, sample.delimiter);
        if row.len() == width
            && !(text.starts_with(' ') && (sample.delimiter == Delimiter::Spaces || text.contains(", ")))
        {
            return create_preamble(row);
        }
    }
    let is_title = |row: &&Record| match sample.delimiter {
        Delimiter::Spaces => row.len() != width && !row.iter().all(values::is_number),
        Delimiter::Byte(_) | Delimiter::Text(_) => row.width() == 1 && width > 1,
    };
    let title_row_count = sample.rows.iter().take(MAX_TITLE_ROWS).take_while(is_title).count();
    match sample.rows[title_row_count..].split_first() {
        Some((row, following_rows))
            if options.header == Some(true) || is_probable_header(row, following_rows, sample, content) =>
        {
            create_preamble(row.clone())
        }
        // A short row with no header below it is reported as a malformed edge, unless it has several words.
        _ if title_row_count > 0
            && title_row_count < sample.rows.len()
            && sample.rows[..title_row_count].iter().all(|row| row.get(0).contains([' ', '='])) =>
        {
            Preamble { header: None, title_row_count, last_line: sample.rows[title_row_count - 1].line }
        }
        _ => Preamble::default(),
    }
}
