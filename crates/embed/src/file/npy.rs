//! Vectors as a NumPy `.npy` array.

use std::io::{self, Write};

use npyz::{DType, NpyFile, Order, TypeChar, WriteOptions, WriterBuilder};
use pairlink_core::Vectors;

const FORMAT_ERROR: &str =
    "expected a two-dimensional .npy array of float32 or float64; save vectors.astype('float32')";

/// Writes `vectors` as little-endian `float32`, in C order.
pub(super) fn write_npy(writer: &mut impl Write, vectors: &Vectors) -> io::Result<()> {
    let dtype = DType::Plain("<f4".parse().map_err(io::Error::other)?);
    let shape = [vectors.node_count() as u64, vectors.dim() as u64];
    let mut array = WriteOptions::<f32>::new().dtype(dtype).shape(&shape).writer(writer).begin_nd()?;
    array.extend(vectors.values().iter().copied())?;
    array.finish()
}

/// A two-dimensional array that is read from the bytes of a file, one row at a time.
pub(super) struct NpyMatrix<'a> {
    pub row_count: usize,
    column_count: usize,
    order: Order,
    reader: ValueReader<'a>,
}

enum ValueReader<'a> {
    Float32(npyz::NpyReader<f32, io::Cursor<&'a [u8]>>),
    Float64(npyz::NpyReader<f64, io::Cursor<&'a [u8]>>),
}

impl<'a> NpyMatrix<'a> {
    /// Parses the header in `bytes`, and validates its shape against the size of the data.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, String> {
        let data_size = validate_header(bytes).ok_or(FORMAT_ERROR)?;
        let file = NpyFile::new(io::Cursor::new(bytes)).map_err(|_| FORMAT_ERROR)?;
        let (DType::Plain(value_type), &[row_count, column_count @ (1..)]) = (file.dtype(), file.shape()) else {
            return Err(FORMAT_ERROR.into());
        };
        let order = file.order();
        let value_count = file.len();
        let reader = match (value_type.type_char(), value_type.size_field()) {
            (TypeChar::Float, 4) => file.data().map(ValueReader::Float32).ok(),
            (TypeChar::Float, 8) => file.data().map(ValueReader::Float64).ok(),
            _ => None,
        };
        let reader = reader.ok_or(FORMAT_ERROR)?;
        if value_count.checked_mul(value_type.size_field()) != Some(data_size as u64) {
            return Err(format!("its {data_size} bytes of data are not {row_count} vectors of size {column_count}"));
        }
        Ok(Self { row_count: row_count as usize, column_count: column_count as usize, order, reader })
    }

    /// Reads the row at `row_index`, which must be below `row_count`.
    pub fn read_row(&mut self, row_index: usize) -> Result<Vec<f32>, String> {
        let mut row = Vec::with_capacity(self.column_count);
        for column_index in 0..self.column_count {
            let index = match self.order {
                Order::C => row_index * self.column_count + column_index,
                Order::Fortran => column_index * self.row_count + row_index,
            };
            let value = match &mut self.reader {
                ValueReader::Float32(reader) => reader.read_at(index as u64),
                ValueReader::Float64(reader) => reader.read_at(index as u64).map(|value| value as f32),
            };
            row.push(value.map_err(|error| error.to_string())?);
        }
        Ok(row)
    }
}

/// Returns the number of bytes after the header, or `None` if the header is unsafe to pass to `npyz`.
///
/// `npyz` allocates the declared header length before reading it, parses nested brackets recursively with backtracking,
/// and multiplies the dimensions without an overflow check.
fn validate_header(bytes: &[u8]) -> Option<usize> {
    /// NumPy's default `max_header_size`.
    const MAX_HEADER_SIZE: usize = 10_000;
    /// The brace of the dictionary and the parenthesis of the shape.
    const MAX_BRACKET_COUNT: usize = 2;
    let (header_size, remainder) = match bytes.strip_prefix(b"\x93NUMPY")? {
        [1, _, remainder @ ..] => {
            remainder.split_first_chunk().map(|(size, remainder)| (u16::from_le_bytes(*size).into(), remainder))?
        }
        [_, _, remainder @ ..] => {
            remainder.split_first_chunk().map(|(size, remainder)| (u32::from_le_bytes(*size) as usize, remainder))?
        }
        _ => return None,
    };
    let (header, data) = remainder.split_at_checked(header_size).filter(|_| header_size <= MAX_HEADER_SIZE)?;
    let header = str::from_utf8(header).ok()?;
    if header.matches(['{', '(', '[']).count() > MAX_BRACKET_COUNT || header.contains(['+', '-']) {
        return None;
    }
    let tokens = header.split(|character: char| !character.is_alphanumeric() && character != '_');
    let mut numbers = tokens.filter(|token| token.starts_with(|character: char| character.is_ascii_digit()));
    numbers.try_fold(1_usize, |product, number| product.checked_mul(number.parse::<usize>().ok()?.max(1)))?;
    Some(data.len())
}
