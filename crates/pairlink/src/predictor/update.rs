//! Changes to a predictor's graph, without retraining.

use std::{collections::BTreeSet, sync::Arc};

use pairlink_core::{Error, Result, Run};
use pairlink_graph::{Edge, Endpoint, Graph, GraphBuilder, GraphChanges, NodeId, Pair, RelationId};

use crate::{Predictor, predictor::alignment::AlignedGraph};

/// The changes of [`Predictor::update`]. Removals apply first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Update<'a> {
    /// Further edges, events or dislikes, and their nodes with any attributes. They are matched by name, as in [`Predictor::on_graph`].
    pub added: Option<&'a Graph>,
    /// Edges to remove with all their events, and dislikes to remove.
    pub removed_edges: &'a [Pair],
    /// Nodes that lose their edges, and are no longer recommended. Their ids stay valid.
    pub removed_nodes: &'a [NodeId],
    /// See [`Predictor::on_graph_with`].
    pub text_model: Option<&'a str>,
}

/// Returns the edges and dislikes that `update` removes from `graph`, or an error for one that `graph` does not have.
fn list_removed_pairs(graph: &Graph, update: &Update) -> Result<Vec<Pair>> {
    let schema = graph.schema();
    if let Some(node) = update.removed_nodes.iter().find(|node| node.index() >= graph.node_count()) {
        return Err(Error::Data(format!("the node id {} is not in the predictor's graph", node.0)));
    }
    for &pair in update.removed_edges {
        if !schema.contains_ids(pair) {
            return Err(Error::Data(format!("the edge {pair:?} has an id that is not in the predictor's graph")));
        } else if !graph.contains(pair) && !graph.is_disliked(pair) {
            let [source, target] = [pair.source, pair.target].map(|node| schema.name(node));
            return Err(Error::Data(format!(
                "the edge from {source:?} to {target:?} cannot be removed, since the graph does not have it"
            )));
        }
    }
    let mut pairs = update.removed_edges.to_vec();
    for graph in [graph].into_iter().chain(graph.dislikes()) {
        for &node in update.removed_nodes {
            let edges = graph.neighbours(node).iter().flat_map(|&neighbour| graph.list_parallel_edges(node, neighbour));
            pairs.extend(edges.map(|edge| edge.pair));
        }
    }
    Ok(pairs)
}

/// Returns whether `graph` has an event of the pair of `row` after its time.
fn has_later_event(graph: &Graph, row: &Edge) -> bool {
    let schema = graph.schema();
    let Some(time) = row.time.filter(|_| schema.contains_ids(row.pair) && graph.contains(row.pair)) else {
        return false;
    };
    let later_events = graph.events().slice(time.saturating_add(1)..i64::MAX);
    later_events.iter().any(|event| schema.canonical(event.pair) == schema.canonical(row.pair))
}

impl Predictor {
    /// Returns a predictor with the same model on the changed graph, ready for queries. This predictor is unchanged, and can
    /// keep serving. Known nodes keep their ids.
    ///
    /// It scores as if the whole graph had been [replaced](Self::on_graph), unless the model
    /// [reuses its precomputed state](pairlink_core::Model::bind_changed), as `auto` does for a few changes to a large graph.
    /// [Saving](Self::save) always computes that state again.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Data`] if an edge or node to remove is not in the graph, [`Error::Unsupported`] if the weights
    /// are PPMI, and the errors of [`on_graph_with`](Self::on_graph_with).
    pub fn update(&self, update: &Update, run: &Run) -> Result<Self> {
        let graph = self.graph();
        if graph.schema().ppmi().is_some() {
            return Err(Error::Unsupported(
                "the model's weights are PPMI, which depends on all counts; apply it to the whole changed graph".into(),
            ));
        }
        let removed = &list_removed_pairs(graph, update)?;
        let AlignedGraph { nodes, mut rows, mut dislikes, .. } = match update.added {
            Some(added) => self.align_graph(added, update.text_model, run)?,
            None => AlignedGraph::default(),
        };
        // Further rows must not give weights or times to a graph that has none.
        for row in rows.iter_mut().chain(&mut dislikes).filter(|_| graph.edge_count() > 0) {
            row.weight = row.weight.filter(|_| graph.is_weighted());
            row.time = row.time.filter(|_| graph.has_timestamps());
        }
        for (rows, opposite_graph) in [(&mut rows, graph.dislikes()), (&mut dislikes, Some(graph))] {
            let is_superseded = |row: &Edge| opposite_graph.is_some_and(|graph| has_later_event(graph, row));
            rows.retain(|row| {
                !is_superseded(row)
                    || removed.iter().any(|&pair| graph.schema().canonical(pair) == graph.schema().canonical(row.pair))
            });
        }
        let changes = GraphChanges { nodes: nodes.as_ref(), removed, added: &rows, added_dislikes: &dislikes };
        let changed_graph = &run.install(|| graph.with_changes(&changes))?;

        let mut is_present = Vec::from_iter(changed_graph.nodes().map(|node| self.index.is_present(node)));
        update.removed_nodes.iter().for_each(|node| is_present[node.index()] = false);
        rows.iter().flat_map(|row| [row.pair.source, row.pair.target]).for_each(|node| is_present[node.index()] = true);
        let present_nodes = Vec::from_iter(changed_graph.nodes().filter(|node| is_present[node.index()]));
        let mut updated = self.with_graph(changed_graph, &present_nodes)?;

        let has_same_attributes = changed_graph.attributes() == graph.attributes();
        let earlier_model = if has_same_attributes { &self.model } else { &updated.model };
        updated.model = earlier_model.bind_changed(changed_graph, &changes.list_node_pairs(), run)?;
        if updated.model.is_incremental
            && let Some(index) = Arc::get_mut(&mut updated.index)
        {
            index.reuse_popular_targets(&self.index);
        }
        Ok(updated)
    }

    /// Returns a predictor whose graph has a further node, with edges under `relation` to `neighbours`, and that node.
    /// Its recommendations are those for a set of items that belongs to no node yet.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Setting`] if `neighbours` is empty, and the errors of [`update`](Self::update).
    pub fn with_new_node(&self, neighbours: &[NodeId], relation: RelationId, run: &Run) -> Result<(Self, NodeId)> {
        let graph = self.graph();
        let schema = graph.schema();
        let Some(&last_neighbour) = neighbours.iter().max() else {
            return Err(Error::setting("neighbours", "the list is empty"));
        };
        if !schema.contains_ids(Pair::new(last_neighbour, last_neighbour).with_relation(relation)) {
            return Err(Error::Data(format!(
                "the node id {} or the relation id {} is not in the predictor's graph",
                last_neighbour.0, relation.0
            )));
        }
        // The new node is the source, unless the neighbours can only be sources.
        let neighbour_type = schema.node_type(last_neighbour);
        let is_target = schema.column(last_neighbour) == Some(Endpoint::Source)
            || !graph.has_type_signature(None, relation, neighbour_type);
        let is_valid = |&neighbour: &NodeId| match is_target {
            true => graph.has_type_signature(schema.node_type(neighbour), relation, None),
            false => graph.has_type_signature(None, relation, schema.node_type(neighbour)),
        };
        if let Some(&neighbour) = neighbours.iter().find(|neighbour| !is_valid(neighbour)) {
            let [name, relation] = [schema.name(neighbour), schema.relation_name(relation)];
            return Err(Error::setting(
                "neighbours",
                format!("the type of {name:?} does not fit the relation {relation:?}, or the other neighbours"),
            ));
        }
        let mut name = String::from("(new)");
        while schema.node(&name).is_ok() {
            name.push('+');
        }
        let mut builder = GraphBuilder::from_schema(schema);
        let node = builder.add_node_at(&name, if is_target { Endpoint::Target } else { Endpoint::Source });
        let weight = graph.is_weighted().then(|| {
            graph.rows().filter_map(|row| row.weight).map(f64::from).sum::<f64>() / graph.rows().count() as f64
        });
        for &neighbour in BTreeSet::from_iter(neighbours) {
            let pair =
                if is_target { Pair::new(neighbour, node) } else { Pair::new(node, neighbour) }.with_relation(relation);
            builder.insert_edge(Edge {
                pair,
                weight: weight.map(|weight| weight as f32),
                time: graph.events().times().last().copied(),
            })?;
        }
        Ok((self.update(&Update { added: Some(&builder.build()), ..Update::default() }, run)?, node))
    }
}
