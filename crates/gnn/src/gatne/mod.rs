//! GATNE-T: its settings, fitting and loading.

mod encoder;
mod layer_graph;
mod network;
mod skip_gram;

use burn::module::Param;
use pairlink_core::{Error, Method, ModelReader, Result, Run, TrainSet};
use pairlink_nn::{Weights, check_memory, device, matrix, sample_uniform_tensor, sample_uniform_vectors};
use serde::{Deserialize, Serialize};

use self::{
    encoder::GatneEncoder,
    layer_graph::LayerGraph,
    network::{Mixer, Network},
    skip_gram::SkipGramObjective,
};
use crate::{
    model::DotModel,
    negatives::NegativeDistribution,
    training::{TrainingConfig, require_edges},
};

/// The maximum number of floats in the per-relation matrices.
const MAX_RELATION_WEIGHT_COUNT: usize = 1 << 25;

/// How GATNE-T scores a pair `(i, r, j)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GatneScoring {
    /// `vᵢᵣ · cⱼ + βⱼ`, which is what training fits, plus the same score from `j` to `i`.
    Likelihood,
    /// `vᵢᵣ · vⱼᵣ`, as in the paper. It ignores popularity, and so is weak on graphs whose links lead to hubs.
    Cosine,
}

/// GATNE-T (Cen et al., 2019, "Representation Learning for Attributed Multiplex Heterogeneous Network").
///
/// A node has a base vector `b`, and an edge vector under each relation in which it takes part. With `Uᵢ` the matrix
/// whose rows are, for each of those relations, the mean edge vector of node `i`'s neighbours under it:
///
/// ```text
/// aᵢᵣ = softmax(tanh(Uᵢ Wᵣ) wᵣ)
/// vᵢᵣ = bᵢ + aᵢᵣᵀ Uᵢ Mᵣ, scaled to length one
/// ```
///
/// Skip-gram on walks within each relation trains them: `vᵢᵣ · cⱼ + βⱼ` estimates the log-probability that `j` is near
/// `i` on a walk. Weights and directions are ignored. Memory is linear in the nodes and edges, not in nodes ×
/// relations.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct GatneT {
    /// The size of the base vectors.
    pub dim: usize,
    /// The size of the edge vectors.
    pub edge_dim: usize,
    /// The size of the attention's hidden layer.
    pub attention_dim: usize,
    /// The number of nodes on a walk. One of them, sampled uniformly, is the source that the walk trains.
    pub walk_length: usize,
    /// The maximum number of steps between a source and a node that it must predict.
    pub window: usize,
    /// The number of windows sampled from each source.
    pub contexts: usize,
    /// The number of negatives for each positive.
    pub negatives: usize,
    /// How a pair is scored.
    pub scoring: GatneScoring,
    /// The maximum number of epochs. An epoch is one walk from each node under each of its relations.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation AUC.
    pub patience: usize,
    /// Adam's initial learning rate. It decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for GatneT {
    fn default() -> Self {
        Self {
            dim: 128,
            edge_dim: 10,
            attention_dim: 20,
            walk_length: 10,
            window: 2,
            contexts: 2,
            negatives: 5,
            scoring: GatneScoring::Likelihood,
            epochs: 40,
            patience: 10,
            learning_rate: 0.1,
        }
    }
}

impl GatneT {
    fn get_training_config(&self) -> TrainingConfig {
        TrainingConfig { epochs: self.epochs, patience: self.patience, learning_rate: self.learning_rate }
    }

    fn validate(&self, relation_count: usize) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("edge_dim", self.edge_dim, 1..=64)?;
        Error::check_range("attention_dim", self.attention_dim, 1..=128)?;
        Error::check_range("walk_length", self.walk_length, 1..=1000)?;
        Error::check_range("contexts", self.contexts, 1..=32)?;
        Error::check_range("window", self.window, 1..=32)?;
        Error::check_range("negatives", self.negatives, 1..=32)?;
        let max_relation_count = MAX_RELATION_WEIGHT_COUNT / (self.edge_dim * (self.dim + self.attention_dim));
        if relation_count > max_relation_count {
            return Err(Error::Unsupported(format!(
                "gatne-t stores matrices for each relation, and supports at most {max_relation_count} relations, \
                 not {relation_count}; lower dim or edge_dim, or choose compgcn"
            )));
        }
        self.get_training_config().validate()
    }
}

impl Method for GatneT {
    const NAME: &'static str = "gatne-t";
    const SUMMARY: &'static str =
        "GATNE-T: a vector for each node and relation, by attention over the node's relations";
    const SCORES_NEW_NODES: bool = false;
    const USES_DEVICE: bool = true;

    type Model = DotModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<DotModel> {
        let graph = data.graph;
        let relation_count = data.graph.schema().relations().len();
        self.validate(relation_count)?;
        require_edges(data)?;
        // Two vectors for each node, with their two moments and their gradients.
        check_memory(Self::NAME, 10 * graph.node_count() * self.dim, run)?;
        let device = device(run)?;
        let mut rng = run.rng("GATNE-T start", 0, 0);
        let layer_graph = run.install(|| LayerGraph::new(graph, &device, run))?;
        // The base vectors, and then the vectors of the nodes as contexts.
        let mut vectors = sample_uniform_vectors(2 * graph.node_count(), self.dim, 1.0, &mut rng, run)?;
        vectors.values_mut()[graph.node_count() * self.dim..].fill(0.0);
        let negative_distribution = NegativeDistribution::from_degree_ranks(graph);
        let objective = SkipGramObjective::new(self, data, &layer_graph, &negative_distribution);
        let initial_weights = Weights {
            network: Network {
                edges: Param::from_tensor(sample_uniform_tensor(
                    [layer_graph.get_vertices().len(), self.edge_dim],
                    0.1,
                    &mut rng,
                    &device,
                )),
                biases: Param::from_tensor(matrix(objective.compute_prior_biases(), 1, &device)),
                mixer: Mixer::new(self, relation_count, &mut rng, &device),
            },
            vectors,
        };
        let weights = self.get_training_config().fit("GATNE-T", objective, initial_weights, run)?;
        Ok(DotModel::new(
            run.install(|| GatneEncoder::new(self, weights, &layer_graph, &negative_distribution).precompute_table()),
        ))
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self { dim: 200, window: 5, scoring: GatneScoring::Cosine, ..Self::default() })
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<DotModel> {
        let encoder = GatneEncoder::load(self, file, run)?;
        Ok(DotModel::new(run.install(|| encoder.precompute_table())))
    }
}
