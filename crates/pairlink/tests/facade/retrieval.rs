//! Searches skip a node, a relation or a candidate only by a bound on its scores, or else report their recall.

use std::sync::Arc;

use pairlink::{
    AnyMethod, Model, Predictor, Request, Result, RetrievalRecall, Run, Scored,
    core::{Error, ModelWriter, Query},
    graph::{Graph, GraphBuilder, NodeId, Pair},
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::graphs::{create_method, extract_scores, fit_with_defaults};
use crate::untrained_method::impl_untrained_method;

fn recommend_with_recall(predictor: &Predictor, request: &Request) -> (Vec<Scored>, Option<RetrievalRecall>) {
    let mut recommendations = Vec::new();
    let recall = predictor.recommend_with_recall(request, &Run::new(0), |scored| {
        recommendations.push(scored);
        Ok::<_, Error>(())
    });
    (recommendations, recall.unwrap())
}

/// Returns a builder of a ring in which each node is linked to the next `step_count`, under the relation `next`.
fn create_ring(node_count: u32, step_count: u32) -> GraphBuilder {
    let mut builder = GraphBuilder::new();
    (0..node_count).for_each(|node| _ = builder.add_node(node));
    for (node, step) in (0..node_count).flat_map(|node| (1..=step_count).map(move |step| (node, step))) {
        builder.add_named_edge(&node.to_string(), "next", &((node + step) % node_count).to_string(), None).unwrap();
    }
    builder
}

/// Scores `preferred_pair` 1 and every other pair by the id of its target. It retrieves the nodes of even id, highest
/// first, after the target of `preferred_pair`, and has no bound on its scores.
#[derive(Clone, Default, Serialize, Deserialize)]
struct EvenIdRetriever {
    #[serde(skip)]
    preferred_pair: Option<Pair>,
}

impl_untrained_method!(EvenIdRetriever, "even-id-retriever", scores_new_nodes: true);

impl Model for EvenIdRetriever {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        let score_pair = |&pair: &Pair| {
            if Some(pair) == self.preferred_pair { 1.0 } else { pair.target.0 as f32 / (2 * graph.node_count()) as f32 }
        };
        Ok(pairs.iter().map(score_pair).collect())
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn pairlink::Scorer + 'a>> {
        Ok(Box::new(EvenIdScorer { model: self, graph }))
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

struct EvenIdScorer<'a> {
    model: &'a EvenIdRetriever,
    graph: &'a Graph,
}

impl pairlink::Scorer for EvenIdScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.model.score(self.graph, pairs, run)
    }

    fn retrieve_candidates(
        &self,
        _: Query,
        count: usize,
        is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        let even_nodes = (0..self.graph.node_count() as u32 / 2).rev().map(|half| NodeId(2 * half));
        let nodes = self.model.preferred_pair.map(|pair| pair.target).into_iter().chain(even_nodes);
        Some(nodes.filter(|&node| is_candidate(node)).take(count).collect())
    }
}

fn fit_retriever(graph: &Graph, preferred_pair: Option<Pair>) -> Predictor {
    fit_with_defaults(graph, &(Arc::new(EvenIdRetriever { preferred_pair }) as Arc<dyn AnyMethod>))
}

#[test]
fn top_k_searches_every_node_of_large_graph() {
    let mut builder = create_ring(60_000, 2);
    builder.add_named_edge("leaf", "next", "0", None).unwrap();
    let expected = Pair::new(builder.add_node("leaf"), NodeId(30_001));
    let (recommendations, recall) =
        recommend_with_recall(&fit_retriever(&builder.build(), Some(expected)), &Request::top(1));
    assert_eq!(recommendations[0].pair, expected);
    assert!(recall.is_some());
}

#[test]
fn jaccard_top_k_finds_two_leaves_among_hub_neighbours() {
    let mut builder = create_ring(6000, 3);
    for node in (1..6000).map(|node: u32| node.to_string()).chain(["leaf 1".to_owned(), "leaf 2".to_owned()]) {
        builder.add_named_edge("hub", "next", &node, None).unwrap();
    }
    let (recommendations, recall) =
        recommend_with_recall(&fit_with_defaults(&builder.build(), &create_method("jaccard", "{}")), &Request::top(1));
    assert_eq!((extract_scores(&recommendations), recall), (vec![1.0], None));
}

#[test]
fn neighbourhood_heuristic_top_k_equals_exhaustive_search() {
    let mut rng = Run::new(0).rng("test", 0, 0);
    let mut sample_node = || ((700.0 * rng.random::<f64>().powi(2)) as u32).to_string();
    let graph = Graph::from_edges((0..2500).map(|_| (sample_node(), sample_node()))).unwrap();
    for name in ["common-neighbours", "adamic-adar", "resource-allocation", "jaccard", "degree"] {
        let predictor = fit_with_defaults(&graph, &create_method(name, "{}"));
        for count in [1, 40, 3000] {
            let [bounded, expected] = [false, true].map(|exhaustive| {
                extract_scores(&recommend_with_recall(&predictor, &Request { exhaustive, ..Request::top(count) }).0)
            });
            assert_eq!(bounded.len(), expected.len());
            assert!(
                bounded.iter().zip(expected).all(|(score, expected)| (score - expected).abs() < 1e-4),
                "{name}, {count}"
            );
        }
    }
}

#[test]
fn reported_recall_is_fraction_of_top_pairs_retrieved() {
    let predictor = fit_retriever(&create_ring(1000, 1).build(), None);
    let sources = Some(Vec::from_iter([100, 200, 300].map(NodeId)));
    let request = Request { sources, ..Request::per_node(10) };
    // Half of each node's top 10 targets have odd ids.
    let recall = recommend_with_recall(&predictor, &request).1.unwrap();
    assert_eq!((recall.node_count, recall.expected_count, recall.retrieved_count), (3, 30, 15));
    assert!(recall.to_string().contains("recall of 50%"), "{recall}");
    assert_eq!(recommend_with_recall(&predictor, &Request { exhaustive: true, ..request }).1, None);
}

/// Returns a ring with 40 further relations. Each of them links 10 nodes to one other node. Nodes 1000 to 1049 are
/// targets of `employs`, and nodes 1001 to 1004 are sources of `works at`.
fn create_graph_with_many_relations() -> Graph {
    let mut builder = create_ring(2000, 1);
    for node in 0..400 {
        builder.add_named_edge(&node.to_string(), &format!("relation {}", node / 10), "500", None).unwrap();
    }
    (1000..1050).for_each(|node| builder.add_named_edge("600", "employs", &node.to_string(), None).unwrap());
    (1001..1005).for_each(|node| builder.add_named_edge(&node.to_string(), "works at", "600", None).unwrap());
    builder.build()
}

#[test]
fn node_is_recommended_new_relation_of_similar_nodes() {
    let graph = create_graph_with_many_relations();
    let expected = Pair::new(NodeId(1000), NodeId(600)).with_relation(graph.schema().relation("works at").unwrap());
    assert_eq!(recommend_with_recall(&fit_retriever(&graph, Some(expected)), &Request::top(1)).0[0].pair, expected);
}

#[test]
fn exhaustive_search_queries_every_relation() {
    let graph = create_graph_with_many_relations();
    let expected = Pair::new(NodeId(1500), NodeId(600)).with_relation(graph.schema().relation("works at").unwrap());
    let predictor = fit_retriever(&graph, Some(expected));
    let request = Request { sources: Some(vec![expected.source]), ..Request::per_node(1) };
    assert_eq!(recommend_with_recall(&predictor, &Request { exhaustive: true, ..request.clone() }).0[0].pair, expected);
    // The default search prunes this relation, and reports the miss.
    assert_eq!(recommend_with_recall(&predictor, &request).1.unwrap().retrieved_count, 0);
}
