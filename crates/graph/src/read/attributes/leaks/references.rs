//! Detection of columns that repeat the edges, such as a list of each node's friends or the id of its manager.

use super::{MIN_NODE_COUNT, sample_connected_nodes};
use crate::{
    Endpoint, Graph,
    attributes::{AttributeValue, AttributeValues},
};

const MAX_SAMPLE_SIZE: usize = 2000;
/// The fraction of the references that must be to neighbours, after those expected at random are subtracted.
const MIN_NEIGHBOUR_FRACTION: f64 = 0.5;

/// Returns the items of `value` that could be node ids.
fn list_items(value: AttributeValue) -> Vec<String> {
    match value {
        AttributeValue::Number(number) => vec![number.to_string()],
        AttributeValue::Category(token) => vec![token],
        AttributeValue::Tags(tags) => tags,
        AttributeValue::Text(text) => text.split([' ', ',', ';', '|']).map(str::to_owned).collect(),
        _ => Vec::new(),
    }
}

/// Returns whether the node ids among `values` are mostly those of each node's neighbours. Items that are no node's id
/// do not count, because `graph` may be a subgraph.
pub(super) fn lists_neighbours(graph: &Graph, values: &AttributeValues) -> bool {
    let schema = graph.schema();
    let mut reference_count = 0.0;
    let mut neighbour_count = 0.0;
    let mut chance_count = 0.0;
    for node in sample_connected_nodes(graph, MAX_SAMPLE_SIZE) {
        let endpoint = if schema.column(node) == Some(Endpoint::Source) { Endpoint::Target } else { Endpoint::Source };
        let items = values.get(node).into_iter().flat_map(list_items);
        let references = items.filter_map(|item| schema.find_node(&item, endpoint));
        for other in references.filter(|&other| other != node && graph.degree(other) > 0) {
            reference_count += 1.0;
            neighbour_count += f64::from(graph.neighbours(node).binary_search(&other).is_ok());
            // A small integer may happen to be the id of a hub.
            chance_count += graph.degree(other) as f64 / graph.node_count() as f64;
        }
    }
    neighbour_count - chance_count
        >= (MIN_NEIGHBOUR_FRACTION * (reference_count - chance_count)).max(MIN_NODE_COUNT as f64)
}
