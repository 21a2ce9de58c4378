//! Conversions from iterators of edges, and from and to petgraph.

use std::fmt::Display;

use petgraph::visit::{EdgeRef, GraphProp, IntoEdgeReferences, IntoNodeReferences, NodeIndexable, NodeRef};

use crate::{Edge, Error, Graph, GraphBuilder, NodeId, Pair, Result, ToName};

impl Graph {
    /// Builds an undirected graph from pairs of node names, which are strings or integers.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TooLarge`] beyond two billion edges.
    pub fn from_edges<S: ToName<M>, M>(edges: impl IntoIterator<Item = (S, S)>) -> Result<Self> {
        let mut builder = GraphBuilder::new();
        edges
            .into_iter()
            .try_for_each(|(source, target)| builder.add_named_edge(&source.to_name(), "", &target.to_name(), None))?;
        Ok(builder.build())
    }

    /// Builds an undirected graph from `(source, target, weight)` tuples, whose names are strings or integers.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Weight`] if a weight is negative or not finite, and [`Error::TooLarge`] beyond two billion
    /// edges.
    pub fn from_weighted_edges<S: ToName<M>, M>(edges: impl IntoIterator<Item = (S, S, f32)>) -> Result<Self> {
        let mut builder = GraphBuilder::new();
        for (source, target, weight) in edges {
            builder.add_named_edge(&source.to_name(), "", &target.to_name(), Some(weight))?;
        }
        Ok(builder.build())
    }

    /// Builds a directed graph from `(source, relation, target)` names, which are strings or integers.
    ///
    /// # Errors
    ///
    /// Returns [`Error::TooLarge`] beyond two billion edges.
    pub fn from_triples<S: ToName<M>, R: ToName<N>, M, N>(
        triples: impl IntoIterator<Item = (S, R, S)>,
    ) -> Result<Self> {
        let mut builder = GraphBuilder::new();
        for (source, relation, target) in triples {
            builder.add_named_edge(&source.to_name(), &relation.to_name(), &target.to_name(), None)?;
        }
        Ok(builder.build())
    }

    /// Converts a petgraph graph, retaining its directedness and node order. The displayed node weights become the
    /// names. `get_weight` returns the weight of an edge, or `None` for an unweighted graph.
    ///
    /// ```
    /// let mut roads = petgraph::Graph::new_undirected();
    /// let [oslo, bergen, hamar] = ["Oslo", "Bergen", "Hamar"].map(|town| roads.add_node(town));
    /// roads.extend_with_edges([(oslo, bergen, 463.0), (oslo, hamar, 130.0)]);
    /// let graph = pairlink_graph::Graph::from_petgraph(&roads, |&km: &f32| Some(km))?;
    /// assert_eq!(graph.neighbour_weights(graph.schema().node("Oslo")?), Some(&[463.0, 130.0][..]));
    /// # Ok::<(), pairlink_graph::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Returns [`Error::DuplicateName`] if two nodes display alike, and the errors of [`GraphBuilder::insert_edge`].
    pub fn from_petgraph<G>(graph: G, get_weight: impl Fn(&G::EdgeWeight) -> Option<f32>) -> Result<Self>
    where
        G: IntoNodeReferences + IntoEdgeReferences + NodeIndexable + GraphProp,
        G::NodeWeight: Display,
    {
        let mut builder = GraphBuilder::new();
        let relation = builder.add_relation("");
        builder.set_directed(relation, graph.is_directed());
        let mut ids = vec![NodeId::default(); graph.node_bound()];
        for (node_index, node) in graph.node_references().enumerate() {
            let name = node.weight().to_string();
            let id = builder.add_node(&name);
            if id.index() != node_index {
                return Err(Error::DuplicateName(name));
            }
            ids[graph.to_index(node.id())] = id;
        }
        for edge in graph.edge_references() {
            let pair = Pair::new(ids[graph.to_index(edge.source())], ids[graph.to_index(edge.target())]);
            builder.insert_edge(Edge { pair, weight: get_weight(edge.weight()), time: None })?;
        }
        Ok(builder.build())
    }

    /// Converts to a petgraph graph whose node weights are the names and whose node indices equal the ids. In a
    /// [`Directed`](petgraph::Directed) result, an undirected edge becomes two opposite edges.
    pub fn to_petgraph<Direction: petgraph::EdgeType>(&self) -> petgraph::Graph<String, Edge, Direction> {
        let mut converted = petgraph::Graph::with_capacity(self.node_count(), self.edge_count());
        for node in self.nodes() {
            converted.add_node(self.schema().name(node).to_owned());
        }
        for edge in self.edges() {
            let source = edge.pair.source.0.into();
            let target = edge.pair.target.0.into();
            converted.add_edge(source, target, edge);
            if Direction::is_directed() && !self.schema().is_directed(edge.pair.relation) {
                converted.add_edge(target, source, Edge { pair: edge.pair.reversed(), ..edge });
            }
        }
        converted
    }
}
