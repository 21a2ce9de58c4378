//! The self-supervised objective: masked node prediction.

use burn::tensor::Tensor;
use pairlink_core::{Result, Run};
use pairlink_graph::NodeId;
use pairlink_nn::{Activation, Objective, Pattern, UsedRows, apply_dense, gather_rows, log_sum_exp, matrix, row_dots};
use pairlink_sample::ContextSampler;
use rand::{
    RngExt,
    seq::{SliceRandom, index},
};
use rayon::prelude::*;

use crate::{
    Batch, Batcher, Slice, SliceNetwork, Subgraph,
    batch::{Masking, SUBGRAPHS_PER_CHUNK},
};

/// Subgraphs whose first node is masked, and the candidates among which it is predicted.
#[derive(Clone, Debug)]
pub struct MaskedBatch {
    batch: Batch,
    /// Rows of the table of vectors.
    candidates: Vec<u32>,
    /// The offset that is added to each candidate's logit.
    offsets: Vec<f32>,
    /// Each masked node's index among the candidates.
    targets: Vec<u32>,
}

impl Batcher<'_> {
    /// Returns the nodes whose vectors a pretraining step needs, and its batch over a table of only those.
    ///
    /// The candidates are the masked nodes and `sample_count` others, or every node if there are no more than that.
    /// Sampled nodes are importance weighted, so the estimate of the softmax's denominator is unbiased.
    ///
    /// # Panics
    /// Panics if a subgraph is empty or has a node that is not in the graph.
    pub fn create_masked_batch(
        &self,
        subgraphs: &[Subgraph],
        sample_count: usize,
        step: u64,
        run: &Run,
    ) -> (Vec<NodeId>, MaskedBatch) {
        let chunks = subgraphs.par_chunks(SUBGRAPHS_PER_CHUNK).map(|subgraphs| {
            let mut batch = Batch::default();
            subgraphs.iter().for_each(|subgraph| self.push(subgraph, &mut Masking::FirstNode, &mut batch));
            batch
        });
        let batch = Batch::concatenate(run.install(|| chunks.collect::<Vec<_>>()));

        let masked_nodes = Vec::from_iter(subgraphs.iter().map(|subgraph| subgraph.nodes()[0].0));
        let node_count = self.vector_count;
        let sample_count = sample_count.min(self.vector_count);
        let sampled_nodes = index::sample(&mut run.rng("SLICE candidates", step, 0), node_count, sample_count);
        let candidate_rows = UsedRows::new(&Vec::from_iter(
            sampled_nodes.iter().map(|node| node as u32).chain(masked_nodes.iter().copied()),
        ));
        let targets = Vec::from_iter(masked_nodes.iter().map(|&node| candidate_rows.get_local_index(node)));
        let mut importance_weights = vec![node_count as f32 / sample_count as f32; candidate_rows.nodes().len()];
        targets.iter().for_each(|&target| importance_weights[target as usize] = 1.0);
        // A walk visits a node in proportion to its degree. With that prior as an offset, the vectors need not learn
        // it.
        let offsets = candidate_rows
            .nodes()
            .iter()
            .zip(importance_weights)
            .map(|(&node, weight)| (weight * (1 + self.graph.degree(node)) as f32).ln());

        let candidates = Vec::from_iter(candidate_rows.nodes().iter().map(|node| node.0));
        let (used, batch) = batch.compact(&candidates);
        let candidates = candidates.into_iter().map(|node| used.get_local_index(node)).collect();
        (used.nodes().to_vec(), MaskedBatch { batch, candidates, offsets: offsets.collect(), targets })
    }
}

impl SliceNetwork {
    /// Computes the mean cross-entropy of the masked nodes (equation 1).
    ///
    /// # Panics
    /// Panics in the same cases as [`embed`](Self::embed).
    pub fn compute_masked_loss(&self, vectors: Tensor<2>, masked: &MaskedBatch) -> Tensor<1> {
        let MaskedBatch { batch, candidates, offsets, targets } = masked;
        let predictions = self.predict_masked_embeddings(vectors.clone(), batch);
        let candidates = gather_rows(vectors, candidates.iter().copied());
        let offset_row = matrix(offsets.clone(), offsets.len(), &predictions.device());
        // [subgraphs, candidates]
        let logits = apply_dense(predictions.clone(), candidates.clone(), offset_row, Activation::None);
        let target_logits =
            row_dots(&Pattern::new([offsets.len()], targets.iter().map(|&target| [[target]])), predictions, candidates);
        let offset = targets.iter().map(|&target| offsets[target as usize]).sum::<f32>() / targets.len() as f32;
        (log_sum_exp(logits) - target_logits).mean() - offset
    }
}

pub(crate) struct MaskedNodeObjective<'a> {
    batcher: Batcher<'a>,
    sampler: &'a dyn ContextSampler,
    settings: &'a Slice,
    /// The nodes that have a context, in the order of the current epoch.
    starts: Vec<NodeId>,
}

impl<'a> MaskedNodeObjective<'a> {
    pub fn new(settings: &'a Slice, batcher: Batcher<'a>, sampler: &'a dyn ContextSampler) -> Self {
        let starts = batcher.graph.nodes().filter(|&node| batcher.graph.degree(node) > 0).collect();
        Self { batcher, sampler, settings, starts }
    }

    fn contexts_per_epoch(&self) -> usize {
        self.starts.len() * self.settings.node_contexts
    }
}

/// There is no validation: every context is newly sampled, so the loss is already that of unseen contexts.
impl Objective for MaskedNodeObjective<'_> {
    type Network = SliceNetwork;
    type Batch = MaskedBatch;

    fn steps_per_epoch(&self) -> usize {
        self.contexts_per_epoch().div_ceil(self.settings.batch_size)
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, MaskedBatch)> {
        if step == 0 {
            self.starts.shuffle(&mut run.rng("order of nodes", epoch as u64, 0));
        }
        let step_count = self.steps_per_epoch();
        let step_index = (epoch * self.steps_per_epoch() + step) as u64;
        let [first, end] = [step, step + 1].map(|step| step * self.contexts_per_epoch() / step_count);
        let subgraphs = (first..end).into_par_iter().with_min_len(SUBGRAPHS_PER_CHUNK).map(|item| {
            let start = self.starts[item % self.starts.len()];
            let mut rng = run.rng("node contexts", step_index, item as u64);
            let mut nodes = self.sampler.around(self.batcher.graph, start, &mut rng);
            nodes.truncate(self.settings.size - 1);
            nodes.push(start);
            let masked_index = rng.random_range(0..nodes.len());
            nodes.swap(0, masked_index);
            Subgraph::of(nodes)
        });
        let subgraphs: Vec<_> = run.install(|| subgraphs.collect());
        Ok(self.batcher.create_masked_batch(&subgraphs, self.settings.softmax_nodes, step_index, run))
    }

    fn compute_loss(network: &SliceNetwork, vectors: Tensor<2>, batch: &MaskedBatch) -> Tensor<1> {
        network.compute_masked_loss(vectors, batch)
    }
}
