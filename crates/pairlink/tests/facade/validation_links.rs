//! Explicit validation links are known links of the model, and never its edges.

use pairlink::{
    Predictor, Request, Run, core::ModelReader, eval::Ranking, heuristics::Jaccard, registry, report::EvaluateOptions,
};

use crate::graphs::*;

#[test]
fn validation_links_are_neither_recommended_nor_ranked_against_after_loading() {
    let split = split_graph(&build_community_graph());
    let run = Run::new(0);
    let bytes = fit_on_split(&split, &create_method("jaccard", "{}")).to_bytes(&run).unwrap();
    let loaded = Predictor::read(&ModelReader::from_bytes(bytes, "model").unwrap(), &registry::method, &run).unwrap();
    let [known, test_links] = [&split.valid, &split.test].map(|pairs| Vec::from_iter(pairs.positives()));
    let ranks =
        Ranking { known: &known, max_queries: None }.rank(&Jaccard {}, &split.train, &test_links, &run).unwrap();
    let known_graph = split.train.with_added_edges(known.iter().copied()).unwrap();

    for predictor in [&loaded, &loaded.on_graph(&split.train).unwrap()] {
        assert!(*predictor.graph() == split.train);
        let recommendations = predictor.recommend(&Request::top(100_000), &run).unwrap();
        assert_eq!(recommendations.len(), enumerate_pairs(&split.train).len() - known_graph.edge_count());
        assert!(recommendations.iter().all(|scored| !known_graph.contains(scored.pair)));

        let is_validation_link = |pair| predictor.explain(pair, &run).unwrap().is_validation_link;
        assert!(is_validation_link(known[0]) && !is_validation_link(test_links[0]));

        let options = EvaluateOptions { ranking: true, ..EvaluateOptions::default() };
        let evaluation = predictor.evaluate(&split.test, &options, &run).unwrap();
        assert_eq!(evaluation.figures.ranking.unwrap().mrr, ranks.compute_metrics(&[]).mrr);
    }
}

#[test]
fn validation_pairs_can_be_evaluated() {
    let split = split_graph(&build_community_graph());
    let options = EvaluateOptions { per_node: Some(10), ..EvaluateOptions::default() };
    let evaluation =
        fit_on_split(&split, &create_method("jaccard", "{}")).evaluate(&split.valid, &options, &Run::new(0)).unwrap();
    assert!(evaluation.figures.per_node.unwrap().recall > 0.7);
}
