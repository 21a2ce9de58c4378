//! Registers a forward and a backward pass as one differentiable Burn operation, on any backend.

use std::{fmt::Debug, marker::PhantomData, sync::Arc};

use burn::{
    backend::{
        Autodiff, Backend, DispatchKindConversion, DispatchTensor,
        autodiff::{
            checkpoint::{base::Checkpointer, strategy::NoCheckpointing},
            grads::Gradients,
            ops::{Backward, Ops, OpsKind},
        },
        tensor::FloatTensor,
    },
    tensor::{DType, Tensor},
};

/// An operation from `N` matrices to one, on the tensors of backend `B`.
pub(crate) trait Operation<B: Backend, const N: usize>: Debug + Send + Sync + 'static {
    /// The state that the forward pass saves for the backward pass.
    type Saved: Debug + Send + Sync + 'static;

    fn forward(&self, inputs: [FloatTensor<B>; N], needs_backward: bool) -> (FloatTensor<B>, Self::Saved);

    /// Computes the gradient of each input for which `needs_gradient` is set, given the output's `gradient`.
    fn backward(
        &self,
        saved: &Self::Saved,
        gradient: FloatTensor<B>,
        needs_gradient: [bool; N],
    ) -> [Option<FloatTensor<B>>; N];
}

/// Applies `operation`, or returns it as the error if `inputs` are not `f32` tensors of its backend.
pub(crate) fn apply_operation<B, O, const N: usize>(operation: O, inputs: &[Tensor<2>; N]) -> Result<Tensor<2>, O>
where
    B: Backend,
    O: Operation<B, N>,
    DispatchTensor: DispatchKindConversion<B> + DispatchKindConversion<Autodiff<B>>,
{
    if inputs.iter().any(|input| input.dtype() != DType::F32) {
        return Err(operation);
    }
    if let Some(inputs) = collect_options(inputs.clone().map(|input| input.try_into_primitive::<B>().ok())) {
        return Ok(Tensor::from_primitive::<B>(operation.forward(inputs, false).0));
    }
    let Some(tracked) =
        collect_options(inputs.clone().map(|input| input.autodiff().try_into_primitive::<Autodiff<B>>().ok()))
    else {
        return Err(operation);
    };
    let parents = tracked.each_ref().map(|tensor| tensor.node());
    let step = Backward::<B, N>::prepare::<NoCheckpointing>(BackwardStep(PhantomData::<O>), parents)
        .compute_bound()
        .stateful();
    let inputs = tracked.each_ref().map(|tensor| tensor.primitive().clone());
    let (output, saved) = operation.forward(inputs, matches!(step, OpsKind::Tracked(_)));
    Ok(Tensor::from_primitive::<Autodiff<B>>(match step {
        OpsKind::Tracked(step) => step.finish(Arc::new((operation, saved)), output),
        OpsKind::UnTracked(step) => step.finish(output),
    }))
}

fn collect_options<T, const N: usize>(options: [Option<T>; N]) -> Option<[T; N]> {
    options.into_iter().collect::<Option<Vec<T>>>()?.try_into().ok()
}

#[derive(Debug)]
struct BackwardStep<O>(PhantomData<O>);

impl<B: Backend, O: Operation<B, N>, const N: usize> Backward<B, N> for BackwardStep<O> {
    type State = Arc<(O, O::Saved)>;

    fn backward(self, ops: Ops<Self::State, N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (operation, saved) = &*ops.state;
        let needs_gradient = ops.parents.each_ref().map(Option::is_some);
        let results = operation.backward(saved, gradients.consume::<B>(&ops.node), needs_gradient);
        for (parent, result) in ops.parents.iter().zip(results) {
            if let (Some(parent), Some(result)) = (parent, result) {
                gradients.register::<B>(parent.id, result);
            }
        }
    }
}
