//! Explains the score of a pair, and resolves the ids in the model's explanation to names.

use pairlink_core::{Evidence, Explanation, Factor, Result, Run, Witness};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_heuristics::shared_neighbours;

use crate::{
    EvidenceKind, FeatureAttribution, NamedEvidence, NamedNode, PairExplanation, Predictor, Scored,
    predictor::sentences::describe_path,
};

impl Predictor {
    /// Returns the score of `pair` with the evidence for it.
    ///
    /// # Errors
    ///
    /// Returns an error if `pair` has an id that is not in the [graph](Self::graph) or a relation that the model does
    /// not predict, if the model fails, or if `run` is cancelled.
    pub fn explain(&self, pair: Pair, run: &Run) -> Result<PairExplanation> {
        self.validate_pair(pair)?;
        let graph = self.graph();
        let schema = graph.schema();
        let (explanation, associations) = if self.index.positives.is_type_valid(pair) {
            let silent_run = &run.without_progress();
            (
                run.install(|| self.model.get_scorer(run)?.explain(pair, silent_run))?,
                run.install(|| self.compute_associations(pair, silent_run))?,
            )
        } else {
            (Explanation::new(Scored::IMPOSSIBLE, []), None)
        };
        let evidence = explanation.evidence.into_iter().filter_map(|evidence| resolve_names(graph, pair, evidence));
        let convert_factor = |factor: Factor| FeatureAttribution { name: factor.name, effect: factor.effect };
        let factors = explanation.factors.into_iter().map(convert_factor);
        Ok(PairExplanation {
            pair,
            source: NamedNode::new(graph, pair.source),
            target: NamedNode::new(graph, pair.target),
            relation: schema.has_named_relations().then(|| schema.relation_name(pair.relation).to_owned()),
            score: explanation.score,
            probability: self.calibrate_score(pair, explanation.score).probability,
            impossible_reason: explain_impossible_pair(&self.index.positives, pair),
            is_edge: graph.contains(pair),
            is_disliked: graph.is_disliked(pair),
            is_validation_link: self.validation_links.as_ref().is_some_and(|links| links.contains(pair)),
            label: self.index.known_label(pair).filter(|_| schema.has_classes()),
            shared_neighbours: shared_neighbours(graph, pair.source, pair.target).count(),
            evidence: evidence.collect(),
            factors: factors.collect(),
            attribute_reason: explanation.attribute_reason.map(convert_factor),
            time_reason: explanation.time_reason.map(convert_factor),
            is_cold_start: self.get_cold_start_calibration(pair).is_some(),
            associations,
        })
    }
}

/// Returns `evidence` for `pair` with names, or `None` for a variant from a later version of `pairlink-core`.
fn resolve_names(graph: &Graph, pair: Pair, evidence: Evidence) -> Option<NamedEvidence> {
    let (kind, nodes) = match evidence.witness {
        Witness::Path(nodes) if nodes.is_empty() => (EvidenceKind::DirectEdge, nodes),
        Witness::Path(nodes) if nodes.len() == 1 => (EvidenceKind::SharedNeighbour, nodes),
        Witness::Path(nodes) => (EvidenceKind::Path, nodes),
        Witness::Alike(first, second) => (EvidenceKind::SimilarNodes, vec![first, second]),
        _ => return None,
    };
    let has_named_edges =
        graph.schema().relations().iter().any(|relation| !relation.is_class && !relation.name.is_empty());
    let edges = if has_named_edges && kind != EvidenceKind::SimilarNodes {
        let path = [&[pair.source], &nodes[..], &[pair.target]].concat();
        path.array_windows().map(|&[source, target]| format_edges(graph, source, target)).collect()
    } else {
        Vec::new()
    };
    let sentence = (kind != EvidenceKind::SimilarNodes).then(|| describe_path(graph, pair, &nodes)).flatten();
    let nodes = nodes.into_iter().map(|node| NamedNode::new(graph, node)).collect();
    Some(NamedEvidence { kind, nodes, edges, sentence, strength: evidence.strength })
}

/// Formats the edges between `source` and `target` as arrows, such as `-treats->|<-causes-`.
fn format_edges(graph: &Graph, source: NodeId, target: NodeId) -> String {
    let arrows = graph.incident_edges(source).iter().filter(|edge| edge.neighbour == target).map(|edge| {
        let relation = &graph.schema().relations()[edge.relation.index()];
        match (relation.directed, edge.is_incoming) {
            (false, _) => format!("-{}-", relation.name),
            (true, false) => format!("-{}->", relation.name),
            (true, true) => format!("<-{}-", relation.name),
        }
    });
    Vec::from_iter(arrows).join("|")
}

/// Returns the reason why `pair` cannot be a link, given the `known_links`, or `None` if it can be one.
fn explain_impossible_pair(known_links: &Graph, pair: Pair) -> Option<String> {
    if known_links.is_type_valid(pair) {
        return None;
    } else if pair.source == pair.target {
        return Some("a node is never linked to itself".to_owned());
    }
    let schema = known_links.schema();
    let [source_type, target_type] = [pair.source, pair.target].map(|node| {
        schema.node_type(node).map_or("any type".to_owned(), |id| format!("type {:?}", schema.type_name(id)))
    });
    let subject = match schema.relation_name(pair.relation) {
        "" => "the relation".to_owned(),
        name => format!("the relation {name:?}"),
    };
    Some(if known_links.is_type_valid(pair.reversed()) {
        format!("{subject} runs the other way, from {target_type} to {source_type}; swap the source and the target")
    } else {
        format!("{subject} has no known link from {source_type} to {target_type}")
    })
}
