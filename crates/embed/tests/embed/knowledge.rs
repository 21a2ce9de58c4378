//! TransE and RefE, on graphs that their geometry can and cannot express.

use pairlink_core::{Method, Model, ModelReader, Query, Run, TrainSet, VectorSource};
use pairlink_embed::{RefE, TransE};
use pairlink_eval::Ranking;
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};

use crate::{NODE_COUNT, build_community_graph, compute_separation_auc, create_pair, serialise_model};

/// Computes the mean reciprocal rank of every ninth edge, after training on the other edges.
fn compute_held_out_mrr(method: &impl Method, edges: impl Iterator<Item = [(i32, i32); 3]>) -> f64 {
    let graph = Graph::from_triples(
        edges.map(|[source, relation, target]| (format!("{source:?}"), format!("{relation:?}"), format!("{target:?}"))),
    )
    .unwrap();
    let held_out = Vec::from_iter(graph.pairs().step_by(9));
    let run = Run::new(0);
    let training_graph = graph.with_removed_edges(held_out.iter().copied());
    let model = method.fit(&TrainSet::new(&training_graph), &run).unwrap();
    let ranks = Ranking::default().rank(&model, &training_graph, &held_out, &run).unwrap().compute_reciprocal_ranks();
    ranks.iter().sum::<f64>() / ranks.len() as f64
}

fn list_grid_cells(width: i32, height: i32) -> impl Iterator<Item = (i32, i32)> {
    (0..width).flat_map(move |x| (0..height).map(move |y| (x, y)))
}

#[test]
fn transe_learns_analogies() {
    // Each of 60 countries has a capital, a currency and so on, and a relation leads from each of these to each other.
    let edges = list_grid_cells(60, 5)
        .flat_map(|(country, from)| (0..from).map(move |to| [(country, from), (from, to), (country, to)]));
    let mrr = compute_held_out_mrr(&TransE { dim: 32, ..TransE::default() }, edges);
    assert!(mrr > 0.9, "{mrr}");
}

#[test]
fn only_refe_learns_reflections() {
    let edges = || {
        let images = |(x, y)| [(17 - x, y), (x, 17 - y), (y, x)].into_iter().zip(0..);
        list_grid_cells(18, 18)
            .flat_map(move |cell| images(cell).map(move |(image, reflection)| [cell, (reflection, 0), image]))
    };
    let refe =
        compute_held_out_mrr(&RefE { dim: 32, learning_rate: 0.3, regularisation: 0.01, ..RefE::default() }, edges());
    let transe = compute_held_out_mrr(
        &TransE { dim: 32, learning_rate: 0.3, regularisation: 0.01, ..TransE::default() },
        edges(),
    );
    assert!(refe > 0.9 && transe < 0.7, "{refe} {transe}");
}

#[test]
fn vectors_separate_communities() {
    assert!(
        compute_separation_auc(&build_community_graph(), &TransE { dim: 20, epochs: Some(10), ..TransE::default() })
            > 0.98
    );
    assert!(
        compute_separation_auc(&build_community_graph(), &RefE { dim: 20, epochs: Some(10), ..RefE::default() }) > 0.98
    );
}

#[test]
fn directed_score_is_equal_from_either_endpoint_and_after_reload() {
    let graph = Graph::from_triples(
        (0..300).map(|index| (index.to_string(), (index % 3).to_string(), (index / 7).to_string())),
    );
    let graph = graph.unwrap();
    let refe = RefE { dim: 22, epochs: Some(3), ..RefE::default() };
    let run = Run::new(0);
    let fit =
        |thread_count| refe.fit(&TrainSet::new(&graph), &run.clone().with_threads(thread_count).unwrap()).unwrap();
    let (model, file) = (fit(1), ModelReader::from_bytes(serialise_model(&fit(5)), "model").unwrap());
    assert!(serialise_model(&model) == serialise_model(&refe.load(&file, &run).unwrap()));

    let edge = graph.edge(100).pair;
    let nodes = Vec::from_iter(graph.nodes());
    for query in [Endpoint::Source, Endpoint::Target].map(|endpoint| Query::from_pair(edge, endpoint)) {
        let pairs = Vec::from_iter(nodes.iter().map(|&node| query.pair(node)));
        let batched = model.bind(&graph, &run).unwrap().score_candidates(query, &nodes, &run).unwrap();
        assert!(
            model
                .score(&graph, &pairs, &run)
                .unwrap()
                .iter()
                .zip(batched)
                .all(|(left, right)| (left - right).abs() < 1e-4)
        );
    }
    let orientation_scores = model.score(&graph, &[edge, edge.reversed()], &run).unwrap();
    assert!(orientation_scores[0] > orientation_scores[1]);

    assert!(model.score(&graph, &[create_pair(0, NODE_COUNT)], &run).is_err());
    assert!(
        model
            .bind(&graph, &run)
            .unwrap()
            .score_candidates(Query::from_pair(Pair::default(), Endpoint::Source), &[NodeId(NODE_COUNT)], &run)
            .is_err()
    );
    assert!(RefE { dim: 10, ..refe }.load(&file, &run).is_err());
    assert!(TransE { dim: 22, ..TransE::default() }.load(&file, &run).is_err());
}

#[test]
fn out_of_range_setting_errors_name_the_setting() {
    for (refe, name) in [
        (RefE { dim: 7, ..RefE::default() }, "dim: must be even"),
        (RefE { epochs: Some(0), ..RefE::default() }, "epochs"),
        (RefE { negatives: 0, ..RefE::default() }, "negatives"),
        (RefE { regularisation: f32::NAN, ..RefE::default() }, "regularisation"),
    ] {
        assert!(refe.vectors(&build_community_graph(), &Run::new(0)).unwrap_err().to_string().contains(name));
    }
}
