//! The first rows of delimited text, from which its delimiter and header are inferred.

use std::collections::BTreeMap;

use super::{
    Delimiter, ReadOptions,
    records::{Lines, Record},
};

pub(super) const PEEK_BYTES: usize = 1 << 20;
const MAX_SAMPLE_ROWS: usize = 200;

/// The first rows of a file, split by one delimiter.
pub(super) struct TextSample {
    pub delimiter: Delimiter,
    /// The comments above the first row.
    pub comments: Vec<Record>,
    pub rows: Vec<Record>,
}

/// The most frequent number of cells in a row.
#[derive(Default)]
pub(super) struct ModalWidth {
    pub width: usize,
    /// The number of rows with that width.
    pub row_count: usize,
}

impl TextSample {
    pub fn new(text: &[u8], delimiter: Delimiter, options: &ReadOptions) -> Self {
        let mut sample = Self { delimiter, comments: Vec::new(), rows: Vec::new() };
        let mut lines = Lines::new(text);
        let mut record = Record::default();
        // Errors are ignored here, and reported by the full pass.
        lines.skip_lines(options.skip_rows).unwrap_or_default();
        while sample.rows.len() < MAX_SAMPLE_ROWS && lines.next_line(&mut record).unwrap_or(false) {
            if record.is_comment() && options.comments != Some(false) {
                if sample.rows.is_empty() {
                    sample.comments.push(record.clone());
                }
            } else if lines.split(&mut record, delimiter).is_ok() && record.width() > 0 {
                sample.rows.push(record.clone());
            }
        }
        sample
    }

    /// Returns the mode of the row widths. A tie goes to the width that occurs last, because titles come first.
    pub fn find_modal_width(&self) -> ModalWidth {
        let mut counts = BTreeMap::new();
        for (index, row) in self.rows.iter().enumerate() {
            let (row_count, last_index) = counts.entry(row.len()).or_insert((0, 0));
            *row_count += 1;
            *last_index = index;
        }
        let mode =
            counts.into_iter().max_by_key(|&(width, (row_count, last_index))| (row_count, width > 1, last_index));
        mode.map(|(width, (row_count, _))| ModalWidth { width, row_count }).unwrap_or_default()
    }

    pub fn splits_most_rows(&self) -> bool {
        let split_count = self.rows.iter().filter(|row| row.len() > 1).count();
        split_count > 0 && 2 * split_count >= self.rows.len()
    }
}
