//! The training queries: for each endpoint of each edge, predict the other endpoint.

use std::ops::Range;

use pairlink_core::{Query, Rng};
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, RelationId, Schema};
use pairlink_numeric::prefetch;
use rand::{
    RngExt,
    seq::{IndexedRandom, SliceRandom},
};

/// A batch of queries from the same endpoint of one relation.
#[derive(Clone, Copy, Debug)]
pub(super) struct TrainingQueries<'a> {
    pub relation: RelationId,
    pub endpoint: Endpoint,
    /// Each query node, and its target.
    pub examples: &'a [[NodeId; 2]],
}

impl TrainingQueries<'_> {
    #[inline(always)]
    pub fn create_query(self, node: NodeId) -> Query {
        Query { node, relation: self.relation, endpoint: self.endpoint }
    }

    #[inline(always)]
    pub fn get_directed_relation(self, schema: &Schema) -> usize {
        schema.directed_relation_index(self.relation, self.endpoint)
    }
}

/// All training queries of a graph, divided into chunks of one directed relation each.
pub(super) struct QuerySampler {
    node_count: usize,
    /// For each directed relation: each query node, and its target.
    examples: Vec<Vec<[NodeId; 2]>>,
    /// For each directed relation: the target of each query, sorted.
    targets: Csr<NodeId>,
    /// For each node: the directed relations of which it is a target, in ascending order.
    target_counts: Csr<TargetCount>,
    /// Each chunk's directed relation, and its range of that relation's `examples`.
    chunks: Vec<(usize, Range<usize>)>,
}

/// The number of queries of one directed relation that have a given node as their target.
#[derive(Clone, Copy, Default)]
struct TargetCount {
    directed_relation: u32,
    count: u32,
}

impl QuerySampler {
    pub fn new(graph: &Graph) -> Self {
        /// Larger chunks share their negatives more widely, but each directed relation needs several chunks in an
        /// epoch.
        const MAX_CHUNK_SIZE: usize = 256;
        let mut examples = vec![Vec::new(); graph.schema().directed_relation_count()];
        for (edge, endpoint) in graph.pairs().flat_map(|edge| [(edge, Endpoint::Source), (edge, Endpoint::Target)]) {
            examples[graph.schema().directed_relation_index(edge.relation, endpoint)]
                .push([edge.node(endpoint), edge.node(endpoint.other())]);
        }
        let mut targets: Csr<NodeId> =
            examples.iter().map(|examples| examples.iter().map(|&[_, target]| target)).collect();
        targets.for_each_row(<[NodeId]>::sort_unstable);
        let target_counts = Csr::from_entries(graph.node_count(), || {
            targets.iter().zip(0..).flat_map(|(targets, directed_relation)| {
                targets
                    .chunk_by(NodeId::eq)
                    .map(move |group| (group[0].index(), TargetCount { directed_relation, count: group.len() as u32 }))
            })
        });
        let max_chunk_size = (graph.edge_count() / 64).clamp(16, MAX_CHUNK_SIZE);
        let chunks = examples.iter().enumerate().flat_map(|(directed_relation, examples)| {
            let size = (examples.len() / 4).next_multiple_of(16).clamp(max_chunk_size.min(64), max_chunk_size);
            (0..examples.len())
                .step_by(size)
                .map(move |start| (directed_relation, start..examples.len().min(start + size)))
        });
        Self { node_count: graph.node_count(), chunks: chunks.collect(), examples, targets, target_counts }
    }

    pub fn chunk_count(&self) -> usize {
        self.chunks.len()
    }

    pub fn shuffle(&mut self, rng: &mut Rng) {
        self.examples.iter_mut().for_each(|examples| examples.shuffle(rng));
        self.chunks.shuffle(rng);
    }

    pub fn get_chunk(&self, chunk_index: usize) -> TrainingQueries<'_> {
        let (directed_relation, range) = self.chunks[chunk_index].clone();
        let endpoint = if directed_relation % 2 == 0 { Endpoint::Source } else { Endpoint::Target };
        TrainingQueries {
            relation: RelationId(directed_relation as u32 / 2),
            endpoint,
            examples: &self.examples[directed_relation][range],
        }
    }

    /// Samples `count` negatives for a chunk, or returns every node if there are at most `count`. Half are hard
    /// negatives: targets of other queries of the same directed relation. Each has the logarithm of its importance
    /// weight, which makes the sampled softmax an estimate of the full softmax.
    pub fn sample_negatives(&self, chunk_index: usize, count: usize, rng: &mut Rng) -> Vec<(NodeId, f32)> {
        /// The log weight of each negative is lowered by this, which shifts the gradient from highly ranked targets to
        /// poorly ranked ones.
        const LOG_WEIGHT_DISCOUNT: f32 = 1.0;
        if self.node_count <= count {
            return (0..self.node_count as u32).map(|node| (NodeId(node), -LOG_WEIGHT_DISCOUNT)).collect();
        }
        let directed_relation = self.chunks[chunk_index].0;
        let targets = self.targets.row(directed_relation);
        let hard_count = count / 2;
        // All nodes are sampled before any is looked up, so that the reads can overlap.
        let sampled = Vec::from_iter((0..count).map(|index| {
            let target = (index < hard_count).then(|| targets.choose(rng).copied()).flatten();
            target.unwrap_or_else(|| NodeId(rng.random_range(0..self.node_count as u32)))
        }));
        sampled.iter().for_each(|node| prefetch(self.target_counts.row(node.index())));
        let add_log_weight = |node: NodeId| {
            let counts = self.target_counts.row(node.index());
            let target_count = counts
                .binary_search_by_key(&directed_relation, |entry| entry.directed_relation as usize)
                .map_or(0, |index| counts[index].count as usize);
            let expected_count = (hard_count * target_count) as f32 / targets.len() as f32
                + (count - hard_count) as f32 / self.node_count as f32;
            (node, -expected_count.ln() - LOG_WEIGHT_DISCOUNT)
        };
        sampled.into_iter().map(add_log_weight).collect()
    }
}
