//! The supervised objective: each link against newly sampled negatives, each in one newly sampled context.

use burn::tensor::Tensor;
use pairlink_core::{Model, Result, Run, TrainSet};
use pairlink_graph::{LabelledPairs, NodeId, Pair};
use pairlink_nn::{DeviceWeights, Objective, cross_entropy};
use pairlink_sample::Examples;
use rayon::prelude::*;

use crate::{
    Batch, Batcher, Slice, SliceModel, SliceNetwork, SubgraphSampler,
    batch::{Masking, SUBGRAPHS_PER_CHUNK},
    model::InputConfig,
};

/// More pairs would cost as much as training does, and select the same epoch.
const MAX_VALIDATION_PAIR_COUNT: usize = 8192;

impl Batcher<'_> {
    /// Returns the nodes whose vectors a fine-tuning step needs, and its batch over a table of only those. Contexts are
    /// resampled for each `step`, and each vector and edge is dropped with probability `dropout`.
    ///
    /// # Panics
    /// Panics if a pair has a node that is not in the graph.
    pub fn create_training_batch(
        &self,
        pairs: &[Pair],
        contexts: &SubgraphSampler,
        dropout: f32,
        step: u64,
        run: &Run,
    ) -> (Vec<NodeId>, Batch) {
        let chunks = pairs.par_chunks(SUBGRAPHS_PER_CHUNK).enumerate().map(|(chunk_index, pairs)| {
            let mut batch = Batch::default();
            let mut rng = run.rng("pair contexts", step, chunk_index as u64);
            for &pair in pairs {
                let subgraph = contexts.sample(self.graph, pair, &mut rng);
                self.push(&subgraph, &mut Masking::Dropout(dropout, &mut rng), &mut batch);
            }
            batch
        });
        let (used, batch) = Batch::concatenate(run.install(|| chunks.collect::<Vec<_>>())).compact(&[]);
        (used.nodes().to_vec(), batch)
    }
}

impl SliceNetwork {
    /// Computes the mean binary cross-entropy of `batch`, which holds contexts of pairs (equation 2).
    ///
    /// # Panics
    /// Panics in the same cases as [`compute_logits`](Self::compute_logits), or unless `labels` has one label for each
    /// context.
    pub fn compute_link_loss(&self, vectors: Tensor<2>, batch: &Batch, labels: &[bool]) -> Tensor<1> {
        cross_entropy(self.compute_logits(vectors, batch), labels)
    }
}

pub(crate) struct LinkObjective<'a> {
    batcher: Batcher<'a>,
    input_config: InputConfig,
    dropout: f32,
    examples: Examples,
    valid: Option<LabelledPairs>,
}

impl<'a> LinkObjective<'a> {
    pub fn new(settings: &Slice, input_config: InputConfig, data: &TrainSet<'a>) -> Result<Self> {
        let subsample = |valid: &LabelledPairs| {
            let subsample_label = |label: bool| {
                let pairs =
                    Vec::from_iter(valid.iter().filter(|&(_, pair_label)| pair_label == label).map(|(pair, _)| pair));
                let stride = pairs.len().div_ceil(MAX_VALIDATION_PAIR_COUNT / 2).max(1);
                pairs.into_iter().step_by(stride)
            };
            LabelledPairs::new(subsample_label(true), subsample_label(false))
        };
        let input_config = input_config.bind(data.graph);
        Ok(Self {
            batcher: input_config.create_batcher(data.graph, data.graph.node_count()),
            input_config,
            dropout: settings.dropout,
            examples: Examples::with_negative_count(
                data,
                settings.negatives,
                settings.negatives_per_link,
                settings.batch_size,
            )?,
            valid: data.valid.map(subsample),
        })
    }
}

impl Objective for LinkObjective<'_> {
    type Network = SliceNetwork;
    type Batch = (Batch, Vec<bool>);

    fn steps_per_epoch(&self) -> usize {
        self.examples.steps_per_epoch()
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Self::Batch)> {
        let examples = self.examples.sample_batch(epoch, step, run);
        let step_index = epoch * self.steps_per_epoch() + step;
        let (nodes, batch) = self.batcher.create_training_batch(
            examples.pairs(),
            &self.input_config.contexts,
            self.dropout,
            step_index as u64,
            run,
        );
        Ok((nodes, (batch, examples.labels().to_vec())))
    }

    fn compute_loss(network: &SliceNetwork, vectors: Tensor<2>, (batch, labels): &Self::Batch) -> Tensor<1> {
        network.compute_link_loss(vectors, batch, labels)
    }

    fn validate(&self, weights: DeviceWeights<SliceNetwork>, run: &Run) -> Result<Option<f64>> {
        let Some(valid) = &self.valid else { return Ok(None) };
        let model = SliceModel::new(weights, self.input_config.clone());
        pairlink_eval::auc(&model.score(self.batcher.graph, valid.pairs(), run)?, valid.labels()).map(Some)
    }
}
