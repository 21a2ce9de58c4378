//! Fitting the networks by AdamW on the logistic loss, and for lists also the softmax loss.

use faer::MatRef;
use pairlink_core::{Learner, Result, Run};
use pairlink_numeric::{AdamUpdate, dispatch_simd, prefetch};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::network::{Activations, Shape};
use crate::examples::{Examples, QUERY_LIST_LENGTH, Target};

const LEARNING_RATE: f32 = 0.007;
const WEIGHT_DECAY: f32 = 0.05;
/// The weight of the logistic loss beside the softmax loss of a list, which alone leaves the level of each list free.
const LOGISTIC_WEIGHT: f32 = 0.3;
/// The weight of the softmax loss of a query list, relative to the logistic loss of one example.
const QUERY_LIST_WEIGHT: f32 = 2.0;
/// The number of batches of each network in one step of the training loop.
const BATCHES_PER_STEP: usize = 64;

/// The training state of one network of the ensemble. Each has its own initial weights and order of examples.
struct NetworkState {
    weights: Vec<f32>,
    gradient_means: Vec<f32>,
    gradient_squares: Vec<f32>,
    update_count: usize,
    example_indices: Vec<u32>,
    /// The order of the [query lists](Examples::query_lists).
    list_indices: Vec<usize>,
}

pub struct Training<'a> {
    shape: Shape,
    examples: &'a Examples,
    networks: Vec<NetworkState>,
    total_updates: usize,
    batch_size: usize,
    /// The number of examples that are trained on.
    example_count: usize,
    learning_rate: f32,
}

impl<'a> Training<'a> {
    /// Starts `network_count` networks from random weights, to be trained on all of `examples`.
    pub fn new(shape: Shape, examples: &'a Examples, network_count: usize, epochs: usize, run: &Run) -> Self {
        let create_network = |index: usize| {
            let mut weights = shape.init_weights(&mut run.rng("ranker weights", 0, index as u64));
            // The output bias starts at the base rate, so that the first updates need not learn it.
            *weights.last_mut().expect("a network has weights") = examples.compute_base_logit();
            weights
        };
        let indices = (0..examples.len() as u32).collect();
        let networks = (0..network_count).map(create_network).collect();
        Self::from_weights(shape, examples, indices, networks, epochs, LEARNING_RATE)
    }

    /// Starts from the weights of `networks`, to be trained on the examples at `indices`.
    pub fn from_weights(
        shape: Shape,
        examples: &'a Examples,
        indices: Vec<u32>,
        networks: Vec<Vec<f32>>,
        epochs: usize,
        learning_rate: f32,
    ) -> Self {
        let create_state = |weights: Vec<f32>| {
            let zeros = vec![0.0; weights.len()];
            NetworkState {
                weights,
                gradient_means: zeros.clone(),
                gradient_squares: zeros,
                update_count: 0,
                example_indices: indices.clone(),
                list_indices: (0..examples.query_lists.as_ref().map_or(0, |lists| lists.len() / QUERY_LIST_LENGTH))
                    .collect(),
            }
        };
        let networks = networks.into_iter().map(create_state).collect();
        let example_count = indices.len();
        // A small training set gets smaller batches, so that there are still enough updates.
        let batch_size =
            (example_count / BATCHES_PER_STEP).clamp(32, 256).next_multiple_of(examples.list_length.unwrap_or(1));
        let total_updates = epochs * example_count.div_ceil(batch_size);
        Self { shape, examples, example_count, networks, total_updates, batch_size, learning_rate }
    }

    /// Returns the weights of each network.
    pub fn into_networks(self) -> Vec<Vec<f32>> {
        self.networks.into_iter().map(|network| network.weights).collect()
    }
}

/// Returns the logistic loss of one example, and its derivative with respect to `output`.
///
/// Some negatives are unknown links, so even a certain link has odds of `missing_per_held_out` to one against being a
/// held-out one. Modelling that bound in the loss keeps `output` increasing with the evidence. A network that had to
/// learn the bound would saturate at it, and order the top recommendations by noise.
#[inline(always)]
pub fn compute_loss_and_derivative(output: f32, is_link: bool, offset: f32, missing_per_held_out: f32) -> (f32, f32) {
    let inverse_odds = (-output.clamp(-40.0, 40.0)).exp();
    let odds = offset.exp() / (inverse_odds + missing_per_held_out);
    let loss = if is_link { odds.recip() } else { odds }.ln_1p();
    (loss, (odds / (1.0 + odds) - f32::from(is_link)) * inverse_odds / (inverse_odds + missing_per_held_out))
}

/// Returns the softmax loss of a list that starts with its link, and replaces each of its `outputs` by its derivative.
#[inline(always)]
fn apply_softmax_loss(outputs: &mut [f32], offsets: impl Iterator<Item = f32>) -> f32 {
    outputs.iter_mut().zip(offsets).for_each(|(output, offset)| *output += offset);
    let max_logit = outputs.iter().copied().fold(f32::MIN, f32::max);
    outputs.iter_mut().for_each(|output| *output = (*output - max_logit).max(-40.0).exp());
    let weight_sum: f32 = outputs.iter().sum();
    outputs.iter_mut().for_each(|output| *output /= weight_sum);
    let loss = -outputs[0].ln();
    outputs[0] -= 1.0;
    loss
}

/// Returns the total loss of the examples at `indices`, and replaces each of their `outputs` by its derivative.
#[inline(always)]
fn replace_outputs_by_derivatives(outputs: &mut [f32], indices: &[u32], examples: &Examples) -> f32 {
    let compute_logistic_loss = |output: f32, index: u32| {
        let Target { is_link, offset } = examples.targets[index as usize];
        compute_loss_and_derivative(output, is_link, offset, examples.missing_per_held_out)
    };
    let mut loss = 0.0;
    let Some(list_length) = examples.list_length else {
        for (output, &index) in outputs.iter_mut().zip(indices) {
            let example_loss;
            (example_loss, *output) = compute_logistic_loss(*output, index);
            loss += example_loss;
        }
        return loss;
    };
    let mut softmax_derivatives = vec![0.0; list_length];
    for (outputs, indices) in outputs.chunks_mut(list_length).zip(indices.chunks(list_length)) {
        softmax_derivatives.copy_from_slice(outputs);
        loss += apply_softmax_loss(
            &mut softmax_derivatives,
            indices.iter().map(|&index| examples.targets[index as usize].offset),
        );
        for ((output, softmax_derivative), &index) in outputs.iter_mut().zip(&softmax_derivatives).zip(indices) {
            let (logistic_loss, derivative) = compute_logistic_loss(*output, index);
            loss += LOGISTIC_WEIGHT * logistic_loss;
            *output = softmax_derivative + LOGISTIC_WEIGHT * derivative;
        }
    }
    loss
}

impl NetworkState {
    #[inline(always)]
    fn apply_gradient(&mut self, gradient: &[f32], learning_rate: f32) {
        const MEAN_DECAY: f32 = 0.9;
        const SQUARE_DECAY: f32 = 0.99;
        self.update_count += 1;
        let [mean_scale, square_scale] =
            [MEAN_DECAY, SQUARE_DECAY].map(|decay| (1.0 - decay.powi(self.update_count.min(10_000) as i32)).recip());
        let update = AdamUpdate {
            learning_rate,
            mean_decay: MEAN_DECAY,
            square_decay: SQUARE_DECAY,
            mean_scale,
            square_scale,
            epsilon: 1e-8,
            weight_decay: WEIGHT_DECAY,
            avoids_subnormals: true,
        };
        update.apply(&mut self.weights, &mut self.gradient_means, &mut self.gradient_squares, gradient);
    }
}

impl Learner for Training<'_> {
    type Snapshot = Vec<Vec<f32>>;

    fn steps_per_epoch(&self) -> usize {
        self.example_count.div_ceil(self.batch_size * BATCHES_PER_STEP)
    }

    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32> {
        let Self { shape, examples, example_count, total_updates, learning_rate, batch_size, .. } = *self;
        let start = step * batch_size * BATCHES_PER_STEP;
        let end = example_count.min(start + batch_size * BATCHES_PER_STEP);
        let losses: Vec<f32> = (self.networks.par_iter_mut().enumerate().map(|(index, network)| {
            if step == 0 {
                let mut rng = run.rng("ranker order", epoch as u64, index as u64);
                network.list_indices.shuffle(&mut run.rng("ranker lists", epoch as u64, index as u64));
                match examples.list_length {
                    None => network.example_indices.shuffle(&mut rng),
                    Some(length) => {
                        let mut lists = Vec::from_iter(network.example_indices.chunks(length));
                        lists.shuffle(&mut rng);
                        network.example_indices = lists.concat();
                    }
                }
            }
            let mut input = Vec::new();
            let mut activations = Activations::default();
            let mut scratch = Vec::new();
            let mut gradient = vec![0.0; network.weights.len()];
            let mut loss = 0.0;
            dispatch_simd(
                #[inline(always)]
                || {
                    for batch_start in (start..end).step_by(batch_size) {
                        let batch = &network.example_indices[batch_start..end.min(batch_start + batch_size)];
                        batch.iter().for_each(|&example| prefetch(examples.get_row(example as usize)));
                        input.clear();
                        batch.iter().for_each(|&example| input.extend_from_slice(examples.get_row(example as usize)));
                        // The query lists are spread evenly over the batches, and follow their examples.
                        let [first_list, last_list] = [batch_start, batch_start + batch.len()]
                            .map(|index| index * network.list_indices.len() / example_count);
                        let mut list_targets = Vec::new();
                        for (&list, lists) in
                            network.list_indices[first_list..last_list].iter().zip(examples.query_lists.iter().cycle())
                        {
                            let rows = list * QUERY_LIST_LENGTH..(list + 1) * QUERY_LIST_LENGTH;
                            rows.clone().for_each(|row| input.extend_from_slice(lists.get_row(row)));
                            list_targets.push(&lists.targets[rows]);
                        }
                        let input = MatRef::from_column_major_slice(&input, shape.0[0], input.len() / shape.0[0]);
                        let outputs = shape.forward(&network.weights, input, &mut activations);
                        let (example_outputs, list_outputs) = outputs.split_at_mut(batch.len());
                        loss += replace_outputs_by_derivatives(example_outputs, batch, examples);
                        for (outputs, targets) in list_outputs.chunks_mut(QUERY_LIST_LENGTH).zip(list_targets) {
                            loss += QUERY_LIST_WEIGHT
                                * apply_softmax_loss(outputs, targets.iter().map(|target| target.offset));
                            outputs.iter_mut().for_each(|derivative| *derivative *= QUERY_LIST_WEIGHT);
                        }
                        outputs.iter_mut().for_each(|derivative| *derivative /= batch_size as f32);
                        shape.backward(&network.weights, input, &mut activations, &mut scratch, &mut gradient);
                        // Linear warm-up over the first twentieth of training, then linear decay to zero.
                        let progress = (network.update_count as f32 + 0.5) / total_updates as f32;
                        network.apply_gradient(&gradient, learning_rate * (20.0 * progress).min(1.0 - progress));
                    }
                },
            );
            loss / (end - start) as f32
        }))
        .collect();
        Ok(losses.iter().sum::<f32>() / losses.len() as f32)
    }

    fn validate(&mut self, _: &Run) -> Result<Option<f64>> {
        Ok(None)
    }

    fn snapshot(&self) -> Vec<Vec<f32>> {
        self.networks.iter().map(|network| network.weights.clone()).collect()
    }

    fn restore(&mut self, snapshot: Vec<Vec<f32>>) {
        self.networks.iter_mut().zip(snapshot).for_each(|(network, weights)| network.weights = weights);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn softmax_loss_weighs_each_output_by_its_offset() {
        let mut outputs = [2f32.ln(), 0.0, 0.0];
        let loss = apply_softmax_loss(&mut outputs, [0.0, 0.0, 5f32.ln()].into_iter());
        let expected = [4f32.ln(), -0.75, 0.125, 0.625];
        assert!([loss].iter().chain(&outputs).zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-6));
    }

    #[test]
    fn softmax_derivative_matches_finite_differences() {
        let targets = [0.5, -1.0, 2.0].map(|offset| Target { is_link: offset == 0.5, offset }).to_vec();
        let examples = Examples { targets, list_length: Some(3), ..Examples::default() };
        let outputs = [1.0, 0.3, -0.7];
        let mut derivatives = outputs;
        replace_outputs_by_derivatives(&mut derivatives, &[0, 1, 2], &examples);
        for index in 0..3 {
            let compute_loss = |delta: f32| {
                let mut outputs = outputs;
                outputs[index] += delta;
                replace_outputs_by_derivatives(&mut outputs, &[0, 1, 2], &examples)
            };
            assert!((derivatives[index] - (compute_loss(0.01) - compute_loss(-0.01)) / 0.02).abs() < 1e-3);
        }
    }

    #[test]
    fn loss_derivative_matches_finite_differences() {
        for (output, is_link, offset, missing_ratio) in
            [(0.5, true, 1.0, 0.0), (-2.0, false, 3.0, 2.0), (1.0, true, 0.0, 4.0)]
        {
            let compute_loss = |output| compute_loss_and_derivative(output, is_link, offset, missing_ratio).0;
            let expected = (compute_loss(output + 0.01) - compute_loss(output - 0.01)) / 0.02;
            assert!((compute_loss_and_derivative(output, is_link, offset, missing_ratio).1 - expected).abs() < 1e-3);
        }
    }
}
