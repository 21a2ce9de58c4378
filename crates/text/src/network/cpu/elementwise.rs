//! Layer normalisation and GELU, in place.

use pairlink_nn::fused::simd;
use pairlink_numeric::dot;
use pulp::{Simd, WithSimd};

use crate::network::weights::NormWeights;

/// Standardises each row of `states`, and then applies the gain and the bias.
pub(in crate::network) fn normalise_rows(states: &mut [f32], norm: &NormWeights, epsilon: f32) {
    struct Normalise<'a>(&'a mut [f32], &'a NormWeights, f32);

    impl WithSimd for Normalise<'_> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            let Self(states, NormWeights { gain, bias }, epsilon) = self;
            let inverse_size = (gain.len() as f32).recip();
            for row in states.chunks_exact_mut(gain.len()) {
                let mean = simd::sum(simd, row) * inverse_size;
                for value in &mut *row {
                    *value -= mean;
                }
                let inverse_deviation = (dot(row, row) * inverse_size + epsilon).sqrt().recip();
                for (value, (gain, bias)) in row.iter_mut().zip(gain.iter().zip(bias)) {
                    *value = *value * inverse_deviation * gain + bias;
                }
            }
        }
    }

    pulp::Arch::new().dispatch(Normalise(states, norm, epsilon));
}

/// Replaces each of `values` by `x Φ(x)`, where `Φ` is the standard normal distribution function.
#[inline(always)]
pub(super) fn apply_gelu<S: Simd>(simd: S, values: &mut [f32]) {
    let (vectors, tail) = S::as_mut_simd_f32s(values);
    for vector in vectors {
        *vector = compute_gelu(simd, *vector);
    }
    simd.partial_store_f32s(tail, compute_gelu(simd, simd.partial_load_f32s(tail)));
}

/// Computes `max(x, 0) − |x| Φ(−|x|)`, with `erfc` from Abramowitz and Stegun's formula 7.1.26 (error below 1.5 × 10⁻⁷).
#[inline(always)]
fn compute_gelu<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    const P: f32 = 0.327_591_1 * std::f32::consts::FRAC_1_SQRT_2;
    const COEFFICIENTS: [f32; 5] = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6];
    let one = simd.splat_f32s(1.0);
    let magnitude = simd.abs_f32s(x);
    let t = simd.div_f32s(one, simd.mul_add_e_f32s(magnitude, simd.splat_f32s(P), one));
    let mut polynomial = simd.splat_f32s(0.5 * COEFFICIENTS[0]);
    for coefficient in &COEFFICIENTS[1..] {
        polynomial = simd.mul_add_e_f32s(polynomial, t, simd.splat_f32s(0.5 * coefficient));
    }
    let density = simd::exp(simd, simd.mul_f32s(simd.mul_f32s(x, x), simd.splat_f32s(-0.5)));
    let tail_probability = simd.mul_f32s(simd.mul_f32s(polynomial, t), density);
    simd.negate_mul_add_e_f32s(magnitude, tail_probability, simd.max_f32s(x, simd.splat_f32s(0.0)))
}
