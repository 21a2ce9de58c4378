//! The Graph Modelling Language: nested lists of keys and values.

use std::borrow::Cow;

use super::{
    node_link::NodeLinkGraph,
    sparse_table::{SparseTable, validate_key},
};
use crate::read::{
    ReadErrorKind,
    error::{ParseError, ParseResult, quote_cell},
    input::Input,
    limits::{MAX_LINE_BYTES, MAX_NESTING_DEPTH},
    records::{Lines, Record},
};

/// The lists that describe a drawing rather than the graph.
const DRAWING_KEYS: [&str; 3] = ["graphics", "LabelGraphics", "edgeAnchor"];
/// The first item that NetworkX writes for a list of one item.
const LIST_MARKER: &str = "_networkx_list_start";

/// Returns whether `sample` starts with `graph [`, after any keys such as `Creator`.
pub(in crate::read) fn has_signature(sample: &str) -> bool {
    const MAX_LEADING_KEYS: usize = 8;
    let mut parser = Parser::new(Box::new(sample.as_bytes()));
    for _ in 0..MAX_LEADING_KEYS {
        match parser.read_entry() {
            Ok(Some((key, Value::List))) => return key == "graph",
            Ok(Some(_)) => {}
            _ => break,
        }
    }
    false
}

pub(in crate::read) fn parse(text: Input<'_>) -> ParseResult<NodeLinkGraph> {
    let mut parser = Parser::new(text);
    let mut graph = None;
    while let Some((key, value)) = parser.read_entry()? {
        match (&*key, value) {
            ("graph", Value::List) if graph.is_some() => {
                return Err(parser.create_error("the file has a second graph; save each graph in its own file"));
            }
            ("graph", Value::List) => graph = Some(parser.read_graph()?),
            (_, Value::List) => parser.skip_list()?,
            _ => {}
        }
    }
    graph.ok_or_else(|| ReadErrorKind::Empty("the GML document has no `graph [`").into())
}

enum Token {
    /// A key or a number.
    Word(String),
    /// A quoted string.
    Text(String),
    Open,
    Close,
    End,
}

enum Value {
    Scalar(String),
    /// A list whose entries come next.
    List,
}

struct Parser<'a> {
    lines: Lines<Input<'a>>,
    line: Record,
    /// The offset of the next token in `line`.
    offset: usize,
    /// The number of open lists.
    depth: usize,
}

impl<'a> Parser<'a> {
    fn new(text: Input<'a>) -> Self {
        Self { lines: Lines::new(text), line: Record::default(), offset: 0, depth: 0 }
    }

    fn create_error(&self, message: impl Into<String>) -> ParseError {
        ReadErrorKind::malformed(message.into()).at_line(self.line.line)
    }

    fn read_line(&mut self) -> ParseResult<bool> {
        self.offset = 0;
        self.lines.next_line(&mut self.line)
    }

    fn read_token(&mut self) -> ParseResult<Token> {
        loop {
            let suffix = self.line.text[self.offset..].trim_ascii_start();
            self.offset = self.line.text.len() - suffix.len();
            let (token, length) = match suffix.as_bytes().first() {
                None | Some(b'#') => {
                    if self.read_line()? {
                        continue;
                    }
                    return Ok(Token::End);
                }
                Some(b'"') => return self.read_string().map(Token::Text),
                Some(b'[') => (Token::Open, 1),
                Some(b']') => (Token::Close, 1),
                Some(_) => {
                    let is_in_word = |byte: &u8| !byte.is_ascii_whitespace() && !matches!(byte, b'[' | b']' | b'"');
                    let length = suffix.bytes().take_while(is_in_word).count();
                    (Token::Word(suffix[..length].to_owned()), length)
                }
            };
            self.offset += length;
            return Ok(token);
        }
    }

    /// Reads the string whose opening quote is at `offset`. It may span lines.
    fn read_string(&mut self) -> ParseResult<String> {
        let opening_line = self.line.line;
        let mut text = String::new();
        self.offset += 1;
        loop {
            let suffix = &self.line.text[self.offset..];
            if let Some((part, _)) = suffix.split_once('"') {
                self.offset += part.len() + 1;
                return Ok(decode_entities(&(text + part)));
            }
            text += suffix;
            if text.len() > MAX_LINE_BYTES || !self.read_line()? {
                return Err(ReadErrorKind::malformed("unclosed quote").at_line(opening_line));
            }
        }
    }

    /// Returns the next key and value of the current list, or `None` at its end.
    fn read_entry(&mut self) -> ParseResult<Option<(String, Value)>> {
        let key = match (self.read_token()?, self.depth) {
            (Token::Word(key), _) if key.starts_with(|first: char| first.is_alphabetic() || first == '_') => key,
            (Token::End, 0) => return Ok(None),
            (Token::End, _) => return Err(self.create_error("the GML is truncated: a `]` is missing")),
            (Token::Close, 1..) => {
                self.depth -= 1;
                return Ok(None);
            }
            (Token::Word(text) | Token::Text(text), _) => {
                return Err(self.create_error(format!("expected a GML key, found {}", quote_cell(&text))));
            }
            _ => return Err(self.create_error("expected a GML key, found a bracket")),
        };
        let value = match self.read_token()? {
            Token::Word(word) if word.eq_ignore_ascii_case("nan") => Value::Scalar(String::new()),
            Token::Word(text) | Token::Text(text) => Value::Scalar(text),
            Token::Open if self.depth == MAX_NESTING_DEPTH => {
                let kind = ReadErrorKind::TooLarge { unit: "levels of nested lists", limit: MAX_NESTING_DEPTH };
                return Err(kind.at_line(self.line.line));
            }
            Token::Open => {
                self.depth += 1;
                Value::List
            }
            Token::Close | Token::End => {
                return Err(self.create_error(format!("the key {} has no value", quote_cell(&key))));
            }
        };
        Ok(Some((key, value)))
    }

    fn skip_list(&mut self) -> ParseResult<()> {
        let depth = self.depth;
        while self.depth >= depth {
            self.read_entry()?;
        }
        Ok(())
    }

    fn read_graph(&mut self) -> ParseResult<NodeLinkGraph> {
        // NetworkX writes a node's name as `label`, and igraph as `name`.
        let mut graph = NodeLinkGraph::new("GML", &["label", "name"]);
        graph.directed = Some(false);
        while let Some((key, value)) = self.read_entry()? {
            match (&*key, value) {
                ("node" | "edge", Value::List) => {
                    let table = if key == "node" { &mut graph.nodes } else { &mut graph.edges };
                    table.start_row(self.line.line)?;
                    self.read_cells(table, "")?;
                }
                (_, Value::List) => self.skip_list()?,
                ("directed", Value::Scalar(value)) if value == "0" || value == "1" => {
                    graph.directed = Some(value == "1")
                }
                ("directed", Value::Scalar(value)) => {
                    return Err(self.create_error(format!("`directed` must be 0 or 1, not {}", quote_cell(&value))));
                }
                _ => {}
            }
        }
        Ok(graph)
    }

    /// Adds the entries of the current list to the last row of `table`. The key of a nested entry is its path.
    fn read_cells(&mut self, table: &mut SparseTable, prefix: &str) -> ParseResult<()> {
        validate_key(prefix, self.line.line)?;
        while let Some((key, value)) = self.read_entry()? {
            match value {
                Value::Scalar(text) if text == LIST_MARKER => {}
                Value::Scalar(text) if prefix.is_empty() => table.push(&key, &text)?,
                Value::Scalar(text) => table.push(&format!("{prefix}{key}"), &text)?,
                Value::List if DRAWING_KEYS.contains(&&*key) => self.skip_list()?,
                Value::List => self.read_cells(table, &format!("{prefix}{key}."))?,
            }
        }
        Ok(())
    }
}

/// Replaces character references such as `&#233;` and `&amp;`. Any other ampersand is literal.
pub(super) fn decode_entities(text: &str) -> String {
    let mut parts = text.split('&');
    let mut decoded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let replacement = part.split_once(';').and_then(|(entity, suffix)| {
            Some((quick_xml::escape::unescape(&format!("&{entity};")).map(Cow::into_owned).ok()?, suffix))
        });
        match replacement {
            Some((letter, suffix)) => decoded.extend([&*letter, suffix]),
            None => decoded.extend(["&", part]),
        }
    }
    decoded
}
