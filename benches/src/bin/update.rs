//! The latency and the accuracy of updating a loaded model, as one line of JSON.
//!
//! Usage: `update MODEL`
//!
//! It removes 1% of the edges from the model's graph, and adds them again, ten at a time. `median_ms` and `p99_ms` are the
//! times of one update followed by the top ten of one changed node. `agreement` is the fraction of the top tens of random
//! nodes that replacing the whole graph also gives, `changed_agreement` that for the nodes of the added edges, and
//! `new_agreement` that for new nodes with five neighbours. Each is the lowest over ten points in the sequence.

use std::{error::Error, time::Instant};

use pairlink::{
    Predictor, Request, Run, Update,
    graph::{Edge, Endpoint, Graph, GraphBuilder, NodeId, Pair},
};
use pairlink_benches::sample_node;
use rand::seq::{IndexedRandom, index};

const BATCH_SIZE: usize = 10;
const LIST_LENGTH: usize = 10;
const QUERY_COUNT: usize = 300;
const CHECKPOINT_COUNT: usize = 10;

/// Returns a graph of `edges` alone, with the names that they have in `graph`.
fn build_addition(graph: &Graph, edges: &[Edge]) -> Result<Graph, Box<dyn Error>> {
    let schema = graph.schema();
    let mut builder =
        if schema.has_separate_ids() { GraphBuilder::bipartite("source", "target") } else { GraphBuilder::new() };
    for edge in edges {
        let mut add_node =
            |node| builder.add_node_at(schema.name(node), schema.column(node).unwrap_or(Endpoint::Source));
        let pair = Pair::new(add_node(edge.pair.source), add_node(edge.pair.target));
        let relation = builder.add_relation(schema.relation_name(edge.pair.relation));
        builder.set_directed(relation, schema.is_directed(edge.pair.relation));
        builder.insert_edge(Edge { pair: pair.with_relation(relation), ..*edge })?;
    }
    Ok(builder.build())
}

/// Returns the fraction of the top pairs of `nodes` after replacing the graph that `predictor` also returns.
fn measure_agreement(predictor: &Predictor, exact: &Predictor, nodes: Vec<NodeId>, run: &Run) -> pairlink::Result<f64> {
    let mut counts = [0; 2];
    for node in nodes {
        let request = Request::for_node(node, LIST_LENGTH);
        let (actual, expected) = (predictor.recommend(&request, run)?, exact.recommend(&request, run)?);
        counts[0] += expected.iter().filter(|scored| actual.iter().any(|other| other.pair == scored.pair)).count();
        counts[1] += expected.len();
    }
    Ok(counts[0] as f64 / counts[1] as f64)
}

fn main() -> Result<(), Box<dyn Error>> {
    let run = &Run::new(0);
    let loaded = Predictor::load(std::env::args().nth(1).ok_or("usage: update MODEL")?, run)?;
    let graph = loaded.graph();
    let mut rng = run.rng("update benchmark", 0, 0);
    let indices = index::sample(&mut rng, graph.edge_count(), graph.edge_count() / 100);
    let edges = Vec::from_iter(indices.into_iter().map(|index| graph.edge(index)));
    let mut predictor = loaded.on_graph(&graph.with_removed_edges(edges.iter().map(|edge| edge.pair)))?;
    predictor.recommend(&Request::for_node(NodeId(0), LIST_LENGTH), run)?;

    let mut milliseconds = Vec::new();
    let mut agreements = [1.0f64; 3];
    for part in edges.chunks(edges.len().div_ceil(CHECKPOINT_COUNT)) {
        for batch in part.chunks(BATCH_SIZE) {
            let added = build_addition(graph, batch)?;
            let start = Instant::now();
            predictor = predictor.update(&Update { added: Some(&added), ..Update::default() }, run)?;
            predictor.recommend(&Request::for_node(batch[0].pair.source, LIST_LENGTH), run)?;
            milliseconds.push(1e3 * start.elapsed().as_secs_f64());
        }
        let exact = predictor.on_graph(predictor.graph())?;
        let random_nodes = (0..QUERY_COUNT).map(|_| sample_node(graph, &mut rng)).collect();
        let changed_nodes = part.sample(&mut rng, QUERY_COUNT).map(|edge| edge.pair.source).collect();
        let latest = [
            measure_agreement(&predictor, &exact, random_nodes, run)?,
            measure_agreement(&predictor, &exact, changed_nodes, run)?,
        ];
        agreements = [agreements[0].min(latest[0]), agreements[1].min(latest[1]), agreements[2]];
    }
    let mut extended = predictor.on_graph(predictor.graph())?;
    extended.recommend(&Request::for_node(NodeId(0), LIST_LENGTH), run)?;
    let mut new_nodes = Vec::new();
    for edge in edges.iter().take(50) {
        let query = pairlink::core::Query::from_pair(edge.pair, Endpoint::Source);
        let node;
        (extended, node) =
            extended.with_new_node(&Vec::from_iter(query.known_targets(graph).take(5)), query.relation, run)?;
        new_nodes.push(node);
        if graph.schema().relations().len() > 1 {
            break;
        }
    }
    agreements[2] = measure_agreement(&extended, &extended.on_graph(extended.graph())?, new_nodes, run)?;

    milliseconds.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percentile| milliseconds[milliseconds.len() * percentile / 100]);
    let [all, changed, new] = agreements;
    println!(
        r#"{{"median_ms": {median:.1}, "p99_ms": {p99:.1}, "agreement": {all:.3}, "changed_agreement": {changed:.3}, "new_agreement": {new:.3}}}"#
    );
    Ok(())
}
