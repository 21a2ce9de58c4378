//! Approximate nearest neighbours by cosine, with an inverted file (IVF) of spherical k-means clusters.

use pairlink_graph::{Csr, NodeId};
use pairlink_numeric::{add_scaled, dispatch_simd, select_top_k};
use rayon::prelude::*;

use crate::features::unit_vectors::{UnitVectors, compute_cosine, quantise_row};

const SAMPLES_PER_CLUSTER: usize = 32;
const ITERATION_COUNT: usize = 3;

/// About `√n` clusters of `n` vectors. Building takes time `O(n √n)`, and a query `O(√n)`.
pub struct ClusterIndex {
    centroids: Vec<i16>,
    members: Csr<NodeId>,
    /// The vector of each item of `members`, so that a query reads contiguous memory.
    member_vectors: Vec<i16>,
    /// The number of vectors that a query compares.
    scan_budget: usize,
}

/// Returns the cosine of `vector` with each row of `rows`.
fn compute_cosines(vector: &[i16], rows: &[i16], cosines: &mut Vec<f32>) {
    dispatch_simd(
        #[inline(always)]
        || {
            for row in rows.chunks_exact(vector.len()) {
                cosines.push(compute_cosine(vector, row));
            }
        },
    );
}

/// Groups `nodes` by their nearest centroid.
fn assign_clusters(vectors: &UnitVectors, nodes: &[NodeId], centroids: &[i16]) -> Csr<NodeId> {
    let find_nearest = |cosines: &mut Vec<f32>, &node: &NodeId| {
        cosines.clear();
        compute_cosines(vectors.row(node), centroids, cosines);
        let max_cosine = cosines.iter().copied().fold(f32::MIN, f32::max);
        cosines.iter().position(|&cosine| cosine == max_cosine).unwrap_or(0)
    };
    let clusters: Vec<usize> = nodes.par_iter().with_min_len(256).map_init(Vec::new, find_nearest).collect();
    Csr::from_entries(centroids.len() / vectors.width, || clusters.iter().copied().zip(nodes.iter().copied()))
}

impl ClusterIndex {
    /// Indexes the non-zero rows of `vectors`.
    pub fn new(vectors: &UnitVectors, scan_budget: usize) -> Self {
        let all_nodes = (0..(vectors.values.len() / vectors.width) as u32).map(NodeId);
        let nodes = Vec::from_iter(all_nodes.filter(|&node| vectors.row(node).iter().any(|&value| value != 0)));
        let cluster_count = nodes.len().isqrt().max(1);
        let select_spaced = |count: usize| Vec::from_iter(nodes.iter().copied().step_by((nodes.len() / count).max(1)));
        let gather_rows = |nodes: &[NodeId]| Vec::from_iter(nodes.iter().flat_map(|&node| vectors.row(node)).copied());
        let mut centroids = gather_rows(&select_spaced(cluster_count));
        let sample = select_spaced(cluster_count * SAMPLES_PER_CLUSTER);
        for _ in 0..ITERATION_COUNT {
            let clusters = assign_clusters(vectors, &sample, &centroids);
            for (centroid, members) in centroids.chunks_exact_mut(vectors.width).zip(clusters.iter()) {
                let mut sums = Vec::from_iter(centroid.iter().map(|&value| f32::from(value) / 100.0));
                for &member in members {
                    add_scaled(&mut sums, 1.0, &Vec::from_iter(vectors.row(member).iter().map(|&x| f32::from(x))));
                }
                quantise_row(&sums, centroid);
            }
        }
        let members = assign_clusters(vectors, &nodes, &centroids);
        Self { member_vectors: gather_rows(members.items()), centroids, members, scan_budget }
    }

    /// Returns up to `count` nodes of the clusters nearest to `vector`, in descending order of cosine. `seed` selects
    /// the part that is scanned of a cluster that exceeds the budget, as one of many equal vectors does.
    pub fn find_nearest(&self, vector: &[i16], count: usize, seed: usize) -> Vec<(NodeId, f32)> {
        const MAX_PROBE_COUNT: usize = 64;
        let mut cosines = Vec::with_capacity(self.scan_budget);
        compute_cosines(vector, &self.centroids, &mut cosines);
        let clusters = select_top_k(cosines.drain(..).enumerate(), MAX_PROBE_COUNT);
        let mut nodes = Vec::with_capacity(self.scan_budget);
        for (cluster, _) in clusters {
            let range = self.members.range(cluster);
            let length = range.len().min(self.scan_budget - nodes.len());
            let start = range.start + seed % (range.len() - length + 1);
            nodes.extend_from_slice(&self.members.items()[start..][..length]);
            compute_cosines(
                vector,
                &self.member_vectors[start * vector.len()..][..length * vector.len()],
                &mut cosines,
            );
        }
        select_top_k(nodes.into_iter().zip(cosines), count)
    }
}

#[cfg(test)]
mod tests {
    use pairlink_numeric::DenseMatrix;

    use super::*;

    #[test]
    fn search_equals_brute_force_within_the_budget_and_finds_most_neighbours_beyond_it() {
        const NODE_COUNT: usize = 2000;
        let centres = DenseMatrix::new_random(50, 16, "centres");
        let mut matrix = DenseMatrix::new_random(NODE_COUNT, 16, "offsets");
        matrix.update_rows(|node, row| add_scaled(row, 2.0, centres.row(NodeId(node.0 % 50))));
        let vectors = UnitVectors::from_matrix(&matrix);
        let count_matches = |scan_budget| {
            let index = ClusterIndex::new(&vectors, scan_budget);
            let count_node_matches = |node| {
                let cosines = (0..NODE_COUNT as u32)
                    .map(NodeId)
                    .map(|other| (other, vectors.compute_cosine(node, &vectors, other)));
                let expected = select_top_k(cosines, 10);
                index.find_nearest(vectors.row(node), 10, 0).iter().filter(|entry| expected.contains(entry)).count()
            };
            (0..50).map(NodeId).map(count_node_matches).sum::<usize>()
        };
        assert_eq!(count_matches(NODE_COUNT), 500);
        assert!(count_matches(NODE_COUNT / 10) >= 475);
    }
}
