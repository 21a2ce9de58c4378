//! Counts the held-out edges that a parallel or reverse edge implies, as a perfect inverse does.

use pairlink_graph::{Graph, IncidentEdge, Pair, RelationId};
use rustc_hash::FxHashMap;

/// A rule with fewer instances is ignored.
const MIN_SUPPORT: usize = 20;

/// The rule that an edge under `premise` has an edge under `conclusion` between the same nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Rule {
    premise: RelationId,
    conclusion: RelationId,
    is_reversed: bool,
}

impl Rule {
    fn new(graph: &Graph, premise: Pair, conclusion: Pair) -> Self {
        let are_directed = [premise, conclusion].iter().all(|pair| graph.schema().is_directed(pair.relation));
        let is_reversed = are_directed && premise.source != conclusion.source;
        Self { premise: premise.relation, conclusion: conclusion.relation, is_reversed }
    }
}

/// Returns the edges of `graph` between the nodes of `pair`, other than `pair`.
fn get_parallel_edges(graph: &Graph, pair: Pair) -> impl Iterator<Item = Pair> {
    let create_edge = move |incident_edge: &IncidentEdge| {
        let edge = pair.with_relation(incident_edge.relation);
        graph.schema().canonical(if incident_edge.is_incoming { edge.reversed() } else { edge })
    };
    let canonical_pair = graph.schema().canonical(pair);
    graph.edges_between(pair.source, pair.target).map(create_edge).filter(move |&edge| edge != canonical_pair)
}

/// Counts the `held_out_edges` of `graph` that represent no missing link.
///
/// The number of missing links parallel to the premises of a rule is at most the number of its exceptions. The counted
/// edges are those in excess of that number whose premise is still in `training_graph`.
pub(super) fn count_implied_edges(
    graph: &Graph,
    training_graph: &Graph,
    held_out_edges: impl Iterator<Item = Pair>,
) -> usize {
    if !graph.has_parallel_edges() {
        return 0;
    }
    let mut edge_counts = vec![0usize; graph.schema().relations().len()];
    let mut supports = FxHashMap::<Rule, usize>::default();
    for premise in graph.pairs() {
        edge_counts[premise.relation.index()] += 1;
        for conclusion in get_parallel_edges(graph, premise) {
            *supports.entry(Rule::new(graph, premise, conclusion)).or_default() += 1;
        }
    }
    let rules = supports.into_iter().filter(|&(_, support)| support >= MIN_SUPPORT);
    let mut exception_counts = FxHashMap::from_iter(
        rules.map(|(rule, support)| (rule, edge_counts[rule.premise.index()].saturating_sub(support))),
    );
    let is_implied = |&edge: &Pair| {
        let premises = get_parallel_edges(graph, edge).filter(|&premise| training_graph.contains(premise));
        let rules = Vec::from_iter(premises.map(|premise| Rule::new(graph, premise, edge)));
        let is_exhausted = rules.iter().any(|rule| exception_counts.get(rule) == Some(&0));
        for rule in rules.into_iter().filter(|_| !is_exhausted) {
            exception_counts.entry(rule).and_modify(|count| *count = count.saturating_sub(1));
        }
        is_exhausted
    };
    held_out_edges.filter(is_implied).count()
}
