//! The training graph must not depend on held-out rows, and must not contain copies of held-out edges.

use std::collections::BTreeSet;

use pairlink_core::Run;
use pairlink_eval::{HoldOut, RedundantRelation, Split, SplitOptions, Strategy, Unit};
use pairlink_graph::{Edge, Graph, GraphBuilder, Pair, Ppmi, RelationId, read};
use rand::RngExt;

use crate::graphs::{build_numbered_graph, create_pair};

/// Generates weighted rows on 40 nodes, in both orientations, with repeats and in no order of time.
fn generate_events() -> Vec<Edge> {
    let mut rng = Run::new(0).rng("events", 0, 0);
    let generate_event = |_| Edge {
        pair: create_pair(rng.random_range(0..40), rng.random_range(0..40)),
        weight: Some(rng.random_range(1..20) as f32),
        time: Some(rng.random_range(0..1000)),
    };
    (0..900).map(generate_event).collect()
}

fn build_graph(rows: impl IntoIterator<Item = Edge>) -> Graph {
    let mut builder = GraphBuilder::from_schema(build_numbered_graph(40, []).schema());
    rows.into_iter().for_each(|row| builder.insert_edge(row).unwrap());
    builder.build()
}

fn build_graph_before(cutoff: Option<i64>) -> Graph {
    build_graph(generate_events().into_iter().filter(|row| row.time < cutoff))
}

fn find_start_time(edges: impl Iterator<Item = Edge>) -> Option<i64> {
    edges.filter_map(|edge| edge.time).min()
}

#[test]
fn temporal_split_equals_the_graph_of_the_rows_before_each_cutoff() {
    let split = Split::new(&build_graph(generate_events()), &SplitOptions::default(), &Run::new(0)).unwrap();
    assert_eq!(split.train, build_graph_before(find_start_time(split.valid_edges())));

    let before_test = build_graph_before(find_start_time(split.test_edges()));
    assert!(split.valid_edges().all(|edge| edge == before_test.edge(before_test.find_edge_index(edge.pair).unwrap())));

    let nested = HoldOut::new(Strategy::ByTime).select_edges(&split.train, &[0.2], &Run::new(0)).unwrap();
    assert_eq!(nested.build_training_graph(), build_graph_before(find_start_time(nested.edges(0))));
}

#[test]
fn random_split_retains_the_total_weights() {
    let graph = build_graph(generate_events());
    let held_out = HoldOut::new(Strategy::Random).select_edges(&graph, &[0.2], &Run::new(0)).unwrap();
    assert_eq!(held_out.build_training_graph(), graph.with_removed_edges(held_out.pairs(0)));
}

#[test]
fn training_ppmi_is_computed_from_the_training_counts() {
    let settings = Ppmi::at_least(0.2);
    let graph = build_graph(generate_events()).ppmi(settings).unwrap();
    for strategy in [Strategy::Random, Strategy::ByTime] {
        let options = SplitOptions { strategy: Some(strategy), ..SplitOptions::default() };
        let split = Split::new(&graph, &options, &Run::new(0)).unwrap();
        let counts = match strategy {
            Strategy::ByTime => build_graph_before(find_start_time(split.valid_edges())),
            _ => {
                build_graph(generate_events()).with_removed_edges(split.valid.positives().chain(split.test.positives()))
            }
        };
        assert_eq!(split.train, counts.ppmi(settings).unwrap(), "{strategy:?}");
        assert!(split.valid.pairs().iter().chain(split.test.pairs()).all(|&pair| !split.train.contains(pair)));
    }
}

const TREATS: RelationId = RelationId(0);

/// Builds a graph of 60 drugs and 60 diseases. Each pair is `treats` with probability `density`. It is `other` with
/// probability `copy_probability` if it is `treats`, and with probability `noise_probability` if not.
fn build_two_relation_graph(density: f64, copy_probability: f64, noise_probability: f64, is_inverse: bool) -> Graph {
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(0).rng("relations", 0, 0);
    let [treats, other] = ["treats", "other"].map(|name| builder.add_relation(name));
    for index in 0..3600 {
        let pair = Pair::new(
            builder.add_node(format!("drug{}", index / 60)),
            builder.add_node(format!("disease{}", index % 60)),
        );
        let is_treatment = rng.random_bool(density);
        let copy = if is_inverse { pair.reversed() } else { pair }.with_relation(other);
        let has_copy = rng.random_bool(if is_treatment { copy_probability } else { noise_probability });
        for pair in is_treatment.then_some(pair.with_relation(treats)).into_iter().chain(has_copy.then_some(copy)) {
            builder.insert_edge(Edge { pair, weight: None, time: Some(rng.random_range(0..1000)) }).unwrap();
        }
    }
    builder.build()
}

#[test]
fn inverse_and_duplicate_edges_are_removed_with_the_held_out_edge() {
    for (copy_probability, noise_probability, is_inverse) in
        [(1.0, 0.0, true), (1.0, 0.0, false), (0.3, 0.0, true), (0.7, 0.03, true), (0.9, 0.05, false)]
    {
        let graph = build_two_relation_graph(0.1, copy_probability, noise_probability, is_inverse);
        for strategy in [Strategy::Random, Strategy::KeepConnected, Strategy::ByTime] {
            for unit in [Unit::LinkedPair, Unit::Edge] {
                let hold_out = HoldOut { strategy, relation: Some(TREATS), unit };
                let held_out = hold_out.select_edges(&graph, &[0.3], &Run::new(0)).unwrap();
                let train = held_out.build_training_graph();
                assert!(
                    held_out.pairs(0).all(|pair| pair.relation == TREATS && !train.linked(pair.source, pair.target))
                );
                if strategy == Strategy::KeepConnected {
                    assert!(graph.nodes().all(|node| (graph.degree(node) > 0) == (train.degree(node) > 0)));
                }
            }
        }
        let folds = HoldOut::default().with_relation(Some(TREATS)).select_folds(&graph, 3, 0.1, &Run::new(0)).unwrap();
        for fold_index in 0..3 {
            let endpoints = BTreeSet::from_iter(folds.pairs(fold_index).map(Pair::sorted_endpoints));
            assert_eq!(
                folds.build_fold_graph(fold_index),
                graph.filter(|_, edge| !endpoints.contains(&edge.pair.sorted_endpoints()))
            );
        }
    }
}

#[test]
fn correlated_or_dense_context_relations_stay_in_training() {
    // First, a superset of four times the size. Second, an independent relation that overlaps by chance.
    for (density, copy_probability, noise_probability) in [(0.1, 1.0, 0.33), (0.7, 0.3, 0.3)] {
        let graph = build_two_relation_graph(density, copy_probability, noise_probability, false);
        assert_eq!(RedundantRelation::find_all(&graph, TREATS), []);
        let held_out =
            HoldOut::default().with_relation(Some(TREATS)).select_edges(&graph, &[0.3], &Run::new(0)).unwrap();
        assert_eq!(held_out.build_training_graph(), graph.with_removed_edges(held_out.pairs(0)));
    }
}

#[test]
fn training_graph_does_not_depend_on_later_ratings() {
    let mut rng = Run::new(0).rng("ratings", 0, 0);
    let rows = Vec::from_iter((0..1500).map(|time| {
        let sign = if rng.random_bool(0.7) { 1 } else { -1 };
        format!("u{},i{},{sign},{time}\n", rng.random_range(0..40), rng.random_range(0..40))
    }));
    let read_rows = |rows: &[String]| {
        let text = format!("user,item,sign,timestamp\n{}", rows.concat());
        read::graph_from(text.as_bytes(), "ratings.csv", &Default::default()).unwrap().graph
    };
    let list_rows = |graph: &Graph| {
        let edges = [graph, graph.dislikes().unwrap()].map(Graph::rows);
        edges.map(|rows| {
            BTreeSet::from_iter(rows.map(|row| {
                let names = [row.pair.source, row.pair.target].map(|node| graph.schema().name(node).to_owned());
                (BTreeSet::from(names), row.time)
            }))
        })
    };
    let graph = read_rows(&rows);
    assert_eq!(list_rows(&graph.truncate_at(1000).truncate_at(700)), list_rows(&read_rows(&rows[..700])));

    let without_edges = graph.build_training_graph(&|_| false, Some(700));
    assert!(!graph.pairs().any(|pair| without_edges.contains(pair)));

    let split = Split::new(&graph, &SplitOptions::default(), &Run::new(0)).unwrap();
    let cutoff = split.valid_edges().filter_map(|edge| edge.time).min().unwrap();
    assert_eq!(list_rows(&split.train), list_rows(&read_rows(&rows[..cutoff as usize])));
    let is_known = |&pair: &Pair| split.train.contains(pair) || split.train.is_disliked(pair);
    assert!(!split.valid.pairs().iter().chain(split.test.pairs()).any(is_known));
}
