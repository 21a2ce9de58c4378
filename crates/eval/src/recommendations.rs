//! Top-K metrics of recommendations against held-out links.

use pairlink_core::{Error, Result};
use pairlink_graph::{Endpoint, NodeId, Pair, Schema};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

/// The ground truth for recommendations: held-out links, indexed by the node whose list should contain them. That is
/// the source of a directed link, and both endpoints of an undirected link.
#[derive(Clone, Debug)]
pub struct Answers<'a> {
    schema: &'a Schema,
    /// Sorted and distinct.
    links: Vec<Pair>,
}

/// Top-K metrics of each node's recommendations, averaged over the nodes that have held-out links.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PerNodeMetrics {
    /// The length of the lists.
    pub k: usize,
    /// The number of nodes averaged over.
    pub nodes: usize,
    /// The number of hits divided by `k`.
    pub precision: f64,
    /// The number of hits divided by the smaller of `k` and the node's number of held-out links.
    pub recall: f64,
    /// The fraction of nodes with at least one hit.
    pub hit_rate: f64,
    /// The recall of each node in order of id, for an interval from [`Bootstrap`](crate::Bootstrap).
    #[serde(skip)]
    pub recalls: Vec<f64>,
}

/// The hits in one list of recommendations for the whole graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TopHits {
    /// The number of distinct recommended links.
    pub suggested: usize,
    /// The number of recommended links that were held out.
    pub hits: usize,
}

impl<'a> Answers<'a> {
    /// Indexes the `held_out` links.
    ///
    /// # Panics
    ///
    /// May panic if a link has an id that is not in `schema`.
    pub fn new(schema: &'a Schema, held_out: impl IntoIterator<Item = Pair>) -> Self {
        let list_orientations =
            |pair: Pair| [Some(pair), (!schema.is_directed(pair.relation)).then(|| pair.reversed())];
        let mut links: Vec<_> = held_out.into_iter().flat_map(list_orientations).flatten().collect();
        // With separate id spaces, only the nodes of the source column get recommendations.
        links.retain(|link| schema.column(link.source) != Some(Endpoint::Target));
        links.sort_unstable();
        links.dedup();
        Self { schema, links }
    }

    /// Returns the nodes that have held-out links, in order of id.
    pub fn nodes(&self) -> Vec<NodeId> {
        self.group_by_node().map(|links| links[0].source).collect()
    }

    /// Keeps only the links of `nodes`, to evaluate on a sample of the nodes.
    pub fn restrict_to_nodes(mut self, nodes: &[NodeId]) -> Self {
        let nodes = FxHashSet::from_iter(nodes);
        self.links.retain(|link| nodes.contains(&link.source));
        self
    }

    /// Computes precision and recall at `k`. Each of `recommendations` belongs to its source. Those of one node must be
    /// in rank order, and may be interleaved with those of other nodes. A node without recommendations scores zero.
    ///
    /// # Errors
    ///
    /// Returns an error if `k` is 0 or there is no held-out link.
    pub fn compute_per_node_metrics(
        &self,
        k: usize,
        recommendations: impl IntoIterator<Item = Pair>,
    ) -> Result<PerNodeMetrics> {
        Error::check_range("k", k, 1..)?;
        if self.links.is_empty() {
            return Err(Error::Data("there are no held-out links to evaluate the recommendations against".to_owned()));
        }
        let (mut list_lengths, mut hit_links) = (FxHashMap::<NodeId, usize>::default(), FxHashSet::default());
        for pair in recommendations {
            let rank = list_lengths.entry(pair.source).or_default();
            *rank += 1;
            if *rank <= k && self.contains(pair) {
                hit_links.insert(pair);
            }
        }
        let count_node_hits = |links: &[Pair]| links.iter().filter(|link| hit_links.contains(link)).count() as f64;
        let recalls: Vec<_> =
            self.group_by_node().map(|links| count_node_hits(links) / links.len().min(k) as f64).collect();
        let node_count = recalls.len() as f64;
        Ok(PerNodeMetrics {
            k,
            nodes: recalls.len(),
            precision: hit_links.len() as f64 / k as f64 / node_count,
            recall: recalls.iter().sum::<f64>() / node_count,
            hit_rate: recalls.iter().filter(|&&recall| recall > 0.0).count() as f64 / node_count,
            recalls,
        })
    }

    /// Counts the held-out links in `recommendations`. A link counts once, whatever its multiplicity and orientation.
    pub fn count_hits(&self, recommendations: impl IntoIterator<Item = Pair>) -> TopHits {
        let distinct: FxHashSet<_> = recommendations.into_iter().map(|pair| self.schema.canonical(pair)).collect();
        TopHits { suggested: distinct.len(), hits: distinct.iter().filter(|&&pair| self.contains(pair)).count() }
    }

    /// Returns whether `pair` is a held-out link of its source.
    pub fn contains(&self, pair: Pair) -> bool {
        self.links.binary_search(&pair).is_ok()
    }

    fn group_by_node(&self) -> impl Iterator<Item = &[Pair]> {
        self.links.chunk_by(|left, right| left.source == right.source)
    }
}
