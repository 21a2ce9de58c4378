//! The conversion of values that are indexed by row to values that are indexed by node.

use crate::{
    Csr, NodeId,
    attributes::{AttributeValues, NO_ROW, TextColumn, TokenColumn},
};

/// The rows of each node.
pub(super) enum NodeRows {
    /// No node has several rows.
    Unique(Vec<NodeId>),
    Repeated(Csr<NodeId>),
}

impl NodeRows {
    /// Inverts `nodes`, which is indexed by row.
    pub fn new(nodes: &[NodeId], node_count: usize) -> Self {
        let entries = || nodes.iter().zip(0..).map(|(node, row)| (node.index(), NodeId(row)));
        let mut rows = vec![NO_ROW; node_count];
        if entries().all(|(node, row)| std::mem::replace(&mut rows[node], row) == NO_ROW) {
            Self::Unique(rows)
        } else {
            Self::Repeated(Csr::from_entries(node_count, entries))
        }
    }

    /// Returns the values by node, and whether a node had conflicting values of which all but one were dropped.
    ///
    /// The tags or texts of one node are merged, and so are its categories if `may_become_tags` is set. Otherwise the
    /// value that is first as text is retained, so that the result does not depend on the order of the rows.
    pub fn select_values(&self, values: &AttributeValues, may_become_tags: bool) -> (AttributeValues, bool) {
        let rows = match self {
            Self::Unique(rows) => return (values.select_rows(rows), false),
            Self::Repeated(rows) => rows,
        };
        let merge_tokens = |column: &TokenColumn| {
            let merged =
                TokenColumn::from_iter(rows.iter().map(|rows| rows.iter().flat_map(|&row| column.get_tokens(row))));
            AttributeValues::Tags(merged).select_rows(&Vec::from_iter((0..rows.len() as u32).map(NodeId)))
        };
        match values {
            AttributeValues::Tags(column) => (merge_tokens(column), false),
            AttributeValues::Text(column) => {
                let merge_texts = |rows: &[NodeId]| {
                    let mut texts = Vec::from_iter(rows.iter().filter_map(|&row| column.get(row)));
                    texts.sort_unstable();
                    texts.dedup();
                    texts.join(" ")
                };
                (AttributeValues::Text(TextColumn::from_iter(rows.iter().map(merge_texts))), false)
            }
            _ => {
                let mut has_conflict = false;
                let choose_row = |rows: &[NodeId]| {
                    let format_value = |row| values.get(row).map(|value| value.to_string());
                    let present_rows = rows.iter().copied().filter(|&row| values.has_value(row));
                    let first_row = present_rows.reduce(|first, row| {
                        let order = format_value(row).cmp(&format_value(first));
                        has_conflict |= order.is_ne();
                        if order.is_lt() { row } else { first }
                    });
                    first_row.unwrap_or(NO_ROW)
                };
                let chosen_rows = Vec::from_iter(rows.iter().map(choose_row));
                match values {
                    AttributeValues::Category(column) if has_conflict && may_become_tags => {
                        (merge_tokens(column), false)
                    }
                    _ => (values.select_rows(&chosen_rows), has_conflict),
                }
            }
        }
    }
}
