//! Training on batches that a GPU samples itself.

use burn::tensor::Tensor;
use pairlink_core::{Result, Run};
use pairlink_graph::{LabelledPairs, NodeId};
use pairlink_nn::{DeviceWeights, Objective, gpu::DeviceRows};

use super::LinkObjective;
use crate::{ConpiNetwork, DeviceBatch, DeviceSampler, Pooling};

/// [`LinkObjective`], with a sampler on the device.
pub(crate) struct DeviceLinkObjective<'a> {
    pub objective: LinkObjective<'a>,
    pub sampler: &'a DeviceSampler,
}

/// The host's inputs to a step, and later the batch that the device samples from them.
pub(crate) struct DeviceStep<'a> {
    sampler: &'a DeviceSampler,
    pairs: LabelledPairs,
    dropout: f32,
    pooling: Option<Pooling>,
    index: u64,
    run: Run,
    batch: Option<DeviceBatch>,
}

impl<'a> Objective for DeviceLinkObjective<'a> {
    type Network = ConpiNetwork;
    type Batch = DeviceStep<'a>;

    fn steps_per_epoch(&self) -> usize {
        self.objective.steps_per_epoch()
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, DeviceStep<'a>)> {
        let index = (epoch * self.steps_per_epoch() + step) as u64;
        let sampler = self.sampler;
        let LinkObjective { architecture, dropout, ref mut examples, .. } = self.objective;
        let pairs = match sampler.samples_negatives() {
            true => LabelledPairs::new(examples.select_positives(epoch, step, run).iter().copied(), []),
            false => examples.sample_batch(epoch, step, run),
        };
        let pooling = architecture.interaction.get_pooling();
        Ok((Vec::new(), DeviceStep { sampler, pairs, dropout, pooling, index, run: run.clone(), batch: None }))
    }

    fn sample_on_device(step: &mut DeviceStep) -> Option<DeviceRows> {
        let (rows, batch) = step.sampler.sample_training_batch(&step.pairs, step.dropout, step.index, &step.run);
        step.batch = Some(batch);
        Some(rows)
    }

    fn compute_loss(network: &ConpiNetwork, vectors: Tensor<2>, step: &DeviceStep) -> Tensor<1> {
        network.compute_loss_on_device(
            vectors,
            step.batch.as_ref().expect("sample_on_device runs before compute_loss"),
            step.pooling,
        )
    }

    fn validate(&self, weights: DeviceWeights<ConpiNetwork>, run: &Run) -> Result<Option<f64>> {
        self.objective.validate(weights, run)
    }
}
