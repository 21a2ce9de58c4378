//! Opening of a table of edges or pairs, with the roles of its columns.

use super::{
    ReadErrorKind, ReadOptions,
    error::ParseResult,
    first_row, known_exports,
    roles::ColumnRoles,
    table::{Content, Table},
};
use crate::{Hint, message};

/// Infers the column roles of `table`, which was read from `file_name`, and prepares it for reading its rows.
pub(super) fn assign_roles(
    table: &mut Table,
    file_name: &str,
    content: Content,
    options: &ReadOptions,
) -> ParseResult<ColumnRoles> {
    if options.skip_rows > 0 && !table.metadata.supports_skip_rows {
        return Err(ReadErrorKind::malformed(message![Hint::SKIP_ROWS, " does not apply to this format"]).into());
    }
    let file_name = table.metadata.member_name.as_deref().unwrap_or(file_name);
    let export = match (&table.header, table.sample.front()) {
        _ if table.metadata.has_fixed_columns => None,
        (Some(header), _) => known_exports::find_by_header(header),
        (None, row) => row
            .and_then(known_exports::find_by_first_row)
            .or_else(|| known_exports::find_by_file_name(file_name, table.width)),
    };
    if export.is_some_and(|export| export.has_count_line) {
        table.sample.pop_front_if(|row| row.len() == 1);
    }
    let roles = ColumnRoles::infer(table, export, content, options);
    if let (Some(row), None, None) = (table.sample.front(), &table.header, options.header)
        && !(roles.is_err() && table.sample.iter().skip(1).any(|row| row.len() != table.width))
    {
        first_row::validate_width(row, table.width)?;
    }
    let roles = roles?;
    table.empty_columns.clone_from(&roles.empty_columns);
    Ok(roles)
}
