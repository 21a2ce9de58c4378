//! The default method's use of weights, directions, relations and other models, and its explanations.

use pairlink::{
    EvidenceKind, Predictor, Run,
    core::ModelReader,
    eval::{Split, SplitOptions},
    graph::{Graph, GraphBuilder, LabelledPairs, NodeId, Pair},
    registry,
};
use rand::RngExt;
use rand::seq::SliceRandom;

use crate::graphs::*;

#[test]
fn learns_edge_direction() {
    // Every edge runs from the higher number to the lower, so a node's degrees determine its rank in its group.
    let edges = sample_community_edges(300, 30, [0.4, 0.0]);
    let split = split_graph(&Graph::from_triples(edges.iter().map(|(a, b)| (&a[..], "outranks", &b[..]))).unwrap());
    let direction_pairs = LabelledPairs::new(split.test.positives(), split.test.positives().map(Pair::reversed));
    assert!(compute_auc(&fit_on_split(&split, &registry::default_method()), &direction_pairs) > 0.9);
}

#[test]
fn learns_which_relation_paths_predict_links() {
    // "cites" then "by" implies "credits". "mocks" then "by" looks the same without the relations, and implies nothing.
    let mut builder = GraphBuilder::new();
    let mut rng = Run::new(1).rng("test", 0, 0);
    let mut hard_negatives = Vec::new();
    for paper in 0..400 {
        let [cited, mocked] = [(); 2].map(|()| rng.random_range(0..400));
        let reader = format!("reader {}", paper % 100);
        let format_author = |paper| format!("author {}", paper % 200);
        builder.add_named_edge(&format!("paper {paper}"), "by", &format_author(paper), None).unwrap();
        builder.add_named_edge(&reader, "cites", &format!("paper {cited}"), None).unwrap();
        builder.add_named_edge(&reader, "mocks", &format!("paper {mocked}"), None).unwrap();
        builder.add_named_edge(&reader, "credits", &format_author(cited), None).unwrap();
        hard_negatives.push(
            Pair::new(builder.add_node(&reader), builder.add_node(format_author(mocked)))
                .with_relation(builder.add_relation("credits")),
        );
    }
    let graph = builder.build();
    let settings = SplitOptions { relation: graph.schema().relation("credits").ok(), ..SplitOptions::default() };
    let split = Split::new(&graph, &settings, &Run::new(0)).unwrap();
    let pairs =
        LabelledPairs::new(split.test.positives(), hard_negatives.into_iter().filter(|&pair| !graph.contains(pair)));
    assert!(compute_auc(&fit_on_split(&split, &registry::default_method()), &pairs) > 0.95);
}

#[test]
fn three_hop_relation_path_is_mined_explained_and_applied_to_new_nodes() {
    // A person speaks the language of the country of the town that they live in, not of one that they visited.
    let mut rng = Run::new(1).rng("test", 0, 0);
    let mut triples = Vec::new();
    let mut hard_negatives = Vec::new();
    let build_graph = |triples: &[(String, &str, String)]| {
        Graph::from_triples(triples.iter().map(|(a, r, b)| (&a[..], *r, &b[..]))).unwrap()
    };
    let format_language = |town: usize| format!("language {}", town % 150);
    for town in 0..600 {
        let person = format!("person {town}");
        let visited = rng.random_range(0..600);
        triples.extend([
            (person.clone(), "lives", format!("town {town}")),
            (person.clone(), "visited", format!("town {visited}")),
            (format!("town {town}"), "in", format!("country {}", town % 300)),
            (format_language(town), "official", format!("country {}", town % 300)),
            (person.clone(), "speaks", format_language(town)),
        ]);
        hard_negatives.extend((visited % 150 != town % 150).then(|| (person, format_language(visited))));
    }
    let graph = build_graph(&triples);
    let run = Run::new(0);
    let settings = SplitOptions { relation: graph.schema().relation("speaks").ok(), ..SplitOptions::default() };
    let split = Split::new(&graph, &settings, &run).unwrap();
    let file = ModelReader::from_bytes(
        fit_on_split(&split, &registry::default_method()).to_bytes(&Run::new(0)).unwrap(),
        "model",
    );
    let predictor = Predictor::read(&file.unwrap(), &registry::method, &run).unwrap();
    let hard_negatives =
        hard_negatives.iter().map(|(person, language)| predictor.pair(person, language, Some("speaks")).unwrap());
    assert!(compute_auc(&predictor, &LabelledPairs::new(split.test.positives(), hard_negatives)) > 0.98);

    triples
        .extend([("new".to_owned(), "lives", "town 7".to_owned()), ("new".to_owned(), "visited", "town 8".to_owned())]);
    let later = predictor.on_graph(&build_graph(&triples)).unwrap();
    let [positive, negative] = [7, 8]
        .map(|town| later.explain(later.pair("new", format_language(town), Some("speaks")).unwrap(), &run).unwrap());
    assert!(positive.score > negative.score);
    assert_eq!(positive.factors[0].name, "chains of relations, chiefly -lives-> -in-> <-official-");
    assert!(positive.evidence[0].nodes.iter().map(|node| &node.id).eq(["town 7", "country 7"]));
}

#[test]
fn multi_relation_scores_are_independent_of_threads_batch_and_undirected_endpoint_order() {
    let mut builder = create_community_builder();
    sample_community_edges(160, 8, [0.5, 0.01])
        .iter()
        .for_each(|(a, b)| builder.add_named_edge(a, "helps", b, None).unwrap());
    let helps = builder.add_relation("helps");
    builder.set_directed(helps, true);
    let graph = builder.build();
    let auto = create_method("auto", r#"{"folds": 2, "examples": 200}"#);
    let [one_thread, eight_threads] = [1, 8].map(|threads| {
        Predictor::fit(&graph, auto.clone(), &Default::default(), &Run::new(0).with_threads(threads).unwrap()).unwrap()
    });
    assert!(one_thread.to_bytes(&Run::new(0)).unwrap() == eight_threads.to_bytes(&Run::new(0)).unwrap());
    let pairs = Vec::from_iter(enumerate_pairs(&graph).into_iter().flat_map(|pair| [pair, pair.with_relation(helps)]));
    for (&pair, batch_score) in pairs.iter().zip(score_pairs(&one_thread, &pairs)).step_by(101) {
        let equivalent_pair = if pair.relation == helps { pair } else { pair.reversed() };
        assert!(is_close(batch_score, one_thread.explain(equivalent_pair, &Run::new(9)).unwrap().score), "{pair:?}");
    }
}

#[test]
fn full_cache_gives_same_scores_as_recomputation() {
    let mut builder = create_community_builder();
    sample_community_edges(160, 8, [0.5, 0.01])
        .iter()
        .for_each(|(a, b)| builder.add_named_edge(a, "helps", b, None).unwrap());
    for graph in [build_community_graph(), builder.build()] {
        let [(full_size, full_scores), (minimal_size, minimal_scores)] = [0, 1_000_000].map(|edges| {
            let auto = create_method("auto", &format!(r#"{{"folds": 1, "examples": 100, "prepared_edges": {edges}}}"#));
            let bytes = fit_with_defaults(&graph, &auto).to_bytes(&Run::new(0)).unwrap();
            let size = bytes.len();
            let file = ModelReader::from_bytes(bytes, "model").unwrap();
            assert!(
                file.section("prepared").contains_entry("eigenvectors"),
                "another CPU could compute different eigenvectors"
            );
            (
                size,
                score_pairs(
                    &Predictor::read(&file, &registry::method, &Run::new(0)).unwrap(),
                    &enumerate_pairs(&graph),
                ),
            )
        });
        assert!(full_size > minimal_size + 100_000 && full_scores == minimal_scores);
    }
}

#[test]
fn held_out_edges_do_not_leak_on_random_multi_relation_graph() {
    let edges = sample_community_edges(300, 1, [0.0, 0.05]);
    // As listed, every edge leads to an earlier node, which could be learned.
    let oriented_edges =
        edges.iter().enumerate().map(|(index, (a, b))| if index % 4 < 2 { (index, a, b) } else { (index, b, a) });
    let triples = oriented_edges.map(|(index, a, b)| (&a[..], ["r", "s"][index % 2], &b[..]));
    let graph = Graph::from_triples(triples).unwrap();
    let auto = create_method("auto", r#"{"folds": 3, "examples": 600}"#);
    let split = split_graph(&graph);
    for predictor in [fit_on_split(&split, &auto), fit_with_defaults(&graph, &auto).on_graph(&split.train).unwrap()] {
        let auc = compute_auc(&predictor, &split.test);
        assert!((auc - 0.5).abs() < 0.1, "{auc}");
    }
}

#[test]
fn edge_weights_separate_signal_from_noise() {
    let signal = sample_community_edges(240, 12, [0.5, 0.0]).into_iter().map(|(a, b)| (a, b, 10.0));
    let noise = sample_community_edges(240, 1, [0.0, 0.1]).into_iter().map(|(a, b)| (a, b, 0.1));
    let weighted = split_graph(&Graph::from_weighted_edges(signal.chain(noise)).unwrap());
    let signal_links = weighted.test_edges().filter(|edge| edge.weight > Some(1.0)).map(|edge| edge.pair);
    let pairs = LabelledPairs::new(signal_links, weighted.test.negatives());
    let unweighted = weighted.train.filter(|_, _| false).with_added_edges(weighted.train.pairs()).unwrap();
    let [weighted_auc, unweighted_auc] = [&weighted.train, &unweighted]
        .map(|graph| compute_auc(&fit_with_defaults(graph, &registry::default_method()), &pairs));
    assert!(
        weighted_auc > 0.9 && weighted_auc > unweighted_auc + 0.1,
        "weighted AUC {weighted_auc}, unweighted AUC {unweighted_auc}"
    );
}

#[test]
fn input_method_score_is_saved_and_explained() {
    let graph = build_community_graph();
    let run = Run::new(0);
    let predictor = fit_with_defaults(&graph, &create_method("auto", r#"{"inputs": "line", "folds": 1}"#));
    let file = ModelReader::from_bytes(predictor.to_bytes(&Run::new(0)).unwrap(), "model").unwrap();
    let loaded = Predictor::read(&file, &registry::method, &run).unwrap();

    let pairs = &enumerate_pairs(&graph)[..200];
    assert_eq!(score_pairs(&loaded, pairs), score_pairs(&predictor, pairs));
    let factors = loaded.explain(pairs[5], &run).unwrap().factors;
    assert!(factors.iter().any(|factor| factor.name == "the score of line" && factor.effect != 0.0));
    assert!(!loaded.method().scores_new_nodes());
}

#[test]
fn effects_sum_to_score_and_evidence_paths_exist() {
    let split = split_graph(&build_community_graph());
    let run = Run::new(0);
    let predictor = fit_on_split(&split, &registry::default_method());
    let mut baselines = Vec::new();
    for &pair in split.test.pairs() {
        let explanation = predictor.explain(pair, &run).unwrap();
        baselines.push(explanation.score - explanation.factors.iter().map(|factor| factor.effect).sum::<f32>());
        for evidence in &explanation.evidence {
            let inner = evidence.nodes.iter().map(|named| named.node);
            let path: Vec<NodeId> = [pair.source].into_iter().chain(inner).chain([pair.target]).collect();
            assert!(path.windows(2).all(|step| split.train.linked(step[0], step[1])), "{evidence:?}");
            assert_eq!(evidence.kind == EvidenceKind::SharedNeighbour, path.len() == 3);
        }
    }
    assert!(
        baselines.iter().all(|&baseline| is_close(baseline, baselines[0])),
        "every explanation has the same Shapley baseline"
    );
}

#[test]
fn learns_reciprocal_edges_and_co_occurring_relations() {
    let mut edges = sample_community_edges(300, 1, [0.0, 0.03]);
    // In their original order, the first links form a subgraph without any second edge, which is evidence against one.
    edges.shuffle(&mut Run::new(0).rng("missing links", 0, 0));
    for (relation, is_reversed) in [("follows", true), ("likes", false)] {
        // Every link except the first sixty implies a second edge.
        let create_implied_edge = |(a, b): &(String, String)| {
            if is_reversed {
                (b.clone(), relation.to_owned(), a.clone())
            } else {
                (a.clone(), relation.to_owned(), b.clone())
            }
        };
        let base_edges = edges.iter().map(|(a, b)| (a.clone(), "follows".to_owned(), b.clone()));
        let graph = Graph::from_triples(base_edges.chain(edges[60..].iter().map(create_implied_edge))).unwrap();
        let predictor = fit_with_defaults(&graph, &registry::default_method());
        let top = predictor.recommend(&pairlink::Request::top(60), &Run::new(0)).unwrap();
        let missing_pairs = edges[..60]
            .iter()
            .map(create_implied_edge)
            .map(|(a, relation, b)| predictor.pair(&a, &b, Some(&relation)).unwrap());
        assert!(
            missing_pairs
                .filter(|&pair| top.iter().any(|scored| scored.pair == pair && scored.probability > 0.2))
                .count()
                >= 55
        );
    }
}
