//! Arithmetic on SIMD vectors and on slices, for CPU kernels that dispatch through [`pulp`].
//!
//! Every function is inlined, because only code inlined into [`pulp::WithSimd::with_simd`] is compiled for the
//! instruction set that was detected at run time. A kernel's own helpers need `#[inline(always)]` for the same reason.

use bytemuck::cast;
pub use pulp;
use pulp::Simd;

/// Computes `eˣ` for `x ≤ 0`, to a few units in the last place. Results below `e⁻³⁰` are flushed to zero, so that later
/// products are not subnormal, which is very slow on some CPUs.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding 1.5 × 2²³ rounds to an integer k, which then lies in the lowest bits, with the exponent's bias.
    const ROUNDING_BIAS: f32 = 12_582_912.0 + 127.0;
    let shifted = simd.mul_add_e_f32s(x, simd.splat_f32s(std::f32::consts::LOG2_E), simd.splat_f32s(ROUNDING_BIAS));
    let k = simd.sub_f32s(shifted, simd.splat_f32s(ROUNDING_BIAS));
    let remainder = simd.mul_add_e_f32s(k, simd.splat_f32s(-std::f32::consts::LN_2), x);
    let mut series = simd.splat_f32s(1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = simd.mul_add_e_f32s(series, remainder, simd.splat_f32s(coefficient));
    }
    let power = cast(simd.wrapping_dyn_shl_u32s(cast(shifted), simd.splat_u32s(23)));
    let is_negligible = simd.less_than_f32s(x, simd.splat_f32s(-30.0));
    simd.select_f32s(is_negligible, simd.splat_f32s(0.0), simd.mul_f32s(series, power))
}

/// Computes the hyperbolic tangent of each lane, within 10⁻⁶.
#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let one = simd.splat_f32s(1.0);
    let sign = simd.and_f32s(x, simd.splat_f32s(-0.0));
    let exponential = exp(simd, simd.mul_f32s(simd.abs_f32s(x), simd.splat_f32s(-2.0)));
    simd.or_f32s(sign, simd.div_f32s(simd.sub_f32s(one, exponential), simd.add_f32s(one, exponential)))
}

/// Returns the sum of `values`.
#[inline(always)]
pub fn sum<S: Simd>(simd: S, values: &[f32]) -> f32 {
    let (vectors, tail) = S::as_simd_f32s(values);
    let mut total = simd.partial_load_f32s(tail);
    for &value in vectors {
        total = simd.add_f32s(total, value);
    }
    simd.reduce_sum_f32s(total)
}

/// Computes `target += scale × source`, over the length of `target`.
///
/// # Panics
/// Panics if `source` is shorter than `target`.
#[inline(always)]
pub fn add_scaled<S: Simd>(simd: S, target: &mut [f32], scale: f32, source: &[f32]) {
    let (source, source_tail) = S::as_simd_f32s(&source[..target.len()]);
    let (target, target_tail) = S::as_mut_simd_f32s(target);
    for (target, &source) in target.iter_mut().zip(source) {
        *target = simd.mul_add_e_f32s(simd.splat_f32s(scale), source, *target);
    }
    for (target, source) in target_tail.iter_mut().zip(source_tail) {
        *target += scale * source;
    }
}
