//! Writers of graphs and pairs as TSV that the module `read` and pandas read back unchanged.
//!
//! ```
//! let graph = pairlink_graph::Graph::from_edges([("ann", "bob"), ("#tag", "bob")])?;
//! let mut text = Vec::new();
//! pairlink_graph::write::write_edges(&mut text, &graph)?;
//! assert_eq!(String::from_utf8(text)?, "source\ttarget\nann\tbob\nbob\t\"#tag\"\n");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::io::{self, BufWriter, Write};

use crate::{Endpoint, Graph, LabelledPairs, Pair, Schema, TypeId, spreadsheet::escape_formula};

/// Writes rows of tab-separated cells, and quotes those that would not otherwise read back unchanged. The output is
/// buffered, so call [`finish`](Self::finish) to detect a failed write.
#[derive(Debug)]
pub struct TsvWriter<W: Write> {
    output: BufWriter<W>,
    line: String,
    header: Option<String>,
}

impl<W: Write> TsvWriter<W> {
    /// Creates a writer whose first row is the header.
    pub fn new(output: W) -> Self {
        Self { output: BufWriter::with_capacity(1 << 16, output), line: String::new(), header: None }
    }

    /// Writes one row.
    ///
    /// # Errors
    ///
    /// Returns the I/O errors of the output.
    pub fn write_row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        self.line.clear();
        for (column_index, cell) in cells.into_iter().enumerate() {
            let cell = cell.as_ref();
            if column_index > 0 {
                self.line.push('\t');
            }
            let needs_quotes = cell.starts_with(['#', '%', '\u{feff}'])
                || cell.trim().len() != cell.len()
                || cell.bytes().any(|byte| byte == b'"' || byte.is_ascii_control())
                || (column_index == 0 && cell.is_empty());
            if needs_quotes {
                self.line.extend(["\"", &cell.replace('"', "\"\""), "\""]);
            } else {
                self.line.push_str(cell);
            }
        }
        match &self.header {
            None => self.header = Some(self.line.clone()),
            // Unquoted, this row would be read as the repeated header of a concatenated file.
            Some(header) if *header == self.line && !header.starts_with('"') => {
                self.line.insert(header.find('\t').unwrap_or(header.len()), '"');
                self.line.insert(0, '"');
            }
            Some(_) => {}
        }
        self.line.push('\n');
        self.output.write_all(self.line.as_bytes())
    }

    /// Flushes the buffer.
    ///
    /// # Errors
    ///
    /// Returns the I/O errors of the output.
    pub fn finish(mut self) -> io::Result<()> {
        self.output.flush()
    }
}

/// A destination for the rows of [`write_edge_rows`], [`write_labelled_pair_rows`] and [`write_node_rows`], such as a data frame.
pub trait RowSink {
    /// Receives one row. The first row is the header.
    ///
    /// # Errors
    ///
    /// An error stops the writer, which returns it.
    fn push_row<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> io::Result<()>;
}

impl<W: Write> RowSink for TsvWriter<W> {
    fn push_row<'a>(&mut self, cells: impl Iterator<Item = &'a str>) -> io::Result<()> {
        self.write_row(cells)
    }
}

fn write_tsv<W: Write>(output: W, write_rows: impl FnOnce(&mut TsvWriter<W>) -> io::Result<()>) -> io::Result<()> {
    let mut writer = TsvWriter::new(output);
    write_rows(&mut writer)?;
    writer.finish()
}

/// Writes the columns `source` and `target`, followed by those of `relation`, `weight` and `time` that `graph` has.
/// Its dislikes follow the edges, with -1 in a column `sign`.
///
/// The output encodes what would otherwise need read options. It has a column `direction` if a plain graph is directed,
/// a named relation is not, or every edge has a reverse. With separate ids, the first two columns have Neo4j's names,
/// `source:START_ID(user)` and `target:END_ID(item)`. Isolated nodes, types and display names are written by
/// [`write_nodes`].
///
/// # Errors
///
/// Returns the I/O errors of `output`.
pub fn write_edges(output: impl Write, graph: &Graph) -> io::Result<()> {
    write_tsv(output, |writer| write_edge_rows(writer, graph))
}

/// Passes the header and the rows of [`write_edges`] to `sink`.
///
/// # Errors
///
/// Returns the first error of `sink`.
pub fn write_edge_rows(sink: &mut impl RowSink, graph: &Graph) -> io::Result<()> {
    let schema = graph.schema();
    let has_direction_column = schema.relations().iter().any(|relation| relation.directed == relation.name.is_empty())
        || graph.to_rows().is_mirrored();
    let endpoint_names = if schema.has_separate_ids() {
        let [source, target] = get_id_spaces(schema);
        [format!("source:START_ID({source})"), format!("target:END_ID({target})")]
    } else {
        ["source".into(), "target".into()]
    };
    let has_relations = schema.has_named_relations();
    let optional_columns = [
        (has_relations, "relation"),
        (graph.is_weighted(), "weight"),
        (graph.has_timestamps(), "time"),
        (graph.dislikes().is_some(), "sign"),
        (has_direction_column, "direction"),
    ];
    sink.push_row(endpoint_names.iter().map(String::as_str).chain(select_cells(optional_columns)))?;
    let dislikes = graph.dislikes().into_iter().flat_map(Graph::rows);
    for (edge, sign) in graph.rows().map(|edge| (edge, "1")).chain(dislikes.map(|edge| (edge, "-1"))) {
        let weight = graph.is_weighted().then(|| edge.weight.unwrap_or(1.0).to_string());
        let time = graph.has_timestamps().then(|| edge.time.unwrap_or(i64::MIN).to_string());
        let direction = if schema.is_directed(edge.pair.relation) { "directed" } else { "undirected" };
        let attributes = [
            weight.as_deref(),
            time.as_deref(),
            graph.dislikes().map(|_| sign),
            has_direction_column.then_some(direction),
        ];
        sink.push_row(get_pair_cells(schema, edge.pair, has_relations).chain(attributes.into_iter().flatten()))?;
    }
    Ok(())
}

/// Writes the columns `source`, `target`, `relation` if relations have names, and `label` (1 or 0).
///
/// # Errors
///
/// Returns the I/O errors of `output`.
pub fn write_labelled_pairs(output: impl Write, schema: &Schema, pairs: &LabelledPairs) -> io::Result<()> {
    write_tsv(output, |writer| write_labelled_pair_rows(writer, schema, pairs))
}

/// Passes the header and the rows of [`write_labelled_pairs`] to `sink`.
///
/// # Errors
///
/// Returns the first error of `sink`.
pub fn write_labelled_pair_rows(sink: &mut impl RowSink, schema: &Schema, pairs: &LabelledPairs) -> io::Result<()> {
    let has_relations = schema.has_named_relations();
    sink.push_row(select_cells([(true, "source"), (true, "target"), (has_relations, "relation"), (true, "label")]))?;
    for (pair, label) in pairs.iter() {
        sink.push_row(get_pair_cells(schema, pair, has_relations).chain([if label { "1" } else { "0" }]))?;
    }
    Ok(())
}

/// Writes each node's `id`, and its `type`, display `name` and `column` (with separate ids) if any node has one.
///
/// A column for each attribute follows, whose header declares its type, as in `age:number`. Its cells are
/// [escaped](crate::spreadsheet) for spreadsheets.
///
/// # Errors
///
/// Returns the I/O errors of `output`.
pub fn write_nodes(output: impl Write, graph: &Graph) -> io::Result<()> {
    write_tsv(output, |writer| write_node_rows(writer, graph))
}

/// Passes the header and the rows of [`write_nodes`] to `sink`.
///
/// # Errors
///
/// Returns the first error of `sink`.
pub fn write_node_rows(sink: &mut impl RowSink, graph: &Graph) -> io::Result<()> {
    let schema = graph.schema();
    let is_selected = [true, schema.type_count() > 0, schema.has_display_names(), schema.has_separate_ids()];
    let mut attribute_cells = Vec::from_iter(graph.attributes().iter().map(|attribute| {
        escape_formula(&format!("{}:{}", attribute.name(), attribute.values().format_type())).into_owned()
    }));
    let header = select_cells(is_selected.into_iter().zip(["id", "type", "name", "column"]));
    sink.push_row(header.chain(attribute_cells.iter().map(String::as_str)))?;
    for node in graph.nodes() {
        let cells = [
            schema.name(node),
            schema.node_type(node).map_or("", |id| schema.type_name(id)),
            schema.display_name(node).unwrap_or_default(),
            if schema.column(node) == Some(Endpoint::Target) { "target" } else { "source" },
        ];
        for (cell, attribute) in attribute_cells.iter_mut().zip(graph.attributes()) {
            let text = attribute.values().get(node).map(|value| value.to_string()).unwrap_or_default();
            cell.replace_range(.., &escape_formula(&text));
        }
        let cells = select_cells(is_selected.into_iter().zip(cells));
        sink.push_row(cells.chain(attribute_cells.iter().map(String::as_str)))?;
    }
    Ok(())
}

fn select_cells<'a>(cells: impl IntoIterator<Item = (bool, &'a str)>) -> impl Iterator<Item = &'a str> {
    cells.into_iter().filter_map(|(is_selected, cell)| is_selected.then_some(cell))
}

fn get_pair_cells(schema: &Schema, pair: Pair, with_relation: bool) -> impl Iterator<Item = &str> {
    let pair = schema.orient_by_columns(pair);
    let relation = with_relation.then(|| schema.relations()[pair.relation.index()].name.as_str());
    [schema.name(pair.source), schema.name(pair.target)].into_iter().chain(relation)
}

fn get_id_spaces(schema: &Schema) -> [&str; 2] {
    if schema.type_count() > 1 { [0, 1].map(|id| schema.type_name(TypeId(id))) } else { ["source", "target"] }
}
