//! Opening, decompression and decoding of input.

use std::{
    cell::Cell,
    fs::File,
    io::{self, Cursor, Read},
    path::Path,
    rc::Rc,
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::{
    error::{ParseError, ParseResult},
    limits,
};
use crate::{Result, UnknownNameError};

pub(super) type Input<'a> = Box<dyn Read + 'a>;

/// Opens `path`, or standard input for `-`, and returns it with its name for messages.
pub(super) fn open(path: &Path) -> Result<(Input<'static>, String)> {
    if path == Path::new("-") {
        return Ok((Box::new(io::stdin()), "standard input".into()));
    }
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| ParseError::from(error).into_read_error(&name))?;
    Ok((Box::new(file), name))
}

/// Returns the first `byte_count` bytes, and a reader that still yields the whole input.
pub(super) fn peek(mut input: Input<'_>, byte_count: usize) -> io::Result<(Vec<u8>, Input<'_>)> {
    let mut sample = Vec::new();
    input.by_ref().take(byte_count as u64).read_to_end(&mut sample)?;
    Ok((sample.clone(), Box::new(Cursor::new(sample).chain(input))))
}

/// Removes any gzip or zstd compression from `input`.
pub(super) fn decompress(input: Input<'_>) -> ParseResult<Input<'_>> {
    let (decompressor, input) = Decompressor::new(input);
    decompressor.decompress(input)
}

/// Returns the error for input of the format `description` in a build without `feature`.
#[cfg(not(all(feature = "formats", feature = "parquet")))]
pub(super) fn create_feature_error(description: &str, feature: &str) -> ParseError {
    let message = format!("reading {description} needs a build with the Cargo feature `{feature}`");
    super::ReadErrorKind::malformed(message).into()
}

/// Transcodes to UTF-8. Input that should be UTF-8 passes unchanged, so that invalid bytes are reported, not replaced.
pub(super) fn decode<'a>(input: Input<'a>, label: Option<&str>) -> ParseResult<Input<'a>> {
    let common_labels = ["utf-8", "utf-16le", "utf-16be", "windows-1252", "latin1", "shift_jis", "gbk", "macintosh"];
    let explicit_encoding = label.map(|label| {
        Encoding::for_label_no_replacement(label.as_bytes())
            .ok_or_else(|| UnknownNameError::with_suggestion("encoding", label, common_labels))
    });
    let encoding = explicit_encoding.transpose()?.filter(|&encoding| encoding != UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    Ok(Box::new(builder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(input)))
}

/// Limits the output of every layer of compression by the size of the original input, so that the ratios of nested
/// layers do not multiply.
#[derive(Clone)]
pub(super) struct Decompressor {
    /// The number of bytes read so far from the original input.
    input_byte_count: Rc<Cell<u64>>,
    #[cfg(feature = "formats")]
    is_in_archive: bool,
}

impl Decompressor {
    /// Returns the decompressor, and the reader through which `input` must be read.
    pub fn new(input: Input<'_>) -> (Self, Input<'_>) {
        let decompressor = Self {
            input_byte_count: Rc::default(),
            #[cfg(feature = "formats")]
            is_in_archive: false,
        };
        let byte_count = decompressor.input_byte_count.clone();
        (decompressor, Box::new(CountingReader { input, byte_count }))
    }

    /// Returns the decompressor for a member of a zip archive.
    #[cfg(feature = "formats")]
    pub fn enter_archive(&self) -> ParseResult<Self> {
        if self.is_in_archive {
            return Err(super::ReadErrorKind::malformed("the zip archive contains another; extract it first").into());
        }
        Ok(Self { is_in_archive: true, ..self.clone() })
    }

    /// Returns the maximum decompressed size of the input that has been read so far.
    pub fn compute_max_bytes(&self) -> u64 {
        limits::compute_max_expanded_bytes(self.input_byte_count.get())
    }

    /// Returns an error if `byte_count` bytes, decompressed from `format`, exceed the limit.
    pub fn validate_size(&self, format: &str, byte_count: u64) -> io::Result<()> {
        if byte_count > self.compute_max_bytes() {
            return Err(io::Error::other(format!(
                "the {format} data expands to more than {} times its size; if that is expected, decompress it first",
                limits::MAX_EXPANSION_RATIO
            )));
        }
        Ok(())
    }

    /// Removes one layer of gzip or zstd compression, if `input` has one.
    pub fn decompress<'a>(&self, input: Input<'a>) -> ParseResult<Input<'a>> {
        let (magic, input) = peek(input, 4)?;
        Ok(match magic[..] {
            [0x1f, 0x8b, ..] => self.limit_output("gzip", Box::new(MultiGzDecoder::new(input))),
            // A frame, or a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd] | [0x50..=0x5f, 0x2a, 0x4d, 0x18] => {
                #[cfg(not(feature = "formats"))]
                return Err(create_feature_error("zstd", "formats"));
                #[cfg(feature = "formats")]
                {
                    let mut decoder = zstd::Decoder::new(input)?;
                    decoder.window_log_max(limits::MAX_ZSTD_WINDOW_BYTES.ilog2())?;
                    self.limit_output("zstd", Box::new(decoder))
                }
            }
            _ => input,
        })
    }

    /// Returns a reader that fails once the output of `decoder`, which decompresses `format`, exceeds the limit.
    pub fn limit_output<'a>(&self, format: &'static str, decoder: Input<'a>) -> Input<'a> {
        Box::new(BoundedDecoder { format, decoder, decompressor: self.clone(), output_byte_count: 0 })
    }
}

struct CountingReader<'a> {
    input: Input<'a>,
    byte_count: Rc<Cell<u64>>,
}

impl Read for CountingReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.byte_count.update(|byte_count| byte_count + count as u64);
        Ok(count)
    }
}

struct BoundedDecoder<'a> {
    format: &'static str,
    decoder: Input<'a>,
    decompressor: Decompressor,
    output_byte_count: u64,
}

impl Read for BoundedDecoder<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| {
            let message = format!("the {} data is truncated or corrupt, or exceeds a limit: {error}", self.format);
            io::Error::new(error.kind(), message)
        })?;
        self.output_byte_count += count as u64;
        self.decompressor.validate_size(self.format, self.output_byte_count)?;
        Ok(count)
    }
}
