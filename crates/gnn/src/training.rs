//! What the methods share in training.

use burn::{
    module::Param,
    tensor::{Device, Tensor},
};
use pairlink_core::{EarlyStopping, Error, Result, Rng, Run, TrainSet};
use pairlink_graph::{NodeId, Pair};
use pairlink_nn::{
    DeviceWeights, LearningRateSchedule, Objective, Optimiser, OptimiserConfig, Precision, Weights,
    sample_uniform_tensor,
};

/// The settings of Adam with a learning rate that decays linearly to zero.
#[derive(Clone, Copy)]
pub(crate) struct TrainingConfig {
    pub epochs: usize,
    pub patience: usize,
    pub learning_rate: f32,
}

impl TrainingConfig {
    pub fn validate(self) -> Result<()> {
        Error::check_range("epochs", self.epochs, 1..=1_000_000)?;
        Error::check_range("patience", self.patience, 1..=1_000_000)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=1.0)
    }

    pub fn fit<O: Objective>(
        self,
        stage: &str,
        objective: O,
        initial_weights: Weights<O::Network>,
        run: &Run,
    ) -> Result<DeviceWeights<O::Network>> {
        let Self { epochs, patience, learning_rate } = self;
        let config = OptimiserConfig {
            network_learning_rate: learning_rate,
            vector_learning_rate: Some(learning_rate),
            schedule: LearningRateSchedule::Linear,
            max_gradient_norm: None,
            precision: Precision::F32,
        };
        let optimiser = Optimiser::new(initial_weights, config, run)?;
        Ok(pairlink_nn::fit(stage, objective, optimiser, EarlyStopping { max_epochs: epochs, patience }, run)?.0)
    }
}

/// Returns the value of `mean`, a mean over `count` items, with the gradient of their sum. The gradient of the mean
/// would fall below Adam's epsilon for the vectors of a large graph, which would stop their updates.
pub(crate) fn scale_gradient(mean: Tensor<1>, count: usize) -> Tensor<1> {
    let value = mean.clone().detach();
    (mean - value.clone()) * count as f32 + value
}

/// Returns the training edges of `data`, or an error if it has labels or no edges.
pub(crate) fn require_edges(data: &TrainSet) -> Result<Vec<Pair>> {
    if data.labels.is_some() {
        return Err(Error::Unsupported(
            "this method learns edges and cannot learn labels; choose another method".into(),
        ));
    }
    let positives = data.positives();
    if positives.is_empty() { Err(Error::Data("the graph has no edges to learn from".into())) } else { Ok(positives) }
}

/// Returns batch number `step` of `items`, which are split into `step_count` nearly equal batches.
pub(crate) fn select_batch<T>(items: &[T], step: usize, step_count: usize) -> &[T] {
    &items[step * items.len() / step_count..(step + 1) * items.len() / step_count]
}

/// Returns every row of a table of `count` rows, since a step of these methods reads the whole graph.
pub(crate) fn list_all_rows(count: usize) -> Vec<NodeId> {
    (0..count as u32).map(NodeId).collect()
}

/// Creates a weight matrix by Glorot initialisation.
pub(crate) fn init_glorot(shape: [usize; 2], rng: &mut Rng, device: &Device) -> Param<Tensor<2>> {
    Param::from_tensor(sample_uniform_tensor(shape, (6.0 / (shape[0] + shape[1]) as f32).sqrt(), rng, device))
}
