//! Reading and validation of a model file.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use memmap2::MmapOptions;
use pairlink_graph::{EdgeColumns, Graph, NodeId, Pair, RelationId, Schema};
use safetensors::{SafeTensors, tensor::Metadata};
use serde::de::DeserializeOwned;

use super::{Element, FORMAT_VERSION, FileMetadata, METADATA_KEY, compute_checksum};
use crate::{Error, Result, Vectors};

/// A model file whose version and checksum have been verified. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct ModelReader {
    prefix: String,
    format_version: u32,
    contents: std::sync::Arc<Contents>,
}

type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

struct Contents {
    path: PathBuf,
    bytes: Bytes,
    data_start: usize,
    index: Metadata,
}

impl fmt::Debug for Contents {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(formatter)
    }
}

/// Memory-maps a regular file, which avoids a copy, and reads any other file, such as a pipe, into memory.
fn load_bytes(path: &Path) -> io::Result<Bytes> {
    let mut file = File::open(path)?;
    // The header length and an opening brace come first, so a file of another format is not read in full.
    let mut bytes = Vec::new();
    file.by_ref().take(9).read_to_end(&mut bytes)?;
    if bytes.get(8) == Some(&b'{') && file.metadata()?.is_file() {
        // SAFETY: the file must not be changed in place while it is mapped. Pairlink replaces files by renaming, and
        // every entry is copied out, so the map lasts only as long as loading does.
        return Ok(Box::new(unsafe { MmapOptions::new().populate().map(&file)? }));
    } else if bytes.get(8) == Some(&b'{') {
        file.read_to_end(&mut bytes)?;
    }
    Ok(Box::new(bytes))
}

impl ModelReader {
    /// Opens and verifies `path`. While the reader exists, the file may be replaced but not overwritten in place.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Io`] if the file cannot be read, and the errors of [`from_bytes`](Self::from_bytes).
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::verify(load_bytes(path).map_err(Error::io(path))?, path.into())
    }

    /// Verifies the contents of a model file. `path` identifies it in errors.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if `bytes` is truncated, corrupt, not a model file, or of a later format
    /// version.
    pub fn from_bytes(bytes: Vec<u8>, path: impl Into<PathBuf>) -> Result<Self> {
        Self::verify(Box::new(bytes), path.into())
    }

    fn verify(bytes: Bytes, path: PathBuf) -> Result<Self> {
        let (header_length, index) = match SafeTensors::read_metadata((*bytes).as_ref()) {
            Ok(metadata) => metadata,
            Err(cause) => {
                return Err(Error::InvalidModelFile {
                    path,
                    problem: format!("it is truncated or has another format ({cause})"),
                });
            }
        };
        let contents = Contents { path, bytes, data_start: size_of::<u64>() + header_length, index };
        let mut file = Self { prefix: String::new(), format_version: FORMAT_VERSION, contents: contents.into() };

        let index = &file.contents.index;
        let file_metadata =
            index.metadata().as_ref().and_then(|metadata| serde_json::from_str(metadata.get(METADATA_KEY)?).ok());
        let file_metadata: FileMetadata =
            file_metadata.ok_or_else(|| file.create_error("it has no Pairlink metadata"))?;
        if !(1..=FORMAT_VERSION).contains(&file_metadata.format) {
            let problem = format!(
                "it has format {}, and this release reads 1 to {FORMAT_VERSION}; upgrade Pairlink",
                file_metadata.format
            );
            return Err(file.create_error(problem));
        }
        let entries = BTreeMap::from_iter(index.tensors());
        let entries = entries
            .iter()
            .map(|(name, info)| (&name[..], info.dtype, &info.shape[..], file.get_bytes(info.data_offsets)));
        if compute_checksum(entries) != file_metadata.checksum {
            return Err(file.create_error("checksum mismatch: it was modified after it was saved"));
        }
        file.format_version = file_metadata.format;
        Ok(file)
    }

    /// Returns the [`FORMAT_VERSION`] of the release that wrote the file. Each crate migrates its own entries by it.
    pub fn format_version(&self) -> u32 {
        self.format_version
    }

    /// Returns whether this section has no entry.
    pub fn is_empty(&self) -> bool {
        !self.contents.index.offset_keys().iter().any(|name| name.starts_with(&self.prefix))
    }

    fn get_bytes(&self, (start, end): (usize, usize)) -> &[u8] {
        &(*self.contents.bytes).as_ref()[self.contents.data_start..][start..end]
    }

    /// Returns an [`Error::InvalidModelFile`] for this file.
    pub fn create_error(&self, problem: impl Into<String>) -> Error {
        Error::InvalidModelFile { path: self.contents.path.clone(), problem: problem.into() }
    }

    /// Returns a reader of the entries that [`ModelWriter::section`](crate::ModelWriter::section) wrote under `name`.
    pub fn section(&self, name: &str) -> Self {
        Self { prefix: format!("{}{name}/", self.prefix), ..self.clone() }
    }

    fn get_entry<T: Element>(&self, name: &str) -> Result<(&[usize], &[u8])> {
        let name = format!("{}{name}", self.prefix);
        match self.contents.index.info(&name) {
            Some(info) if info.dtype == T::DTYPE => Ok((&info.shape, self.get_bytes(info.data_offsets))),
            _ => Err(self.create_error(format!("the entry {name} is missing or has the wrong type"))),
        }
    }

    /// Returns whether the entry `name` exists.
    pub fn contains_entry(&self, name: &str) -> bool {
        self.contents.index.info(&format!("{}{name}", self.prefix)).is_some()
    }

    /// Reads the array `name`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if the entry is missing, or its type is not `T` or its shape not `shape`.
    pub fn get<T: Element>(&self, name: &str, shape: &[usize]) -> Result<Vec<T>> {
        match self.get_entry::<T>(name)? {
            (actual_shape, bytes) if actual_shape == shape => Ok(bytemuck::pod_collect_to_vec(bytes)),
            (actual_shape, _) => {
                Err(self.create_error(format!("{}{name} has shape {actual_shape:?}, not {shape:?}", self.prefix)))
            }
        }
    }

    /// Reads the array `name` of any shape, flattened.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if the entry is missing or its type is not `T`.
    pub fn get_list<T: Element>(&self, name: &str) -> Result<Vec<T>> {
        Ok(bytemuck::pod_collect_to_vec(self.get_entry::<T>(name)?.1))
    }

    /// Reads the node vectors `name`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if the entry is missing or is not an `f32` array of non-zero dimension.
    pub fn vectors(&self, name: &str) -> Result<Vectors> {
        let dim = self.get_entry::<f32>(name)?.0.last().copied().unwrap_or(0);
        Vectors::new(dim, self.get_list(name)?).map_err(|cause| self.create_error(cause.to_string()))
    }

    /// Reads the pairs `name`. The caller must validate their ids against a graph.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if the entry is missing or is not a `u32` array.
    pub fn pairs(&self, name: &str) -> Result<Vec<Pair>> {
        let to_pair = |&[source, target, relation]: &[u32; 3]| {
            Pair::new(NodeId(source), NodeId(target)).with_relation(RelationId(relation))
        };
        Ok(self.get_list(name)?.as_chunks().0.iter().map(to_pair).collect())
    }

    /// Deserializes the JSON entry `name`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if the entry is missing or is not a valid `T`.
    pub fn get_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_slice(self.get_entry::<u8>(name)?.1)
            .map_err(|cause| self.create_error(format!("{}{name}: {cause}", self.prefix)))
    }

    /// Reads the graph `name`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidModelFile`] if an entry is missing or the entries do not form a valid graph.
    pub fn graph(&self, name: &str) -> Result<Graph> {
        let file = self.section(name);
        let (schema, edges) = rayon::join(|| file.get_json::<Schema>("schema"), || file.read_rows());
        let schema = schema?;
        let dislike_section = file.section("dislikes");
        let dislike_rows = (!dislike_section.is_empty()).then(|| dislike_section.read_rows()).transpose()?;
        let dislikes = dislike_rows.map(|rows| Graph::from_parts(schema.clone(), rows));
        let attributes = super::attributes::read_attributes(&file)?;
        Graph::from_parts(schema, edges?)
            .and_then(|graph| graph.with_attributes(attributes))
            .and_then(|graph| match dislikes {
                Some(dislikes) => graph.with_added_dislikes(dislikes?.rows()),
                None => Ok(graph),
            })
            .map_err(|cause| self.create_error(cause.to_string()))
    }

    fn read_rows(&self) -> Result<EdgeColumns> {
        Ok(EdgeColumns {
            sources: self.get_list("sources")?,
            targets: self.get_list("targets")?,
            relations: self.get_list("relations")?,
            weights: self.get_list("weights")?,
            times: self.get_list("times")?,
        })
    }
}
