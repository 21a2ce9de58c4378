#![doc = include_str!("../README.md")]

mod cold_start;
mod events;
mod examples;
mod explain;
mod extractor;
mod feature_table;
pub mod features;
mod groups;
mod inputs;
mod method;
mod migration;
mod model;
mod ranker;
mod scorer;
mod settings;

pub use feature_table::FeatureTable;
pub use model::AutoModel;
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use settings::{Auto, Effort};
