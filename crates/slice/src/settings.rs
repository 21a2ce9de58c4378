//! The settings of SLICE.

use std::{path::PathBuf, sync::Arc};

use pairlink_core::{Error, Result};
use pairlink_embed::{Node2Vec, VectorChoice};
use pairlink_nn::{LearningRateSchedule, OptimiserConfig, Precision};
use pairlink_sample::{ContextSampler, Negatives, PathStrategy, Paths};
use serde::{Deserialize, Serialize};

use crate::Subgraph;

/// The settings of SLICE. See [`SliceNetwork`](crate::SliceNetwork) for the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Slice {
    /// The size of each layer's vectors, and of node vectors that a method computes.
    pub dim: usize,
    /// The number of translation layers.
    pub layers: usize,
    /// The number of attention heads, which must divide `dim`.
    pub heads: usize,
    /// The hidden size of each layer, and of the link head.
    pub feed_forward: usize,
    /// How a context's path is chosen.
    pub strategy: PathStrategy,
    /// The maximum number of nodes in a context.
    pub size: usize,
    /// The number of contexts whose logits are averaged to score a pair.
    pub contexts: usize,
    /// The initial node vectors. Those of a file, which may have any size, are treated as attributes. Those of a
    /// method are concatenated with vectors from the graph's attributes, if it has any that predict links.
    pub vectors: VectorChoice,
    /// A model file to fine-tune, instead of computing vectors and pretraining.
    pub pretrained: Option<PathBuf>,
    /// The number of pretraining epochs.
    pub pretrain_epochs: usize,
    /// The number of contexts for each node in a pretraining epoch.
    pub node_contexts: usize,
    /// The number of nodes that the sampled softmax of pretraining uses. In a graph that has no more nodes, it is
    /// exact.
    pub softmax_nodes: usize,
    /// The maximum number of fine-tuning epochs. An epoch uses each training edge once, with newly sampled
    /// negatives. `None` uses two, or up to 40 if that is needed to reach 640 steps, as on a small graph, or one if it has 4,000 steps.
    pub epochs: Option<usize>,
    /// Fine-tuning stops after this many epochs without a better validation AUC.
    pub patience: usize,
    /// The maximum number of contexts in a step.
    pub batch_size: usize,
    /// How negatives are sampled.
    pub negatives: Negatives,
    /// The number of negatives for each link in an epoch of fine-tuning.
    pub negatives_per_link: usize,
    /// The probability that a node's vector, or an edge that counts towards its degree, is dropped in a fine-tuning
    /// step.
    pub dropout: f32,
    /// Adam's learning rate for the network at the start of fine-tuning.
    pub learning_rate: f32,
    /// The same for pretraining. `None` uses `learning_rate`.
    pub pretrain_learning_rate: Option<f32>,
    /// Adam's learning rate for the node vectors. Zero freezes them.
    pub vector_learning_rate: f32,
    /// The schedule of the learning rates within each stage.
    pub decay: LearningRateSchedule,
    /// The precision of the matrix products on a GPU, in training and in scoring.
    pub precision: Precision,
}

impl Default for Slice {
    fn default() -> Self {
        let Paths { strategy, size } = Paths::default();
        Self {
            dim: 128,
            layers: 4,
            heads: 4,
            feed_forward: 512,
            strategy,
            size,
            contexts: 4,
            vectors: VectorChoice::from_method(Node2Vec::default()),
            pretrained: None,
            pretrain_epochs: 1,
            node_contexts: 5,
            softmax_nodes: 1024,
            epochs: None,
            patience: 4,
            batch_size: 256,
            negatives: Negatives::Auto,
            negatives_per_link: 1,
            dropout: 0.1,
            learning_rate: 0.001,
            pretrain_learning_rate: None,
            vector_learning_rate: 0.0,
            decay: LearningRateSchedule::Linear,
            precision: Precision::F32,
        }
    }
}

impl Slice {
    pub(crate) fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("layers", self.layers, 1..=32)?;
        Error::check_range("heads", self.heads, 1..=self.dim)?;
        if !self.dim.is_multiple_of(self.heads) {
            return Err(Error::setting(
                "heads",
                format!("must divide dim, which is {}, but is {}", self.dim, self.heads),
            ));
        }
        Error::check_range("feed_forward", self.feed_forward, 2..=4096)?;
        Error::check_range("size", self.size, 2..=Subgraph::MAX_NODE_COUNT)?;
        Error::check_range("contexts", self.contexts, 1..=64)?;
        Error::check_range("pretrain_epochs", self.pretrain_epochs, 0..=1_000_000)?;
        Error::check_range("node_contexts", self.node_contexts, 1..=1000)?;
        Error::check_range("softmax_nodes", self.softmax_nodes, 1..=100_000)?;
        Error::check_range("epochs", self.epochs.unwrap_or(0), 0..=1_000_000)?;
        Error::check_range("patience", self.patience, 1..=1_000_000)?;
        Error::check_range("batch_size", self.batch_size, 2..=16_384)?;
        Error::check_range("negatives_per_link", self.negatives_per_link, 1..=64)?;
        Error::check_range("dropout", self.dropout, 0.0..=0.9)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=1.0)?;
        Error::check_range(
            "pretrain_learning_rate",
            self.pretrain_learning_rate.unwrap_or(self.learning_rate),
            1e-6..=1.0,
        )?;
        Error::check_range("vector_learning_rate", self.vector_learning_rate, 0.0..=1.0)
    }

    /// Returns the optimiser's settings for fine-tuning.
    pub fn get_optimiser_config(&self) -> OptimiserConfig {
        let vector_learning_rate = (self.vector_learning_rate > 0.0).then_some(self.vector_learning_rate);
        OptimiserConfig {
            network_learning_rate: self.learning_rate,
            vector_learning_rate,
            schedule: self.decay,
            max_gradient_norm: None,
            precision: self.precision,
        }
    }

    /// Creates the sampler that [`strategy`](Self::strategy) and [`size`](Self::size) describe.
    pub fn create_path_sampler(&self) -> Arc<dyn ContextSampler> {
        Arc::new(Paths { strategy: self.strategy, size: self.size })
    }
}
