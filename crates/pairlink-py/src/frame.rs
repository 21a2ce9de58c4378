//! Copying the columns of a Python data frame.

use std::fmt::Write;

use pairlink::graph::{
    IdType,
    read::{self, FrameColumn},
};
use pyo3::{
    buffer::{Element, PyBuffer},
    exceptions::PyValueError,
    prelude::*,
};

/// A copy of a table's columns.
#[derive(Debug)]
#[pyclass(frozen, module = "pairlink._native")]
pub struct Frame(pub read::Frame);

#[pymethods]
impl Frame {
    #[new]
    fn new(name: &str, rows: usize, columns: Vec<Column>) -> PyResult<Self> {
        let columns = columns.into_iter().map(|column| column.into_frame_column(rows)).collect::<PyResult<_>>()?;
        Ok(Self(read::Frame::new(name, rows, columns)))
    }
}

/// `pairlink._columns.Column`.
#[derive(FromPyObject)]
struct Column<'py> {
    name: String,
    id_type: String,
    values: Bound<'py, PyAny>,
    text: Option<Bound<'py, PyAny>>,
    missing: Option<Bound<'py, PyAny>>,
    not_an_id: Option<(usize, String)>,
    attribute_type: Option<String>,
}

fn copy_buffer<T: Element>(buffer: &Bound<'_, PyAny>) -> PyResult<Vec<T>> {
    PyBuffer::get(buffer)?.to_vec(buffer.py())
}

impl Column<'_> {
    fn into_frame_column(self, row_count: usize) -> PyResult<FrameColumn> {
        let id_type = serde_json::from_value(self.id_type.as_str().into()).unwrap_or_default();
        let column = match (&self.text, id_type) {
            (Some(text), _) => {
                let offsets = copy_buffer::<i64>(&self.values)?;
                let text = String::from_utf8(copy_buffer(text)?);
                let text = text.map_err(|_| PyValueError::new_err(format!("column {:?} is not UTF-8", self.name)))?;
                self.build_column(id_type, move |row, cell| {
                    *cell += &text[offsets[row] as usize..offsets[row + 1] as usize]
                })?
            }
            (None, IdType::Float32) => self.build_numeric_column(id_type, row_count, write_float::<f32>)?,
            (None, IdType::Float64) => self.build_numeric_column(id_type, row_count, write_float::<f64>)?,
            (None, IdType::UInt64) => self.build_numeric_column(id_type, row_count, write_integer::<u64>)?,
            (None, _) => self.build_numeric_column(id_type, row_count, write_integer::<i64>)?,
        };
        let column = column.with_attribute_type(self.attribute_type.and_then(|name| name.parse().ok()));
        Ok(self.not_an_id.into_iter().fold(column, |column, (row, problem)| column.with_invalid_id(row, problem)))
    }

    fn build_numeric_column<T>(
        &self,
        id_type: IdType,
        row_count: usize,
        write_value: fn(T, &mut String),
    ) -> PyResult<FrameColumn>
    where
        T: Element + Send + Sync + 'static,
    {
        let values = if row_count == 0 { Vec::new() } else { copy_buffer(&self.values)? };
        self.build_column(id_type, move |row, cell| write_value(values[row], cell))
    }

    fn build_column(
        &self,
        id_type: IdType,
        write: impl Fn(usize, &mut String) + Send + Sync + 'static,
    ) -> PyResult<FrameColumn> {
        let missing = self.missing.as_ref().map(copy_buffer::<u8>).transpose()?.unwrap_or_default();
        Ok(FrameColumn::new(&self.name, id_type, move |row, cell| {
            if missing.get(row).is_none_or(|&missing| missing == 0) {
                write(row, cell);
            }
        }))
    }
}

fn write_integer<T: itoa::Integer>(value: T, cell: &mut String) {
    *cell += itoa::Buffer::new().format(value);
}

/// Writes an integral value without a decimal point, so that 1.0 and 1 are one node, as they are one key in Python.
fn write_float<T: Copy + Into<f64> + std::fmt::Display>(value: T, cell: &mut String) {
    /// Up to this magnitude, an `f32` represents every integer exactly and is formatted like it.
    const MAX_EXACT_INTEGER: f64 = (1 << f32::MANTISSA_DIGITS) as f64;
    match value.into() {
        number if number.abs() <= MAX_EXACT_INTEGER && number.fract() == 0.0 => write_integer(number as i32, cell),
        _ => write!(cell, "{value}").expect("writing to a string cannot fail"),
    }
}

/// Returns the name of the node whose id is `value`, as an `f32` if `single` is set.
#[pyfunction]
pub fn float_name(value: f64, single: bool) -> String {
    let mut name = String::new();
    if single {
        write_float(value as f32, &mut name)
    } else {
        write_float(value, &mut name)
    }
    name
}
