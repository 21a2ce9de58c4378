//! The matrices that a tile product can read.

use cubecl::prelude::*;

/// Four adjacent entries of a row.
pub type Quad = Vector<f32, Const<4>>;

/// A matrix that is read four entries at a time.
#[cube]
pub trait Operand: CubeType {
    /// Loads four entries of `row` from `column` on, which is a multiple of four. Entries outside the matrix are zero.
    fn load(this: &Self, row: usize, column: usize) -> Quad;
}

/// Loads four entries from `column` on of the row that begins at `row_start`, with zeros from `column_count` on. `N` is
/// 4 if all three arguments are always multiples of four, and otherwise 1.
#[cube]
pub fn load_quad<N: Size>(data: &[Vector<f32, N>], row_start: usize, column: usize, column_count: usize) -> Quad {
    let vector_size = N::value();
    let mut quad = Quad::new(0.0f32);
    if comptime!(vector_size == 4) {
        if column < column_count {
            quad = Quad::cast_from(data[(row_start + column) / 4]);
        }
    } else {
        #[unroll]
        for offset in 0..4usize {
            if column + offset < column_count {
                quad.insert(offset, data[row_start + column + offset].extract(0usize));
            }
        }
    }
    quad
}

/// A row-major matrix that begins at `start` in a buffer.
#[derive(CubeType)]
pub struct StridedMatrix<'a, N: Size> {
    /// The buffer.
    pub data: &'a [Vector<f32, N>],
    /// The offset of the matrix in `data`, in floats.
    pub start: usize,
    /// The number of rows.
    pub row_count: usize,
    /// The number of columns.
    pub column_count: usize,
}

#[cube]
impl<'a, N: Size> Operand for StridedMatrix<'a, N> {
    fn load(this: &Self, row: usize, column: usize) -> Quad {
        let column_count = select(row < this.row_count, this.column_count, 0);
        load_quad::<N>(this.data, this.start + row * this.column_count, column, column_count)
    }
}
