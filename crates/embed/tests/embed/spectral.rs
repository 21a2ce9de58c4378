//! The eigenvector methods, against spectra that are known in closed form.

use std::f32::consts::PI;

use pairlink_core::{Run, VectorSource, Vectors};
use pairlink_embed::{Laplacian, SppmiSvd};
use pairlink_graph::{Graph, GraphBuilder, NodeId};

use crate::{build_planted_graph, compute_separation_auc};

fn compute_dot(vectors: &Vectors, left: u32, right: u32) -> f32 {
    vectors.row(NodeId(left)).iter().zip(vectors.row(NodeId(right))).map(|(left, right)| left * right).sum()
}

/// On a path of `n` edges, solution `k` is `cos(π k i / n)`, and `yᵀ D y = 1` fixes its norm.
#[test]
fn path_eigenmaps_are_cosines() {
    for edge_count in [5, 120] {
        let path =
            Graph::from_edges((0..edge_count).map(|index| (index.to_string(), (index + 1).to_string()))).unwrap();
        let laplacian = Laplacian { dim: 4, regularisation: 0.0, ..Laplacian::default() };
        let vectors = laplacian.vectors(&path, &Run::new(0)).unwrap();
        for (node, k) in path.nodes().flat_map(|node| (0..4).map(move |k| (node, k))) {
            let norm = (edge_count as f32 * if k == 0 { 2.0 } else { 1.0 }).sqrt();
            let actual = vectors.row(node)[k] * vectors.row(NodeId(0))[k].signum() * norm;
            let expected = (PI * k as f32 * node.0 as f32 / edge_count as f32).cos();
            assert!((actual - expected).abs() < 0.01, "{edge_count} steps, {node:?}, {k}: {actual} for {expected}");
        }
    }
}

/// Two separate edges of weights 1 and 3 have PMIs `ln 8` and `ln(8 / 3)`, and `U Σ Uᵀ` has them on its diagonal.
#[test]
fn svd_reconstructs_shifted_pmi() {
    let mut builder = GraphBuilder::new();
    builder.add_named_edge("a", "", "b", Some(1.0)).unwrap();
    builder.add_named_edge("c", "", "d", Some(3.0)).unwrap();
    let graph = builder.build();
    let compute_svd = |dim, shift| SppmiSvd { dim, shift, ..SppmiSvd::default() }.vectors(&graph, &Run::new(0));
    for (dim, shift, light_edge_ratio, heavy_edge_ratio) in
        [(4, 1.0, 8.0f32, 8.0f32 / 3.0), (2, 1.0, 8.0, 1.0), (4, 4.0, 2.0, 1.0)]
    {
        let vectors = compute_svd(dim, shift).unwrap();
        for (left, right, expected) in [
            (0, 0, light_edge_ratio.ln()),
            (1, 1, light_edge_ratio.ln()),
            (2, 2, heavy_edge_ratio.ln()),
            (0, 1, 0.0),
            (0, 2, 0.0),
        ] {
            assert!((compute_dot(&vectors, left, right) - expected).abs() < 1e-3, "{dim} {shift} {left} {right}");
        }
    }
    assert!(compute_svd(4, 9.0).unwrap_err().to_string().contains("shift"));
}

#[test]
fn spectral_methods_separate_weighted_communities_for_any_thread_count() {
    fn assert_separates_communities(source: impl VectorSource) {
        let graph = build_planted_graph(|left, right| {
            (left / 2 == right / 2).then_some(if left == right { 1e30 } else { 0.0 })
        });
        assert!(compute_separation_auc(&graph, &source) > 0.98);
        let vectors = |thread_count| source.vectors(&graph, &Run::new(0).with_threads(thread_count).unwrap()).unwrap();
        assert!(vectors(1) == vectors(8));
        assert_eq!(source.vectors(&GraphBuilder::new().build(), &Run::new(0)).unwrap().node_count(), 0);
    }
    assert_separates_communities(Laplacian { dim: 20, ..Laplacian::default() });
    assert_separates_communities(SppmiSvd { dim: 20, ..SppmiSvd::default() });
}
