//! The transformer layers on a GPU. Their reference implementations take dozens of launches each, which at SLICE's
//! sizes cost more than the arithmetic.

mod attention;
mod norm;

pub(crate) use attention::Attention;
pub(crate) use norm::ResidualNormKernel;
