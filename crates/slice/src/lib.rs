#![doc = include_str!("../README.md")]

mod batch;
mod fine_tuning;
mod inputs;
mod layer;
mod method;
mod model;
mod network;
mod pretraining;
mod profiles;
mod settings;
mod subgraph;
mod vocabulary;

pub use batch::{Batch, Batcher};
pub use inputs::InputKind;
pub use layer::Translation;
pub use model::{Associations, SliceModel};
pub use network::{SliceNetwork, SliceShape};
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use pairlink_sample::MetapathWeight;
pub use pretraining::MaskedBatch;
pub use settings::Slice;
pub use subgraph::{Subgraph, SubgraphSampler};
pub use vocabulary::TokenVocabulary;
