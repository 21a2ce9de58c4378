//! Summary statistics of a graph.

use pairlink_graph::read::{AttributeSummary, ExcludedColumn, LoadedGraph};
use serde::Serialize;

/// The size and properties of a loaded graph. The field names are the JSON keys of `pairlink info`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct GraphSummary {
    /// The number of nodes, including isolated ones.
    pub nodes: usize,
    /// The number of distinct edges, excluding self-loops.
    pub edges: usize,
    /// The number of dislikes, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dislikes: Option<usize>,
    /// The number of adjacent node pairs, ignoring direction and relation.
    pub linked_pairs: usize,
    /// The number of relations; 1 if they have no names.
    pub relations: usize,
    /// Whether any relation is directed.
    pub directed: bool,
    /// Whether the edges have weights.
    pub weighted: bool,
    /// Whether the edges have timestamps.
    pub dated: bool,
    /// The number of input rows that were self-loops.
    pub self_loops: usize,
    /// The number of input rows that repeated an earlier edge, in either orientation if undirected.
    pub duplicates: usize,
    /// The number of node types; 0 for an untyped graph.
    pub node_types: usize,
    /// The number of nodes of degree 0.
    pub isolated_nodes: usize,
    /// The maximum number of neighbours of a node.
    pub max_degree: usize,
    /// How each node attribute was read.
    pub attributes: Vec<AttributeSummary>,
    /// The node columns that are not attributes, each with the reason.
    pub excluded_columns: Vec<ExcludedColumn>,
}

impl GraphSummary {
    /// Computes the summary in time linear in the node count.
    pub fn new(loaded: &LoadedGraph) -> Self {
        let graph = &loaded.graph;
        let schema = graph.schema();
        let degrees = graph.nodes().map(|node| graph.degree(node));
        Self {
            nodes: graph.node_count(),
            edges: graph.edge_count(),
            dislikes: graph.dislikes().map(|dislikes| dislikes.edge_count()),
            linked_pairs: graph.adjacent_pair_count(),
            relations: schema.relations().len(),
            directed: schema.has_directed_relations(),
            weighted: graph.is_weighted(),
            dated: graph.has_timestamps(),
            self_loops: loaded.counts.self_loops,
            duplicates: loaded.counts.duplicates,
            node_types: schema.type_count(),
            isolated_nodes: degrees.clone().filter(|&degree| degree == 0).count(),
            max_degree: degrees.max().unwrap_or(0),
            attributes: loaded.attribute_report.attributes.clone(),
            excluded_columns: loaded.attribute_report.excluded_columns.clone(),
        }
    }
}
