//! Self-attention within each of many small groups of rows, without padding.

use std::ops::Range;

use burn::tensor::{Int, Tensor, TensorData, activation::softmax};
use pairlink_numeric::dot;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use crate::{
    Groups,
    fused::{
        self, BackwardPass, Kernel, MatrixView,
        simd::{self, add_scaled},
    },
    matrix,
};

/// Computes multi-head attention of each row to the rows of its own group. Each row of `projected`, `[rows, 3d]`, is a
/// query, a key and a value; the result is `[rows, d]`. Time is linear in the group count and quadratic in the group
/// size.
///
/// # Panics
/// Panics unless `groups` covers exactly the rows of `projected`, and `head_count` divides `d`.
pub fn compute_self_attention(projected: Tensor<2>, groups: &Groups, head_count: usize) -> Tensor<2> {
    let [row_count, column_count] = projected.dims();
    assert!(
        row_count == groups.row_count() && column_count.is_multiple_of(3 * head_count),
        "projected is [{row_count}, {column_count}], which does not match groups and head_count = {head_count}"
    );
    fused::apply(Attention { groups: groups.clone(), head_count }, [projected])
}

/// Computes the weights of [`compute_self_attention`], `[groups, heads, max_group_size, max_group_size]`. Columns
/// beyond a group's size are zero, and rows beyond it are unspecified.
///
/// # Panics
/// Panics if the shape of `projected` does not match `groups` and `head_count`.
pub fn compute_attention_weights(projected: Tensor<2>, groups: &Groups, head_count: usize) -> Tensor<4> {
    compute_padded_attention(projected, groups, head_count).0
}

/// Returns the attention weights, and the values as `[groups, heads, max_group_size, d / heads]`.
fn compute_padded_attention(projected: Tensor<2>, groups: &Groups, head_count: usize) -> (Tensor<4>, Tensor<4>) {
    let device = projected.device();
    let group_count = groups.iter().len();
    let max_group_size = groups.max_size();
    let head_dim = projected.dims()[1] / (3 * head_count);
    let slots =
        || groups.iter().flat_map(|rows| (rows.start..).take(max_group_size).map(move |row| (row, row < rows.end)));
    let rows = TensorData::new(
        slots().map(|(row, is_valid)| if is_valid { row as i64 } else { 0 }).collect(),
        [group_count * max_group_size],
    );
    let padded = projected.select(0, Tensor::<1, Int>::from_data(rows, &device));
    let padded = padded.reshape([group_count, max_group_size, 3 * head_count, head_dim]).swap_dims(1, 2);
    let [queries, keys, values] =
        [0, 1, 2].map(|projection| padded.clone().narrow(1, projection * head_count, head_count));
    let mask =
        matrix(slots().map(|(_, is_valid)| if is_valid { 0.0 } else { -1e30 }).collect(), max_group_size, &device);
    let scores = queries.matmul(keys.swap_dims(2, 3)) / (head_dim as f32).sqrt()
        + mask.cast(values.dtype()).reshape([group_count, 1, 1, max_group_size]);
    (softmax(scores, 3), values)
}

#[derive(Debug)]
struct Attention {
    groups: Groups,
    head_count: usize,
}

impl Kernel<1> for Attention {
    /// Each chunk's attention weights, by group, head, row and column.
    type Saved = Vec<Vec<f32>>;

    fn forward_reference(&self, [projected]: [Tensor<2>; 1]) -> Tensor<2> {
        let device = projected.device();
        let [row_count, column_count] = projected.dims();
        let max_group_size = self.groups.max_size();
        let (weights, values) = compute_padded_attention(projected, &self.groups, self.head_count);
        let attended = weights
            .matmul(values)
            .swap_dims(1, 2)
            .reshape([self.groups.iter().len() * max_group_size, column_count / 3]);
        let valid_rows = self
            .groups
            .iter()
            .enumerate()
            .flat_map(|(index, rows)| ((index * max_group_size) as i64..).take(rows.len()));
        attended.select(0, Tensor::<1, Int>::from_data(TensorData::new(valid_rows.collect(), [row_count]), &device))
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 1]) -> Option<Tensor<2>> {
        crate::gpu::apply(
            crate::gpu::layers::Attention { groups: self.groups.clone(), head_count: self.head_count },
            inputs,
        )
    }

    fn forward(&self, [projected]: [MatrixView; 1], _: bool) -> (TensorData, Self::Saved) {
        let inputs = Projections::new(projected, self.head_count);
        let dim = projected.column_count / 3;
        let mut output = vec![0.0; self.groups.row_count() * dim];
        let chunks = self.groups.split_into_chunks(&mut output, dim).into_par_iter();
        let weights =
            chunks.map(|(offsets, out)| pulp::Arch::new().dispatch(ForwardChunk { inputs, offsets, out })).collect();
        (TensorData::new(output, [self.groups.row_count(), dim]), weights)
    }

    fn backward(&self, pass: BackwardPass<Self::Saved, 1>, _: [bool; 1]) -> [Option<Vec<f32>>; 1] {
        let inputs = Projections::new(pass.inputs[0], self.head_count);
        let mut input_gradient = vec![0.0; pass.inputs[0].values.len()];
        let chunks = self
            .groups
            .split_into_chunks(&mut input_gradient, pass.inputs[0].column_count)
            .into_par_iter()
            .zip(pass.saved);
        chunks.for_each(|((offsets, out), weights)| {
            pulp::Arch::new().dispatch(BackwardChunk { inputs, offsets, weights, pass: &pass, out });
        });
        [Some(input_gradient)]
    }
}

const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

#[derive(Clone, Copy)]
struct Projections<'a> {
    projected: &'a [f32],
    head_count: usize,
    /// The size of one head.
    head_dim: usize,
    scale: f32,
}

impl<'a> Projections<'a> {
    fn new(projected: MatrixView<'a>, head_count: usize) -> Self {
        let head_dim = projected.column_count / (3 * head_count);
        Self { projected: projected.values, head_count, head_dim, scale: (head_dim as f32).sqrt().recip() }
    }

    /// Returns the index range of one head of a row's query, key or value.
    #[inline(always)]
    fn get_input_range(self, row: usize, projection: usize, head: usize) -> Range<usize> {
        self.get_output_range(3 * row + projection, head)
    }

    #[inline(always)]
    fn get_output_range(self, row: usize, head: usize) -> Range<usize> {
        let start = (row * self.head_count + head) * self.head_dim;
        start..start + self.head_dim
    }

    #[inline(always)]
    fn get_head(self, row: usize, projection: usize, head: usize) -> &'a [f32] {
        &self.projected[self.get_input_range(row, projection, head)]
    }

    /// Iterates over the rows of the attention weights, as `(head, query row, rows of its group)`.
    #[inline(always)]
    fn iterate_queries(self, offsets: &[usize]) -> impl Iterator<Item = (usize, usize, Range<usize>)> {
        offsets.windows(2).flat_map(move |range| {
            (0..self.head_count)
                .flat_map(move |head| (range[0]..range[1]).map(move |row| (head, row, range[0]..range[1])))
        })
    }
}

struct ForwardChunk<'a> {
    inputs: Projections<'a>,
    offsets: &'a [usize],
    out: &'a mut [f32],
}

impl WithSimd for ForwardChunk<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> Vec<f32> {
        let Self { inputs, offsets, out } = self;
        let mut weights =
            Vec::with_capacity(offsets.windows(2).map(|range| inputs.head_count * (range[1] - range[0]).pow(2)).sum());
        for (head, i, group) in inputs.iterate_queries(offsets) {
            let start = weights.len();
            let mut max_score = f32::NEG_INFINITY;
            for j in group {
                let score = inputs.scale * dot(inputs.get_head(i, QUERY, head), inputs.get_head(j, KEY, head));
                max_score = max_score.max(score);
                weights.push(score);
            }
            weights[start..].iter_mut().for_each(|score| *score -= max_score);
        }
        // One pass over all the weights, since a single row would fill few lanes.
        let (vectors, tail) = S::as_mut_simd_f32s(&mut weights);
        for score in vectors {
            *score = simd::exp(simd, *score);
        }
        simd.partial_store_f32s(tail, simd::exp(simd, simd.partial_load_f32s(tail)));
        let mut start = 0;
        for (head, i, group) in inputs.iterate_queries(offsets) {
            let row_weights = &mut weights[start..][..group.len()];
            let out = &mut out[inputs.get_output_range(i - offsets[0], head)];
            start += group.len();
            let reciprocal = row_weights.iter().sum::<f32>().recip();
            for (j, weight) in group.zip(row_weights) {
                *weight *= reciprocal;
                add_scaled(simd, out, *weight, inputs.get_head(j, VALUE, head));
            }
        }
        weights
    }
}

struct BackwardChunk<'a> {
    inputs: Projections<'a>,
    offsets: &'a [usize],
    weights: &'a [f32],
    pass: &'a BackwardPass<'a, Vec<Vec<f32>>, 1>,
    out: &'a mut [f32],
}

impl WithSimd for BackwardChunk<'_> {
    type Output = ();

    /// With `g` the gradient of output `o`, that of score `(i, j)` is `weightᵢⱼ (gᵢ · valueⱼ − gᵢ · oᵢ)`.
    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { inputs, offsets, weights, pass, out } = self;
        let mut weights = weights.iter();
        for (head, i, group) in inputs.iterate_queries(offsets) {
            let gradient = &pass.gradient.values[inputs.get_output_range(i, head)];
            let mean = dot(gradient, &pass.output.values[inputs.get_output_range(i, head)]);
            for (j, &weight) in group.zip(&mut weights) {
                let score_gradient = inputs.scale * weight * (dot(gradient, inputs.get_head(j, VALUE, head)) - mean);
                add_scaled(
                    simd,
                    &mut out[inputs.get_input_range(i - offsets[0], QUERY, head)],
                    score_gradient,
                    inputs.get_head(j, KEY, head),
                );
                add_scaled(
                    simd,
                    &mut out[inputs.get_input_range(j - offsets[0], KEY, head)],
                    score_gradient,
                    inputs.get_head(i, QUERY, head),
                );
                add_scaled(simd, &mut out[inputs.get_input_range(j - offsets[0], VALUE, head)], weight, gradient);
            }
        }
    }
}
