//! Node types: the primary one of several labels, and ids that are unique only within a type.

use std::collections::HashMap;

use super::{
    ReadErrorKind, column_names,
    error::{ParseResult, quote_cell},
};
use crate::{Endpoint, GraphBuilder, Hint, Message, NodeId, TypeId, interner::Interner, message};

/// Returns the node type that `cell` gives in the column `column_name`. The label columns of Neo4j, Neptune and TinkerPop
/// list several, as `Person;Actor`, `:Person:Actor` or `Person::Actor`, of which the first is the type.
pub(super) fn select_primary_type<'c>(column_name: &str, cell: &'c str) -> &'c str {
    let separators: &[char] = match cell.contains([';', ':']).then(|| column_names::normalise(column_name)).as_deref() {
        Some("~label" | "labels") if cell.starts_with(':') => &[':'],
        Some("~label" | "labels") => &[';'],
        Some("labelv") => return cell.split("::").next().unwrap_or(cell),
        _ => return cell,
    };
    cell.split(separators).map(str::trim).find(|label| !label.is_empty()).unwrap_or(cell)
}

/// Returns the name of a node whose `id` is unique only within its type.
pub(super) fn qualify_id(type_name: &str, id: &str) -> String {
    format!("{type_name}:{id}")
}

/// Keeps nodes apart that have one id and different types, such as drug 1 and gene 1.
#[derive(Default)]
pub(super) struct TypedIds {
    /// The type of the first node with each id, indexed by that node.
    first_types: Vec<Option<TypeId>>,
    /// The further nodes, by the first node with their id and by their type. They have temporary names.
    homonyms: HashMap<(NodeId, TypeId), NodeId>,
}

impl TypedIds {
    /// Returns the node of type `type_name` that has the id of `node`, and adds it if it is new.
    pub fn resolve_node(
        &mut self,
        builder: &mut GraphBuilder,
        node: NodeId,
        type_name: &str,
        endpoint: Endpoint,
    ) -> NodeId {
        let type_id = TypeId(builder.schema.type_names.insert(type_name));
        self.first_types.resize(self.first_types.len().max(node.index() + 1), None);
        if *self.first_types[node.index()].get_or_insert(type_id) == type_id {
            return node;
        }
        let temporary_name = || format!("\0{} {}", node.0, type_id.0);
        *self.homonyms.entry((node, type_id)).or_insert_with(|| builder.add_node_at(temporary_name(), endpoint))
    }

    /// Gives the nodes their final names if any id has two types, and then returns a note. If each column has one type,
    /// the columns get separate ids. Otherwise every name is [qualified](qualify_id).
    pub fn finish(self, builder: &mut GraphBuilder) -> ParseResult<Option<Message>> {
        let Some((&(example, _), _)) = self.homonyms.iter().min_by_key(|&(_, &node)| node) else { return Ok(None) };
        let first_nodes: HashMap<NodeId, NodeId> =
            self.homonyms.iter().map(|(&(first, _), &node)| (node, first)).collect();
        let old_schema = builder.schema.clone();
        let get_type = |&id: &u32| old_schema.node_type(NodeId(id));
        let has_type_per_column = !old_schema.has_separate_ids()
            && old_schema.type_count() == 2
            && builder.edges.sources.iter().all(|id| get_type(id) == Some(TypeId(0)))
            && builder.edges.targets.iter().all(|id| get_type(id) == Some(TypeId(1)));
        builder.schema.separate_ids |= has_type_per_column;
        builder.schema.keys = Interner::default();
        let mut example_name = String::new();
        for node in (0..old_schema.node_count() as u32).map(NodeId) {
            let id = old_schema.name(first_nodes.get(&node).copied().unwrap_or(node));
            let (name, endpoint) = match old_schema.node_type(node) {
                Some(TypeId(1)) if has_type_per_column => (id.to_owned(), Some(Endpoint::Target)),
                Some(type_id) if !has_type_per_column => {
                    (qualify_id(old_schema.type_name(type_id), id), old_schema.column(node))
                }
                _ => (id.to_owned(), old_schema.column(node)),
            };
            let key = builder.schema.key(&name, endpoint.unwrap_or(Endpoint::Source));
            if builder.schema.keys.insert(&key) != node.0 {
                let message = format!("two nodes would be named {}; give every node a unique id", quote_cell(&name));
                return Err(ReadErrorKind::ambiguous(message).into());
            } else if node == example {
                example_name = quote_cell(&name);
            }
        }
        let consequence = if has_type_per_column {
            "the columns have separate ids".to_owned()
        } else {
            format!("nodes are named by type and id, such as {example_name}")
        };
        Ok(Some(message![
            format!("the id {} occurs with several types, so {consequence}; ", quote_cell(old_schema.name(example))),
            Hint::SHARED_IDS,
            " reads each id as one node"
        ]))
    }
}
