#![doc = include_str!("../README.md")]

mod batch;
mod degree;
mod hubs;
mod katz;
mod katz_series;
mod l3;
mod local;
mod nearby;
mod pagerank;
mod paths;
mod popular;
mod propagation;
mod reach;
mod recency;
mod walks;

pub use batch::score_by_anchor;
pub use degree::{Degree, DegreeModel};
pub use katz::Katz;
pub use l3::L3;
pub use local::{AdamicAdar, CommonNeighbours, Jaccard, ResourceAllocation};
pub use nearby::{interleave_rankings, nearby};
pub use pagerank::{PageRank, PageRankModel};
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use paths::{find_short_path, find_shortest_path, shared_neighbours};
pub use popular::PopularTargets;
pub use propagation::propagate_scores;
pub use reach::{Reach, WalkValue, Weights};
pub use recency::{DecayedCount, DecayedCountModel, EdgeBank};
pub use walks::WalkModel;

/// Returns whether `graph` has more than 65,536 nodes, where per-node work that is linear in the graph's size would
/// take hours.
pub fn is_large_graph(graph: &pairlink_graph::Graph) -> bool {
    graph.node_count() > 1 << 16
}

/// Implements `Method` for a heuristic that has no training and no settings.
macro_rules! impl_untrained_method {
    ($method:ty, $name:literal, $summary:literal, $model:ty, $constructor:expr) => {
        impl pairlink_core::Method for $method {
            const NAME: &'static str = $name;
            const SUMMARY: &'static str = $summary;
            const SCORES_NEW_NODES: bool = true;
            const LABELS: pairlink_core::LabelSupport = pairlink_core::LabelSupport::Calibrates;
            type Model = $model;

            fn fit(&self, _: &pairlink_core::TrainSet, _: &Run) -> Result<$model> {
                Ok($constructor)
            }

            fn load(&self, _: &pairlink_core::ModelReader, _: &Run) -> Result<$model> {
                Ok($constructor)
            }
        }
    };
}
use impl_untrained_method;
