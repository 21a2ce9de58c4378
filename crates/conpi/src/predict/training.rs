//! Learns equation 1 by a sampled softmax, without a sum over all nodes.
//!
//! Each neighbour competes with a few uniformly sampled negatives. The optimal scores are then the same as under the
//! full softmax.

use burn::{
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor, activation::log_softmax},
};
use pairlink_core::{Error, Result, Rng, Run, Vectors};
use pairlink_graph::{Graph, NodeId};
use pairlink_nn::{Objective, Pattern, UsedRows, linear, matrix, row_dots, sample_uniform_tensor, tanh};
use pairlink_sample::Walker;
use rand::{RngExt, seq::IndexedRandom};

/// One neighbour and its negatives.
const CANDIDATE_COUNT: usize = 16;
const SAMPLES_PER_NODE: usize = 10;
const BATCH_SIZE: usize = 512;
/// The minimum number of steps in an epoch, for small graphs.
const MIN_STEPS_PER_EPOCH: usize = 32;

/// `tanh(x U + b)`.
#[derive(Module, Debug)]
pub(super) struct Encoder {
    layer: Linear,
}

impl Encoder {
    pub fn new(feature_count: usize, dim: usize, rng: &mut Rng, device: &Device) -> Self {
        let weight = sample_uniform_tensor([feature_count, dim], 0.5, rng, device);
        let bias = sample_uniform_tensor([dim], 0.5, rng, device);
        Self { layer: Linear { weight: Param::from_tensor(weight), bias: Some(Param::from_tensor(bias)) } }
    }

    pub fn forward(&self, features: Tensor<2>) -> Tensor<2> {
        tanh(linear(&self.layer, features))
    }
}

pub(super) struct ContextObjective<'a> {
    features: &'a Vectors,
    walker: Walker,
    sources: Vec<NodeId>,
}

impl<'a> ContextObjective<'a> {
    pub fn new(features: &'a Vectors, graph: &Graph) -> Result<Self> {
        let walker = Walker::weighted(graph);
        let sources = Vec::from_iter(graph.nodes().filter(|&node| walker.can_leave(node)));
        if sources.is_empty() {
            return Err(Error::Data("the graph has no edges to learn contexts from".into()));
        }
        Ok(Self { features, walker, sources })
    }
}

impl Objective for ContextObjective<'_> {
    type Network = Encoder;
    /// The features of some nodes, and the candidates of each, of which the first is its neighbour.
    type Batch = (Vec<f32>, Pattern);

    fn steps_per_epoch(&self) -> usize {
        (self.sources.len() * SAMPLES_PER_NODE).div_ceil(BATCH_SIZE).max(MIN_STEPS_PER_EPOCH)
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let mut features = Vec::new();
        let mut candidates = Vec::new();
        let mut rng = run.rng("context prediction", epoch as u64, step as u64);
        let node_count = self.features.node_count();
        for _ in 0..BATCH_SIZE {
            let source = *self.sources.choose(&mut rng).expect("there is a source");
            features.extend_from_slice(self.features.row(source));
            candidates.extend(self.walker.walk(source, &mut rng).nth(1).map(|neighbour| neighbour.0));
            candidates.extend((1..CANDIDATE_COUNT).map(|_| rng.random_range(0..node_count as u32)));
        }
        let used = UsedRows::new(&candidates);
        let local_indices =
            candidates.chunks(CANDIDATE_COUNT).map(|rows| rows.iter().map(|&row| [used.get_local_index(row)]));
        Ok((used.nodes().to_vec(), (features, Pattern::new([used.nodes().len()], local_indices))))
    }

    fn compute_loss(encoder: &Encoder, contexts: Tensor<2>, (features, candidates): &Self::Batch) -> Tensor<1> {
        let encoded = encoder.forward(matrix(features.clone(), features.len() / BATCH_SIZE, &contexts.device()));
        let scores = row_dots(candidates, encoded, contexts).reshape([BATCH_SIZE, CANDIDATE_COUNT]);
        -log_softmax(scores, 1).narrow(1, 0, 1).mean()
    }
}
