//! The noise distribution of negative sampling.

use rand::{Rng, distr::Distribution};
use rand_distr::weighted::WeightedAliasIndex;

/// A distribution over indices, sampled in constant time by the alias method.
#[derive(Clone, Debug)]
pub struct NoiseDistribution(WeightedAliasIndex<f64>);

impl NoiseDistribution {
    /// Returns the weight that word2vec gives an item of this `frequency`: its ¾ power (Mikolov et al., 2013).
    pub fn compute_unigram_weight(frequency: f64) -> f64 {
        frequency.powf(0.75)
    }

    /// Creates the distribution with the [unigram weights](Self::compute_unigram_weight) of `frequencies`.
    /// Returns `None` if no frequency is positive, or if one is negative or not finite.
    pub fn from_frequencies(frequencies: impl IntoIterator<Item = f64>) -> Option<Self> {
        Self::from_weights(frequencies.into_iter().map(Self::compute_unigram_weight).collect())
    }

    /// Creates the distribution that is proportional to `weights`. Returns `None` if no weight is positive, or if one
    /// is negative or not finite.
    pub fn from_weights(weights: Vec<f64>) -> Option<Self> {
        WeightedAliasIndex::new(weights).ok().map(Self)
    }
}

impl Distribution<usize> for NoiseDistribution {
    #[inline(always)]
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> usize {
        self.0.sample(rng)
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;

    use super::*;

    #[test]
    fn frequency_of_16_is_sampled_8_times_as_often_as_frequency_of_1() {
        let noise = NoiseDistribution::from_frequencies([1.0, 0.0, 16.0]).unwrap();
        let mut counts = [0_i32; 3];
        noise.sample_iter(Run::new(0).rng("test", 0, 0)).take(9000).for_each(|index| counts[index] += 1);
        assert!((counts[0] - 1000).abs() < 100 && counts[1] == 0, "{counts:?}");
    }
}
