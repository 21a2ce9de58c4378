//! A BERT model with random weights, in the files that sentence-transformers saves.

use std::{collections::BTreeMap, fs, path::Path};

use rand::RngExt;
use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::text::{Encoder, Hub, ModelSource, Result, core::Run};

// No size is a multiple of a SIMD width, and the intermediate size exceeds one block of the matrix product.
pub const HIDDEN_SIZE: usize = 38;
pub const HEAD_COUNT: usize = 2;
pub const INTERMEDIATE_SIZE: usize = 389;
pub const LAYER_COUNT: usize = 2;
pub const POSITION_COUNT: usize = 220;
pub const MAX_TOKEN_COUNT: usize = 30;
/// Large enough to change the vectors.
pub const NORM_EPSILON: f64 = 0.01;
pub const VOCABULARY: [&str; 11] = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "cat", "##s", "cafe", "猫", ",", "The"];

pub struct TinyModel {
    pub directory: TempDir,
    /// The shape and the values of each tensor.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl TinyModel {
    pub fn new() -> Self {
        let model = Self { directory: TempDir::new().unwrap(), tensors: sample_tensors() };
        model.write_weights(Dtype::F32, |value| value.to_le_bytes().into());
        model.write_json("config.json", json!({
            "model_type": "bert", "hidden_act": "gelu", "hidden_size": HIDDEN_SIZE, "num_attention_heads": HEAD_COUNT,
            "intermediate_size": INTERMEDIATE_SIZE, "num_hidden_layers": LAYER_COUNT, "layer_norm_eps": NORM_EPSILON,
            "max_position_embeddings": POSITION_COUNT, "vocab_size": VOCABULARY.len(),
        }));
        model.write_modules(&["Transformer", "Pooling", "Normalize"]);
        model.write_json("sentence_bert_config.json", json!({"max_seq_length": MAX_TOKEN_COUNT}));
        model.write_json("Pooling/config.json", json!({"pooling_mode_mean_tokens": true}));
        model.write_json(
            "tokenizer.json",
            json!({
                "version": "1.0",
                // The encoder must override both, as sentence-transformers does.
                "truncation": {"direction": "Right", "max_length": 5, "strategy": "LongestFirst", "stride": 0},
                "padding": {
                    "strategy": {"Fixed": 5}, "direction": "Right", "pad_to_multiple_of": null, "pad_id": 0,
                    "pad_type_id": 0, "pad_token": "[PAD]",
                },
                "added_tokens": [],
                "normalizer": {
                    "type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true, "strip_accents": null,
                    "lowercase": true,
                },
                "pre_tokenizer": {"type": "BertPreTokenizer"},
                "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
                "decoder": null,
                "model": {
                    "type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                    "max_input_chars_per_word": 100, "vocab": BTreeMap::from_iter(VOCABULARY.into_iter().zip(0..)),
                },
            }),
        );
        model
    }

    pub fn path(&self) -> &Path {
        self.directory.path()
    }

    pub fn write_json(&self, name: &str, content: Value) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content.to_string()).unwrap();
    }

    /// Sets one key of the JSON file `name`, which need not exist.
    pub fn set_key(&self, name: &str, key: &str, value: Value) {
        let bytes = fs::read(self.path().join(name)).unwrap_or(b"{}".into());
        let mut content: Value = serde_json::from_slice(&bytes).unwrap();
        content[key] = value;
        self.write_json(name, content);
    }

    pub fn write_modules(&self, classes: &[&str]) {
        let describe_module = |&class| {
            let path = if class == "Transformer" { "" } else { class };
            json!({"path": path, "type": format!("sentence_transformers.models.{class}")})
        };
        self.write_json("modules.json", classes.iter().map(describe_module).collect());
    }

    pub fn write_weights(&self, dtype: Dtype, encode_value: impl Fn(f32) -> Vec<u8>) {
        let encode_values = |values: &[f32]| Vec::from_iter(values.iter().flat_map(|&value| encode_value(value)));
        let buffers = Vec::from_iter(self.tensors.values().map(|(_, values)| encode_values(values)));
        let views = self.tensors.iter().zip(&buffers);
        let views =
            views.map(|((name, (shape, _)), bytes)| (name, TensorView::new(dtype, shape.clone(), bytes).unwrap()));
        fs::write(self.path().join("model.safetensors"), safetensors::serialize(views, None).unwrap()).unwrap();
    }

    pub fn get_source(&self) -> ModelSource {
        ModelSource::Directory(self.path().to_owned())
    }

    pub fn load(&self) -> Result<Encoder> {
        Encoder::load_from(&self.get_source(), &create_offline_hub(self.path()), &Run::new(0))
    }
}

pub fn create_offline_hub(cache_directory: &Path) -> Hub {
    let mut hub = Hub::new(cache_directory);
    hub.is_offline = true;
    hub
}

fn sample_tensors() -> BTreeMap<String, (Vec<usize>, Vec<f32>)> {
    let mut rng = Run::new(0).rng("tiny model", 0, 0);
    let mut tensors = BTreeMap::new();
    let mut add_tensor = |name: String, shape: &[usize], mean: f32| {
        let values = (0..shape.iter().product()).map(|_: usize| mean + rng.random_range(-0.4..0.4));
        tensors.insert(name, (shape.to_vec(), values.collect()));
    };
    for (name, row_count) in [("word", VOCABULARY.len()), ("position", POSITION_COUNT), ("token_type", 2)] {
        add_tensor(format!("embeddings.{name}_embeddings.weight"), &[row_count, HIDDEN_SIZE], 0.0);
    }
    let mut norms = vec!["embeddings".to_owned()];
    for layer in (0..LAYER_COUNT).map(|index| format!("encoder.layer.{index}")) {
        for (name, shape) in [
            ("attention.self.query", [HIDDEN_SIZE; 2]),
            ("attention.self.key", [HIDDEN_SIZE; 2]),
            ("attention.self.value", [HIDDEN_SIZE; 2]),
            ("attention.output.dense", [HIDDEN_SIZE; 2]),
            ("intermediate.dense", [INTERMEDIATE_SIZE, HIDDEN_SIZE]),
            ("output.dense", [HIDDEN_SIZE, INTERMEDIATE_SIZE]),
        ] {
            add_tensor(format!("{layer}.{name}.weight"), &shape, 0.0);
            add_tensor(format!("{layer}.{name}.bias"), &shape[..1], 0.0);
        }
        norms.extend([format!("{layer}.attention.output"), format!("{layer}.output")]);
    }
    for name in norms {
        add_tensor(format!("{name}.LayerNorm.weight"), &[HIDDEN_SIZE], 1.0);
        add_tensor(format!("{name}.LayerNorm.bias"), &[HIDDEN_SIZE], 0.0);
    }
    tensors
}
