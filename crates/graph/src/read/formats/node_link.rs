//! A list of nodes and a list of edges that refer to them, as GML, GEXF, Pajek and JSON have, and its conversion to a
//! table: a row for each edge, and then a row for each node.

use std::{collections::HashSet, sync::Arc};

use super::sparse_table::{SparseTable, validate_key};
use crate::{
    Message, UnknownNameError,
    interner::Interner,
    read::{
        Column, ReadErrorKind, ReadOptions, column_names,
        error::{ParseResult, format_count, quote_cell},
        node_properties::{NodeProperty, append_item},
        records::Record,
        table::{Content, FileMetadata, RowSource, Table},
    },
};

/// The columns that precede the edge attributes.
const FIXED_COLUMNS: [&str; 5] = ["source", "target", "direction", "source_type", "source_name"];

/// A graph as its file lists it.
pub(in crate::read) struct NodeLinkGraph {
    format: &'static str,
    pub(super) nodes: SparseTable,
    pub(super) edges: SparseTable,
    /// The edge keys of the source and the target.
    pub(super) endpoint_keys: [String; 2],
    /// The node key by which edges refer to nodes. `None` means the node's index.
    pub(super) id_key: Option<&'static str>,
    /// For formats whose ids are only references: the node keys that may name the nodes, if their values are distinct.
    /// If there are none, the ids are the names, and an edge may have a node that is not listed.
    pub(super) name_keys: &'static [&'static str],
    /// The direction of all edges, if the file declares one.
    pub(super) directed: Option<bool>,
    /// The direction of each edge, or empty if the format has no direction per edge.
    pub(super) edge_directions: Vec<bool>,
    pub(super) notes: Vec<Message>,
}

impl NodeLinkGraph {
    pub(super) fn new(format: &'static str, name_keys: &'static [&'static str]) -> Self {
        Self {
            format,
            nodes: SparseTable::default(),
            edges: SparseTable::default(),
            endpoint_keys: ["source", "target"].map(str::to_owned),
            id_key: Some("id"),
            name_keys,
            directed: None,
            edge_directions: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn into_table(mut self, content: Content, options: &ReadOptions) -> ParseResult<Table<'static>> {
        self.edges.validate_density()?;
        let mut ids = self.collect_ids()?;
        let endpoints = self.resolve_endpoints(&mut ids)?;
        let (names, name_column) = self.choose_names(ids)?;
        let id_columns = [self.id_key.and_then(|key| self.nodes.find_column(key)), name_column];
        if matches!(content, Content::Nodes(_)) {
            return self.create_node_table(&names, id_columns);
        }

        // If there is a node file, the node options apply to that file instead.
        let [type_option, name_option] = [&options.node_type, &options.node_name]
            .map(|option| if options.nodes.is_some() { &Column::Auto } else { option });
        let display_name_keys = if name_column.is_some() { &[] } else { column_names::NODE_NAME };
        let node_columns = [
            self.select_node_column(type_option, column_names::NODE_TYPE)?,
            self.select_node_column(name_option, display_name_keys)?,
        ];
        let attributes = self.list_edge_attributes(content, options);
        let attribute_names = attributes.iter().map(|attribute| attribute.name.clone());
        let header = Vec::from_iter(FIXED_COLUMNS.map(str::to_owned).into_iter().chain(attribute_names));
        let mirrored_edges = self.direct_mixed_relations();
        let (format, directed) = (self.format, self.directed);
        let rows = NodeLinkRows {
            graph: self,
            names,
            endpoints,
            mirrored_edges,
            attributes,
            id_columns,
            node_columns,
            next_row: 0,
            values: Vec::new(),
        };
        let table = Table::with_columns(format, &header, rows)?;
        Ok(Table { metadata: FileMetadata { directed, has_node_rows: true, ..table.metadata }, ..table })
    }

    /// Returns the id of each node, indexed by its row.
    fn collect_ids(&self) -> ParseResult<Interner> {
        let column = self.id_key.and_then(|key| self.nodes.find_column(key));
        let mut ids = Interner::default();
        for row in 0..self.nodes.row_count() {
            let id = if self.id_key.is_some() { self.nodes.get(row, column) } else { &row.to_string() };
            let line = self.nodes.get_line(row);
            if id.is_empty() {
                let message = format!("the node has no {}", self.id_key.unwrap_or_default());
                return Err(ReadErrorKind::malformed(message).at_line(line));
            } else if ids.insert(id) as usize != row {
                return Err(ReadErrorKind::malformed(format!("two nodes have the id {}", quote_cell(id))).at_line(line));
            }
        }
        Ok(ids)
    }

    /// Returns the indices in `ids` of each edge's nodes, and adds those that are not listed if the format allows it.
    fn resolve_endpoints(&mut self, ids: &mut Interner) -> ParseResult<Vec<[u32; 2]>> {
        let columns = self.endpoint_keys.each_ref().map(|key| self.edges.find_column(key));
        let mut resolve_endpoint = |row: usize, endpoint: usize| {
            let role = FIXED_COLUMNS[endpoint];
            let message = match (self.edges.get(row, columns[endpoint]), self.name_keys) {
                ("", _) => format!("the edge has no {role}"),
                (id, []) => return Ok(ids.insert(id)),
                (id, _) => match ids.find(id) {
                    Some(node) => return Ok(node),
                    None => format!("the edge's {role} {} is not a listed node", quote_cell(id)),
                },
            };
            Err(ReadErrorKind::malformed(message).at_line(self.edges.get_line(row)))
        };
        let endpoints = (0..self.edges.row_count())
            .map(|row| Ok([resolve_endpoint(row, 0)?, resolve_endpoint(row, 1)?]))
            .collect::<ParseResult<_>>()?;
        let listed_count = self.nodes.row_count();
        if 0 < listed_count && listed_count < ids.len() {
            let nodes = format_count(ids.len() - listed_count, "node");
            let first_id = quote_cell(ids.name(listed_count as u32));
            self.notes.push(format!("{nodes} in the edges but not in the list of nodes, first {first_id}").into());
        }
        Ok(endpoints)
    }

    /// Returns the name of each node, and the column that has them unless they are the ids.
    fn choose_names(&mut self, ids: Interner) -> ParseResult<(Interner, Option<usize>)> {
        let mut rejected_key = None;
        for (key, column) in self.name_keys.iter().filter_map(|key| Some((key, self.nodes.find_column(key)?))) {
            let mut names = Interner::default();
            for row in 0..self.nodes.row_count() {
                let name = self.nodes.get(row, Some(column));
                validate_key(name, self.nodes.get_line(row))?;
                if name.is_empty() || names.insert(name) as usize != row {
                    rejected_key.get_or_insert((key, row));
                    break;
                }
            }
            if names.len() == ids.len() {
                return Ok((names, Some(column)));
            }
        }
        self.notes.extend(rejected_key.map(|(key, row)| {
            let line = self.nodes.get_line(row);
            format!("the nodes are named by their numbers, because the {key} on line {line} is missing or repeated")
                .into()
        }));
        Ok((ids, None))
    }

    /// Returns the table of a node file: each node's name as its id, and its other keys.
    fn create_node_table(&self, names: &Interner, id_columns: [Option<usize>; 2]) -> ParseResult<Table<'static>> {
        let keys = self.nodes.list_keys();
        let mut table = SparseTable::default();
        for row in 0..self.nodes.row_count() {
            table.start_row(self.nodes.get_line(row))?;
            table.push("id", names.name(row as u32))?;
            let mut cells =
                self.nodes.iter_cells(row).filter(|cell| !id_columns.contains(&Some(cell.0)) && keys[cell.0] != "id");
            cells.try_for_each(|(column, value)| table.push(&keys[column], value))?;
        }
        table.into_table(self.format, true)
    }

    fn select_node_column(&self, option: &Column, default_names: &[&str]) -> Result<Option<usize>, UnknownNameError> {
        let keys = self.nodes.list_keys();
        let find_by_name = |name: &str| keys.iter().position(|key| column_names::normalise(key) == name);
        let name = match option {
            Column::Auto => return Ok(default_names.iter().find_map(|name| find_by_name(name))),
            Column::Absent => return Ok(None),
            Column::Name(name) => name.clone(),
            Column::Number(number) => number.to_string(),
        };
        let create_error =
            || UnknownNameError::with_suggestion("node attribute", &name, keys.iter().map(String::as_str));
        find_by_name(&column_names::normalise(&name)).map(Some).ok_or_else(create_error)
    }

    fn list_edge_attributes(&self, content: Content, options: &ReadOptions) -> Vec<EdgeAttribute> {
        let keys = self.edges.list_keys();
        let has_name = |option: &Column, key: &str| matches!(option, Column::Name(name) if column_names::normalise(name) == column_names::normalise(key));
        let is_weight = |key: &str| {
            has_name(&options.weight, key) || column_names::WEIGHT.contains(&&*column_names::normalise(key))
        };
        let has_weights = |column| {
            let mut values = (0..self.edges.row_count()).map(|row| self.edges.get(row, Some(column)));
            values.all(|value| value.is_empty() || value.parse::<f32>().is_ok_and(|number| number >= 0.0))
        };
        let role_options = [&options.relation, &options.weight, &options.time, &options.label];
        let attributes = keys.iter().enumerate().filter(|(_, key)| !self.endpoint_keys.contains(key));
        let attributes = attributes.map(|(column, key)| {
            let name = match &*column_names::normalise(key) {
                _ if role_options.iter().any(|option| has_name(option, key)) => key.clone(),
                // D3 and Newman's GML files have their weights under this key.
                "value" if !keys.iter().any(|key| is_weight(key)) && has_weights(column) => format!("weight ({key})"),
                // A listed edge is an edge, whatever its caption or its y coordinate is.
                name if matches!(content, Content::Edges) && column_names::LABEL.contains(&name) => {
                    format!("attribute ({key})")
                }
                _ => key.clone(),
            };
            // The default edge weight is 1, as in NetworkX, Gephi and Pajek.
            EdgeAttribute { column, default: if is_weight(&name) { "1" } else { "" }, name }
        });
        attributes.collect()
    }

    /// Makes directed the undirected edges of each relation that also has directed edges, and returns their rows, which
    /// must be added in the opposite direction too.
    fn direct_mixed_relations(&mut self) -> Vec<usize> {
        let column = self.edges.find_column("relation");
        let (directed_rows, mut rows): (Vec<usize>, _) =
            (0..self.edge_directions.len()).partition(|&row| self.edge_directions[row]);
        let directed_relations =
            HashSet::<&str>::from_iter(directed_rows.iter().map(|&row| self.edges.get(row, column)));
        rows.retain(|&row| directed_relations.contains(self.edges.get(row, column)));
        rows.iter().for_each(|&row| self.edge_directions[row] = true);
        if !rows.is_empty() {
            let edges = format_count(rows.len(), "undirected edge");
            self.notes.push(format!("{edges} among directed ones read in both directions").into());
        }
        rows
    }
}

/// A column of the table after the fixed ones.
struct EdgeAttribute {
    name: String,
    /// The column in the graph's edges.
    column: usize,
    default: &'static str,
}

struct NodeLinkRows {
    graph: NodeLinkGraph,
    names: Interner,
    /// The indices in `names` of each edge's nodes.
    endpoints: Vec<[u32; 2]>,
    mirrored_edges: Vec<usize>,
    attributes: Vec<EdgeAttribute>,
    /// The node columns of the id and the name.
    id_columns: [Option<usize>; 2],
    /// The node columns of the type and the display name.
    node_columns: [Option<usize>; 2],
    /// An index into the edges, followed by the nodes.
    next_row: usize,
    values: Vec<String>,
}

impl NodeLinkRows {
    fn fill_edge(&mut self, record: &mut Record, row: usize, endpoints: [u32; 2]) {
        self.graph.edges.copy_row(row, &mut self.values);
        let [source, target] = endpoints.map(|node| self.names.name(node));
        let direction = self
            .graph
            .edge_directions
            .get(row)
            .map_or("", |&directed| if directed { "directed" } else { "undirected" });
        let values = self.attributes.iter().map(|attribute| match &*self.values[attribute.column] {
            "" => attribute.default,
            value => value,
        });
        record.fill(self.graph.edges.get_line(row), [source, target, direction, "", ""].into_iter().chain(values));
    }
}

impl RowSource for NodeLinkRows {
    fn next(&mut self, record: &mut Record) -> ParseResult<bool> {
        if let Some(&endpoints) = self.endpoints.get(self.next_row) {
            self.fill_edge(record, self.next_row, endpoints);
        } else if let Some(row) = self.mirrored_edges.pop() {
            let [source, target] = self.endpoints[row];
            self.fill_edge(record, row, [target, source]);
            return Ok(true);
        } else {
            let (nodes, row) = (&self.graph.nodes, self.next_row - self.endpoints.len());
            if row == nodes.row_count() {
                return Ok(false);
            }
            let name = self.names.name(row as u32);
            let [node_type, display_name] = self.node_columns.map(|column| nodes.get(row, column));
            let display_name = if display_name == name { "" } else { display_name };
            record.fill(nodes.get_line(row), [name, "", "", node_type, display_name]);
        }
        self.next_row += 1;
        Ok(true)
    }

    fn notes(&self) -> Vec<Message> {
        self.graph.notes.clone()
    }

    fn take_node_properties(&mut self) -> Vec<NodeProperty> {
        let nodes = std::mem::take(&mut self.graph.nodes);
        let keys: Vec<Arc<str>> = nodes.list_keys().into_iter().map(Arc::from).collect();
        let is_property =
            |column| !self.id_columns.contains(&Some(column)) && !self.node_columns.contains(&Some(column));
        let mut properties = Vec::new();
        for row in 0..nodes.row_count() {
            let mut cells = Vec::from_iter(nodes.iter_cells(row).filter(|cell| is_property(cell.0)));
            cells.sort_by_key(|cell| cell.0);
            for items in cells.chunk_by(|left, right| left.0 == right.0) {
                let mut value = String::new();
                items.iter().for_each(|item| append_item(&mut value, item.1));
                let node = self.names.name(row as u32).to_owned();
                properties.push(NodeProperty { node, key: keys[items[0].0].clone(), value });
            }
        }
        properties
    }
}
