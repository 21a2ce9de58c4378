//! In-memory tables, such as data frames.

use std::{fmt, ops::Range};

use super::{
    ReadError, ReadErrorKind, ReadOptions,
    error::{ParseError, ParseResult, quote_cell},
    id_spaces::IdSpaces,
    known_exports,
    records::Record,
    roles::ColumnRoles,
    table::{Content, RowSource, Table},
};
use crate::{Error, Hint, IdType, Message, attributes::AttributeType, message};

/// An in-memory table. It is read like a file with a header, except that a missing relation is also an error, and that
/// messages count rows from zero.
///
/// ```
/// use pairlink_graph::{IdType, read::{Frame, FrameColumn, Source}};
///
/// let create_column = |name, ids: [u8; 2]| {
///     FrameColumn::new(name, IdType::UInt8, move |row, text| *text += &ids[row].to_string())
/// };
/// let frame = Frame::new("the edges", 2, vec![create_column("from", [1, 2]), create_column("to", [2, 3])]);
/// let graph = Source::Frame(&frame).graph(None, &Default::default())?.graph;
/// assert_eq!((graph.node_count(), graph.schema().id_types()), (3, [IdType::UInt8; 2]));
/// # Ok::<(), pairlink_graph::Error>(())
/// ```
#[derive(Debug)]
pub struct Frame {
    pub(super) name: String,
    row_count: usize,
    columns: Vec<FrameColumn>,
}

type WriteCell = dyn Fn(usize, &mut String) + Send + Sync;

/// One column of a [`Frame`].
pub struct FrameColumn {
    name: String,
    id_type: IdType,
    write_cell: Box<WriteCell>,
    invalid_id: Option<(usize, String)>,
    attribute_type: Option<AttributeType>,
}

impl fmt::Debug for FrameColumn {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("FrameColumn")
            .field("name", &self.name)
            .field("id_type", &self.id_type)
            .finish_non_exhaustive()
    }
}

impl FrameColumn {
    /// Creates a column for which `write_cell(row, text)` appends the cell of `row` to `text`, or nothing if the value
    /// is missing. `id_type` applies only if the column gets the role of node ids.
    pub fn new(name: &str, id_type: IdType, write_cell: impl Fn(usize, &mut String) + Send + Sync + 'static) -> Self {
        Self {
            name: name.to_owned(),
            id_type,
            write_cell: Box::new(write_cell),
            invalid_id: None,
            attribute_type: None,
        }
    }

    /// Marks `row` as an error with `message`, if the column gets the role of node ids.
    pub fn with_invalid_id(self, row: usize, message: String) -> Self {
        Self { invalid_id: Some((row, message)), ..self }
    }

    /// Marks the column as categorical, or as lists of tags or of vector components, if it becomes a node attribute.
    pub fn with_attribute_type(self, attribute_type: Option<AttributeType>) -> Self {
        Self { attribute_type, ..self }
    }

    fn format_cell(&self, row: usize) -> String {
        let mut text = String::new();
        (self.write_cell)(row, &mut text);
        text
    }
}

impl Frame {
    /// Creates a table of `row_count` rows. `name` identifies it in messages.
    pub fn new(name: &str, row_count: usize, columns: Vec<FrameColumn>) -> Self {
        Self { name: name.to_owned(), row_count, columns }
    }

    pub(super) fn open(&self, content: Content, options: &ReadOptions) -> ParseResult<Table<'_>> {
        let width = self.columns.len();
        let create_rows = |remaining_rows, is_used, required_roles| FrameRows {
            frame: self,
            remaining_rows,
            is_used,
            required_roles,
        };
        let header = self.columns.iter().map(|column| column.name.clone()).collect();
        let mut table = Table::new(
            "frame".into(),
            Some(header),
            width,
            create_rows(0..self.row_count, vec![true; width], Vec::new()),
        )?;
        table.metadata.id_types = self.columns.iter().map(|column| column.id_type).collect();
        table.metadata.is_frame = true;
        if matches!(content, Content::Nodes(_)) {
            return Ok(table);
        } else if width < 2 {
            return Err(ReadErrorKind::Empty("the table needs a column of sources and a column of targets").into());
        }

        let export = table.header.as_deref().and_then(known_exports::find_by_header);
        let roles = ColumnRoles::infer(&table, export, content, options)?;
        self.validate_ids(roles.endpoints, content, !IdSpaces::new(&table, &roles, options).are_separate)?;
        let is_required = |role: &str| match (role, content) {
            ("time", _) => false,
            ("weight", _) => matches!(content, Content::Edges),
            ("relation", Content::Pairs(schema)) => schema.has_named_relations(),
            _ => true,
        };
        let required_roles = roles.list_roles().into_iter().filter(|&(role, _)| is_required(role));
        let required_roles = required_roles.filter_map(|(role, column)| Some((role, column?))).collect();
        // Formatting a number dominates the cost of reading it, so unused columns are left empty.
        let is_used = (0..width).map(|column| !roles.unused.contains(&column)).collect();
        let remaining_source = create_rows(table.sample.len()..self.row_count, is_used, required_roles);
        table.sample.iter().try_for_each(|record| remaining_source.validate_record(record))?;
        table.source = Box::new(remaining_source);
        Ok(table)
    }

    pub(super) fn get_attribute_type(&self, column: usize) -> Option<AttributeType> {
        self.columns[column].attribute_type
    }

    pub(super) fn validate_id_column(&self, column: usize) -> ParseResult<()> {
        let column = &self.columns[column];
        column.invalid_id.clone().map_or(Ok(()), |(row, message)| Err(self.create_error(row as u64, column, message)))
    }

    pub(super) fn create_missing_value_error(&self, role: &str, row: u64, column: usize) -> ParseError {
        self.create_error(row, &self.columns[column], format!("the {role} is missing; fill it in, or drop the row"))
    }

    fn validate_ids(&self, endpoints: [usize; 2], content: Content, has_shared_ids: bool) -> ParseResult<()> {
        let [source, target] = endpoints.map(|column| &self.columns[column]);
        endpoints.into_iter().try_for_each(|column| self.validate_id_column(column))?;
        let mut orderings = [(source, target), (target, source)].into_iter();
        let mixed_columns = orderings.find(|(text_column, numeric_column)| {
            text_column.id_type == IdType::Text && numeric_column.id_type.is_number()
        });
        let Some((text_column, numeric_column)) =
            mixed_columns.filter(|_| has_shared_ids && matches!(content, Content::Edges))
        else {
            return Ok(());
        };
        let Some(row) = (0..self.row_count).find(|&row| !text_column.format_cell(row).is_empty()) else {
            return Ok(());
        };
        let message = message![
            format!(
                "the id {} is text, but those of {} are numbers; ",
                quote_cell(&text_column.format_cell(row)),
                quote_cell(&numeric_column.name)
            ),
            "give both columns one type, or use ",
            Hint::BIPARTITE,
            " if they have different node types"
        ];
        Err(self.create_error(row as u64, text_column, message))
    }

    fn create_error(&self, row: u64, column: &FrameColumn, message: impl Into<Message>) -> ParseError {
        ParseError::from(ReadErrorKind::malformed(message)).with_file(&self.format_location(row, Some(column)))
    }

    fn format_location(&self, row: u64, column: Option<&FrameColumn>) -> String {
        let column = column.map(|column| format!(", column {}", quote_cell(&column.name))).unwrap_or_default();
        format!("{}{column}, row {row} (counted from 0)", self.name)
    }

    /// Replaces the line number of an error in this frame by the row, and adds the column if it can be identified.
    pub(super) fn add_location(&self, error: Error) -> Error {
        let Error::Read(mut read_error) = error else { return error };
        if let ReadError { line: Some(row), file, kind } = &*read_error
            && *file == self.name
        {
            // A message about a cell quotes that cell first.
            let message = kind.to_string();
            let quoted = &message[message.find('"').unwrap_or(message.len())..];
            let mut matching_columns = self
                .columns
                .iter()
                .filter(|column| quoted.starts_with(&quote_cell(&column.format_cell(*row as usize))));
            read_error.file = self.format_location(*row, matching_columns.next());
            read_error.line = None;
        }
        Error::Read(read_error)
    }
}

struct FrameRows<'a> {
    frame: &'a Frame,
    remaining_rows: Range<usize>,
    /// Indexed by column.
    is_used: Vec<bool>,
    /// The roles that require a value in every row, each with its column.
    required_roles: Vec<(&'static str, usize)>,
}

impl FrameRows<'_> {
    #[inline]
    fn validate_record(&self, record: &Record) -> ParseResult<()> {
        match self.required_roles.iter().find(|&&(_, column)| record.get(column).is_empty()) {
            None => Ok(()),
            Some(&(role, column)) => Err(self.frame.create_missing_value_error(role, record.line, column)),
        }
    }
}

impl RowSource for FrameRows<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        let Some(row) = self.remaining_rows.next() else { return Ok(false) };
        record.fill(row as u64, []);
        for (column, &is_used) in self.frame.columns.iter().zip(&self.is_used) {
            record.push_with(|text| {
                if is_used {
                    (column.write_cell)(row, text);
                }
            });
        }
        self.validate_record(record).map(|()| true)
    }
}
