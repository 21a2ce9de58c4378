//! The settings that the three CONPI methods share.

use std::path::PathBuf;

use pairlink_core::{Error, Result};
use pairlink_embed::{Line, Order, VectorChoice};
use pairlink_nn::{LearningRateSchedule, OptimiserConfig, Precision};
use pairlink_sample::Negatives;
use serde::{Deserialize, Serialize};

use crate::{
    ContextPrediction, NodeCentric, PairCentric, PairEmbedded, Scaling, Variant, variants::prefix_setting_name,
};

/// The method `conpi-pair`.
pub type ConpiPair = Conpi<PairCentric>;

/// The method `conpi-node`.
pub type ConpiNode = Conpi<NodeCentric>;

/// The method `conpi-pair-emb`.
pub type ConpiPairEmb = Conpi<PairEmbedded>;

/// How a context is sampled from a node that has more neighbours than the context size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum NeighbourSampling {
    /// Each neighbour has the same probability.
    #[serde(rename = "even")]
    Uniform,
    /// A neighbour's probability is proportional to the weight of its edge.
    ByWeight,
}

/// The settings of a CONPI method: [`ConpiPair`], [`ConpiNode`] or [`ConpiPairEmb`]. See
/// [`ConpiNetwork`](crate::ConpiNetwork) for the model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, bound = "V: Variant")]
pub struct Conpi<V> {
    /// The size of the node vectors and of the hidden layer.
    pub dim: usize,
    /// With labels, vectors from a method are reduced in size until there are this many positive labels for each
    /// dimension, but not below 16, since large vectors overfit few labels. For the same reason they are frozen if there
    /// are fewer positive labels than nodes. Zero disables both.
    pub labels_per_dim: usize,
    /// With labels, whether the score has linear terms for the endpoints' own vectors and label counts.
    pub endpoint_features: bool,
    /// The maximum number of neighbours in a node's context.
    pub contexts: usize,
    /// How neighbours are sampled when a node has more than `contexts`.
    pub sampling: NeighbourSampling,
    /// The minimum context size: a node with fewer neighbours gets predicted ones. Zero selects 4 if the graph
    /// has attributes that predict links, and otherwise disables context prediction.
    pub least_contexts: usize,
    /// A [file](pairlink_embed::file) of features for context prediction. `None` uses the graph's attributes, or
    /// without them the node vectors.
    pub features: Option<PathBuf>,
    /// The settings of context prediction.
    pub prediction: ContextPrediction,
    /// The probability that a member of a context is dropped in a training step.
    pub dropout: f32,
    /// How the size of a neighbourhood is given to the network.
    pub scaling: Scaling,
    /// The initial node vectors.
    pub vectors: VectorChoice,
    /// The maximum number of epochs. An epoch uses each training edge once, with one newly sampled negative.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation AUC.
    pub patience: usize,
    /// The maximum number of pairs in a step. A small graph gets smaller batches, so that an epoch still has many
    /// steps.
    pub batch_size: usize,
    /// How negatives are sampled.
    pub negatives: Negatives,
    /// Adam's learning rate for the network.
    pub learning_rate: f32,
    /// Adam's learning rate for the node vectors. Zero freezes them.
    pub vector_learning_rate: f32,
    /// The schedule of both learning rates.
    pub decay: LearningRateSchedule,
    /// The limit on the global norm of the gradients of a step. Zero disables clipping.
    pub clip: f32,
    /// The precision of the matrix products on a GPU, in training and in scoring.
    pub precision: Precision,
    /// The settings specific to this variant. They are serialised at the same level as the others.
    #[serde(flatten)]
    pub variant: V,
}

impl<V: Variant> Default for Conpi<V> {
    fn default() -> Self {
        Self {
            dim: V::DIM,
            labels_per_dim: 200,
            endpoint_features: true,
            contexts: V::CONTEXTS,
            sampling: NeighbourSampling::Uniform,
            least_contexts: 0,
            features: None,
            prediction: ContextPrediction::default(),
            dropout: 0.25,
            scaling: Scaling::LogDegree,
            vectors: VectorChoice::from_method(Line { order: Order::Both, epochs: Some(50), ..Line::default() }),
            epochs: V::EPOCHS,
            patience: 3,
            batch_size: 1024,
            negatives: Negatives::Uniform,
            learning_rate: 0.015,
            vector_learning_rate: 0.008,
            decay: LearningRateSchedule::Linear,
            clip: 0.0,
            precision: Precision::F32,
            variant: V::default(),
        }
    }
}

impl<V: Variant> Conpi<V> {
    /// Returns the settings of the authors' code: frozen vectors, contexts divided by their norm, and a lower, constant
    /// learning rate.
    pub fn authors() -> Self {
        Self {
            dim: 128,
            labels_per_dim: 0,
            contexts: 100,
            dropout: 0.0,
            scaling: Scaling::Frobenius,
            epochs: 200,
            patience: 10,
            learning_rate: 0.001,
            vector_learning_rate: 0.0,
            decay: LearningRateSchedule::Constant,
            clip: 5.0,
            endpoint_features: false,
            variant: V::create_paper_preset(),
            ..Self::default()
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("contexts", self.contexts, 1..=1000)?;
        Error::check_range("least_contexts", self.least_contexts, 0..=self.contexts)?;
        if self.features.is_some() && self.least_contexts == 0 {
            return Err(Error::setting(
                "features",
                "is used only for context prediction, which least_contexts = 0 disables; set least_contexts, \
                 for example to 4",
            ));
        }
        self.prediction.validate().map_err(prefix_setting_name("prediction"))?;
        Error::check_range("dropout", self.dropout, 0.0..=0.9)?;
        Error::check_range("epochs", self.epochs, 1..=1_000_000)?;
        Error::check_range("patience", self.patience, 1..=1_000_000)?;
        Error::check_range("batch_size", self.batch_size, 2..=16_384)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=1.0)?;
        Error::check_range("vector_learning_rate", self.vector_learning_rate, 0.0..=1.0)?;
        Error::check_range("clip", self.clip, 0.0..=1e6)?;
        self.variant.validate()
    }

    /// Returns the optimiser's part of the settings.
    pub fn get_optimiser_config(&self) -> OptimiserConfig {
        let if_positive = |value: f32| (value > 0.0).then_some(value);
        OptimiserConfig {
            network_learning_rate: self.learning_rate,
            vector_learning_rate: if_positive(self.vector_learning_rate),
            schedule: self.decay,
            max_gradient_norm: if_positive(self.clip),
            precision: self.precision,
        }
    }
}
