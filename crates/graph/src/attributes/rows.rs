//! Operations on the rows of a column of any type.

use super::{AttributeType, AttributeValue, AttributeValues, TextColumn, TokenColumn, VectorColumn};
use crate::NodeId;

/// The row index of a node that has no row. It is out of range for every column, so its value is missing.
pub(crate) const NO_ROW: NodeId = NodeId(u32::MAX);

impl AttributeValues {
    /// Returns the type of the values.
    pub fn attribute_type(&self) -> AttributeType {
        match self {
            Self::Number(_) => AttributeType::Number,
            Self::Date(_) => AttributeType::Date,
            Self::Category(_) => AttributeType::Category,
            Self::Tags(_) => AttributeType::Tags,
            Self::Text(_) => AttributeType::Text,
            Self::Location(_) => AttributeType::Location,
            Self::Vector(_) => AttributeType::Vector,
        }
    }

    /// Returns the number of components, if the values are vectors.
    pub fn dimension(&self) -> Option<usize> {
        if let Self::Vector(column) = self { Some(column.dimension()) } else { None }
    }

    /// Returns a copy of the value of `node`, if it has one. Tags are sorted.
    pub fn get(&self, node: NodeId) -> Option<AttributeValue> {
        Some(match self {
            Self::Number(values) => AttributeValue::Number((*values.get(node.index())?)?),
            Self::Date(values) => AttributeValue::Date((*values.get(node.index())?)?),
            Self::Category(column) => AttributeValue::Category(column.get_tokens(node).next()?.to_owned()),
            Self::Tags(column) => {
                let mut tags = Vec::from_iter(column.get_tokens(node).map(str::to_owned));
                tags.sort_unstable();
                AttributeValue::Tags(Some(tags).filter(|tags| !tags.is_empty())?)
            }
            Self::Text(column) => AttributeValue::Text(column.get(node)?.to_owned()),
            Self::Location(values) => AttributeValue::Location((*values.get(node.index())?)?),
            Self::Vector(column) => AttributeValue::Vector(column.get(node)?.to_vec()),
        })
    }

    /// Formats the type for a message: `number`, or `vector(64)`.
    pub(crate) fn format_type(&self) -> String {
        self.dimension().map_or(self.attribute_type().to_string(), |dimension| format!("vector({dimension})"))
    }

    /// Creates an empty column that can store `value`.
    pub(super) fn create_empty(value: &AttributeValue) -> Self {
        match value {
            AttributeValue::Number(_) => Self::Number(Vec::new()),
            AttributeValue::Date(_) => Self::Date(Vec::new()),
            AttributeValue::Category(_) => Self::Category(TokenColumn::default()),
            AttributeValue::Tags(_) => Self::Tags(TokenColumn::default()),
            AttributeValue::Text(_) => Self::Text(TextColumn::default()),
            AttributeValue::Location(_) => Self::Location(Vec::new()),
            AttributeValue::Vector(vector) => Self::Vector(VectorColumn::new(vector.len())),
        }
    }

    /// Appends `value`, or returns what is wrong with it.
    pub(crate) fn push(&mut self, value: &AttributeValue) -> Result<(), String> {
        value.validate()?;
        match (self, value) {
            (Self::Number(values), AttributeValue::Number(number)) => values.push(Some(*number)),
            (Self::Date(values), AttributeValue::Date(seconds)) => values.push(Some(*seconds)),
            (Self::Category(column), AttributeValue::Category(token)) => column.push([token]),
            (Self::Tags(column), AttributeValue::Tags(tags)) => column.push(tags),
            (Self::Text(column), AttributeValue::Text(text)) => column.push(text),
            (Self::Location(values), AttributeValue::Location(location)) => values.push(Some(*location)),
            (Self::Vector(column), AttributeValue::Vector(vector)) if vector.len() == column.dimension() => {
                column.push_unchecked(Some(vector));
            }
            (values, _) => {
                let [actual, expected] = [&Self::create_empty(value), &*values].map(Self::format_type);
                return Err(format!("the value has the type {actual}, and the attribute has the type {expected}"));
            }
        }
        Ok(())
    }

    /// Returns the column whose value `i` is the value `rows[i]` of this one.
    pub(crate) fn select_rows(&self, rows: &[NodeId]) -> Self {
        fn select<T: Copy>(values: &[Option<T>], rows: &[NodeId]) -> Vec<Option<T>> {
            rows.iter().map(|row| values.get(row.index()).copied().flatten()).collect()
        }
        match self {
            Self::Number(values) => Self::Number(select(values, rows)),
            Self::Date(values) => Self::Date(select(values, rows)),
            Self::Category(column) => Self::Category(column.select_rows(rows)),
            Self::Tags(column) => Self::Tags(column.select_rows(rows)),
            Self::Text(column) => Self::Text(rows.iter().map(|&row| column.get(row).unwrap_or_default()).collect()),
            Self::Location(values) => Self::Location(select(values, rows)),
            Self::Vector(column) => {
                let mut selected = VectorColumn::new(column.dimension());
                rows.iter().for_each(|&row| selected.push_unchecked(column.get(row)));
                Self::Vector(selected)
            }
        }
    }

    /// Returns the first invalid value's row, and what is wrong with it.
    pub(super) fn validate(&self) -> Result<(), (NodeId, String)> {
        let mut rows = (0..self.len() as u32).map(NodeId);
        match self {
            Self::Number(_) | Self::Date(_) | Self::Location(_) => rows.try_for_each(|row| {
                self.get(row).map_or(Ok(()), |value| value.validate()).map_err(|problem| (row, problem))
            }),
            Self::Category(column) => rows
                .find(|&row| column.get_ids(row).len() > 1)
                .map_or(Ok(()), |row| Err((row, "a category has several tokens; store them as tags".into()))),
            Self::Tags(_) | Self::Text(_) | Self::Vector(_) => Ok(()),
        }
    }
}
