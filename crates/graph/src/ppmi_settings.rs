//! The settings of PPMI weighting.

use serde::{Deserialize, Serialize};

/// The settings of [`Graph::ppmi`](crate::Graph::ppmi).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ppmi {
    /// The minimum PMI of a retained edge, in nats.
    pub min: f64,
    /// The fraction of all counts above which a node is subsampled. Zero disables subsampling.
    pub subsample: f64,
}

impl Ppmi {
    /// The subsampling threshold of word2vec.
    pub const SUBSAMPLE: f64 = 1e-3;

    /// Creates settings that retain the edges with a PMI of at least `min`, with the default subsampling.
    pub const fn at_least(min: f64) -> Self {
        Self { min, subsample: Self::SUBSAMPLE }
    }
}
