//! Pairs with binary labels.

use crate::Pair;

/// Positive pairs, which are known links, and negative pairs, which are assumed not to be, in a fixed order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LabelledPairs {
    pairs: Vec<Pair>,
    labels: Vec<bool>,
}

impl LabelledPairs {
    /// Creates the list of `positives` followed by `negatives`.
    pub fn new(positives: impl IntoIterator<Item = Pair>, negatives: impl IntoIterator<Item = Pair>) -> Self {
        let positives = positives.into_iter().map(|pair| (pair, true));
        positives.chain(negatives.into_iter().map(|pair| (pair, false))).collect()
    }

    /// Returns the pairs in order.
    pub fn pairs(&self) -> &[Pair] {
        &self.pairs
    }

    /// Returns the label of each of [`pairs`](Self::pairs).
    pub fn labels(&self) -> &[bool] {
        &self.labels
    }

    /// Iterates over the pairs with their labels.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Pair, bool)> + '_ {
        self.pairs.iter().copied().zip(self.labels.iter().copied())
    }

    /// Iterates over the positive pairs.
    pub fn positives(&self) -> impl Iterator<Item = Pair> + '_ {
        self.iter().filter_map(|(pair, label)| label.then_some(pair))
    }

    /// Iterates over the negative pairs.
    pub fn negatives(&self) -> impl Iterator<Item = Pair> + '_ {
        self.iter().filter_map(|(pair, label)| (!label).then_some(pair))
    }

    /// Returns at most about `max_count` pairs, at a constant stride within each label, which preserves the label
    /// ratio.
    pub fn subsample(&self, max_count: usize) -> Self {
        let stride = self.len().div_ceil(max_count.max(1)).max(1);
        Self::new(self.positives().step_by(stride), self.negatives().step_by(stride))
    }

    /// Returns the number of pairs.
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    /// Returns whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }
}

impl FromIterator<(Pair, bool)> for LabelledPairs {
    fn from_iter<I: IntoIterator<Item = (Pair, bool)>>(items: I) -> Self {
        let (pairs, labels) = items.into_iter().unzip();
        Self { pairs, labels }
    }
}
