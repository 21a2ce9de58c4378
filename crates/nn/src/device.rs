//! Device selection, and transfers between the host and a device.

use burn::tensor::{Device, Int, Tensor, TensorData};
use pairlink_core::{Device as DeviceKind, Error, Result, Run, Vectors};

#[cfg(feature = "gpu")]
use crate::gpu;
use crate::{counters::record_upload, parallel::copy_parallel};

/// Opens the Burn device that `run` specifies.
///
/// # Errors
/// Returns an error if this build or this machine does not have that device.
pub fn device(run: &Run) -> Result<Device> {
    Ok(open_device(run.device())?.0)
}

/// Returns the name of the hardware behind the device `kind`.
///
/// # Errors
/// Returns an error if this build or this machine does not have that device.
pub fn get_hardware_name(kind: DeviceKind) -> Result<&'static str> {
    Ok(open_device(kind)?.1)
}

fn open_device(kind: DeviceKind) -> Result<(Device, &'static str)> {
    match kind {
        DeviceKind::Cpu => Ok((Device::flex(), "CPU")),
        #[cfg(feature = "wgpu")]
        DeviceKind::Wgpu => gpu::open::open_wgpu(),
        #[cfg(feature = "cuda")]
        DeviceKind::Cuda => gpu::open::open_cuda(),
        other => Err(other.create_missing_backend_error()),
    }
}

/// Returns whether `device` is a GPU, with or without autodiff.
pub fn is_gpu(device: &Device) -> bool {
    device.clone().inner() != Device::flex()
}

/// Creates a matrix of `column_count` columns on `device` from row-major `values`.
///
/// # Panics
/// Panics if `column_count` is zero or does not divide the length of `values`.
pub fn matrix(values: Vec<f32>, column_count: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / column_count, column_count];
    #[cfg(feature = "gpu")]
    if is_gpu(device) && !values.is_empty() && values.len().is_multiple_of(column_count) {
        return gpu::GpuBuffer::upload_matrix(device, values, shape);
    }
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// Uploads `vectors` to `device` as a matrix, `[nodes, d]`.
///
/// # Errors
/// Returns [`Error::Device`] if they exceed the device's maximum buffer size.
pub fn table(vectors: &Vectors, device: &Device) -> Result<Tensor<2>> {
    #[cfg(feature = "gpu")]
    gpu::check_buffer_size(vectors, device)?;
    Ok(matrix(copy_parallel(vectors.values()), vectors.dim(), device))
}

/// Creates a tensor of row indices on `device`.
pub fn create_index_tensor(indices: impl IntoIterator<Item = u32>, device: &Device) -> Tensor<1, Int> {
    let values = Vec::from_iter(indices.into_iter().map(i64::from));
    let shape = [values.len()];
    if is_gpu(device) {
        // A GPU's integers have 32 bits.
        record_upload(size_of::<i32>() * values.len());
    }
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// Reads the values of `tensor` in row-major order. On a GPU it waits for the operations that compute them.
///
/// # Errors
/// Returns an error if one of those operations failed, or if the tensor cannot be read.
pub fn floats<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f32>> {
    read_from_device(&tensor.device(), || tensor.try_into_vec_as())
}

/// Reads the rows of `tensor`, which holds indices and has two columns.
///
/// # Errors
/// Returns an error in the same cases as [`floats`].
pub fn read_index_pairs(tensor: Tensor<2, Int>) -> Result<Vec<[u32; 2]>> {
    Ok(read_from_device(&tensor.device(), || tensor.try_into_vec_as::<u32>())?.as_chunks().0.to_vec())
}

#[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
fn read_from_device<T, E: std::fmt::Display>(device: &Device, download: impl FnOnce() -> Result<T, E>) -> Result<T> {
    #[cfg(feature = "gpu")]
    if let Some(kind) = gpu::get_device_kind(device) {
        return gpu::read_from_gpu(kind, download);
    }
    download().map_err(|cause| Error::Data(format!("cannot read from the device: {cause}")))
}
