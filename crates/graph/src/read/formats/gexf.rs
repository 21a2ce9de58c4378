//! Gephi's Graph Exchange XML Format, versions 1.0 to 1.3.

use std::collections::{BTreeMap, HashMap};

use super::{node_link::NodeLinkGraph, sparse_table::validate_key};
use crate::read::{
    ReadErrorKind,
    error::{ParseError, ParseResult, format_count, quote_cell},
    input::Input,
    limits::{self, MAX_COLUMNS},
    node_properties::append_item,
    xml::{Tag, Token, Xml},
};

/// The XML attributes that have the time from which an edge exists.
const TIME_ATTRIBUTES: [&str; 5] = ["start", "startopen", "timestamp", "timestamps", "intervals"];

pub(in crate::read) fn parse(text: Input<'_>) -> ParseResult<NodeLinkGraph> {
    let mut parser = Parser {
        xml: Xml::new(text),
        graph: NodeLinkGraph::new("GEXF", &[]),
        declarations: Default::default(),
        declared_class: Class::Node,
        open_elements: Vec::new(),
        default_byte_count: 0,
        later_value_count: 0,
    };
    loop {
        match parser.xml.next()? {
            Token::Open(tag) => parser.start_element(tag)?,
            Token::Close => {
                if let Some(element) = parser.open_elements.pop_if(|element| element.depth > parser.xml.depth) {
                    parser.add_element(element)?;
                }
            }
            Token::Text(_) => {}
            Token::End => break,
        }
    }
    if parser.later_value_count > 0 {
        let values = format_count(parser.later_value_count, "later value");
        let note = format!("{values} of dynamic edge attributes skipped: each edge has its first");
        parser.graph.notes.push(note.into());
    }
    Ok(parser.graph)
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Node,
    Edge,
}

struct Attribute {
    key: String,
    is_list: bool,
}

/// The attributes declared for one [`Class`].
#[derive(Default)]
struct Declarations {
    attributes: Vec<Attribute>,
    index_by_id: HashMap<String, usize>,
    /// Keyed by the index in `attributes`.
    defaults: BTreeMap<usize, String>,
}

impl Declarations {
    /// Returns the index of the attribute `id`, and declares it if it is new.
    fn declare(&mut self, id: &str, title: &str, is_list: bool, line: u64) -> ParseResult<usize> {
        if let Some(&index) = self.index_by_id.get(id) {
            return Ok(index);
        } else if self.attributes.len() == MAX_COLUMNS {
            return Err(ReadErrorKind::TooLarge { unit: "keys", limit: MAX_COLUMNS }.at_line(line));
        }
        validate_key(title, line)?;
        let is_reserved = ["id", "source", "target"].contains(&title);
        let key = if is_reserved { format!("attribute ({title})") } else { title.to_owned() };
        self.index_by_id.insert(id.to_owned(), self.attributes.len());
        self.attributes.push(Attribute { key, is_list });
        Ok(self.attributes.len() - 1)
    }
}

/// A node or an edge whose end tag has not been read yet.
struct Element {
    class: Class,
    tag: Tag,
    depth: usize,
    line: u64,
    time: Option<String>,
    /// Keyed by the index of the declared attribute.
    values: BTreeMap<usize, String>,
}

struct Parser<'a> {
    xml: Xml<'a>,
    graph: NodeLinkGraph,
    /// Indexed by [`Class`].
    declarations: [Declarations; 2],
    /// The class of the last `<attributes>`.
    declared_class: Class,
    /// A stack, because nodes can contain nodes, which are merged into the outer graph.
    open_elements: Vec<Element>,
    /// The size of the default values that have been copied to elements.
    default_byte_count: u64,
    later_value_count: usize,
}

impl Parser<'_> {
    fn start_element(&mut self, tag: Tag) -> ParseResult<()> {
        let (depth, line) = (self.xml.depth, self.xml.line());
        let declarations = &mut self.declarations[self.declared_class as usize];
        match (&*tag.name, self.open_elements.last_mut()) {
            (name, _) if depth == 1 && name != "gexf" => {
                return Err(create_error(format!("the XML root element is {}, not gexf", quote_cell(name)), line));
            }
            ("graph", None) if self.graph.directed.is_some() => {
                return Err(create_error("the file has a second graph; save each graph in its own file".into(), line));
            }
            ("graph", None) => {
                self.graph.directed = Some(parse_direction(tag.get("defaultedgetype").unwrap_or("undirected"), line)?);
            }
            ("attributes", _) => {
                self.declared_class = if tag.get("class") == Some("edge") { Class::Edge } else { Class::Node };
            }
            ("attribute", _) => {
                let id = tag.get("id").ok_or_else(|| create_error("<attribute> has no id".into(), line))?;
                let is_list = tag.get("type").is_some_and(|type_name| type_name.starts_with("list"));
                declarations.declare(id, tag.get("title").unwrap_or(id), is_list, line)?;
            }
            ("default", _) => {
                let default = self.xml.read_text()?;
                if let Some(index) = declarations.attributes.len().checked_sub(1) {
                    declarations.defaults.insert(index, format_value(&declarations.attributes[index], &default));
                }
            }
            ("node" | "edge", _) => {
                let class = if tag.name == "node" { Class::Node } else { Class::Edge };
                let time = find_start_time(&tag);
                self.open_elements.push(Element { class, tag, depth, line, time, values: BTreeMap::new() });
            }
            ("spell" | "slice", Some(element)) => element.time = element.time.take().or_else(|| find_start_time(&tag)),
            ("attvalue", Some(element)) => {
                // Version 1.0 has `id` for `for`. Gephi does not declare its dynamic weight.
                let id = tag.get("for").or(tag.get("id")).unwrap_or_default();
                let declarations = &mut self.declarations[element.class as usize];
                let index = declarations.declare(id, id, false, line)?;
                let value = element.values.entry(index).or_default();
                if element.class == Class::Edge && !value.is_empty() {
                    self.later_value_count += 1;
                } else {
                    append_item(
                        value,
                        &format_value(&declarations.attributes[index], tag.get("value").unwrap_or_default()),
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_element(&mut self, Element { class, tag, line, time, mut values, .. }: Element) -> ParseResult<()> {
        /// The memory of a cell, apart from its text.
        const CELL_BYTES: usize = 16;
        let declarations = &self.declarations[class as usize];
        for (&index, default) in &declarations.defaults {
            self.default_byte_count += (CELL_BYTES + default.len()) as u64;
            values.entry(index).or_insert_with(|| default.clone());
        }
        let limit = limits::compute_max_expanded_bytes(self.xml.byte_count());
        if self.default_byte_count > limit {
            let kind = ReadErrorKind::TooLarge { unit: "bytes of default values", limit: limit as usize };
            return Err(kind.at_line(line));
        }

        let (table, fields) = match class {
            Class::Node => (&mut self.graph.nodes, vec![("id", tag.get("id")), ("label", tag.get("label"))]),
            Class::Edge => {
                let directed = tag.get("type").map(|edge_type| parse_direction(edge_type, line)).transpose()?;
                self.graph.edge_directions.push(directed.or(self.graph.directed).unwrap_or(false));
                let mut fields = Vec::from(["source", "target", "weight", "label"].map(|key| (key, tag.get(key))));
                fields.extend([("relation", tag.get("kind")), ("timestamp", time.as_deref())]);
                (&mut self.graph.edges, fields)
            }
        };
        table.start_row(line)?;
        // A declared attribute takes precedence over a field of the same name.
        let is_overridden = |key: &str| values.keys().any(|&index| declarations.attributes[index].key == key);
        for (key, value) in fields {
            value.filter(|_| !is_overridden(key)).map_or(Ok(()), |value| table.push(key, value))?;
        }
        values.iter().try_for_each(|(&index, value)| table.push(&declarations.attributes[index].key, value))
    }
}

fn create_error(message: String, line: u64) -> ParseError {
    ReadErrorKind::malformed(message).at_line(line)
}

/// Parses an edge type, and returns whether it is directed.
fn parse_direction(edge_type: &str, line: u64) -> ParseResult<bool> {
    match &*edge_type.to_ascii_lowercase() {
        "directed" | "dir" => Ok(true),
        // The short forms are those of version 1.0.
        "undirected" | "mutual" | "sim" | "simple" | "dou" | "double" => Ok(false),
        _ => {
            let message = format!("the edge type {} is not directed, undirected or mutual", quote_cell(edge_type));
            Err(create_error(message, line))
        }
    }
}

/// Returns the first time of an element. Version 1.3 writes a list of times as `<[1, 2]>` or `<[1, 2]; [4, 5]>`.
fn find_start_time(tag: &Tag) -> Option<String> {
    let times = TIME_ATTRIBUTES.iter().find_map(|name| tag.get(name))?;
    let time = times.trim_start_matches(['<', '[', '(']).split([',', ']']).next()?.trim();
    (!time.is_empty() && !time.ends_with("Infinity")).then(|| time.to_owned())
}

/// Returns `value` with any list items joined by `|`. Version 1.3 writes a list as `[a, b]`.
fn format_value(attribute: &Attribute, value: &str) -> String {
    if !attribute.is_list {
        return value.to_owned();
    }
    let items = value.trim_start_matches('[').trim_end_matches(']').split([',', ';', '|']);
    items.map(|item| item.trim().trim_matches(['"', '\''])).collect::<Vec<_>>().join("|")
}
