//! BERT's forward pass by its definition, in `f64`.

use std::f64::consts::PI;

use crate::tiny_model::{HEAD_COUNT, HIDDEN_SIZE, LAYER_COUNT, NORM_EPSILON, TinyModel};

fn compute_dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn add_vectors(left: &[f64], right: &[f64]) -> Vec<f64> {
    left.iter().zip(right).map(|(a, b)| a + b).collect()
}

/// Computes `x Φ(x)`, with the series `Φ(x) = 1/2 + φ(x) (x + x³/3 + x⁵/(3·5) + …)`.
fn compute_gelu(x: f64) -> f64 {
    let (mut term, mut sum, mut divisor) = (x, 0.0, 1.0);
    while sum + term != sum {
        sum += term;
        divisor += 2.0;
        term *= x * x / divisor;
    }
    x * (0.5 + sum * (-x * x / 2.0).exp() / (2.0 * PI).sqrt())
}

impl TinyModel {
    fn get_rows(&self, name: &str) -> Vec<Vec<f64>> {
        let (shape, values) = &self.tensors[name];
        values.chunks(shape[shape.len() - 1]).map(|row| row.iter().copied().map(f64::from).collect()).collect()
    }

    fn apply_dense(&self, name: &str, inputs: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let [weight, bias] = ["weight", "bias"].map(|part| self.get_rows(&format!("{name}.{part}")));
        let multiply = |input| Vec::from_iter(weight.iter().map(|row| compute_dot(row, input)));
        inputs.iter().map(|input| add_vectors(&multiply(input), &bias[0])).collect()
    }

    fn add_and_normalise(&self, name: &str, first: &[Vec<f64>], second: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let [gain, bias] = ["weight", "bias"].map(|part| self.get_rows(&format!("{name}.LayerNorm.{part}")).remove(0));
        let normalise = |sum: Vec<f64>| {
            let mean = sum.iter().sum::<f64>() / HIDDEN_SIZE as f64;
            let variance = sum.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / HIDDEN_SIZE as f64;
            (0..HIDDEN_SIZE).map(|k| (sum[k] - mean) / (variance + NORM_EPSILON).sqrt() * gain[k] + bias[k]).collect()
        };
        first.iter().zip(second).map(|(first, second)| normalise(add_vectors(first, second))).collect()
    }

    fn attend(&self, layer: &str, states: &[Vec<f64>]) -> Vec<Vec<f64>> {
        let [queries, keys, values] =
            ["query", "key", "value"].map(|name| self.apply_dense(&format!("{layer}.attention.self.{name}"), states));
        let head_size = HIDDEN_SIZE / HEAD_COUNT;
        let attend_from = |query: &Vec<f64>| {
            let mut output = vec![0.0; HIDDEN_SIZE];
            for head in (0..HEAD_COUNT).map(|index| index * head_size..(index + 1) * head_size) {
                let compute_score = |key: &Vec<f64>| compute_dot(&query[head.clone()], &key[head.clone()]);
                let weights =
                    Vec::from_iter(keys.iter().map(|key| (compute_score(key) / (head_size as f64).sqrt()).exp()));
                let total: f64 = weights.iter().sum();
                for (weight, value) in weights.iter().zip(&values) {
                    head.clone().for_each(|k| output[k] += weight / total * value[k]);
                }
            }
            output
        };
        queries.iter().map(attend_from).collect()
    }

    /// Returns the last hidden state of each of `token_ids`.
    pub fn compute_states(&self, token_ids: &[usize]) -> Vec<Vec<f64>> {
        let [words, positions, types] = ["word", "position", "token_type"]
            .map(|name| self.get_rows(&format!("embeddings.{name}_embeddings.weight")));
        let tokens = Vec::from_iter(token_ids.iter().map(|&id| add_vectors(&words[id], &types[0])));
        let mut states = self.add_and_normalise("embeddings", &tokens, &positions);
        for layer in (0..LAYER_COUNT).map(|index| format!("encoder.layer.{index}")) {
            let attended = self.apply_dense(&format!("{layer}.attention.output.dense"), &self.attend(&layer, &states));
            states = self.add_and_normalise(&format!("{layer}.attention.output"), &attended, &states);
            let mut intermediate = self.apply_dense(&format!("{layer}.intermediate.dense"), &states);
            intermediate.iter_mut().flatten().for_each(|x| *x = compute_gelu(*x));
            let output = self.apply_dense(&format!("{layer}.output.dense"), &intermediate);
            states = self.add_and_normalise(&format!("{layer}.output"), &output, &states);
        }
        states
    }

    /// Returns the mean of the states of `token_ids`, at unit length.
    pub fn compute_vector(&self, token_ids: &[usize]) -> Vec<f64> {
        let sum = self.compute_states(token_ids).into_iter().reduce(|sum, row| add_vectors(&sum, &row)).unwrap();
        let length = compute_dot(&sum, &sum).sqrt();
        sum.iter().map(|x| x / length).collect()
    }
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f64]) {
    assert_eq!(actual.len(), expected.len());
    for (index, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!((f64::from(actual) - expected).abs() < 2e-5, "component {index} is {actual}, expected {expected}");
    }
}
