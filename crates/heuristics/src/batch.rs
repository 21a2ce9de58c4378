//! Batched scoring, which shares the work for one endpoint between pairs.

use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, NodeId, Pair};
use rayon::prelude::*;

/// Groups `pairs` by their anchor, the endpoint of higher degree, and calls `score(anchor, others, pairs)` for each
/// group in parallel. Returns the results in the order of `pairs`.
///
/// A pair and its reverse have the same anchor, so a mathematically symmetric score is bitwise symmetric.
///
/// # Errors
///
/// Returns an error if `score` does, or if `run` is cancelled.
///
/// # Panics
///
/// Panics if a node of `pairs` is not in `graph`.
pub fn score_by_anchor<T: Clone + Default + Send>(
    graph: &Graph,
    pairs: &[Pair],
    run: &Run,
    score: impl Fn(NodeId, &[NodeId], &[Pair]) -> Result<Vec<T>> + Sync,
) -> Result<Vec<T>> {
    run.install(|| {
        let order_by_degree = |pair: &Pair| {
            let (low, high) = pair.sorted_endpoints();
            if graph.degree(low) >= graph.degree(high) { (low, high) } else { (high, low) }
        };
        let mut order: Vec<(NodeId, usize)> =
            pairs.par_iter().map(|pair| order_by_degree(pair).0).zip(0..pairs.len()).collect();
        order.par_sort_unstable_by_key(|&(anchor, _)| anchor);
        let task = run.start_task("scoring", pairs.len());
        let groups = order.par_chunk_by(|left, right| left.0 == right.0).map(|group| {
            run.check_cancelled()?;
            let anchor = group[0].0;
            let group_pairs = Vec::from_iter(group.iter().map(|&(_, index)| pairs[index]));
            let get_other_endpoint = |pair: &Pair| if pair.source == anchor { pair.target } else { pair.source };
            task.advance(group.len());
            score(anchor, &Vec::from_iter(group_pairs.iter().map(get_other_endpoint)), &group_pairs)
        });
        let groups: Vec<Vec<T>> = groups.collect::<Result<_>>()?;
        let mut scores = vec![T::default(); pairs.len()];
        order.iter().zip(groups.into_iter().flatten()).for_each(|(&(_, index), score)| scores[index] = score);
        Ok(scores)
    })
}
