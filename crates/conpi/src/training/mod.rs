//! The link prediction objective: each positive against one newly sampled negative.

#[cfg(feature = "gpu")]
mod on_device;

use burn::tensor::Tensor;
use pairlink_core::{Model, Result, Run, TrainSet};
use pairlink_graph::NodeId;
use pairlink_nn::{DeviceWeights, Objective, Precision};
use pairlink_sample::Examples;

#[cfg(feature = "gpu")]
pub(crate) use self::on_device::DeviceLinkObjective;
use crate::{Batch, ConpiArchitecture, ConpiModel, ConpiNetwork, Interaction};

pub(crate) struct LinkObjective<'a> {
    pub data: TrainSet<'a>,
    pub architecture: &'a ConpiArchitecture,
    pub dropout: f32,
    pub precision: Precision,
    pub examples: Examples,
}

impl<'a> Objective for LinkObjective<'a> {
    type Network = ConpiNetwork;
    type Batch = (Batch, &'a Interaction, Vec<bool>);

    fn steps_per_epoch(&self) -> usize {
        self.examples.steps_per_epoch()
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let examples = self.examples.sample_batch(epoch, step, run);
        let batcher = self.architecture.create_batcher(self.data.graph, self.data.graph.node_count());
        let step_index = (epoch * self.steps_per_epoch() + step) as u64;
        let (nodes, batch) = batcher.create_training_batch(examples.pairs(), self.dropout, step_index, run).compact();
        Ok((nodes, (batch, &self.architecture.interaction, examples.labels().to_vec())))
    }

    fn compute_loss(
        network: &ConpiNetwork,
        vectors: Tensor<2>,
        (batch, interaction, labels): &Self::Batch,
    ) -> Tensor<1> {
        network.compute_loss(vectors, batch, interaction, labels)
    }

    fn validate(&self, weights: DeviceWeights<ConpiNetwork>, run: &Run) -> Result<Option<f64>> {
        let Some(valid) = self.data.valid else { return Ok(None) };
        let model = ConpiModel::new(weights, self.architecture.clone(), run).with_precision(self.precision);
        pairlink_eval::auc(&model.score(self.data.graph, valid.pairs(), run)?, valid.labels()).map(Some)
    }
}
