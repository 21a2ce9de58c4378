//! The model of the scores that sum over walks of more than two edges.

use pairlink_core::{Cost, Explanation, Model, ModelWriter, Query, Result, Run, Scorer};
use pairlink_graph::{Graph, NodeId, Pair};

use crate::{
    hubs::HubWalkTables,
    is_large_graph,
    katz_series::KatzSeries,
    paths::{collect_path_evidence, collect_three_step_evidence},
    score_by_anchor,
};

/// The model of [`L3`](crate::L3) or [`Katz`](crate::Katz). For walks of three or four edges, its scorer stores a
/// number for each node and each of the graph's largest hubs: at most 64 hubs, and 32 bytes for each edge.
#[derive(Debug)]
pub struct WalkModel {
    /// `None` for L3.
    katz: Option<KatzSeries>,
}

impl WalkModel {
    pub(crate) fn new(katz: Option<KatzSeries>) -> Self {
        Self { katz }
    }
}

impl Model for WalkModel {
    fn score(&self, graph: &Graph, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        self.bind(graph, run)?.score(pairs, run)
    }

    fn explain(&self, graph: &Graph, pair: Pair, run: &Run) -> Result<Explanation> {
        self.bind(graph, run)?.explain(pair, run)
    }

    fn bind<'a>(&'a self, graph: &'a Graph, run: &Run) -> Result<Box<dyn Scorer + 'a>> {
        let algorithm = match self.katz {
            None => Algorithm::L3(HubWalkTables::new(graph, compute_l3_weight, run)?),
            Some(katz @ KatzSeries { length: 3 | 4, .. }) => {
                Algorithm::KatzByTables(katz, HubWalkTables::new(graph, |_| 1.0, run)?)
            }
            Some(katz) => Algorithm::KatzByFrontier(katz),
        };
        Ok(Box::new(WalkScorer { graph, algorithm }))
    }

    fn save(&self, file: &mut ModelWriter) -> Result<()> {
        self.katz.map_or(Ok(()), |katz| file.put_json("length", &katz.length))
    }
}

/// Returns the factor that an inner node of this `degree` contributes to a walk's weight in L3.
#[inline]
pub(crate) fn compute_l3_weight(degree: usize) -> f32 {
    (degree.max(1) as f32).sqrt().recip()
}

enum Algorithm {
    L3(HubWalkTables),
    KatzByTables(KatzSeries, HubWalkTables),
    KatzByFrontier(KatzSeries),
}

struct WalkScorer<'a> {
    graph: &'a Graph,
    algorithm: Algorithm,
}

impl WalkScorer<'_> {
    fn score_anchor(&self, anchor: NodeId, others: &[NodeId]) -> Vec<f32> {
        match &self.algorithm {
            Algorithm::L3(sums) => sums.sum_three_step_walks(self.graph, anchor, others),
            Algorithm::KatzByTables(katz, counts) => katz.score_with_hub_tables(self.graph, counts, anchor, others),
            Algorithm::KatzByFrontier(katz) => katz.score_by_frontier(self.graph, anchor, others),
        }
    }
}

impl Scorer for WalkScorer<'_> {
    fn score(&self, pairs: &[Pair], run: &Run) -> Result<Vec<f32>> {
        score_by_anchor(self.graph, pairs, run, |anchor, others, _| Ok(self.score_anchor(anchor, others)))
    }

    fn score_candidates(&self, query: Query, candidates: &[NodeId], _: &Run) -> Result<Vec<f32>> {
        Ok(self.score_anchor(query.node, candidates))
    }

    fn cost(&self) -> Cost {
        match self.algorithm {
            Algorithm::L3(_) => Cost::Low,
            _ if is_large_graph(self.graph) => Cost::High,
            _ => Cost::Medium,
        }
    }

    fn explain(&self, pair: Pair, run: &Run) -> Result<Explanation> {
        let graph = self.graph;
        let evidence = match self.algorithm {
            Algorithm::L3(_) => collect_three_step_evidence(graph, pair, |node| compute_l3_weight(graph.degree(node))),
            Algorithm::KatzByTables(katz, _) | Algorithm::KatzByFrontier(katz) => {
                collect_path_evidence(graph, pair, katz.length, |_| katz.damping)
            }
        };
        Ok(Explanation::new(self.score(&[pair], run)?[0], evidence))
    }
}
