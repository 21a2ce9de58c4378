//! Tables of formatted text, shared by the terminal and HTML reports.

/// A table whose values are rounded and formatted for display. The first column names each row.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextTable {
    /// The name of each column.
    pub header: Vec<String>,
    /// The cells, row by row.
    pub rows: Vec<Vec<String>>,
}
