//! Run-time selection of vector instructions, and the dot product.

use bytemuck::{Pod, Zeroable};

/// The number of `f32` values in a cache line.
pub const LANES: usize = 16;

/// An aligned cache line, which is also the widest SIMD vector. Rows that are stored as these never straddle lines.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct CacheLine([f32; LANES]);

/// Runs `kernel` compiled for the widest vector instructions of this CPU.
///
/// `kernel` and every function that it calls must be `#[inline(always)]`. The `FnOnce` bound matters: any other closure
/// is called through a shim that is not inlined.
#[inline(always)]
pub fn dispatch_simd<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// Returns the dot product of two slices of equal length. Call it inside [`dispatch_simd`] for the widest instructions.
///
/// The order of the additions is fixed, so the result is the same on every CPU.
#[inline(always)]
pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left_lines, left_tail) = left.as_chunks::<LANES>();
    let (right_lines, right_tail) = right.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (left, right) in left_lines.iter().zip(right_lines) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let mut sums: [f32; 4] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]));
    let (left_quads, left_tail) = left_tail.as_chunks::<4>();
    let (right_quads, right_tail) = right_tail.as_chunks::<4>();
    for (left, right) in left_quads.iter().zip(right_quads) {
        for lane in 0..4 {
            sums[lane] += left[lane] * right[lane];
        }
    }
    let total = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    left_tail.iter().zip(right_tail).fold(total, |total, (left, right)| total + left * right)
}

/// Adds `scale` times `values` to `sums`, which has the same length.
#[inline(always)]
pub fn add_scaled(sums: &mut [f32], scale: f32, values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += scale * value);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dot_equals_the_sum_of_squares_formula_for_every_tail_length() {
        for length in 0..50 {
            let values = Vec::from_iter((1..=length).map(|value| value as f32));
            assert_eq!(dot(&values, &values), (length * (length + 1) * (2 * length + 1) / 6) as f32);
        }
    }
}
