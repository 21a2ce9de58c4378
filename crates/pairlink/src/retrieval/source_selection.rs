//! Selects the nodes of a large graph that are likely to have its highest scores, which calibration oversamples.

use pairlink_core::{Query, Result, Run};
use pairlink_graph::NodeId;
use pairlink_heuristics::interleave_rankings;
use pairlink_numeric::select_top_k;

use crate::retrieval::index::Index;

/// Selects `count` of the nodes of `queries`, which must be grouped by node. Interleaves the rankings by the number of
/// known links and by each overlap score. Must be called on the thread pool of `run`.
pub(crate) fn select_source_nodes(index: &Index, queries: &[Query], count: usize, run: &Run) -> Result<Vec<NodeId>> {
    let overlap_scores = index.get_overlap_scores(run)?;
    let rank_nodes = |get_score: &dyn Fn(NodeId, &[Query]) -> f32| {
        let groups = queries.chunk_by(|left, right| left.node == right.node);
        select_top_k(groups.map(|group| (group[0].node, get_score(group[0].node, group))), count)
    };
    let count_known_links = |query: &Query| query.known_targets(&index.positives).count();
    let rankings = [
        rank_nodes(&|_, node_queries| node_queries.iter().map(count_known_links).sum::<usize>() as f32),
        rank_nodes(&|node, _| overlap_scores[node.index()].adamic_adar),
        rank_nodes(&|node, _| overlap_scores[node.index()].normalised),
    ];
    Ok(interleave_rankings(&index.graph, &rankings, count))
}

#[cfg(test)]
mod tests {
    use pairlink_graph::Graph;

    use super::*;

    #[test]
    fn hub_and_endpoint_of_missing_clique_edge_rank_before_ring_nodes() {
        let ring = (0..300).map(|id| (format!("r{id}"), format!("r{}", (id + 1) % 300)));
        let spokes = (0..300).step_by(10).map(|id| ("hub".to_owned(), format!("r{id}")));
        let clique = (0..6).flat_map(|a| (0..a).map(move |b| (format!("c{a}"), format!("c{b}")))).skip(1);
        let graph = Graph::from_edges(ring.chain(spokes).chain(clique)).unwrap();
        let index = Index::new(&graph, None).unwrap();
        let queries = Vec::from_iter(graph.nodes().flat_map(|node| index.create_queries(node, None, 1)));
        let selected_nodes = select_source_nodes(&index, &queries, 4, &Run::new(0)).unwrap();
        let names = Vec::from_iter(selected_nodes.iter().map(|&node| graph.schema().name(node)));
        assert_eq!(names[..2], ["hub", "c0"]);
    }
}
