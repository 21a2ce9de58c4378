//! Converts a text to token ids, as sentence-transformers configures the model's tokenizer.

use serde_json::{Value, json};
use tokenizers::{EncodeOptions, TruncationDirection, TruncationParams};

use crate::{
    Result,
    config::{JsonFile, PipelineConfig},
    files::ModelFiles,
};

pub(crate) struct Tokenizer {
    pipeline: tokenizers::Tokenizer,
    options: EncodeOptions,
    prompt: String,
    vocabulary_size: usize,
    pub max_token_count: usize,
}

impl Tokenizer {
    pub fn read(files: &mut ModelFiles, config: &PipelineConfig) -> Result<Self> {
        let prefix = &config.transformer_prefix;
        let settings = JsonFile::read_optional(files, &format!("{prefix}tokenizer_config.json"))?;
        let mut definition = JsonFile::read_required(files, &format!("{prefix}tokenizer.json"))?;
        if let Some(normalizer) = definition.content.get_mut("normalizer") {
            configure_normalizer(normalizer, &settings, config.is_lower_cased)?;
        }
        let pipeline =
            tokenizers::from_str(&definition.content.to_string()).map_err(|cause| definition.create_error(cause))?;

        // A float, because a tokenizer without a limit has 10³⁰.
        let tokenizer_limit = settings.get_optional::<f64>("model_max_length")?.map(|limit| limit as usize);
        let limit = config.max_token_count.or(tokenizer_limit).unwrap_or(usize::MAX);
        let max_token_count = limit.min(config.bert.position_count);
        let special_token_count = pipeline.get_post_processor().single().n_special();
        if max_token_count <= special_token_count {
            return Err(definition.create_error(format!(
                "the maximum sequence length is {max_token_count}, and {special_token_count} tokens are special"
            )));
        }
        let direction = match settings.get_optional::<String>("truncation_side")?.as_deref() {
            Some("left") => TruncationDirection::Left,
            _ => TruncationDirection::Right,
        };
        let mut truncation = TruncationParams::default();
        (truncation.max_length, truncation.direction) = (max_token_count, direction);
        Ok(Self {
            pipeline,
            options: EncodeOptions::default().without_padding().with_truncation(truncation),
            prompt: config.prompt.clone(),
            vocabulary_size: config.bert.vocabulary_size,
            max_token_count,
        })
    }

    /// Returns from 1 to `max_token_count` ids below the vocabulary size, or the reason why `text` has none.
    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>, String> {
        let mut tokens = Vec::new();
        let input = [&self.prompt, text].concat();
        self.pipeline.encode_into(&input, &self.options, &mut tokens).map_err(|cause| cause.to_string())?;
        let ids = Vec::from_iter(tokens.into_iter().map(|token| token.id()));
        match ids.iter().max() {
            None => Err("it has no tokens".to_owned()),
            Some(&id) if id as usize >= self.vocabulary_size => {
                Err(format!("it has the token id {id}, and vocab_size is {}", self.vocabulary_size))
            }
            Some(_) => Ok(ids),
        }
    }
}

/// Applies the options that take precedence over `tokenizer.json`.
fn configure_normalizer(normalizer: &mut Value, settings: &JsonFile, is_lower_cased: bool) -> Result<()> {
    let class = settings.get_optional::<String>("tokenizer_class")?;
    if class.is_none_or(|class| class.starts_with("BertTokenizer")) && normalizer["type"] == "BertNormalizer" {
        normalizer["lowercase"] = json!(settings.get_optional("do_lower_case")?.unwrap_or(true));
        normalizer["strip_accents"] = json!(settings.get_optional::<bool>("strip_accents")?);
        normalizer["handle_chinese_chars"] = json!(settings.get_optional("tokenize_chinese_chars")?.unwrap_or(true));
    }
    if is_lower_cased {
        let steps = [json!({"type": "Lowercase"}), normalizer.take()].into_iter().filter(|step| !step.is_null());
        *normalizer = json!({"type": "Sequence", "normalizers": Vec::from_iter(steps)});
    }
    Ok(())
}
