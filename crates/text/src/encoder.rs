//! The sentence encoder: tokenizer, network and pooling.

use std::fmt;

use burn::tensor::Device;
use pairlink_core::{Run, Task, Vectors};
use rayon::prelude::*;

use crate::{
    Error, Hub, ModelSource, Result, config::PipelineConfig, files::ModelFiles, network::Network, pooling::Pooling,
    tokenizer::Tokenizer,
};

/// The number of texts whose token ids are in memory at once.
const CHUNK_TEXT_COUNT: usize = 1 << 14;

/// A pretrained sentence encoder. It can be shared between threads.
pub struct Encoder {
    source: ModelSource,
    fingerprint: String,
    tokenizer: Tokenizer,
    network: Network,
    pooling: Pooling,
}

impl Encoder {
    /// Loads the model in a directory, or else the repository of that name on the [default hub](Hub::from_env). Files
    /// that are not cached are downloaded.
    ///
    /// # Errors
    ///
    /// Returns [`Error::InvalidSource`] if `name_or_directory` is neither, and the errors of [`Hub::from_env`] and
    /// [`load_from`](Self::load_from).
    pub fn load(name_or_directory: &str, run: &Run) -> Result<Self> {
        Self::load_from(&name_or_directory.parse()?, &Hub::from_env()?, run)
    }

    /// Loads the model at `source` for the device of `run`. Only a repository uses `hub`.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Unsupported`] for an architecture, module or option that is not implemented, before the weights
    /// are downloaded. Returns another error if a file cannot be downloaded, read or parsed, if the device is
    /// unavailable, or if `run` is cancelled.
    pub fn load_from(source: &ModelSource, hub: &Hub, run: &Run) -> Result<Self> {
        let device = pairlink_nn::device(run)?;
        Self::read_files(source, hub, Some(&device).filter(|device| pairlink_nn::is_gpu(device)), run)
    }

    /// Loads the model at `source` as tensor operations on any Burn `device`. For the CPU, [`load_from`](Self::load_from)
    /// has faster kernels.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`load_from`](Self::load_from).
    pub fn load_on_device(source: &ModelSource, hub: &Hub, device: &Device, run: &Run) -> Result<Self> {
        Self::read_files(source, hub, Some(device), run)
    }

    fn read_files(source: &ModelSource, hub: &Hub, device: Option<&Device>, run: &Run) -> Result<Self> {
        let mut files = ModelFiles::open(source, hub, run)?;
        let config = PipelineConfig::read(&mut files)?;
        Ok(Self {
            tokenizer: Tokenizer::read(&mut files, &config)?,
            network: Network::read(&mut files, &config, device)?,
            pooling: config.pooling,
            source: files.get_resolved_source(),
            fingerprint: files.get_fingerprint(),
        })
    }

    /// Returns the location of the model, with an absolute path or a commit hash.
    pub fn source(&self) -> &ModelSource {
        &self.source
    }

    /// Returns a hash of the model's weights, tokenizer and configuration, which is independent of their location.
    pub fn fingerprint(&self) -> &str {
        &self.fingerprint
    }

    /// Returns the number of components of each vector.
    pub fn dimension(&self) -> usize {
        self.pooling.modes.len() * self.network.config.hidden_size
    }

    /// Returns the number of tokens to which a text is truncated.
    pub fn max_token_count(&self) -> usize {
        self.tokenizer.max_token_count
    }

    /// Returns the vector of each of `texts`, in order. On the CPU, a text's vector depends neither on the other texts
    /// nor on the thread count.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Encoding`] if the tokenizer fails on a text or its vector is not finite, and [`Error::Core`] if
    /// the device fails or `run` is cancelled.
    pub fn encode(&self, texts: &[impl AsRef<str>], run: &Run) -> Result<Vectors> {
        self.encode_slices(&Vec::from_iter(texts.iter().map(AsRef::as_ref)), run)
    }

    fn encode_slices(&self, texts: &[&str], run: &Run) -> Result<Vectors> {
        let dimension = self.dimension();
        let task = run.start_task("encoding texts", texts.len());
        let mut values = vec![0.0; texts.len() * dimension];
        for (chunk_index, output) in values.chunks_mut(CHUNK_TEXT_COUNT * dimension).enumerate() {
            let tokenize = |index: usize| {
                run.check_cancelled()?;
                self.tokenizer.tokenize(texts[index]).map_err(|problem| Error::Encoding { index, problem })
            };
            let first_index = chunk_index * CHUNK_TEXT_COUNT;
            let indices = first_index..first_index + output.len() / dimension;
            run.install(|| {
                let token_ids: Vec<_> = indices.into_par_iter().map(tokenize).collect();
                self.encode_token_ids(&token_ids.into_iter().collect::<Result<Vec<_>>>()?, output, &task, run)
            })?;
        }
        if let Some(offset) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::Encoding { index: offset / dimension, problem: "its vector is not finite".to_owned() });
        }
        Ok(Vectors::new(dimension, values)?)
    }

    /// Writes the vector of each of `texts` to `output`, in batches of consecutive texts.
    fn encode_token_ids(&self, mut texts: &[Vec<u32>], mut output: &mut [f32], task: &Task, run: &Run) -> Result<()> {
        let (batch_token_count, is_parallel) = self.network.get_batch_policy();
        let mut batches = Vec::new();
        while !texts.is_empty() {
            let mut token_count = 0;
            let fitting_texts = texts.iter().take_while(|ids| {
                token_count += ids.len();
                token_count <= batch_token_count
            });
            let (batch, batch_output);
            (batch, texts) = texts.split_at(fitting_texts.count().max(1));
            (batch_output, output) = output.split_at_mut(batch.len() * self.dimension());
            batches.push((batch, batch_output));
        }
        let encode_batch = |(batch, output): (&[Vec<u32>], &mut [f32])| {
            run.check_cancelled()?;
            let mut states = &self.network.forward(batch)?[..];
            for (ids, vector) in batch.iter().zip(output.chunks_exact_mut(self.dimension())) {
                let token_vectors;
                (token_vectors, states) = states.split_at(ids.len() * self.network.config.hidden_size);
                self.pooling.apply(token_vectors, vector);
            }
            task.advance(batch.len());
            Ok(())
        };
        if is_parallel {
            batches.into_par_iter().with_max_len(1).try_for_each(encode_batch)
        } else {
            batches.into_iter().try_for_each(encode_batch)
        }
    }
}

impl fmt::Debug for Encoder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Encoder")
            .field("source", &self.source)
            .field("config", &self.network.config)
            .field("pooling", &self.pooling)
            .finish_non_exhaustive()
    }
}
