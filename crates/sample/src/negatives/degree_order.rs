//! Sampling of a node of the same type and a similar degree.

use std::ops::Range;

use pairlink_core::Rng;
use pairlink_graph::{Csr, NodeId};
use rand::RngExt;

use crate::Candidates;

/// The nodes of each type in order of degree.
#[derive(Debug)]
pub(crate) struct DegreeOrder {
    nodes_by_class: Csr<NodeId>,
    /// For each node, the range of its row that holds the nodes of equal degree.
    equal_degree_ranges: Vec<Range<u32>>,
}

impl DegreeOrder {
    pub(crate) fn new(candidates: &Candidates) -> Self {
        let graph = candidates.graph();
        let mut nodes_by_class = Csr::default();
        let mut equal_degree_ranges = vec![0..0; graph.node_count()];
        for mut nodes in candidates.nodes_by_class().iter().map(<[NodeId]>::to_vec) {
            nodes.sort_by_key(|&node| graph.degree(node));
            let mut start = 0;
            for group in nodes.chunk_by(|&left, &right| graph.degree(left) == graph.degree(right)) {
                let end = start + group.len() as u32;
                group.iter().for_each(|node| equal_degree_ranges[node.index()] = start..end);
                start = end;
            }
            nodes_by_class.push(nodes);
        }
        Self { nodes_by_class, equal_degree_ranges }
    }

    /// Samples a node of `class` whose degree equals that of `node`, or that is at most `radius` positions from such a
    /// node in order of degree.
    #[inline]
    pub(crate) fn sample_similar(&self, node: NodeId, class: usize, radius: usize, rng: &mut Rng) -> NodeId {
        let row = self.nodes_by_class.row(class);
        let equal_range = &self.equal_degree_ranges[node.index()];
        row[rng.random_range(
            (equal_range.start as usize).saturating_sub(radius)..row.len().min(equal_range.end as usize + radius),
        )]
    }
}
