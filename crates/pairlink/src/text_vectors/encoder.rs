//! The sentence encoder, in a build with the feature `text`.

use std::path::{Component, Path, Prefix};

use pairlink_core::{Error, Result, Run, Vectors};
use pairlink_graph::attributes::TextEncoding;
use pairlink_text::{Encoder, Hub, ModelSource};

pub(super) struct TextModel(Encoder);

impl TextModel {
    pub fn check_available() -> Result<()> {
        Ok(())
    }

    pub fn load(name_or_directory: &str, run: &Run) -> Result<Self> {
        Ok(Self(Encoder::load(name_or_directory, run)?))
    }

    /// Loads from the `location` that a model file records. That is untrusted, and must cause no network access.
    pub fn load_without_download(location: &str, run: &Run) -> Result<Self> {
        let path = Path::new(location);
        let source = match path.components().next() {
            Some(Component::Prefix(prefix)) if !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)) => {
                return Err(Error::Data("it is not on a local drive".into()));
            }
            _ if path.is_absolute() => ModelSource::Directory(path.to_owned()),
            _ => ModelSource::Repository(location.parse()?),
        };
        let mut hub = Hub::from_env()?;
        hub.is_offline = true;
        Ok(Self(Encoder::load_from(&source, &hub, run)?))
    }

    pub fn fingerprint(&self) -> &str {
        self.0.fingerprint()
    }

    pub fn describe_encoding(&self, text_attribute: &str) -> TextEncoding {
        TextEncoding {
            text_attribute: text_attribute.to_owned(),
            model: self.0.source().to_string(),
            fingerprint: self.fingerprint().to_owned(),
        }
    }

    pub fn encode(&self, texts: &[&str], run: &Run) -> Result<Vectors> {
        Ok(self.0.encode(texts, run)?)
    }
}
