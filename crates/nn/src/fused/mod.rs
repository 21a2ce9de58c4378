//! Fused operations: a hand-written forward and backward pass as one differentiable Burn operation.
//!
//! Implement [`Kernel`] and call [`apply`]. The operation runs its slice code on the CPU, its GPU kernel if it has one
//! (see the module `gpu`, which needs the feature `wgpu` or `cuda`), and its reference implementation everywhere else.
//! [`fill_chunks`] and [`simd`] help to write the CPU passes.
//!
//! ```
//! use pairlink_nn::burn::tensor::{Device, Tensor, TensorData};
//! use pairlink_nn::fused::{self, BackwardPass, Kernel, MatrixView};
//! use pairlink_nn::{floats, matrix};
//!
//! /// Computes `x²` element-wise.
//! #[derive(Debug)]
//! struct Square;
//!
//! impl Kernel<1> for Square {
//!     type Saved = ();
//!
//!     fn forward_reference(&self, [input]: [Tensor<2>; 1]) -> Tensor<2> {
//!         input.square()
//!     }
//!
//!     fn forward(&self, [input]: [MatrixView; 1], _needs_backward: bool) -> (TensorData, ()) {
//!         let squares = input.values.iter().map(|x| x * x).collect();
//!         (TensorData::new(squares, [input.row_count(), input.column_count]), ())
//!     }
//!
//!     fn backward(&self, pass: BackwardPass<(), 1>, _needs_gradient: [bool; 1]) -> [Option<Vec<f32>>; 1] {
//!         let terms = pass.inputs[0].values.iter().zip(pass.gradient.values);
//!         [Some(terms.map(|(x, gradient)| 2.0 * x * gradient).collect())]
//!     }
//! }
//!
//! let input = matrix(vec![3.0, -4.0], 2, &Device::flex().autodiff()).require_grad();
//! let output = fused::apply(Square, [input.clone()]);
//! assert_eq!(floats(output.clone())?, [9.0, 16.0]);
//! assert_eq!(floats(input.grad(&output.sum().backward()).unwrap())?, [6.0, -8.0]);
//! # Ok::<(), pairlink_nn::core::Error>(())
//! ```

pub mod simd;

use std::fmt::Debug;

use burn::{
    backend::{Flex, flex::FlexTensor},
    tensor::{Tensor, TensorData},
};

use crate::autodiff::{self, Operation};
pub use crate::parallel::{CHUNK_LENGTH, fill_chunks};

/// A borrowed row-major matrix.
#[derive(Clone, Copy, Debug)]
pub struct MatrixView<'a> {
    /// The entries, row by row.
    pub values: &'a [f32],
    /// The length of a row.
    pub column_count: usize,
}

impl<'a> MatrixView<'a> {
    fn from_tensor(tensor: &'a FlexTensor) -> Self {
        Self {
            values: tensor.as_slice().expect("the tensor is contiguous and of f32"),
            column_count: tensor.layout().shape()[1],
        }
    }

    /// Returns the number of rows.
    #[inline]
    pub fn row_count(self) -> usize {
        self.values.len() / self.column_count.max(1)
    }

    /// Returns row `row_index`.
    ///
    /// # Panics
    /// Panics if `row_index` is out of range.
    #[inline(always)]
    pub fn row(self, row_index: usize) -> &'a [f32] {
        &self.values[row_index * self.column_count..][..self.column_count]
    }
}

/// A differentiable operation from `N` matrices to one.
pub trait Kernel<const N: usize>: Debug + Send + Sync + 'static {
    /// The state that the forward pass saves for the backward pass, besides the inputs and the output.
    type Saved: Debug + Send + Sync + 'static;

    /// Computes the output in tensor operations. This defines the operation, and runs for element types other than
    /// `f32` and on devices without a kernel.
    fn forward_reference(&self, inputs: [Tensor<2>; N]) -> Tensor<2>;

    /// Computes the output on a GPU, usually through `gpu::apply`. `None`, the default, selects
    /// [`forward_reference`](Self::forward_reference).
    fn forward_gpu(&self, _inputs: &[Tensor<2>; N]) -> Option<Tensor<2>> {
        None
    }

    /// Computes the output, an `f32` matrix, on the CPU. The saved state is used only if `needs_backward` is set.
    fn forward(&self, inputs: [MatrixView; N], needs_backward: bool) -> (TensorData, Self::Saved);

    /// Computes the gradient of each input on the CPU, row-major in the input's shape. Entry `i` is ignored unless
    /// `needs_gradient[i]` is set, and `None` gives that input no gradient.
    fn backward(&self, pass: BackwardPass<Self::Saved, N>, needs_gradient: [bool; N]) -> [Option<Vec<f32>>; N];
}

/// The arguments of [`Kernel::backward`].
#[derive(Debug)]
pub struct BackwardPass<'a, Saved, const N: usize> {
    /// The inputs of the forward pass.
    pub inputs: [MatrixView<'a>; N],
    /// The output of the forward pass.
    pub output: MatrixView<'a>,
    /// The state that the forward pass saved.
    pub saved: &'a Saved,
    /// The gradient of the loss with respect to `output`.
    pub gradient: MatrixView<'a>,
}

/// Applies `kernel` to `inputs`, which must be on one device, and records it for autodiff if an input is tracked.
///
/// # Panics
/// Panics if `N` is zero. The backward pass panics if a gradient does not have its input's length.
pub fn apply<K: Kernel<N>, const N: usize>(kernel: K, inputs: [Tensor<2>; N]) -> Tensor<2> {
    #[cfg(feature = "gpu")]
    if crate::is_gpu(&inputs[0].device()) {
        return kernel.forward_gpu(&inputs).unwrap_or_else(|| kernel.forward_reference(inputs));
    }
    autodiff::apply_operation::<Flex, _, N>(CpuOperation(kernel), &inputs)
        .unwrap_or_else(|CpuOperation(kernel)| kernel.forward_reference(inputs))
}

#[derive(Debug)]
struct CpuOperation<K>(K);

impl<K: Kernel<N>, const N: usize> Operation<Flex, N> for CpuOperation<K> {
    /// The inputs, the output, and the kernel's saved state.
    type Saved = ([FlexTensor; N], FlexTensor, K::Saved);

    fn forward(&self, inputs: [FlexTensor; N], needs_backward: bool) -> (FlexTensor, Self::Saved) {
        let inputs = inputs.map(|input| input.to_contiguous());
        let (output, saved) = self.0.forward(inputs.each_ref().map(MatrixView::from_tensor), needs_backward);
        let output = FlexTensor::from_data(output);
        (output.clone(), (inputs, output, saved))
    }

    fn backward(
        &self,
        saved: &Self::Saved,
        gradient: FlexTensor,
        needs_gradient: [bool; N],
    ) -> [Option<FlexTensor>; N] {
        let (inputs, output, saved) = saved;
        let gradient = gradient.to_contiguous();
        let pass = BackwardPass {
            inputs: inputs.each_ref().map(MatrixView::from_tensor),
            output: MatrixView::from_tensor(output),
            saved,
            gradient: MatrixView::from_tensor(&gradient),
        };
        let mut results = self.0.backward(pass, needs_gradient);
        std::array::from_fn(|index| {
            let result = results[index].take().filter(|_| needs_gradient[index])?;
            Some(FlexTensor::from_data(TensorData::new(result, inputs[index].layout().shape().clone())))
        })
    }
}
