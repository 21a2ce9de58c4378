//! The arguments of a recommendation, by name.

use pairlink_core::{Error, Result};
use pairlink_graph::{Endpoint, Schema, message};

use super::relation::resolve_relation;
use crate::{DEFAULT_LIST_LENGTH, Request, Scope, hints, predictor::resolve_node};

/// A [`Request`] with names in place of ids.
#[derive(Clone, Debug, Default)]
pub struct RecommendArgs {
    /// The number of recommendations overall, or for each of `nodes`.
    pub top: Option<usize>,
    /// The number of recommendations for each node.
    pub per_node: Option<usize>,
    /// Restricts the result to the pairs of each of these nodes in turn. A name is an id, or a unique display name.
    pub nodes: Vec<String>,
    /// The names of [`Request::allowed_sources`].
    pub sources: Option<Vec<String>>,
    /// The names of [`Request::allowed_targets`].
    pub targets: Option<Vec<String>>,
    /// See [`Request::as_target`].
    pub as_target: bool,
    /// See [`Request::excludes_reverses`].
    pub excludes_reverses: bool,
    /// Restricts the result to this relation.
    pub relation: Option<String>,
    /// Restricts the sources to this node type.
    pub source_type: Option<String>,
    /// Restricts the targets to this node type.
    pub target_type: Option<String>,
    /// See [`Request::exhaustive`].
    pub exhaustive: bool,
    /// See [`Request::repeats`].
    pub repeats: bool,
}

impl RecommendArgs {
    /// Resolves the names in `schema`. The request excludes no pairs.
    ///
    /// # Errors
    ///
    /// Returns an error if both `top` and `per_node` are set, or if a name is unknown.
    pub fn to_request(&self, schema: &Schema) -> Result<Request> {
        if self.top.is_some() && self.per_node.is_some() {
            return Err(Error::InvalidOptions(message!["give either ", hints::TOP, " or ", hints::PER_NODE]));
        }
        let resolve_type = |name: &Option<String>| name.as_ref().map(|name| schema.type_id(name)).transpose();
        if self.as_target && self.nodes.is_empty() && self.per_node.is_none() {
            return Err(Error::InvalidOptions(message![hints::AS_TARGET, " needs a node, or ", hints::PER_NODE]));
        }
        let resolve_nodes = |names: &Vec<String>, endpoint| {
            names.iter().map(|name| resolve_node(schema, name, endpoint)).collect::<Result<Vec<_>>>()
        };
        let nodes = resolve_nodes(&self.nodes, self.as_target.then_some(Endpoint::Target))?;
        Ok(Request {
            scope: match (&nodes[..], self.per_node) {
                (&[node], _) => Scope::Node(node),
                ([_, ..], _) => Scope::Nodes,
                ([], Some(_)) => Scope::PerNode,
                ([], None) => Scope::Top,
            },
            sources: Some(nodes).filter(|nodes| nodes.len() > 1),
            allowed_sources: self
                .sources
                .as_ref()
                .map(|names| resolve_nodes(names, Some(Endpoint::Source)))
                .transpose()?,
            allowed_targets: self
                .targets
                .as_ref()
                .map(|names| resolve_nodes(names, Some(Endpoint::Target)))
                .transpose()?,
            as_target: self.as_target,
            excludes_reverses: self.excludes_reverses,
            relation: resolve_relation(schema, self.relation.as_deref())?,
            source_type: resolve_type(&self.source_type)?,
            target_type: resolve_type(&self.target_type)?,
            exhaustive: self.exhaustive,
            repeats: self.repeats,
            ..Request::top(self.per_node.or(self.top).unwrap_or(DEFAULT_LIST_LENGTH))
        })
    }
}
