#![doc = include_str!("../README.md")]

mod config;
mod encoder;
mod error;
mod files;
mod hub;
mod network;
mod pooling;
mod source;
mod tokenizer;

pub use encoder::Encoder;
pub use error::{Error, Result};
pub use hub::Hub;
pub use pairlink_core as core;
pub use pairlink_nn::burn;
pub use source::{ModelSource, Repository};
