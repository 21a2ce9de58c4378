//! Context sampling: the nodes that represent each endpoint of a pair.

use std::sync::Arc;

use pairlink_core::{ModelWriter, Result, Rng};
use pairlink_graph::{Endpoint, Graph, NodeId, Pair};
use rand::{Rng as _, SeedableRng};

/// The source of randomness for a context.
#[derive(Debug)]
pub enum SamplingMode<'a> {
    /// Samples from this random stream, as in training.
    Random(&'a mut Rng),
    /// Gives the same context every time for a given node and graph, as in scoring. A score then depends neither on a
    /// seed, nor on the other pairs, nor on which endpoint a node is.
    Deterministic,
}

impl SamplingMode<'_> {
    /// Calls `sample` with the random stream for the context of `node`.
    #[inline]
    pub(crate) fn with_rng<T>(&mut self, node: NodeId, sample: impl FnOnce(&mut Rng) -> T) -> T {
        match self {
            Self::Random(rng) => sample(rng),
            Self::Deterministic => sample(&mut Rng::seed_from_u64(node.0.into())),
        }
    }
}

/// Samples the context of one endpoint of a pair.
pub trait ContextSampler: Send + Sync {
    /// Returns a sampler that holds precomputed state for `graph`, or `None`, the default, if no state is needed.
    ///
    /// The returned sampler gives the same contexts as `self`, and must be used only with `graph`. A sampler that wraps
    /// another forwards this call.
    fn bind(&self, _graph: &Graph) -> Option<Arc<dyn ContextSampler>> {
        None
    }

    /// Writes the sampler's learned state to the file of a model that uses it. The default writes nothing.
    ///
    /// # Errors
    ///
    /// Returns an error if the state cannot be serialised.
    fn save(&self, _file: &mut ModelWriter) -> Result<()> {
        Ok(())
    }

    /// Returns the equivalent [`Neighbours`], if there is one. A GPU can sample those contexts itself.
    fn as_neighbours(&self) -> Option<Neighbours> {
        None
    }

    /// Appends the context of the node at `endpoint` to `output`, and returns the number of nodes that it was sampled
    /// from.
    ///
    /// Neither result may leak the edge of `pair`: both must equal those on a graph with no edge between the two nodes
    /// under the pair's relation, in either direction.
    fn sample(
        &self,
        graph: &Graph,
        pair: Pair,
        endpoint: Endpoint,
        mode: &mut SamplingMode,
        output: &mut Vec<NodeId>,
    ) -> usize;

    /// Samples one context for both endpoints of `pair`, without the endpoints and without duplicates. The default
    /// interleaves the contexts of the two endpoints, so that a truncated context has nodes of both.
    fn between(&self, graph: &Graph, pair: Pair, rng: &mut Rng) -> Vec<NodeId> {
        let contexts = [Endpoint::Source, Endpoint::Target].map(|endpoint| {
            let mut context = Vec::new();
            self.sample(graph, pair, endpoint, &mut SamplingMode::Random(rng), &mut context);
            rand::seq::SliceRandom::shuffle(&mut context[..], rng);
            context
        });
        let interleaved = (0..contexts[0].len().max(contexts[1].len()))
            .flat_map(|index| contexts.iter().filter_map(move |context| context.get(index)));
        let mut visited = rustc_hash::FxHashSet::from_iter([pair.source, pair.target]);
        interleaved.copied().filter(|&node| visited.insert(node)).collect()
    }

    /// Samples the context of a single `node`, without `node` itself and without duplicates.
    fn around(&self, graph: &Graph, node: NodeId, rng: &mut Rng) -> Vec<NodeId> {
        self.between(graph, Pair::new(node, node), rng)
    }
}

/// Contexts that are a node's neighbours, or a stratified sample of them if there are more than `max_size`. Sampling
/// takes time linear in the size of the context, even on a hub. It ignores weights and directions.
///
/// The other endpoint of the pair remains a neighbour if another relation joins the two nodes, since that edge is still
/// known when the pair's edge is held out.
///
/// ```
/// use pairlink_graph::{Endpoint, Graph, Pair};
/// use pairlink_sample::{ContextSampler, Neighbours, SamplingMode};
///
/// let graph = Graph::from_edges([("a", "b"), ("a", "c")])?;
/// let [a, b, c] = ["a", "b", "c"].map(|name| graph.schema().node(name).unwrap());
/// let mut context = Vec::new();
/// let sampler = Neighbours { max_size: 10 };
/// sampler.sample(&graph, Pair::new(a, b), Endpoint::Source, &mut SamplingMode::Deterministic, &mut context);
/// assert_eq!(context, [c]);
/// # Ok::<(), pairlink_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neighbours {
    /// The maximum number of nodes in a context.
    pub max_size: usize,
}

impl Neighbours {
    /// Generates the `max_size + 1` random words from which [`SamplingMode::Deterministic`] selects the context of
    /// `node` if it has more than `max_size` neighbours.
    pub fn generate_fixed_words(self, node: NodeId) -> Vec<u32> {
        SamplingMode::Deterministic.with_rng(node, |rng| (0..=self.max_size).map(|_| rng.next_u32()).collect())
    }
}

impl ContextSampler for Neighbours {
    fn as_neighbours(&self) -> Option<Neighbours> {
        Some(*self)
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
        let neighbours = graph.neighbours(pair.node(endpoint));
        let excluded_index = neighbours
            .binary_search(&pair.node(endpoint.other()))
            .ok()
            .filter(|_| list_parallel_edges(graph, pair).next().is_none());
        let (before, after) =
            excluded_index.map_or((neighbours, &[][..]), |index| (&neighbours[..index], &neighbours[index + 1..]));
        let count = before.len() + after.len();
        if count <= self.max_size {
            output.extend_from_slice(before);
            output.extend_from_slice(after);
        } else if self.max_size > 0 {
            let get_neighbour = |index: usize| neighbours[index + usize::from(index >= before.len())];
            mode.with_rng(node, |rng| {
                output.extend(sample_stratified_indices(count, self.max_size, rng).map(get_neighbour))
            });
        }
        count
    }
}

/// Lists the edges that join the nodes of `pair` under relations other than `pair.relation`.
pub(crate) fn list_parallel_edges(graph: &Graph, pair: Pair) -> impl Iterator<Item = Pair> {
    let incident_edges = if graph.schema().relations().len() > 1 { graph.incident_edges(pair.source) } else { &[] };
    let from_target = incident_edges[incident_edges.partition_point(|edge| edge.neighbour < pair.target)..].iter();
    let parallel_edges = from_target
        .take_while(move |edge| edge.neighbour == pair.target)
        .filter(move |edge| edge.relation != pair.relation);
    parallel_edges.map(move |edge| if edge.is_incoming { pair.reversed() } else { pair }.with_relation(edge.relation))
}

/// Samples `sample_size` distinct indices below `count`, one from each of `sample_size` strata. The strata start at a
/// random offset and wrap around, so every index is equally likely.
fn sample_stratified_indices(count: usize, sample_size: usize, rng: &mut Rng) -> impl Iterator<Item = usize> {
    // Multiplication and a shift replace division, here and in the bounds of the strata, which have 32 fractional bits.
    let mut sample_below = |bound: u64| (u64::from(rng.next_u32()) * bound) >> 32;
    let count = count as u64;
    let sample_size = sample_size as u64;
    let offset = sample_below(count);
    let stratum_size = (count << 32).div_ceil(sample_size);
    (0..sample_size).map(move |stratum| {
        let stratum_start = (stratum * stratum_size) >> 32;
        let stratum_end = ((stratum + 1) * stratum_size) >> 32;
        let index = offset + stratum_start + sample_below(stratum_end - stratum_start);
        (if index < count { index } else { index - count }) as usize
    })
}
