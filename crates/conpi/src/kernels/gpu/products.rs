//! The matrix products of the interactions, which read their operands' rows directly from the tables.
//!
//! The first context has `m` members with values `A` and keys `K`; the second has `n`, with values `B`. Each context's
//! rows are multiplied by its scale. The output's gradient is split as `[gₗ ; gᵣ ; gₕ]`.

use cubecl::{ir::ElemType, prelude::*};
use pairlink_nn::gpu::{
    UNITS_PER_CUBE, add_atomically,
    reduce::sum_over_cube,
    tile::{
        Operand, Quad, ROW_STEP, StridedMatrix, TILE_PITCH, TILE_SIZE, TileConfig, allocate_tile, load_quad,
        locate_tile, multiply_tile,
    },
};

use super::header::{HEADER_LENGTH, PairHeader, read_pair_header};

/// Computes `S = K Bᵀ`. Each cube processes one pair.
#[cube(launch)]
pub(super) fn compute_scores<N: Size>(
    headers: &[u32],
    rows: &[u32],
    values: &[Vector<f32, N>],
    keys: &[Vector<f32, N>],
    scores: &mut [f32],
    dim: usize,
    #[comptime] config: TileConfig,
) {
    let pair = read_pair_header(headers, CUBE_POS);
    let left = gather_context::<N>(keys, rows, pair.first_offset, pair.m, dim);
    let right = gather_context::<N>(values, rows, pair.second_offset, pair.n, dim);
    let mut result = allocate_tile();
    let column = UNIT_POS as usize % TILE_SIZE;
    for first_row in range_stepped(0, pair.m, TILE_SIZE) {
        for first_column in range_stepped(0, pair.n, TILE_SIZE) {
            let tile = locate_tile(first_row, first_column, pair.m, pair.n, dim);
            multiply_tile::<GatheredMatrix<N>, GatheredMatrix<N>>(&left, &right, &tile, &mut result, config);
            if column < tile.column_count {
                for row in range_stepped(UNIT_POS as usize / TILE_SIZE, tile.row_count, ROW_STEP) {
                    scores[pair.entry_offset + (first_row + row) * pair.n + first_column + column] =
                        result[row * TILE_PITCH + column] * pair.scale_a * pair.scale_b;
                }
            }
        }
    }
}

/// Computes `z = Σᵢ [Aᵢ Σⱼ βᵢⱼ ; (β B)ᵢ ; Aᵢ ⊙ (β B)ᵢ]`. Each cube processes one pair and one tile of columns.
/// `scalar_values` is the same buffer as `values`.
#[cube(launch)]
pub(super) fn pool_contexts<N: Size>(
    headers: &[u32],
    rows: &[u32],
    values: &[Vector<f32, N>],
    scalar_values: &[f32],
    attention: &[Vector<f32, Const<1>>],
    output: &mut [f32],
    dim: usize,
    #[comptime] config: TileConfig,
) {
    let (pair_index, first_column) = locate_column_tile(dim);
    let pair = read_pair_header(headers, pair_index);
    let left = view_entries::<Const<1>>(attention, &pair);
    let right = gather_context::<N>(values, rows, pair.second_offset, pair.n, dim);
    let row_group = UNIT_POS as usize / TILE_SIZE;
    let column = UNIT_POS as usize % TILE_SIZE;
    let mut result = allocate_tile();
    let mut first_sum = f32::new(0.0f32);
    let mut second_sum = f32::new(0.0f32);
    let mut product_sum = f32::new(0.0f32);
    for first_row in range_stepped(0, pair.m, TILE_SIZE) {
        let tile = locate_tile(first_row, first_column, pair.m, dim, pair.n);
        multiply_tile::<StridedMatrix<Const<1>>, GatheredMatrix<N>>(&left, &right, &tile, &mut result, config);
        if column < tile.column_count {
            for row in range_stepped(row_group, tile.row_count, ROW_STEP) {
                let table_row = rows[pair.first_offset + first_row + row] as usize;
                let value = scalar_values[table_row * dim + first_column + column] * pair.scale_a;
                let attended = result[row * TILE_PITCH + column] * pair.scale_b;
                first_sum += value * result[row * TILE_PITCH + TILE_SIZE];
                second_sum += attended;
                product_sum += value * attended;
            }
        }
    }
    // Row `part × ROW_STEP + row_group` of the tile takes one row group's sum of one part of `z`.
    sync_cube();
    result[row_group * TILE_PITCH + column] = first_sum;
    result[(ROW_STEP + row_group) * TILE_PITCH + column] = second_sum;
    result[(2 * ROW_STEP + row_group) * TILE_PITCH + column] = product_sum;
    sync_cube();
    let part = row_group;
    if part < 3 && first_column + column < dim && pair_index * HEADER_LENGTH < headers.len() {
        let mut total = f32::new(0.0f32);
        for row in part * ROW_STEP..(part + 1) * ROW_STEP {
            total += result[row * TILE_PITCH + column];
        }
        output[(3 * pair_index + part) * dim + first_column + column] = total;
    }
}

/// Computes `dSᵢⱼ = βᵢⱼ (dβᵢⱼ − Σ β dβ)`, where `dβᵢⱼ = (Aᵢ ⊙ gₕ + gᵣ) · Bⱼ + Aᵢ · gₗ`. Each cube processes one pair.
#[cube(launch)]
pub(super) fn compute_score_gradients<N: Size>(
    headers: &[u32],
    rows: &[u32],
    values: &[Vector<f32, N>],
    attention: &[f32],
    gradient: &[Vector<f32, N>],
    score_gradients: &mut [f32],
    dim: usize,
    #[comptime] config: TileConfig,
) {
    let pair = read_pair_header(headers, CUBE_POS);
    let unit = UNIT_POS as usize;
    let gradient_start = 3 * CUBE_POS * dim;
    let first_context = gather_context::<N>(values, rows, pair.first_offset, pair.m, dim);
    let left = transform_context::<N>(first_context, pair.scale_a, gradient, CUBE_POS, 1usize, true);
    let right = gather_context::<N>(values, rows, pair.second_offset, pair.n, dim);
    let mut result = allocate_tile();
    let column = unit % TILE_SIZE;
    // `Aᵢ · gₗ` for each row of a tile, in `ROW_STEP` partial sums.
    let mut row_terms = Shared::<[f32]>::new_slice(UNITS_PER_CUBE);
    let mut mean = f32::new(0.0f32);
    for first_row in range_stepped(0, pair.m, TILE_SIZE) {
        let mut products = Quad::new(0.0f32);
        for k in range_stepped(unit % ROW_STEP * 4, dim, comptime!(4 * ROW_STEP)) {
            products += GatheredMatrix::<N>::load(&left.context, first_row + unit / ROW_STEP, k)
                * load_quad::<N>(gradient, gradient_start, k, dim);
        }
        sync_cube();
        row_terms[unit] = Vector::vector_sum(products) * pair.scale_a;
        for first_column in range_stepped(0, pair.n, TILE_SIZE) {
            let tile = locate_tile(first_row, first_column, pair.m, pair.n, dim);
            multiply_tile::<AffineContext<N>, GatheredMatrix<N>>(&left, &right, &tile, &mut result, config);
            if column < tile.column_count {
                for row in range_stepped(unit / TILE_SIZE, tile.row_count, ROW_STEP) {
                    let mut attention_gradient = result[row * TILE_PITCH + column] * pair.scale_b;
                    #[unroll]
                    for part in 0..ROW_STEP {
                        attention_gradient += row_terms[row * ROW_STEP + part];
                    }
                    let index = pair.entry_offset + (first_row + row) * pair.n + first_column + column;
                    score_gradients[index] = attention_gradient;
                    mean += attention[index] * attention_gradient;
                }
            }
        }
    }
    sync_storage();
    sync_cube();
    let mean = sum_over_cube(mean);
    for index in range_stepped(pair.entry_offset + unit, pair.entry_offset + pair.m * pair.n, UNITS_PER_CUBE) {
        score_gradients[index] = attention[index] * (score_gradients[index] - mean);
    }
}

/// Adds one of the four terms of the tables' gradients to the rows of `table_gradient`:
///
/// ```text
///                  is_affine            otherwise
/// not transposed    dA = β (B ⊙ gₕ + gₗ)   dK = dS B
/// transposed       dB = βᵀ (A ⊙ gₕ + gᵣ)  dB = dSᵀ K
/// ```
///
/// `weights` is `β` or `dS`, and `table` holds the right operand. Each cube processes one pair and one tile of columns.
#[cube(launch)]
pub(super) fn add_table_gradient<N: Size, A: Numeric>(
    headers: &[u32],
    rows: &[u32],
    weights: &[Vector<f32, Const<1>>],
    table: &[Vector<f32, N>],
    gradient: &[Vector<f32, N>],
    table_gradient: &mut [Atomic<A>],
    dim: usize,
    is_affine: u32,
    #[comptime] config: TileConfig,
    #[define(A)] _cell_type: ElemType,
) {
    let (pair_index, first_column) = locate_column_tile(dim);
    let pair = read_pair_header(headers, pair_index);
    let is_transposed = comptime!(config.transposes_left);
    let (output_start, output_count, output_scale) = if is_transposed {
        (pair.second_offset, pair.n, pair.scale_b)
    } else {
        (pair.first_offset, pair.m, pair.scale_a)
    };
    let (input_start, input_count, input_scale) = if is_transposed {
        (pair.first_offset, pair.m, pair.scale_a)
    } else {
        (pair.second_offset, pair.n, pair.scale_b)
    };
    let left = view_entries::<Const<1>>(weights, &pair);
    let input = gather_context::<N>(table, rows, input_start, input_count, dim);
    let shift_part = comptime!(usize::from(is_transposed));
    let right = transform_context::<N>(input, input_scale, gradient, pair_index, shift_part, is_affine != 0);
    let mut result = allocate_tile();
    let column = UNIT_POS as usize % TILE_SIZE;
    for first_row in range_stepped(0, output_count, TILE_SIZE) {
        let tile = locate_tile(first_row, first_column, output_count, dim, input_count);
        multiply_tile::<StridedMatrix<Const<1>>, AffineContext<N>>(&left, &right, &tile, &mut result, config);
        if column < tile.column_count {
            for row in range_stepped(UNIT_POS as usize / TILE_SIZE, tile.row_count, ROW_STEP) {
                let index = rows[output_start + first_row + row] as usize * dim + first_column + column;
                add_atomically::<A>(table_gradient, index, result[row * TILE_PITCH + column] * output_scale);
            }
        }
    }
}

/// Returns this cube's pair and first column, in a launch with a cube for each tile of `dim` columns of each pair.
#[cube]
fn locate_column_tile(dim: usize) -> (usize, usize) {
    let tile_count = dim.div_ceil(TILE_SIZE);
    (CUBE_POS / tile_count, CUBE_POS % tile_count * TILE_SIZE)
}

/// The rows of `table` at `row_count` entries of `indices`, from `first_index` on.
#[derive(CubeType)]
struct GatheredMatrix<'a, N: Size> {
    pub table: &'a [Vector<f32, N>],
    pub indices: &'a [u32],
    pub first_index: usize,
    pub row_count: usize,
    pub column_count: usize,
}

#[cube]
impl<'a, N: Size> Operand for GatheredMatrix<'a, N> {
    fn load(this: &Self, row: usize, column: usize) -> Quad {
        let mut quad = Quad::new(0.0f32);
        if row < this.row_count {
            let row_start = this.indices[this.first_index + row] as usize * this.column_count;
            quad = load_quad::<N>(this.table, row_start, column, this.column_count);
        }
        quad
    }
}

#[cube]
fn gather_context<'a, N: Size>(
    table: &'a [Vector<f32, N>],
    indices: &'a [u32],
    first_index: usize,
    row_count: usize,
    column_count: usize,
) -> GatheredMatrix<'a, N> {
    GatheredMatrix::<'a, N> { table, indices, first_index, row_count, column_count }
}

/// Views a pair's `m × n` entries.
#[cube]
fn view_entries<'a, N: Size>(data: &'a [Vector<f32, N>], pair: &PairHeader) -> StridedMatrix<'a, N> {
    StridedMatrix::<'a, N> { data, start: pair.entry_offset, row_count: pair.m, column_count: pair.n }
}

/// A context's rows times `scale`; and if `is_affine`, times one row of `gradient` plus another.
#[derive(CubeType)]
struct AffineContext<'a, N: Size> {
    context: GatheredMatrix<'a, N>,
    scale: f32,
    gradient: &'a [Vector<f32, N>],
    factor_start: usize,
    shift_start: usize,
    is_affine: bool,
}

/// The factor is `gₕ` of the pair, and the shift is `gₗ` if `shift_part` is 0 and `gᵣ` if it is 1.
#[cube]
fn transform_context<'a, N: Size>(
    context: GatheredMatrix<'a, N>,
    scale: f32,
    gradient: &'a [Vector<f32, N>],
    pair_index: usize,
    shift_part: usize,
    is_affine: bool,
) -> AffineContext<'a, N> {
    let factor_start = (3 * pair_index + 2) * context.column_count;
    let shift_start = (3 * pair_index + shift_part) * context.column_count;
    AffineContext::<'a, N> { context, scale, gradient, factor_start, shift_start, is_affine }
}

#[cube]
impl<'a, N: Size> Operand for AffineContext<'a, N> {
    fn load(this: &Self, row: usize, column: usize) -> Quad {
        let mut quad = GatheredMatrix::<N>::load(&this.context, row, column) * Quad::new(this.scale);
        if this.is_affine && row < this.context.row_count {
            quad = quad * load_quad::<N>(this.gradient, this.factor_start, column, this.context.column_count)
                + load_quad::<N>(this.gradient, this.shift_start, column, this.context.column_count);
        }
        quad
    }
}
