//! The encoder of a fitted GATNE-T.

use std::sync::Arc;

use burn::tensor::Tensor;
use pairlink_core::{ModelReader, ModelWriter, Query, Result, Run};
use pairlink_graph::{NodeId, RelationId, Schema};
use pairlink_nn::{DeviceWeights, device, gather_rows, load_matrix, load_module, matrix, save_matrix, save_module};
use rayon::prelude::*;

use super::{
    GatneScoring, GatneT,
    layer_graph::{LayerGraph, MAX_RELATIONS_PER_NODE},
    network::{Mixer, MixerInputs, Network},
};
use crate::{
    model::{Encoder, NodeRelation, split_halves},
    negatives::NegativeDistribution,
};

/// The maximum number of floats in a precomputed table of `v` for all nodes under all relations.
const MAX_TABLE_LENGTH: usize = 1 << 24;

pub(super) struct GatneEncoder {
    mixer: Mixer,
    /// `b`, `[nodes, d]`.
    base: Tensor<2>,
    /// `U`, `[node-relation pairs, s]`.
    pooled: Tensor<2>,
    offsets: Arc<[u32]>,
    /// `[c ; β]`, `[nodes, d + 1]`, if pairs are scored by their likelihood.
    contexts: Option<Tensor<2>>,
    /// The result of [`encode`](Self::encode) for every relation and node. Without it, each row is computed on demand.
    table: Option<Tensor<2>>,
}

impl GatneEncoder {
    pub fn new(
        settings: &GatneT,
        weights: DeviceWeights<Network>,
        layer_graph: &LayerGraph,
        negative_distribution: &NegativeDistribution,
    ) -> Self {
        let DeviceWeights { network: Network { edges, biases, mixer }, vectors } = weights;
        let node_count = layer_graph.relations_by_node.len() as u32;
        let contexts = (settings.scoring == GatneScoring::Likelihood).then(|| {
            let probabilities = matrix(
                (0..node_count).map(|node| negative_distribution.get_probability(NodeId(node))).collect(),
                1,
                &vectors.device(),
            );
            let [contexts, biases] =
                [vectors.clone(), biases.val()].map(|table| gather_rows(table, node_count..2 * node_count));
            Tensor::cat(vec![contexts, biases + probabilities.log()], 1)
        });
        Self {
            mixer,
            base: gather_rows(vectors, 0..node_count),
            contexts,
            pooled: layer_graph.mean_aggregator.matmul(edges.val()),
            offsets: layer_graph.offsets.clone(),
            table: None,
        }
    }

    pub fn load(settings: &GatneT, file: &ModelReader, run: &Run) -> Result<Self> {
        let weights = file.section("mixer");
        let device = device(run)?;
        let relation_count = weights.vectors("attention")?.node_count().max(1);
        settings.validate(relation_count)?;
        let base = load_matrix(file, "vectors", Some(settings.dim), run)?;
        let pooled = load_matrix(file, "edge vectors", Some(settings.edge_dim), run)?;
        let offsets = file.get::<u32>("starts", &[base.dims()[0] + 1])?;
        let is_valid_range =
            |range: &[u32]| range[0] < range[1] && (range[1] - range[0]) as usize <= MAX_RELATIONS_PER_NODE;
        if !offsets.windows(2).all(is_valid_range) || offsets[offsets.len() - 1] as usize != pooled.dims()[0] {
            return Err(file.create_error("its edge vectors do not match its nodes"));
        }
        let contexts = match settings.scoring {
            GatneScoring::Likelihood => Some(load_matrix(file, "contexts", Some(settings.dim + 1), run)?),
            GatneScoring::Cosine => None,
        };
        if contexts.as_ref().is_some_and(|contexts| contexts.dims()[0] != base.dims()[0]) {
            return Err(file.create_error("its context vectors do not match its nodes"));
        }
        let mixer = Mixer::new(settings, relation_count, &mut run.rng("GATNE-T start", 0, 0), &device);
        Ok(Self { mixer: load_module(mixer, &weights)?, base, pooled, offsets: offsets.into(), contexts, table: None })
    }

    /// Precomputes all vectors, if they fit [`MAX_TABLE_LENGTH`].
    pub fn precompute_table(self) -> Self {
        let [node_count, relation_count] = self.get_id_counts();
        if relation_count * self.base.shape().num_elements().max(self.pooled.shape().num_elements()) > MAX_TABLE_LENGTH
        {
            return self;
        }
        let list_nodes = |relation| (0..node_count as u32).map(move |node| (NodeId(node), RelationId(relation)));
        let node_relations = Vec::from_iter((0..relation_count as u32).flat_map(list_nodes));
        let table =
            Tensor::cat(node_relations.par_chunks(4096).map(|node_relations| self.encode(node_relations)).collect(), 0);
        Self { table: Some(table), ..self }
    }

    /// Returns `[v ; 1 ; c ; β]` for each of `node_relations`, or only `v` without contexts.
    fn encode(&self, node_relations: &[NodeRelation]) -> Tensor<2> {
        let inputs = MixerInputs { base: self.base.clone(), pooled: self.pooled.clone(), offsets: &self.offsets };
        let v = self.mixer.forward(inputs, node_relations);
        let Some(contexts) = &self.contexts else { return v };
        let ones = Tensor::ones([node_relations.len(), 1], &v.device());
        Tensor::cat(vec![v, ones, gather_rows(contexts.clone(), node_relations.iter().map(|(node, _)| node.0))], 1)
    }
}

impl Encoder for GatneEncoder {
    fn get_id_counts(&self) -> [usize; 2] {
        [self.base.dims()[0], self.mixer.relation_count()]
    }

    fn encode_queries(&self, queries: &[Query], _: &Schema) -> Tensor<2> {
        let (table, rows) =
            self.encode_targets(&Vec::from_iter(queries.iter().map(|query| (query.node, query.relation))));
        let query_vectors = gather_rows(table, rows);
        if self.contexts.is_none() {
            return query_vectors;
        }
        let [source, context] = split_halves(query_vectors);
        Tensor::cat(vec![context, source], 1)
    }

    fn encode_targets(&self, targets: &[NodeRelation]) -> (Tensor<2>, Vec<u32>) {
        let node_count = self.base.dims()[0] as u32;
        match &self.table {
            Some(table) => {
                (table.clone(), targets.iter().map(|(node, relation)| relation.0 * node_count + node.0).collect())
            }
            None => (self.encode(targets), (0..targets.len() as u32).collect()),
        }
    }

    fn is_precomputed(&self) -> bool {
        self.table.is_some()
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        save_matrix(file, "vectors", &self.base)?;
        save_matrix(file, "edge vectors", &self.pooled)?;
        self.contexts.iter().try_for_each(|contexts| save_matrix(file, "contexts", contexts))?;
        file.put_list("starts", &self.offsets);
        file.section("mixer", |file| save_module(&self.mixer, file))
    }
}
