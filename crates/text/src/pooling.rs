//! Reduces the token vectors of a text to one vector.

#[derive(Clone, Copy, Debug)]
pub(crate) enum PoolingMode {
    FirstToken,
    LastToken,
    Max,
    Mean,
    /// The sum, divided by the square root of the token count.
    MeanSqrtLength,
    /// The mean, weighted by 1-based position.
    WeightedMean,
}

#[derive(Debug)]
pub(crate) struct Pooling {
    /// Their results are concatenated.
    pub modes: Vec<PoolingMode>,
    /// Whether the result is scaled to unit length.
    pub is_normalised: bool,
}

impl Pooling {
    /// Pools `token_vectors`, `[tokens, hidden_size]` with at least one row, into `output`, `[modes × hidden_size]`.
    pub fn apply(&self, token_vectors: &[f32], output: &mut [f32]) {
        let hidden_size = output.len() / self.modes.len();
        let rows = || token_vectors.chunks_exact(hidden_size);
        let token_count = rows().len() as f32;
        for (mode, output) in self.modes.iter().zip(output.chunks_exact_mut(hidden_size)) {
            let mut sum_rows = |get_weight: &dyn Fn(usize) -> f32| {
                output.fill(0.0);
                for (index, row) in rows().enumerate() {
                    let weight = get_weight(index);
                    output.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
                }
            };
            match mode {
                PoolingMode::Mean => sum_rows(&|_| token_count.recip()),
                PoolingMode::MeanSqrtLength => sum_rows(&|_| token_count.sqrt().recip()),
                PoolingMode::WeightedMean => {
                    sum_rows(&|index| 2.0 * (index + 1) as f32 / (token_count * (token_count + 1.0)))
                }
                PoolingMode::FirstToken => output.copy_from_slice(&token_vectors[..hidden_size]),
                PoolingMode::LastToken => output.copy_from_slice(&token_vectors[token_vectors.len() - hidden_size..]),
                PoolingMode::Max => {
                    output.fill(f32::NEG_INFINITY);
                    rows().for_each(|row| output.iter_mut().zip(row).for_each(|(max, value)| *max = value.max(*max)));
                }
            }
        }
        if self.is_normalised {
            let length = pairlink_numeric::dot(output, output).sqrt().max(1e-12);
            output.iter_mut().for_each(|value| *value /= length);
        }
    }
}
