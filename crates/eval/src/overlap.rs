//! Overlap between test pairs and training edges.

use pairlink_graph::{Graph, LabelledPairs};
use serde::Serialize;

/// The overlap between labelled pairs and a training graph, which is common in published splits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Overlap {
    /// Positives that are training edges, and so were never held out.
    pub positives: usize,
    /// Negatives that are training edges, and so are mislabelled.
    pub negatives: usize,
    /// Other positives whose reverse is a training edge of the same directed relation. They are held out, but are easy
    /// to predict if the relation is mostly reciprocal.
    pub reversed: usize,
}

impl Overlap {
    /// Counts the overlap, and returns the `pairs` that are not edges of `train`, in order. `pairs` must use the ids of
    /// `train`.
    pub fn separate(train: &Graph, pairs: &LabelledPairs) -> (LabelledPairs, Self) {
        let mut overlap = Self::default();
        let held_out = pairs.iter().filter(|&(pair, label)| {
            let is_training_edge = train.contains(pair);
            match (is_training_edge, label) {
                (true, true) => overlap.positives += 1,
                (true, false) => overlap.negatives += 1,
                (false, _) => overlap.reversed += usize::from(label && train.contains(pair.reversed())),
            }
            !is_training_edge
        });
        (held_out.collect(), overlap)
    }

    /// Returns the number of pairs that are training edges.
    pub fn training_edge_count(&self) -> usize {
        self.positives + self.negatives
    }
}
