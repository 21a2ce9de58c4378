//! Conversion of a table to a graph.

use super::{
    Frame, ReadErrorKind, ReadOptions,
    attributes::{AttributeReport, NodeCells},
    edge_table,
    error::{ParseResult, format_count},
    first_row,
    id_spaces::IdSpaces,
    load::load_edges,
    nodes,
    opened_source::OpenedSource,
    ratings::RatedRows,
    records::Record,
    roles::ColumnRoles,
    spelling,
    table::{Content, Table},
};
use crate::{
    BuildCounts, Endpoint, Graph, Hint, Message,
    bipartition::{ColumnOccurrences, SIDE_NAMES},
    message,
};

/// A graph, with a description of how it was read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LoadedGraph {
    /// The graph.
    pub graph: Graph,
    /// The numbers of dropped self-loops and merged duplicates.
    pub counts: BuildCounts,
    /// One line with the file name, its format, the role of each column, the size of the graph and the `counts`.
    pub summary: String,
    /// What was inferred or skipped, each with a [`Hint`] for the option that changes it, if there is one.
    pub notes: Vec<Message>,
    /// How each node column was read.
    pub attribute_report: AttributeReport,
    /// The column of timestamps, if the graph has any: its name in the header, or else its 1-based number.
    pub time_column: Option<String>,
    /// Whether the first row was read as an edge, with no option or known format that says so.
    pub is_first_row_assumed_edge: bool,
    /// The 0-based indices of the source column and the target column.
    pub endpoint_columns: [usize; 2],
}

pub(super) fn read_graph(
    input: OpenedSource,
    name: &str,
    nodes: Option<&Frame>,
    options: &ReadOptions,
) -> ParseResult<LoadedGraph> {
    let mut table = input.into_table(name, Content::Edges, options)?;
    if table.sample.is_empty() {
        return Err(ReadErrorKind::Empty(match table.header {
            Some(_) if !table.metadata.has_fixed_columns => {
                "the input has a header and no edges, so the graph is too small to use"
            }
            _ => "the input has no edges, apart from any blank lines and comments, so the graph is too small to use",
        })
        .into());
    }
    let roles = edge_table::assign_roles(&mut table, name, Content::Edges, options)?;
    if roles.rating.is_some() && options.ppmi.is_some() {
        let message = message!["PPMI needs counts, not ratings; use ", Hint::NO_RATING];
        return Err(ReadErrorKind::malformed(message).into());
    }
    let id_spaces = IdSpaces::new(&table, &roles, options);
    let mut builder = id_spaces.create_builder();
    builder
        .schema
        .set_id_types(roles.endpoints.map(|column| table.metadata.id_types.get(column).copied().unwrap_or_default()));

    let mut notes = Vec::from_iter(create_role_note(&table, &roles));
    notes.extend(roles.unused_rating.map(|column| {
        let hint = Hint::RATING.with_text(table.header.as_ref().map_or("", |header| &header[column]));
        message!["every row is a link, however it is rated; ", hint, " reads low ratings as dislikes"]
    }));
    let is_first_row_undeclared = table.header.is_none() && options.header.is_none() && roles.export.is_none();
    let undeclared_row = table.sample.front().filter(|_| is_first_row_undeclared).cloned();
    // A title of one word is a row with an empty target, and may precede the header.
    let has_target = |row: &&Record| roles.get_endpoint_name(row, Endpoint::Target).is_some();
    let undeclared_edge_row = table.sample.iter().find(has_target).filter(|_| is_first_row_undeclared).cloned();
    if is_first_row_undeclared {
        first_row::validate_not_numbering(&table, roles.endpoints)?;
    }
    let ratings = load_edges(&mut table, &roles, &mut builder, options, &mut notes)?;
    undeclared_row.as_ref().map_or(Ok(()), |row| first_row::validate_not_counts(row, &builder))?;
    builder.renumber_by_time();
    let occurrences = ColumnOccurrences::new(&builder.edges, builder.schema().node_count());
    notes.extend(id_spaces.validate(name, &builder, &occurrences)?);
    let mut node_cells = NodeCells::from_properties(name, table.source.take_node_properties(), &mut builder, options);
    let node_file = match (nodes, &options.nodes) {
        (Some(frame), _) => Some(
            nodes::add_nodes(
                OpenedSource::Frame(frame),
                &frame.name,
                &mut builder,
                &mut node_cells,
                options,
                &mut notes,
            )
            .map_err(|error| error.with_file(&frame.name))?,
        ),
        (None, Some(path)) => Some(nodes::read_node_file(path, &mut builder, &mut node_cells, options, &mut notes)?),
        (None, None) => None,
    };
    let further_files = nodes::read_further_files(&mut builder, &mut node_cells, options, &mut notes)?;

    let edge_rows = node_cells.copy_edge_rows(&builder, options);
    let rate_rows = |column: usize| {
        let name = table.header.as_ref().map(|header| header[column].clone());
        RatedRows::new(builder.edges.clone(), &ratings, &roles, name, &mut notes)
    };
    let rated_rows = roles.rating.map(rate_rows).transpose()?;
    let (graph, counts) = builder.build_with_counts();
    let (attributes, attribute_report) = node_cells.parse(&graph, &edge_rows, options, &mut notes)?;
    let mut graph = graph.with_schema(|schema| schema.attributes = attributes);
    if let Some(bipartition) = options.infer_sides.then(|| graph.find_bipartition(&occurrences)).flatten() {
        let [first_count, second_count] = bipartition.count_nodes();
        notes.push(message![
            format!("every edge joins a side of {first_count} nodes to a side of {second_count}, "),
            "so only pairs across them are candidate links; ",
            Hint::NO_INFER_SIDES,
            " disables this"
        ]);
        let type_names = id_spaces.type_names.as_ref().filter(|_| bipartition.follows_columns);
        let names = type_names.map_or(SIDE_NAMES, |names| names.each_ref().map(String::as_str));
        let isolated_nodes = Vec::from_iter(graph.nodes().filter(|&node| graph.degree(node) == 0));
        graph = bipartition.apply(graph, names).with_types_from_attributes(isolated_nodes);
    }
    if let Some(row) = &undeclared_edge_row {
        first_row::validate_not_header(row, roles.endpoints, &graph)?;
    }
    notes.extend(spelling::create_notes(&graph));
    if let Some(rated_rows) = rated_rows {
        graph = rated_rows.divide_graph(graph, &mut notes);
    }
    if let Some(settings) = options.ppmi {
        let weighted = graph.ppmi(settings).map_err(|error| ReadErrorKind::malformed(error.to_message()))?;
        let isolated_count = graph.nodes().filter(|&node| graph.degree(node) > 0 && weighted.degree(node) == 0).count();
        let count_source =
            if graph.is_weighted() { "the counts" } else { "a count of 1 for each edge, as there are no weights" };
        notes.push(message![
            format!("the weights are the PPMI of {count_source}; "),
            Hint::PPMI.with_number(settings.min),
            format!(
                " kept {} of {}, and left {} isolated",
                weighted.edge_count(),
                format_count(graph.edge_count(), "edge"),
                format_count(isolated_count, "node")
            )
        ]);
        graph = weighted;
    }

    let mut summary = format!("{name}: {} ({})", describe_size(&graph, counts), roles.describe(&table));
    summary.extend(node_file.iter().chain(&further_files).map(|node_file| format!("; {node_file}")));
    let time_column = roles.time.filter(|_| graph.has_timestamps()).map(|column| match &table.header {
        Some(header) => header[column].clone(),
        None => (column + 1).to_string(),
    });
    Ok(LoadedGraph {
        graph,
        counts,
        summary,
        notes,
        attribute_report,
        time_column,
        is_first_row_assumed_edge: is_first_row_undeclared,
        endpoint_columns: roles.endpoints,
    })
}

fn describe_size(graph: &Graph, counts: BuildCounts) -> String {
    let schema = graph.schema();
    let edge = match (schema.has_directed_relations(), schema.relations().iter().all(|relation| relation.directed)) {
        (false, _) => "undirected edge",
        (true, true) => "directed edge",
        (true, false) => "partly directed edge",
    };
    let mut parts = vec![format_count(graph.node_count(), "node"), format_count(graph.edge_count(), edge)];
    parts.extend(graph.dislikes().map(|dislikes| format_count(dislikes.edge_count(), "dislike")));
    parts.extend(schema.has_named_relations().then(|| format_count(schema.relations().len(), "relation")));
    parts.extend((schema.type_count() > 0).then(|| format_count(schema.type_count(), "node type")));
    parts.extend(schema.has_separate_ids().then(|| "separate ids in each column".to_owned()));
    parts.extend((counts.duplicates > 0).then(|| format_count(counts.duplicates, "repeat") + " merged"));
    let self_loop_status = if graph.has_timestamps() { " not counted as edges" } else { " dropped" };
    parts.extend((counts.self_loops > 0).then(|| format_count(counts.self_loops, "self-loop") + self_loop_status));
    if graph.events().len() > graph.edge_count() {
        parts.push(format!("all {} rows kept as events", graph.events().len()));
    }
    parts.join(", ")
}

fn create_role_note(table: &Table, roles: &ColumnRoles) -> Option<Message> {
    const MAX_LISTED_COLUMNS: usize = 6;
    let mut unused: Vec<String> =
        roles.unused.iter().take(MAX_LISTED_COLUMNS).map(|&column| table.format_column(column)).collect();
    unused.extend(
        (roles.unused.len() > MAX_LISTED_COLUMNS)
            .then(|| format!("and {} more", roles.unused.len() - MAX_LISTED_COLUMNS)),
    );
    if roles.is_inferred {
        let options =
            [Hint::SOURCE, Hint::TARGET, Hint::RELATION_COLUMN, Hint::WEIGHT].map(|hint| message![hint, ", "]);
        Some(message![
            "there is no header, so the column roles were inferred from the values; ",
            Message::from_iter(options),
            Hint::TIME,
            " and ",
            Hint::FORMAT,
            " set them"
        ])
    } else {
        let options = message![Hint::RELATION_COLUMN, ", ", Hint::WEIGHT, " and ", Hint::TIME];
        (!unused.is_empty()).then(|| message!["not used: ", unused.join(", "), "; ", options, " give a column a role"])
    }
}
