//! A GPU buffer, and the geometry of a kernel launch.

use burn::{
    backend::{Cube, tensor::FloatTensor},
    tensor::{DType, Device, Int, Shape, Tensor},
};
use burn_cubecl::{kernel::into_contiguous, tensor::CubeTensor};
use cubecl::{
    CubeCount, CubeDim, bytes::Bytes, calculate_cube_count_elemwise, client::Client, prelude::BufferArg, server::Handle,
};
use pairlink_core::Result;

use super::fusion::BufferBackend;
use crate::counters::record_upload;

/// The number of units (threads) in a cube (thread block): the maximum that every adapter allows.
pub const UNITS_PER_CUBE: usize = 256;

/// A contiguous row-major buffer of 32-bit values on a GPU. Clones share the memory.
#[derive(Clone, Debug)]
pub struct GpuBuffer(CubeTensor);

impl GpuBuffer {
    pub(super) fn from_primitive(tensor: FloatTensor<Cube>) -> Self {
        let mut buffer = into_contiguous(Cube::resolve_buffer(tensor));
        // Kernels take a length from the buffer's size, and on CUDA Burn pads even a matrix of one row.
        let size = buffer.dtype.size() * buffer.meta.num_elements().max(1);
        let padding = buffer.handle.size_in_used().saturating_sub(size as u64);
        buffer.handle = buffer.handle.clone().offset_end(padding);
        Self(buffer)
    }

    pub(super) fn into_primitive(self) -> FloatTensor<Cube> {
        Cube::wrap_floats(self.0)
    }

    /// Returns the buffer of `tensor`.
    ///
    /// # Panics
    /// Panics unless `tensor` is on a GPU, without autodiff.
    pub fn from_tensor<const D: usize>(tensor: Tensor<D>) -> Self {
        Self::from_primitive(tensor.try_into_primitive::<Cube>().expect("the tensor is on a GPU, without autodiff"))
    }

    /// Returns a float tensor, without autodiff, that shares this buffer.
    ///
    /// # Panics
    /// Panics unless the buffer has `D` dimensions.
    pub fn to_tensor<const D: usize>(&self) -> Tensor<D> {
        Tensor::from_primitive::<Cube>(self.clone().into_primitive())
    }

    /// Converts this buffer, which a kernel has filled with `u32` values, into an integer tensor.
    ///
    /// # Panics
    /// Panics unless the buffer has `D` dimensions.
    pub fn into_integers<const D: usize>(mut self) -> Tensor<D, Int> {
        self.0.dtype = DType::U32;
        Tensor::from_primitive::<Cube>(Cube::wrap_integers(self.0))
    }

    /// Copies the values into a new buffer.
    pub(super) fn copy(&self) -> Self {
        Self::from_primitive(Cube::wrap_floats(self.0.copy()))
    }

    /// Returns the shape.
    ///
    /// # Panics
    /// Panics unless the buffer has `D` dimensions.
    pub fn dims<const D: usize>(&self) -> [usize; D] {
        self.0.meta.shape().dims()
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.0.meta.num_elements()
    }

    /// Returns whether the buffer has no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns the size of the SIMD vectors in which a kernel can read this matrix's rows: 4 if that divides their
    /// length, and otherwise 1.
    ///
    /// # Panics
    /// Panics unless the buffer is a matrix.
    pub fn get_vector_size(&self) -> usize {
        if self.dims::<2>()[1].is_multiple_of(4) { 4 } else { 1 }
    }

    /// Returns the number of SIMD vectors in a row of this matrix.
    pub(super) fn count_row_vectors(&self) -> usize {
        self.dims::<2>()[1] / self.get_vector_size()
    }

    /// Allocates an uninitialised buffer of `shape` on the same device, for a kernel to fill.
    pub fn allocate<const D: usize>(&self, shape: [usize; D]) -> Self {
        let shape = Shape::new(shape);
        self.with_handle(self.client().empty(size_of::<f32>() * shape.num_elements().max(1)), shape, DType::F32)
    }

    /// Rounds `length`, in floats, up to a positive multiple of the device's alignment.
    pub(super) fn align_length(&self, length: usize) -> usize {
        length
            .max(1)
            .next_multiple_of((self.client().properties().memory.alignment as usize).div_ceil(size_of::<f32>()))
    }

    /// Returns a view of `shape` that starts at `offset`, which must be [aligned](Self::align_length).
    pub(super) fn view(&self, offset: usize, shape: Shape) -> Self {
        let trailing_count = self.len() - offset - shape.num_elements().max(1);
        let [start, end] = [offset, trailing_count].map(|count| (count * size_of::<f32>()) as u64);
        self.with_handle(self.0.handle.clone().offset_start(start).offset_end(end), shape, DType::F32)
    }

    pub(super) fn get_shape(&self) -> Shape {
        self.0.meta.shape().clone()
    }

    /// Copies `words` to the same device. Floats can be included as their bits, which saves a second upload.
    pub fn upload(&self, words: Vec<u32>) -> Self {
        Self::upload_words(self.client().clone(), self.0.device.clone(), words)
    }

    /// Copies `words` to `device`.
    ///
    /// # Panics
    /// Panics unless `device` is a GPU.
    pub fn upload_to(device: &Device, words: Vec<u32>) -> Self {
        let (_, device) = super::get_cubecl_device(device).expect("the device is a GPU");
        Self::upload_words(device.client(), device, words)
    }

    /// Copies a non-empty matrix to `device`, which must be a GPU. Unlike Burn, it does not pad the rows, which each
    /// kernel would have to undo with a launch.
    pub(crate) fn upload_matrix(device: &Device, values: Vec<f32>, shape: [usize; 2]) -> Tensor<2> {
        let words = Self::upload_to(device, bytemuck::cast_vec(values));
        let matrix = words.with_handle(words.0.handle.clone(), Shape::new(shape), DType::F32).to_tensor();
        if device.is_autodiff() { matrix.autodiff() } else { matrix }
    }

    fn upload_words(client: Client, device: cubecl::Device, mut words: Vec<u32>) -> Self {
        // A kernel cannot be given an empty buffer.
        words.resize(words.len().max(1), 0);
        record_upload(size_of_val(&words[..]));
        let shape = Shape::new([words.len()]);
        let handle = client.create(Bytes::from_elems(words));
        Self(CubeTensor::new_contiguous(client, device, shape, handle, DType::U32))
    }

    /// Waits for the device, and reads the buffer as 32-bit words.
    ///
    /// # Errors
    /// Returns an error if a kernel that writes the buffer failed.
    pub fn read_words(&self) -> Result<Vec<u32>> {
        let words =
            self.with_handle(self.0.handle.clone(), Shape::new([self.len()]), self.0.dtype).into_integers::<1>();
        let kind = super::get_device_kind(&words.device()).expect("a buffer is on a GPU");
        super::read_from_gpu(kind, || words.try_into_vec_as())
    }

    fn with_handle(&self, handle: Handle, shape: Shape, dtype: DType) -> Self {
        Self(CubeTensor::new_contiguous(self.client().clone(), self.0.device.clone(), shape, handle, dtype))
    }

    pub(super) fn is_on_same_device(&self, other: &Self) -> bool {
        self.0.device == other.0.device
    }

    /// Returns the client that launches kernels on this buffer's device.
    pub fn client(&self) -> &Client {
        &self.0.client
    }

    /// Returns this buffer as a kernel argument.
    pub fn as_arg(&self) -> BufferArg {
        self.0.clone().into_buffer_arg()
    }

    /// Returns a cube count that gives at least `unit_count` units, in cubes of [`get_cube_dim`]. A kernel must ignore
    /// the surplus units.
    pub fn count_cubes(&self, unit_count: usize) -> CubeCount {
        calculate_cube_count_elemwise(self.client(), unit_count, get_cube_dim())
    }
}

/// Returns the cube shape of every launch: [`UNITS_PER_CUBE`] units in one dimension.
pub fn get_cube_dim() -> CubeDim {
    CubeDim::new_1d(UNITS_PER_CUBE as u32)
}
