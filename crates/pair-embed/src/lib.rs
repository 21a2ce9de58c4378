#![doc = include_str!("../README.md")]

mod embedding;
mod encoder;
mod fit;
mod network;
mod settings;
mod training;
mod windows;

pub use embedding::{PairEmbedding, SimilarPair};
pub use encoder::PairEncoder;
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use settings::Pretraining;
