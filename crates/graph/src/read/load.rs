//! Loading of a table's rows into a graph builder.

use rayon::prelude::*;

use super::{
    Column, Direction, ReadErrorKind, ReadOptions,
    error::{ParseResult, format_count, quote_cell},
    known_exports::OtherColumns,
    limits,
    node_types::TypedIds,
    ratings,
    records::Record,
    roles::ColumnRoles,
    table::Table,
    time::TimeParser,
    values::{self, WeightParser},
};
use crate::{Edge, Endpoint, GraphBuilder, Hint, Message, NodeId, Pair, RelationId, interner::Interner, message};

/// The batch size, large enough to amortise the handover to another thread.
const BATCH_BYTES: usize = 2 << 20;

const ENDPOINTS: [Endpoint; 2] = [Endpoint::Source, Endpoint::Target];

/// Adds every row to the builder, and returns the rating of each if there is a column of ratings.
pub(super) fn load_edges(
    table: &mut Table,
    roles: &ColumnRoles,
    builder: &mut GraphBuilder,
    options: &ReadOptions,
    notes: &mut Vec<Message>,
) -> ParseResult<Vec<f64>> {
    let has_only_ones = |column| table.sample_cells(column).all(|cell| cell == "1");
    let mut loader = Loader {
        builder,
        roles,
        options,
        has_node_rows: table.metadata.has_node_rows,
        may_be_labels: roles.is_inferred && options.weight == Column::Auto && roles.weight.is_some_and(has_only_ones),
        has_optional_weights: table.metadata.has_optional_weights
            || roles.export.is_some_and(|export| export.other_columns == OtherColumns::Properties),
        weights: WeightParser::new(roles.weight.into_iter().flat_map(|column| table.sample_cells(column))),
        typed_ids: (!options.shared_ids && !table.metadata.has_node_rows).then(TypedIds::default),
        empty_target_count: 0,
        first_empty_target: None,
        times: TimeParser::new(options.date_order),
        directed: Vec::new(),
        negative_count: 0,
        ratings: Vec::new(),
    };
    // One batch is parsed while the previous one is added. The input stays on this thread, and need not be `Send`.
    let mut current_batch = Vec::new();
    let mut next_batch = Vec::new();
    let mut has_more = fill_batch(&mut current_batch, table)?;
    while has_more {
        let mut add_result = Ok(());
        let fill_result = rayon::in_place_scope(|scope| {
            scope.spawn(|_| add_result = loader.add_rows(&current_batch));
            fill_batch(&mut next_batch, table)
        });
        has_more = add_result.and(fill_result)?;
        std::mem::swap(&mut current_batch, &mut next_batch);
    }
    loader.add_rows(&current_batch)?;
    notes.extend(table.source.notes());
    // Pairlink writes the column `direction` to keep a mirrored graph directed.
    let is_direction_binding = !table.metadata.has_fixed_columns
        && roles.direction.zip(table.header.as_ref()).is_some_and(|(column, header)| header[column] == "direction");
    loader.finish(table.metadata.directed.or(roles.directed), is_direction_binding, notes)
}

/// Replaces `batch` with the next rows, reusing its memory, and returns whether more rows may follow.
fn fill_batch(batch: &mut Vec<Record>, table: &mut Table) -> ParseResult<bool> {
    let mut row_count = 0;
    let mut byte_count = 0;
    let mut has_more = true;
    while has_more && byte_count < BATCH_BYTES {
        if row_count == batch.len() {
            batch.push(Record::default());
        }
        has_more = table.next(&mut batch[row_count])?;
        byte_count += batch[row_count].allocated_bytes();
        row_count += usize::from(has_more);
    }
    batch.truncate(row_count);
    Ok(has_more)
}

/// Adds rows to a builder.
struct Loader<'a> {
    builder: &'a mut GraphBuilder,
    roles: &'a ColumnRoles,
    options: &'a ReadOptions,
    has_node_rows: bool,
    /// An unnamed column that starts with thousands of ones may be labels, whose negatives come later.
    may_be_labels: bool,
    has_optional_weights: bool,
    weights: WeightParser,
    /// `None` if types do not distinguish nodes.
    typed_ids: Option<TypedIds>,
    empty_target_count: usize,
    /// The line and the source of the first row with an empty target.
    first_empty_target: Option<(u64, String)>,
    times: TimeParser,
    /// The value of the direction column, indexed by relation.
    directed: Vec<Option<bool>>,
    negative_count: usize,
    ratings: Vec<f64>,
}

impl Loader<'_> {
    /// Looks up known names in parallel, and adds new names in order, so that ids do not depend on the thread count.
    fn add_rows(&mut self, records: &[Record]) -> ParseResult<()> {
        let roles = self.roles;
        let schema = self.builder.schema();
        let mut known_ids = vec![[None; 2]; records.len()];
        let chunks =
            records.par_chunks(Interner::BATCH_SIZE / 2).zip(known_ids.par_chunks_mut(Interner::BATCH_SIZE / 2));
        let prefixes = ENDPOINTS.map(|endpoint| schema.key("", endpoint));
        chunks.for_each_init(<(Vec<_>, Vec<String>)>::default, |(names, keys), (records, known_ids)| {
            names.clear();
            names.extend(records.iter().flat_map(|record| roles.endpoints.map(|column| record.get(column))));
            if !schema.has_separate_ids() {
                return schema.keys.find_batch(names, known_ids.as_flattened_mut());
            }
            keys.resize(names.len(), String::new());
            for ((key, name), prefix) in keys.iter_mut().zip(&*names).zip(prefixes.iter().cycle()) {
                key.clear();
                key.extend([prefix, *name]);
            }
            schema.keys.find_batch(keys, known_ids.as_flattened_mut());
        });
        for (record, known_ids) in records.iter().zip(known_ids) {
            let mut resolve_node = |endpoint| {
                known_ids[endpoint as usize]
                    .map(NodeId)
                    .or_else(|| Some(self.builder.add_node_at(roles.get_endpoint_name(record, endpoint)?, endpoint)))
            };
            let nodes = [resolve_node(Endpoint::Source), resolve_node(Endpoint::Target)];
            if self.builder.schema().node_count() > limits::MAX_NODES {
                return Err(ReadErrorKind::TooLarge { unit: "nodes", limit: limits::MAX_NODES }.at_line(record.line));
            }
            self.add_row(record, nodes)?;
        }
        Ok(())
    }

    /// Returns the node that `record` denotes, which differs from `node` if that has the same id and another type.
    fn set_node_attributes(&mut self, record: &Record, mut node: NodeId, endpoint: Endpoint) -> NodeId {
        let get_cell = |column: Option<usize>| column.map(|column| record.get(column)).filter(|cell| !cell.is_empty());
        if let Some(name) = get_cell(self.roles.types[endpoint as usize]) {
            node = self.typed_ids.as_mut().map_or(node, |ids| ids.resolve_node(self.builder, node, name, endpoint));
            self.builder.set_type(node, name);
        }
        if let Some(name) = get_cell(self.roles.display_names[endpoint as usize]) {
            self.builder.set_display_name(node, name);
        }
        node
    }

    /// A node is `None` where its cell is empty.
    fn add_row(&mut self, record: &Record, mut nodes: [Option<NodeId>; 2]) -> ParseResult<()> {
        let roles = self.roles;
        let line = record.line;
        if roles.types != [None; 2] || roles.display_names != [None; 2] {
            for (node, endpoint) in nodes.iter_mut().zip(ENDPOINTS) {
                *node = node.map(|node| self.set_node_attributes(record, node, endpoint));
            }
        }
        let (source, target) = match nodes {
            [Some(source), Some(target)] => (source, target),
            _ if self.has_node_rows => return Ok(()),
            // A row that ends before the target's column may be truncated, and is an error.
            [Some(_), None] if record.len() > roles.endpoints[1] => {
                self.empty_target_count += 1;
                self.first_empty_target.get_or_insert_with(|| (line, quote_cell(record.get(roles.endpoints[0]))));
                return Ok(());
            }
            _ => return roles.require_endpoint_names(record).map(drop),
        };
        let relation = roles.relation.map_or(RelationId(0), |column| self.builder.add_relation(record.get(column)));
        let label = roles
            .label
            .map(|column| values::require_label(record.get(column), line, values::suggest_ignoring_labels))
            .transpose()?;
        if label == Some(false) {
            self.negative_count += 1;
            return Ok(());
        }
        let weight = match roles.weight.map(|column| record.get(column)) {
            None => None,
            Some("") if self.has_optional_weights => Some(1.0),
            Some(cell) => Some(self.weights.parse(cell, line)?),
        };
        self.may_be_labels &= weight == Some(0.0) || weight == Some(1.0);
        if self.may_be_labels && weight == Some(0.0) {
            self.negative_count += 1;
            return Ok(());
        }
        if let Some(column) = roles.rating {
            self.ratings.push(ratings::require_rating(record.get(column), line)?);
        }
        if let Some(column) = roles.time {
            self.times.push(record.get(column), line)?;
        }
        if let (Some(column), Direction::Auto) = (roles.direction, &self.options.direction) {
            self.record_direction(relation, record.get(column), line)?;
        }
        let edge = Edge { pair: Pair { source, target, relation }, weight, time: None };
        self.builder
            .insert_edge(edge)
            .map_err(|_| ReadErrorKind::TooLarge { unit: "edges", limit: limits::MAX_EDGES }.at_line(line))
    }

    fn record_direction(&mut self, relation: RelationId, cell: &str, line: u64) -> ParseResult<()> {
        let Some(directed) = values::parse_direction(cell) else { return Ok(()) };
        self.directed.resize(self.directed.len().max(relation.index() + 1), None);
        if self.directed[relation.index()].replace(directed) == Some(!directed) {
            let message = message![
                "directed and undirected edges are mixed in one relation; choose ",
                Hint::DIRECTED,
                " or ",
                Hint::UNDIRECTED
            ];
            return Err(ReadErrorKind::ambiguous(message).at_line(line));
        }
        Ok(())
    }

    fn finish(
        self,
        is_declared_directed: Option<bool>,
        is_direction_binding: bool,
        notes: &mut Vec<Message>,
    ) -> ParseResult<Vec<f64>> {
        self.weights.finish(notes)?;
        let (times, time_scale) = self.times.finish(notes)?;
        self.builder.schema.time_scale = (!times.is_empty()).then_some(time_scale);
        self.builder.edges.times = times;
        notes.extend(self.typed_ids.map_or(Ok(None), |ids| ids.finish(self.builder))?);
        if let Some((line, source)) = self.first_empty_target {
            if self.builder.edges.len() + self.builder.self_loops + self.negative_count == 0 {
                let message = message![
                    format!("no row has a target, so {source} would be an isolated node; check "),
                    Hint::DELIMITER,
                    " and ",
                    Hint::TARGET,
                    ", and remove any character that ends each row"
                ];
                return Err(ReadErrorKind::malformed(message).at_line(line));
            }
            let rows = format_count(self.empty_target_count, "row");
            notes.push(
                format!("{rows} with an empty target added only the source node, first {source} on line {line}").into(),
            );
        }
        if self.negative_count > 0 {
            let rows = format_count(self.negative_count, "row");
            notes.push(message![
                rows,
                " labelled 0 excluded from the edges; ",
                Hint::NO_LABEL,
                " or ",
                Hint::WEIGHT,
                " keeps them"
            ]);
        }
        if self.builder.schema().relations().is_empty() {
            self.builder.add_relation("");
        }
        let mut listed_relations = Vec::new();
        if let Direction::DirectedOnly(names) | Direction::UndirectedOnly(names) = &self.options.direction {
            listed_relations =
                names.iter().map(|name| self.builder.schema().relation(name)).collect::<Result<_, _>>()?;
        }
        for relation in self.builder.schema().relation_ids() {
            let file_direction = self.directed.get(relation.index()).copied().flatten().or(is_declared_directed);
            let directed = match self.options.direction {
                Direction::Auto => file_direction.unwrap_or(self.builder.schema().is_directed(relation)),
                Direction::Directed => true,
                Direction::Undirected => false,
                Direction::DirectedOnly(_) => listed_relations.contains(&relation),
                Direction::UndirectedOnly(_) => !listed_relations.contains(&relation),
            };
            self.builder.set_directed(relation, directed);
        }
        if self.options.direction == Direction::Auto
            && !is_direction_binding
            && self.builder.schema().has_directed_relations()
            && self.builder.edges.is_mirrored()
            && ratings::are_mirrored(&self.builder.edges, &self.ratings)
        {
            self.builder.schema().relation_ids().for_each(|relation| self.builder.set_directed(relation, false));
            notes.push(message![
                "every edge is listed in both directions, so the graph is read as undirected; ",
                Hint::DIRECTED,
                " keeps both"
            ]);
        }
        Ok(self.ratings)
    }
}
