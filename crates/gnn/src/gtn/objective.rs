//! GTN's training objective: each hidden edge against one newly sampled negative.

use burn::tensor::Tensor;
use pairlink_core::{Model, Result, Run, TrainSet};
use pairlink_graph::{LabelledPairs, NodeId, Schema};
use pairlink_nn::{DeviceWeights, Objective, cross_entropy, device};
use pairlink_sample::Examples;

use super::{
    Gtn, GtnModel,
    adjacency::{AdjacencyBatch, TypedAdjacency},
    network::Network,
};
use crate::training::{list_all_rows, scale_gradient};

/// Each step encodes the whole graph, so a fixed batch size would make time quadratic in the edge count.
const STEPS_PER_EPOCH: usize = 64;

pub(super) struct LinkObjective<'a> {
    data: TrainSet<'a>,
    adjacency: &'a TypedAdjacency<'a>,
    examples: Examples,
}

impl<'a> LinkObjective<'a> {
    pub fn new(settings: &Gtn, data: &TrainSet<'a>, link_count: usize, adjacency: &'a TypedAdjacency) -> Result<Self> {
        let examples = Examples::new(data, settings.negatives, 2 * link_count.div_ceil(STEPS_PER_EPOCH).max(8))?;
        Ok(Self { data: *data, adjacency, examples })
    }
}

impl<'a> Objective for LinkObjective<'a> {
    type Network = Network;
    type Batch = (AdjacencyBatch, LabelledPairs, &'a Schema);

    fn steps_per_epoch(&self) -> usize {
        self.examples.steps_per_epoch()
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let graph = self.data.graph;
        let examples = self.examples.sample_batch(epoch, step, run);
        let adjacency = self.adjacency.create_batch_without(&Vec::from_iter(examples.positives()), &device(run)?);
        Ok((list_all_rows(graph.node_count()), (adjacency, examples, graph.schema())))
    }

    fn compute_loss(network: &Network, vectors: Tensor<2>, (adjacency, examples, schema): &Self::Batch) -> Tensor<1> {
        let encoded = network.encode(vectors.clone(), adjacency);
        let logits = network.decoder.compute_logits(vectors, encoded, examples.pairs(), schema);
        scale_gradient(cross_entropy(logits, examples.labels()), examples.pairs().len())
    }

    fn validate(&self, weights: DeviceWeights<Network>, run: &Run) -> Result<Option<f64>> {
        let Some(valid) = self.data.valid else { return Ok(None) };
        let scores = GtnModel::new(weights, self.adjacency)?.score(self.data.graph, valid.pairs(), run)?;
        pairlink_eval::auc(&scores, valid.labels()).map(Some)
    }
}
