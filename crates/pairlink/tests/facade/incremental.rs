//! Updates that reuse the precomputed state, and explanations by ablation.

use pairlink::{
    Predictor, Request, Run, Update,
    graph::{Graph, GraphBuilder, Pair},
};

use crate::{dislikes::build_rating_graph, graphs::*};

/// Returns communities with weights, and with two relations if `relations` has two names.
fn build_graph(relations: &[&str]) -> Graph {
    let mut builder = GraphBuilder::new();
    for (index, (source, target)) in sample_community_edges(160, 16, [0.55, 0.004]).into_iter().enumerate() {
        builder
            .add_named_edge(&source, relations[index % relations.len()], &target, Some(1.0 + (index % 3) as f32))
            .unwrap();
    }
    builder.build()
}

fn fit_incremental_model(graph: &Graph) -> Predictor {
    fit_with_defaults(graph, &create_method("auto", r#"{"prepared_edges": 0, "folds": 3}"#))
}

fn compute_total_difference(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).sum()
}

#[test]
fn an_update_moves_the_scores_to_those_of_the_replaced_graph() {
    let run = &Run::new(0);
    for graph in [build_graph(&[""]), build_graph(&["a", "b"]), build_rating_graph()] {
        let predictor = fit_incremental_model(&graph);
        let edge = graph.edge(graph.edge_count() / 2);
        let pairs = graph.nodes().map(|node| Pair { target: node, ..edge.pair });
        let pairs = &Vec::from_iter(pairs.filter(|&pair| graph.is_type_valid(pair)));
        let original_scores = score_pairs(&predictor, pairs);

        let updated = predictor.update(&Update { removed_edges: &[edge.pair], ..Update::default() }, run).unwrap();
        let expected = score_pairs(&predictor.on_graph(&graph.with_removed_edges([edge.pair])).unwrap(), pairs);
        let [error, change] = [score_pairs(&updated, pairs), original_scores.clone()]
            .map(|scores| compute_total_difference(&scores, &expected));
        assert!(error > 0.0 && error < 0.6 * change, "error {error}, change {change}");
        assert_eq!(score_pairs(&predictor, pairs), original_scores);

        let file = pairlink::core::ModelReader::from_bytes(updated.to_bytes(run).unwrap(), "model").unwrap();
        assert_eq!(score_pairs(&Predictor::read(&file, &pairlink::registry::method, run).unwrap(), pairs), expected);
    }
}

#[test]
fn a_new_node_is_recommended_its_community() {
    let run = &Run::new(0);
    for graph in [build_graph(&[""]), build_graph(&["a", "b"])] {
        let neighbours = ["n17", "n18", "n19"].map(|name| graph.schema().node(name).unwrap());
        let (updated, node) =
            fit_incremental_model(&graph).with_new_node(&neighbours, Default::default(), run).unwrap();
        for scored in updated.recommend(&Request::for_node(node, 5), run).unwrap() {
            let index: usize = graph.schema().name(scored.pair.target)[1..].parse().unwrap();
            assert!((16..32).contains(&index), "n{index}");
        }
    }
}

#[test]
fn many_updates_end_in_exact_scores() {
    let graph = build_graph(&[""]);
    let mut predictor = fit_incremental_model(&graph);
    // One edge in 200 may change before the state is computed again.
    for pair in graph.pairs().take(graph.edge_count() / 200 + 1) {
        predictor = predictor.update(&Update { removed_edges: &[pair], ..Update::default() }, &Run::new(0)).unwrap();
    }
    let pairs = &enumerate_pairs(&graph)[..200];
    assert_eq!(score_pairs(&predictor, pairs), score_pairs(&predictor.on_graph(predictor.graph()).unwrap(), pairs));
}

#[test]
fn removing_the_first_evidence_lowers_the_score_most() {
    let run = &Run::new(0);
    let graph = build_community_graph();
    let predictor = fit_incremental_model(&graph);
    let mut decisive_count = 0;
    for scored in predictor.recommend(&Request::top(10), run).unwrap() {
        let explanation = predictor.explain(scored.pair, run).unwrap();
        let drops = Vec::from_iter(explanation.evidence.iter().map(|evidence| {
            let inner_nodes = evidence.nodes.iter().map(|node| node.node);
            let nodes = Vec::from_iter([scored.pair.source].into_iter().chain(inner_nodes).chain([scored.pair.target]));
            let edges = nodes.array_windows().map(|&[node, next]| Pair::new(node, next));
            scored.score
                - score_pairs(&predictor.on_graph(&graph.with_removed_edges(edges)).unwrap(), &[scored.pair])[0]
        }));
        decisive_count += usize::from(drops[1..].iter().all(|&drop| drop <= drops[0]));
    }
    assert!(decisive_count >= 8, "{decisive_count}");
}
