//! Adding and removing edges, by splicing them into copies of a graph's arrays.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::{Graph, GraphData, IncidentEdge};
use crate::{
    Csr, Edge, EdgeColumns, Error, NodeId, Pair, Result, Schema,
    splice::{Splice, splice_items, splice_offsets},
};

/// With more than one change for every this many rows, building the graph again is faster than splicing.
const MIN_ROWS_PER_CHANGE: usize = 16;

/// The argument of [`Graph::with_changes`]. The changes apply in the order of the fields.
#[derive(Clone, Copy, Debug, Default)]
pub struct GraphChanges<'a> {
    /// A graph whose schema replaces the present one. It must have the same relations, and the present nodes first.
    pub nodes: Option<&'a Graph>,
    /// Edges to remove with all their events, and dislikes to remove. Other pairs are ignored.
    pub removed: &'a [Pair],
    /// Edges or events to add, which are merged as by [`GraphBuilder::build`](crate::GraphBuilder::build). Each replaces
    /// a dislike of its pair.
    pub added: &'a [Edge],
    /// [Dislikes](Graph::dislikes) to add. Each replaces an edge of its pair. Their weights are ignored.
    pub added_dislikes: &'a [Edge],
}

impl GraphChanges<'_> {
    /// Returns the sorted, distinct [endpoints](Pair::sorted_endpoints) of the pairs that are added or removed.
    pub fn list_node_pairs(&self) -> Vec<(NodeId, NodeId)> {
        let added_pairs = self.added.iter().chain(self.added_dislikes).map(|edge| edge.pair);
        let pairs = self.removed.iter().copied().chain(added_pairs).filter(|pair| pair.source != pair.target);
        sort_distinct(pairs.map(Pair::sorted_endpoints))
    }
}

fn sort_distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_unstable();
    items.dedup();
    items
}

/// Returns the range of `items`, which are sorted by `get_key`, that have `key`.
fn find_equal_range<T, K: Ord>(items: &[T], key: K, get_key: impl Fn(&T) -> K) -> Range<usize> {
    items.partition_point(|item| get_key(item) < key)..items.partition_point(|item| get_key(item) <= key)
}

/// Returns the range of the items of `node` in `rows` that have `neighbour`, or else the empty range at its position.
fn find_item_range<T>(
    rows: &Csr<T>,
    (node, neighbour): (NodeId, NodeId),
    get_neighbour: impl Fn(&T) -> NodeId,
) -> Range<usize> {
    if node.index() >= rows.len() {
        return rows.items().len()..rows.items().len();
    }
    let offset = rows.range(node.index()).start;
    let range = find_equal_range(rows.row(node.index()), neighbour, get_neighbour);
    offset + range.start..offset + range.end
}

/// Sorted edges that replace all edges between some pairs of nodes.
struct Replacement {
    /// The pairs of nodes in both orders, sorted.
    ordered_pairs: Vec<(NodeId, NodeId)>,
    edges: Vec<Edge>,
}

impl Replacement {
    fn get_edges_from(&self, source: NodeId, target: NodeId) -> &[Edge] {
        &self.edges[find_equal_range(&self.edges, (source, target), |edge| (edge.pair.source, edge.pair.target))]
    }

    /// Returns a splice for each ordered pair. `list_items` takes its nodes and the edges between them.
    fn create_splices<T>(
        &self,
        find_range: impl Fn((NodeId, NodeId)) -> Range<usize>,
        list_items: impl Fn(NodeId, NodeId, &[Edge]) -> Vec<T>,
    ) -> Vec<Splice<T>> {
        let create_splice = |&(node, neighbour): &(NodeId, NodeId)| {
            let (low, high) = Pair::new(node, neighbour).sorted_endpoints();
            let edges = [self.get_edges_from(low, high), self.get_edges_from(high, low)].concat();
            Splice {
                row: node.index(),
                range: find_range((node, neighbour)),
                items: list_items(node, neighbour, &edges),
            }
        };
        self.ordered_pairs.iter().map(create_splice).collect()
    }
}

impl Graph {
    /// Returns the graph with `changes`. For a few of them, this takes little more time than copying the graph's arrays.
    ///
    /// ```
    /// use pairlink_graph::{Graph, GraphChanges, NodeId, Pair};
    ///
    /// let graph = Graph::from_edges([("a", "b"), ("b", "c")])?;
    /// let added = &[Pair::new(NodeId(0), NodeId(2)).into()];
    /// let changed = graph.with_changes(&GraphChanges { added, removed: &[graph.edge(0).pair], ..Default::default() })?;
    /// assert_eq!(changed.neighbours(NodeId(0)), [NodeId(2)]);
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns an error if `changes.nodes` does not extend the schema, a node or relation is not in it, a weight is
    /// invalid, or there are too many edges.
    pub fn with_changes(&self, changes: &GraphChanges) -> Result<Self> {
        let schema = &changes.nodes.unwrap_or(self).0.schema;
        if schema.node_count() < self.node_count() || schema.relations() != self.schema().relations() {
            return Err(Error::Inconsistent("the new schema has fewer nodes, or other relations"));
        }
        let dislikes = Vec::from_iter(changes.added_dislikes.iter().map(|&edge| Edge { weight: None, ..edge }));
        let removed_rows = changes.removed.iter().map(|&pair| pair.into());
        EdgeColumns::from_iter(changes.added.iter().chain(&dislikes).copied().chain(removed_rows)).validate(schema)?;
        EdgeColumns::validate_row_count(self.row_count() + changes.added.len())?;

        let list_pairs = |edges: &[Edge], pairs: &[Pair]| {
            let pairs = edges.iter().map(|edge| edge.pair).chain(pairs.iter().copied());
            sort_distinct(pairs.map(|pair| schema.canonical(pair)))
        };
        let disliked_pairs = list_pairs(&dislikes, &[]);
        let mut added = changes.added.to_vec();
        added.retain(|edge| disliked_pairs.binary_search(&schema.canonical(edge.pair)).is_err());
        let graph = self.replace_rows(schema, &list_pairs(&dislikes, changes.removed), &added);
        let dislike_graph = match self.dislikes() {
            Some(graph) => Some(graph.replace_rows(schema, &list_pairs(&added, changes.removed), &dislikes)),
            None => (!dislikes.is_empty()).then(|| Self::assemble(schema.clone(), dislikes.into_iter().collect())),
        };
        Ok(graph.with_dislike_graph(dislike_graph))
    }

    /// Iterates over the edges between `first` and `second` under any relation, in either direction, by binary search.
    /// A node that is not in the graph has none.
    pub fn list_parallel_edges(&self, first: NodeId, second: NodeId) -> impl Iterator<Item = Edge> + '_ {
        self.find_edge_range((first, second)).chain(self.find_edge_range((second, first))).map(|index| self.edge(index))
    }

    fn row_count(&self) -> usize {
        self.edge_count().max(self.events().len())
    }

    /// Returns the indices of the edges from `source` to `target`, or else the empty range at their position.
    fn find_edge_range(&self, (source, target): (NodeId, NodeId)) -> Range<usize> {
        let [start, end] =
            [0, 1].map(|step| self.0.edge_offsets[self.node_count().min(source.index() + step)] as usize);
        let range = find_equal_range(&self.0.edges.targets[start..end], target.0, |&id| id);
        start + range.start..start + range.end
    }

    /// Returns the graph of `schema`, without dislikes, that has `added` and lacks the sorted canonical pairs `removed`.
    fn replace_rows(&self, schema: &Arc<Schema>, removed: &[Pair], added: &[Edge]) -> Self {
        let is_retained = |row: &Edge| removed.binary_search(&schema.canonical(row.pair)).is_err();
        let has_same_columns =
            |row: &Edge| row.weight.is_some() == self.is_weighted() && row.time.is_some() == self.has_timestamps();
        if MIN_ROWS_PER_CHANGE * (removed.len() + added.len()) > self.row_count()
            || self.edge_count() == 0
            || !added.iter().all(has_same_columns)
        {
            return Self::assemble(
                schema.clone(),
                self.rows().filter(is_retained).chain(added.iter().copied()).collect(),
            );
        }

        let node_pairs = GraphChanges { removed, added, ..GraphChanges::default() }.list_node_pairs();
        let (mut rows, events) = if self.has_timestamps() {
            self.events().with_changes(&node_pairs, is_retained, added, self.node_count())
        } else {
            let edges = node_pairs.iter().flat_map(|&(low, high)| self.list_parallel_edges(low, high));
            (edges.filter(is_retained).collect(), self.events().clone())
        };
        rows.extend(added);
        let merged = EdgeColumns::from_iter(rows).merge_duplicates(schema);
        let replacement = Replacement {
            ordered_pairs: sort_distinct(node_pairs.iter().flat_map(|&(low, high)| [(low, high), (high, low)])),
            edges: (0..merged.len()).map(|index| merged.edge(index)).collect(),
        };
        self.splice_edges(schema, &replacement).with_event_log(events)
    }

    /// Applies `replacement` to the edges, and to each index that has been built.
    fn splice_edges(&self, schema: &Arc<Schema>, replacement: &Replacement) -> Self {
        let data = &*self.0;
        let node_count = schema.node_count();
        let splice_columns = || {
            let splices = &replacement.create_splices(
                |nodes| self.find_edge_range(nodes),
                |source, target, _| replacement.get_edges_from(source, target).to_vec(),
            );
            let offsets = splice_offsets(data.edge_offsets.iter().map(|&offset| offset as usize), node_count, splices);
            (data.edges.splice(splices), offsets.map(|offset| offset as u32).collect())
        };
        let splice_adjacency = || {
            let splices = &replacement.create_splices(
                |nodes| find_item_range(&data.neighbours, nodes, |&neighbour| neighbour),
                |_, neighbour, edges| {
                    let weight = edges.iter().filter_map(|edge| edge.weight).sum::<f32>().min(f32::MAX);
                    Vec::from_iter((!edges.is_empty()).then_some((neighbour, weight)))
                },
            );
            let weights = data.neighbour_weights.get().map(|weights| splice_items(weights, splices, |item| item.1));
            (data.neighbours.splice(node_count, splices, |item| item.0), weights)
        };
        let splice_incident_edges = |rows: &Csr<IncidentEdge>| {
            let splices = &replacement.create_splices(
                |nodes| find_item_range(rows, nodes, |edge| edge.neighbour),
                |node, neighbour, edges| {
                    sort_distinct(edges.iter().map(|&Edge { pair: Pair { source, relation, .. }, .. }| IncidentEdge {
                        neighbour,
                        relation,
                        is_incoming: source != node && schema.is_directed(relation),
                    }))
                },
            );
            rows.splice(node_count, splices, |&edge| edge)
        };
        let (incident_edges, ((edges, edge_offsets), (neighbours, neighbour_weights))) = rayon::join(
            || data.incident_edges.get().map(splice_incident_edges),
            || rayon::join(splice_columns, splice_adjacency),
        );

        let graph = Self(Arc::new(GraphData {
            schema: schema.clone(),
            edges,
            edge_offsets,
            neighbours,
            incident_edges: incident_edges.map_or_else(OnceLock::new, OnceLock::from),
            neighbour_weights: neighbour_weights.map_or_else(OnceLock::new, OnceLock::from),
            signatures: OnceLock::new(),
            events: Default::default(),
            ppmi_counts: None,
            dislikes: None,
            rating_history: Vec::new(),
        }));
        if let Some(signatures) = data.signatures.get().filter(|_| self.has_signatures_of(&graph, replacement)) {
            _ = graph.0.signatures.set(signatures.clone());
        }
        graph
    }

    /// Returns whether `changed`, which results from `replacement`, has the same type signatures.
    fn has_signatures_of(&self, changed: &Self, replacement: &Replacement) -> bool {
        let schema = changed.schema();
        let get_signature = |pair: Pair| (pair.relation, schema.node_type(pair.source), schema.node_type(pair.target));
        let is_known = |edge: &Edge| {
            let (relation, source_type, target_type) = get_signature(edge.pair);
            self.signatures(relation).binary_search(&(source_type, target_type)).is_ok()
        };
        let earlier_edges = replacement.ordered_pairs.iter().flat_map(|&nodes| self.find_edge_range(nodes));
        let removed_pairs = earlier_edges.map(|index| self.0.edges.pair(index)).filter(|&pair| !changed.contains(pair));
        // The scan ends when each signature of a removed edge has occurred again, which is usually at once.
        let mut missing_signatures = sort_distinct(removed_pairs.map(get_signature));
        let has_removed_signatures = changed.pairs().any(|pair| {
            missing_signatures.retain(|&signature| signature != get_signature(pair));
            missing_signatures.is_empty()
        });
        has_removed_signatures
            && replacement.edges.iter().all(is_known)
            && self.nodes().all(|node| self.schema().node_type(node) == schema.node_type(node))
    }
}
