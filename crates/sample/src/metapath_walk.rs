//! Random walks that follow metapaths.

use std::ops::Range;

use pairlink_core::{Error, Result, Rng, Run};
use pairlink_graph::{Csr, Graph, IncidentEdge, NodeId, Pair};
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Hop, Metapath};

/// The adjacency lists of the edges that match one hop.
#[derive(Clone, Debug)]
struct HopAdjacency {
    /// The nodes that have such an edge, sorted.
    sources: Vec<NodeId>,
    /// The range in `targets` of each source's neighbours.
    ranges: FxHashMap<NodeId, Range<usize>>,
    targets: Vec<NodeId>,
}

impl HopAdjacency {
    fn new(graph: &Graph, hop: Hop, edges: &[Pair]) -> Self {
        let incident_edges = edges.iter().flat_map(|&Pair { source, target, relation }| {
            let is_directed = graph.schema().is_directed(relation);
            [
                (source, IncidentEdge { neighbour: target, relation, is_incoming: false }),
                (target, IncidentEdge { neighbour: source, relation, is_incoming: is_directed }),
            ]
        });
        let matching_edges = incident_edges.filter(|&(_, edge)| hop.matches(edge, graph.schema()));
        let mut arcs = Vec::from_iter(matching_edges.map(|(source, edge)| (source, edge.neighbour)));
        arcs.sort_unstable_by_key(|&(source, target)| u64::from(source.0) << 32 | u64::from(target.0));
        arcs.dedup();
        let mut end = 0;
        let rows = Vec::from_iter(arcs.chunk_by(|left, right| left.0 == right.0).map(|row| {
            end += row.len();
            (row[0].0, end - row.len()..end)
        }));
        Self {
            sources: rows.iter().map(|row| row.0).collect(),
            ranges: rows.into_iter().collect(),
            targets: arcs.iter().map(|&(_, target)| target).collect(),
        }
    }

    #[inline]
    fn get_neighbours(&self, node: NodeId) -> &[NodeId] {
        self.ranges.get(&node).map_or(&[], |range| &self.targets[range.clone()])
    }
}

/// Generates the walks of metapath2vec (Dong et al., 2017). Build it once and share it between threads.
///
/// A walk follows a metapath that is chosen uniformly from those that can start at its first node. Each step samples
/// uniformly, in constant time, from the neighbours that match the next hop. A metapath that ends on its start type is
/// repeated; any other alternates with its reverse.
///
/// ```
/// use pairlink_core::Run;
/// use pairlink_graph::Graph;
/// use pairlink_sample::{Metapath, MetapathWalker};
///
/// let graph = Graph::from_triples([("ann", "wrote", "paper"), ("paper", "in", "journal")])?;
/// let run = Run::new(0);
/// let walker = MetapathWalker::new(&graph, &[Metapath::parse("-wrote->", graph.schema())?], &run)?;
/// let mut rng = run.rng("example", 0, 0);
/// let walk = walker.walk(graph.schema().node("ann")?, &mut rng).take(3);
/// assert!(walk.map(|node| graph.schema().name(node)).eq(["ann", "paper", "ann"]));
/// # Ok::<(), pairlink_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct MetapathWalker {
    adjacencies: Vec<HopAdjacency>,
    /// For each metapath, the cycle of hops, as indices into `adjacencies`.
    hop_cycles: Vec<Vec<usize>>,
    /// For each node, the indices of the metapaths that can start at it.
    metapaths_by_start: Csr<u32>,
}

impl MetapathWalker {
    /// Indexes the edges of `graph` that match each distinct hop of `metapaths`.
    ///
    /// # Errors
    ///
    /// Returns an error if a metapath is empty, has an id that is not in `graph` or matches no path, or if `run` is
    /// cancelled.
    pub fn new(graph: &Graph, metapaths: &[Metapath], run: &Run) -> Result<Self> {
        let schema = graph.schema();
        let edges =
            Csr::from_entries(schema.relations().len(), || graph.pairs().map(|pair| (pair.relation.index(), pair)));
        let mut hops = Vec::new();
        let mut hop_indices = FxHashMap::default();
        let mut hop_cycles = Vec::new();
        for metapath in metapaths {
            let mut types = metapath.hops.iter().map(|hop| hop.target_type).chain([metapath.start]).flatten();
            if metapath.hops.is_empty()
                || types.any(|id| id.index() >= schema.type_count())
                || metapath.hops.iter().flat_map(|hop| hop.relation).any(|id| id.index() >= edges.len())
            {
                return Err(Error::Data(format!(
                    "{metapath:?} is empty, or has a node type or relation id that is not in the graph"
                )));
            }
            let is_closed = metapath.start.is_some() && metapath.start == metapath.end_type();
            let reverse_hops = if is_closed { Vec::new() } else { metapath.reversed().hops };
            hop_cycles.push(Vec::from_iter(metapath.hops.iter().chain(&reverse_hops).map(|&hop| {
                *hop_indices.entry(hop).or_insert_with(|| {
                    hops.push(hop);
                    hops.len() - 1
                })
            })));
        }
        let build_adjacency = |&hop: &Hop| {
            run.check_cancelled()?;
            Ok(HopAdjacency::new(graph, hop, hop.relation.map_or(edges.items(), |id| edges.row(id.index()))))
        };
        let adjacencies: Vec<HopAdjacency> =
            run.install(|| hops.par_iter().with_max_len(1).map(build_adjacency).collect::<Result<_>>())?;
        drop(edges);
        let mut start_nodes = Csr::default();
        for (metapath, hop_cycle) in metapaths.iter().zip(&hop_cycles) {
            run.check_cancelled()?;
            let has_start_type =
                |&node: &NodeId| metapath.start.is_none_or(|start| schema.node_type(node) == Some(start));
            start_nodes.push(adjacencies[hop_cycle[0]].sources.iter().copied().filter(has_start_type));
            validate_metapath(graph, metapath, start_nodes.row(start_nodes.len() - 1), |hop| {
                &adjacencies[hop_cycle[hop]]
            })?;
        }
        let list_starts = || {
            start_nodes
                .iter()
                .zip(0..)
                .flat_map(|(nodes, metapath_index)| nodes.iter().map(move |node| (node.index(), metapath_index)))
        };
        Ok(Self { adjacencies, hop_cycles, metapaths_by_start: Csr::from_entries(graph.node_count(), list_starts) })
    }

    /// Returns whether a metapath can start at `node`.
    ///
    /// # Panics
    ///
    /// Panics if `node` is not in the graph.
    pub fn can_leave(&self, node: NodeId) -> bool {
        !self.metapaths_by_start.row(node.index()).is_empty()
    }

    /// Yields `start` and then the nodes of a walk from it. The walk ends only where no edge matches the next hop.
    ///
    /// # Panics
    ///
    /// Panics if `start` is not in the graph.
    pub fn walk(&self, start: NodeId, rng: &mut Rng) -> impl Iterator<Item = NodeId> {
        let hop_cycle = self
            .metapaths_by_start
            .row(start.index())
            .choose(rng)
            .map_or(&[][..], |&metapath_index| &self.hop_cycles[metapath_index as usize]);
        let steps = hop_cycle.iter().cycle().scan(start, move |current_node, &hop_index| {
            *current_node = *self.adjacencies[hop_index].get_neighbours(*current_node).choose(rng)?;
            Some(*current_node)
        });
        std::iter::once(start).chain(steps)
    }
}

/// Returns an error that names the failing hop unless a path from one of `start_nodes` matches all of `metapath`. The
/// search is depth-first, so it usually visits few nodes.
fn validate_metapath<'a>(
    graph: &Graph,
    metapath: &Metapath,
    start_nodes: &[NodeId],
    get_adjacency: impl Fn(usize) -> &'a HopAdjacency,
) -> Result<()> {
    let mut stack = Vec::from_iter(start_nodes.iter().map(|&node| (0, node)));
    let mut visited = FxHashSet::default();
    let mut max_hop_count = 0;
    while let Some((hop_count, node)) = stack.pop() {
        if hop_count == metapath.hops.len() {
            return Ok(());
        }
        max_hop_count = max_hop_count.max(hop_count);
        stack.extend(
            get_adjacency(hop_count)
                .get_neighbours(node)
                .iter()
                .map(|&next| (hop_count + 1, next))
                .filter(|&state| visited.insert(state)),
        );
    }
    let failing_prefix = Metapath { start: metapath.start, hops: metapath.hops[..=max_hop_count].to_vec() };
    let [full_text, failing_prefix] = [metapath, &failing_prefix].map(|metapath| metapath.to_text(graph.schema()));
    Err(Error::Data(format!("the graph cannot follow the metapath {full_text:?}: no path goes {failing_prefix:?}")))
}
