//! Supervision by labels that are not edges.

use std::collections::BTreeSet;

use pairlink_core::{Run, TrainSet};
use pairlink_graph::{Endpoint, Graph, LabelledPairs, NodeId, Pair, RelationId};
use pairlink_sample::{ContextSampler, Examples, Negatives, Neighbours, SamplingMode};

use crate::graphs::{build_cycle_graph, create_pair};

const FIRST_CLASS: RelationId = RelationId(1);
const SECOND_CLASS: RelationId = RelationId(2);

/// Collects the positives and the negatives that are sampled over 400 epochs.
fn collect_sampled_pairs(graph: &Graph, labels: &LabelledPairs) -> [BTreeSet<Pair>; 2] {
    let mut examples = Examples::new(&TrainSet::new(graph).with_labels(labels), Negatives::Uniform, 64).unwrap();
    let batches = Vec::from_iter((0..400).map(|epoch| examples.sample_batch(epoch, 0, &Run::new(0))));
    [
        batches.iter().flat_map(LabelledPairs::positives).collect(),
        batches.iter().flat_map(LabelledPairs::negatives).collect(),
    ]
}

#[test]
fn labels_replace_edges_as_positives_and_reversed_labels_are_negatives() {
    let positives =
        [create_pair(0, 1), create_pair(5, 2), create_pair(2, 5)].map(|pair| pair.with_relation(FIRST_CLASS));
    let [sampled_positives, sampled_negatives] =
        collect_sampled_pairs(&build_cycle_graph(8).with_classes([""]), &LabelledPairs::new(positives, []));
    assert_eq!(sampled_positives, positives.into());
    assert!(
        sampled_negatives.is_disjoint(&sampled_positives)
            && sampled_negatives.iter().all(|pair| pair.relation == FIRST_CLASS && pair.source != pair.target)
    );
    assert!(sampled_negatives.contains(&create_pair(1, 0).with_relation(FIRST_CLASS)), "the reverse of a label");
    assert!(sampled_negatives.contains(&create_pair(2, 3).with_relation(FIRST_CLASS)), "an edge that is not a label");
}

#[test]
fn negative_labels_are_used_as_negatives() {
    let negatives = [create_pair(3, 4), create_pair(6, 0)].map(|pair| pair.with_relation(FIRST_CLASS));
    let [_, sampled_negatives] = collect_sampled_pairs(
        &build_cycle_graph(8).with_classes([""]),
        &LabelledPairs::new([create_pair(0, 1).with_relation(FIRST_CLASS)], negatives),
    );
    assert_eq!(sampled_negatives, negatives.into());
}

#[test]
fn other_class_is_negative_unless_pair_has_both_classes() {
    let positives = [
        create_pair(0, 1).with_relation(FIRST_CLASS),
        create_pair(2, 3).with_relation(SECOND_CLASS),
        create_pair(4, 5).with_relation(FIRST_CLASS),
        create_pair(4, 5).with_relation(SECOND_CLASS),
    ];
    let negative_labels = [FIRST_CLASS, SECOND_CLASS]
        .map(|class| [create_pair(7, 6).with_relation(class), create_pair(7, 5).with_relation(class)])
        .concat();
    let [_, sampled_negatives] = collect_sampled_pairs(
        &build_cycle_graph(8).with_classes(["a", "b"]),
        &LabelledPairs::new(positives, negative_labels.clone()),
    );
    assert_eq!(
        sampled_negatives,
        negative_labels
            .into_iter()
            .chain([create_pair(0, 1).with_relation(SECOND_CLASS), create_pair(2, 3).with_relation(FIRST_CLASS)])
            .collect()
    );
}

#[test]
fn edge_between_labelled_nodes_stays_in_context() {
    let graph = build_cycle_graph(8).with_classes([""]);
    let mut context = Vec::new();
    Neighbours { max_size: 8 }.sample(
        &graph,
        create_pair(0, 1).with_relation(FIRST_CLASS),
        Endpoint::Source,
        &mut SamplingMode::Deterministic,
        &mut context,
    );
    assert_eq!(context, [NodeId(1), NodeId(7)]);
}

#[test]
fn label_under_edge_relation_is_rejected() {
    let graph = build_cycle_graph(8);
    let labels = LabelledPairs::new([create_pair(0, 3)], []);
    let error = Examples::new(&TrainSet::new(&graph).with_labels(&labels), Negatives::Uniform, 64).unwrap_err();
    assert!(error.to_string().contains("with_classes"), "{error}");
}
