//! A warp's part of a tile, summed in registers: by scalar arithmetic or by tensor cores.

use cubecl::{
    cmma::{self, Matrix, MatrixIdent, MatrixLayout},
    prelude::*,
};

use super::{Quad, StageLayout, TILE_PITCH, TileConfig, WARP_COLUMN_COUNT, WARP_ROW_COUNT, WARP_SIZE};
use crate::Precision;

/// The sums of the part of a tile that starts at `warp_row` and `warp_column`.
#[cube]
pub(super) trait Accumulator: CubeType + Sized {
    fn new_zeroed(#[comptime] precision: Precision) -> Self;

    /// Adds the product of two staged chunks.
    fn add_chunk<E: Float>(
        this: &mut Self,
        left: &Shared<[Vector<E, Const<4>>]>,
        right: &Shared<[Vector<E, Const<4>>]>,
        warp_row: usize,
        warp_column: usize,
        #[comptime] config: TileConfig,
    );

    fn store(
        this: &Self,
        result: &mut Shared<[f32]>,
        warp_row: usize,
        warp_column: usize,
        #[comptime] config: TileConfig,
    );
}

/// The units of a warp form a grid of this shape, and each sums 4 × 4 entries.
const LANE_ROW_COUNT: usize = WARP_ROW_COUNT / 4;
const LANE_COLUMN_COUNT: usize = WARP_COLUMN_COUNT / 4;

#[derive(CubeType)]
pub(super) struct ScalarAccumulator {
    sums: Array<f32>,
}

#[cube]
impl Accumulator for ScalarAccumulator {
    fn new_zeroed(#[comptime] _precision: Precision) -> Self {
        let mut sums = Array::<f32>::new(16usize);
        #[unroll]
        for index in 0..16usize {
            sums[index] = 0.0f32;
        }
        ScalarAccumulator { sums }
    }

    fn add_chunk<E: Float>(
        this: &mut Self,
        left: &Shared<[Vector<E, Const<4>>]>,
        right: &Shared<[Vector<E, Const<4>>]>,
        warp_row: usize,
        warp_column: usize,
        #[comptime] config: TileConfig,
    ) {
        let left_layout = comptime!(config.get_stage_layouts()[0]);
        let right_layout = comptime!(config.get_stage_layouts()[1]);
        let (lane_row, lane_column) = locate_lane();
        for k_quad in 0..comptime!(left_layout.chunk_size / 4) {
            let left_block = load_block::<E>(left, warp_row, lane_row, k_quad, LANE_ROW_COUNT, left_layout);
            let right_block = load_block::<E>(right, warp_column, lane_column, k_quad, LANE_COLUMN_COUNT, right_layout);
            #[unroll]
            for row in 0..4usize {
                #[unroll]
                for column in 0..4usize {
                    let mut sum = this.sums[4 * row + column];
                    #[unroll]
                    for k in 0..4usize {
                        sum = fma(left_block[4 * row + k], right_block[4 * column + k], sum);
                    }
                    this.sums[4 * row + column] = sum;
                }
            }
        }
    }

    fn store(
        this: &Self,
        result: &mut Shared<[f32]>,
        warp_row: usize,
        warp_column: usize,
        #[comptime] config: TileConfig,
    ) {
        let left_layout = comptime!(config.get_stage_layouts()[0]);
        let right_layout = comptime!(config.get_stage_layouts()[1]);
        let (lane_row, lane_column) = locate_lane();
        #[unroll]
        for index in 0..16usize {
            let row = warp_row + get_line(lane_row, index / 4, LANE_ROW_COUNT, left_layout);
            let column = warp_column + get_line(lane_column, index % 4, LANE_COLUMN_COUNT, right_layout);
            result[row * TILE_PITCH + column] = this.sums[index];
        }
    }
}

/// Returns this unit's row and column in the grid of its warp.
#[cube]
fn locate_lane() -> (usize, usize) {
    let lane = UNIT_POS as usize % WARP_SIZE;
    (lane / LANE_COLUMN_COUNT, lane % LANE_COLUMN_COUNT)
}

/// Returns line `index` of the four that a lane owns. They are interleaved in a `k`-major stage, which avoids bank
/// conflicts, and adjacent otherwise, so that they form a quad.
#[cube]
fn get_line(lane: usize, index: usize, #[comptime] lane_count: usize, #[comptime] layout: StageLayout) -> usize {
    if comptime!(layout.is_k_major) { lane + index * lane_count } else { 4 * lane + index }
}

/// Loads a lane's four lines at four values of `k`, line by line.
#[cube]
fn load_block<E: Float>(
    stage: &Shared<[Vector<E, Const<4>>]>,
    first_line: usize,
    lane: usize,
    k_quad: usize,
    #[comptime] lane_count: usize,
    #[comptime] layout: StageLayout,
) -> Array<f32> {
    let pitch = comptime!(layout.pitch);
    let mut block = Array::<f32>::new(16usize);
    #[unroll]
    for major in 0..4usize {
        let index = if comptime!(layout.is_k_major) {
            (first_line + get_line(lane, major, lane_count, layout)) * pitch + k_quad
        } else {
            (4 * k_quad + major) * pitch + first_line / 4 + lane
        };
        let quad = Quad::cast_from(stage[index]);
        #[unroll]
        for minor in 0..4usize {
            block[comptime!(if layout.is_k_major { 4 * major + minor } else { 4 * minor + major })] =
                quad.extract(minor);
        }
    }
    block
}

/// The rows and the columns of a tensor core's fragment.
const FRAGMENT_SIZE: usize = 16;

/// Returns the number of values of `k` in a fragment.
fn get_fragment_depth(precision: Precision) -> usize {
    if precision == Precision::Tf32 { 8 } else { 16 }
}

/// Two fragments side by side.
#[derive(CubeType)]
pub(super) struct TensorCoreAccumulator {
    fragments: Sequence<Matrix<f32>>,
}

#[cube]
impl Accumulator for TensorCoreAccumulator {
    fn new_zeroed(#[comptime] precision: Precision) -> Self {
        let mut fragments = Sequence::new();
        #[unroll]
        for _ in 0..comptime!(WARP_COLUMN_COUNT / FRAGMENT_SIZE) {
            fragments.push(Matrix::<f32>::from_value(
                MatrixIdent::Accumulator,
                FRAGMENT_SIZE,
                FRAGMENT_SIZE,
                comptime!(get_fragment_depth(precision)),
                MatrixLayout::Undefined,
                0.0f32,
            ));
        }
        TensorCoreAccumulator { fragments }
    }

    fn add_chunk<E: Float>(
        this: &mut Self,
        left: &Shared<[Vector<E, Const<4>>]>,
        right: &Shared<[Vector<E, Const<4>>]>,
        warp_row: usize,
        warp_column: usize,
        #[comptime] config: TileConfig,
    ) {
        let left_layout = comptime!(config.get_stage_layouts()[0]);
        let right_layout = comptime!(config.get_stage_layouts()[1]);
        let depth = comptime!(get_fragment_depth(config.precision));
        #[unroll]
        for step in 0..comptime!(left_layout.chunk_size / depth) {
            let left_fragment = load_fragment::<E>(left, warp_row, step * depth, MatrixIdent::A, depth, left_layout);
            #[unroll]
            for index in 0..comptime!(WARP_COLUMN_COUNT / FRAGMENT_SIZE) {
                let column = warp_column + index * FRAGMENT_SIZE;
                let right_fragment =
                    load_fragment::<E>(right, column, step * depth, MatrixIdent::B, depth, right_layout);
                let sums = this.fragments.index(index);
                cmma::execute(&left_fragment, &right_fragment, sums, sums);
            }
        }
    }

    fn store(
        this: &Self,
        result: &mut Shared<[f32]>,
        warp_row: usize,
        warp_column: usize,
        #[comptime] _config: TileConfig,
    ) {
        #[unroll]
        for index in 0..comptime!(WARP_COLUMN_COUNT / FRAGMENT_SIZE) {
            let start = warp_row * TILE_PITCH + warp_column + index * FRAGMENT_SIZE;
            let end = result.len();
            let pitch = comptime!(TILE_PITCH as u32);
            cmma::store(&mut result[start..end], this.fragments.index(index), pitch, MatrixLayout::RowMajor);
        }
    }
}

#[cube]
fn load_fragment<E: Float>(
    stage: &Shared<[Vector<E, Const<4>>]>,
    first_line: usize,
    k: usize,
    #[comptime] operand: MatrixIdent,
    #[comptime] depth: usize,
    #[comptime] layout: StageLayout,
) -> Matrix<E> {
    let pitch = comptime!(layout.pitch);
    let order = comptime!(match layout.is_k_major == (operand == MatrixIdent::A) {
        true => MatrixLayout::RowMajor,
        false => MatrixLayout::ColMajor,
    });
    let start = if comptime!(layout.is_k_major) { first_line * pitch + k / 4 } else { k * pitch + first_line / 4 };
    // SAFETY: the next statement initialises it.
    let mut fragment = unsafe { Matrix::<E>::uninitialized(operand, FRAGMENT_SIZE, FRAGMENT_SIZE, depth, order) };
    cmma::load(&mut fragment, &stage[start..stage.len()], comptime!(4 * pitch as u32));
    fragment
}
