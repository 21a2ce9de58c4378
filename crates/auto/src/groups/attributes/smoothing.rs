//! Attribute vectors smoothed over one to three hops, and a low-rank bilinear match that is learned from the edges.

use faer::Mat;
use pairlink_core::{Result, Run};
use pairlink_graph::{Graph, NodeId};
use pairlink_numeric::{DenseMatrix, add_scaled, decompose_symmetric, dispatch_simd, dot};

use super::content::NodeContent;
use crate::features::{
    ColumnList, FactorLabel, FeatureMatrix, PairBatch,
    unit_vectors::{UnitVectors, compute_cosine},
};

const COSINE_HOP_COUNT: usize = 3;
const MATCH_HOP_COUNT: usize = 2;
/// Each entry compares one endpoint after its first number of hops with the other after its second.
const COSINE_CROSS_HOPS: [[usize; 2]; 4] = [[0, 1], [0, 2], [0, 3], [1, 3]];
const MATCH_CROSS_HOPS: [[usize; 2]; 2] = [[0, 1], [0, 2]];

fn list_cosine_columns(list: ColumnList, name: &str, hop_count: usize, cross_hops: &[[usize; 2]]) -> ColumnList {
    let label = FactorLabel::NeighbourAttributes;
    let list = list
        .with_pair_columns(FactorLabel::Attributes, [name])
        .with_pair_columns(label, (1..=hop_count).map(|hops| format!("{name}_{hops}_hops")));
    cross_hops
        .iter()
        .fold(list, |list, [near, far]| list.with_endpoint_columns(label, [format!("{name}_{near}_to_{far}_hops")]))
}

pub fn list_columns() -> ColumnList {
    let names = ["attribute_match_norm", "attribute_expected_degree"];
    let list = ColumnList::new().with_endpoint_columns(FactorLabel::Attributes, names);
    let list = list_cosine_columns(list, "attribute_cosine", COSINE_HOP_COUNT, &COSINE_CROSS_HOPS);
    list_cosine_columns(list, "attribute_match", MATCH_HOP_COUNT, &MATCH_CROSS_HOPS)
}

pub struct SmoothedVectors {
    /// The content vectors after each step of a lazy, symmetrically normalised random walk.
    pub hops: [UnitVectors; COSINE_HOP_COUNT],
    /// The projections on the directions that best reconstruct the adjacency matrix, after zero to two such steps.
    matches: [UnitVectors; MATCH_HOP_COUNT + 1],
    /// The sign of each direction: 1 if linked nodes agree in it, and -1 if they differ, as users and items do.
    signs: Vec<i16>,
    /// For each node, the norm of its projection, and the centred log-degree that a ridge regression predicts.
    node_features: Vec<[f32; 2]>,
}

/// The symmetrically normalised adjacency matrix with self-loops.
struct Propagation<'a> {
    graph: &'a Graph,
    scales: Vec<f32>,
}

impl Propagation<'_> {
    /// Sets `output` to the product of the off-diagonal part and `input`.
    fn aggregate_neighbours(&self, input: &DenseMatrix, output: &mut DenseMatrix) {
        input.multiply_scaled_adjacency(self.graph, &self.scales, output);
    }

    /// Multiplies the columns of `aggregates` by `signs`, and adds the product of the diagonal part and `input`.
    fn add_self_loops(&self, input: &DenseMatrix, signs: &[i16], aggregates: &mut DenseMatrix) {
        aggregates.update_rows(
            #[inline(always)]
            |node, row| {
                row.iter_mut().zip(signs).for_each(|(value, &sign)| *value *= f32::from(sign));
                add_scaled(row, self.scales[node.index()].powi(2), input.row(node));
            },
        );
    }

    /// Returns the result of each of `N` steps from `input`. `aggregates` holds its aggregated neighbours.
    fn smooth<const N: usize>(
        &self,
        mut input: DenseMatrix,
        mut aggregates: DenseMatrix,
        signs: &[i16],
    ) -> [UnitVectors; N] {
        let compute_hop = |hop| {
            if hop > 0 {
                std::mem::swap(&mut input, &mut aggregates);
                self.aggregate_neighbours(&input, &mut aggregates);
            }
            self.add_self_loops(&input, signs, &mut aggregates);
            UnitVectors::from_matrix(&aggregates)
        };
        std::array::from_fn(compute_hop)
    }
}

/// Returns the coefficients of the ridge regression of the log-degree on `vectors`, over the nodes that have edges.
fn regress_degrees(graph: &Graph, vectors: &DenseMatrix, whitening: &Mat<f32>) -> Vec<f32> {
    let log_degrees =
        graph.nodes().filter(|&node| graph.degree(node) > 0).map(|node| (node, (graph.degree(node) as f32).ln()));
    let (count, sum) =
        log_degrees.clone().fold((0.0, 0.0), |(count, sum), entry| (count + 1.0, sum + f64::from(entry.1)));
    let mut products = vec![0.0; vectors.width()];
    log_degrees.for_each(|(node, value)| add_scaled(&mut products, value - (sum / count) as f32, vectors.row(node)));
    let mut coefficients = vec![0.0; vectors.width()];
    for direction in (0..whitening.ncols()).map(|index| whitening.col_as_slice(index)) {
        add_scaled(&mut coefficients, dot(direction, &products), direction);
    }
    coefficients
}

/// Returns `left · right`, on this thread.
fn multiply_small(left: faer::MatRef<f32>, right: faer::MatRef<f32>) -> Mat<f32> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(&mut product, faer::Accum::Replace, left, right, 1.0, faer::Par::Seq);
    product
}

impl SmoothedVectors {
    pub fn new(graph: &Graph, content: &NodeContent, run: &Run) -> Result<Self> {
        let scales = graph.nodes().map(|node| (1.0 + graph.degree(node) as f32).sqrt().recip()).collect();
        let propagation = Propagation { graph, scales };
        let vectors = content.vectors.to_matrix();
        let mut aggregates = DenseMatrix::new_zeroed(graph.node_count(), vectors.width());
        propagation.aggregate_neighbours(&vectors, &mut aggregates);

        // The least-squares fit of the adjacency matrix by a bilinear form of the whitened vectors, truncated in rank.
        let whitening = content.whitening.as_ref();
        let products = multiply_small(vectors.compute_inner_products(&aggregates).as_ref(), whitening);
        let (eigenvalues, eigenvectors) =
            decompose_symmetric(&multiply_small(whitening.transpose(), products.as_ref()))?;
        let rank = vectors.width() / 2;
        let mut projection = multiply_small(whitening, eigenvectors.subcols(0, rank));
        for (direction, eigenvalue) in projection.col_iter_mut().zip(&eigenvalues) {
            direction.iter_mut().for_each(|value| *value *= eigenvalue.abs());
        }
        let signs = Vec::from_iter(eigenvalues[..rank].iter().map(|eigenvalue| eigenvalue.signum() as i16));
        let [projections, projected_aggregates] = [&vectors, &aggregates].map(|input| {
            let mut output = DenseMatrix::new_zeroed(graph.node_count(), rank);
            input.matmul(&projection, &mut output);
            output
        });
        run.check_cancelled()?;

        let coefficients = regress_degrees(graph, &vectors, &content.whitening);
        let compute_node_features = |node| {
            let squared_norm = dot(projections.row(node), projections.row(node));
            [(squared_norm * graph.node_count() as f32).sqrt(), dot(vectors.row(node), &coefficients)]
        };
        let node_features = graph.nodes().map(compute_node_features).collect();
        let unsmoothed = UnitVectors::from_matrix(&projections);
        let [one_hop, two_hops] = propagation.smooth(projections, projected_aggregates, &signs);
        let hops = propagation.smooth(vectors, aggregates, &[]);
        Ok(Self { hops, matches: [unsmoothed, one_hop, two_hops], signs, node_features })
    }

    pub fn append_features(&self, vectors: &UnitVectors, batch: &PairBatch, matrix: &mut FeatureMatrix) {
        let PairBatch { anchor, other_nodes, .. } = *batch;
        let apply_signs = |vectors: &UnitVectors| {
            Vec::from_iter(vectors.row(anchor).iter().zip(&self.signs).map(|(value, sign)| value.wrapping_mul(*sign)))
        };
        let signed_rows = self.matches.each_ref().map(apply_signs);
        let [one_hop, two_hops, three_hops] = &self.hops;
        let content_levels = [vectors, one_hop, two_hops, three_hops];
        let cosines =
            AnchorCosines { anchor_rows: content_levels.map(|level| level.row(anchor)), levels: content_levels };
        let matches =
            AnchorCosines { anchor_rows: signed_rows.each_ref().map(Vec::as_slice), levels: self.matches.each_ref() };
        matrix.append_endpoint_columns(|row| batch.get_endpoints(row).map(|node| self.node_features[node.index()]));
        dispatch_simd(
            #[inline(always)]
            || {
                cosines.append_features(&COSINE_CROSS_HOPS, other_nodes, matrix);
                matches.append_features(&MATCH_CROSS_HOPS, other_nodes, matrix);
            },
        );
    }
}

/// The vectors of an anchor after zero or more hops, and those of all nodes.
struct AnchorCosines<'a, const N: usize> {
    anchor_rows: [&'a [i16]; N],
    levels: [&'a UnitVectors; N],
}

impl<const N: usize> AnchorCosines<'_, N> {
    #[inline(always)]
    fn compute_cosine(&self, anchor_hops: usize, other: NodeId, other_hops: usize) -> f32 {
        compute_cosine(self.anchor_rows[anchor_hops], self.levels[other_hops].row(other))
    }

    /// Appends the columns of [`list_cosine_columns`].
    #[inline(always)]
    fn append_features(&self, cross_hops: &[[usize; 2]], other_nodes: &[NodeId], matrix: &mut FeatureMatrix) {
        for hops in 0..N {
            matrix.append_pair_columns(
                #[inline(always)]
                |row| [self.compute_cosine(hops, other_nodes[row], hops)],
            );
        }
        for &[near, far] in cross_hops {
            matrix.append_endpoint_columns(
                #[inline(always)]
                |row| {
                    [
                        [self.compute_cosine(near, other_nodes[row], far)],
                        [self.compute_cosine(far, other_nodes[row], near)],
                    ]
                },
            );
        }
    }
}
