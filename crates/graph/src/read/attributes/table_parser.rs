//! The conversion of one table's candidates to attributes.

use super::{
    cell_table::RowOrigins,
    groups::{self, MIN_LONG_RUN_LENGTH},
    inference::{self, Inference, MIN_VALUE_COUNT},
    node_rows::NodeRows,
    parser::{CellProblem, CellResult, ColumnParser},
    plan::{Candidate, Layout},
    report::{ExclusionReason, format_name},
};
use crate::{
    Hint, Message, NodeId, Schema,
    attributes::{AttributeType, AttributeValues},
    message,
    read::{
        ReadErrorKind, ReadOptions,
        error::{ParseError, ParseResult, quote_cell},
    },
};

/// The outcome for one attribute or excluded column.
pub(super) struct Outcome {
    pub name: String,
    pub column_names: Vec<String>,
    /// Indexed by node.
    pub values: Result<AttributeValues, ExclusionReason>,
    pub is_requested: bool,
    pub notes: Vec<Message>,
}

pub(super) struct TableParser<'a> {
    pub origins: &'a RowOrigins,
    pub node_rows: NodeRows,
    pub schema: &'a Schema,
    pub options: &'a ReadOptions,
}

impl TableParser<'_> {
    /// Returns one outcome, or one for each column of a group that proves not to be one attribute.
    pub fn parse_candidate(&self, candidate: Candidate) -> ParseResult<Vec<Outcome>> {
        let inference = match self.parse_rows(&candidate) {
            Ok(inference) => inference,
            Err(problem)
                if candidate.layout == Layout::Single
                    || candidate.stated_type.is_some()
                    || candidate.columns.len() >= MIN_LONG_RUN_LENGTH =>
            {
                return Err(self.create_error(&problem, &candidate));
            }
            Err(problem) => {
                let mut outcomes = Vec::new();
                for column in candidate.columns {
                    let member = Candidate::from_column(column, self.options);
                    outcomes.extend(self.parse_candidate(Candidate {
                        is_requested: candidate.is_requested,
                        exclusion_reason: None,
                        ..member
                    })?);
                }
                if candidate.layout == Layout::LatitudeLongitude {
                    outcomes[0]
                        .notes
                        .push(message![self.create_note(&problem), ", so its column is not part of a location"]);
                }
                return Ok(outcomes);
            }
        };
        let Candidate { name, columns, stated_type, is_requested, .. } = candidate;
        let column_names = columns.into_iter().map(|column| column.name).collect();
        let (values, warning) = match inference {
            Inference::Parsed(parsed) => (Ok(parsed.values), parsed.warning),
            Inference::Excluded(reason, warning) => (Err(reason), warning),
        };
        let mut notes = Vec::from_iter(warning.map(|warning| self.create_note(&warning)));
        let values = values.and_then(|values| {
            let (values, has_conflict) = self.node_rows.select_values(&values, stated_type.is_none());
            if has_conflict {
                notes.push(
                    format!(
                        "{}: some nodes have several values for {}, of which the first in text order was read",
                        self.origins.file,
                        format_name(&name)
                    )
                    .into(),
                );
            }
            if !is_requested && stated_type.is_none() && is_constant(&values) {
                Err(ExclusionReason::Constant)
            } else {
                Ok(values)
            }
        });
        Ok(vec![Outcome { name, column_names, values, is_requested, notes }])
    }

    fn parse_rows(&self, candidate: &Candidate) -> CellResult<Inference> {
        if let Some(reason) = candidate.exclusion_reason {
            return Ok(Inference::Excluded(reason, None));
        }
        let create_parser =
            |column| ColumnParser { column, expected: candidate.expected, date_order: self.options.date_order };
        let parsers = Vec::from_iter(candidate.columns.iter().map(create_parser));
        let parsed = match (candidate.layout, candidate.stated_type) {
            (Layout::Single, None) => return inference::infer_column(&parsers[0], candidate.is_requested),
            (Layout::Single, Some(stated_type)) => parsers[0].parse(stated_type)?,
            (Layout::LatitudeLongitude, None | Some(AttributeType::Location)) => {
                groups::parse_location(&parsers[0], &parsers[1])?.into()
            }
            (_, None | Some(AttributeType::Vector | AttributeType::Tags)) => {
                groups::parse_run(&parsers, candidate.stated_type)?.into()
            }
            (_, Some(stated_type)) => {
                let description =
                    format!("is in a group of {} columns, which cannot have the type {stated_type}", parsers.len());
                return Err(parsers[0].create_problem(0, description));
            }
        };
        Ok(Inference::Parsed(parsed))
    }

    fn describe_problem(&self, problem: &CellProblem) -> Message {
        let node = self
            .origins
            .nodes
            .get(problem.row)
            .map(|&node| format!(" for the node {}", quote_cell(self.schema.name(node))));
        let subject =
            format!("the value {} of {}{} ", problem.cell, quote_cell(&problem.column), node.unwrap_or_default());
        message![subject, problem.description.clone()]
    }

    fn create_note(&self, problem: &CellProblem) -> Message {
        message![&*self.origins.file, ": ", self.describe_problem(problem)]
    }

    fn create_error(&self, problem: &CellProblem, candidate: &Candidate) -> ParseError {
        let remedy = match candidate.expected {
            Some(expected) => {
                message![format!("; the model has this attribute with the type {}", expected.format_type())]
            }
            None => message![
                "; ",
                Hint::ATTRIBUTE_TYPE,
                " sets the column's type, and ",
                Hint::ATTRIBUTES,
                " selects columns"
            ],
        };
        let kind = ReadErrorKind::malformed(message![self.describe_problem(problem), remedy]);
        let error = match self.origins.lines.get(problem.row) {
            Some(&line) => kind.at_line(line),
            None => kind.into(),
        };
        error.with_file(&self.origins.file)
    }
}

fn is_constant(values: &AttributeValues) -> bool {
    let first_value = values.get(NodeId(0));
    values.len() >= MIN_VALUE_COUNT && (1..values.len() as u32).all(|node| values.get(NodeId(node)) == first_value)
}
