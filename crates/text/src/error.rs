//! The errors of locating, loading and running an encoder.

use std::{fmt::Display, io, path::PathBuf};

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in locating, loading or running an encoder.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is neither an existing directory nor a valid repository name.
    #[error("{0:?} is neither a directory nor a model name such as \"sentence-transformers/all-MiniLM-L6-v2\"")]
    InvalidSource(String),
    /// No environment variable locates the cache.
    #[error("there is no home directory for the model cache; set HF_HOME or HF_HUB_CACHE")]
    NoCacheDirectory,
    /// A file of the model is not in the cache, and the hub is offline.
    #[error("{name} is not in the cache {}, and downloads are disabled", cache_directory.display())]
    NotCached {
        /// The name of the repository.
        name: String,
        /// The root directory of the cache.
        cache_directory: PathBuf,
    },
    /// The hub has no such repository or revision, or denies access to it.
    #[error(
        "{name} is not a directory, and {endpoint} has no such model (HTTP {status}); a private one needs HF_TOKEN"
    )]
    UnknownModel {
        /// The name of the repository, with its revision.
        name: String,
        /// The URL of the hub.
        endpoint: String,
        /// The HTTP status code.
        status: u16,
    },
    /// A request failed.
    #[error("cannot download {url}: {cause}")]
    Download {
        /// The requested URL.
        url: String,
        /// The underlying error.
        cause: io::Error,
    },
    /// A file of the model is missing or malformed.
    #[error("{}: {problem}", path.display())]
    InvalidFile {
        /// The path of the file.
        path: PathBuf,
        /// The reason why the file is invalid.
        problem: String,
    },
    /// The model has an architecture, a module or an option that is not implemented.
    #[error("{}: {parameter} is {value}, which is not implemented; expected {expected}", path.display())]
    Unsupported {
        /// The path of the configuration file.
        path: PathBuf,
        /// The key in that file.
        parameter: String,
        /// The key's value, as JSON.
        value: String,
        /// The implemented values.
        expected: String,
    },
    /// The model cannot encode a text.
    #[error("cannot encode the text at index {index}: {problem}")]
    Encoding {
        /// The 0-based index of the text.
        index: usize,
        /// The cause.
        problem: String,
    },
    /// A file or the device failed, or the run was cancelled.
    #[error(transparent)]
    Core(#[from] pairlink_core::Error),
}

impl Error {
    pub(crate) fn create_invalid_file(path: impl Into<PathBuf>, problem: impl Display) -> Self {
        Self::InvalidFile { path: path.into(), problem: problem.to_string() }
    }
}

impl From<Error> for pairlink_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Core(error) => error,
            Error::Unsupported { .. } => Self::Unsupported(format!("text model: {error}")),
            _ => Self::Data(format!("text model: {error}")),
        }
    }
}
