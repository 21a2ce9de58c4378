//! Formats paths as sentences.

use pairlink_graph::{Graph, IncidentEdge, NodeId, Pair};
use pairlink_heuristics::shared_neighbours;

use crate::format::format_count;

/// Returns the display name of the relation of `edge`, its name if that starts with a verb, or else a phrase around it.
fn format_verb(graph: &Graph, edge: &IncidentEdge) -> String {
    let schema = graph.schema();
    let label = schema.get_relation_label(edge.relation);
    let first_word = label.split(['_', ' ']).next().unwrap_or_default();
    let is_verb =
        label != schema.relation_name(edge.relation) || first_word.ends_with('s') || first_word.ends_with("ed");
    let verb = if schema.is_directed(edge.relation) { "links" } else { "is linked" };
    match label {
        "" if schema.rating_scale().is_some() && schema.type_count() > 1 => "likes".to_owned(),
        "" => format!("{verb} to"),
        _ if is_verb => label.to_owned(),
        _ => format!("{verb} by {label} to"),
    }
}

/// Selects one of the edges from `node` to `neighbour`, preferably under the relation of `pair` and outgoing.
fn select_edge(graph: &Graph, pair: Pair, node: NodeId, neighbour: NodeId) -> Option<IncidentEdge> {
    let mut edge =
        *graph.edges_between(node, neighbour).min_by_key(|edge| (edge.relation != pair.relation, edge.is_incoming))?;
    // An undirected edge between two types reads in the order of the input's columns, or of the pair.
    if !graph.schema().is_directed(edge.relation) {
        let schema = graph.schema();
        let pair = schema.orient_by_columns(pair);
        let [node_type, neighbour_type, source_type, target_type] =
            [node, neighbour, pair.source, pair.target].map(|node| schema.node_type(node));
        edge.is_incoming = node_type != neighbour_type && [node_type, neighbour_type] == [target_type, source_type];
    }
    Some(edge)
}

/// Describes the path from the source of `pair` through `inner_nodes` to its target, such as "Vincristine resembles
/// Vinblastine, which treats breast cancer". Returns `None` if it is not a path of `graph`.
pub(super) fn describe_path(graph: &Graph, pair: Pair, inner_nodes: &[NodeId]) -> Option<String> {
    let schema = graph.schema();
    let nodes = [&[pair.source], inner_nodes, &[pair.target]].concat();
    let edges: Vec<IncidentEdge> =
        nodes.array_windows().map(|&[node, next]| select_edge(graph, pair, node, next)).collect::<Option<_>>()?;
    let describe_edge = |node: NodeId, edge: &IncidentEdge| {
        let [subject, object] = if edge.is_incoming { [edge.neighbour, node] } else { [node, edge.neighbour] };
        format!("{} {} {}", schema.get_node_label(subject), format_verb(graph, edge), schema.get_node_label(object))
    };
    let mut sentence = describe_edge(pair.source, &edges[0]);
    // Between users and items, the other user is one of many, and is not named.
    if let &[item, user] = inner_nodes
        && edges.iter().all(|edge| edge.relation == edges[0].relation)
        && schema.node_type(user) == schema.node_type(pair.source)
        && schema.node_type(item) != schema.node_type(user)
        && schema.relations().len() == 1
    {
        let shared_count = format_count(shared_neighbours(graph, item, pair.target).count(), "neighbour");
        let subject = if edges[0].is_incoming { ", and" } else { ", which" };
        return Some(format!(
            "{sentence}{subject} has {shared_count} in common with {}",
            schema.get_node_label(pair.target)
        ));
    }
    // Whether the node that the next edge starts at is the subject of the last clause.
    let mut is_subject = edges[0].is_incoming;
    for (&node, edge) in inner_nodes.iter().zip(&edges[1..]) {
        let predicate = || format!("{} {}", format_verb(graph, edge), schema.get_node_label(edge.neighbour));
        sentence += &match (edge.is_incoming, is_subject) {
            (true, _) => format!(", and {}", describe_edge(node, edge)),
            (false, true) => format!(" and {}", predicate()),
            (false, false) => format!(", which {}", predicate()),
        };
        is_subject = edge.is_incoming;
    }
    Some(sentence)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_edge_reads_in_its_own_direction() {
        let triples = [
            ("a", "r", "b"),
            ("b", "t", "x"),
            ("c", "r", "a"),
            ("c", "t", "x"),
            ("a", "t", "y"),
            ("x", "r", "y"),
            ("x", "t", "a"),
        ];
        let graph = Graph::from_triples(triples).unwrap();
        let ids = ["r", "t"].map(|name| graph.schema().relation(name).unwrap());
        let graph = graph.with_relation_names(ids.into_iter().zip(["resembles", "treats"]));
        let get_node = |name| graph.schema().node(name).unwrap();
        let pair = Pair::new(get_node("a"), get_node("x")).with_relation(ids[1]);
        let describe =
            |names: &[&'static str]| describe_path(&graph, pair, &Vec::from_iter(names.iter().copied().map(get_node)));
        assert_eq!(describe(&["b"]).unwrap(), "a resembles b, which treats x");
        assert_eq!(describe(&["c"]).unwrap(), "c resembles a and treats x");
        assert_eq!(describe(&["y"]).unwrap(), "a treats y, and x resembles y");
        assert_eq!(describe(&[]).unwrap(), "x treats a");
        assert_eq!(describe(&["b", "c"]), None);
    }
}
