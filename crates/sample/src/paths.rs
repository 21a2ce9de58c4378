//! Path contexts.

use pairlink_core::Rng;
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use serde::{Deserialize, Serialize};

use crate::{ContextSampler, PathSearch, SamplingMode};

/// How a path is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum PathStrategy {
    /// Between two nodes, one of the shortest paths. From one node, a shortest path to the last node of a random walk.
    Shortest,
    /// Between two nodes, a random walk from one of them, completed by a shortest path to the other. From one node, a
    /// random walk. Neither visits a node twice.
    Random,
}

/// Contexts that are paths, as in SLICE. They ignore directions, relations and weights.
///
/// A pair's path never uses an edge between its two nodes, and is empty if no other path has at most `size` nodes. The
/// work is bounded on any graph: of a node with more than 512 neighbours, a search reads 512 consecutive ones from a
/// random offset, so it may miss a path through a hub.
///
/// ```
/// use pairlink_core::Run;
/// use pairlink_graph::{Graph, Pair};
/// use pairlink_sample::{ContextSampler, PathStrategy, Paths};
///
/// let graph = Graph::from_edges([("a", "b"), ("a", "c"), ("c", "d"), ("d", "b")])?;
/// let [a, b, c, d] = ["a", "b", "c", "d"].map(|name| graph.schema().node(name).unwrap());
/// let paths = Paths { strategy: PathStrategy::Shortest, size: 6 };
/// assert_eq!(paths.between(&graph, Pair::new(a, b), &mut Run::new(0).rng("example", 0, 0)), [c, d]);
/// # Ok::<(), pairlink_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Paths {
    /// How a path is sampled.
    pub strategy: PathStrategy,
    /// The maximum number of nodes on a path, including its endpoints.
    pub size: usize,
}

impl Default for Paths {
    fn default() -> Self {
        Self { strategy: PathStrategy::Shortest, size: 6 }
    }
}

fn sample_shortest_path(
    graph: &Graph,
    endpoints: [NodeId; 2],
    max_inner_nodes: usize,
    excluded_nodes: &[NodeId],
    rng: &mut Rng,
) -> Option<Vec<NodeId>> {
    let search = PathSearch { max_inner_nodes, max_neighbours: 512, edge_budget: 300_000 };
    search.find_path(graph, endpoints, excluded_nodes, |length| rng.random_range(0..length))
}

/// Extends `walk` by a self-avoiding random walk of at most `max_steps` steps.
fn extend_walk(graph: &Graph, walk: &mut Vec<NodeId>, max_steps: usize, rng: &mut Rng) {
    const MAX_ATTEMPTS: usize = 8;
    for _ in 0..max_steps {
        let neighbours = graph.neighbours(walk[walk.len() - 1]);
        match (0..MAX_ATTEMPTS).filter_map(|_| neighbours.choose(rng)).find(|next| !walk.contains(next)) {
            Some(&next) => walk.push(next),
            None => return,
        }
    }
}

/// Samples a random walk from `source` that is completed by a shortest path to `target`, and returns the inner nodes.
fn sample_random_path(
    graph: &Graph,
    [source, target]: [NodeId; 2],
    max_inner_nodes: usize,
    rng: &mut Rng,
) -> Option<Vec<NodeId>> {
    // `target` is listed first so that the self-avoiding walk excludes it.
    let mut walk = vec![target, source];
    extend_walk(graph, &mut walk, rng.random_range(1..=max_inner_nodes), rng);
    let inner_nodes = walk.get(2..).filter(|inner_nodes| !inner_nodes.is_empty())?;
    let last_node = walk[walk.len() - 1];
    let completion = match graph.linked(last_node, target) {
        true => Vec::new(),
        false => sample_shortest_path(
            graph,
            [last_node, target],
            max_inner_nodes - inner_nodes.len(),
            &walk[1..walk.len() - 1],
            rng,
        )?,
    };
    Some([inner_nodes, &completion].concat())
}

impl ContextSampler for Paths {
    /// Appends the inner nodes of a path, starting from `endpoint`, and returns their number.
    fn sample(
        &self,
        graph: &Graph,
        pair: Pair,
        endpoint: Endpoint,
        mode: &mut SamplingMode,
        output: &mut Vec<NodeId>,
    ) -> usize {
        let oriented_pair = if endpoint == Endpoint::Source { pair } else { pair.reversed() };
        let path = match mode {
            SamplingMode::Random(rng) => self.between(graph, oriented_pair, rng),
            SamplingMode::Deterministic => {
                self.between(graph, oriented_pair, &mut Rng::seed_from_u64(oriented_pair.source.0.into()))
            }
        };
        output.extend(&path);
        path.len()
    }

    fn between(&self, graph: &Graph, pair: Pair, rng: &mut Rng) -> Vec<NodeId> {
        const MAX_ATTEMPTS: usize = 4;
        let max_inner_nodes = self.size.saturating_sub(2);
        if pair.source == pair.target || max_inner_nodes == 0 {
            return Vec::new();
        }
        let mut sample_random = || match rng.random() {
            true => sample_random_path(graph, [pair.source, pair.target], max_inner_nodes, rng),
            false => Some(
                sample_random_path(graph, [pair.target, pair.source], max_inner_nodes, rng)?
                    .into_iter()
                    .rev()
                    .collect(),
            ),
        };
        let path =
            if self.strategy == PathStrategy::Random { (0..MAX_ATTEMPTS).find_map(|_| sample_random()) } else { None };
        path.or_else(|| sample_shortest_path(graph, [pair.source, pair.target], max_inner_nodes, &[], rng))
            .unwrap_or_default()
    }

    fn around(&self, graph: &Graph, node: NodeId, rng: &mut Rng) -> Vec<NodeId> {
        let mut walk = vec![node];
        extend_walk(graph, &mut walk, self.size.saturating_sub(1), rng);
        let step_count = walk.len() - 1;
        let last_node = walk[walk.len() - 1];
        if self.strategy == PathStrategy::Shortest && step_count > 1 {
            let inner_nodes = if graph.linked(node, last_node) {
                Some(Vec::new())
            } else {
                sample_shortest_path(graph, [node, last_node], step_count - 1, &[], rng)
            };
            if let Some(inner_nodes) = inner_nodes {
                return [inner_nodes, vec![last_node]].concat();
            }
        }
        walk.split_off(1)
    }
}
