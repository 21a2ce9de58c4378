#![doc = include_str!("../README.md")]

#[cfg(feature = "eigensolver")]
mod dense_matrix;
mod moments;
mod noise;
mod optimisers;
mod prefetch;
#[cfg(feature = "eigensolver")]
mod regression;
mod scaler;
mod simd;
mod sparse_accumulator;
mod top_k;

#[cfg(feature = "eigensolver")]
pub use dense_matrix::{DenseMatrix, decompose_symmetric};
pub use moments::Moments;
pub use noise::NoiseDistribution;
pub use optimisers::{AdamUpdate, compute_adagrad_rate};
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use prefetch::prefetch;
#[cfg(feature = "eigensolver")]
pub use regression::QuadraticClassifier;
pub use scaler::FeatureScaler;
pub use simd::{CacheLine, LANES, add_scaled, dispatch_simd, dot};
pub use sparse_accumulator::SparseAccumulator;
pub use top_k::{select_top_k, select_top_k_filtered};
