//! The types of untyped nodes, from the attributes that they have.

use crate::{Graph, NodeId, TypeId};

impl Graph {
    /// Gives each of `nodes` that has no type the only type whose nodes fill all of its attributes, if there is one. A
    /// node with an age and no price thus becomes a user rather than an item.
    ///
    /// # Panics
    ///
    /// Panics if one of `nodes` is out of range.
    pub fn with_types_from_attributes(self, nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let schema = self.schema();
        let untyped_nodes = Vec::from_iter(nodes.into_iter().filter(|&node| schema.node_type(node).is_none()));
        if untyped_nodes.is_empty() || schema.type_count() == 0 {
            return self;
        }
        let list_types = |attribute: &super::Attribute| {
            let mut is_filled = vec![false; schema.type_count()];
            let types = self
                .nodes()
                .filter(|&node| attribute.values().has_value(node))
                .filter_map(|node| schema.node_type(node));
            Vec::from_iter(types.filter(|id| !std::mem::replace(&mut is_filled[id.index()], true)))
        };
        let attribute_types = Vec::from_iter(self.attributes().iter().map(list_types));
        let find_type = |node: NodeId| -> Option<(NodeId, TypeId)> {
            let attributes = self.attributes().iter().zip(&attribute_types);
            let type_lists =
                attributes.filter(|(attribute, _)| attribute.values().has_value(node)).map(|(_, types)| types);
            let mut types = type_lists
                .clone()
                .min_by_key(|types| types.len())?
                .iter()
                .filter(|id| type_lists.clone().all(|types| types.contains(id)));
            let first_type = *types.next()?;
            types.next().is_none().then_some((node, first_type))
        };
        let assignments = Vec::from_iter(untyped_nodes.into_iter().filter_map(find_type));
        self.with_schema(|schema| {
            for (node, type_id) in assignments {
                schema.node_types.resize(schema.node_types.len().max(node.index() + 1), None);
                schema.node_types[node.index()] = Some(type_id);
            }
        })
    }
}
