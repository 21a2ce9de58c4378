//! The vectors of the tiny model against the reference implementation. Token ids are worked by hand.

use std::fs;

use pairlink_text::{
    Encoder, Error,
    burn::tensor::{Device, bf16, f16},
    core::{self, Run},
};
use rand::{RngExt, seq::IndexedRandom};
use safetensors::Dtype;
use serde_json::json;

use crate::{
    reference::assert_close,
    tiny_model::{HIDDEN_SIZE, MAX_TOKEN_COUNT, POSITION_COUNT, TinyModel, create_offline_hub},
};

fn encode_text(model: &TinyModel, text: &str) -> Vec<f32> {
    model.load().unwrap().encode(&[text], &Run::new(0)).unwrap().values().to_vec()
}

/// Returns the ids of a text of `token_count` tokens, all of which but the special tokens are "cat".
fn repeat_token(token_count: usize) -> Vec<usize> {
    [vec![2], vec![5; token_count - 2], vec![3]].concat()
}

fn assert_matches_reference(model: &TinyModel, encoder: &Encoder) {
    let long_text = "cat ".repeat(5_000);
    let (texts, token_ids): (Vec<_>, Vec<_>) = [
        ("", vec![2, 3]),
        ("The cats, the CAFÉ", vec![2, 4, 5, 6, 9, 4, 7, 3]),
        (&long_text, repeat_token(MAX_TOKEN_COUNT)),
        ("猫猫 кот", vec![2, 8, 8, 1, 3]),
    ]
    .into_iter()
    .unzip();
    let vectors = encoder.encode(&texts, &Run::new(0)).unwrap();
    assert_close(vectors.values(), &Vec::from_iter(token_ids.iter().flat_map(|ids| model.compute_vector(ids))));
}

fn assert_tensors_match_reference(device: &Device) {
    let model = TinyModel::new();
    let encoder = Encoder::load_on_device(&model.get_source(), &create_offline_hub(model.path()), device, &Run::new(0));
    assert_matches_reference(&model, &encoder.unwrap());
}

#[test]
fn cpu_kernels_match_reference() {
    let model = TinyModel::new();
    assert_matches_reference(&model, &model.load().unwrap());
}

#[test]
fn tensor_operations_match_reference() {
    assert_tensors_match_reference(&Device::flex());
}

#[cfg(feature = "wgpu")]
#[test]
fn vectors_match_reference_on_wgpu() {
    assert_tensors_match_reference(&pairlink_nn::device(&Run::new(0).with_device(core::Device::Wgpu)).unwrap());
}

#[test]
fn vectors_are_independent_of_batch_and_thread_count() {
    let mut rng = Run::new(0).rng("texts", 0, 0);
    let texts = Vec::from_iter((0..40).map(|_| {
        let word_count = rng.random_range(0..30);
        String::from_iter((0..word_count).map(|_| *["the ", "cats ", "dog ", ", "].choose(&mut rng).unwrap()))
    }));
    let encoder = TinyModel::new().load().unwrap();
    let run = Run::new(0).with_threads(1).unwrap();
    let expected =
        Vec::from_iter(texts.iter().flat_map(|text| encoder.encode(&[text], &run).unwrap().values().to_vec()));
    for thread_count in [1, 3] {
        let run = Run::new(0).with_threads(thread_count).unwrap();
        assert_eq!(encoder.encode(&texts, &run).unwrap().values(), expected);
    }
    assert_eq!(encoder.encode(&texts[..0], &run).unwrap().node_count(), 0);
}

#[test]
fn every_pooling_mode_matches_its_definition() {
    let model = TinyModel::new();
    model.write_modules(&["Transformer", "Pooling"]);
    let states = model.compute_states(&[2, 5, 3]);
    let pool = |reduce: fn(f64, f64, f64) -> f64| {
        Vec::from_iter((0..HIDDEN_SIZE).map(|k| reduce(states[0][k], states[1][k], states[2][k])))
    };
    let modes = [
        ("cls", "cls_token", pool(|a, _, _| a)),
        ("max", "max_tokens", pool(|a, b, c| a.max(b).max(c))),
        ("mean", "mean_tokens", pool(|a, b, c| (a + b + c) / 3.0)),
        ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens", pool(|a, b, c| (a + b + c) / 3f64.sqrt())),
        ("weightedmean", "weightedmean_tokens", pool(|a, b, c| (a + 2.0 * b + 3.0 * c) / 6.0)),
        ("lasttoken", "lasttoken", pool(|_, _, c| c)),
    ];
    for (name, _, expected) in &modes {
        model.write_json("Pooling/config.json", json!({"pooling_mode": name}));
        assert_close(&encode_text(&model, "cat"), expected);
    }
    let flags = modes.iter().map(|(_, flag, _)| (format!("pooling_mode_{flag}"), true));
    model.write_json("Pooling/config.json", flags.collect());
    assert_close(&encode_text(&model, "cat"), &Vec::from_iter(modes.iter().flat_map(|mode| mode.2.clone())));
    model.write_json("Pooling/config.json", json!({"pooling_mode": ["mean", "cls"]}));
    assert_close(&encode_text(&model, "cat"), &[&modes[2].2[..], &modes[0].2].concat());

    fs::remove_file(model.path().join("modules.json")).unwrap();
    assert_close(&encode_text(&model, "cat"), &modes[2].2);
}

#[test]
fn casing_and_prompt_follow_configuration() {
    let model = TinyModel::new();
    model.set_key("tokenizer_config.json", "do_lower_case", json!(false));
    assert_close(&encode_text(&model, "The café"), &model.compute_vector(&[2, 10, 1, 3]));
    model.set_key("sentence_bert_config.json", "do_lower_case", json!(true));
    assert_close(&encode_text(&model, "The café"), &model.compute_vector(&[2, 4, 1, 3]));
    model.write_json(
        "config_sentence_transformers.json",
        json!({"prompts": {"a": "cat, "}, "default_prompt_name": "a"}),
    );
    assert_close(&encode_text(&model, "the"), &model.compute_vector(&[2, 5, 9, 4, 3]));
}

#[test]
fn truncation_follows_tokenizer_without_max_seq_length() {
    let model = TinyModel::new();
    model.write_json("sentence_bert_config.json", json!({}));
    model.write_json("tokenizer_config.json", json!({"model_max_length": 4, "truncation_side": "left"}));
    assert_close(&encode_text(&model, "the cats"), &model.compute_vector(&[2, 5, 6, 3]));
    model.write_json("tokenizer_config.json", json!({"model_max_length": 1e30}));
    assert_close(&encode_text(&model, &"cat ".repeat(300)), &model.compute_vector(&repeat_token(POSITION_COUNT)));
}

#[test]
fn half_precision_weights_and_legacy_names_load() {
    let mut model = TinyModel::new();
    // Both formats represent these values exactly.
    model.tensors.values_mut().flat_map(|(_, values)| values).for_each(|value| *value = (*value * 64.0).round() / 64.0);
    let expected = model.compute_vector(&[2, 5, 3]);
    let rename =
        |name: &str| format!("bert.{}", name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta"));
    model.tensors = model.tensors.iter().map(|(name, tensor)| (rename(name), tensor.clone())).collect();
    model.write_weights(Dtype::F16, |value| f16::from_f32(value).to_le_bytes().into());
    assert_close(&encode_text(&model, "cat"), &expected);
    model.write_weights(Dtype::BF16, |value| bf16::from_f32(value).to_le_bytes().into());
    assert_close(&encode_text(&model, "cat"), &expected);
}

#[test]
fn fingerprint_depends_on_content_and_not_on_location() {
    let [model, copy] = [TinyModel::new(), TinyModel::new()];
    let encoder = model.load().unwrap();
    assert_eq!(copy.load().unwrap().fingerprint(), encoder.fingerprint());
    copy.write_weights(Dtype::F32, |value| (-value).to_le_bytes().into());
    assert_ne!(copy.load().unwrap().fingerprint(), encoder.fingerprint());
    model.set_key("sentence_bert_config.json", "max_seq_length", json!(31));
    assert_ne!(model.load().unwrap().fingerprint(), encoder.fingerprint());
}

#[test]
fn cancelled_run_returns_error() {
    let (encoder, run) = (TinyModel::new().load().unwrap(), Run::new(0));
    run.canceller().cancel();
    assert!(matches!(encoder.encode(&["cat"], &run), Err(Error::Core(core::Error::Cancelled))));
}
