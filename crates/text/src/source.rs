//! The location of a model: a directory, or a repository on a hub.

use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use crate::{Error, Result};

/// The location of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ModelSource {
    /// A directory that sentence-transformers saved.
    Directory(PathBuf),
    /// A repository on a [`Hub`](crate::Hub).
    Repository(Repository),
}

impl FromStr for ModelSource {
    type Err = Error;

    /// Parses the path of an existing directory, or else the name of a [`Repository`].
    fn from_str(name_or_directory: &str) -> Result<Self> {
        if Path::new(name_or_directory).is_dir() {
            return Ok(Self::Directory(name_or_directory.into()));
        }
        name_or_directory.parse().map(Self::Repository)
    }
}

impl fmt::Display for ModelSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Directory(path) => path.display().fmt(formatter),
            Self::Repository(repository) => repository.fmt(formatter),
        }
    }
}

/// A model repository at one revision. It parses from `OWNER/NAME` or `OWNER/NAME@REVISION`, where the revision is a
/// branch, a tag or a commit hash, and defaults to `main`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub(crate) name: String,
    pub(crate) revision: String,
}

impl FromStr for Repository {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, revision) = text.split_once('@').unwrap_or((text, "main"));
        match name.split_once('/') {
            Some((owner, model)) if [owner, model, revision].into_iter().all(is_path_segment) => {
                Ok(Self { name: name.to_owned(), revision: revision.to_owned() })
            }
            _ => Err(Error::InvalidSource(text.to_owned())),
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.name, self.revision)
    }
}

/// Returns whether `text` is one component of a path and of a URL, which cannot refer to a parent directory.
pub(crate) fn is_path_segment(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}
