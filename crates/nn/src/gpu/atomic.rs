//! Atomic addition of floats, by which backward passes accumulate gradients into zeroed buffers.
//!
//! A kernel is generic over the cell type `A`, which [`get_cell_type`] selects at launch.

use cubecl::{
    features::AtomicUsage,
    ir::{ElemType, Type},
    prelude::*,
};

use super::GpuBuffer;

/// Returns the cell type for [`add_atomically()`]: `f32` if the device of `buffer` has float atomics, and otherwise
/// `u32`, which then holds a float's bits.
pub fn get_cell_type(buffer: &GpuBuffer) -> ElemType {
    let usage = buffer.client().properties().atomic_type_usage(Type::atomic(f32::elem_type_native()));
    if usage.contains(AtomicUsage::Add) { f32::elem_type_native() } else { u32::elem_type_native() }
}

/// Atomically adds `value` to `cells[index]`. `A` must be the type that [`get_cell_type`] returns.
///
/// Without float atomics it uses exchanges, not compare-and-swap: CubeCL does not report the spurious failures that
/// WGSL allows the latter.
#[cube]
pub fn add_atomically<A: Numeric>(cells: &mut [Atomic<A>], index: usize, value: f32) {
    let cell_type = elem_type_of::<A>();
    if comptime!(cell_type.is_float()) {
        cells[index].fetch_add(A::cast_from(value));
        // Never true. CubeCL's CUDA backend treats a buffer that is only added to as read-only, and would then not
        // propagate the failure of a launch, which would silently leave a gradient at zero.
        if index as u32 == u32::MAX {
            cells[0].store(A::from_int(0));
        }
    } else {
        // Take the cell's value and put back the sum. Whatever another unit stored in between is added in turn.
        let mut pending = value;
        while u32::reinterpret(pending) << 1 != 0 {
            let sum = pending + f32::reinterpret(cells[index].exchange(A::from_int(0)));
            pending = f32::reinterpret(cells[index].exchange(A::reinterpret(sum)));
        }
    }
}
