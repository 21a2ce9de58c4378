//! BERT (Devlin, Chang, Lee and Toutanova, "BERT: Pre-training of Deep Bidirectional Transformers for Language
//! Understanding"), for inference. A batch is the concatenation of its texts' tokens, without padding.

mod cpu;
mod tensor;
mod weights;

use burn::tensor::Device;
use cpu::CpuLayers;
use pairlink_nn::Groups;
use tensor::TensorLayers;
use weights::{Embeddings, WeightFile};

use crate::{
    Result,
    config::{BertConfig, PipelineConfig},
    files::{MAX_WEIGHT_BYTES, ModelFiles},
};

enum Layers {
    Cpu(CpuLayers),
    Tensor(TensorLayers),
}

pub(crate) struct Network {
    pub config: BertConfig,
    /// They stay on the host, because a batch reads few of their rows.
    embeddings: Embeddings,
    layers: Layers,
}

impl Network {
    /// Reads the weights, for tensor operations on `device` or else for the CPU kernels.
    pub fn read(files: &mut ModelFiles, pipeline: &PipelineConfig, device: Option<&Device>) -> Result<Self> {
        let config = pipeline.bert;
        let name = format!("{}model.safetensors", pipeline.transformer_prefix);
        let bytes = files.read_required(&name, MAX_WEIGHT_BYTES)?;
        let path = files.get_path(&name);
        let weights = WeightFile::parse(&path, &bytes, config)?;
        let layers = match device {
            Some(device) => Layers::Tensor(TensorLayers::read(&weights, device)?),
            None => Layers::Cpu(CpuLayers::read(&weights)?),
        };
        Ok(Self { config, embeddings: weights.read_embeddings()?, layers })
    }

    /// Returns the token count of an efficient batch, and whether batches should run in parallel.
    pub fn get_batch_policy(&self) -> (usize, bool) {
        match self.layers {
            Layers::Cpu(_) => (cpu::BATCH_TOKEN_COUNT, true),
            Layers::Tensor(_) => (tensor::BATCH_TOKEN_COUNT, false),
        }
    }

    /// Returns the last hidden state of each token of `texts`, `[tokens, hidden_size]`.
    pub fn forward(&self, texts: &[Vec<u32>]) -> Result<Vec<f32>> {
        let groups = Groups::new(texts.iter().map(Vec::len));
        let hidden_size = self.config.hidden_size;
        let mut states = Vec::with_capacity(groups.row_count() * hidden_size);
        for ids in texts {
            for (&id, position) in ids.iter().zip(self.embeddings.positions.chunks_exact(hidden_size)) {
                let word = &self.embeddings.words[id as usize * hidden_size..][..hidden_size];
                states.extend(word.iter().zip(position).map(|(word, position)| word + position));
            }
        }
        cpu::normalise_rows(&mut states, &self.embeddings.norm, self.config.norm_epsilon);
        match &self.layers {
            Layers::Cpu(layers) => Ok(layers.forward(states, &groups, &self.config)),
            Layers::Tensor(layers) => layers.forward(states, &groups, &self.config),
        }
    }
}
