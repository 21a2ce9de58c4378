//! Stacking: a logistic regression with non-negative weights over the scores of the networks and the heuristics.

use serde::{Deserialize, Serialize};

use super::training::compute_loss_and_derivative;
use crate::{
    examples::{Examples, Target},
    features::HEURISTIC_COUNT,
};

/// The index in [`StackInput`] of the mean output of the base networks.
pub const BASE_INPUT: usize = 0;
/// The index in [`StackInput`] of the output of the fine-tuned network.
pub const FINE_TUNED_INPUT: usize = 1;
/// The index in [`StackInput`] of the first heuristic.
pub const FIRST_HEURISTIC: usize = 2;
pub const INPUT_COUNT: usize = FIRST_HEURISTIC + HEURISTIC_COUNT;

/// One pair's scores: from the base networks, from its fine-tuned network, and from each heuristic.
pub type StackInput = [f32; INPUT_COUNT];

/// A pair whose base score exceeds `threshold` gets that score plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BaseOverride {
    pub threshold: f32,
    pub offset: f32,
}

/// A linear combination of the scores in a [`StackInput`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stack {
    pub weights: StackInput,
    pub bias: f32,
    pub base_override: Option<BaseOverride>,
}

/// The weights followed by the bias.
type Parameters = [f64; INPUT_COUNT + 1];

/// Whether each input may have a weight above zero.
type InputMask = [bool; INPUT_COUNT];

/// An input is kept if it lowers the total loss by this much, which corresponds to a z-score of 2.
const MIN_LOSS_REDUCTION: f64 = 2.0;
/// The precision of the Gaussian prior on each weight. Its mean is the stack that returns the base score.
const PRIOR_PRECISION: f64 = 4.0;

/// The loss at some parameters, with its gradient and its Gauss-Newton matrix.
struct QuadraticModel {
    loss: f64,
    gradient: Parameters,
    curvature: [Parameters; INPUT_COUNT + 1],
}

impl QuadraticModel {
    fn predict_loss_change(&self, step: &Parameters) -> f64 {
        let dot = |row: &Parameters| row.iter().zip(step).map(|(entry, change)| entry * change).sum::<f64>();
        dot(&self.gradient) + dot(&self.curvature.each_ref().map(dot)) / 2.0
    }
}

impl Stack {
    /// Returns the stack that outputs the input at `index`.
    pub fn from_input(index: usize) -> Self {
        Self { weights: std::array::from_fn(|other| f32::from(other == index)), bias: 0.0, base_override: None }
    }

    #[inline(always)]
    pub fn score(&self, input: &StackInput) -> f32 {
        match self.base_override {
            Some(BaseOverride { threshold, offset }) if input[BASE_INPUT] > threshold => input[BASE_INPUT] + offset,
            _ => self.weights.iter().zip(input).fold(self.bias, |total, (weight, value)| total + weight * value),
        }
    }

    /// Fits the weights to `examples`, whose scores are `inputs`. Backward elimination then removes the inputs that do
    /// not lower the loss significantly, except the base score, since they would only add noise.
    pub fn fit(inputs: &[StackInput], examples: &Examples) -> Self {
        // Zero weights start from the base rate, so that a badly wrong input cannot saturate the loss.
        let initial_stack =
            Self { weights: [0.0; INPUT_COUNT], bias: examples.compute_base_logit(), base_override: None };
        let mut mask = [true; INPUT_COUNT];
        let (stack, model) = initial_stack.minimise_loss(inputs, examples, &mask);
        loop {
            let predict_loss = |mask: &InputMask| model.predict_loss_change(&stack.solve_step(&model, mask));
            let remove_input = |index| std::array::from_fn(|other| mask[other] && other != index);
            let reduced_masks = (1..INPUT_COUNT).filter(|&index| mask[index]).map(remove_input);
            match reduced_masks.map(|mask| (mask, predict_loss(&mask))).min_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((reduced_mask, loss)) if loss - predict_loss(&mask) < MIN_LOSS_REDUCTION => mask = reduced_mask,
                _ => {
                    return stack
                        .apply_step(&stack.solve_step(&model, &mask), 1.0)
                        .minimise_loss(inputs, examples, &mask)
                        .0;
                }
            }
        }
    }

    /// Minimises the ranker's loss from this starting point, by projected Gauss-Newton steps with backtracking.
    /// Non-negative weights keep the result monotonic in every input.
    fn minimise_loss(mut self, inputs: &[StackInput], examples: &Examples, mask: &InputMask) -> (Self, QuadraticModel) {
        const MAX_EVALUATIONS: usize = 40;
        const MIN_IMPROVEMENT: f64 = 0.01;
        let mut model = self.compute_quadratic_model(inputs, examples);
        let mut step_size = 1.0;
        for _ in 0..MAX_EVALUATIONS {
            let next = self.apply_step(&self.solve_step(&model, mask), step_size);
            let next_model = next.compute_quadratic_model(inputs, examples);
            let improvement = model.loss - next_model.loss;
            if improvement >= 0.0 {
                self = next;
                model = next_model;
                step_size = (2.0 * step_size).min(1.0);
            } else {
                step_size /= 4.0;
            }
            if improvement.abs() < MIN_IMPROVEMENT {
                break;
            }
        }
        (self, model)
    }

    fn apply_step(&self, step: &Parameters, step_size: f64) -> Self {
        let changes = step.map(|change| (step_size * change) as f32);
        let weights = std::array::from_fn(|index| (self.weights[index] + changes[index]).max(0.0));
        Self { weights, bias: self.bias + changes[INPUT_COUNT], ..*self }
    }

    fn compute_quadratic_model(&self, inputs: &[StackInput], examples: &Examples) -> QuadraticModel {
        let mut model = QuadraticModel { loss: 0.0, gradient: Default::default(), curvature: Default::default() };
        for (input, &Target { is_link, offset }) in inputs.iter().zip(&examples.targets) {
            let compute_loss = |is_link| {
                compute_loss_and_derivative(self.score(input), is_link, offset, examples.missing_per_held_out)
            };
            let [negative, positive] = [false, true].map(compute_loss);
            let (loss, derivative) = if is_link { positive } else { negative };
            // The Fisher information of the output is the product of the derivatives under the two labels.
            let information = f64::from(-negative.1 * positive.1);
            let row: Parameters = std::array::from_fn(|index| input.get(index).map_or(1.0, |&value| value.into()));
            model.loss += f64::from(loss);
            for ((gradient, curvature), value) in model.gradient.iter_mut().zip(&mut model.curvature).zip(row) {
                *gradient += f64::from(derivative) * value;
                curvature.iter_mut().zip(row).for_each(|(sum, other)| *sum += information * value * other);
            }
        }
        for (index, prior_mean) in Self::from_input(BASE_INPUT).weights.into_iter().enumerate() {
            let deviation = f64::from(self.weights[index] - prior_mean);
            model.loss += PRIOR_PRECISION * deviation * deviation / 2.0;
            model.gradient[index] += PRIOR_PRECISION * deviation;
            model.curvature[index][index] += PRIOR_PRECISION;
        }
        model
    }

    /// Minimises `model` by coordinate descent, over the steps that leave every weight non-negative, and zero
    /// outside `mask`.
    fn solve_step(&self, model: &QuadraticModel, mask: &InputMask) -> Parameters {
        const SWEEP_COUNT: usize = 500;
        let mut step = Parameters::default();
        for index in (0..SWEEP_COUNT).flat_map(|_| 0..=INPUT_COUNT) {
            let row = &model.curvature[index];
            let derivative = row.iter().zip(step).fold(model.gradient[index], |sum, (entry, step)| sum + entry * step);
            let min_step = self.weights.get(index).map_or(f64::NEG_INFINITY, |&weight| -f64::from(weight));
            let optimal_step = (step[index] - derivative / row[index].max(1e-6)).max(min_step);
            step[index] = if mask.get(index) == Some(&false) { min_step } else { optimal_step };
        }
        step
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use rand::RngExt;

    use super::*;

    #[test]
    fn fit_recovers_positive_coefficients_and_zeroes_negative_and_irrelevant_ones() {
        let mut rng = Run::new(0).rng("test", 0, 0);
        let inputs: Vec<StackInput> =
            (0..20_000).map(|_| std::array::from_fn(|_| rng.random_range(-2.0..2.0))).collect();
        let compute_logit = |input: &StackInput| -0.3 * input[0] + 0.5 * input[1] + 1.5 * input[4] - 1.0;
        let sample_label = |input| Target::new(rng.random_bool(1.0 / (1.0 + f64::from(-compute_logit(input)).exp())));
        let stack =
            Stack::fit(&inputs, &Examples { targets: inputs.iter().map(sample_label).collect(), ..Default::default() });
        // Each of the eight irrelevant inputs is a false positive with a probability of 2%.
        assert!(
            stack.weights[0] == 0.0 && stack.weights.iter().filter(|&&weight| weight > 0.0).count() <= 3,
            "{stack:?}"
        );
        for (actual, expected) in [(stack.weights[1], 0.5), (stack.weights[4], 1.5), (stack.bias, -1.0)] {
            assert!((actual - expected).abs() < 0.08, "{stack:?}");
        }
    }
}
