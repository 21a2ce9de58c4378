//! Dense matrix products, with the bias and the activation of a layer fused in.
//!
//! The forward pass sums in a fixed order. The backward pass splits a long inner dimension among cubes (split-k), and
//! adds their tiles atomically.

use cubecl::{ir::ElemType, prelude::*};

use super::{
    GpuBuffer, Kernel,
    atomic::{add_atomically, get_cell_type},
    buffer::{UNITS_PER_CUBE, get_cube_dim},
    tile::{
        K_ALIGNMENT, ROW_STEP, StridedMatrix, TILE_PITCH, TILE_SIZE, Tile, TileConfig, allocate_tile, locate_tile,
        multiply_tile, select_precision,
    },
    zeros::allocate_gradient,
};
use crate::{Activation, Precision};

/// Split-k aims at this many cubes, with at least `MIN_SPLIT_LENGTH` values of `k` in each.
const TARGET_CUBE_COUNT: usize = 512;
const MIN_SPLIT_LENGTH: usize = 64;
/// An input's gradient is split only from this inner dimension on.
const MIN_LENGTH_TO_SPLIT: usize = 1024;

/// `left × right`.
#[derive(Debug)]
pub(crate) struct Matmul;

impl Kernel<2> for Matmul {
    type Saved = ([GpuBuffer; 2], TileConfig);

    fn forward(&self, [left, right]: [GpuBuffer; 2]) -> (GpuBuffer, Self::Saved) {
        let config = TileConfig::new(select_precision(left.client()));
        (Product::new(&left, &right, config).compute(), ([left, right], config))
    }

    fn backward(&self, saved: &Self::Saved, gradient: GpuBuffer, needs_gradient: [bool; 2]) -> [Option<GpuBuffer>; 2] {
        let &([ref left, ref right], config) = saved;
        let left_product = Product::new(&gradient, right, TileConfig { transposes_right: true, ..config });
        let right_product = Product::new(left, &gradient, TileConfig { transposes_left: true, ..config });
        [
            needs_gradient[0].then(|| left_product.compute_input_gradient()),
            needs_gradient[1].then(|| right_product.compute_split().0),
        ]
    }
}

/// `activation(input × weightᵀ + bias)`.
#[derive(Debug)]
pub(crate) struct DenseLayer {
    pub activation: Activation,
    /// Whether a backward pass may follow.
    pub is_tracked: bool,
}

impl Kernel<3> for DenseLayer {
    /// The input and the weight, and the activation's derivative at each output.
    type Saved = ([GpuBuffer; 2], Option<GpuBuffer>, Precision);

    fn forward(&self, [input, weight, bias]: [GpuBuffer; 3]) -> (GpuBuffer, Self::Saved) {
        let precision = select_precision(input.client());
        let product =
            Product::new(&input, &weight, TileConfig { transposes_right: true, ..TileConfig::new(precision) });
        let applies_gelu = self.activation == Activation::Gelu;
        let derivatives = (applies_gelu && self.is_tracked).then(|| input.allocate([product.m, product.n]));
        let output = product.compute_with_epilogue(Some(&bias), applies_gelu, derivatives.as_ref());
        (output, ([input, weight], derivatives, precision))
    }

    fn backward(
        &self,
        saved: &Self::Saved,
        mut gradient: GpuBuffer,
        needs_gradient: [bool; 3],
    ) -> [Option<GpuBuffer>; 3] {
        let ([input, weight], derivatives, precision) = saved;
        if let Some(derivatives) = derivatives {
            gradient = GpuBuffer::from_tensor(gradient.to_tensor::<2>() * derivatives.to_tensor());
        }
        let config = TileConfig::new(*precision);
        let weight_config = TileConfig { transposes_left: true, sums_left_rows: true, ..config };
        let (weight_gradient, bias_gradient) = (needs_gradient[1] || needs_gradient[2])
            .then(|| Product::new(&gradient, input, weight_config).compute_split())
            .unzip();
        let input_gradient =
            needs_gradient[0].then(|| Product::new(&gradient, weight, config).compute_input_gradient());
        [input_gradient, weight_gradient, bias_gradient]
    }
}

/// A product of shape `m × k × n`, after the transpositions of its `config`.
struct Product<'a> {
    left: &'a GpuBuffer,
    right: &'a GpuBuffer,
    config: TileConfig,
    m: usize,
    n: usize,
    k: usize,
}

impl<'a> Product<'a> {
    fn new(left: &'a GpuBuffer, right: &'a GpuBuffer, config: TileConfig) -> Self {
        let [left_row_count, left_columns] = left.dims();
        let [right_rows, right_columns] = right.dims();
        let (m, k) =
            if config.transposes_left { (left_columns, left_row_count) } else { (left_row_count, left_columns) };
        Self { left, right, config, m, n: if config.transposes_right { right_rows } else { right_columns }, k }
    }

    fn count_tiles(&self) -> usize {
        self.m.div_ceil(TILE_SIZE) * self.n.div_ceil(TILE_SIZE)
    }

    fn compute(&self) -> GpuBuffer {
        self.compute_with_epilogue(None, false, None)
    }

    fn compute_input_gradient(&self) -> GpuBuffer {
        let needs_split = self.k >= MIN_LENGTH_TO_SPLIT && 2 * self.count_tiles() <= TARGET_CUBE_COUNT;
        if needs_split { self.compute_split().0 } else { self.compute() }
    }

    fn compute_with_epilogue(
        &self,
        bias: Option<&GpuBuffer>,
        applies_gelu: bool,
        derivatives: Option<&GpuBuffer>,
    ) -> GpuBuffer {
        let output = self.left.allocate([self.m, self.n]);
        store_tiles::launch(
            output.client(),
            output.count_cubes(self.count_tiles() * UNITS_PER_CUBE),
            get_cube_dim(),
            self.left.get_vector_size(),
            self.right.get_vector_size(),
            self.left.as_arg(),
            self.right.as_arg(),
            bias.map(GpuBuffer::as_arg).into(),
            output.as_arg(),
            derivatives.map(GpuBuffer::as_arg).into(),
            ShapeLaunch::new(self.m, self.n, self.k, self.k),
            self.config,
            applies_gelu,
        );
        output
    }

    /// Returns the product, and the row sums of the left operand as `[1, m]` if the config requests them.
    fn compute_split(&self) -> (GpuBuffer, GpuBuffer) {
        let split_count = TARGET_CUBE_COUNT.div_ceil(self.count_tiles().max(1));
        let split_length = self.k.div_ceil(split_count).max(MIN_SPLIT_LENGTH).next_multiple_of(K_ALIGNMENT);
        let [output, row_sums] = [[self.m, self.n], [1, self.m]].map(|shape| allocate_gradient(self.left, shape));
        add_tiles::launch(
            output.client(),
            output.count_cubes(self.k.div_ceil(split_length) * self.count_tiles() * UNITS_PER_CUBE),
            get_cube_dim(),
            self.left.get_vector_size(),
            self.right.get_vector_size(),
            self.left.as_arg(),
            self.right.as_arg(),
            output.as_arg(),
            row_sums.as_arg(),
            ShapeLaunch::new(self.m, self.n, self.k, split_length),
            self.config,
            get_cell_type(&output),
        );
        (output, row_sums)
    }
}

#[derive(CubeLaunch, CubeType)]
struct Shape {
    m: usize,
    n: usize,
    k: usize,
    /// The number of values of `k` that one cube sums.
    split_length: usize,
}

/// Computes this cube's tile into `result`. A surplus cube of the launch gets a tile without rows.
#[cube]
fn multiply_cube_tile<L: Size, R: Size>(
    left: &[Vector<f32, L>],
    right: &[Vector<f32, R>],
    shape: &Shape,
    result: &mut Shared<[f32]>,
    #[comptime] config: TileConfig,
) -> Tile {
    let row_tile_count = shape.m.div_ceil(TILE_SIZE);
    let column_tile_count = shape.n.div_ceil(TILE_SIZE);
    let first_row = CUBE_POS / column_tile_count % row_tile_count * TILE_SIZE;
    let unsplit_tile = locate_tile(first_row, CUBE_POS % column_tile_count * TILE_SIZE, shape.m, shape.n, shape.k);
    let split = CUBE_POS / (row_tile_count * column_tile_count);
    let k_start = split * shape.split_length;
    let tile = Tile {
        first_row,
        first_column: unsplit_tile.first_column,
        row_count: select(split == 0 || k_start < shape.k, unsplit_tile.row_count, 0),
        column_count: unsplit_tile.column_count,
        k_start,
        k_end: min(k_start + shape.split_length, shape.k),
    };
    let left = view_matrix::<L>(left, shape.m, shape.k, comptime!(config.transposes_left));
    let right = view_matrix::<R>(right, shape.k, shape.n, comptime!(config.transposes_right));
    multiply_tile::<StridedMatrix<L>, StridedMatrix<R>>(&left, &right, &tile, result, config);
    tile
}

/// Views the storage of an operand that has `row_count` rows and `column_count` columns in the product.
#[cube]
fn view_matrix<'a, N: Size>(
    data: &'a [Vector<f32, N>],
    row_count: usize,
    column_count: usize,
    #[comptime] is_transposed: bool,
) -> StridedMatrix<'a, N> {
    StridedMatrix::<'a, N> {
        data,
        start: 0usize,
        row_count: if is_transposed { column_count } else { row_count },
        column_count: if is_transposed { row_count } else { column_count },
    }
}

/// GELU in its tanh form is `x σ(x (GELU_LINEAR + GELU_CUBIC x²))`.
const GELU_LINEAR: f32 = 1.595_769;
const GELU_CUBIC: f32 = GELU_LINEAR * 0.044_715;

#[cube(launch)]
fn store_tiles<L: Size, R: Size>(
    left: &[Vector<f32, L>],
    right: &[Vector<f32, R>],
    bias: ComptimeOption<&[f32]>,
    output: &mut [f32],
    derivatives: ComptimeOption<&mut [f32]>,
    shape: &Shape,
    #[comptime] config: TileConfig,
    #[comptime] applies_gelu: bool,
) {
    let mut result = allocate_tile();
    let tile = multiply_cube_tile::<L, R>(left, right, shape, &mut result, config);
    let column = UNIT_POS as usize % TILE_SIZE;
    let mut derivatives = derivatives;
    if column < tile.column_count {
        let mut shift = f32::new(0.0f32);
        #[comptime]
        if let ComptimeOption::Some(bias) = bias {
            shift = bias[tile.first_column + column];
        }
        for row in range_stepped(UNIT_POS as usize / TILE_SIZE, tile.row_count, ROW_STEP) {
            let index = (tile.first_row + row) * shape.n + tile.first_column + column;
            let x = result[row * TILE_PITCH + column] + shift;
            if applies_gelu {
                // The exponent is bounded because overflow is undefined in a shader.
                let gate = (min(-x * (x * x * GELU_CUBIC + GELU_LINEAR), 80.0f32).exp() + 1.0f32).recip();
                output[index] = x * gate;
                #[comptime]
                if let ComptimeOption::Some(derivatives) = &mut derivatives {
                    let inner_derivative = x * x * comptime!(3.0 * GELU_CUBIC) + GELU_LINEAR;
                    derivatives[index] = gate + x * (gate - gate * gate) * inner_derivative;
                }
            } else {
                output[index] = x;
            }
        }
    }
}

#[cube(launch)]
#[allow(clippy::collapsible_if, reason = "the outer condition is resolved when the kernel is compiled")]
fn add_tiles<L: Size, R: Size, A: Numeric>(
    left: &[Vector<f32, L>],
    right: &[Vector<f32, R>],
    output: &mut [Atomic<A>],
    row_sums: &mut [Atomic<A>],
    shape: &Shape,
    #[comptime] config: TileConfig,
    #[define(A)] _cell_type: ElemType,
) {
    let mut result = allocate_tile();
    let tile = multiply_cube_tile::<L, R>(left, right, shape, &mut result, config);
    let unit = UNIT_POS as usize;
    let column = UNIT_POS as usize % TILE_SIZE;
    if column < tile.column_count {
        for row in range_stepped(unit / TILE_SIZE, tile.row_count, ROW_STEP) {
            let index = (tile.first_row + row) * shape.n + tile.first_column + column;
            add_atomically::<A>(output, index, result[row * TILE_PITCH + column]);
        }
    }
    if comptime!(config.sums_left_rows) {
        if tile.first_column == 0 && unit < tile.row_count {
            add_atomically::<A>(row_sums, tile.first_row + unit, result[unit * TILE_PITCH + TILE_SIZE]);
        }
    }
}
