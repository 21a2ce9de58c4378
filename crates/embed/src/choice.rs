//! The setting that selects a model's initial node vectors.

use std::path::PathBuf;

use pairlink_core::{Error, Method, Part, Result, Run, Vectors};
use pairlink_graph::Graph;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_json::Value;

use crate::file;

/// The source of a model's node vectors. As a setting it is a method's name, a table with `method` and `settings`, or a
/// path, which is any text with a dot or a slash.
///
/// The model determines the dimension of the vectors, so the method's `dim` is not among the settings.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum VectorChoice {
    /// A method that computes node vectors.
    Method(Part),
    /// A [file](crate::file) of vectors.
    File(PathBuf),
}

impl VectorChoice {
    /// Selects the vectors of `method`.
    pub fn from_method(method: impl Method) -> Self {
        Self::Method(Part::new(method))
    }

    /// Returns whether `text` is a path, and not a method's name.
    fn is_path(text: &str) -> bool {
        text.contains(['.', '/', '\\'])
    }

    /// Returns the value of [`Method::sub_methods_mut`] for this setting.
    pub fn sub_methods_mut(&mut self) -> &mut [Part] {
        match self {
            Self::Method(sub_method) => std::slice::from_mut(sub_method),
            Self::File(_) => &mut [],
        }
    }

    /// Returns a vector for each node of `graph`: of dimension `dim` from a method, or unchanged from a file.
    ///
    /// # Errors
    ///
    /// Returns an error if the file cannot be [read](file::read), or if the method is unresolved, has no node vectors
    /// or fails.
    pub fn compute_vectors(&self, dim: usize, graph: &Graph, run: &Run) -> Result<Vectors> {
        match self {
            Self::File(path) => file::read(path, graph.schema()),
            Self::Method(sub_method) => {
                let method = sub_method.method()?;
                let create_error = || Error::setting("vectors", format!("{} makes no node vectors", method.name()));
                method
                    .vector_source_any(Some(dim))
                    .ok_or_else(create_error)?
                    .vectors(graph, &run.without_graceful_stop())
            }
        }
    }
}

impl Serialize for VectorChoice {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::File(path) if Self::is_path(&path.to_string_lossy()) => path.serialize(serializer),
            Self::File(path) => PathBuf::from(".").join(path).serialize(serializer),
            Self::Method(sub_method) => {
                let mut value = serde_json::to_value(sub_method).map_err(ser::Error::custom)?;
                value["settings"].as_object_mut().map(|settings| settings.remove("dim"));
                value.serialize(serializer)
            }
        }
    }
}

impl<'de> Deserialize<'de> for VectorChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(path) if Self::is_path(&path) => Ok(Self::File(path.into())),
            value if value.pointer("/settings/dim").is_some() => {
                Err(de::Error::custom("the model's own dim sets the size of the vectors"))
            }
            value => Part::deserialize(value).map(Self::Method).map_err(de::Error::custom),
        }
    }
}
