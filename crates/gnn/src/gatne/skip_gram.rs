//! GATNE-T's training objective: skip-gram with negative sampling, on walks within each relation.

use std::sync::Arc;

use burn::tensor::Tensor;
use pairlink_core::{Result, Rng, Run, TrainSet};
use pairlink_graph::NodeId;
use pairlink_nn::{DeviceWeights, Objective};
use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};

use super::{
    GatneT,
    encoder::GatneEncoder,
    layer_graph::LayerGraph,
    network::{MixerInputs, Network},
};
use crate::{
    model::{DotModel, NodeRelation},
    negatives::NegativeDistribution,
    samples::{Sample, SampleLayout, SampledLogits},
    sparse::SparseMatrix,
    training::{list_all_rows, scale_gradient, select_batch},
};

/// Each step updates all the tables, so an epoch has only this many, or more if [`MAX_TERMS_PER_STEP`] requires it.
const MIN_STEPS_PER_EPOCH: usize = 4;
/// The maximum number of samples and attended rows in a step, or [`TERMS_PER_NODE`] for each node if that is more. With
/// a fixed number, both the step count and the cost of a step would grow with the graph.
const MAX_TERMS_PER_STEP: usize = 1 << 22;
const TERMS_PER_NODE: usize = 40;

pub(super) struct SkipGramObjective<'a> {
    settings: &'a GatneT,
    data: TrainSet<'a>,
    layer_graph: &'a LayerGraph,
    /// The vertices that have neighbours, in the order of the current epoch.
    starts: Vec<u32>,
    step_count: usize,
    layout: SampleLayout,
    negative_distribution: &'a NegativeDistribution,
}

pub(super) struct Batch {
    mean_aggregator: SparseMatrix,
    offsets: Arc<[u32]>,
    sources: Vec<NodeRelation>,
    samples: SampledLogits,
}

impl<'a> SkipGramObjective<'a> {
    pub fn new(
        settings: &'a GatneT,
        data: &TrainSet<'a>,
        layer_graph: &'a LayerGraph,
        negative_distribution: &'a NegativeDistribution,
    ) -> Self {
        let starts = Vec::from_iter(
            (0..)
                .zip(layer_graph.neighbours.iter())
                .filter(|(_, neighbours)| !neighbours.is_empty())
                .map(|(vertex, _)| vertex),
        );
        let positive_count = settings.contexts * settings.window;
        let layout =
            SampleLayout { positive_count, negative_count: positive_count * settings.negatives, row_stride: 1 };
        let attention_term_count: usize =
            layer_graph.relations_by_node.iter().map(|vertices| vertices.len().pow(2)).sum();
        let term_count = attention_term_count * settings.edge_dim + starts.len() * layout.get_row_length();
        let step_count = term_count
            .div_ceil(MAX_TERMS_PER_STEP.max(TERMS_PER_NODE * layer_graph.relations_by_node.len()))
            .max(MIN_STEPS_PER_EPOCH)
            .min(starts.len());
        Self { settings, data: *data, layer_graph, starts, step_count, layout, negative_distribution }
    }

    /// Returns, for each table row, the bias that is optimal for uninformative sources: the log-odds that the row is a
    /// walk's context rather than a negative.
    pub fn compute_prior_biases(&self) -> Vec<f32> {
        let graph = self.data.graph;
        let total = (2 * graph.adjacent_pair_count() + graph.node_count()) as f32 * self.settings.negatives as f32;
        let log_odds = graph.nodes().map(|node| {
            ((graph.degree(node) + 1) as f32 / total / self.negative_distribution.get_probability(node)).ln()
        });
        graph.nodes().map(|_| 0.0).chain(log_odds).collect()
    }

    fn sample_neighbour(&self, vertex: u32, rng: &mut Rng) -> u32 {
        *self.layer_graph.neighbours.row(vertex as usize).choose(rng).expect("every vertex on a walk has a neighbour")
    }

    fn sample_row(&self, source: u32, visits: &mut [Sample], negatives: &mut [Sample], rng: &mut Rng) {
        let node_count = self.data.graph.node_count() as u32;
        let weight = (visits.len() as f32).recip();
        let context = |node: NodeId| Sample { target: NodeId(node_count + node.0), weight };
        for visits in visits.chunks_exact_mut(self.settings.window) {
            let mut vertex = source;
            for visit in visits {
                vertex = self.sample_neighbour(vertex, rng);
                *visit = context(self.layer_graph.get_vertices()[vertex as usize].0);
            }
        }
        negatives.fill_with(|| context(self.negative_distribution.sample(rng)));
    }
}

impl Objective for SkipGramObjective<'_> {
    type Network = Network;
    type Batch = Batch;

    fn steps_per_epoch(&self) -> usize {
        self.step_count
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Batch)> {
        let mut rng = run.rng("GATNE-T sources", epoch as u64, step as u64);
        if step == 0 {
            self.starts.shuffle(&mut rng);
        }
        // Any node of a walk may be a source, so a node is a source in proportion to its visits.
        let sample_source = |&start| {
            (0..rng.random_range(0..self.settings.walk_length))
                .fold(start, |vertex, _| self.sample_neighbour(vertex, &mut rng))
        };
        let sources = Vec::from_iter(select_batch(&self.starts, step, self.step_count).iter().map(sample_source));
        let row_count = 2 * self.data.graph.node_count();
        let step_index = epoch * self.step_count + step;
        let samples = SampledLogits::sample(
            [sources.len(), row_count],
            self.layout,
            step_index,
            run,
            |row_index, visits, negatives, rng| {
                self.sample_row(sources[row_index], visits, negatives, rng);
            },
        );
        let sources = sources.iter().map(|&vertex| self.layer_graph.get_vertices()[vertex as usize]).collect();
        let batch = Batch {
            mean_aggregator: self.layer_graph.mean_aggregator.clone(),
            offsets: self.layer_graph.offsets.clone(),
            sources,
            samples,
        };
        Ok((list_all_rows(row_count), batch))
    }

    fn compute_loss(network: &Network, vectors: Tensor<2>, batch: &Batch) -> Tensor<1> {
        let inputs = MixerInputs {
            base: vectors.clone(),
            pooled: batch.mean_aggregator.matmul(network.edges.val()),
            offsets: &batch.offsets,
        };
        let sources = network.mixer.forward(inputs, &batch.sources);
        let biases =
            batch.samples.compute_dots(Tensor::ones([batch.sources.len(), 1], &vectors.device()), network.biases.val());
        scale_gradient(
            batch.samples.compute_losses(batch.samples.compute_dots(sources, vectors) + biases).sum(),
            batch.sources.len(),
        )
    }

    fn validate(&self, weights: DeviceWeights<Network>, run: &Run) -> Result<Option<f64>> {
        DotModel::compute_validation_auc(&self.data, run, || {
            Ok(GatneEncoder::new(self.settings, weights, self.layer_graph, self.negative_distribution))
        })
    }
}
