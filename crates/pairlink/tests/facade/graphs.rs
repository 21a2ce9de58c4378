//! Seeded graphs with known structure, and helpers that fit and score on them.

use std::sync::Arc;

use pairlink::{
    AnyMethod, FitOptions, Predictor, Run, Scored,
    eval::{Split, SplitOptions, auc},
    graph::{Graph, GraphBuilder, LabelledPairs, Pair},
    registry,
};
use rand::RngExt;

/// Samples the named edges of a planted partition graph with `node_count` nodes in communities of `community_size`. An
/// edge has probability `intra_probability` within a community, and `inter_probability` between two.
pub fn sample_community_edges(
    node_count: usize,
    community_size: usize,
    [intra_probability, inter_probability]: [f64; 2],
) -> Vec<(String, String)> {
    let mut rng = Run::new(7).rng("groups", 0, 0);
    let pairs = (0..node_count).flat_map(|source| (0..source).map(move |target| (source, target)));
    let edges = pairs.filter(|&(source, target)| {
        rng.random_bool(if source / community_size == target / community_size {
            intra_probability
        } else {
            inter_probability
        })
    });
    edges.map(|(source, target)| (format!("n{source}"), format!("n{target}"))).collect()
}

/// Returns a graph with 10 dense communities of 16 nodes.
pub fn build_community_graph() -> Graph {
    Graph::from_edges(sample_community_edges(160, 16, [0.55, 0.004])).unwrap()
}

/// Returns a builder that contains the edges of [`groups`].
pub fn create_community_builder() -> GraphBuilder {
    let graph = build_community_graph();
    let mut builder = GraphBuilder::from_schema(build_community_graph().schema());
    graph.edges().for_each(|edge| builder.insert_edge(edge).unwrap());
    builder
}

/// Creates the registered method `name` with the JSON object `settings`.
pub fn create_method(name: &str, settings: &str) -> Arc<dyn AnyMethod> {
    registry::method(name, &serde_json::from_str(settings).unwrap()).unwrap()
}

pub fn fit_with_defaults(graph: &Graph, method: &Arc<dyn AnyMethod>) -> Predictor {
    let result = Predictor::fit(graph, method.clone(), &FitOptions::default(), &Run::new(0));
    result.unwrap_or_else(|error| panic!("{}: {error}", method.name()))
}

pub fn split_graph(graph: &Graph) -> Split {
    Split::new(graph, &SplitOptions::default(), &Run::new(0)).unwrap()
}

pub fn fit_on_split(split: &Split, method: &Arc<dyn AnyMethod>) -> Predictor {
    let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    Predictor::fit(&split.train, method.clone(), &options, &Run::new(0)).unwrap()
}

pub fn score_pairs(predictor: &Predictor, pairs: &[Pair]) -> Vec<f32> {
    extract_scores(&predictor.score(pairs, &Run::new(0)).unwrap())
}

pub fn extract_scores(scored_pairs: &[Scored]) -> Vec<f32> {
    scored_pairs.iter().map(|scored| scored.score).collect()
}

pub fn compute_auc(predictor: &Predictor, pairs: &LabelledPairs) -> f64 {
    auc(&score_pairs(predictor, pairs.pairs()), pairs.labels()).unwrap()
}

/// Returns each unordered pair of distinct nodes, with the first relation.
pub fn enumerate_pairs(graph: &Graph) -> Vec<Pair> {
    graph
        .nodes()
        .flat_map(|source| {
            graph.nodes().filter(move |&target| source < target).map(move |target| Pair::new(source, target))
        })
        .collect()
}

/// Returns whether two scores are equal within a rounding tolerance.
pub fn is_close(expected: f32, actual: f32) -> bool {
    (expected - actual).abs() <= 2e-3 * (1.0 + expected.abs())
}

/// The baselines that cannot detect communities.
pub const UNSTRUCTURED_METHODS: [&str; 3] = ["degree", "edgebank", "decayed-count"];
