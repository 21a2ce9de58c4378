//! A fitted CONPI model.

mod explain;
mod scorer;

use std::fmt;

use burn::tensor::Tensor;
use pairlink_core::{Explanation, Model, ModelWriter, Result, Run, Scorer};
use pairlink_graph::{Graph, Pair};
use pairlink_nn::{DeviceWeights, Precision, Shards, floats, save_matrix, save_module};

use self::scorer::ConpiScorer;
use crate::{Batch, ConpiArchitecture, ConpiNetwork, Interaction};

/// Burn's own operations use one thread on so few pairs. A GPU's largest buffer holds the scores of two contexts, which
/// usually have at most 64 members.
const SHARDS: Shards = Shards { cpu_item_count: 64, floats_per_item: 64 * 64 };

/// A fitted CONPI model. It stores none of the graph's edges, so it can score a graph with other edges and more nodes.
/// The cost of a call depends on its pairs, not on the size of the graph, except that binding copies the graph to a
/// GPU.
#[derive(Clone)]
pub struct ConpiModel {
    network: ConpiNetwork,
    /// `[nodes, d]`.
    vectors: Tensor<2>,
    /// `[nodes, d]`.
    keys: Tensor<2>,
    architecture: ConpiArchitecture,
    precision: Precision,
}

impl fmt::Debug for ConpiModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("ConpiModel")
            .field("vector_shape", &self.vectors.dims())
            .field("architecture", &self.architecture)
            .field("precision", &self.precision)
            .finish_non_exhaustive()
    }
}

impl ConpiModel {
    /// Creates a model from weights that were trained under `architecture`.
    pub fn new(
        DeviceWeights { network, vectors }: DeviceWeights<ConpiNetwork>,
        architecture: ConpiArchitecture,
        run: &Run,
    ) -> Self {
        let keys = run.install(|| network.compute_keys(vectors.clone()));
        Self { network, vectors, keys, architecture, precision: Precision::F32 }
    }

    /// Sets the `precision` at which the model scores on a GPU.
    pub fn with_precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Returns the network.
    pub fn network(&self) -> &ConpiNetwork {
        &self.network
    }

    /// Returns the node vectors, `[nodes, d]`.
    pub fn vectors(&self) -> &Tensor<2> {
        &self.vectors
    }

    fn select_shards(&self) -> Shards {
        /// The width of the default pair encoder's hidden tensors.
        const FLOATS_PER_ENCODED_PAIR: usize = 256;
        let interaction = &self.architecture.interaction;
        let Interaction::Encoded { max_pair_count, .. } = *interaction else { return SHARDS };
        Shards {
            cpu_item_count: SHARDS.cpu_item_count.min(interaction.get_max_batch_size(max_pair_count)),
            floats_per_item: SHARDS.floats_per_item.max(max_pair_count.saturating_mul(FLOATS_PER_ENCODED_PAIR)),
        }
    }

    /// Computes one logit for each of `items`, which `create_batch` converts into as many pairs, one shard at a time.
    fn compute_logits<T: Sync>(
        &self,
        items: &[T],
        create_batch: impl Fn(&[T]) -> Batch + Sync,
        run: &Run,
    ) -> Result<Vec<f32>> {
        self.select_shards().map(items, &self.vectors.device(), run, |items| {
            let vectors = self.vectors.clone();
            let keys = self.keys.clone();
            floats(
                self.precision.scope(|| {
                    self.network.forward(vectors, keys, &create_batch(items), &self.architecture.interaction)
                }),
            )
        })
    }
}

impl Model for ConpiModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        ConpiScorer::new(self, graph).score(pairs, run)
    }

    fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
        ConpiScorer::new(self, graph).explain(pair, run)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(ConpiScorer::new(self, graph)))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        save_matrix(file, "vectors", &self.vectors)?;
        file.section("contexts", |file| self.architecture.sampler.save(file))?;
        if let Interaction::Encoded { encoder, .. } = &self.architecture.interaction {
            file.section("encoder", |file| encoder.save(file))?;
        }
        if let Some(features) = &self.architecture.endpoint_features {
            file.section("endpoints", |file| features.save(file));
        }
        file.section("network", |file| save_module(&self.network, file))
    }
}
