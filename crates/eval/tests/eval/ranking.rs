use std::collections::BTreeSet;

use pairlink_core::{Error, Model, ModelWriter, Query, Result, Run};
use pairlink_eval::{Ranking, Ranks};
use pairlink_graph::{Endpoint, Graph, Pair, RelationId};
use proptest::prelude::*;
use serde_json::json;

use crate::graphs::{arbitrary_graph, build_cycle_graph, build_numbered_graph, create_pair, create_seeded_config};

struct FunctionModel(fn(Pair) -> f32);

impl Model for FunctionModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(pairs.iter().map(|&pair| self.0(graph.schema().canonical(pair))).collect())
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

const TIED_MODEL: FunctionModel =
    FunctionModel(|pair| ((pair.source.0 * 3 + pair.target.0 * 7 + pair.relation.0) % 5) as f32);

/// Ranks each endpoint of each positive against every other node, one pair at a time.
fn rank_by_brute_force(graph: &Graph, positives: &[Pair], known: &[Pair]) -> Vec<f64> {
    let canonical = |pair| graph.schema().canonical(pair);
    let true_links: BTreeSet<_> = graph.pairs().chain([positives, known].concat()).map(canonical).collect();
    let mut ranks = Vec::new();
    for (&positive, endpoint) in positives.iter().flat_map(|pair| [(pair, Endpoint::Source), (pair, Endpoint::Target)])
    {
        let candidates = graph.nodes().map(|node| canonical(Query::from_pair(positive, endpoint).pair(node)));
        let negatives = candidates.filter(|pair| graph.is_type_valid(*pair) && !true_links.contains(pair));
        let positive_score = TIED_MODEL.0(canonical(positive));
        let rank_increments = negatives
            .map(TIED_MODEL.0)
            .map(|score| if score == positive_score { 0.5 } else { f64::from(score > positive_score) });
        ranks.push(1.0 + rank_increments.sum::<f64>());
    }
    ranks.sort_by(f64::total_cmp);
    ranks
}

fn sort_ranks(ranks: &Ranks) -> Vec<f64> {
    let mut ranks: Vec<_> = ranks.as_slice().iter().map(|entry| entry.rank).collect();
    ranks.sort_by(f64::total_cmp);
    ranks
}

proptest! {
    #![proptest_config(create_seeded_config())]

    #[test]
    fn ranks_equal_brute_force(graph in arbitrary_graph()) {
        prop_assume!(graph.edge_count() > 0);
        let positives: Vec<_> = graph.pairs().step_by(3).collect();
        let known: Vec<_> = graph.pairs().skip(1).step_by(3).collect();
        let train = graph.with_removed_edges([&positives[..], &known].concat());
        let ranks =
            Ranking { known: &known, max_queries: None }.rank(&TIED_MODEL, &train, &positives, &Run::new(0)).unwrap();
        prop_assert_eq!(sort_ranks(&ranks), rank_by_brute_force(&train, &positives, &known));

        for (relation, ranks) in ranks.group_by_relation() {
            let relation_positives: Vec<_> =
                positives.iter().copied().filter(|pair| pair.relation == relation).collect();
            prop_assert_eq!(sort_ranks(&ranks), rank_by_brute_force(&train, &relation_positives, &known));
        }
    }
}

#[test]
fn hub_with_many_targets_equals_brute_force() {
    let graph = build_cycle_graph(300);
    let positives = Vec::from_iter((2..200).map(|leaf| create_pair(0, leaf)));
    let ranks = Ranking::default().rank(&TIED_MODEL, &graph, &positives, &Run::new(0)).unwrap();
    assert_eq!(sort_ranks(&ranks), rank_by_brute_force(&graph, &positives, &[]));
}

#[test]
fn one_positive_tied_with_nine_negatives_has_rank_five_and_a_half() {
    let both_orientations = [create_pair(0, 1), create_pair(1, 0)];
    let ranks = Ranking::default()
        .rank(&FunctionModel(|_| 1.0), &build_numbered_graph(11, []), &both_orientations, &Run::new(0))
        .unwrap();
    assert_eq!(
        serde_json::to_value(ranks.compute_metrics(&[5, 6])).unwrap(),
        json!({"ranks": 2, "mrr": 1.0 / 5.5, "mean_rank": 5.5, "hits_at_5": 0.0, "hits_at_6": 1.0})
    );
}

#[test]
fn max_queries_ranks_seeded_sample() {
    let graph = build_cycle_graph(100);
    let positives = Vec::from_iter((0..50).map(|index| create_pair(index, index + 50)));
    let rank = |max_queries, seed, thread_count| {
        let run = Run::new(seed).with_threads(thread_count).unwrap();
        Ranking { known: &[], max_queries }.rank(&TIED_MODEL, &graph, &positives, &run).unwrap()
    };
    let all = rank(None, 0, 1);
    let sampled = rank(Some(10), 0, 1);
    assert_eq!(sampled.as_slice().iter().filter(|entry| all.as_slice().contains(entry)).count(), 10);
    assert_eq!(sampled, rank(Some(10), 0, 3));
    assert_ne!(sampled, rank(Some(10), 1, 1));
}

#[test]
fn max_queries_samples_each_rank_equally_and_filters_the_unsampled() {
    let graph = build_cycle_graph(100);
    // One query has half of the 100 ranks.
    let positives = Vec::from_iter((25..75).map(|index| create_pair(0, index)));
    let rank = |max_queries, seed| {
        Ranking { known: &[], max_queries }.rank(&TIED_MODEL, &graph, &positives, &Run::new(seed)).unwrap()
    };
    let all = rank(None, 0);
    let mut hub_rank_count = 0;
    for seed in 0..40 {
        let sampled = rank(Some(10), seed);
        assert!(
            sampled.as_slice().len() == 10 && sampled.as_slice().iter().all(|entry| all.as_slice().contains(entry))
        );
        hub_rank_count += sampled.as_slice().iter().filter(|entry| entry.query.node.0 == 0).count();
    }
    assert!((170..230).contains(&hub_rank_count), "{hub_rank_count}");
}

#[test]
fn invalid_ranking_errors_name_the_cause() {
    let rank = |model: FunctionModel, pairs: &[Pair], run: &Run| {
        Ranking::default().rank(&model, &build_cycle_graph(6), pairs, run)
    };
    let get_error_message = |model, pairs: &[Pair]| rank(model, pairs, &Run::new(0)).unwrap_err().to_string();
    assert!(get_error_message(TIED_MODEL, &[]).contains("no positives"));
    assert!(get_error_message(TIED_MODEL, &[create_pair(0, 6)]).contains("not in the graph"));
    assert!(
        get_error_message(TIED_MODEL, &[create_pair(0, 2).with_relation(RelationId(1))]).contains("not in the graph")
    );
    assert!(get_error_message(FunctionModel(|_| f32::NAN), &[create_pair(0, 2)]).contains("not a number"));

    let run = Run::new(0);
    run.canceller().cancel();
    assert!(matches!(rank(TIED_MODEL, &[create_pair(0, 2)], &run), Err(Error::Cancelled)));
}
