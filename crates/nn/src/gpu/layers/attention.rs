//! Self-attention within small groups of rows. A unit takes one head of one row.
//!
//! A row of `projected` is a query, a key and a value, each with `head_count` heads of `vector_count` SIMD vectors.
//! Each unit has `max_group_size` slots for its attention weights.

use cubecl::prelude::*;

use crate::{
    Groups,
    gpu::{GpuBuffer, Kernel, get_cube_dim},
};

const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

#[derive(Debug)]
pub(crate) struct Attention {
    pub groups: Groups,
    pub head_count: usize,
}

#[derive(CubeLaunch, CubeType)]
struct Sizes {
    head_count: usize,
    vector_count: usize,
    max_group_size: usize,
    scale: f32,
}

impl Attention {
    /// Returns the SIMD vector size, and the other sizes of a launch.
    fn get_sizes(&self, projected: &GpuBuffer) -> (usize, SizesLaunch) {
        let head_dim = projected.dims::<2>()[1] / (3 * self.head_count);
        let vector_size = if head_dim.is_multiple_of(4) { 4 } else { 1 };
        let scale = (head_dim as f32).sqrt().recip();
        (vector_size, SizesLaunch::new(self.head_count, head_dim / vector_size, self.groups.max_size(), scale))
    }
}

impl Kernel<1> for Attention {
    /// The input, the first row and the size of each row's group, and the weights.
    type Saved = [GpuBuffer; 3];

    fn forward(&self, [projected]: [GpuBuffer; 1]) -> (GpuBuffer, Self::Saved) {
        let [row_count, width] = projected.dims();
        let (vector_size, sizes) = self.get_sizes(&projected);
        let groups = self.groups.iter().flat_map(|rows| [rows.start as u32, rows.len() as u32].repeat(rows.len()));
        let groups = projected.upload(groups.collect());
        let [out, weights] =
            [width / 3, self.head_count * self.groups.max_size()].map(|width| projected.allocate([row_count, width]));
        let cube_count = out.count_cubes(row_count * self.head_count);
        compute_attention::launch(
            out.client(),
            cube_count,
            get_cube_dim(),
            vector_size,
            groups.as_arg(),
            projected.as_arg(),
            weights.as_arg(),
            out.as_arg(),
            sizes,
        );
        (out, [projected, groups, weights])
    }

    fn backward(
        &self,
        [projected, groups, weights]: &Self::Saved,
        gradient: GpuBuffer,
        _: [bool; 1],
    ) -> [Option<GpuBuffer>; 1] {
        let [score_gradients, out] = [weights, projected].map(|buffer| buffer.allocate(buffer.dims::<2>()));
        let unit_count = self.groups.row_count() * self.head_count;
        let (vector_size, sizes) = self.get_sizes(projected);
        compute_score_gradients::launch(
            out.client(),
            out.count_cubes(unit_count),
            get_cube_dim(),
            vector_size,
            groups.as_arg(),
            projected.as_arg(),
            weights.as_arg(),
            gradient.as_arg(),
            score_gradients.as_arg(),
            sizes,
        );
        compute_input_gradients::launch(
            out.client(),
            out.count_cubes(unit_count),
            get_cube_dim(),
            vector_size,
            groups.as_arg(),
            projected.as_arg(),
            weights.as_arg(),
            score_gradients.as_arg(),
            gradient.as_arg(),
            out.as_arg(),
            self.get_sizes(projected).1,
        );
        [Some(out)]
    }
}

/// Returns the offset of this unit's head in the query, key or value of `row`.
#[cube]
fn locate_head(sizes: &Sizes, row: usize, #[comptime] projection: usize) -> usize {
    ((3 * row + projection) * sizes.head_count + ABSOLUTE_POS % sizes.head_count) * sizes.vector_count
}

#[cube]
fn compute_dot<N: Size>(
    left: &[Vector<f32, N>],
    left_start: usize,
    right: &[Vector<f32, N>],
    right_start: usize,
    vector_count: usize,
) -> f32 {
    let mut total = Vector::<f32, N>::new(0.0f32);
    for k in 0..vector_count {
        total += left[left_start + k] * right[right_start + k];
    }
    Vector::vector_sum(total)
}

#[cube(launch)]
fn compute_attention<N: Size>(
    groups: &[u32],
    projected: &[Vector<f32, N>],
    weights: &mut [f32],
    out: &mut [Vector<f32, N>],
    sizes: &Sizes,
) {
    let row = ABSOLUTE_POS / sizes.head_count;
    let weights_start = ABSOLUTE_POS * sizes.max_group_size;
    if 2 * row < groups.len() {
        let first_row = groups[2 * row] as usize;
        let group_size = groups[2 * row + 1] as usize;
        let mut max_score = f32::new(-3e38f32);
        for j in 0..group_size {
            let query = locate_head(sizes, row, QUERY);
            let key = locate_head(sizes, first_row + j, KEY);
            let score = compute_dot::<N>(projected, query, projected, key, sizes.vector_count) * sizes.scale;
            weights[weights_start + j] = score;
            max_score = max(max_score, score);
        }
        let mut total = f32::new(0.0f32);
        for j in 0..group_size {
            total += (weights[weights_start + j] - max_score).exp();
        }
        for j in 0..group_size {
            weights[weights_start + j] = (weights[weights_start + j] - max_score).exp() / total;
        }
        for k in 0..sizes.vector_count {
            let mut attended = Vector::<f32, N>::new(0.0f32);
            for j in 0..group_size {
                attended +=
                    Vector::new(weights[weights_start + j]) * projected[locate_head(sizes, first_row + j, VALUE) + k];
            }
            out[ABSOLUTE_POS * sizes.vector_count + k] = attended;
        }
    }
}

/// Computes the gradient of each product of a query and a key.
#[cube(launch)]
fn compute_score_gradients<N: Size>(
    groups: &[u32],
    projected: &[Vector<f32, N>],
    weights: &[f32],
    gradient: &[Vector<f32, N>],
    score_gradients: &mut [f32],
    sizes: &Sizes,
) {
    let row = ABSOLUTE_POS / sizes.head_count;
    let weights_start = ABSOLUTE_POS * sizes.max_group_size;
    if 2 * row < groups.len() {
        let first_row = groups[2 * row] as usize;
        let group_size = groups[2 * row + 1] as usize;
        let mut mean = f32::new(0.0f32);
        for j in 0..group_size {
            let value = locate_head(sizes, first_row + j, VALUE);
            let weight_gradient =
                compute_dot::<N>(gradient, ABSOLUTE_POS * sizes.vector_count, projected, value, sizes.vector_count);
            score_gradients[weights_start + j] = weight_gradient;
            mean += weights[weights_start + j] * weight_gradient;
        }
        for j in 0..group_size {
            score_gradients[weights_start + j] =
                weights[weights_start + j] * (score_gradients[weights_start + j] - mean) * sizes.scale;
        }
    }
}

#[cube(launch)]
fn compute_input_gradients<N: Size>(
    groups: &[u32],
    projected: &[Vector<f32, N>],
    weights: &[f32],
    score_gradients: &[f32],
    gradient: &[Vector<f32, N>],
    out: &mut [Vector<f32, N>],
    sizes: &Sizes,
) {
    let row = ABSOLUTE_POS / sizes.head_count;
    let head = ABSOLUTE_POS % sizes.head_count;
    if 2 * row < groups.len() {
        let first_row = groups[2 * row] as usize;
        let group_size = groups[2 * row + 1] as usize;
        for k in 0..sizes.vector_count {
            let mut query_gradient = Vector::<f32, N>::new(0.0f32);
            let mut key_gradient = Vector::<f32, N>::new(0.0f32);
            let mut value_gradient = Vector::<f32, N>::new(0.0f32);
            for j in 0..group_size {
                // The unit of the other row, and the index of its attention weight for this row.
                let other_unit = (first_row + j) * sizes.head_count + head;
                let reverse_index = other_unit * sizes.max_group_size + row - first_row;
                let score_gradient = score_gradients[ABSOLUTE_POS * sizes.max_group_size + j];
                query_gradient += Vector::new(score_gradient) * projected[locate_head(sizes, first_row + j, KEY) + k];
                key_gradient += Vector::new(score_gradients[reverse_index])
                    * projected[locate_head(sizes, first_row + j, QUERY) + k];
                value_gradient += Vector::new(weights[reverse_index]) * gradient[other_unit * sizes.vector_count + k];
            }
            out[locate_head(sizes, row, QUERY) + k] = query_gradient;
            out[locate_head(sizes, row, KEY) + k] = key_gradient;
            out[locate_head(sizes, row, VALUE) + k] = value_gradient;
        }
    }
}
