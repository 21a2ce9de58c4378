//! GPU kernels for [fused operations](crate::fused), written once in CubeCL for WGPU and CUDA.
//!
//! Implement [`Kernel`] on [`GpuBuffer`]s, and call [`apply`] from
//! [`fused::Kernel::forward_gpu`](crate::fused::Kernel::forward_gpu). That works with and without Burn's `fusion`
//! feature. Nothing here needs subgroups or float atomics, so the kernels run on any adapter.
//!
//! ```
//! use pairlink_nn::core::{Device, Run};
//! use pairlink_nn::gpu::{self, GpuBuffer, cubecl::{self, prelude::*}};
//! use pairlink_nn::{device, floats, matrix};
//!
//! #[cube(launch)]
//! fn multiply(left: &[f32], right: &[f32], output: &mut [f32], scale: f32) {
//!     if ABSOLUTE_POS < output.len() {
//!         output[ABSOLUTE_POS] = scale * left[ABSOLUTE_POS] * right[ABSOLUTE_POS];
//!     }
//! }
//!
//! fn launch_multiply(left: &GpuBuffer, right: &GpuBuffer, scale: f32) -> GpuBuffer {
//!     let output = left.allocate(left.dims::<2>());
//!     let [left, right, product] = [left, right, &output].map(GpuBuffer::as_arg);
//!     let cube_count = output.count_cubes(output.len());
//!     multiply::launch(output.client(), cube_count, gpu::get_cube_dim(), left, right, product, scale);
//!     output
//! }
//!
//! /// Computes `x²` element-wise.
//! #[derive(Debug)]
//! struct Square;
//!
//! impl gpu::Kernel<1> for Square {
//!     type Saved = GpuBuffer;
//!
//!     fn forward(&self, [input]: [GpuBuffer; 1]) -> (GpuBuffer, GpuBuffer) {
//!         (launch_multiply(&input, &input, 1.0), input)
//!     }
//!
//!     fn backward(&self, input: &GpuBuffer, gradient: GpuBuffer, _: [bool; 1]) -> [Option<GpuBuffer>; 1] {
//!         [Some(launch_multiply(input, &gradient, 2.0))]
//!     }
//! }
//!
//! fn main() -> pairlink_nn::core::Result<()> {
//! #   if cfg!(not(feature = "wgpu")) { return Ok(()); }
//!     let device = device(&Run::new(0).with_device(Device::Wgpu))?.autodiff();
//!     let input = matrix(vec![3.0, -4.0], 2, &device).require_grad();
//!     let output = gpu::apply(Square, &[input.clone()]).expect("the input is of f32, on a GPU");
//!     assert_eq!(floats(output.clone())?, [9.0, 16.0]);
//!     assert_eq!(floats(input.grad(&output.sum().backward()).unwrap())?, [6.0, -8.0]);
//!     Ok(())
//! }
//! ```

mod adam;
#[allow(missing_docs, missing_debug_implementations, reason = "CubeCL's macros generate undocumented public items")]
mod atomic;
mod buffer;
mod embedding_bag;
mod fusion;
pub(crate) mod layers;
mod logistic;
mod matmul;
mod network_adam;
pub(crate) mod open;
#[allow(missing_docs, missing_debug_implementations, reason = "CubeCL's macros generate undocumented public items")]
pub mod reduce;
mod rows;
mod segment_sum;
mod sparse;
#[allow(missing_docs, missing_debug_implementations, reason = "CubeCL's macros generate undocumented public items")]
pub mod tile;
mod zeros;

use std::fmt::{Debug, Display};

pub(crate) use adam::DeviceTable;
pub use atomic::{add_atomically, get_cell_type};
pub use buffer::{GpuBuffer, UNITS_PER_CUBE, get_cube_dim};
use burn::{
    backend::{Cube, DispatchDevice, tensor::FloatTensor},
    tensor::{Device, Tensor},
};
/// The CubeCL release in which kernels must be written.
pub use cubecl;
use cubecl::RuntimeId;
pub(crate) use embedding_bag::EmbeddingBag;
pub(crate) use logistic::LogisticLoss;
pub(crate) use matmul::{DenseLayer, Matmul};
pub(crate) use network_adam::NetworkAdam;
use pairlink_core::{Device as DeviceKind, Error, Result, Vectors};
pub use rows::{DeviceRows, UNUSED_ROW};
pub(crate) use sparse::{DeviceCopies, DevicePattern};
pub use zeros::allocate_gradient;

use crate::{
    autodiff::{self, Operation},
    counters::record_sync,
};

/// A differentiable operation from `N` matrices to one, in GPU kernels.
pub trait Kernel<const N: usize>: Debug + Send + Sync + 'static {
    /// The state that the forward pass saves for the backward pass, including any input that it needs.
    type Saved: Debug + Send + Sync + 'static;

    /// Launches the kernels that compute the output matrix. They must not write to `inputs`.
    fn forward(&self, inputs: [GpuBuffer; N]) -> (GpuBuffer, Self::Saved);

    /// Launches the kernels that compute each input's gradient, given the output's `gradient`. Entry `i` is ignored
    /// unless `needs_gradient[i]` is set, and `None` gives that input no gradient.
    fn backward(&self, saved: &Self::Saved, gradient: GpuBuffer, needs_gradient: [bool; N]) -> [Option<GpuBuffer>; N];
}

/// Applies `kernel` to `inputs`, and records it for autodiff if an input is tracked. Returns `None` unless all inputs
/// are `f32` tensors on a GPU.
pub fn apply<K: Kernel<N>, const N: usize>(kernel: K, inputs: &[Tensor<2>; N]) -> Option<Tensor<2>> {
    autodiff::apply_operation::<Cube, _, N>(GpuOperation(kernel), inputs).ok()
}

#[derive(Debug)]
struct GpuOperation<K>(K);

impl<K: Kernel<N>, const N: usize> Operation<Cube, N> for GpuOperation<K> {
    type Saved = K::Saved;

    fn forward(&self, inputs: [FloatTensor<Cube>; N], _: bool) -> (FloatTensor<Cube>, K::Saved) {
        let (output, saved) = self.0.forward(inputs.map(GpuBuffer::from_primitive));
        (output.into_primitive(), saved)
    }

    fn backward(
        &self,
        saved: &K::Saved,
        gradient: FloatTensor<Cube>,
        needs_gradient: [bool; N],
    ) -> [Option<FloatTensor<Cube>>; N] {
        self.0
            .backward(saved, GpuBuffer::from_primitive(gradient), needs_gradient)
            .map(|result| result.map(GpuBuffer::into_primitive))
    }
}

fn get_cubecl_device(device: &Device) -> Option<(DeviceKind, cubecl::Device)> {
    let DispatchDevice::Cube(cubecl_device) = device.clone().inner().as_dispatch().clone() else { return None };
    Some((if cubecl_device.runtime() == RuntimeId::Cuda { DeviceKind::Cuda } else { DeviceKind::Wgpu }, cubecl_device))
}

/// Returns the GPU backend of `device`, or `None` for the CPU.
pub(crate) fn get_device_kind(device: &Device) -> Option<DeviceKind> {
    Some(get_cubecl_device(device)?.0)
}

/// Returns the maximum size of one buffer in bytes, or `None` unless `device` is a GPU.
pub fn get_max_buffer_size(device: &Device) -> Option<u64> {
    // The kernels index elements in 32 bits.
    Some(get_cubecl_device(device)?.1.client().properties().memory.max_page_size.min(4 * u64::from(u32::MAX)))
}

/// Returns an error if `vectors` exceed the maximum buffer size of `device`.
pub(crate) fn check_buffer_size(vectors: &Vectors, device: &Device) -> Result<()> {
    let Some((kind, limit)) = get_device_kind(device).zip(get_max_buffer_size(device)) else { return Ok(()) };
    let size = size_of_val(vectors.values()) as u64;
    let node_count = vectors.node_count();
    let dim = vectors.dim();
    if size <= limit {
        return Ok(());
    }
    let size = size.div_ceil(1 << 20);
    let limit = limit >> 20;
    let problem = format!(
        "{node_count} vectors of size {dim} take {size} MiB, but one buffer holds at most {limit} MiB; lower dim"
    );
    Err(Error::Device { device: kind, problem })
}

/// Calls `download`, which waits for a GPU of backend `kind`, and converts its error.
pub(crate) fn read_from_gpu<T, E: Display>(kind: DeviceKind, download: impl FnOnce() -> Result<T, E>) -> Result<T> {
    record_sync();
    download().map_err(|cause| {
        let problem = format!("{}; if it is out of memory, lower batch_size or dim", extract_root_cause(&cause));
        Error::Device { device: kind, problem }
    })
}

/// Extracts the root cause from a CubeCL error, which is text that also lists every consequence and a backtrace.
fn extract_root_cause(error: &impl Display) -> String {
    let text = error.to_string();
    text.rsplit("Caused by:").next().and_then(|cause| cause.trim().lines().next()).unwrap_or_default().to_owned()
}
