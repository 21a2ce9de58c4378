use std::collections::{BTreeMap, BTreeSet};

use pairlink_core::{Error, Run};
use pairlink_eval::{HoldOut, Strategy, Unit};
use pairlink_graph::{Edge, Graph, GraphBuilder, Pair, RelationId};
use petgraph::{algo::connected_components, graph::UnGraph};
use proptest::{option, prop_assert, prop_assert_eq, proptest, sample::select};

use crate::graphs::{
    arbitrary_graph, build_complete_graph, build_cycle_graph, build_numbered_graph, create_pair, create_seeded_config,
};

pub const STRATEGIES: &[Strategy] = &[Strategy::Random, Strategy::KeepConnected, Strategy::ByTime];

fn count_components(graph: &Graph) -> usize {
    let mut undirected = UnGraph::<(), ()>::default();
    graph.nodes().for_each(|_| _ = undirected.add_node(()));
    undirected.extend_with_edges(graph.pairs().map(|pair| (pair.source.0, pair.target.0)));
    connected_components(&undirected)
}

pub fn build_temporal_graph(edges: impl IntoIterator<Item = (u32, u32, i64)>) -> Graph {
    let edges = edges.into_iter().map(|(a, b, time)| Edge { pair: create_pair(a, b), weight: None, time: Some(time) });
    build_numbered_graph(200, []).with_added_edges(edges).unwrap()
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn each_linked_pair_is_in_one_part(
        graph in arbitrary_graph(), strategy in select(STRATEGIES), relation in option::of(0..1u32), seed in 0..9u64,
    ) {
        let relation = relation.map(RelationId);
        let hold_out = HoldOut::new(strategy).with_relation(relation);
        let Ok(held_out) = hold_out.select_edges(&graph, &[0.2, 0.3], &Run::new(seed)) else { return Ok(()) };
        let training_graph = held_out.build_training_graph();
        let sets: [Vec<Edge>; 3] =
            [training_graph.edges().collect(), held_out.edges(0).collect(), held_out.edges(1).collect()];
        prop_assert!(sets.iter().all(|set| !set.is_empty()));
        let restored =
            training_graph.with_added_edges(sets[1..].concat().into_iter().chain(held_out.excluded_edges())).unwrap();
        prop_assert!(restored.pairs().eq(graph.pairs()) && restored.columns().times == graph.columns().times);
        prop_assert!(strategy == Strategy::ByTime || restored.columns() == graph.columns());

        let mut set_by_endpoints = BTreeMap::new();
        for (set, edge) in sets.iter().enumerate().flat_map(|(index, set)| set.iter().map(move |edge| (index, edge))) {
            if relation.is_none_or(|predicted| predicted == edge.pair.relation) {
                prop_assert_eq!(*set_by_endpoints.entry(edge.pair.sorted_endpoints()).or_insert(set), set);
            } else {
                prop_assert_eq!(set, 0);
            }
        }
        let list_times = |set: usize| sets[set].iter().map(|edge| edge.time);
        match strategy {
            Strategy::ByTime => {
                prop_assert!(list_times(0).max() < list_times(1).min() && list_times(1).max() < list_times(2).min())
            }
            Strategy::KeepConnected => prop_assert_eq!(count_components(&training_graph), count_components(&graph)),
            _ => {
                let is_parallel =
                    |edge: Edge| set_by_endpoints.get(&edge.pair.sorted_endpoints()).is_some_and(|&set| set > 0);
                prop_assert!(held_out.excluded_edges().all(|edge| relation.is_some() && is_parallel(edge)));
            }
        }
    }

    #[test]
    fn folds_are_disjoint_and_preserve_components(
        graph in arbitrary_graph(), fold_count in 1..6usize, unit in select(&[Unit::LinkedPair, Unit::Edge]),
    ) {
        let hold_out = HoldOut { unit, ..HoldOut::new(Strategy::KeepConnected) };
        let Ok(held_out) = hold_out.select_folds(&graph, fold_count, 0.3, &Run::new(0)) else {
            let unit_count = if unit == Unit::Edge { graph.edge_count() } else { graph.adjacent_pair_count() };
            prop_assert_eq!(unit_count, graph.node_count() - count_components(&graph), "only a forest has no folds");
            return Ok(());
        };
        let mut held_out_pairs = BTreeSet::new();
        for fold in 0..held_out.part_count() {
            let training_graph = held_out.build_fold_graph(fold);
            prop_assert!(training_graph.edge_count() < graph.edge_count());
            prop_assert_eq!(&training_graph, &graph.with_removed_edges(held_out.pairs(fold)));
            prop_assert_eq!(count_components(&training_graph), count_components(&graph));
            prop_assert!(held_out.pairs(fold).all(|pair| held_out_pairs.insert(pair)));
            prop_assert!(
                unit == Unit::Edge || held_out.pairs(fold).all(|pair| !training_graph.linked(pair.source, pair.target))
            );
        }
    }
}

#[test]
fn part_sizes_match_fractions() {
    let held_out = HoldOut::default().select_edges(&build_cycle_graph(200), &[0.1, 0.0, 0.25], &Run::new(0)).unwrap();
    assert_eq!([0, 1, 2].map(|part| held_out.edges(part).count()), [20, 0, 50]);
}

#[test]
fn oversized_folds_partition_all_edges() {
    let held_out = HoldOut::default().select_folds(&build_cycle_graph(200), 4, 0.5, &Run::new(0)).unwrap();
    assert_eq!([0, 1, 2, 3].map(|fold| held_out.edges(fold).count()), [50; 4]);
}

#[test]
fn edges_of_symmetric_graph_are_held_out_uniformly() {
    let graph = build_complete_graph(5);
    for strategy in [Strategy::Random, Strategy::KeepConnected] {
        let mut counts = BTreeMap::<Pair, usize>::new();
        for seed in 0..2000 {
            let held_out = HoldOut::new(strategy).select_edges(&graph, &[0.2], &Run::new(seed)).unwrap();
            held_out.pairs(0).for_each(|pair| *counts.entry(pair).or_default() += 1);
        }
        assert!(counts.len() == 10 && counts.values().all(|count| (330..470).contains(count)), "{counts:?}");
    }
}

#[test]
fn edge_unit_keeps_reverse_edge_in_training() {
    let mut builder = GraphBuilder::new();
    [("a", "b"), ("b", "a")].iter().for_each(|(a, b)| builder.add_named_edge(a, "likes", b, None).unwrap());
    let hold_out = HoldOut { unit: Unit::Edge, ..HoldOut::default() };
    assert_eq!(
        hold_out.select_edges(&builder.build(), &[0.5], &Run::new(0)).unwrap().build_training_graph().edge_count(),
        1
    );
}

#[test]
fn temporal_cutoff_snaps_to_nearest_timestamp_boundary() {
    let graph = build_temporal_graph((0..100).map(|index| (index, index + 1, i64::from(index / 12))));
    let held_out = HoldOut::new(Strategy::ByTime).select_edges(&graph, &[0.2, 0.15], &Run::new(0)).unwrap();
    assert_eq!(
        [held_out.build_training_graph().edge_count(), held_out.edges(0).count(), held_out.edges(1).count()],
        [60, 24, 16]
    );
}

#[test]
fn invalid_hold_out_errors_name_the_cause() {
    let get_error_message = |strategy, graph: Graph, fractions: &[f64]| {
        HoldOut::new(strategy).select_edges(&graph, fractions, &Run::new(0)).unwrap_err().to_string()
    };
    assert!(get_error_message(Strategy::Random, build_numbered_graph(0, []), &[0.1]).contains("too small"));
    assert!(
        get_error_message(Strategy::KeepConnected, build_cycle_graph(6), &[0.1, 0.1])
            .contains("spanning forest, and there are 1")
    );
    assert!(get_error_message(Strategy::ByTime, build_cycle_graph(6), &[0.1]).contains("no times"));
    assert!(
        get_error_message(Strategy::ByTime, build_temporal_graph((0..9).map(|index| (index, index + 1, 7))), &[0.1])
            .contains("too few dates")
    );
    assert!(get_error_message(Strategy::Random, build_cycle_graph(6), &[0.5, 0.5]).contains("less than 1"));
    assert!(get_error_message(Strategy::Random, build_cycle_graph(6), &[f64::NAN]).contains("fraction"));
    let unknown_relation_result =
        HoldOut::default().with_relation(Some(RelationId(3))).select_edges(&build_cycle_graph(6), &[0.1], &Run::new(0));
    assert!(matches!(unknown_relation_result, Err(Error::Setting { name, .. }) if name == "relation"));
}
