//! Each operation of `pairlink-nn` and each interaction of CONPI on a GPU against the CPU, forward and backward.

use std::sync::Arc;

use pairlink_conpi::{Contexts, Pooling, interact, interact_by_node, interact_encoded};
use pairlink_core::{Result, Run, Vectors};
use pairlink_graph::NodeId;
use pairlink_nn::{
    Activation, Groups, LearningRateSchedule, Optimiser, OptimiserConfig, Pattern, Precision, ResidualNorm, Weights,
    apply_dense, batch_norm_tanh,
    burn::{
        module::{Param, ParamId},
        nn::Linear,
        tensor::Tensor,
    },
    compute_self_attention, device, floats, linear, log_sum_exp, logistic_losses, matmul, row_dots,
    sample_uniform_tensor, select_rows, sparse_hadamard, sparse_product, sum_weighted_rows, tanh,
};
use rand::RngExt;

use crate::check::{BF16_TOLERANCE, Check, TF32_TOLERANCE};

const ROW_COUNT: usize = 60;

pub fn run_checks(gpu: &Run) -> Result<Vec<Check>> {
    let mut checks = vec![
        check_operation("tanh", [[ROW_COUNT, 7]], gpu, |[input]| tanh(input * 30.0))?,
        check_operation("log_sum_exp", [[ROW_COUNT, 7]], gpu, |[input]| log_sum_exp(input * 200.0))?,
        check_operation("logistic_losses", [[ROW_COUNT, 7]; 2], gpu, |[logits, weights]| {
            logistic_losses(logits * 9.0, weights)
        })?,
        check_operation("batch_norm_tanh", [[ROW_COUNT, 7], [1, 7], [1, 7]], gpu, |[x, gain, shift]| {
            batch_norm_tanh(x, gain, shift)
        })?,
        check_optimiser(None, gpu)?,
        check_optimiser(Some(0.5), gpu)?,
    ];
    // Within one tile; over several, with partial tiles; and with an inner dimension long enough for split-k.
    for [row_count, inner_length, column_count] in [[3, 1, 5], [70, 37, 130], [9, 700, 66], [68, 72, 1100]] {
        let name = format!("matmul, {row_count} × {inner_length} × {column_count}");
        let shapes = [[row_count, inner_length], [inner_length, column_count]];
        checks.push(check_operation(&name, shapes, gpu, |[left, right]| matmul(left, right))?);
    }
    // Groups of one row and more, with heads of an odd size and of whole SIMD vectors.
    let groups = Groups::new([3, 1, 6, 2, 6]);
    for dim in [6, 16] {
        let shape = [groups.row_count(), dim];
        let add_dim = |name| format!("{name}, d = {dim}");
        checks.extend([
            check_operation(&add_dim("compute_self_attention"), [[shape[0], 3 * dim]], gpu, |[input]| {
                compute_self_attention(input * 2.0, &groups, 2)
            })?,
            check_operation(&add_dim("ResidualNorm"), [shape, shape, [2, dim]], gpu, |[first, second, scale]| {
                ResidualNorm { scale: Param::initialized(ParamId::new(), scale) }.forward(first, second)
            })?,
            check_operation(&add_dim("apply_dense"), [shape, [8, dim], [1, 8]], gpu, |[input, weight, bias]| {
                apply_dense(input * 4.0, weight, bias, Activation::Gelu)
            })?,
            check_operation(&add_dim("select_rows"), [shape], gpu, |[input]| select_rows(input, [5, 0, 5, 17]))?,
            check_operation(&add_dim("sum_weighted_rows"), [shape], gpu, |[table]| {
                sum_weighted_rows(table, [&[(3, 0.5), (17, -2.0), (3, 1.0)][..], &[], &[(0, 3.0)]].map(<[_]>::to_vec))
            })?,
        ]);
    }
    // The hub's sum takes three rounds, and row zero has no entries.
    let lengths = || [0, 17_000].into_iter().chain(2..ROW_COUNT as u32);
    let single_factor = Pattern::new([ROW_COUNT], lengths().map(|length| (0..length).map(|index| [index % 50])));
    let two_factor =
        Pattern::new([ROW_COUNT, 5], lengths().map(|length| (0..length).map(|index| [index % 50, index % 3])));
    for dim in [3, 8] {
        let weights = [single_factor.entry_count(), 1];
        let dense = [ROW_COUNT, dim];
        let add_dim = |name| format!("{name}, d = {dim}");
        checks.extend([
            check_operation(&add_dim("sparse_product"), [weights, dense], gpu, |[w, x]| {
                sparse_product(&single_factor, w, x)
            })?,
            check_operation(&add_dim("row_dots"), [dense; 2], gpu, |[x, y]| row_dots(&single_factor, x, y))?,
            check_operation(&add_dim("sparse_hadamard"), [weights, dense, [5, dim]], gpu, |[w, x, y]| {
                sparse_hadamard(&two_factor, w, x, y)
            })?,
        ]);
    }
    // Rows of several blocks of columns and of an odd size; contexts of several tiles; no contexts at all.
    for (dim, pair_count, max_size) in [(136, 12, 9), (37, 12, 9), (8, 10, 140), (8, 2, 0)] {
        let contexts = sample_contexts(pair_count, max_size);
        let tables = [[ROW_COUNT, dim]; 2];
        let format_name = |name: &str| format!("{name}, d = {dim}, contexts to {max_size}");
        // Shifted, since an all-zero result fails the parity check.
        checks.push(check_operation(&format_name("interact"), tables, gpu, |[values, keys]| {
            interact(values, keys, &contexts) + 0.01
        })?);
        for pooling in [Pooling::Mean, Pooling::Max] {
            checks.push(check_operation(
                &format_name(&format!("interact_by_node, {pooling:?}")),
                tables,
                gpu,
                |[values, keys]| interact_by_node(values, keys * 0.2, &contexts, pooling) + 0.01,
            )?);
        }
        checks.push(check_operation(&format_name("interact_encoded"), tables, gpu, |[values, keys]| {
            interact_encoded(values, keys, &contexts, 6, |rows| rows.float()) + 0.01
        })?);
    }
    let contexts = sample_contexts(20, 7);
    checks.push(check_operation("interact, huge similarities", [[ROW_COUNT, 8]; 2], gpu, |[values, keys]| {
        // Forward only: the gradient would be rounding error times a million.
        interact(values.clone().detach(), keys.detach() * 1e6, &contexts) * values.sum().unsqueeze()
    })?);
    for (precision, tolerance) in [(Precision::Tf32, TF32_TOLERANCE), (Precision::Bf16, BF16_TOLERANCE)] {
        let contexts = sample_contexts(6, 90);
        let note = if is_precision_applied(precision, gpu)? { "" } else { ", which this device computes as F32" };
        let format_name = |name| format!("{name}, {precision:?}{note}");
        let rounded_checks = [
            check_operation(&format_name("matmul"), [[70, 37], [37, 132]], gpu, |[left, right]| {
                precision.scope(|| matmul(left, right))
            })?,
            check_operation(
                &format_name("apply_dense"),
                [[200, 72], [66, 72], [1, 66]],
                gpu,
                |[input, weight, bias]| precision.scope(|| apply_dense(input, weight, bias, Activation::Gelu)),
            )?,
            check_operation(&format_name("interact"), [[ROW_COUNT, 72]; 2], gpu, |[values, keys]| {
                precision.scope(|| interact(values, keys * 0.2, &contexts))
            })?,
        ];
        checks.extend(rounded_checks.map(|check| Check { allowed: 0.0..=tolerance, ..check }));
    }
    Ok(checks)
}

/// Returns whether a matrix product on the device of `gpu` rounds its inputs to `precision`.
pub fn is_precision_applied(precision: Precision, gpu: &Run) -> Result<bool> {
    const SIZE: usize = 64;
    /// Both TF32 and BF16 round this to 1.
    const INPUT: f32 = 1.0 + 1.0 / 8192.0;
    let device = device(gpu)?;
    let [left, right] = [INPUT, 1.0].map(|value| Tensor::full([SIZE; 2], value, &device));
    let is_rounded = floats(precision.scope(|| matmul(left, right)))?[0] == SIZE as f32;
    Ok(is_rounded == (precision != Precision::F32))
}

fn sample_matrix(shape: [usize; 2], seed: usize, run: &Run) -> Result<Tensor<2>> {
    Ok(sample_uniform_tensor(shape, 1.0, &mut run.rng("parity", 0, seed as u64), &device(run)?))
}

/// Compares the output, with and without autodiff, and the gradients of a random linear combination of it.
fn check_operation<const N: usize>(
    name: &str,
    shapes: [[usize; 2]; N],
    gpu: &Run,
    apply: impl Fn([Tensor<2>; N]) -> Tensor<2>,
) -> Result<Check> {
    let compute_results = |run: &Run| -> Result<Vec<Vec<f32>>> {
        let inputs = (0..N).map(|index| sample_matrix(shapes[index], index, run)).collect::<Result<Vec<_>>>()?;
        let inputs: [_; N] = std::array::from_fn(|index| inputs[index].clone());
        let tracked = inputs.clone().map(|input| input.autodiff().require_grad());
        let output = apply(tracked.clone());
        let gradients = (output.clone() * sample_matrix(output.dims(), N, run)?.autodiff()).sum().backward();
        let gradients = tracked.iter().filter_map(|input| input.grad(&gradients));
        [apply(inputs), output].into_iter().chain(gradients).map(floats).collect()
    };
    Ok(Check::from_parity(name, &compute_results(gpu)?, &compute_results(&Run::new(gpu.seed()))?))
}

/// Samples contexts of sizes from zero to `max_size`, including empty ones, with repeated members and unequal scales.
fn sample_contexts(pair_count: usize, max_size: usize) -> Arc<Contexts> {
    let mut contexts = Contexts::default();
    let mut rng = Run::new(1).rng("parity", 0, 0);
    for pair in 0..pair_count {
        let lengths = [pair * max_size / (pair_count - 1), rng.random_range(0..=max_size)];
        let [first, second] =
            lengths.map(|length| Vec::from_iter((0..length).map(|_| NodeId(rng.random_range(0..ROW_COUNT as u32)))));
        contexts.push([&first, &second], [(); 2].map(|()| rng.random_range(0.5..1.5)));
    }
    Arc::new(contexts)
}

/// Compares the weights and losses after steps that each use different rows, and an earlier copy of the weights.
fn check_optimiser(clip: Option<f32>, gpu: &Run) -> Result<Check> {
    let compute_results = |run: &Run| -> Result<Vec<Vec<f32>>> {
        let network = Linear { weight: Param::from_tensor(sample_matrix([5, 2], 0, run)?), bias: None };
        let vectors = Vectors::new(5, floats(sample_matrix([ROW_COUNT, 5], 1, run)?)?)?;
        let config = OptimiserConfig {
            network_learning_rate: 0.05,
            vector_learning_rate: Some(0.1),
            schedule: LearningRateSchedule::Constant,
            max_gradient_norm: clip,
            precision: Precision::F32,
        };
        let mut optimiser = Optimiser::new(Weights { network, vectors }, config, run)?;
        let initial_weights = optimiser.copy_weights();
        for step in 0..5 {
            let nodes = Vec::from_iter((step..ROW_COUNT as u32).step_by(3).map(NodeId));
            optimiser.launch_step(&nodes, 0.5, |network, rows| linear(network, rows).square().mean())?;
        }
        let mut results = vec![vec![optimiser.read_loss_sum()?]];
        for Weights { network, vectors } in [initial_weights, optimiser.copy_weights()] {
            results.extend([floats(network.weight.val())?, floats(vectors)?]);
        }
        Ok(results)
    };
    Ok(Check::from_parity(
        format!("Adam, clip = {clip:?}"),
        &compute_results(gpu)?,
        &compute_results(&Run::new(gpu.seed()))?,
    ))
}
