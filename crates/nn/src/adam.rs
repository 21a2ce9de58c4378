//! The Adam update on the CPU, for slices and for a network's tensors.

use burn::{
    backend::Flex,
    optim::{AdamState, AdaptiveMomentumState, LearningRate, Optimizer},
    tensor::{Device, Tensor},
};
use pairlink_numeric::{AdamUpdate, dispatch_simd};
use rayon::prelude::*;

use crate::parallel::CHUNK_LENGTH;

pub(crate) const BETA_1: f32 = 0.9;
pub(crate) const BETA_2: f32 = 0.999;
pub(crate) const EPSILON: f32 = 1e-8;

/// Returns `learning_rate` with Adam's bias correction for step number `step_count`.
pub(crate) fn correct_learning_rate(learning_rate: f32, step_count: i32) -> f32 {
    learning_rate * (1.0 - BETA_2.powi(step_count)).sqrt() / (1.0 - BETA_1.powi(step_count))
}

/// Returns the learning rate and the epsilon with which step number `step_count` equals that of Burn's Adam, whose
/// epsilon applies to the corrected second moment.
pub(crate) fn correct_bias(learning_rate: f32, step_count: i32) -> (f32, f32) {
    (correct_learning_rate(learning_rate, step_count), EPSILON * (1.0 - BETA_2.powi(step_count)).sqrt())
}

/// Returns the update for a `learning_rate` and an `epsilon` that already include the bias correction.
#[inline(always)]
pub(crate) fn create_update(learning_rate: f32, epsilon: f32) -> AdamUpdate {
    AdamUpdate {
        learning_rate: 1.0,
        mean_decay: BETA_1,
        square_decay: BETA_2,
        mean_scale: learning_rate,
        square_scale: 1.0,
        epsilon,
        weight_decay: 0.0,
        avoids_subnormals: false,
    }
}

/// Burn's Adam in one pass over each tensor instead of about twelve.
#[derive(Clone)]
pub(crate) struct FusedAdam;

impl Optimizer for FusedAdam {
    type State<const D: usize> = AdamState<D>;

    fn step<const D: usize>(
        &self,
        learning_rate: LearningRate,
        tensor: Tensor<D>,
        gradient: Tensor<D>,
        state: Option<AdamState<D>>,
    ) -> (Tensor<D>, Option<AdamState<D>>) {
        let (step_count, first_moment, second_moment) = match state {
            Some(AdamState { momentum }) => (momentum.time + 1, momentum.moment_1, momentum.moment_2),
            None => (1, tensor.zeros_like(), tensor.zeros_like()),
        };
        let (learning_rate, epsilon) =
            correct_bias(learning_rate as f32, i32::try_from(step_count).unwrap_or(i32::MAX));
        let [tensor, first_moment, second_moment] =
            update_tensor([tensor, first_moment, second_moment], gradient, learning_rate, epsilon);
        (tensor, Some(AdamState::new(AdaptiveMomentumState::new(step_count, first_moment, second_moment))))
    }

    fn to_device<const D: usize>(state: AdamState<D>, device: &Device) -> AdamState<D> {
        AdamState::new(state.momentum.to_device(device))
    }
}

/// Returns the tensor and its two moments, in the order of `tensors`, after one update.
fn update_tensor<const D: usize>(
    tensors: [Tensor<D>; 3],
    gradient: Tensor<D>,
    learning_rate: f32,
    epsilon: f32,
) -> [Tensor<D>; 3] {
    let to_buffer =
        |tensor: Tensor<D>| tensor.try_into_primitive::<Flex>().expect("the tensor is on the CPU").to_contiguous();
    let mut buffers = tensors.map(to_buffer);
    let gradient = to_buffer(gradient);
    let [values, first_moments, second_moments] =
        buffers.each_mut().map(|buffer| buffer.storage_mut::<f32>().par_chunks_mut(CHUNK_LENGTH));
    let chunks =
        (values, first_moments, second_moments, gradient.storage::<f32>().par_chunks(CHUNK_LENGTH)).into_par_iter();
    chunks.for_each(|(values, first_moments, second_moments, gradients)| {
        dispatch_simd(
            #[inline(always)]
            || create_update(learning_rate, epsilon).apply(values, first_moments, second_moments, gradients),
        );
    });
    buffers.map(Tensor::from_primitive::<Flex>)
}
