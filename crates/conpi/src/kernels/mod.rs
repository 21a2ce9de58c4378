//! CONPI's interactions as fused operations: attention over all pairs of members of two contexts, and pooling.

mod cpu;
mod encoded;
#[cfg(feature = "gpu")]
pub(crate) mod gpu;
mod reference;

use std::sync::Arc;

use burn::tensor::{Tensor, TensorData};
use pairlink_nn::{
    Contexts,
    fused::{self, BackwardPass, Kernel, MatrixView},
};
use serde::{Deserialize, Serialize};

use self::cpu::{CpuBatch, DifferentiablePairOperation, PairAttention};
pub use self::{
    encoded::interact_encoded,
    reference::{interact_by_node_plainly, interact_plainly},
};

/// How CONPI-node reduces a member's interactions with the other context's members to one score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pooling {
    /// The mean.
    Mean,
    /// The maximum.
    Max,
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
/// It runs fused kernels, forward and backward, on the CPU and on GPUs. Their results do not depend on the thread
/// count. It is slightly faster when the smaller context comes first.
///
/// # Panics
/// Panics if `values` and `keys` differ in shape, or if a context has a row index that is out of range.
pub fn interact(values: Tensor<2>, keys: Tensor<2>, contexts: &Arc<Contexts>) -> Tensor<2> {
    apply_interaction(PairAttention, values, keys, contexts)
}

/// Weights each member of two contexts by its interaction with the other context, and pools each context (equations 2
/// to 5 of CONPI). The shapes and the kernels are as in [`interact`].
///
/// ```text
/// η = tanh(K Bᵀ)
/// h = Σᵢ softmax(pooled rows of η)ᵢ Aᵢ        h′ = Σⱼ softmax(pooled columns of η)ⱼ Bⱼ
/// z = [h ; h′ ; h ⊙ h′]
/// ```
///
/// # Panics
/// Panics in the same cases as [`interact`].
pub fn interact_by_node(values: Tensor<2>, keys: Tensor<2>, contexts: &Arc<Contexts>, pooling: Pooling) -> Tensor<2> {
    apply_interaction(pooling, values, keys, contexts)
}

fn apply_interaction(
    operation: impl DifferentiablePairOperation,
    values: Tensor<2>,
    keys: Tensor<2>,
    contexts: &Arc<Contexts>,
) -> Tensor<2> {
    assert_eq!(values.dims(), keys.dims(), "values and keys must have the same shape");
    fused::apply(InteractionKernel { operation, contexts: contexts.clone() }, [values, keys])
}

#[derive(Debug)]
struct InteractionKernel<O> {
    operation: O,
    contexts: Arc<Contexts>,
}

impl<O: DifferentiablePairOperation> Kernel<2> for InteractionKernel<O> {
    /// The attention weights of each group of pairs.
    type Saved = Vec<Vec<f32>>;

    fn forward_reference(&self, [values, keys]: [Tensor<2>; 2]) -> Tensor<2> {
        match self.operation.get_pooling() {
            None => interact_plainly(values, keys, &self.contexts),
            Some(pooling) => interact_by_node_plainly(values, keys, &self.contexts, pooling),
        }
    }

    #[cfg(feature = "gpu")]
    fn forward_gpu(&self, inputs: &[Tensor<2>; 2]) -> Option<Tensor<2>> {
        let contexts = gpu::DeviceContexts::upload(&self.contexts, &inputs[0]);
        pairlink_nn::gpu::apply(gpu::GpuInteraction { pooling: self.operation.get_pooling(), contexts }, inputs)
    }

    fn forward(&self, tables: [MatrixView; 2], needs_backward: bool) -> (TensorData, Self::Saved) {
        let (output, saved) = CpuBatch::new(self.operation, tables, &self.contexts).forward(needs_backward);
        let shape = [self.contexts.len(), self.operation.get_output_width(tables[0].column_count)];
        (TensorData::new(output, shape), saved)
    }

    fn backward(
        &self,
        pass: BackwardPass<Self::Saved, 2>,
        [needs_value_gradient, _]: [bool; 2],
    ) -> [Option<Vec<f32>>; 2] {
        let batch = CpuBatch::new(self.operation, pass.inputs, &self.contexts);
        let [value_gradient, key_gradient] = batch.backward(&pass, needs_value_gradient);
        [needs_value_gradient.then_some(value_gradient), Some(key_gradient)]
    }
}
