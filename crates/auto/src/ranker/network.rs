//! A small fully connected network, with its gradient.

use faer::{Accum, MatMut, MatRef, Par, linalg::matmul::matmul};
use pairlink_core::Rng;
use rand::RngExt;

/// The sizes of a network's layers, inputs first. Its parameters are one flat array: for each layer, the column-major
/// weight matrix followed by the biases. The hidden layers use ReLU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(pub [usize; 4]);

/// The outputs of each layer, a column for each example. They are reused between calls to avoid allocations.
#[derive(Debug, Default)]
pub struct Activations([Vec<f32>; 3]);

fn view_columns(values: &[f32], row_count: usize) -> MatRef<'_, f32> {
    MatRef::from_column_major_slice(values, row_count, values.len() / row_count)
}

fn view_columns_mut(values: &mut [f32], row_count: usize) -> MatMut<'_, f32> {
    MatMut::from_column_major_slice_mut(values, row_count, values.len() / row_count)
}

struct Layer {
    input_count: usize,
    output_count: usize,
    /// The range of the layer's parameters in the flat array.
    range: std::ops::Range<usize>,
}

impl Shape {
    fn layers(self) -> [Layer; 3] {
        let mut end = 0;
        std::array::from_fn(|layer| {
            let input_count = self.0[layer];
            let output_count = self.0[layer + 1];
            let start = end;
            end += (input_count + 1) * output_count;
            Layer { input_count, output_count, range: start..end }
        })
    }

    pub fn weight_count(self) -> usize {
        self.layers()[2].range.end
    }

    pub fn init_weights(self, rng: &mut Rng) -> Vec<f32> {
        let mut weights = Vec::new();
        for Layer { input_count, output_count, .. } in self.layers() {
            let bound = (input_count as f32).sqrt().recip();
            weights.extend((0..(input_count + 1) * output_count).map(|_| rng.random_range(-bound..bound)));
        }
        weights
    }

    /// Returns the output for each column of `input`.
    #[inline(always)]
    pub fn forward<'a>(self, weights: &[f32], input: MatRef<f32>, activations: &'a mut Activations) -> &'a mut [f32] {
        for (layer, Layer { input_count, output_count, range }) in self.layers().into_iter().enumerate() {
            let (matrix, biases) = weights[range].split_at(input_count * output_count);
            let (previous_layers, [output, ..]) = activations.0.split_at_mut(layer) else {
                unreachable!("there are three layers")
            };
            output.resize(output_count * input.ncols(), 0.0);
            let layer_input =
                previous_layers.last().map_or(input, |layer_input| view_columns(layer_input, input_count));
            matmul(
                view_columns_mut(output, output_count),
                Accum::Replace,
                view_columns(matrix, output_count),
                layer_input,
                1.0,
                Par::Seq,
            );
            let min_value = if layer < 2 { 0.0 } else { f32::NEG_INFINITY };
            for example in output.chunks_exact_mut(output_count) {
                for (value, bias) in example.iter_mut().zip(biases) {
                    *value = if *value + bias < min_value { min_value } else { *value + bias };
                }
            }
        }
        &mut activations.0[2]
    }

    /// Sets `gradient` to that of the loss, after [`forward`](Self::forward) has run on `input` and each output has been
    /// replaced by the derivative of the loss. `scratch` is a reusable buffer.
    #[inline(always)]
    pub fn backward(
        self,
        weights: &[f32],
        input: MatRef<f32>,
        activations: &mut Activations,
        scratch: &mut Vec<f32>,
        gradient: &mut [f32],
    ) {
        for (layer, Layer { input_count, output_count, range }) in self.layers().into_iter().enumerate().rev() {
            let (previous_layers, [derivatives, ..]) = activations.0.split_at_mut(layer) else {
                unreachable!("there are three layers")
            };
            let (matrix_gradient, bias_gradient) = gradient[range.clone()].split_at_mut(input_count * output_count);
            let layer_input =
                previous_layers.last().map_or(input, |layer_input| view_columns(layer_input, input_count));
            matmul(
                view_columns_mut(matrix_gradient, output_count),
                Accum::Replace,
                view_columns(derivatives, output_count),
                layer_input.transpose(),
                1.0,
                Par::Seq,
            );
            bias_gradient.fill(0.0);
            for example in derivatives.chunks_exact(output_count) {
                bias_gradient.iter_mut().zip(example).for_each(|(sum, derivative)| *sum += derivative);
            }
            if let Some(layer_input) = previous_layers.last_mut() {
                scratch.resize(layer_input.len(), 0.0);
                let matrix = view_columns(&weights[range][..input_count * output_count], output_count);
                matmul(
                    view_columns_mut(scratch, input_count),
                    Accum::Replace,
                    matrix.transpose(),
                    view_columns(derivatives, output_count),
                    1.0,
                    Par::Seq,
                );
                layer_input
                    .iter_mut()
                    .zip(&*scratch)
                    .for_each(|(value, &derivative)| *value = if *value > 0.0 { derivative } else { 0.0 });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;

    use super::*;

    #[test]
    fn gradient_matches_finite_differences() {
        let shape = Shape([5, 7, 4, 1]);
        let mut rng = Run::new(3).rng("test", 0, 0);
        let weights = shape.init_weights(&mut rng);
        let input: Vec<f32> = (0..5 * 6).map(|_| rng.random_range(-2.0..2.0)).collect();
        let mut activations = Activations::default();
        let mut compute_loss = |weights: &[f32]| -> f32 {
            shape
                .forward(weights, view_columns(&input, 5), &mut activations)
                .iter()
                .map(|output| output * output / 2.0)
                .sum()
        };
        let perturb_weight = |index: usize, delta: f32| {
            Vec::from_iter(weights.iter().zip(0..).map(|(weight, other)| weight + delta * f32::from(other == index)))
        };
        let expected = Vec::from_iter((0..weights.len()).map(|index| {
            (compute_loss(&perturb_weight(index, 1e-3)) - compute_loss(&perturb_weight(index, -1e-3))) / 2e-3
        }));

        // The derivative of half the squared output is the output.
        let mut gradient = vec![0.0; weights.len()];
        shape.forward(&weights, view_columns(&input, 5), &mut activations);
        shape.backward(&weights, view_columns(&input, 5), &mut activations, &mut Vec::new(), &mut gradient);
        assert!(expected.iter().any(|derivative| derivative.abs() > 0.1));
        assert!(
            gradient.iter().zip(&expected).all(|(actual, expected)| (actual - expected).abs() < 2e-3),
            "{gradient:?} {expected:?}"
        );
    }
}
