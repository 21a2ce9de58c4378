//! The errors of fetching a data set.

use std::{io, path::PathBuf};

/// The result type of this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error in fetching a data set.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The name is not in the manifest.
    #[error(transparent)]
    Unknown(#[from] pairlink_graph::UnknownNameError),
    /// A file of the cache could not be read or written.
    #[error(transparent)]
    File(#[from] pairlink_core::Error),
    /// The connection or the request failed, or the response exceeded the size limit.
    #[error("could not download {url} (retry, or download it manually to {})", path.display())]
    Download {
        /// The requested URL.
        url: String,
        /// The path of the file in the cache.
        path: PathBuf,
        /// The underlying error.
        source: io::Error,
    },
    /// A download does not match the manifest, and was discarded.
    #[error("{url} has {actual}, but the manifest expects {expected}; the download was discarded")]
    Mismatch {
        /// The requested URL.
        url: String,
        /// The checksum or line count in the manifest.
        expected: String,
        /// The checksum or line count of the download.
        actual: String,
    },
    /// An archive is corrupt or exceeds the size limit.
    #[error("could not extract {}", path.display())]
    Archive {
        /// The path of the archive.
        path: PathBuf,
        /// The underlying error.
        source: io::Error,
    },
    /// There is no home directory for the cache.
    #[error("there is no home directory for the cache; set PAIRLINK_CACHE to a directory")]
    NoHomeDirectory,
}
