#![doc = include_str!("../README.md")]

mod bootstrap;
mod by_time;
pub mod calibration;
mod classification;
mod curve;
mod events;
mod held_out_edges;
mod hidden_nodes;
mod hold_out;
mod overlap;
mod ranking;
mod ranks;
mod recommendations;
mod redundancy;
mod split;
mod units;

pub use bootstrap::{Bootstrap, Interval, Intervals};
pub use classification::{CurvePoint, Quality};
pub use curve::{Curve, auc, average_precision};
pub use events::sample_event_negatives;
pub use held_out_edges::HeldOutEdges;
pub use hidden_nodes::HiddenNodes;
pub use hold_out::{HoldOut, Strategy};
pub use overlap::Overlap;
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use ranking::Ranking;
pub use ranks::{Rank, RankingMetrics, Ranks};
pub use recommendations::{Answers, PerNodeMetrics, TopHits};
pub use redundancy::RedundantRelation;
pub use split::{Split, SplitCounts, SplitOptions};
pub use units::Unit;
