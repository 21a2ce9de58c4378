//! Finds the highest-scoring pairs without scoring all of them.
//!
//! Retrieval depends on a predictor only through a [`SearchContext`](search::SearchContext).

mod communities;
pub(crate) mod finder;
pub(crate) mod index;
mod overlap;
pub(crate) mod recall;
mod relation_affinity;
pub(crate) mod request;
mod screening;
pub(crate) mod search;
pub(crate) mod source_selection;
