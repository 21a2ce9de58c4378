//! Vectors as text: word2vec's format, and delimited tables.

use std::io::{self, Write};

use pairlink_core::Vectors;
use pairlink_graph::Schema;

use super::{list_keys, rows::NodeRows};

/// Writes `vectors` in word2vec's text format.
pub(super) fn write_text(writer: &mut impl Write, schema: &Schema, vectors: &Vectors) -> io::Result<()> {
    writeln!(writer, "{} {}", vectors.node_count(), vectors.dim())?;
    for (name, row) in list_keys(schema).zip(vectors.values().chunks_exact(vectors.dim())) {
        write!(writer, "{name}")?;
        row.iter().try_for_each(|value| write!(writer, " {value:?}"))?;
        writeln!(writer)?;
    }
    Ok(())
}

/// The state of parsing rows of text.
#[derive(Default)]
pub(super) struct TextParser {
    /// The count on word2vec's first line.
    declared_count: Option<usize>,
    dim: Option<usize>,
    row_count: usize,
    /// The number of title and header rows before the first vector.
    skipped_row_count: usize,
    /// Whether the names are in the second column, after the index column that pandas and R write.
    has_index_column: bool,
}

impl TextParser {
    pub fn parse_row(&mut self, cells: &[&str], node_rows: &mut NodeRows) -> Result<(), String> {
        const MAX_SKIPPED_ROWS: usize = 12;
        const NAME_COLUMNS: [&str; 8] = ["id", "name", "node", "node_id", "word", "term", "token", "entity"];
        let (name, value_cells) =
            cells.get(usize::from(self.has_index_column)..).and_then(<[_]>::split_first).unwrap_or((&"", &[]));
        // A tab may separate the name from space-separated numbers.
        let tokens = Vec::from_iter(value_cells.iter().flat_map(|cell| cell.split(' ')));
        let parse_number = |token: &&str| token.parse().or_else(|_| token.replacen(',', ".", 1).parse()).ok();
        let row = tokens.iter().map(parse_number).collect::<Option<Vec<f32>>>().filter(|row| !row.is_empty());
        if self.dim.is_none() {
            let shape = Vec::from_iter(cells.iter().flat_map(|cell| cell.split(' ')).map(str::parse::<usize>));
            if let [Ok(declared_count), Ok(dim)] = shape[..] {
                (self.declared_count, self.dim) = (Some(declared_count), Some(dim));
                return if dim > 0 { Ok(()) } else { Err("the size of the vectors must not be 0".into()) };
            }
            let is_sequence_from =
                |first: usize| tokens.iter().zip(first..).all(|(token, index)| token.parse() == Ok(index));
            let is_header = tokens.len() > 2 && (is_sequence_from(0) || is_sequence_from(1));
            // A node's row must not be skipped as a title because one of its numbers is malformed.
            let is_title = row.is_none()
                && !(node_rows.node_indices.contains_key(*name)
                    && tokens.iter().any(|token| parse_number(token).is_some()));
            if (is_header || is_title) && self.skipped_row_count < MAX_SKIPPED_ROWS {
                self.has_index_column = name.is_empty()
                    && tokens.first().is_some_and(|token| NAME_COLUMNS.contains(&&*token.to_lowercase()));
                self.skipped_row_count += 1;
                return Ok(());
            }
        }
        let dim = *self.dim.get_or_insert(tokens.len());
        let describe_error = || match tokens.iter().find(|token| parse_number(token).is_none()) {
            Some(token) => format!("{token:?} is not a number; a row must hold a name and then only numbers"),
            None => format!("a row must hold a name and {dim} numbers, and this one has {}", tokens.len()),
        };
        self.row_count += 1;
        node_rows.insert_row(name, row.filter(|row| row.len() == dim).ok_or_else(describe_error)?)
    }

    pub fn finish(self) -> Result<(), String> {
        match self.declared_count {
            Some(declared_count) if declared_count != self.row_count => {
                Err(format!("its first line declares {declared_count} vectors, but there are {}", self.row_count))
            }
            _ if self.row_count == 0 => Err("it has no row with a name and then numbers".into()),
            _ => Ok(()),
        }
    }
}
