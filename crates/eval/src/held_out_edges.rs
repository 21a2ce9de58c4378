//! A graph with some of its edges held out.

use pairlink_graph::{Edge, Graph, Pair};

use crate::RedundantRelation;

/// The set to which an edge is assigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Assignment {
    Training,
    Part(u8),
    Excluded,
}

/// The maximum number of parts or folds.
pub(crate) const MAX_PART_COUNT: usize = u8::MAX as usize;

/// Disjoint parts of a graph's edges, from a [`HoldOut`](crate::HoldOut). Each method takes time linear in the edges.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldOutEdges {
    pub(crate) graph: Graph,
    /// The assignment of each edge, by edge index.
    pub(crate) assignments: Vec<Assignment>,
    pub(crate) part_count: usize,
    /// Whether the parts are consecutive periods of time.
    pub(crate) is_temporal: bool,
    pub(crate) redundant_relations: Vec<RedundantRelation>,
}

impl HeldOutEdges {
    /// Removes the edges of `redundant_relations` between the nodes of each held-out edge from the training edges.
    pub(crate) fn with_redundant_edges_removed(mut self) -> Self {
        for (edge_index, _) in Vec::from_iter(self.list_redundant_edges()) {
            self.assignments[edge_index] = Assignment::Excluded;
        }
        self
    }

    /// Lists the index of each redundant edge that is parallel to a held-out edge, with the part of the latter.
    fn list_redundant_edges(&self) -> impl Iterator<Item = (usize, u8)> + '_ {
        let held_out_pairs =
            self.assignments.iter().zip(self.graph.pairs()).filter_map(|(&assignment, pair)| match assignment {
                Assignment::Part(part) => Some((pair, part)),
                _ => None,
            });
        held_out_pairs.flat_map(move |(pair, part)| {
            let parallel_pairs = self.redundant_relations.iter().flat_map(move |other| other.get_parallel_pairs(pair));
            parallel_pairs.filter_map(move |pair| Some((self.graph.find_edge_index(pair)?, part)))
        })
    }

    /// In a hold-out by time, returns the earliest timestamp in `first_part` and the parts after it.
    fn find_cutoff(&self, first_part: usize) -> Option<i64> {
        if !self.is_temporal {
            return None;
        }
        let is_in_range = |assignment| matches!(assignment, Assignment::Part(part) if usize::from(part) >= first_part);
        let times = self.assignments.iter().zip(&self.graph.columns().times);
        times.filter(|&(&assignment, _)| is_in_range(assignment)).map(|(_, &time)| time).min()
    }

    /// Returns the number of parts.
    pub fn part_count(&self) -> usize {
        self.part_count
    }

    /// Iterates over the edges of `part`, with their weights and timestamps, in the graph's order. In a temporal
    /// hold-out, a weight excludes the repeated rows that are as late as the next part.
    pub fn edges(&self, part: usize) -> impl Iterator<Item = Edge> + '_ {
        let cutoff =
            self.find_cutoff(part + 1).filter(|_| self.graph.is_weighted() && self.graph.schema().ppmi().is_none());
        let is_in_part = move |index: usize| self.assignments[index].is_part(part);
        let edges = match cutoff {
            Some(_) => {
                let graph = self.graph.build_training_graph(&is_in_part, cutoff);
                Vec::from_iter(
                    graph.edges().filter(|edge| self.graph.find_edge_index(edge.pair).is_some_and(is_in_part)),
                )
            }
            None => (0..self.assignments.len())
                .filter(|&index| is_in_part(index))
                .map(|index| self.graph.edge(index))
                .collect(),
        };
        edges.into_iter()
    }

    /// Iterates over the pair of each of [`edges`](Self::edges).
    pub fn pairs(&self, part: usize) -> impl Iterator<Item = Pair> + '_ {
        self.assignments
            .iter()
            .zip(self.graph.pairs())
            .filter(move |(assignment, _)| assignment.is_part(part))
            .map(|(_, pair)| pair)
    }

    /// Builds the training graph, without any of the parts. Its weights are [recomputed](Graph::build_training_graph)
    /// from the training rows alone.
    pub fn build_training_graph(&self) -> Graph {
        self.graph.build_training_graph(&|index| self.assignments[index] == Assignment::Training, self.find_cutoff(0))
    }

    /// Builds the training graph of one fold, which lacks only `part`.
    pub fn build_fold_graph(&self, part: usize) -> Graph {
        let mut is_retained = Vec::from_iter(self.assignments.iter().map(|assignment| !assignment.is_part(part)));
        for (edge_index, _) in self.list_redundant_edges().filter(|&(_, edge_part)| usize::from(edge_part) == part) {
            is_retained[edge_index] = false;
        }
        self.graph.build_training_graph(&|index| is_retained[index], None)
    }

    /// Iterates over the edges that are in neither a part nor the [training graph](Self::build_training_graph): those
    /// of a [`RedundantRelation`] between the nodes of a held-out edge and, in a temporal hold-out, those that are too
    /// late for training.
    pub fn excluded_edges(&self) -> impl Iterator<Item = Edge> + '_ {
        let indices = (0..self.assignments.len()).filter(|&index| self.assignments[index] == Assignment::Excluded);
        indices.map(|index| self.graph.edge(index))
    }
}

impl Assignment {
    fn is_part(self, part: usize) -> bool {
        matches!(self, Self::Part(assigned_part) if usize::from(assigned_part) == part)
    }
}
