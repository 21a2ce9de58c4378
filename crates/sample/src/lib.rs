#![doc = include_str!("../README.md")]

mod by_weight;
mod candidates;
mod context;
mod cumulative;
mod examples;
mod metapath_counts;
mod metapath_walk;
mod negatives;
mod paths;
mod search;
mod walk;

pub use by_weight::ByWeight;
pub use candidates::Candidates;
pub use context::{ContextSampler, Neighbours, SamplingMode};
pub use examples::Examples;
pub use metapath_counts::{MetapathTotals, MetapathWeight, ScoredPath, iterate_visible_edges, rank_metapaths};
pub use metapath_walk::MetapathWalker;
pub use negatives::{NegativeSampler, Negatives, UniformSpace};
pub use pairlink_core as core;
pub use pairlink_core::{Direction, Hop, Metapath};
pub use pairlink_graph as graph;
pub use paths::{PathStrategy, Paths};
pub use search::PathSearch;
pub use walk::{Bias, Walker};
