//! One measured value and its allowed range.

use std::{fmt, ops::RangeInclusive};

/// The maximum difference between a GPU's values and the CPU's, as a fraction of their largest magnitude.
pub const TOLERANCE: f64 = 1e-4;
/// The same at the lower precisions: about four times the unit roundoff of each format.
pub const TF32_TOLERANCE: f64 = 2e-3;
pub const BF16_TOLERANCE: f64 = 1.6e-2;

/// The minimum scale of a list, as a fraction of the largest magnitude in its check.
const MIN_RELATIVE_SCALE: f32 = 0.01;

pub struct Check {
    pub name: String,
    pub actual: f64,
    pub allowed: RangeInclusive<f64>,
}

impl Check {
    /// Checks that each list of values from a GPU matches the CPU's.
    ///
    /// Errors are relative to the list's largest magnitude, with a [lower bound](MIN_RELATIVE_SCALE): a gradient whose
    /// terms cancel is mostly rounding error.
    pub fn from_parity(name: impl Into<String>, gpu: &[Vec<f32>], cpu: &[Vec<f32>]) -> Self {
        Self::from_parity_with_min_scales(name, gpu, cpu, &[])
    }

    /// Like [`from_parity`](Self::from_parity), with `min_scales` as further lower bounds for the leading lists.
    pub fn from_parity_with_min_scales(
        name: impl Into<String>,
        gpu: &[Vec<f32>],
        cpu: &[Vec<f32>],
        min_scales: &[f32],
    ) -> Self {
        let get_max_magnitude = |list: &Vec<f32>| list.iter().fold(0.0f32, |maximum, value| maximum.max(value.abs()));
        let min_scale = MIN_RELATIVE_SCALE * cpu.iter().map(get_max_magnitude).fold(0.0, f32::max);
        let errors = gpu.iter().zip(cpu).enumerate().flat_map(|(index, (gpu, cpu))| {
            let scale = get_max_magnitude(cpu).max(min_scale).max(min_scales.get(index).copied().unwrap_or(0.0));
            gpu.iter().zip(cpu).map(move |(gpu, cpu)| f64::from((gpu - cpu) / scale).abs())
        });
        let is_comparable =
            gpu.iter().map(Vec::len).eq(cpu.iter().map(Vec::len)) && cpu.iter().flatten().any(|&x| x != 0.0);
        // Under `total_cmp` a NaN is the largest error.
        let actual = errors.max_by(f64::total_cmp).filter(|_| is_comparable).unwrap_or(f64::NAN);
        Self { name: name.into(), actual, allowed: 0.0..=TOLERANCE }
    }

    pub fn is_passed(&self) -> bool {
        self.allowed.contains(&self.actual)
    }
}

impl fmt::Display for Check {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let status = if self.is_passed() { "ok" } else { "FAILED" };
        write!(formatter, "{status:6} {:56} {:9.2e} in {:?}", self.name, self.actual, self.allowed)
    }
}
