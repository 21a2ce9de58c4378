//! Selection of the source column and the target column.

use std::collections::HashSet;

use super::{ColumnPicker, ColumnRoles};
use crate::{
    Hint, message,
    read::{
        Column, ReadErrorKind, ReadOptions,
        ambiguity::{self, Reading},
        column_names,
        error::quote_cell,
        layout::Layout,
        shape,
        table::{Content, Table},
        time, values,
    },
};

/// The maximum number of readings in an error.
const MAX_READINGS: usize = 4;

fn has_text(table: &Table, column: usize) -> bool {
    table.has_majority(column, |cell| !values::is_number(cell) && !time::is_date(cell))
}

fn collect_values<'t>(table: &'t Table, column: usize) -> HashSet<&'t str> {
    table.sample_cells(column).collect()
}

fn list_pairs(columns: &[usize]) -> Vec<Layout> {
    let columns = &columns[..columns.len().min(MAX_READINGS)];
    let pairs = (1..columns.len()).flat_map(|second| (0..second).map(move |first| (columns[first], columns[second])));
    pairs.map(|(source, target)| Layout { source, target, relation: None }).collect()
}

/// Fills the missing `endpoints` from the columns that have no role. If that is not unambiguous, returns the plausible
/// layouts, of which there may be none.
pub(super) fn complete_endpoints(
    picker: &mut ColumnPicker,
    endpoints: [Option<usize>; 2],
    has_column_names: bool,
) -> Result<[usize; 2], Vec<Layout>> {
    let table = picker.table;
    let missing_count = endpoints.iter().filter(|endpoint| endpoint.is_none()).count();
    let mut candidates = Vec::from_iter(picker.free_columns().filter(|&column| !picker.is_row_id(column)));
    if candidates.len() < missing_count {
        candidates = picker.free_columns().collect();
    } else if let Some(header) = table.header.as_ref().filter(|_| has_column_names && missing_count > 0) {
        let select = |predicate: &dyn Fn(usize) -> bool| {
            Vec::from_iter(candidates.iter().copied().filter(|&column| predicate(column)))
        };
        let keys = &picker.keys;
        let other_columns = select(&|column| !column_names::is_attribute(&keys[column]) && keys[column] != "value");
        let text_columns = select(&|column| has_text(table, column));
        let node_columns = select(&|column| column_names::suggests_nodes(&header[column]));
        // Text between two node columns may be their relation, or a third kind of node.
        let has_text_between = matches!(node_columns[..], [first, last]
            if text_columns.iter().any(|&column| first < column && column < last));
        let have_shared_names = matches!(text_columns[..], [first, second]
            if !collect_values(table, first).is_disjoint(&collect_values(table, second)));
        candidates = match () {
            () if candidates.len() == missing_count => candidates,
            () if node_columns.len() == missing_count && !has_text_between => node_columns,
            () if other_columns.len() == missing_count => other_columns,
            () if missing_count == 2
                && column_names::are_vertex_symbols(&keys[candidates[0]], &keys[candidates[1]]) =>
            {
                candidates
            }
            () if missing_count == 2 && have_shared_names => text_columns,
            () => {
                let known_columns = endpoints.into_iter().flatten();
                let mut layouts = list_pairs(&Vec::from_iter(known_columns.chain(other_columns)));
                let is_named =
                    |layout: &Layout| [layout.source, layout.target].iter().all(|column| node_columns.contains(column));
                layouts.sort_by_key(|layout| !is_named(layout));
                return Err(layouts);
            }
        };
    }
    let mut candidates = candidates.into_iter();
    match endpoints.map(|endpoint| endpoint.or_else(|| picker.take(candidates.next()?))) {
        [Some(source), Some(target)] => Ok([source, target]),
        _ => Err(Vec::new()),
    }
}

/// Returns a column that may hold the sources instead of the column named `source`, which then says where each row came
/// from, as in `drug,target,source`.
pub(super) fn find_rival_source(picker: &ColumnPicker, [source, target]: [usize; 2]) -> Option<usize> {
    let table = picker.table;
    let mut earlier_columns =
        picker.free_columns().filter(|&column| column < source && !picker.is_row_id(column)).peekable();
    if picker.keys[source] != "source" || earlier_columns.peek().is_none() {
        return None;
    }
    let sources = collect_values(table, source);
    let is_rival = |&column: &usize| {
        let value_count = collect_values(table, column).len();
        value_count > sources.len()
            && (column_names::is_entity(&picker.keys[column])
                || has_text(table, column) && (source > target || value_count < table.sample.len()))
    };
    sources.is_disjoint(&collect_values(table, target)).then(|| earlier_columns.find(is_rival))?
}

/// Returns the hint that selects `column`: its name if that cannot be taken for a number, and otherwise its number.
pub(super) fn create_column_hint(table: &Table, hint: Hint, column: usize) -> Hint {
    let is_usable = |name: &&String| !name.is_empty() && (table.metadata.is_frame || !values::is_number(name));
    match table.header.as_ref().map(|header| &header[column]).filter(is_usable) {
        Some(name) => hint.with_text(name),
        None => hint.with_number((column + 1) as f64),
    }
}

/// Creates the error for a table that has several plausible `layouts`, or none.
pub(super) fn create_layout_error(
    table: &Table,
    layouts: &[Layout],
    content: Content,
    options: &ReadOptions,
) -> ReadErrorKind {
    let mut cause = message![format!("it is unclear which of {} hold the nodes", table.format_columns())];
    let mut readings = Vec::from_iter(
        layouts.iter().take(MAX_READINGS).filter_map(|&layout| create_reading(table, layout, content, options)),
    );
    if readings.is_empty() {
        return ReadErrorKind::ambiguous(message![cause, "; name them with ", Hint::SOURCE, " and ", Hint::TARGET]);
    } else if table.header.is_none() {
        if collect_values(table, 0).len() == table.sample.len() {
            readings.extend(table.sample.front().map(shape::create_adjacency_list_reading));
        }
        if table.format.starts_with("space") {
            cause = message![cause, " (if names contain spaces, quote them or set ", Hint::DELIMITER, ")"];
        }
    }
    ambiguity::create_error(cause, readings)
}

/// Infers the roles under the options that select `layout`, so that the preview is exactly what they give.
fn create_reading(table: &Table, layout: Layout, content: Content, options: &ReadOptions) -> Option<Reading> {
    let select = |column: usize| Column::Number(column + 1);
    let relation = layout.relation.filter(|_| options.relation == Column::Auto);
    let layout_options = ReadOptions {
        source: select(layout.source),
        target: select(layout.target),
        relation: relation.map_or(options.relation.clone(), select),
        ..options.clone()
    };
    let roles = ColumnRoles::infer(table, None, content, &layout_options).ok()?;
    let rows = table.sample.iter().take(ambiguity::PREVIEW_ROW_COUNT).map(|row| {
        let cells = roles
            .list_roles()
            .into_iter()
            .filter_map(|(role, column)| Some(format!("{role} {}", quote_cell(row.get(column?)))));
        Vec::from_iter(cells).join(", ")
    });
    let columns =
        [(Hint::SOURCE, Some(layout.source)), (Hint::TARGET, Some(layout.target)), (Hint::RELATION_COLUMN, relation)];
    Some(Reading {
        options: columns
            .into_iter()
            .filter_map(|(hint, column)| Some(create_column_hint(table, hint, column?)))
            .collect(),
        preview: Vec::from_iter(rows).join("; "),
    })
}
