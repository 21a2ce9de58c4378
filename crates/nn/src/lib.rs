#![doc = include_str!("../README.md")]

mod activation;
mod adam;
mod autodiff;
mod clipping;
mod contexts;
mod counters;
mod device;
pub mod fused;
mod gather;
#[cfg(feature = "gpu")]
pub mod gpu;
mod groups;
mod layers;
mod log_sum_exp;
mod logistic;
mod matmul;
mod memory;
mod optimiser;
mod parallel;
mod precision;
mod shards;
mod sparse;
mod table;
mod tanh;
mod training;
mod used_rows;
mod weights;

pub use activation::Activation;
/// The Burn release that this crate's tensors and modules belong to.
pub use burn;
pub use contexts::{Context, Contexts, MASKED_SCORE, PaddedContexts, interact};
pub use counters::{get_sync_count, get_uploaded_bytes};
pub use device::{create_index_tensor, device, floats, get_hardware_name, is_gpu, matrix, read_index_pairs, table};
pub use gather::{gather_rows, select_rows, sum_weighted_rows};
pub use groups::Groups;
pub use layers::{
    Dense, ResidualNorm, apply_dense, apply_residual_norm, batch_norm_tanh, compute_attention_weights,
    compute_self_attention,
};
pub use log_sum_exp::log_sum_exp;
pub use logistic::{cross_entropy, logistic_losses};
pub use matmul::{linear, matmul};
pub use memory::check_memory;
pub use optimiser::{LearningRateSchedule, Optimiser, OptimiserConfig};
pub use pairlink_core as core;
pub use pairlink_graph as graph;
pub use precision::Precision;
pub use shards::Shards;
pub use sparse::{Pattern, row_dots, sparse_hadamard, sparse_product};
pub use tanh::tanh;
pub use training::{Objective, fit};
pub use used_rows::UsedRows;
pub use weights::{
    DeviceWeights, Weights, load_matrix, load_module, sample_uniform_tensor, sample_uniform_vectors, save_matrix,
    save_module,
};
