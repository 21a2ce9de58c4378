//! Random walks: uniform, weighted, and node2vec's.

use pairlink_core::{Error, Result, Rng};
use pairlink_graph::{Csr, Graph, NodeId};
use rand::{RngExt, seq::IndexedRandom};

use crate::cumulative::compute_cumulative_sums;

/// The second-order bias of node2vec (Grover and Leskovec, 2016), which depends on the previous node of the walk.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bias {
    /// The return parameter. The weight of returning to the previous node is divided by it.
    pub p: f64,
    /// The in-out parameter. The weight of a node that is not adjacent to the previous node is divided by it.
    pub q: f64,
}

impl Bias {
    /// The bias that changes no transition probability.
    pub const NONE: Self = Self { p: 1.0, q: 1.0 };

    /// Validates `p` and `q`.
    ///
    /// # Errors
    ///
    /// Returns an error if either is outside `0.001..=1000`.
    pub fn validate(self) -> Result<()> {
        Error::check_range("p", self.p, 0.001..=1000.0)?;
        Error::check_range("q", self.q, 0.001..=1000.0)
    }
}

/// Generates random walks. It ignores relations, and directions unless it is [directed](Self::directed). Build it once
/// and share it between threads.
///
/// It stores at most two numbers for each edge. A uniform step takes constant time, and any other step takes time
/// logarithmic in the degree. A biased step needs at most `max(q, 1 / q)` rejection samples on average.
///
/// Every method that takes a node may panic if that node is not in the graph.
///
/// ```
/// use pairlink_core::Run;
/// use pairlink_graph::Graph;
/// use pairlink_sample::{Bias, Walker};
///
/// let graph = Graph::from_edges([("a", "b"), ("b", "c"), ("c", "a"), ("c", "d")])?;
/// let walker = Walker::weighted(&graph).biased(Bias { p: 4.0, q: 0.5 })?;
/// let mut rng = Run::new(0).rng("example", 0, 0);
/// let walk: Vec<_> = walker.walk(graph.schema().node("a")?, &mut rng).take(80).collect();
/// assert!(walk.windows(2).all(|step| graph.linked(step[0], step[1])));
/// # Ok::<(), pairlink_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Walker {
    graph: Graph,
    /// For each node, the cumulative sums of its neighbours' weights. `None` if the walk is uniform.
    cumulative_weights: Option<Csr<f64>>,
    bias: Bias,
}

impl Walker {
    /// Creates a walker for which every neighbour is equally likely.
    pub fn uniform(graph: &Graph) -> Self {
        Self { graph: graph.clone(), cumulative_weights: None, bias: Bias::NONE }
    }

    /// Creates a walker whose transition probabilities are proportional to the edge weights, so it never takes an edge
    /// of weight zero. If `graph` has no positive weight, the walk is uniform.
    pub fn weighted(graph: &Graph) -> Self {
        let accumulate_weights =
            |node| compute_cumulative_sums(graph.neighbour_weights(node).into_iter().flatten().copied().map(f64::from));
        let has_positive_weight = graph.columns().weights.iter().any(|&weight| weight > 0.0);
        Self {
            cumulative_weights: has_positive_weight.then(|| graph.nodes().map(accumulate_weights).collect()),
            ..Self::uniform(graph)
        }
    }

    /// Like [`weighted`](Self::weighted), but follows a directed edge only from its source. A walk ends at a node with
    /// no outgoing edge.
    pub fn directed(graph: &Graph) -> Self {
        if !graph.schema().has_directed_relations() {
            return Self::weighted(graph);
        }
        let adjacency = graph.adjacency();
        let has_positive_weight = graph.columns().weights.iter().any(|&weight| weight > 0.0);
        let mut weights = vec![0.0; adjacency.items().len()];
        for edge in graph.edges() {
            let orientation_count = if graph.schema().is_directed(edge.pair.relation) { 1 } else { 2 };
            for arc in &[edge.pair, edge.pair.reversed()][..orientation_count] {
                let neighbour_index = graph.neighbours(arc.source).partition_point(|&node| node < arc.target);
                weights[adjacency.range(arc.source.index()).start + neighbour_index] +=
                    edge.weight.filter(|_| has_positive_weight).map_or(1.0, f64::from);
            }
        }
        let cumulative_weights =
            graph.nodes().map(|node| compute_cumulative_sums(weights[adjacency.range(node.index())].iter().copied()));
        Self { cumulative_weights: Some(cumulative_weights.collect()), ..Self::uniform(graph) }
    }

    /// Returns the walker with `bias` applied to every step after the first.
    ///
    /// # Errors
    ///
    /// Returns an error if [`Bias::validate`] does.
    pub fn biased(self, bias: Bias) -> Result<Self> {
        bias.validate().map(|()| Self { bias, ..self })
    }

    /// Returns whether a walk can leave `node`.
    pub fn can_leave(&self, node: NodeId) -> bool {
        match &self.cumulative_weights {
            Some(cumulative_weights) => cumulative_weights.row(node.index()).last().is_some_and(|&total| total > 0.0),
            None => self.graph.degree(node) > 0,
        }
    }

    /// Returns whether a walk can step from `source` to `target`.
    pub fn can_step(&self, source: NodeId, target: NodeId) -> bool {
        self.graph.neighbours(source).binary_search(&target).is_ok_and(|index| {
            let cumulative_weights =
                self.cumulative_weights.as_ref().map(|cumulative_weights| cumulative_weights.row(source.index()));
            cumulative_weights.is_none_or(|cumulative_weights| {
                cumulative_weights[index] > cumulative_weights[..index].last().copied().unwrap_or(0.0)
            })
        })
    }

    /// Yields `start` and then the nodes of a walk from it. The walk ends only at a node that it [cannot
    /// leave](Self::can_leave).
    pub fn walk(&self, start: NodeId, rng: &mut Rng) -> impl Iterator<Item = NodeId> {
        let mut previous = None;
        let mut current = start;
        let steps = std::iter::from_fn(move || {
            let next = match previous.filter(|_| self.bias != Bias::NONE && self.can_leave(current)) {
                Some(previous) => self.sample_biased_step(previous, current, rng),
                None => self.sample_step(current, rng)?,
            };
            (previous, current) = (Some(current), next);
            Some(next)
        });
        std::iter::once(start).chain(steps)
    }

    #[inline]
    fn sample_step(&self, current: NodeId, rng: &mut Rng) -> Option<NodeId> {
        let neighbours = self.graph.neighbours(current);
        let Some(cumulative_weights) = &self.cumulative_weights else { return neighbours.choose(rng).copied() };
        let cumulative_weights = cumulative_weights.row(current.index());
        neighbours.get(find_interval(cumulative_weights, rng.random::<f64>() * cumulative_weights.last()?)).copied()
    }

    /// Samples by rejection, which needs no alias table for each edge. The return edge is sampled separately from the
    /// other edges, so the rejection rate does not grow with any value of `p`.
    fn sample_biased_step(&self, previous: NodeId, current: NodeId, rng: &mut Rng) -> NodeId {
        let neighbours = self.graph.neighbours(current);
        let cumulative_weights =
            self.cumulative_weights.as_ref().map(|cumulative_weights| cumulative_weights.row(current.index()));
        let sum_weights_before = |index: usize| match cumulative_weights {
            Some(cumulative_weights) => cumulative_weights[..index].last().copied().unwrap_or(0.0),
            None => index as f64,
        };
        let return_index = neighbours.partition_point(|&node| node < previous);
        let [return_start, return_end, total] =
            [return_index, return_index + 1, neighbours.len()].map(sum_weights_before);
        let return_weight = return_end - return_start;
        let forward_weight = return_start + (total - return_end);
        let adjacent_bias = 1.0;
        let outward_bias = 1.0 / self.bias.q;
        let max_bias = outward_bias.max(adjacent_bias);
        loop {
            let point = rng.random::<f64>() * (forward_weight + return_weight / (self.bias.p * max_bias));
            if point >= forward_weight {
                return previous;
            }
            let point = if point < return_start { point } else { return_end + (point - return_start) };
            // Rounding can put `point` at the upper bound.
            let Some(&next) = neighbours.get(
                cumulative_weights
                    .map_or(point as usize, |cumulative_weights| find_interval(cumulative_weights, point)),
            ) else {
                continue;
            };
            let acceptance_sample = rng.random::<f64>() * max_bias;
            if acceptance_sample < outward_bias.min(adjacent_bias)
                || acceptance_sample < if self.graph.linked(previous, next) { adjacent_bias } else { outward_bias }
            {
                return next;
            }
        }
    }
}

/// Returns the index of the interval of `cumulative_weights` that contains `point`. An empty interval contains no
/// point.
#[inline]
fn find_interval(cumulative_weights: &[f64], point: f64) -> usize {
    cumulative_weights.partition_point(|&total| total <= point)
}
