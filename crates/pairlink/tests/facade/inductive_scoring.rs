//! Scoring on a graph other than the training graph.

use pairlink::{Request, Run, graph::Graph, registry};

use crate::{conformance::FIXTURE, graphs::*};

fn create_edges() -> Vec<(String, String)> {
    sample_community_edges(160, 16, [0.55, 0.004])
}

#[test]
fn new_node_is_scored_from_its_edges_or_rejected_with_hint() {
    let new_edges = (0..8).map(|neighbour| ("new".to_owned(), format!("n{neighbour}")));
    let updated_graph = Graph::from_edges(new_edges.chain(create_edges())).unwrap();
    for predictor in
        FIXTURE.predictors.iter().filter(|predictor| !UNSTRUCTURED_METHODS.contains(&predictor.method().name()))
    {
        let method = predictor.method();
        match predictor.on_graph(&updated_graph) {
            Ok(rebound_predictor) => {
                let compute_mean_score = |targets: std::ops::Range<usize>| {
                    let pairs = Vec::from_iter(
                        targets.map(|target| rebound_predictor.pair("new", format!("n{target}"), None).unwrap()),
                    );
                    score_pairs(&rebound_predictor, &pairs).iter().sum::<f32>() / pairs.len() as f32
                };
                assert!(
                    compute_mean_score(8..16) > compute_mean_score(16..160),
                    "{} scores the new node higher outside its community",
                    method.name()
                );
            }
            Err(error) => assert!(!method.scores_new_nodes() && error.to_string().contains("use auto"), "{error}"),
        }
    }
}

#[test]
fn scores_are_independent_of_edge_order() {
    let predictor = fit_with_defaults(&build_community_graph(), &registry::default_method());
    let rebound_predictor = predictor
        .on_graph(
            &Graph::from_edges(create_edges().into_iter().rev().map(|(source, target)| (target, source))).unwrap(),
        )
        .unwrap();
    let pairs = enumerate_pairs(predictor.graph());
    assert_eq!(score_pairs(&rebound_predictor, &pairs), score_pairs(&predictor, &pairs));
}

#[test]
fn removed_node_is_not_recommended_and_unknown_relation_is_rejected() {
    let predictor = fit_with_defaults(&build_community_graph(), &create_method("adamic-adar", "{}"));
    let updated_graph =
        Graph::from_edges(create_edges().into_iter().filter(|(source, target)| source != "n3" && target != "n3"))
            .unwrap();
    let recommendations =
        predictor.on_graph(&updated_graph).unwrap().recommend(&Request::per_node(200), &Run::new(0)).unwrap();
    let removed_node = predictor.graph().schema().node("n3").unwrap();
    assert!(
        !recommendations.is_empty()
            && recommendations
                .iter()
                .all(|scored| scored.pair.source != removed_node && scored.pair.target != removed_node)
    );

    let relational_graph = Graph::from_triples([("n1", "knows", "n2")]).unwrap();
    assert!(predictor.on_graph(&relational_graph).is_err_and(|error| error.to_string().contains("knows")));
}

#[test]
fn weighted_model_rejects_unweighted_graph() {
    let weighted_graph =
        Graph::from_weighted_edges(create_edges().into_iter().map(|(source, target)| (source, target, 2.0))).unwrap();
    let predictor = fit_with_defaults(&weighted_graph, &create_method("degree", "{}"));
    assert!(
        predictor
            .on_graph(&build_community_graph())
            .is_err_and(|error| error.to_string().contains("ReadOptions::weight"))
    );
}
