//! The fused interaction kernels against their reference implementations, finite differences and hand calculations.

use std::sync::Arc;

use burn::tensor::{DType, Device, Int, Tensor, TensorData};
use pairlink_conpi::{
    Contexts, Pooling, interact, interact_by_node, interact_by_node_plainly, interact_encoded, interact_plainly,
};
use pairlink_core::Run;
use pairlink_graph::NodeId;
use pairlink_nn::{floats, matrix, read_index_pairs, sample_uniform_tensor};
use rand::RngExt;

const ROW_COUNT: usize = 60;

fn sample_matrix(shape: [usize; 2], bound: f32, seed: u64) -> Tensor<2> {
    sample_uniform_tensor(shape, bound, &mut Run::new(seed).rng("test", 0, 0), &Device::flex())
}

fn read_values(tensor: &Tensor<2>) -> Vec<f32> {
    floats(tensor.clone()).unwrap()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert_eq!(actual.len(), expected.len());
    for (actual, expected) in actual.iter().zip(expected) {
        assert!(
            (actual - expected).abs() <= tolerance * (1.0 + expected.abs()),
            "actual {actual}, expected {expected}"
        );
    }
}

/// Samples contexts of every size up to `max_size`, including empty ones, with repeated members and unequal scales.
fn sample_contexts(pair_count: usize, max_size: usize) -> Arc<Contexts> {
    let mut contexts = Contexts::default();
    let mut rng = Run::new(1).rng("test", 0, 0);
    for pair in 0..pair_count {
        let lengths = [pair % (max_size + 1), rng.random_range(0..=max_size)];
        let [first, second] =
            lengths.map(|length| Vec::from_iter((0..length).map(|_| NodeId(rng.random_range(0..ROW_COUNT as u32)))));
        contexts.push([&first, &second], [rng.random_range(0.5..1.5), rng.random_range(0.5..1.5)]);
    }
    Arc::new(contexts)
}

/// Returns the output of `operation`, and both inputs' gradients of a random linear combination of it. The first
/// input's gradient is empty if `is_frozen`.
fn compute_output_and_gradients(
    dim: usize,
    is_frozen: bool,
    operation: impl Fn(Tensor<2>, Tensor<2>) -> Tensor<2>,
) -> [Vec<f32>; 3] {
    let first = sample_matrix([ROW_COUNT, dim], 1.0, 2).autodiff().set_require_grad(!is_frozen);
    let second = sample_matrix([ROW_COUNT, dim], 1.0, 3).autodiff().require_grad();
    let output = operation(first.clone(), second.clone());
    let gradients = (output.clone() * sample_matrix(output.dims(), 1.0, 4).autodiff()).sum().backward();
    let gradient = |input: Tensor<2>| input.grad(&gradients).as_ref().map_or(Vec::new(), read_values);
    [read_values(&output), gradient(first), gradient(second)]
}

/// CONPI-pair's interaction (`None`), and CONPI-node's under each pooling.
const INTERACTIONS: [Option<Pooling>; 3] = [None, Some(Pooling::Mean), Some(Pooling::Max)];

fn apply_interaction(
    pooling: Option<Pooling>,
    values: Tensor<2>,
    keys: Tensor<2>,
    contexts: &Arc<Contexts>,
) -> Tensor<2> {
    match pooling {
        None => interact(values, keys, contexts),
        // Small enough not to saturate the hyperbolic tangent.
        Some(pooling) => interact_by_node(values, keys * 0.2, contexts, pooling),
    }
}

fn select_side(table: &Tensor<2>, rows: &[[u32; 2]], side: usize) -> Tensor<2> {
    let rows = TensorData::new(rows.iter().map(|rows| i64::from(rows[side])).collect(), [rows.len()]);
    table.clone().select(0, Tensor::<1, Int>::from_data(rows, &table.device()))
}

#[test]
fn fused_interactions_match_reference_forward_and_backward() {
    for (dim, pair_count, max_size, is_frozen) in
        [(128, 90, 44, false), (70, 300, 9, false), (5, 40, 18, false), (16, 40, 18, true)]
    {
        let contexts = sample_contexts(pair_count, max_size);
        for pooling in INTERACTIONS {
            let actual = compute_output_and_gradients(dim, is_frozen, |values, keys| {
                apply_interaction(pooling, values, keys, &contexts)
            });
            let reference = compute_output_and_gradients(dim, is_frozen, |values, keys| match pooling {
                None => interact_plainly(values, keys, &contexts),
                Some(pooling) => interact_by_node_plainly(values, keys * 0.2, &contexts, pooling),
            });
            actual.iter().zip(&reference).for_each(|(actual, reference)| assert_close(actual, reference, 2e-4));
        }
    }
}

#[test]
fn interaction_gradients_match_finite_differences() {
    const STEP: f32 = 5e-3;
    let dim = 3;
    let contexts = sample_contexts(12, 6);
    for pooling in INTERACTIONS {
        let [_, value_gradients, key_gradients] = compute_output_and_gradients(dim, false, |values, keys| {
            apply_interaction(pooling, values, keys, &contexts)
        });
        let loss = |input: usize, index: usize, step: f32| -> f32 {
            let mut inputs = [2, 3].map(|seed| read_values(&sample_matrix([ROW_COUNT, dim], 1.0, seed)));
            inputs[input][index] += step;
            let [values, keys] = inputs.map(|input| matrix(input, dim, &Device::flex()));
            (apply_interaction(pooling, values, keys, &contexts) * sample_matrix([12, 3 * dim], 1.0, 4))
                .sum()
                .into_scalar()
        };
        for (input, gradient) in [value_gradients, key_gradients].iter().enumerate() {
            assert!(gradient.iter().any(|derivative| derivative.abs() > 0.01));
            for (index, &derivative) in gradient.iter().enumerate() {
                // The argmax may change within a step, so the left and right derivatives are computed separately.
                let [down, up] = [-STEP, STEP].map(|step| (loss(input, index, step) - loss(input, index, 0.0)) / step);
                assert!(
                    (down.min(up) - 5e-4..down.max(up) + 5e-4).contains(&derivative),
                    "{derivative}: {down} to {up}"
                );
            }
        }
    }
}

#[test]
fn interactions_are_bitwise_independent_of_thread_count() {
    let contexts = sample_contexts(1500, 30);
    for pooling in INTERACTIONS {
        let [one, three, eight] = [1, 3, 8].map(|thread_count| {
            let run = Run::new(0).with_threads(thread_count).unwrap();
            run.install(|| {
                compute_output_and_gradients(8, false, |values, keys| {
                    apply_interaction(pooling, values, keys, &contexts)
                })
            })
        });
        assert!(one == three && one == eight);
    }
}

#[test]
fn interact_by_node_matches_hand_calculation() {
    // A = [1, 2] with keys [0, 1], and B = [1, -1]: so η = [[0, 0], [t, -t]], with t = tanh 1.
    let [table, keys] = [[1.0, 2.0, -1.0], [0.0, 1.0, 0.0]].map(|rows| matrix(rows.to_vec(), 1, &Device::flex()));
    let mut contexts = Contexts::default();
    contexts.push([&[NodeId(0), NodeId(1)], &[NodeId(0), NodeId(2)]], [1.0; 2]);
    let contexts = Arc::new(contexts);
    let weight = 1.0 / (1.0 + (-1f32.tanh()).exp());
    for (pooling, left) in [(Pooling::Mean, 1.5), (Pooling::Max, 1.0 + weight)] {
        let actual = interact_by_node(table.clone(), keys.clone(), &contexts, pooling);
        let right = 2.0 * weight - 1.0;
        assert_close(&read_values(&actual), &[left, right, left * right], 1e-5);
    }
}

#[test]
fn interact_encoded_with_conpi_pair_encoding_matches_interact() {
    let mut contexts = Contexts::default();
    let nodes = Vec::from_iter((0..30).map(NodeId));
    for (first, second) in [(0..5, 3..12), (7..7, 1..4), (20..30, 9..10)] {
        contexts.push([&nodes[first], &nodes[second]], [1.0; 2]);
    }
    let contexts = Arc::new(contexts);
    let encoded = compute_output_and_gradients(6, false, |values, keys| {
        interact_encoded(values.clone(), keys, &contexts, 1000, |selected| {
            let [a, b] = [0, 1].map(|side| select_side(&values, &read_index_pairs(selected.clone()).unwrap(), side));
            Tensor::cat(vec![a.clone(), b.clone(), a * b], 1)
        })
    });
    let expected = compute_output_and_gradients(6, false, |values, keys| interact(values, keys, &contexts));
    encoded.iter().zip(&expected).for_each(|(encoded, expected)| assert_close(encoded, expected, 1e-4));
}

#[test]
fn interact_encoded_encodes_only_top_k_member_pairs() {
    // The scores are [[1, -2, 3], [-2, 4, -6]], each times 0.5; the top two are those of rows (1, 1) and (0, 2).
    let table = matrix(vec![1.0, -2.0, 3.0], 1, &Device::flex());
    let mut contexts = Contexts::default();
    contexts.push([&[NodeId(0), NodeId(1)], &[NodeId(0), NodeId(1), NodeId(2)]], [0.5, 1.0]);
    let contexts = Arc::new(contexts);
    let weight = 1.0 / (1.0 + (-0.5f32).exp());
    // Only f32 has a kernel, so f64 runs the reference implementation.
    for dtype in [DType::F32, DType::F64] {
        let table = table.clone().cast(dtype);
        let pooled = interact_encoded(table.clone(), table, &contexts, 2, |selected| selected.float().cast(dtype));
        assert_close(&read_values(&pooled), &[weight, 2.0 - weight], 1e-5);
    }
}

#[test]
fn large_similarities_do_not_overflow() {
    let table = sample_matrix([ROW_COUNT, 8], 1.0, 2);
    let keys = sample_matrix([ROW_COUNT, 8], 1e6, 3);
    let contexts = sample_contexts(20, 7);
    let reference = interact_plainly(table.clone(), keys.clone(), &contexts);
    assert_close(&read_values(&interact(table, keys, &contexts)), &read_values(&reference), 1e-4);
}
