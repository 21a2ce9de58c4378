//! Adam on a Burn module and a table of node vectors.

use std::fmt;

use burn::{
    module::{Module, ModuleVisitor, Param},
    optim::{GradientsParams, ModuleOptimizer},
    tensor::{Device, Tensor},
};
use pairlink_core::{Result, Run};
use pairlink_graph::NodeId;
use serde::{Deserialize, Serialize};

use crate::{
    DeviceWeights, Precision, Weights, adam::FusedAdam, clipping::clip_global_norm, device, floats,
    table::EmbeddingTable,
};

/// The schedule of the learning rates during training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LearningRateSchedule {
    /// The learning rates are constant.
    #[serde(rename = "none")]
    Constant,
    /// The learning rates decay linearly, to zero at the end of the last epoch.
    Linear,
}

/// The configuration of an [`Optimiser`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct OptimiserConfig {
    /// The network's learning rate.
    pub network_learning_rate: f32,
    /// The node vectors' learning rate, or `None` to freeze them.
    pub vector_learning_rate: Option<f32>,
    /// The schedule of both learning rates in [`fit`](crate::fit).
    pub schedule: LearningRateSchedule,
    /// The limit on the global norm of all gradients of a step, or `None` for no clipping.
    pub max_gradient_norm: Option<f32>,
    /// The precision of the matrix products of each step.
    pub precision: Precision,
}

/// Adam on a network and on the rows of the node vectors that each step uses. On a GPU, the vectors and all of Adam's
/// moments stay there.
pub struct Optimiser<M> {
    pub(crate) network: M,
    pub(crate) table: EmbeddingTable,
    pub(crate) config: OptimiserConfig,
    pub(crate) device: Device,
    network_optimiser: NetworkOptimiser,
    /// The sum of the losses that have not been read yet.
    pending_loss: Option<Tensor<1>>,
    run: Run,
}

impl<M> fmt::Debug for Optimiser<M> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Optimiser")
            .field("config", &self.config)
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}

impl<M: Module> Optimiser<M> {
    /// Creates an optimiser that starts from `weights`, whose network must be on the device of `run`.
    ///
    /// # Errors
    /// Returns an error if the device is unavailable, or if the vectors exceed its maximum buffer size.
    pub fn new(weights: Weights<M>, config: OptimiserConfig, run: &Run) -> Result<Self> {
        let device = device(run)?;
        let network_optimiser = NetworkOptimiser::new(&device);
        Ok(Self {
            network: weights.network.train(),
            table: run.install(|| EmbeddingTable::new(weights.vectors, &device))?,
            config,
            device,
            network_optimiser,
            pending_loss: None,
            run: run.clone(),
        })
    }

    /// Runs one step at `learning_rate_scale` times the learning rates, and returns the loss. `compute_loss` receives
    /// the network and the vectors of `nodes`, `[nodes, d]`. Call it inside [`Run::install`].
    ///
    /// # Errors
    /// Returns an error if the device fails, or if the run is cancelled during the step, which leaves the weights
    /// unchanged.
    ///
    /// # Panics
    /// Panics unless `nodes` are sorted and distinct, and all have vectors.
    pub fn step(
        &mut self,
        nodes: &[NodeId],
        learning_rate_scale: f32,
        compute_loss: impl FnOnce(&M, Tensor<2>) -> Tensor<1>,
    ) -> Result<f32> {
        self.launch_step(nodes, learning_rate_scale, compute_loss)?;
        self.read_loss_sum()
    }

    /// Like [`step`](Self::step), but does not wait for a GPU. Call [`read_loss_sum`](Self::read_loss_sum)
    /// periodically, and before the optimiser moves to another thread, whose work a GPU would not order after this
    /// thread's.
    ///
    /// # Errors
    /// Returns an error in the same cases as `step`, except that a GPU reports failures when the loss is read.
    ///
    /// # Panics
    /// Panics in the same cases as `step`.
    pub fn launch_step(
        &mut self,
        nodes: &[NodeId],
        learning_rate_scale: f32,
        compute_loss: impl FnOnce(&M, Tensor<2>) -> Tensor<1>,
    ) -> Result<()> {
        assert!(nodes.is_sorted_by(|a, b| a < b), "nodes must be sorted and distinct");
        // Burn cannot multiply a matrix that has no rows.
        let nodes = if nodes.is_empty() { &[NodeId(0)] } else { nodes };
        let vectors = self.table.gather(nodes, &self.device);
        self.launch_gathered_step(vectors, nodes, learning_rate_scale, compute_loss, floats)
    }

    /// Like [`launch_step`](Self::launch_step), for `rows` that were selected on the optimiser's GPU.
    ///
    /// # Errors
    /// Returns an error in the same cases as `launch_step`.
    ///
    /// # Panics
    /// Panics if the optimiser is on the CPU, or if `rows` were selected for a table of another size.
    #[cfg(feature = "gpu")]
    pub fn launch_step_on_device(
        &mut self,
        rows: &crate::gpu::DeviceRows,
        learning_rate_scale: f32,
        compute_loss: impl FnOnce(&M, Tensor<2>) -> Tensor<1>,
    ) -> Result<()> {
        // A gradient sink receives the used rows sorted by node, as it does from `launch_step`.
        let read_gradient = |gradient: Tensor<2>| {
            let dim = gradient.dims()[1];
            let values = floats(gradient)?;
            let mut used_rows = Vec::from_iter(rows.download()?.into_iter().zip(values.chunks(dim)));
            used_rows.retain(|(node, _)| node.is_some());
            used_rows.sort_by_key(|&(node, _)| node);
            Ok(used_rows.into_iter().flat_map(|(_, row)| row).copied().collect())
        };
        let vectors = self.table.gather_on_device(rows);
        self.launch_gathered_step(vectors, &[], learning_rate_scale, compute_loss, read_gradient)
    }

    /// Launches one step on the most recently gathered `vectors`. A table on the CPU needs their `nodes`.
    fn launch_gathered_step(
        &mut self,
        vectors: Tensor<2>,
        nodes: &[NodeId],
        learning_rate_scale: f32,
        compute_loss: impl FnOnce(&M, Tensor<2>) -> Tensor<1>,
        read_vector_gradient: impl Fn(Tensor<2>) -> Result<Vec<f32>>,
    ) -> Result<()> {
        let rows = vectors.autodiff().set_require_grad(self.config.vector_learning_rate.is_some());
        let loss = self.config.precision.scope(|| compute_loss(&self.network, rows.clone()));
        // A full-batch step on a large graph takes seconds.
        self.run.check_cancelled()?;
        let mut gradients = loss.backward();
        self.run.check_cancelled()?;
        let mut vector_update = self
            .config
            .vector_learning_rate
            .and_then(|learning_rate| Some((rows.grad_remove(&mut gradients)?, learning_rate)));
        // `rows` may share the table's memory, which the update would then have to copy.
        drop(rows);
        let mut gradients = GradientsParams::from_grads(gradients, &self.network);
        if let Some(max_norm) = self.config.max_gradient_norm {
            let vector_gradient = vector_update.as_mut().map(|(gradient, _)| gradient);
            clip_global_norm(&self.network, &mut gradients, vector_gradient, max_norm);
        }
        if let Some(sink) = self.run.gradient_sink() {
            let mut reader = GradientReader { gradients: &gradients, values: Vec::new() };
            self.network.visit(&mut reader);
            let vector_gradients = vector_update.iter().map(|(gradient, _)| read_vector_gradient(gradient.clone()));
            sink(reader.values.into_iter().chain(vector_gradients).collect::<Result<_>>()?);
        }
        if let Some((gradient, learning_rate)) = vector_update {
            self.table.step(nodes, gradient, learning_rate_scale * learning_rate)?;
        }
        self.network = self.network_optimiser.step(
            learning_rate_scale * self.config.network_learning_rate,
            self.network.clone(),
            gradients,
        );
        self.pending_loss = Some(self.pending_loss.take().into_iter().fold(loss.inner(), Tensor::add));
        Ok(())
    }

    /// Waits for the steps launched since the last call, and returns the sum of their losses.
    ///
    /// # Errors
    /// Returns an error if one of those steps failed on the device.
    pub fn read_loss_sum(&mut self) -> Result<f32> {
        self.pending_loss.take().map_or(Ok(0.0), |sum| Ok(floats(sum)?[0]))
    }

    /// Returns a copy of the current weights, without gradient tracking.
    pub fn copy_weights(&self) -> DeviceWeights<M> {
        Weights { network: self.network.valid(), vectors: self.table.snapshot().to_tensor() }
    }

    /// Returns the current weights without copying them, so the next step may change them.
    pub(crate) fn share_weights(&self) -> DeviceWeights<M> {
        Weights { network: self.network.valid(), vectors: self.table.to_tensor() }
    }
}

/// Adam for the network's tensors, on the device that holds them.
enum NetworkOptimiser {
    Host(ModuleOptimizer),
    #[cfg(feature = "gpu")]
    Device(crate::gpu::NetworkAdam),
}

impl NetworkOptimiser {
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    fn new(device: &Device) -> Self {
        #[cfg(feature = "gpu")]
        if crate::is_gpu(device) {
            return Self::Device(crate::gpu::NetworkAdam::default());
        }
        Self::Host(FusedAdam.into())
    }

    fn step<M: Module>(&mut self, learning_rate: f32, network: M, gradients: GradientsParams) -> M {
        match self {
            Self::Host(adam) => adam.step(f64::from(learning_rate), network, gradients),
            #[cfg(feature = "gpu")]
            Self::Device(adam) => adam.step(learning_rate, network, gradients),
        }
    }
}

/// Reads the gradient of each of a module's tensors that has one.
struct GradientReader<'a> {
    gradients: &'a GradientsParams,
    values: Vec<Result<Vec<f32>>>,
}

impl ModuleVisitor for GradientReader<'_> {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        self.values.extend(self.gradients.get::<D>(param.id).map(floats));
    }
}
