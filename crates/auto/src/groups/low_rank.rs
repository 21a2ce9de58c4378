//! Node vectors from linear algebra: leading eigenvectors, and random projections of lazy random walks.

use std::sync::Arc;

use pairlink_core::{ModelWriter, Result, Run, TrainSet};
use pairlink_graph::{Graph, NodeId};
use pairlink_heuristics::L3;
use pairlink_numeric::{DenseMatrix, LANES, add_scaled, dispatch_simd, dot, prefetch};
use rayon::prelude::*;

use crate::features::{
    BuildContext, ColumnList, FactorLabel, FeatureConfig, FeatureContext, FeatureGroup, FeatureMatrix, GraphChange,
    PairBatch, SharedState,
    change::NeighbourChange,
    row_overlay::RowOverlay,
    unit_vectors::{compute_cosine, quantise_row},
};

const EIGENVALUES_ENTRY: &str = "eigenvalues";
const EIGENVECTORS_ENTRY: &str = "eigenvectors";
const SKETCHES_ENTRY: &str = "sketches";

/// The leading eigenpairs of the adjacency matrix.
#[derive(Clone)]
struct Spectrum {
    eigenvalues: Vec<f32>,
    /// A row for each node.
    eigenvectors: Arc<Vec<f32>>,
    changed_rows: RowOverlay<f32>,
    /// For each feature, whether it is exact up to rounding error, and therefore an integer.
    is_exact: [bool; 4],
}

/// Returns the ascending numbers of eigenpairs from which the adjacency matrix is reconstructed.
fn get_truncation_ranks(rank: usize) -> [usize; 3] {
    [LANES, rank.min(2 * LANES), rank]
}

impl Spectrum {
    /// Runs subspace iteration from a random basis, followed by a Rayleigh-Ritz step.
    fn new(graph: &Graph, rank: usize, run: &Run) -> Result<Self> {
        const ITERATION_COUNT: usize = 4;
        let scales = vec![1.0; graph.node_count()];
        let multiply =
            |basis: &DenseMatrix, image: &mut DenseMatrix| basis.multiply_scaled_adjacency(graph, &scales, image);
        let initial_basis = DenseMatrix::new_random(graph.node_count(), rank, "eigenvectors");
        let (eigenvalues, eigenvectors) = initial_basis
            .iterate_subspace(ITERATION_COUNT, |basis, image| multiply(basis, image), run)?
            .compute_eigenpairs(multiply)?;
        let eigenvectors = Vec::from_iter(graph.nodes().map(|node| eigenvectors.row(node))).concat();
        Ok(Self::from_eigenpairs(graph, eigenvalues, eigenvectors))
    }

    /// A small graph may have no further eigenpairs. The reconstruction is then exact, and must be rounded: a non-edge
    /// would otherwise get pure rounding error, which the ranker would scale up like any feature.
    fn from_eigenpairs(graph: &Graph, eigenvalues: Vec<f32>, eigenvectors: Vec<f32>) -> Self {
        // The sum of the squares of all eigenvalues is the number of non-zero entries.
        let sum_squares = |rank: usize| eigenvalues[..rank].iter().map(|value| value * value).sum::<f32>();
        let is_complete = |rank| sum_squares(rank) >= 0.999 * graph.adjacency().items().len() as f32;
        let [small, medium, large] = get_truncation_ranks(eigenvalues.len()).map(is_complete);
        Self {
            eigenvalues,
            eigenvectors: eigenvectors.into(),
            changed_rows: RowOverlay::default(),
            is_exact: [small, medium, large, large],
        }
    }

    #[inline(always)]
    fn get_row(&self, node: NodeId) -> &[f32] {
        let rank = self.eigenvalues.len();
        self.changed_rows.get_row(node).unwrap_or_else(|| &self.eigenvectors[node.index() * rank..][..rank])
    }

    /// Folds in the changed nodes: by the eigenvalue equation, a row is the sum of the neighbours' rows, divided by the
    /// eigenvalues.
    fn apply_change(&self, graph: &Graph, change: &GraphChange) -> Self {
        let mut spectrum = self.clone();
        for node in graph.nodes().skip(change.earlier_graph.node_count()) {
            spectrum.changed_rows.set_row(node, vec![0.0; self.eigenvalues.len()]);
        }
        let earlier = spectrum.clone();
        for NeighbourChange { node, neighbour, sign } in change.list_neighbour_changes(graph) {
            let terms = earlier.get_row(neighbour).iter().zip(&self.eigenvalues);
            // An eigenvalue near zero would amplify the error of its eigenvector.
            let terms = terms.map(|(entry, value)| sign * entry * value / (value * value).max(1.0));
            let row = spectrum.get_row(node).iter().zip(terms).map(|(entry, term)| entry + term).collect();
            spectrum.changed_rows.set_row(node, row);
        }
        spectrum
    }

    /// Appends each pair's entry in the reconstruction at each truncation rank, and in the square of the last one.
    #[inline(always)]
    fn append_features(&self, anchor: NodeId, other_nodes: &[NodeId], matrix: &mut FeatureMatrix) {
        let ranks = get_truncation_ranks(self.eigenvalues.len());
        let scale_row =
            |row: &[f32]| Vec::from_iter(row.iter().zip(&self.eigenvalues).map(|(entry, value)| entry * value));
        let scaled_row = scale_row(self.get_row(anchor));
        let twice_scaled_row = scale_row(&scaled_row);
        matrix.append_pair_columns(
            #[inline(always)]
            |row| {
                let other_row = self.get_row(other_nodes[row]);
                let mut entries = [0.0; 4];
                let mut cumulative_sum = 0.0;
                let mut start = 0;
                for (entry, rank) in entries.iter_mut().zip(ranks) {
                    cumulative_sum += dot(&scaled_row[start..rank], &other_row[start..rank]);
                    *entry = cumulative_sum;
                    start = rank;
                }
                entries[3] = dot(&twice_scaled_row, other_row);
                std::array::from_fn::<_, 4, _>(|index| {
                    if self.is_exact[index] { entries[index].round() } else { entries[index] }
                })
            },
        );
    }
}

const WALK_LENGTHS: [usize; 4] = [2, 6, 18, 54];
/// A lazy walk does not oscillate between the partitions of a bipartite graph.
const STAY_PROBABILITY: f32 = 0.2;

/// Computes, for each node and each of [`WALK_LENGTHS`], a random projection of the distribution of a lazy random walk.
/// The cosine of two sketches estimates that of the distributions.
fn compute_sketches(graph: &Graph, rank: usize, run: &Run) -> Result<Vec<i16>> {
    let values_per_node = WALK_LENGTHS.len() * rank;
    let mut projections = DenseMatrix::new_random(graph.node_count(), rank, "sketch");
    // With rows that are divided by the square root of the degree, a step reads no weight of a neighbour.
    projections
        .update_rows(|node, row| row.iter_mut().for_each(|value| *value *= L3::compute_weight(graph.degree(node))));
    let mut next_projections = projections.clone();
    let mut sketches = vec![0; graph.node_count() * values_per_node];
    let mut step_count = 0;
    for (length_index, length) in WALK_LENGTHS.into_iter().enumerate() {
        for _ in std::mem::replace(&mut step_count, length)..length {
            run.check_cancelled()?;
            projections.multiply_sparse(
                graph,
                #[inline(always)]
                |_, _| &1.0,
                // An isolated node keeps its row, which would otherwise decay to subnormal numbers, which are slow.
                #[inline(always)]
                |node| match graph.degree(node) {
                    0 => [0.0, 1.0],
                    degree => [(1.0 - STAY_PROBABILITY) / degree as f32, STAY_PROBABILITY],
                },
                &mut next_projections,
            );
            std::mem::swap(&mut projections, &mut next_projections);
        }
        sketches.par_chunks_mut(values_per_node).zip(0..u32::MAX).with_min_len(512).for_each(
            |(node_sketches, node)| {
                dispatch_simd(
                    #[inline(always)]
                    || quantise_row(projections.row(NodeId(node)), &mut node_sketches[length_index * rank..]),
                );
            },
        );
    }
    Ok(sketches)
}

pub struct LowRankFeatures {
    spectrum: Spectrum,
    /// Of shape `[node_count, WALK_LENGTHS.len(), rank]`.
    sketches: Arc<Vec<i16>>,
    changed_sketches: RowOverlay<i16>,
}

impl LowRankFeatures {
    #[inline(always)]
    fn get_sketch(&self, node: NodeId, length_index: usize) -> &[i16] {
        let rank = self.spectrum.eigenvalues.len();
        let sketches = self.changed_sketches.get_row(node);
        &sketches.unwrap_or_else(|| &self.sketches[node.index() * WALK_LENGTHS.len() * rank..])[length_index * rank..]
            [..rank]
    }

    /// Returns the sketches of `node`, moved towards those of the neighbours that it gained, and away from the others.
    fn blend_sketches(&self, node: NodeId, change: &GraphChange, neighbour_changes: &[NeighbourChange]) -> Vec<i16> {
        let rank = self.spectrum.eigenvalues.len();
        let mut sketches = vec![0; WALK_LENGTHS.len() * rank];
        for (length_index, sketch) in sketches.chunks_mut(rank).enumerate() {
            let mut sums = vec![0.0; rank];
            let terms = neighbour_changes.iter().map(|change| (change.neighbour, change.sign));
            for (other, weight) in terms.chain([(node, change.get_earlier_degree(node) as f32)]) {
                if change.get_earlier_degree(other) > 0 {
                    add_scaled(
                        &mut sums,
                        weight,
                        &Vec::from_iter(self.get_sketch(other, length_index).iter().map(|&value| f32::from(value))),
                    );
                }
            }
            quantise_row(&sums, sketch);
        }
        sketches
    }

    /// Estimates the cosine similarity of the distributions of two-step lazy walks from two nodes.
    #[inline]
    pub fn estimate_cosine_similarity(&self, first: NodeId, second: NodeId) -> f32 {
        compute_cosine(self.get_sketch(first, 0), self.get_sketch(second, 0))
    }
}

impl FeatureGroup for LowRankFeatures {
    const NAME: &'static str = "low_rank";
    const VERSION: u32 = 1;
    const CACHE_SECTION: Option<&'static str> = None;
    type Settings = ();

    fn configure(_: &TrainSet, config: &FeatureConfig) -> Option<()> {
        (!config.is_repeating_log).then_some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        let spectral_names =
            ["adjacency_small_rank", "adjacency_medium_rank", "adjacency_large_rank", "squared_adjacency_large_rank"];
        ColumnList::new().with_pair_columns(FactorLabel::LowRank, spectral_names).with_pair_columns(
            FactorLabel::RandomWalks,
            WALK_LENGTHS.map(|length| format!("walk_cosine_{length}_steps")),
        )
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        let graph = context.shared.graph();
        let rank = context.shared.config().rank;
        let value_count = graph.node_count() * rank;
        let sketches = match context.cache.filter(|cache| cache.contains_entry(SKETCHES_ENTRY)) {
            Some(cache) => cache.get(SKETCHES_ENTRY, &[WALK_LENGTHS.len() * value_count])?,
            None => compute_sketches(graph, rank, context.run)?,
        };
        let spectrum = match context.cache.filter(|cache| cache.contains_entry(EIGENVALUES_ENTRY)) {
            Some(cache) => Spectrum::from_eigenpairs(
                graph,
                cache.get(EIGENVALUES_ENTRY, &[rank])?,
                cache.get(EIGENVECTORS_ENTRY, &[value_count])?,
            ),
            None => Spectrum::new(graph, rank, context.run)?,
        };
        Ok(Self { spectrum, sketches: sketches.into(), changed_sketches: RowOverlay::default() })
    }

    fn prefetch_rows(&self, batch: &PairBatch) {
        for &node in batch.other_nodes {
            prefetch(self.spectrum.get_row(node));
            (0..WALK_LENGTHS.len()).for_each(|length_index| prefetch(self.get_sketch(node, length_index)));
        }
    }

    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        let mut neighbour_changes = change.list_neighbour_changes(shared.graph());
        neighbour_changes.sort_by_key(|change| change.node);
        let mut changed_sketches = self.changed_sketches.clone();
        for node in shared.graph().nodes().skip(change.earlier_graph.node_count()) {
            changed_sketches.set_row(node, self.blend_sketches(node, change, &[]));
        }
        for changes in neighbour_changes.chunk_by(|left, right| left.node == right.node) {
            changed_sketches.set_row(changes[0].node, self.blend_sketches(changes[0].node, change, changes));
        }
        Some(Self {
            spectrum: self.spectrum.apply_change(shared.graph(), change),
            sketches: self.sketches.clone(),
            changed_sketches,
        })
    }

    fn append_features(&self, _: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let PairBatch { anchor, other_nodes, .. } = *batch;
        dispatch_simd(
            #[inline(always)]
            || {
                self.spectrum.append_features(anchor, other_nodes, matrix);
                for length_index in 0..WALK_LENGTHS.len() {
                    let anchor_sketch = self.get_sketch(anchor, length_index);
                    matrix.append_pair_columns(
                        #[inline(always)]
                        |row| [compute_cosine(anchor_sketch, self.get_sketch(other_nodes[row], length_index))],
                    );
                }
            },
        );
        Ok(())
    }

    /// Always saves the eigenpairs: rounding determines the eigenvectors of equal eigenvalues, and differs between CPUs.
    fn save(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()> {
        cache.put_list(EIGENVALUES_ENTRY, &self.spectrum.eigenvalues);
        cache.put_list(EIGENVECTORS_ENTRY, &self.spectrum.eigenvectors);
        if is_full_cache {
            cache.put_list(SKETCHES_ENTRY, &self.sketches);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eigenvalues_of_cliques_match_closed_form() {
        // A clique of k nodes has the eigenvalue k - 1 once, and otherwise -1.
        let create_clique = |size: u32| {
            (0..size).flat_map(move |a| (0..a).map(move |b| (format!("{size}/{a}"), format!("{size}/{b}"))))
        };
        let graph = Graph::from_edges([30, 20, 10].into_iter().flat_map(create_clique)).unwrap();
        let eigenvalues = Spectrum::new(&graph, LANES, &Run::new(0)).unwrap().eigenvalues;
        assert!(
            eigenvalues.iter().zip([29.0, 19.0, 9.0, -1.0]).all(|(actual, expected)| (actual - expected).abs() < 1e-2),
            "{eigenvalues:?}"
        );
    }

    #[test]
    fn low_rank_graph_is_reconstructed_without_rounding_error() {
        let ring = Vec::from_iter((0..40).map(|node| (node, (node + 1) % 40)));
        let ring_with_chords =
            Vec::from_iter((0..40).flat_map(|node| [1, 7, node / 3 + 2].map(|offset| (node, (node + offset) % 40))));
        let bipartite =
            Vec::from_iter((20..200).flat_map(|user| [user % 7, 7 + user / 3 % 13].map(|item| (user, item))));
        for edges in [ring, ring_with_chords, bipartite] {
            let named_edges = edges.iter().map(|(source, target)| (source.to_string(), target.to_string()));
            let graph = Graph::from_edges(named_edges).unwrap();
            let anchor = NodeId(0);
            let other_nodes = Vec::from_iter(graph.nodes().skip(1));
            let mut matrix = FeatureMatrix::new(vec![false; other_nodes.len()], 4);
            Spectrum::new(&graph, 4 * LANES, &Run::new(0)).unwrap().append_features(anchor, &other_nodes, &mut matrix);
            for (row, &other) in other_nodes.iter().enumerate() {
                let common_count = graph.neighbours(anchor).iter().filter(|&&node| graph.linked(node, other)).count();
                let expected = [f32::from(graph.linked(anchor, other)), common_count as f32];
                assert_eq!(Vec::from_iter(matrix.iter_row(row).skip(2)), expected);
            }
        }
    }
}
