//! Pairs of contexts, and attention over them in tensor operations.

use burn::tensor::{Bool, Int, Tensor, TensorData, activation::softmax};
use pairlink_graph::{Csr, NodeId};

use crate::{UsedRows, matrix};

/// Two contexts for each pair of a batch. A context is a list of row indices into a table of vectors, and a scale.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Contexts {
    members: Csr<u32>,
    scales: Vec<f32>,
}

/// One context: some rows of the table, each multiplied by `scale`.
#[derive(Clone, Copy, Debug)]
pub struct Context<'a> {
    /// The table row of each member.
    pub rows: &'a [u32],
    /// The factor by which the members' vectors are multiplied.
    pub scale: f32,
}

impl Contexts {
    /// Appends a pair, given the `nodes` and the scale of each of its contexts.
    pub fn push(&mut self, nodes: [&[NodeId]; 2], scales: [f32; 2]) {
        nodes.iter().for_each(|nodes| self.members.push(nodes.iter().map(|node| node.0)));
        self.scales.extend(scales);
    }

    /// Appends every pair of `other`.
    pub fn append(&mut self, other: &Self) {
        other.members.iter().for_each(|rows| self.members.push(rows.iter().copied()));
        self.scales.extend(&other.scales);
    }

    /// Returns the number of pairs.
    #[inline]
    pub fn len(&self) -> usize {
        self.scales.len() / 2
    }

    /// Returns whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.scales.is_empty()
    }

    /// Returns the distinct nodes in ascending order, and the same contexts over a table that holds only their rows.
    pub fn compact(&self) -> (Vec<NodeId>, Self) {
        let used = UsedRows::new(self.members.items());
        let members = self.members.iter().map(|rows| rows.iter().map(|&row| used.get_local_index(row))).collect();
        (used.nodes().to_vec(), Self { members, scales: self.scales.clone() })
    }

    /// Returns the total number of members of all contexts.
    #[inline]
    pub fn count_members(&self) -> usize {
        self.members.items().len()
    }

    /// Returns the size of the largest context, or one if all are empty.
    pub fn compute_max_size(&self) -> usize {
        self.members.iter().map(<[u32]>::len).max().unwrap_or(0).max(1)
    }

    /// Returns the two contexts of pair number `pair`, or `None` if either is empty.
    ///
    /// # Panics
    /// Panics if `pair` is out of range.
    #[inline(always)]
    pub fn get_pair(&self, pair: usize) -> Option<[Context<'_>; 2]> {
        let get_context = |index| Context { rows: self.members.row(index), scale: self.scales[index] };
        let [first, second] = [get_context(2 * pair), get_context(2 * pair + 1)];
        (!first.rows.is_empty() && !second.rows.is_empty()).then_some([first, second])
    }
}

/// A score to which a softmax gives no weight. It is finite, so that a fully masked row gives no NaN.
pub const MASKED_SCORE: f32 = -1e30;

/// [`Contexts`] gathered into tensors, and padded to the `size` of the largest context. A pair with an empty context
/// consists only of padding.
#[derive(Clone, Debug)]
pub struct PaddedContexts {
    /// `A`, the values of the first contexts, `[pairs, size, d]`; zero in the padding.
    pub first_values: Tensor<3>,
    /// `B`, the values of the second contexts, in the same layout.
    pub second_values: Tensor<3>,
    /// `K Bᵀ`, where `K` holds the keys of the first contexts, `[pairs, size, size]`.
    pub scores: Tensor<3>,
    /// Which of `scores` are padding.
    pub padding: Tensor<3, Bool>,
    /// Which members of the first and of the second contexts are padding, `[pairs, size, 1]`.
    pub member_padding: [Tensor<3, Bool>; 2],
}

impl PaddedContexts {
    /// Gathers `contexts` from `values` and `keys`, which are both `[rows, d]`.
    ///
    /// # Panics
    /// Panics if a context has a row index that is out of range.
    pub fn new(values: Tensor<2>, keys: Tensor<2>, contexts: &Contexts) -> Self {
        let device = values.device();
        let pair_count = contexts.len();
        let max_context_size = contexts.compute_max_size();
        let [_, dim] = values.dims();
        // The row indices of one side, `[pairs × size]`, and their scales, `[pairs, size, 1]`; zero in the padding.
        let [(first, first_scales), (second, second_scales)] = [0, 1].map(|side| {
            let mut rows = vec![0i64; pair_count * max_context_size];
            let mut scales = vec![0.0; pair_count * max_context_size];
            for (pair, pair_contexts) in (0..pair_count).filter_map(|pair| Some((pair, contexts.get_pair(pair)?))) {
                for (slot, &row) in (pair * max_context_size..).zip(pair_contexts[side].rows) {
                    (rows[slot], scales[slot]) = (row.into(), pair_contexts[side].scale);
                }
            }
            let rows = Tensor::<1, Int>::from_data(TensorData::new(rows, [pair_count * max_context_size]), &device);
            (
                rows,
                matrix(scales, max_context_size, &device).cast(values.dtype()).reshape([
                    pair_count,
                    max_context_size,
                    1,
                ]),
            )
        });
        let gather = |table: &Tensor<2>, rows: &Tensor<1, Int>, scales: &Tensor<3>| {
            table.clone().select(0, rows.clone()).reshape([pair_count, max_context_size, dim]) * scales.clone()
        };
        let a = gather(&values, &first, &first_scales);
        let b = gather(&values, &second, &second_scales);
        let scores = gather(&keys, &first, &first_scales).matmul(b.clone().swap_dims(1, 2));
        let padding = (first_scales.clone() * second_scales.clone().swap_dims(1, 2)).equal_elem(0.0);
        Self {
            first_values: a,
            second_values: b,
            scores,
            padding,
            member_padding: [first_scales, second_scales].map(|scales| scales.equal_elem(0.0)),
        }
    }
}

/// Attends over every pair of members of two contexts, and pools them (equations 6 to 8 of CONPI).
///
/// `values` and `keys` are `[rows, d]`, and the result is `[pairs, 3d]`. With `A` and `K` the values and keys of a
/// pair's first context, and `B` the values of its second, the pair's row is
///
/// ```text
/// β = softmax over all entries of K Bᵀ
/// z = Σᵢⱼ βᵢⱼ [Aᵢ ; Bⱼ ; Aᵢ ⊙ Bⱼ]
/// ```
///
/// or zero if either context is empty.
///
/// It uses only tensor operations, on [`PaddedContexts`]. `pairlink_conpi::interact` computes the same result in fused
/// kernels, without padding.
///
/// # Panics
/// Panics if `values` and `keys` differ in shape, or if a context has a row index that is out of range.
pub fn interact(values: Tensor<2>, keys: Tensor<2>, contexts: &Contexts) -> Tensor<2> {
    assert_eq!(values.dims(), keys.dims(), "values and keys must have the same shape");
    let PaddedContexts { first_values: a, second_values: b, scores, padding, .. } =
        PaddedContexts::new(values, keys, contexts);
    let [pair_count, max_context_size, dim] = a.dims();
    let scores = scores.mask_fill(padding, MASKED_SCORE).reshape([pair_count, max_context_size * max_context_size]);
    let beta = softmax(scores, 1).reshape([pair_count, max_context_size, max_context_size]);
    let attended = beta.clone().matmul(b); // [pairs, size, d]
    Tensor::cat(vec![a.clone() * beta.sum_dim(2), attended.clone(), a * attended], 2)
        .sum_dim(1)
        .reshape([pair_count, 3 * dim])
}
