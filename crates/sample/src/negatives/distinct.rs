//! Sampling of negatives without replacement.

use pairlink_core::{Result, Rng, Run};
use pairlink_graph::{NodeId, Pair, RelationId};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::NegativeSampler;

/// The number of positives that share a random stream. It is fixed, so results do not depend on the thread count.
const CHUNK_SIZE: usize = 4096;
/// The number of retries with the sampler's strategy after a duplicate.
const MAX_STRATEGY_RETRIES: usize = 16;
/// If this many uniform samples all fail, nearly every non-edge is used, and listing the remaining ones costs no more
/// than those samples did.
const MAX_UNIFORM_RETRIES: usize = 64;

impl NegativeSampler {
    /// Samples one negative for each of `positives`, in order, or fewer if the non-edges are exhausted.
    ///
    /// No two negatives join the same two nodes, and none joins the nodes of one of `excluded_pairs`, in any direction
    /// or relation. If the sampler's strategy gives only duplicates, a uniform negative is used. `purpose` keys the
    /// random streams.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled.
    pub fn sample_distinct(
        &self,
        positives: &[Pair],
        excluded_pairs: impl IntoIterator<Item = Pair>,
        purpose: &str,
        run: &Run,
    ) -> Result<Vec<Pair>> {
        let excluded_pairs: FxHashSet<_> = excluded_pairs.into_iter().map(Pair::sorted_endpoints).collect();
        let negatives = self.sample_distinct_where(
            positives,
            |pair| !excluded_pairs.contains(&pair.sorted_endpoints()),
            purpose,
            run,
        )?;
        Ok(negatives.into_iter().flatten().collect())
    }

    /// Like [`sample_distinct`](Self::sample_distinct), among the pairs for which `is_accepted` is true. The result has
    /// an entry for each of `positives`, which is `None` if no negative remains.
    ///
    /// # Errors
    ///
    /// Returns an error if `run` is cancelled.
    pub fn sample_distinct_where(
        &self,
        positives: &[Pair],
        is_accepted: impl Fn(Pair) -> bool + Sync,
        purpose: &str,
        run: &Run,
    ) -> Result<Vec<Option<Pair>>> {
        let mut negatives = vec![None; positives.len()];
        run.install(|| {
            let chunks = negatives.par_chunks_mut(CHUNK_SIZE).zip(positives.par_chunks(CHUNK_SIZE)).enumerate();
            chunks.try_for_each(|(chunk_index, (negatives, positives))| {
                let mut rng = run.rng(purpose, 0, chunk_index as u64);
                for (slot, &positive) in negatives.iter_mut().zip(positives) {
                    *slot = self.sample(positive, &mut rng).filter(|&pair| is_accepted(pair));
                }
                run.check_cancelled()
            })
        })?;

        let used_endpoints = FxHashSet::with_capacity_and_hasher(positives.len(), Default::default());
        let mut resampler =
            Resampler { sampler: self, is_accepted, used_endpoints, remaining_pairs: FxHashMap::default() };
        let mut rng = run.rng(purpose, 1, 0);
        for (slot, &positive) in negatives.iter_mut().zip(positives) {
            if !slot.is_some_and(|pair| resampler.used_endpoints.insert(pair.sorted_endpoints())) {
                run.check_cancelled()?;
                *slot = resampler.resample(positive, &mut rng);
            }
        }
        Ok(negatives)
    }
}

struct Resampler<'a, F> {
    sampler: &'a NegativeSampler,
    is_accepted: F,
    used_endpoints: FxHashSet<(NodeId, NodeId)>,
    /// For each nearly exhausted relation: its remaining non-edges, shuffled.
    remaining_pairs: FxHashMap<RelationId, Vec<Pair>>,
}

impl<F: Fn(Pair) -> bool> Resampler<'_, F> {
    fn resample(&mut self, positive: Pair, rng: &mut Rng) -> Option<Pair> {
        let sampler = self.sampler;
        let relation = positive.relation;
        let mut try_claim =
            |&pair: &Pair| (self.is_accepted)(pair) && self.used_endpoints.insert(pair.sorted_endpoints());
        if !self.remaining_pairs.contains_key(&relation) {
            let sample_pair = |attempt| {
                if attempt < MAX_STRATEGY_RETRIES {
                    sampler.sample(positive, rng)
                } else {
                    sampler.sample_uniform(relation, rng)
                }
            };
            if let Some(pair) =
                (0..MAX_STRATEGY_RETRIES + MAX_UNIFORM_RETRIES).map_while(sample_pair).find(&mut try_claim)
            {
                return Some(pair);
            }
        }
        let remaining_pairs = self.remaining_pairs.entry(relation).or_insert_with(|| {
            let mut non_edges: Vec<_> = sampler.candidates().non_edges(relation).collect();
            non_edges.shuffle(rng);
            non_edges
        });
        std::iter::from_fn(|| remaining_pairs.pop()).find(try_claim)
    }
}
