//! Candidate retrieval and sampled calibration on large graphs.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use pairlink::{
    AnyMethod, FitOptions, Model, Predictor, Request, Result, Run,
    core::{ModelWriter, Query},
    graph::{Graph, GraphBuilder, LabelledPairs, NodeId, Pair, RelationId},
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::graphs::*;
use crate::untrained_method::impl_untrained_method;

const NODE_COUNT: u32 = 70_000;

fn create_numbered_builder() -> GraphBuilder {
    let mut builder = GraphBuilder::new();
    (0..NODE_COUNT).for_each(|node| _ = builder.add_node(node));
    builder
}

/// Returns a predictor on rings of 40 nodes with strided ids. Each node has edges to the next two, with one of four
/// relations. The last ring is also a clique in the first relation, except for the edges from node 1749.
fn get_ring_predictor() -> &'static Predictor {
    static PREDICTOR: OnceLock<Predictor> = OnceLock::new();
    PREDICTOR.get_or_init(|| {
        let mut builder = create_numbered_builder();
        let stride = NODE_COUNT / 40;
        let mut add_edge = |source: u32, relation: u32, target: u32| {
            builder
                .add_named_edge(&source.to_string(), &relation.to_string(), &(target % NODE_COUNT).to_string(), None)
                .unwrap();
        };
        (0..NODE_COUNT)
            .for_each(|node| (1..3).for_each(|step| add_edge(node, (node + step) % 4, node + step * stride)));
        let iterate_last_ring = || (2 * stride - 1..NODE_COUNT).step_by(stride as usize);
        iterate_last_ring().for_each(|source| iterate_last_ring().for_each(|target| add_edge(source, 0, target)));
        iterate_last_ring().for_each(|source| add_edge(source, 0, stride - 1));
        fit_with_defaults(&builder.build(), &create_method("common-neighbours", "{}"))
    })
}

#[test]
fn per_node_lists_follow_source_order_and_equal_single_node_requests() {
    let run = Run::new(0);
    let sources = Vec::from_iter((0..NODE_COUNT).rev().step_by(13).map(NodeId));
    let per_node_lists = get_ring_predictor()
        .recommend(&Request { sources: Some(sources.clone()), ..Request::per_node(3) }, &run)
        .unwrap();
    assert_eq!(per_node_lists.len(), 3 * sources.len());
    for (&node, actual) in sources.iter().zip(per_node_lists.chunks(3)).step_by(7) {
        assert_eq!(actual, get_ring_predictor().recommend(&Request::for_node(node, 3), &run).unwrap());
    }
}

#[test]
fn shared_candidate_pool_matches_exhaustive_search() {
    for (node, count) in [(5, 10), (1749, 10), (1749, 200), (3499, 150)] {
        let [actual, expected] = [false, true].map(|exhaustive| {
            let request = Request { exhaustive, ..Request::for_node(NodeId(node), count) };
            extract_scores(&get_ring_predictor().recommend(&request, &Run::new(0)).unwrap())
        });
        assert_eq!(actual, expected, "{node}");
    }
}

#[test]
fn top_k_finds_missing_clique_edges() {
    let top_pairs = get_ring_predictor().recommend(&Request::top(100), &Run::new(0)).unwrap();
    assert_eq!(extract_scores(&top_pairs), [38.0; 100]);
}

/// A model that retrieves only the first 40 of a source's 400 relevant targets, which all have the first relation.
#[derive(Clone, Default, Serialize, Deserialize)]
struct TruncatedRetriever {
    /// If `true`, the scores of the relevant targets increase with their ids. Otherwise they are equal.
    has_increasing_scores: bool,
}

impl TruncatedRetriever {
    const SOURCE_COUNT: u32 = 20;

    fn get_relevant_targets() -> Range<u32> {
        1000..1400
    }
}

impl_untrained_method!(TruncatedRetriever, "truncated-retriever", scores_new_nodes: true);

impl Model for TruncatedRetriever {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.bind(graph, run)?.score(pairs, run)
    }

    fn bind<'a>(&'a self, _: &'a Graph, _: &Run) -> Result<Box<dyn pairlink::Scorer + 'a>> {
        Ok(Box::new(self))
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

impl pairlink::Scorer for &TruncatedRetriever {
    fn score(&self, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        let score = |&Pair { source, target, relation }: &Pair| {
            let is_relevant = source.0 < TruncatedRetriever::SOURCE_COUNT
                && relation.0 == 0
                && TruncatedRetriever::get_relevant_targets().contains(&target.0);
            f32::from(is_relevant) * if self.has_increasing_scores { target.0 as f32 } else { 1.0 }
        };
        Ok(pairs.iter().map(score).collect())
    }

    fn retrieve_candidates(&self, _: Query, count: usize, _: &dyn Fn(NodeId) -> bool) -> Option<Vec<NodeId>> {
        Some(TruncatedRetriever::get_relevant_targets().take(count.min(40)).map(NodeId).collect())
    }
}

/// Fits on a graph with 16 relations. Eight have sources of type `person`, like node 0: the first has `item` targets,
/// and the other seven have targets of `other_target_type`. The remaining eight link items to items.
fn fit_truncated_retriever(other_target_type: &str) -> Predictor {
    let mut builder = create_numbered_builder();
    for (relation, offset) in (0..16).flat_map(|relation| (1..20).map(move |offset| (relation, offset))) {
        let source = if relation < 8 { offset } else { 3000 + offset };
        let target =
            if (1..8).contains(&relation) && other_target_type == "person" { 100 + offset } else { 2000 + offset };
        builder.add_named_edge(&source.to_string(), &relation.to_string(), &target.to_string(), None).unwrap();
    }
    (0..NODE_COUNT).for_each(|node| builder.set_type(NodeId(node), if node < 1000 { "person" } else { "item" }));
    fit_with_defaults(
        &builder.build(),
        &(Arc::new(TruncatedRetriever { has_increasing_scores: true }) as Arc<dyn AnyMethod>),
    )
}

#[test]
fn dominant_relation_gets_entire_candidate_pool() {
    let recommendations =
        fit_truncated_retriever("item").recommend(&Request::for_node(NodeId(0), 10), &Run::new(0)).unwrap();
    assert_eq!(extract_scores(&recommendations), Vec::from_iter((1030..1040).rev().map(|score| score as f32)));
}

#[test]
fn type_incompatible_relations_are_excluded_from_candidate_pool() {
    let predictor = fit_truncated_retriever("person");
    let target_type = predictor.graph().schema().node_type(NodeId(1000));
    let recommend_scores = |request| extract_scores(&predictor.recommend(&request, &Run::new(0)).unwrap());
    let single_relation_scores =
        recommend_scores(Request { relation: Some(RelationId(0)), ..Request::for_node(NodeId(0), 3) });
    assert_eq!(recommend_scores(Request { target_type, ..Request::for_node(NodeId(0), 3) }), single_relation_scores);
    assert!(recommend_scores(Request::for_node(NodeId(0), 3))[0] < single_relation_scores[0]);
}

#[test]
fn unretrieved_links_do_not_inflate_probabilities_of_retrieved_pairs() {
    let mut builder = create_numbered_builder();
    let mut rng = Run::new(0).rng("test", 0, 0);
    (2000..2100)
        .for_each(|node| builder.add_named_edge(&node.to_string(), "to", &(node + 1).to_string(), None).unwrap());
    let relevant_pairs = (0..TruncatedRetriever::SOURCE_COUNT).flat_map(|source| {
        TruncatedRetriever::get_relevant_targets().map(move |target| Pair::new(NodeId(source), NodeId(target)))
    });
    let valid = LabelledPairs::new(relevant_pairs.filter(|_| rng.random_bool(0.2)), []);
    // The number of missing links equals the number of validation links.
    let missing_fraction = valid.len() as f64 / (100 + 2 * valid.len()) as f64;
    let options = FitOptions { valid: Some(&valid), missing_fraction, ..FitOptions::default() };
    let predictor =
        Predictor::fit(&builder.build(), Arc::new(TruncatedRetriever::default()), &options, &Run::new(0)).unwrap();
    let probability = predictor.recommend(&Request::for_node(NodeId(0), 1), &Run::new(0)).unwrap()[0].probability;
    // 20% of these pairs are validation links, so 25% of the remaining pairs are missing links.
    assert!((probability - 0.25).abs() < 0.06, "{probability}");
    // The base rate includes the links that are not retrieved.
    let expected_rate = valid.len() as f64 / f64::from(NODE_COUNT).powi(2);
    assert!(
        (predictor.base_rate() / expected_rate - 1.0).abs() < 0.1,
        "base rate {}, expected {expected_rate}",
        predictor.base_rate()
    );
}
