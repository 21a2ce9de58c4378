//! The account of how each node column was read.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{
    NodeId,
    attributes::{Attribute, AttributeType},
};

/// The maximum number of names in one list of a message.
const MAX_LISTED_NAMES: usize = 40;

/// How each node column was read. It displays as one line.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AttributeReport {
    /// The attributes, in the graph's order.
    pub attributes: Vec<AttributeSummary>,
    /// The columns that are neither attributes nor have another role.
    pub excluded_columns: Vec<ExcludedColumn>,
}

/// How one attribute was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AttributeSummary {
    /// The attribute's name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub attribute_type: AttributeType,
    /// The number of components, if it is a vector.
    pub dimension: Option<usize>,
    /// The names of the columns that it was read from.
    pub columns: Vec<String>,
    /// The number of nodes that have a value.
    pub value_count: usize,
}

impl AttributeSummary {
    /// Summarises `attribute`, which was read from `columns`.
    pub fn new(attribute: &Attribute, columns: Vec<String>) -> Self {
        let values = attribute.values();
        Self {
            name: attribute.name().to_owned(),
            attribute_type: values.attribute_type(),
            dimension: values.dimension(),
            columns,
            value_count: (0..values.len() as u32).filter(|&node| values.has_value(NodeId(node))).count(),
        }
    }
}

/// A node column that is not an attribute.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ExcludedColumn {
    /// The column's name.
    pub name: String,
    /// Why it was excluded.
    pub reason: ExclusionReason,
}

/// Why a node column is not an attribute. It serializes as it displays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExclusionReason {
    /// It has no values.
    Empty,
    /// Every node has the same value.
    Constant,
    /// It has unique ids, URLs or row numbers.
    Unique,
    /// Its dates may have the day or the month first.
    AmbiguousDates,
    /// It is a property that too few nodes have.
    Sparse,
    /// It is a position, size or colour from a graph editor.
    Drawing,
    /// Its name is that of a graph statistic.
    StructuralName,
    /// Its values agree with the named graph statistic, or with the edges themselves.
    StructuralValues(&'static str),
    /// It is not among [`ReadOptions::attributes`](crate::read::ReadOptions::attributes).
    NotSelected,
    /// It is not among [`ReadOptions::expected_attributes`](crate::read::ReadOptions::expected_attributes).
    NotExpected,
    /// It is a property of a graph file, and the node file has a column of the same name.
    Replaced,
}

impl ExclusionReason {
    /// Returns whether the column is computed from the graph, so that it would leak held-out edges.
    pub fn is_leak(self) -> bool {
        matches!(self, Self::Drawing | Self::StructuralName | Self::StructuralValues(_))
    }
}

impl fmt::Display for ExclusionReason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Empty => "empty",
            Self::Constant => "constant",
            Self::Unique => "unique values",
            Self::AmbiguousDates => "ambiguous dates",
            Self::Sparse => "too few values",
            Self::Drawing => "drawing property",
            Self::StructuralName => "named as a graph statistic",
            Self::StructuralValues(statistic) => return write!(formatter, "agrees with the graph's {statistic}"),
            Self::NotSelected => "not selected",
            Self::NotExpected => "not in the model",
            Self::Replaced => "replaced by the node file",
        })
    }
}

impl Serialize for ExclusionReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl AttributeReport {
    /// Returns the report as one line, unless there were no columns to read.
    pub fn format_line(&self) -> Option<String> {
        (*self != Self::default()).then(|| self.to_string())
    }
}

/// Formats a column name for one line: unquoted, unless it is empty, long or has control characters.
pub(super) fn format_name(name: &str) -> String {
    let is_plain = (1..=60).contains(&name.len()) && !name.contains(char::is_control);
    if is_plain { name.to_owned() } else { crate::read::error::quote_cell(name) }
}

pub(super) fn format_list(items: impl Iterator<Item = String>) -> String {
    let mut items = Vec::from_iter(items);
    if items.len() > MAX_LISTED_NAMES {
        let remaining_count = items.drain(MAX_LISTED_NAMES..).count();
        items.push(format!("and {remaining_count} more"));
    }
    if items.is_empty() { "none".into() } else { items.join(", ") }
}

impl fmt::Display for AttributeSummary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}", format_name(&self.name), self.attribute_type)?;
        self.dimension.map_or(Ok(()), |dimension| write!(formatter, " of {dimension}"))?;
        match &self.columns[..] {
            [first, second] => write!(formatter, ", from {} and {})", format_name(first), format_name(second)),
            columns @ [_, _, ..] => write!(formatter, ", from {} columns)", columns.len()),
            _ => formatter.write_str(")"),
        }
    }
}

impl fmt::Display for AttributeReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "attributes: {}", format_list(self.attributes.iter().map(ToString::to_string)))?;
        if !self.excluded_columns.is_empty() {
            let columns =
                self.excluded_columns.iter().map(|column| format!("{} ({})", format_name(&column.name), column.reason));
            write!(formatter, "; excluded: {}", format_list(columns))?;
        }
        Ok(())
    }
}
