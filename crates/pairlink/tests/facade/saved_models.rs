//! Model files written by earlier releases still load, and reproduce their recorded scores.
//!
//! The files in `tests/models` are never rewritten. The ignored test adds those that are missing, for a new method or
//! a new format.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use pairlink::{
    AnyMethod, FitOptions, Predictor, Run,
    core::FORMAT_VERSION,
    graph::{
        Graph, GraphBuilder, LabelledPairs, NodeId, Pair, RelationId,
        attributes::{Attribute, AttributeValues, Location, VectorColumn},
    },
};

use crate::{conformance::create_capped_methods, dislikes::build_rating_graph, events::build_message_log, graphs::*};

/// An element of a fixture's JSON file: the source, target and relation names, the score, and the probability.
type ScoreRecord = ([String; 3], f32, f32);

fn get_fixture_directory() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models")
}

fn get_current_fixture_path(name: &str) -> PathBuf {
    get_fixture_directory().join(format!("{name}.v{FORMAT_VERSION}.model"))
}

/// Returns a weighted graph with `person` and `item` nodes, and the relations `knows` and `likes`.
fn build_typed_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    for (index, (source, target)) in sample_community_edges(24, 8, [0.6, 0.03]).into_iter().enumerate() {
        builder.add_named_edge(&source, "likes", &format!("item {target}"), Some(1.0 + (index % 3) as f32)).unwrap();
        builder.add_named_edge(&source, "knows", &target, Some(1.0)).unwrap();
    }
    for node in (0..builder.schema().node_count() as u32).map(NodeId) {
        builder.set_type(node, if builder.schema().name(node).starts_with("item") { "item" } else { "person" });
    }
    builder.build()
}

/// Returns a graph of four communities with an attribute of each type, and four nodes without edges.
fn build_attribute_graph() -> Graph {
    let mut builder = GraphBuilder::new();
    let nodes = Vec::from_iter((0..64).map(|index| builder.add_node(format!("n{index}"))));
    for (source, target) in sample_community_edges(60, 15, [0.5, 0.01]) {
        builder.add_edge(source, target).unwrap();
    }
    let communities = nodes.iter().map(|node| if node.0 < 60 { node.0 / 15 } else { node.0 % 4 });
    let mut vectors = VectorColumn::new(2);
    communities.clone().for_each(|id| vectors.push(Some(&[id as f32, (id % 2) as f32])).unwrap());
    let locate = |id| Some(Location { latitude: 10.0 * id as f32, longitude: 5.0 });
    let columns = [
        ("number", AttributeValues::Number(communities.clone().map(|id| Some(id.into())).collect())),
        ("date", AttributeValues::Date(communities.clone().map(|id| Some(86_400 * i64::from(id))).collect())),
        ("category", AttributeValues::Category(communities.clone().map(|id| [format!("c{id}")]).collect())),
        ("tags", AttributeValues::Tags(communities.clone().map(|id| [format!("t{id}"), "all".into()]).collect())),
        ("text", AttributeValues::Text(communities.clone().map(|id| format!("Topic w{id}")).collect())),
        ("location", AttributeValues::Location(communities.map(locate).collect())),
        ("vector", AttributeValues::Vector(vectors)),
    ];
    builder.build().with_attributes(columns.map(|(name, values)| Attribute::new(name, values))).unwrap()
}

struct Case {
    name: String,
    method: Arc<dyn AnyMethod>,
    graph: Graph,
    labels: Option<LabelledPairs>,
}

/// Returns a case for each method on a typed graph, and one for each other file layout of the default method.
fn create_cases() -> Vec<Case> {
    let limits =
        [("epochs", 3), ("dim", 16), ("feed_forward", 16), ("layers", 2), ("hidden", 8), ("prepared_edges", 0)];
    let typed_cases = create_capped_methods(&limits).map(|method| Case {
        name: method.name().to_owned(),
        method,
        graph: build_typed_graph(),
        labels: None,
    });
    let untyped_graph = Graph::from_edges(sample_community_edges(40, 8, [0.6, 0.03])).unwrap();
    let auto = create_method("auto", r#"{"hidden": 8, "folds": 3}"#);
    let labels =
        (0..60).map(|index| Pair::new(NodeId(index % 10), NodeId(10 + index / 5)).with_relation(RelationId(1)));
    let labels = Some(LabelledPairs::new(labels, []));
    let auto_cases = [
        Case { name: "auto-attributes".to_owned(), method: auto.clone(), graph: build_attribute_graph(), labels: None },
        Case {
            name: "auto-labels".to_owned(),
            method: auto.clone(),
            graph: untyped_graph.clone().with_classes(["treats"]),
            labels,
        },
        Case { name: "auto-dislikes".to_owned(), method: auto.clone(), graph: build_rating_graph(), labels: None },
        Case { name: "auto-events".to_owned(), method: auto.clone(), graph: build_message_log(), labels: None },
        Case { name: "auto-plain".to_owned(), method: auto, graph: untyped_graph, labels: None },
    ];
    let conpi_cases =
        create_capped_methods(&limits).filter(|method| method.name() == "conpi-pair").map(|method| Case {
            name: "conpi-labels".to_owned(),
            method,
            graph: auto_cases[1].graph.clone(),
            labels: auto_cases[1].labels.clone(),
        });
    let conpi_cases = Vec::from_iter(conpi_cases);
    typed_cases.chain(auto_cases).chain(conpi_cases).collect()
}

#[test]
#[ignore = "writes into the source tree"]
fn write_missing_model_files() {
    let run = Run::new(0);
    for Case { name, method, graph, labels } in
        create_cases().into_iter().filter(|case| !get_current_fixture_path(&case.name).exists())
    {
        let options = FitOptions { labels: labels.as_ref(), ..FitOptions::default() };
        let predictor = Predictor::fit(&graph, method, &options, &run).unwrap();
        let schema = graph.schema();
        let pairs = enumerate_pairs(&graph)
            .into_iter()
            .map(|pair| schema.orient_by_columns(pair))
            .flat_map(|pair| schema.predicted_relations().map(move |id| pair.with_relation(id)));
        let pairs = Vec::from_iter(pairs.filter(|&pair| labels.is_some() || graph.is_type_valid(pair)).step_by(37));
        let records = predictor.score(&pairs, &run).unwrap().into_iter().map(|scored| -> ScoreRecord {
            let names = [
                schema.name(scored.pair.source),
                schema.name(scored.pair.target),
                schema.relation_name(scored.pair.relation),
            ];
            (names.map(str::to_owned), scored.score, scored.probability as f32)
        });
        let path = get_current_fixture_path(&name);
        predictor.save(&path, &run).unwrap();
        fs::write(path.with_extension("json"), serde_json::to_string(&Vec::from_iter(records)).unwrap() + "\n")
            .unwrap();
    }
}

#[test]
fn every_method_has_fixture_in_current_format() {
    for Case { name, .. } in create_cases() {
        assert!(
            get_current_fixture_path(&name).exists(),
            "{name} has no model file of the current format; see `write_missing_model_files`"
        );
    }
}

#[test]
fn fixtures_reproduce_recorded_scores_and_probabilities() {
    let run = Run::new(0);
    let enabled_prefixes = Vec::from_iter(create_cases().into_iter().map(|case| case.name + "."));
    let paths = fs::read_dir(get_fixture_directory()).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "model")) {
        let has_every_method = cfg!(all(feature = "conpi", feature = "gnn", feature = "slice"));
        if !has_every_method
            && !enabled_prefixes.iter().any(|name| path.file_name().unwrap().to_str().unwrap().starts_with(name))
        {
            continue;
        }
        let predictor = Predictor::load(&path, &run).unwrap();
        let records: Vec<ScoreRecord> =
            serde_json::from_slice(&fs::read(path.with_extension("json")).unwrap()).unwrap();
        assert!(
            records.iter().any(|record| !is_close(record.1, records[0].1)),
            "{path:?} has equal scores for all pairs"
        );
        for ([source, target, relation], score, probability) in records {
            let actual =
                predictor.score(&[predictor.pair(&source, &target, Some(&relation)).unwrap()], &run).unwrap()[0];
            assert!(
                is_close(score, actual.score) && is_close(probability, actual.probability as f32),
                "{path:?}: expected score {score} and probability {probability}, got {actual:?}"
            );
        }
    }
}
