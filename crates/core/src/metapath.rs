//! Metapaths: patterns of node types and relations along a path.

use std::collections::BTreeSet;

use pairlink_graph::{Graph, IncidentEdge, NodeId, RelationId, Schema, TypeId};

use crate::{Error, Result};

/// The direction in which a hop traverses a directed edge. An undirected edge matches all three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    /// From its source to its target.
    Forward,
    /// From its target to its source.
    Backward,
    /// In either direction.
    Either,
}

/// One edge of a [`Metapath`], and the node that it leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hop {
    /// The edge's relation, or `None` for any.
    pub relation: Option<RelationId>,
    /// The direction of traversal.
    pub direction: Direction,
    /// The type of the node reached, or `None` for any.
    pub target_type: Option<TypeId>,
}

impl Hop {
    /// Returns the most specific hop that matches `edge`.
    pub fn from_edge(edge: IncidentEdge, schema: &Schema) -> Self {
        let direction = match (schema.is_directed(edge.relation), edge.is_incoming) {
            (false, _) => Direction::Either,
            (true, false) => Direction::Forward,
            (true, true) => Direction::Backward,
        };
        Self { relation: Some(edge.relation), direction, target_type: schema.node_type(edge.neighbour) }
    }

    /// Returns whether `edge` matches this hop.
    pub fn matches(self, edge: IncidentEdge, schema: &Schema) -> bool {
        let edge_hop = Self::from_edge(edge, schema);
        self.relation.is_none_or(|relation| relation == edge.relation)
            && (self.direction == edge_hop.direction
                || [self.direction, edge_hop.direction].contains(&Direction::Either))
            && self.target_type.is_none_or(|to| edge_hop.target_type == Some(to))
    }
}

/// A pattern of node types and relations (Sun et al., 2011, "PathSim").
///
/// As text, it is node types and arrows with spaces between them. An arrow is `-relation->`, `<-relation-`, or
/// `-relation-` for either way. A type or relation that is omitted matches any.
///
/// ```
/// use pairlink_core::Metapath;
/// use pairlink_graph::Graph;
///
/// let graph = Graph::from_triples([("ann", "wrote", "paper"), ("bob", "wrote", "paper")])?;
/// let coauthors = Metapath::parse("-wrote-> <-wrote-", graph.schema())?;
/// assert_eq!(coauthors, coauthors.reversed());
/// assert_eq!(coauthors.to_text(graph.schema()), "-wrote-> <-wrote-");
/// # Ok::<(), pairlink_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Metapath {
    /// The type of the first node, or `None` for any.
    pub start: Option<TypeId>,
    /// The edges, in order.
    pub hops: Vec<Hop>,
}

impl Metapath {
    /// Parses a metapath such as `author -wrote-> paper -- venue`. Names may contain spaces and hyphens.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if `text` is malformed, and [`Error::Unknown`] if a type or relation is not in `schema`.
    pub fn parse(text: &str, schema: &Schema) -> Result<Self> {
        let create_syntax_error = || {
            Error::Data(format!(
                "{text:?} is not a metapath: write node types and arrows with spaces between them, as in \
                 \"author -- paper -- author\" or \"-wrote-> <-wrote-\""
            ))
        };
        let mut types = vec![Vec::new()];
        let mut arrows = Vec::new();
        let mut tokens = text.split_whitespace();
        while let Some(token) = tokens.next() {
            let Some(arrow_start) = token.strip_prefix("<-").or(token.strip_prefix('-')) else {
                types[arrows.len()].push(token);
                continue;
            };
            let mut arrow_body = arrow_start.to_owned();
            while !arrow_body.ends_with('-') && !arrow_body.ends_with("->") {
                arrow_body = format!("{arrow_body} {}", tokens.next().ok_or_else(create_syntax_error)?);
            }
            let (direction, suffix_length) = match (token.starts_with('<'), arrow_body.ends_with('>')) {
                (false, true) => (Direction::Forward, 2),
                (true, false) => (Direction::Backward, 1),
                (false, false) => (Direction::Either, 1),
                (true, true) => return Err(create_syntax_error()),
            };
            arrows.push((arrow_body[..arrow_body.len() - suffix_length].trim().to_owned(), direction));
            types.push(Vec::new());
        }
        if arrows.is_empty() {
            return Err(create_syntax_error());
        }
        let node_type = |tokens: &[&str]| (!tokens.is_empty()).then(|| schema.type_id(&tokens.join(" "))).transpose();
        let start = node_type(&types[0])?;
        let hops = arrows.iter().zip(&types[1..]).map(|((name, direction), to)| {
            let relation = (!name.is_empty()).then(|| schema.relation(name)).transpose()?;
            Ok(Hop { relation, direction: *direction, target_type: node_type(to)? })
        });
        Ok(Self { start, hops: hops.collect::<Result<_>>()? })
    }

    /// Formats the metapath in the syntax of [`parse`](Self::parse).
    ///
    /// # Panics
    ///
    /// Panics if an id is not in `schema`.
    pub fn to_text(&self, schema: &Schema) -> String {
        let name = |node_type: Option<TypeId>| node_type.map(|id| schema.type_name(id).to_owned());
        let hops = self.hops.iter().flat_map(|hop| {
            let relation = hop.relation.map_or("", |id| &schema.relations()[id.index()].name);
            let arrow = match hop.direction {
                Direction::Forward => format!("-{relation}->"),
                Direction::Backward => format!("<-{relation}-"),
                Direction::Either => format!("-{relation}-"),
            };
            std::iter::once(arrow).chain(name(hop.target_type))
        });
        Vec::from_iter(name(self.start).into_iter().chain(hops)).join(" ")
    }

    /// Returns the metapath of the path that follows `edges` from `start`.
    pub fn from_path(start: NodeId, edges: impl IntoIterator<Item = IncidentEdge>, schema: &Schema) -> Self {
        Self {
            start: schema.node_type(start),
            hops: edges.into_iter().map(|edge| Hop::from_edge(edge, schema)).collect(),
        }
    }

    /// Returns the type of the last node.
    pub fn end_type(&self) -> Option<TypeId> {
        self.hops.last().map_or(self.start, |hop| hop.target_type)
    }

    /// Returns the metapath in the opposite direction.
    pub fn reversed(&self) -> Self {
        let mut previous_type = self.start;
        let mut hops = Vec::from_iter(self.hops.iter().map(|hop| {
            let direction = match hop.direction {
                Direction::Forward => Direction::Backward,
                Direction::Backward => Direction::Forward,
                Direction::Either => Direction::Either,
            };
            Hop { direction, target_type: std::mem::replace(&mut previous_type, hop.target_type), ..*hop }
        }));
        hops.reverse();
        Self { start: self.end_type(), hops }
    }

    /// Returns metapaths that together cover every edge from both endpoints: one for each combination of relation and
    /// node types. If there are at most 64 two-hop metapaths through a typed node, such as `author -wrote-> paper -in->
    /// venue`, they are included too. Takes time linear in the edge count.
    pub fn derive_from_graph(graph: &Graph) -> Vec<Self> {
        const MAX_TWO_HOP_COUNT: usize = 64;
        let schema = graph.schema();
        let mut edge_patterns = BTreeSet::new();
        for node in graph.nodes() {
            edge_patterns.extend(
                graph.incident_edges(node).iter().map(|&edge| (schema.node_type(node), Hop::from_edge(edge, schema))),
            );
        }
        let mut metapaths = Vec::from_iter(edge_patterns.iter().map(|&(start, hop)| Self { start, hops: vec![hop] }));
        let mut two_hop_metapaths = BTreeSet::new();
        for node in graph.nodes().filter(|&node| schema.node_type(node).is_some()) {
            let hops = BTreeSet::from_iter(graph.incident_edges(node).iter().map(|&edge| Hop::from_edge(edge, schema)));
            let hop_pairs = hops.iter().flat_map(|&first| hops.iter().map(move |&second| (first, second)));
            for (first_hop, second_hop) in hop_pairs.filter(|(first_hop, second_hop)| first_hop != second_hop) {
                let mut metapath = Self { start: schema.node_type(node), hops: vec![first_hop] }.reversed();
                metapath.hops.push(second_hop);
                if two_hop_metapaths.insert(metapath) && two_hop_metapaths.len() > MAX_TWO_HOP_COUNT {
                    return metapaths;
                }
            }
        }
        metapaths.extend(two_hop_metapaths);
        metapaths
    }
}
