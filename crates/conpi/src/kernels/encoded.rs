//! Attention over only the top-k pairs of members, for an encoder that is too costly to run on all of them.

use std::sync::Arc;

use burn::tensor::{Int, Tensor, TensorData, activation::softmax};
use pairlink_nn::{
    Contexts, MASKED_SCORE, PaddedContexts, Pattern, create_index_tensor, floats,
    fused::{self, BackwardPass, Kernel, MatrixView},
    matrix, row_dots, sparse_product,
};

use super::cpu::{CpuBatch, TopKSelection};

/// Like [`interact`](super::interact), with any encoding `P` of two members instead of `[Aᵢ ; Bⱼ ; Aᵢ ⊙ Bⱼ]`:
///
/// ```text
/// β = softmax over the max_pair_count largest entries of K Bᵀ
/// z = Σᵢⱼ βᵢⱼ P(i, j)
/// ```
///
/// `encode` receives the pairs of table rows that `β` covers, `[at least one, 2]`, in which `[0, 0]` may be padding. It
/// returns one row for each. On a GPU nothing is read back, unless `encode` calls
/// [`read_index_pairs`](pairlink_nn::read_index_pairs). The result is `[pairs, width of P]`.
///
/// # Panics
/// Panics in the same cases as `interact`, if `max_pair_count` is zero, or if a context has more than 4,096 members.
pub fn interact_encoded(
    values: Tensor<2>,
    keys: Tensor<2>,
    contexts: &Arc<Contexts>,
    max_pair_count: usize,
    encode: impl FnOnce(Tensor<2, Int>) -> Tensor<2>,
) -> Tensor<2> {
    let is_tracked = values.device().is_autodiff();
    let max_context_size = contexts.compute_max_size();
    assert!(max_pair_count > 0, "max_pair_count must be positive");
    assert!(
        max_context_size.pow(2) <= 1 << f32::MANTISSA_DIGITS,
        "a context has {max_context_size} members, more than 4096"
    );
    let slot_count = max_pair_count.min(max_context_size * max_context_size);
    let SelectedPairs { scores, rows, pair_indices } =
        SelectedPairs::select([values, keys], contexts, TopKSelection { slot_count, max_context_size });
    let pattern = Pattern::new(
        [rows.dims()[0]],
        pair_indices.chunks(slot_count).map(|pair_indices| pair_indices.iter().map(|&index| [index])),
    );
    let encoded = if is_tracked { encode(rows).autodiff() } else { encode(rows) };
    let padding = scores.clone().lower_equal_elem(MASKED_SCORE);
    sparse_product(&pattern, softmax(scores, 1).mask_fill(padding, 0.0), encoded)
}

/// A fixed number of slots for each pair, which hold its top-k pairs of members.
struct SelectedPairs {
    /// `[pairs, slot_count]`; [`MASKED_SCORE`] in an empty slot.
    scores: Tensor<2>,
    /// Pairs of table rows.
    rows: Tensor<2, Int>,
    /// For each slot, its index into `rows`.
    pair_indices: Vec<u32>,
}

impl SelectedPairs {
    fn select(tables: [Tensor<2>; 2], contexts: &Arc<Contexts>, selection: TopKSelection) -> Self {
        let TopKSelection { slot_count, max_context_size } = selection;
        let pair_count = contexts.len();
        let device = tables[0].device();
        #[cfg(feature = "gpu")]
        if let Some((scores, rows)) = super::gpu::select_top_k(&tables, contexts, slot_count) {
            return Self { scores, rows, pair_indices: (0..(pair_count * slot_count) as u32).collect() };
        }
        let entries =
            fused::apply(TopKKernel(selection, contexts.clone()), tables.clone().map(Tensor::without_autodiff));
        let downloaded = floats(entries.clone());
        let [values, keys] = tables;

        // An empty slot keeps a scale of zero, and reads `selected_rows[0]`.
        let mut pair_indices = vec![0; pair_count * slot_count];
        let mut scales = vec![0.0; pair_count * slot_count];
        let mut selected_rows = Vec::new();
        for (slot, &entry) in downloaded.iter().flatten().enumerate() {
            if let (Some(entry), Some([first, second])) =
                ((entry as usize).checked_sub(1), contexts.get_pair(slot / slot_count))
            {
                (pair_indices[slot], scales[slot]) = (selected_rows.len() as u32, first.scale * second.scale);
                selected_rows.push([first.rows[entry / max_context_size], second.rows[entry % max_context_size]]);
            }
        }
        selected_rows.resize(selected_rows.len().max(1), [0; 2]);
        let [first, second] = [0, 1].map(|side| {
            Pattern::new([values.dims()[0]], pair_indices.iter().map(|&index| [[selected_rows[index as usize][side]]]))
        });
        // If the selection failed on a GPU, its tensor propagates the error to whoever reads the result.
        let scales =
            if downloaded.is_ok() { matrix(scales, slot_count, &device) } else { entries }.cast(values.dtype());
        let padding = scales.clone().equal_elem(0.0);
        let scores = row_dots(&second, sparse_product(&first, scales, keys), values).reshape([pair_count, slot_count]);
        let rows = create_index_tensor(selected_rows.as_flattened().iter().copied(), &device.inner())
            .reshape([selected_rows.len(), 2]);
        Self { scores: scores.mask_fill(padding, MASKED_SCORE), rows, pair_indices }
    }
}

#[derive(Debug)]
struct TopKKernel(TopKSelection, Arc<Contexts>);

impl Kernel<2> for TopKKernel {
    type Saved = ();

    fn forward_reference(&self, [values, keys]: [Tensor<2>; 2]) -> Tensor<2> {
        let TopKSelection { slot_count, max_context_size } = self.0;
        let PaddedContexts { scores, padding, .. } = PaddedContexts::new(values, keys, &self.1);
        let scores =
            scores.mask_fill(padding, MASKED_SCORE).reshape([self.1.len(), max_context_size * max_context_size]);
        let (top_scores, top_indices) = scores.topk_with_indices(slot_count, 1);
        (top_indices.float() + 1.0).mask_fill(top_scores.lower_equal_elem(MASKED_SCORE), 0.0)
    }

    fn forward(&self, tables: [MatrixView; 2], _: bool) -> (TensorData, ()) {
        let (entries, _) = CpuBatch::new(self.0, tables, &self.1).forward(false);
        (TensorData::new(entries, [self.1.len(), self.0.slot_count]), ())
    }

    /// The selection has no gradient.
    fn backward(&self, _: BackwardPass<(), 2>, _: [bool; 2]) -> [Option<Vec<f32>>; 2] {
        [None, None]
    }
}
