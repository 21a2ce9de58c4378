//! The model file: named arrays and JSON documents in one checksummed safetensors file.

mod attributes;
mod reader;
mod writer;

use bytemuck::Pod;
use rayon::prelude::*;
use safetensors::Dtype;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

pub use self::{reader::ModelReader, writer::ModelWriter};

/// The version of the format that this release writes. It reads every version from 1 to this one.
pub const FORMAT_VERSION: u32 = 2;

/// The only metadata key, because safetensors would write several in a random order.
const METADATA_KEY: &str = "pairlink";

const _: () =
    assert!(cfg!(target_endian = "little"), "safetensors is little-endian, and arrays are copied without conversion");

#[derive(Serialize, Deserialize)]
struct FileMetadata {
    format: u32,
    checksum: String,
}

/// A numeric type that a model file can store.
pub trait Element: Pod {
    /// The safetensors data type.
    const DTYPE: Dtype;
}

macro_rules! impl_element {
    ($($number:ty => $dtype:ident),*) => {$(
        impl Element for $number {
            const DTYPE: Dtype = Dtype::$dtype;
        }
    )*};
}
impl_element!(u8 => U8, i16 => I16, u32 => U32, i64 => I64, f32 => F32, f64 => F64);

/// Hashes the name, data type, shape and bytes of every entry. `entries` must be sorted by name.
fn compute_checksum<'a>(entries: impl Iterator<Item = (&'a str, Dtype, &'a [usize], &'a [u8])>) -> String {
    /// Bytes are hashed in blocks of this size, so that a large entry is hashed in parallel.
    const BLOCK_BYTES: usize = 1 << 22;
    let mut hash = Xxh3::new();
    for (name, dtype, shape, bytes) in entries {
        let shape: Vec<String> = shape.iter().map(usize::to_string).collect();
        hash.update(format!("{name}\n{dtype}\n{}\n", shape.join(",")).as_bytes());
        let blocks: Vec<u128> = bytes.par_chunks(BLOCK_BYTES).map(xxh3_128).collect();
        hash.update(bytemuck::cast_slice(&blocks));
    }
    format!("{:032x}", hash.digest128())
}
