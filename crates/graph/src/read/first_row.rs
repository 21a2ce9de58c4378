//! Rejection of a first row that is probably not an edge: a line of counts, or a header of unknown words.

use super::{
    ambiguity::{self, Reading},
    error::{ParseError, ParseResult, format_count, quote_cell},
    records::Record,
    table::Table,
    values,
};
use crate::{EdgeColumns, Endpoint, Graph, GraphBuilder, Hint, NodeId};

/// The maximum number of counts on a line: those of sources, targets and edges.
const MAX_COUNTS: usize = 3;
/// The minimum number of other edges beside which an isolated first row is suspicious.
const MIN_OTHER_EDGES: usize = 4;
/// The minimum number of rows from which their order, or half their count, is evidence.
const MIN_EVIDENCE_ROWS: usize = 10;

fn parse_counts(row: &Record) -> Option<Vec<u64>> {
    let counts = row.iter().take(row.width()).map(|cell| cell.parse().ok());
    counts.collect::<Option<Vec<u64>>>().filter(|counts| counts.len() <= MAX_COUNTS)
}

fn create_skip_reading(row: &Record) -> Reading {
    Reading::new(Hint::SKIP_ROWS.with_number(row.line as f64), "the edges start on the next line")
}

/// Returns an error if `row`, the first of a table of `width` columns, holds another number of integers than that.
pub(super) fn validate_width(row: &Record, width: usize) -> ParseResult<()> {
    if row.len() == width || row.width() == width || parse_counts(row).is_none() {
        return Ok(());
    }
    let cause = format!(
        "the first row has {} and the table has {}, so it looks like a line of counts",
        format_count(row.len(), "number"),
        format_count(width, "column")
    );
    Err(ambiguity::create_error(cause, [create_skip_reading(row)]).at_line(row.line))
}

/// Returns an error if `row`, which has been added to `builder` first, gives the size of the graph in the other rows.
pub(super) fn validate_not_counts(row: &Record, builder: &GraphBuilder) -> ParseResult<()> {
    let Some(counts) = parse_counts(row) else { return Ok(()) };
    let EdgeColumns { sources, targets, .. } = &builder.edges;
    let skipped_count = usize::from(counts.len() > 1).min(sources.len());
    let row_count = (sources.len() - skipped_count) as u64;
    // A file that lists both directions may count each edge once.
    let is_edge_count = |count: u64| count == row_count || count.checked_mul(2) == Some(row_count);
    if row_count < 3 || !counts.iter().any(|&count| is_edge_count(count)) {
        return Ok(());
    }
    let mut is_used = vec![false; builder.schema().node_count()];
    sources[skipped_count..].iter().chain(&targets[skipped_count..]).for_each(|&id| is_used[id as usize] = true);
    let names = || {
        (0..).map(NodeId).zip(&is_used).filter(|(_, is_used)| **is_used).map(|(node, _)| builder.schema().name(node))
    };
    let node_count = names().count() as u64;
    let max_id = names().map(|name| name.parse().unwrap_or(node_count)).max().unwrap_or(0);
    let gives_size = |(index, &edge_count): (usize, &u64)| {
        let is_node_count = |count: u64| {
            count == node_count || (edge_count == row_count || row_count >= MIN_EVIDENCE_ROWS as u64) && count >= max_id
        };
        let mut other_counts = counts.iter().enumerate().filter(|&(other_index, _)| other_index != index);
        // A third cell that is not the last count is a weight, as in a row of a weighted edge list.
        let is_plausible_order = counts.len() < MAX_COUNTS || index > 0;
        is_edge_count(edge_count)
            && is_plausible_order
            && (counts.len() == 1 || other_counts.any(|(other_index, &count)| other_index < 2 && is_node_count(count)))
    };
    if !counts.iter().enumerate().any(gives_size) {
        return Ok(());
    }
    let cause = format!(
        "the first row looks like a line of counts, as {} with {} follow",
        format_count(row_count as usize, "row"),
        format_count(node_count as usize, "node")
    );
    let edge_reading = Reading::new(Hint::NO_HEADER, format!("{} is a node", quote_cell(row.get(0))));
    Err(ambiguity::create_error(cause, [create_skip_reading(row), edge_reading]).at_line(row.line))
}

/// The character classes of a name.
#[derive(Clone, Copy, PartialEq)]
struct NameShape {
    is_single_character: bool,
    starts_in_upper_case: bool,
    has_lower_case: bool,
    has_digit: bool,
    has_punctuation: bool,
}

impl NameShape {
    fn new(name: &str) -> Self {
        Self {
            is_single_character: name.chars().nth(1).is_none(),
            starts_in_upper_case: name.starts_with(char::is_uppercase),
            has_lower_case: name.contains(char::is_lowercase),
            has_digit: name.contains(char::is_numeric),
            has_punctuation: name.contains(|character: char| !character.is_alphanumeric()),
        }
    }
}

/// Returns whether `row` is the `0,1` that pandas writes above the columns of a frame that has no names.
fn is_column_numbering(row: &Record) -> bool {
    row.text.contains([',', '\t']) && row.iter().enumerate().all(|(index, cell)| cell.parse() == Ok(index))
}

fn create_header_error(row: &Record, endpoints: [usize; 2], evidence: &str) -> ParseError {
    let [source, target] = endpoints.map(|column| quote_cell(row.get(column)));
    let readings = [
        Reading::new(Hint::HEADER, format!("{source} and {target} name the columns")),
        Reading::new(Hint::NO_HEADER, format!("{source} and {target} are nodes")),
    ];
    let cause = format!("{source} and {target} {evidence}, which may be a header");
    ambiguity::create_error(cause, readings).at_line(row.line)
}

/// Returns an error if `table` starts with `0,1`, and the order of its other rows does not explain that edge's index.
pub(super) fn validate_not_numbering(table: &Table, endpoints: [usize; 2]) -> ParseResult<()> {
    /// The maximum id in the second row of a list whose nodes are numbered by first occurrence.
    const MAX_SECOND_ROW_ID: u64 = 3;
    let Some(row) = table.sample.front().filter(|row| is_column_numbering(row)) else { return Ok(()) };
    let is_unordered = |column: usize| {
        let ids = Vec::from_iter(table.sample_cells(column).skip(1).filter_map(|cell| cell.parse::<u64>().ok()));
        ids.len() >= MIN_EVIDENCE_ROWS && ids[0] > MAX_SECOND_ROW_ID && !ids.is_sorted()
    };
    if endpoints.into_iter().all(is_unordered) {
        return Err(create_header_error(row, endpoints, "are the column indices, above unsorted rows"));
    }
    Ok(())
}

/// Returns an error if the cells `endpoints` of `row`, the first edge of `graph`, may be column names: they occur
/// nowhere else, and are not generated ids like those of the other nodes.
pub(super) fn validate_not_header(row: &Record, endpoints: [usize; 2], graph: &Graph) -> ParseResult<()> {
    let schema = graph.schema();
    let names = endpoints.map(|column| row.get(column));
    let (Some(source), Some(target)) =
        (schema.find_node(names[0], Endpoint::Source), schema.find_node(names[1], Endpoint::Target))
    else {
        return Ok(());
    };
    let is_isolated = if source == target {
        graph.degree(source) == 0
    } else {
        graph.neighbours(source) == [target] && graph.neighbours(target) == [source]
    };
    let is_numbering = is_column_numbering(row);
    if graph.adjacent_pair_count() <= MIN_OTHER_EDGES
        || !is_isolated
        || !is_numbering && names.iter().any(|name| values::is_number(name))
    {
        return Ok(());
    }
    let other_names = || graph.nodes().filter(|node| ![source, target].contains(node)).map(|node| schema.name(node));
    let is_generated_id = |shape: NameShape| {
        (shape.has_digit || shape.is_single_character) && other_names().any(|name| NameShape::new(name) == shape)
    };
    // `N1,N2` has the shape of the ids `P7,P8`, but not their prefix.
    let has_own_prefix = names[0].strip_suffix('1').is_some_and(|prefix| {
        names[1].strip_suffix('2') == Some(prefix)
            && !prefix.ends_with(char::is_numeric)
            && !other_names().any(|name| name.starts_with(prefix))
    });
    let may_be_header = if is_numbering {
        // Tabs also separate most published edge lists, whose first edge is often `0 1`.
        row.text.contains(',') && !graph.nodes().skip(2).any(|node| is_in_isolated_pair(graph, node))
    } else {
        has_own_prefix || !names.map(NameShape::new).into_iter().all(is_generated_id)
    };
    if may_be_header { Err(create_header_error(row, endpoints, "occur only in the first row")) } else { Ok(()) }
}

fn is_in_isolated_pair(graph: &Graph, node: NodeId) -> bool {
    matches!(graph.neighbours(node), &[neighbour] if graph.degree(neighbour) == 1)
}
