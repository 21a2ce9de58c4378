use std::collections::BTreeMap;

use pairlink_core::Run;
use pairlink_eval::{Overlap, Split, SplitOptions, Strategy};
use pairlink_graph::{Graph, GraphBuilder, LabelledPairs, Pair, RelationId};
use pairlink_sample::Negatives;
use proptest::{option, prop_assert, proptest, sample::select};

use crate::{
    graphs::{
        arbitrary_graph, build_complete_graph, build_cycle_graph, build_numbered_graph, create_pair,
        create_seeded_config,
    },
    hold_out::{STRATEGIES, build_temporal_graph},
};

fn split_with_defaults(graph: &Graph) -> Split {
    Split::new(graph, &SplitOptions::default(), &Run::new(0)).unwrap()
}

fn get_error_message(graph: &Graph) -> String {
    Split::new(graph, &SplitOptions::default(), &Run::new(0)).unwrap_err().to_string()
}

/// Returns whether two nodes are paired in two sets, or as both a positive and a negative, under the held-out
/// relations.
fn has_leak(split: &Split, relation: Option<RelationId>) -> bool {
    let train = LabelledPairs::new(split.train.pairs(), []);
    let sets = [&train, &split.valid, &split.test].into_iter().enumerate();
    let mut set_by_endpoints = BTreeMap::new();
    sets.flat_map(|(set, pairs)| pairs.iter().map(move |(pair, label)| (pair, (set, label))))
        .filter(|(pair, _)| relation.is_none_or(|predicted| pair.relation == predicted))
        .any(|(pair, assignment)| *set_by_endpoints.entry(pair.sorted_endpoints()).or_insert(assignment) != assignment)
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn no_split_leaks(
        graph in arbitrary_graph(),
        strategy in select(STRATEGIES),
        negatives in select(&Negatives::ALL),
        relation in option::of(0..1u32),
    ) {
        let relation = relation.map(RelationId);
        let options = SplitOptions { strategy: Some(strategy), relation, negatives, valid: 0.2, test: 0.2, cutoff: None };
        let Ok(split) = Split::new(&graph, &options, &Run::new(0)) else { return Ok(()) };
        for set in [&split.valid, &split.test] {
            prop_assert!((1..=set.positives().count()).contains(&set.negatives().count()));
            prop_assert!(set.positives().all(|pair| graph.contains(pair) && !split.train.contains(pair)));
            prop_assert!(set.negatives().all(|pair| graph.is_type_valid(pair) && !graph.contains(pair)));
            prop_assert!(set.pairs().iter().all(|&pair| graph.schema().canonical(pair) == pair));
            prop_assert!(set.pairs().iter().all(|pair| relation.is_none_or(|predicted| pair.relation == predicted)));
        }
        let held_out = split.valid_edges().chain(split.test_edges()).chain(split.excluded_edges());
        let restored = split.train.with_added_edges(held_out).unwrap();
        prop_assert!(restored.pairs().eq(graph.pairs()) && restored.columns().times == graph.columns().times);
        prop_assert!(strategy == Strategy::ByTime || restored.columns() == graph.columns());

        let count_unlinked_pairs = |relation| {
            let pairs = graph
                .nodes()
                .flat_map(|source| graph.nodes().map(move |target| Pair::new(source, target).with_relation(relation)));
            pairs.filter(|&pair| graph.is_type_valid(pair) && !graph.linked(pair.source, pair.target)).count()
        };
        let required_count = 2 * (split.valid.positives().count() + split.test.positives().count());
        let has_enough_non_edges = split
            .valid
            .positives()
            .chain(split.test.positives())
            .all(|pair| count_unlinked_pairs(pair.relation) >= required_count);
        prop_assert!(!(has_enough_non_edges && has_leak(&split, relation)));
    }
}

#[test]
fn reciprocal_edges_are_held_out_together() {
    for relation in ["", "follows"] {
        let mut builder = GraphBuilder::new();
        for (source, target) in (0..100).map(|index| (index.to_string(), (index + 1).to_string())) {
            builder.add_named_edge(&source, relation, &target, None).unwrap();
            builder.add_named_edge(&target, relation, &source, None).unwrap();
        }
        let split = split_with_defaults(&builder.build());
        assert_eq!(split.train.adjacent_pair_count(), 80);
        assert!(split.test.positives().all(|pair| !split.train.linked(pair.source, pair.target)));
    }
}

#[test]
fn six_cycle_splits_without_leaks() {
    for seed in 0..50 {
        let split = Split::new(&build_cycle_graph(6), &SplitOptions::default(), &Run::new(seed)).unwrap();
        assert_eq!((split.train.edge_count(), split.valid.len(), split.test.len()), (4, 2, 2));
        assert!(!has_leak(&split, None));
    }
}

#[test]
fn unsplittable_graph_errors_name_the_cause() {
    assert!(get_error_message(&build_complete_graph(4)).contains("no non-edge to sample"));
    assert!(get_error_message(&build_complete_graph(4).with_removed_edges([create_pair(0, 1)])).contains("too dense"));
    assert!(
        get_error_message(&build_numbered_graph(10, (0..5).map(|index| (2 * index, 2 * index + 1))))
            .contains("too small to split: no two")
    );
    assert!(get_error_message(&build_numbered_graph(0, [])).contains("too small to split: it needs at least 3"));
}

#[test]
fn scarce_negatives_are_divided_in_proportion() {
    let graph = build_complete_graph(40).with_removed_edges((1..=9).map(|other| create_pair(0, other)));
    let options = SplitOptions { valid: 0.1, test: 0.2, ..SplitOptions::default() };
    let counts = Split::new(&graph, &options, &Run::new(0)).unwrap().compute_counts();
    assert_eq!((counts.valid_edges, counts.test_edges), (77, 154));
    assert_eq!((counts.valid_negatives, counts.test_negatives), (3, 6));
}

#[test]
fn tournament_graph_uses_reversed_edges_as_negatives() {
    let mut builder = GraphBuilder::new();
    build_complete_graph(8).pairs().for_each(|edge| {
        builder.add_named_edge(&edge.source.0.to_string(), "beat", &edge.target.0.to_string(), None).unwrap()
    });
    let graph = builder.build();
    let split = split_with_defaults(&graph);
    assert_eq!(split.test.negatives().filter(|pair| graph.contains(pair.reversed())).count(), 3);
}

#[test]
fn zero_test_fraction_gives_only_validation_pairs() {
    let split = Split::new(&build_cycle_graph(50), &SplitOptions::default().without_test(), &Run::new(0)).unwrap();
    assert_eq!((split.train.edge_count(), split.valid.len(), split.test.len()), (45, 10, 0));
    assert_eq!(split.train_set().valid, Some(&split.valid));
}

#[test]
fn timestamped_graph_is_split_by_time_and_new_nodes_are_counted() {
    let split = split_with_defaults(&build_temporal_graph((0..100).map(|index| (index, index + 1, i64::from(index)))));
    assert_eq!(split.strategy(), Strategy::ByTime);
    assert!(split.valid_edges().map(|edge| edge.time).eq((80..90).map(Some)));
    assert!(split.test_edges().map(|edge| edge.time).eq((90..100).map(Some)));
    let counts = split.compute_counts();
    assert_eq!((counts.train_edges, counts.new_nodes, counts.edges_at_new_nodes), (80, 20, 20));
}

#[test]
fn other_relations_stay_as_context() {
    let mut builder = GraphBuilder::new();
    for (source, target) in (0..50).map(|index| (index.to_string(), (index + 1).to_string())) {
        ["views", "buys"].iter().for_each(|relation| builder.add_named_edge(&source, relation, &target, None).unwrap());
        // Without views that lead to no purchase, the two relations would be duplicates.
        ["x", "y"].iter().for_each(|item| builder.add_named_edge(&source, "views", item, None).unwrap());
    }
    let graph = builder.build();
    let [views, buys] = ["views", "buys"].map(|name| graph.schema().relation(name).unwrap());
    let split = Split::new(&graph, &SplitOptions { relation: Some(buys), ..Default::default() }, &Run::new(0)).unwrap();
    assert_eq!((split.train.edge_count(), split.train_set().positives().len()), (190, 40));
    assert!(
        split.test.positives().all(|pair| pair.relation == buys && split.train.contains(pair.with_relation(views)))
    );
}

#[test]
fn split_depends_on_seed_and_not_thread_count() {
    let graph = build_cycle_graph(30_000);
    let split_with_seed = |seed, thread_count| {
        Split::new(&graph, &SplitOptions::default(), &Run::new(seed).with_threads(thread_count).unwrap()).unwrap()
    };
    assert!(split_with_seed(1, 1) == split_with_seed(1, 4));
    assert!(split_with_seed(1, 1).test != split_with_seed(2, 1).test);
}

#[test]
fn overlap_counts_and_removes_training_edges() {
    let pairs = LabelledPairs::new(
        [create_pair(0, 1), create_pair(2, 1), create_pair(0, 2)],
        [create_pair(2, 3), create_pair(0, 3)],
    );
    let (held_out, overlap) = Overlap::separate(&build_numbered_graph(4, [(0, 1), (1, 2), (2, 3)]), &pairs);
    assert_eq!(held_out, LabelledPairs::new([create_pair(0, 2)], [create_pair(0, 3)]));
    assert_eq!(overlap, Overlap { positives: 2, negatives: 1, reversed: 0 });

    let mut directed = GraphBuilder::new();
    [("0", "1"), ("1", "2"), ("2", "3")]
        .iter()
        .for_each(|(source, target)| directed.add_named_edge(source, "to", target, None).unwrap());
    assert_eq!(Overlap::separate(&directed.build(), &pairs).1, Overlap { positives: 1, negatives: 1, reversed: 1 });
}
