//! An input that is ready to be read as a table.

use std::io::Read;

use super::{
    Frame, ReadOptions,
    error::ParseResult,
    format,
    table::{Content, Table},
};

/// A source that has been opened.
pub(super) enum OpenedSource<'a> {
    Bytes(&'a mut dyn Read),
    Frame(&'a Frame),
}

impl<'a> OpenedSource<'a> {
    pub fn into_table(self, name: &str, content: Content, options: &ReadOptions) -> ParseResult<Table<'a>> {
        match self {
            Self::Bytes(input) => format::open(Box::new(input), name, content, options),
            Self::Frame(frame) => frame.open(content, options),
        }
    }
}
