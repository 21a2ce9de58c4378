//! The result of an interrupt in each training stage of a method.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use pairlink::{
    FitOptions, Predictor, Result, Run, Settings,
    core::{CancellationToken, ModelReader, Progress},
    registry,
};

use crate::graphs::*;

/// Interrupts a run after the second step of `stage`, and counts the steps of that stage.
struct StageInterrupter {
    stage: &'static str,
    cancellation_token: CancellationToken,
    is_in_stage: AtomicBool,
    step_count: AtomicU64,
}

impl Progress for StageInterrupter {
    fn start(&self, _: u64, name: &str, _: u64) {
        self.is_in_stage.store(name == self.stage, Relaxed);
        let is_interrupted = self.step_count.load(Relaxed) >= 2;
        assert!(
            !(is_interrupted && name == "precomputing features"),
            "feature precomputation started after the interrupt, which delays the stop on a large graph"
        );
    }

    fn advance(&self, _: u64, _: u64) {
        if self.is_in_stage.load(Relaxed) && self.step_count.fetch_add(1, Relaxed) == 1 {
            self.cancellation_token.interrupt();
        }
    }

    fn set_status(&self, _: u64, _: &str) {}

    fn finish(&self, _: u64) {}
}

fn fit_with_interrupt(name: &str, stage: &'static str, overrides: &[(&str, u64)]) -> Result<Predictor> {
    let run = Run::new(0);
    let split = split_graph(&build_community_graph());
    let interrupter = Arc::new(StageInterrupter {
        stage,
        cancellation_token: run.canceller(),
        is_in_stage: false.into(),
        step_count: 0.into(),
    });
    let dim_override = (name != "auto").then_some(&("dim", 16));
    let settings = dim_override.into_iter().chain(overrides).map(|&(key, value)| (key.to_owned(), value.into()));
    let options = FitOptions { valid: Some(&split.valid), ..FitOptions::default() };
    let method = registry::method(name, &Settings::from_iter(settings))?;
    let result = Predictor::fit(&split.train, method, &options, &run.with_progress(interrupter.clone()));
    assert_eq!(interrupter.step_count.load(Relaxed), 2, "{name}, {stage}");
    result
}

#[cfg(all(feature = "conpi", feature = "gnn", feature = "slice"))]
#[test]
fn interrupt_stops_each_training_stage_and_returns_loadable_model() {
    let slice_overrides = &[("layers", 1), ("feed_forward", 32)][..];
    for (name, stage, overrides) in [
        ("conpi-pair", "conpi-pair", &[][..]),
        ("conpi-pair-emb", "Pair embedding", &[]),
        ("slice", "SLICE pretraining", slice_overrides),
        ("slice", "SLICE fine-tuning", slice_overrides),
        ("gae", "GAE", &[]),
        ("compgcn", "CompGCN", &[]),
        ("gatne-t", "GATNE-T", &[]),
        ("gtn", "GTN", &[]),
        ("watch-your-step", "Watch Your Step", &[]),
    ] {
        let bytes = fit_with_interrupt(name, stage, overrides).unwrap().to_bytes(&Run::new(0)).unwrap();
        let reader = ModelReader::from_bytes(bytes, "model").unwrap();
        assert!(Predictor::read(&reader, &registry::method, &Run::new(0)).is_ok(), "{name}");
    }
}

#[test]
fn auto_does_not_precompute_features_after_ranker_interrupt() {
    let predictor = fit_with_interrupt("auto", "ranker", &[("folds", 2)]).unwrap();
    assert!(score_pairs(&predictor, &enumerate_pairs(predictor.graph())[..200]).iter().all(|score| score.is_finite()));
}

#[cfg(feature = "conpi")]
#[test]
fn interrupt_in_context_prediction_skips_remaining_folds() {
    let result = fit_with_interrupt("conpi-node", "Context prediction", &[("least_contexts", 3)]);
    assert!(matches!(result, Err(pairlink::Error::Cancelled)));
}

#[test]
fn interrupted_save_omits_precomputed_state_and_preserves_scores() {
    let graph = build_community_graph();
    let run = Run::new(0);
    let predictor = fit_with_defaults(&graph, &create_method("auto", r#"{"folds": 2, "prepared_edges": 0}"#));
    // Fitting precomputed the features of the training graph, but not those of this graph.
    let predictor = predictor.on_graph(&graph.with_removed_edges(graph.pairs().take(1))).unwrap();
    run.canceller().interrupt();
    let interrupted_bytes = predictor.to_bytes(&run).unwrap();
    assert!(run.is_stopping() && interrupted_bytes.len() < predictor.to_bytes(&Run::new(0)).unwrap().len());
    let reader = ModelReader::from_bytes(interrupted_bytes, "model").unwrap();
    let loaded = Predictor::read(&reader, &registry::method, &Run::new(0)).unwrap();
    let pairs = &enumerate_pairs(&graph)[..200];
    assert_eq!(score_pairs(&loaded, pairs), score_pairs(&predictor, pairs));
}

#[test]
fn interrupted_embedding_gives_finite_scores() {
    for name in ["transe", "refe"] {
        let predictor = fit_with_interrupt(name, name, &[]).unwrap();
        let pairs = enumerate_pairs(predictor.graph());
        assert!(score_pairs(&predictor, &pairs).iter().all(|score| score.abs() < 100.0), "{name}");
    }
}
