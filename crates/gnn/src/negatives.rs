//! Distributions from which negative nodes are sampled.

use pairlink_core::Rng;
use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::NoiseDistribution;
use rand::RngExt;

/// A distribution of negatives over the nodes of a non-empty graph, which favours nodes of high degree.
pub(crate) struct NegativeDistribution {
    probabilities: Vec<f64>,
    alias_table: NoiseDistribution,
}

impl NegativeDistribution {
    /// A node's probability is proportional to `(degree + 1)^0.75`.
    pub fn from_degrees(graph: &Graph) -> Self {
        Self::new(
            graph
                .nodes()
                .map(|node| NoiseDistribution::compute_unigram_weight(graph.degree(node) as f64 + 1.0))
                .collect(),
        )
    }

    /// The log-uniform distribution over the nodes by descending degree: a node's probability decays as one over its
    /// rank.
    pub fn from_degree_ranks(graph: &Graph) -> Self {
        let mut order = Vec::from_iter(graph.nodes());
        let mut weights = vec![0.0; graph.node_count()];
        order.sort_by_key(|&node| std::cmp::Reverse(graph.degree(node)));
        (1..).zip(order).for_each(|(rank, node)| weights[node.index()] = f64::from(rank).recip().ln_1p());
        Self::new(weights)
    }

    fn new(weights: Vec<f64>) -> Self {
        let total: f64 = weights.iter().sum();
        let probabilities = weights.iter().map(|weight| weight / total).collect();
        Self {
            probabilities,
            alias_table: NoiseDistribution::from_weights(weights).expect("the weights are non-empty and positive"),
        }
    }

    pub fn sample(&self, rng: &mut Rng) -> NodeId {
        NodeId(rng.sample(&self.alias_table) as u32)
    }

    pub fn get_probability(&self, node: NodeId) -> f32 {
        self.probabilities[node.index()] as f32
    }
}
