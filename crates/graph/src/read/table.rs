//! Every format as a table of text, so that roles, values and errors are handled in one place.

use std::collections::VecDeque;

use super::{ReadErrorKind, error::ParseResult, limits::MAX_COLUMNS, node_types::select_primary_type, records::Record};
use crate::{Hint, IdType, Message, Schema, message};

/// The maximum number of rows from which the column roles are inferred.
const MAX_SAMPLE_ROWS: usize = 5000;

/// The expected contents of a table.
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    Edges,
    Pairs(&'a Schema),
    /// Pairs whose classes are not known yet.
    Labels(&'a Schema),
    Nodes(&'a Schema),
}

impl<'a> Content<'a> {
    /// Returns the schema, if the rows are pairs with classes rather than relations.
    pub fn get_class_schema(self) -> Option<&'a Schema> {
        match self {
            Self::Labels(schema) => Some(schema),
            Self::Pairs(schema) if schema.has_classes() => Some(schema),
            _ => None,
        }
    }
}

/// The rows of one format.
pub(super) trait RowSource {
    /// Reads the next row into `record`, and returns whether there was one.
    fn next(&mut self, record: &mut Record) -> ParseResult<bool>;

    /// Returns the notes on how the rows were read. It is called after the last row.
    fn notes(&self) -> Vec<Message> {
        Vec::new()
    }

    /// Returns the nodes' properties other than id, type and display name. It is called after the last row.
    fn take_node_properties(&mut self) -> Vec<super::node_properties::NodeProperty> {
        Vec::new()
    }
}

/// The properties of a graph that its file declares outside the rows.
#[derive(Clone, Debug, Default)]
pub(super) struct FileMetadata {
    pub directed: Option<bool>,
    /// Whether the two endpoint columns have separate ids.
    pub bipartite: bool,
    /// Whether a row without a target declares its source as a node.
    pub has_node_rows: bool,
    /// Whether the header is defined by the format rather than read from the file.
    pub has_fixed_columns: bool,
    /// Whether an empty weight is 1.
    pub has_optional_weights: bool,
    /// Whether the reader has applied `ReadOptions::skip_rows`.
    pub supports_skip_rows: bool,
    /// The name of the archive member that holds the table.
    pub member_name: Option<String>,
    /// Whether the table is an in-memory frame.
    pub is_frame: bool,
    /// Indexed by column, or empty if all columns are text.
    pub id_types: Vec<IdType>,
}

pub(super) struct Table<'a> {
    /// The description of the format, for the summary.
    pub format: String,
    pub header: Option<Vec<String>>,
    pub width: usize,
    pub metadata: FileMetadata,
    /// The first rows, which `next` has not returned yet.
    pub sample: VecDeque<Record>,
    pub source: Box<dyn RowSource + 'a>,
    /// The columns in which a value is an error.
    pub empty_columns: Vec<EmptyColumn>,
    /// Whether the text cells of `source` are [escaped](crate::spreadsheet).
    pub has_escaped_formulas: bool,
}

/// A column that is named for a role, but was not assigned it because it is empty in the sample.
#[derive(Clone, Debug)]
pub(super) struct EmptyColumn {
    pub column: usize,
    /// The option that would assign the role.
    pub hint: Hint,
    /// Returns whether a cell is a value for the role.
    pub is_valid_value: fn(&str) -> bool,
}

impl<'a> Table<'a> {
    /// Creates the table of a format with fixed columns.
    pub fn with_columns(format: &str, names: &[impl AsRef<str>], source: impl RowSource + 'a) -> ParseResult<Self> {
        let header = names.iter().map(|name| name.as_ref().to_owned()).collect();
        let table = Self::new(format.into(), Some(header), names.len(), source)?;
        Ok(Self { metadata: FileMetadata { has_fixed_columns: true, ..FileMetadata::default() }, ..table })
    }

    pub fn new(
        format: String,
        header: Option<Vec<String>>,
        width: usize,
        mut source: impl RowSource + 'a,
    ) -> ParseResult<Self> {
        const MAX_SAMPLE_BYTES: usize = 4 << 20;
        if width > MAX_COLUMNS {
            return Err(ReadErrorKind::TooLarge { unit: "columns", limit: MAX_COLUMNS }.into());
        }
        let mut sample = VecDeque::new();
        let mut record = Record::default();
        let mut byte_count = 0;
        while sample.len() < MAX_SAMPLE_ROWS && byte_count < MAX_SAMPLE_BYTES && source.next(&mut record)? {
            byte_count += record.text.len() + record.len();
            sample.push_back(record.clone());
        }

        Ok(Self {
            format,
            header,
            width,
            metadata: FileMetadata::default(),
            sample,
            source: Box::new(source),
            empty_columns: Vec::new(),
            has_escaped_formulas: false,
        })
    }

    /// Undoes the [escaping of formulas](crate::spreadsheet) if the header is that of a result table.
    pub fn unescape_result_table(mut self) -> Self {
        let has_column = |name: &str| self.header.iter().flatten().any(|column_name| column_name == name);
        self.has_escaped_formulas = has_column("score") && has_column("probability");
        if self.has_escaped_formulas {
            self.sample.iter_mut().for_each(Record::unescape_formulas);
        }
        self
    }

    #[inline]
    pub fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        match self.sample.pop_front() {
            Some(first) => *record = first,
            None if !self.source.next(record)? => return Ok(false),
            None if self.has_escaped_formulas => record.unescape_formulas(),
            None => {}
        }
        match self.empty_columns.iter().find(|empty| (empty.is_valid_value)(record.get(empty.column))) {
            None => Ok(true),
            Some(empty) => {
                let message = message![
                    self.format_column(empty.column),
                    " has its first value only on this line; to use it, name it with ",
                    empty.hint.clone(),
                    ", or else rename it"
                ];
                Err(ReadErrorKind::ambiguous(message).at_line(record.line))
            }
        }
    }

    /// Iterates over the non-empty cells of `column` in the sample.
    pub fn sample_cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.sample.iter().map(move |record| record.get(column)).filter(|cell| !cell.is_empty())
    }

    /// Returns whether `column` has sampled cells and at least half of them satisfy `predicate`. A few invalid cells
    /// must not change a column's role, because they are errors to report.
    pub fn has_majority(&self, column: usize, predicate: impl Fn(&str) -> bool) -> bool {
        let match_count = self.sample_cells(column).filter(|cell| predicate(cell)).count();
        match_count > 0 && 2 * match_count >= self.sample_cells(column).count()
    }

    /// Returns the node type in `column` of `record`, unless the cell is empty.
    pub fn get_node_type<'r>(&self, record: &'r Record, column: usize) -> Option<&'r str> {
        let column_name = self.header.as_ref().map_or("", |header| &header[column]);
        Some(select_primary_type(column_name, record.get(column))).filter(|name| !name.is_empty())
    }

    /// Formats the first columns for a message.
    pub fn format_columns(&self) -> String {
        const MAX_LISTED_COLUMNS: usize = 12;
        let mut columns =
            Vec::from_iter((0..self.width.min(MAX_LISTED_COLUMNS)).map(|column| self.format_column(column)));
        columns
            .extend((self.width > MAX_LISTED_COLUMNS).then(|| format!("and {} more", self.width - MAX_LISTED_COLUMNS)));
        columns.join(", ")
    }

    /// Formats `column` for a message.
    pub fn format_column(&self, column: usize) -> String {
        match self.header.as_ref().and_then(|header| header.get(column)).filter(|name| !name.is_empty()) {
            Some(name) => super::error::quote_cell(name),
            None => format!("column {}", column + 1),
        }
    }
}
