//! Network layers with fused CPU kernels.

mod attention;
mod batch_norm;
mod dense;
mod norm;

pub use attention::{compute_attention_weights, compute_self_attention};
pub use batch_norm::batch_norm_tanh;
pub use dense::{Dense, apply_dense};
pub use norm::{ResidualNorm, apply_residual_norm};
