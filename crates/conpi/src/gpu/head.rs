//! CONPI's output layer, in one launch for each pass.

use cubecl::{ir::ElemType, prelude::*};
use pairlink_nn::gpu::{
    GpuBuffer, Kernel, add_atomically, allocate_gradient, get_cell_type, get_cube_dim,
    reduce::{GROUP_SIZE, locate_in_row, sum_over_group},
};

use super::sampling::PAIR_WORD_COUNT;
use crate::kernels::gpu::compute_tanh;

/// In the backward pass a unit takes one column of this many pairs, so that it needs fewer atomic additions.
const PAIRS_PER_UNIT: usize = 8;

/// See [`DeviceBatch::compute_logits`](super::DeviceBatch::compute_logits).
#[derive(Debug)]
pub(super) struct Head {
    pub pairs: GpuBuffer,
    pub log_degrees: GpuBuffer,
}

impl Kernel<5> for Head {
    /// The activations and the output weights.
    type Saved = [GpuBuffer; 2];

    fn forward(&self, [hidden, degrees, shift, output, bias]: [GpuBuffer; 5]) -> (GpuBuffer, Self::Saved) {
        let [pair_count, dim] = hidden.dims();
        let [activations, logits] = [dim, 1].map(|width| hidden.allocate([pair_count, width]));
        compute_logits::launch(
            hidden.client(),
            hidden.count_cubes(pair_count * GROUP_SIZE),
            get_cube_dim(),
            self.pairs.as_arg(),
            self.log_degrees.as_arg(),
            hidden.as_arg(),
            degrees.as_arg(),
            shift.as_arg(),
            output.as_arg(),
            bias.as_arg(),
            activations.as_arg(),
            logits.as_arg(),
            dim,
        );
        (logits, [activations, output])
    }

    fn backward(
        &self,
        [activations, output]: &Self::Saved,
        gradient: GpuBuffer,
        _: [bool; 5],
    ) -> [Option<GpuBuffer>; 5] {
        let [pair_count, dim] = activations.dims();
        let shape @ [relation_count, _] = output.dims();
        let hidden_gradient = output.allocate([pair_count, dim]);
        let [degrees_gradient, shift_gradient, output_gradient, bias_gradient] =
            [[2, dim], shape, shape, [relation_count, 1]].map(|shape| allocate_gradient(output, shape));
        compute_head_gradients::launch(
            output.client(),
            output.count_cubes(pair_count.div_ceil(PAIRS_PER_UNIT) * dim),
            get_cube_dim(),
            self.pairs.as_arg(),
            self.log_degrees.as_arg(),
            activations.as_arg(),
            output.as_arg(),
            gradient.as_arg(),
            hidden_gradient.as_arg(),
            degrees_gradient.as_arg(),
            shift_gradient.as_arg(),
            output_gradient.as_arg(),
            bias_gradient.as_arg(),
            dim,
            get_cell_type(output),
        );
        [hidden_gradient, degrees_gradient, shift_gradient, output_gradient, bias_gradient].map(Some)
    }
}

#[cube]
fn get_relation(pairs: &[u32], pair: usize) -> usize {
    pairs[pair * PAIR_WORD_COUNT + 2] as usize
}

#[cube(launch)]
fn compute_logits(
    pairs: &[u32],
    log_degrees: &[f32],
    hidden: &[f32],
    degrees: &[f32],
    shift: &[f32],
    output: &[f32],
    bias: &[f32],
    activations: &mut [f32],
    logits: &mut [f32],
    dim: usize,
) {
    let (pair, lane) = locate_in_row();
    let mut sum = f32::new(0.0f32);
    if pair < logits.len() {
        let relation_start = get_relation(pairs, pair) * dim;
        for column in range_stepped(lane, dim, GROUP_SIZE) {
            let degree_term =
                log_degrees[2 * pair] * degrees[column] + log_degrees[2 * pair + 1] * degrees[dim + column];
            let activation = compute_tanh(hidden[pair * dim + column] + degree_term + shift[relation_start + column]);
            activations[pair * dim + column] = activation;
            sum += activation * output[relation_start + column];
        }
    }
    let sum = sum_over_group(sum);
    if lane == 0 && pair < logits.len() {
        logits[pair] = sum + bias[get_relation(pairs, pair)];
    }
}

#[cube(launch)]
fn compute_head_gradients<A: Numeric>(
    pairs: &[u32],
    log_degrees: &[f32],
    activations: &[f32],
    output: &[f32],
    gradient: &[f32],
    hidden_gradient: &mut [f32],
    degrees_gradient: &mut [Atomic<A>],
    shift_gradient: &mut [Atomic<A>],
    output_gradient: &mut [Atomic<A>],
    bias_gradient: &mut [Atomic<A>],
    dim: usize,
    #[define(A)] _cell_type: ElemType,
) {
    let first_pair = ABSOLUTE_POS / dim * PAIRS_PER_UNIT;
    let column = ABSOLUTE_POS % dim;
    let end = min(first_pair + PAIRS_PER_UNIT, gradient.len());
    let mut first_degree_sum = f32::new(0.0f32);
    let mut second_degree_sum = f32::new(0.0f32);
    let mut shift_sum = f32::new(0.0f32);
    let mut output_sum = f32::new(0.0f32);
    let mut bias_sum = f32::new(0.0f32);
    for pair in first_pair..end {
        let relation = get_relation(pairs, pair);
        let activation = activations[pair * dim + column];
        let derivative = gradient[pair] * output[relation * dim + column] * (1.0f32 - activation * activation);
        hidden_gradient[pair * dim + column] = derivative;
        first_degree_sum += derivative * log_degrees[2 * pair];
        second_degree_sum += derivative * log_degrees[2 * pair + 1];
        shift_sum += derivative;
        output_sum += gradient[pair] * activation;
        bias_sum += gradient[pair];
        if pair + 1 == end || get_relation(pairs, min(pair + 1, end - 1)) != relation {
            add_atomically::<A>(shift_gradient, relation * dim + column, shift_sum);
            add_atomically::<A>(output_gradient, relation * dim + column, output_sum);
            if column == 0 {
                add_atomically::<A>(bias_gradient, relation, bias_sum);
            }
            shift_sum = 0.0f32;
            output_sum = 0.0f32;
            bias_sum = 0.0f32;
        }
    }
    if first_pair < end {
        add_atomically::<A>(degrees_gradient, column, first_degree_sum);
        add_atomically::<A>(degrees_gradient, dim + column, second_degree_sum);
    }
}
