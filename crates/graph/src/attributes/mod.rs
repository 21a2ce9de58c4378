//! Typed node attributes, stored by column.

mod attribute_type;
mod builder;
mod encoding;
mod format;
mod node_types;
mod rows;
mod value;
mod values;

use std::{collections::HashSet, sync::Arc};

pub use attribute_type::AttributeType;
pub(crate) use builder::PendingAttributes;
pub use encoding::TextEncoding;
#[cfg(feature = "parquet")]
pub(crate) use format::quote_item;
pub(crate) use rows::NO_ROW;
pub use value::AttributeValue;
#[cfg(feature = "read")]
pub(crate) use value::DATE_RANGE;
pub use values::{AttributeValues, Location, TextColumn, TokenColumn, VectorColumn};

use crate::{Error, Graph, NodeId, Result};

/// One named column of node attributes. Cloning is cheap, because clones share their values.
#[derive(Clone, Debug, PartialEq)]
pub struct Attribute {
    name: String,
    values: Arc<AttributeValues>,
    text_encoding: Option<Arc<TextEncoding>>,
}

impl Attribute {
    /// Creates a column whose values are indexed by node id.
    pub fn new(name: impl Into<String>, values: AttributeValues) -> Self {
        Self { name: name.into(), values: Arc::new(values), text_encoding: None }
    }

    /// Returns the column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Returns the column's values. They may be fewer than the nodes: the remaining values are missing.
    #[inline]
    pub fn values(&self) -> &AttributeValues {
        &self.values
    }
}

impl Graph {
    /// Returns the node attributes. Every graph that is derived from this one has the same.
    pub fn attributes(&self) -> &[Attribute] {
        &self.schema().attributes
    }

    /// Returns the attribute `name`, if there is one.
    pub fn find_attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes().iter().find(|attribute| attribute.name == name)
    }

    /// Returns the graph with `attributes` in place of its own.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Inconsistent`] if two attributes have the same name, or one has more values than there are
    /// nodes. Returns [`Error::InvalidAttribute`] if a number is not finite, a date or a location is out of range, a
    /// category has several tokens, or vectors have no components.
    pub fn with_attributes(self, attributes: impl IntoIterator<Item = Attribute>) -> Result<Self> {
        let attributes = Vec::from_iter(attributes);
        let mut names = HashSet::new();
        if !attributes.iter().all(|attribute| names.insert(attribute.name())) {
            return Err(Error::Inconsistent("two attributes have the same name"));
        } else if attributes.iter().any(|attribute| attribute.values.len() > self.node_count()) {
            return Err(Error::Inconsistent("an attribute has more values than the graph has nodes"));
        }
        for Attribute { name, values, .. } in &attributes {
            if values.dimension() == Some(0) {
                return Err(create_error(name, None, "its vectors have no components".into()));
            }
            values.validate().map_err(|(node, problem)| create_error(name, Some(self.schema().name(node)), problem))?;
        }
        Ok(self.with_schema(|schema| schema.attributes = attributes))
    }

    /// Returns the graph with the values of `updates`, whose row `i` belongs to the node `nodes[i]`. Attributes are
    /// matched by name, and an update without a match is ignored. A missing value leaves the present one in place.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidAttribute`] if an update has another type or dimension than its attribute, or an invalid
    /// value, and [`Error::Inconsistent`] if one of `nodes` is not in the graph.
    pub fn with_updated_attributes(self, updates: &[Attribute], nodes: &[NodeId]) -> Result<Self> {
        if nodes.iter().any(|node| node.index() >= self.node_count()) {
            return Err(Error::Inconsistent("an attribute has a node id that is not in the graph"));
        }
        let apply_update = |attribute: &Attribute| {
            let Some(update) = updates.iter().find(|update| update.name == attribute.name) else {
                return Ok(attribute.clone());
            };
            let [actual, expected] = [update, attribute].map(|attribute| attribute.values.format_type());
            if actual != expected {
                let problem = format!("its new values have the type {actual}, and it has the type {expected}");
                return Err(create_error(&attribute.name, None, problem));
            }
            let mut values = attribute.values().clone();
            let mut rows = Vec::from_iter(self.nodes().take(values.len()));
            rows.resize(self.node_count(), NO_ROW);
            for (&node, row) in nodes.iter().zip(0..) {
                let Some(value) = update.values.get(NodeId(row)) else { continue };
                rows[node.index()] = NodeId(values.len() as u32);
                let add_location = |problem| create_error(&attribute.name, Some(self.schema().name(node)), problem);
                values.push(&value).map_err(add_location)?;
            }
            Ok(Attribute { values: values.select_rows(&rows).into(), ..attribute.clone() })
        };
        let attributes = self.attributes().iter().map(apply_update).collect::<Result<_>>()?;
        Ok(self.with_schema(|schema| schema.attributes = attributes))
    }
}

fn create_error(attribute: &str, node: Option<&str>, problem: String) -> Error {
    Error::InvalidAttribute { attribute: attribute.to_owned(), node: node.map(str::to_owned), problem }
}
