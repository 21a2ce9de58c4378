//! A CONPI model that is bound to one graph.

use pairlink_core::{Error, Explanation, Result, Run, Scorer};
use pairlink_graph::{Graph, Pair};

use super::{ConpiModel, explain::explain};
#[cfg(feature = "gpu")]
use crate::DeviceSampler;
use crate::{Batcher, ConpiArchitecture};

pub(super) struct ConpiScorer<'a> {
    model: &'a ConpiModel,
    graph: &'a Graph,
    /// The model's architecture, with its sampler bound to `graph`.
    architecture: ConpiArchitecture,
    /// The copy of `graph` on the model's GPU, if that can sample the batches.
    #[cfg(feature = "gpu")]
    device_sampler: Option<DeviceSampler>,
}

impl<'a> ConpiScorer<'a> {
    pub fn new(model: &'a ConpiModel, graph: &'a Graph) -> Self {
        Self {
            model,
            graph,
            architecture: model.architecture.bind(graph),
            #[cfg(feature = "gpu")]
            device_sampler: create_device_sampler(model, graph),
        }
    }

    /// Returns an error unless the model knows the relation of each of `pairs`.
    fn create_batcher(&self, pairs: &[Pair]) -> Result<Batcher<'_>> {
        let relation_count = self.model.network.relation_count();
        if pairs.iter().any(|pair| pair.relation.index() >= relation_count) {
            return Err(Error::Unsupported(
                "CONPI cannot score a relation that it was not trained on; retrain the model".into(),
            ));
        }
        Ok(self.architecture.create_batcher(self.graph, self.model.vectors.dims()[0]))
    }

    #[cfg(feature = "gpu")]
    fn score_on_device(&self, sampler: &DeviceSampler, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        let ConpiModel { network, vectors, keys, precision, .. } = self.model;
        let shards = pairlink_nn::Shards { floats_per_item: sampler.get_floats_per_pair(), ..super::SHARDS };
        shards.map(pairs, &vectors.device(), run, |pairs| {
            let batch = sampler.sample_scoring_batch(pairs);
            let pooling = self.architecture.interaction.get_pooling();
            let compute_logits = || network.forward_on_device(vectors.clone(), keys.clone(), &batch, pooling);
            pairlink_nn::floats(precision.scope(compute_logits))
        })
    }
}

/// Only the host can exclude nodes without a vector from contexts, so a graph with new nodes gets `None`.
#[cfg(feature = "gpu")]
fn create_device_sampler(model: &ConpiModel, graph: &Graph) -> Option<DeviceSampler> {
    let device = model.vectors.device();
    if !pairlink_nn::is_gpu(&device) || graph.node_count() > model.vectors.dims()[0] {
        return None;
    }
    model.architecture.create_device_sampler(graph, None, &device).filter(|sampler| sampler.get_max_batch_size() > 0)
}

impl Scorer for ConpiScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        let batcher = self.create_batcher(pairs)?;
        #[cfg(feature = "gpu")]
        if let Some(sampler) = &self.device_sampler {
            return self.score_on_device(sampler, pairs, run);
        }
        self.model.compute_logits(pairs, |pairs| batcher.create_scoring_batch(pairs), run)
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        let score = self.score(&[pair], run)?[0];
        explain(self.model, self.create_batcher(&[pair])?, pair, score, run)
    }
}
