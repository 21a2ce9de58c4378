//! An inverted index of the rare terms of attributes, which a low-rank approximation loses.

use pairlink_embed::attributes::WeightedColumn;
use pairlink_graph::{Csr, NodeId};
use pairlink_numeric::{SparseAccumulator, select_top_k};

/// A term of more nodes than this is not indexed.
const MAX_POSTING_COUNT: u32 = 400;

pub struct PostingIndex {
    /// For each column, the nodes of each term with its value.
    postings: Vec<Csr<(NodeId, f32)>>,
    node_count: usize,
    /// The number of postings that a query reads.
    scan_budget: usize,
}

impl PostingIndex {
    pub fn new(columns: &[WeightedColumn], node_count: usize, scan_budget: usize) -> Self {
        let index_column = |WeightedColumn { column, .. }: &WeightedColumn| {
            let nodes = (0..node_count as u32).map(NodeId);
            let mut counts = vec![0u32; column.term_count()];
            nodes.clone().for_each(|node| column.for_each_term(node, |term, _| counts[term as usize] += 1));
            let mut entries = Vec::new();
            for node in nodes {
                column.for_each_term(node, |term, value| {
                    if (2..=MAX_POSTING_COUNT).contains(&counts[term as usize]) {
                        entries.push((term, node, value));
                    }
                });
            }
            Csr::from_entries(counts.len(), || {
                entries.iter().map(|&(term, node, value)| (term as usize, (node, value)))
            })
        };
        Self { postings: columns.iter().map(index_column).collect(), node_count, scan_budget }
    }

    /// Returns up to `count` nodes that share the most of the rarest terms of `node`.
    pub fn find_nearest(&self, columns: &[WeightedColumn], node: NodeId, count: usize) -> Vec<(NodeId, f32)> {
        let mut lists = Vec::new();
        for (WeightedColumn { column, weight, .. }, postings) in columns.iter().zip(&self.postings) {
            column.for_each_term(node, |term, value| lists.push((postings.row(term as usize), weight * value)));
        }
        lists.retain(|(list, _)| !list.is_empty());
        lists.sort_by_key(|(list, _)| list.len());
        let mut sums = SparseAccumulator::new(self.node_count);
        let mut scanned_count = 0;
        for (list, weight) in lists {
            scanned_count += list.len();
            if scanned_count > self.scan_budget {
                break;
            }
            sums.add_each(list.iter().map(|&(other, value)| (other, weight * value)));
        }
        select_top_k(sums.iter(), count)
    }
}
