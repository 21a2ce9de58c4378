//! Files of node ids, and of display names for relations.

use std::path::Path;

use pairlink_core::{Error, Result};
use pairlink_graph::{
    Graph, GraphBuilder, RelationId, Schema, UnknownNameError,
    read::{ReadOptions, Source, SplitMode, for_each_text_row},
};

use crate::workflow::NoteSink;

/// Reads a table of ids and display names as the nodes of a graph. Of `main_options`, only the encoding applies.
fn read_name_table(path: &Path, main_options: &ReadOptions, notes: &dyn NoteSink) -> Result<Graph> {
    let options = ReadOptions { encoding: main_options.encoding.clone(), ..ReadOptions::default() };
    let loaded = Source::File(path).nodes(&GraphBuilder::new().build(), &options)?;
    notes.log_read_summary([&loaded.summary], &loaded.notes);
    Ok(loaded.graph)
}

/// Returns the lines of `path` after any header `id`, if they are single names of which some have spaces. The table reader
/// would split those into columns.
fn read_names_with_spaces(path: &Path) -> Option<Vec<String>> {
    let mut lines = Vec::new();
    let collect_line = |cells: &[&str]| {
        lines.extend(Some(cells[0].trim().to_owned()).filter(|line| !line.is_empty()));
        Ok(())
    };
    // A pipe can be read only once. An error is reported by the table reader.
    path.is_file().then(|| for_each_text_row(path, SplitMode::Lines, collect_line).ok())??;
    let has_header = lines.first()?.split(' ').any(|word| word.eq_ignore_ascii_case("id"));
    let is_table = has_header && lines[0].contains(' ')
        || lines.iter().any(|line| line.starts_with('#') || line.contains([',', ';', '\t', '|', '"']));
    (!is_table && lines.iter().any(|line| line.contains(' '))).then(|| lines.split_off(has_header.into()))
}

/// Reads the ids of a file with a column `id`, or with one id on each line.
///
/// # Errors
///
/// Returns an error if the file cannot be read.
pub fn read_node_ids(path: &Path, main_options: &ReadOptions, notes: &dyn NoteSink) -> Result<Vec<String>> {
    if let Some(names) = read_names_with_spaces(path) {
        return Ok(names);
    }
    let table = read_name_table(path, main_options, notes)?;
    Ok(table.nodes().map(|node| table.schema().name(node).to_owned()).collect())
}

/// Reads [`ReadOptions::relation_names`]. Relations that `schema` lacks are ignored, and a single row names the relation of
/// a plain graph.
pub(super) fn read_relation_names(
    schema: &Schema,
    options: &ReadOptions,
    notes: &dyn NoteSink,
) -> Result<Vec<(RelationId, String)>> {
    let Some(path) = &options.relation_names else { return Ok(Vec::new()) };
    let table = read_name_table(path, options, notes)?;
    let rows = Vec::from_iter(
        table.nodes().filter_map(|node| Some((table.schema().name(node), table.schema().display_name(node)?))),
    );
    let find_name = |id| {
        let relation_name = schema.relation_name(id);
        let row = rows.iter().find(|row| row.0 == relation_name || (relation_name.is_empty() && rows.len() == 1))?;
        Some((id, row.1.to_owned()))
    };
    let names = Vec::from_iter(schema.relation_ids().filter_map(find_name));
    match rows.first() {
        None => Err(Error::Data(format!("{} must have the columns id and name", path.display()))),
        Some((id, _)) if names.is_empty() => Err(UnknownNameError::with_suggestion(
            "relation",
            id,
            schema.relation_ids().map(|id| schema.relation_name(id)),
        )
        .into()),
        Some(_) => Ok(names),
    }
}
