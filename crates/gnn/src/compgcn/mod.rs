//! CompGCN: its settings, fitting and loading.

mod composition;
mod messages;
mod network;
mod ranking;

use burn::tensor::Tensor;
use pairlink_core::{Error, Method, ModelReader, ModelWriter, Query, Result, Run, TrainSet};
use pairlink_graph::{Csr, Graph, Schema};
use pairlink_nn::{
    DeviceWeights, Groups, Pattern, Weights, check_memory, device, gather_rows, load_matrix, matrix,
    sample_uniform_vectors, save_matrix, sparse_hadamard, sparse_product,
};
use serde::{Deserialize, Serialize};

pub use self::composition::Composition;
use self::{messages::Messages, network::Network, ranking::RankingObjective};
use crate::{
    model::{DotModel, Encoder, NodeRelation},
    training::{TrainingConfig, require_edges},
};

/// The maximum number of scores in one step.
const MAX_SCORE_COUNT: usize = 1 << 28;
/// See [`CompGcn::batch_size`].
const DEFAULT_BATCH_SIZE: usize = 8192;
const MAX_STEPS_PER_EPOCH: usize = 128;

/// CompGCN (Vashishth et al., 2020, "Composition-based Multi-Relational Graph Convolutional Networks"), with the
/// DistMult decoder.
///
/// Each edge sends a forward message and one back under an inverse relation, and each node sends one to itself. With
/// `φ` the [composition](Composition), and one `W` for each of those three directions, a layer is
///
/// ```text
/// hᵥ = tanh(normalised(Σ over messages (u, r) to v of φ(xᵤ, zᵣ) W / √(degree of u × degree of v)))
/// hᵣ = zᵣ W_rel
/// ```
///
/// and the score of `(u, r, v)` is `Σ hᵤ ⊙ hᵣ ⊙ hᵥ` plus a constant of `r`, the same in both directions. Edge
/// weights are ignored.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct CompGcn {
    /// The size of the vectors of nodes and relations.
    pub dim: usize,
    /// The number of layers.
    pub layers: usize,
    /// How a neighbour's vector and a relation's are combined into a message.
    pub composition: Composition,
    /// The probability that an element of a query's vector is dropped in a training step.
    pub dropout: f32,
    /// The maximum number of edges in a step. Each step encodes the whole graph, so a fixed number makes time quadratic
    /// in the edge count. `None` uses 8,192, or more if needed to limit an epoch to 128 steps.
    pub batch_size: Option<usize>,
    /// The number of negatives that a step samples, against which both endpoints of all its edges are ranked.
    pub negatives: usize,
    /// The maximum number of epochs. An epoch uses each training edge once.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation MRR.
    pub patience: usize,
    /// Adam's initial learning rate. It decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for CompGcn {
    fn default() -> Self {
        Self {
            dim: 128,
            layers: 1,
            composition: Composition::Multiplication,
            dropout: 0.3,
            batch_size: None,
            negatives: 512,
            epochs: 20,
            patience: 10,
            learning_rate: 0.015,
        }
    }
}

impl CompGcn {
    fn get_training_config(&self) -> TrainingConfig {
        TrainingConfig { epochs: self.epochs, patience: self.patience, learning_rate: self.learning_rate }
    }

    /// Returns the maximum number of edges in a step, for a graph of `edge_count` edges.
    pub fn compute_batch_size(&self, edge_count: usize) -> usize {
        let max_batch_size = MAX_SCORE_COUNT / (2 * self.negatives.max(1));
        self.batch_size.unwrap_or(edge_count.div_ceil(MAX_STEPS_PER_EPOCH).min(max_batch_size).max(DEFAULT_BATCH_SIZE))
    }

    fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("layers", self.layers, 1..=4)?;
        Error::check_range("dropout", self.dropout, 0.0..=0.9)?;
        let batch_size = self.compute_batch_size(0);
        Error::check_range("batch_size", batch_size, 1..=1 << 20)?;
        Error::check_range("negatives", self.negatives, 1..=1 << 20)?;
        let max_negative_count = MAX_SCORE_COUNT / (2 * batch_size);
        if self.negatives > max_negative_count {
            let problem =
                format!("must be at most {max_negative_count} with a batch_size of {batch_size}; lower either");
            return Err(Error::setting("negatives", problem));
        }
        self.get_training_config().validate()
    }
}

impl Method for CompGcn {
    const NAME: &'static str = "compgcn";
    const SUMMARY: &'static str = "CompGCN: graph convolution over nodes composed with relations, scored by DistMult";
    const SCORES_NEW_NODES: bool = false;
    const USES_DEVICE: bool = true;

    type Model = DotModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<DotModel> {
        self.validate()?;
        let positives = require_edges(data)?;
        let node_count = data.graph.node_count();
        // The vectors and their two moments; each layer's sums, product and output; and a gradient of the sums.
        check_memory(Self::NAME, node_count * self.dim * (5 + 4 * self.layers) + 12 * data.graph.edge_count(), run)?;
        let messages = run.install(|| Messages::new(data.graph));
        let mut rng = run.rng("CompGCN start", 0, 0);
        let initial_weights = Weights {
            network: Network::new(self, &messages, &mut rng, &device(run)?),
            vectors: sample_uniform_vectors(node_count, self.dim, 0.1, &mut rng, run)?,
        };
        let weights = self.get_training_config().fit(
            "CompGCN",
            RankingObjective::new(self, data, positives, &messages),
            initial_weights,
            run,
        )?;
        Ok(DotModel::new(run.install(|| DistMult::new(self, weights, &messages))))
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self { dim: 200, ..Self::default() })
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<DotModel> {
        self.validate()?;
        let load = |name| load_matrix(file, name, Some(self.dim + 1), run);
        Ok(DotModel::new(DistMult { nodes: load("vectors")?, relations: load("relations")? }))
    }
}

/// The output of the last layer.
struct DistMult {
    /// `[nodes, d]`.
    nodes: Tensor<2>,
    /// `[relations, d]`.
    relations: Tensor<2>,
}

impl DistMult {
    fn new(
        settings: &CompGcn,
        DeviceWeights { network, vectors }: DeviceWeights<Network>,
        messages: &Messages,
    ) -> Self {
        let message_batch = messages.create_batch_without(&[], &vectors.device());
        network.forward(vectors, &message_batch, settings.composition).centre_scores(messages.graph())
    }

    /// Appends one dimension that makes the mean score of each relation's edges zero. A softmax is invariant to that
    /// offset, so scores would otherwise not be comparable across relations.
    fn centre_scores(self, graph: &Graph) -> Self {
        const SEGMENT_LENGTH: usize = 4096;
        let Self { nodes, relations } = self;
        let node_count = graph.node_count();
        let keyed_edges = || graph.pairs().map(|pair| (pair.relation.index(), [pair.source.0, pair.target.0]));
        let edges = Csr::from_entries(relations.dims()[0], keyed_edges);
        let device = nodes.device();
        // In segments, so that all threads share the edges of one relation.
        let segments = || edges.iter().flat_map(|edges| edges.chunks(SEGMENT_LENGTH));
        let pattern = Pattern::new([node_count; 2], segments().map(|edges| edges.iter().copied()));
        let weights = edges.iter().flat_map(|edges| edges.iter().map(|_| (edges.len() as f32).recip()));
        let partial_means =
            sparse_hadamard(&pattern, matrix(weights.collect(), 1, &device), nodes.clone(), nodes.clone());
        let counts = edges.iter().map(|edges| edges.len().div_ceil(SEGMENT_LENGTH));
        let merge_pattern = Pattern::new(
            [partial_means.dims()[0]],
            Groups::new(counts).iter().map(|range| range.map(|segment| [segment as u32])),
        );
        let means =
            sparse_product(&merge_pattern, Tensor::ones([merge_pattern.entry_count(), 1], &device), partial_means);
        let offsets = -(means * relations.clone()).sum_dim(1);
        Self {
            nodes: Tensor::cat(vec![nodes, Tensor::ones([node_count, 1], &device)], 1),
            relations: Tensor::cat(vec![relations, offsets], 1),
        }
    }
}

impl Encoder for DistMult {
    fn get_id_counts(&self) -> [usize; 2] {
        [self.nodes.dims()[0], self.relations.dims()[0]]
    }

    /// Returns `hᵤ ⊙ hᵣ`.
    fn encode_queries(&self, queries: &[Query], _: &Schema) -> Tensor<2> {
        gather_rows(self.nodes.clone(), queries.iter().map(|query| query.node.0))
            * gather_rows(self.relations.clone(), queries.iter().map(|query| query.relation.0))
    }

    fn encode_targets(&self, targets: &[NodeRelation]) -> (Tensor<2>, Vec<u32>) {
        (self.nodes.clone(), targets.iter().map(|(node, _)| node.0).collect())
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        save_matrix(file, "vectors", &self.nodes)?;
        save_matrix(file, "relations", &self.relations)
    }
}
