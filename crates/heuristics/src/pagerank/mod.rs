//! Personalised PageRank by local pushes.

mod bidirectional;
mod cache;

use std::collections::VecDeque;

use pairlink_core::{
    Cost, Error, Explanation, Method, Model, ModelReader, ModelWriter, Query, Result, Run, Scorer, TrainSet,
};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::SparseAccumulator;
use serde::{Deserialize, Serialize};

use self::cache::{PushCache, PushResult};
use crate::{is_large_graph, paths::collect_path_evidence, reach::prefetch_neighbours, score_by_anchor};

/// The pushes from a node of lower degree stop at the nodes of at least this degree, whose own results are shared.
const MIN_HUB_DEGREE: usize = 512;
/// Marks a model that was loaded from a file of format 1 and saved again.
const FORMAT_1_ENTRY: &str = "format 1";

/// The probability that a random walk from one node stops at the other, added over both directions.
///
/// It is computed by the local pushes of Andersen, Chung and Lang, 2006, so that neither the score nor the work
/// depends on the size of the graph. Walks through a hub reuse the hub's result (Jeh and Widom, 2003).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PageRank {
    /// The probability that the walk stops before each step.
    pub restart: f32,
    /// A node's probability is underestimated by at most twice this value times its degree. The work grows with its
    /// reciprocal.
    pub tolerance: f32,
}

impl Default for PageRank {
    fn default() -> Self {
        Self { restart: 0.15, tolerance: 2e-5 }
    }
}

/// The forward-push state of one node.
#[derive(Clone, Copy, Default)]
struct Mass {
    estimate: f32,
    residual: f32,
    /// The residual at which the node is pushed. It is zero until the residual first reaches `tolerance`.
    threshold: f32,
}

impl PageRank {
    /// Computes the local personalised PageRank of `start`: the stopping probability of each node that the pushes
    /// reach. It visits at most `1 / (restart * tolerance)` edges.
    ///
    /// # Panics
    ///
    /// Panics if `start` is not in `graph`.
    pub fn around(&self, graph: &Graph, start: NodeId) -> Vec<(NodeId, f32)> {
        if self.tolerance * graph.degree(start) as f32 > 1.0 {
            return vec![(start, self.restart)];
        }
        self.push(graph, start, usize::MAX).iter().map(|(node, mass)| (node, self.compute_probability(mass))).collect()
    }

    fn compute_probability(&self, mass: Mass) -> f32 {
        mass.estimate + self.restart * mass.residual
    }

    /// Pushes from `start`, whatever its degree, and then from every node whose degree is below `min_hub_degree` and
    /// whose residual reaches its threshold.
    fn push(&self, graph: &Graph, start: NodeId, min_hub_degree: usize) -> SparseAccumulator<Mass> {
        let mut masses =
            SparseAccumulator::from_entries(graph.node_count(), [(start, Mass { residual: 1.0, ..Mass::default() })]);
        let mut queue = VecDeque::from([start]);
        while let Some(node) = queue.pop_front() {
            let node_mass = masses.entry(node);
            let residual = std::mem::take(&mut node_mass.residual);
            node_mass.estimate += self.restart * residual;
            let neighbour_residual = (1.0 - self.restart) * residual / graph.degree(node) as f32;
            for &neighbour in graph.neighbours(node) {
                let neighbour_mass = masses.entry(neighbour);
                let previous_residual = neighbour_mass.residual;
                neighbour_mass.residual += neighbour_residual;
                if neighbour_mass.threshold == 0.0 && neighbour_mass.residual >= self.tolerance {
                    let degree = graph.degree(neighbour);
                    neighbour_mass.threshold =
                        if degree < min_hub_degree { self.tolerance * degree as f32 } else { f32::INFINITY };
                }
                if previous_residual < neighbour_mass.threshold && neighbour_mass.residual >= neighbour_mass.threshold {
                    prefetch_neighbours(graph, [neighbour]);
                    queue.push_back(neighbour);
                }
            }
        }
        masses
    }

    fn create_model(&self, is_versioned: bool) -> Result<PageRankModel> {
        Error::check_range("restart", self.restart, 0.01..=0.99)?;
        Error::check_range("tolerance", self.tolerance, 1e-9..=0.1)?;
        Ok(PageRankModel { settings: *self, is_versioned })
    }
}

impl Method for PageRank {
    const NAME: &'static str = "ppr";
    const SUMMARY: &'static str =
        "Personalised PageRank: the probability that a random walk from one node stops at the other.";
    const SCORES_NEW_NODES: bool = true;
    const LABELS: pairlink_core::LabelSupport = pairlink_core::LabelSupport::Calibrates;
    type Model = PageRankModel;

    fn fit(&self, _: &TrainSet, _: &Run) -> Result<PageRankModel> {
        self.create_model(true)
    }

    fn load(&self, file: &ModelReader, _: &Run) -> Result<PageRankModel> {
        self.create_model(file.format_version() > 1 && !file.contains_entry(FORMAT_1_ENTRY))
    }
}

/// The model of [`PageRank`]. Its scorer caches up to 400 MB of push results.
#[derive(Debug)]
pub struct PageRankModel {
    settings: PageRank,
    /// False if it was first saved in format 1. Such a model keeps the scores that it was calibrated on:
    /// it pushes through hubs, and uses the bidirectional estimator on large graphs.
    is_versioned: bool,
}

impl PageRankModel {
    fn compute_push_result(&self, graph: &Graph, start: NodeId) -> PushResult {
        let settings = &self.settings;
        let mut probabilities = Vec::new();
        let mut hub_residuals = Vec::new();
        if self.is_versioned {
            let min_hub_degree = if graph.degree(start) < MIN_HUB_DEGREE { MIN_HUB_DEGREE } else { usize::MAX };
            for (node, mut mass) in settings.push(graph, start, min_hub_degree).iter() {
                if mass.residual >= settings.tolerance * min_hub_degree as f32 && graph.degree(node) >= min_hub_degree {
                    hub_residuals.push((node, std::mem::take(&mut mass.residual)));
                }
                probabilities.push((node, settings.compute_probability(mass)));
            }
        } else {
            probabilities = settings.around(graph, start);
        }
        probabilities.sort_unstable_by_key(|&(node, _)| node);
        PushResult { probabilities: probabilities.into(), hub_residuals: hub_residuals.into() }
    }
}

struct PageRankScorer<'a> {
    model: &'a PageRankModel,
    graph: &'a Graph,
    cache: PushCache,
}

impl PageRankScorer<'_> {
    fn score_anchor(&self, anchor: NodeId, others: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        let Self { model, graph, cache } = self;
        if !model.is_versioned && is_large_graph(graph) {
            return Ok(model.settings.score_bidirectionally(graph, anchor, others));
        }
        let get_result = |start| cache.get_or_compute(start, || model.compute_push_result(graph, start));
        let compute_probability = |result: &PushResult, target| {
            let hub_terms =
                result.hub_residuals.iter().map(|&(hub, mass)| mass * get_result(hub).get_probability(target));
            hub_terms.fold(result.get_probability(target), |total, term| total + term)
        };
        let anchor_result = get_result(anchor);
        let score_candidate = |&other: &NodeId| {
            run.check_cancelled()?;
            Ok(compute_probability(&anchor_result, other) + compute_probability(&get_result(other), anchor))
        };
        others.iter().map(score_candidate).collect()
    }
}

impl Scorer for PageRankScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        score_by_anchor(self.graph, pairs, run, |anchor, others, _| self.score_anchor(anchor, others, run))
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], run: &Run) -> Result<Vec<f32>> {
        self.score_anchor(query.node, candidates, run)
    }

    /// On a large graph, most candidates miss the cache and need their own pushes.
    fn cost(&self) -> Cost {
        if is_large_graph(self.graph) { Cost::High } else { Cost::Medium }
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        let get_step_probability = |node| (1.0 - self.model.settings.restart) / self.graph.degree(node) as f32;
        let evidence = collect_path_evidence(self.graph, pair, usize::MAX, get_step_probability);
        Ok(Explanation::new(self.score(&[pair], run)?[0], evidence))
    }
}

impl Model for PageRankModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.bind(graph, run)?.score(pairs, run)
    }

    fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
        self.bind(graph, run)?.explain(pair, run)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        const MAX_CACHED_ENTRIES: usize = 50_000_000;
        Ok(Box::new(PageRankScorer { model: self, graph, cache: PushCache::new(graph, MAX_CACHED_ENTRIES) }))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        if self.is_versioned { Ok(()) } else { file.put_json(FORMAT_1_ENTRY, &true) }
    }
}
