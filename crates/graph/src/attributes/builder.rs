//! Attributes that are set one value at a time.

use std::collections::HashMap;

use super::{Attribute, AttributeValue, AttributeValues, NO_ROW, create_error};
use crate::{Endpoint, Error, GraphBuilder, NodeId, NodeKey, Result, Schema, ToNodeKey};

/// The values that were set for one attribute, in the order of the calls.
#[derive(Clone, Debug)]
struct Assignments {
    name: String,
    nodes: Vec<NodeId>,
    values: AttributeValues,
}

/// The attributes of a [`GraphBuilder`] that are not in its schema yet.
#[derive(Clone, Debug, Default)]
pub(crate) struct PendingAttributes {
    columns: Vec<Assignments>,
    index_by_name: HashMap<String, usize>,
}

impl PendingAttributes {
    /// Adds the attributes to `schema`, where they replace those of the same name.
    pub fn finish(self, schema: &mut Schema) {
        for Assignments { name, nodes, values } in self.columns {
            let mut rows = vec![NO_ROW; schema.node_count()];
            nodes.iter().zip(0..).for_each(|(node, row)| rows[node.index()] = NodeId(row));
            let attribute = Attribute::new(name, values.select_rows(&rows));
            match schema.attributes.iter_mut().find(|existing| existing.name() == attribute.name()) {
                Some(existing) => *existing = attribute,
                None => schema.attributes.push(attribute),
            }
        }
    }
}

impl GraphBuilder {
    /// Sets the attribute `name` of `node`, which is a [`NodeId`] of this builder, or a name whose node is added if it
    /// is new. The first value of an attribute determines its type. With separate ids, a name denotes a source if there
    /// is one.
    ///
    /// ```
    /// use pairlink_graph::{GraphBuilder, attributes::{AttributeValue, Location}};
    ///
    /// let mut builder = GraphBuilder::new();
    /// builder.add_edge("ann", "bob")?;
    /// builder.set_attribute("ann", "age", 31)?;
    /// builder.set_attribute("ann", "country", "NO")?;
    /// builder.set_attribute("bob", "hobbies", ["chess", "sailing"])?;
    /// builder.set_attribute("bob", "home", Location { latitude: 59.9, longitude: 10.7 })?;
    /// builder.set_attribute("cy", "bio", AttributeValue::Text("Writes about graphs".into()))?;
    /// assert!(builder.set_attribute("bob", "age", "unknown").is_err());
    ///
    /// let graph = builder.build();
    /// let age = graph.find_attribute("age").unwrap().values();
    /// assert_eq!(age.get(graph.schema().node("ann")?), Some(AttributeValue::Number(31.0)));
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidAttribute`] if `value` has another type or dimension than the attribute, or is outside
    /// the range of its type, and [`Error::Inconsistent`] if a `NodeId` is not in this builder. The builder is then
    /// unchanged.
    pub fn set_attribute<M>(
        &mut self,
        node: impl ToNodeKey<M>,
        name: &str,
        value: impl Into<AttributeValue>,
    ) -> Result<()> {
        let key = node.to_node_key();
        let value = value.into();
        let node_name = match &key {
            NodeKey::Id(node) if node.index() < self.schema.node_count() => self.schema.name(*node),
            NodeKey::Id(_) => return Err(Error::Inconsistent("an attribute has a node id that is not in the builder")),
            NodeKey::Name(node_name) => node_name,
        };
        let add_location = |problem| create_error(name, Some(node_name), problem);
        let pending = &mut self.attributes;
        let index = match pending.index_by_name.get(name) {
            Some(&index) => pending.columns[index].values.push(&value).map(|()| index).map_err(add_location)?,
            None => {
                let existing = self.schema.attributes.iter().find(|attribute| attribute.name() == name);
                let mut values = existing
                    .map_or_else(|| AttributeValues::create_empty(&value), |existing| existing.values().clone());
                let nodes = (0..values.len() as u32).map(NodeId).collect();
                values.push(&value).map_err(add_location)?;
                pending.index_by_name.insert(name.to_owned(), pending.columns.len());
                pending.columns.push(Assignments { name: name.to_owned(), nodes, values });
                pending.columns.len() - 1
            }
        };
        let node = match key {
            NodeKey::Id(node) => node,
            NodeKey::Name(node_name) => [Endpoint::Source, Endpoint::Target]
                .into_iter()
                .find_map(|endpoint| self.schema.find_node(&node_name, endpoint))
                .unwrap_or_else(|| self.add_node(node_name)),
        };
        self.attributes.columns[index].nodes.push(node);
        Ok(())
    }
}
