//! A SLICE model, pretrained or fine-tuned.

mod explain;
mod metapaths;

use std::{fmt, sync::Arc};

use burn::tensor::Tensor;
use pairlink_core::{Error, Explanation, Model, ModelWriter, Result, Run, Scorer, TrainSet, Vectors};
use pairlink_graph::{Graph, LabelledPairs, NodeId, Pair};
use pairlink_nn::{
    DeviceWeights, Pattern, Precision, Shards, Weights, device, floats, gather_rows, row_dots, save_matrix, save_module,
};
use pairlink_sample::MetapathWeight;
use serde::{Deserialize, Serialize};

use crate::{
    Batch, Batcher, InputKind, SliceNetwork, Subgraph, SubgraphSampler, TokenVocabulary, batch::Masking,
    profiles::DegreeProfiles,
};

/// A GPU's largest buffer usually holds a hidden layer of 512 for four contexts of six nodes.
const SHARDS: Shards = Shards { cpu_item_count: 64, floats_per_item: 4 * 6 * 512 };

/// What a model file records about a model, besides its weights.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct ModelMetadata {
    #[serde(rename = "marks")]
    pub vocabulary: TokenVocabulary,
    #[serde(rename = "inputs")]
    pub input_kind: InputKind,
    /// The layer and head counts, which the shapes of the weights do not determine.
    #[serde(rename = "layers")]
    pub layer_count: usize,
    #[serde(rename = "heads")]
    pub head_count: usize,
    #[serde(rename = "tuned")]
    pub is_fine_tuned: bool,
    /// A hash of the training edges, or `None` if the stages were trained on different edges.
    #[serde(rename = "edges")]
    pub edge_hash: Option<u64>,
}

/// How a model converts a graph into the network's inputs.
#[derive(Clone)]
pub(crate) struct InputConfig {
    pub metadata: ModelMetadata,
    pub contexts: SubgraphSampler,
    /// Set only by [`bind`](Self::bind). Without it, each batch counts the edges of its nodes.
    pub profiles: Option<Arc<DegreeProfiles>>,
    pub precision: Precision,
}

impl InputConfig {
    /// Returns this config with precomputed state for `graph`, after which it must be used with no other graph.
    pub fn bind(&self, graph: &Graph) -> Self {
        let mut bound = Self { profiles: Some(DegreeProfiles::new(graph).into()), ..self.clone() };
        if let Some(sampler) = self.contexts.sampler.bind(graph) {
            bound.contexts.sampler = sampler;
        }
        bound
    }

    pub fn create_batcher<'a>(&self, graph: &'a Graph, vector_count: usize) -> Batcher<'a> {
        let ModelMetadata { vocabulary, input_kind, .. } = self.metadata;
        Batcher { graph, profiles: self.profiles.clone(), vocabulary, input_kind, vector_count }
    }
}

/// How much each node of a context attends to each other, layer by layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Associations {
    /// The nodes of the context. The endpoints of a pair come first.
    pub nodes: Vec<NodeId>,
    /// For each layer, a row for each node, which sums to one over the nodes that it attends to.
    pub layers: Vec<Vec<Vec<f32>>>,
}

/// A SLICE model. Of the graph it stores only a vector for each node, so it can score a graph with other edges and more
/// nodes. Once it is [bound](Model::bind) to a graph, the cost of a call depends only on its pairs.
#[derive(Clone)]
pub struct SliceModel {
    network: SliceNetwork,
    /// `[nodes, width]`.
    vectors: Tensor<2>,
    pub(crate) input_config: InputConfig,
}

impl fmt::Debug for SliceModel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SliceModel")
            .field("vector_shape", &self.vectors.dims())
            .field("metadata", &self.input_config.metadata)
            .finish_non_exhaustive()
    }
}

impl SliceModel {
    pub(crate) fn new(
        DeviceWeights { network, vectors }: DeviceWeights<SliceNetwork>,
        input_config: InputConfig,
    ) -> Self {
        Self { network, vectors, input_config }
    }

    /// Returns the network, and the untranslated node vectors in main memory.
    ///
    /// # Errors
    /// Returns an error if the vectors cannot be read from the device.
    pub fn download_weights(&self) -> Result<Weights<SliceNetwork>> {
        DeviceWeights { network: self.network.clone(), vectors: self.vectors.clone() }.to_host()
    }

    /// Creates this model's batcher over `graph`, in one pass over its edges.
    pub fn create_batcher<'a>(&self, graph: &'a Graph) -> Batcher<'a> {
        self.input_config.bind(graph).create_batcher(graph, self.vectors.dims()[0])
    }

    fn create_batch(&self, graph: &Graph, subgraphs: &[Subgraph]) -> Result<Batch> {
        for subgraph in subgraphs {
            let nodes = subgraph.nodes();
            let max_node_count = Subgraph::MAX_NODE_COUNT;
            if !(1..=max_node_count).contains(&nodes.len()) {
                return Err(Error::Data(format!(
                    "a subgraph must have 1 to {max_node_count} nodes, not {}",
                    nodes.len()
                )));
            } else if let Some(node) = nodes.iter().find(|node| node.index() >= graph.node_count()) {
                return Err(Error::Data(format!("a subgraph has node index {}, which is not in the graph", node.0)));
            }
            subgraph.pair().iter().try_for_each(|&pair| self.validate_pair(graph, pair))?;
        }
        Ok(self.input_config.create_batcher(graph, self.vectors.dims()[0]).create_scoring_batch(subgraphs))
    }

    fn compute_logits(&self, batch: &Batch) -> Result<Vec<f32>> {
        floats(self.input_config.precision.scope(|| self.network.compute_logits(self.vectors.clone(), batch)))
    }

    fn validate_pair(&self, graph: &Graph, pair: Pair) -> Result<()> {
        if !graph.schema().contains_ids(pair) {
            Err(Error::Data(format!("{pair:?} has an id that is not in the graph")))
        } else if pair.relation.index() >= self.input_config.metadata.vocabulary.relation_count {
            let name = &graph.schema().relations()[pair.relation.index()].name;
            Err(Error::Unsupported(format!("slice was not trained on the relation {name:?}; retrain the model")))
        } else {
            Ok(())
        }
    }

    /// Samples `count` contexts of `pair`, and returns the distinct ones, each with its fraction of the samples.
    fn sample_contexts(&self, graph: &Graph, pair: Pair, count: usize) -> Result<Vec<(Subgraph, f32)>> {
        self.validate_pair(graph, pair)?;
        Ok(self.input_config.contexts.sample_deterministic(graph, pair, count))
    }

    /// Returns the logit of each of `subgraphs`, which must be [contexts of pairs](Subgraph::for_pair).
    ///
    /// # Errors
    /// Returns an error if a subgraph has no pair, or in the same cases as [`embed`](Self::embed).
    pub fn score_subgraphs(&self, graph: &Graph, subgraphs: &[Subgraph], run: &Run) -> Result<Vec<f32>> {
        if subgraphs.iter().any(|subgraph| subgraph.pair().is_none()) {
            return Err(Error::Data("only a subgraph from Subgraph::for_pair can be scored".into()));
        }
        map_shards(subgraphs, run, |shard| self.compute_logits(&self.create_batch(graph, shard)?))
    }

    /// Returns the logit of the two endpoints of `pair` alone, as if no edge of any relation joined them.
    fn score_without_edges(&self, graph: &Graph, pair: Pair) -> Result<f32> {
        let mut batch = Batch::default();
        self.input_config.create_batcher(graph, self.vectors.dims()[0]).push(
            &Subgraph::for_pair(pair, []),
            &mut Masking::Edges,
            &mut batch,
        );
        Ok(self.compute_logits(&batch)?[0])
    }

    /// Returns the contextual embeddings of each of `subgraphs`: for each of its nodes in order, the outputs of the
    /// last four layers, concatenated.
    ///
    /// # Errors
    /// Returns an error if a subgraph is empty, exceeds [`Subgraph::MAX_NODE_COUNT`] or has an unknown node or
    /// relation, if the device fails, or if `run` is cancelled.
    pub fn embed(&self, graph: &Graph, subgraphs: &[Subgraph], run: &Run) -> Result<Vec<Vectors>> {
        map_shards(subgraphs, run, |shard| {
            let batch = self.create_batch(graph, shard)?;
            let embeddings = self.network.embed(self.vectors.clone(), &batch, usize::MAX);
            let dim = embeddings.dims()[1];
            let values = floats(embeddings)?;
            batch
                .create_groups()
                .iter()
                .map(|rows| Vectors::new(dim, values[rows.start * dim..rows.end * dim].to_vec()))
                .collect()
        })
    }

    /// Returns the dot product of the two static embeddings of each of `pairs`, or zero if a node has none.
    ///
    /// # Errors
    /// Returns an error if the device fails, or if `run` is cancelled.
    pub fn score_static_embeddings(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        let vector_count = self.vectors.dims()[0];
        map_shards(pairs, run, |pairs| {
            let row = |node: NodeId| node.0.min(vector_count as u32 - 1);
            let sources = gather_rows(self.vectors.clone(), pairs.iter().map(|pair| row(pair.source)));
            let targets = Pattern::new([vector_count], pairs.iter().map(|pair| [[row(pair.target)]]));
            let products = floats(row_dots(&targets, sources, self.vectors.clone()))?.into_iter().zip(pairs);
            Ok(products
                .map(|(product, pair)| if pair.sorted_endpoints().1.index() < vector_count { product } else { 0.0 })
                .collect())
        })
    }

    /// Returns the [`associations`](Self::associations) of the strongest context in the explanation of `pair`.
    ///
    /// # Errors
    /// Returns an error if `pair` has an unknown node or relation, if the device fails, or if `run` is cancelled.
    pub fn compute_pair_associations(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Associations> {
        let (contexts, _) = explain::rank_contexts(self, graph, pair, run)?;
        self.associations(graph, &contexts[0].0, run)
    }

    /// Returns each metapath that joins a positive of `pairs`, in descending order of weight: the mean
    /// increase of the logit when a path of that metapath joins the two endpoints, less that of the negatives' paths,
    /// and shrunk towards zero if it is rare.
    ///
    /// # Errors
    /// Returns an error if a pair has an unknown node or relation, if the device fails, or if `run` is cancelled.
    pub fn rank_metapaths(&self, graph: &Graph, pairs: &LabelledPairs, run: &Run) -> Result<Vec<MetapathWeight>> {
        metapaths::rank_metapaths(self, graph, pairs, run)
    }

    /// Returns each layer's association matrix for `subgraph`, averaged over the heads.
    ///
    /// # Errors
    /// Returns an error if `subgraph` is invalid, as for [`embed`](Self::embed), or if the device fails.
    pub fn associations(&self, graph: &Graph, subgraph: &Subgraph, run: &Run) -> Result<Associations> {
        let batch = self.create_batch(graph, std::slice::from_ref(subgraph))?;
        let nodes = subgraph.nodes().to_vec();
        let layers = run.install(|| self.network.compute_associations(self.vectors.clone(), &batch)).into_iter();
        let rows = |heads: Tensor<4>| Ok(floats(heads.mean_dim(1))?.chunks(nodes.len()).map(<[f32]>::to_vec).collect());
        Ok(Associations { layers: layers.map(rows).collect::<Result<_>>()?, nodes })
    }
}

fn map_shards<T: Sync, R: Send>(
    items: &[T],
    run: &Run,
    work: impl Fn(&[T]) -> Result<Vec<R>> + Sync,
) -> Result<Vec<R>> {
    SHARDS.map(items, &device(run)?, run, work)
}

impl Model for SliceModel {
    /// Returns the mean logit of each pair's contexts.
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        map_shards(pairs, run, |pairs| {
            let mut subgraphs = Vec::new();
            let mut weights = Vec::new();
            for (index, &pair) in pairs.iter().enumerate() {
                for (subgraph, weight) in self.sample_contexts(graph, pair, self.input_config.contexts.context_count)? {
                    subgraphs.push(subgraph);
                    weights.push((index, weight));
                }
            }
            let mut scores = vec![0.0; pairs.len()];
            let logits = self.compute_logits(&self.create_batch(graph, &subgraphs)?)?;
            weights.into_iter().zip(logits).for_each(|((index, weight), logit)| scores[index] += weight * logit);
            Ok(scores)
        })
    }

    /// An encoder that is only pretrained is not refitted, so that fine-tuning can hold out the same edges without a
    /// leak.
    fn update_training_data(&mut self, _: &TrainSet, _: &Run) -> Result<bool> {
        Ok(!self.input_config.metadata.is_fine_tuned)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        Ok(Box::new(SliceScorer { model: Self { input_config: self.input_config.bind(graph), ..self.clone() }, graph }))
    }

    fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
        explain::explain(self, graph, pair, run)
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        file.put_json("origin", &self.input_config.metadata)?;
        save_matrix(file, "vectors", &self.vectors)?;
        file.section("network", |file| save_module(&self.network, file))
    }
}

struct SliceScorer<'a> {
    /// A copy of the model whose `input_config` is bound to `graph`.
    model: SliceModel,
    graph: &'a Graph,
}

impl Scorer for SliceScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.model.score(self.graph, pairs, run)
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        self.model.explain(self.graph, pair, run)
    }
}
