//! Contexts that are sampled in proportion to edge weights.

use std::sync::Arc;

use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair};
use rand::RngExt;

use crate::{
    ContextSampler, Neighbours, SamplingMode, context::list_parallel_edges, cumulative::compute_cumulative_sums,
};

/// Contexts that are a node's neighbours or, if there are more than `max_size`, a systematic sample in which each has
/// the inclusion probability `min(1, max_size × weight / total weight)`. It equals [`Neighbours`] if the graph has no
/// weights, or if all weights of the node are zero.
///
/// A sample takes time linear in the node's degree. The sampler that [`bind`](ContextSampler::bind) returns gives the
/// same contexts, in time logarithmic in the degree for each member.
///
/// ```
/// use pairlink_graph::{Endpoint, GraphBuilder, Pair};
/// use pairlink_sample::{ByWeight, ContextSampler, SamplingMode};
///
/// let mut builder = GraphBuilder::new();
/// for (name, weight) in [("b", 9.0), ("c", 0.0), ("d", 2.0)] {
///     builder.add_named_edge("a", "", name, Some(weight))?;
/// }
/// let graph = builder.build();
/// let [a, b, d] = ["a", "b", "d"].map(|name| graph.schema().node(name).unwrap());
/// let sampler = ByWeight::new(1).bind(&graph).expect("the graph is weighted");
/// let mut context = Vec::new();
/// sampler.sample(&graph, Pair::new(a, b), Endpoint::Source, &mut SamplingMode::Deterministic, &mut context);
/// assert_eq!(context, [d]);
/// # Ok::<(), pairlink_core::Error>(())
/// ```
#[derive(Debug)]
pub struct ByWeight {
    max_size: usize,
    /// A row for each node of the bound graph, or `None` if the sampler is unbound.
    weight_sums: Option<WeightSums>,
}

/// Prefix sums and suffix sums of the neighbour weights of some nodes. With both, a neighbour is excluded without a
/// subtraction, whose rounding error would leak a very large weight.
#[derive(Debug)]
struct WeightSums {
    prefix_sums: Csr<f64>,
    /// Each row starts at the last neighbour.
    suffix_sums: Csr<f64>,
}

impl WeightSums {
    /// Computes a row for each of `nodes`.
    fn new(graph: &Graph, nodes: impl Iterator<Item = NodeId> + Clone) -> Self {
        let rows = nodes.map(|node| graph.neighbour_weights(node).unwrap_or_default().iter().copied().map(f64::from));
        Self {
            prefix_sums: rows.clone().map(compute_cumulative_sums).collect(),
            suffix_sums: rows.map(Iterator::rev).map(compute_cumulative_sums).collect(),
        }
    }
}

impl ByWeight {
    /// Creates an unbound sampler of contexts of at most `max_size` nodes.
    pub fn new(max_size: usize) -> Self {
        Self { max_size, weight_sums: None }
    }
}

impl ContextSampler for ByWeight {
    fn bind(&self, graph: &Graph) -> Option<Arc<dyn ContextSampler>> {
        if !graph.is_weighted() {
            return None;
        }
        Some(Arc::new(Self { max_size: self.max_size, weight_sums: Some(WeightSums::new(graph, graph.nodes())) }))
    }

    fn sample(
        &self,
        graph: &Graph,
        pair: Pair,
        endpoint: Endpoint,
        mode: &mut SamplingMode,
        output: &mut Vec<NodeId>,
    ) -> usize {
        let node = pair.node(endpoint);
        let other = pair.node(endpoint.other());
        let uniform_sampler = Neighbours { max_size: self.max_size };
        let neighbours = graph.neighbours(node);
        if neighbours.len() <= self.max_size || !graph.is_weighted() {
            return uniform_sampler.sample(graph, pair, endpoint, mode, output);
        }
        let node_sums;
        let (weight_sums, row_index) = match &self.weight_sums {
            Some(graph_sums) => (graph_sums, node.index()),
            None => {
                node_sums = WeightSums::new(graph, std::iter::once(node));
                (&node_sums, 0)
            }
        };

        // The neighbours are a prefix, then `other` with the weight of its edges under other relations, then a suffix.
        let prefix_end = neighbours.partition_point(|&neighbour| neighbour < other);
        let suffix_start = neighbours.partition_point(|&neighbour| neighbour <= other);
        let parallel_weights =
            list_parallel_edges(graph, pair).filter_map(|edge| graph.edge(graph.find_edge_index(edge)?).weight);
        let other_weight = parallel_weights.map(f64::from).reduce(|sum, weight| sum + weight);
        let prefix_sums = &weight_sums.prefix_sums.row(row_index)[..prefix_end];
        let suffix_sums = &weight_sums.suffix_sums.row(row_index)[..neighbours.len() - suffix_start];
        let count = prefix_sums.len() + usize::from(other_weight.is_some()) + suffix_sums.len();
        let [prefix_weight, suffix_weight] = [prefix_sums, suffix_sums].map(|sums| sums.last().copied().unwrap_or(0.0));
        let total_weight = prefix_weight + other_weight.unwrap_or(0.0) + suffix_weight;
        if count <= self.max_size || total_weight <= 0.0 {
            return uniform_sampler.sample(graph, pair, endpoint, mode, output);
        }

        // Systematic sampling: equally spaced points from a random offset. Points that select the same neighbour are
        // consecutive, and count once.
        let offset = mode.with_rng(node, |rng| rng.random::<f64>());
        let mut previous = None;
        for point in (0..self.max_size).map(|index| (index as f64 + offset) / self.max_size as f64 * total_weight) {
            let member = if point < prefix_weight {
                neighbours[prefix_sums.partition_point(|&sum| sum <= point)]
            } else if point < prefix_weight + other_weight.unwrap_or(0.0) {
                other
            } else if suffix_weight > 0.0 {
                let remaining_weight = (total_weight - point).clamp(f64::MIN_POSITIVE, suffix_weight);
                neighbours[neighbours.len() - 1 - suffix_sums.partition_point(|&sum| sum < remaining_weight)]
            } else {
                // Rounding has put `point` at the upper bound.
                continue;
            };
            if previous.replace(member) != Some(member) {
                output.push(member);
            }
        }
        count
    }
}
