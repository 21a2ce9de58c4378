//! Detection of node columns that were computed from the graph, and would therefore leak held-out edges.

mod communities;
mod correlation;
mod paths;
mod references;
mod statistics;

use std::borrow::Cow;

use rayon::prelude::*;

use self::{communities::CommunityDetector, correlation::StatisticMatcher};
use super::{names::split_words, numbers::parse_amount, report::ExclusionReason, table_parser::Outcome};
use crate::{EdgeColumns, Graph, NodeId, attributes::AttributeValues};

/// The minimum number of nodes with an edge and a value from which agreement is evidence.
const MIN_NODE_COUNT: usize = 20;
/// The percentage of the edges that is removed to measure how much a statistic changes with missing edges.
const REMOVED_PERCENTAGE: u64 = 30;

/// The names of node statistics in Gephi, NetworkX, igraph, Cytoscape and Neo4j, without qualifiers or punctuation.
/// Gephi misspells two of them.
const STATISTIC_NAMES: &[&str] = &[
    "degree",
    "deg",
    "indegree",
    "outdegree",
    "indeg",
    "outdeg",
    "pagerank",
    "pageranks",
    "articlerank",
    "betweenness",
    "betweeness",
    "closeness",
    "closness",
    "harmonic",
    "harmoniccloseness",
    "harmonicclosness",
    "eigenvector",
    "eigen",
    "katz",
    "clustering",
    "transitivity",
    "triangles",
    "triangle",
    "corenumber",
    "coreness",
    "kcore",
    "kshell",
    "eccentricity",
    "hits",
    "hitshub",
    "hitsauthority",
    "hubscore",
    "authorityscore",
    "averageneighbordegree",
    "averageshortestpathlength",
    "neighborhoodconnectivity",
    "radiality",
    "topological",
    "undirectededges",
    "directededges",
];
/// The words that may accompany a statistic's name.
const QUALIFIERS: &[&str] = &[
    "weighted",
    "normalized",
    "normalised",
    "norm",
    "log",
    "local",
    "total",
    "node",
    "score",
    "coefficient",
    "coef",
    "coeff",
    "count",
    "number",
    "num",
    "of",
];
/// The names of partitions, without a final `id`.
const PARTITION_NAMES: &[&str] = &[
    "community",
    "modularity",
    "modularityclass",
    "louvain",
    "leiden",
    "infomap",
    "louvaincommunity",
    "leidencommunity",
    "component",
    "componentnumber",
    "connectedcomponent",
    "stronglyconnected",
    "strongcompnum",
    "statinfclass",
    "wcc",
    "scc",
];
/// The prefixes that a numbered community may have.
const PARTITION_PREFIXES: &[&str] = &["", "c", "m", "comm", "community", "cluster", "module", "component"];

/// Excludes each of `outcomes` that is computed from `graph`, unless it was requested. `edge_rows` are the edges as
/// they were listed.
pub(super) fn exclude_leaks(outcomes: &mut [Outcome], graph: &Graph, edge_rows: &EdgeColumns) {
    let names = Vec::from_iter(outcomes.iter().map(|outcome| split_words(&outcome.name).concat()));
    // Each of these is a common name alone, and together they are the output of HITS.
    let has_hits_columns = ["hub", "authority"].iter().all(|name| names.iter().any(|other| other == name));
    let matcher = StatisticMatcher::new(graph, edge_rows);
    let detector = CommunityDetector::new(graph);
    outcomes.par_iter_mut().zip(&names).filter(|(outcome, _)| !outcome.is_requested).for_each(|(outcome, name)| {
        let Ok(values) = &outcome.values else { return };
        let numbers = convert_to_numbers(values);
        let labels = convert_to_labels(values);
        let has_statistic_name =
            is_statistic_name(&outcome.name) || has_hits_columns && ["hub", "authority"].contains(&&**name);
        let has_partition_name = PARTITION_NAMES.contains(&name.trim_end_matches("id"));
        if (numbers.is_some() || labels.is_some()) && has_statistic_name || labels.is_some() && has_partition_name {
            outcome.values = Err(ExclusionReason::StructuralName);
        } else if references::lists_neighbours(graph, values) {
            outcome.values = Err(ExclusionReason::StructuralValues("edges"));
        } else if let Some(statistic) = labels
            .and_then(|labels| detector.match_partition(&labels))
            .or_else(|| matcher.match_statistic(&numbers?))
            .or_else(|| {
                if let AttributeValues::Vector(vectors) = values { matcher.match_components(vectors) } else { None }
            })
        {
            outcome.values = Err(ExclusionReason::StructuralValues(statistic));
        }
    });
}

fn is_statistic_name(name: &str) -> bool {
    let mut words = split_words(name);
    let full_name = words.concat();
    words.retain(|word| !QUALIFIERS.contains(&&**word));
    let name = words.concat();
    // A column `hits` counts visits, unless it has a qualifier.
    full_name.ends_with("centrality")
        || full_name != "hits" && [name, full_name].iter().any(|name| STATISTIC_NAMES.contains(&&**name))
}

/// Returns a number for each node, if the values are numbers, or categories that are nearly all numbers. A name such as
/// `size_class`, or one invalid cell, turns numbers into categories, which reveal as much.
fn convert_to_numbers(values: &AttributeValues) -> Option<Cow<'_, [Option<f64>]>> {
    const MIN_NUMBER_PERCENTAGE: usize = 90;
    match values {
        AttributeValues::Number(numbers) => Some(numbers.into()),
        AttributeValues::Category(column) => {
            let parse_token = |id| {
                let token = column.get_token(id);
                parse_amount(token, '.').or_else(|| parse_amount(token, ',')).map(|(number, _)| number)
            };
            let token_numbers = Vec::from_iter((0..column.token_count() as u32).map(parse_token));
            let numbers = Vec::from_iter(column.rows().iter().map(|ids| token_numbers[*ids.first()? as usize]));
            let number_count = numbers.iter().flatten().count();
            (100 * number_count >= MIN_NUMBER_PERCENTAGE * column.rows().items().len()).then_some(numbers.into())
        }
        _ => None,
    }
}

/// Returns a dense label for each node, if the values are integers as community detection writes them. Words, such as
/// countries and subjects, were assigned by people.
fn convert_to_labels(values: &AttributeValues) -> Option<Vec<Option<u32>>> {
    match values {
        AttributeValues::Number(numbers) => {
            let to_label = |number: f64| {
                Some(number as u32).filter(|&label| f64::from(label) == number && label as usize <= 2 * numbers.len())
            };
            // Some algorithms label the nodes without a community -1.
            let to_optional_label = |number: &Option<f64>| {
                number.filter(|&number| number != -1.0).map_or(Some(None), |number| to_label(number).map(Some))
            };
            numbers.iter().map(to_optional_label).collect()
        }
        AttributeValues::Category(column) => {
            let is_numbered = |token: &str| {
                let prefix = token.trim_end_matches(|character: char| character.is_ascii_digit());
                prefix.len() < token.len()
                    && !super::numbers::has_leading_zero(token)
                    && PARTITION_PREFIXES.contains(&&*prefix.trim_end_matches([' ', '_', '-']).to_lowercase())
            };
            let are_numbered = (0..column.token_count() as u32).all(|id| is_numbered(column.get_token(id)));
            are_numbered.then(|| column.rows().iter().map(|ids| ids.first().copied()).collect())
        }
        _ => None,
    }
}

/// Iterates over a pseudorandom sample of the nodes that have an edge, whose expected size is at most `max_count`.
fn sample_connected_nodes(graph: &Graph, max_count: usize) -> impl Iterator<Item = NodeId> {
    let stride = graph.nodes().filter(|&node| graph.degree(node) > 0).count().div_ceil(max_count) as u64;
    graph.nodes().filter(move |&node| graph.degree(node) > 0 && compute_hash(node.0.into()).is_multiple_of(stride))
}

/// Returns whether the nodes `first` and `second` stay adjacent if `removed_percentage` of the pairs are removed.
#[inline]
fn is_retained(first: u32, second: u32, removed_percentage: u64) -> bool {
    let key = u64::from(first.min(second)) << 32 | u64::from(first.max(second));
    first != second && (removed_percentage == 0 || compute_hash(key) % 100 >= removed_percentage)
}

/// Returns a pseudorandom function of `key`, by the finalizer of SplitMix64.
fn compute_hash(key: u64) -> u64 {
    let mut hash = key.wrapping_add(0x9e37_79b9_7f4a_7c15);
    hash = (hash ^ (hash >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    hash = (hash ^ (hash >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    hash ^ (hash >> 31)
}
