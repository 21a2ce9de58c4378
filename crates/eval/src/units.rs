//! The groups of edges that are held out together.

use pairlink_graph::{Csr, Graph, NodeId, RelationId};
use serde::{Deserialize, Serialize};

/// The group of edges that is held out together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unit {
    /// All edges between two nodes, in both directions and under every held-out relation. A reverse or parallel edge
    /// then cannot leak a held-out edge.
    #[default]
    LinkedPair,
    /// A single edge, so that its reverse and its parallel edges may remain. Use it to train a method on those edges;
    /// they inflate metrics that are measured this way.
    Edge,
}

/// The edges that may be held out, grouped into units.
pub(crate) struct Units {
    /// The two nodes of each unit.
    pub(crate) endpoints: Vec<(NodeId, NodeId)>,
    /// For each edge, the index of its unit, or `CONTEXT_EDGE`.
    unit_indices: Vec<u32>,
}

const CONTEXT_EDGE: u32 = u32::MAX;

impl Units {
    pub(crate) fn new(graph: &Graph, relation: Option<RelationId>, unit: Unit) -> Self {
        let list_eligible_edges = || {
            let edges = graph.pairs().zip(0u32..).filter(|(pair, _)| relation.is_none_or(|id| pair.relation == id));
            edges.map(|(pair, edge_index)| (pair.sorted_endpoints(), edge_index))
        };
        let mut units = Self { endpoints: Vec::new(), unit_indices: vec![CONTEXT_EDGE; graph.edge_count()] };
        let mut add_edge = |(endpoints, edge_index): ((NodeId, NodeId), u32)| {
            if unit == Unit::Edge || units.endpoints.last() != Some(&endpoints) {
                units.endpoints.push(endpoints);
            }
            units.unit_indices[edge_index as usize] = units.endpoints.len() as u32 - 1;
        };
        // Edges between the same two nodes are non-consecutive only if one is directed.
        if unit == Unit::LinkedPair && graph.schema().has_directed_relations() {
            let mut rows = Csr::from_entries(graph.node_count(), || {
                list_eligible_edges().map(|((low, high), edge_index)| (low.index(), (high, edge_index)))
            });
            rows.for_each_row(<[_]>::sort_unstable);
            for (low, row) in graph.nodes().zip(rows.iter()) {
                row.iter().for_each(|&(high, edge_index)| add_edge(((low, high), edge_index)));
            }
        } else {
            list_eligible_edges().for_each(add_edge);
        }
        units
    }

    pub(crate) fn len(&self) -> usize {
        self.endpoints.len()
    }

    /// Iterates over the unit index of each edge, which is `None` for a context edge.
    pub(crate) fn iter_unit_indices(&self) -> impl Iterator<Item = Option<usize>> + '_ {
        self.unit_indices.iter().map(|&unit| (unit != CONTEXT_EDGE).then_some(unit as usize))
    }
}
