//! The classical link prediction heuristics, computed from the feature columns that contain their terms.

use pairlink_core::Result;

use super::columns::find_column;

/// The number of scores that [`HeuristicColumns::compute_scores`] returns.
pub const HEURISTIC_COUNT: usize = 9;

/// The indices of the feature columns from which the heuristics are computed.
#[derive(Clone, Copy, Debug)]
pub struct HeuristicColumns {
    degrees: [usize; 2],
    page_ranks: [usize; 2],
    /// The columns that are heuristics themselves.
    scores: [usize; HEURISTIC_COUNT - 2],
}

fn find_columns<const N: usize>(column_names: &[String], names: [&str; N]) -> Result<[usize; N]> {
    let mut indices = [0; N];
    for (index, name) in indices.iter_mut().zip(names) {
        *index = find_column(column_names, name)?;
    }
    Ok(indices)
}

impl HeuristicColumns {
    /// Locates the columns among `column_names`. Returns an error if one is missing.
    pub fn new(column_names: &[String]) -> Result<Self> {
        let score_names = [
            "common_neighbours",
            "adamic_adar",
            "resource_allocation",
            "jaccard",
            "l3",
            "ppr_inner_product",
            "inverse_distance",
        ];
        Ok(Self {
            degrees: find_columns(column_names, ["first_degree", "second_degree"])?,
            page_ranks: find_columns(column_names, ["first_ppr", "second_ppr"])?,
            scores: find_columns(column_names, score_names)?,
        })
    }

    /// Returns one pair's degree product, personalised PageRank, common neighbours, Adamic-Adar, resource allocation,
    /// Jaccard, L3, inner product of PageRank vectors, and inverse distance. `get_feature` takes a column index.
    #[inline(always)]
    pub fn compute_scores(&self, get_feature: impl Fn(usize) -> f32) -> [f32; HEURISTIC_COUNT] {
        let degrees = self.degrees.map(&get_feature);
        let page_ranks = self.page_ranks.map(&get_feature);
        std::array::from_fn(|index| match index {
            0 => degrees[0] * degrees[1],
            // Each endpoint's column is divided by the square root of the other endpoint's degree.
            1 => page_ranks[0] * degrees[1].sqrt() + page_ranks[1] * degrees[0].sqrt(),
            _ => get_feature(self.scores[index - 2]),
        })
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::{Method, Model, Run, TrainSet};
    use pairlink_graph::{Graph, NodeId, Pair};
    use pairlink_heuristics::{AdamicAdar, CommonNeighbours, Degree, Jaccard, L3, PageRank, ResourceAllocation};

    use super::*;
    use crate::{
        features::FeatureConfig,
        groups::test_support::{build_features, compute_row},
    };

    fn score_pair(method: impl Method, graph: &Graph, pair: Pair) -> f32 {
        let run = Run::new(0);
        method.fit(&TrainSet::new(graph), &run).unwrap().score(graph, &[pair], &run).unwrap()[0]
    }

    #[test]
    fn scores_equal_those_of_the_standalone_heuristics() {
        let edges = [(0, 1), (0, 2), (0, 3), (4, 1), (4, 2), (4, 5), (4, 6), (3, 5), (1, 2), (1, 6)];
        let edges = edges.map(|(source, target)| (source.to_string(), target.to_string(), 1.0 + source as f32));
        let graph = &Graph::from_weighted_edges(edges).unwrap();
        let pair = Pair::new(NodeId(0), graph.schema().node("4").unwrap());
        let features = build_features(graph, FeatureConfig::from_data(&TrainSet::new(graph), Default::default()), None);
        let row = compute_row(&features, pair);
        let actual =
            HeuristicColumns::new(&features.feature_set().columns.names).unwrap().compute_scores(|index| row[index]);
        let expected = [
            score_pair(Degree {}, graph, pair),
            score_pair(PageRank::default(), graph, pair),
            score_pair(CommonNeighbours {}, graph, pair),
            score_pair(AdamicAdar {}, graph, pair),
            score_pair(ResourceAllocation {}, graph, pair),
            score_pair(Jaccard {}, graph, pair),
            score_pair(L3 {}, graph, pair),
        ];
        for (actual, expected) in actual.into_iter().zip(expected) {
            assert!((actual / expected - 1.0).abs() < 0.02, "actual {actual}, expected {expected}");
        }
        assert_eq!(actual[HEURISTIC_COUNT - 1], 0.5);
    }
}
