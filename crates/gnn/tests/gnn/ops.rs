//! The fused operations against hand calculations, their reference implementations and finite differences.

use pairlink_core::Run;
use pairlink_nn::{
    Pattern,
    burn::tensor::{DType, Device, Tensor},
    floats, log_sum_exp, matrix, row_dots, sample_uniform_tensor, sparse_hadamard, sparse_product,
};
use rand::RngExt;

type Operation = Box<dyn Fn(&[Tensor<2>]) -> Tensor<2> + Sync>;

fn sample_matrix(shape: [usize; 2], seed: usize) -> Tensor<2> {
    sample_uniform_tensor(shape, 1.0, &mut Run::new(seed as u64).rng("test", 0, 0), &Device::flex())
}

fn read_values(tensor: Tensor<2>) -> Vec<f32> {
    floats(tensor).unwrap()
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

/// Samples rows of zero to six entries, some of them repeated.
fn sample_pattern<const N: usize>(row_count: usize, factor_row_counts: [usize; N]) -> Pattern<N> {
    let mut rng = Run::new(1).rng("test", 0, 0);
    let mut entry = || factor_row_counts.map(|factor_row_count| rng.random_range(0..factor_row_count as u32));
    Pattern::new(factor_row_counts, (0..row_count).map(|row| Vec::from_iter((0..row % 7).map(|_| entry()))))
}

/// Returns each operation, with the shapes of its inputs.
fn list_operations(row_count: usize, dim: usize) -> [(Operation, Vec<[usize; 2]>); 4] {
    let single = sample_pattern(row_count, [9]);
    let double = sample_pattern(row_count, [9, 4]);
    let weights = [single.entry_count(), 1];
    let dots_pattern = single.clone();
    [
        (Box::new(move |x| sparse_product(&single, x[0].clone(), x[1].clone())), vec![weights, [9, dim]]),
        (Box::new(move |x| row_dots(&dots_pattern, x[0].clone(), x[1].clone())), vec![[row_count, dim], [9, dim]]),
        (
            Box::new(move |x| sparse_hadamard(&double, x[0].clone(), x[1].clone(), x[2].clone())),
            vec![weights, [9, dim], [4, dim]],
        ),
        (Box::new(|x| log_sum_exp(x[0].clone())), vec![[row_count, dim]]),
    ]
}

fn sample_inputs(shapes: &[[usize; 2]]) -> Vec<Tensor<2>> {
    shapes.iter().enumerate().map(|(seed, &shape)| sample_matrix(shape, seed)).collect()
}

fn reduce_randomly(output: Tensor<2>) -> Tensor<1> {
    let coefficients = sample_matrix(output.dims(), 99).cast(output.dtype());
    (output * coefficients).sum()
}

/// Returns the output, and then each input's gradient. Only `f32` has kernels, so `f64` runs the reference
/// implementation.
fn compute_output_and_gradients(operation: &Operation, shapes: &[[usize; 2]], dtype: DType) -> Vec<Vec<f32>> {
    let inputs =
        Vec::from_iter(sample_inputs(shapes).into_iter().map(|input| input.cast(dtype).autodiff().require_grad()));
    let output = operation(&inputs);
    let gradients = reduce_randomly(output.clone()).backward();
    [output].into_iter().chain(inputs.iter().map(|input| input.grad(&gradients).unwrap())).map(read_values).collect()
}

#[test]
fn operations_match_hand_calculations() {
    let table = |values: &[f32]| matrix(values.to_vec(), 2, &Device::flex());
    let dense = table(&[1.0, 2.0, 3.0, 4.0]);
    let weights = table(&[10.0, -1.0]);
    let pattern = Pattern::new([2], [vec![], vec![[1], [0]]]);
    assert_eq!(read_values(sparse_product(&pattern, weights.clone(), dense.clone())), [0.0, 0.0, 29.0, 38.0]);
    assert_eq!(read_values(row_dots(&pattern, dense.clone(), dense.clone())), [25.0, 11.0]);
    let pattern = Pattern::new([2, 1], [[[1, 0], [0, 0]]]);
    assert_eq!(read_values(sparse_hadamard(&pattern, weights, dense, table(&[2.0, -1.0]))), [58.0, -38.0]);
    let totals = log_sum_exp(table(&[1000.0, 1000.0, -1000.0, 0.0]));
    assert_close(&read_values(totals), &[1000.0 + std::f32::consts::LN_2, 0.0], 1e-7);
}

#[test]
fn kernels_match_reference_forward_and_backward() {
    for (operation, shapes) in [(1, 1500), (10, 40), (32, 40), (243, 40)]
        .into_iter()
        .flat_map(|(dim, row_count)| list_operations(row_count, dim))
    {
        let [fused, reference] =
            [DType::F32, DType::F64].map(|dtype| compute_output_and_gradients(&operation, &shapes, dtype));
        fused.iter().zip(&reference).for_each(|(fused, reference)| assert_close(fused, reference, 1e-4));
    }
}

#[test]
fn gradients_match_finite_differences() {
    const STEP: f32 = 1e-2;
    for (operation, shapes) in list_operations(8, 3) {
        for (input, gradient) in compute_output_and_gradients(&operation, &shapes, DType::F32)[1..].iter().enumerate() {
            let compute_perturbed_loss = |index: usize, step: f32| -> f32 {
                let mut inputs = sample_inputs(&shapes);
                let mut perturbed = read_values(inputs[input].clone());
                perturbed[index] += step;
                inputs[input] = matrix(perturbed, shapes[input][1], &Device::flex());
                reduce_randomly(operation(&inputs)).into_scalar()
            };
            let derivatives = (0..gradient.len()).map(|index| {
                (compute_perturbed_loss(index, STEP) - compute_perturbed_loss(index, -STEP)) / (2.0 * STEP)
            });
            assert!(gradient.iter().any(|derivative| derivative.abs() > 0.1));
            assert_close(gradient, &Vec::from_iter(derivatives), 5e-4);
        }
    }
}

#[test]
fn kernels_are_bitwise_independent_of_thread_count() {
    for (operation, shapes) in list_operations(6000, 20) {
        let [one, eight] = [1, 8].map(|thread_count| {
            Run::new(0)
                .with_threads(thread_count)
                .unwrap()
                .install(|| compute_output_and_gradients(&operation, &shapes, DType::F32))
        });
        assert!(one == eight);
    }
}
