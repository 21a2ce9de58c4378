//! What `auto` learns from validation pairs, and that it does not overfit them.

use std::collections::HashSet;

use pairlink::{
    FitOptions, Predictor, Request, Run,
    graph::{Graph, LabelledPairs, NodeId, Pair},
    registry,
};
use rand::{RngExt, seq::IndexedRandom};

use crate::graphs::{compute_auc, create_method};

const NODE_COUNT: u32 = 600;
const LINK_COUNT: usize = 200;

/// Returns a random recursive tree, and its validation and test pairs. Each link joins the endpoints of a random walk
/// of `walk_length` edges, or two random nodes if that is `None`.
fn create_tree_split(walk_length: Option<usize>) -> (Graph, [LabelledPairs; 2]) {
    let mut rng = Run::new(0).rng("test", 0, 0);
    let edges = (1..NODE_COUNT).map(|node| (node.to_string(), rng.random_range(0..node).to_string()));
    let tree = Graph::from_edges(edges).unwrap();
    let mut used_endpoints = HashSet::new();
    let mut sample_pairs = |walk_length: Option<usize>| {
        let candidates = std::iter::repeat_with(|| {
            let [source, random_node] = [(); 2].map(|()| NodeId(rng.random_range(0..NODE_COUNT)));
            let walk = |length| (0..length).fold(source, |node, _| *tree.neighbours(node).choose(&mut rng).unwrap());
            Pair::new(source, walk_length.map_or(random_node, walk))
        });
        let new_pairs = candidates.filter(|&pair| {
            tree.is_type_valid(pair) && !tree.contains(pair) && used_endpoints.insert(pair.sorted_endpoints())
        });
        Vec::from_iter(new_pairs.take(LINK_COUNT))
    };
    let parts = [(); 2].map(|()| LabelledPairs::new(sample_pairs(walk_length), sample_pairs(None)));
    (tree, parts)
}

fn fit_predictor(name: &str, graph: &Graph, valid: &LabelledPairs) -> Predictor {
    let settings = if name == registry::default_method().name() { r#"{"folds": 3, "examples": 2000}"# } else { "{}" };
    let options = FitOptions { valid: Some(valid), ..FitOptions::default() };
    Predictor::fit(graph, create_method(name, settings), &options, &Run::new(0)).unwrap()
}

/// Holding out an edge of a tree disconnects its endpoints, whereas the endpoints of each validation link are connected.
#[test]
fn auto_matches_the_heuristics_when_its_folds_do_not_resemble_the_validation_links() {
    let (tree, [valid, test]) = create_tree_split(Some(4));
    let test_links = tree.with_replaced_edges(test.positives()).unwrap();
    let compute_metrics = |name: &str| {
        let predictor = fit_predictor(name, &tree, &valid);
        let request = Request { exclude: valid.positives().collect(), ..Request::per_node(10) };
        let recommendations = predictor.recommend(&request, &Run::new(0)).unwrap();
        (
            compute_auc(&predictor, &test),
            recommendations.iter().filter(|scored| test_links.contains(scored.pair)).count(),
        )
    };
    let (auc, hit_count) = compute_metrics("auto");
    for heuristic in ["ppr", "katz", "resource-allocation"] {
        let (heuristic_auc, heuristic_hit_count) = compute_metrics(heuristic);
        assert!(auc > heuristic_auc - 0.005, "AUC {auc} against {heuristic_auc} for {heuristic}");
        assert!(
            100 * hit_count >= 95 * heuristic_hit_count,
            "{hit_count} hits against {heuristic_hit_count} for {heuristic}"
        );
    }
}

#[test]
fn random_validation_links_score_no_higher_than_random_test_links() {
    let (tree, [valid, test]) = create_tree_split(None);
    let auc = compute_auc(
        &fit_predictor("auto", &tree, &valid),
        &LabelledPairs::new(valid.positives(), test.pairs().iter().copied()),
    );
    assert!((auc - 0.5).abs() < 0.06, "AUC {auc}");
}
