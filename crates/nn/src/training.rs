//! Adapts a Burn module and a table of node vectors to the shared training loop.

use burn::{module::Module, tensor::Tensor};
use pairlink_core::{EarlyStopping, History, Learner, Result, Run, train};
use pairlink_graph::NodeId;

use crate::{DeviceWeights, LearningRateSchedule, Optimiser, is_gpu, table::EmbeddingTable};

/// The maximum number of steps launched on a GPU before their losses are read. The wait bounds its queue, and detects
/// divergence early.
const MAX_STEPS_PER_SYNC: usize = 64;
/// The losses are read earlier once the pending steps have used this many table rows, so that an interrupt never waits
/// for a long queue.
const MAX_ROWS_PER_SYNC: usize = 1 << 22;

/// A training objective: the batches and the loss of a network.
pub trait Objective: Send {
    /// The network.
    type Network: Module;
    /// The inputs and targets of one step.
    type Batch: Send;

    /// Returns the number of steps in every epoch.
    fn steps_per_epoch(&self) -> usize;

    /// Returns the nodes whose vectors the step needs, sorted and distinct, and its batch. It is called for the steps
    /// in order, on another thread, while the previous step is computed.
    ///
    /// # Errors
    /// An error stops training, and [`fit`] returns it.
    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)>;

    /// For an objective that samples on the GPU: completes the batch there, on the thread that runs the step,
    /// and returns the rows that the step uses instead of the batch's nodes.
    #[cfg(feature = "gpu")]
    fn sample_on_device(_batch: &mut Self::Batch) -> Option<crate::gpu::DeviceRows> {
        None
    }

    /// Computes the mean loss of `batch`, given the `vectors` of its nodes.
    fn compute_loss(network: &Self::Network, vectors: Tensor<2>, batch: &Self::Batch) -> Tensor<1>;

    /// Computes the validation metric, where higher is better, or returns `None` without validation pairs. The weights
    /// must not be retained, since the next step may change them.
    ///
    /// # Errors
    /// An error stops training, and [`fit`] returns it.
    fn validate(&self, _weights: DeviceWeights<Self::Network>, _run: &Run) -> Result<Option<f64>> {
        Ok(None)
    }
}

/// Trains the weights of `optimiser` on `objective` with [`train`], and returns the weights of the best epoch.
///
/// # Errors
/// Returns an error if `objective` or the device fails, if the loss diverges, or if `run` is cancelled.
pub fn fit<O: Objective>(
    stage: &str,
    objective: O,
    optimiser: Optimiser<O::Network>,
    schedule: EarlyStopping,
    run: &Run,
) -> Result<(DeviceWeights<O::Network>, History)> {
    run.install(|| {
        let mut learner = ObjectiveLearner {
            objective,
            optimiser,
            epoch_count: schedule.max_epochs,
            prefetched_batch: None,
            pending_row_count: 0,
        };
        let history = train(stage, &mut learner, schedule, run)?;
        // An interrupt leaves launched steps pending on a GPU.
        learner.optimiser.read_loss_sum()?;
        Ok((learner.optimiser.share_weights(), history))
    })
}

#[cfg_attr(not(feature = "gpu"), expect(unused_mut))]
fn launch_step<O: Objective>(
    optimiser: &mut Optimiser<O::Network>,
    nodes: &[NodeId],
    mut batch: O::Batch,
    learning_rate_scale: f32,
) -> Result<()> {
    #[cfg(feature = "gpu")]
    if let Some(rows) = O::sample_on_device(&mut batch) {
        return optimiser.launch_step_on_device(&rows, learning_rate_scale, |network, vectors| {
            O::compute_loss(network, vectors, &batch)
        });
    }
    optimiser.launch_step(nodes, learning_rate_scale, |network, vectors| O::compute_loss(network, vectors, &batch))
}

struct ObjectiveLearner<O: Objective> {
    objective: O,
    optimiser: Optimiser<O::Network>,
    epoch_count: usize,
    /// The next step's batch, which was created during the previous step.
    prefetched_batch: Option<(Vec<NodeId>, O::Batch)>,
    /// The rows used by the steps whose losses have not been read.
    pending_row_count: usize,
}

impl<O: Objective> Learner for ObjectiveLearner<O> {
    type Snapshot = (O::Network, EmbeddingTable);

    fn steps_per_epoch(&self) -> usize {
        self.objective.steps_per_epoch()
    }

    fn step(&mut self, epoch: usize, step: usize, run: &Run) -> Result<f32> {
        let Self { objective, optimiser, epoch_count, prefetched_batch, pending_row_count } = self;
        let step_count = objective.steps_per_epoch();
        let learning_rate_scale = match optimiser.config.schedule {
            LearningRateSchedule::Constant => 1.0,
            LearningRateSchedule::Linear => {
                1.0 - (epoch as f64 + step as f64 / step_count as f64) / *epoch_count as f64
            }
        };
        let (nodes, batch) = prefetched_batch.take().map_or_else(|| objective.create_batch(epoch, step, run), Ok)?;
        let ends_epoch = step + 1 == step_count;
        let mut next_batch = None;
        let (next_epoch, next_step) = if ends_epoch { (epoch + 1, 0) } else { (epoch, step + 1) };
        // The step stays on this thread, because a GPU orders only the work that one thread launches.
        rayon::in_place_scope(|scope| {
            if next_epoch < *epoch_count {
                scope.spawn(|_| {
                    next_batch =
                        Some(run.check_cancelled().and_then(|()| objective.create_batch(next_epoch, next_step, run)))
                });
            }
            launch_step::<O>(optimiser, &nodes, batch, learning_rate_scale as f32)
        })?;
        *prefetched_batch = next_batch.transpose()?;
        *pending_row_count += nodes.len();
        let needs_sync =
            ends_epoch || (step + 1).is_multiple_of(MAX_STEPS_PER_SYNC) || *pending_row_count >= MAX_ROWS_PER_SYNC;
        if is_gpu(&optimiser.device) && !needs_sync {
            return Ok(0.0);
        }
        *pending_row_count = 0;
        optimiser.read_loss_sum()
    }

    fn validate(&mut self, run: &Run) -> Result<Option<f64>> {
        self.objective.validate(self.optimiser.share_weights(), run)
    }

    fn snapshot(&self) -> Self::Snapshot {
        (self.optimiser.network.clone(), self.optimiser.table.snapshot())
    }

    fn restore(&mut self, snapshot: Self::Snapshot) {
        (self.optimiser.network, self.optimiser.table) = snapshot;
    }
}
