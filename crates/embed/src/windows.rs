//! The corpus of node pairs that co-occur within a window on random walks.

use std::ops::Range;

use pairlink_core::{Result, Rng, Run};
use pairlink_graph::{Graph, NodeId};
use pairlink_sample::{MetapathWalker, Walker};
use rand::{RngExt, SeedableRng, seq::SliceRandom};
use rayon::prelude::*;

use crate::{
    cache::MAX_CACHED_NODES,
    skip_gram::{CHUNKS_PER_STEP, Corpus, MAX_CHUNKS_PER_STEP},
};

/// A generator of random walks.
pub(crate) trait WalkGenerator: Sync {
    fn can_leave(&self, node: NodeId) -> bool;

    fn walk(&self, start: NodeId, rng: &mut Rng) -> impl Iterator<Item = NodeId>;
}

impl WalkGenerator for Walker {
    fn can_leave(&self, node: NodeId) -> bool {
        self.can_leave(node)
    }

    fn walk(&self, start: NodeId, rng: &mut Rng) -> impl Iterator<Item = NodeId> {
        self.walk(start, rng)
    }
}

impl WalkGenerator for MetapathWalker {
    fn can_leave(&self, node: NodeId) -> bool {
        self.can_leave(node)
    }

    fn walk(&self, start: NodeId, rng: &mut Rng) -> impl Iterator<Item = NodeId> {
        self.walk(start, rng)
    }
}

/// The number and length of the walks, and how their windows are sampled.
#[derive(Clone, Copy)]
pub(crate) struct WalkConfig {
    pub walks: usize,
    pub walk_length: usize,
    pub window: usize,
    pub contexts: usize,
}

/// A corpus whose items are walks. They are generated on demand and not stored.
pub(crate) struct WalkCorpus<W> {
    walker: W,
    config: WalkConfig,
    /// Shuffled, so that no training step covers only one region of the graph.
    starts: Vec<NodeId>,
    visit_counts: Vec<f64>,
    /// The number of walks that are generated in lockstep.
    interleaved_walk_count: usize,
}

impl<W: WalkGenerator> WalkCorpus<W> {
    pub fn new(graph: &Graph, walker: W, config: WalkConfig, run: &Run) -> Result<Self> {
        let mut starts = Vec::from_iter(graph.nodes().filter(|&node| walker.can_leave(node)));
        starts.shuffle(&mut run.rng("walk starts", 0, 0));
        // Each step of a single walk is a cache miss; the misses of interleaved walks overlap.
        let interleaved_walk_count = if graph.node_count() > MAX_CACHED_NODES { 16 } else { 1 };
        let corpus = Self { walker, config, starts, visit_counts: Vec::new(), interleaved_walk_count };
        let visit_counts = run.install(|| corpus.count_visits(graph.node_count(), run))?;
        Ok(Self { visit_counts, ..corpus })
    }

    /// Counts the visits to each node on one walk from each start node, since degrees reflect neither the bias nor the
    /// differences between components.
    fn count_visits(&self, node_count: usize, run: &Run) -> Result<Vec<f64>> {
        const WALKS_PER_CHUNK: usize = 256;
        let task = run.start_task("walking", self.starts.len());
        let thread_count = rayon::current_num_threads();
        let count_thread_visits = |thread_index: usize| {
            let mut counts = vec![0u64; node_count];
            for (chunk_index, starts) in
                self.starts.chunks(WALKS_PER_CHUNK).enumerate().skip(thread_index).step_by(thread_count)
            {
                run.check_cancelled()?;
                self.for_each_walk(starts, &mut run.rng("walk visits", 0, chunk_index as u64), |walk, _| {
                    walk.iter().for_each(|node| counts[node.index()] += 1);
                });
                task.advance(starts.len());
            }
            Ok(counts)
        };
        let counts = (0..thread_count).into_par_iter().map(count_thread_visits).collect::<Result<Vec<_>>>()?;
        Ok((0..node_count).map(|node| counts.iter().map(|counts| counts[node]).sum::<u64>() as f64).collect())
    }

    /// Calls `handle_walk` with a walk from each of `starts`, in order.
    fn for_each_walk(&self, starts: &[NodeId], rng: &mut Rng, mut handle_walk: impl FnMut(&[NodeId], &mut Rng)) {
        let mut forked_rngs = Vec::from_iter((1..self.interleaved_walk_count).map(|_| Rng::from_rng(rng)));
        let mut walks = vec![Vec::new(); self.interleaved_walk_count];
        for starts in starts.chunks(self.interleaved_walk_count) {
            let streams = std::iter::once(&mut *rng).chain(&mut forked_rngs);
            let mut walkers =
                Vec::from_iter(starts.iter().zip(streams).map(|(&start, rng)| self.walker.walk(start, rng).fuse()));
            walks.iter_mut().for_each(Vec::clear);
            for _ in 0..self.config.walk_length {
                for (walk, walker) in walks.iter_mut().zip(&mut walkers) {
                    if let Some(node) = walker.next() {
                        walk.push(node);
                    }
                }
            }
            drop(walkers);
            walks[..starts.len()].iter().for_each(|walk| handle_walk(walk, rng));
        }
    }

    /// Samples a signed offset in the window. Its probability decreases linearly with distance, as with word2vec's
    /// dynamic windows.
    fn sample_offset(&self, rng: &mut Rng) -> isize {
        let window = self.config.window as u32;
        let first = rng.random_range(0..2 * window);
        let second = rng.random_range(0..=window);
        let distance = 1 + (first / 2).min(second) as isize;
        if first % 2 == 0 { distance } else { -distance }
    }
}

impl<W: WalkGenerator> Corpus for WalkCorpus<W> {
    fn item_count(&self) -> usize {
        self.starts.len() * self.config.walks
    }

    fn samples_per_item(&self) -> usize {
        self.config.walk_length * self.config.contexts
    }

    /// Gives about 80 samples for each node, within a bound on the time and memory of a step.
    fn chunks_per_step(&self) -> usize {
        (self.starts.len() / 200).clamp(CHUNKS_PER_STEP, MAX_CHUNKS_PER_STEP)
    }

    fn append_samples(&self, items: Range<usize>, rng: &mut Rng, samples: &mut Vec<(NodeId, NodeId)>) {
        let starts = Vec::from_iter(items.map(|item| self.starts[item % self.starts.len()]));
        self.for_each_walk(&starts, rng, |walk, rng| {
            for (index, &node) in walk.iter().enumerate() {
                let context_nodes = (0..self.config.contexts)
                    .filter_map(|_| walk.get(index.checked_add_signed(self.sample_offset(rng))?));
                samples.extend(context_nodes.filter(|&&other| other != node).map(|&other| (node, other)));
            }
        });
    }

    fn frequencies(&self) -> &[f64] {
        &self.visit_counts
    }
}
