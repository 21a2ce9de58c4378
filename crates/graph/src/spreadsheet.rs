//! Escaping of text cells that a spreadsheet would evaluate as formulas.
//!
//! ```
//! use pairlink_graph::spreadsheet::{escape_formula, unescape_formula};
//!
//! assert_eq!(["=1+1", "'=1+1", "-1", "'tis"].map(escape_formula), ["'=1+1", "''=1+1", "-1", "'tis"]);
//! assert_eq!(unescape_formula("'=1+1"), "=1+1");
//! ```

use std::borrow::Cow;

/// Whether `cell` is a formula, ignoring leading apostrophes so that escaping is reversible. A number is not a formula.
fn needs_escape(cell: &str) -> bool {
    let text = cell.trim_start_matches('\'').trim_start();
    text.len() > 1 && text.starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}

/// Prefixes an apostrophe if `cell` starts with `=`, `+`, `-` or `@` and is not a number.
pub fn escape_formula(cell: &str) -> Cow<'_, str> {
    if needs_escape(cell) { format!("'{cell}").into() } else { cell.into() }
}

/// The inverse of [`escape_formula`].
pub fn unescape_formula(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_escape(text)).unwrap_or(cell)
}
