//! The error for input that has several plausible readings.

use super::ReadErrorKind;
use crate::{Hint, Message, message};

/// The number of rows that a reading shows.
pub(super) const PREVIEW_ROW_COUNT: usize = 2;

/// One way to read a file.
pub(super) struct Reading {
    /// The options that select it.
    pub options: Vec<Hint>,
    /// What the first rows mean under it.
    pub preview: String,
}

impl Reading {
    pub fn new(option: Hint, preview: impl Into<String>) -> Self {
        Self { options: vec![option], preview: preview.into() }
    }
}

/// Creates an error that states `cause`, and then lists each reading on a line of its own.
pub(super) fn create_error(cause: impl Into<Message>, readings: impl IntoIterator<Item = Reading>) -> ReadErrorKind {
    let format_reading = |Reading { options, preview }| {
        message!["\n ", Message::from_iter(options.into_iter().map(|hint| message![" ", hint])), ": ", preview]
    };
    let readings = Message::from_iter(readings.into_iter().map(format_reading));
    ReadErrorKind::ambiguous(message![cause.into(), "; choose a reading:", readings])
}
