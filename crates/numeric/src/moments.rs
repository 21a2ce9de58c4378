//! The mean and variance of a sample.

/// The mean and the population variance of some values. Both are zero for an empty sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments {
    /// The arithmetic mean.
    pub mean: f64,
    /// The mean squared deviation from `mean`.
    pub variance: f64,
}

impl Moments {
    /// Computes the moments of `values` in two passes.
    ///
    /// ```
    /// use pairlink_numeric::Moments;
    ///
    /// assert_eq!(Moments::new([1.0, 5.0].into_iter()), Moments { mean: 3.0, variance: 4.0 });
    /// ```
    pub fn new(values: impl ExactSizeIterator<Item = f64> + Clone) -> Self {
        let count = values.len().max(1) as f64;
        let mean = values.clone().sum::<f64>() / count;
        Self { mean, variance: values.map(|value| (value - mean).powi(2)).sum::<f64>() / count }
    }
}
