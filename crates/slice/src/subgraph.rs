//! Context subgraphs, and their sampling.

use std::{fmt, sync::Arc};

use pairlink_core::Rng;
use pairlink_graph::{Graph, NodeId, Pair, RelationId};
use pairlink_sample::ContextSampler;
use rand::SeedableRng;

/// The subgraph induced by some nodes. Their order matters only in that a pair's two endpoints come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subgraph {
    nodes: Vec<NodeId>,
    relation: Option<RelationId>,
}

impl Subgraph {
    /// The maximum number of nodes in a subgraph. Time is quadratic in their number.
    pub const MAX_NODE_COUNT: usize = 256;

    /// Creates the subgraph of `nodes`, without a queried pair.
    pub fn of(nodes: impl IntoIterator<Item = NodeId>) -> Self {
        Self { nodes: nodes.into_iter().collect(), relation: None }
    }

    /// Creates the context of `pair`. The pair's own edge is hidden, in both directions, if the graph has it.
    pub fn for_pair(pair: Pair, others: impl IntoIterator<Item = NodeId>) -> Self {
        Self { nodes: [pair.source, pair.target].into_iter().chain(others).collect(), relation: Some(pair.relation) }
    }

    /// Returns the nodes.
    pub fn nodes(&self) -> &[NodeId] {
        &self.nodes
    }

    /// Returns the pair whose context this is, if any.
    pub fn pair(&self) -> Option<Pair> {
        self.relation.map(|relation| Pair { source: self.nodes[0], target: self.nodes[1], relation })
    }

    /// Returns the nodes of a pair's context as a path: its source, the other nodes in order, and its target.
    pub(crate) fn get_path(&self) -> Vec<NodeId> {
        [&self.nodes[..1], &self.nodes[2..], &self.nodes[1..2]].concat()
    }
}

/// Samples the contexts of a pair.
#[derive(Clone)]
pub struct SubgraphSampler {
    /// The sampler of their nodes.
    pub sampler: Arc<dyn ContextSampler>,
    /// The maximum number of nodes in a context, including the pair's endpoints.
    pub max_nodes: usize,
    /// The number of contexts whose logits are averaged to score a pair.
    pub context_count: usize,
}

impl fmt::Debug for SubgraphSampler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SubgraphSampler")
            .field("max_nodes", &self.max_nodes)
            .field("context_count", &self.context_count)
            .finish_non_exhaustive()
    }
}

impl SubgraphSampler {
    pub(crate) fn sample(&self, graph: &Graph, pair: Pair, rng: &mut Rng) -> Subgraph {
        let others = self.sampler.between(graph, pair, rng);
        Subgraph::for_pair(pair, others.into_iter().take(self.max_nodes.saturating_sub(2)))
    }

    /// Samples `count` contexts, and returns the distinct ones, each with its fraction of the samples. They depend only
    /// on the pair's nodes and the graph, and under an undirected relation not on the pair's orientation.
    pub(crate) fn sample_deterministic(&self, graph: &Graph, pair: Pair, count: usize) -> Vec<(Subgraph, f32)> {
        let pair = graph.schema().canonical(pair);
        let mut rng = Rng::seed_from_u64(u64::from(pair.source.0) << 32 | u64::from(pair.target.0));
        let mut contexts = Vec::from_iter((0..count).map(|_| self.sample(graph, pair, &mut rng)));
        contexts.sort_unstable();
        contexts.chunk_by(|a, b| a == b).map(|run| (run[0].clone(), run.len() as f32 / count as f32)).collect()
    }
}
