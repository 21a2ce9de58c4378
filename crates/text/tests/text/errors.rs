//! Unsupported and malformed models.

use std::fs;

use pairlink_text::{Error, ModelSource, core::Run};
use safetensors::Dtype;
use serde_json::json;

use crate::tiny_model::TinyModel;

#[track_caller]
fn assert_load_fails(model: &TinyModel, expected: &str) {
    let message = model.load().unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} does not contain {expected:?}");
}

#[test]
fn unsupported_option_is_named() {
    let model = TinyModel::new();
    model.write_json("config_sentence_transformers.json", json!({"prompts": {"a": "cat"}, "default_prompt_name": "a"}));
    for (file, key, value) in [
        ("config.json", "model_type", json!("mpnet")),
        ("config.json", "hidden_act", json!("relu")),
        ("config.json", "position_embedding_type", json!("relative_key")),
        ("config.json", "is_decoder", json!(true)),
        ("config.json", "auto_map", json!({"AutoModel": "custom.Model"})),
        ("sentence_bert_config.json", "transformer_task", json!("fill-mask")),
        ("sentence_bert_config.json", "query_length", json!(32)),
        ("config_sentence_transformers.json", "model_type", json!("CrossEncoder")),
        ("config_sentence_transformers.json", "truncate_dim", json!(8)),
        ("Pooling/config.json", "pooling_mode", json!("median")),
        ("Pooling/config.json", "include_prompt", json!(false)),
    ] {
        let original = fs::read(model.path().join(file)).unwrap();
        model.set_key(file, key, value.clone());
        assert_load_fails(
            &model,
            &format!("config{}: {key} is {value}, which is not", file.split_once("config").unwrap().1),
        );
        fs::write(model.path().join(file), original).unwrap();
    }
}

#[test]
fn unsupported_module_is_named() {
    let model = TinyModel::new();
    for modules in [&["Transformer", "Pooling", "Dense"][..], &["Transformer", "Pooling", "Normalize", "Dense"]] {
        model.write_modules(modules);
        assert_load_fails(&model, "sentence_transformers.models.Dense");
    }
    model.write_modules(&["Transformer"]);
    assert_load_fails(&model, "no Pooling module");
    model.write_json("modules.json", json!([{"path": "../other", "type": "sentence_transformers.models.Transformer"}]));
    assert_load_fails(&model, "\"../other\", which is not a subdirectory");
}

#[test]
fn inconsistent_size_is_named() {
    for (file, key, value, expected) in [
        ("config.json", "hidden_size", 0, "hidden_size: invalid value"),
        ("config.json", "num_attention_heads", 5, "num_attention_heads is 5"),
        ("config.json", "num_hidden_layers", u64::MAX, "encoder.layer.2.attention.self.query.weight is missing"),
        ("config.json", "vocab_size", 12, "has the shape [11, 38], and config.json implies [12, 38]"),
        ("sentence_bert_config.json", "max_seq_length", 2, "maximum sequence length is 2"),
    ] {
        let model = TinyModel::new();
        model.set_key(file, key, json!(value));
        assert_load_fails(&model, expected);
    }
}

#[test]
fn malformed_or_missing_file_is_named() {
    let model = TinyModel::new();
    model.write_weights(Dtype::F32, |_| f32::NAN.to_le_bytes().into());
    assert_load_fails(&model, "not finite");
    model.write_weights(Dtype::I8, |_| vec![0]);
    assert_load_fails(&model, "has the type I8");
    // In reverse order of loading, so that each error precedes the previous one.
    for name in ["model.safetensors", "tokenizer.json", "config.json"] {
        for content in ["", "[]", "{\"normalizer\": 1}"] {
            fs::write(model.path().join(name), content).unwrap();
            assert_load_fails(&model, &format!("{name}: "));
        }
        fs::remove_file(model.path().join(name)).unwrap();
        assert_load_fails(&model, &format!("{name}: the model has no such file"));
    }
}

#[test]
fn token_outside_embedding_table_is_error() {
    let mut model = TinyModel::new();
    let (shape, values) = model.tensors.get_mut("embeddings.word_embeddings.weight").unwrap();
    shape[0] = 5;
    values.truncate(5 * shape[1]);
    model.write_weights(Dtype::F32, |value| value.to_le_bytes().into());
    model.set_key("config.json", "vocab_size", json!(5));
    let error = model.load().unwrap().encode(&["the", "cat"], &Run::new(0)).unwrap_err();
    assert_eq!(error.to_string(), "cannot encode the text at index 1: it has the token id 5, and vocab_size is 5");
}

#[test]
fn invalid_name_is_rejected() {
    for name in ["", "model", "a/b/c", "../missing", "./missing", "/missing", "a/b@", "a/b@../c", "a/b?c"] {
        assert!(matches!(name.parse::<ModelSource>(), Err(Error::InvalidSource(_))), "{name:?}");
    }
}
