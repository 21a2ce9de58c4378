//! Tables, written row by row: aligned, as TSV, or as a JSON array of objects.

use std::{
    borrow::Cow,
    io::{self, BufWriter, Stdout, Write},
};

use anyhow::Result;
use console::{Alignment, measure_text_width, pad_str};
use pairlink::{
    Scored,
    format::format_percent,
    graph::{spreadsheet::escape_formula, write::TsvWriter},
    report::TextTable,
    workflow::tables::{Field, ResultTable},
};
use serde::{Serialize, Serializer};

use super::{OutputFormat, escape_display_controls, escape_json_controls, progress::suspend_progress_bars};

/// A value in a table. Numbers are rounded in aligned output, and exact in TSV and JSON.
#[derive(Clone, Serialize)]
#[serde(untagged)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    /// A preformatted number, which is right-aligned.
    FormattedNumber(String),
    Score(f32),
    Probability(f64),
    /// A number, or an empty cell for `None`.
    Number(Option<f64>),
}

impl<'a, T: Into<Cow<'a, str>>> From<T> for Cell<'a> {
    fn from(text: T) -> Self {
        Self::Text(text.into())
    }
}

impl<'a> Cell<'a> {
    pub fn from_field(field: Field<'a>) -> Self {
        match field {
            Field::Text(text) => Self::Text(text),
            Field::Score(score) => Self::Score(score),
            Field::Probability(probability) => Self::Probability(probability),
            Field::Number(number) => Self::Number(number),
        }
    }

    fn format_tsv(&self) -> Cow<'_, str> {
        match self {
            Self::Text(text) => escape_formula(text),
            Self::FormattedNumber(text) => text.into(),
            // Unlike `Display`, this uses an exponent for the very large and the very small.
            Self::Score(score) => format!("{score:?}").into(),
            Self::Probability(probability) => format!("{probability:?}").into(),
            Self::Number(number) => number.map(|number| format!("{number:?}")).unwrap_or_default().into(),
        }
    }

    fn format_aligned(&self) -> (String, Alignment) {
        match *self {
            Self::Text(ref text) => (escape_display_controls(text).into_owned(), Alignment::Left),
            Self::FormattedNumber(ref text) => (text.clone(), Alignment::Right),
            Self::Score(Scored::IMPOSSIBLE) => ("lowest".to_owned(), Alignment::Right),
            Self::Score(score) if score != 0.0 && score.abs() < 1e-3 => (format!("{score:.3e}"), Alignment::Right),
            Self::Score(score) => (format!("{score:.4}"), Alignment::Right),
            Self::Probability(probability) => (format_percent(probability), Alignment::Right),
            Self::Number(number) => (number.map(|number| format!("{number:.4}")).unwrap_or_default(), Alignment::Right),
        }
    }
}

/// A table on standard output.
pub struct Table(TableWriter);

enum TableWriter {
    Aligned(AlignedTable),
    /// The header is written with the first row, so that an error before then leaves standard output empty.
    Tsv {
        writer: TsvWriter<Stdout>,
        header: Option<Vec<String>>,
    },
    Json {
        writer: BufWriter<Stdout>,
        header: Vec<String>,
        has_rows: bool,
    },
}

impl Table {
    pub fn new(output_format: OutputFormat, header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header: Vec<String> = header.into_iter().map(Into::into).collect();
        Self(match output_format {
            OutputFormat::Aligned => TableWriter::Aligned(AlignedTable::new(header)),
            OutputFormat::Json => TableWriter::Json { writer: BufWriter::new(io::stdout()), header, has_rows: false },
            OutputFormat::Tsv => {
                let header = header.iter().map(|name| escape_formula(name).into_owned()).collect();
                TableWriter::Tsv { writer: TsvWriter::new(io::stdout()), header: Some(header) }
            }
        })
    }

    pub fn write_row(&mut self, cells: &[Cell]) -> Result<()> {
        /// The number of rows that are buffered to compute the column widths.
        const MAX_BUFFERED_ROWS: usize = 1000;
        match &mut self.0 {
            TableWriter::Tsv { writer, header } => {
                header.take().map_or(Ok(()), |header| writer.write_row(header))?;
                writer.write_row(cells.iter().map(Cell::format_tsv))?;
            }
            TableWriter::Aligned(table) => {
                table.push_row(cells);
                if table.rows.len() >= MAX_BUFFERED_ROWS {
                    suspend_progress_bars(|| super::print_lines(table.take_lines()))?;
                }
            }
            TableWriter::Json { writer, header, has_rows } => {
                writer.write_all(if std::mem::replace(has_rows, true) { b",\n" } else { b"[\n" })?;
                let mut object = Vec::new();
                serde_json::Serializer::new(&mut object).collect_map(header.iter().zip(cells))?;
                writer.write_all(escape_json_controls(str::from_utf8(&object)?).as_bytes())?;
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.0 {
            TableWriter::Tsv { mut writer, header } => {
                header.map_or(Ok(()), |header| writer.write_row(header))?;
                Ok(writer.finish()?)
            }
            TableWriter::Aligned(mut table) => super::print_lines(table.take_lines()),
            TableWriter::Json { mut writer, has_rows, .. } => {
                writer.write_all(if has_rows { b"\n]\n" } else { b"[]\n" })?;
                Ok(writer.flush()?)
            }
        }
    }

    /// Prints a complete table.
    pub fn print(output_format: OutputFormat, ResultTable { header, rows }: ResultTable) -> Result<()> {
        let mut table = Self::new(output_format, header.into_iter().map(|(name, _)| name));
        rows.into_iter().try_for_each(|row| table.write_row(&Vec::from_iter(row.into_iter().map(Cell::from_field))))?;
        table.finish()
    }

    /// Formats `table` as aligned lines. Every column but the first is right-aligned.
    pub fn format_text_table(table: &TextTable) -> Vec<String> {
        let to_cell = |(column_index, text): (usize, &String)| {
            if column_index == 0 { text.clone().into() } else { Cell::FormattedNumber(text.clone()) }
        };
        Self::format_lines(
            &table.header,
            table.rows.iter().map(|row| Vec::from_iter(row.iter().enumerate().map(to_cell))),
        )
    }

    /// Formats a small table as aligned lines.
    pub fn format_lines<'a>(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = impl AsRef<[Cell<'a>]>>,
    ) -> Vec<String> {
        let mut table = AlignedTable::new(header.into_iter().map(Into::into).collect());
        rows.into_iter().for_each(|row| table.push_row(row.as_ref()));
        table.take_lines()
    }
}

struct AlignedTable {
    rows: Vec<Vec<String>>,
    /// The width and alignment of each column.
    columns: Vec<(usize, Alignment)>,
}

impl AlignedTable {
    fn new(header: Vec<String>) -> Self {
        let mut table = Self { rows: Vec::new(), columns: vec![(0, Alignment::Left); header.len()] };
        table.push_row(&Vec::from_iter(header.into_iter().map(Cell::from)));
        table
    }

    fn push_row(&mut self, cells: &[Cell]) {
        /// A wider cell shifts the rest of its own row instead of widening the column.
        const MAX_COLUMN_WIDTH: usize = 60;
        let texts = cells.iter().zip(&mut self.columns).map(|(cell, column)| {
            let (text, alignment) = cell.format_aligned();
            *column = (column.0.max(measure_text_width(&text).min(MAX_COLUMN_WIDTH)), alignment);
            text
        });
        self.rows.push(texts.collect());
    }

    fn take_lines(&mut self) -> Vec<String> {
        let format_row = |row: Vec<String>| {
            let cells =
                row.iter().zip(&self.columns).map(|(text, &(width, alignment))| pad_str(text, width, alignment, None));
            Vec::from_iter(cells).join("  ").trim_end().to_owned()
        };
        self.rows.drain(..).map(format_row).collect()
    }
}
