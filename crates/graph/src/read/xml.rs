//! XML as a stream of tags and text, with line numbers and limits.

use std::io::{self, BufRead, BufReader, Read};

use quick_xml::{Reader, XmlVersion, escape::resolve_predefined_entity, events::Event};

use super::{
    ReadErrorKind,
    error::{ParseError, ParseResult, quote_cell},
    input::Input,
    limits::{MAX_LINE_BYTES, MAX_XML_DEPTH},
};

/// An opening tag.
pub(super) struct Tag {
    /// The local name, without its namespace.
    pub name: String,
    attributes: Vec<(String, String)>,
}

impl Tag {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| &*attribute.1)
    }

    /// Returns the length of the longest attribute value.
    #[cfg(feature = "formats")]
    pub fn find_max_value_length(&self) -> usize {
        self.attributes.iter().map(|attribute| attribute.1.len()).max().unwrap_or(0)
    }
}

pub(super) enum Token {
    Open(Tag),
    Text(String),
    Close,
    End,
}

pub(super) struct Xml<'a> {
    reader: Reader<BoundedReader<'a>>,
    buffer: Vec<u8>,
    /// The number of open elements.
    pub depth: usize,
}

impl<'a> Xml<'a> {
    pub fn new(text: Input<'a>) -> Self {
        let mut reader = Reader::from_reader(BoundedReader { input: BufReader::new(text), line: 1, token_bytes: 0 });
        reader.config_mut().expand_empty_elements = true;
        Self { reader, buffer: Vec::new(), depth: 0 }
    }

    pub fn line(&self) -> u64 {
        self.reader.get_ref().line
    }

    /// Returns the number of bytes that have been parsed.
    pub fn byte_count(&self) -> u64 {
        self.reader.buffer_position()
    }

    pub fn next(&mut self) -> ParseResult<Token> {
        loop {
            self.buffer.clear();
            self.reader.get_mut().token_bytes = 0;
            let event = self.reader.read_event_into(&mut self.buffer);
            let line = self.reader.get_ref().line;
            let convert_error = |error: quick_xml::Error| -> ParseError {
                match error {
                    quick_xml::Error::Encoding(_) => ReadErrorKind::Encoding.at_line(line),
                    quick_xml::Error::Io(error) => ReadErrorKind::malformed(error.to_string()).at_line(line),
                    _ => ReadErrorKind::malformed(format!("invalid XML: {error:.200}", error = error.to_string()))
                        .at_line(line),
                }
            };
            return Ok(match event.map_err(convert_error)? {
                Event::Start(_) if self.depth == MAX_XML_DEPTH => {
                    return Err(
                        ReadErrorKind::TooLarge { unit: "levels of nested XML", limit: MAX_XML_DEPTH }.at_line(line)
                    );
                }
                Event::Start(tag) => {
                    self.depth += 1;
                    let attributes = tag.attributes().map(|attribute| {
                        let attribute = attribute?;
                        Ok((
                            attribute.key.0.to_owned(),
                            attribute.normalized_value(XmlVersion::Explicit1_0)?.into_owned(),
                        ))
                    });
                    let attributes = attributes.collect::<Result<_, _>>().map_err(convert_error)?;
                    Token::Open(Tag { name: tag.local_name().into_inner().to_owned(), attributes })
                }
                Event::End(_) => {
                    self.depth -= 1;
                    Token::Close
                }
                Event::Text(text) => Token::Text(text.xml10_content().into_owned()),
                Event::CData(text) => Token::Text(text.xml10_content().into_owned()),
                // Entities that a document defines for itself are never expanded.
                Event::GeneralRef(entity) => {
                    match (entity.resolve_char_ref().map_err(convert_error)?, resolve_predefined_entity(&entity)) {
                        (Some(letter), _) => Token::Text(letter.into()),
                        (None, Some(text)) => Token::Text(text.into()),
                        (None, None) => {
                            return Err(ReadErrorKind::malformed(format!(
                                "unknown XML entity {}",
                                quote_cell(&entity)
                            ))
                            .at_line(line));
                        }
                    }
                }
                Event::Eof if self.depth > 0 => {
                    return Err(ReadErrorKind::malformed("the XML is truncated").at_line(line));
                }
                Event::Eof => Token::End,
                _ => continue,
            });
        }
    }

    /// Reads all text up to the end of the element that was just opened.
    pub fn read_text(&mut self) -> ParseResult<String> {
        let depth = self.depth;
        let mut contents = String::new();
        while self.depth >= depth {
            if let Token::Text(text) = self.next()? {
                contents.push_str(&text);
            }
            if contents.len() > MAX_LINE_BYTES {
                return Err(ReadErrorKind::TooLarge { unit: "bytes in an XML value", limit: MAX_LINE_BYTES }
                    .at_line(self.line()));
            }
        }
        Ok(contents.trim_ascii().to_owned())
    }
}

/// Counts lines, and limits the size of a token, which would otherwise be buffered without bound.
struct BoundedReader<'a> {
    input: BufReader<Input<'a>>,
    line: u64,
    token_bytes: usize,
}

impl Read for BoundedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

impl BufRead for BoundedReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.token_bytes > MAX_LINE_BYTES {
            return Err(io::Error::other(ReadErrorKind::TooLarge {
                unit: "bytes in an XML tag or text",
                limit: MAX_LINE_BYTES,
            }));
        }
        self.input.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.input.buffer()[..count]).count() as u64;
        self.token_bytes += count;
        self.input.consume(count);
    }
}
