//! Edges as parallel arrays, and the merging of duplicates.

use rayon::prelude::*;

use crate::{
    Csr, Edge, Error, NodeId, Pair, RelationId, Result, Schema,
    splice::{Splice, splice_items},
};

/// The maximum number of input edges of a graph, including duplicates.
pub(crate) const MAX_EDGES: usize = 2_000_000_000;

/// Edges as parallel arrays. An optional array is either empty or as long as `sources`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct EdgeColumns {
    /// The id of each edge's source.
    pub sources: Vec<u32>,
    /// The id of each edge's target.
    pub targets: Vec<u32>,
    /// Optional: the id of each edge's relation, otherwise zero.
    pub relations: Vec<u32>,
    /// Optional: each edge's weight.
    pub weights: Vec<f32>,
    /// Optional: each edge's time.
    pub times: Vec<i64>,
}

/// Appends `value` to an optional column of `row_count` rows. The column stays empty until its first `Some` value.
#[inline]
fn push_optional<T: Copy>(column: &mut Vec<T>, row_count: usize, value: Option<T>, default: T) {
    if value.is_some() || !column.is_empty() {
        column.resize(row_count, default);
        column.push(value.unwrap_or(default));
    }
}

pub(crate) fn validate_weight(weight: f32) -> Result<()> {
    if weight.is_finite() && weight >= 0.0 { Ok(()) } else { Err(Error::Weight(weight)) }
}

impl EdgeColumns {
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.sources.len()
    }

    /// Appends an edge. If other edges have weights, the default weight is 1; if they have times, the default is
    /// `i64::MIN`.
    #[inline]
    pub(crate) fn push(&mut self, Edge { pair, weight, time }: Edge) {
        let row_count = self.len();
        push_optional(&mut self.relations, row_count, Some(pair.relation.0).filter(|&id| id != 0), 0);
        push_optional(&mut self.weights, row_count, weight, 1.0);
        push_optional(&mut self.times, row_count, time, i64::MIN);
        self.sources.push(pair.source.0);
        self.targets.push(pair.target.0);
    }

    #[inline]
    pub(crate) fn relation(&self, index: usize) -> RelationId {
        RelationId(self.relations.get(index).copied().unwrap_or(0))
    }

    #[inline]
    pub(crate) fn pair(&self, index: usize) -> Pair {
        Pair::new(NodeId(self.sources[index]), NodeId(self.targets[index])).with_relation(self.relation(index))
    }

    #[inline]
    pub(crate) fn edge(&self, index: usize) -> Edge {
        Edge { pair: self.pair(index), weight: self.weights.get(index).copied(), time: self.times.get(index).copied() }
    }

    /// Returns a copy with `splices`, whose edges must have weights and times if these do.
    pub(crate) fn splice(&self, splices: &[Splice<Edge>]) -> Self {
        fn splice_column<T: Clone>(column: &[T], splices: &[Splice<Edge>], convert: impl Fn(&Edge) -> T) -> Vec<T> {
            if column.is_empty() { Vec::new() } else { splice_items(column, splices, convert) }
        }
        let adds_relation = splices.iter().flat_map(|splice| &splice.items).any(|edge| edge.pair.relation.0 != 0);
        let zeros = vec![0; if self.relations.is_empty() && adds_relation { self.len() } else { 0 }];
        let relations = if zeros.is_empty() { &self.relations } else { &zeros };
        let relations = splice_column(relations, splices, |edge| edge.pair.relation.0);
        Self {
            sources: splice_items(&self.sources, splices, |edge| edge.pair.source.0),
            targets: splice_items(&self.targets, splices, |edge| edge.pair.target.0),
            relations: if relations.iter().all(|&id| id == 0) { Vec::new() } else { relations },
            weights: splice_column(&self.weights, splices, |edge| edge.weight.unwrap_or(1.0)),
            times: splice_column(&self.times, splices, |edge| edge.time.unwrap_or(i64::MIN)),
        }
    }

    pub(crate) fn validate_row_count(row_count: usize) -> Result<()> {
        if row_count > MAX_EDGES { Err(Error::TooLarge { unit: "edges", limit: MAX_EDGES }) } else { Ok(()) }
    }

    pub(crate) fn validate(&self, schema: &Schema) -> Result<()> {
        let optional_lengths = [self.relations.len(), self.weights.len(), self.times.len()];
        Self::validate_row_count(self.len())?;
        if self.targets.len() != self.len() || optional_lengths.iter().any(|&len| len != 0 && len != self.len()) {
            Err(Error::Inconsistent("the edge columns differ in length"))
        } else if !(0..self.len()).all(|index| schema.contains_ids(self.pair(index))) {
            Err(Error::Inconsistent("an edge has a node id or relation id that is not in the schema"))
        } else {
            self.weights.iter().copied().try_for_each(validate_weight)
        }
    }

    /// Returns the distinct edges, canonical and sorted, without self-loops.
    ///
    /// The weights of duplicates are summed. An undirected edge that is listed in both orientations gets the larger of
    /// its two sums, so that a mirrored copy does not double it. The earliest time is retained.
    pub(crate) fn merge_duplicates(self, schema: &Schema) -> Self {
        let get_canonical_pair = |index: usize| schema.canonical(self.pair(index));
        let is_in_order = |index: usize| {
            let pair = self.pair(index);
            pair.source != pair.target
                && pair == get_canonical_pair(index)
                && (index == 0 || self.pair(index - 1) < pair)
        };
        if (0..self.len()).all(is_in_order) {
            return self;
        } else if self.relations.is_empty() && self.weights.is_empty() && self.times.is_empty() {
            // With no values to merge, sorting the pairs as integers avoids the scattered writes below.
            let pairs = (0..self.len()).map(get_canonical_pair).filter(|pair| pair.source != pair.target);
            let mut keys = Vec::with_capacity(self.len());
            keys.extend(pairs.map(|pair| u64::from(pair.source.0) << 32 | u64::from(pair.target.0)));
            drop(self);
            keys.par_sort_unstable();
            keys.dedup();
            let (sources, targets) = keys.into_par_iter().map(|key| ((key >> 32) as u32, key as u32)).unzip();
            return Self { sources, targets, ..Self::default() };
        }

        let mut by_source = Csr::from_entries(schema.node_count(), || {
            let entries = (0..self.len()).map(|index| (get_canonical_pair(index), index as u32));
            entries
                .filter(|(pair, _)| pair.source != pair.target)
                .map(|(pair, index)| (pair.source.index(), (pair.target, index)))
        });
        let get_sort_key = |&(target, index): &(NodeId, u32)| (target, self.relation(index as usize));
        by_source.for_each_row(|row| {
            row.sort_unstable_by_key(|entry| (get_sort_key(entry), self.times.get(entry.1 as usize), entry.1))
        });

        let mut merged = Self::default();
        for (source, row) in (0..).map(NodeId).zip(by_source.iter()) {
            for duplicates in row.chunk_by(|a, b| get_sort_key(a) == get_sort_key(b)) {
                let (target, relation) = get_sort_key(&duplicates[0]);
                let pair = Pair { source, target, relation };
                let row_indices = duplicates.iter().map(|&(_, row_index)| row_index as usize);
                let weight = (!self.weights.is_empty()).then(|| {
                    let mut orientation_totals = [0.0f64; 2];
                    for row_index in row_indices {
                        let orientation = usize::from(self.sources[row_index] == source.0);
                        orientation_totals[orientation] += f64::from(self.weights[row_index]);
                    }
                    (orientation_totals[0].max(orientation_totals[1]) as f32).min(f32::MAX)
                });
                merged.push(Edge { pair, weight, time: self.times.get(duplicates[0].1 as usize).copied() });
            }
        }
        merged
    }
}

impl FromIterator<Edge> for EdgeColumns {
    fn from_iter<I: IntoIterator<Item = Edge>>(edges: I) -> Self {
        let mut columns = Self::default();
        edges.into_iter().for_each(|edge| columns.push(edge));
        columns
    }
}
