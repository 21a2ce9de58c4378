//! Watch Your Step: node vectors from random walks, with a learned weight for each distance.

use burn::{
    module::{Module, Param},
    tensor::{Tensor, activation::softmax},
};
use pairlink_core::{
    Error, Method, ModelReader, ModelWriter, Query, Result, Rng, Run, TrainSet, VectorSource, Vectors,
};
use pairlink_graph::{Endpoint, Graph, NodeId, Schema};
use pairlink_nn::{
    DeviceWeights, Objective, Weights, check_memory, device, floats, gather_rows, load_matrix, matrix,
    sample_uniform_vectors, save_matrix,
};
use pairlink_sample::Walker;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    model::{DotModel, Encoder, NodeRelation, split_halves},
    samples::{Sample, SampleLayout, SampledLogits},
    training::{TrainingConfig, list_all_rows, require_edges, scale_gradient},
};

const STEPS_PER_EPOCH: usize = 10;

/// Watch Your Step (Abu-El-Haija et al., 2018, "Watch Your Step: Learning Node Embeddings via Graph Attention").
///
/// Each node's vector is a left half `L` and a right half `R`. With `T` the transition matrix and `A` the adjacency:
///
/// ```text
/// D = Σₖ softmax(q)ₖ Tᵏ
/// loss = β mean(q²) + mean over u of Σᵥ -Dᵤᵥ ln σ(Lᵤ · Rᵥ) - λ/n [Aᵤᵥ = 0] ln σ(-Lᵤ · Rᵥ)
/// ```
///
/// Walks sample the first sum, and uniform negatives the second. The walks follow weights and directions, and ignore
/// relations. A pair's score is `Lᵤ · Rᵥ`, averaged over both orientations unless it is directed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct WatchYourStep {
    /// The size of each vector, both halves together.
    pub dim: usize,
    /// The highest power of `T`.
    pub window: usize,
    /// The number of walks from each node in a step. There are as many uniform negatives as the walks give positives.
    pub walks: usize,
    /// `λ`: the total weight of the negatives relative to that of the walks. The paper's `m` walks for each node make
    /// it `n / m`.
    pub negative_weight: f32,
    /// `β`: the strength of the L2 penalty that keeps the attention uniform.
    pub regularisation: f32,
    /// The maximum number of epochs. An epoch is ten steps, each on all nodes.
    pub epochs: usize,
    /// Training stops after this many epochs without a better validation AUC.
    pub patience: usize,
    /// Adam's initial learning rate. It decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for WatchYourStep {
    fn default() -> Self {
        Self {
            dim: 128,
            window: 5,
            walks: 2,
            negative_weight: 1.0,
            regularisation: 0.1,
            epochs: 15,
            patience: 5,
            learning_rate: 0.03,
        }
    }
}

impl WatchYourStep {
    fn get_training_config(&self) -> TrainingConfig {
        TrainingConfig { epochs: self.epochs, patience: self.patience, learning_rate: self.learning_rate }
    }

    fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 2..=1024)?;
        if !self.dim.is_multiple_of(2) {
            return Err(Error::setting("dim", format!("must be even, to make two halves, but is {}", self.dim)));
        }
        Error::check_range("window", self.window, 1..=32)?;
        Error::check_range("walks", self.walks, 1..=32)?;
        Error::check_range("negative_weight", self.negative_weight, 0.001..=1e6)?;
        Error::check_range("regularisation", self.regularisation, 0.0..=1e6)?;
        self.get_training_config().validate()
    }

    fn train(&self, data: &TrainSet, run: &Run) -> Result<DeviceWeights<Attention>> {
        self.validate()?;
        require_edges(data)?;
        let node_count = data.graph.node_count();
        // The vectors, their two moments and their gradients; and the samples of two steps.
        check_memory(Self::NAME, node_count * (5 * self.dim + 16 * self.walks * self.window), run)?;
        let mut vectors = sample_uniform_vectors(node_count, self.dim, 0.1, &mut run.rng("walk attention", 0, 0), run)?;
        let rows = vectors.values_mut().chunks_exact_mut(self.dim).zip(data.graph.nodes());
        rows.filter(|&(_, node)| data.graph.degree(node) == 0).for_each(|(row, _)| row.fill(0.0));
        let network = Attention { logits: Param::from_tensor(Tensor::zeros([1, self.window], &device(run)?)) };
        let objective = LikelihoodObjective { settings: self, data: *data, walker: Walker::directed(data.graph) };
        self.get_training_config().fit("Watch Your Step", objective, Weights { network, vectors }, run)
    }

    /// Like [`fit`](Method::fit), and also returns the learned attention: one weight for each distance from 1 to
    /// `window`.
    ///
    /// # Errors
    /// Returns an error if a setting is invalid, if `data` has labels or no edges or exceeds memory, or if training
    /// fails or is cancelled.
    pub fn fit_with_attention(&self, data: &TrainSet, run: &Run) -> Result<(DotModel, Vec<f32>)> {
        let DeviceWeights { network: attention, vectors } = self.train(data, run)?;
        Ok((DotModel::new(SplitVectors(vectors)), floats(attention.compute_weights())?))
    }
}

impl Method for WatchYourStep {
    const NAME: &'static str = "watch-your-step";
    const SUMMARY: &'static str = "Watch Your Step: node vectors from walks, with learned attention over distances";
    const SCORES_NEW_NODES: bool = false;
    const USES_DEVICE: bool = true;

    type Model = DotModel;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<DotModel> {
        Ok(self.fit_with_attention(data, run)?.0)
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self { epochs: 1, learning_rate: 0.1, ..Self::default() })
    }

    fn load(&self, file: &ModelReader, run: &Run) -> Result<DotModel> {
        self.validate()?;
        Ok(DotModel::new(SplitVectors(load_matrix(file, "vectors", Some(self.dim), run)?)))
    }

    fn vector_source(&self, dim: Option<usize>) -> Option<Box<dyn VectorSource>> {
        Some(Box::new(Self { dim: dim.unwrap_or(self.dim), ..self.clone() }))
    }
}

impl VectorSource for WatchYourStep {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        Ok(self.train(&TrainSet::new(graph), run)?.to_host()?.vectors)
    }
}

#[derive(Module, Debug)]
struct Attention {
    /// `q`, `[1, window]`.
    logits: Param<Tensor<2>>,
}

impl Attention {
    fn compute_weights(&self) -> Tensor<2> {
        softmax(self.logits.val(), 1)
    }
}

struct LikelihoodObjective<'a> {
    settings: &'a WatchYourStep,
    data: TrainSet<'a>,
    walker: Walker,
}

impl LikelihoodObjective<'_> {
    fn sample_row(&self, node: NodeId, visits: &mut [Sample], negatives: &mut [Sample], rng: &mut Rng) {
        for visits in visits.chunks_exact_mut(self.settings.window) {
            for (visit, other) in visits.iter_mut().zip(self.walker.walk(node, rng).skip(1)) {
                *visit = Sample { target: other, weight: 1.0 };
            }
        }
        let weight = self.settings.negative_weight / negatives.len() as f32;
        for sample in negatives {
            let other = NodeId(rng.random_range(0..self.data.graph.node_count() as u32));
            if !self.walker.can_step(node, other) {
                *sample = Sample { target: other, weight };
            }
        }
    }
}

impl Objective for LikelihoodObjective<'_> {
    type Network = Attention;
    /// The samples, the fraction of the walks that reach each distance, and the settings.
    type Batch = (SampledLogits, Tensor<2>, WatchYourStep);

    fn steps_per_epoch(&self) -> usize {
        STEPS_PER_EPOCH
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let node_count = self.data.graph.node_count();
        let visit_count = self.settings.walks * self.settings.window;
        let layout = SampleLayout { positive_count: visit_count, negative_count: visit_count, row_stride: 2 };
        let step_index = epoch * STEPS_PER_EPOCH + step;
        // In the reshaped table, a node's left half is an even row and its right half the next row.
        let samples =
            SampledLogits::sample([2 * node_count; 2], layout, step_index, run, |node, visits, negatives, rng| {
                self.sample_row(NodeId(node as u32), visits, negatives, rng);
                visits.iter_mut().chain(negatives).for_each(|sample| sample.target.0 = 2 * sample.target.0 + 1);
            });
        let reach_fractions = samples.compute_mean_weights(&device(run)?);
        Ok((list_all_rows(node_count), (samples, reach_fractions, self.settings.clone())))
    }

    fn compute_loss(
        attention: &Attention,
        vectors: Tensor<2>,
        (samples, reach_fractions, settings): &Self::Batch,
    ) -> Tensor<1> {
        let node_count = vectors.dims()[0];
        let visit_count = settings.walks * settings.window;
        let halves = vectors.reshape([2 * node_count, settings.dim / 2]);
        let losses = samples.compute_losses(samples.compute_dots(halves.clone(), halves)); // [1, 2 × visits]
        let apply_attention = |per_distance: Tensor<2>| {
            (per_distance.narrow(1, 0, visit_count).reshape([settings.walks, settings.window])
                * attention.compute_weights())
            .sum()
        };
        // Without dividing by the fraction of walks that reach each distance, attention would move to distances at
        // which walks have ended.
        let positive_loss = apply_attention(losses.clone()) / apply_attention(reach_fractions.clone()).clamp_min(1e-12);
        let penalty = attention.logits.val().square().mean() * settings.regularisation;
        scale_gradient(positive_loss + losses.narrow(1, visit_count, visit_count).sum() + penalty, node_count)
    }

    fn validate(&self, weights: DeviceWeights<Attention>, run: &Run) -> Result<Option<f64>> {
        DotModel::compute_validation_auc(&self.data, run, || Ok(SplitVectors(weights.vectors)))
    }
}

/// `[L ; R]` for each node, `[nodes, d]`.
struct SplitVectors(Tensor<2>);

impl Encoder for SplitVectors {
    fn get_id_counts(&self) -> [usize; 2] {
        [self.0.dims()[0], usize::MAX]
    }

    fn encode_queries(&self, queries: &[Query], schema: &Schema) -> Tensor<2> {
        let [left, right] = split_halves(gather_rows(self.0.clone(), queries.iter().map(|query| query.node.0)));
        let create_weights = |end| {
            let get_weight =
                |query: &Query| if schema.is_directed(query.relation) { f32::from(query.endpoint == end) } else { 0.5 };
            matrix(queries.iter().map(get_weight).collect(), 1, &self.0.device())
        };
        Tensor::cat(vec![right * create_weights(Endpoint::Target), left * create_weights(Endpoint::Source)], 1)
    }

    fn encode_targets(&self, targets: &[NodeRelation]) -> (Tensor<2>, Vec<u32>) {
        (self.0.clone(), targets.iter().map(|(node, _)| node.0).collect())
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        save_matrix(file, "vectors", &self.0)
    }
}
