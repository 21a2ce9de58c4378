//! Lookup of built-in and custom methods, and of their settings, by name.

use std::sync::Arc;

use pairlink::{
    AnyMethod, Model, Predictor, Registry, Result, Run,
    auto::Auto,
    core::{ModelWriter, Part},
    graph::{Graph, Pair},
    heuristics::shared_neighbours,
    registry,
};
use serde::{Deserialize, Serialize};

use crate::graphs::{build_community_graph, create_method, enumerate_pairs, fit_with_defaults, score_pairs};
use crate::untrained_method::impl_untrained_method;

/// A custom method: the number of shared neighbours plus `offset`.
#[derive(Clone, Default, Serialize, Deserialize)]
struct OffsetOverlap {
    offset: f32,
}

impl_untrained_method!(OffsetOverlap, "offset-overlap", scores_new_nodes: true);

impl Model for OffsetOverlap {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        let score_pair = |pair: &Pair| shared_neighbours(graph, pair.source, pair.target).count() as f32 + self.offset;
        Ok(pairs.iter().map(score_pair).collect())
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

fn get_error_message(name: &str, settings: &str) -> String {
    registry::method(name, &serde_json::from_str(settings).unwrap()).unwrap_err().to_string()
}

#[test]
fn custom_method_loads_alone_and_nested_only_if_registered() {
    let graph = build_community_graph();
    let pairs = &enumerate_pairs(&graph)[..200];
    let run = Run::new(0);
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("model");
    let custom = OffsetOverlap { offset: 3.0 };
    let stacked = Auto { inputs: vec![Part::new(custom.clone())], folds: 2, ..Auto::default() };
    let methods: [Arc<dyn AnyMethod>; 2] = [Arc::new(custom), Arc::new(stacked)];
    for method in methods {
        let predictor = fit_with_defaults(&graph, &method);
        predictor.save(&path, &run).unwrap();

        let loaded = Predictor::load_with(&path, &Registry::default().with::<OffsetOverlap>(), &run).unwrap();
        assert_eq!(loaded.method().settings(), method.settings());
        assert_eq!(score_pairs(&loaded, pairs), score_pairs(&predictor, pairs));

        let message = Predictor::load(&path, &run).unwrap_err().to_string();
        for expected in [r#"unknown method "offset-overlap""#, "Registry::with", "Predictor::load_with"] {
            assert!(message.contains(expected), "{message}");
        }
    }
}

#[test]
fn registered_method_is_listed_once_and_created_by_name() {
    let registry = Registry::default().with::<OffsetOverlap>().with::<OffsetOverlap>();
    let expected_names = Vec::from_iter(registry::methods().map(|method| method.name()).chain(["offset-overlap"]));
    assert_eq!(Vec::from_iter(registry.methods().map(|method| method.name())), expected_names);

    let settings = serde_json::from_str(r#"{"offset": 2, "auto.inputs": "offset-overlap"}"#).unwrap();
    let methods = registry.create_methods(&["offset-overlap", "auto"], &settings).unwrap();
    assert_eq!(methods[0].settings()["offset"], 2.0);
    assert_eq!(methods[1].settings()["inputs"][0]["method"], "offset-overlap");
}

#[test]
fn misspelled_names_get_suggestions() {
    assert!(get_error_message("adamic-adr", "{}").contains(r#"did you mean "adamic-adar""#));
    assert!(get_error_message("katz", r#"{"lenght": 3}"#).contains(r#"did you mean "length""#));
    assert!(get_error_message("auto", r#"{"inputs": "kats"}"#).contains(r#"did you mean "katz""#));
    assert!(get_error_message("katz", r#"{"length": "long"}"#).starts_with("setting length"));
}

#[test]
fn nested_method_is_stored_with_all_settings() {
    let from_names = create_method("auto", r#"{"inputs": "l3, katz"}"#).settings();
    assert_eq!(from_names["inputs"][1]["method"], "katz");
    assert_eq!(from_names["inputs"][1]["settings"], serde_json::Value::Object(create_method("katz", "{}").settings()));

    let from_objects =
        create_method("auto", r#"{"inputs": [{"method": "katz", "settings": {"length": 3}}]}"#).settings();
    assert_eq!(from_objects["inputs"][0]["settings"]["length"], 3);
    assert_eq!(registry::method("auto", &from_objects).unwrap().settings(), from_objects);
}

#[cfg(feature = "conpi")]
#[test]
fn vectors_setting_accepts_method_or_file() {
    let get_vectors_setting = |settings| create_method("conpi-pair", settings).settings()["vectors"].clone();
    let node2vec_setting = get_vectors_setting(r#"{"vectors": "node2vec", "vectors.settings.q": 0.5}"#);
    assert!(
        node2vec_setting["method"] == "node2vec"
            && node2vec_setting["settings"]["q"] == 0.5
            && node2vec_setting["settings"]["dim"].is_null()
    );
    assert_eq!(get_vectors_setting(r#"{"vectors": {"method": "node2vec", "settings": {"q": 0.5}}}"#), node2vec_setting);
    assert_eq!(get_vectors_setting(r#"{"vectors.method": "node2vec", "vectors.settings.q": 0.5}"#), node2vec_setting);
    assert_eq!(get_vectors_setting(r#"{"vectors": "mine.npy"}"#), "mine.npy");
    assert!(get_error_message("conpi-pair", r#"{"vectors": "node2vek"}"#).contains(r#"did you mean "node2vec""#));
    assert!(
        get_error_message("conpi-pair", r#"{"vectors": {"method": "line", "settings": {"dim": 8}}}"#)
            .contains("own dim")
    );
}

#[test]
fn optional_method_exists_or_error_names_its_feature() {
    for (name, feature) in [("conpi-node", "`conpi`"), ("slice", "`slice`"), ("gae", "`gnn`")] {
        let result = registry::method(name, &Default::default()).map(|method| method.name());
        assert!(result.map_or_else(|error| error.to_string().contains(feature), |actual_name| actual_name == name));
    }
}

#[test]
fn paper_preset_is_base_of_other_overrides() {
    let settings = create_method("sppmi-svd", r#"{"dim": 8, "preset": "paper"}"#).settings();
    assert_eq!((&settings["dim"], &settings["shift"]), (&8.into(), &5.0.into()));
    assert_eq!(get_error_message("jaccard", r#"{"preset": "paper"}"#), "setting preset: jaccard has no paper preset");
    assert!(get_error_message("line", r#"{"preset": "papr"}"#).contains(r#"must be "default" or "paper""#));

    let methods = registry::several(&["jaccard", "line"], &serde_json::from_str(r#"{"preset": "paper"}"#).unwrap());
    assert_eq!(methods.unwrap()[1].settings()["order"], "both");
    for method in registry::methods() {
        let Some(changes) = method.list_preset_changes() else { continue };
        let settings = create_method(method.name(), r#"{"preset": "paper"}"#).settings();
        assert!(!changes.is_empty() && changes.iter().all(|(key, value)| settings[key] == *value), "{}", method.name());
    }
}
