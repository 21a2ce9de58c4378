//! The reason why a request for recommendations has no results.

use pairlink_graph::{Endpoint, TypeId};

use crate::{Predictor, Request, Scope};

impl Predictor {
    /// Explains why [`recommend`](Self::recommend) returned nothing for `request`.
    pub fn explain_empty_result(&self, request: &Request) -> String {
        format!("no recommendations: {}", self.find_empty_result_cause(request))
    }

    fn find_empty_result_cause(&self, request: &Request) -> String {
        let graph = self.graph();
        let schema = graph.schema();
        let Request { source_type, target_type, .. } = *request;
        let relation = request.relation.or(self.relation());
        let is_type_valid = |source_type, target_type| {
            let mut relations =
                schema.predicted_relations().filter(|&id| relation.is_none_or(|relation| relation == id));
            relations.any(|id| self.index.positives.has_type_signature(source_type, id, target_type))
        };
        let format_type =
            |id: Option<TypeId>| id.map_or("any type".to_owned(), |id| format!("type {:?}", schema.type_name(id)));
        let relation_clause = relation.map(|id| format!(" under {:?}", schema.relation_name(id))).unwrap_or_default();
        let filter = format!("from {} to {}{relation_clause}", format_type(source_type), format_type(target_type));

        if request.count == 0 {
            return "the requested count is 0".to_owned();
        } else if !is_type_valid(source_type, target_type) {
            let hint = if is_type_valid(target_type, source_type) { "; the links run the other way" } else { "" };
            return format!("no known link goes {filter}{hint}");
        }
        if let Scope::Node(node) = request.scope {
            let name = schema.name(node);
            let node_type = schema.node_type(node);
            let matches_filter = |required: Option<TypeId>| required.is_none() || required == node_type;
            let can_be_source = matches_filter(source_type) && is_type_valid(node_type, target_type);
            let can_be_target = matches_filter(target_type) && is_type_valid(source_type, node_type);
            if !self.index.is_present(node) {
                return format!("the node {name:?} is not in the graph that the model was applied to");
            } else if !can_be_source && !can_be_target {
                return format!(
                    "the node {name:?}, of {}, cannot be an endpoint of a link {filter}",
                    format_type(node_type)
                );
            }
        } else if source_type.is_some()
            && graph
                .nodes()
                .all(|node| schema.node_type(node) != source_type || schema.column(node) == Some(Endpoint::Target))
        {
            return format!("no node of {} is in the source column", format_type(source_type));
        }
        "every candidate pair is already known or is excluded".to_owned()
    }
}
