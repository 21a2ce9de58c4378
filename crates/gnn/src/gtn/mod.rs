//! GTN: its settings, fitting and loading.

mod adjacency;
mod model;
mod network;
mod objective;

use pairlink_core::{Error, Method, ModelReader, Result, Run, TrainSet};
use pairlink_nn::{Weights, check_memory, device, sample_uniform_vectors};
use pairlink_sample::Negatives;
use serde::{Deserialize, Serialize};

pub use self::model::GtnModel;
use self::{adjacency::TypedAdjacency, network::Network, objective::LinkObjective};
use crate::training::{TrainingConfig, require_edges};

/// Graph Transformer Networks (Yun et al., 2019), with a decoder for links.
///
/// An edge type is a relation in one direction, or the identity. With `Aₜ` the row-normalised adjacency matrix of type
/// `t`, each channel `c` selects a soft metapath, and convolves its own columns `X꜀` of the node vectors along it:
///
/// ```text
/// Q꜀ₗ = Σₜ softmax(W꜀ₗ)ₜ Aₜ
/// Z꜀ = tanh(normalised(Q꜀₁ Q꜀₂ … X꜀))
/// score(u, r, v) ∝ (Zᵤ ⊙ wᵣ + bᵣ) · Xᵥ + (Zᵥ ⊙ w′ᵣ + b′ᵣ) · Xᵤ + (Xᵤ ⊙ sᵣ) · Xᵥ, plus a bias of r
/// ```
///
/// The products are evaluated from the right, so no metapath's adjacency matrix is built. Edge weights are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Gtn {
    /// The size of the node vectors, over all channels.
    pub dim: usize,
    /// The number of soft metapaths, which must divide `dim`.
    pub channels: usize,
    /// The maximum number of edges in a metapath.
    pub hops: usize,
    /// How negatives are sampled.
    pub negatives: Negatives,
    /// The maximum number of epochs. An epoch uses each training edge once, in 64 steps.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation AUC.
    pub patience: usize,
    /// Adam's initial learning rate. It decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for Gtn {
    fn default() -> Self {
        Self {
            dim: 64,
            channels: 4,
            hops: 3,
            negatives: Negatives::CorruptOneEnd,
            epochs: 4,
            patience: 2,
            learning_rate: 0.03,
        }
    }
}

impl Gtn {
    fn get_training_config(&self) -> TrainingConfig {
        TrainingConfig { epochs: self.epochs, patience: self.patience, learning_rate: self.learning_rate }
    }

    fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("channels", self.channels, 1..=self.dim)?;
        if !self.dim.is_multiple_of(self.channels) {
            return Err(Error::setting(
                "channels",
                format!("must divide dim, which is {}, but is {}", self.dim, self.channels),
            ));
        }
        Error::check_range("hops", self.hops, 1..=8)?;
        self.get_training_config().validate()
    }
}

impl Method for Gtn {
    const NAME: &'static str = "gtn";
    const SUMMARY: &'static str = "Graph Transformer Network: graph convolution along metapaths that it learns";
    const SCORES_NEW_NODES: bool = false;
    const USES_DEVICE: bool = true;
    type Model = GtnModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<GtnModel> {
        self.validate()?;
        let link_count = require_edges(data)?.len();
        let graph = data.graph;
        // The vectors, their moments and gradients; each hop's output; the decoder's rows; and the sparse pattern.
        let row_count = graph.node_count() * (7 + self.hops) + link_count / 2;
        check_memory(Self::NAME, row_count * self.dim + 24 * graph.edge_count(), run)?;
        let adjacency = run.install(|| TypedAdjacency::new(graph));
        let mut rng = run.rng("GTN start", 0, 0);
        let initial_weights = Weights {
            network: Network::new(self, graph.schema(), &mut rng, &device(run)?),
            vectors: sample_uniform_vectors(graph.node_count(), self.dim, 1.5, &mut rng, run)?,
        };
        let objective = LinkObjective::new(self, data, link_count, &adjacency)?;
        let weights = self.get_training_config().fit("GTN", objective, initial_weights, run)?;
        run.install(|| GtnModel::new(weights, &adjacency))
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self { dim: 128, channels: 2, hops: 4, epochs: 40, learning_rate: 0.005, ..Self::default() })
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<GtnModel> {
        self.validate()?;
        GtnModel::load(self, file, run)
    }
}
