//! Vectors in files that other tools load: word2vec text, and NumPy's `.npy`.
//!
//! A path that ends in `.npy` is an array of little-endian `float32` with a row for each node, whose names are in
//! `STEM.names.txt`, one on each line. Any other path is word2vec text. [`read()`] accepts more formats than are
//! written.

mod npy;
mod provenance;
mod read;
mod rows;
mod text;

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use pairlink_core::{AtomicFile, Error, Result, Vectors};
use pairlink_graph::{Endpoint, Graph, NodeId, Schema};
use provenance::ChecksumWriter;
pub use provenance::Provenance;
pub use read::{read, read_column};

fn get_names_path(path: &Path) -> Option<PathBuf> {
    path.extension().is_some_and(|extension| extension == "npy").then(|| path.with_extension("names.txt"))
}

/// Lists the files that [`write_with_provenance`] creates for `path`.
pub fn list_output_paths(path: &Path) -> Vec<PathBuf> {
    [path.to_owned()].into_iter().chain(get_names_path(path)).chain([Provenance::get_path(path)]).collect()
}

/// Returns the name of `node` in a file. With separate id spaces, a name can denote two nodes, so it is prefixed with
/// its column.
fn format_key(schema: &Schema, node: NodeId) -> String {
    let column =
        schema.column(node).map_or("", |endpoint| if endpoint == Endpoint::Source { "source:" } else { "target:" });
    format!("{column}{}", schema.name(node))
}

fn list_keys(schema: &Schema) -> impl Iterator<Item = String> {
    (0..schema.node_count() as u32).map(|node| format_key(schema, NodeId(node)))
}

/// Validates the node names of `schema` for the format of `path`. Call it before training, to fail early.
///
/// # Errors
///
/// Returns an error if a name has a line break or, in word2vec text, is empty or has white space.
pub fn validate_names(path: &Path, schema: &Schema) -> Result<()> {
    for name in list_keys(schema) {
        let reason = if name.contains(['\n', '\r']) {
            "has a line break, which a file of vectors cannot hold; rename it"
        } else if get_names_path(path).is_none() && (name.is_empty() || name.contains(char::is_whitespace)) {
            "is empty or has white space, which word2vec text cannot hold; write a file that ends in .npy"
        } else {
            continue;
        };
        return Err(Error::Data(format!("{}: the node name {name:?} {reason}", path.display())));
    }
    Ok(())
}

/// Writes a vector for each node of `schema`, without loss of precision. The files are committed atomically.
///
/// # Errors
///
/// Returns an error if `vectors` and `schema` differ in node count, the format cannot hold a name, or writing fails.
pub fn write(path: &Path, schema: &Schema, vectors: &Vectors) -> Result<()> {
    AtomicFile::commit_all(stage_files(path, schema, vectors)?.0)
}

/// Like [`write()`], for vectors that were computed from the edges of `graph`, which a [`Provenance`] file records.
///
/// # Errors
///
/// Returns an error where [`write()`] does, or if the provenance file cannot be written.
pub fn write_with_provenance(path: &Path, graph: &Graph, vectors: &Vectors) -> Result<()> {
    let (mut files, checksum) = stage_files(path, graph.schema(), vectors)?;
    files.push(stage_bytes(&Provenance::get_path(path), &Provenance::serialise(graph, checksum)?)?);
    AtomicFile::commit_all(files)
}

fn stage_bytes(path: &Path, bytes: &[u8]) -> Result<AtomicFile> {
    let mut file = AtomicFile::create(path)?;
    file.write_all(bytes).map_err(Error::io(path))?;
    Ok(file)
}

/// Returns the uncommitted files, and the checksum of the first, which holds the vectors.
fn stage_files(path: &Path, schema: &Schema, vectors: &Vectors) -> Result<(Vec<AtomicFile>, u64)> {
    if vectors.node_count() != schema.node_count() {
        return Err(Error::Data(format!(
            "there are {} vectors for {} nodes",
            vectors.node_count(),
            schema.node_count()
        )));
    }
    validate_names(path, schema)?;
    let mut writer = ChecksumWriter { inner: AtomicFile::create(path)?, hasher: Default::default() };
    let names_file = match get_names_path(path) {
        Some(names_path) => {
            npy::write_npy(&mut writer, vectors).map_err(Error::io(path))?;
            Some(stage_bytes(&names_path, list_keys(schema).map(|name| name + "\n").collect::<String>().as_bytes())?)
        }
        None => text::write_text(&mut writer, schema, vectors).map_err(Error::io(path)).map(|()| None)?,
    };
    Ok(([writer.inner].into_iter().chain(names_file).collect(), writer.hasher.digest()))
}
