//! Computes the attention weights `β` of a pair's pairs of members from its scores `S = K Bᵀ`. Each cube processes one
//! pair.
//!
//! CONPI-node is the case `βᵢⱼ = αᵢ α′ⱼ`, so it shares every other kernel with CONPI-pair.

use cubecl::prelude::*;
use pairlink_nn::gpu::{
    UNITS_PER_CUBE,
    reduce::{max_over_cube, sum_over_cube},
};

use super::header::{PairHeader, read_pair_header};

pub(super) const MIN_SCORE: f32 = -3e38;

/// Computes `β = softmax over all entries of S`.
#[cube(launch)]
pub(super) fn compute_pair_attention(headers: &[u32], scores: &[f32], attention: &mut [f32]) {
    let pair = read_pair_header(headers, CUBE_POS);
    compute_softmax(scores, attention, pair.entry_offset, pair.m * pair.n);
}

/// Computes `βᵢⱼ = αᵢ α′ⱼ`, where `α` and `α′` are the softmaxes of the pooled rows and columns of `η = tanh(S)`.
/// `pooled` and `member_weights` have one float for each member.
#[cube(launch)]
pub(super) fn compute_node_attention(
    headers: &[u32],
    scores: &[f32],
    pooled: &mut [f32],
    member_weights: &mut [f32],
    attention: &mut [f32],
    #[comptime] uses_max: bool,
) {
    let pair = read_pair_header(headers, CUBE_POS);
    for member in range_stepped(UNIT_POS as usize, pair.m + pair.n, UNITS_PER_CUBE) {
        let line = locate_line(&pair, member);
        let mut value = f32::new(0.0f32);
        if uses_max {
            value = compute_tanh(scores[find_argmax(scores, &line)]);
        } else {
            for step in 0..line.count {
                value += compute_tanh(scores[line.start + step * line.stride]);
            }
            value /= f32::cast_from(line.count);
        }
        pooled[pair.first_offset + member] = value;
    }
    sync_storage();
    compute_softmax(&*pooled, member_weights, pair.first_offset, pair.m);
    compute_softmax(&*pooled, member_weights, pair.second_offset, pair.n);
    sync_storage();
    for index in range_stepped(UNIT_POS as usize, pair.m * pair.n, UNITS_PER_CUBE) {
        attention[pair.entry_offset + index] =
            member_weights[pair.first_offset + index / pair.n] * member_weights[pair.second_offset + index % pair.n];
    }
}

/// Converts `βᵢⱼ (dβᵢⱼ − Σ β dβ)` into the gradient of `S` under [`compute_node_attention`]. Its sum over a member's
/// row or column is the gradient of that member's pooled score.
#[cube(launch)]
pub(super) fn backpropagate_pooling(
    headers: &[u32],
    scores: &[f32],
    pooled_gradients: &mut [f32],
    argmax_indices: &mut [u32],
    score_gradients: &mut [f32],
    #[comptime] uses_max: bool,
) {
    let pair = read_pair_header(headers, CUBE_POS);
    for member in range_stepped(UNIT_POS as usize, pair.m + pair.n, UNITS_PER_CUBE) {
        let line = locate_line(&pair, member);
        let mut total = f32::new(0.0f32);
        for step in 0..line.count {
            total += score_gradients[line.start + step * line.stride];
        }
        if uses_max {
            argmax_indices[pair.first_offset + member] = find_argmax(scores, &line) as u32;
        } else {
            total /= f32::cast_from(line.count);
        }
        pooled_gradients[pair.first_offset + member] = total;
    }
    sync_storage();
    for entry in range_stepped(UNIT_POS as usize, pair.m * pair.n, UNITS_PER_CUBE) {
        let index = pair.entry_offset + entry;
        let i = pair.first_offset + entry / pair.n;
        let j = pair.second_offset + entry % pair.n;
        let mut eta_gradient = pooled_gradients[i] + pooled_gradients[j];
        if uses_max {
            let entry_index = index as u32;
            eta_gradient = select(argmax_indices[i] == entry_index, pooled_gradients[i], 0.0f32)
                + select(argmax_indices[j] == entry_index, pooled_gradients[j], 0.0f32);
        }
        let eta = compute_tanh(scores[index]);
        score_gradients[index] = eta_gradient - eta_gradient * eta * eta;
    }
}

/// A member's row or column of its pair's entries.
#[derive(CubeType)]
struct Line {
    start: usize,
    stride: usize,
    count: usize,
}

#[cube]
fn locate_line(pair: &PairHeader, member: usize) -> Line {
    let is_row = member < pair.m;
    Line {
        start: pair.entry_offset + select(is_row, member * pair.n, member - pair.m),
        stride: select(is_row, 1, pair.n),
        count: select(is_row, pair.n, pair.m),
    }
}

/// Returns the index of the first maximum of `scores` along `line`.
#[cube]
fn find_argmax(scores: &[f32], line: &Line) -> usize {
    let mut argmax = line.start;
    for step in 1..line.count {
        let index = line.start + step * line.stride;
        argmax = select(scores[index] > scores[argmax], index, argmax);
    }
    argmax
}

/// Computes `tanh(score)`. The clamp changes no result, and some drivers' `tanh` overflows without it.
#[cube]
pub(crate) fn compute_tanh(score: f32) -> f32 {
    clamp(score, -15.0f32, 15.0f32).tanh()
}

/// Writes the softmax of `count` values of `input`, from `start` on, to the same indices of `out`. Every unit must call
/// it.
#[cube]
fn compute_softmax(input: &[f32], out: &mut [f32], start: usize, count: usize) {
    let first_index = start + UNIT_POS as usize;
    let end = start + count;
    let mut maximum = f32::new(MIN_SCORE);
    for index in range_stepped(first_index, end, UNITS_PER_CUBE) {
        maximum = max(maximum, input[index]);
    }
    let maximum = max_over_cube(maximum);
    let mut total = f32::new(0.0f32);
    for index in range_stepped(first_index, end, UNITS_PER_CUBE) {
        total += (input[index] - maximum).exp();
    }
    let total = sum_over_cube(total);
    for index in range_stepped(first_index, end, UNITS_PER_CUBE) {
        out[index] = (input[index] - maximum).exp() / total;
    }
}
