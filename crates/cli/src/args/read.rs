//! The flags that describe input files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use pairlink::{
    Run, SplitFolder,
    graph::{
        Ppmi,
        attributes::AttributeType,
        read::{Column, DateOrder, Delimiter, Direction, Format, LoadedGraph, ReadOptions},
    },
    workflow::input::GraphSource,
};

use crate::output::StderrSink;

#[derive(Args)]
pub struct ReadArgs {
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    graph: GraphArgs,
}

/// The flags for a command's main input, which holds edges or pairs.
#[derive(Args)]
#[command(
    next_help_heading = "File layout (inferred from the file unless given; a COLUMN is a name, or a number from 1)"
)]
struct LayoutArgs {
    /// delimited, triples, relation-first, sif, mtx, graphml, parquet, xlsx, json, jsonl, ntriples, turtle, gml, gexf,
    /// pajek, adjlist or matrix
    #[arg(long)]
    format: Option<Format>,
    /// The text between cells, such as | or ::, or tab, comma, semicolon or space
    #[arg(long, allow_hyphen_values = true)]
    delimiter: Option<Delimiter>,
    /// Ignore this many lines before the table
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    skip_rows: usize,
    /// The first row names the columns
    #[arg(long, conflicts_with = "no_header")]
    header: bool,
    /// The first row is data
    #[arg(long)]
    no_header: bool,
    /// Every line that starts with # or % is a comment
    #[arg(long, conflicts_with = "no_comments")]
    comments: bool,
    /// No line is a comment
    #[arg(long)]
    no_comments: bool,
    /// The encoding of text that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
    /// The column of source nodes
    #[arg(long, value_name = "COLUMN")]
    source: Option<Column>,
    /// The column of target nodes
    #[arg(long, value_name = "COLUMN")]
    target: Option<Column>,
    /// The column of relations
    #[arg(long, value_name = "COLUMN", conflicts_with = "no_relation")]
    relation_column: Option<Column>,
    /// Read no relations
    #[arg(long)]
    no_relation: bool,
    /// The column of binary labels: whether each row is a link
    #[arg(long, value_name = "COLUMN", conflicts_with = "no_label")]
    label_column: Option<Column>,
    /// Read no labels
    #[arg(long)]
    no_label: bool,
}

/// The flags that apply only to a graph.
#[derive(Args)]
#[command(next_help_heading = "Graph")]
struct GraphArgs {
    /// Every edge is directed; with =A,B only these relations are
    #[arg(long, value_name = "RELATIONS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    directed: Option<Vec<String>>,
    /// Every edge is undirected; with =A,B only these relations are
    #[arg(long, value_name = "RELATIONS", num_args = 0.., require_equals = true, value_delimiter = ',')]
    #[arg(conflicts_with = "directed")]
    undirected: Option<Vec<String>>,
    /// The two columns have separate ids, as users and items do
    #[arg(long)]
    bipartite: bool,
    /// Each id is one node, even if the header or the types suggest several kinds of node
    #[arg(long, conflicts_with = "bipartite")]
    shared_ids: bool,
    /// Do not infer two node types from a bipartite graph
    #[arg(long)]
    no_infer_sides: bool,
    /// The column of weights
    #[arg(long, value_name = "COLUMN", conflicts_with = "no_weight")]
    weight: Option<Column>,
    /// Read no weights
    #[arg(long)]
    no_weight: bool,
    /// The column of ratings or signs; a low one is a dislike, which is evidence against and is never recommended
    #[arg(long, value_name = "COLUMN", conflicts_with = "no_rating")]
    rating: Option<Column>,
    /// Read no ratings
    #[arg(long)]
    no_rating: bool,
    /// The lowest rating that is a link [default: any above 0 if some are negative, else any above the middle of their range]
    #[arg(long, value_name = "RATING", allow_negative_numbers = true, conflicts_with = "no_rating")]
    min_rating: Option<f64>,
    /// Treat the weights as co-occurrence counts: convert them to PPMI, and drop the edges below MIN
    #[arg(long, value_name = "MIN", allow_negative_numbers = true)]
    ppmi: Option<f64>,
    /// Before PPMI, subsample the nodes that have more than this fraction of all counts; 0 subsamples none
    #[arg(long, value_name = "FRACTION", requires = "ppmi", default_value_t = Ppmi::SUBSAMPLE)]
    subsample: f64,
    /// The column of timestamps; the latest edges are then held out
    #[arg(long, value_name = "COLUMN", conflicts_with = "no_time")]
    by_time: Option<Column>,
    /// Read no timestamps
    #[arg(long)]
    no_time: bool,
    /// How to read a date such as 01/02/2024: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    date_order: Option<DateOrder>,
    /// A file of nodes, which adds isolated nodes, types, display names and attributes; with a model, new or changed nodes; repeatable
    #[arg(long, value_name = "FILE")]
    nodes: Vec<PathBuf>,
    /// The node file's column of ids
    #[arg(long, value_name = "COLUMN")]
    node_id: Option<Column>,
    /// The node file's column of types
    #[arg(long, value_name = "COLUMN", conflicts_with = "no_node_type")]
    node_type: Option<Column>,
    /// Read no node types
    #[arg(long)]
    no_node_type: bool,
    /// The node file's column of display names
    #[arg(long, value_name = "COLUMN")]
    node_name: Option<Column>,
    /// Read only these node columns as attributes [default: every informative column that is not computed from the graph]
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "no_attributes")]
    attributes: Option<Vec<String>>,
    /// Read no node attributes
    #[arg(long)]
    no_attributes: bool,
    /// The type of a node column: number, date, category, tags, text, location or vector; may be repeated
    #[arg(long, value_name = "NAME=TYPE", value_parser = parse_attribute_type, conflicts_with = "no_attributes")]
    attribute_type: Vec<(String, AttributeType)>,
    /// A file of vectors by node, which become an attribute: word2vec text, a delimited table, or .npy
    #[arg(long, value_name = "FILE")]
    node_vectors: Option<PathBuf>,
    /// A file of display names for the relations in explanations, with the columns `id` and `name`
    #[arg(long, value_name = "FILE")]
    relation_names: Option<PathBuf>,
}

impl ReadArgs {
    /// Returns the options for a graph that is the main input, to which every flag applies.
    pub fn to_graph_options(&self) -> ReadOptions {
        let layout = &self.layout;
        ReadOptions {
            format: layout.format,
            delimiter: layout.delimiter,
            skip_rows: layout.skip_rows,
            header: combine_flags(layout.header, layout.no_header),
            comments: combine_flags(layout.comments, layout.no_comments),
            source: select_column(&layout.source, false),
            target: select_column(&layout.target, false),
            relation: select_column(&layout.relation_column, layout.no_relation),
            label: select_column(&layout.label_column, layout.no_label),
            ..self.to_secondary_graph_options()
        }
    }

    /// Returns the options for pairs that are the main input, to which the layout flags apply.
    pub fn to_pair_options(&self) -> ReadOptions {
        let options = self.to_graph_options();
        let time = if matches!(options.time, Column::Number(_)) { Column::Auto } else { options.time.clone() };
        ReadOptions { weight: Column::Auto, time, ..options }
    }

    /// Returns the options for a graph that is not the main input. Of the layout flags, only the encoding applies.
    pub fn to_secondary_graph_options(&self) -> ReadOptions {
        let graph = &self.graph;
        let direction = match (&graph.directed, &graph.undirected) {
            (Some(names), _) if names.is_empty() => Direction::Directed,
            (Some(names), _) => Direction::DirectedOnly(names.clone()),
            (_, Some(names)) if names.is_empty() => Direction::Undirected,
            (_, Some(names)) => Direction::UndirectedOnly(names.clone()),
            (None, None) => Direction::Auto,
        };
        ReadOptions {
            direction,
            bipartite: graph.bipartite,
            shared_ids: graph.shared_ids,
            infer_sides: !graph.no_infer_sides,
            weight: select_column(&graph.weight, graph.no_weight),
            rating: select_column(&graph.rating, graph.no_rating),
            min_rating: graph.min_rating,
            ppmi: graph.ppmi.map(|min| Ppmi { min, subsample: graph.subsample }),
            time: select_column(&graph.by_time, graph.no_time),
            date_order: graph.date_order,
            nodes: graph.nodes.first().cloned(),
            further_nodes: graph.nodes.iter().skip(1).cloned().collect(),
            node_id: select_column(&graph.node_id, false),
            node_type: select_column(&graph.node_type, graph.no_node_type),
            node_name: select_column(&graph.node_name, false),
            attributes: graph.no_attributes.then(Vec::new).or_else(|| graph.attributes.clone()),
            attribute_types: graph.attribute_type.clone(),
            relation_names: graph.relation_names.clone(),
            encoding: self.layout.encoding.clone(),
            ..ReadOptions::default()
        }
    }

    pub fn get_node_vectors(&self) -> Option<&Path> {
        self.graph.node_vectors.as_deref()
    }

    pub fn to_graph_source<'a>(&'a self, edges: &'a Path) -> GraphSource<'a> {
        GraphSource { node_vectors: self.get_node_vectors(), ..GraphSource::from_file(edges, self.to_graph_options()) }
    }

    /// Reads the main input as a graph, and prints how it was read.
    pub fn read_graph(&self, edges: &Path, run: &Run) -> Result<LoadedGraph> {
        Ok(self.to_graph_source(edges).read(run, &StderrSink)?)
    }

    /// Lists the files that reading `edges` opens.
    pub fn list_input_files(&self, edges: Option<&Path>) -> Vec<PathBuf> {
        let split_nodes = edges.filter(|_| self.graph.nodes.is_empty()).and_then(SplitFolder::find_node_file);
        let nodes = self.graph.nodes.iter().cloned().chain(split_nodes).chain(self.graph.relation_names.clone());
        let vector_files = self.get_node_vectors().into_iter().flat_map(pairlink::embed::file::list_output_paths);
        edges.map(Path::to_owned).into_iter().chain(nodes).chain(vector_files).collect()
    }
}

fn parse_attribute_type(argument: &str) -> Result<(String, AttributeType)> {
    let Some((name, type_name)) = argument.rsplit_once('=') else {
        anyhow::bail!("expected NAME=TYPE, such as zip=category")
    };
    Ok((name.to_owned(), type_name.parse()?))
}

/// Combines a flag and its negation. Returns `None` if neither is given.
fn combine_flags(is_enabled: bool, is_disabled: bool) -> Option<bool> {
    (is_enabled || is_disabled).then_some(is_enabled)
}

fn select_column(column: &Option<Column>, is_disabled: bool) -> Column {
    if is_disabled { Column::Absent } else { column.clone().unwrap_or_default() }
}
