//! Standardisation of features of any magnitude.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::Moments;

/// Approximates `log2(1 + |x|)`, with the sign of `x`, to within 0.01. Unlike `f32::log2`, it vectorises.
#[inline(always)]
fn signed_log2(x: f32) -> f32 {
    const MANTISSA_MASK: u32 = (1 << 23) - 1;
    let bits = (1.0 + x.abs()).to_bits();
    let fraction = (bits & MANTISSA_MASK) as i32 as f32 / (MANTISSA_MASK + 1) as f32;
    (((bits >> 23) as i32 - 127) as f32 + fraction * (1.346 - 0.346 * fraction)).copysign(x)
}

/// Maps one feature to approximately zero mean and unit variance, through a signed logarithm that is linear near zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeatureScaler {
    /// The minimum and maximum in training. Inputs are clamped to them, so a model never extrapolates.
    range: [f32; 2],
    /// The factor on a value before the logarithm.
    #[serde(rename = "gain")]
    input_scale: f32,
    /// The mean of the logarithms.
    #[serde(rename = "centre")]
    mean: f32,
    /// The reciprocal of their standard deviation.
    #[serde(rename = "slope")]
    output_scale: f32,
}

impl FeatureScaler {
    /// Fits the scaler to a sample of one feature.
    pub fn fit(sample: &[f32]) -> Self {
        let range = sample.iter().fold([0.0f32; 2], |[low, high], &value| [low.min(value), high.max(value)]);
        let mut magnitudes: Vec<f32> =
            sample.iter().map(|value| value.abs()).filter(|&magnitude| magnitude > 0.0).collect();
        magnitudes.sort_unstable_by(f32::total_cmp);
        // A signed feature is mostly noise near zero, whereas small counts are as informative as large ones.
        let quantile = if range[0] < 0.0 { 0.5 } else { 0.05 };
        let linear_threshold = magnitudes.get((quantile * magnitudes.len() as f64) as usize).copied().unwrap_or(1.0);
        // The lower bounds exceed rounding error, so that the order of summation does not affect the scaled value.
        let input_scale = linear_threshold.max(1e-5 * range[1].max(-range[0])).max(1e-20).recip();

        let moments = Moments::new(sample.iter().map(|value| f64::from(signed_log2(value * input_scale))));
        let standard_deviation = moments.variance.sqrt();
        // The lower bound on the standard deviation keeps a nearly constant feature from being amplified.
        Self {
            range,
            input_scale,
            mean: moments.mean as f32,
            output_scale: standard_deviation.max(0.25).recip() as f32,
        }
    }

    /// Extends the clamping range to include `value`.
    pub fn extend_range(&mut self, value: f32) {
        self.range = [self.range[0].min(value), self.range[1].max(value)];
    }

    /// Scales the row-major matrix `rows` in parallel. It has one column for each of `scalers`.
    ///
    /// # Panics
    ///
    /// Panics if `scalers` is empty.
    pub fn apply_to_rows(scalers: &[Self], rows: &mut [f32]) {
        rows.par_chunks_mut(scalers.len()).with_min_len(1024).for_each(|row| {
            row.iter_mut().zip(scalers).for_each(|(value, scaler)| *value = scaler.apply(*value));
        });
    }

    /// Scales one value.
    #[inline(always)]
    pub fn apply(&self, value: f32) -> f32 {
        (signed_log2((value.max(self.range[0]).min(self.range[1]) * self.input_scale).clamp(-1e30, 1e30)) - self.mean)
            * self.output_scale
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signed_log2_approximates_log2_and_is_increasing() {
        let points: Vec<f32> = (0..4000).map(|step| 1.005f32.powi(step) - 1.0).collect();
        assert!(
            points
                .iter()
                .all(|&x| (signed_log2(x) - (1.0 + x).log2()).abs() < 0.01 && signed_log2(-x) == -signed_log2(x))
        );
        assert!(points.array_windows().all(|&[lower, higher]| signed_log2(lower) < signed_log2(higher)));
    }
}
