//! The fused kernels against their reference implementations, and the optimiser against Burn's.

use pairlink_core::{Error, ModelReader, ModelWriter, Run, Vectors};
use pairlink_graph::NodeId;
use pairlink_nn::{
    Contexts, LearningRateSchedule, Optimiser, OptimiserConfig, Precision, Weights, batch_norm_tanh,
    burn::{
        module::Param,
        nn::Linear,
        optim::{AdamConfig, GradientsParams},
        tensor::{DType, Device, Tensor},
    },
    check_memory, floats, load_module, logistic_losses, matmul, matrix, sample_uniform_tensor, sample_uniform_vectors,
    save_module, tanh,
};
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

#[test]
fn compact_contexts_index_original_nodes() {
    let mut contexts = Contexts::default();
    contexts.push([&[NodeId(200), NodeId(3)], &[NodeId(64), NodeId(200), NodeId(63)]], [1.0, 2.0]);
    let mut expected = Contexts::default();
    expected.push([&[NodeId(3), NodeId(0)], &[NodeId(2), NodeId(3), NodeId(1)]], [1.0, 2.0]);
    assert_eq!(contexts.compact(), ([3, 63, 64, 200].map(NodeId).to_vec(), expected));
}

#[test]
fn tanh_matches_burn_forward_and_backward() {
    let fused = compute_output_and_gradients(7, false, |a, b| tanh(a * b * 30.0));
    let reference = compute_output_and_gradients(7, false, |a, b| (a * b * 30.0).tanh());
    assert_close(&fused[0], &reference[0], 1e-6);
    assert_close(&fused[1], &reference[1], 1e-4);
}

/// Asserts that a kernel matches its reference implementation, which `f64` runs, and is bitwise independent of the
/// thread count.
#[track_caller]
fn assert_kernel_matches_reference<const N: usize>(
    shapes: [[usize; 2]; N],
    operation: impl Fn([Tensor<2>; N]) -> Tensor<2> + Sync,
) {
    let results = |dtype: DType, thread_count| {
        Run::new(0).with_threads(thread_count).unwrap().install(|| {
            let inputs: [_; N] = std::array::from_fn(|index| {
                sample_matrix(shapes[index], 1.0, index as u64).cast(dtype).autodiff().require_grad()
            });
            let output = operation(inputs.clone());
            let gradients =
                (output.clone() * sample_matrix(output.dims(), 1.0, 9).cast(dtype).autodiff()).sum().backward();
            let gradients = inputs.iter().filter_map(|input| input.grad(&gradients));
            Vec::from_iter([output.clone()].into_iter().chain(gradients).flat_map(|tensor| read_values(&tensor)))
        })
    };
    assert_close(&results(DType::F32, 1), &results(DType::F64, 1), 1e-4);
    assert!(results(DType::F32, 1) == results(DType::F32, 3));
}

#[test]
fn matmul_matches_burn_when_splitting_rows_or_inner_dimension() {
    for [row_count, inner_length, column_count] in [[1, 1, 1], [300, 7, 5], [5, 600, 3], [4500, 3, 2], [2, 4500, 3]] {
        assert_kernel_matches_reference([[row_count, inner_length], [inner_length, column_count]], |[left, right]| {
            matmul(left, right)
        });
    }
}

#[test]
fn batch_norm_matches_reference_with_large_mean() {
    assert_kernel_matches_reference([[2000, 19], [1, 19], [1, 19]], |[x, gain, shift]| {
        batch_norm_tanh(x + 9.0, gain, shift)
    });
}

#[test]
fn logistic_loss_matches_reference_and_hand_calculation() {
    // Scaled up, so that the gradients of a mean exceed the tolerance.
    assert_kernel_matches_reference([[6000, 3]; 2], |[logits, weights]| {
        logistic_losses(logits * 9.0, weights) * 6000.0
    });
    let [logits, weights] =
        [[0.0, 200.0, 0.0, -200.0], [2.0, -1.0, 0.0, -1.0]].map(|values| matrix(values.to_vec(), 2, &Device::flex()));
    assert_close(&read_values(&logistic_losses(logits, weights)), &[2f32.ln(), 100.0], 1e-6);
}

#[test]
fn parallel_sampling_matches_sequential_random_stream() {
    let run = Run::new(0).with_threads(3).unwrap();
    let [mut parallel_rng, mut sequential_rng] = [(); 2].map(|()| run.rng("test", 0, 0));
    for count in [3, 9000] {
        let expected = Vec::from_iter((0..count * 5).map(|_| sequential_rng.random_range(-0.5..0.5f32)));
        assert!(sample_uniform_vectors(count, 5, 0.5, &mut parallel_rng, &run).unwrap().values() == expected);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn check_memory_rejects_training_that_exceeds_capacity() {
    assert!(check_memory("gae", 1 << 20, &Run::new(0)).is_ok());
    let error = check_memory("gae", 1_000_000_000_000_000, &Run::new(0)).unwrap_err().to_string();
    assert!(error.starts_with("gae needs at least 4000000.0 GB") && error.contains("lower dim"), "{error}");
}

#[test]
fn network_update_matches_burn_adam_and_preserves_earlier_copy() {
    let table = sample_matrix([4, 200], 1.0, 5);
    let weight = sample_matrix([200, 100], 1.0, 6);
    let config = OptimiserConfig {
        network_learning_rate: 0.1,
        vector_learning_rate: Some(0.0),
        schedule: LearningRateSchedule::Constant,
        max_gradient_norm: None,
        precision: Precision::F32,
    };
    let weights =
        Weights { network: create_linear(weight.clone()), vectors: Vectors::new(200, read_values(&table)).unwrap() };
    let mut optimiser = Optimiser::new(weights, config, &Run::new(0)).unwrap();
    let initial_weights = optimiser.copy_weights();
    let mut reference_network = create_linear(weight.clone().autodiff());
    let mut adam = AdamConfig::new().with_epsilon(1e-8).init();
    for _ in 0..4 {
        optimiser.step(&[0, 1, 2, 3].map(NodeId), 0.5, |network, rows| network.forward(rows).exp().sum()).unwrap();
        let gradients = reference_network.forward(table.clone().autodiff()).exp().sum().backward();
        reference_network =
            adam.step(0.05, reference_network.clone(), GradientsParams::from_grads(gradients, &reference_network));
    }
    assert_close(
        &read_values(&optimiser.copy_weights().network.weight.val()),
        &read_values(&reference_network.weight.val()),
        1e-3,
    );
    assert_eq!(read_values(&initial_weights.network.weight.val()), read_values(&weight));
}

#[test]
fn clipping_scales_all_gradients_by_global_norm() {
    for (max_norm, expected) in [(1.0, [0.6, 0.8]), (10.0, [3.0, 4.0])] {
        let (sender, receiver) = std::sync::mpsc::channel();
        let run = Run::new(0).with_gradient_sink(std::sync::Arc::new(move |gradients| sender.send(gradients).unwrap()));
        let config = OptimiserConfig {
            network_learning_rate: 0.1,
            vector_learning_rate: Some(0.1),
            schedule: LearningRateSchedule::Constant,
            max_gradient_norm: Some(max_norm),
            precision: Precision::F32,
        };
        let network = create_linear(sample_matrix([1, 1], 1.0, 0).full_like(4.0));
        let mut optimiser =
            Optimiser::new(Weights { network, vectors: Vectors::new(1, vec![3.0]).unwrap() }, config, &run).unwrap();
        optimiser.step(&[NodeId(0)], 1.0, |network, rows| network.forward(rows).sum()).unwrap();
        assert_close(&receiver.recv().unwrap().concat(), &expected, 1e-5);
    }
}

#[test]
fn interrupted_step_leaves_weights_unchanged() {
    let table = sample_matrix([2, 5], 1.0, 5);
    let run = Run::new(0);
    let nodes = [0, 1].map(NodeId);
    let config = OptimiserConfig {
        network_learning_rate: 0.1,
        vector_learning_rate: Some(0.1),
        schedule: LearningRateSchedule::Constant,
        max_gradient_norm: None,
        precision: Precision::F32,
    };
    let weights = Weights {
        network: create_linear(sample_matrix([5, 2], 1.0, 6)),
        vectors: Vectors::new(5, read_values(&table)).unwrap(),
    };
    let mut optimiser = Optimiser::new(weights, config, &run).unwrap();
    let initial_weights = optimiser.copy_weights();
    optimiser.step(&nodes, 1.0, |network, rows| network.forward(rows).sum()).unwrap();
    let before = read_values(&optimiser.copy_weights().vectors);
    assert!(before != read_values(&table) && read_values(&initial_weights.vectors) == read_values(&table));
    let result = optimiser.step(&nodes, 1.0, |network, rows| {
        run.canceller().interrupt();
        network.forward(rows).sum()
    });
    assert!(matches!(result, Err(Error::Cancelled)) && read_values(&optimiser.copy_weights().vectors) == before);
}

fn create_linear(weight: Tensor<2>) -> Linear {
    Linear { weight: Param::from_tensor(weight), bias: None }
}

#[test]
fn sparse_adam_matches_dense_adam_and_preserves_unused_rows() {
    let table = sample_matrix([900, 5], 1.0, 5);
    let network = create_linear(sample_matrix([5, 2], 1.0, 6));
    let nodes = Vec::from_iter((0..900).filter(|node| node % 3 != 1).map(NodeId));
    let config = OptimiserConfig {
        network_learning_rate: 0.0,
        vector_learning_rate: Some(0.1),
        schedule: LearningRateSchedule::Constant,
        max_gradient_norm: None,
        precision: Precision::F32,
    };
    let weights = Weights { network: network.clone(), vectors: Vectors::new(5, read_values(&table)).unwrap() };
    let mut sparse = Optimiser::new(weights, config, &Run::new(0)).unwrap();

    let mask = matrix(Vec::from_iter((0..900).map(|node| f32::from(node % 3 != 1))), 1, &Device::flex().autodiff());
    let mut dense = create_linear(table.autodiff());
    let mut adam = AdamConfig::new().with_epsilon(1e-8).init();
    for _ in 0..4 {
        sparse.step(&nodes, 0.5, |network, rows| network.forward(rows).square().sum()).unwrap();
        let loss = (dense.weight.val() * mask.clone()).matmul(network.weight.val().autodiff()).square().sum();
        let gradients = GradientsParams::from_grads(loss.backward(), &dense);
        dense = adam.step(0.05, dense, gradients);
    }
    assert_close(&read_values(&sparse.copy_weights().vectors), &read_values(&dense.weight.val()), 1e-4);
}

#[test]
fn load_module_requires_matching_shape() {
    let saved = create_linear(sample_matrix([3, 4], 1.0, 7));
    let mut file = ModelWriter::new();
    save_module(&saved, &mut file).unwrap();
    let file = ModelReader::from_bytes(file.to_bytes().unwrap(), "model").unwrap();
    let loaded = load_module(create_linear(sample_matrix([3, 4], 1.0, 8)), &file).unwrap();
    assert_eq!(read_values(&loaded.weight.val()), read_values(&saved.weight.val()));
    let error = load_module(create_linear(sample_matrix([4, 3], 1.0, 8)), &file).unwrap_err().to_string();
    assert!(error.contains("weight has shape [3, 4], not [4, 3]"), "{error}");
}
