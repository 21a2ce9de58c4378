//! Changing a predictor's graph from files, frames and names.

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{
    self as graph, Endpoint, Graph, Hint, NodeId, Schema, message,
    read::{Direction, LoadedGraph, ReadErrorKind, ReadOptions, Source},
};
use rustc_hash::FxHashSet;

use crate::{
    Predictor, Update,
    format::format_count,
    hints,
    predictor::resolve_node,
    workflow::{
        NoteSink,
        input::{GraphSource, LaterGraphSource, PairSource},
    },
};

/// The changes to a graph, by name.
#[derive(Clone, Debug, Default)]
pub struct UpdateArgs<'a> {
    /// The edges and nodes to add. Its `edges` are only the new ones, and have the direction and ids of the model's.
    pub added: LaterGraphSource<'a>,
    /// The edges to remove.
    pub removed_edges: Option<Source<'a>>,
    /// The names of the nodes to remove.
    pub removed_nodes: Vec<String>,
}

impl UpdateArgs<'_> {
    /// Returns `predictor` with these changes, and logs the size of its graph.
    ///
    /// # Errors
    ///
    /// Returns an error if an input cannot be read or has an unknown name, and the errors of [`Predictor::update`].
    pub fn apply(&self, predictor: &Predictor, run: &Run, notes: &dyn NoteSink) -> Result<Predictor> {
        let LaterGraphSource { edges, nodes, node_vectors, text_model, ref options } = self.added;
        // The nodes come first, so that the edges are checked against their types.
        let with_nodes = LaterGraphSource { edges: None, nodes, node_vectors, text_model, options: options.clone() }
            .apply(predictor, run, notes)?;
        let predictor = with_nodes.as_ref().unwrap_or(predictor);
        let schema = predictor.graph().schema();
        let read_added_edges = |edges| {
            let options = ReadOptions {
                direction: if schema.has_directed_relations() {
                    Direction::Directed
                } else {
                    options.direction.clone()
                },
                bipartite: schema.has_separate_ids(),
                shared_ids: !schema.has_separate_ids(),
                infer_sides: false,
                nodes: None,
                further_nodes: Vec::new(),
                relation_names: None,
                attributes: Some(Vec::new()),
                attribute_types: Vec::new(),
                expected_ratings: schema.rating_scale().cloned(),
                ..options.clone()
            };
            match (GraphSource { edges, nodes: None, node_vectors: None, options }).read(run, notes) {
                Err(Error::Graph(graph::Error::Read(error))) if matches!(error.kind, ReadErrorKind::Empty(_)) => {
                    notes.log_warning("there are no edges to add");
                    Ok(None)
                }
                loaded => validate_first_row(schema, loaded?).map(Some),
            }
        };
        let added = edges.map(read_added_edges).transpose()?.flatten();
        let new_names = Vec::from_iter(added.iter().flat_map(|added| {
            let is_new = |&node: &_| {
                schema
                    .find_node(added.schema().name(node), added.schema().column(node).unwrap_or(Endpoint::Source))
                    .is_none()
            };
            added.nodes().filter(is_new).map(|node| added.schema().name(node))
        }));
        log_new_nodes(schema, &new_names, notes)?;
        let read_removed_edges = |pairs| {
            let options = match edges {
                Some(_) => ReadOptions { encoding: options.encoding.clone(), ..ReadOptions::default() },
                None => options.clone(),
            };
            PairSource { pairs, relation: None, options }
                .without_ratings()
                .read(predictor, notes)
                .map(|loaded| Vec::from_iter(loaded.positives()))
        };
        let removed_edges = &self.removed_edges.map(read_removed_edges).transpose()?.unwrap_or_default();
        let resolve_removed_node = |name: &String| match [Endpoint::Source, Endpoint::Target]
            .map(|endpoint| schema.find_node(name, endpoint))
        {
            [Some(source), Some(target)] if source != target => {
                Err(Error::Data(format!("both columns have the id {name:?}; remove its edges instead")))
            }
            _ => resolve_node(schema, name, None),
        };
        let removed_nodes = &self.removed_nodes.iter().map(resolve_removed_node).collect::<Result<Vec<_>>>()?;
        let updated =
            predictor.update(&Update { added: added.as_ref(), removed_edges, removed_nodes, text_model }, run)?;
        let [old_count, new_count] = [predictor, &updated].map(|predictor| predictor.graph().edge_count());
        notes.log_info(format!("the graph had {old_count} edges, and now has {new_count}"));
        Ok(updated)
    }
}

/// Returns the graph of `loaded`, unless its first row may be a header: two words that are not nodes of `schema`, and occur
/// nowhere else.
fn validate_first_row(schema: &Schema, loaded: LoadedGraph) -> Result<Graph> {
    let graph = loaded.graph;
    let names = Vec::from_iter(graph.nodes().take(2).map(|node| graph.schema().name(node)));
    let is_new_word = |name: &&str| schema.node(*name).is_err() && !name.contains(char::is_numeric);
    if loaded.is_first_row_assumed_edge
        && names.iter().all(is_new_word)
        && graph.nodes().take(2).all(|node| graph.degree(node) == 1)
    {
        return Err(Error::InvalidOptions(message![
            format!("the first row has the unknown nodes {names:?}, and may be a header; use "),
            Hint::HEADER,
            " or ",
            Hint::NO_HEADER
        ]));
    }
    Ok(graph)
}

/// Logs the first of the `new_names` of nodes. Returns an error if one is the display name of a node of `schema`.
fn log_new_nodes(schema: &Schema, new_names: &[&str], notes: &dyn NoteSink) -> Result<()> {
    const MAX_LISTED_NAMES: usize = 3;
    let name_set = FxHashSet::from_iter(new_names.iter().copied());
    let mut nodes = (0..schema.node_count() as u32).map(NodeId).take_while(|_| !new_names.is_empty());
    if let Some(node) = nodes.find(|&node| schema.display_name(node).is_some_and(|name| name_set.contains(name))) {
        let [label, id] = [schema.get_node_label(node), schema.name(node)];
        return Err(Error::Data(format!(
            "{label:?} is the display name of the node {id:?}; the edges to add must have ids"
        )));
    } else if !new_names.is_empty() {
        let examples = &new_names[..new_names.len().min(MAX_LISTED_NAMES)];
        notes.log_warning(format!(
            "the added edges have {}, such as {examples:?}",
            format_count(new_names.len(), "new node")
        ));
    }
    Ok(())
}

/// Returns `predictor` with a [new node](Predictor::with_new_node) that is linked to the nodes named `neighbours`, and the
/// name of that node. With separate ids, the neighbours are targets.
///
/// # Errors
///
/// Returns an error if a name is unknown, if `relation` is needed and missing, and the errors of [`Predictor::with_new_node`].
pub fn add_query_node(
    predictor: &Predictor,
    neighbours: &[String],
    relation: Option<&str>,
    run: &Run,
) -> Result<(Predictor, String)> {
    let schema = predictor.graph().schema();
    let relation = match (relation, &predictor.classes()[..]) {
        _ if schema.has_classes() => {
            return Err(Error::Unsupported("a model of labels cannot recommend for a set of neighbours".into()));
        }
        (Some(name), _) => schema.relation(name)?,
        (None, &[relation]) => relation,
        (None, _) => {
            return Err(Error::InvalidOptions(message![
                "the graph has several relations, so the neighbours need ",
                hints::RELATION
            ]));
        }
    };
    let nodes =
        neighbours.iter().map(|name| resolve_node(schema, name, Some(Endpoint::Target))).collect::<Result<Vec<_>>>()?;
    let (predictor, node) = predictor.with_new_node(&nodes, relation, run)?;
    let name = predictor.graph().schema().name(node).to_owned();
    Ok((predictor, name))
}
