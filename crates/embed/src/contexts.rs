//! Skip-gram on the path contexts of SLICE.

use std::ops::Range;

use pairlink_core::{Error, Result, Rng, Run, VectorSource, Vectors};
use pairlink_graph::{Graph, NodeId};
use pairlink_sample::{ContextSampler, PathStrategy, Paths};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::{
    Node2Vec,
    hadamard::impl_embedding_method,
    skip_gram::{Corpus, SkipGram, TargetVectors},
};

/// Node vectors from path contexts, in which every node predicts every other node (Appendix B of the SLICE paper). An
/// isolated node gets a zero vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ContextSkipGram {
    /// The dimension of each vector.
    pub dim: usize,
    /// How a context's path is sampled.
    pub strategy: PathStrategy,
    /// The maximum number of nodes in a context.
    pub size: usize,
    /// The number of contexts for each node.
    pub contexts: usize,
    /// The number of negatives for each pair.
    pub negatives: usize,
    /// The initial learning rate, which decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for ContextSkipGram {
    fn default() -> Self {
        let Node2Vec { dim, negatives, learning_rate, .. } = Node2Vec::default();
        Self {
            dim,
            strategy: PathStrategy::Random,
            size: Paths::default().size,
            contexts: 50,
            negatives,
            learning_rate,
        }
    }
}

impl ContextSkipGram {
    /// Validates the settings.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        Error::check_range("size", self.size, 2..=64)?;
        Error::check_range("contexts", self.contexts, 1..=1_000_000)?;
        self.create_skip_gram().validate_settings()
    }

    fn create_skip_gram(&self) -> SkipGram {
        let Self { dim, negatives, learning_rate, .. } = *self;
        SkipGram { dim, targets: TargetVectors::Separate, negatives, epochs: 1, learning_rate }
    }
}

impl VectorSource for ContextSkipGram {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.validate_settings()?;
        let mut starts = Vec::from_iter(graph.nodes().filter(|&node| graph.degree(node) > 0));
        starts.shuffle(&mut run.rng("context starts", 0, 0));
        let corpus = NodeContexts {
            graph,
            paths: Paths { strategy: self.strategy, size: self.size },
            item_count: starts.len() * self.contexts,
            starts,
            degrees: graph.nodes().map(|node| graph.degree(node) as f64).collect(),
        };
        self.create_skip_gram().fit("context skip-gram", &corpus, run)
    }
}

impl_embedding_method!(
    ContextSkipGram,
    "context-skip-gram",
    "Node vectors from SLICE's contexts, scored as those of line are"
);

/// A corpus whose items are contexts, which are sampled on demand.
struct NodeContexts<'a> {
    graph: &'a Graph,
    paths: Paths,
    item_count: usize,
    starts: Vec<NodeId>,
    /// A walk visits a node about in proportion to its degree.
    degrees: Vec<f64>,
}

impl Corpus for NodeContexts<'_> {
    fn item_count(&self) -> usize {
        self.item_count
    }

    fn samples_per_item(&self) -> usize {
        self.paths.size * (self.paths.size - 1)
    }

    fn append_samples(&self, items: Range<usize>, rng: &mut Rng, samples: &mut Vec<(NodeId, NodeId)>) {
        for start in items.map(|item| self.starts[item % self.starts.len()]) {
            let mut nodes = self.paths.around(self.graph, start, rng);
            nodes.push(start);
            samples.extend(
                nodes
                    .iter()
                    .flat_map(|&source| nodes.iter().map(move |&target| (source, target)))
                    .filter(|(source, target)| source != target),
            );
        }
    }

    fn frequencies(&self) -> &[f64] {
        &self.degrees
    }
}
