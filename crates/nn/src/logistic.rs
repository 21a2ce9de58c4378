//! The logistic loss.

use burn::tensor::{Tensor, TensorData, activation::log_sigmoid};
use rayon::prelude::*;

use crate::{
    fused::{self, BackwardPass, Kernel, MatrixView},
    matrix,
    parallel::{fill_chunks, get_cache_chunk_rows, sum_partials},
};

/// Computes the mean of `-|w| ln σ(±x)` in each column of `logits`, as `[1, columns]`. The sign is that of the weight
/// `w`, which is positive for a positive example and negative for a negative one. `weights` gets no gradient.
///
/// # Panics
/// Panics if `logits` and `weights` differ in shape.
pub fn logistic_losses(logits: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    assert_eq!(logits.dims(), weights.dims(), "logits and weights must have the same shape");
    fused::apply(Logistic, [logits, weights.detach()])
}

/// Computes the mean binary cross-entropy of `logits` under `labels`.
///
/// # Panics
/// Panics unless `logits` is `[labels.len(), 1]`.
pub fn cross_entropy(logits: Tensor<2>, labels: &[bool]) -> Tensor<1> {
    let signs = matrix(labels.iter().map(|&label| if label { 1.0 } else { -1.0 }).collect(), 1, &logits.device());
    logistic_losses(logits, signs).reshape([1])
}

#[derive(Debug)]
struct Logistic;

impl Kernel<2> for Logistic {
    type Saved = ();

    fn forward_reference(&self, [logits, weights]: [Tensor<2>; 2]) -> Tensor<2> {
        -(log_sigmoid(logits * weights.clone().sign()) * weights.abs()).mean_dim(0)
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 2]) -> Option<Tensor<2>> {
        use crate::gpu::{LogisticLoss, apply};
        (inputs[0].dims()[0] <= LogisticLoss::MAX_ROW_COUNT).then(|| apply(LogisticLoss, inputs))?
    }

    fn forward(&self, [logits, weights]: [MatrixView; 2], _: bool) -> (TensorData, ()) {
        let column_count = logits.column_count;
        let row_fraction = (logits.row_count() as f32).recip();
        let chunk_length = get_cache_chunk_rows(column_count) * column_count;
        let partials = logits.values.par_chunks(chunk_length).zip(weights.values.par_chunks(chunk_length)).map(
            |(logits, weights)| {
                let mut sums = vec![0.0; column_count];
                for (logits, weights) in logits.chunks_exact(column_count).zip(weights.chunks_exact(column_count)) {
                    for ((sum, logit), weight) in sums.iter_mut().zip(logits).zip(weights) {
                        let margin = logit * weight.signum();
                        *sum += f64::from(weight.abs() * ((-margin).max(0.0) + (1.0 + (-margin.abs()).exp()).ln()));
                    }
                }
                Vec::from_iter(sums.into_iter().map(|sum| sum as f32 * row_fraction))
            },
        );
        (TensorData::new(sum_partials(partials.collect(), column_count), [1, column_count]), ())
    }

    fn backward(&self, pass: BackwardPass<(), 2>, _: [bool; 2]) -> [Option<Vec<f32>>; 2] {
        let [logits, weights] = pass.inputs;
        let column_count = logits.column_count;
        let row_fraction = (logits.row_count() as f32).recip();
        let chunk_rows = get_cache_chunk_rows(logits.column_count);
        let (logit_gradients, _) = fill_chunks(logits.values.len(), chunk_rows * column_count, |chunk_index, out| {
            for (row, out) in (chunk_index * chunk_rows..).zip(out.chunks_exact_mut(column_count)) {
                let terms = logits.row(row).iter().zip(weights.row(row)).zip(pass.gradient.values);
                for (out, ((logit, weight), output_gradient)) in out.iter_mut().zip(terms) {
                    *out = -output_gradient * row_fraction * weight / (1.0 + (logit * weight.signum()).exp());
                }
            }
        });
        [Some(logit_gradients), None]
    }
}
