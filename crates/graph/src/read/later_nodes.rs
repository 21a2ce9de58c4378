//! A node file for a graph that has already been built, such as a model's.

use super::{
    AttributeReport, ReadOptions, attributes::NodeCells, error::ParseResult, nodes, opened_source::OpenedSource,
};
use crate::{EdgeColumns, Graph, GraphBuilder, Message};

/// A graph with the nodes of a further node file, and a description of how that was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedNodes {
    /// The graph, in which new nodes follow the known ones. It has the file's attributes, and not the earlier ones.
    pub graph: Graph,
    /// One line with the file name, its format and the roles of its columns.
    pub summary: String,
    /// What was inferred or skipped.
    pub notes: Vec<Message>,
    /// How each column was read.
    pub attribute_report: AttributeReport,
}

pub(super) fn read_later_nodes(
    input: OpenedSource,
    name: &str,
    graph: &Graph,
    options: &ReadOptions,
) -> ParseResult<LoadedNodes> {
    let options = ReadOptions { expected_attributes: Some(graph.attributes().to_vec()), ..options.clone() };
    let mut builder = GraphBuilder::from_schema(graph.schema());
    let mut node_cells = NodeCells::default();
    let mut notes = Vec::new();
    let mut summaries = vec![nodes::add_nodes(input, name, &mut builder, &mut node_cells, &options, &mut notes)?];
    summaries.extend(nodes::read_further_files(&mut builder, &mut node_cells, &options, &mut notes)?);
    builder.edges = graph.to_rows().into_owned();
    let dislikes = graph.dislikes().map(|dislikes| dislikes.to_rows().into_owned());
    let graph = builder.build();
    let dislikes = dislikes.map(|rows| graph.with_rows(rows));
    let graph = graph.with_dislike_graph(dislikes);
    let (attributes, attribute_report) = node_cells.parse(&graph, &EdgeColumns::default(), &options, &mut notes)?;
    Ok(LoadedNodes {
        graph: graph.with_schema(|schema| schema.attributes = attributes),
        summary: summaries.join("; "),
        notes,
        attribute_report,
    })
}
