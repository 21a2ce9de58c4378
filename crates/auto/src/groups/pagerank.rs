//! Personalised PageRank (PPR) and shortest-path distance.

use pairlink_core::{Result, TrainSet};
use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::{L3, PageRank};
use pairlink_numeric::{SparseAccumulator, prefetch, select_top_k};

use super::distance::DistanceFinder;
use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, PairBatch, SharedState, node_cache::NodeCache,
};

/// The largest entries of one node's PPR vector, each divided by the square root of its node's degree.
struct PprVector {
    /// In descending order.
    entries: Box<[(NodeId, f32)]>,
    norm: f32,
}

/// The terms that compare another node's vector with the anchor's.
struct PprComparison {
    inner_product: f32,
    other_norm: f32,
    /// The entry for the anchor in the other node's vector.
    anchor_entry: f32,
}

pub struct PageRankFeatures {
    vectors: NodeCache<PprVector>,
    max_entry_count: usize,
    pagerank: PageRank,
    distance_finder: DistanceFinder,
    same_component_column: usize,
    two_hop_count_column: usize,
    three_hop_count_column: usize,
}

impl PageRankFeatures {
    fn get_vector(&self, graph: &Graph, start: NodeId) -> &PprVector {
        self.vectors.get_or_init(start, || self.compute_vector(graph, start))
    }

    fn compute_vector(&self, graph: &Graph, start: NodeId) -> PprVector {
        let probabilities = self.pagerank.around(graph, start).into_iter();
        let entries =
            probabilities.map(|(node, probability)| (node, probability * L3::compute_weight(graph.degree(node))));
        let entries = select_top_k(entries, self.max_entry_count);
        let norm = entries.iter().map(|(_, value)| value * value).sum::<f32>().sqrt();
        PprVector { entries: entries.into(), norm }
    }

    /// Returns the distance of each pair of `batch`. The preceding columns of `matrix` give it, unless a search is needed.
    fn find_distances(&self, graph: &Graph, batch: &PairBatch, matrix: &FeatureMatrix) -> Vec<Option<usize>> {
        let is_positive = |column_index, row: usize| matrix.get_column(column_index)[row] > 0.0;
        let short_paths = [(2, self.two_hop_count_column), (3, self.three_hop_count_column)];
        let get_short_distance =
            |row| short_paths.into_iter().find(|&(_, column)| is_positive(column, row)).map(|(length, _)| length);
        let mut distances = Vec::from_iter((0..matrix.row_count()).map(get_short_distance));
        let needs_search = |&row: &usize| distances[row].is_none() && is_positive(self.same_component_column, row);
        let (rows, nodes): (Vec<usize>, Vec<NodeId>) =
            (0..matrix.row_count()).filter(needs_search).map(|row| (row, batch.other_nodes[row])).unzip();
        for (row, distance) in rows.into_iter().zip(self.distance_finder.find_distances(graph, batch.anchor, &nodes)) {
            distances[row] = distance;
        }
        distances
    }
}

impl FeatureGroup for PageRankFeatures {
    const NAME: &'static str = "pagerank";
    const VERSION: u32 = 1;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        (!config.is_repeating_log).then_some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        ColumnList::new()
            .with_pair_columns(FactorLabel::RandomWalks, ["ppr_inner_product", "ppr_cosine"])
            .with_endpoint_columns(FactorLabel::RandomWalks, ["ppr"])
            .with_endpoint_columns(FactorLabel::Degrees, ["ppr_norm"])
            .with_pair_columns(FactorLabel::RandomWalks, ["inverse_distance"])
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        let max_entry_count = 2 * context.shared.config().similar_node_count;
        Ok(Self {
            vectors: NodeCache::new(context.shared.graph()),
            distance_finder: DistanceFinder::default(),
            max_entry_count,
            // This tolerance is just small enough to rank about `max_entry_count` nodes.
            pagerank: PageRank { tolerance: 0.1 / max_entry_count as f32, ..PageRank::default() },
            same_component_column: context.find_column("same_component")?,
            two_hop_count_column: context.find_column("common_neighbours")?,
            three_hop_count_column: context.find_column("three_hop_paths")?,
        })
    }

    fn update(&self, shared: &SharedState, _: &GraphChange) -> Option<Self> {
        Some(Self { vectors: NodeCache::new(shared.graph()), distance_finder: DistanceFinder::default(), ..*self })
    }

    fn append_features(&self, context: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let graph = context.shared.graph();
        let anchor_vector = self.get_vector(graph, batch.anchor);
        let anchor_entries = SparseAccumulator::from_entries(graph.node_count(), anchor_vector.entries.iter().copied());
        let other_vectors = self.vectors.get_or_init_each(batch.other_nodes, |node| self.compute_vector(graph, node));
        other_vectors.iter().for_each(|vector| prefetch(&vector.entries));
        let anchor = batch.anchor;
        let comparisons = Vec::from_iter(other_vectors.iter().map(|vector| {
            let mut inner_product = 0.0;
            let mut anchor_entry = 0.0;
            for &(node, value) in &vector.entries {
                inner_product += value * anchor_entries.get(node);
                anchor_entry = if node == anchor { value } else { anchor_entry };
            }
            PprComparison { inner_product, other_norm: vector.norm, anchor_entry }
        }));
        matrix.append_pair_columns(|row| {
            let PprComparison { inner_product, other_norm, .. } = comparisons[row];
            [inner_product, inner_product / (anchor_vector.norm * other_norm)]
        });
        matrix.append_endpoint_columns(|row| {
            [[anchor_entries.get(batch.other_nodes[row])], [comparisons[row].anchor_entry]]
        });
        matrix.append_endpoint_columns(|row| [[anchor_vector.norm], [comparisons[row].other_norm]]);
        let distances = self.find_distances(graph, batch, matrix);
        matrix.append_pair_columns(|row| [distances[row].map_or(0.0, |distance| (distance as f32).recip())]);
        Ok(())
    }

    fn retrieve_candidates(
        &self,
        context: &FeatureContext,
        request: &CandidateRequest,
        lists: &mut Vec<CandidateList>,
    ) {
        let graph = context.shared.graph();
        let entries = self.get_vector(graph, request.query.node).entries.iter();
        let probabilities = entries
            .filter(|&&(node, _)| (request.is_candidate)(node))
            .map(|&(node, value)| (node, value / L3::compute_weight(graph.degree(node))));
        lists.push(select_top_k(probabilities, self.max_entry_count));
    }
}
