//! Runs the code of the Rust guide as documentation tests.

#[cfg(doctest)]
#[doc = include_str!("../docs/rust.md")]
struct RustGuide;
