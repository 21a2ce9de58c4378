//! The human-readable names of nodes and relations.

use crate::{Endpoint, Graph, NodeId, RelationId, Schema};

impl Schema {
    /// Returns the nodes whose display name is `name`, or else equals it apart from letter case. With separate ids and an
    /// `endpoint`, only those of its column. Takes time linear in the node count.
    pub fn find_nodes_by_display_name(&self, name: &str, endpoint: Option<Endpoint>) -> Vec<NodeId> {
        let nodes = (0..self.display_names.len() as u32).map(NodeId);
        let nodes = nodes.filter(|&node| endpoint.is_none_or(|endpoint| self.column(node) != Some(endpoint.other())));
        let select_nodes = |is_match: &dyn Fn(&str) -> bool| {
            Vec::from_iter(nodes.clone().filter(|&node| self.display_name(node).is_some_and(is_match)))
        };
        let exact_matches = select_nodes(&|other| other == name);
        let lowercase_name = name.to_lowercase();
        if exact_matches.is_empty() {
            select_nodes(&|other| other.to_lowercase() == lowercase_name)
        } else {
            exact_matches
        }
    }

    /// Returns the display name of `node`, or else its name.
    pub fn get_node_label(&self, node: NodeId) -> &str {
        self.display_name(node).unwrap_or(self.name(node))
    }

    /// Returns the [display name](Graph::with_relation_names) of `relation`, or else its name.
    pub fn get_relation_label(&self, relation: RelationId) -> &str {
        self.relation_display_names.get(&relation.0).map_or(self.relation_name(relation), String::as_str)
    }
}

impl Graph {
    /// Gives relations the display names that explanations use, such as "treats". Each should read as a verb between the
    /// source and the target.
    pub fn with_relation_names(self, names: impl IntoIterator<Item = (RelationId, impl Into<String>)>) -> Self {
        self.with_schema(|schema| {
            schema.relation_display_names.extend(names.into_iter().map(|(id, name)| (id.0, name.into())))
        })
    }
}
