//! Adjacency lists: each line has a node and then its neighbours.

use super::sparse_table::validate_key;
use crate::{
    Hint, message,
    read::{
        Delimiter, ReadErrorKind, ReadOptions, column_names,
        error::ParseResult,
        input::Input,
        records::{Lines, Record},
        table::{FileMetadata, RowSource, Table},
    },
};

/// The maximum number of lines from which the delimiter is inferred.
const MAX_SAMPLE_LINES: usize = 200;

pub(in crate::read) fn open<'a>(text: Input<'a>, sample: &str, options: &ReadOptions) -> ParseResult<Table<'a>> {
    let lines = list_sample_lines(sample, options.skip_rows);
    let is_colon_line = |line: &&str| line.contains(": ") || line.contains(":\t") || line.ends_with(':');
    let has_colons = !lines.is_empty() && lines.iter().all(is_colon_line);
    let delimiter = options.delimiter.unwrap_or_else(|| detect_delimiter(&lines, has_colons));
    if let (None, Delimiter::Byte(byte)) = (options.delimiter, delimiter)
        && !has_colons
        && !lines.iter().any(|line| has_attributes(line))
        && has_two_delimiters(&lines, char::from(byte))
    {
        let message = message![
            "the lines seem to have two delimiters; write a node and its neighbours with one, or set it with ",
            Hint::DELIMITER
        ];
        return Err(ReadErrorKind::ambiguous(message).into());
    }
    let mut rows = AdjacencyRows {
        lines: Lines::new(text),
        delimiter,
        has_colons,
        skips_comments: options.comments != Some(false),
        header: options.header,
        line: Record::default(),
        source: String::new(),
        next_target: 0,
    };
    rows.lines.skip_lines(options.skip_rows)?;
    let table = Table::with_columns("adjacency list", &["source", "target"], rows)?;
    Ok(Table { metadata: FileMetadata { has_node_rows: true, supports_skip_rows: true, ..table.metadata }, ..table })
}

/// Returns the first lines of `sample`, after `skipped_count` lines, that are neither empty nor comments.
pub(super) fn list_sample_lines(sample: &str, skipped_count: usize) -> Vec<&str> {
    let lines = sample.lines().flat_map(|line| line.split('\r')).skip(skipped_count).map(|line| line.trim_matches(' '));
    lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '%'])).take(MAX_SAMPLE_LINES).collect()
}

/// Returns a tab if one of `lines` has one outside quotes, else a semicolon or a comma if half of them do, and else
/// spaces. If `has_colons` is true, only the text after a colon counts, and one line suffices.
pub(super) fn detect_delimiter(lines: &[&str], has_colons: bool) -> Delimiter {
    let count_lines = |delimiter: char| {
        let lines = lines.iter().map(|line| if has_colons { split_at_colon(line).1 } else { line });
        lines.filter(|line| line.split('"').step_by(2).any(|part| part.contains(delimiter))).count()
    };
    // A line with a single node has no delimiter.
    let split_line_count = lines.iter().filter(|line| line.contains(['\t', ';', ',', ' '])).count();
    let min_count = if has_colons { 1 } else { split_line_count.div_ceil(2).max(1) };
    let delimiter =
        b"\t;,".iter().find(|&&byte| count_lines(char::from(byte)) >= if byte == b'\t' { 1 } else { min_count });
    delimiter.map_or(Delimiter::Spaces, |&byte| Delimiter::Byte(byte))
}

/// Returns whether `lines` look like `a<tab>b,c` or `a b,c`, in which the neighbours have a delimiter of their own.
fn has_two_delimiters(lines: &[&str], delimiter: char) -> bool {
    let is_list = |cell: &str| {
        cell.trim_matches(['"', '[', ']']).contains([',', ';', '|'])
            || cell.trim().contains(' ') && cell.bytes().all(|byte| byte.is_ascii_digit() || byte == b' ')
    };
    let Some(cells) = lines.iter().map(|line| line.split_once(delimiter)).reduce(Option::or).flatten() else {
        return false;
    };
    let has_two_cells = |line: &&str| line.split('"').step_by(2).flat_map(|part| part.matches(delimiter)).count() <= 1;
    let has_list_cell = |line: &&str| line.split_once(delimiter).is_some_and(|(_, suffix)| is_list(suffix));
    !cells.0.starts_with('"') && is_list(cells.0) || lines.iter().all(has_two_cells) && lines.iter().any(has_list_cell)
}

/// Returns whether `line` ends in a Python dictionary, as in NetworkX's multi-line adjacency lists.
fn has_attributes(line: &str) -> bool {
    line.trim_ascii_end().strip_suffix('}').is_some_and(|prefix| prefix.ends_with('{') || prefix.contains("{'"))
}

/// Splits `a: b c` into the node and its neighbours.
fn split_at_colon(line: &str) -> (&str, &str) {
    let line = line.trim_ascii();
    let parts = line.split_once(": ").or_else(|| line.split_once(":\t"));
    parts.unwrap_or((line.trim_end_matches(':'), ""))
}

struct AdjacencyRows<'a> {
    lines: Lines<Input<'a>>,
    delimiter: Delimiter,
    /// Whether a colon follows the first node of each line.
    has_colons: bool,
    skips_comments: bool,
    /// Whether the next line is a header.
    header: Option<bool>,
    line: Record,
    source: String,
    next_target: usize,
}

impl AdjacencyRows<'_> {
    /// Splits the current line, and sets `source` and `next_target`.
    fn split_line(&mut self) -> ParseResult<()> {
        if self.has_colons {
            let (source, targets) = split_at_colon(&self.line.text);
            (self.source, self.line.text) = (source.to_owned(), targets.trim_matches(['[', ']']).to_owned());
        }
        self.lines.split(&mut self.line, self.delimiter)?;
        if !self.has_colons {
            self.line.get(0).clone_into(&mut self.source);
        }
        self.next_target = usize::from(!self.has_colons);
        validate_key(&self.source, self.line.line)
    }

    fn is_header(&self) -> bool {
        let keys = [&*self.source, self.line.get(self.next_target)].map(column_names::normalise);
        ["neighbours", "neighbors"].contains(&&*keys[1])
            || keys == ["source", "target"]
            || keys == ["source", "targets"]
    }
}

impl RowSource for AdjacencyRows<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        loop {
            let line = &mut self.line;
            if let Some(target) = (self.next_target..line.len()).find(|&column| !line.get(column).is_empty()) {
                if self.source.is_empty() {
                    return Err(ReadErrorKind::malformed("the line has neighbours but no node").at_line(line.line));
                }
                self.next_target = target + 1;
                record.fill(line.line, [&*self.source, line.get(target)]);
                return Ok(true);
            } else if !self.lines.next_line(line)? {
                return Ok(false);
            } else if self.skips_comments && line.is_comment() {
                continue;
            } else if has_attributes(&line.text) {
                let message = "expected a node and then its neighbours, without attributes in braces";
                return Err(ReadErrorKind::malformed(message).at_line(line.line));
            }
            self.split_line()?;
            let has_targets = self.line.width() > self.next_target;
            if self.source.is_empty() && !has_targets {
                continue;
            } else if self.header.replace(false).unwrap_or_else(|| self.is_header()) {
                self.next_target = self.line.len();
            } else if !has_targets {
                record.fill(self.line.line, [&*self.source]);
                return Ok(true);
            }
        }
    }
}
