//! The activation functions of a dense layer.

/// The activation function of [`apply_dense`](crate::apply_dense).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activation {
    /// The identity.
    None,
    /// GELU, in its tanh approximation.
    Gelu,
}
