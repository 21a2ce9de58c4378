//! The settings of pretraining.

use pairlink_core::{Error, Result};
use serde::{Deserialize, Serialize};

/// The settings for learning pair embeddings from a graph.
///
/// Walks follow the edges' weights, and ignore their relations and directions. Each node of a walk except the last is
/// paired with one of the next `pair_window`. The pair's contexts are the nodes between the two, and `context_window`
/// on either side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Pretraining {
    /// The size of the node vectors, of the hidden layer and of a pair's vector.
    pub dim: usize,
    /// The number of epochs. Zero keeps the random initial weights.
    pub epochs: usize,
    /// The number of walks from each node in an epoch. `None` uses one, or as many as cross each edge twice on average
    /// if that is more.
    pub walks: Option<usize>,
    /// The number of nodes in a walk.
    pub walk_length: usize,
    /// The maximum number of steps between the two nodes of a pair.
    pub pair_window: usize,
    /// The number of nodes before a pair, and after it, that are among its contexts.
    pub context_window: usize,
    /// The number of negatives that replace each context, `K_c`.
    pub context_negatives: usize,
    /// The number of negatives that replace a pair's first node, `K_u`.
    pub left_negatives: usize,
    /// The number of negatives that replace a pair's second node, `K_v`.
    pub right_negatives: usize,
    /// The approximate maximum number of pairs in a step.
    pub batch_size: usize,
    /// Adam's initial learning rate for the network. Both learning rates decay linearly to zero.
    pub learning_rate: f32,
    /// Adam's initial learning rate for the node vectors.
    pub vector_learning_rate: f32,
}

impl Default for Pretraining {
    fn default() -> Self {
        Self {
            dim: 64,
            epochs: 3,
            walks: None,
            walk_length: 24,
            pair_window: 3,
            context_window: 1,
            context_negatives: 2,
            left_negatives: 1,
            right_negatives: 1,
            batch_size: 1024,
            learning_rate: 0.005,
            vector_learning_rate: 0.05,
        }
    }
}

impl Pretraining {
    /// Validates the settings.
    ///
    /// # Errors
    /// Returns [`Error::Setting`] if a setting is out of range, or if all three counts of negatives are zero.
    pub fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("epochs", self.epochs, 0..=1_000_000)?;
        Error::check_range("walks", self.walks.unwrap_or(1), 1..=100_000)?;
        Error::check_range("walk_length", self.walk_length, 3..=1000)?;
        Error::check_range("pair_window", self.pair_window, 1..=20)?;
        Error::check_range("context_window", self.context_window, 1..=20)?;
        Error::check_range("context_negatives", self.context_negatives, 0..=20)?;
        Error::check_range("left_negatives", self.left_negatives, 0..=20)?;
        Error::check_range("right_negatives", self.right_negatives, 0..=20)?;
        if self.context_negatives + self.left_negatives + self.right_negatives == 0 {
            return Err(Error::setting("context_negatives", "must be at least 1 if the other negatives are both 0"));
        }
        Error::check_range("batch_size", self.batch_size, 1..=16_384)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=1.0)?;
        Error::check_range("vector_learning_rate", self.vector_learning_rate, 1e-6..=1.0)
    }
}
