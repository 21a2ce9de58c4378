#![doc = include_str!("../README.md")]

mod architecture;
mod batch;
mod endpoint_features;
#[cfg(feature = "gpu")]
mod gpu;
mod interaction;
mod kernels;
mod method;
mod model;
mod network;
mod predict;
mod settings;
mod training;
mod variants;

pub use architecture::ConpiArchitecture;
pub use batch::{Batch, Batcher, Scaling};
pub use endpoint_features::EndpointFeatures;
#[cfg(feature = "gpu")]
pub use gpu::{ContextConfig, DeviceBatch, DeviceSampler, DownloadedBatch, DownloadedContext};
pub use interaction::Interaction;
pub use kernels::{Pooling, interact, interact_by_node, interact_by_node_plainly, interact_encoded, interact_plainly};
pub use model::ConpiModel;
pub use network::ConpiNetwork;
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use pairlink_nn::Contexts;
pub use pairlink_pair_embed::{PairEncoder, Pretraining};
pub use predict::{ContextPrediction, ContextPredictor, Predicted};
pub use settings::{Conpi, ConpiNode, ConpiPair, ConpiPairEmb, NeighbourSampling};
pub use variants::{NodeCentric, PairCentric, PairEmbedded, Variant};
