//! The attribute values behind a score, in words.

use pairlink_embed::attributes::WeightedColumn;
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::select_top_k;

use super::content::NodeContent;

/// Names what `first` and `second` have in common in up to `max_count` attributes, those that contribute most to their
/// similarity.
pub fn describe_similarity(content: &NodeContent, first: NodeId, second: NodeId, max_count: usize) -> Option<String> {
    let compute_contribution = |WeightedColumn { column, weight, .. }: &WeightedColumn| {
        weight * column.create_query(first).compute_similarity(second)
    };
    let columns = Vec::from_iter(content.columns.iter().filter(|column| column.favours_similar));
    let ranking = select_top_k(columns.iter().copied().map(compute_contribution).enumerate(), columns.len());
    let phrases = ranking.into_iter().filter_map(|(index, _)| columns[index].column.describe_similarity(first, second));
    Some(Vec::from_iter(phrases.take(max_count)).join(", ")).filter(|text| !text.is_empty())
}

/// Names the neighbour of one endpoint of `pair` that resembles the other endpoint most.
pub fn describe_similar_neighbour(graph: &Graph, content: &NodeContent, pair: Pair) -> Option<String> {
    let schema = graph.schema();
    let find_similar_neighbour = |Pair { source, target, .. }| {
        let neighbours = graph.neighbours(target).iter().filter(|&&node| node != source);
        let mut candidates = Vec::from_iter(neighbours.map(|&node| (node, 0.0)));
        content.compute_similarities(source, &mut candidates);
        select_top_k(candidates, 1).pop().map(|(neighbour, similarity)| ([source, neighbour, target], similarity))
    };
    let matches = [pair, pair.reversed()].into_iter().filter_map(find_similar_neighbour);
    let (nodes, _) = select_top_k(matches, 1).pop()?;
    let phrase = describe_similarity(content, nodes[0], nodes[1], 1)?;
    let [node, neighbour, other] = nodes.map(|node| schema.display_name(node).unwrap_or(schema.name(node)));
    Some(format!("{node} resembles {neighbour}, a neighbour of {other}: {phrase}"))
}
