//! Typed access to a JSON file, with errors that name the file, the key and the value.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Error, Result,
    files::{MAX_JSON_BYTES, ModelFiles},
};

pub(crate) struct JsonFile {
    pub path: PathBuf,
    /// `Null` if an optional file is missing, so that every key is absent.
    pub content: Value,
}

impl JsonFile {
    pub fn read_required(files: &mut ModelFiles, name: &str) -> Result<Self> {
        let bytes = files.read_required(name, MAX_JSON_BYTES)?;
        Self::parse(files.get_path(name), &bytes)
    }

    pub fn read_optional(files: &mut ModelFiles, name: &str) -> Result<Self> {
        let bytes = files.read_optional(name, MAX_JSON_BYTES)?;
        Self::parse(files.get_path(name), bytes.as_deref().unwrap_or(b"null"))
    }

    fn parse(path: PathBuf, bytes: &[u8]) -> Result<Self> {
        let content = serde_json::from_slice(bytes).map_err(|cause| Error::create_invalid_file(&path, cause))?;
        Ok(Self { path, content })
    }

    /// Returns the value of `key`, or `None` if it is absent or null.
    pub fn get_optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        serde::Deserialize::deserialize(&self.content[key])
            .map_err(|cause| self.create_error(format!("{key}: {cause}")))
    }

    pub fn get_required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get_optional(key)?.ok_or_else(|| self.create_error(format!("{key} is missing")))
    }

    /// Checks that `key` is absent, null or `expected`.
    pub fn check_value(&self, key: &str, expected: impl Into<Value>) -> Result<()> {
        let (value, expected) = (&self.content[key], expected.into());
        if value.is_null() || *value == expected {
            return Ok(());
        }
        Err(self.create_unsupported_error(key, value, &expected.to_string()))
    }

    pub fn create_unsupported_error(&self, parameter: &str, value: &Value, expected: &str) -> Error {
        Error::Unsupported {
            path: self.path.clone(),
            parameter: parameter.to_owned(),
            value: value.to_string(),
            expected: expected.to_owned(),
        }
    }

    pub fn create_error(&self, problem: impl std::fmt::Display) -> Error {
        Error::create_invalid_file(&self.path, problem)
    }
}
