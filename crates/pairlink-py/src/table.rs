//! Result tables for Python, in Arrow's memory layout.

use std::io;

use pairlink::{
    graph::{IdType, write::RowSink},
    workflow::tables::{ColumnType, Field, ResultTable},
};
use pyo3::IntoPyObject;

/// `pairlink._native.Column`.
#[derive(IntoPyObject)]
pub struct Column {
    name: String,
    /// The name of the [`IdType`] to which Python converts the column.
    kind: String,
    /// The bytes of the numbers, or of the 64-bit offsets into `text`. NaN is a missing number.
    values: Vec<u8>,
    text: Option<Vec<u8>>,
}

/// Returns the name of `id_type` in the Python package.
pub fn format_id_type(id_type: IdType) -> String {
    format!("{id_type:?}").to_lowercase()
}

impl Column {
    /// Creates a column that stores text, which Python parses as `id_type`.
    pub fn new_text(name: &str, id_type: IdType) -> Self {
        Self {
            name: name.to_owned(),
            kind: format_id_type(id_type),
            values: vec![0; size_of::<i64>()],
            text: Some(Vec::new()),
        }
    }

    pub fn new(name: &str, column_type: ColumnType, id_types: [IdType; 2]) -> Self {
        let create_numeric = |id_type| Self { values: Vec::new(), text: None, ..Self::new_text(name, id_type) };
        match column_type {
            ColumnType::Id(endpoint) => Self::new_text(name, id_types[endpoint as usize]),
            ColumnType::Text => Self::new_text(name, IdType::Text),
            ColumnType::Score => create_numeric(IdType::Float32),
            ColumnType::Number => create_numeric(IdType::Float64),
        }
    }

    pub fn push(&mut self, field: Field) {
        match field {
            Field::Text(cell) => {
                let text = self.text.get_or_insert_default();
                text.extend_from_slice(cell.as_bytes());
                self.values.extend((text.len() as i64).to_ne_bytes());
            }
            Field::Score(score) => self.values.extend(score.to_ne_bytes()),
            Field::Probability(probability) => self.values.extend(probability.to_ne_bytes()),
            Field::Number(number) => self.values.extend(number.unwrap_or(f64::NAN).to_ne_bytes()),
        }
    }
}

#[derive(IntoPyObject)]
pub struct Table(pub Vec<Column>);

impl Table {
    pub fn new<S: AsRef<str>>(header: &[(S, ColumnType)], id_types: [IdType; 2]) -> Self {
        Self(header.iter().map(|(name, column_type)| Column::new(name.as_ref(), *column_type, id_types)).collect())
    }

    pub fn from_result(ResultTable { header, rows }: ResultTable, id_types: [IdType; 2]) -> Self {
        let mut table = Self::new(&header, id_types);
        rows.into_iter().for_each(|row| table.push_row(row));
        table
    }

    pub fn push_row<'a>(&mut self, row: impl IntoIterator<Item = Field<'a>>) {
        self.0.iter_mut().zip(row).for_each(|(column, field)| column.push(field));
    }

    /// Builds the table that one of [`pairlink::graph::write`]'s functions would write.
    /// Its first columns have `id_types`.
    pub fn from_writer(id_types: &[IdType], write: impl FnOnce(&mut TableSink) -> io::Result<()>) -> Self {
        let mut sink = TableSink { id_types, table: Self(Vec::new()) };
        write(&mut sink).expect("writing to memory cannot fail");
        sink.table
    }
}

impl From<ResultTable<'_>> for Table {
    fn from(table: ResultTable) -> Self {
        Self::from_result(table, Default::default())
    }
}

pub struct TableSink<'a> {
    id_types: &'a [IdType],
    table: Table,
}

impl RowSink for TableSink<'_> {
    fn push_row<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> io::Result<()> {
        if self.table.0.is_empty() {
            let get_type = |name| match name {
                "weight" => IdType::Float32,
                "time" => IdType::Int64,
                "label" => IdType::Int8,
                _ => IdType::Text,
            };
            let create_column = |(column_index, name)| {
                Column::new_text(name, self.id_types.get(column_index).copied().unwrap_or(get_type(name)))
            };
            self.table = Table(cells.enumerate().map(create_column).collect());
        } else {
            self.table.push_row(cells.map(Field::from_text));
        }
        Ok(())
    }
}
