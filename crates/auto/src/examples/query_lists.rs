//! Sampling, for a held-out link, the candidates that it competes with in its query.
//!
//! The queries of the other examples already have edges, since they must be sampled independently of the held-out links.
//! These include the first edge of a node under a relation. They are biased towards queries with a link, so only the
//! softmax loss applies to them, which the level of a query's scores does not affect.

use pairlink_core::{Query, Result, Rng, Run};
use pairlink_graph::{Endpoint, NodeId, Pair};
use rand::seq::{IndexedRandom, SliceRandom};
use rayon::prelude::*;

use super::{Examples, Target, fold_sampler::FoldSampler, pools::PoolRetriever};
use crate::features::PairBatch;

/// A list has its link, this many of the first retrieved candidates, a sample of the others, and some random nodes.
const FIRST_COUNT: usize = 6;
const SAMPLED_COUNT: usize = 6;
const RANDOM_COUNT: usize = 3;
pub const QUERY_LIST_LENGTH: usize = 1 + FIRST_COUNT + SAMPLED_COUNT + RANDOM_COUNT;

impl FoldSampler<'_> {
    /// Returns a list for one endpoint of each of up to `max_count` held-out edges. Must be called on the thread pool of `run`.
    pub fn sample_query_lists(&self, max_count: usize, run: &Run) -> Result<Examples> {
        let mut links = self.held_out_edges.to_vec();
        let links = links.partial_shuffle(&mut run.rng("query lists", self.fold_index, 0), max_count).0;
        let retriever = PoolRetriever::new(self.extractor.features);
        let sample_list = |(index, &link): (usize, &Pair)| {
            run.check_cancelled()?;
            let endpoint = [Endpoint::Source, Endpoint::Target][index % 2];
            let query = self.create_query(link, endpoint);
            let mut rng = run.rng("query lists", self.fold_index, 1 + index as u64);
            let mut entries =
                self.sample_list(query, link.node(endpoint.other()), retriever.retrieve_pool(query), &mut rng);
            entries.resize(QUERY_LIST_LENGTH, (entries[0].0, Target::PADDING));
            let (nodes, targets): (Vec<NodeId>, Vec<Target>) = entries.into_iter().unzip();
            let pairs = &Vec::from_iter(nodes.iter().map(|&node| query.pair(node)));
            let matrix =
                self.extractor.compute_matrix(&PairBatch { anchor: query.node, other_nodes: &nodes, pairs, run })?;
            Ok((Vec::from_iter((0..QUERY_LIST_LENGTH).flat_map(|row| matrix.iter_row(row))), targets))
        };
        let (values, targets): (Vec<_>, Vec<_>) =
            links.par_iter().enumerate().map(sample_list).collect::<Result<_>>()?;
        Ok(Examples {
            feature_count: self.extractor.feature_count(),
            values: values.concat(),
            targets: targets.concat(),
            list_length: Some(QUERY_LIST_LENGTH),
            ..Examples::default()
        })
    }

    /// Returns `target`, followed by negatives from `pool` and from the other candidates of `query`.
    ///
    /// Each has the logarithm of its inverse sampling rate as its offset. The softmax would be biased without that of `target`.
    fn sample_list(&self, query: Query, target: NodeId, mut pool: Vec<NodeId>, rng: &mut Rng) -> Vec<(NodeId, Target)> {
        let candidates = self.negative_sampler.candidates();
        let is_negative = |node: NodeId| {
            node != query.node
                && [candidates.graph()]
                    .into_iter()
                    .chain(self.excluded_links)
                    .all(|links| !links.contains(query.pair(node)))
        };
        pool.retain(|&node| node == target || is_negative(node));
        let (first_nodes, other_nodes) = pool.split_at(FIRST_COUNT.min(pool.len()));
        let all_nodes = candidates.get_candidates(query);
        let create_entry = |node: NodeId| {
            let inverse_rate = match pool.iter().position(|&other| other == node) {
                Some(..FIRST_COUNT) => 1.0,
                Some(_) => other_nodes.len() as f32 / SAMPLED_COUNT as f32,
                None => all_nodes.len() as f32 / RANDOM_COUNT as f32,
            };
            (node, Target { is_link: node == target, offset: inverse_rate.max(1.0).ln() })
        };
        let mut negatives = Vec::from_iter(first_nodes.iter().chain(other_nodes.sample(rng, SAMPLED_COUNT)).copied());
        negatives.extend(all_nodes.sample(rng, RANDOM_COUNT).filter(|node| !pool.contains(node)));
        [target].into_iter().chain(negatives.into_iter().filter(|&node| is_negative(node))).map(create_entry).collect()
    }
}
