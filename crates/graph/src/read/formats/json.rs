//! JSON: node-link documents as NetworkX, D3 and Cytoscape.js write them, arrays of rows, and JSON Lines.
//!
//! Values stay raw text, so that a number of any size or precision is a name as it was typed.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashSet},
    fmt,
    io::Read,
};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{
    archive::format_names,
    nesting::NestingValidator,
    node_link::NodeLinkGraph,
    sparse_table::{SparseTable, validate_key},
};
use crate::{
    Hint, message,
    read::{
        Column, Format, ReadErrorKind, ReadOptions, column_names, detection,
        error::{ParseError, ParseResult, quote_cell},
        input::Input,
        table::{Content, Table},
    },
};

/// The keys of an array of edges.
const EDGE_ARRAY_KEYS: [&str; 3] = ["links", "edges", "relationships"];
/// The keys of an object that holds an element's fields: in Cytoscape.js, in Graphology, and in Neo4j.
const WRAPPER_KEYS: [&str; 3] = ["data", "attributes", "properties"];
/// The keys of an element of Cytoscape.js.
const ELEMENT_KEYS: [&str; 14] = [
    "data",
    "group",
    "position",
    "renderedPosition",
    "classes",
    "style",
    "css",
    "scratch",
    "selected",
    "selectable",
    "locked",
    "grabbable",
    "pannable",
    "removed",
];
/// The node keys by which links may refer to nodes, in order of precedence.
const ID_KEYS: [&str; 4] = ["id", "key", "name", "label"];
/// The depth below which a nested value stays JSON text.
const MAX_FLATTENED_DEPTH: usize = 3;

pub(in crate::read) fn open(
    input: Input<'_>,
    format: Format,
    content: Content,
    options: &ReadOptions,
) -> ParseResult<Table<'static>> {
    let text = read_text(input)?;
    let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<Vec<&RawValue>, _>>();
    let values = values.map_err(|error| convert_error(&error).at_line(error.line() as u64))?;
    let mut reader = JsonReader { text: &text, offset: 0, line: 1, list_lines: BTreeMap::new() };
    let (format, rows) = match values[..] {
        // One line of JSON Lines is a row, unless it has the shape of a whole document.
        [array]
            if is_array(array) && (format == Format::Json || array.get()[1..].trim_start().starts_with(['{', '['])) =>
        {
            ("JSON", reader.parse(array)?)
        }
        [object] if is_object(object) && (format == Format::Json || reader.parse::<Object>(object)?.has_edges()) => {
            return reader.read_document(object, content, options);
        }
        _ => ("JSON Lines", values),
    };
    let &first_row = rows.first().ok_or(ReadErrorKind::Empty("the JSON has no rows"))?;
    if is_object(first_row) {
        let fields: Object = reader.parse(first_row)?;
        fields.reject_json_ld()?;
        // A row of a table may also have a member `data`, but beside its nodes.
        let is_element_key = |member: &(String, _)| ELEMENT_KEYS.contains(&&*member.0);
        if fields.get("data").is_some_and(is_object) && fields.0.iter().all(is_element_key) {
            let graph = reader.read_elements(NodeLinkGraph::new("Cytoscape.js JSON", &[]), &rows)?;
            return graph.into_table(content, options);
        }
    }
    reader.read_table(format, &rows, content, options)
}

fn read_text(mut input: Input<'_>) -> ParseResult<String> {
    const CHUNK_BYTES: u64 = 1 << 16;
    let mut nesting = NestingValidator::default();
    let mut bytes = Vec::new();
    loop {
        let count = input.by_ref().take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        if count == 0 {
            break;
        }
        nesting.validate(&bytes[bytes.len() - count..])?;
    }
    String::from_utf8(bytes).map(replace_non_finite_numbers).map_err(|error| {
        let valid_bytes = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        ReadErrorKind::Encoding.at_line(1 + count_lines(valid_bytes))
    })
}

/// Replaces `NaN` by `null`, and quotes `Infinity`. Python's `json` writes both, although JSON has neither.
fn replace_non_finite_numbers(text: String) -> String {
    if !text.contains("NaN") && !text.contains("Infinity") {
        return text;
    }
    let mut nesting = NestingValidator::default();
    let mut replaced = String::with_capacity(text.len());
    for part in text.split_inclusive(['N', 'y']) {
        replaced.push_str(part);
        if nesting.validate(part.as_bytes()).is_ok() && nesting.is_in_code() {
            let replacements = [("NaN", "null"), ("-Infinity", "\"-inf\""), ("Infinity", "\"inf\"")];
            if let Some((token, replacement)) = replacements.iter().find(|(token, _)| replaced.ends_with(token)) {
                replaced.replace_range(replaced.len() - token.len().., replacement);
            }
        }
    }
    replaced
}

fn count_lines(bytes: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', bytes).count() as u64
}

fn convert_error(error: &serde_json::Error) -> ReadErrorKind {
    ReadErrorKind::malformed(format!("invalid JSON: {:.200}", error.to_string()))
}

fn is_object(value: &RawValue) -> bool {
    value.get().starts_with('{')
}

fn is_array(value: &RawValue) -> bool {
    value.get().starts_with('[')
}

/// The members of an object, in order.
struct Object<'t>(Vec<(String, &'t RawValue)>);

impl<'t> Object<'t> {
    fn get(&self, key: &str) -> Option<&'t RawValue> {
        self.0.iter().find(|member| member.0 == key).map(|member| member.1)
    }

    fn has_edges(&self) -> bool {
        self.get("elements").is_some() || EDGE_ARRAY_KEYS.iter().any(|key| self.get(key).is_some_and(is_array))
    }

    fn reject_json_ld(&self) -> ParseResult<()> {
        if ["@context", "@graph", "@id"].iter().any(|key| self.get(key).is_some()) {
            return Err(detection::create_unsupported_error("JSON-LD"));
        }
        Ok(())
    }
}

impl<'t> Deserialize<'t> for Object<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::new()))
    }
}

impl<'t> Visitor<'t> for Object<'t> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Converts the values of `text` to rows.
struct JsonReader<'t> {
    text: &'t str,
    /// The offset of the last value whose line was found, and that line.
    offset: usize,
    line: u64,
    /// The first line on which each key has an array as its value.
    list_lines: BTreeMap<String, u64>,
}

impl<'t> JsonReader<'t> {
    /// Returns the line on which `value` starts, in time proportional to its distance from the previous one.
    fn find_line(&mut self, value: &RawValue) -> u64 {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        let line_count = count_lines(&self.text.as_bytes()[offset.min(self.offset)..offset.max(self.offset)]);
        self.line = if offset < self.offset { self.line - line_count } else { self.line + line_count };
        self.offset = offset;
        self.line
    }

    fn create_error(&mut self, value: &RawValue, message: impl Into<String>) -> ParseError {
        ReadErrorKind::malformed(message.into()).at_line(self.find_line(value))
    }

    fn parse<T: Deserialize<'t>>(&mut self, value: &'t RawValue) -> ParseResult<T> {
        serde_json::from_str(value.get()).map_err(|error| {
            // The error's own position is relative to `value`.
            let message = convert_error(&error).to_string();
            self.create_error(value, message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0))
        })
    }

    /// Adds `value` to the last row of `table`. An array is a list, and an object has a column for each member.
    fn add_value(&mut self, table: &mut SparseTable, key: &str, value: &'t RawValue, depth: usize) -> ParseResult<()> {
        validate_key(key, self.line)?;
        if is_array(value) && !self.list_lines.contains_key(key) {
            self.list_lines.insert(key.to_owned(), self.line);
        }
        let text: Cow<str> = match value.get().as_bytes() {
            [b'{', ..] if depth < MAX_FLATTENED_DEPTH => {
                for (member_key, member) in self.parse::<Object>(value)?.0 {
                    let path = match key {
                        "" if WRAPPER_KEYS.contains(&&*member_key) && is_object(member) => String::new(),
                        "" => member_key,
                        _ => format!("{key}.{member_key}"),
                    };
                    self.add_value(table, &path, member, depth + 1)?;
                }
                return Ok(());
            }
            [b'[', ..] if depth < MAX_FLATTENED_DEPTH && !is_identifier_key(key) => {
                let items: Vec<&RawValue> = self.parse(value)?;
                table.push(key, "")?;
                return items.into_iter().try_for_each(|item| self.add_value(table, key, item, MAX_FLATTENED_DEPTH));
            }
            // NetworkX writes a tuple as an array, which must have one spelling as an id.
            [b'[', ..] if is_identifier_key(key) => self.parse::<serde_json::Value>(value)?.to_string().into(),
            [b'"', ..] => self.parse::<String>(value)?.into(),
            b"null" => "".into(),
            _ => value.get().into(),
        };
        table.push(key, &text)
    }

    /// Adds `row` to `table`. The keys of an array's items are their 1-based positions, and that of a scalar is `id`.
    fn add_row(&mut self, table: &mut SparseTable, row: &'t RawValue) -> ParseResult<()> {
        table.start_row(self.find_line(row))?;
        if !is_array(row) {
            return self.add_value(table, if is_object(row) { "" } else { "id" }, row, 0);
        }
        let items: Vec<&RawValue> = self.parse(row)?;
        (1..).zip(items).try_for_each(|(position, item)| self.add_value(table, &position.to_string(), item, 1))
    }

    fn read_rows(&mut self, rows: &[&'t RawValue]) -> ParseResult<SparseTable> {
        let mut table = SparseTable::default();
        for &row in rows {
            if [is_object(row), is_array(row)] != [is_object(rows[0]), is_array(rows[0])] {
                return Err(self.create_error(row, "the rows must be all objects or all arrays"));
            }
            self.add_row(&mut table, row)?;
        }
        Ok(table)
    }

    fn read_table(
        &mut self,
        format: &str,
        rows: &[&'t RawValue],
        content: Content,
        options: &ReadOptions,
    ) -> ParseResult<Table<'static>> {
        let table = self.read_rows(rows)?;
        if !matches!(content, Content::Nodes(_)) {
            if let Some(row) = rows.first().filter(|row| !is_object(row) && !is_array(row)) {
                return Err(self.create_error(row, "expected an object or an array for each edge"));
            }
            // A list must not become one node, so it is allowed only beside the keys that are known to hold the nodes.
            let endpoint_keys = find_endpoint_keys(&table, options);
            let may_hold_nodes = |key: &String| endpoint_keys.as_ref().is_none_or(|keys| keys.contains(key));
            if let Some((key, &line)) = self.list_lines.iter().find(|(key, _)| may_hold_nodes(key)) {
                let message = message![
                    format!(
                        "{} is a list, which cannot be a node; write one row for each edge, or name other keys with ",
                        quote_cell(key)
                    ),
                    Hint::SOURCE,
                    " and ",
                    Hint::TARGET
                ];
                return Err(ReadErrorKind::ambiguous(message).at_line(line));
            }
        }
        table.into_table(format, !rows.first().is_some_and(|row| is_array(row)))
    }

    /// Adds Cytoscape.js's flat list of `elements`, in which an edge is an element with a source.
    fn read_elements(&mut self, mut graph: NodeLinkGraph, elements: &[&'t RawValue]) -> ParseResult<NodeLinkGraph> {
        for &element in elements {
            let data = self.parse::<Object>(element)?.get("data");
            let data = data.ok_or_else(|| self.create_error(element, "the element has no `data`"))?;
            let fields = self.parse::<Object>(data)?;
            let is_edge = fields.get("source").and(fields.get("target")).is_some();
            self.add_row(if is_edge { &mut graph.edges } else { &mut graph.nodes }, data)?;
        }
        Ok(graph)
    }

    fn read_document(
        &mut self,
        root: &'t RawValue,
        content: Content,
        options: &ReadOptions,
    ) -> ParseResult<Table<'static>> {
        let mut document: Object = self.parse(root)?;
        document.reject_json_ld()?;
        let mut graph = NodeLinkGraph::new("node-link JSON", &[]);
        // Cytoscape.js nests the arrays in `elements`, and the JSON Graph Format in `graph`.
        let wrapper = document.get("elements").or(document.get("graph").filter(|_| document.get("nodes").is_none()));
        if let Some(wrapper) = wrapper.filter(|wrapper| is_object(wrapper)) {
            document.0.extend(self.parse::<Object>(wrapper)?.0);
        }
        graph.directed = document.get("directed").map(|value| self.parse(value)).transpose()?;
        if let Some(elements) = document.get("elements").filter(|elements| is_array(elements)) {
            let elements: Vec<&RawValue> = self.parse(elements)?;
            return self.read_elements(graph, &elements)?.into_table(content, options);
        }

        let edge_arrays = Vec::from_iter(EDGE_ARRAY_KEYS.iter().filter_map(|key| document.get(key)));
        let edges: Vec<&RawValue> = match edge_arrays[..] {
            [edges] => self.parse(edges)?,
            [] if matches!(content, Content::Nodes(_)) => Vec::new(),
            _ => {
                let keys = format_names(&Vec::from_iter(document.0.iter().map(|member| &*member.0)));
                let message = format!(
                    "expected an array of rows, or an object with one array `links`, `edges` or `elements`; \
                     the JSON object has the keys {keys}"
                );
                return Err(self.create_error(root, message));
            }
        };
        match document.get("nodes").or(document.get("vertices")) {
            // The JSON Graph Format has an object from ids to nodes.
            Some(nodes) if is_object(nodes) => {
                for (id, node) in self.parse::<Object>(nodes)?.0 {
                    graph.nodes.start_row(self.find_line(node))?;
                    graph.nodes.push("id", &id)?;
                    self.add_value(&mut graph.nodes, if is_object(node) { "" } else { "name" }, node, 0)?;
                }
            }
            Some(nodes) => {
                let nodes: Vec<&RawValue> = self.parse(nodes)?;
                graph.nodes = self.read_rows(&nodes)?;
            }
            None => {
                let mut table = self.read_table("JSON", &edges, content, options)?;
                table.metadata.directed = graph.directed;
                return Ok(table);
            }
        }
        graph.edges = self.read_rows(&edges)?;
        select_endpoint_keys(&mut graph, options)?;
        select_id_key(&mut graph);
        graph.into_table(content, &ReadOptions { source: Column::Auto, target: Column::Auto, ..options.clone() })
    }
}

fn is_identifier_key(key: &str) -> bool {
    key == "id" || key == "source" || key == "target"
}

/// Returns the keys of the source and the target in `edges`, if the options or a convention name both.
fn find_endpoint_keys(edges: &SparseTable, options: &ReadOptions) -> Option<[String; 2]> {
    let keys = edges.list_keys();
    let find_columns = |source, target| edges.find_column(source).zip(edges.find_column(target));
    let (source, target) = match (&options.source, &options.target) {
        (Column::Name(source), Column::Name(target)) => find_columns(source, target),
        (Column::Auto, Column::Auto) => {
            let normalised_keys = Vec::from_iter(keys.iter().map(|key| column_names::normalise(key)));
            column_names::find_endpoint_columns(&normalised_keys).or_else(|| find_columns("1", "2"))
        }
        _ => None,
    }?;
    Some([source, target].map(|column| keys[column].clone()))
}

/// Sets the edge keys of the source and the target.
fn select_endpoint_keys(graph: &mut NodeLinkGraph, options: &ReadOptions) -> ParseResult<()> {
    if let Some(keys) = find_endpoint_keys(&graph.edges, options) {
        graph.endpoint_keys = keys;
    } else if graph.edges.row_count() > 0 {
        let keys = graph.edges.list_keys();
        let keys = format_names(&Vec::from_iter(keys.iter().map(String::as_str)));
        let message = message![
            format!("it is unclear which of {keys} hold the nodes; name both with "),
            Hint::SOURCE,
            " and ",
            Hint::TARGET
        ];
        return Err(ReadErrorKind::ambiguous(message).into());
    }
    Ok(())
}

/// Sets the node key by which the links refer to the nodes: the first that resolves every link, or else the index, as
/// in version 3 of D3.
fn select_id_key(graph: &mut NodeLinkGraph) {
    let (nodes, edges) = (&graph.nodes, &graph.edges);
    let columns = graph.endpoint_keys.each_ref().map(|key| edges.find_column(key));
    let iter_references = || (0..edges.row_count()).flat_map(|row| columns.map(|column| edges.get(row, column)));
    let keys = Vec::from_iter(ID_KEYS.into_iter().filter(|key| nodes.find_column(key).is_some()));
    let resolves_all = |key: &&str| {
        let column = nodes.find_column(key);
        let ids = HashSet::<&str>::from_iter((0..nodes.row_count()).map(|row| nodes.get(row, column)));
        iter_references().all(|reference| ids.contains(reference))
    };
    let is_index = |reference: &str| reference.parse().is_ok_and(|index: usize| index < nodes.row_count());
    if let Some(key) = keys.iter().copied().find(resolves_all) {
        graph.id_key = Some(key);
    } else if iter_references().all(is_index) || keys.is_empty() && nodes.row_count() > 0 {
        graph.id_key = None;
        graph.name_keys = &ID_KEYS;
        graph.notes.push("the links refer to the nodes by their indices, counted from 0".into());
    } else if keys.first().is_some_and(|&key| key != "id") {
        // Without ids, an unknown reference may be an index that is out of range, so it is an error.
        graph.id_key = keys.first().copied();
        graph.name_keys = &ID_KEYS;
    }
}
