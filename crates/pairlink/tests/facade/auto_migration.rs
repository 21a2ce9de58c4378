//! Loading an `auto` model whose feature groups differ from the registered ones.

use std::{path::Path, sync::Arc};

use pairlink::{
    FitOptions, Predictor, Run,
    auto::{Auto, features::GroupRegistration},
    graph::{Graph, LabelledPairs, Pair, RelationId},
};

use crate::{
    colour_group::{
        ColourGroup, create_coloured_graph, create_small_auto, list_groups, read_with_method, save_to_reader,
    },
    graphs::{compute_auc, score_pairs, split_graph},
};

struct Scenario {
    graph: Graph,
    labels: Option<LabelledPairs>,
    valid: Option<LabelledPairs>,
    test: LabelledPairs,
}

/// Returns the tasks of predicting edges and labels, each with and without explicit validation pairs.
fn create_scenarios() -> Vec<Scenario> {
    let split = split_graph(&create_coloured_graph());
    let to_label = |pair: Pair| pair.with_relation(RelationId(1));
    let to_labels = |pairs: &LabelledPairs| pairs.iter().map(|(pair, is_link)| (to_label(pair), is_link)).collect();
    let create_pair = |has_valid: bool| {
        let edges = Scenario {
            graph: split.train.clone(),
            labels: None,
            valid: has_valid.then(|| split.valid.clone()),
            test: split.test.clone(),
        };
        let labels = Scenario {
            graph: split.train.with_replaced_edges(split.train.pairs().step_by(2)).unwrap().with_classes(["related"]),
            labels: Some(LabelledPairs::new(split.train.pairs().skip(1).step_by(2).map(to_label), [])),
            valid: has_valid.then(|| to_labels(&split.valid)),
            test: to_labels(&split.test),
        };
        [edges, labels]
    };
    [false, true].into_iter().flat_map(create_pair).collect()
}

impl Scenario {
    fn fit_predictor(&self, method: Auto) -> Predictor {
        let options = FitOptions {
            labels: self.labels.as_ref(),
            valid: self.valid.as_ref(),
            missing_fraction: 0.3,
            strategy: (self.labels.is_none() && self.valid.is_none())
                .then_some(pairlink::eval::Strategy::KeepConnected),
            ..FitOptions::default()
        };
        // The model is loaded with another seed.
        Predictor::fit(&self.graph, Arc::new(method), &options, &Run::new(5)).unwrap()
    }

    /// Asserts that `migrated` was fitted with `method` on the same data as `original`, and loads without migration.
    fn assert_refitted(&self, migrated: &Predictor, original: &Predictor, method: Auto, expected_reason: &str) {
        let note = migrated.migration_note().expect(expected_reason);
        assert!(note.contains("migrated") && note.contains(expected_reason), "{note}");
        assert!(migrated.graph() == original.graph() && migrated.labels() == original.labels());
        assert!(migrated.validation_links().eq(original.validation_links()));
        assert_eq!(migrated.validation_links().next().is_some(), self.valid.is_some());
        assert_eq!(migrated.missing_fraction(), Some(0.3));

        let actual = score_pairs(migrated, self.test.pairs());
        // A model file keeps the validation links but not their negatives, so such a refit is not exact.
        if self.valid.is_none() {
            assert_eq!(actual, score_pairs(&self.fit_predictor(method.clone()), self.test.pairs()));
        }
        let reloaded = read_with_method(&save_to_reader(migrated), method);
        assert_eq!(reloaded.migration_note(), None);
        assert_eq!(score_pairs(&reloaded, self.test.pairs()), actual);
    }
}

#[test]
fn removed_or_changed_group_causes_refit() {
    for scenario in create_scenarios() {
        // Registered as a release registers its built-in groups.
        let mut method = create_small_auto();
        method.feature_groups.push(GroupRegistration::new::<ColourGroup<1>>());
        let original = scenario.fit_predictor(method);
        let file = save_to_reader(&original);

        let migrated = read_with_method(&file, create_small_auto());
        scenario.assert_refitted(&migrated, &original, create_small_auto(), r#""colours" is not registered"#);
        assert_eq!([list_groups(&migrated), vec![("colours", 1)]].concat(), list_groups(&original));

        let method = create_small_auto().with_feature_group::<ColourGroup<2>>();
        let migrated = read_with_method(&file, method.clone());
        scenario.assert_refitted(&migrated, &original, method, "has version 1, and the current version is 2");
        assert_eq!(list_groups(&migrated).last(), Some(&("colours", 2)));
        let auc = compute_auc(&migrated, &scenario.test);
        assert!(auc > 0.85, "AUC {auc}");
    }
}

#[test]
fn added_or_reordered_groups_leave_saved_scores_unchanged() {
    for scenario in create_scenarios() {
        let original = scenario.fit_predictor(create_small_auto());
        let mut method = create_small_auto().with_feature_group::<ColourGroup>();
        method.feature_groups.reverse();
        let loaded = read_with_method(&save_to_reader(&original), method);
        assert_eq!(loaded.migration_note(), None);
        assert_eq!(list_groups(&loaded), list_groups(&original));
        assert_eq!(score_pairs(&loaded, scenario.test.pairs()), score_pairs(&original, scenario.test.pairs()));
    }
}

#[test]
fn format_1_files_load_with_implied_groups() {
    let common_groups = ["nodes", "paths", "similar_nodes", "pagerank", "low_rank", "autoencoder"];
    let cases = [
        ("auto-plain", &[][..]),
        ("auto-labels", &["labels"]),
        ("auto", &["relations", "relation_paths", "embedding"]),
    ];
    for (name, further_groups) in cases {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/models/{name}.v1.model"));
        let predictor = Predictor::load(path, &Run::new(0)).unwrap();
        assert_eq!(predictor.migration_note(), None);
        let expected = Vec::from_iter(common_groups.iter().chain(further_groups).map(|&group| (group, 1)));
        assert_eq!(list_groups(&predictor), expected);
    }
}
