//! Node attributes from text. Every source becomes a [`CellTable`], so types are inferred and parsed in one place.

mod cell_table;
mod groups;
mod inference;
mod leaks;
mod lists;
mod names;
mod node_rows;
mod numbers;
mod parser;
mod plan;
mod properties;
mod report;
mod strings;
mod table_parser;

use std::collections::HashSet;

pub(super) use cell_table::{CellTable, has_declared_type, is_attribute_header};
pub(super) use groups::MIN_RUN_LENGTH;
pub(super) use parser::is_missing_marker;
use rayon::prelude::*;
pub use report::{AttributeReport, AttributeSummary, ExcludedColumn, ExclusionReason};

use self::{
    node_rows::NodeRows,
    plan::Candidate,
    table_parser::{Outcome, TableParser},
};
use super::{
    ReadErrorKind, ReadOptions,
    error::{ParseError, ParseResult},
    node_properties::NodeProperty,
};
use crate::{EdgeColumns, Graph, GraphBuilder, Hint, Message, UnknownNameError, attributes::Attribute, message};

fn is_disabled(options: &ReadOptions) -> bool {
    options.attributes.as_ref().is_some_and(Vec::is_empty)
}

/// Iterates over the names of the attributes that the user selected, or that the earlier graph has.
pub(super) fn list_requested_names(options: &ReadOptions) -> impl Iterator<Item = &str> {
    let expected_names = options.expected_attributes.iter().flatten().map(Attribute::name);
    options.attributes.iter().flatten().map(String::as_str).chain(expected_names)
}

/// The unparsed node columns of a graph file and of a node file.
#[derive(Default)]
pub(super) struct NodeCells {
    tables: Vec<CellTable>,
}

impl NodeCells {
    /// Collects the `properties` of the graph file `file`, and adds any of their nodes that `builder` lacks.
    pub fn from_properties(
        file: &str,
        properties: Vec<NodeProperty>,
        builder: &mut GraphBuilder,
        options: &ReadOptions,
    ) -> Self {
        let has_table = !properties.is_empty() && !is_disabled(options);
        Self { tables: Vec::from_iter(has_table.then(|| properties::build_table(file, &properties, builder))) }
    }

    /// Adds a table, whose columns replace earlier ones of the same name.
    pub fn push_table(&mut self, table: CellTable) {
        self.tables.push(table);
    }

    /// Returns the edges as they were listed, with their orientation, if columns will be compared with them.
    pub fn copy_edge_rows(&self, builder: &GraphBuilder, options: &ReadOptions) -> EdgeColumns {
        let has_inferred_columns = options.attributes.is_none()
            && options.expected_attributes.is_none()
            && self.tables.iter().flat_map(|table| &table.columns).any(|column| column.declared_type.is_none());
        if has_inferred_columns { builder.edges.clone() } else { EdgeColumns::default() }
    }

    /// Returns the attributes for `graph`. `edge_rows` is the result of [`copy_edge_rows`](Self::copy_edge_rows).
    pub fn parse(
        mut self,
        graph: &Graph,
        edge_rows: &EdgeColumns,
        options: &ReadOptions,
        notes: &mut Vec<Message>,
    ) -> ParseResult<(Vec<Attribute>, AttributeReport)> {
        let candidates = Vec::from_iter(self.tables.iter_mut().map(|table| plan::list_candidates(table, options)));
        self.validate_option_names(&candidates, options)?;
        let mut outcomes = Vec::<Outcome>::new();
        for (table, candidates) in self.tables.iter().zip(candidates).filter(|(_, candidates)| !candidates.is_empty()) {
            let node_rows = NodeRows::new(&table.origins.nodes, graph.node_count());
            let parser = TableParser { origins: &table.origins, node_rows, schema: graph.schema(), options };
            // Every result is collected first, so that the reported error does not depend on the thread count.
            let results = Vec::from_par_iter(
                candidates.into_par_iter().with_max_len(1).map(|candidate| parser.parse_candidate(candidate)),
            );
            let new_outcomes =
                Vec::from_iter(results.into_iter().collect::<ParseResult<Vec<_>>>()?.into_iter().flatten());
            let new_names = HashSet::<&str>::from_iter(
                new_outcomes.iter().filter(|outcome| outcome.values.is_ok()).map(|outcome| &*outcome.name),
            );
            for outcome in outcomes.iter_mut().filter(|outcome| new_names.contains(&*outcome.name)) {
                outcome.values = Err(ExclusionReason::Replaced);
            }
            outcomes.extend(new_outcomes);
        }
        if outcomes.iter().any(|outcome| outcome.values.is_ok() && !outcome.is_requested) {
            leaks::exclude_leaks(&mut outcomes, graph, edge_rows);
        }

        let mut attributes = Vec::new();
        let mut report = AttributeReport::default();
        let mut names = HashSet::new();
        for Outcome { name, column_names, values, notes: column_notes, .. } in outcomes {
            notes.extend(column_notes);
            match values.and_then(|values| {
                if names.insert(name.clone()) { Ok(values) } else { Err(ExclusionReason::NotExpected) }
            }) {
                Ok(values) => {
                    let attribute = Attribute::new(name, values);
                    report.attributes.push(AttributeSummary::new(&attribute, column_names));
                    attributes.push(attribute);
                }
                Err(reason) => report.excluded_columns.push(ExcludedColumn { name, reason }),
            }
        }
        let sparse_names = self.tables.into_iter().flat_map(|table| table.sparse_names);
        report
            .excluded_columns
            .extend(sparse_names.map(|name| ExcludedColumn { name, reason: ExclusionReason::Sparse }));
        notes.extend(create_leak_note(&report));
        Ok((attributes, report))
    }

    fn validate_option_names(&self, candidates: &[Vec<Candidate>], options: &ReadOptions) -> ParseResult<()> {
        let candidates = candidates.iter().flatten();
        let selected_names = options.attributes.iter().flatten().map(|name| (name, Hint::ATTRIBUTES));
        let typed_names = options.attribute_types.iter().map(|(name, _)| (name, Hint::ATTRIBUTE_TYPE));
        let mut names = selected_names.chain(typed_names).filter(|_| !is_disabled(options));
        let Some((name, hint)) = names.find(|(name, _)| !candidates.clone().any(|candidate| candidate.has_name(name)))
        else {
            return Ok(());
        };
        let Some(table) = self.tables.last() else {
            let message =
                message![hint, format!(" names {name:?}, but the nodes have no columns; give them with "), Hint::NODES];
            return Err(ReadErrorKind::malformed(message).into());
        };
        let error =
            UnknownNameError::with_suggestion("attribute column", name, candidates.map(|candidate| &*candidate.name));
        Err(ParseError::from(error).with_file(&table.origins.file))
    }
}

fn create_leak_note(report: &AttributeReport) -> Option<Message> {
    let mut columns = report.excluded_columns.iter().filter(|column| column.reason.is_leak()).peekable();
    columns.peek()?;
    Some(message![
        "node columns that are computed from the graph would leak held-out edges, and were excluded: ",
        report::format_list(columns.map(|column| report::format_name(&column.name))),
        "; to keep one, name it in ",
        Hint::ATTRIBUTES
    ])
}
