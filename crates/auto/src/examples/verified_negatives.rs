//! Learning from the given validation negatives, where they are known not to be links.
//!
//! In a dense graph, about half of the highest-scoring non-edges are missing links, so retrieved negatives say little about
//! the top of the ranking. Given negatives do, if they were sampled from the complete graph and are many.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, LabelledPairs};
use pairlink_sample::Candidates;
use rustc_hash::FxHashSet;

use super::{Examples, validation::compute_examples};
use crate::extractor::FeatureExtractor;

const MAX_EXAMPLE_COUNT: usize = 250_000;
/// The given negatives cover the top of the ranking if a random sample of their size would have this many missing links.
const MIN_EXPECTED_LINK_COUNT: f64 = 400.0;
/// The test for missing links uses a subsample in which this many would score above the median validation link.
const PROBED_LINK_COUNT: f64 = 60.0;
/// The negatives count as verified if fewer than this many of that subsample do.
const MAX_HIGH_SCORE_COUNT: usize = 6;

/// Returns the fraction of the non-edges of `graph` that are negatives of `valid`.
fn compute_negative_rate(graph: &Graph, valid: &LabelledPairs) -> f64 {
    let candidates = Candidates::new(graph);
    let relations = FxHashSet::from_iter(valid.pairs().iter().map(|pair| pair.relation));
    let non_edge_count: u128 = relations.into_iter().map(|relation| candidates.non_edge_count(relation) as u128).sum();
    valid.negatives().count() as f64 / non_edge_count.max(1) as f64
}

/// Returns the number of missing links that as many random non-edges as the negatives of `valid` would include, if as many
/// links are missing as it has.
fn estimate_link_count(graph: &Graph, valid: &LabelledPairs) -> f64 {
    compute_negative_rate(graph, valid) * valid.positives().count() as f64
}

/// Returns whether the negatives of `valid` are enough to represent the highest-scoring non-edges of `graph`.
pub(super) fn has_dense_negatives(graph: &Graph, valid: &LabelledPairs) -> bool {
    estimate_link_count(graph, valid) >= MIN_EXPECTED_LINK_COUNT
}

/// Returns the examples of `valid`, if its negatives are [dense](has_dense_negatives) and `score_rows` finds almost no links
/// among them.
pub(super) fn compute_verified_examples(
    extractor: FeatureExtractor,
    valid: &LabelledPairs,
    score_rows: &dyn Fn(&mut [f32]) -> Vec<f32>,
    run: &Run,
) -> Result<Option<Examples>> {
    let graph = extractor.features.graph();
    if !has_dense_negatives(graph, valid) {
        return Ok(None);
    }
    let probed_fraction = 2.0 * PROBED_LINK_COUNT / estimate_link_count(graph, valid);
    let mut probe =
        compute_examples(extractor, &valid.subsample((probed_fraction * valid.len() as f64).ceil() as usize), run)?;
    let mut ranking = Vec::from_iter(
        score_rows(&mut probe.values).into_iter().zip(probe.targets.iter().map(|target| target.is_link)),
    );
    ranking.sort_by(|left, right| right.0.total_cmp(&left.0).then(left.1.cmp(&right.1)));
    let link_count = ranking.iter().filter(|&&(_, is_link)| is_link).count();
    if ranking[..link_count / 2].iter().filter(|&&(_, is_link)| !is_link).count() >= MAX_HIGH_SCORE_COUNT {
        return Ok(None);
    }
    let mut examples = compute_examples(extractor, &valid.subsample(MAX_EXAMPLE_COUNT), run)?;
    let offset = -compute_negative_rate(graph, valid).ln() as f32;
    examples.targets.iter_mut().for_each(|target| target.offset = offset);
    Ok(Some(examples))
}

#[cfg(test)]
mod tests {
    use pairlink_core::TrainSet;
    use pairlink_graph::{NodeId, Pair};
    use rand::seq::SliceRandom;

    use super::*;
    use crate::{Effort, features::FeatureConfig, groups::test_support::build_features};

    #[test]
    fn negatives_are_used_only_if_dense_and_free_of_missing_links() {
        let run = &Run::new(0);
        let mut pairs =
            Vec::from_iter((0..240).flat_map(|high| (0..high).map(move |low| Pair::new(NodeId(low), NodeId(high)))));
        let complete_graph =
            Graph::from_edges(pairs.iter().map(|pair| (pair.source.0.to_string(), pair.target.0.to_string()))).unwrap();
        pairs.shuffle(&mut run.rng("test", 0, 0));
        let (links, non_links): (Vec<Pair>, Vec<Pair>) =
            pairs.iter().partition(|pair| pair.source.0 % 2 == pair.target.0 % 2);
        let (validation_links, other_links) = links.split_at(3000);
        let (missing_links, edges) = other_links.split_at(3000);
        let graph = &complete_graph.with_replaced_edges(edges.iter().copied()).unwrap();
        let features = &build_features(graph, FeatureConfig::from_data(&TrainSet::new(graph), Effort::Normal), None);
        let extractor = FeatureExtractor { features, input_scorers: &[] };
        let column = features.feature_set().find_column("jaccard").unwrap();
        let score_rows =
            |rows: &mut [f32]| Vec::from_iter(rows.chunks(extractor.feature_count()).map(|row| row[column]));
        let count_examples = |non_link_count: usize, missing_count: usize| {
            let negatives = non_links[..non_link_count].iter().chain(&missing_links[..missing_count]).copied();
            let valid = LabelledPairs::new(validation_links.iter().copied(), negatives);
            compute_verified_examples(extractor, &valid, &score_rows, run).unwrap().map(|examples| examples.len())
        };
        assert_eq!(count_examples(4000, 0), Some(7000));
        assert_eq!(count_examples(4000, 800), None);
        assert_eq!(count_examples(1000, 0), None);
    }
}
