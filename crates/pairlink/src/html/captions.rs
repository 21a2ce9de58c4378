//! The relations, directions and node types of a drawing.

use pairlink_graph::{Graph, NodeId, TypeId};

use super::chart::COLOUR_COUNT;

/// Returns whether the edges of `graph` have relations or directions to show.
pub(super) fn has_edge_captions(graph: &Graph) -> bool {
    let schema = graph.schema();
    schema.relation_ids().any(|id| {
        !schema.relations()[id.index()].is_class
            && (schema.is_directed(id) || !schema.get_relation_label(id).is_empty())
    })
}

/// Returns the relations of the edges between `left` and `right`, and an arrow if any of them is directed.
pub(super) fn describe_edges(graph: &Graph, left: NodeId, right: NodeId) -> (String, &'static str) {
    let schema = graph.schema();
    let edges = Vec::from_iter(graph.edges_between(left, right));
    let mut names = Vec::from_iter(edges.iter().map(|edge| schema.get_relation_label(edge.relation)));
    names.dedup();
    let has_direction =
        |is_incoming| edges.iter().any(|edge| schema.is_directed(edge.relation) && edge.is_incoming == is_incoming);
    let arrow = match (has_direction(true), has_direction(false)) {
        (true, true) => "↔",
        (true, false) => "←",
        (false, true) => "→",
        (false, false) => "",
    };
    (names.join(", "), arrow)
}

/// The node types of a drawing, in order of first use.
#[derive(Default)]
pub(super) struct TypeLegend(Vec<TypeId>);

impl TypeLegend {
    /// Returns the index of the colour for the type of `node`, if it has one.
    pub fn assign_colour(&mut self, graph: &Graph, node: NodeId) -> Option<usize> {
        let type_id = graph.schema().node_type(node)?;
        if !self.0.contains(&type_id) {
            self.0.push(type_id);
        }
        self.0.iter().position(|&id| id == type_id).map(|index| index % COLOUR_COUNT)
    }

    /// Returns the colour index and the name of each type.
    pub fn list_entries(&self, graph: &Graph) -> Vec<(usize, String)> {
        (0..COLOUR_COUNT).cycle().zip(self.0.iter().map(|&id| graph.schema().type_name(id).to_owned())).collect()
    }
}

#[cfg(test)]
mod tests {
    use pairlink_graph::GraphBuilder;

    use super::*;

    #[test]
    fn arrows_point_from_source_to_target() {
        let mut builder = GraphBuilder::new();
        for (source, relation, target) in [("a", "treats", "b"), ("b", "binds", "c"), ("c", "binds", "b")] {
            builder.add_named_edge(source, relation, target, None).unwrap();
        }
        let graph = builder.build();
        let describe = |left, right| describe_edges(&graph, NodeId(left), NodeId(right));
        assert_eq!(describe(0, 1), ("treats".into(), "→"));
        assert_eq!(describe(1, 0), ("treats".into(), "←"));
        assert_eq!(describe(1, 2), ("binds".into(), "↔"));
    }
}
