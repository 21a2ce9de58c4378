//! LINE: embeddings that preserve first-order or second-order proximity.

use std::ops::Range;

use pairlink_core::{Result, Rng, Run, VectorSource, Vectors};
use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::LANES;
use rand::RngExt;
use rand_distr::weighted::WeightedAliasIndex;
use serde::{Deserialize, Serialize};

use crate::{
    cache::MAX_CACHED_NODES,
    hadamard::impl_embedding_method,
    skip_gram::{Corpus, SkipGram, TargetVectors},
};

/// The order of proximity that LINE's vectors preserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    /// Linked nodes are close.
    First,
    /// Nodes with the same neighbours are close.
    Second,
    /// Half of each vector is of the first order, and half of the second.
    Both,
}

/// LINE (Tang et al., 2015, "LINE: Large-scale Information Network Embedding").
///
/// Edges are sampled in proportion to their weights, and used in both directions whatever their relation. An edge of
/// weight zero is never sampled, unless every weight is zero. A node with no edge to sample gets a zero vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Line {
    /// The dimension of each vector.
    pub dim: usize,
    /// The order of proximity to preserve.
    pub order: Order,
    /// The number of epochs, each of which samples each edge twice on average. `None` means 25, or more if that is
    /// needed for 500 samples per node, without which the vectors of a sparse graph stay near their initial values.
    pub epochs: Option<usize>,
    /// The number of negatives for each sampled edge.
    pub negatives: usize,
    /// The initial learning rate, which decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for Line {
    fn default() -> Self {
        Self { dim: 128, order: Order::Second, epochs: None, negatives: 5, learning_rate: 0.025 }
    }
}

impl Line {
    /// Validates the settings.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        self.create_skip_gram(self.epochs.unwrap_or(MIN_EPOCHS)).validate_settings()
    }

    fn create_skip_gram(&self, epochs: usize) -> SkipGram {
        let Self { dim, negatives, learning_rate, .. } = *self;
        SkipGram { dim, targets: TargetVectors::Separate, negatives, epochs, learning_rate }
    }
}

const MIN_EPOCHS: usize = 25;
const MIN_SAMPLES_PER_NODE: usize = 500;

impl VectorSource for Line {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.validate_settings()?;
        let edges = EdgeCorpus::new(graph);
        let linked_node_count = edges.strengths.iter().filter(|&&strength| strength > 0.0).count();
        let default_epochs =
            (MIN_SAMPLES_PER_NODE * linked_node_count).div_ceil(edges.item_count().max(1)).max(MIN_EPOCHS);
        let settings = self.create_skip_gram(self.epochs.unwrap_or(default_epochs));
        let fit = |stage, targets, dim| SkipGram { dim, targets, ..settings }.fit(stage, &edges, run);
        let fit_first_order = |dim| fit("LINE, first order", TargetVectors::Shared, dim);
        let fit_second_order = |dim| fit("LINE, second order", TargetVectors::Separate, dim);
        match self.order {
            Order::First => fit_first_order(self.dim),
            Order::Second => fit_second_order(self.dim),
            Order::Both => {
                let halves = [fit_first_order(self.dim / 2)?, fit_second_order(self.dim.div_ceil(2))?];
                let concatenated = graph.nodes().flat_map(|node| halves.iter().flat_map(move |half| half.row(node)));
                Vectors::new(self.dim, concatenated.copied().collect())
            }
        }
    }
}

impl_embedding_method!(Line, "line", "LINE node vectors, scored by a logistic regression on their Hadamard product",
    paper_preset: Self { order: Order::Both, ..Self::default() });

/// A graph's edges, sampled with replacement.
struct EdgeCorpus<'a> {
    graph: &'a Graph,
    weighted_sampler: Option<WeightedAliasIndex<f64>>,
    strengths: Vec<f64>,
}

impl<'a> EdgeCorpus<'a> {
    fn new(graph: &'a Graph) -> Self {
        let weighted_sampler =
            WeightedAliasIndex::new(graph.columns().weights.iter().map(|&weight| weight.into()).collect()).ok();
        let mut strengths = vec![0.0; graph.node_count()];
        for edge in graph.edges() {
            let weight = edge.weight.filter(|_| weighted_sampler.is_some()).map_or(1.0, f64::from);
            strengths[edge.pair.source.index()] += weight;
            strengths[edge.pair.target.index()] += weight;
        }
        Self { graph, weighted_sampler, strengths }
    }
}

impl Corpus for EdgeCorpus<'_> {
    fn item_count(&self) -> usize {
        2 * self.graph.edge_count()
    }

    fn samples_per_item(&self) -> usize {
        1
    }

    fn append_samples(&self, items: Range<usize>, rng: &mut Rng, samples: &mut Vec<(NodeId, NodeId)>) {
        let edges = self.graph.columns();
        // On a large graph, each sample is a run of edges that fills a cache line. Bucketing by partition then
        // separates them.
        let edge_count = edges.sources.len();
        let run_length = if self.graph.node_count() > MAX_CACHED_NODES { LANES } else { 1 };
        // All indices are sampled before any edge is read, so that the reads can overlap.
        let mut edge_indices = Vec::with_capacity(items.len() + run_length);
        while edge_indices.len() < items.len() {
            match &self.weighted_sampler {
                Some(weights) => edge_indices.push(rng.sample(weights)),
                None => {
                    let run_start = rng.random_range(0..edge_count);
                    edge_indices.extend(
                        (run_start..run_start + run_length)
                            .map(|index| if index < edge_count { index } else { index % edge_count }),
                    );
                }
            }
        }
        samples.extend(items.zip(edge_indices).map(|(item, index)| {
            let source = NodeId(edges.sources[index]);
            let target = NodeId(edges.targets[index]);
            if item % 2 == 0 { (source, target) } else { (target, source) }
        }));
    }

    fn frequencies(&self) -> &[f64] {
        &self.strengths
    }
}
