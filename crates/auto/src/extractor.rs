//! Computing the ranker's input for pairs of one graph.

use pairlink_core::{Result, Run, Scorer};
use pairlink_graph::Pair;
use pairlink_heuristics::score_by_anchor;

use crate::features::{FeatureMatrix, GraphFeatures, PairBatch};

/// The feature groups and the input models, both bound to the same graph.
#[derive(Clone, Copy)]
pub struct FeatureExtractor<'a> {
    pub features: &'a GraphFeatures,
    pub input_scorers: &'a [Box<dyn Scorer + 'a>],
}

impl FeatureExtractor<'_> {
    pub fn feature_count(&self) -> usize {
        self.features.feature_set().columns.len()
    }

    /// Computes every column for `batch`.
    pub fn compute_matrix(&self, batch: &PairBatch) -> Result<FeatureMatrix> {
        let mut matrix = self.features.compute_matrix(batch)?;
        for scorer in self.input_scorers {
            let scores = scorer.score(batch.pairs, &batch.run.without_progress())?;
            matrix.append_pair_columns(|row| [scores[row]]);
        }
        Ok(matrix)
    }

    /// Computes the features of each of `pairs`, in parallel.
    pub fn compute_rows(&self, pairs: &[Pair], run: &Run) -> Result<Vec<Vec<f32>>> {
        score_by_anchor(self.features.graph(), pairs, run, |anchor, other_nodes, pairs| {
            let matrix = self.compute_matrix(&PairBatch { anchor, other_nodes, pairs, run })?;
            Ok((0..matrix.row_count()).map(|row| Vec::from_iter(matrix.iter_row(row))).collect())
        })
    }
}
