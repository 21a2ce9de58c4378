//! The immutable graph and its queries.

mod changes;
mod dislikes;
pub(crate) mod rating_history;

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashSet},
    sync::{Arc, OnceLock},
};

pub use self::{changes::GraphChanges, dislikes::RatingScale};
use crate::{
    Csr, Edge, EdgeColumns, Endpoint, EventLog, NodeId, Pair, Relation, RelationId, Result, Schema, TypeId,
    signatures::SignatureIndex,
};

/// An edge relative to one of its endpoints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct IncidentEdge {
    /// The other endpoint.
    pub neighbour: NodeId,
    /// The edge's relation.
    pub relation: RelationId,
    /// Whether the edge is directed and points from `neighbour` to the node.
    pub is_incoming: bool,
}

impl IncidentEdge {
    /// Returns the [`Schema::directed_relation_index`] of the edge, as seen from the node that it is incident to.
    #[inline]
    pub fn directed_relation_index(&self) -> usize {
        crate::ids::compute_directed_relation_index(self.relation, self.is_incoming)
    }
}

/// An immutable graph without self-loops or duplicate edges. Cloning is cheap, because clones share their memory.
///
/// It has two views. *Edges* have a relation and optionally a direction. *Neighbours* ignore both: two nodes are
/// neighbours if any edge joins them. With timestamps, it also keeps each row as an [event](Self::events).
///
/// # Panics
///
/// A method that takes an id panics if the id is out of range for this graph.
#[derive(Clone, Debug)]
pub struct Graph(Arc<GraphData>);

#[derive(Clone, Debug)]
struct GraphData {
    schema: Arc<Schema>,
    /// Canonical, and sorted by source, target and relation.
    edges: EdgeColumns,
    /// For each source, the index of its first edge; then the edge count.
    edge_offsets: Vec<u32>,
    neighbours: Csr<NodeId>,
    incident_edges: OnceLock<Csr<IncidentEdge>>,
    neighbour_weights: OnceLock<Vec<f32>>,
    signatures: OnceLock<Vec<SignatureIndex>>,
    /// The rows that `edges` were merged from, if they have times.
    events: EventLog,
    /// The graph of counts that the weights were computed from, if they are PPMI.
    ppmi_counts: Option<Graph>,
    /// Never empty, and without dislikes of its own.
    dislikes: Option<Graph>,
    /// Sorted by pair and time.
    rating_history: Vec<rating_history::RatedRow>,
}

impl Graph {
    pub(crate) fn assemble(schema: Arc<Schema>, edges: EdgeColumns) -> Self {
        let events = EventLog::from_rows(&edges);
        Self::merge_rows(schema, edges).with_event_log(events)
    }

    /// Returns a graph with the same schema, these `rows` and no dislikes.
    pub(crate) fn with_rows(&self, rows: EdgeColumns) -> Self {
        Self::assemble(self.0.schema.clone(), rows)
    }

    /// Returns a graph with the same schema whose rows are `events`.
    pub(crate) fn with_events(&self, events: EventLog) -> Self {
        Self::merge_rows(self.0.schema.clone(), events.edges().collect()).with_event_log(events)
    }

    fn merge_rows(schema: Arc<Schema>, rows: EdgeColumns) -> Self {
        let edges = rows.merge_duplicates(&schema);
        let mut neighbours = Csr::from_entries(schema.node_count(), || {
            let endpoints = edges.sources.iter().zip(&edges.targets);
            endpoints
                .flat_map(|(&source, &target)| [(source as usize, NodeId(target)), (target as usize, NodeId(source))])
        });
        // Sorted undirected edges already fill each row in ascending order.
        if schema.has_directed_relations() {
            neighbours.for_each_row(<[NodeId]>::sort_unstable);
        }
        if schema.has_directed_relations() || schema.relations().len() > 1 {
            neighbours.dedup();
        }
        Self::from_adjacency(schema, edges, neighbours)
    }

    fn from_adjacency(schema: Arc<Schema>, edges: EdgeColumns, neighbours: Csr<NodeId>) -> Self {
        let mut edge_offsets = vec![0; neighbours.len() + 1];
        edges.sources.iter().for_each(|&source| edge_offsets[source as usize + 1] += 1);
        (0..neighbours.len()).for_each(|node| edge_offsets[node + 1] += edge_offsets[node]);

        Self(Arc::new(GraphData {
            schema,
            edges,
            edge_offsets,
            neighbours,
            incident_edges: OnceLock::new(),
            neighbour_weights: OnceLock::new(),
            signatures: OnceLock::new(),
            events: EventLog::default(),
            ppmi_counts: None,
            dislikes: None,
            rating_history: Vec::new(),
        }))
    }

    fn with_event_log(mut self, events: EventLog) -> Self {
        Arc::make_mut(&mut self.0).events = events;
        self
    }

    pub(crate) fn with_ppmi_counts(mut self, counts: Self) -> Self {
        Arc::make_mut(&mut self.0).ppmi_counts = Some(counts);
        self
    }

    /// Builds a graph from the results of [`schema`](Self::schema) and [`to_rows`](Self::to_rows).
    ///
    /// # Errors
    ///
    /// Returns [`Error::Inconsistent`](crate::Error::Inconsistent) if `schema` is invalid or `edges` does not match it,
    /// and an error if a weight is invalid or there are too many edges.
    pub fn from_parts(mut schema: Schema, edges: EdgeColumns) -> Result<Self> {
        schema.record_times(&edges);
        schema.validate()?;
        edges.validate(&schema)?;
        Ok(Self::assemble(Arc::new(schema), edges))
    }

    /// Applies `update` to the schema, which must retain its nodes and relations. Copies only if the graph is shared.
    pub(crate) fn with_schema(self, update: impl FnOnce(&mut Schema)) -> Self {
        let mut data = Arc::unwrap_or_clone(self.0);
        update(Arc::make_mut(&mut data.schema));
        data.signatures = OnceLock::new();
        if let Some(dislikes) = &mut data.dislikes {
            let dislike_data = Arc::make_mut(&mut dislikes.0);
            (dislike_data.schema, dislike_data.signatures) = (data.schema.clone(), OnceLock::new());
        }
        Self(Arc::new(data))
    }

    /// Adds a label class for each of `names` that is not a class yet. A class is a directed relation without edges,
    /// numbered after the existing relations. The name of a single class may be empty.
    ///
    /// ```
    /// use pairlink_graph::Graph;
    ///
    /// let graph = Graph::from_edges([("cat", "purrs"), ("pet", "purrs")])?.with_classes(["is-a"]);
    /// assert!(graph.schema().is_directed(graph.schema().relation("is-a")?));
    /// assert_eq!(graph.edge_count(), 2);
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    pub fn with_classes(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with_schema(|schema| {
            let classes = schema.relations.iter().filter(|relation| relation.is_class);
            let mut class_names = BTreeSet::from_iter(classes.map(|class| class.name.clone()));
            let new_names = names.into_iter().map(Into::into).filter(|name: &String| class_names.insert(name.clone()));
            schema.relations.extend(new_names.map(|name| Relation { name, directed: true, is_class: true }));
        })
    }

    /// Returns the node names, node types and relations.
    #[inline]
    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    /// Returns the edges as arrays, in the order of [`edges`](Self::edges).
    pub fn columns(&self) -> &EdgeColumns {
        &self.0.edges
    }

    /// Returns the events, of which a graph without timestamps has none.
    #[inline]
    pub fn events(&self) -> &EventLog {
        &self.0.events
    }

    /// Iterates over the rows that the graph can be built from: its events if it has timestamps, and otherwise its edges.
    pub fn rows(&self) -> impl Iterator<Item = Edge> + Clone + '_ {
        self.events().edges().chain(self.edges().take(if self.has_timestamps() { 0 } else { usize::MAX }))
    }

    /// Returns the [`rows`](Self::rows) as arrays.
    pub fn to_rows(&self) -> Cow<'_, EdgeColumns> {
        if self.has_timestamps() { Cow::Owned(self.rows().collect()) } else { Cow::Borrowed(self.columns()) }
    }

    /// Returns the number of nodes, including isolated nodes.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.0.neighbours.len()
    }

    /// Returns the number of edges. An undirected edge counts once.
    #[inline]
    pub fn edge_count(&self) -> usize {
        self.0.edges.len()
    }

    /// Returns the number of unordered pairs of adjacent nodes.
    pub fn adjacent_pair_count(&self) -> usize {
        self.0.neighbours.items().len() / 2
    }

    /// Returns whether two edges join the same nodes, under different relations or in opposite directions.
    pub fn has_parallel_edges(&self) -> bool {
        self.edge_count() > self.adjacent_pair_count()
    }

    /// Returns whether the edges have weights.
    pub fn is_weighted(&self) -> bool {
        !self.0.edges.weights.is_empty()
    }

    /// Returns whether the edges have timestamps.
    pub fn has_timestamps(&self) -> bool {
        !self.0.edges.times.is_empty() || !self.0.events.is_empty()
    }

    /// Iterates over the node ids in ascending order.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + DoubleEndedIterator + Clone + use<> {
        (0..self.node_count() as u32).map(NodeId)
    }

    /// Iterates over the edges in [canonical](Schema::canonical) orientation, sorted by source, target and relation.
    pub fn edges(&self) -> impl ExactSizeIterator<Item = Edge> + Clone + '_ {
        (0..self.edge_count()).map(|index| self.edge(index))
    }

    /// Iterates over the pairs of [`edges`](Self::edges).
    pub fn pairs(&self) -> impl ExactSizeIterator<Item = Pair> + Clone + '_ {
        (0..self.edge_count()).map(|index| self.0.edges.pair(index))
    }

    /// Returns the edge at `index` of [`edges`](Self::edges), in constant time.
    ///
    /// # Panics
    ///
    /// Panics if `index` is not below the edge count.
    #[inline]
    pub fn edge(&self, index: usize) -> Edge {
        self.0.edges.edge(index)
    }

    /// Returns the index of `pair` in [`edges`](Self::edges), if it is an edge. Takes time logarithmic in the degree.
    #[inline]
    pub fn find_edge_index(&self, pair: Pair) -> Option<usize> {
        let pair = self.schema().canonical(pair);
        let edges = &self.0.edges;
        let [start, end] = [0, 1].map(|offset| self.0.edge_offsets[pair.source.index() + offset] as usize);
        let first_index = start + edges.targets[start..end].partition_point(|&target| target < pair.target.0);
        (first_index..end)
            .take_while(|&index| edges.targets[index] == pair.target.0)
            .find(|&index| edges.relation(index) == pair.relation)
    }

    /// Returns whether `pair` is an edge of its relation, in its orientation if the relation is directed.
    #[inline]
    pub fn contains(&self, pair: Pair) -> bool {
        self.find_edge_index(pair).is_some()
    }

    /// Returns the distinct neighbours of `node`, sorted by id.
    #[inline]
    pub fn neighbours(&self, node: NodeId) -> &[NodeId] {
        self.0.neighbours.row(node.index())
    }

    /// Returns the [`neighbours`](Self::neighbours) of every node.
    #[inline]
    pub fn adjacency(&self) -> &Csr<NodeId> {
        &self.0.neighbours
    }

    /// Returns the number of distinct neighbours of `node`.
    #[inline]
    pub fn degree(&self, node: NodeId) -> usize {
        self.0.neighbours.range(node.index()).len()
    }

    /// Returns whether an endpoint of `pair` has no edges, which makes predicting it a cold start.
    #[inline]
    pub fn has_isolated_endpoint(&self, pair: Pair) -> bool {
        self.degree(pair.source) == 0 || self.degree(pair.target) == 0
    }

    /// Returns whether `first` and `second` are adjacent under any relation, in either direction. Takes time
    /// logarithmic in the smaller degree.
    #[inline]
    pub fn linked(&self, first: NodeId, second: NodeId) -> bool {
        let (low_degree_node, high_degree_node) =
            if self.degree(first) <= self.degree(second) { (first, second) } else { (second, first) };
        self.neighbours(low_degree_node).binary_search(&high_degree_node).is_ok()
    }

    /// Returns the total edge weight between `node` and each of its [`neighbours`](Self::neighbours), or `None` if the
    /// graph is unweighted. The first call indexes the whole graph.
    pub fn neighbour_weights(&self, node: NodeId) -> Option<&[f32]> {
        let build_index = || {
            let mut totals = vec![0.0f32; self.0.neighbours.items().len()];
            for (pair, weight) in self.pairs().zip(&self.0.edges.weights) {
                for Pair { source, target, .. } in [pair, pair.reversed()] {
                    let neighbour_index = self.neighbours(source).partition_point(|&other| other < target);
                    let total = &mut totals[self.0.neighbours.range(source.index()).start + neighbour_index];
                    *total = (*total + weight).min(f32::MAX);
                }
            }
            totals
        };
        self.is_weighted()
            .then(|| &self.0.neighbour_weights.get_or_init(build_index)[self.0.neighbours.range(node.index())])
    }

    /// Returns the outgoing and incoming edges of `node`, sorted by neighbour. The first call indexes the whole graph.
    pub fn incident_edges(&self, node: NodeId) -> &[IncidentEdge] {
        let build_index = || {
            let mut incident_edges = Csr::from_entries(self.node_count(), || {
                self.pairs().flat_map(|Pair { source, target, relation }| {
                    let is_incoming = self.schema().is_directed(relation);
                    [
                        (source.index(), IncidentEdge { neighbour: target, relation, is_incoming: false }),
                        (target.index(), IncidentEdge { neighbour: source, relation, is_incoming }),
                    ]
                })
            });
            // Sequential, because a rayon thread that waited here could steal a job that blocks on this index.
            incident_edges.iter_mut().for_each(<[IncidentEdge]>::sort_unstable);
            incident_edges
        };
        self.0.incident_edges.get_or_init(build_index).row(node.index())
    }

    /// Returns the [incident edges](Self::incident_edges) of `node` whose other endpoint is `neighbour`, by binary
    /// search.
    #[inline]
    pub fn edges_between(&self, node: NodeId, neighbour: NodeId) -> impl Iterator<Item = &IncidentEdge> {
        let incident_edges = self.incident_edges(node);
        incident_edges[incident_edges.partition_point(|edge| edge.neighbour < neighbour)..]
            .iter()
            .take_while(move |edge| edge.neighbour == neighbour)
    }

    /// Returns the sorted pairs of source and target type of the edges of `relation`, in both orders if it is
    /// undirected. `None` denotes a node without a type. The first call scans the edges of a typed graph.
    pub fn signatures(&self, relation: RelationId) -> &[(Option<TypeId>, Option<TypeId>)] {
        self.get_signature_index(relation).map_or(&[(None, None)], |index| &index.signatures)
    }

    /// Returns `None` for a graph without node types.
    #[inline]
    fn get_signature_index(&self, relation: RelationId) -> Option<&SignatureIndex> {
        let is_typed = self.schema().type_count() > 0;
        is_typed.then(|| {
            &self.0.signatures.get_or_init(|| SignatureIndex::build_all(self.schema(), self.pairs()))[relation.index()]
        })
    }

    /// Returns whether an edge of `relation` joins the types `source` and `target`, by binary search. `None` matches
    /// any type.
    #[inline]
    pub fn has_type_signature(&self, source: Option<TypeId>, relation: RelationId, target: Option<TypeId>) -> bool {
        match self.get_signature_index(relation) {
            Some(index) => index.contains_match(source, target),
            None => source.is_none() && target.is_none(),
        }
    }

    /// Returns whether `pair` could be an edge: its nodes differ, and an edge of its relation joins their types.
    #[inline]
    pub fn is_type_valid(&self, pair: Pair) -> bool {
        let [source, target] =
            [Endpoint::Source, Endpoint::Target].map(|endpoint| self.schema().node_type(pair.node(endpoint)));
        pair.source != pair.target && self.has_type_signature(source, pair.relation, target)
    }

    /// Returns the graph with all its nodes and the edges for which `is_retained(index, edge)` is true. Takes linear
    /// time.
    pub fn filter(&self, mut is_retained: impl FnMut(usize, Edge) -> bool) -> Self {
        let is_retained = Vec::from_iter(self.edges().enumerate().map(|(index, edge)| is_retained(index, edge)));
        self.select_rows(&|index| is_retained[index], None)
    }

    /// Returns the graph of the edges for whose index `is_retained` is true, without their repeats from `cutoff` on.
    fn select_rows(&self, is_retained: &dyn Fn(usize) -> bool, cutoff: Option<i64>) -> Self {
        let dislikes = self.select_dislikes(cutoff);
        if !self.has_timestamps() {
            let edges = (0..self.edge_count()).filter(|&index| is_retained(index)).map(|index| self.edge(index));
            return Self::merge_rows(self.0.schema.clone(), edges.collect()).with_dislike_graph(dislikes);
        }
        let is_selected = |event: &Edge| {
            let is_early = cutoff.is_none() || event.time < cutoff;
            // A self-loop has no edge.
            self.find_edge_index(event.pair)
                .map_or(is_early, |index| is_retained(index) && (is_early || event.time == self.edge(index).time))
        };
        self.with_events(EventLog::from_sorted(self.events().edges().filter(is_selected))).with_dislike_graph(dislikes)
    }

    /// Builds the graph that the input would have given without the edges whose index `is_retained` rejects, and
    /// without the rows dated `cutoff` or later.
    ///
    /// Unlike [`filter`](Self::filter), it recomputes the weights, so that they carry no information about what was
    /// removed: a repeated edge sums only its rows before `cutoff`, and [PPMI](Self::ppmi) is computed from the
    /// remaining counts. A pair near the PPMI threshold may therefore enter or leave the graph. A pair that is rated
    /// again from `cutoff` on has its earlier rating.
    pub fn build_training_graph(&self, is_retained: &dyn Fn(usize) -> bool, cutoff: Option<i64>) -> Self {
        let indices = 0..self.edge_count();
        if let Some((counts, settings)) = self.0.ppmi_counts.as_ref().zip(self.schema().ppmi()) {
            let removed_indices = indices.filter(|&index| !is_retained(index));
            let removed_endpoints =
                HashSet::<_>::from_iter(removed_indices.map(|index| self.edge(index).pair.sorted_endpoints()));
            let is_count_retained = |count_index| {
                let Edge { pair, time, .. } = counts.edge(count_index);
                let is_before_cutoff = time.zip(cutoff).is_none_or(|(time, cutoff)| time < cutoff);
                self.find_edge_index(pair).map_or_else(
                    || is_before_cutoff && !removed_endpoints.contains(&pair.sorted_endpoints()),
                    is_retained,
                )
            };
            let counts = counts.build_training_graph(&is_count_retained, cutoff);
            return Self::assemble(self.0.schema.clone(), counts.compute_ppmi(settings).0).with_ppmi_counts(counts);
        }
        cutoff.into_iter().fold(self.select_rows(is_retained, cutoff), |graph, cutoff| {
            graph.restore_ratings(self, is_retained, cutoff)
        })
    }

    /// Returns the graph with all its nodes, and the edges and dislikes for which `is_retained(lower_id, higher_id)` is
    /// true. It is faster than [`filter`](Self::filter).
    pub fn filter_by_endpoints(&self, is_retained: impl Fn(NodeId, NodeId) -> bool + Sync) -> Self {
        let is_retained = |first: NodeId, second: NodeId| is_retained(first.min(second), first.max(second));
        let is_edge_retained = |edge: &Edge| is_retained(edge.pair.source, edge.pair.target);
        let filter_edges = || self.edges().filter(is_edge_retained).collect();
        let filter_row = |node| self.neighbours(node).iter().copied().filter(move |&other| is_retained(node, other));
        let (edges, neighbours) = rayon::join(filter_edges, || self.nodes().map(filter_row).collect());
        let events = EventLog::from_sorted(self.events().edges().filter(is_edge_retained));
        let dislikes = self.dislikes().map(|dislikes| dislikes.filter(|_, dislike| is_edge_retained(&dislike)));
        Self::from_adjacency(self.0.schema.clone(), edges, neighbours)
            .with_event_log(events)
            .with_dislike_graph(dislikes)
    }

    /// Returns the graph without the edges `pairs`. A pair that is not an edge is ignored. Takes linear time.
    pub fn with_removed_edges(&self, pairs: impl IntoIterator<Item = Pair>) -> Self {
        let mut is_removed = vec![false; self.edge_count()];
        pairs.into_iter().filter_map(|pair| self.find_edge_index(pair)).for_each(|index| is_removed[index] = true);
        self.filter(|index, _| !is_removed[index])
    }

    /// Returns a graph with the same schema and with `pairs` as its only edges. It has no dislikes.
    ///
    /// # Errors
    ///
    /// Returns an error if a node or relation is not in the schema, or if there are too many edges.
    pub fn with_replaced_edges(&self, pairs: impl IntoIterator<Item = Pair>) -> Result<Self> {
        let mut edges = EdgeColumns::default();
        pairs.into_iter().for_each(|pair| edges.push(pair.into()));
        edges.validate(self.schema())?;
        Ok(self.with_rows(edges))
    }

    /// Returns the graph with `edges` added, merged as by [`GraphBuilder::build`](crate::GraphBuilder::build).
    ///
    /// # Errors
    ///
    /// Returns an error if a node or relation is not in the schema, if a weight is invalid, or if there are too many
    /// edges.
    pub fn with_added_edges(&self, edges: impl IntoIterator<Item = impl Into<Edge>>) -> Result<Self> {
        let added = &Vec::from_iter(edges.into_iter().map(Into::into));
        self.with_changes(&GraphChanges { added, ..GraphChanges::default() })
    }
}

/// Graphs are equal if they have the same schema, edges, events and dislikes, id for id. Clones compare in constant time.
impl PartialEq for Graph {
    fn eq(&self, other: &Self) -> bool {
        let has_same_schema = || Arc::ptr_eq(&self.0.schema, &other.0.schema) || self.schema() == other.schema();
        let has_same_events = || self.events().edges().eq(other.events().edges());
        Arc::ptr_eq(&self.0, &other.0)
            || (self.0.edges == other.0.edges
                && has_same_events()
                && self.dislikes() == other.dislikes()
                && has_same_schema())
    }
}
