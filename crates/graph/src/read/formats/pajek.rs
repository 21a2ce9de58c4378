//! Pajek networks: `*Vertices`, then sections of arcs and edges as pairs, lists or a matrix.

use std::collections::{HashMap, HashSet};

use super::{gml::decode_entities, node_link::NodeLinkGraph, sparse_table::validate_key};
use crate::read::{
    Delimiter, ReadErrorKind,
    error::{ParseError, ParseResult, quote_cell},
    input::Input,
    limits,
    records::{Lines, Record},
    values,
};

pub(in crate::read) fn parse(text: Input<'_>) -> ParseResult<NodeLinkGraph> {
    let mut lines = Lines::new(text);
    let mut line = Record::default();
    let mut parser = Parser {
        graph: NodeLinkGraph::new("Pajek", &["label"]),
        section: Section::Preamble,
        vertices: None,
        listed_vertices: HashSet::new(),
        relation: None,
        relation_names: HashMap::new(),
        byte_count: 0,
        relation_byte_count: 0,
    };
    while lines.next_line(&mut line)? {
        parser.byte_count += line.text.len() as u64;
        let text = line.text.trim_ascii();
        if text.is_empty() || line.is_comment() || text.starts_with("/*") {
            continue;
        }
        let is_heading = text.starts_with('*');
        lines.split(&mut line, Delimiter::Spaces)?;
        if is_heading { parser.start_section(&line) } else { parser.add_line(&line) }?;
    }
    parser.finish(line.line)
}

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Preamble,
    Vertices,
    Pairs {
        directed: bool,
    },
    Lists {
        directed: bool,
    },
    /// `value_count` is the number of values read so far, because a row may span lines.
    Matrix {
        value_count: usize,
    },
    /// A partition, a vector or the like in a project file.
    Skipped,
}

/// The numbers on the `*Vertices` line.
#[derive(Clone, Copy)]
struct Vertices {
    line: u64,
    count: usize,
    /// The number of vertices in the first mode of a two-mode network, or else 0.
    first_mode_count: usize,
}

impl Vertices {
    /// Returns the numbers of rows and columns of a `*Matrix`.
    fn get_matrix_size(self) -> [usize; 2] {
        let row_count = if self.first_mode_count == 0 { self.count } else { self.first_mode_count };
        [row_count, self.count - self.first_mode_count]
    }
}

struct Parser {
    graph: NodeLinkGraph,
    section: Section,
    vertices: Option<Vertices>,
    listed_vertices: HashSet<usize>,
    /// The relation number of the current section.
    relation: Option<usize>,
    relation_names: HashMap<usize, String>,
    byte_count: u64,
    /// The size of the relation names that have been copied to edges.
    relation_byte_count: u64,
}

fn create_error(message: impl Into<String>, line: u64) -> ParseError {
    ReadErrorKind::malformed(message.into()).at_line(line)
}

impl Parser {
    fn require_vertices(&self, line: u64) -> ParseResult<Vertices> {
        self.vertices.ok_or_else(|| create_error("expected `*Vertices` and their number", line))
    }

    fn end_section(&self, line: u64) -> ParseResult<()> {
        if let Section::Matrix { value_count } = self.section {
            let [row_count, column_count] = self.require_vertices(line)?.get_matrix_size();
            if value_count != row_count * column_count {
                let message = format!("the matrix has {value_count} values, not {row_count} rows of {column_count}");
                return Err(create_error(message, line));
            }
        }
        Ok(())
    }

    fn start_section(&mut self, heading: &Record) -> ParseResult<()> {
        let line = heading.line;
        self.end_section(line)?;
        let keyword = heading.get(0).to_ascii_lowercase();
        self.section = match (keyword.split(':').next().unwrap_or_default(), self.vertices) {
            ("*vertices", _) if self.section == Section::Skipped => Section::Skipped,
            ("*network" | "*vertices", Some(_)) => {
                return Err(create_error("the file has a second network; save each network in its own file", line));
            }
            ("*network" | "*description", None) => Section::Preamble,
            ("*vertices", None) => {
                self.vertices = Some(parse_vertices(heading)?);
                Section::Vertices
            }
            ("*arcs", _) => Section::Pairs { directed: true },
            ("*edges", _) => Section::Pairs { directed: false },
            ("*arcslist", _) => Section::Lists { directed: true },
            ("*edgeslist", _) => Section::Lists { directed: false },
            ("*matrix", _) => Section::Matrix { value_count: 0 },
            ("*partition" | "*vector" | "*permutation" | "*cluster" | "*hierarchy", _) => {
                let note = "the project's partitions, vectors and other data are not read".into();
                if !self.graph.notes.contains(&note) {
                    self.graph.notes.push(note);
                }
                Section::Skipped
            }
            _ => return Err(create_error(format!("unknown Pajek section {}", quote_cell(heading.get(0))), line)),
        };
        if matches!(self.section, Section::Pairs { .. } | Section::Lists { .. } | Section::Matrix { .. }) {
            // A relation is declared as `*Arcs :2 "name"`.
            let suffix = heading.text.split_once(':').map_or("", |(_, suffix)| suffix.trim_ascii());
            let (number, name) = suffix.split_once([' ', '\t']).unwrap_or((suffix, ""));
            let name = name.trim_ascii().trim_matches('"');
            validate_key(name, line)?;
            self.relation = number.parse().ok();
            self.relation_names.extend(self.relation.filter(|_| !name.is_empty()).map(|number| (number, name.into())));
        }
        Ok(())
    }

    fn parse_vertex(&self, cell: &str, line: u64) -> ParseResult<usize> {
        let count = self.require_vertices(line)?.count;
        let vertex = cell.parse().ok().filter(|vertex| (1..=count).contains(vertex));
        vertex.ok_or_else(|| create_error(format!("the vertex {} is not from 1 to {count}", quote_cell(cell)), line))
    }

    fn add_line(&mut self, record: &Record) -> ParseResult<()> {
        let line = record.line;
        match self.section {
            Section::Preamble => return self.require_vertices(line).map(drop),
            Section::Skipped => {}
            Section::Vertices => {
                let vertex = self.parse_vertex(record.get(0), line)?;
                self.listed_vertices.insert(vertex);
                self.add_vertex(vertex, &decode_entities(record.get(1)), line)?;
            }
            Section::Pairs { directed } => {
                // A line may start with its own relation, as in `2: 1 3`.
                let relation = record.get(0).strip_suffix(':').and_then(|number| number.parse().ok());
                let get_cell = |column: usize| record.get(column + usize::from(relation.is_some()));
                let endpoints = [self.parse_vertex(get_cell(0), line)?, self.parse_vertex(get_cell(1), line)?];
                self.add_edge(endpoints, relation.or(self.relation), directed, line)?;
                // Drawing parameters start with a letter, and time intervals such as `[3-5,9]` with a bracket.
                if get_cell(2).starts_with(|first: char| !first.is_ascii_alphabetic() && first != '[') {
                    self.graph.edges.push("weight", get_cell(2))?;
                }
                let intervals = record.iter().find_map(|cell| cell.strip_prefix('['));
                let time = intervals.and_then(|intervals| intervals.split(['-', ',', ']']).next());
                if let Some(time) = time.filter(|time| values::is_number(time)) {
                    self.graph.edges.push("timestamp", time)?;
                }
            }
            Section::Lists { directed } => {
                // Pajek ignores the sign of a vertex in a list.
                let source = self.parse_vertex(record.get(0).trim_start_matches('-'), line)?;
                for cell in record.iter().skip(1) {
                    let target = self.parse_vertex(cell.trim_start_matches('-'), line)?;
                    self.add_edge([source, target], self.relation, directed, line)?;
                }
            }
            Section::Matrix { value_count } => {
                self.section = Section::Matrix { value_count: value_count + record.len() };
                self.add_matrix_values(record, value_count)?;
            }
        }
        Ok(())
    }

    /// Adds the values of `record`, the first of which has `start_index` in row-major order.
    fn add_matrix_values(&mut self, record: &Record, start_index: usize) -> ParseResult<()> {
        let line = record.line;
        let vertices = self.require_vertices(line)?;
        let [row_count, column_count] = vertices.get_matrix_size();
        if start_index + record.len() > row_count * column_count {
            return self.end_section(line);
        }
        for (index, cell) in (start_index..).zip(record.iter()) {
            let message = || format!("the matrix value {} is not a number", quote_cell(cell));
            let value: f64 = cell.parse().map_err(|_| create_error(message(), line))?;
            if value != 0.0 {
                let endpoints = [index / column_count + 1, index % column_count + 1 + vertices.first_mode_count];
                self.add_edge(endpoints, self.relation, vertices.first_mode_count == 0, line)?;
                if value != 1.0 {
                    self.graph.edges.push("weight", cell)?;
                }
            }
        }
        Ok(())
    }

    fn add_vertex(&mut self, vertex: usize, label: &str, line: u64) -> ParseResult<()> {
        let first_mode_count = self.require_vertices(line)?.first_mode_count;
        let (nodes, id) = (&mut self.graph.nodes, vertex.to_string());
        nodes.start_row(line)?;
        nodes.push("id", &id)?;
        nodes.push("label", if label.is_empty() { &id } else { label })?;
        if first_mode_count > 0 {
            nodes.push("type", if vertex <= first_mode_count { "mode 1" } else { "mode 2" })?;
        }
        Ok(())
    }

    fn add_edge(
        &mut self,
        endpoints: [usize; 2],
        relation: Option<usize>,
        directed: bool,
        line: u64,
    ) -> ParseResult<()> {
        let edges = &mut self.graph.edges;
        self.graph.edge_directions.push(directed);
        edges.start_row(line)?;
        edges.push("source", &endpoints[0].to_string())?;
        edges.push("target", &endpoints[1].to_string())?;
        let Some(number) = relation else { return Ok(()) };
        let name = self.relation_names.entry(number).or_insert_with(|| number.to_string());
        self.relation_byte_count += name.len() as u64;
        let limit = limits::compute_max_expanded_bytes(self.byte_count);
        if self.relation_byte_count > limit {
            return Err(
                ReadErrorKind::TooLarge { unit: "bytes of relation names", limit: limit as usize }.at_line(line)
            );
        }
        edges.push("relation", name)
    }

    /// Adds the vertices that have no line of their own.
    fn finish(mut self, last_line: u64) -> ParseResult<NodeLinkGraph> {
        self.end_section(last_line)?;
        let Vertices { line, count, .. } = self.require_vertices(last_line)?;
        // Every vertex becomes a node, so without this limit a few bytes could allocate any amount of memory.
        let limit = self.listed_vertices.len() + 2 * self.graph.edges.row_count() + limits::MAX_EMPTY_MATRIX_ROWS;
        if count > limit {
            return Err(ReadErrorKind::TooLarge { unit: "vertices for this number of edges", limit }.at_line(line));
        }
        for vertex in 1..=count {
            if !self.listed_vertices.contains(&vertex) {
                self.add_vertex(vertex, "", line)?;
            }
        }
        Ok(self.graph)
    }
}

fn parse_vertices(heading: &Record) -> ParseResult<Vertices> {
    let line = heading.line;
    let first_mode_count = heading.get(2).parse().unwrap_or(0);
    match heading.get(1).parse() {
        Ok(count) if count > limits::MAX_NODES => {
            Err(ReadErrorKind::TooLarge { unit: "nodes", limit: limits::MAX_NODES }.at_line(line))
        }
        Ok(count) if first_mode_count <= count => Ok(Vertices { line, count, first_mode_count }),
        _ => Err(create_error("expected the number of vertices, and optionally the number in the first mode", line)),
    }
}
