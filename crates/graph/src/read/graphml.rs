//! GraphML as a table: a row for each edge, with a column for each attribute, and then a row for each node.

use std::collections::{HashMap, VecDeque};

use super::{
    Column, ReadErrorKind, ReadOptions, column_names,
    error::{ParseResult, quote_cell},
    input::Input,
    limits::{MAX_COLUMNS, MAX_SHARED_BYTES},
    node_properties::NodeProperty,
    node_types::select_primary_type,
    records::Record,
    table::{FileMetadata, RowSource, Table},
    xml::{Tag, Token, Xml},
};
use crate::UnknownNameError;

/// The columns that precede the edge attributes.
const FIXED_COLUMNS: [&str; 5] = ["source", "target", "direction", "source_type", "source_name"];

/// The last column, for the XML attribute `label` of an edge, in which Neo4j and TinkerPop 2 write its relation.
const RELATION_COLUMN: &str = "~label";

/// The attributes declared for nodes or for edges. NetworkX declares one name twice if its values differ in type.
#[derive(Default)]
struct AttributeKeys {
    names: Vec<String>,
    defaults: Vec<String>,
    index_by_id: HashMap<String, usize>,
}

impl AttributeKeys {
    fn declare(&mut self, id: &str, name: &str, default: &str) {
        let index = self.names.iter().position(|known| known == name).unwrap_or_else(|| {
            self.names.push(name.to_owned());
            // The default edge weight is 1, as in NetworkX and Gephi.
            let is_missing_weight =
                default.is_empty() && column_names::WEIGHT.contains(&&*column_names::normalise(name));
            self.defaults.push(if is_missing_weight { "1" } else { default }.to_owned());
            self.names.len() - 1
        });
        self.index_by_id.insert(id.to_owned(), index);
    }

    fn select_attribute(&self, option: &Column, default_names: &[&str]) -> Result<Option<usize>, UnknownNameError> {
        let find_by_name = |name: &str| self.names.iter().position(|known| column_names::normalise(known) == name);
        let create_error = |name: &str| {
            UnknownNameError::with_suggestion("node attribute", name, self.names.iter().map(String::as_str))
        };
        match option {
            Column::Auto => Ok(default_names.iter().find_map(|name| find_by_name(name))),
            Column::Absent => Ok(None),
            Column::Name(name) => {
                find_by_name(&column_names::normalise(name)).map(Some).ok_or_else(|| create_error(name))
            }
            Column::Number(number) => Err(create_error(&number.to_string())),
        }
    }
}

pub(super) fn open<'a>(text: Input<'a>, options: &ReadOptions) -> ParseResult<Table<'a>> {
    let mut xml = Xml::new(text);
    let mut node_keys = AttributeKeys::default();
    let mut edge_keys = AttributeKeys::default();
    let mut key = None;
    let mut default = String::new();
    let mut default_byte_count = 0;
    let graph = loop {
        match xml.next()? {
            Token::Open(tag) if xml.depth == 1 && tag.name != "graphml" => {
                let message = format!("the XML root element is {}; export it as GraphML or CSV", quote_cell(&tag.name));
                return Err(ReadErrorKind::malformed(message).at_line(xml.line()));
            }
            Token::Open(tag) if tag.name == "graph" => break tag,
            Token::Open(tag) if tag.name == "key" => key = Some(tag),
            Token::Open(tag) if tag.name == "default" => default = xml.read_text()?,
            Token::Close if xml.depth == 1 => {
                let Some(tag) = key.take() else { continue };
                let id = require_attribute(&tag, "id", &xml)?;
                let default = std::mem::take(&mut default);
                default_byte_count += default.len();
                if node_keys.index_by_id.len() + edge_keys.index_by_id.len() >= MAX_COLUMNS {
                    return Err(ReadErrorKind::TooLarge { unit: "keys", limit: MAX_COLUMNS }.at_line(xml.line()));
                } else if default_byte_count > MAX_SHARED_BYTES {
                    return Err(ReadErrorKind::TooLarge { unit: "bytes of defaults", limit: MAX_SHARED_BYTES }
                        .at_line(xml.line()));
                }
                for (keys, scope) in [(&mut node_keys, "node"), (&mut edge_keys, "edge")] {
                    if [scope, "all"].contains(&tag.get("for").unwrap_or("all")) && tag.get("yfiles.type").is_none() {
                        keys.declare(id, tag.get("attr.name").unwrap_or(id), &default);
                    }
                }
            }
            Token::End => return Err(ReadErrorKind::Empty("the GraphML document has no <graph> element").into()),
            _ => {}
        }
    };
    // If there is a node file, the node options apply to that file instead.
    let [node_type, name] = [&options.node_type, &options.node_name]
        .map(|option| if options.nodes.is_some() { &Column::Auto } else { option });
    let node_columns = [
        node_keys.select_attribute(node_type, column_names::NODE_TYPE)?,
        node_keys.select_attribute(name, column_names::NODE_NAME)?,
    ];
    let columns = Vec::from_iter(
        FIXED_COLUMNS
            .into_iter()
            .chain(edge_keys.names.iter().map(String::as_str))
            .chain([RELATION_COLUMN])
            .map(str::to_owned),
    );
    let open_graphs = vec![(xml.depth, graph.get("edgedefault") != Some("undirected"))];
    let is_requested = |key: &str| super::attributes::list_requested_names(options).any(|name| name == key);
    let property_keys = (node_keys.names.iter().enumerate())
        .filter(|&(index, key)| !node_columns.contains(&Some(index)) || is_requested(key))
        .map(|(index, key)| (index, key.as_str().into()))
        .collect();
    let rows = GraphMl {
        property_keys,
        properties: Vec::new(),
        xml,
        relation_attribute: edge_keys.names.iter().position(|name| name == "labelE"),
        uses_labels_attribute: *node_type == Column::Auto,
        uses_drawn_labels: *name == Column::Auto,
        node_keys,
        edge_keys,
        node_columns,
        open_graphs,
        open_elements: Vec::new(),
        nodes: VecDeque::new(),
    };
    let table = Table::with_columns("GraphML", &columns, rows)?;
    Ok(Table { metadata: FileMetadata { has_node_rows: true, has_optional_weights: true, ..table.metadata }, ..table })
}

fn require_attribute<'t>(tag: &'t Tag, attribute: &str, xml: &Xml) -> ParseResult<&'t str> {
    let create_error = || ReadErrorKind::malformed(format!("<{}> has no {attribute}", tag.name)).at_line(xml.line());
    tag.get(attribute).filter(|value| !value.is_empty()).ok_or_else(create_error)
}

/// A node or an edge whose end tag has not been read yet.
struct Element {
    tag: Tag,
    depth: usize,
    line: u64,
    values: Vec<String>,
    /// The text that yEd draws on a node.
    drawn_label: String,
}

struct GraphMl<'a> {
    /// The index and name of each node key that is a property.
    property_keys: Vec<(usize, std::sync::Arc<str>)>,
    properties: Vec<NodeProperty>,
    xml: Xml<'a>,
    node_keys: AttributeKeys,
    edge_keys: AttributeKeys,
    /// The attributes that give a node's type and display name.
    node_columns: [Option<usize>; 2],
    /// The attribute in which TinkerPop 3 writes an edge's relation.
    relation_attribute: Option<usize>,
    /// Whether the XML attribute `labels`, which Neo4j writes, gives the type of a node that has no other.
    uses_labels_attribute: bool,
    /// Whether the text that yEd draws on a node is its display name.
    uses_drawn_labels: bool,
    /// The depth of each enclosing graph, and whether its edges are directed by default.
    open_graphs: Vec<(usize, bool)>,
    /// A stack, because nodes can contain nested graphs, which are merged into the outer graph.
    open_elements: Vec<Element>,
    /// Buffered until the edges are read, because the column roles are inferred from the first rows.
    nodes: VecDeque<Record>,
}

/// Reads the element that was just opened, and returns the text of its first `<y:NodeLabel>` that has any.
fn read_drawn_label(xml: &mut Xml) -> ParseResult<String> {
    let depth = xml.depth;
    let mut label = String::new();
    while xml.depth >= depth {
        if matches!(xml.next()?, Token::Open(tag) if tag.name == "NodeLabel") && label.is_empty() {
            label = xml.read_text()?;
        }
    }
    Ok(label)
}

impl GraphMl<'_> {
    fn is_directed_by_default(&self) -> bool {
        self.open_graphs.last().is_none_or(|&(_, directed)| directed)
    }

    fn start_element(&mut self, tag: Tag) -> ParseResult<()> {
        let get_keys = |element: &str| if element == "node" { &self.node_keys } else { &self.edge_keys };
        let depth = self.xml.depth;
        let line = self.xml.line();
        match &*tag.name {
            "graph" => {
                let directed =
                    tag.get("edgedefault").map_or(self.is_directed_by_default(), |value| value != "undirected");
                self.open_graphs.push((depth, directed));
            }
            "node" | "edge" => {
                let values = get_keys(&tag.name).defaults.clone();
                self.open_elements.push(Element { values, drawn_label: String::new(), tag, depth, line });
            }
            "data" => {
                let element = self.open_elements.last_mut().filter(|element| element.depth + 1 == depth);
                let index =
                    element.as_ref().and_then(|element| get_keys(&element.tag.name).index_by_id.get(tag.get("key")?));
                match (element, index) {
                    (Some(element), Some(&index)) => element.values[index] = self.xml.read_text()?,
                    // The graphics of a node contain its drawn label.
                    (Some(element), None) if element.tag.name == "node" && element.drawn_label.is_empty() => {
                        element.drawn_label = read_drawn_label(&mut self.xml)?
                    }
                    _ => drop(self.xml.read_text()?),
                }
            }
            "hyperedge" => {
                return Err(
                    ReadErrorKind::malformed("a <hyperedge> is not a pair; list its pairs as edges").at_line(line)
                );
            }
            _ => {}
        }
        Ok(())
    }
}

impl RowSource for GraphMl<'_> {
    fn take_node_properties(&mut self) -> Vec<NodeProperty> {
        std::mem::take(&mut self.properties)
    }

    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        loop {
            match self.xml.next()? {
                Token::Open(tag) => self.start_element(tag)?,
                Token::Text(_) => {}
                Token::End => return Ok(self.nodes.pop_front().map(|node| *record = node).is_some()),
                Token::Close => {
                    self.open_graphs.pop_if(|(depth, _)| *depth > self.xml.depth);
                    let Some(Element { tag, line, values, drawn_label, .. }) =
                        self.open_elements.pop_if(|element| element.depth > self.xml.depth)
                    else {
                        continue;
                    };
                    if tag.name == "node" {
                        let [type_column, name_column] = self.node_columns;
                        let node_type = match type_column {
                            Some(column) => select_primary_type(&self.node_keys.names[column], &values[column]),
                            None => tag
                                .get("labels")
                                .filter(|_| self.uses_labels_attribute)
                                .map_or("", |labels| select_primary_type("labels", labels)),
                        };
                        let name = if self.uses_drawn_labels && !drawn_label.is_empty() {
                            &drawn_label
                        } else {
                            name_column.map_or("", |column| &values[column])
                        };
                        record.fill(line, [require_attribute(&tag, "id", &self.xml)?, "", "", node_type, name]);
                        self.nodes.push_back(record.clone());
                        for (index, key) in self.property_keys.iter().filter(|(index, _)| !values[*index].is_empty()) {
                            let (node, value) = (record.get(0).to_owned(), values[*index].clone());
                            self.properties.push(NodeProperty { node, key: key.clone(), value });
                        }
                        continue;
                    }
                    let directed = tag
                        .get("directed")
                        .map_or(self.is_directed_by_default(), |value| ["true", "1"].contains(&value));
                    let source = require_attribute(&tag, "source", &self.xml)?;
                    let target = require_attribute(&tag, "target", &self.xml)?;
                    let fixed_cells = [source, target, if directed { "directed" } else { "undirected" }, "", ""];
                    let relation = self.relation_attribute.map(|index| &*values[index]).or(tag.get("label"));
                    let cells = fixed_cells.into_iter().chain(values.iter().map(String::as_str));
                    record.fill(line, cells.chain([relation.unwrap_or_default()]));
                    return Ok(true);
                }
            }
        }
    }
}
