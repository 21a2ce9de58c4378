//! The translation layer against its equations in Burn's own operations, one subgraph and one head at a time.

use burn::{
    module::{Module, ModuleMapper, Param},
    tensor::{
        DType, Device, Tensor,
        activation::{gelu_approximate, softmax},
        module::layer_norm,
    },
};
use pairlink_core::Run;
use pairlink_nn::{Dense, Groups, ResidualNorm, floats, sample_uniform_tensor};
use pairlink_slice::Translation;

use crate::graphs::assert_close;

fn sample_matrix(shape: [usize; 2], seed: u64) -> Tensor<2> {
    sample_uniform_tensor(shape, 1.5, &mut Run::new(seed).rng("test", 0, 0), &Device::flex())
}

/// Creates a layer in which no bias is zero and no gain is one.
fn create_layer(dim: usize, head_count: usize) -> Translation {
    let mut layer = Translation::new(dim, head_count, dim + 7, &mut Run::new(0).rng("test", 0, 0), &Device::flex());
    for dense in [&mut layer.project, &mut layer.mix, &mut layer.widen, &mut layer.narrow] {
        dense.bias = Param::from_tensor(sample_matrix(dense.bias.dims(), 1));
    }
    layer.first_norm.scale = Param::from_tensor(sample_matrix([2, dim], 2));
    layer.second_norm.scale = Param::from_tensor(sample_matrix([2, dim], 3));
    layer
}

/// Returns the output, and the association matrix of each subgraph and head.
fn forward_reference(
    layer: &Translation,
    input: Tensor<2>,
    groups: &Groups,
    head_count: usize,
) -> (Tensor<2>, Vec<Tensor<2>>) {
    let affine = |dense: &Dense, x: Tensor<2>| x.matmul(dense.weight.val().transpose()) + dense.bias.val();
    let norm = |norm: &ResidualNorm, x: Tensor<2>| {
        let [gain, bias] = [0, 1].map(|row| norm.scale.val().narrow(0, row, 1).squeeze_dim(0));
        layer_norm(x, gain, Some(bias), 1e-5)
    };
    let dim = input.dims()[1];
    let projected = affine(&layer.project, input.clone());
    let mut associations = Vec::new();
    let head_dim = dim / head_count;
    let messages = groups.iter().map(|rows| {
        let by_head = (0..head_count).map(|head| {
            let group_rows = projected.clone().narrow(0, rows.start, rows.len());
            let [first, second, values] =
                [0, 1, 2].map(|part| group_rows.clone().narrow(1, part * dim + head * head_dim, head_dim));
            associations.push(softmax(first.matmul(second.transpose()) / (head_dim as f32).sqrt(), 1));
            associations[associations.len() - 1].clone().matmul(values)
        });
        Tensor::cat(by_head.collect(), 1)
    });
    let hidden_state = norm(&layer.first_norm, affine(&layer.mix, Tensor::cat(messages.collect(), 0)) + input);
    let expanded = gelu_approximate(affine(&layer.widen, hidden_state.clone()));
    (norm(&layer.second_norm, affine(&layer.narrow, expanded) + hidden_state), associations)
}

/// Returns the output of `forward`, and the gradients of a random linear combination of it for each weight and the
/// input.
fn compute_output_and_gradients(
    layer: &Translation,
    input: &Tensor<2>,
    forward: impl Fn(&Translation, Tensor<2>) -> Tensor<2>,
) -> Vec<f32> {
    let layer = layer.clone().train();
    let input = input.clone().autodiff().require_grad();
    let output = forward(&layer, input.clone());
    let gradients = (output.clone() * sample_matrix(output.dims(), 5).autodiff()).sum().backward();
    let dense = [&layer.project, &layer.mix, &layer.widen, &layer.narrow].map(|dense| [&dense.weight, &dense.bias]);
    let weights = dense.into_iter().flatten().chain([&layer.first_norm.scale, &layer.second_norm.scale]);
    let derivatives = weights.map(Param::val).chain([input]).map(|tensor| tensor.grad(&gradients).unwrap());
    [output].into_iter().chain(derivatives).flat_map(|tensor| floats(tensor).unwrap()).collect()
}

fn create_groups(count: usize) -> Groups {
    Groups::new((0..count).map(|index| 1 + index * 5 % 7))
}

#[test]
fn layer_and_gradients_match_equations() {
    for (dim, head_count, subgraph_count) in [(64, 2, 70), (21, 3, 9), (2, 1, 1)] {
        let layer = create_layer(dim, head_count);
        let groups = create_groups(subgraph_count);
        let input = sample_matrix([groups.row_count(), dim], 4);
        let fused = compute_output_and_gradients(&layer, &input, |layer, input| layer.forward(input, &groups));
        let reference = compute_output_and_gradients(&layer, &input, |layer, input| {
            forward_reference(layer, input, &groups, head_count).0
        });
        assert_close(&fused, &reference, 1e-3);
    }
}

/// There are no kernels for `f64`, so this runs the reference implementations.
#[test]
fn kernels_match_reference_implementations() {
    struct CastToF64;
    impl ModuleMapper for CastToF64 {
        fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
            param.map(|tensor| tensor.cast(DType::F64))
        }
    }
    let layer = create_layer(12, 3);
    let groups = create_groups(9);
    let input = sample_matrix([groups.row_count(), 12], 4);
    let reference = layer.clone().map(&mut CastToF64).forward(input.clone().cast(DType::F64), &groups);
    assert_close(&floats(layer.forward(input, &groups)).unwrap(), &floats(reference).unwrap(), 1e-4);
}

#[test]
fn input_gradient_matches_finite_differences() {
    const STEP: f32 = 4e-3;
    let layer = create_layer(6, 2);
    let groups = create_groups(3);
    let shape = [groups.row_count(), 6];
    let input = sample_matrix([groups.row_count(), 6], 4);
    let results = compute_output_and_gradients(&layer, &input, |layer, input| layer.forward(input, &groups));
    let loss = |index: usize, step: f32| -> f32 {
        let mut values = floats(input.clone()).unwrap();
        values[index] += step;
        (layer.forward(pairlink_nn::matrix(values, 6, &Device::flex()), &groups) * sample_matrix(shape, 5))
            .sum()
            .into_scalar()
    };
    let derivatives =
        Vec::from_iter((0..shape[0] * 6).map(|index| (loss(index, STEP) - loss(index, -STEP)) / (2.0 * STEP)));
    assert_close(&results[results.len() - derivatives.len()..], &derivatives, 5e-3);
}

#[test]
fn associations_and_selected_rows_match_full_layer() {
    let layer = create_layer(12, 3);
    let groups = create_groups(4);
    let input = sample_matrix([groups.row_count(), 12], 4);
    let (output, expected) = forward_reference(&layer, input.clone(), &groups, 3);
    let actual = layer.compute_associations(input.clone(), &groups);
    for (index, expected) in expected.into_iter().enumerate() {
        let size = expected.dims()[0];
        let actual =
            actual.clone().narrow(0, index / 3, 1).narrow(1, index % 3, 1).narrow(2, 0, size).narrow(3, 0, size);
        assert_close(&floats(actual).unwrap(), &floats(expected).unwrap(), 1e-5);
    }
    let selected_rows = layer.forward_rows(input, &groups, &[5, 6]);
    assert_close(&floats(selected_rows).unwrap(), &floats(output.narrow(0, 5, 2)).unwrap(), 1e-4);
}

#[test]
fn layer_is_bitwise_independent_of_thread_count() {
    let layer = create_layer(32, 4);
    let groups = create_groups(300);
    let input = sample_matrix([groups.row_count(), 32], 4);
    let [one, eight] = [1, 8].map(|thread_count| {
        let run = Run::new(0).with_threads(thread_count).unwrap();
        run.install(|| compute_output_and_gradients(&layer, &input, |layer, input| layer.forward(input, &groups)))
    });
    assert!(one == eight);
}
