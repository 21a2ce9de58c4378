//! The list of data sets.

use std::sync::LazyLock;

use pairlink_graph::UnknownNameError;
use serde::Deserialize;

use crate::Result;

/// A public data set.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dataset {
    /// The name, which is also the name of its directory in the cache.
    pub name: String,
    /// A one-line description.
    pub about: String,
    /// The terms of use, as far as they are known.
    pub licence: String,
    /// The attribution to its authors.
    pub credit: String,
    /// The file name of the edge list, after extraction and conversion.
    pub edges: String,
    /// The name of the node file, if there is one.
    pub nodes: Option<String>,
    /// The command-line flags with which to read the edge list.
    #[serde(default)]
    pub flags: String,
    /// The conversion that creates the edge list, if none is published.
    pub convert: Option<Conversion>,
    /// The files to download.
    pub files: Vec<Download>,
}

/// One published file. A zip archive is extracted into the directory that contains it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Download {
    /// The URL of the file.
    pub url: String,
    /// The SHA-256 digest in hexadecimal, if it is known.
    pub sha256: Option<String>,
    /// The line count, as a weaker check if no checksum is known.
    pub lines: Option<usize>,
}

impl Download {
    /// Returns the file name in the cache, which is the last segment of the URL.
    pub fn file_name(&self) -> &str {
        self.url.rsplit('/').next().unwrap_or_default()
    }
}

/// The arguments of the conversion script, which writes nothing unless the node and edge counts match.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Conversion {
    /// The names of the files to convert.
    pub inputs: Vec<String>,
    /// The number of nodes that have an edge.
    pub nodes: usize,
    /// The number of distinct edges, without self-loops.
    pub edges: usize,
}

/// Returns all data sets.
pub fn manifest() -> &'static [Dataset] {
    #[derive(Deserialize)]
    struct Manifest {
        dataset: Vec<Dataset>,
    }
    static MANIFEST: LazyLock<Manifest> =
        LazyLock::new(|| toml::from_str(include_str!("../manifest.toml")).expect("the bundled manifest is valid"));
    &MANIFEST.dataset
}

/// Returns the data set `name`.
///
/// # Errors
///
/// Returns [`Error::Unknown`](crate::Error::Unknown), with the most similar name, if there is no such data set.
pub fn find(name: &str) -> Result<&'static Dataset> {
    let create_error =
        || UnknownNameError::with_suggestion("data set", name, manifest().iter().map(|dataset| &*dataset.name));
    Ok(manifest().iter().find(|dataset| dataset.name == name).ok_or_else(create_error)?)
}
