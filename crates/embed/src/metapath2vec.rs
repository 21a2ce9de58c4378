//! metapath2vec: skip-gram on walks that follow metapaths.

use pairlink_core::{Result, Run, VectorSource, Vectors};
use pairlink_graph::Graph;
use pairlink_sample::{Metapath, MetapathWalker};
use serde::{Deserialize, Serialize};

use crate::{Node2Vec, hadamard::impl_embedding_method};

/// metapath2vec (Dong et al., 2017, "metapath2vec: Scalable Representation Learning for Heterogeneous Networks").
///
/// Its walks are those of [`MetapathWalker`], which ignore edge weights. A node that no walk reaches gets a zero
/// vector.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Metapath2Vec {
    /// The metapaths, each as [text](Metapath). If there are none, they are [derived](Metapath::derive_from_graph) from the graph.
    pub metapaths: Vec<String>,
    /// The dimension of each vector.
    pub dim: usize,
    /// The number of walks from each node at which a metapath can start.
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

impl Default for Metapath2Vec {
    fn default() -> Self {
        let Node2Vec { dim, contexts, negatives, learning_rate, .. } = Node2Vec::default();
        Self { metapaths: Vec::new(), dim, walks: 20, walk_length: 40, window: 5, contexts, negatives, learning_rate }
    }
}

impl Metapath2Vec {
    /// Validates the settings, except `metapaths`, which training validates against the graph.
    ///
    /// # Errors
    ///
    /// Returns an error that names the first setting that is out of range.
    pub fn validate_settings(&self) -> Result<()> {
        self.to_node2vec().validate_settings()
    }

    fn to_node2vec(&self) -> Node2Vec {
        let Self { dim, walks, walk_length, window, contexts, negatives, learning_rate, .. } = *self;
        Node2Vec { dim, walks, walk_length, window, contexts, negatives, learning_rate, ..Node2Vec::default() }
    }
}

impl VectorSource for Metapath2Vec {
    fn vectors(&self, graph: &Graph, run: &Run) -> Result<Vectors> {
        self.validate_settings()?;
        let metapaths = match &self.metapaths[..] {
            [] => Metapath::derive_from_graph(graph),
            texts => texts.iter().map(|text| Metapath::parse(text, graph.schema())).collect::<Result<_>>()?,
        };
        self.to_node2vec().train("metapath2vec", graph, MetapathWalker::new(graph, &metapaths, run)?, run)
    }
}

impl_embedding_method!(
    Metapath2Vec,
    "metapath2vec",
    "Node vectors from random walks that follow node types and relations, scored as those of line are",
    paper_preset: Self { dim: 100, walks: 12, walk_length: 6, contexts: 6, ..Self::default() }
);
