//! The text of an error or a note, with embedded hints.

use std::fmt;

use crate::Hint;

/// Text with [`Hint`]s at fixed positions. It displays each hint as the Rust API, and [`render`](Self::render) displays
/// them in another syntax. The text, which may quote user data, is never rewritten.
///
/// ```
/// use pairlink_graph::{Hint, message};
///
/// let message = message!["the weight is negative; use ", Hint::NO_WEIGHT];
/// assert_eq!(message.to_string(), "the weight is negative; use `ReadOptions::weight = Column::Absent`");
/// assert_eq!(message.render(|hint| format!("<{}>", hint.option)), "the weight is negative; use <weight>");
/// assert!(message.hints().eq([&Hint::NO_WEIGHT]));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    text: String,
    /// Each hint with its byte offset in `text`, in ascending order.
    hints: Vec<(usize, Hint)>,
}

/// Concatenates strings, [`Hint`]s and [`Message`]s into a `Message`.
#[macro_export]
macro_rules! message {
    ($($part:expr),+ $(,)?) => {
        <$crate::Message as ::std::iter::FromIterator<_>>::from_iter([$($crate::Message::from($part)),+])
    };
}

impl Message {
    /// Returns the hints in order of position.
    pub fn hints(&self) -> impl Iterator<Item = &Hint> {
        self.hints.iter().map(|(_, hint)| hint)
    }

    /// Returns the text with the result of `render_hint` at the position of each hint.
    pub fn render(&self, render_hint: impl Fn(&Hint) -> String) -> String {
        let mut rendered = self.text.clone();
        for (offset, hint) in self.hints.iter().rev() {
            rendered.insert_str(*offset, &render_hint(hint));
        }
        rendered
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.render(Hint::to_string))
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self { text, hints: Vec::new() }
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Hint> for Message {
    fn from(hint: Hint) -> Self {
        Self { text: String::new(), hints: vec![(0, hint)] }
    }
}

impl FromIterator<Self> for Message {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut message = Self::default();
        for part in parts {
            let start = message.text.len();
            message.hints.extend(part.hints.into_iter().map(|(offset, hint)| (start + offset, hint)));
            message.text += &part.text;
        }
        message
    }
}
