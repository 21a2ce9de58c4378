//! The options of the readers.

use std::{convert::Infallible, path::PathBuf, str::FromStr};

use crate::{
    Ppmi, RatingScale, UnknownNameError,
    attributes::{Attribute, AttributeType},
};

/// The options for reading a file. By default, everything is inferred from the file.
#[derive(Clone, Debug, PartialEq)]
pub struct ReadOptions {
    /// The file format.
    pub format: Option<Format>,
    /// The cell delimiter.
    pub delimiter: Option<Delimiter>,
    /// The number of lines to ignore before the table, including blank lines and comments.
    pub skip_rows: usize,
    /// Whether the first row is a header.
    pub header: Option<bool>,
    /// Whether every line that starts with `#` or `%` is a comment (`true`), or none is (`false`).
    pub comments: Option<bool>,
    /// A WHATWG label such as `windows-1252`, for text that is not UTF-8 and has no byte-order mark.
    pub encoding: Option<String>,
    /// The column of each edge's first node.
    pub source: Column,
    /// The column of each edge's second node.
    pub target: Column,
    /// The column of relations.
    pub relation: Column,
    /// The column of weights.
    pub weight: Column,
    /// The column of ratings or signs, whose low values are [dislikes](crate::Graph::dislikes). `Auto` finds a column
    /// `sign`, and a column `rating` or `stars` if it has negative values or `min_rating` is set.
    pub rating: Column,
    /// The lowest rating that is a link. The default is any positive one if some are negative, and otherwise any above the
    /// middle of their range.
    pub min_rating: Option<f64>,
    /// The scale of an earlier graph, such as a model's. If set, it supplies the defaults of `rating` and `min_rating`, and
    /// edges without ratings are an error unless `rating` is `Absent`.
    pub expected_ratings: Option<RatingScale>,
    /// The column of dates or times.
    pub time: Column,
    /// The column of binary labels, which marks each row as a link or a negative.
    pub label: Column,
    /// The order of day and month in a date such as 01/02/2024.
    pub date_order: Option<DateOrder>,
    /// Which relations are directed.
    pub direction: Direction,
    /// Whether the source and target columns have separate ids.
    pub bipartite: bool,
    /// Whether each id is one node, whatever the header or the types suggest. `bipartite` takes precedence.
    pub shared_ids: bool,
    /// Whether an evidently bipartite graph gets [two node types](crate::Graph::infer_sides). The default is `true`.
    pub infer_sides: bool,
    /// If set, the weights are counts, and are replaced by their [PPMI](crate::Graph::ppmi).
    pub ppmi: Option<Ppmi>,
    /// A file of nodes, which adds isolated nodes, types, display names and attributes.
    pub nodes: Option<PathBuf>,
    /// Node files that are read after `nodes`, such as one of items after one of users. A column replaces an earlier
    /// file's column of the same name.
    pub further_nodes: Vec<PathBuf>,
    /// The node file's column of ids.
    pub node_id: Column,
    /// The node file's column of types.
    pub node_type: Column,
    /// The node file's column of display names.
    pub node_name: Column,
    /// The names of the node columns to read as attributes, even if they are computed from the graph. The default is
    /// every informative column without another role.
    pub attributes: Option<Vec<String>>,
    /// The types of node columns by name, which replace the inferred types.
    pub attribute_types: Vec<(String, AttributeType)>,
    /// The attributes of an earlier graph, such as a model's. If set, only these are read, each with its earlier type.
    pub expected_attributes: Option<Vec<Attribute>>,
    /// A table of display names for the relations, with the columns `id` and `name`. The workflows of `pairlink` read it.
    pub relation_names: Option<PathBuf>,
    /// For pairs: the relation of a file that has no column of relations.
    pub default_relation: Option<String>,
    /// For pairs: whether a row with an unknown node or relation is skipped and counted, instead of being an error.
    pub skip_unknown: bool,
    /// For pairs: whether their times are parsed, if the graph has timestamps.
    pub reads_pair_times: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self {
            format: None,
            delimiter: None,
            skip_rows: 0,
            header: None,
            comments: None,
            encoding: None,
            source: Column::Auto,
            target: Column::Auto,
            relation: Column::Auto,
            weight: Column::Auto,
            rating: Column::Auto,
            min_rating: None,
            expected_ratings: None,
            time: Column::Auto,
            label: Column::Auto,
            date_order: None,
            direction: Direction::Auto,
            bipartite: false,
            shared_ids: false,
            infer_sides: true,
            ppmi: None,
            nodes: None,
            further_nodes: Vec::new(),
            node_id: Column::Auto,
            node_type: Column::Auto,
            node_name: Column::Auto,
            attributes: None,
            attribute_types: Vec::new(),
            expected_attributes: None,
            relation_names: None,
            default_relation: None,
            skip_unknown: false,
            reads_pair_times: false,
        }
    }
}

/// The column that has a role. A string converts to `Number` if it is an integer, and otherwise to `Name`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Column {
    /// The column that the header or the values suggest, if any.
    #[default]
    Auto,
    /// No column, regardless of the header.
    Absent,
    /// The column with this name in the header, ignoring case.
    Name(String),
    /// The column with this 1-based number.
    Number(usize),
}

impl From<&str> for Column {
    fn from(text: &str) -> Self {
        text.parse().map_or_else(|_| Self::Name(text.to_owned()), Self::Number)
    }
}

impl FromStr for Column {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

/// Which relations are directed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Direction {
    /// As the file declares; otherwise named relations are directed and the unnamed relation is not. A graph in which
    /// every edge has a reverse is undirected.
    #[default]
    Auto,
    /// All relations are directed.
    Directed,
    /// No relation is directed.
    Undirected,
    /// Only the listed relations are directed.
    DirectedOnly(Vec<String>),
    /// Only the listed relations are undirected.
    UndirectedOnly(Vec<String>),
}

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// `delimited`: one edge a row. Without a header, the rows start with source and target.
    Delimited,
    /// `triples`: delimited rows of source, relation and target.
    Triples,
    /// `relation-first`: delimited rows of relation, source, target and perhaps a label.
    RelationFirst,
    /// `sif`: Cytoscape's rows of a source, a relation and any number of targets.
    Sif,
    /// `mtx`: a Matrix Market coordinate matrix.
    MatrixMarket,
    /// `graphml`.
    GraphMl,
    /// `parquet`, which needs the crate feature of that name.
    Parquet,
    /// `xlsx`: one sheet of an Excel workbook. It needs the crate feature `formats`, as do the next four.
    Xlsx,
    /// `json`: a node-link document, or an array of rows.
    Json,
    /// `jsonl`: JSON Lines, with one row on each line.
    JsonLines,
    /// `ntriples`: RDF as N-Triples.
    NTriples,
    /// `turtle`: RDF as Turtle.
    Turtle,
    /// `gml`: the Graph Modelling Language.
    Gml,
    /// `gexf`: Gephi's Graph Exchange XML Format.
    Gexf,
    /// `pajek`: a Pajek network.
    Pajek,
    /// `adjlist`: rows of a node and its neighbours.
    AdjacencyList,
    /// `matrix`: a dense adjacency matrix.
    Matrix,
}

impl FromStr for Format {
    type Err = UnknownNameError;

    fn from_str(text: &str) -> Result<Self, UnknownNameError> {
        let formats = [
            ("delimited", Self::Delimited),
            ("csv", Self::Delimited),
            ("tsv", Self::Delimited),
            ("triples", Self::Triples),
            ("relation-first", Self::RelationFirst),
            ("sif", Self::Sif),
            ("mtx", Self::MatrixMarket),
            ("graphml", Self::GraphMl),
            ("parquet", Self::Parquet),
            ("xlsx", Self::Xlsx),
            ("json", Self::Json),
            ("jsonl", Self::JsonLines),
            ("ntriples", Self::NTriples),
            ("turtle", Self::Turtle),
            ("gml", Self::Gml),
            ("gexf", Self::Gexf),
            ("pajek", Self::Pajek),
            ("adjlist", Self::AdjacencyList),
            ("matrix", Self::Matrix),
        ];
        parse_choice("format", text, &formats)
    }
}

/// The cell delimiter. It parses from `tab`, `comma`, `semicolon`, `space`, or the delimiter itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Delimiter {
    /// One ASCII character.
    Byte(u8),
    /// Any run of spaces and tabs.
    Spaces,
    /// Text of several bytes, such as `::`.
    Text(DelimiterText),
}

/// A delimiter of up to 8 bytes without letters, digits, quotes or line breaks. Create it by parsing a [`Delimiter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DelimiterText {
    bytes: [u8; 8],
    length: usize,
}

impl DelimiterText {
    pub(super) fn new(text: &str) -> Option<Self> {
        let mut bytes = [0; 8];
        bytes.get_mut(..text.len())?.copy_from_slice(text.as_bytes());
        let is_reserved = |character: char| character.is_alphanumeric() || "\"\r\n".contains(character);
        (text.len() > 1 && !text.contains(is_reserved)).then_some(Self { bytes, length: text.len() })
    }

    /// Returns the delimiter.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.length]).unwrap_or_default()
    }
}

impl FromStr for Delimiter {
    type Err = UnknownNameError;

    fn from_str(text: &str) -> Result<Self, UnknownNameError> {
        let delimiters = [
            ("tab", Self::Byte(b'\t')),
            ("\\t", Self::Byte(b'\t')),
            ("comma", Self::Byte(b',')),
            ("semicolon", Self::Byte(b';')),
            ("space", Self::Spaces),
            (" ", Self::Spaces),
        ];
        match text.as_bytes() {
            &[byte] if byte != b' ' => Ok(Self::Byte(byte)),
            _ => DelimiterText::new(text)
                .map_or_else(|| parse_choice("delimiter", text, &delimiters), |text| Ok(Self::Text(text))),
        }
    }
}

/// The order of day and month in a date such as 01/02/2024.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    /// `dmy`: the example is 1 February.
    DayFirst,
    /// `mdy`: the example is 2 January.
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = UnknownNameError;

    fn from_str(text: &str) -> Result<Self, UnknownNameError> {
        parse_choice("date order", text, &[("dmy", Self::DayFirst), ("mdy", Self::MonthFirst)])
    }
}

fn parse_choice<T: Copy>(kind: &'static str, text: &str, choices: &[(&str, T)]) -> Result<T, UnknownNameError> {
    let matching_choice = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    matching_choice
        .map(|&(_, value)| value)
        .ok_or_else(|| UnknownNameError::with_suggestion(kind, text, choices.iter().map(|&(name, _)| name)))
}
