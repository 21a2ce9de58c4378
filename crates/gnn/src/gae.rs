//! The graph auto-encoder.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, activation::relu},
};
use pairlink_core::{Error, LabelSupport, Method, ModelReader, Result, Rng, Run, TrainSet, VectorSource, Vectors};
use pairlink_embed::HadamardRegression;
use pairlink_graph::{Graph, NodeId};
use pairlink_nn::{
    DeviceWeights, Objective, Pattern, Weights, check_memory, device, floats, matmul, sample_uniform_vectors,
};
use rand::{RngExt, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use crate::{
    samples::{Sample, SampleLayout, SampledLogits},
    sparse::SparseMatrix,
    training::{TrainingConfig, init_glorot, list_all_rows, scale_gradient},
};

/// GAE (Kipf and Welling, 2016, "Variational Graph Auto-Encoders"), without node features.
///
/// With `Â` the adjacency matrix plus the identity, symmetrically normalised by the square roots of its row sums:
///
/// ```text
/// Z = Â ReLU(Â W₀) W₁
/// loss = mean over links of -ln σ(zᵢ · zⱼ) + mean over all other pairs of -ln σ(-zᵢ · zⱼ)
/// ```
///
/// Both means are sampled, so time and memory are linear in the nodes and edges. Weights, directions and relations are
/// ignored. A node with no edge gets a vector of zeros.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Gae {
    /// The size of each vector.
    pub dim: usize,
    /// The size of the hidden layer. `None` uses twice `dim`, as the paper does.
    pub hidden: Option<usize>,
    /// The number of positives, and of negatives, that are sampled for each node in an epoch.
    pub samples: usize,
    /// The number of full-batch steps.
    pub epochs: usize,
    /// Adam's initial learning rate. It decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for Gae {
    fn default() -> Self {
        Self { dim: 32, hidden: None, samples: 4, epochs: 200, learning_rate: 0.02 }
    }
}

impl Gae {
    fn get_training_config(&self) -> TrainingConfig {
        TrainingConfig { epochs: self.epochs, patience: 1, learning_rate: self.learning_rate }
    }

    fn validate(&self) -> Result<()> {
        Error::check_range("dim", self.dim, 1..=1024)?;
        self.hidden.map_or(Ok(()), |hidden| Error::check_range("hidden", hidden, 1..=2048))?;
        Error::check_range("samples", self.samples, 1..=256)?;
        self.get_training_config().validate()
    }
}

impl VectorSource for Gae {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.validate()?;
        if graph.edge_count() == 0 {
            return Vectors::new(self.dim, vec![0.0; graph.node_count() * self.dim]);
        }
        let hidden = self.hidden.unwrap_or(2 * self.dim);
        let mut rng = run.rng("GAE start", 0, 0);
        // W₀ and its two moments, and the layers' outputs and gradients.
        check_memory(Self::NAME, graph.node_count() * (5 * hidden + 2 * self.dim), run)?;
        let bound = (6.0 / (graph.node_count() + hidden) as f32).sqrt();
        let initial_weights = Weights {
            vectors: sample_uniform_vectors(graph.node_count(), hidden, bound, &mut rng, run)?,
            network: GaeNetwork { output_weight: init_glorot([hidden, self.dim], &mut rng, &device(run)?) },
        };
        let adjacency = run.install(|| device(run).map(|device| build_normalised_adjacency(graph, &device)))?;
        let objective = ReconstructionObjective {
            graph,
            adjacency: adjacency.clone(),
            samples: self.samples,
            step_count: self.epochs,
        };
        // All steps form one epoch of the training loop, since the loop waits for a GPU at the end of each epoch.
        let training = TrainingConfig { epochs: 1, ..self.get_training_config() };
        let DeviceWeights { network, vectors: input_weight } = training.fit("GAE", objective, initial_weights, run)?;
        let mut values = run.install(|| floats(network.forward(input_weight, &adjacency)))?;
        let rows = values.chunks_exact_mut(self.dim).zip(graph.nodes());
        rows.filter(|&(_, node)| graph.degree(node) == 0).for_each(|(row, _)| row.fill(0.0));
        Vectors::new(self.dim, values)
    }
}

impl Method for Gae {
    const NAME: &'static str = "gae";
    const SUMMARY: &'static str = "Node vectors from a graph auto-encoder, scored as those of line are";
    const SCORES_NEW_NODES: bool = false;
    const USES_DEVICE: bool = true;
    const LABELS: LabelSupport = LabelSupport::Learns;

    type Model = HadamardRegression;

    fn fit(&self, data: &TrainSet, run: &Run) -> Result<Self::Model> {
        HadamardRegression::fit(self, data, run)
    }

    fn create_paper_preset() -> Option<Self> {
        Some(Self { dim: 16, learning_rate: 0.01, ..Self::default() })
    }

    fn load(&self, file: &ModelReader, _: &Run) -> Result<Self::Model> {
        self.validate()?;
        HadamardRegression::load(file, self.dim)
    }

    fn vector_source(&self, dim: Option<usize>) -> Option<Box<dyn VectorSource>> {
        Some(Box::new(Self { dim: dim.unwrap_or(self.dim), ..self.clone() }))
    }
}

/// Builds `Â`.
fn build_normalised_adjacency(graph: &Graph, device: &Device) -> SparseMatrix {
    let row = |node| graph.neighbours(node).iter().copied().chain([node]);
    let scales = Vec::from_iter(graph.nodes().map(|node| (graph.degree(node) as f32 + 1.0).sqrt().recip()));
    let scale = |node: NodeId| scales[node.index()];
    let (pattern, weights) = rayon::join(
        || {
            Pattern::new([graph.node_count()], graph.nodes().map(|node| row(node).map(|other| [other.0])))
                .with_transposes()
        },
        || graph.nodes().flat_map(|node| row(node).map(move |other| scale(node) * scale(other))).collect(),
    );
    SparseMatrix::new(pattern, weights, device)
}

#[derive(Module, Debug)]
struct GaeNetwork {
    /// `W₁`, `[hidden, d]`.
    output_weight: Param<Tensor<2>>,
}

impl GaeNetwork {
    /// Computes `Z`, `[nodes, d]`, given `W₀`, `[nodes, hidden]`.
    fn forward(&self, input_weight: Tensor<2>, adjacency: &SparseMatrix) -> Tensor<2> {
        adjacency.matmul(matmul(relu(adjacency.matmul(input_weight)), self.output_weight.val()))
    }
}

struct ReconstructionObjective<'a> {
    graph: &'a Graph,
    adjacency: SparseMatrix,
    samples: usize,
    step_count: usize,
}

impl ReconstructionObjective<'_> {
    fn sample_row(&self, node: NodeId, positives: &mut [Sample], negatives: &mut [Sample], rng: &mut Rng) {
        let graph = self.graph;
        let node_count = self.graph.node_count();
        let samples = self.samples as f32;
        let degree = graph.degree(node) as f32;
        let link_weight = node_count as f32 / graph.adjacent_pair_count() as f32 / samples;
        for sample in positives {
            let Some(&other) = graph.neighbours(node).choose(rng) else { break };
            // Importance weighting: an edge's endpoints sample it with probabilities that sum to 1/degree +
            // 1/neighbour_degree. Dividing by that weights all edges equally, and gives no sample of a hub the weight
            // of all its edges.
            let neighbour_degree = graph.degree(other) as f32;
            *sample =
                Sample { target: other, weight: link_weight * degree * neighbour_degree / (degree + neighbour_degree) };
        }
        let non_edge_fraction =
            1.0 - (node_count + 2 * graph.adjacent_pair_count()) as f32 / (node_count as f32).powi(2);
        for sample in negatives {
            let other = NodeId(rng.random_range(0..node_count as u32));
            if other != node && !graph.linked(node, other) {
                *sample = Sample { target: other, weight: (samples * non_edge_fraction).recip() };
            }
        }
    }
}

impl Objective for ReconstructionObjective<'_> {
    type Network = GaeNetwork;
    type Batch = (SparseMatrix, SampledLogits);

    fn steps_per_epoch(&self) -> usize {
        self.step_count
    }

    fn create_batch(&mut self, _: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let node_count = self.graph.node_count();
        let layout = SampleLayout { positive_count: self.samples, negative_count: self.samples, row_stride: 1 };
        let samples = SampledLogits::sample([node_count; 2], layout, step, run, |node, positives, negatives, rng| {
            self.sample_row(NodeId(node as u32), positives, negatives, rng);
        });
        Ok((list_all_rows(node_count), (self.adjacency.clone(), samples)))
    }

    fn compute_loss(network: &GaeNetwork, input_weight: Tensor<2>, (adjacency, samples): &Self::Batch) -> Tensor<1> {
        let node_count = input_weight.dims()[0];
        let z = network.forward(input_weight, adjacency);
        scale_gradient(samples.compute_losses(samples.compute_dots(z.clone(), z)).sum(), node_count)
    }
}

#[cfg(test)]
mod tests {
    use pairlink_nn::matrix;

    use super::*;

    #[test]
    fn sampled_loss_estimates_full_loss() {
        let graph = Graph::from_edges([("a", "b"), ("a", "c"), ("a", "d"), ("a", "e"), ("d", "e")]).unwrap();
        let run = Run::new(0);
        let z = [1.0f32, -2.0, 0.5, 1.5, 2.0];
        let compute_mean_loss = |is_edge: bool, sign: f32| {
            let pairs = graph.nodes().flat_map(|a| graph.nodes().map(move |b| (a, b)));
            let pairs = Vec::from_iter(pairs.filter(|&(a, b)| a != b && graph.linked(a, b) == is_edge));
            pairs.iter().map(|(a, b)| (sign * z[a.index()] * z[b.index()]).exp().ln_1p()).sum::<f32>()
                / pairs.len() as f32
        };
        let device = device(&run).unwrap();
        let mut objective = ReconstructionObjective {
            graph: &graph,
            adjacency: build_normalised_adjacency(&graph, &device),
            samples: 20_000,
            step_count: 1,
        };
        let z = matrix(z.to_vec(), 1, &device);
        let (_, (_, samples)) = objective.create_batch(0, 0, &run).unwrap();
        let actual: f32 = samples.compute_losses(samples.compute_dots(z.clone(), z)).sum().into_scalar();
        let expected = compute_mean_loss(true, -1.0) + compute_mean_loss(false, 1.0);
        assert!((actual / expected - 1.0).abs() < 0.01, "actual {actual}, expected {expected}");
    }
}
