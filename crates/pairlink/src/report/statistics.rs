//! Summary statistics of a metric over several runs.

use serde::Serialize;

/// The mean and standard deviation of one metric over several runs.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SummaryStatistics {
    /// The arithmetic mean of `values`.
    pub mean: f64,
    /// The sample standard deviation of `values`, or `None` if there are fewer than two.
    pub sd: Option<f64>,
    /// The metric's value in each run.
    pub values: Vec<f64>,
}

impl SummaryStatistics {
    /// Computes the statistics of `values`, which has one value for each run. The mean is NaN if `values` is empty.
    pub fn new(values: Vec<f64>) -> Self {
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let sum_of_squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        let sd = (values.len() > 1).then(|| (sum_of_squares / (values.len() - 1) as f64).sqrt());
        Self { mean, sd, values }
    }
}
