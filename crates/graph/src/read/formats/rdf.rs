//! RDF as N-Triples or Turtle. A triple with a literal is a property of its subject, and any other is an edge.

use std::sync::Arc;

use oxrdf::{Term, Triple};
use oxttl::{TurtleParser, turtle::LowLevelTurtleParser};

use super::{nesting::NestingValidator, sparse_table::validate_key};
use crate::{
    Message,
    interner::Interner,
    read::{
        Format, ReadErrorKind,
        error::{ParseResult, format_count},
        input::Input,
        limits,
        node_properties::{NodeProperty, append_item},
        records::{Lines, Record},
        table::{Content, FileMetadata, RowSource, Table},
    },
};

/// The local names of the predicates that give a display name, in order of precedence.
const NAME_PREDICATES: [&str; 3] = ["prefLabel", "label", "name"];

pub(in crate::read) fn open<'a>(text: Input<'a>, format: Format, content: Content) -> ParseResult<Table<'a>> {
    if matches!(content, Content::Nodes(_)) {
        return Err(ReadErrorKind::malformed("a node file cannot be RDF; add its triples to the edges instead").into());
    }
    let format = if format == Format::Turtle { "Turtle" } else { "N-Triples" };
    // N-Triples is a subset of Turtle. Published dumps have relative and invalid IRIs, which are usable as names.
    let triples = Triples {
        format,
        parser: TurtleParser::new().lenient().low_level(),
        lines: Lines::new(text),
        line: Record::default(),
        offset: 0,
        nesting: NestingValidator::default(),
        input_byte_count: 0,
        output_byte_count: 0,
    };
    let rows =
        RdfRows { triples, anonymous_nodes: Interner::default(), literals: Literals::default(), next_subject: 0 };
    let table = Table::with_columns(format, &["source", "relation", "target", "source_name"], rows)?;
    Ok(Table { metadata: FileMetadata { directed: Some(true), has_node_rows: true, ..table.metadata }, ..table })
}

/// The triples of a document, with line numbers and limits.
struct Triples<'a> {
    format: &'static str,
    parser: LowLevelTurtleParser,
    lines: Lines<Input<'a>>,
    line: Record,
    /// The offset in `line` of the text that `parser` does not have yet.
    offset: usize,
    nesting: NestingValidator,
    input_byte_count: u64,
    /// The size of the triples, in which prefixes and shared subjects are expanded.
    output_byte_count: u64,
}

impl Triples<'_> {
    fn read_triple(&mut self) -> ParseResult<Option<Triple>> {
        loop {
            match self.parser.parse_next() {
                Some(Ok(triple)) => return self.validate_size(&triple).map(|()| Some(triple)),
                Some(Err(error)) => {
                    let message =
                        format!("invalid {}: {:.200}", self.format, error.message().escape_debug().to_string());
                    return Err(ReadErrorKind::malformed(message).at_line(error.location().start.line + 1));
                }
                None if self.parser.is_end() => return Ok(None),
                None => self.feed_parser()?,
            }
        }
    }

    /// Passes the input up to the end of the next IRI or line to the parser. It never stops inside a token, which the
    /// parser would scan again from its start.
    fn feed_parser(&mut self) -> ParseResult<()> {
        validate_key(self.parser.base_iri().unwrap_or_default(), self.line.line)?;
        loop {
            if self.offset == self.line.text.len() {
                self.offset = 0;
                if !self.lines.next_line(&mut self.line)? {
                    self.parser.end();
                    return Ok(());
                }
                self.input_byte_count += self.line.text.len() as u64;
            }
            let suffix = &self.line.text.as_bytes()[self.offset..];
            let bytes = &suffix[..memchr::memchr(b'>', suffix).map_or(suffix.len(), |index| index + 1)];
            self.offset += bytes.len();
            self.nesting.validate(bytes)?;
            self.parser.extend_from_slice(bytes);
            if self.nesting.is_in_code() {
                return Ok(());
            }
        }
    }

    fn validate_size(&mut self, triple: &Triple) -> ParseResult<()> {
        let get_length = |term| match term {
            oxrdf::TermRef::NamedNode(node) => node.as_str().len(),
            oxrdf::TermRef::BlankNode(node) => node.as_str().len(),
            oxrdf::TermRef::Literal(literal) => literal.datatype().as_str().len(),
        };
        let terms = [triple.subject.as_ref().into(), triple.predicate.as_ref().into(), triple.object.as_ref()];
        self.output_byte_count += terms.map(get_length).iter().sum::<usize>() as u64;
        let limit = limits::compute_max_expanded_bytes(self.input_byte_count);
        if self.output_byte_count > limit {
            let kind = ReadErrorKind::TooLarge { unit: "bytes of expanded IRIs", limit: limit as usize };
            return Err(kind.at_line(self.line.line));
        }
        Ok(())
    }
}

#[derive(Default)]
struct Literals {
    count: usize,
    subjects: Interner,
    /// Indexed by subject: the display name with its rank, of which the lowest is preferred.
    display_names: Vec<Option<((bool, usize), String)>>,
    keys: Interner,
    /// The indices of the subject and the key, with the value.
    properties: Vec<([u32; 2], String)>,
}

impl Literals {
    fn insert(&mut self, subject: &str, predicate: &str, literal: &oxrdf::Literal) {
        self.count += 1;
        let subject = self.subjects.insert(subject);
        self.display_names.resize(self.subjects.len(), None);
        let key = predicate.rsplit(['#', '/', ':']).find(|part| !part.is_empty()).unwrap_or(predicate);
        let value = literal.value().to_owned();
        match NAME_PREDICATES.iter().position(|name| *name == key) {
            _ if value.is_empty() => {}
            Some(precedence) => {
                let is_translation = literal.language().is_some_and(|tag| tag.split('-').next() != Some("en"));
                let rank = (is_translation, precedence);
                let display_name = &mut self.display_names[subject as usize];
                if display_name.as_ref().is_none_or(|(best_rank, _)| rank < *best_rank) {
                    *display_name = Some((rank, value));
                }
            }
            None => self.properties.push(([subject, self.keys.insert(key)], value)),
        }
    }
}

/// A row for each edge, and then a row for each subject of a literal.
struct RdfRows<'a> {
    triples: Triples<'a>,
    anonymous_nodes: Interner,
    literals: Literals,
    next_subject: usize,
}

impl RdfRows<'_> {
    fn format_node(&mut self, term: Term) -> String {
        /// The parser gives an anonymous node a random 128-bit id, in hexadecimal without leading zeros.
        const RANDOM_ID_LENGTHS: std::ops::RangeInclusive<usize> = 20..=32;
        match term {
            Term::NamedNode(node) => node.into_string(),
            Term::BlankNode(node) => {
                let id = node.as_str();
                if RANDOM_ID_LENGTHS.contains(&id.len()) && id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                    format!("_:[{}]", self.anonymous_nodes.insert(id) + 1)
                } else {
                    node.to_string()
                }
            }
            Term::Literal(literal) => literal.to_string(),
        }
    }
}

impl RowSource for RdfRows<'_> {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        while let Some(Triple { subject, predicate, object }) = self.triples.read_triple()? {
            // The empty relative IRI is the document itself. An empty cell would mean "no node".
            let mut format_name =
                |term| Some(self.format_node(term)).filter(|name| !name.is_empty()).unwrap_or("<>".into());
            let source = format_name(subject.into());
            match object {
                Term::Literal(literal) => self.literals.insert(&source, predicate.as_str(), &literal),
                node => {
                    let target = format_name(node);
                    record.fill(self.triples.line.line, [&*source, predicate.as_str(), &target]);
                    return Ok(true);
                }
            }
        }
        let Some(display_name) = self.literals.display_names.get(self.next_subject) else { return Ok(false) };
        let name = self.literals.subjects.name(self.next_subject as u32);
        record.fill(self.triples.line.line, [name, "", "", display_name.as_ref().map_or("", |(_, text)| text)]);
        self.next_subject += 1;
        Ok(true)
    }

    fn notes(&self) -> Vec<Message> {
        let triples = format_count(self.literals.count, "triple");
        let note = format!("{triples} with a literal read as properties of their subjects, not as edges");
        Vec::from_iter((self.literals.count > 0).then(|| note.into()))
    }

    fn take_node_properties(&mut self) -> Vec<NodeProperty> {
        let Literals { subjects, keys, mut properties, .. } = std::mem::take(&mut self.literals);
        let keys: Vec<Arc<str>> = keys.iter().map(Arc::from).collect();
        properties.sort_by_key(|property| property.0);
        let groups = properties.chunk_by(|left, right| left.0 == right.0).map(|items| {
            let [subject, key] = items[0].0;
            let mut value = String::new();
            items.iter().for_each(|item| append_item(&mut value, &item.1));
            NodeProperty { node: subjects.name(subject).to_owned(), key: keys[key as usize].clone(), value }
        });
        groups.collect()
    }
}
