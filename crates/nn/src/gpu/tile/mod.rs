//! One tile of a matrix product, computed by one cube into shared memory.
//!
//! Dense layers and CONPI's interactions are built on it. They differ in their [`Operand`]s, and in their epilogue. The
//! inner dimension is called `k`; a *line* is a row of the left operand or a column of the right one.

mod accumulator;
mod operand;

use cubecl::{client::Client, features::MmaConfig, prelude::*};
pub use operand::{Operand, Quad, StridedMatrix, load_quad};

use self::accumulator::{Accumulator, ScalarAccumulator, TensorCoreAccumulator};
use super::buffer::UNITS_PER_CUBE;
use crate::Precision;

/// The number of rows and of columns in a tile.
pub const TILE_SIZE: usize = 64;
/// The distance between rows of a finished tile. Column [`TILE_SIZE`] holds the left operand's row sums, if requested.
pub const TILE_PITCH: usize = TILE_SIZE + 4;
/// The number of a tile's rows that a cube covers at once, with one unit for each entry.
pub const ROW_STEP: usize = UNITS_PER_CUBE / TILE_SIZE;
/// A range of `k` that does not end with the operands must be a multiple of this.
pub const K_ALIGNMENT: usize = 32;

const WARP_SIZE: usize = 32;
/// The part of a tile that each warp computes.
const WARP_ROW_COUNT: usize = 16;
const WARP_COLUMN_COUNT: usize = 32;

/// The compile-time parameters of a product's kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileConfig {
    /// Whether the left operand is stored transposed.
    pub transposes_left: bool,
    /// Whether the right operand is stored transposed.
    pub transposes_right: bool,
    /// Whether to write the left operand's row sums to column [`TILE_SIZE`] of the tile.
    pub sums_left_rows: bool,
    /// The precision of the operands, which must come from [`select_precision`].
    pub precision: Precision,
}

impl TileConfig {
    /// Returns the configuration of `left × right`, without row sums.
    pub fn new(precision: Precision) -> Self {
        Self { transposes_left: false, transposes_right: false, sums_left_rows: false, precision }
    }

    fn get_stage_layouts(self) -> [StageLayout; 2] {
        [!self.transposes_left, self.transposes_right].map(|is_k_major| StageLayout::new(is_k_major, self.precision))
    }
}

/// Returns the [current](Precision::get_current) precision if the device has tensor cores for it, and otherwise `F32`.
pub fn select_precision(client: &Client) -> Precision {
    let precision = Precision::get_current();
    let hardware = &client.properties().hardware;
    let (input_type, k) = match precision {
        Precision::F32 => return precision,
        Precision::Tf32 => (tf32::elem_type_native(), 8),
        Precision::Bf16 => (burn::tensor::bf16::elem_type_native(), 16),
    };
    let config =
        MmaConfig { a_type: input_type, b_type: input_type, cd_type: f32::elem_type_native(), m: 16, n: 16, k };
    let has_warps = [hardware.plane_size_min, hardware.plane_size_max] == [WARP_SIZE as u32; 2];
    if has_warps && client.features().matmul.cmma.contains(&config) { precision } else { Precision::F32 }
}

/// How a chunk of `k` of one operand is staged in shared memory. It keeps its orientation in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct StageLayout {
    /// Whether consecutive values of `k` are adjacent.
    is_k_major: bool,
    /// The number of values of `k` in a chunk.
    chunk_size: usize,
    quads_per_row: usize,
    /// The distance between rows in quads, padded to avoid bank conflicts.
    pitch: usize,
    quad_count: usize,
    quads_per_unit: usize,
}

impl StageLayout {
    fn new(is_k_major: bool, precision: Precision) -> Self {
        // Without tensor cores, the kernel must fit the 32 KiB of shared memory that every adapter has.
        let chunk_size = if precision == Precision::F32 { K_ALIGNMENT / 2 } else { K_ALIGNMENT };
        let (row_count, row_length) = if is_k_major { (TILE_SIZE, chunk_size) } else { (chunk_size, TILE_SIZE) };
        let pitch = row_length / 4 + if is_k_major && precision != Precision::Bf16 { 1 } else { 2 };
        let quad_count = row_count * pitch;
        let quads_per_unit = TILE_SIZE * chunk_size / 4 / UNITS_PER_CUBE;
        Self { is_k_major, chunk_size, quads_per_row: row_length / 4, pitch, quad_count, quads_per_unit }
    }
}

/// The part of a product to compute.
#[derive(CubeType, Debug)]
pub struct Tile {
    /// The tile's first row in the product.
    pub first_row: usize,
    /// The tile's first column in the product.
    pub first_column: usize,
    /// The number of rows, at most [`TILE_SIZE`]. Entries in later rows are undefined.
    pub row_count: usize,
    /// The number of columns, at most [`TILE_SIZE`]. Entries in later columns are undefined.
    pub column_count: usize,
    /// The first value of `k` to sum.
    pub k_start: usize,
    /// The end of the range of `k`, exclusive.
    pub k_end: usize,
}

/// Returns the tile at `first_row` and `first_column` of a product of shape `m × k × n`.
#[cube]
pub fn locate_tile(first_row: usize, first_column: usize, m: usize, n: usize, k: usize) -> Tile {
    Tile {
        first_row,
        first_column,
        row_count: min(m - first_row, TILE_SIZE),
        column_count: min(n - first_column, TILE_SIZE),
        k_start: 0usize,
        k_end: k,
    }
}

/// Allocates shared memory for the result of [`multiply_tile()`].
#[cube]
pub fn allocate_tile() -> Shared<[f32]> {
    Shared::<[f32]>::new_aligned_slice(comptime!(TILE_SIZE * TILE_PITCH), 32usize)
}

/// Writes one tile of the product to `result`. Every unit of the cube must call it.
#[cube]
pub fn multiply_tile<L: Operand, R: Operand>(
    left: &L,
    right: &R,
    tile: &Tile,
    result: &mut Shared<[f32]>,
    #[comptime] config: TileConfig,
) {
    if comptime!(config.precision == Precision::Tf32) {
        accumulate_tile::<tf32, TensorCoreAccumulator, L, R>(left, right, tile, result, config);
    } else if comptime!(config.precision == Precision::Bf16) {
        accumulate_tile::<burn::tensor::bf16, TensorCoreAccumulator, L, R>(left, right, tile, result, config);
    } else {
        accumulate_tile::<f32, ScalarAccumulator, L, R>(left, right, tile, result, config);
    }
}

/// Each chunk is loaded into registers while the previous one is multiplied.
#[cube]
#[allow(clippy::collapsible_if, reason = "the outer condition is resolved when the kernel is compiled")]
fn accumulate_tile<E: Float, A: Accumulator, L: Operand, R: Operand>(
    left: &L,
    right: &R,
    tile: &Tile,
    result: &mut Shared<[f32]>,
    #[comptime] config: TileConfig,
) {
    let left_layout = comptime!(config.get_stage_layouts()[0]);
    let right_layout = comptime!(config.get_stage_layouts()[1]);
    let chunk_size = comptime!(left_layout.chunk_size);
    let mut left_stage = Shared::<[Vector<E, Const<4>>]>::new_aligned_slice(comptime!(left_layout.quad_count), 32usize);
    let mut right_stage =
        Shared::<[Vector<E, Const<4>>]>::new_aligned_slice(comptime!(right_layout.quad_count), 32usize);
    let mut left_quads = Array::<Quad>::new(comptime!(left_layout.quads_per_unit));
    let mut right_quads = Array::<Quad>::new(comptime!(right_layout.quads_per_unit));

    let warp = UNIT_POS as usize / WARP_SIZE;
    let warp_row = warp / 2 * WARP_ROW_COUNT;
    let warp_column = warp % 2 * WARP_COLUMN_COUNT;
    let is_active = warp_row < tile.row_count && warp_column < tile.column_count;
    let mut accumulator = A::new_zeroed(comptime!(config.precision));
    // The last warps take the row sums, since they are the first to be idle in a partial tile.
    let summed_row = comptime!(UNITS_PER_CUBE - 1) - UNIT_POS as usize;
    let mut row_sum = f32::new(0.0f32);

    load_chunk::<L>(left, tile.first_row, tile.k_start, &mut left_quads, left_layout);
    load_chunk::<R>(right, tile.first_column, tile.k_start, &mut right_quads, right_layout);
    for k in range_stepped(tile.k_start, tile.k_end, chunk_size) {
        sync_cube();
        stage_chunk::<E>(&left_quads, &mut left_stage, left_layout);
        stage_chunk::<E>(&right_quads, &mut right_stage, right_layout);
        sync_cube();
        if k + chunk_size < tile.k_end {
            load_chunk::<L>(left, tile.first_row, k + chunk_size, &mut left_quads, left_layout);
            load_chunk::<R>(right, tile.first_column, k + chunk_size, &mut right_quads, right_layout);
        }
        if is_active {
            A::add_chunk::<E>(&mut accumulator, &left_stage, &right_stage, warp_row, warp_column, config);
        }
        if comptime!(config.sums_left_rows) {
            if summed_row < TILE_SIZE {
                row_sum += sum_line::<E>(&left_stage, summed_row, left_layout);
            }
        }
    }
    // The compiler may overlap the stages and the result, whose lifetimes are disjoint.
    sync_cube();
    if is_active {
        A::store(&accumulator, result, warp_row, warp_column, config);
    }
    if comptime!(config.sums_left_rows) {
        if summed_row < TILE_SIZE {
            result[summed_row * TILE_PITCH + TILE_SIZE] = row_sum;
        }
    }
    sync_cube();
}

/// Returns the row of the stage, and the quad within it, that this unit loads in `round`.
#[cube]
fn locate_quad(round: usize, #[comptime] layout: StageLayout) -> (usize, usize) {
    let index = round * UNITS_PER_CUBE + UNIT_POS as usize;
    (index / comptime!(layout.quads_per_row), index % comptime!(layout.quads_per_row))
}

#[cube]
fn load_chunk<O: Operand>(
    operand: &O,
    first_line: usize,
    k: usize,
    quads: &mut Array<Quad>,
    #[comptime] layout: StageLayout,
) {
    #[unroll]
    for round in 0..comptime!(layout.quads_per_unit) {
        let (row, quad) = locate_quad(round, layout);
        if comptime!(layout.is_k_major) {
            quads[round] = O::load(operand, first_line + row, k + 4 * quad);
        } else {
            quads[round] = O::load(operand, k + row, first_line + 4 * quad);
        }
    }
}

#[cube]
fn stage_chunk<E: Float>(
    quads: &Array<Quad>,
    stage: &mut Shared<[Vector<E, Const<4>>]>,
    #[comptime] layout: StageLayout,
) {
    #[unroll]
    for round in 0..comptime!(layout.quads_per_unit) {
        let (row, quad) = locate_quad(round, layout);
        stage[row * comptime!(layout.pitch) + quad] = Vector::<E, Const<4>>::cast_from(quads[round]);
    }
}

#[cube]
fn sum_line<E: Float>(stage: &Shared<[Vector<E, Const<4>>]>, line: usize, #[comptime] layout: StageLayout) -> f32 {
    let pitch = comptime!(layout.pitch);
    let mut sums = Quad::new(0.0f32);
    if comptime!(layout.is_k_major) {
        for quad in 0..comptime!(layout.quads_per_row) {
            sums += Quad::cast_from(stage[line * pitch + quad]);
        }
        Vector::vector_sum(sums)
    } else {
        for k in 0..comptime!(layout.chunk_size) {
            sums += Quad::cast_from(stage[k * pitch + line / 4]);
        }
        sums.extract_dynamic(line % 4)
    }
}
