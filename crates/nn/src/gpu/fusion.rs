//! Conversion between Burn's GPU tensors and their buffers, with and without Burn's `fusion` feature.
//!
//! Any crate of a program can enable that feature, which changes the type behind `Cube`, and no `cfg` of this crate
//! can detect it. So both types implement one trait, and the compiler selects the implementation.

use burn::backend::{
    Backend,
    tensor::{FloatTensor, IntTensor},
};
use burn_cubecl::{CubeBackend, CubeDevice, tensor::CubeTensor};
use burn_fusion::{Fusion, FusionBackend, FusionRuntime, FusionTensor, NoOp, get_client, stream::StreamId};
use burn_ir::{InitOperationIr, OperationIr, OperationOutput};

/// A backend whose tensors are stored in CubeCL buffers.
pub(super) trait BufferBackend: Backend {
    /// Returns the buffer of `tensor`, after launching any deferred operations that compute it.
    fn resolve_buffer(tensor: FloatTensor<Self>) -> CubeTensor;

    fn wrap_floats(buffer: CubeTensor) -> FloatTensor<Self>;

    fn wrap_integers(buffer: CubeTensor) -> IntTensor<Self>;
}

impl BufferBackend for CubeBackend {
    fn resolve_buffer(tensor: CubeTensor) -> CubeTensor {
        tensor
    }

    fn wrap_floats(buffer: CubeTensor) -> CubeTensor {
        buffer
    }

    fn wrap_integers(buffer: CubeTensor) -> CubeTensor {
        buffer
    }
}

impl<B> BufferBackend for Fusion<B>
where
    B: FusionBackend<
            FloatTensorPrimitive = CubeTensor,
            IntTensorPrimitive = CubeTensor,
            FusionRuntime: FusionRuntime<FusionDevice = CubeDevice>,
        >,
{
    fn resolve_buffer(tensor: FloatTensor<Self>) -> CubeTensor {
        tensor.client.clone().resolve_tensor_float::<B>(tensor)
    }

    fn wrap_floats(buffer: CubeTensor) -> FloatTensor<Self> {
        register_buffer::<B>(buffer, B::float_tensor_handle)
    }

    fn wrap_integers(buffer: CubeTensor) -> IntTensor<Self> {
        register_buffer::<B>(buffer, B::int_tensor_handle)
    }
}

/// Adds an existing buffer to the current thread's stream of deferred operations.
fn register_buffer<B: FusionBackend<FusionRuntime: FusionRuntime<FusionDevice = CubeDevice>>>(
    buffer: CubeTensor,
    into_handle: fn(CubeTensor) -> B::Handle,
) -> FusionTensor<B::FusionRuntime> {
    let client = get_client::<B>(&buffer.device);
    let shape = buffer.meta.shape().clone();
    let dtype = buffer.dtype;
    let operation = InitOperationIr::create(shape, dtype, || client.register_tensor_handle(into_handle(buffer)));
    client.register(StreamId::current(), OperationIr::Init(operation), NoOp::<B>::new()).output()
}
