//! Reading of vectors in the formats that other tools write.

use std::{fs, path::Path};

use pairlink_core::{Error, Result, Vectors};
use pairlink_graph::{
    Schema,
    attributes::VectorColumn,
    read::{self, ReadErrorKind, SplitMode},
};

use super::{get_names_path, list_keys, npy::NpyMatrix, rows::NodeRows, text::TextParser};

/// Reads the vector of each node of `schema`, by name. The file may be in any order, and may have other nodes too.
///
/// Each row of text has a name and then its numbers, separated by spaces, tabs, commas or semicolons. word2vec's first
/// line, or a header, may precede the rows. An array may be of `float32` or `float64`, in C or Fortran order.
///
/// # Errors
///
/// Returns an error if a file cannot be read or is malformed, or if a node has no vector, more than one, or a value
/// that is not finite.
pub fn read(path: &Path, schema: &Schema) -> Result<Vectors> {
    let create_missing_error = |name| Error::Data(format!("{}: the node {name:?} has no vector", path.display()));
    let rows = list_keys(schema)
        .zip(read_rows(path, schema)?)
        .map(|(name, row)| row.ok_or_else(|| create_missing_error(name)));
    let rows = rows.collect::<Result<Vec<_>>>()?;
    Vectors::new(rows.first().map_or(1, Vec::len), rows.concat())
}

/// Like [`read()`], for a node attribute, so a node may have no vector.
///
/// # Errors
///
/// Returns the other errors of [`read()`], and an error if no node has a vector.
pub fn read_column(path: &Path, schema: &Schema) -> Result<VectorColumn> {
    let rows = read_rows(path, schema)?;
    let create_error = || Error::Data(format!("{}: none of its names is a node of the graph", path.display()));
    let mut column = VectorColumn::new(rows.iter().flatten().next().ok_or_else(create_error)?.len());
    rows.into_iter().try_for_each(|row| column.push(row.as_deref()))?;
    Ok(column)
}

/// Returns the vectors in `path`, indexed by node.
fn read_rows(path: &Path, schema: &Schema) -> Result<Vec<Option<Vec<f32>>>> {
    let mut node_rows =
        NodeRows { node_indices: list_keys(schema).zip(0..).collect(), rows: vec![None; schema.node_count()] };
    let create_error = |message: String| Error::Data(format!("{}: {message}", path.display()));
    if let Some(names_path) = get_names_path(path) {
        let bytes = fs::read(path).map_err(Error::io(path))?;
        let mut array = NpyMatrix::parse(&bytes).map_err(create_error)?;
        let mut names = Vec::new();
        read_text_rows(&names_path, SplitMode::Lines, |cells| {
            names.push(cells[0].to_owned());
            Ok(())
        })?;
        while names.len() > array.row_count && names.pop_if(|name| name.is_empty()).is_some() {}
        if names.len() != array.row_count {
            let row_count = array.row_count;
            let names_file = names_path.display();
            return Err(create_error(format!(
                "it has {row_count} vectors, but {names_file} has {} names",
                names.len()
            )));
        }
        names
            .iter()
            .enumerate()
            .try_for_each(|(index, name)| node_rows.insert_row(name, array.read_row(index)?))
            .map_err(create_error)?;
    } else {
        let mut parser = TextParser::default();
        read_text_rows(path, SplitMode::Cells, |cells| parser.parse_row(cells, &mut node_rows))?;
        parser.finish().map_err(create_error)?;
    }
    Ok(node_rows.rows)
}

/// Calls `handle_row` for each row of a text file. It replaces the encoding error, whose hint applies only to graph
/// files.
fn read_text_rows(path: &Path, cut: SplitMode, handle_row: impl FnMut(&[&str]) -> Result<(), String>) -> Result<()> {
    read::for_each_text_row(path, cut, handle_row).map_err(|error| match error {
        pairlink_graph::Error::Read(mut read) if matches!(read.kind, ReadErrorKind::Encoding) => {
            read.kind = ReadErrorKind::Malformed(
                "the file is not UTF-8 text; save the vectors as text, not in word2vec's binary format".into(),
            );
            pairlink_graph::Error::Read(read).into()
        }
        other => other.into(),
    })
}
