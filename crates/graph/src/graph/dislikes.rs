//! The pairs that are known not to be links: low ratings and negative edges.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Graph;
use crate::{Edge, GraphChanges, Pair, Result, Schema};

/// How the rows of a file were divided into edges and dislikes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RatingScale {
    /// The name of the column of ratings, if the file had a header.
    pub column: Option<String>,
    /// The lowest rating that is a link, or `None` for a column `sign`.
    pub min_rating: Option<f64>,
}

impl Schema {
    /// Returns the scale of the ratings or signs that the graph was read from, if any.
    pub fn rating_scale(&self) -> Option<&RatingScale> {
        self.rating_scale.as_ref()
    }
}

impl Graph {
    /// Returns the dislikes as the edges of a graph with the same nodes, or `None` if there are none.
    ///
    /// A dislike is a pair that is known not to be a link. It is not an edge, and makes no neighbours. A graph that is
    /// derived from this one by removing edges retains the dislikes, apart from those after a cutoff.
    #[inline]
    pub fn dislikes(&self) -> Option<&Self> {
        self.0.dislikes.as_ref()
    }

    /// Returns whether `pair` is one of the [`dislikes`](Self::dislikes).
    #[inline]
    pub fn is_disliked(&self, pair: Pair) -> bool {
        self.dislikes().is_some_and(|dislikes| dislikes.contains(pair))
    }

    /// Returns the graph with further [`dislikes`](Self::dislikes). A pair among them that is an edge is removed.
    ///
    /// ```
    /// let graph = pairlink_graph::Graph::from_edges([("ann", "Alien"), ("ann", "Heat")])?;
    /// let pair = graph.edge(0).pair;
    /// let graph = graph.with_added_dislikes([pair])?;
    /// assert!(graph.is_disliked(pair) && !graph.contains(pair));
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns the errors of [`with_changes`](Self::with_changes).
    pub fn with_added_dislikes(&self, dislikes: impl IntoIterator<Item = impl Into<Edge>>) -> Result<Self> {
        let added_dislikes = &Vec::from_iter(dislikes.into_iter().map(Into::into));
        self.with_changes(&GraphChanges { added_dislikes, ..GraphChanges::default() })
    }

    /// Returns the graph with only the dislikes whose index satisfies `is_retained`.
    pub fn filter_dislikes(self, mut is_retained: impl FnMut(usize) -> bool) -> Self {
        let dislikes = self.dislikes().map(|dislikes| dislikes.filter(|index, _| is_retained(index)));
        self.with_dislike_graph(dislikes)
    }

    /// Replaces the dislikes by the edges of `dislikes`, which must have this schema and none of these edges.
    pub(crate) fn with_dislike_graph(mut self, dislikes: Option<Self>) -> Self {
        let dislikes = dislikes.filter(|dislikes| dislikes.edge_count() > 0);
        if dislikes.is_some() || self.dislikes().is_some() {
            Arc::make_mut(&mut self.0).dislikes = dislikes;
        }
        self
    }

    /// Returns the dislikes strictly before `cutoff`, or all of them.
    pub(crate) fn select_dislikes(&self, cutoff: Option<i64>) -> Option<Self> {
        self.dislikes().map(|dislikes| cutoff.map_or_else(|| dislikes.clone(), |time| dislikes.truncate_at(time)))
    }
}
