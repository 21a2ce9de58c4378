//! The nodes, node types and relations of a graph.

use std::{borrow::Cow, collections::BTreeMap};

use serde::{Deserialize, Serialize};

use crate::{
    EdgeColumns, Endpoint, Error, IdType, NodeId, Pair, Ppmi, RatingScale, RelationId, Result, ToName, TypeId,
    UnknownNameError, attributes::Attribute, ids::compute_directed_relation_index, interner::Interner,
};

/// An edge type, or a label class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relation {
    /// The name, which is empty in a plain graph.
    pub name: String,
    /// Whether the order of the endpoints matters.
    pub directed: bool,
    /// Whether it is a label [class](crate::Graph::with_classes) rather than an edge type.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_class: bool,
}

/// The nodes, node types and relations of a graph. Graphs that are derived from one another share a schema, and
/// therefore their ids.
///
/// # Panics
///
/// A method that returns the name, column or direction of an id panics if the id is out of range.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The node names. With `separate_ids`, each has a prefix for its column.
    pub(crate) keys: Interner,
    pub(crate) separate_ids: bool,
    /// Indexed by node; may be shorter than the node count.
    pub(crate) display_names: Vec<Option<String>>,
    /// Indexed by node; may be shorter than the node count.
    pub(crate) node_types: Vec<Option<TypeId>>,
    pub(crate) type_names: Interner,
    pub(crate) relations: Vec<Relation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ppmi: Option<Ppmi>,
    /// The types of the source column and the target column, unless both are text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) id_types: Option<[IdType; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) time_scale: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) rating_scale: Option<RatingScale>,
    /// By relation id.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) relation_display_names: BTreeMap<u32, String>,
    /// Stored apart from the serialized schema, as arrays.
    #[serde(skip)]
    pub(crate) attributes: Vec<Attribute>,
}

const SOURCE_PREFIX: char = 's';
const TARGET_PREFIX: char = 't';

impl Schema {
    /// Returns the number of nodes.
    #[inline]
    pub fn node_count(&self) -> usize {
        self.keys.len()
    }

    /// Returns the name of `node`, exactly as it was given.
    pub fn name(&self, node: NodeId) -> &str {
        &self.keys.name(node.0)[usize::from(self.separate_ids)..]
    }

    /// Returns the human-readable name of `node`, if it has one.
    pub fn display_name(&self, node: NodeId) -> Option<&str> {
        self.display_names.get(node.index())?.as_deref()
    }

    /// Returns whether any node has a display name.
    pub fn has_display_names(&self) -> bool {
        !self.display_names.is_empty()
    }

    /// Returns whether the source and target columns have separate id spaces, so that one name can denote two nodes.
    pub fn has_separate_ids(&self) -> bool {
        self.separate_ids
    }

    /// Returns the column of `node`, if the columns have [separate ids](Self::has_separate_ids).
    pub fn column(&self, node: NodeId) -> Option<Endpoint> {
        self.separate_ids.then(|| {
            if self.keys.name(node.0).starts_with(SOURCE_PREFIX) { Endpoint::Source } else { Endpoint::Target }
        })
    }

    #[inline]
    pub(crate) fn key<'a>(&self, name: &'a str, endpoint: Endpoint) -> Cow<'a, str> {
        match (self.separate_ids, endpoint) {
            (false, _) => name.into(),
            (true, Endpoint::Source) => format!("{SOURCE_PREFIX}{name}").into(),
            (true, Endpoint::Target) => format!("{TARGET_PREFIX}{name}").into(),
        }
    }

    /// Returns the node that `name` denotes at `endpoint` of a pair. `endpoint` matters only with separate ids.
    #[inline]
    pub fn find_node(&self, name: &str, endpoint: Endpoint) -> Option<NodeId> {
        self.keys.find(&self.key(name, endpoint)).map(NodeId)
    }

    /// Like [`find_node`](Self::find_node), but returns an error instead of `None`.
    ///
    /// # Errors
    ///
    /// Returns an error with the most similar name if there is no such node.
    pub fn node_at(&self, name: &str, endpoint: Endpoint) -> Result<NodeId, UnknownNameError> {
        self.find_node(name, endpoint).ok_or_else(|| {
            let nodes =
                (0..self.node_count() as u32).map(NodeId).filter(|&node| self.column(node) != Some(endpoint.other()));
            // If `name` is a display name, the suggestion is that node's name.
            let display_name_match = nodes.clone().find(|&node| {
                self.display_name(node).is_some_and(|display_name| display_name.eq_ignore_ascii_case(name))
            });
            match display_name_match {
                Some(node) => {
                    UnknownNameError { kind: "node", name: name.to_owned(), nearest: Some(self.name(node).to_owned()) }
                }
                None => UnknownNameError::with_suggestion("node", name, nodes.map(|node| self.name(node))),
            }
        })
    }

    /// Returns the node `name`, a string or an integer. With separate ids, the source column takes precedence.
    ///
    /// # Errors
    ///
    /// Returns an error with the most similar name if there is no such node.
    pub fn node<M>(&self, name: impl ToName<M>) -> Result<NodeId, UnknownNameError> {
        let name = &*name.to_name();
        match self.find_node(name, Endpoint::Source).or_else(|| self.find_node(name, Endpoint::Target)) {
            Some(node) => Ok(node),
            None => self.node_at(name, Endpoint::Source),
        }
    }

    /// Returns the type of `node`, if it has one.
    #[inline]
    pub fn node_type(&self, node: NodeId) -> Option<TypeId> {
        self.node_types.get(node.index()).copied().flatten()
    }

    /// Returns the number of node types, which is zero in a plain graph.
    pub fn type_count(&self) -> usize {
        self.type_names.len()
    }

    /// Returns the name of a node type.
    pub fn type_name(&self, id: TypeId) -> &str {
        self.type_names.name(id.0)
    }

    /// Returns the node type `name`.
    ///
    /// # Errors
    ///
    /// Returns an error with the most similar name if there is no such type.
    pub fn type_id(&self, name: &str) -> Result<TypeId, UnknownNameError> {
        self.type_names
            .find(name)
            .map(TypeId)
            .ok_or_else(|| UnknownNameError::with_suggestion("node type", name, self.type_names.iter()))
    }

    /// Returns the relations, indexed by id. A graph has at least one.
    #[inline]
    pub fn relations(&self) -> &[Relation] {
        &self.relations
    }

    /// Iterates over the relation ids.
    pub fn relation_ids(&self) -> impl ExactSizeIterator<Item = RelationId> + Clone + use<> {
        (0..self.relations.len() as u32).map(RelationId)
    }

    /// Returns the settings with which the weights were computed, if they are [PPMI](crate::Graph::ppmi).
    pub fn ppmi(&self) -> Option<Ppmi> {
        self.ppmi
    }

    /// Returns the number of the graph's time units in one unit of its file, which for dates is a second, or `None` if
    /// its edges have no times. It is 1, or 1,000,000 if the order of the rows depends on fractions.
    pub fn time_scale(&self) -> Option<i64> {
        self.time_scale
    }

    pub(crate) fn record_times(&mut self, edges: &EdgeColumns) {
        self.time_scale = self.time_scale.or((!edges.times.is_empty()).then_some(1));
    }

    /// Returns whether any relation is a label [class](crate::Graph::with_classes).
    pub fn has_classes(&self) -> bool {
        self.relations.iter().any(|relation| relation.is_class)
    }

    /// Returns the relations under which pairs are scored: the classes if there are any, and otherwise the edge
    /// relations.
    pub fn predicted_relations(&self) -> impl Iterator<Item = RelationId> + Clone + '_ {
        let has_classes = self.has_classes();
        self.relation_ids().filter(move |id| self.relations[id.index()].is_class == has_classes)
    }

    /// Returns whether any [predicted relation](Self::predicted_relations) has a non-empty name.
    pub fn has_named_relations(&self) -> bool {
        self.predicted_relations().any(|id| !self.relation_name(id).is_empty())
    }

    /// Returns the name of `relation`.
    pub fn relation_name(&self, relation: RelationId) -> &str {
        &self.relations[relation.index()].name
    }

    /// Returns the [predicted relation](Self::predicted_relations) `name`.
    ///
    /// # Errors
    ///
    /// Returns an error with the most similar name if there is no such relation.
    pub fn relation(&self, name: &str) -> Result<RelationId, UnknownNameError> {
        self.predicted_relations().find(|&id| self.relation_name(id) == name).ok_or_else(|| {
            let kind = if self.has_classes() { "class" } else { "relation" };
            UnknownNameError::with_suggestion(kind, name, self.predicted_relations().map(|id| self.relation_name(id)))
        })
    }

    /// Returns whether `relation` is directed.
    #[inline]
    pub fn is_directed(&self, relation: RelationId) -> bool {
        self.relations[relation.index()].directed
    }

    /// Returns the index of `relation` as seen from the node at `endpoint`: `2 * relation` from a source, and one more
    /// from the target of a directed relation. It is below [`directed_relation_count`](Self::directed_relation_count).
    #[inline]
    pub fn directed_relation_index(&self, relation: RelationId, endpoint: Endpoint) -> usize {
        compute_directed_relation_index(relation, endpoint == Endpoint::Target && self.is_directed(relation))
    }

    /// Returns the size of a table that is indexed by [`directed_relation_index`](Self::directed_relation_index).
    pub fn directed_relation_count(&self) -> usize {
        2 * self.relations().len()
    }

    /// Returns whether any relation or class is directed.
    pub fn has_directed_relations(&self) -> bool {
        self.relations.iter().any(|relation| relation.directed)
    }

    /// Returns `pair` in canonical orientation: with the lower id first, unless its relation is directed.
    #[inline]
    pub fn canonical(&self, pair: Pair) -> Pair {
        if pair.source > pair.target && !self.is_directed(pair.relation) { pair.reversed() } else { pair }
    }

    /// Returns `pair` in the orientation that reads back unchanged: with separate ids, each node is in its own column.
    pub fn orient_by_columns(&self, pair: Pair) -> Pair {
        let is_swapped = self.column(pair.source) == Some(Endpoint::Target) && !self.is_directed(pair.relation);
        if is_swapped { pair.reversed() } else { pair }
    }

    /// Returns whether the nodes and the relation of `pair` are in this schema.
    #[inline]
    pub fn contains_ids(&self, pair: Pair) -> bool {
        pair.sorted_endpoints().1.index() < self.node_count() && pair.relation.index() < self.relations.len()
    }

    /// Returns the id types of the source column and the target column. Takes time linear in the node count.
    ///
    /// A node file or a later graph may add ids that the recorded type cannot represent. The result is then a wider
    /// numeric type, or text, so that every name converts to it and back.
    pub fn id_types(&self) -> [IdType; 2] {
        let get_id_type = |endpoint: Endpoint| {
            let recorded_type = self.id_types.unwrap_or_default()[endpoint as usize];
            let nodes =
                (0..self.node_count() as u32).map(NodeId).filter(|&node| self.column(node) != Some(endpoint.other()));
            let can_represent_names = |id_type: &IdType| {
                !id_type.is_number() || nodes.clone().all(|node| id_type.can_represent(self.name(node)))
            };
            [recorded_type, IdType::Int64, IdType::UInt64, IdType::Float64]
                .into_iter()
                .find(can_represent_names)
                .unwrap_or_default()
        };
        if self.separate_ids {
            [Endpoint::Source, Endpoint::Target].map(get_id_type)
        } else {
            [get_id_type(Endpoint::Source); 2]
        }
    }

    /// Records the id types. Text is not recorded, so a table of text gives the same model file in any input format.
    #[cfg(feature = "read")]
    pub(crate) fn set_id_types(&mut self, [source, target]: [IdType; 2]) {
        let id_types = match (source, target) {
            _ if self.separate_ids || source == target => [source, target],
            (IdType::Literal, _) | (_, IdType::Literal) => [IdType::Literal; 2],
            _ if source.is_number() && target.is_number() => [IdType::Int64; 2],
            _ => [IdType::Text; 2],
        };
        self.id_types = Some(id_types).filter(|id_types| *id_types != [IdType::Text; 2]);
    }

    /// Checks that a deserialized schema has the invariants that the builder guarantees.
    pub(crate) fn validate(&self) -> Result<()> {
        if self.relations.is_empty() {
            Err(Error::Inconsistent("the schema has no relation"))
        } else if self.time_scale.is_some_and(|scale| scale < 1) {
            Err(Error::Inconsistent("the time scale is not positive"))
        } else if self.node_types.iter().flatten().any(|id| id.index() >= self.type_count()) {
            Err(Error::Inconsistent("a node has a type id that is not in the schema"))
        } else if self.separate_ids && !self.keys.iter().all(|key| key.starts_with([SOURCE_PREFIX, TARGET_PREFIX])) {
            Err(Error::Inconsistent("a node key has no source or target column prefix"))
        } else {
            Ok(())
        }
    }
}
