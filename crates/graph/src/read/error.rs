//! The errors of reading a file.

use std::{fmt, io};

use crate::{Hint, Message, UnknownNameError, message};

/// An error in a file, with its location.
#[derive(Debug)]
#[non_exhaustive]
pub struct ReadError {
    /// The file name, as it was given.
    pub file: String,
    /// The 1-based line number, if the error is on one line. In Parquet it is the row number.
    pub line: Option<u64>,
    /// The cause.
    pub kind: ReadErrorKind,
}

impl ReadError {
    /// Returns the message with its [hints](Hint). Unlike `Display`, it includes the text of an I/O error.
    pub fn to_message(&self) -> Message {
        message![self.format_location(), ": ", self.kind.to_message()]
    }

    fn format_location(&self) -> String {
        match self.line {
            Some(line) => format!("{}, line {line}", self.file),
            None => self.file.clone(),
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.format_location(), self.kind)
    }
}

impl std::error::Error for ReadError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.kind.source()
    }
}

/// The cause of a [`ReadError`]. A message has a [`Hint`] for each option that could resolve it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadErrorKind {
    /// The file could not be opened, read or decompressed.
    #[error("cannot read the file")]
    Io(#[from] io::Error),
    /// The file is not text in the expected encoding.
    #[error("{}", self.to_message())]
    Encoding,
    /// The file has no usable rows.
    #[error("{0}")]
    Empty(&'static str),
    /// The file violates its format.
    #[error("{0}")]
    Malformed(Message),
    /// The file has more than one interpretation.
    #[error("{0}")]
    Ambiguous(Message),
    /// A node or relation of the file is not in the graph, or a name in an option is not in the file.
    #[error(transparent)]
    Unknown(#[from] UnknownNameError),
    /// The file exceeds one of the [`limits`](super::limits).
    #[error("the input exceeds the limit of {limit} {unit}")]
    TooLarge {
        /// The counted items, in the plural.
        unit: &'static str,
        /// The maximum count.
        limit: usize,
    },
}

/// A [`ReadError`] whose file name may not be set yet.
#[derive(Debug)]
pub(super) struct ParseError(Box<ReadError>);

pub(super) type ParseResult<T> = Result<T, ParseError>;

impl ReadErrorKind {
    fn to_message(&self) -> Message {
        match self {
            Self::Io(source) => source.to_string().into(),
            Self::Encoding => message![
                "the text is not UTF-8; set its encoding with ",
                Hint::ENCODING,
                ", such as windows-1252 or utf-16le"
            ],
            Self::Malformed(message) | Self::Ambiguous(message) => message.clone(),
            Self::Empty(_) | Self::Unknown(_) | Self::TooLarge { .. } => self.to_string().into(),
        }
    }

    pub(super) fn malformed(message: impl Into<Message>) -> Self {
        Self::Malformed(message.into())
    }

    pub(super) fn ambiguous(message: impl Into<Message>) -> Self {
        Self::Ambiguous(message.into())
    }

    pub(super) fn at_line(self, line: u64) -> ParseError {
        ParseError(Box::new(ReadError { file: String::new(), line: Some(line), kind: self }))
    }
}

impl ParseError {
    /// Sets the file name, unless it is already set.
    pub fn with_file(mut self, file: &str) -> Self {
        if self.0.file.is_empty() {
            self.0.file = file.to_owned();
        }
        self
    }

    pub fn into_read_error(self, file: &str) -> Box<ReadError> {
        self.with_file(file).0
    }
}

impl<K: Into<ReadErrorKind>> From<K> for ParseError {
    fn from(kind: K) -> Self {
        Self(Box::new(ReadError { file: String::new(), line: None, kind: kind.into() }))
    }
}

/// Formats `cell` for a message: quoted, escaped and truncated.
pub(super) fn quote_cell(cell: &str) -> String {
    const MAX_CHARS: usize = 60;
    match cell.char_indices().nth(MAX_CHARS) {
        Some((end_offset, _)) => format!("{:?}...", &cell[..end_offset]),
        None => format!("{cell:?}"),
    }
}

/// Formats a count with its noun: "1 row", "2 rows".
pub(super) fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
