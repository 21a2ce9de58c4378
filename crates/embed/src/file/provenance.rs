//! The record of which linked pairs a vectors file was computed from.
//!
//! Neither word2vec text nor `.npy` has a field for metadata, so the record is a sidecar file. It holds a checksum of
//! the vectors file, and a 64-bit hash of the two names of each linked pair.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use pairlink_core::{Error, ModelReader, ModelWriter, Result};
use pairlink_graph::{Graph, NodeId, Pair, Schema};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::list_keys;

const CHECKSUM_ENTRY: &str = "vectors checksum";
const PAIR_HASHES_ENTRY: &str = "pair hashes";

/// The linked pairs of the graph that a vectors file was computed from.
#[derive(Clone, Debug)]
pub struct Provenance {
    vectors_path: PathBuf,
    /// Sorted.
    pair_hashes: Vec<i64>,
}

impl Provenance {
    /// Returns the path of the sidecar file: `vectors_path` followed by `.provenance`.
    pub fn get_path(vectors_path: &Path) -> PathBuf {
        vectors_path.with_added_extension("provenance")
    }

    /// Serialises the record for vectors of `graph` whose file has the XXH3-64 checksum `vectors_checksum`.
    pub(super) fn serialise(graph: &Graph, vectors_checksum: u64) -> Result<Vec<u8>> {
        let hasher = PairHasher::new(graph.schema());
        let mut pair_hashes = Vec::from_iter(graph.pairs().map(|pair| hasher.hash_pair(pair)));
        pair_hashes.sort_unstable();
        pair_hashes.dedup();
        let mut file = ModelWriter::new();
        file.put_json(CHECKSUM_ENTRY, &vectors_checksum)?;
        file.put_list(PAIR_HASHES_ENTRY, &pair_hashes);
        file.to_bytes()
    }

    /// Reads the record of the file at `vectors_path`. Returns `None` if it has none, or if the vectors were replaced
    /// after the record was written.
    ///
    /// # Errors
    ///
    /// Returns an error if either file cannot be read, or if the record is invalid.
    pub fn read(vectors_path: &Path) -> Result<Option<Self>> {
        let path = Self::get_path(vectors_path);
        if !(path.is_file() && vectors_path.is_file()) {
            return Ok(None);
        }
        let file = ModelReader::open(path)?;
        if file.get_json::<u64>(CHECKSUM_ENTRY)? != compute_checksum(vectors_path).map_err(Error::io(vectors_path))? {
            return Ok(None);
        }
        Ok(Some(Self { vectors_path: vectors_path.to_owned(), pair_hashes: file.get_list(PAIR_HASHES_ENTRY)? }))
    }

    /// Validates that the vectors leak none of `held_out_pairs`.
    ///
    /// # Errors
    ///
    /// Returns an error if the vectors were computed from a link between the nodes of one of `held_out_pairs`, unless
    /// `training_graph` links those nodes too.
    pub fn validate_held_out_pairs(
        &self,
        training_graph: &Graph,
        held_out_pairs: impl IntoIterator<Item = Pair>,
    ) -> Result<()> {
        let schema = training_graph.schema();
        let hasher = PairHasher::new(schema);
        let mut leaked_pairs = held_out_pairs.into_iter().filter(|&pair| {
            schema.contains_ids(pair)
                && !training_graph.linked(pair.source, pair.target)
                && self.pair_hashes.binary_search(&hasher.hash_pair(pair)).is_ok()
        });
        let Some(example) = leaked_pairs.next() else { return Ok(()) };
        Err(Error::Data(format!(
            "the vectors in {} were computed from {} of the held-out edges, such as {:?} to {:?}, which would inflate \
             every metric; name an embedding method instead of a file, or split the graph, embed its training edges, \
             and train with its validation pairs",
            self.vectors_path.display(),
            1 + leaked_pairs.count(),
            schema.name(example.source),
            schema.name(example.target),
        )))
    }
}

/// Hashes pairs by node name, independently of node ids, orientation and relation.
struct PairHasher {
    name_hashes: Vec<u64>,
}

impl PairHasher {
    fn new(schema: &Schema) -> Self {
        Self { name_hashes: list_keys(schema).map(|name| xxh3_64(name.as_bytes())).collect() }
    }

    fn hash_pair(&self, pair: Pair) -> i64 {
        let mut hashes = [pair.source, pair.target].map(|node: NodeId| self.name_hashes[node.index()]);
        hashes.sort_unstable();
        xxh3_64(hashes.map(u64::to_le_bytes).as_flattened()).cast_signed()
    }
}

fn compute_checksum(path: &Path) -> io::Result<u64> {
    let mut file = File::open(path)?;
    let mut hasher = Xxh3::new();
    let mut buffer = vec![0; 1 << 16];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hasher.digest()),
            byte_count => hasher.update(&buffer[..byte_count]),
        }
    }
}

/// A writer that computes the checksum of the bytes that it forwards.
pub(super) struct ChecksumWriter<W> {
    pub inner: W,
    pub hasher: Xxh3,
}

impl<W: io::Write> io::Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let byte_count = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..byte_count]);
        Ok(byte_count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
