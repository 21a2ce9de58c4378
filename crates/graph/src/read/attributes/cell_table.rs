//! The text of node columns, before their types are known.

use std::collections::HashSet;

use crate::{
    NodeId,
    attributes::{AttributeType, TextColumn},
    read::{ReadOptions, records::Record, table::Table},
    spreadsheet::unescape_formula,
};

/// The type annotations of Neo4j and Neptune, which are removed from a column's name.
const DATABASE_TYPES: &[&str] = &[
    "string",
    "char",
    "byte",
    "short",
    "int",
    "long",
    "float",
    "double",
    "bool",
    "boolean",
    "datetime",
    "localdatetime",
    "point",
];

/// A type that a header declares, as in `age:number` or `embedding:vector(64)`. The cells are then read verbatim.
#[derive(Clone, Copy)]
pub(super) struct DeclaredType {
    pub attribute_type: AttributeType,
    pub dimension: Option<usize>,
}

/// Splits `header` into the column's name and its declared type.
fn parse_header(header: &str) -> (&str, Option<DeclaredType>) {
    let Some((name, annotation)) = header.rsplit_once(':') else { return (header, None) };
    let (type_name, argument) = annotation.split_once(['(', '[', '{']).unwrap_or((annotation, ""));
    match AttributeType::find_by_name(type_name).filter(|attribute_type| attribute_type.name() == type_name) {
        Some(attribute_type) => {
            let dimension = argument.strip_suffix(')').and_then(|number| number.parse().ok());
            (
                unescape_formula(header).rsplit_once(':').map_or(name, |(name, _)| name),
                Some(DeclaredType { attribute_type, dimension }),
            )
        }
        None if !name.is_empty() && DATABASE_TYPES.contains(&&*type_name.to_lowercase()) => (name, None),
        None => (header, None),
    }
}

pub(in crate::read) fn has_declared_type(header: &str) -> bool {
    parse_header(header).1.is_some()
}

/// Returns whether the column with `header` has the name `attribute_name`.
pub(in crate::read) fn is_attribute_header(header: &str, attribute_name: &str) -> bool {
    is_same_name(parse_header(header).0, attribute_name)
}

/// One column, with a cell for each row of its table.
pub(super) struct CellColumn {
    pub name: String,
    /// The 0-based index among the columns of the source.
    pub index: usize,
    pub cells: TextColumn,
    pub declared_type: Option<DeclaredType>,
    /// The type that a data frame implies, which replaces the inferred type.
    pub default_type: Option<AttributeType>,
}

impl CellColumn {
    pub fn new(name: String, index: usize) -> Self {
        Self { name, index, cells: TextColumn::default(), declared_type: None, default_type: None }
    }

    /// Returns whether an option's `name` refers to this column.
    pub fn has_name(&self, name: &str) -> bool {
        is_same_name(&self.name, name) || is_same_name(&self.name, parse_header(name).0)
    }
}

pub(super) fn is_same_name(first: &str, second: &str) -> bool {
    first.eq_ignore_ascii_case(second)
}

/// The origin of the rows of a [`CellTable`].
#[derive(Default)]
pub(super) struct RowOrigins {
    pub file: String,
    /// Indexed by row. A node may have several rows.
    pub nodes: Vec<NodeId>,
    /// Indexed by row, or empty if the rows are not lines.
    pub lines: Vec<u64>,
}

/// The attribute columns of one source.
#[derive(Default)]
pub(in crate::read) struct CellTable {
    pub(super) origins: RowOrigins,
    pub(super) columns: Vec<CellColumn>,
    pub(super) has_header: bool,
    /// Whether the columns are the node properties of a graph file.
    pub(super) is_graph_file: bool,
    /// The columns that were not stored, because too few nodes have them.
    pub(super) sparse_names: Vec<String>,
}

impl CellTable {
    /// Creates an empty table for the columns of `table`. One of `role_columns` is included only if it is selected.
    pub fn from_header(file: &str, table: &Table, role_columns: &[Option<usize>], options: &ReadOptions) -> Self {
        let mut columns = Vec::new();
        let mut names = HashSet::new();
        for index in (0..table.width).filter(|_| !super::is_disabled(options)) {
            let (name, declared_type) = table.header.as_ref().map_or(("", None), |header| parse_header(&header[index]));
            let mut column = CellColumn { declared_type, ..CellColumn::new(name.to_owned(), index) };
            if name.is_empty() && declared_type.is_none() {
                column.name = format!("column {}", index + 1);
            }
            let is_declared = |header: &String| matches!(parse_header(header), (other, Some(_)) if other == name);
            if role_columns.contains(&Some(index))
                && (!super::list_requested_names(options).any(|name| column.has_name(name))
                    || table.header.iter().flatten().any(is_declared))
            {
                continue;
            }
            while !names.insert(column.name.clone()) {
                column.name += &format!(" (column {})", index + 1);
            }
            columns.push(column);
        }
        let origins = RowOrigins { file: file.to_owned(), ..RowOrigins::default() };
        Self { origins, columns, has_header: table.header.is_some(), ..Self::default() }
    }

    /// Sets the type that each column has by default, given its index in the source.
    pub fn set_default_types(&mut self, get_type: impl Fn(usize) -> Option<AttributeType>) {
        self.columns.iter_mut().for_each(|column| column.default_type = get_type(column.index));
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    #[inline]
    pub fn push_row(&mut self, node: NodeId, record: &Record) {
        if self.has_columns() {
            self.origins.nodes.push(node);
            self.origins.lines.push(record.line);
            self.columns.iter_mut().for_each(|column| column.cells.push(record.get(column.index)));
        }
    }
}
