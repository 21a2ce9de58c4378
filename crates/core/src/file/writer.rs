//! Writing a model file.

use std::{
    collections::{BTreeMap, HashMap},
    path::Path,
};

use pairlink_graph::{EdgeColumns, Graph, Pair};
use safetensors::{Dtype, tensor::TensorView};
use serde::Serialize;

use super::{Element, FORMAT_VERSION, FileMetadata, METADATA_KEY, compute_checksum};
use crate::{AtomicFile, Error, Result, Vectors};

/// Collects the entries of a model file. The same entries always give the same bytes.
#[derive(Debug, Default)]
pub struct ModelWriter {
    prefix: String,
    entries: BTreeMap<String, Entry>,
}

#[derive(Debug)]
struct Entry {
    dtype: Dtype,
    shape: Vec<usize>,
    bytes: Vec<u8>,
}

impl ModelWriter {
    /// Creates a writer with no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Calls `write` with the prefix `name/` on every entry name, so that the entries of sub-models cannot collide.
    pub fn section<T>(&mut self, name: &str, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer_prefix_length = self.prefix.len();
        self.prefix.extend([name, "/"]);
        let result = write(self);
        self.prefix.truncate(outer_prefix_length);
        result
    }

    /// Adds an array of shape `shape`, with `values` in row-major order.
    pub fn put<T: Element>(&mut self, name: &str, shape: &[usize], values: &[T]) {
        let entry = Entry { dtype: T::DTYPE, shape: shape.to_vec(), bytes: bytemuck::cast_slice(values).to_vec() };
        self.entries.insert(format!("{}{name}", self.prefix), entry);
    }

    /// Adds a one-dimensional array.
    pub fn put_list<T: Element>(&mut self, name: &str, values: &[T]) {
        self.put(name, &[values.len()], values);
    }

    /// Adds node vectors.
    pub fn put_vectors(&mut self, name: &str, vectors: &Vectors) {
        self.put(name, &[vectors.node_count(), vectors.dim()], vectors.values());
    }

    /// Adds pairs.
    pub fn put_pairs(&mut self, name: &str, pairs: impl IntoIterator<Item = Pair>) {
        let ids = Vec::from_iter(pairs.into_iter().flat_map(|pair| [pair.source.0, pair.target.0, pair.relation.0]));
        self.put(name, &[ids.len() / 3, 3], &ids);
    }

    /// Adds `value` as JSON.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if `value` cannot be serialized.
    pub fn put_json(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value).map_err(|cause| Error::Data(format!("cannot save {name}: {cause}")))?;
        self.put_list(name, &json);
        Ok(())
    }

    /// Adds `graph` as a section.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if its schema cannot be serialized.
    pub fn put_graph(&mut self, name: &str, graph: &Graph) -> Result<()> {
        self.section(name, |file| {
            file.put_rows(graph);
            graph.dislikes().into_iter().for_each(|dislikes| file.section("dislikes", |file| file.put_rows(dislikes)));
            super::attributes::write_attributes(file, graph.attributes())?;
            file.put_json("schema", graph.schema())
        })
    }

    fn put_rows(&mut self, graph: &Graph) {
        let EdgeColumns { sources, targets, relations, weights, times } = &*graph.to_rows();
        self.put_list("sources", sources);
        self.put_list("targets", targets);
        self.put_list("relations", relations);
        self.put_list("weights", weights);
        self.put_list("times", times);
    }

    /// Serializes the file.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if the length of an array does not match its shape.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let entries = self
            .entries
            .iter()
            .map(|(name, Entry { dtype, shape, bytes })| (&name[..], *dtype, &shape[..], &bytes[..]));
        let serialise = || -> Result<_, Box<dyn std::error::Error>> {
            let file_metadata = serde_json::to_string(&FileMetadata {
                format: FORMAT_VERSION,
                checksum: compute_checksum(entries.clone()),
            })?;
            let views =
                entries.map(|(name, dtype, shape, bytes)| Ok((name, TensorView::new(dtype, shape.to_vec(), bytes)?)));
            let views = views.collect::<Result<Vec<_>, safetensors::SafeTensorError>>()?;
            Ok(safetensors::serialize(views, Some(HashMap::from([(METADATA_KEY.to_owned(), file_metadata)])))?)
        };
        serialise().map_err(|cause| Error::Data(format!("cannot save the model: {cause}")))
    }

    /// Writes the file atomically: after a failure or an interrupt, an existing file at `path` is unchanged.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`to_bytes`](Self::to_bytes) and [`AtomicFile::write`].
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        AtomicFile::write(path, &self.to_bytes()?)
    }
}
