//! The sampled softmax loss of a batch of queries, and its gradient. The queries share their negatives, so the work is
//! three small matrix products.

use std::cell::Cell;

use faer::{Accum, MatMut, MatRef, Par, linalg::matmul::matmul};
use pairlink_graph::{NodeId, Schema};
use pairlink_numeric::{dot, prefetch};

use super::{
    optimiser::{SparseGradient, add_scaled},
    queries::TrainingQueries,
    weights::{PREFETCH_DISTANCE, Weights},
};

/// Approximates `eˣ` for `x ≤ 0`, with a relative error of 10⁻⁴, in a form that vectorises. It is clamped at `e⁻²⁵`,
/// which keeps later products from becoming subnormal.
#[inline(always)]
fn approximate_exp(x: f32) -> f32 {
    // Adding 1.5 × 2²³ rounds to an integer, which is then in the lowest bits.
    const ROUNDING_OFFSET: f32 = 12_582_912.0;
    let power = if x < -25.0 { -25.0 } else { x } * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDING_OFFSET;
    let remainder = (power - (rounded - ROUNDING_OFFSET)) * std::f32::consts::LN_2;
    let series = 1.0 + remainder * (1.0 + remainder * (0.5 + remainder * (1.0 / 6.0 + remainder * (1.0 / 24.0))));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

fn view_matrix(values: &[f32], width: usize) -> MatRef<'_, f32> {
    MatRef::from_row_major_slice(values, values.len() / width, width)
}

fn multiply_matrices(output: &mut [f32], left: MatRef<f32>, right: MatRef<f32>) {
    let output = MatMut::from_row_major_slice_mut(output, left.nrows(), right.ncols());
    matmul(output, Accum::Replace, left, right, 1.0, Par::Seq);
}

/// One thread's batch in a step. Its buffers are reused between steps.
#[derive(Debug, Default)]
pub(super) struct Chunk {
    /// Each negative, with the logarithm of its importance weight.
    pub negatives: Vec<(NodeId, f32)>,
    /// The log partition function, `ln Σ e^score` over all candidates, summed over the queries.
    pub log_partition: f32,
    pub loss: f32,
    /// The targets, the negatives, and then the query nodes.
    pub nodes: SparseGradient,
    /// The targets, and then the negatives.
    pub biases: SparseGradient,
    pub translation: SparseGradient,
    pub angles: SparseGradient,
}

/// The buffers between the passes over one chunk. They are thread-local, so they stay in the thread's cache.
#[derive(Debug, Default)]
struct Scratch {
    /// queries × dim
    projections: Vec<f32>,
    /// negatives × dim
    negative_vectors: Vec<f32>,
    /// negatives × queries, so that each pass of the softmax runs along the queries with no horizontal sum.
    probabilities: Vec<f32>,
    /// queries × dim: the gradient of `projections`.
    projection_gradients: Vec<f32>,
}

thread_local! {
    static SCRATCH: Cell<Scratch> = Cell::default();
}

impl Chunk {
    /// Computes the summed loss of `queries` against `self.negatives`, and its gradient.
    #[inline(always)]
    pub fn compute_gradients(
        &mut self,
        weights: &Weights,
        schema: &Schema,
        queries: TrainingQueries,
        regularisation: f32,
    ) {
        let dim = weights.dim;
        let query_count = queries.examples.len();
        let mut scratch = SCRATCH.take();
        scratch.projections.resize(query_count * dim, 0.0);
        self.log_partition = 0.0;
        let mut target_scores = Vec::with_capacity(query_count);
        for (index, (projection, &[query_node, target])) in
            scratch.projections.chunks_exact_mut(dim).zip(queries.examples).enumerate()
        {
            for &upcoming in queries.examples.get(index + PREFETCH_DISTANCE / 2).into_iter().flatten() {
                prefetch(weights.get_node_vector(upcoming));
            }
            self.log_partition += weights.project_query(schema, queries.create_query(query_node), projection);
            target_scores.push(dot(projection, weights.get_node_vector(target)) + weights.compute_node_term(target));
        }
        scratch.negative_vectors.clear();
        for (index, &(node, _)) in self.negatives.iter().enumerate() {
            if let Some(&(upcoming, _)) = self.negatives.get(index + PREFETCH_DISTANCE) {
                prefetch(weights.get_node_vector(upcoming));
            }
            scratch.negative_vectors.extend_from_slice(weights.get_node_vector(node));
        }
        scratch.probabilities.resize(self.negatives.len() * query_count, 0.0);
        multiply_matrices(
            &mut scratch.probabilities,
            view_matrix(&scratch.negative_vectors, dim),
            view_matrix(&scratch.projections, dim).transpose(),
        );
        self.apply_softmax(weights, queries, &target_scores, &mut scratch.probabilities);
        self.backpropagate(weights, schema, queries, regularisation, &mut scratch);
        SCRATCH.set(scratch);
    }

    /// Converts the scores in `probabilities` to probabilities. The gradients of the biases equal those of the scores,
    /// so it sets them too.
    #[inline(always)]
    fn apply_softmax(
        &mut self,
        weights: &Weights,
        queries: TrainingQueries,
        target_scores: &[f32],
        probabilities: &mut [f32],
    ) {
        let query_count = target_scores.len();
        let query_nodes = Vec::from_iter(queries.examples.iter().map(|&[query_node, _]| query_node));
        let targets = Vec::from_iter(queries.examples.iter().map(|&[_, target]| target));
        let mut max_scores = target_scores.to_vec();
        for (row, &(node, log_weight)) in probabilities.chunks_exact_mut(query_count).zip(&self.negatives) {
            let score_offset = weights.compute_node_term(node) + log_weight;
            for ((score, max_score), (&query_node, &target)) in
                row.iter_mut().zip(&mut max_scores).zip(query_nodes.iter().zip(&targets))
            {
                // Masks both endpoints of the edge, which are not negatives for it.
                *score =
                    if (node == query_node) | (node == target) { f32::NEG_INFINITY } else { *score + score_offset };
                *max_score = if *score > *max_score { *score } else { *max_score };
            }
        }
        let mut score_gradients = Vec::from_iter(
            target_scores
                .iter()
                .zip(&max_scores)
                .map(|(target_score, max_score)| approximate_exp(target_score - max_score)),
        );
        let mut normalisers = score_gradients.clone();
        for row in probabilities.chunks_exact_mut(query_count) {
            for ((score, normaliser), max_score) in row.iter_mut().zip(&mut normalisers).zip(&max_scores) {
                *score = approximate_exp(*score - max_score);
                *normaliser += *score;
            }
        }
        self.loss = 0.0;
        for index in 0..query_count {
            let log_partition = max_scores[index] + normalisers[index].ln();
            self.loss += log_partition - target_scores[index];
            self.log_partition += log_partition;
            normalisers[index] = normalisers[index].recip();
            score_gradients[index] = score_gradients[index] * normalisers[index] - 1.0;
        }
        for row in probabilities.chunks_exact_mut(query_count) {
            score_gradients.push(dot(row, &normalisers));
            row.iter_mut().zip(&normalisers).for_each(|(probability, scale)| *probability *= scale);
        }
        let candidates = targets.iter().chain(self.negatives.iter().map(|(node, _)| node));
        self.biases = SparseGradient { rows: candidates.map(|node| node.0).collect(), values: score_gradients };
    }

    #[inline(always)]
    fn backpropagate(
        &mut self,
        weights: &Weights,
        schema: &Schema,
        queries: TrainingQueries,
        penalty: f32,
        scratch: &mut Scratch,
    ) {
        let Self { nodes, biases, .. } = &mut *self;
        let Scratch { projections, negative_vectors, probabilities, projection_gradients } = scratch;
        let dim = weights.dim;
        let half = weights.dim / 2;
        let query_count = queries.examples.len();
        nodes.rows =
            biases.rows.iter().copied().chain(queries.examples.iter().map(|[query_node, _]| query_node.0)).collect();
        nodes.values.resize(nodes.rows.len() * dim, 0.0);
        let (target_gradients, other_gradients) = nodes.values.split_at_mut(query_count * dim);
        let (negative_gradients, query_node_gradients) = other_gradients.split_at_mut(negative_vectors.len());

        multiply_matrices(negative_gradients, view_matrix(probabilities, query_count), view_matrix(projections, dim));
        for (index, gradient) in negative_gradients.chunks_exact_mut(dim).enumerate() {
            add_scaled(gradient, &negative_vectors[index * dim..][..dim], -biases.values[query_count + index]);
        }
        projection_gradients.resize(query_count * dim, 0.0);
        multiply_matrices(
            projection_gradients,
            view_matrix(probabilities, query_count).transpose(),
            view_matrix(negative_vectors, dim),
        );

        let directed_relation = queries.get_directed_relation(schema);
        let mut translation_gradient = vec![0.0; dim];
        let mut angle_gradient = vec![0.0; half];
        for (index, &[_, target]) in queries.examples.iter().enumerate() {
            let row = index * dim..(index + 1) * dim;
            let score_gradient = biases.values[index];
            let target = weights.get_node_vector(target);
            let projection = &projections[row.clone()];
            let projection_gradient = &mut projection_gradients[row.clone()];
            for ((gradient, projection), target) in target_gradients[row.clone()].iter_mut().zip(projection).zip(target)
            {
                *gradient = score_gradient * projection + (penalty - score_gradient) * target;
            }
            add_scaled(projection_gradient, target, score_gradient);
            add_scaled(&mut translation_gradient, projection_gradient, 1.0);
            weights.reflect(queries.relation, projection_gradient, &mut query_node_gradients[row]);
            if !weights.reflections.is_empty() {
                // Increasing a reflection's angle moves the image (x, y) along (−y, x).
                let [(xs, ys), (translation_xs, translation_ys), (gradient_xs, gradient_ys)] =
                    [projection, weights.get_translation(directed_relation), projection_gradient]
                        .map(|row| (&row[..half], &row[half..][..half]));
                for (plane, gradient) in (0..half).zip(&mut angle_gradient) {
                    *gradient += gradient_ys[plane] * (xs[plane] - translation_xs[plane])
                        - gradient_xs[plane] * (ys[plane] - translation_ys[plane]);
                }
            }
        }
        self.translation = SparseGradient { rows: vec![directed_relation as u32], values: translation_gradient };
        self.angles = SparseGradient { rows: vec![queries.relation.0], values: angle_gradient };
    }
}

#[cfg(test)]
mod tests {
    use pairlink_core::Run;
    use pairlink_graph::{Endpoint, Graph, RelationId};
    use rand::RngExt;

    use super::*;
    use crate::knowledge::{Geometry, KgeConfig, optimiser::rotate_angles};

    const DIM: usize = 18;
    const PENALTY: f32 = 0.3;
    /// They include a duplicate, and endpoints of the queried edges.
    const NEGATIVES: [(NodeId, f32); 5] =
        [(NodeId(0), 0.0), (NodeId(2), 0.5), (NodeId(3), -0.3), (NodeId(3), -0.3), (NodeId(4), 1.0)];
    const QUERIES: TrainingQueries = TrainingQueries {
        relation: RelationId(1),
        endpoint: Endpoint::Target,
        examples: &[[NodeId(0), NodeId(1)], [NodeId(1), NodeId(2)], [NodeId(0), NodeId(2)], [NodeId(4), NodeId(3)]],
    };

    /// Computes the loss from distances, as the papers define it, and separately the penalty.
    fn compute_reference_loss(weights: &Weights) -> (f64, f64) {
        let mut loss = 0.0;
        let mut penalty = 0.0;
        for &[query_node, target] in QUERIES.examples {
            let source = weights.get_node_vector(query_node);
            let mut projection = source.to_vec();
            if let Some(reflection) = weights.reflections.chunks(DIM).nth(1) {
                for (x, y) in (0..DIM / 2).zip(DIM / 2..) {
                    projection[x] = reflection[x] * source[x] + reflection[y] * source[y];
                    projection[y] = reflection[y] * source[x] - reflection[x] * source[y];
                }
            }
            let translation = weights.get_translation(3);
            let score = |node: NodeId| {
                let squares = (0..DIM).map(|index| {
                    f64::from(projection[index] + translation[index] - weights.get_node_vector(node)[index]).powi(2)
                });
                f64::from(*weights.biases.get(node.index()).unwrap_or(&0.0)) - squares.sum::<f64>() / 2.0
            };
            let negatives = NEGATIVES.iter().filter(|(node, _)| ![query_node, target].contains(node));
            let normaliser: f64 =
                negatives.map(|&(node, log_weight)| (score(node) + f64::from(log_weight)).exp()).sum();
            loss += (normaliser + score(target).exp()).ln() - score(target);
            penalty += weights
                .get_node_vector(target)
                .iter()
                .map(|&value| f64::from(PENALTY * value * value) / 2.0)
                .sum::<f64>();
        }
        (loss, penalty)
    }

    #[test]
    fn loss_matches_reference_and_gradient_matches_finite_differences() {
        let graph = Graph::from_triples([("a", "to", "b"), ("c", "to", "d"), ("d", "with", "e")]).unwrap();
        let mut rng = Run::new(0).rng("test", 0, 0);
        for geometry in [Geometry::Translation, Geometry::Reflection] {
            let config = KgeConfig { geometry, dim: DIM, ..crate::RefE::default().build_config().unwrap() };
            let mut weights = Weights::new_random(config, graph.schema(), &mut rng);
            for table in [&mut weights.nodes, &mut weights.biases, &mut weights.translations] {
                table.fill_with(|| rng.random_range(-0.6..0.6));
            }
            for reflection in weights.reflections.chunks_mut(DIM) {
                rotate_angles(reflection, &[(); DIM / 2].map(|()| rng.random_range(-3.0..3.0)), 1.0);
            }
            let mut chunk = Chunk { negatives: NEGATIVES.to_vec(), ..Chunk::default() };
            chunk.compute_gradients(&weights, graph.schema(), QUERIES, PENALTY);
            assert!((f64::from(chunk.loss) - compute_reference_loss(&weights).0).abs() < 1e-3);

            let assert_gradient =
                |gradients: &SparseGradient, width: usize, size: usize, perturb: &dyn Fn(&mut Weights, usize, f32)| {
                    for index in 0..size {
                        let [upper_loss, lower_loss] = [0.01, -0.01].map(|delta| {
                            let mut perturbed = weights.clone();
                            perturb(&mut perturbed, index, delta);
                            let (loss, penalty) = compute_reference_loss(&perturbed);
                            loss + penalty
                        });
                        let matching_rows = gradients
                            .rows
                            .iter()
                            .zip(gradients.values.chunks(width))
                            .filter(|row| *row.0 as usize == index / width);
                        let gradient: f32 = matching_rows.map(|(_, values)| values[index % width]).sum();
                        assert!(
                            (f64::from(gradient) - (upper_loss - lower_loss) / 0.02).abs() < 1e-3,
                            "{geometry:?} {width} {index}"
                        );
                    }
                };
            assert_gradient(&chunk.nodes, DIM, weights.nodes.len(), &|weights, index, delta| {
                weights.nodes[index] += delta
            });
            assert_gradient(&chunk.biases, 1, weights.biases.len(), &|weights, index, delta| {
                weights.biases[index] += delta
            });
            assert_gradient(&chunk.translation, DIM, 4 * DIM, &|weights, index, delta| {
                weights.translations[index] += delta
            });
            assert_gradient(&chunk.angles, DIM / 2, weights.reflections.len() / 2, &|weights, index, delta| {
                let one_hot = Vec::from_iter((0..DIM / 2).map(|plane| f32::from(plane == index % (DIM / 2))));
                rotate_angles(&mut weights.reflections[index / (DIM / 2) * DIM..][..DIM], &one_hot, delta);
            });
        }
    }
}
