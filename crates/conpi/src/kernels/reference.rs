//! The interactions in tensor operations on padded contexts. These define them, and run where there is no kernel.

use burn::tensor::{Tensor, activation::softmax};
/// The reference implementation of [`interact`](crate::interact).
pub use pairlink_nn::interact as interact_plainly;
use pairlink_nn::{Contexts, MASKED_SCORE, PaddedContexts};

use super::Pooling;

/// Computes [`interact_by_node`](crate::interact_by_node) in tensor operations on padded contexts.
///
/// # Panics
/// Panics if `values` and `keys` differ in shape, or if a context has a row index that is out of range.
pub fn interact_by_node_plainly(
    values: Tensor<2>,
    keys: Tensor<2>,
    contexts: &Contexts,
    pooling: Pooling,
) -> Tensor<2> {
    let PaddedContexts {
        first_values: a,
        second_values: b,
        scores,
        padding,
        member_padding: [first_mask, second_mask],
    } = PaddedContexts::new(values, keys, contexts);
    let [pair_count, _, dim] = a.dims();
    let u = (scores.tanh() + 1.0).mask_fill(padding, 0.0); // [pairs, size, size]
    let sides =
        [(a, u.clone(), first_mask.clone(), second_mask.clone()), (b, u.swap_dims(1, 2), second_mask, first_mask)];
    let [left, right] = sides.map(|(members, u, own_mask, other_mask)| {
        let pooled = match pooling {
            Pooling::Mean => u.sum_dim(2) / other_mask.bool_not().float().sum_dim(1).clamp_min(1.0),
            Pooling::Max => u.max_dim(2),
        };
        (softmax(pooled.mask_fill(own_mask, MASKED_SCORE), 1) * members).sum_dim(1).reshape([pair_count, dim])
    });
    Tensor::cat(vec![left.clone(), right.clone(), left * right], 1)
}
