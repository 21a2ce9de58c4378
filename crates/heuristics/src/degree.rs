//! The preferential attachment score.

use pairlink_core::{Cost, Model, ModelWriter, Query, Result, Run, Scorer};
use pairlink_graph::{Graph, NodeId, Pair};
use pairlink_numeric::select_top_k;
use serde::{Deserialize, Serialize};

use crate::impl_untrained_method;

/// The product of the two degrees.
///
/// Also called preferential attachment. It ignores the structure between the two nodes, so it is the baseline for other
/// methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Degree {}

impl_untrained_method!(Degree, "degree", "The product of the two degrees.", DegreeModel, DegreeModel);

/// The model of [`Degree`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct DegreeModel;

fn compute_score(graph: &Graph, source: NodeId, target: NodeId) -> f32 {
    graph.degree(source) as f32 * graph.degree(target) as f32
}

impl Model for DegreeModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], _: &Run) -> Result<Vec<f32>> {
        Ok(pairs.iter().map(|pair| compute_score(graph, pair.source, pair.target)).collect())
    }

    fn bind<'a>(&'a self, graph: &'a Graph, _: &Run) -> Result<Box<dyn Scorer + 'a>> {
        let degrees = graph.nodes().map(|node| (node, graph.degree(node) as f32));
        let hubs = select_top_k(degrees, MAX_HUB_COUNT).into_iter().map(|(node, _)| node).collect();
        Ok(Box::new(DegreeScorer { graph, hubs }))
    }

    fn save(&self, _: &mut ModelWriter) -> Result<()> {
        Ok(())
    }
}

const MAX_HUB_COUNT: usize = 4096;

struct DegreeScorer<'a> {
    graph: &'a Graph,
    /// The nodes of highest degree, in descending order of degree.
    hubs: Vec<NodeId>,
}

impl Scorer for DegreeScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        DegreeModel.score(self.graph, pairs, run)
    }

    fn retrieve_candidates(
        &self,
        _: Query,
        count: usize,
        is_candidate: &dyn Fn(NodeId) -> bool,
    ) -> Option<Vec<NodeId>> {
        Some(self.hubs.iter().copied().filter(|&node| is_candidate(node)).take(count).collect())
    }

    fn retrieve_above(&self, node: NodeId, min_score: f32) -> Option<Vec<NodeId>> {
        let count = self.hubs.partition_point(|&hub| compute_score(self.graph, node, hub) > min_score);
        (count < MAX_HUB_COUNT).then(|| self.hubs[..count].to_vec())
    }

    fn cost(&self) -> Cost {
        Cost::Low
    }
}
