//! DeepWalk and node2vec: skip-gram on random walks.

use pairlink_core::{Error, Result, Run, VectorSource, Vectors};
use pairlink_graph::Graph;
use pairlink_sample::{Bias, Walker};
use serde::{Deserialize, Serialize};

use crate::{
    hadamard::impl_embedding_method,
    skip_gram::{SkipGram, TargetVectors},
    windows::{WalkConfig, WalkCorpus, WalkGenerator},
};

/// node2vec (Grover and Leskovec, 2016, "node2vec: Scalable Feature Learning for Networks").
///
/// Its walks follow edge weights, and ignore directions and relations. A node that no walk can leave gets a zero
/// vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Node2Vec {
    /// The dimension of each vector.
    pub dim: usize,
    /// The number of walks from each node.
    pub walks: usize,
    /// The number of nodes on each walk.
    pub walk_length: usize,
    /// The maximum distance on a walk between a node and a context node.
    pub window: usize,
    /// The number of context nodes that are sampled from each node's window. word2vec uses `window + 1` on average.
    pub contexts: usize,
    /// See [`Bias::p`].
    pub p: f64,
    /// See [`Bias::q`].
    pub q: f64,
    /// The number of negatives for each pair.
    pub negatives: usize,
    /// The initial learning rate, which decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for Node2Vec {
    fn default() -> Self {
        Self {
            dim: 128,
            walks: 10,
            walk_length: 80,
            window: 10,
            contexts: 2,
            p: 1.0,
            q: 1.0,
            negatives: 5,
            learning_rate: 0.025,
        }
    }
}

impl Node2Vec {
    /// Validates the settings.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        Error::check_range("walks", self.walks, 1..=1_000_000)?;
        Error::check_range("walk_length", self.walk_length, 2..=10_000)?;
        Error::check_range("window", self.window, 1..=100)?;
        Error::check_range("contexts", self.contexts, 1..=200)?;
        self.get_bias().validate()?;
        self.create_skip_gram().validate_settings()
    }

    fn get_bias(&self) -> Bias {
        Bias { p: self.p, q: self.q }
    }

    fn create_skip_gram(&self) -> SkipGram {
        let Self { dim, negatives, learning_rate, .. } = *self;
        SkipGram { dim, targets: TargetVectors::Separate, negatives, epochs: 1, learning_rate }
    }

    /// Trains skip-gram on the walks of `walker`. `self.p` and `self.q` have no effect unless `walker` was built with
    /// them.
    pub(crate) fn train(&self, stage: &str, graph: &Graph, walker: impl WalkGenerator, run: &Run) -> Result<Vectors> {
        self.validate_settings()?;
        let config = WalkConfig {
            walks: self.walks,
            walk_length: self.walk_length,
            window: self.window,
            contexts: self.contexts,
        };
        self.create_skip_gram().fit(stage, &WalkCorpus::new(graph, walker, config, run)?, run)
    }
}

impl VectorSource for Node2Vec {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.train("node2vec", graph, Walker::weighted(graph).biased(self.get_bias())?, run)
    }
}

impl_embedding_method!(
    Node2Vec,
    "node2vec",
    "Node vectors from weighted, biased random walks, scored as those of line are",
    paper_preset: Self { contexts: 11, ..Self::default() }
);

/// DeepWalk (Perozzi et al., 2014, "DeepWalk: Online Learning of Social Representations"), with negative sampling in
/// place of its hierarchical softmax.
///
/// Its walks are uniform: they ignore weights, directions and relations. An isolated node gets a zero vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct DeepWalk {
    /// The dimension of each vector.
    pub dim: usize,
    /// The number of walks from each node.
    pub walks: usize,
    /// The number of nodes on each walk.
    pub walk_length: usize,
    /// The maximum distance on a walk between a node and a context node.
    pub window: usize,
    /// The number of context nodes that are sampled from each node's window. word2vec uses `window + 1` on average.
    pub contexts: usize,
    /// The number of negatives for each pair.
    pub negatives: usize,
    /// The initial learning rate, which decays linearly to zero.
    pub learning_rate: f32,
}

impl Default for DeepWalk {
    fn default() -> Self {
        let Node2Vec { dim, window, contexts, negatives, learning_rate, .. } = Node2Vec::default();
        Self { dim, walks: 20, walk_length: 40, window, contexts, negatives, learning_rate }
    }
}

impl DeepWalk {
    /// Validates the settings.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        self.to_node2vec().validate_settings()
    }

    fn to_node2vec(&self) -> Node2Vec {
        let Self { dim, walks, walk_length, window, contexts, negatives, learning_rate } = self.clone();
        let Bias { p, q } = Bias::NONE;
        Node2Vec { dim, walks, walk_length, window, contexts, p, q, negatives, learning_rate }
    }
}

impl VectorSource for DeepWalk {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.to_node2vec().train("DeepWalk", graph, Walker::uniform(graph), run)
    }
}

impl_embedding_method!(DeepWalk, "deepwalk", "Node vectors from uniform random walks, scored as those of line are",
    paper_preset: Self { walks: 80, contexts: 11, ..Self::default() });
