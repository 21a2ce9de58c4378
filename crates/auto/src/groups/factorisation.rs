//! A weighted factorisation of a bipartite graph, by alternating least squares (Hu, Koren and Volinsky, 2008).
//!
//! It minimises `Σ c (a − x·y)² + λ Σ ‖x‖²` over all pairs across the two node types, where `a` is 1 for an edge and
//! otherwise 0, and `c` is 1 for a non-edge and larger for an edge.

use std::sync::Arc;

use pairlink_core::{ModelWriter, Result, Run, TrainSet};
use pairlink_graph::{Graph, NodeId, TypeId};
use pairlink_numeric::{DenseMatrix, add_scaled, decompose_symmetric, dispatch_simd, dot, prefetch};

use super::is_bipartite;
use crate::{
    Effort,
    features::{
        BuildContext, ColumnList, FactorLabel, FeatureConfig, FeatureContext, FeatureGroup, FeatureMatrix, GraphChange,
        PairBatch, SharedState, row_overlay::RowOverlay,
    },
};

const VECTORS_ENTRY: &str = "vectors";
const CURVATURES_ENTRY: &str = "curvatures";

/// Returns which of the two partitions has `node`.
fn get_partition(graph: &Graph, node: NodeId) -> usize {
    usize::from(graph.schema().node_type(node) == Some(TypeId(1)))
}

/// The least-squares problem of one node's vector, given the other partition's vectors.
#[derive(Clone)]
struct RowProblem {
    /// `c` for an edge.
    edge_weight: f32,
    /// The diagonal of the other partition's Gram matrix, plus `λ`. The basis is rotated so that this is the whole matrix.
    curvatures: Vec<f32>,
}

impl RowProblem {
    /// Improves `solution` by `step_count` steps of conjugate gradients, with the Jacobi preconditioner.
    #[inline(always)]
    fn refine_solution(&self, neighbour_vectors: &[&[f32]], step_count: usize, solution: &mut [f32]) {
        let Self { edge_weight, curvatures } = self;
        let multiply_elements =
            |left: &[f32], right: &[f32]| Vec::from_iter(left.iter().zip(right).map(|(a, b)| a * b));
        let mut residual = Vec::from_iter(solution.iter().zip(curvatures).map(|(value, curvature)| -value * curvature));
        let mut preconditioner = curvatures.clone();
        for (index, &vector) in neighbour_vectors.iter().enumerate() {
            neighbour_vectors.get(index + 4).into_iter().for_each(|upcoming| prefetch(upcoming));
            add_scaled(&mut residual, edge_weight - (edge_weight - 1.0) * dot(vector, solution), vector);
            preconditioner.iter_mut().zip(vector).for_each(|(sum, value)| *sum += (edge_weight - 1.0) * value * value);
        }
        preconditioner.iter_mut().for_each(|value| *value = value.recip());
        let mut direction = vec![0.0; solution.len()];
        let mut previous_norm = f32::INFINITY;
        for _ in 0..step_count {
            let mut next_direction = multiply_elements(&residual, &preconditioner);
            let norm = dot(&residual, &next_direction);
            if norm < 1e-12 {
                break;
            }
            add_scaled(&mut next_direction, norm / previous_norm, &direction);
            (direction, previous_norm) = (next_direction, norm);
            let mut image = multiply_elements(&direction, curvatures);
            for &vector in neighbour_vectors {
                add_scaled(&mut image, (edge_weight - 1.0) * dot(vector, &direction), vector);
            }
            let step_size = norm / dot(&direction, &image);
            add_scaled(solution, step_size, &direction);
            add_scaled(&mut residual, -step_size, &image);
        }
    }
}

#[derive(Clone)]
pub struct Factorisation {
    /// The problem of the last sweep. At convergence both partitions have the same Gram matrix.
    problem: RowProblem,
    /// A row for each node.
    vectors: Arc<Vec<f32>>,
    changed_vectors: RowOverlay<f32>,
}

impl Factorisation {
    fn fit(graph: &Graph, edge_weight: f32, dim: usize, sweep_count: usize, run: &Run) -> Result<Self> {
        /// `λ` divided by the weight of an edge. Components of the adjacency matrix with a lower singular value are dropped.
        const RELATIVE_PENALTY: f32 = 2.5;
        const INITIAL_SCALE: f32 = 0.1;
        const STEPS_PER_SWEEP: usize = 2;
        let penalty = RELATIVE_PENALTY * edge_weight;
        let mut partitions = [Vec::new(), Vec::new()];
        let row_indices = Vec::from_iter(graph.nodes().map(|node| {
            let nodes = &mut partitions[get_partition(graph, node)];
            nodes.push(node);
            NodeId(nodes.len() as u32 - 1)
        }));
        let mut factors = [
            DenseMatrix::new_zeroed(partitions[0].len(), dim),
            DenseMatrix::new_random(partitions[1].len(), dim, "factorisation"),
        ];

        factors[1].update_rows(|_, row| row.iter_mut().for_each(|value| *value *= INITIAL_SCALE));
        let mut rotated_factors = factors.clone();
        let mut problem = RowProblem { edge_weight, curvatures: Vec::new() };

        for partition in (0..sweep_count).flat_map(|_| [0, 1]) {
            run.check_cancelled()?;
            let (eigenvalues, rotation) =
                decompose_symmetric(&factors[1 - partition].compute_inner_products(&factors[1 - partition]))?;
            problem.curvatures = eigenvalues.iter().map(|eigenvalue| eigenvalue.abs() + penalty).collect();
            factors.iter().zip(&mut rotated_factors).for_each(|(factor, rotated)| factor.matmul(&rotation, rotated));
            std::mem::swap(&mut factors, &mut rotated_factors);
            let [own, other] = factors.get_disjoint_mut([partition, 1 - partition]).expect("the partitions differ");
            own.update_rows(
                #[inline(always)]
                |index, row| {
                    let neighbours = graph.neighbours(partitions[partition][index.index()]).iter();
                    let neighbours = neighbours.filter(|&&node| get_partition(graph, node) != partition);
                    let vectors = Vec::from_iter(neighbours.map(|node| other.row(row_indices[node.index()])));
                    if vectors.is_empty() {
                        row.fill(0.0)
                    } else {
                        problem.refine_solution(&vectors, STEPS_PER_SWEEP, row)
                    }
                },
            );
        }
        let rows = graph.nodes().map(|node| factors[get_partition(graph, node)].row(row_indices[node.index()]));
        Ok(Self { problem, vectors: Vec::from_iter(rows).concat().into(), changed_vectors: RowOverlay::default() })
    }

    #[inline(always)]
    fn get_vector(&self, node: NodeId) -> &[f32] {
        let dim = self.problem.curvatures.len();
        self.changed_vectors.get_row(node).unwrap_or_else(|| &self.vectors[node.index() * dim..][..dim])
    }

    /// Solves for the vector of a node with `neighbours`, of which only the first `node_count` ids have vectors.
    fn fold_in_node(&self, neighbours: &[NodeId], node_count: usize) -> Vec<f32> {
        const STEP_COUNT: usize = 8;
        let neighbours = neighbours.iter().filter(|node| node.index() < node_count);
        let mut solution = vec![0.0; self.problem.curvatures.len()];
        self.problem.refine_solution(
            &Vec::from_iter(neighbours.map(|&node| self.get_vector(node))),
            STEP_COUNT,
            &mut solution,
        );
        solution
    }
}

impl FeatureGroup for Factorisation {
    const NAME: &'static str = "factorisation";
    const VERSION: u32 = 1;
    /// The weight of an edge, which grows with the sparsity of the graph.
    type Settings = f32;

    fn configure(data: &TrainSet, config: &FeatureConfig) -> Option<f32> {
        let graph = data.graph;
        (is_bipartite(graph) && !config.is_repeating_log).then(|| {
            let second_count = graph.nodes().map(|node| get_partition(graph, node)).sum::<usize>();
            let pair_count = second_count as f32 * (graph.node_count() - second_count) as f32;
            ((pair_count / graph.edge_count() as f32).sqrt() / 2.0).clamp(2.0, 40.0)
        })
    }

    fn column_names(_: &FeatureConfig, _: &f32) -> ColumnList {
        ColumnList::new()
            .with_pair_columns(FactorLabel::LowRank, ["als_score", "als_cosine"])
            .with_endpoint_columns(FactorLabel::Degrees, ["als_norm"])
    }

    fn build(context: &BuildContext, &edge_weight: &f32) -> Result<Self> {
        let graph = context.shared.graph();
        let FeatureConfig { rank, effort, .. } = *context.shared.config();
        let (dim, sweep_count) = match effort {
            Effort::Normal => (2 * rank, 6),
            Effort::High => (4 * rank, 12),
        };
        let Some(cache) = context.cache else { return Self::fit(graph, edge_weight, dim, sweep_count, context.run) };
        Ok(Self {
            problem: RowProblem { edge_weight, curvatures: cache.get(CURVATURES_ENTRY, &[dim])? },
            vectors: cache.get(VECTORS_ENTRY, &[graph.node_count() * dim])?.into(),
            changed_vectors: RowOverlay::default(),
        })
    }

    /// Moves each changed node by the difference between its least-squares solutions after and before the change.
    fn update(&self, shared: &SharedState, change: &GraphChange) -> Option<Self> {
        let earlier_count = change.earlier_graph.node_count();
        let mut updated = self.clone();
        for &node in &change.nodes {
            let mut vector = self.fold_in_node(shared.graph().neighbours(node), earlier_count);
            if node.index() < earlier_count {
                add_scaled(&mut vector, -1.0, &self.fold_in_node(change.earlier_graph.neighbours(node), earlier_count));
                add_scaled(&mut vector, 1.0, self.get_vector(node));
            }
            updated.changed_vectors.set_row(node, vector);
        }
        Some(updated)
    }

    fn prefetch_rows(&self, batch: &PairBatch) {
        batch.other_nodes.iter().for_each(|&node| prefetch(self.get_vector(node)));
    }

    fn append_features(&self, _: &FeatureContext, batch: &PairBatch, matrix: &mut FeatureMatrix) -> Result<()> {
        let anchor_vector = self.get_vector(batch.anchor);
        let anchor_norm = dot(anchor_vector, anchor_vector).sqrt();
        let mut norms = Vec::with_capacity(batch.other_nodes.len());
        dispatch_simd(
            #[inline(always)]
            || {
                matrix.append_pair_columns(
                    #[inline(always)]
                    |row| {
                        let vector = self.get_vector(batch.other_nodes[row]);
                        let (score, norm) = (dot(anchor_vector, vector), dot(vector, vector).sqrt());
                        norms.push(norm);
                        // The lower bound keeps rounding error in a vector near zero from becoming a large cosine.
                        [score, score / (anchor_norm * norm).max(1e-6)]
                    },
                )
            },
        );
        matrix.append_endpoint_columns(|row| [[anchor_norm], [norms[row]]]);
        Ok(())
    }

    /// Always saves the vectors, since the sweeps stop before convergence, and another CPU's rounding would change them.
    fn save(&self, cache: &mut ModelWriter, _: bool) -> Result<()> {
        cache.put_list(CURVATURES_ENTRY, &self.problem.curvatures);
        cache.put_list(VECTORS_ENTRY, &self.vectors);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use faer::{Mat, linalg::solvers::Solve};
    use pairlink_graph::{GraphBuilder, Pair};
    use rand::RngExt;

    use super::*;
    use crate::groups::test_support::{build_features, compute_row};

    /// Each of 60 users has about two thirds of the 15 items of one of three groups, but not the item of its own index.
    fn build_grouped_graph() -> Graph {
        let mut rng = Run::new(0).rng("test", 0, 0);
        let mut builder = GraphBuilder::bipartite("user", "item");
        for (user, item) in (0..60).flat_map(|user| (user % 3..45).step_by(3).map(move |item| (user, item))) {
            if user != item && rng.random_bool(0.7) {
                builder.add_edge(format!("user{user}"), format!("item{item}")).unwrap();
            }
        }
        builder.build()
    }

    #[test]
    fn converged_vectors_solve_their_dense_least_squares_problems() {
        const EDGE_WEIGHT: f32 = 3.0;
        const DIM: usize = 16;
        let graph = &build_grouped_graph();
        let model = Factorisation::fit(graph, EDGE_WEIGHT, DIM, 60, &Run::new(0)).unwrap();
        for node in graph.nodes().step_by(7) {
            let mut system = Mat::<f32>::identity(DIM, DIM) * faer::Scale(2.5 * EDGE_WEIGHT);
            let mut right_side = Mat::<f32>::zeros(DIM, 1);
            for other in graph.nodes().filter(|&other| get_partition(graph, other) != get_partition(graph, node)) {
                let vector = Mat::from_fn(DIM, 1, |row, _| model.get_vector(other)[row]);
                let is_edge = graph.linked(node, other);
                system += &vector * vector.transpose() * faer::Scale(if is_edge { EDGE_WEIGHT } else { 1.0 });
                right_side += vector * faer::Scale(EDGE_WEIGHT * f32::from(is_edge));
            }
            let expected = system.partial_piv_lu().solve(right_side);
            assert!(expected.norm_l2() > 0.3);
            assert!((0..DIM).all(|row| (expected[(row, 0)] - model.get_vector(node)[row]).abs() < 0.01));
        }
    }

    #[test]
    fn update_approximates_refitting() {
        let graph = &build_grouped_graph();
        let config = FeatureConfig::from_data(&TrainSet::new(graph), Effort::Normal);
        let features = build_features(graph, config, None);
        let column = features.feature_set().find_column("als_score").unwrap();
        let [user, item] = ["user4", "item4"].map(|name| graph.schema().node(name).unwrap());
        let removed_pairs =
            Vec::from_iter(graph.neighbours(user).iter().step_by(2).map(|&other| Pair::new(user, other)));
        let later_graph = &graph.with_removed_edges(removed_pairs.iter().copied());
        let mut node_pairs = Vec::from_iter(removed_pairs.iter().map(|pair| pair.sorted_endpoints()));
        node_pairs.sort_unstable();
        let updated = features.update(later_graph, &node_pairs, None).unwrap().unwrap();
        let refitted = features.rebuild(later_graph, &Run::new(0)).unwrap();
        let [before, updated, expected] =
            [&features, &updated, &refitted].map(|features| compute_row(features, Pair::new(user, item))[column]);
        assert!((updated - expected).abs() < 0.3 * (before - expected), "{before} {updated} {expected}");
    }
}
