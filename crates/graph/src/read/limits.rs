//! The size limits of the readers. Input is rejected as soon as it exceeds one.

/// The maximum number of nodes in a graph.
pub const MAX_NODES: usize = 500_000_000;
/// The maximum number of edges in a graph, including duplicates.
pub const MAX_EDGES: usize = crate::columns::MAX_EDGES;
/// The maximum number of bytes in a line, or in a row whose quoted cells span lines.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The maximum number of cells in a line, such as the targets on a SIF line.
pub const MAX_CELLS: usize = 1_000_000;
/// The maximum number of columns in a table, or of keys in GraphML.
pub const MAX_COLUMNS: usize = 10_000;
/// The maximum nesting depth of brackets in JSON, Turtle and GML.
pub const MAX_NESTING_DEPTH: usize = 256;
/// The maximum nesting depth of XML elements.
pub const MAX_XML_DEPTH: usize = MAX_NESTING_DEPTH;
/// The maximum number of bytes that many edges share, such as a SIF line's source and relation, GraphML's defaults,
/// an attribute's key, or the name of a node that edges refer to by its id.
pub const MAX_SHARED_BYTES: usize = 8192;
/// The maximum number of rows or columns of a Matrix Market file, or of Pajek vertices, beyond two for each entry.
pub const MAX_EMPTY_MATRIX_ROWS: usize = 2_000_000;
/// The decompressed size in bytes up to which [`MAX_EXPANSION_RATIO`] does not apply.
pub const EXPANSION_ALLOWANCE_BYTES: u64 = 16 << 20;
/// The maximum ratio of decompressed to compressed size.
pub const MAX_EXPANSION_RATIO: u64 = 200;
/// The maximum window size of a zstd frame, in bytes. It is also the default of the `zstd` program.
pub const MAX_ZSTD_WINDOW_BYTES: usize = 128 << 20;
/// The maximum number of sheets in a workbook.
pub const MAX_SHEETS: usize = 1000;
/// The maximum estimated memory of a workbook's styles and list of sheets, in bytes.
pub const MAX_WORKBOOK_METADATA_BYTES: usize = 256 << 20;

/// Returns the maximum decompressed size of `compressed_bytes` bytes.
pub(super) fn compute_max_expanded_bytes(compressed_bytes: u64) -> u64 {
    EXPANSION_ALLOWANCE_BYTES.max(compressed_bytes * MAX_EXPANSION_RATIO)
}
