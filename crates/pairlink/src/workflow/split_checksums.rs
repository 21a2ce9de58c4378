//! The checksums of a split's files, which distinguish them from files that a user wrote or edited.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use xxhash_rust::xxh3::Xxh3;

/// Returns the checksum file of the split in `directory`, which has a [line](ChecksumWriter::format_line) for each part.
pub(crate) fn get_checksum_path(directory: &Path) -> PathBuf {
    directory.join(".split-checksums")
}

/// Returns whether `path` is a file of the split in `directory`, unchanged since it was written.
pub(crate) fn is_unchanged_part(directory: &Path, path: &Path) -> io::Result<bool> {
    let checksum_path = get_checksum_path(directory);
    if !checksum_path.is_file() || !path.is_file() {
        return Ok(false);
    }
    let mut writer = ChecksumWriter::new(io::sink());
    io::copy(&mut fs::File::open(path)?, &mut writer)?;
    let expected_line = writer.format_line(path);
    Ok(fs::read_to_string(checksum_path)?.lines().any(|line| line == expected_line))
}

/// A writer that hashes the bytes that it passes to `output`.
pub(crate) struct ChecksumWriter<W> {
    output: W,
    hasher: Xxh3,
}

impl<W> ChecksumWriter<W> {
    pub fn new(output: W) -> Self {
        Self { output, hasher: Xxh3::new() }
    }

    /// Formats the XXH3 hash of the bytes written so far, and the file name of `path`.
    pub fn format_line(&self, path: &Path) -> String {
        format!("{:016x}  {}", self.hasher.digest(), path.file_name().unwrap_or_default().display())
    }
}

impl<W: Write> Write for ChecksumWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written_count = self.output.write(bytes)?;
        self.hasher.update(&bytes[..written_count]);
        Ok(written_count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
