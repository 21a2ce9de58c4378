//! Cumulative sums, for sampling in proportion to weights.

/// Yields the sum of each non-empty prefix of `weights`.
pub(crate) fn compute_cumulative_sums(weights: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    weights.scan(0.0, |sum, weight| {
        *sum += weight;
        Some(*sum)
    })
}
