//! The configuration files of sentence-transformers and of BERT.

mod json;

use std::num::NonZeroUsize;

pub(crate) use json::JsonFile;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    Result,
    files::ModelFiles,
    pooling::{Pooling, PoolingMode},
    source::is_path_segment,
};

/// The sizes of a BERT network, from `config.json`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BertConfig {
    pub vocabulary_size: usize,
    pub position_count: usize,
    pub hidden_size: usize,
    pub intermediate_size: usize,
    pub layer_count: usize,
    pub head_count: usize,
    pub norm_epsilon: f32,
}

impl BertConfig {
    fn from_json(file: &JsonFile) -> Result<Self> {
        file.get_required::<String>("model_type")?;
        file.check_value("model_type", "bert")?;
        file.check_value("hidden_act", "gelu")?;
        file.check_value("position_embedding_type", "absolute")?;
        file.check_value("is_decoder", false)?;
        // Custom code, whose network may differ from BERT in any way.
        file.check_value("auto_map", Value::Null)?;
        let get_size = |key| file.get_required(key).map(NonZeroUsize::get);
        let config = Self {
            vocabulary_size: get_size("vocab_size")?,
            position_count: get_size("max_position_embeddings")?,
            hidden_size: get_size("hidden_size")?,
            intermediate_size: get_size("intermediate_size")?,
            layer_count: get_size("num_hidden_layers")?,
            head_count: get_size("num_attention_heads")?,
            norm_epsilon: file.get_optional("layer_norm_eps")?.unwrap_or(1e-12),
        };
        let Self { hidden_size, head_count, .. } = config;
        if !hidden_size.is_multiple_of(head_count) {
            let problem =
                format!("num_attention_heads is {head_count}, which does not divide hidden_size {hidden_size}");
            return Err(file.create_error(problem));
        }
        Ok(config)
    }
}

/// The pipeline that sentence-transformers runs for a model.
pub(crate) struct PipelineConfig {
    /// The prefix of the transformer's file names: empty, or a subdirectory and a slash.
    pub transformer_prefix: String,
    pub bert: BertConfig,
    pub max_token_count: Option<usize>,
    pub is_lower_cased: bool,
    /// The text that precedes every input.
    pub prompt: String,
    pub pooling: Pooling,
}

impl PipelineConfig {
    pub fn read(files: &mut ModelFiles) -> Result<Self> {
        let modules = read_modules(files)?;
        let transformer_prefix = modules.transformer_prefix;
        let bert =
            BertConfig::from_json(&JsonFile::read_required(files, &format!("{transformer_prefix}config.json"))?)?;
        let transformer = JsonFile::read_optional(files, &format!("{transformer_prefix}sentence_bert_config.json"))?;
        validate_transformer_options(&transformer)?;
        let prompt = read_prompt(files)?;
        let modes = match modules.pooling_prefix {
            Some(prefix) => {
                let pooling = JsonFile::read_required(files, &format!("{prefix}config.json"))?;
                if !prompt.is_empty() {
                    pooling.check_value("include_prompt", true)?;
                }
                parse_pooling_modes(&pooling)?
            }
            None => vec![PoolingMode::Mean],
        };
        Ok(Self {
            transformer_prefix,
            bert,
            max_token_count: transformer.get_optional("max_seq_length")?,
            is_lower_cased: transformer.get_optional("do_lower_case")?.unwrap_or(false),
            prompt,
            pooling: Pooling { modes, is_normalised: modules.is_normalised },
        })
    }
}

/// The content of `modules.json`. The default is that of a plain BERT model, which has no such file.
#[derive(Default)]
struct Modules {
    transformer_prefix: String,
    pooling_prefix: Option<String>,
    is_normalised: bool,
}

fn read_modules(files: &mut ModelFiles) -> Result<Modules> {
    #[derive(Deserialize)]
    struct Module {
        path: String,
        r#type: String,
    }

    let file = JsonFile::read_optional(files, "modules.json")?;
    let modules = Option::<Vec<Module>>::deserialize(&file.content).map_err(|cause| file.create_error(cause))?;
    let Some(modules) = modules else { return Ok(Modules::default()) };
    let mut prefixes = Vec::new();
    for (index, Module { path, r#type }) in modules.into_iter().enumerate() {
        // The package's layout differs between releases, but the class names do not.
        let class = r#type.strip_prefix("sentence_transformers.").and_then(|name| name.rsplit('.').next());
        if class.is_none() || class != ["Transformer", "Pooling", "Normalize"].get(index).copied() {
            let expected = "the modules Transformer, Pooling and optionally Normalize, in that order";
            return Err(file.create_unsupported_error(
                &format!("the type of module {index}"),
                &json!(r#type),
                expected,
            ));
        } else if !path.is_empty() && !is_path_segment(&path) {
            return Err(
                file.create_error(format!("the path of module {index} is {path:?}, which is not a subdirectory"))
            );
        }
        prefixes.push(if path.is_empty() { path } else { path + "/" });
    }
    match &prefixes[..] {
        [transformer_prefix, pooling_prefix, other_prefixes @ ..] => Ok(Modules {
            transformer_prefix: transformer_prefix.clone(),
            pooling_prefix: Some(pooling_prefix.clone()),
            is_normalised: !other_prefixes.is_empty(),
        }),
        _ => Err(file.create_error("there is no Pooling module, so the model has no sentence vectors")),
    }
}

/// Rejects each option of `sentence_bert_config.json` that is set and not implemented, including unknown options.
fn validate_transformer_options(file: &JsonFile) -> Result<()> {
    for (key, value) in file.content.as_object().into_iter().flatten() {
        let expected = match key.as_str() {
            "max_seq_length" | "do_lower_case" | "unpad_inputs" => continue,
            "transformer_task" => json!("feature-extraction"),
            "module_output_name" => json!("token_embeddings"),
            "modality_config" => json!({"text": {"method": "forward", "method_output_name": "last_hidden_state"}}),
            _ if *value == json!({}) => continue,
            _ => Value::Null,
        };
        file.check_value(key, expected)?;
    }
    Ok(())
}

fn read_prompt(files: &mut ModelFiles) -> Result<String> {
    let file = JsonFile::read_optional(files, "config_sentence_transformers.json")?;
    file.check_value("model_type", "SentenceTransformer")?;
    file.check_value("truncate_dim", Value::Null)?;
    let Some(name) = file.get_optional::<String>("default_prompt_name")? else { return Ok(String::new()) };
    let prompt = file.content["prompts"][&name].as_str().map(str::to_owned);
    prompt.ok_or_else(|| file.create_error(format!("default_prompt_name is {name:?}, which is not a key of prompts")))
}

fn parse_pooling_modes(file: &JsonFile) -> Result<Vec<PoolingMode>> {
    /// Each mode with its name and the flag of older releases, in the order in which flagged modes are concatenated.
    const MODES: [(PoolingMode, &str, &str); 6] = [
        (PoolingMode::FirstToken, "cls", "pooling_mode_cls_token"),
        (PoolingMode::Max, "max", "pooling_mode_max_tokens"),
        (PoolingMode::Mean, "mean", "pooling_mode_mean_tokens"),
        (PoolingMode::MeanSqrtLength, "mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens"),
        (PoolingMode::WeightedMean, "weightedmean", "pooling_mode_weightedmean_tokens"),
        (PoolingMode::LastToken, "lasttoken", "pooling_mode_lasttoken"),
    ];
    let parse_name = |value: &Value| {
        let mode = MODES.iter().find(|(_, name, _)| value == name).map(|&(mode, ..)| mode);
        let expected = format!("one of {:?}", MODES.map(|(_, name, _)| name));
        mode.ok_or_else(|| file.create_unsupported_error("pooling_mode", value, &expected))
    };
    match &file.content["pooling_mode"] {
        Value::Null => {
            let mut modes = Vec::new();
            for (mode, _, flag) in MODES {
                modes.extend(file.get_optional(flag)?.unwrap_or(false).then_some(mode));
            }
            Ok(if modes.is_empty() { vec![PoolingMode::Mean] } else { modes })
        }
        Value::Array(names) if (1..=MODES.len()).contains(&names.len()) => names.iter().map(parse_name).collect(),
        name => Ok(vec![parse_name(name)?]),
    }
}
