//! Parquet as a table. Columns of maps and structs are skipped, and so are lists unless the rows are nodes.

use std::{
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
};

use jiff::Timestamp;
use parquet::{
    basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical},
    errors::ParquetError,
    file::reader::{FileReader, SerializedFileReader},
    record::{Field, reader::RowIter},
    schema::types::Type,
};

use super::{
    ReadErrorKind,
    error::ParseResult,
    input::Input,
    limits,
    records::Record,
    table::{Content, RowSource, Table},
};
use crate::{IdType, attributes::quote_item};

/// Runs `operation` and converts a panic to an error, because the `parquet` crate panics on some corrupt files.
fn catch_parquet_error<T>(operation: impl FnOnce() -> Result<T, ParquetError>) -> ParseResult<T> {
    let result =
        catch_unwind(AssertUnwindSafe(operation)).unwrap_or_else(|_| Err(ParquetError::General("bad data".into())));
    result.map_err(|error| {
        ReadErrorKind::malformed(format!("the file is truncated, corrupt or not Parquet: {error}")).into()
    })
}

pub(super) fn open<'a>(mut input: Input<'a>, content: Content) -> ParseResult<Table<'a>> {
    let has_attributes = matches!(content, Content::Nodes(_));
    // The footer is at the end, and the input may be a pipe.
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes)?;
    let max_bytes = limits::compute_max_expanded_bytes(bytes.len() as u64);
    let file = catch_parquet_error(|| SerializedFileReader::new(bytes::Bytes::from(bytes)))?;
    let groups = file.metadata().row_groups();
    // Run-length encoding makes rows almost free, so each row counts as the four bytes that it would take as text.
    let max_rows = limits::MAX_EDGES.min((max_bytes / 4) as usize);
    if groups.iter().map(|group| i128::from(group.num_rows())).sum::<i128>() > max_rows as i128 {
        return Err(ReadErrorKind::TooLarge { unit: "rows for a file of its size", limit: max_rows }.into());
    } else if groups.iter().map(|group| i128::from(group.total_byte_size())).sum::<i128>() > max_bytes.into() {
        return Err(ReadErrorKind::TooLarge { unit: "bytes after decompression", limit: max_bytes as usize }.into());
    }
    let schema = file.metadata().file_metadata().schema().clone();
    let (names, id_types, logical_types, rows) = catch_parquet_error(|| {
        let is_flat =
            |field: &Type| field.is_primitive() && field.get_basic_info().repetition() != Repetition::REPEATED;
        let is_list = |field: &Type| has_attributes && field.get_basic_info().converted_type() == ConvertedType::LIST;
        let fields: Vec<_> =
            schema.get_fields().iter().filter(|field| is_flat(field) || is_list(field)).cloned().collect();
        let names: Vec<String> = fields.iter().map(|field| field.name().to_owned()).collect();
        let id_types =
            fields.iter().map(|field| if is_flat(field) { get_id_type(field) } else { IdType::Text }).collect();
        let logical_types = fields.iter().map(|field| field.get_basic_info().logical_type_ref().cloned()).collect();
        let projection = Type::group_type_builder(schema.name()).with_fields(fields).build()?;
        Ok((names, id_types, logical_types, RowIter::from_file_into(Box::new(file)).project(Some(projection))?))
    })?;
    let mut table =
        Table::new("Parquet".into(), Some(names.clone()), names.len(), ParquetRows { rows, logical_types, number: 0 })?;
    table.metadata.id_types = id_types;
    Ok(table)
}

fn get_id_type(field: &Type) -> IdType {
    match (field.get_basic_info().converted_type(), field.get_physical_type()) {
        (ConvertedType::INT_8, _) => IdType::Int8,
        (ConvertedType::INT_16, _) => IdType::Int16,
        (ConvertedType::INT_32 | ConvertedType::NONE, Physical::INT32) => IdType::Int32,
        (ConvertedType::INT_64 | ConvertedType::NONE, Physical::INT64) => IdType::Int64,
        (ConvertedType::UINT_8, _) => IdType::UInt8,
        (ConvertedType::UINT_16, _) => IdType::UInt16,
        (ConvertedType::UINT_32, _) => IdType::UInt32,
        (ConvertedType::UINT_64, _) => IdType::UInt64,
        (_, Physical::FLOAT) => IdType::Float32,
        (_, Physical::DOUBLE) => IdType::Float64,
        _ => IdType::Text,
    }
}

struct ParquetRows {
    rows: RowIter<'static>,
    /// Indexed by column.
    logical_types: Vec<Option<LogicalType>>,
    number: u64,
}

impl RowSource for ParquetRows {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        let Some(row) = catch_parquet_error(|| self.rows.next().transpose())? else { return Ok(false) };
        self.number += 1;
        let cells = catch_parquet_error(|| {
            let fields = row.into_columns().into_iter().zip(&self.logical_types);
            Ok(fields.map(|((_, field), logical_type)| format_field(field, logical_type.as_ref())).collect::<Vec<_>>())
        })?;
        record.fill(self.number, cells.iter().map(String::as_str));
        Ok(true)
    }
}

fn format_field(field: Field, logical_type: Option<&LogicalType>) -> String {
    let format_timestamp = |time: i64, unit_nanoseconds: i128| {
        Timestamp::from_nanosecond(i128::from(time) * unit_nanoseconds)
            .map_or(time.to_string(), |time| time.to_string())
    };
    match (field, logical_type) {
        (Field::Null, _) => String::new(),
        (Field::Str(text), _) => text,
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) if let Ok(bytes) = bytes.data().try_into() => {
            let digits = format!("{:032x}", u128::from_be_bytes(bytes));
            [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-")
        }
        (Field::Bytes(bytes), _) => {
            str::from_utf8(bytes.data()).map_or_else(|_| bytes.data().escape_ascii().to_string(), str::to_owned)
        }
        // pandas converts integer ids with missing values to floats and NaN. These format without a decimal point.
        (Field::Float(number), _) if number.is_nan() => String::new(),
        (Field::Double(number), _) if number.is_nan() => String::new(),
        (Field::Float(number), _) => number.to_string(),
        (Field::Double(number), _) => number.to_string(),
        // The `parquet` crate ends a decimal of scale 0 with a point.
        (field @ Field::Decimal(_), _) => field.to_string().trim_end_matches('.').to_owned(),
        (Field::Date(days), _) => format_timestamp(days.into(), 86_400_000_000_000),
        (Field::TimestampMillis(time), _) => format_timestamp(time, 1_000_000),
        (Field::TimestampMicros(time), _) => format_timestamp(time, 1000),
        (Field::Long(time), Some(LogicalType::Timestamp(timestamp))) if timestamp.unit == TimeUnit::NANOS => {
            format_timestamp(time, 1)
        }
        (Field::ListInternal(list), _) => {
            let format_item = |item: &Field| match item {
                Field::Str(text) => quote_item(text),
                Field::Null => "nan".into(),
                // The decimal point distinguishes a vector from a list of ids.
                Field::Float(number) => format!("{number:?}"),
                Field::Double(number) => format!("{number:?}"),
                other => format_field(other.clone(), None),
            };
            format!("[{}]", Vec::from_iter(list.elements().iter().map(format_item)).join(","))
        }
        (other, _) => other.to_string(),
    }
}
