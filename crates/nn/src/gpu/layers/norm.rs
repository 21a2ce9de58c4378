//! Layer normalisation of a sum. A group of units takes a row.

use cubecl::{ir::ElemType, prelude::*};

use crate::gpu::{
    GpuBuffer, Kernel,
    atomic::{add_atomically, get_cell_type},
    buffer::{UNITS_PER_CUBE, get_cube_dim},
    reduce::{GROUP_SIZE, GROUPS_PER_CUBE, locate_in_row, sum_over_group},
    zeros::allocate_gradient,
};

/// The field is the epsilon that is added to the variance.
#[derive(Debug)]
pub(crate) struct ResidualNormKernel(pub f32);

impl Kernel<3> for ResidualNormKernel {
    /// The normalised rows, the reciprocal of each row's standard deviation, and the gain and the bias.
    type Saved = [GpuBuffer; 3];

    fn forward(&self, [first, second, scale]: [GpuBuffer; 3]) -> (GpuBuffer, Self::Saved) {
        let [row_count, dim] = first.dims();
        let [output, normalised, reciprocals] = [dim, dim, 1].map(|width| first.allocate([row_count, width]));
        normalise_rows::launch(
            output.client(),
            output.count_cubes(row_count * GROUP_SIZE),
            get_cube_dim(),
            first.as_arg(),
            second.as_arg(),
            scale.as_arg(),
            normalised.as_arg(),
            reciprocals.as_arg(),
            output.as_arg(),
            dim,
            self.0,
        );
        (output, [normalised, reciprocals, scale])
    }

    fn backward(&self, saved: &Self::Saved, gradient: GpuBuffer, _: [bool; 3]) -> [Option<GpuBuffer>; 3] {
        let [normalised, reciprocals, scale] = saved;
        let [row_count, dim] = normalised.dims();
        let sum_gradient = scale.allocate([row_count, dim]);
        let scale_gradient = allocate_gradient(scale, [2, dim]);
        compute_norm_gradients::launch(
            scale.client(),
            scale.count_cubes(row_count * GROUP_SIZE),
            get_cube_dim(),
            normalised.as_arg(),
            reciprocals.as_arg(),
            scale.as_arg(),
            gradient.as_arg(),
            sum_gradient.as_arg(),
            scale_gradient.as_arg(),
            dim,
            get_cell_type(scale),
        );
        [sum_gradient.clone(), sum_gradient, scale_gradient].map(Some)
    }
}

#[cube(launch)]
fn normalise_rows(
    first: &[f32],
    second: &[f32],
    scale: &[f32],
    normalised: &mut [f32],
    reciprocals: &mut [f32],
    output: &mut [f32],
    dim: usize,
    epsilon: f32,
) {
    let (row, lane) = locate_in_row();
    let start = row * dim;
    let column_count = select(row < reciprocals.len(), dim, 0);
    let mut total = f32::new(0.0f32);
    for column in range_stepped(lane, column_count, GROUP_SIZE) {
        total += first[start + column] + second[start + column];
    }
    let mean = sum_over_group(total) / f32::cast_from(dim);
    let mut squares = f32::new(0.0f32);
    for column in range_stepped(lane, column_count, GROUP_SIZE) {
        let centred = first[start + column] + second[start + column] - mean;
        squares += centred * centred;
    }
    let reciprocal = (sum_over_group(squares) / f32::cast_from(dim) + epsilon).sqrt().recip();
    if lane == 0 && column_count > 0 {
        reciprocals[row] = reciprocal;
    }
    for column in range_stepped(lane, column_count, GROUP_SIZE) {
        let value = (first[start + column] + second[start + column] - mean) * reciprocal;
        normalised[start + column] = value;
        output[start + column] = value * scale[column] + scale[dim + column];
    }
}

/// With `x` a normalised row and `g` its gradient, the sum's is `(g − mean(g) − x mean(g ⊙ x)) / deviation`.
#[cube(launch)]
fn compute_norm_gradients<A: Numeric>(
    normalised: &[f32],
    reciprocals: &[f32],
    scale: &[f32],
    gradient: &[f32],
    sum_gradient: &mut [f32],
    scale_gradient: &mut [Atomic<A>],
    dim: usize,
    #[define(A)] _cell_type: ElemType,
) {
    let (row, lane) = locate_in_row();
    let start = row * dim;
    let column_count = select(row < reciprocals.len(), dim, 0);
    let mut total = f32::new(0.0f32);
    let mut projection = f32::new(0.0f32);
    for column in range_stepped(lane, column_count, GROUP_SIZE) {
        total += gradient[start + column] * scale[column];
        projection += gradient[start + column] * scale[column] * normalised[start + column];
    }
    let mean = sum_over_group(total) / f32::cast_from(dim);
    let projection = sum_over_group(projection) / f32::cast_from(dim);
    for column in range_stepped(lane, column_count, GROUP_SIZE) {
        let centred = gradient[start + column] * scale[column] - mean;
        sum_gradient[start + column] = (centred - normalised[start + column] * projection) * reciprocals[row];
    }

    // The gain's and the bias's gradients, summed over the cube's rows first.
    let first_row = CUBE_POS * GROUPS_PER_CUBE;
    for index in range_stepped(UNIT_POS as usize, 2 * dim, UNITS_PER_CUBE) {
        let mut sum = f32::new(0.0f32);
        for row in first_row..min(first_row + GROUPS_PER_CUBE, reciprocals.len()) {
            let entry = row * dim + index % dim;
            sum += gradient[entry] * select(index < dim, normalised[entry], 1.0f32);
        }
        add_atomically::<A>(scale_gradient, index, sum);
    }
}
