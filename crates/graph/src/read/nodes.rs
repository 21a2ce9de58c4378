//! Node files: isolated nodes, types, display names and the cells of attributes.

use std::{
    collections::{HashSet, VecDeque},
    fs::File,
    path::Path,
};

use super::{
    ReadErrorKind, ReadOptions,
    attributes::{self, CellTable, NodeCells},
    column_names,
    error::{ParseError, ParseResult, format_count, quote_cell},
    limits,
    opened_source::OpenedSource,
    records::Record,
    roles::{self, ColumnPicker, assign_if_auto},
    table::{Content, Table},
};
use crate::{Endpoint, GraphBuilder, Hint, Message, NodeId, Schema, TypeId, message};

const ENDPOINTS: [Endpoint; 2] = [Endpoint::Source, Endpoint::Target];

/// Adds the nodes of `path` to `builder`, which already has its edges, and returns a summary of the file.
pub(super) fn read_node_file(
    path: &Path,
    builder: &mut GraphBuilder,
    node_cells: &mut NodeCells,
    options: &ReadOptions,
    notes: &mut Vec<Message>,
) -> ParseResult<String> {
    let name = path.display().to_string();
    let input = File::open(path).map_err(Into::into);
    input
        .and_then(|mut file| add_nodes(OpenedSource::Bytes(&mut file), &name, builder, node_cells, options, notes))
        .map_err(|error| error.with_file(&name))
}

struct NodeRoles {
    id: usize,
    node_type: Option<usize>,
    name: Option<usize>,
    /// With separate ids, the column of the edge list that each node belongs to.
    column: Option<usize>,
    /// With separate ids, the column of the edge list after which the id column is named, as `movieId` is.
    endpoint: Option<Endpoint>,
    /// The result of [`find_one_sided_columns`].
    one_sided_columns: Vec<(usize, Endpoint)>,
}

/// With separate ids, returns each column of `table` whose attribute in `schema` only the sources or only the targets
/// have, with that endpoint.
fn find_one_sided_columns(table: &Table, schema: &Schema) -> Vec<(usize, Endpoint)> {
    let find_column_endpoint = |header: &str| {
        let attribute =
            schema.attributes.iter().find(|attribute| attributes::is_attribute_header(header, attribute.name()))?;
        let nodes = (0..schema.node_count() as u32).map(NodeId).filter(|&node| attribute.values().has_value(node));
        find_common_endpoint(nodes.filter_map(|node| schema.column(node)))
    };
    let headers = table.header.iter().filter(|_| schema.has_separate_ids()).flatten();
    headers.enumerate().filter_map(|(column, header)| Some((column, find_column_endpoint(header)?))).collect()
}

/// Returns the first of `endpoints`, if all are equal.
fn find_common_endpoint(mut endpoints: impl Iterator<Item = Endpoint>) -> Option<Endpoint> {
    endpoints.next().filter(|&first| endpoints.all(|other| other == first))
}

/// Returns the column of the edge list, which must have separate ids, whose node type `name` denotes.
fn find_endpoint(schema: &Schema, name: &str) -> Option<Endpoint> {
    let to_key = |name: &str| {
        let key = column_names::normalise(name);
        key.strip_suffix("id").unwrap_or(&key).to_owned()
    };
    ENDPOINTS.into_iter().find(|&endpoint| to_key(schema.type_name(TypeId(endpoint as u32))) == to_key(name))
}

impl NodeRoles {
    fn infer(table: &Table, schema: &Schema, options: &ReadOptions) -> ParseResult<Self> {
        let mut picker = ColumnPicker::new(table);
        let mut id = picker.take_explicit(&options.node_id, Hint::NODE_ID)?;
        let mut node_type = picker.take_explicit(&options.node_type, Hint::NODE_TYPE)?;
        let mut name = picker.take_explicit(&options.node_name, Hint::NODE_NAME)?;
        // The edges may use names although the node file also has numeric ids, so the id column must match the edges.
        let is_known_node = |cell: &&str| ENDPOINTS.iter().any(|&endpoint| schema.find_node(cell, endpoint).is_some());
        let count_matches =
            |column: usize| table.sample_cells(column).filter(is_known_node).collect::<HashSet<_>>().len();
        // A column whose header declares an attribute type has no other role.
        let is_untyped =
            |column: usize| !table.header.as_ref().is_some_and(|header| attributes::has_declared_type(&header[column]));
        let get_endpoint = |column: usize| {
            find_endpoint(schema, table.header.as_ref().filter(|_| schema.has_separate_ids())?.get(column)?)
        };
        let has_generic_id = picker.keys.iter().any(|key| key == "id");
        id = id.or_else(|| {
            picker.take_first(|column| !has_generic_id && get_endpoint(column).is_some() && count_matches(column) > 0)
        });
        id = id.or_else(|| {
            picker.take_by_name(column_names::NODE_ID, |column| is_untyped(column) && count_matches(column) > 0)
        });
        // Every node may be new to an earlier graph, and then a column such as `age` could match its ids by chance.
        let is_expected = |column: usize| {
            let mut attributes = options.expected_attributes.iter().flatten();
            table.header.as_ref().is_some_and(|header| attributes.any(|attribute| attribute.name() == header[column]))
        };
        let has_name_in = |names: &[&str]| Vec::from_iter(picker.keys.iter().map(|key| names.contains(&&**key)));
        let [is_id_name, is_display_name] = [column_names::NODE_ID, column_names::NODE_NAME].map(has_name_in);
        let prefers_named_id = options.expected_attributes.is_some() && is_id_name.contains(&true);
        let may_be_id = |column: usize| {
            is_untyped(column) && !is_expected(column) && (!prefers_named_id || is_display_name[column])
        };
        id = id.or_else(|| {
            let best_column = picker
                .free_columns()
                .filter(|&column| may_be_id(column))
                .max_by_key(|&column| (count_matches(column), std::cmp::Reverse(column)));
            let min_count = if options.expected_attributes.is_some() { table.sample.len().div_ceil(2) } else { 1 };
            picker.take(best_column.filter(|&column| count_matches(column) >= min_count)?)
        });
        id = id
            .or_else(|| picker.take_by_name(column_names::NODE_ID, is_untyped))
            .or_else(|| picker.take_first(may_be_id))
            .or_else(|| picker.take_first(|_| true));
        let id = id.ok_or_else(|| {
            ReadErrorKind::ambiguous(message!["no unassigned column remains for the ids; set it with ", Hint::NODE_ID])
        })?;
        if table.header.is_some() {
            assign_if_auto(&mut node_type, &options.node_type, || {
                picker.take_by_name(column_names::NODE_TYPE, is_untyped)
            });
            assign_if_auto(&mut name, &options.node_name, || picker.take_by_name(column_names::NODE_NAME, is_untyped));
        } else if table.width <= attributes::MIN_RUN_LENGTH {
            // A wider table without a header is a feature matrix, whose columns are all attributes.
            let is_categorical = |column: usize| {
                2 * table.sample_cells(column).collect::<HashSet<_>>().len() <= table.sample.len().min(200)
            };
            assign_if_auto(&mut node_type, &options.node_type, || picker.take_first(is_categorical));
            assign_if_auto(&mut name, &options.node_name, || picker.take_first(|column| !is_categorical(column)));
        }
        Ok(Self {
            id,
            node_type,
            name,
            endpoint: get_endpoint(id),
            one_sided_columns: find_one_sided_columns(table, schema),
            column: picker.take_by_name(&["column"], |column| schema.has_separate_ids() && is_untyped(column)),
        })
    }

    /// Returns whether `record` has a value in `column`, other than its id.
    fn is_filled(&self, record: &Record, column: usize) -> bool {
        column != self.id && !attributes::is_missing_marker(record.get(column).trim_ascii())
    }

    fn create_endpoint_error(&self, record: &Record) -> ParseError {
        ReadErrorKind::ambiguous(format!(
            "sources and targets have separate ids, and {} could be either; name the id column as in the edge list, \
             or add a column named `column` with the values source and target",
            quote_cell(record.get(self.id))
        ))
        .at_line(record.line)
    }

    /// Returns the edge list column that the node of `record` belongs to, or `None` if its id is in neither.
    fn infer_endpoint(&self, record: &Record, schema: &Schema) -> ParseResult<Option<Endpoint>> {
        if !schema.has_separate_ids() {
            return Ok(Some(Endpoint::Source));
        }
        let declared_endpoint = match self.column {
            Some(column) => {
                ["source", "target"].iter().position(|&name| name == record.get(column)).map(|index| ENDPOINTS[index])
            }
            None => self.node_type.and_then(|column| find_endpoint(schema, record.get(column))).or(self.endpoint),
        };
        // A model's attributes take precedence over the id, because a new item may have the same id as a known user.
        let filled_columns = self.one_sided_columns.iter().filter(|&&(column, _)| self.is_filled(record, column));
        let endpoint =
            declared_endpoint.or_else(|| find_common_endpoint(filled_columns.map(|&(_, endpoint)| endpoint)));
        match (endpoint, ENDPOINTS.map(|endpoint| schema.find_node(record.get(self.id), endpoint))) {
            (Some(endpoint), _) => Ok(Some(endpoint)),
            (None, [Some(_), None]) => Ok(Some(Endpoint::Source)),
            (None, [None, Some(_)]) => Ok(Some(Endpoint::Target)),
            (None, [None, None]) => Ok(None),
            (None, [Some(_), Some(_)]) => Err(self.create_endpoint_error(record)),
        }
    }
}

/// Reads the rows of a node file, each with the edge list column that its node belongs to.
struct RowReader<'a> {
    roles: &'a NodeRoles,
    /// With separate ids, whether a source and whether a target has filled each column.
    is_filled_by: Vec<[bool; 2]>,
    /// The rows whose endpoint depends on `is_filled_by`. They are returned last.
    deferred_records: VecDeque<Record>,
    is_table_exhausted: bool,
}

impl<'a> RowReader<'a> {
    fn new(roles: &'a NodeRoles, table: &Table, schema: &Schema) -> Self {
        let is_filled_by = vec![[false; 2]; if schema.has_separate_ids() { table.width } else { 0 }];
        Self { roles, is_filled_by, deferred_records: VecDeque::new(), is_table_exhausted: false }
    }

    /// Reads the next row into `record` and returns its endpoint, or `None` after the last row.
    fn read_row(&mut self, table: &mut Table, record: &mut Record, schema: &Schema) -> ParseResult<Option<Endpoint>> {
        while !self.is_table_exhausted && table.next(record)? {
            if let Some(endpoint) = self.roles.infer_endpoint(record, schema)? {
                for (column, is_filled_by) in self.is_filled_by.iter_mut().enumerate() {
                    is_filled_by[endpoint as usize] |= self.roles.is_filled(record, column);
                }
                return Ok(Some(endpoint));
            } else if record.get(self.roles.id).is_empty() {
                // The caller reports the missing id.
                return Ok(Some(Endpoint::Source));
            }
            self.deferred_records.push_back(record.clone());
        }
        self.is_table_exhausted = true;
        let Some(deferred_record) = self.deferred_records.pop_front() else { return Ok(None) };
        *record = deferred_record;
        let fills_columns = |&endpoint: &Endpoint| {
            let mut columns = self.is_filled_by.iter().enumerate();
            columns
                .all(|(column, is_filled_by)| is_filled_by[endpoint as usize] || !self.roles.is_filled(record, column))
        };
        let endpoint = find_common_endpoint(ENDPOINTS.into_iter().filter(fills_columns));
        endpoint.map(Some).ok_or_else(|| self.roles.create_endpoint_error(record))
    }
}

pub(super) fn add_nodes(
    input: OpenedSource,
    file: &str,
    builder: &mut GraphBuilder,
    node_cells: &mut NodeCells,
    options: &ReadOptions,
    notes: &mut Vec<Message>,
) -> ParseResult<String> {
    // The format options apply to the edge list, and the node file may have another format.
    let node_options = ReadOptions { format: None, delimiter: None, skip_rows: 0, header: None, ..options.clone() };
    let frame = if let OpenedSource::Frame(frame) = input { Some(frame) } else { None };
    let mut table = input.into_table(file, Content::Nodes(builder.schema()), &node_options)?;
    if table.width == 0 {
        return Err(ReadErrorKind::Empty("the node file has no nodes").into());
    }
    let roles = NodeRoles::infer(&table, builder.schema(), options)?;
    // With separate ids, the id column may mix two id types.
    frame
        .filter(|_| !builder.schema().has_separate_ids())
        .map_or(Ok(()), |frame| frame.validate_id_column(roles.id))?;
    let edge_node_count = builder.schema().node_count();
    let mut is_listed = vec![false; edge_node_count];
    let role_columns = [Some(roles.id), roles.node_type, roles.name, roles.column];
    let mut cells = CellTable::from_header(file, &table, &role_columns, options);
    cells.set_default_types(|column| frame?.get_attribute_type(column));
    let mut record = Record::default();
    let mut reader = RowReader::new(&roles, &table, builder.schema());
    while let Some(endpoint) = reader.read_row(&mut table, &mut record, builder.schema())? {
        let id = record.get(roles.id);
        if let Some(frame) = frame.filter(|_| id.is_empty()) {
            return Err(frame.create_missing_value_error("id", record.line, roles.id));
        } else if id.is_empty() {
            return Err(ReadErrorKind::malformed(format!("the id is missing: column {} is empty", roles.id + 1))
                .at_line(record.line));
        }
        let node = builder.add_node_at(id, endpoint);
        if node.index() == limits::MAX_NODES {
            return Err(ReadErrorKind::TooLarge { unit: "nodes", limit: limits::MAX_NODES }.at_line(record.line));
        }
        is_listed.resize(builder.schema().node_count(), false);
        let is_duplicate = std::mem::replace(&mut is_listed[node.index()], true);
        let get_cell = |column: Option<usize>| column.map(|column| record.get(column)).filter(|cell| !cell.is_empty());
        if let Some(node_type) = roles.node_type.and_then(|column| table.get_node_type(&record, column)) {
            if is_duplicate && get_type_name(builder.schema(), node).is_some_and(|earlier| earlier != node_type) {
                let message = message![
                    quote_cell(id),
                    " is listed again with another type; if sources and targets have separate ids, use ",
                    Hint::BIPARTITE
                ];
                return Err(ReadErrorKind::ambiguous(message).at_line(record.line));
            }
            builder.set_type(node, node_type);
        }
        if let Some(name) = get_cell(roles.name) {
            builder.set_display_name(node, name);
        }
        cells.push_row(node, &record);
    }
    notes.extend(table.source.notes().into_iter().map(|note| message![file, ": ", note]));
    let unlisted_count = is_listed[..edge_node_count].iter().filter(|&&is_listed| !is_listed).count();
    // A file for an earlier graph need only list the nodes that are new or have changed.
    if unlisted_count > 0
        && options.expected_attributes.is_none()
        && (roles.node_type.is_some() || roles.name.is_some() || cells.has_columns())
    {
        notes.push(message![
            format!(
                "{unlisted_count} of the {} in the edges cannot be found in {file}; ",
                format_count(edge_node_count, "node")
            ),
            Hint::NODE_ID,
            " sets its id column"
        ]);
    }
    node_cells.push_table(cells);
    let columns = roles::describe(&table, &[("id", Some(roles.id)), ("type", roles.node_type), ("name", roles.name)]);
    Ok(format!("nodes from {file} ({}; {columns})", table.format))
}

fn get_type_name(schema: &Schema, node: NodeId) -> Option<&str> {
    schema.node_type(node).map(|id| schema.type_name(id))
}
