//! A model that is bound to one graph.

use std::any::Any;

use pairlink_graph::{NodeId, Pair};

use crate::{Explanation, ModelWriter, Query, Result, Run};

/// The approximate time to score one pair, which determines how many candidates a search scores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    /// Well under a microsecond: a dot product, or a scan of one neighbourhood.
    Low,
    /// About a microsecond.
    Medium,
    /// Ten microseconds or more: a neural network over two contexts.
    High,
}

/// A model's state for one graph, from [`Model::bind`](crate::Model::bind). Many threads can share one.
pub trait Scorer: Send + Sync {
    /// Returns the [scores](crate::Model::score) of `pairs`.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled, or if the model cannot score a node or relation of `pairs`.
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>>;

    /// Returns the score of `query` with each of `candidates`. Override it if that is cheaper than pair by pair.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`score`](Self::score).
    fn score_candidates(&self, query: Query, candidates: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        self.score(&Vec::from_iter(candidates.iter().map(|&candidate| query.pair(candidate))), run)
    }

    /// Returns up to `count` distinct nodes that satisfy `is_candidate` and are likely to score highest for `query`,
    /// without visiting every node. A model that is set to favour recall over time may return a multiple of `count`.
    /// `None`, the default, leaves retrieval to the caller.
    fn retrieve_candidates(
        &self,
        _query: Query,
        _count: usize,
        _is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        None
    }

    /// Returns a superset of the nodes whose score with `node` exceeds `min_score`, under any relation and in either
    /// direction. With it, the search for the best pairs of a graph is exact. `None`, the default, means that the model
    /// has no bound that finds them in reasonable time.
    fn retrieve_above(&self, _node: NodeId, _min_score: f32) -> Option<Vec<NodeId>> {
        None
    }

    /// Returns the cost of one pair in [`score_candidates`](Self::score_candidates). The default is [`Cost::High`].
    fn cost(&self) -> Cost {
        Cost::High
    }

    /// Returns the score of `pair` with the evidence for it. The default has no evidence.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`score`](Self::score).
    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        Ok(Explanation::new(self.score(&[pair], run)?[0], []))
    }

    /// Returns the precomputed state that [`Model::bind_changed`](crate::Model::bind_changed) reuses. The default has none.
    fn get_reusable_state(&self) -> Option<&dyn Any> {
        None
    }

    /// Writes the precomputed state that is slow to recompute, or that could differ on another CPU, for
    /// [`Model::bind_cached`](crate::Model::bind_cached). The default writes nothing.
    ///
    /// # Errors
    ///
    /// Returns an error if a value cannot be serialized.
    fn save_cache(&self, _file: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}
