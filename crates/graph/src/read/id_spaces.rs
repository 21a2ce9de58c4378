//! The decision whether sources and targets have separate ids.

use super::{
    ReadOptions,
    ambiguity::{self, Reading},
    column_names,
    error::{ParseResult, format_count, quote_cell},
    roles::ColumnRoles,
    table::Table,
};
use crate::{EdgeColumns, Endpoint, GraphBuilder, Hint, Message, NodeId, bipartition::ColumnOccurrences, message};

/// The maximum value of a rating.
const MAX_RATING: f32 = 10.0;
/// The minimum number of rows from which small weights are evidence of ratings.
const MIN_RATING_ROWS: usize = 12;

/// What the options, the format and the header say about the ids of the two node columns.
pub(super) struct IdSpaces {
    /// The names of the node columns or of their id spaces, if they differ and may name node types.
    pub type_names: Option<[String; 2]>,
    pub are_separate: bool,
    /// Whether only the column names make the ids separate.
    is_inferred: bool,
    /// Whether nothing says if the ids are separate.
    is_undecided: bool,
}

impl IdSpaces {
    pub fn new(table: &Table, roles: &ColumnRoles, options: &ReadOptions) -> Self {
        let header = table.header.as_ref().filter(|_| roles.has_column_names);
        let names = header.map(|header| roles.endpoints.map(|column| header[column].as_str()));
        let declared_spaces = names
            .and_then(|[source, target]| {
                Some([column_names::parse_id_space(source)?, column_names::parse_id_space(target)?])
            })
            .filter(|[source, target]| source != target);
        // RecBole appends a data type to each name.
        let free_names = names
            .map(|names| names.map(|name| name.strip_suffix(":token").unwrap_or(name)))
            .filter(|[source, target]| !roles.has_conventional_endpoints && source != target);
        let are_kinds_equal = free_names.and_then(|[source, target]| column_names::compare_kinds(source, target));
        let is_declared =
            options.bipartite || !options.shared_ids && (table.metadata.bipartite || declared_spaces.is_some());
        let is_inferred = !is_declared && !options.shared_ids && are_kinds_equal == Some(false);
        let is_decided =
            is_declared || options.shared_ids || roles.has_conventional_endpoints || are_kinds_equal.is_some();
        Self {
            type_names: declared_spaces.or(free_names).map(|names| names.map(str::to_owned)),
            are_separate: is_declared || is_inferred,
            is_inferred,
            is_undecided: !is_decided
                && (roles.export.is_none() || free_names.is_some_and(|[source, _]| column_names::is_entity(source))),
        }
    }

    pub fn create_builder(&self) -> GraphBuilder {
        match &self.type_names {
            _ if !self.are_separate => GraphBuilder::new(),
            Some([source, target]) => GraphBuilder::bipartite(source, target),
            None => GraphBuilder::bipartite("source", "target"),
        }
    }

    /// Checks the decision against the edges of `builder`, which are those of the file `file_name`. Returns a note if
    /// it matters and was inferred, and an error if the ids contradict the default of one id space.
    pub fn validate(
        &self,
        file_name: &str,
        builder: &GraphBuilder,
        occurrences: &ColumnOccurrences,
    ) -> ParseResult<Option<Message>> {
        if self.is_inferred {
            return Ok(self.create_separate_ids_note(builder));
        }
        let shared_count = occurrences.count_shared_nodes();
        let Some(max_ids) =
            (self.is_undecided && shared_count > 0).then(|| find_max_ids(builder, occurrences)).flatten()
        else {
            return Ok(None);
        };
        // `u,v` says no more than a missing header.
        let names = self.type_names.as_ref().filter(|names| names.iter().all(|name| name.len() > 2));
        let [source, target] = names.map_or(["the sources", "the targets"].map(String::from), |names| {
            names.each_ref().map(|name| quote_cell(name))
        });
        let overlap = format!("{} in both {source} and {target}", format_count(shared_count, "id"));
        let has_different_ranges = have_different_ranges(builder, occurrences, max_ids);
        // A user rates the item with the same id by chance, but a node rarely rates itself.
        let has_self_ratings =
            builder.self_loops > 0 && builder.edges.len() >= MIN_RATING_ROWS && has_ratings(&builder.edges);
        let is_ambiguous = match names {
            Some(_) => has_different_ranges || builder.self_loops > 0,
            None => {
                has_different_ranges && has_ratings(&builder.edges)
                    || has_self_ratings && !builder.edges.times.is_empty()
            }
        };
        if is_ambiguous {
            let cause = format!("there may be two kinds of node, as in a table of ratings, with {overlap}");
            return Err(ambiguity::create_error(cause, list_readings(builder, shared_count)).into());
        }
        let is_suspicious = names.is_some()
            || has_different_ranges && builder.self_loops > 0
            || has_self_ratings
            || names_two_kinds(file_name);
        Ok(is_suspicious.then(|| {
            message![overlap, " read as one node each; if the columns have different node types, use ", Hint::BIPARTITE]
        }))
    }

    fn create_separate_ids_note(&self, builder: &GraphBuilder) -> Option<Message> {
        let schema = builder.schema();
        let [source, target] = self.type_names.as_ref()?.each_ref().map(|name| quote_cell(name));
        let sources =
            (0..schema.node_count() as u32).map(NodeId).filter(|&node| schema.column(node) == Some(Endpoint::Source));
        let shared_name =
            sources.map(|node| schema.name(node)).find(|name| schema.find_node(name, Endpoint::Target).is_some())?;
        Some(message![
            format!(
                "{source} and {target} are two kinds of node, so an id in both, such as {}, ",
                quote_cell(shared_name)
            ),
            "is two nodes, as with ",
            Hint::BIPARTITE,
            "; ",
            Hint::SHARED_IDS,
            " reads it as one"
        ])
    }
}

fn parse_id(builder: &GraphBuilder, node: u32) -> Option<u64> {
    builder.schema().name(NodeId(node)).parse().ok()
}

/// Returns the maximum source id and the maximum target id, unless an id is not an integer.
fn find_max_ids(builder: &GraphBuilder, occurrences: &ColumnOccurrences) -> Option<[u64; 2]> {
    let mut max_ids = [0; 2];
    for node in 0..builder.schema().node_count() as u32 {
        let id = parse_id(builder, node)?;
        for (max_id, is_in_column) in max_ids.iter_mut().zip(occurrences.get_columns(NodeId(node))) {
            *max_id = if is_in_column { id.max(*max_id) } else { *max_id };
        }
    }
    Some(max_ids)
}

/// Returns whether one column has more ids above the other's maximum than one id space would explain.
fn have_different_ranges(
    builder: &GraphBuilder,
    occurrences: &ColumnOccurrences,
    [max_source, max_target]: [u64; 2],
) -> bool {
    /// With exchangeable columns, the `k` largest cells are in one of them with probability `2^(1 - k)`.
    const MIN_EXCESS_ROWS: usize = 5;
    const MIN_EXCESS_IDS: usize = 10;
    let limit = max_source.min(max_target);
    let is_excess = |&node: &u32| parse_id(builder, node) > Some(limit);
    let is_linked = |&node: &u32| occurrences.get_columns(NodeId(node)) != [false; 2];
    if builder.self_loops > 0
        && (0..builder.schema().node_count() as u32)
            .filter(is_linked)
            .filter(is_excess)
            .nth(MIN_EXCESS_IDS - 1)
            .is_some()
    {
        return true;
    } else if max_source.abs_diff(max_target) < limit.div_ceil(4) {
        return false;
    }
    let EdgeColumns { sources, targets, .. } = &builder.edges;
    let (wide_column, narrow_column) = if max_source > max_target { (sources, targets) } else { (targets, sources) };
    // An undirected edge list often puts the smaller id first, which also narrows one column.
    let is_triangular = || {
        wide_column
            .iter()
            .zip(narrow_column)
            .all(|(&wide, &narrow)| parse_id(builder, wide) > parse_id(builder, narrow))
    };
    wide_column.iter().copied().filter(is_excess).nth(MIN_EXCESS_ROWS - 1).is_some() && !is_triangular()
}

fn has_ratings(edges: &EdgeColumns) -> bool {
    edges.weights.iter().all(|&weight| weight <= MAX_RATING && (2.0 * weight).fract() == 0.0)
        && edges.weights.iter().any(|&weight| weight != edges.weights[0])
}

/// Returns whether a file name such as `paper_author.txt` names two kinds of node.
fn names_two_kinds(path: &str) -> bool {
    let words = path.rsplit(['/', '\\']).next().unwrap_or(path).split(['_', '-', '.']);
    match Vec::from_iter(words.filter(|word| column_names::is_entity(word)))[..] {
        [first, second] => column_names::compare_kinds(first, second) == Some(false),
        _ => false,
    }
}

fn list_readings(builder: &GraphBuilder, shared_count: usize) -> [Reading; 2] {
    let schema = builder.schema();
    let format_rows = |source_kind: &str, target_kind: &str| {
        let pairs = (0..builder.edges.len().min(ambiguity::PREVIEW_ROW_COUNT)).map(|index| builder.edges.pair(index));
        let rows = pairs.map(|pair| {
            format!("{source_kind} {} with {target_kind} {}", schema.name(pair.source), schema.name(pair.target))
        });
        Vec::from_iter(rows).join("; ")
    };
    [
        Reading::new(
            Hint::BIPARTITE,
            format!("{} ({} nodes)", format_rows("source", "target"), schema.node_count() + shared_count),
        ),
        Reading::new(
            Hint::SHARED_IDS,
            format!("{} ({})", format_rows("node", "node"), format_count(schema.node_count(), "node")),
        ),
    ]
}
