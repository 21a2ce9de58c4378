//! CompGCN's training objective: to rank both endpoints of hidden edges above a shared sample of negatives.

use burn::tensor::Tensor;
use pairlink_core::{Result, Run, TrainSet};
use pairlink_graph::{NodeId, Pair};
use pairlink_nn::{
    Activation, DeviceWeights, Objective, Pattern, apply_dense, device, gather_rows, log_sum_exp, logistic_losses,
    matrix, row_dots, sparse_hadamard,
};
use rand::{RngExt, seq::SliceRandom};

use super::{
    CompGcn, Composition, DistMult,
    messages::{MessageBatch, Messages},
    network::Network,
};
use crate::{
    model::DotModel,
    negatives::NegativeDistribution,
    training::{list_all_rows, scale_gradient, select_batch},
};

/// A step hides its edges from message passing, so it may use only a small fraction of them.
const MIN_STEPS_PER_EPOCH: usize = 16;
/// The size of the fixed sample of validation queries that is ranked after each epoch.
const VALIDATION_QUERY_COUNT: usize = 1500;

pub(super) struct RankingObjective<'a> {
    settings: &'a CompGcn,
    data: TrainSet<'a>,
    /// In the order of the current epoch.
    positives: Vec<Pair>,
    messages: &'a Messages,
    negative_distribution: NegativeDistribution,
}

pub(super) struct Batch {
    message_batch: MessageBatch,
    composition: Composition,
    /// Both endpoints of each edge, which are the queries, and then the negatives.
    nodes: Vec<NodeId>,
    /// Each query's index into `nodes`, and its relation.
    queries: Pattern<2>,
    /// The index into `nodes` of each query's target: its edge's other endpoint.
    targets: Pattern,
    /// The dropout mask, `[queries, d]`.
    dropout_mask: Tensor<2>,
    /// The logarithm of each negative's importance weight (the log-Q correction), `[1, negatives]`.
    corrections: Tensor<2>,
}

impl<'a> RankingObjective<'a> {
    pub fn new(settings: &'a CompGcn, data: &TrainSet<'a>, positives: Vec<Pair>, messages: &'a Messages) -> Self {
        Self {
            settings,
            data: *data,
            positives,
            messages,
            negative_distribution: NegativeDistribution::from_degrees(data.graph),
        }
    }
}

impl Objective for RankingObjective<'_> {
    type Network = Network;
    type Batch = Batch;

    fn steps_per_epoch(&self) -> usize {
        let edge_count = self.positives.len();
        edge_count.div_ceil(self.settings.compute_batch_size(edge_count)).max(MIN_STEPS_PER_EPOCH).min(edge_count)
    }

    fn create_batch(&mut self, epoch: usize, step: usize, run: &Run) -> Result<(Vec<NodeId>, Batch)> {
        let CompGcn { dim, dropout, negatives, composition, .. } = *self.settings;
        let mut rng = run.rng("CompGCN step", epoch as u64, step as u64);
        let device = device(run)?;
        if step == 0 {
            self.positives.shuffle(&mut rng);
        }
        let edges = select_batch(&self.positives, step, self.steps_per_epoch());
        let node_count = self.data.graph.node_count();
        let negative_nodes =
            Vec::from_iter((0..negatives.min(node_count)).map(|_| self.negative_distribution.sample(&mut rng)));
        let corrections = negative_nodes
            .iter()
            .map(|&node| -(negative_nodes.len() as f32 * self.negative_distribution.get_probability(node)).ln());

        let mut random_bytes = vec![0u8; 2 * edges.len() * dim];
        let threshold = (dropout * 256.0) as u8;
        rng.fill(&mut random_bytes[..]);
        let scale = 256.0 / (256.0 - f32::from(threshold));
        let queries = 0..2 * edges.len() as u32;
        let row_count = 2 * edges.len() + negative_nodes.len();
        let query_entries = queries.clone().map(|query| [[query, edges[query as usize / 2].relation.0]]);
        let batch = Batch {
            message_batch: self.messages.create_batch_without(edges, &device),
            composition,
            queries: Pattern::new([row_count, self.messages.relation_count()], query_entries).with_transposes(),
            targets: Pattern::new([row_count], queries.map(|query| [[query ^ 1]])).with_transposes(),
            dropout_mask: matrix(
                random_bytes.iter().map(|&byte| if byte < threshold { 0.0 } else { scale }).collect(),
                dim,
                &device,
            ),
            corrections: matrix(corrections.collect(), negative_nodes.len(), &device),
            nodes: edges.iter().flat_map(|edge| [edge.source, edge.target]).chain(negative_nodes).collect(),
        };
        Ok((list_all_rows(node_count), batch))
    }

    fn compute_loss(network: &Network, vectors: Tensor<2>, batch: &Batch) -> Tensor<1> {
        let DistMult { nodes, relations } = network.forward(vectors, &batch.message_batch, batch.composition);
        // Gathered once, since the gradient of each gather is as large as the graph.
        let gathered = gather_rows(nodes, batch.nodes.iter().map(|node| node.0));
        let query_count = batch.queries.row_count();
        let ones = Tensor::ones([query_count, 1], &gathered.device());
        let query_vectors =
            sparse_hadamard(&batch.queries, ones.clone(), gathered.clone(), relations) * batch.dropout_mask.clone();
        // [negatives, d]
        let negative_vectors = gather_rows(gathered.clone(), query_count as u32..batch.nodes.len() as u32);
        let negative_log_sums = log_sum_exp(apply_dense(
            query_vectors.clone(),
            negative_vectors,
            batch.corrections.clone(),
            Activation::None,
        ));
        // The cross-entropy of a softmax over the target and the negatives.
        scale_gradient(
            logistic_losses(row_dots(&batch.targets, query_vectors, gathered) - negative_log_sums, ones).reshape([1]),
            query_count,
        )
    }

    fn validate(&self, weights: DeviceWeights<Network>, run: &Run) -> Result<Option<f64>> {
        // AUC against random pairs peaks long before the ranking does.
        let Some(valid) = self.data.valid else { return Ok(None) };
        let model = DotModel::new(DistMult::new(self.settings, weights, self.messages));
        let ranking = pairlink_eval::Ranking { known: &[], max_queries: Some(VALIDATION_QUERY_COUNT) };
        Ok(Some(
            ranking.rank(&model, self.data.graph, &Vec::from_iter(valid.positives()), run)?.compute_metrics(&[]).mrr,
        ))
    }
}
