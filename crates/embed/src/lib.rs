#![doc = include_str!("../README.md")]

#[cfg(feature = "attributes")]
pub mod attributes;
mod cache;
mod choice;
mod contexts;
pub mod file;
mod hadamard;
#[cfg(feature = "knowledge")]
mod knowledge;
mod line;
mod metapath2vec;
mod node2vec;

mod skip_gram;
#[cfg(feature = "spectral")]
mod spectral;
mod windows;

pub use choice::VectorChoice;
pub use contexts::ContextSkipGram;
pub use hadamard::HadamardRegression;
#[cfg(feature = "knowledge")]
pub use knowledge::{KnowledgeModel, RefE, TransE};
pub use line::{Line, Order};
pub use metapath2vec::Metapath2Vec;
pub use node2vec::{DeepWalk, Node2Vec};
pub use pairlink_core as core;
pub use pairlink_graph as graph;
#[cfg(feature = "spectral")]
pub use spectral::{Laplacian, SppmiSvd};

/// Returns whether all `values` are finite. It does not short-circuit, so that it vectorises.
fn are_all_finite(values: &[f32]) -> bool {
    values.iter().fold(true, |are_finite, value| are_finite & value.is_finite())
}
