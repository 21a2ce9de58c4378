//! Dislikes are known pairs, and evidence against.

use pairlink::{
    Predictor, Request, Run, Update,
    graph::{Graph, GraphBuilder, NodeId, Pair},
};
use rand::RngExt;

use crate::graphs::*;

const FILM_COUNT: u32 = 24;

/// Returns the ratings of 90 users with two tastes. Each dislikes the other taste's 12 films, and likes a few of its own.
/// The last two users have only dislikes, apart from a film that all like.
pub fn build_rating_graph() -> Graph {
    let mut rng = Run::new(3).rng("ratings", 0, 0);
    let mut builder = GraphBuilder::bipartite("user", "film");
    let mut dislikes = Vec::new();
    for user in 0..90 {
        builder.add_edge(user, "hit").unwrap();
        for film in 0..FILM_COUNT {
            if film % 2 != user % 2 && rng.random_bool(0.5) {
                dislikes.push((user, film));
            } else if film % 2 == user % 2 && user < 88 && rng.random_bool(0.2) {
                builder.add_edge(user, film).unwrap();
            }
        }
    }
    let graph = builder.build();
    graph.with_added_dislikes(dislikes.into_iter().map(|(user, film)| find_pair(&graph, user, film))).unwrap()
}

fn find_pair(graph: &Graph, user: u32, film: u32) -> Pair {
    let find_node = |id: u32, endpoint| graph.schema().node_at(&id.to_string(), endpoint).unwrap();
    Pair::new(find_node(user, pairlink::graph::Endpoint::Source), find_node(film, pairlink::graph::Endpoint::Target))
}

fn list_recommended_films(predictor: &Predictor, user: NodeId) -> Vec<u32> {
    let recommendations = predictor.recommend(&Request::for_node(user, 99), &Run::new(0)).unwrap();
    recommendations.iter().map(|scored| predictor.graph().schema().name(scored.pair.target).parse().unwrap()).collect()
}

#[test]
fn dislikes_alone_reveal_a_taste() {
    let graph = build_rating_graph();
    let predictor = fit_with_defaults(&graph, &create_method("auto", "{}"));
    for user in [88, 89] {
        let films = list_recommended_films(&predictor, find_pair(&graph, user, 0).source);
        assert!(films[..8].iter().all(|film| film % 2 == user % 2), "{films:?}");
    }
}

#[test]
fn a_dislike_is_never_recommended_until_it_is_removed() {
    let run = &Run::new(0);
    let graph = build_rating_graph();
    let pair = graph.schema().orient_by_columns(graph.dislikes().unwrap().edge(0).pair);
    let film = graph.schema().name(pair.target).parse().unwrap();
    let bytes = fit_with_defaults(&graph, &create_method("l3", "{}")).to_bytes(run).unwrap();
    let file = pairlink::core::ModelReader::from_bytes(bytes, "model").unwrap();
    let predictor = Predictor::read(&file, &pairlink::registry::method, run).unwrap();
    assert_eq!(predictor.graph(), &graph);
    assert!(!list_recommended_films(&predictor, pair.source).contains(&film));
    assert_eq!(
        (predictor.known_label(pair), predictor.score(&[pair], run).unwrap()[0].probability),
        (Some(false), 0.0)
    );

    let updated = predictor.update(&Update { removed_edges: &[pair], ..Update::default() }, run).unwrap();
    assert!(list_recommended_films(&updated, pair.source).contains(&film));
}
