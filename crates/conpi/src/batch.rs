//! Converts pairs of nodes into the network's inputs.

use std::{fmt, sync::Arc};

use burn::tensor::{Int, Tensor};
use pairlink_core::{Rng, Run};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair, RelationId};
use pairlink_nn::{Contexts, create_index_tensor};
use pairlink_sample::{ContextSampler, SamplingMode};
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::EndpointFeatures;

/// How the size of a node's neighbourhood is given to the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Scaling {
    /// The logarithm of each degree is an input.
    LogDegree,
    /// As in the authors' code, each context is divided by the square root of its length, which is its Frobenius norm
    /// for unit vectors.
    Frobenius,
}

/// The inputs of [`ConpiNetwork`](crate::ConpiNetwork) for some pairs.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    pub(crate) contexts: Arc<Contexts>,
    /// Two for each pair.
    pub(crate) log_degrees: Vec<f32>,
    pub(crate) relations: Vec<i64>,
    /// A row for each pair, or empty.
    pub(crate) endpoint_features: Vec<f32>,
    /// The node of each row of the table, once the batch is compacted.
    nodes: Option<Vec<NodeId>>,
}

impl Batch {
    /// Returns the distinct nodes of the contexts in ascending order, and the same batch over a table that holds only
    /// their vectors.
    pub fn compact(self) -> (Vec<NodeId>, Self) {
        let (nodes, contexts) = self.contexts.compact();
        let nodes = Vec::from_iter(
            nodes.into_iter().map(|row| self.nodes.as_ref().map_or(row, |row_nodes| row_nodes[row.index()])),
        );
        (nodes.clone(), Self { contexts: Arc::new(contexts), nodes: Some(nodes), ..self })
    }

    /// Maps `rows` of the table to their nodes, on the device that holds `rows`. A batch of empty contexts has only a
    /// placeholder row.
    pub(crate) fn map_rows_to_nodes(&self, rows: Tensor<2, Int>) -> Tensor<2, Int> {
        let Some(nodes) = self.nodes.as_ref().filter(|nodes| !nodes.is_empty()) else { return rows };
        let [row_count, column_count] = rows.dims();
        let nodes = create_index_tensor(nodes.iter().map(|node| node.0), &rows.device());
        nodes.select(0, rows.reshape([row_count * column_count])).reshape([row_count, column_count])
    }
}

/// One endpoint of a pair, with its sampled context.
#[derive(Clone, Debug, Default)]
pub(crate) struct EndpointContext {
    pub node: NodeId,
    pub context: Vec<NodeId>,
    pub degree: usize,
}

impl EndpointContext {
    /// Drops each member with probability `dropout`, and lowers the degree in proportion.
    ///
    /// Hiding a positive's own edge leaves each of its endpoints one neighbour short, which never happens to a
    /// negative. Without random dropout, the network learns to detect that instead of the graph's structure.
    fn apply_dropout(&mut self, dropout: f32, rng: &mut Rng) {
        let original_size = self.context.len();
        self.context.retain(|_| rng.random::<f32>() >= dropout);
        if let Some(degree) = (self.degree * self.context.len()).checked_div(original_size) {
            self.degree = degree;
        }
    }
}

/// Creates batches from a graph.
#[derive(Clone, Copy)]
pub struct Batcher<'a> {
    /// The graph that contexts come from.
    pub graph: &'a Graph,
    /// The sampler of the contexts.
    pub sampler: &'a dyn ContextSampler,
    /// How the contexts' sizes are given to the network.
    pub scaling: Scaling,
    /// The features of the endpoints themselves, if the network has weights for them.
    pub endpoint_features: Option<&'a EndpointFeatures>,
    /// The number of nodes that have a vector. Later nodes are excluded from contexts.
    pub vector_count: usize,
}

impl fmt::Debug for Batcher<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Batcher")
            .field("scaling", &self.scaling)
            .field("vector_count", &self.vector_count)
            .finish_non_exhaustive()
    }
}

impl Batcher<'_> {
    /// Creates a batch for scoring, in which a node's context is deterministic.
    pub fn create_scoring_batch(&self, pairs: &[Pair]) -> Batch {
        self.sample_batch(pairs, &mut SamplingMode::Deterministic, 0.0)
    }

    /// Creates a batch for training, with contexts resampled for each `step`, in parallel. Each member of a context is
    /// dropped with probability `dropout`.
    pub fn create_training_batch(&self, pairs: &[Pair], dropout: f32, step: u64, run: &Run) -> Batch {
        let chunks = pairs.par_chunks(128).enumerate();
        let chunks = chunks.map(|(chunk_index, pairs)| {
            self.sample_batch(
                pairs,
                &mut SamplingMode::Random(&mut run.rng("contexts", step, chunk_index as u64)),
                dropout,
            )
        });
        let mut batch = Batch::default();
        for chunk in run.install(|| chunks.collect::<Vec<_>>()) {
            Arc::make_mut(&mut batch.contexts).append(&chunk.contexts);
            batch.log_degrees.extend(chunk.log_degrees);
            batch.relations.extend(chunk.relations);
            batch.endpoint_features.extend(chunk.endpoint_features);
        }
        batch
    }

    fn sample_batch(&self, pairs: &[Pair], mode: &mut SamplingMode, dropout: f32) -> Batch {
        let mut batch = Batch::default();
        let mut endpoints = <[EndpointContext; 2]>::default();
        for &pair in pairs {
            self.sample(pair, mode, &mut endpoints);
            if let (SamplingMode::Random(rng), true) = (&mut *mode, dropout > 0.0) {
                endpoints.iter_mut().for_each(|endpoint| endpoint.apply_dropout(dropout, rng));
            }
            self.push(pair.relation, &endpoints, &mut batch);
        }
        batch
    }

    /// Overwrites `endpoints` with the contexts of the source and the target of `pair`.
    pub(crate) fn sample(&self, pair: Pair, mode: &mut SamplingMode, endpoints: &mut [EndpointContext; 2]) {
        for (endpoint, end) in endpoints.iter_mut().zip([Endpoint::Source, Endpoint::Target]) {
            endpoint.context.clear();
            (endpoint.node, endpoint.degree) =
                (pair.node(end), self.sampler.sample(self.graph, pair, end, mode, &mut endpoint.context));
            if self.graph.node_count() > self.vector_count {
                endpoint.context.retain(|node| node.index() < self.vector_count);
            }
        }
    }

    /// Returns whether the target is the network's first input. Under an undirected relation the endpoint of lower
    /// degree comes first, which makes the score symmetric at no cost.
    pub(crate) fn is_target_first(&self, relation: RelationId, [source, target]: &[EndpointContext; 2]) -> bool {
        !self.graph.schema().is_directed(relation) && (target.degree, target.node) < (source.degree, source.node)
    }

    pub(crate) fn push(&self, relation: RelationId, endpoints: &[EndpointContext; 2], batch: &mut Batch) {
        let endpoints = if self.is_target_first(relation, endpoints) {
            [&endpoints[1], &endpoints[0]]
        } else {
            [&endpoints[0], &endpoints[1]]
        };
        let (scales, log_degrees) = match self.scaling {
            Scaling::LogDegree => ([1.0; 2], endpoints.map(|endpoint| (endpoint.degree as f32).ln_1p() - 2.0)),
            Scaling::Frobenius => {
                (endpoints.map(|endpoint| (endpoint.context.len().max(1) as f32).sqrt().recip()), [0.0; 2])
            }
        };
        Arc::make_mut(&mut batch.contexts).push(endpoints.map(|endpoint| &endpoint.context[..]), scales);
        batch.log_degrees.extend(log_degrees);
        batch.relations.push(relation.0.into());
        if let Some(features) = self.endpoint_features {
            let pair = Pair::new(endpoints[0].node, endpoints[1].node).with_relation(relation);
            features.append_features(pair, &mut batch.endpoint_features);
        }
    }
}
