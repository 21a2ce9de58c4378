//! Matches the nodes, relations and times of another graph to those of a predictor.

use std::collections::BTreeMap;

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{
    Edge, Endpoint, Graph, GraphBuilder, Hint, NodeId, Pair, Ppmi, RelationId, Schema, TypeId, UnknownNameError,
    message,
};

use crate::{Predictor, registry, text_vectors::update_text_vectors};

/// Another graph, in the ids of a predictor.
#[derive(Default)]
pub(super) struct AlignedGraph {
    /// A graph without edges that has the predictor's nodes and then the new ones, or `None` if no node is new or changed.
    pub nodes: Option<Graph>,
    /// The id of each node of the other graph.
    pub node_ids: Vec<NodeId>,
    pub rows: Vec<Edge>,
    pub dislikes: Vec<Edge>,
}

impl Predictor {
    /// Returns `other` in this predictor's ids, or the errors of [`on_graph_with`](Self::on_graph_with).
    pub(super) fn align_graph(&self, other: &Graph, text_model: Option<&str>, run: &Run) -> Result<AlignedGraph> {
        let graph = self.graph();
        validate_read_options(graph, other)?;
        if self.has_event_model() && !other.has_timestamps() && other.edge_count() > 0 {
            return Err(Error::InvalidOptions(message![
                "the model's graph has times, and this one has none; name their column with ",
                Hint::TIME,
                ", or train with ",
                Hint::NO_TIME
            ]));
        }
        let node_ids = self.match_nodes(other)?;
        let relation_ids = match_relations(graph.schema(), other.schema())?;
        let graphs = [other].into_iter().chain(other.dislikes());
        let latest_time = graphs.filter_map(|graph| graph.events().get_time_bounds()).map(|[_, last]| last).max();
        let create_converter = |time| graph.create_time_converter(time, other.schema().time_scale().unwrap_or(1));
        let converter = latest_time.map(create_converter).transpose().map_err(Error::InvalidOptions)?;
        let convert_row = |Edge { pair, weight, time }| Edge {
            pair: Pair::new(node_ids[pair.source.index()], node_ids[pair.target.index()])
                .with_relation(relation_ids[pair.relation.index()]),
            weight,
            time: time.map(|time| converter.as_ref().map_or(time, |convert| convert(time))),
        };
        let rows = Vec::from_iter(other.rows().map(&convert_row));
        let dislikes = Vec::from_iter(other.dislikes().into_iter().flat_map(Graph::rows).map(&convert_row));

        let mut aligned = AlignedGraph { nodes: None, node_ids, rows, dislikes };
        if text_model.is_some() || changes_nodes(graph, other, &aligned.node_ids) {
            aligned.nodes = Some(update_text_vectors(extend_nodes(graph, other, &aligned)?, graph, text_model, run)?);
        }
        let schema = aligned.nodes.as_ref().unwrap_or(graph).schema();
        aligned.rows.iter().try_for_each(|row| validate_signature(graph, schema, row.pair))?;
        Ok(aligned)
    }

    /// Returns the id of each node of `other`. New nodes follow the known ones.
    fn match_nodes(&self, other: &Graph) -> Result<Vec<NodeId>> {
        let [schema, other_schema] = [self.graph().schema(), other.schema()];
        let mut new_ids = (schema.node_count() as u32..).map(NodeId);
        let match_node = |node| {
            let name = other_schema.name(node);
            let known_id = schema.find_node(name, other_schema.column(node).unwrap_or(Endpoint::Source));
            known_id.or_else(|| new_ids.next().filter(|_| self.method.scores_new_nodes())).ok_or_else(|| {
                Error::Unsupported(format!(
                    "{} cannot score nodes that it was not trained on, such as {name:?}; train again, or use {}, which can",
                    self.method.name(),
                    registry::default_method().name()
                ))
            })
        };
        other.nodes().map(match_node).collect()
    }
}

/// Returns whether `other`, whose nodes have `node_ids` in `graph`, may give it a node, name, type or attribute.
fn changes_nodes(graph: &Graph, other: &Graph, node_ids: &[NodeId]) -> bool {
    let is_changed = |(other_node, &node): (NodeId, &NodeId)| {
        node.index() >= graph.node_count()
            || graph.schema().node_type(node).is_none() && other.schema().node_type(other_node).is_some()
    };
    !other.attributes().is_empty() || other.schema().has_display_names() || other.nodes().zip(node_ids).any(is_changed)
}

/// Returns the nodes of `graph` without edges, with the new nodes, names, types and attributes of `other`.
fn extend_nodes(graph: &Graph, other: &Graph, aligned: &AlignedGraph) -> Result<Graph> {
    let [schema, other_schema] = [graph.schema(), other.schema()];
    let node_ids = &aligned.node_ids;
    let type_ids = match_types(schema, other, node_ids);
    let mut builder = GraphBuilder::from_schema(schema);
    for other_node in other.nodes() {
        let endpoint = other_schema.column(other_node).unwrap_or(Endpoint::Source);
        let node = builder.add_node_at(other_schema.name(other_node), endpoint);
        if let Some(name) = other_schema.display_name(other_node) {
            builder.set_display_name(node, name);
        }
        if builder.schema().node_type(node).is_none()
            && let Some(&type_id) = other_schema.node_type(other_node).and_then(|id| type_ids.get(&id))
        {
            builder.set_type(node, schema.type_name(type_id));
        }
    }
    aligned.rows.iter().chain(&aligned.dislikes).for_each(|row| infer_new_node_type(&mut builder, graph, row.pair));
    let new_nodes = node_ids.iter().copied().filter(|node| node.index() >= schema.node_count());
    Ok(builder.build().with_updated_attributes(other.attributes(), node_ids)?.with_types_from_attributes(new_nodes))
}

/// Rejects `pair` if no edge of its relation in `graph` joins the types that its nodes have in `schema`.
fn validate_signature(graph: &Graph, schema: &Schema, pair: Pair) -> Result<()> {
    if let [Some(source_type), Some(target_type)] = [pair.source, pair.target].map(|node| schema.node_type(node))
        && pair.source != pair.target
        && !graph.signatures(pair.relation).is_empty()
        && !graph.has_type_signature(Some(source_type), pair.relation, Some(target_type))
    {
        let [source, target] = [pair.source, pair.target].map(|node| schema.name(node));
        let [source_type, target_type] = [source_type, target_type].map(|id| schema.type_name(id));
        return Err(Error::Data(format!(
            "the edge from {source:?} to {target:?} joins the types {source_type:?} and {target_type:?}, which no \
             training edge of its relation does; remove it, or train again"
        )));
    }
    Ok(())
}

/// Gives a node of `pair` that is new and has no type the only type that the other node can be linked to in `graph`.
fn infer_new_node_type(builder: &mut GraphBuilder, graph: &Graph, pair: Pair) {
    for endpoint in [Endpoint::Source, Endpoint::Target] {
        let [node, other] = [endpoint, endpoint.other()].map(|endpoint| pair.node(endpoint));
        let other_type = builder.schema().node_type(other);
        if node.index() < graph.node_count() || builder.schema().node_type(node).is_some() {
            continue;
        }
        let signatures = graph
            .signatures(pair.relation)
            .iter()
            .map(|&(source, target)| if endpoint == Endpoint::Source { (source, target) } else { (target, source) });
        if let [Some(id)] = Vec::from_iter(
            signatures
                .filter(|signature| other_type.is_none() || signature.1 == other_type)
                .map(|signature| signature.0),
        )[..]
        {
            builder.set_type(node, graph.schema().type_name(id));
        }
    }
}

/// Rejects a `later_graph` whose bipartite setting, weights or PPMI transform are incompatible with `graph`.
fn validate_read_options(graph: &Graph, later_graph: &Graph) -> Result<()> {
    let schema = graph.schema();
    let later_schema = later_graph.schema();
    if schema.has_separate_ids() != later_schema.has_separate_ids() {
        let preposition = if schema.has_separate_ids() { "with" } else { "without" };
        return Err(Error::InvalidOptions(message![
            format!("the model's graph was read {preposition} "),
            Hint::BIPARTITE,
            ", and this one must be too"
        ]));
    }
    let list_column_types = |graph: &Graph| {
        let schema = graph.schema();
        [Endpoint::Source, Endpoint::Target].map(|endpoint| {
            let node = graph.nodes().find(|&node| schema.column(node) == Some(endpoint))?;
            Some(schema.type_name(schema.node_type(node)?).to_lowercase())
        })
    };
    if schema.has_separate_ids()
        && let [Some(source), Some(target)] = list_column_types(graph)
        && source != target
        && list_column_types(later_graph) == [Some(target.clone()), Some(source.clone())]
    {
        return Err(Error::InvalidOptions(message![
            format!(
                "the model's sources are {source:?} and its targets {target:?}, and these columns are swapped; name them with "
            ),
            Hint::SOURCE,
            " and ",
            Hint::TARGET
        ]));
    }
    if graph.is_weighted() && !later_graph.is_weighted() && later_graph.edge_count() > 0 {
        return Err(Error::InvalidOptions(message![
            "the model's graph has weights, and this one has none; name their column with ",
            Hint::WEIGHT,
            ", or train with ",
            Hint::NO_WEIGHT
        ]));
    }
    if let Some(Ppmi { min, subsample }) = schema.ppmi().filter(|_| later_schema.ppmi().is_none()) {
        return Err(Error::InvalidOptions(message![
            "the model's graph was read with ",
            Hint::PPMI.with_number(min),
            " and ",
            Hint::SUBSAMPLE.with_number(subsample),
            ", and this one must be too"
        ]));
    }
    Ok(())
}

/// Returns, for each relation of `later_schema`, the id of the relation of `schema` with the same name.
fn match_relations(schema: &Schema, later_schema: &Schema) -> Result<Vec<RelationId>> {
    let mut relation_ids = Vec::new();
    for relation in later_schema.relations() {
        let candidates =
            schema.relation_ids().filter(|id| schema.relations()[id.index()].is_class == relation.is_class);
        let Some(id) = candidates.clone().find(|&id| schema.relation_name(id) == relation.name) else {
            if relation.name.is_empty() {
                return Err(Error::InvalidOptions(message![
                    "the model's edges have relations, and these have none; name their column with ",
                    Hint::RELATION_COLUMN
                ]));
            }
            let names = candidates.map(|id| schema.relation_name(id));
            return Err(UnknownNameError::with_suggestion("relation", &relation.name, names).into());
        };
        if schema.is_directed(id) && !relation.directed {
            return Err(Error::InvalidOptions(message![
                "the model's graph is directed, and this one is not; read it with ",
                Hint::DIRECTED
            ]));
        }
        relation_ids.push(id);
    }
    Ok(relation_ids)
}

/// Maps each node type of `later_graph` to a type of `schema`, by a majority vote of their common nodes. Names cannot be
/// used, because the two types of an inferred bipartition may be swapped.
fn match_types(schema: &Schema, later_graph: &Graph, node_ids: &[NodeId]) -> BTreeMap<TypeId, TypeId> {
    let mut votes = BTreeMap::<_, usize>::new();
    for node in later_graph.nodes() {
        if let Some(type_pair) = later_graph.schema().node_type(node).zip(schema.node_type(node_ids[node.index()])) {
            *votes.entry(type_pair).or_default() += 1;
        }
    }
    let mut votes = Vec::from_iter(votes);
    votes.sort_by_key(|&(_, count)| count);
    votes.into_iter().map(|(type_pair, _)| type_pair).collect()
}
