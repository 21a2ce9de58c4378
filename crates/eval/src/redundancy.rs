//! Relations that are inverses or duplicates of a predicted relation.

use pairlink_graph::{Graph, Pair, RelationId};

/// A relation whose edges mostly join node pairs that the predicted relation also joins, in either direction: an
/// inverse, a duplicate, or a partial or noisy copy of one. Its edge between the nodes of a held-out edge would reveal
/// that edge, so [`HoldOut`](crate::HoldOut) removes the two together.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RedundantRelation {
    /// The redundant relation.
    pub relation: RelationId,
    /// The fraction of its edges whose nodes the predicted relation also joins.
    pub overlap_fraction: f64,
}

/// A redundant relation's `overlap_fraction` exceeds this.
const MIN_OVERLAP_FRACTION: f64 = 0.5;
/// The minimum chance-corrected overlap (Cohen's kappa). It excludes independent relations in a dense graph.
const MIN_KAPPA: f64 = 0.25;
const MIN_OVERLAP_COUNT: usize = 3;

impl RedundantRelation {
    /// Finds the relations that are redundant with `predicted`, in order of id, with one or two lookups per edge.
    pub fn find_all(graph: &Graph, predicted: RelationId) -> Vec<Self> {
        let mut pairs_by_relation = vec![Vec::new(); graph.schema().relations().len()];
        for pair in graph.pairs().filter(|pair| pair.relation != predicted) {
            pairs_by_relation[pair.relation.index()].push(pair);
        }
        let overlaps = |pair: &Pair| {
            graph.contains(pair.with_relation(predicted)) || graph.contains(pair.reversed().with_relation(predicted))
        };
        let test_relation = |(relation, pairs): (RelationId, Vec<Pair>)| {
            let overlap_count = pairs.iter().copied().filter(overlaps).count();
            let edge_count = pairs.len() as f64;
            let overlap_fraction = overlap_count as f64 / edge_count;
            if overlap_count < MIN_OVERLAP_COUNT || overlap_fraction <= MIN_OVERLAP_FRACTION {
                return None;
            }
            // The null model rotates the targets by half of the edge list, which preserves every degree.
            let rotated_pairs = pairs.iter().zip(pairs.iter().cycle().skip(pairs.len() / 2));
            let null_pairs = rotated_pairs.map(|(pair, other)| Pair { target: other.target, ..*pair });
            let null_fraction = null_pairs.filter(overlaps).count() as f64 / edge_count;
            let exceeds_null = overlap_fraction - null_fraction >= MIN_KAPPA * (1.0 - null_fraction);
            exceeds_null.then_some(Self { relation, overlap_fraction })
        };
        graph.schema().relation_ids().zip(pairs_by_relation).filter_map(test_relation).collect()
    }

    /// Returns the pairs under this relation between the nodes of `pair`, in both directions. They need not be edges.
    pub fn get_parallel_pairs(&self, pair: Pair) -> [Pair; 2] {
        [pair, pair.reversed()].map(|pair| pair.with_relation(self.relation))
    }
}
