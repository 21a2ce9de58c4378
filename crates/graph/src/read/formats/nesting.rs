//! The limits on nesting and token length for JSON and Turtle, whose parsers have none that apply.

use crate::read::{
    ReadErrorKind,
    error::ParseResult,
    limits::{MAX_LINE_BYTES, MAX_NESTING_DEPTH},
};

/// The lexical context of a byte. JSON's strings and brackets are a subset of Turtle's.
#[derive(Clone, Copy, Default, PartialEq)]
enum Context {
    #[default]
    Code,
    Comment,
    Iri,
    /// After `count` quotes, which is 1 or 2: a string, an empty string or a long string starts.
    OpeningQuotes {
        quote: u8,
        count: u8,
    },
    String {
        quote: u8,
    },
    /// In a string in triple quotes, after `count` consecutive quotes.
    LongString {
        quote: u8,
        count: u8,
    },
}

/// Tracks the brackets outside strings, IRIs and comments.
#[derive(Default)]
pub(super) struct NestingValidator {
    context: Context,
    is_escaped: bool,
    depth: usize,
    token_bytes: usize,
    line_feed_count: u64,
}

impl NestingValidator {
    /// Returns whether the bytes so far end outside a string, an IRI and a comment.
    pub fn is_in_code(&self) -> bool {
        self.context == Context::Code
    }

    /// Processes the next `bytes` of the input, and returns an error if they exceed a limit.
    pub fn validate(&mut self, bytes: &[u8]) -> ParseResult<()> {
        for &byte in bytes {
            self.token_bytes += 1;
            self.line_feed_count += u64::from(byte == b'\n');
            if !std::mem::take(&mut self.is_escaped) {
                self.context = self.advance(byte);
                self.is_escaped = byte == b'\\' && self.context != Context::Comment;
            }
            let (unit, limit) = if self.depth > MAX_NESTING_DEPTH {
                ("levels of nested brackets", MAX_NESTING_DEPTH)
            } else if self.token_bytes > MAX_LINE_BYTES {
                ("bytes in a value", MAX_LINE_BYTES)
            } else {
                continue;
            };
            return Err(ReadErrorKind::TooLarge { unit, limit }.at_line(self.line_feed_count + 1));
        }
        Ok(())
    }

    /// Returns the context after `byte`.
    fn advance(&mut self, byte: u8) -> Context {
        match self.context {
            Context::Comment if byte == b'\n' || byte == b'\r' => Context::Code,
            Context::Iri if byte == b'>' => Context::Code,
            Context::String { quote } | Context::LongString { quote, count: 2 } if byte == quote => Context::Code,
            Context::Comment | Context::Iri | Context::String { .. } => self.context,
            Context::LongString { quote, count } => {
                Context::LongString { quote, count: if byte == quote { count + 1 } else { 0 } }
            }
            Context::OpeningQuotes { quote, count: 1 } if byte == quote => Context::OpeningQuotes { quote, count: 2 },
            Context::OpeningQuotes { quote, count: 1 } => Context::String { quote },
            Context::OpeningQuotes { quote, .. } if byte == quote => Context::LongString { quote, count: 0 },
            Context::OpeningQuotes { .. } | Context::Code => {
                match byte {
                    b'#' => return Context::Comment,
                    b'<' => return Context::Iri,
                    b'"' | b'\'' => return Context::OpeningQuotes { quote: byte, count: 1 },
                    b'[' | b'{' | b'(' => self.depth += 1,
                    b']' | b'}' | b')' => self.depth = self.depth.saturating_sub(1),
                    b',' | b'\n' | b'\r' => {}
                    _ => return Context::Code,
                }
                self.token_bytes = 0;
                Context::Code
            }
        }
    }
}
