//! Incremental construction of a graph.

use std::sync::Arc;

use crate::{
    Edge, EdgeColumns, Endpoint, Error, Graph, NodeId, NodeKey, Pair, Relation, RelationId, Result, Schema, ToName,
    ToNodeKey, TypeId,
    attributes::PendingAttributes,
    columns::{MAX_EDGES, validate_weight},
    interner::Interner,
};

/// The numbers of input edges that [`GraphBuilder::build`] dropped or merged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BuildCounts {
    /// The number of edges from a node to itself. Their nodes are retained.
    pub self_loops: usize,
    /// The number of edges that repeat an earlier edge, in either orientation if it is undirected.
    pub duplicates: usize,
}

/// Collects nodes and edges in any order, and builds a [`Graph`] from them.
///
/// ```
/// use pairlink_graph::{GraphBuilder, Pair};
///
/// let mut builder = GraphBuilder::new();
/// let drug = builder.add_node("aspirin");
/// let disease = builder.add_node("fever");
/// builder.set_type(drug, "drug");
/// builder.set_type(disease, "disease");
/// let treats = builder.add_relation("treats");
/// builder.insert_edge(Pair::new(drug, disease).with_relation(treats))?;
/// let graph = builder.build();
///
/// assert!(graph.is_type_valid(Pair::new(drug, disease)));
/// assert!(!graph.is_type_valid(Pair::new(disease, drug)));
/// # Ok::<(), pairlink_graph::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct GraphBuilder {
    pub(crate) schema: Schema,
    pub(crate) attributes: PendingAttributes,
    pub(crate) relation_names: Interner,
    pub(crate) edges: EdgeColumns,
    pub(crate) self_loops: usize,
}

impl GraphBuilder {
    /// Creates an empty builder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates an empty builder in which sources and targets have separate ids, and the node types `source_type` and
    /// `target_type`, which must differ. Add its nodes with [`add_edge`](Self::add_edge) or
    /// [`add_node_at`](Self::add_node_at).
    pub fn bipartite(source_type: &str, target_type: &str) -> Self {
        let mut builder = Self::new();
        builder.schema.separate_ids = true;
        builder.schema.type_names.insert(source_type);
        builder.schema.type_names.insert(target_type);
        builder
    }

    /// Creates a builder with no edges and with the nodes and relations of `schema`, which keep their ids.
    pub fn from_schema(schema: &Schema) -> Self {
        let mut builder = Self { schema: schema.clone(), ..Self::default() };
        for relation in schema.relations() {
            // A class is interned under a prefixed key, because an edge relation may have the same name.
            let key_prefix = if relation.is_class { "\0class " } else { "" };
            builder.relation_names.insert(&format!("{key_prefix}{}", relation.name));
        }
        builder
    }

    /// Returns the nodes and relations that have been added.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Returns the id of the node `name`, a string or an integer, and adds the node if it is new. The integer `7` names
    /// the node `"7"`, whose id is in general not `NodeId(7)`.
    #[inline]
    pub fn add_node<M>(&mut self, name: impl ToName<M>) -> NodeId {
        self.add_node_at(name, Endpoint::Source)
    }

    /// Like [`add_node`](Self::add_node), in the id space of `endpoint` if the builder is [bipartite](Self::bipartite).
    #[inline]
    pub fn add_node_at<M>(&mut self, name: impl ToName<M>, endpoint: Endpoint) -> NodeId {
        let node = NodeId(self.schema.keys.insert(&self.schema.key(&name.to_name(), endpoint)));
        if self.schema.separate_ids && node.index() >= self.schema.node_types.len() {
            let type_id = TypeId(u32::from(endpoint == Endpoint::Target && self.schema.type_count() > 1));
            set_node_value(&mut self.schema.node_types, node, type_id);
        }
        node
    }

    /// Sets the type of `node`.
    pub fn set_type(&mut self, node: NodeId, type_name: &str) {
        let id = TypeId(self.schema.type_names.insert(type_name));
        set_node_value(&mut self.schema.node_types, node, id);
    }

    /// Sets the human-readable name of `node`.
    pub fn set_display_name(&mut self, node: NodeId, name: &str) {
        set_node_value(&mut self.schema.display_names, node, name.to_owned());
    }

    /// Returns the id of the relation `name`, and adds the relation if it is new. A named relation is directed by
    /// default. The relation with the empty name, which [`add_edge`](Self::add_edge) uses, is undirected by default.
    #[inline]
    pub fn add_relation(&mut self, name: &str) -> RelationId {
        let id = RelationId(self.relation_names.insert(name));
        if id.index() == self.schema.relations.len() {
            self.schema.relations.push(Relation { name: name.to_owned(), directed: !name.is_empty(), is_class: false });
        }
        id
    }

    /// Sets whether `relation` is directed, also for the edges that have been added.
    ///
    /// # Panics
    ///
    /// Panics if `relation` is not in this builder.
    pub fn set_directed(&mut self, relation: RelationId, directed: bool) {
        self.schema.relations[relation.index()].directed = directed;
    }

    /// Adds an edge under the relation with the empty name. Each endpoint is a [`NodeId`] of this builder, or a name (a
    /// string or an integer), whose node is added if it is new.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Inconsistent`] if a `NodeId` is not in this builder, and [`Error::TooLarge`] beyond two billion
    /// edges.
    #[inline]
    pub fn add_edge<S, T>(&mut self, source: impl ToNodeKey<S>, target: impl ToNodeKey<T>) -> Result<()> {
        self.add_edge_by_keys(source.to_node_key(), target.to_node_key(), None)
    }

    /// Like [`add_edge`](Self::add_edge), with a weight. If any edge has a weight, the others have weight 1.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Weight`] if `weight` is negative or not finite, and the errors of `add_edge`.
    #[inline]
    pub fn add_weighted_edge<S, T>(
        &mut self,
        source: impl ToNodeKey<S>,
        target: impl ToNodeKey<T>,
        weight: f32,
    ) -> Result<()> {
        validate_weight(weight)?;
        self.add_edge_by_keys(source.to_node_key(), target.to_node_key(), Some(weight))
    }

    #[inline]
    fn add_edge_by_keys(&mut self, source: NodeKey, target: NodeKey, weight: Option<f32>) -> Result<()> {
        // Checked first, because adding one endpoint by name could make an invalid id of the other one valid.
        let is_invalid_id =
            |key: &NodeKey| matches!(key, NodeKey::Id(node) if node.index() >= self.schema.node_count());
        if is_invalid_id(&source) || is_invalid_id(&target) {
            return Err(Error::Inconsistent("an edge has a node id that is not in the builder"));
        }
        let mut resolve_key = |key, endpoint| match key {
            NodeKey::Id(node) => node,
            NodeKey::Name(name) => self.add_node_at(name, endpoint),
        };
        let pair = Pair::new(resolve_key(source, Endpoint::Source), resolve_key(target, Endpoint::Target));
        let pair = pair.with_relation(self.add_relation(""));
        self.insert_edge(Edge { pair, weight, time: None })
    }

    /// Adds an [`Edge`] or a [`Pair`] whose nodes and relation are in this builder.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Inconsistent`] if an id is not in this builder, [`Error::Weight`] if the weight is negative or
    /// not finite, and [`Error::TooLarge`] beyond two billion edges.
    #[inline]
    pub fn insert_edge(&mut self, edge: impl Into<Edge>) -> Result<()> {
        let edge = edge.into();
        self.ensure_relation();
        edge.weight.map_or(Ok(()), validate_weight)?;
        if !self.schema.contains_ids(edge.pair) {
            return Err(Error::Inconsistent("an edge has a node id or relation id that is not in the builder"));
        } else if self.edges.len() == MAX_EDGES {
            return Err(Error::TooLarge { unit: "edges", limit: MAX_EDGES });
        }
        self.self_loops += usize::from(edge.pair.source == edge.pair.target);
        self.edges.push(edge);
        Ok(())
    }

    /// Adds an edge by the names of its nodes and relation, and adds those that are new. The relation of a plain graph
    /// has the empty name.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`insert_edge`](Self::insert_edge).
    pub fn add_named_edge(&mut self, source: &str, relation: &str, target: &str, weight: Option<f32>) -> Result<()> {
        let pair = Pair::new(self.add_node_at(source, Endpoint::Source), self.add_node_at(target, Endpoint::Target));
        let pair = pair.with_relation(self.add_relation(relation));
        self.insert_edge(Edge { pair, weight, time: None })
    }

    /// Builds the graph. Self-loops are dropped and duplicates are merged: their weights are summed, an undirected edge
    /// that is listed in both orientations gets the larger of its two sums, and the earliest time is retained.
    /// Rows with times are also kept as [events](Graph::events).
    pub fn build(self) -> Graph {
        self.build_with_counts().0
    }

    /// Like [`build`](Self::build), and also returns the numbers of dropped and merged edges.
    pub fn build_with_counts(mut self) -> (Graph, BuildCounts) {
        std::mem::take(&mut self.attributes).finish(&mut self.schema);
        self.ensure_relation();
        self.schema.record_times(&self.edges);
        let input_count = self.edges.len() - self.self_loops;
        let graph = Graph::assemble(Arc::new(self.schema), self.edges);
        let counts = BuildCounts { self_loops: self.self_loops, duplicates: input_count - graph.edge_count() };
        (graph, counts)
    }

    #[inline]
    fn ensure_relation(&mut self) {
        if self.schema.relations.is_empty() {
            self.add_relation("");
        }
    }
}

fn set_node_value<T: Clone>(values: &mut Vec<Option<T>>, node: NodeId, value: T) {
    if values.len() <= node.index() {
        values.resize(node.index() + 1, None);
    }
    values[node.index()] = Some(value);
}
