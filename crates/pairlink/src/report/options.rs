//! The options of an evaluation.

use pairlink_eval::Ranks;
use pairlink_graph::Pair;
use pairlink_sample::Negatives;

/// Selects the metrics of [`Predictor::evaluate`](crate::Predictor::evaluate). The default selects those that need only
/// the scores of the test pairs.
#[derive(Clone, Copy, Debug)]
pub struct EvaluateOptions<'a> {
    /// True links in addition to the [validation links](crate::Predictor::validation_links). Both are excluded from
    /// ranking candidates, recommendations and sampled negatives.
    pub known: &'a [Pair],
    /// Replaces the negative test pairs with negatives sampled by this strategy. If it is `None` and no test pair is
    /// negative, the default strategy is used, or [`Negatives::CorruptOneEnd`] for a predictor of labels.
    pub negatives: Option<Negatives>,
    /// Whether to compute the filtered rank of each endpoint of each held-out edge among all candidates.
    pub ranking: bool,
    /// The maximum number of ranking queries. If there are more, a seeded sample is ranked.
    pub max_queries: Option<usize>,
    /// The values of K for the ranking metric Hits@K.
    pub hits_at: &'a [usize],
    /// The number of recommendations per node, for Precision@K and Recall@K. `None` skips both.
    pub per_node: Option<usize>,
    /// The number of nodes above which `per_node` is measured on a seeded sample of that size. The sample is larger if
    /// few nodes have held-out edges.
    pub max_nodes: Option<usize>,
}

impl Default for EvaluateOptions<'_> {
    fn default() -> Self {
        Self {
            known: &[],
            negatives: None,
            ranking: false,
            max_queries: None,
            hits_at: Ranks::DEFAULT_HITS_AT,
            per_node: None,
            max_nodes: None,
        }
    }
}
