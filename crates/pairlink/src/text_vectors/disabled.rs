//! The sentence encoder, in a build without the feature `text`: it cannot be loaded.

use pairlink_core::{Error, Result, Run, Vectors};
use pairlink_graph::attributes::TextEncoding;

pub(super) enum TextModel {}

fn create_error() -> Error {
    Error::Unsupported("this build does not include text models; build with the feature `text`".into())
}

impl TextModel {
    pub fn check_available() -> Result<()> {
        Err(create_error())
    }

    pub fn load(_: &str, _: &Run) -> Result<Self> {
        Err(create_error())
    }

    pub fn load_without_download(_: &str, _: &Run) -> Result<Self> {
        Err(create_error())
    }

    pub fn fingerprint(&self) -> &str {
        match *self {}
    }

    pub fn describe_encoding(&self, _: &str) -> TextEncoding {
        match *self {}
    }

    pub fn encode(&self, _: &[&str], _: &Run) -> Result<Vectors> {
        match *self {}
    }
}
