//! Sparse Adam on a table that stays on a GPU.

use burn::tensor::Tensor;
use cubecl::prelude::*;
use pairlink_graph::NodeId;

use super::{DeviceRows, GpuBuffer, buffer::get_cube_dim, rows::UNUSED_ROW};
use crate::adam::{BETA_1, BETA_2, EPSILON, correct_learning_rate};

/// Node vectors that stay on the device, with Adam's moments from the first step on.
pub(crate) struct DeviceTable {
    values: GpuBuffer,
    moments: Option<[GpuBuffer; 2]>,
    step_count: i32,
    /// The most recently gathered rows.
    rows: GpuBuffer,
    /// Whether `rows` lists every row, in order.
    has_all_rows: bool,
}

impl DeviceTable {
    pub fn new(vectors: Tensor<2>) -> Self {
        let values = GpuBuffer::from_tensor(vectors);
        Self { rows: values.upload(Vec::new()), values, moments: None, step_count: 0, has_all_rows: false }
    }

    /// Returns the vectors of `nodes`, `[nodes, d]`.
    pub fn gather(&mut self, nodes: &[NodeId]) -> Tensor<2> {
        let [node_count, _] = self.values.dims();
        assert!(
            nodes.last().is_none_or(|last| last.index() < node_count),
            "a node index is out of range for {node_count} vectors"
        );
        // A full-batch method uploads its row indices only once.
        if nodes.len() < node_count || !self.has_all_rows {
            self.rows = self.values.upload(nodes.iter().map(|node| node.0).collect());
        }
        self.has_all_rows = nodes.len() == node_count;
        if self.has_all_rows { self.to_tensor() } else { self.copy_selected_rows() }
    }

    /// Returns the vectors of `rows`, with arbitrary finite values in the unused ones.
    pub fn gather_on_device(&mut self, rows: &DeviceRows) -> Tensor<2> {
        let [node_count, _] = self.values.dims();
        assert_eq!(rows.node_count, node_count, "the rows were selected for a table of another size");
        (self.rows, self.has_all_rows) = (rows.nodes.clone(), false);
        if rows.is_whole_table { self.to_tensor() } else { self.copy_selected_rows() }
    }

    fn copy_selected_rows(&self) -> Tensor<2> {
        let [_, dim] = self.values.dims();
        let out = self.values.allocate([self.rows.len(), dim]);
        let values = self.values.as_arg();
        copy_rows::launch(
            out.client(),
            out.count_cubes(out.len()),
            get_cube_dim(),
            values,
            self.rows.as_arg(),
            out.as_arg(),
            dim,
        );
        out.to_tensor()
    }

    /// Applies one Adam update to the most recently gathered rows, which are distinct.
    pub fn step(&mut self, gradient: Tensor<2>, learning_rate: f32) {
        self.step_count = self.step_count.saturating_add(1);
        let gradient = GpuBuffer::from_tensor(gradient);
        let values = &self.values;
        let [first_moment, second_moment] =
            self.moments.get_or_insert_with(|| [(); 2].map(|()| values.allocate_zeroed(values.dims::<2>())));
        update_rows::launch(
            values.client(),
            values.count_cubes(gradient.len()),
            get_cube_dim(),
            gradient.as_arg(),
            self.rows.as_arg(),
            values.as_arg(),
            first_moment.as_arg(),
            second_moment.as_arg(),
            values.dims::<2>()[1],
            correct_learning_rate(learning_rate, self.step_count),
        );
    }

    /// Returns all the vectors, in the buffer that steps update.
    pub fn to_tensor(&self) -> Tensor<2> {
        self.values.to_tensor()
    }

    /// Copies the current vectors, without the moments.
    pub fn snapshot(&self) -> Self {
        Self { values: self.values.copy(), moments: None, step_count: 0, has_all_rows: false, rows: self.rows.clone() }
    }
}

#[cube(launch)]
fn copy_rows(matrix: &[f32], rows: &[u32], out: &mut [f32], dim: usize) {
    if ABSOLUTE_POS < out.len() {
        let row = rows[ABSOLUTE_POS / dim];
        out[ABSOLUTE_POS] = matrix[select(row == UNUSED_ROW, 0, row as usize) * dim + ABSOLUTE_POS % dim];
    }
}

#[cube(launch)]
fn update_rows(
    gradients: &[f32],
    rows: &[u32],
    values: &mut [f32],
    first_moments: &mut [f32],
    second_moments: &mut [f32],
    dim: usize,
    learning_rate: f32,
) {
    if ABSOLUTE_POS < gradients.len() {
        let row = rows[ABSOLUTE_POS / dim];
        if row != UNUSED_ROW {
            let index = row as usize * dim + ABSOLUTE_POS % dim;
            values[index] -=
                learning_rate * update_moments(gradients[ABSOLUTE_POS], first_moments, second_moments, index, EPSILON);
        }
    }
}

/// Updates the moments of element `index`, and returns the direction of its step.
#[cube]
pub(super) fn update_moments(
    gradient: f32,
    first_moments: &mut [f32],
    second_moments: &mut [f32],
    index: usize,
    epsilon: f32,
) -> f32 {
    let first_moment = first_moments[index] * BETA_1 + gradient * comptime!(1.0 - BETA_1);
    let second_moment = second_moments[index] * BETA_2 + gradient * gradient * comptime!(1.0 - BETA_2);
    first_moments[index] = first_moment;
    second_moments[index] = second_moment;
    first_moment / (second_moment.sqrt() + epsilon)
}
