//! Context prediction (equation 1): predicts a node's likely neighbours from its features.

mod index;
mod sampler;
mod training;

use burn::tensor::{Tensor, activation::softmax};
use pairlink_core::{EarlyStopping, Error, Result, Run, Vectors};
use pairlink_graph::{Csr, Graph, NodeId};
use pairlink_nn::{
    LearningRateSchedule, Optimiser, OptimiserConfig, Precision, Weights, device, fit, floats, matmul, matrix,
};
use serde::{Deserialize, Serialize};

pub use self::sampler::Predicted;
use self::{
    index::IvfIndex,
    training::{ContextObjective, Encoder},
};

/// The settings for learning `p(c | u) = softmax over c of v_c · tanh(x_u U + b)`, where `x_u` holds the features of
/// node `u`. It is fitted to each neighbour's fraction of a node's total edge weight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ContextPrediction {
    /// The size of `v_c`.
    pub dim: usize,
    /// The number of epochs. An epoch samples ten neighbours for each node that has any.
    pub epochs: usize,
    /// Adam's initial learning rate. It decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for ContextPrediction {
    fn default() -> Self {
        Self { dim: 64, epochs: 4, learning_rate: 0.02 }
    }
}

impl ContextPrediction {
    pub(crate) fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        Error::check_range("epochs", self.epochs, 1..=1_000_000)?;
        Error::check_range("learning_rate", self.learning_rate, 1e-6..=1.0)
    }

    /// Fits a predictor to the edges of `graph`, given `features` of any size and in any units.
    ///
    /// # Errors
    /// Returns an error if a setting is out of range, if `features` does not have one finite vector for each node, if
    /// `graph` has no edges, or if training fails or is cancelled.
    pub fn fit(&self, mut features: Vectors, graph: &Graph, run: &Run) -> Result<ContextPredictor> {
        self.validate()?;
        if features.node_count() != graph.node_count() || !features.values().iter().all(|value| value.is_finite()) {
            return Err(Error::Data("features must have one row of finite values for each node".into()));
        }
        scale_features(&mut features);
        let objective = ContextObjective::new(&features, graph)?;
        let device = device(run)?;
        let network = Encoder::new(features.dim(), self.dim, &mut run.rng("context prediction start", 0, 0), &device);
        let weights = Weights { network, vectors: Vectors::new(self.dim, vec![0.0; graph.node_count() * self.dim])? };
        let learning_rate = self.learning_rate;
        let optimiser_config = OptimiserConfig {
            network_learning_rate: learning_rate,
            vector_learning_rate: Some(learning_rate),
            schedule: LearningRateSchedule::Linear,
            max_gradient_norm: None,
            precision: Precision::F32,
        };
        let optimiser = Optimiser::new(weights, optimiser_config, run)?;
        let schedule = EarlyStopping { max_epochs: self.epochs, patience: 0 };
        let Weights { network, vectors } =
            fit("Context prediction", objective, optimiser, schedule, run)?.0.to_host()?;
        let encoded = run.install(|| network.forward(matrix(features.values().to_vec(), features.dim(), &device)));
        Ok(ContextPredictor { encoded: Vectors::new(self.dim, floats(encoded)?)?, contexts: vectors })
    }
}

/// Applies max-abs scaling to each feature, and then scales all so that a node's vector has a length of about one.
/// Zeros stay zeros.
fn scale_features(features: &mut Vectors) {
    let dim = features.dim();
    let node_count = features.node_count();
    let mut maxima = vec![f32::MIN_POSITIVE; dim];
    for row in features.values().chunks_exact(dim) {
        maxima.iter_mut().zip(row).for_each(|(maximum, value)| *maximum = maximum.max(value.abs()));
    }
    features.values_mut().iter_mut().zip(maxima.iter().cycle()).for_each(|(value, maximum)| *value /= maximum);
    let squares: f64 = features.values().iter().map(|&value| f64::from(value * value)).sum();
    let length = (squares.max(1.0) / node_count as f64).sqrt() as f32;
    features.values_mut().iter_mut().for_each(|value| *value /= length);
}

/// A fitted [`ContextPrediction`].
#[derive(Clone, Debug)]
pub struct ContextPredictor {
    /// `tanh(x_u U + b)` for each node.
    encoded: Vectors,
    /// `v_c` for each node.
    contexts: Vectors,
}

impl ContextPredictor {
    fn encode_queries(&self, nodes: &[NodeId], run: &Run) -> Result<Tensor<2>> {
        if let Some(node) = nodes.iter().find(|node| node.index() >= self.encoded.node_count()) {
            return Err(Error::Data(format!("node index {} has no features", node.0)));
        }
        let rows = nodes.iter().flat_map(|&node| self.encoded.row(node));
        Ok(matrix(rows.copied().collect(), self.encoded.dim(), &device(run)?))
    }

    /// Computes `p(c | node)` for every node `c`.
    ///
    /// # Errors
    /// Returns an error if `node` has no features, or if the device fails.
    pub fn compute_probabilities(&self, node: NodeId, run: &Run) -> Result<Vec<f32>> {
        let query = self.encode_queries(&[node], run)?;
        let contexts = matrix(self.contexts.values().to_vec(), self.contexts.dim(), &query.device());
        floats(run.install(|| softmax(matmul(contexts, query.transpose()).transpose(), 1)))
    }

    /// Returns, for each of `nodes`, its `count` most probable contexts other than itself, in descending order.
    ///
    /// The search is exact on up to 2,000 nodes. Beyond that it probes the most probable clusters of contexts, so that
    /// among `n` nodes each query takes time `√n`, after `n √n` to build the clusters.
    ///
    /// # Errors
    /// Returns an error if one of `nodes` has no features, if the device fails, or if `run` is cancelled.
    pub fn predict_top_contexts(&self, nodes: &[NodeId], count: usize, run: &Run) -> Result<Csr<NodeId>> {
        let index = IvfIndex::new(&self.contexts, run)?;
        let results = index.search(nodes, |nodes| self.encode_queries(nodes, run), count.saturating_add(1), run)?;
        let others = nodes
            .iter()
            .zip(results)
            .map(|(&node, ranking)| ranking.into_iter().filter(move |&candidate| candidate != node));
        Ok(others.map(|others| others.take(count)).collect())
    }
}
