//! A linear autoencoder over the nodes of highest degree, the landmarks (EASE; Steck, 2019).
//!
//! It predicts each landmark's column of the adjacency matrix from the other landmarks' columns by ridge regression.
//! With `P` the inverse of the penalised Gram matrix, the weight of landmark `a` for landmark `v` is `-P[a,v] / P[v,v]`.

use std::sync::Arc;

use faer::{
    MatMut, Par,
    dyn_stack::{MemBuffer, MemStack},
    linalg::cholesky::llt::{factor, solve},
};
use pairlink_core::{Error, ModelReader, ModelWriter, Result, Run, TrainSet};
use pairlink_graph::{Csr, Endpoint, Graph, NodeId, Pair};
use pairlink_heuristics::L3;
use pairlink_numeric::{add_scaled, dispatch_simd, select_top_k_filtered};
use rayon::prelude::*;

use crate::features::{
    BuildContext, CandidateList, CandidateRequest, ColumnList, FactorLabel, FeatureConfig, FeatureContext,
    FeatureGroup, FeatureMatrix, GraphChange, NeighbourEvidence, PairBatch, SharedState, change::NeighbourChange,
    degrees::select_hubs, float4::Float4, row_overlay::RowOverlay,
};

/// Each landmark's ridge penalty includes this multiple of its diagonal Gram entry, which has the effect of dropout.
const DIAGONAL_PENALTY: f32 = 1.5;
/// Each landmark's ridge penalty includes this multiple of the mean diagonal Gram entry.
const MEAN_PENALTY: f32 = 3.0;

const INVERSE_ENTRY: &str = "inverse";
const SCALES_ENTRY: &str = "scales";

pub struct Autoencoder {
    /// In descending order of degree.
    landmarks: Vec<NodeId>,
    /// Each node's index in `landmarks`.
    landmark_indices: Vec<Option<u32>>,
    /// The sorted landmark indices of each node's neighbours.
    adjacent_landmarks: Csr<u32>,
    /// `P`, with zeros on its diagonal, since a landmark must not predict itself.
    inverse: Arc<Vec<f32>>,
    /// The rows that replace those of `inverse` in predicting the landmarks whose neighbours have changed.
    changed_outputs: RowOverlay<f32>,
    /// `-1 / P[v,v]` for each landmark `v`.
    scales: Vec<f32>,
}

/// Computes the lower triangle of the penalised Gram matrix, in column-major order. Each row of the adjacency matrix is
/// weighted by the inverse square root of its degree.
fn compute_gram_matrix(graph: &Graph, landmarks: &[NodeId], adjacent_landmarks: &Csr<u32>) -> Vec<f32> {
    let size = landmarks.len();
    let mut gram = vec![0.0f32; size * size];
    gram.par_chunks_mut(size.max(1)).zip(landmarks).enumerate().for_each(|(column_index, (column, &landmark))| {
        for &node in graph.neighbours(landmark) {
            let row_indices = adjacent_landmarks.row(node.index());
            let weight = L3::compute_weight(graph.degree(node));
            let start = row_indices.partition_point(|&row_index| (row_index as usize) < column_index);
            row_indices[start..].iter().for_each(|&row_index| column[row_index as usize] += weight);
        }
    });
    let diagonal_mean = gram.iter().step_by(size + 1).sum::<f32>() / size as f32;
    for entry in gram.iter_mut().step_by(size + 1) {
        *entry += DIAGONAL_PENALTY * *entry + MEAN_PENALTY * diagonal_mean;
    }
    gram
}

/// Computes the full inverse of a positive definite matrix from its lower triangle.
fn invert_matrix(mut matrix: Vec<f32>, size: usize, run: &Run) -> Result<Vec<f32>> {
    const BLOCK_SIZE: usize = 192;
    if size == 0 {
        return Ok(matrix);
    }
    let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f32>(size, Par::Seq, Default::default()));
    let stack = MemStack::new(&mut scratch);
    let mut lower = MatMut::from_column_major_slice_mut(&mut matrix, size, size);
    factor::cholesky_in_place(lower.as_mut(), Default::default(), Par::Seq, stack, Default::default()).map_err(
        |_| Error::Data(format!("Cholesky factorisation failed for the autoencoder's Gram matrix of size {size}")),
    )?;
    run.check_cancelled()?;
    let mut entries = vec![0.0; size * size];
    // From its diagonal down, a block of columns depends only on the trailing part of the factor. The blocks have a fixed
    // size, so the result does not depend on the number of threads.
    entries.par_chunks_mut(BLOCK_SIZE * size).enumerate().with_max_len(1).for_each(|(index, columns)| {
        let start = index * BLOCK_SIZE;
        let mut block =
            MatMut::from_column_major_slice_mut(columns, size, BLOCK_SIZE.min(size - start)).get_mut(start.., ..);
        block.as_mut().diagonal_mut().fill(1.0);
        solve::solve_in_place(lower.as_ref().get(start.., start..), block, Par::Seq, MemStack::new(&mut []));
    });
    fill_upper_triangle(&mut entries, size);
    Ok(entries)
}

/// Completes a symmetric column-major matrix from its lower triangle. It proceeds by tiles, since a naive transpose of
/// a matrix this large misses the CPU cache at every entry.
fn fill_upper_triangle(entries: &mut [f32], size: usize) {
    const TILE_SIZE: usize = 32;
    for left in (0..size).step_by(TILE_SIZE) {
        for top in (left..size).step_by(TILE_SIZE) {
            for row in top..size.min(top + TILE_SIZE) {
                for column in left..row.min(left + TILE_SIZE) {
                    entries[row * size + column] = entries[column * size + row];
                }
            }
        }
    }
}

impl Autoencoder {
    /// Reads the model of `graph` from the cache of `context`, or else fits it.
    pub(super) fn new(graph: &Graph, context: &BuildContext) -> Result<Self> {
        let max_landmarks = context.shared.config().landmark_count;
        match context.cache.filter(|cache| cache.contains_entry(INVERSE_ENTRY)) {
            Some(cache) => Self::load(graph, max_landmarks, cache),
            None => Self::fit(graph, max_landmarks, context.run),
        }
    }

    fn fit(graph: &Graph, max_landmarks: usize, run: &Run) -> Result<Self> {
        let mut model = Self::select_landmarks(graph, max_landmarks);
        let size = model.landmarks.len();
        let gram = compute_gram_matrix(graph, &model.landmarks, &model.adjacent_landmarks);
        let mut inverse = invert_matrix(gram, size, run)?;
        model.scales = inverse.iter_mut().step_by(size + 1).map(|entry| -std::mem::take(entry).recip()).collect();
        Ok(Self { inverse: inverse.into(), ..model })
    }

    fn load(graph: &Graph, max_landmarks: usize, cache: &ModelReader) -> Result<Self> {
        let mut model = Self::select_landmarks(graph, max_landmarks);
        let size = model.landmarks.len();
        let lower: Vec<f32> = cache.get(INVERSE_ENTRY, &[size * (size + 1) / 2])?;
        model.scales = cache.get(SCALES_ENTRY, &[size])?;
        let mut inverse = vec![0.0; size * size];
        let mut offset = 0;
        for column in 0..size {
            inverse[column * size..][column..size].copy_from_slice(&lower[offset..][..size - column]);
            offset += size - column;
        }
        fill_upper_triangle(&mut inverse, size);
        Ok(Self { inverse: inverse.into(), ..model })
    }

    /// Returns a model whose `inverse` and `scales` are empty.
    fn select_landmarks(graph: &Graph, max_landmarks: usize) -> Self {
        let landmarks = select_hubs(graph, max_landmarks);
        let mut landmark_indices = vec![None; graph.node_count()];
        landmarks.iter().zip(0..).for_each(|(node, index)| landmark_indices[node.index()] = Some(index));
        let adjacent_landmarks = Csr::from_entries(graph.node_count(), || {
            landmarks
                .iter()
                .zip(0..)
                .flat_map(|(&landmark, index)| graph.neighbours(landmark).iter().map(move |node| (node.index(), index)))
        });
        Self {
            landmarks,
            landmark_indices,
            adjacent_landmarks,
            inverse: Arc::default(),
            changed_outputs: RowOverlay::default(),
            scales: Vec::new(),
        }
    }

    /// Returns the model for `graph`, with the same landmarks and Gram matrix. The changed nodes get new inputs, and the
    /// changed landmarks are regressed on their new columns.
    pub(super) fn apply_change(&self, graph: &Graph, change: &GraphChange) -> Self {
        /// A row of the adjacency matrix with more landmarks has a small weight, and is expensive to regress on.
        const MAX_INPUT_COUNT: usize = 256;
        let mut landmark_indices = self.landmark_indices.clone();
        landmark_indices.resize(graph.node_count(), None);
        let list_inputs = |node: NodeId| {
            let mut indices =
                Vec::from_iter(graph.neighbours(node).iter().filter_map(|node| landmark_indices[node.index()]));
            indices.sort_unstable();
            (node.index(), indices)
        };
        let adjacent_landmarks = self
            .adjacent_landmarks
            .with_replaced_rows(graph.node_count(), change.nodes.iter().copied().map(list_inputs));

        let mut changed_outputs = self.changed_outputs.clone();
        for NeighbourChange { node, neighbour, sign } in change.list_neighbour_changes(graph) {
            let inputs = adjacent_landmarks.row(neighbour.index());
            let Some(output) = landmark_indices[node.index()].filter(|_| inputs.len() <= MAX_INPUT_COUNT) else {
                continue;
            };
            let mut row = changed_outputs.get_row(node).unwrap_or(self.get_row(output)).to_vec();
            let row_weight = L3::compute_weight(graph.degree(neighbour).max(change.get_earlier_degree(neighbour)));
            let factor = sign * row_weight / self.scales[output as usize];
            dispatch_simd(
                #[inline(always)]
                || {
                    for &input in inputs.iter().filter(|&&input| input != output) {
                        add_scaled(&mut row, factor, self.get_row(input));
                        row[input as usize] -= factor / self.scales[input as usize];
                    }
                },
            );
            row[output as usize] = 0.0;
            changed_outputs.set_row(node, row);
        }
        Self {
            landmarks: self.landmarks.clone(),
            landmark_indices,
            adjacent_landmarks,
            inverse: self.inverse.clone(),
            changed_outputs,
            scales: self.scales.clone(),
        }
    }

    /// Returns the weights of the landmarks for `output` up to a factor, and that factor, if `output` is a landmark.
    #[inline(always)]
    fn get_output_row(&self, output: NodeId) -> Option<(&[f32], f32)> {
        let index = self.landmark_indices[output.index()]?;
        Some((self.changed_outputs.get_row(output).unwrap_or_else(|| self.get_row(index)), self.scales[index as usize]))
    }

    #[inline(always)]
    fn get_row(&self, landmark_index: u32) -> &[f32] {
        &self.inverse[landmark_index as usize * self.scales.len()..][..self.scales.len()]
    }

    /// Returns the regression weight of `input` for `output`, which is zero unless both are landmarks.
    pub(super) fn get_weight(&self, input: NodeId, output: NodeId) -> f32 {
        self.sum_weights([(input, 1.0)].into_iter(), output)
    }

    /// Predicts the edge to `output` from the weighted nodes `inputs`.
    #[inline]
    pub(super) fn sum_weights(&self, inputs: impl Iterator<Item = (NodeId, f32)>, output: NodeId) -> f32 {
        let Some((row, scale)) = self.get_output_row(output) else { return 0.0 };
        let terms = inputs
            .filter_map(|(node, weight)| Some(weight * (row[self.landmark_indices[node.index()]? as usize] * scale)));
        terms.fold(0.0, |sum, term| sum + term)
    }

    /// Predicts the edge from `node` to `output` from the neighbours of `node`.
    pub(super) fn predict_edge(&self, node: NodeId, output: NodeId) -> f32 {
        let Some((row, scale)) = self.get_output_row(output) else { return 0.0 };
        let (chunks, remainder) = self.adjacent_landmarks.row(node.index()).as_chunks::<4>();
        // Four accumulators shorten the dependency chain of the additions.
        let sums =
            chunks.iter().fold(Float4::default(), |sums, chunk| sums + Float4(chunk.map(|index| row[index as usize])));
        let sum: f32 = sums.0.iter().chain(remainder.iter().map(|&index| &row[index as usize])).sum();
        sum * scale
    }

    /// Retrieves the landmarks that the weighted nodes `inputs` predict best.
    pub(super) fn retrieve_outputs(
        &self,
        inputs: impl Iterator<Item = (NodeId, f32)>,
        request: &CandidateRequest,
    ) -> CandidateList {
        self.retrieve_top_outputs(
            inputs.filter_map(|(node, weight)| Some((self.landmark_indices[node.index()]?, weight))),
            request,
        )
    }

    /// `inputs` are landmark indices with their weights.
    fn retrieve_top_outputs(
        &self,
        inputs: impl Iterator<Item = (u32, f32)>,
        request: &CandidateRequest,
    ) -> CandidateList {
        let mut scores = vec![0.0f32; self.landmarks.len()];
        dispatch_simd(
            #[inline(always)]
            || {
                for (index, weight) in inputs {
                    scores.iter_mut().zip(self.get_row(index)).for_each(|(score, entry)| *score += weight * entry);
                }
                scores.iter_mut().zip(&self.scales).for_each(|(score, scale)| *score *= scale);
            },
        );
        select_top_k_filtered(self.landmarks.iter().copied().zip(scores), request.count, |node, score| {
            score > 0.0 && (request.is_candidate)(node)
        })
    }
}

impl FeatureGroup for Autoencoder {
    const NAME: &'static str = "autoencoder";
    const VERSION: u32 = 1;
    const RETRIEVAL_PRIORITY: u32 = 2;
    const CACHE_SECTION: Option<&'static str> = None;
    type Settings = ();

    fn configure(_: &TrainSet, _: &FeatureConfig) -> Option<()> {
        Some(())
    }

    fn column_names(_: &FeatureConfig, _: &()) -> ColumnList {
        ColumnList::new()
            .with_endpoint_columns(FactorLabel::Autoencoder, ["ease_score", "ease_weight"])
            .with_endpoint_columns(FactorLabel::Degrees, ["ease_scale"])
    }

    fn build(context: &BuildContext, _: &()) -> Result<Self> {
        Self::new(context.shared.graph(), context)
    }

    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        Some(self.apply_change(shared.graph(), change))
    }

    fn append_features(&self, _: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let compute_features = |node, output| [self.predict_edge(node, output), self.get_weight(node, output)];
        matrix.append_endpoint_columns(|row| {
            let [anchor, other] = batch.get_endpoints(row);
            [compute_features(anchor, other), compute_features(other, anchor)]
        });
        let get_scale =
            |node: NodeId| [self.landmark_indices[node.index()].map_or(0.0, |index| -self.scales[index as usize])];
        matrix.append_endpoint_columns(|row| batch.get_endpoints(row).map(get_scale));
        Ok(())
    }

    /// Retrieves the landmarks with the highest predictions.
    fn retrieve_candidates(&self, _: &FeatureContext, request: &CandidateRequest, lists: &mut Vec<CandidateList>) {
        let input_indices = self.adjacent_landmarks.row(request.query.node.index());
        if !input_indices.is_empty() {
            lists.push(self.retrieve_top_outputs(input_indices.iter().map(|&index| (index, 1.0)), request));
        }
    }

    fn collect_evidence(&self, context: &FeatureContext, pair: Pair, endpoint: Endpoint) -> Vec<NeighbourEvidence> {
        let neighbours = context.shared.graph().neighbours(pair.node(endpoint));
        let weights = neighbours.iter().map(|&node| self.get_weight(node, pair.node(endpoint.other())).max(0.0));
        vec![NeighbourEvidence { label: FactorLabel::Autoencoder, weights: weights.collect() }]
    }

    /// Saves only the lower triangle of `inverse`.
    fn save(&self, cache: &mut ModelWriter, is_full_cache: bool) -> Result<()> {
        if is_full_cache {
            let columns = (0..self.scales.len()).map(|index| &self.get_row(index as u32)[index..]);
            cache.put_list(INVERSE_ENTRY, &Vec::from_iter(columns).concat());
            cache.put_list(SCALES_ENTRY, &self.scales);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inverse_of_several_blocks_equals_the_closed_form() {
        const SIZE: usize = 450;
        // By the Sherman-Morrison formula, the inverse of I + u uᵀ is I − u uᵀ / (1 + uᵀ u).
        let get_element = |index: usize| (index as f32).sin();
        let create_matrix = |factor: f32| {
            let indices = (0..SIZE * SIZE).map(|index| (index / SIZE, index % SIZE));
            indices.map(move |(column, row)| f32::from(row == column) + factor * get_element(row) * get_element(column))
        };
        let squared_norm: f32 = (0..SIZE).map(|index| get_element(index).powi(2)).sum();
        let inverse = invert_matrix(create_matrix(1.0).collect(), SIZE, &Run::new(0)).unwrap();
        let expected = create_matrix(-1.0 / (1.0 + squared_norm));
        assert!(inverse.iter().zip(expected).all(|(actual, expected)| (actual - expected).abs() < 1e-4));
    }

    /// At the optimum of a ridge regression, each input's correlation with the residual is its weight times its penalty.
    #[test]
    fn weights_solve_ridge_regression_of_each_landmark() {
        let edges = (0..40)
            .flat_map(|node| [1, 7, node / 3 + 2].map(|offset| (node.to_string(), ((node + offset) % 40).to_string())));
        let graph = Graph::from_edges(edges).unwrap();
        let model = Autoencoder::fit(&graph, 35, &Run::new(0)).unwrap();
        let get_row_weight = |&row: &NodeId| (graph.degree(row) as f32).powf(-0.5);
        let compute_diagonal = |node: NodeId| graph.neighbours(node).iter().map(get_row_weight).sum::<f32>();
        let diagonal_mean = model.landmarks.iter().map(|&node| compute_diagonal(node)).sum::<f32>() / 35.0;
        for &output in &model.landmarks {
            for &input in model.landmarks.iter().filter(|&&input| input != output) {
                let compute_residual = |row: &NodeId| {
                    get_row_weight(row) * (f32::from(graph.linked(*row, output)) - model.predict_edge(*row, output))
                };
                let correlation: f32 = graph.neighbours(input).iter().map(compute_residual).sum();
                let penalty = DIAGONAL_PENALTY * compute_diagonal(input) + MEAN_PENALTY * diagonal_mean;
                assert!((correlation - penalty * model.get_weight(input, output)).abs() < 1e-4);
            }
        }
    }
}
