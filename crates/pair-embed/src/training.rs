//! Negative sampling for pairs (equation 11).
//!
//! One table holds both of the paper's matrices: each node's vector as part of a pair, and after all of those, each
//! node's vector as a context.

use burn::tensor::Tensor;
use pairlink_core::{Error, Result, Rng, Run};
use pairlink_graph::{Csr, Graph, NodeId};
use pairlink_nn::{Objective, Pattern, UsedRows, logistic_losses, matrix, row_dots};
use pairlink_numeric::NoiseDistribution;
use rand::RngExt;

use crate::{Pretraining, network::PairNetwork, windows::Windows};

/// Batches shrink, down to one walk each, to give an epoch this many steps.
const MIN_STEPS_PER_EPOCH: usize = 64;

pub(crate) struct PairObjective<'a> {
    settings: &'a Pretraining,
    windows: Windows<'a>,
    /// Samples negatives in proportion to degree to the power ¾.
    negative_distribution: NoiseDistribution,
    first_context_row: u32,
}

/// Positive and corrupted pairs, each with the contexts that it is scored against.
#[derive(Default)]
struct Samples {
    pairs: Vec<[u32; 2]>,
    contexts: Csr<u32>,
    /// For each context, 1 for a positive and -1 for a negative.
    signs: Vec<f32>,
}

/// [`Samples`] over a table that holds only their rows.
pub(crate) struct Batch {
    pairs: Vec<[u32; 2]>,
    contexts: Pattern,
    signs: Vec<f32>,
}

impl<'a> PairObjective<'a> {
    pub fn new(settings: &'a Pretraining, graph: &Graph, run: &Run) -> Result<Self> {
        let windows = Windows::new(settings, graph, run)?;
        let degrees = graph.nodes().map(|node| graph.degree(node) as f64);
        let negative_distribution = NoiseDistribution::from_frequencies(degrees)
            .ok_or_else(|| Error::Data("cannot sample negatives from a graph without edges".into()))?;
        Ok(Self { settings, windows, negative_distribution, first_context_row: graph.node_count() as u32 })
    }

    /// Adds a pair and its negatives. A corrupted pair is scored against all the positive pair's contexts, since the
    /// network costs far more than a dot product.
    fn add_samples(&self, [u, v]: [NodeId; 2], contexts: &[NodeId], rng: &mut Rng, samples: &mut Samples) {
        let mut sample_negative = || rng.sample(&self.negative_distribution) as u32;
        let positive_contexts = || contexts.iter().map(|node| self.first_context_row + node.0);
        let negative_contexts =
            (0..contexts.len() * self.settings.context_negatives).map(|_| self.first_context_row + sample_negative());
        samples.pairs.push([u.0, v.0]);
        samples.contexts.push(positive_contexts().chain(negative_contexts));
        samples.signs.extend(contexts.iter().map(|_| 1.0));
        for index in 0..self.settings.left_negatives + self.settings.right_negatives {
            samples.pairs.push(if index < self.settings.left_negatives {
                [sample_negative(), v.0]
            } else {
                [u.0, sample_negative()]
            });
            samples.contexts.push(positive_contexts());
        }
        samples.signs.resize(samples.contexts.items().len(), -1.0);
    }
}

impl Objective for PairObjective<'_> {
    type Network = PairNetwork;
    type Batch = Batch;

    fn steps_per_epoch(&self) -> usize {
        let walk_count = self.windows.walk_count();
        let pairs_per_walk = self.settings.walk_length - 1;
        (walk_count * pairs_per_walk).div_ceil(self.settings.batch_size).max(MIN_STEPS_PER_EPOCH).min(walk_count)
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Batch)> {
        let [first_walk, end_walk] =
            [step, step + 1].map(|step| step * self.windows.walk_count() / self.steps_per_epoch());
        let mut samples = Samples::default();
        let mut rng = run.rng("pair windows", epoch as u64, step as u64);
        for walk in first_walk..end_walk {
            self.windows.visit_windows(walk, &mut rng, |pair, contexts, rng| {
                self.add_samples(pair, contexts, rng, &mut samples)
            });
        }
        let Samples { pairs, contexts, signs } = samples;
        let used = UsedRows::new(&[pairs.as_flattened(), contexts.items()].concat());
        let pairs = pairs.into_iter().map(|pair| pair.map(|row| used.get_local_index(row))).collect();
        let local_indices = contexts.iter().map(|rows| rows.iter().map(|&row| [used.get_local_index(row)]));
        let contexts = Pattern::new([used.nodes().len()], local_indices).with_transposes();
        Ok((used.nodes().to_vec(), Batch { pairs, contexts, signs }))
    }

    fn compute_loss(network: &PairNetwork, vectors: Tensor<2>, batch: &Batch) -> Tensor<1> {
        let signs = matrix(batch.signs.clone(), 1, &vectors.device());
        let logits = row_dots(&batch.contexts, network.forward(vectors.clone(), &batch.pairs), vectors);
        logistic_losses(logits, signs).reshape([1])
    }
}
