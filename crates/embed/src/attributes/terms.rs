//! TF-IDF vectors of words and tags.

use std::borrow::Cow;

use pairlink_graph::{
    Csr, Graph, NodeId,
    attributes::{TextColumn, TokenColumn},
};
use pairlink_numeric::SparseAccumulator;
use rustc_hash::FxHashMap;
use unicode_segmentation::UnicodeSegmentation;

/// Splits `text` at Unicode word boundaries, and returns each word with its term. The term is the word in lower case,
/// truncated to a prefix if it has only letters, which merges most inflections in many languages.
pub fn split_words(text: &str) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
    const PREFIX_LENGTH: usize = 6;
    text.unicode_words().map(|word| {
        let prefix_end = word.char_indices().nth(PREFIX_LENGTH).filter(|_| word.chars().all(char::is_alphabetic));
        let prefix = prefix_end.map_or(word, |(end, _)| &word[..end]);
        (word, if prefix.chars().any(char::is_uppercase) { prefix.to_lowercase().into() } else { prefix.into() })
    })
}

/// A sparse unit vector for each node, whose entries are sorted by term id.
#[derive(Debug)]
pub(super) struct TermMatrix {
    pub rows: Csr<(u32, f32)>,
    pub term_count: usize,
    /// For each term of a text, the first node that has it, and the index of the word.
    pub first_occurrences: Vec<(NodeId, u32)>,
}

impl TermMatrix {
    pub fn from_text(column: &TextColumn, node_count: usize) -> Self {
        let mut term_ids = FxHashMap::<Cow<str>, u32>::default();
        let mut counts = Csr::default();
        let mut first_occurrences = Vec::new();
        let mut ids = Vec::new();
        for node in (0..node_count as u32).map(NodeId) {
            ids.clear();
            for (_, term) in split_words(column.get(node).unwrap_or_default()) {
                let add_term = || {
                    first_occurrences.push((node, ids.len() as u32));
                    first_occurrences.len() as u32 - 1
                };
                let id = *term_ids.entry(term).or_insert_with(add_term);
                ids.push(id);
            }
            ids.sort_unstable();
            counts.push(ids.chunk_by(PartialEq::eq).map(|repeats| (repeats[0], repeats.len() as f32)));
        }
        Self { first_occurrences, ..Self::from_counts(counts, term_ids.len()) }
    }

    pub fn from_tags(column: &TokenColumn, node_count: usize) -> Self {
        let rows = (0..node_count as u32).map(|node| column.get_ids(NodeId(node)).iter().map(|&id| (id, 1.0)));
        Self::from_counts(rows.collect(), column.token_count())
    }

    /// Applies sublinear term frequency, inverse document frequency and L2 normalisation. A term of a single node can
    /// match nothing, and gets the weight zero.
    fn from_counts(mut rows: Csr<(u32, f32)>, term_count: usize) -> Self {
        const MIN_IDF: f32 = 0.5;
        let mut frequencies = vec![0u32; term_count];
        rows.items().iter().for_each(|&(term, _)| frequencies[term as usize] += 1);
        let document_count = rows.iter().filter(|row| !row.is_empty()).count() as f32;
        let compute_idf =
            |&frequency: &u32| if frequency > 1 { MIN_IDF + (document_count / frequency as f32).ln() } else { 0.0 };
        let idfs = Vec::from_iter(frequencies.iter().map(compute_idf));
        rows.for_each_row(|row| {
            row.iter_mut().for_each(|(term, value)| *value = (1.0 + value.ln()) * idfs[*term as usize]);
            normalise_row(row);
        });
        Self { rows, term_count, first_occurrences: Vec::new() }
    }

    /// Returns the values of `node`, keyed by term id.
    #[inline]
    pub fn index_row(&self, node: NodeId) -> SparseAccumulator<f32> {
        let entries = self.rows.row(node.index()).iter().map(|&(term, value)| (NodeId(term), value));
        SparseAccumulator::from_entries(self.term_count, entries)
    }

    /// Returns the matrix with each term scaled by the square root of its assortativity in `graph`: how much more often
    /// than by chance a neighbour of its nodes has it too. Rare terms are shrunk towards the mean.
    pub fn weight_by_assortativity(&self, graph: &Graph) -> Self {
        const MAX_NODE_COUNT: usize = 100_000;
        const MAX_NEIGHBOUR_COUNT: usize = 4;
        const PSEUDO_COUNT: f32 = 10.0;
        // For each term: its nodes, the mean number of their neighbours that have it, and that number for any node.
        let mut counts = vec![[0.0f32; 3]; self.term_count];
        let mut node_count = 0.0;
        let nodes = graph.nodes().step_by(graph.node_count().div_ceil(MAX_NODE_COUNT).max(1));
        for node in nodes.filter(|&node| graph.degree(node) > 0) {
            node_count += 1.0;
            let values = self.index_row(node);
            values.nodes().iter().for_each(|term| counts[term.index()][0] += 1.0);
            let neighbours = graph.neighbours(node).iter().step_by(graph.degree(node).div_ceil(MAX_NEIGHBOUR_COUNT));
            let weight = (neighbours.len() as f32).recip();
            for &(term, _) in neighbours.flat_map(|neighbour| self.rows.row(neighbour.index())) {
                counts[term as usize][1] += if values.contains(NodeId(term)) { weight } else { 0.0 };
                counts[term as usize][2] += weight;
            }
        }
        let compute_excess = |&[count, shared_count, neighbour_count]: &[f32; 3]| {
            let rate = neighbour_count / f32::max(node_count, 1.0);
            [(shared_count - count * rate).max(0.0), count * (1.0 - rate).max(0.0)]
        };
        let [excess_sum, max_sum] =
            counts.iter().map(compute_excess).fold([1.0; 2], |sums, x| [sums[0] + x[0], sums[1] + x[1]]);
        let compute_scale =
            |[excess, max]: [f32; 2]| ((excess + PSEUDO_COUNT * excess_sum / max_sum) / (max + PSEUDO_COUNT)).sqrt();
        let scales = Vec::from_iter(counts.iter().map(compute_excess).map(compute_scale));
        let mut rows = self.rows.clone();
        rows.for_each_row(|row| {
            row.iter_mut().for_each(|(term, value)| *value *= scales[*term as usize]);
            normalise_row(row);
        });
        Self { rows, term_count: self.term_count, first_occurrences: self.first_occurrences.clone() }
    }
}

fn normalise_row(row: &mut [(u32, f32)]) {
    let norm = row.iter().map(|(_, value)| value * value).sum::<f32>().max(f32::MIN_POSITIVE).sqrt();
    row.iter_mut().for_each(|(_, value)| *value /= norm);
}
