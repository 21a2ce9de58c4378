#![doc = include_str!("../README.md")]

mod cache;
mod error;
mod manifest;

pub use cache::{Cache, Fetched};
pub use error::{Error, Result};
pub use manifest::{Conversion, Dataset, Download, find, manifest};
