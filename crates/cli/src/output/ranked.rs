//! Ranked lists. For a reader, they lead with the rank and the display names; for a program, with the ids.

use anyhow::Result;
use pairlink::{graph::NodeId, workflow::tables::ResultTable};

use super::{Cell, OutputFormat, Table};

/// Each column of ids, with the column of its display names.
const NAME_COLUMNS: [(&str, &str); 3] = [("source", "source_name"), ("target", "target_name"), ("id", "name")];

/// The aligned form of a ranked list.
pub struct RankedLayout {
    /// The input column that each output column after the rank shows.
    column_order: Vec<usize>,
    pub header: Vec<String>,
    /// The node whose list is being written, and the number of its rows so far.
    position: (Option<NodeId>, usize),
}

impl RankedLayout {
    pub fn new(header: &[&str]) -> Self {
        let find_column = |name| header.iter().position(|&other| other == name);
        let mut column_order = Vec::from_iter(0..header.len());
        for (id_index, name_index) in
            NAME_COLUMNS.into_iter().filter_map(|(id, name)| find_column(id).zip(find_column(name)))
        {
            column_order.swap(id_index, name_index);
        }
        let header =
            ["rank"].into_iter().chain(column_order.iter().map(|&index| header[index])).map(Into::into).collect();
        Self { column_order, header, position: (None, 0) }
    }

    /// Returns the next row. The rank restarts whenever `list_node` changes.
    pub fn arrange_row<'a>(&mut self, list_node: Option<NodeId>, cells: &[Cell<'a>]) -> Vec<Cell<'a>> {
        self.position = (list_node, if list_node == self.position.0 { self.position.1 + 1 } else { 1 });
        let rank = Cell::FormattedNumber(self.position.1.to_string());
        [rank].into_iter().chain(self.column_order.iter().map(|&index| cells[index].clone())).collect()
    }
}

/// A [`Table`] of one or more ranked lists.
pub struct RankedTable {
    table: Table,
    layout: Option<RankedLayout>,
}

impl RankedTable {
    pub fn new(output_format: OutputFormat, header: &[&str]) -> Self {
        let layout = (output_format == OutputFormat::Aligned).then(|| RankedLayout::new(header));
        let table = match &layout {
            Some(layout) => Table::new(output_format, &layout.header),
            None => Table::new(output_format, header.iter().copied()),
        };
        Self { table, layout }
    }

    /// Writes the next row of the list of `list_node`, or of the only list.
    pub fn write_row(&mut self, list_node: Option<NodeId>, cells: &[Cell]) -> Result<()> {
        match &mut self.layout {
            Some(layout) => self.table.write_row(&layout.arrange_row(list_node, cells)),
            None => self.table.write_row(cells),
        }
    }

    pub fn finish(self) -> Result<()> {
        self.table.finish()
    }

    /// Prints one complete list.
    pub fn print(output_format: OutputFormat, ResultTable { header, rows }: ResultTable) -> Result<()> {
        let mut table = Self::new(output_format, &Vec::from_iter(header.iter().map(|(name, _)| name.as_str())));
        rows.into_iter()
            .try_for_each(|row| table.write_row(None, &Vec::from_iter(row.into_iter().map(Cell::from_field))))?;
        table.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_lead_with_the_rank_in_their_list_and_the_names() {
        let mut layout = RankedLayout::new(&["id", "similarity", "name"]);
        let header = layout.header.clone();
        let rows = [0, 0, 1].map(|node| layout.arrange_row(Some(NodeId(node)), &["7".into(), "1".into(), "Up".into()]));
        let lines = Table::format_lines(header, rows);
        let words = Vec::from_iter(lines.iter().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
        assert_eq!(words, ["rank name similarity id", "1 Up 1 7", "2 Up 1 7", "1 Up 1 7"]);
    }
}
