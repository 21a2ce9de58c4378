//! Pairs and their contexts, streamed from random walks.

use pairlink_core::{Error, Result, Rng, Run};
use pairlink_graph::{Graph, NodeId};
use pairlink_sample::Walker;
use rand::{RngExt, seq::SliceRandom};

use crate::Pretraining;

/// An epoch's walks. Each is generated on demand, and not stored.
pub(crate) struct Windows<'a> {
    settings: &'a Pretraining,
    walker: Walker,
    /// Shuffled, so that no training step covers only one region of the graph.
    starts: Vec<NodeId>,
    walk_count: usize,
}

impl<'a> Windows<'a> {
    pub fn new(settings: &'a Pretraining, graph: &Graph, run: &Run) -> Result<Self> {
        let walker = Walker::weighted(graph);
        let mut starts = Vec::from_iter(graph.nodes().filter(|&node| walker.can_leave(node)));
        if starts.is_empty() {
            return Err(Error::Data("the graph has no edges to learn pair embeddings from".into()));
        }
        starts.shuffle(&mut run.rng("pair walk starts", 0, 0));
        let default_walks_per_node =
            (2 * graph.adjacent_pair_count()).div_ceil(starts.len() * (settings.walk_length - 1));
        Ok(Self {
            settings,
            walker,
            walk_count: starts.len() * settings.walks.unwrap_or(default_walks_per_node),
            starts,
        })
    }

    /// Returns the number of walks in an epoch.
    pub fn walk_count(&self) -> usize {
        self.walk_count
    }

    /// Generates walk number `walk`, and calls `visit` with each of its pairs and that pair's contexts, of which there
    /// is at least one.
    pub fn visit_windows(&self, walk: usize, rng: &mut Rng, mut visit: impl FnMut([NodeId; 2], &[NodeId], &mut Rng)) {
        let Pretraining { walk_length: length, pair_window, context_window, .. } = *self.settings;
        let walk = Vec::from_iter(self.walker.walk(self.starts[walk % self.starts.len()], rng).take(length));
        let mut contexts = Vec::new();
        for left in 0..length - 1 {
            let right = rng.random_range(left + 1..length.min(left + pair_window + 1));
            let window = left.saturating_sub(context_window)..length.min(right + context_window + 1);
            contexts.clear();
            contexts.extend(window.filter(|&index| index != left && index != right).map(|index| walk[index]));
            visit([walk[left], walk[right]], &contexts, rng);
        }
    }
}
