//! Selects the sources of a very large graph that get a full search for its top pairs.

use pairlink_core::{Result, Run};
use pairlink_graph::NodeId;
use pairlink_numeric::{QuadraticClassifier, select_top_k};
use rand::seq::IndexedRandom;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::retrieval::{overlap::NodeFeatures, search::RankedPairs};

/// Up to this many sources, each gets a full search.
pub(super) const MAX_UNSCREENED_COUNT: usize = 250_000;
const MIN_SELECTED_COUNT: usize = 25_000;
/// The size of the random sample of sources whose full search determines how many are selected.
const SAMPLE_SIZE: usize = 16_384;
/// The least number of the sample's best sources that are compared with the selection.
const MIN_REFERENCE_COUNT: usize = 59;
/// The expected fraction of the best sources whose top pair no selected source finds.
pub(super) const MAX_MISSED_FRACTION: f64 = 0.05;

/// The number of candidates from which a source's best score is estimated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PoolSize {
    Small,
    Full,
}

/// One of the sources of a random sample that have the best pairs.
struct Reference {
    source: NodeId,
    /// The other node of that pair, if its search finds the pair too.
    partner: Option<NodeId>,
}

fn get_best_score(list: &RankedPairs) -> f32 {
    list.first().map_or(f32::MIN, |&(_, score)| score)
}

/// Returns the shortest prefix of `sources`, in descending order of `scores`, that finds the pairs of all but
/// `missed_count` of `references`. Removes those that it does not find.
fn select_prefix(
    sources: &[NodeId],
    scores: Vec<f32>,
    references: &mut Vec<Reference>,
    missed_count: usize,
) -> Vec<NodeId> {
    let ranking = select_top_k(sources.iter().copied().zip(scores), sources.len());
    let ranks = FxHashMap::from_iter(ranking.iter().zip(0u32..).map(|(&(node, _), rank)| (node, rank)));
    let find_first_rank = |&Reference { source, partner }: &Reference| {
        [source].iter().chain(&partner).filter_map(|node| ranks.get(node)).min().map_or(0, |&rank| rank as usize)
    };
    references.sort_by_key(find_first_rank);
    let prefix_length = MIN_SELECTED_COUNT.max(find_first_rank(&references[references.len() - 1 - missed_count]) + 1);
    references.retain(|reference| find_first_rank(reference) < prefix_length);
    ranking.iter().take(prefix_length).map(|&(node, _)| node).collect()
}

/// Estimates from `get_features` how likely each of `sources` is to be among the first of `ranked_sample`. The
/// `reference_count` best are not trained on, since they test the estimates.
fn estimate_scores(
    sources: &[NodeId],
    ranked_sample: impl Iterator<Item = NodeId>,
    reference_count: usize,
    get_features: impl Fn(NodeId) -> NodeFeatures + Sync,
) -> Vec<f32> {
    const POSITIVE_COUNT: usize = 250;
    let examples = ranked_sample.skip(reference_count).enumerate();
    let examples = Vec::from_iter(examples.map(|(rank, node)| (get_features(node), rank < POSITIVE_COUNT)));
    let classifier = QuadraticClassifier::fit(&examples);
    let estimate_score = |&node| classifier.as_ref().map_or(0.0, |model| model.compute_log_odds(&get_features(node)));
    sources.par_iter().map(|node| estimate_score(node) as f32).collect()
}

/// Returns those of `sources` that are likely to have the top `pair_count` pairs.
///
/// A first stage orders them by a classifier of `get_features`, and a second by the best scores of their small pools. Each
/// keeps the shortest prefix that finds nearly all the best pairs of a random sample, by their full pools. So an
/// uninformative stage keeps nearly all sources.
///
/// `search_nodes` must return the canonical orientation of each pair.
pub(super) fn screen_sources(
    sources: Vec<NodeId>,
    pair_count: usize,
    get_features: impl Fn(NodeId) -> NodeFeatures + Sync,
    search_nodes: impl Fn(&[NodeId], PoolSize) -> Result<Vec<RankedPairs>>,
    run: &Run,
) -> Result<Vec<NodeId>> {
    if sources.len() <= MAX_UNSCREENED_COUNT || pair_count >= sources.len() / 4 {
        return Ok(sources);
    }
    let sample = Vec::from_iter(sources.sample(&mut run.rng("source sample", 0, 0), SAMPLE_SIZE).copied());
    let lists = search_nodes(&sample, PoolSize::Full)?;
    // Ties are broken by the random order of the sample.
    let ranking = select_top_k(lists.iter().map(get_best_score).enumerate(), SAMPLE_SIZE);

    // A pair may be in the lists of two sources.
    let reference_count = MIN_REFERENCE_COUNT.max(2 * pair_count * SAMPLE_SIZE / sources.len());
    let best_indices = ranking[..reference_count].iter().map(|&(index, _)| index);
    let find_other_node = |index: usize| match lists[index].first() {
        Some((pair, _)) if pair.source == sample[index] => pair.target,
        first => first.map_or(sample[index], |(pair, _)| pair.source),
    };
    let partners = Vec::from_iter(best_indices.clone().map(find_other_node));
    let partner_lists = search_nodes(&partners, PoolSize::Full)?;
    let mut references =
        Vec::from_iter(best_indices.clone().zip(partners).zip(partner_lists).map(|((index, partner), list)| {
            let is_found = lists[index].first().is_some_and(|best| list.iter().any(|entry| entry.0 == best.0));
            Reference { source: sample[index], partner: is_found.then_some(partner) }
        }));

    // Another such pair is after the k-th last of n with the probability k / (n + 1). The stages divide k, and each needs at least 1.
    const { assert!(MAX_MISSED_FRACTION * (MIN_REFERENCE_COUNT + 1) as f64 >= 3.0) };
    let total_tail_count = (MAX_MISSED_FRACTION * (reference_count + 1) as f64) as usize;
    let second_tail_count = total_tail_count / 3;
    let ranked_sample = ranking.iter().map(|&(index, _)| sample[index]);
    let scores = estimate_scores(&sources, ranked_sample, reference_count, get_features);
    let mut selected = select_prefix(&sources, scores, &mut references, total_tail_count - second_tail_count - 1);
    if selected.len() > MIN_SELECTED_COUNT {
        let scores = search_nodes(&selected, PoolSize::Small)?.iter().map(get_best_score).collect();
        selected = select_prefix(&selected, scores, &mut references, second_tail_count - 1);
    }
    selected.extend(best_indices.map(|index| sample[index]));
    selected.sort_unstable();
    selected.dedup();
    Ok(selected)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

    use pairlink_graph::Pair;

    use super::*;

    const SOURCE_COUNT: u32 = 300_000;

    /// Returns the score, from 0 to 10, of the only pair of `node`, which joins the ids 2k and 2k + 1.
    fn get_score(node: NodeId) -> f32 {
        (node.0 / 2).wrapping_mul(0x9E37_79B9) as f32 / u32::MAX as f32 * 10.0
    }

    /// Returns the number of selected sources, how many of the 500 best pairs they find, and whether small pools were
    /// searched. With `is_symmetric`, both nodes find their pair, and otherwise only the even one does.
    fn run_screening(
        get_feature: fn(NodeId) -> f32,
        estimate_score: fn(NodeId) -> f32,
        is_symmetric: bool,
    ) -> (usize, usize, bool) {
        let has_searched_small_pools = AtomicBool::new(false);
        let finds_pair = |node: NodeId| is_symmetric || node.0.is_multiple_of(2);
        let search_nodes = |nodes: &[NodeId], size| {
            has_searched_small_pools.fetch_or(size == PoolSize::Small, Relaxed);
            let search_node = |&node: &NodeId| {
                let score = if size == PoolSize::Full { get_score(node) } else { estimate_score(node) };
                Vec::from_iter(finds_pair(node).then(|| (Pair::new(NodeId(node.0 & !1), NodeId(node.0 | 1)), score)))
            };
            Ok(nodes.iter().map(search_node).collect())
        };
        let sources = (0..SOURCE_COUNT).map(NodeId).collect();
        let selected = screen_sources(sources, 10, |node| [get_feature(node); _], search_nodes, &Run::new(0)).unwrap();
        let best_pairs = select_top_k((0..SOURCE_COUNT / 2).map(|index| (index, get_score(NodeId(2 * index)))), 500);
        let found_pairs =
            rustc_hash::FxHashSet::from_iter(selected.iter().filter(|&&node| finds_pair(node)).map(|node| node.0 / 2));
        let found_count = best_pairs.iter().filter(|(index, _)| found_pairs.contains(index)).count();
        (selected.len(), found_count, has_searched_small_pools.into_inner())
    }

    #[test]
    fn small_pools_are_searched_only_if_the_features_are_uninformative() {
        assert_eq!(run_screening(get_score, |_| 0.0, true), (MIN_SELECTED_COUNT, 500, false));
        let (selected_count, found_count, _) = run_screening(|_| 0.0, get_score, true);
        assert!(selected_count < 26_000 && found_count > 425, "{selected_count} {found_count}");
        let (selected_count, found_count, _) = run_screening(|_| 0.0, |_| 0.0, true);
        assert!(selected_count > 240_000 && found_count > 425, "{selected_count} {found_count}");
    }

    #[test]
    fn partner_replaces_a_source_only_if_it_finds_the_pair() {
        let get_odd_score = |node: NodeId| if node.0 % 2 == 1 { get_score(node) } else { 0.0 };
        let (selected_count, found_count, has_searched_small_pools) = run_screening(get_odd_score, |_| 0.0, true);
        assert!(selected_count < 26_000 && found_count == 500 && !has_searched_small_pools, "{selected_count}");
        let (_, found_count, _) = run_screening(|node| 10.0 * (node.0 % 2) as f32 - get_score(node), get_score, false);
        assert!(found_count > 425, "{found_count}");
    }
}
