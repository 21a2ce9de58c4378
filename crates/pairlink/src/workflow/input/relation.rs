//! Resolving the predicted relation, and warning about relations that are redundant with it.

use pairlink_core::Result;
use pairlink_eval::{RedundantRelation, SplitOptions};
use pairlink_graph::{Graph, LabelledPairs, Pair, RelationId, Schema};

use crate::{Predictor, format, workflow::NoteSink};

/// Returns `options` with the relation named `relation`, and warns about each [`RedundantRelation`], whose edges the
/// split removes together with the held-out edges.
///
/// # Errors
///
/// Returns an error if `graph` has no relation of that name.
pub fn resolve_split_options(
    graph: &Graph,
    relation: Option<&str>,
    options: SplitOptions,
    notes: &dyn NoteSink,
) -> Result<SplitOptions> {
    let relation = resolve_relation(graph.schema(), relation)?;
    log_redundant_relations(graph, relation, None, notes);
    Ok(SplitOptions { relation, ..options })
}

pub(crate) fn resolve_relation(schema: &Schema, name: Option<&str>) -> Result<Option<RelationId>> {
    Ok(name.map(|name| schema.relation(name)).transpose()?)
}

/// Warns about the relations that are redundant with `predicted`.
///
/// Without `valid`, a hold-out removes their edges, and each relation gets a warning that states this. With `valid`,
/// no edge is removed, and a relation gets a warning only if it joins the nodes of a validation link.
pub(crate) fn log_redundant_relations(
    graph: &Graph,
    predicted: Option<RelationId>,
    valid: Option<&LabelledPairs>,
    notes: &dyn NoteSink,
) {
    let schema = graph.schema();
    let Some(predicted) = predicted.filter(|_| !schema.has_classes()) else { return };
    let validation_links =
        valid.map(|valid| Vec::from_iter(valid.positives().filter(|link| link.relation == predicted)));
    let predicted_name = schema.relation_name(predicted);
    for redundant in RedundantRelation::find_all(graph, predicted) {
        let name = schema.relation_name(redundant.relation);
        let description = format!("{name:?} is an inverse or duplicate of {predicted_name:?}");
        let Some(links) = &validation_links else {
            notes.log_warning(format!(
                "{description}, which joins the nodes of {} of its edges; a hold-out removes their edges together",
                format::format_percent(redundant.overlap_fraction)
            ));
            continue;
        };
        let is_revealed = |link: &&Pair| redundant.get_parallel_pairs(**link).iter().any(|&pair| graph.contains(pair));
        let revealed_count = links.iter().filter(is_revealed).count();
        if revealed_count > 0 {
            notes.log_warning(format!(
                "{description}, and joins the nodes of {revealed_count} of the {} validation links; its edges reveal \
                 those links, so the probabilities hold only for pairs that have such an edge too",
                links.len()
            ));
        }
    }
}

/// Returns an arbitrary class or relation under which to read pairs that are classified afterwards, if `predictor` has
/// several and `selected_class` is `None`.
pub(crate) fn select_placeholder_class<'a>(predictor: &'a Predictor, selected_class: Option<&str>) -> Option<&'a str> {
    let schema = predictor.graph().schema();
    let classes = predictor.classes();
    (selected_class.is_none() && classes.len() > 1).then(|| schema.relation_name(classes[0]))
}
