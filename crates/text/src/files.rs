//! Reads the files of one model, and hashes them.

use std::{fs, io, path::PathBuf};

use pairlink_core::Run;
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, Hub, ModelSource, Result, hub::Snapshot};

/// The maximum size of a JSON file.
pub(crate) const MAX_JSON_BYTES: u64 = 256 << 20;
/// The maximum size of the weights.
pub(crate) const MAX_WEIGHT_BYTES: u64 = 4 << 30;

pub(crate) struct ModelFiles<'a> {
    directory: PathBuf,
    snapshot: Option<Snapshot<'a>>,
    hasher: Xxh3,
}

impl<'a> ModelFiles<'a> {
    pub fn open(source: &ModelSource, hub: &'a Hub, run: &'a Run) -> Result<Self> {
        let (directory, snapshot) = match source {
            ModelSource::Directory(path) => (fs::canonicalize(path).map_err(pairlink_core::Error::io(path))?, None),
            ModelSource::Repository(repository) => {
                let snapshot = hub.open_snapshot(repository, run)?;
                (snapshot.get_directory(), Some(snapshot))
            }
        };
        Ok(Self { directory, snapshot, hasher: Xxh3::new() })
    }

    /// Returns the source with an absolute path or a commit hash.
    pub fn get_resolved_source(&self) -> ModelSource {
        match &self.snapshot {
            Some(snapshot) => ModelSource::Repository(snapshot.repository.clone()),
            None => ModelSource::Directory(self.directory.clone()),
        }
    }

    /// Returns the hash of the files that have been read.
    pub fn get_fingerprint(&self) -> String {
        format!("{:032x}", self.hasher.digest128())
    }

    pub fn get_path(&self, name: &str) -> PathBuf {
        self.directory.join(name)
    }

    /// Reads the file `name`, or returns `None` if the model has no such file.
    pub fn read_optional(&mut self, name: &str, max_bytes: u64) -> Result<Option<Vec<u8>>> {
        if let Some(snapshot) = &self.snapshot {
            snapshot.fetch_file(name, max_bytes)?;
        }
        let path = self.get_path(name);
        let metadata = match fs::metadata(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result.map_err(pairlink_core::Error::io(&path))?,
        };
        if !metadata.is_file() || metadata.len() > max_bytes {
            return Err(Error::create_invalid_file(path, format!("not a regular file of at most {max_bytes} bytes")));
        }
        let bytes = fs::read(&path).map_err(pairlink_core::Error::io(path))?;
        for part in [name.as_bytes(), &metadata.len().to_le_bytes(), &bytes] {
            self.hasher.update(part);
        }
        Ok(Some(bytes))
    }

    pub fn read_required(&mut self, name: &str, max_bytes: u64) -> Result<Vec<u8>> {
        self.read_optional(name, max_bytes)?
            .ok_or_else(|| Error::create_invalid_file(self.get_path(name), "the model has no such file"))
    }
}
