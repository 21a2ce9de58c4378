//! The sparse operations, and the methods that are built on them.

mod gtn;
mod methods;
mod ops;
